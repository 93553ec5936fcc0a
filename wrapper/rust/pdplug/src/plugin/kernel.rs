//! A kernel, ready to be registered.

use super::context::{KernelCall, Site};
use super::entries::registered;
use super::parameters::{Declared, Role, take_list};
use super::{KernelFn, callbacks};
use crate::error::fail;
use crate::ffi::{c_string, checked, guard};
use crate::host::tensor::with_owned_tensors;
use crate::{DType, ErrorKind, Result, sys};
use std::cell::Cell;

type Entry = unsafe extern "C" fn(*mut sys::PD_KernelContext);

/// The plugin's own device type.
#[derive(Debug)]
pub(super) struct OwnDevice {
    pub(super) name: String,
    pub(super) allows_slices: bool,
}

/// Each kind of site has an entry of its own, since a context does not tell them apart.
unsafe extern "C" fn entry<F: KernelFn<P>, P, const OWN: bool, const SLICES: bool>(
    context: *mut sys::PD_KernelContext,
) {
    let own_device = OWN.then(callbacks::current_id);
    let site = Site { own_device, allows_slices: SLICES, is_composite: false };
    // SAFETY: the host is running the kernel that `Kernel::register` gave it for this site.
    unsafe { run::<F, P>(context, site) }
}

unsafe extern "C" fn composite_entry<F: KernelFn<P>, P>(context: *mut sys::PD_KernelContext) {
    let site = Site { own_device: None, allows_slices: false, is_composite: true };
    // SAFETY: the host is running the composite that `Kernel::register_composite` gave it.
    with_owned_tensors(false, || unsafe { run::<F, P>(context, site) })
}

#[inline(never)]
unsafe fn run<F: KernelFn<P>, P>(context: *mut sys::PD_KernelContext, site: Site) {
    // SAFETY: as in `entry`.
    let _ = guard(ErrorKind::Kernel, sys::PD_FailKernel, || unsafe {
        KernelCall::run(context, site, |call| registered::<F>().run(call))
    });
}

// For `define_args`, which the host calls during registration with no room for a pointer of ours.
thread_local!(static INPUT_DTYPES: Cell<Vec<(usize, DType)>> = const { Cell::new(Vec::new()) });

unsafe extern "C" fn define_args(_: *const sys::PD_KernelKey, kernel: *mut sys::PD_Kernel) {
    // SAFETY: the handles last until this returns, and the list is ours.
    let _ = guard(ErrorKind::Plugin, sys::PD_FailKernel, || unsafe {
        let args = checked!(PD_KernelGetArgsDef(kernel))?;
        let inputs = take_list(checked!(PD_KernelArgsDefGetInputArgDefs(args))?, Ok)?;
        INPUT_DTYPES.take().into_iter().try_for_each(|(index, dtype)| match inputs.get(index) {
            Some(&input) => checked!(PD_TensorArgDefSetDataType(input, dtype.0)),
            None => fail!(Plugin, "the kernel has no input {index}"),
        })
    });
}

/// A function for one dtype, and what it accepts. [`for_types!`](crate::for_types) makes several.
///
/// ```
/// use pdplug::plugin::{Context, Kernel, TensorMut, TensorRef};
/// use pdplug::{DType, Result};
///
/// fn take(_: Context, x: TensorRef<f32>, at: TensorRef<i64>, mut out: TensorMut<f32>) -> Result<()> {
///     for (out, &at) in out.zeroed()?.iter_mut().zip(at.as_slice()?) {
///         *out = x.as_slice()?[at as usize]; // a panic here is the caller's error
///     }
///     Ok(())
/// }
///
/// let kernel = Kernel::new(DType::FLOAT32, take).input(1, DType::INT64).on("cpu");
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Kernel {
    entries: [[Entry; 2]; 2],
    composite_entry: Entry,
    parameters: &'static [Declared],
    dtype: DType,
    layout: sys::PD_DataLayout,
    device_type: Option<String>,
    input_dtypes: Vec<(usize, DType)>,
}

