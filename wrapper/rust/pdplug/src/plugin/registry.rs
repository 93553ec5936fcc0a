//! What a plugin's init function declares.

use super::entries::registered;
use super::kernel::OwnDevice;
use super::meta::InferenceCall;
use super::{Device, DeviceOptions, InferenceFn, Kernel};
use crate::error::fail;
use crate::ffi::{c_string, guard};
use crate::host::tensor::with_owned_tensors;
use crate::{ErrorKind, Result, sys};
use std::ffi::{CString, c_char};
use std::sync::{Mutex, PoisonError};

/// A device's name must be static text. Kept here, it is no leak to a checker.
static NAMES: Mutex<Vec<CString>> = Mutex::new(Vec::new());

type Inference = unsafe extern "C" fn(*mut sys::PD_InferMetaContext);

/// A function of the C API that ties an op to another, by their names.
type Link = unsafe fn(*const c_char, *const c_char);

unsafe extern "C" fn infer<F: InferenceFn<P>, P>(raw: *mut sys::PD_InferMetaContext) {
    // SAFETY: the host is running the inference that `Plugin::op` was given.
    let _ = guard(ErrorKind::Kernel, sys::PD_FailKernel, || unsafe {
        with_owned_tensors(false, || registered::<F>().run(&InferenceCall { raw }))
    });
}

/// What a plugin's init function is given. It declares a device, ops and kernels in any order, and
/// the host accepts all or none of them once that function has returned.
#[derive(Debug)]
pub struct Plugin {
    params: *mut sys::CustomRuntimeParams,
    pub(super) devices: Vec<OwnDevice>,
    ops: Vec<(String, Inference, u32)>,
    /// Each with its op's name, and with its needs if it is a composite.
    kernels: Vec<(String, Kernel, Option<String>)>,
    links: Vec<(Link, String, String)>,
    patterns: Vec<String>,
}

/// A way in which kernels depart from IEEE arithmetic, for [`Plugin::arithmetic`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[repr(u32)]
pub enum Arithmetic {
    /// Arithmetic may take a subnormal operand or result for zero.
    FlushSubnormals = sys::PD_ARITHMETIC_FLUSH_SUBNORMALS,
    /// Matrix products and convolutions may cut their `f32` factors to 10 bits of mantissa.
    Tf32 = sys::PD_ARITHMETIC_TF32,
    /// Functions such as `exp` may be the hardware's fast forms, in `f32`.
    ApproximateFunctions = sys::PD_ARITHMETIC_APPROXIMATE_FUNCTIONS,
}

impl Arithmetic {
    pub(crate) fn in_flags(flags: u32) -> Vec<Self> {
        let all = [Self::FlushSubnormals, Self::Tf32, Self::ApproximateFunctions];
        all.into_iter().filter(|&way| flags & way as u32 != 0).collect()
    }
}

/// A promise about an op, for [`Plugin::op_with`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[repr(u32)]
pub enum OpFlag {
    /// Each output element depends only on the input elements at its own index, so an output may be
    /// one of the inputs.
    Elementwise = sys::PD_OP_ELEMENTWISE,
    /// The shape inference reads only its arguments, so a repeated call may skip it.
    PureInference = sys::PD_OP_PURE_INFERENCE,
    /// The output `NAME_out` updates the input `NAME`, and `out` the first input. A caller may give
    /// one tensor for both, and the kernel then gets it with no copy.
    UpdatesInPlace = sys::PD_OP_UPDATES_IN_PLACE,
}

/// Whether `signature` is that of `op`, and has a `Tensor!` as its input `index`.
fn writes_input(signature: &str, op: &str, index: usize) -> bool {
    let Some((name, arguments)) = signature.split_once('(') else { return false };
    // The inputs come first and have no defaults, so no comma among them is inside a value.
    let kinds = arguments.split(',').map(|argument| argument.split_whitespace().next());
    let mut inputs = kinds.map_while(|kind| kind.filter(|kind| kind.starts_with("Tensor")));
    name.trim() == op && inputs.nth(index) == Some("Tensor!")
}

impl Plugin {
    pub(super) fn table(&mut self) -> &mut sys::C_DeviceInterface {
        // SAFETY: the table lasts as long as `run_init`, which only lends the plugin.
        unsafe { &mut *(*self.params).interface }
    }

