//! What a plugin's init function declares.

use super::entries::registered;
use super::kernel::OwnDevice;
use super::meta::InferenceCall;
use super::{Device, InferenceFn, Kernel, PinnedMemory, Streams, callbacks};
use crate::error::fail;
use crate::ffi::{c_string, guard};
use crate::{ErrorKind, Result, sys};
use std::ffi::CString;
use std::marker::PhantomData;
use std::sync::{Mutex, PoisonError};

/// A device's name must be static text. Kept here, it is no leak to a checker.
static NAMES: Mutex<Vec<CString>> = Mutex::new(Vec::new());

type Inference = unsafe extern "C" fn(*mut sys::PD_InferMetaContext);

unsafe extern "C" fn infer<F: InferenceFn<P>, P>(raw: *mut sys::PD_InferMetaContext) {
    // SAFETY: the host is running the inference that `Plugin::op` was given.
    let _ = guard(ErrorKind::Kernel, sys::PD_FailKernel, || unsafe {
        registered::<F>().run(&InferenceCall { raw })
    });
}

/// What a plugin's init function is given. It declares a device, ops and kernels in any order, and
/// the host accepts all or none of them once that function has returned.
#[derive(Debug)]
pub struct Plugin {
    params: *mut sys::CustomRuntimeParams,
    devices: Vec<OwnDevice>,
    ops: Vec<(String, Inference, u32)>,
    kernels: Vec<(String, Kernel)>,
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

/// The optional parts of a device, from [`Plugin::device`].
#[derive(Debug)]
pub struct DeviceOptions<'a, D>(&'a mut Plugin, PhantomData<D>);

impl Plugin {
    fn table(&mut self) -> &mut sys::C_DeviceInterface {
        // SAFETY: the table lasts as long as `run_init`, which only lends the plugin.
        unsafe { &mut *(*self.params).interface }
    }

    /// Declares the plugin's one device type. The name has letters, digits and `_`.
    pub fn device<D: Device>(&mut self, name: &str) -> DeviceOptions<'_, D> {
        // SAFETY: every field may be zero.
        let mut extension: sys::PD_DeviceExtension = unsafe { std::mem::zeroed() };
        extension.size = size_of_val(&extension);
        callbacks::fill::<D>(self.table(), &mut extension);
        // SAFETY: the host copies it.
        unsafe { sys::PD_RegisterDeviceExtension(&extension) };
        self.devices.push(OwnDevice { name: name.to_owned(), allows_slices: D::HOST_MEMORY });
        DeviceOptions(self, PhantomData)
    }

    /// Adds an op of the plugin's own. The signature reads like
    /// `axpy(Tensor x, Tensor y, float a = 1) -> (Tensor out)`. pdplug's ops need no such call.
    pub fn op<F: InferenceFn<P>, P>(&mut self, signature: &str, _inference: F) {
        self.ops.push((signature.to_owned(), infer::<F, P>, 0));
    }

    /// The same, for an op whose output may be one of its inputs, since each element depends only
    /// on those at its own index.
    pub fn elementwise_op<F: InferenceFn<P>, P>(&mut self, signature: &str, _inference: F) {
        self.ops.push((signature.to_owned(), infer::<F, P>, sys::PD_OP_ELEMENTWISE));
    }

    /// Adds kernels for an op.
    pub fn kernels(&mut self, op: &str, kernels: impl IntoIterator<Item = Kernel>) {
        self.kernels.extend(kernels.into_iter().map(|kernel| (op.to_owned(), kernel)));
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
        for (signature, inference, flags) in self.ops {
            // SAFETY: the host copies the text. If this fails, it refuses the plugin.
            unsafe { sys::PD_RegisterOp(c_string(signature)?.as_ptr(), Some(inference), flags) };
        }
        let own = self.devices.first();
        self.kernels.into_iter().try_for_each(|(op, kernel)| kernel.register(&op, own))
    }
}

impl<D: Device> DeviceOptions<'_, D> {
    /// The device queues its work on streams.
    pub fn streams(self) -> Self
    where
        D: Streams,
    {
        callbacks::fill_streams::<D>(self.0.table());
        self.0.devices.iter_mut().for_each(|device| device.allows_slices = false);
        self
    }

    /// The device provides pinned host memory.
    pub fn pinned_memory(self) -> Self
    where
        D: PinnedMemory,
    {
        callbacks::fill_pinned::<D>(self.0.table());
        self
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
        let mut plugin =
            Plugin { params, devices: Vec::new(), ops: Vec::new(), kernels: Vec::new() };
        init(&mut plugin)?;
        plugin.register()
    });
}