impl Kernel {
    /// It is chosen when the first input, or else the dtype attribute, is `dtype`. It is for the
    /// plugin's device, or for the CPU if the plugin has none.
    pub fn new<F: KernelFn<P>, P>(dtype: DType, _function: F) -> Self {
        Self {
            entries: [
                [entry::<F, P, false, false>, entry::<F, P, false, true>],
                [entry::<F, P, true, false>, entry::<F, P, true, true>],
            ],
            composite_entry: composite_entry::<F, P>,
            parameters: F::PARAMETERS,
            dtype,
            layout: sys::PD_LAYOUT_ANY,
            device_type: None,
            input_dtypes: Vec::new(),
        }
    }

    /// It is for another device type, such as `cpu`.
    pub fn on(self, device_type: &str) -> Self {
        Self { device_type: Some(device_type.to_owned()), ..self }
    }

    /// Its tensors come with any strides, and are not copied first.
    pub fn strided(self) -> Self {
        Self { layout: sys::PD_LAYOUT_STRIDED, ..self }
    }

    /// The input at `index` is cast to `dtype` first.
    pub fn input(mut self, index: usize, dtype: DType) -> Self {
        self.input_dtypes.push((index, dtype));
        self
    }

    fn with_role(&self, role: Role) -> impl Iterator<Item = &Declared> {
        self.parameters.iter().filter(move |parameter| parameter.role == role)
    }

    /// The indices of the inputs that it takes as a `TensorInOut`.
    pub(super) fn written_inputs(&self) -> impl Iterator<Item = usize> {
        let inputs = self.with_role(Role::Input).enumerate();
        inputs.filter_map(|(index, input)| input.is_written.then_some(index))
    }

    fn kinds(&self) -> [Vec<sys::PD_KernelArgumentType>; 3] {
        [Role::Input, Role::Attribute, Role::Output]
            .map(|role| self.with_role(role).map(|parameter| parameter.kind).collect())
    }

    pub(super) fn register_composite(
        self,
        op: &str,
        needs: &str,
        own: Option<&OwnDevice>,
    ) -> Result<()> {
        if !self.input_dtypes.is_empty() {
            fail!(Plugin, "the composite of '{op}' cannot use `.input()`; call `cast` in it");
        }
        let backend = self.device_type.as_deref().or(own.map(|own| &*own.name));
        let backend = backend.map(c_string).transpose()?;
        let [inputs, attrs, outputs] = self.kinds();
        // SAFETY: the host copies all this. If it fails, it refuses the plugin.
        unsafe {
            sys::PD_RegisterComposite(
                c_string(op)?.as_ptr(),
                backend.as_ref().map_or(std::ptr::null(), |name| name.as_ptr()),
                self.dtype.0,
                c_string(needs)?.as_ptr(),
                inputs.len(),
                inputs.as_ptr(),
                attrs.len(),
                attrs.as_ptr(),
                outputs.len(),
                outputs.as_ptr(),
                Some(self.composite_entry),
            );
        }
        Ok(())
    }

    pub(super) fn register(self, op: &str, own: Option<&OwnDevice>) -> Result<()> {
        let backend = self.device_type.as_deref().or(own.map(|own| &*own.name)).unwrap_or("cpu");
        let own = own.filter(|own| own.name == backend);
        let allows_slices = own.map_or(backend == "cpu", |own| own.allows_slices);
        let [mut inputs, mut attrs, mut outputs] = self.kinds();
        let (op, backend) = (c_string(op)?, c_string(backend)?);
        INPUT_DTYPES.set(self.input_dtypes);
        // SAFETY: the host copies all this. If it fails, it refuses the plugin.
        unsafe {
            sys::PD_RegisterPhiKernel(
                op.as_ptr(),
                backend.as_ptr(),
                self.dtype.0,
                self.layout,
                inputs.len(),
                inputs.as_mut_ptr(),
                attrs.len(),
                attrs.as_mut_ptr(),
                outputs.len(),
                outputs.as_mut_ptr(),
                Some(define_args),
                Some(self.entries[usize::from(own.is_some())][usize::from(allows_slices)]),
                std::ptr::null_mut(),
            );
        }
        Ok(())
    }
}