    /// Declares the plugin's one device type. The name has letters, digits and `_`.
    pub fn device<D: Device>(&mut self, name: &str) -> DeviceOptions<'_, D> {
        self.devices.push(OwnDevice { name: name.to_owned(), allows_slices: D::HOST_MEMORY });
        DeviceOptions::new(self)
    }

    /// Adds an op of the plugin's own. The signature reads like
    /// `axpy(Tensor x, Tensor y, float a = 1) -> (Tensor out)`. pdplug's ops need no such call.
    pub fn op<F: InferenceFn<P>, P>(&mut self, signature: &str, inference: F) {
        self.op_with(signature, inference, &[]);
    }

    /// The same, with [`OpFlag::Elementwise`].
    pub fn elementwise_op<F: InferenceFn<P>, P>(&mut self, signature: &str, inference: F) {
        self.op_with(signature, inference, &[OpFlag::Elementwise]);
    }

    /// The same, with any flags.
    pub fn op_with<F: InferenceFn<P>, P>(
        &mut self,
        signature: &str,
        _inference: F,
        flags: &[OpFlag],
    ) {
        let flags = flags.iter().fold(0, |all, &flag| all | flag as u32);
        self.ops.push((signature.to_owned(), infer::<F, P>, flags));
    }

    /// Adds kernels for an op.
    pub fn kernels(&mut self, op: &str, kernels: impl IntoIterator<Item = Kernel>) {
        self.kernels.extend(kernels.into_iter().map(|kernel| (op.to_owned(), kernel, None)));
    }

    /// Adds composites: definitions of an op in other ops. A call uses one if its device has no
    /// kernel for the op, and can run all the ops in `needs`, such as `"exp multiply:key add:int64"`.
    /// A plain name is for the call's dtype, or for float32 if that is a 16-bit float. After a colon
    /// comes another dtype, or `key` for the call's own. A final `!` asks for the device's own kernel.
    ///
    /// A composite is written as a strided kernel is. It is for the plugin's device, or for every
    /// device if the plugin has none. It only passes tensors to [`Context::call`] and
    /// [`Context::call_into`]: it gets no slices, and cannot make a [`Tensor`](crate::Tensor).
    ///
    /// ```
    /// use pdplug::plugin::{Context, Kernel, Plugin, TensorMut, TensorRef};
    /// use pdplug::{DType, Op, Result};
    ///
    /// fn silu(context: Context, x: TensorRef, mut out: TensorMut) -> Result<()> {
    ///     let [gate] = context.call(&Op::new("sigmoid"), &[&x])?;
    ///     context.call_into(&Op::new("multiply"), &[&x, &gate], &mut [&mut out])
    /// }
    ///
    /// fn init(plugin: &mut Plugin) {
    ///     plugin.composites("silu", "sigmoid multiply", [Kernel::new(DType::FLOAT32, silu)]);
    /// }
    /// ```
    ///
    /// [`Context::call`]: super::Context::call
    /// [`Context::call_into`]: super::Context::call_into
    pub fn composites(
        &mut self,
        op: &str,
        needs: &str,
        composites: impl IntoIterator<Item = Kernel>,
    ) {
        let entry = |composite| (op.to_owned(), composite, Some(needs.to_owned()));
        self.kernels.extend(composites.into_iter().map(entry));
    }

    /// Names the op that computes the gradients of `op`. Both are the plugin's own. Each input of
    /// `gradient` is named like an input or output of `op`, or `OUTPUT_grad`. Each attribute is one
    /// of `op`, and each output is named `INPUT_grad`.
    pub fn gradient(&mut self, op: &str, gradient: &str) {
        self.links.push((sys::PD_RegisterOpGradient, op.to_owned(), gradient.to_owned()));
    }

    /// Has the plugin's own op serve a framework's op, such as `aten::cummax`, on the devices that
    /// have a kernel for it. Its arguments have the names of that op's.
    pub fn serves(&mut self, op: &str, framework_op: &str) {
        self.links.push((sys::PD_RegisterOpServes, op.to_owned(), framework_op.to_owned()));
    }

    /// Adds a pattern for fusion, such as `relu(add(x, y)) -> add_relu(x, y)`. Where a program has
    /// the calls before the arrow, the call after it takes their place, if the device has its kernel.
    pub fn pattern(&mut self, pattern: &str) {
        self.patterns.push(pattern.to_owned());
    }

    /// Declares one way in which the kernels compute. `pdplug check` then holds them to the bounds
    /// that follow from it.
    pub fn arithmetic(&mut self, arithmetic: Arithmetic) {
        // SAFETY: a `Plugin` exists only while the host runs the init function.
        unsafe { sys::PD_RegisterArithmetic(arithmetic as u32) };
    }

    /// The C API's parameters, to fill a slot of the device table that the traits lack.
    pub fn as_raw(&mut self) -> *mut sys::CustomRuntimeParams {
        self.params
    }

    fn register(self) -> Result<()> {
        if self.devices.len() > 1 {
            fail!(Plugin, "a plugin has only one device type");
        }
        if let Some(device) = self.devices.first() {
            let name = c_string(&device.name)?;
            // SAFETY: the parameters are still valid, and the name is never freed.
            unsafe { (*self.params).device_type = name.as_ptr() };
            NAMES.lock().unwrap_or_else(PoisonError::into_inner).push(name);
        }
        // SAFETY: the host copies all the text. If a call fails, it refuses the plugin.
        unsafe {
            for (signature, inference, flags) in &self.ops {
                sys::PD_RegisterOp(c_string(signature)?.as_ptr(), Some(*inference), *flags);
            }
            for (register, op, other) in self.links {
                register(c_string(op)?.as_ptr(), c_string(other)?.as_ptr());
            }
            for pattern in self.patterns {
                sys::PD_RegisterPattern(c_string(pattern)?.as_ptr());
            }
        }
        let own = self.devices.first();
        for (op, kernel, needs) in self.kernels {
            // Any other input may be read-only, or be borrowed by the caller.
            let is_allowed =
                |index| self.ops.iter().any(|(text, ..)| writes_input(text, &op, index));
            if let Some(index) = kernel.written_inputs().find(|&index| !is_allowed(index)) {
                fail!(
                    Plugin,
                    "input {index} of '{op}' is no Tensor!, so it cannot be a TensorInOut"
                );
            }
            match needs {
                Some(needs) => kernel.register_composite(&op, &needs, own)?,
                None => kernel.register(&op, own)?,
            }
        }
        Ok(())
    }
}

/// For `export_plugin!`.
///
/// # Safety
///
/// The host is calling the plugin's init function with these parameters.
pub unsafe fn run_init(
    params: *mut sys::CustomRuntimeParams,
    init: impl FnOnce(&mut Plugin) -> Result<()>,
) {
    let _ = guard(ErrorKind::Plugin, sys::PD_SetError, || {
        let (devices, ops, kernels, links, patterns) = Default::default();
        let mut plugin = Plugin { params, devices, ops, kernels, links, patterns };
        init(&mut plugin)?;
        plugin.register()
    });
}
