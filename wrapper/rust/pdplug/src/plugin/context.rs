//! One run of a kernel.

use super::{Device, Streams, callbacks};
use crate::error::fail;
use crate::ffi::{self, Handle, checked};
use crate::{Place, Result, sys};
use std::cell::{Cell, RefCell};
use std::ffi::c_void;
use std::fmt;

/// Where a kernel runs.
#[derive(Clone, Copy, Debug)]
pub(super) struct Site {
    /// The id of the plugin's own device, if it is that.
    pub(super) own_device: Option<usize>,
    /// Whether this thread may use the tensors' memory at once.
    pub(super) allows_slices: bool,
    /// Whether it calls ops, and queues nothing itself.
    pub(super) is_composite: bool,
}

/// A result that is kept aside while the input that it replaces can still be read.
struct Staged {
    room: Vec<u128>,
    output: *mut u8,
    bytes: usize,
}

/// What a kernel's arguments borrow from. Public only for the sealed traits to name.
pub struct KernelCall {
    pub(super) raw: *mut sys::PD_KernelContext,
    pub(super) args: sys::PD_KernelArgs,
    pub(super) site: Site,
    pub(super) listed_inputs: RefCell<Vec<*mut c_void>>, // the data of those in lists
    pub(super) unwritten_outputs: Cell<usize>,
    staged: RefCell<Vec<Staged>>,
    pub(super) scratch: RefCell<Vec<Handle>>,
}

impl fmt::Debug for KernelCall {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.site.fmt(out)
    }
}

impl KernelCall {
    /// # Safety
    ///
    /// `raw` is the context of a kernel that is running at `site`.
    pub(super) unsafe fn run(
        raw: *mut sys::PD_KernelContext,
        site: Site,
        kernel: impl FnOnce(&Self) -> Result<()>,
    ) -> Result<()> {
        // SAFETY: the caller's promise. Only under Paddle, which has no way in, is this null.
        let args = unsafe { *sys::PD_KernelContextGetArgs(raw) };
        let (listed_inputs, unwritten_outputs, staged, scratch) = Default::default();
        let call = Self { raw, args, site, listed_inputs, unwritten_outputs, staged, scratch };
        kernel(&call)?;
        // The host may have given an output new storage, which its caller is about to read.
        if call.unwritten_outputs.get() > 0 {
            fail!(Kernel, "the kernel did not write an output");
        }
        for Staged { room, output, bytes } in call.staged.take() {
            // SAFETY: both have that many bytes, and the kernel's slices are gone.
            unsafe { output.copy_from_nonoverlapping(room.as_ptr().cast(), bytes) };
        }
        Ok(())
    }

    pub(super) fn check_slices(&self) -> Result<()> {
        if self.site.is_composite {
            fail!(Kernel, "a composite has no slices, and can only pass its tensors to ops");
        }
        if !self.site.allows_slices {
            fail!(Kernel, "a slice needs the CPU, or a device with HOST_MEMORY and no streams");
        }
        Ok(())
    }

    /// The host lets an output overlap an input only by being exactly that input.
    fn is_input(&self, data: *mut c_void) -> bool {
        // SAFETY: the views last for the call.
        let mut views = unsafe { ffi::slice(self.args.input_views, self.args.input_count) }.iter();
        // SAFETY: the same.
        views.any(|view| unsafe { view.as_ref() }.is_some_and(|view| view.data == data))
            || self.listed_inputs.borrow().contains(&data)
    }

    /// Zeroed memory that no input is on, whose bytes `output` has once the kernel has succeeded.
    ///
    /// # Safety
    ///
    /// `output` is host memory with that many bytes, which is the caller's to write.
    pub(super) unsafe fn zeroed(&self, output: *mut u8, bytes: usize) -> Result<*mut u8> {
        if !self.is_input(output.cast()) {
            // SAFETY: the caller's promise.
            unsafe { output.write_bytes(0, bytes) };
            return Ok(output);
        }
        let mut room = Vec::new();
        let length = bytes.div_ceil(size_of::<u128>());
        if room.try_reserve_exact(length).is_err() {
            fail!(OutOfMemory, "out of host memory for a result of {bytes} bytes");
        }
        room.resize(length, 0);
        let data = room.as_mut_ptr();
        self.staged.borrow_mut().push(Staged { room, output, bytes });
        Ok(data.cast())
    }
}

/// The first parameter of a kernel, for its device and its stream, and of a composite, for its calls.
#[derive(Clone, Copy, Debug)]
pub struct Context<'a>(pub(super) &'a KernelCall);

impl<'a> Context<'a> {
    /// The device's object. Fails unless the kernel runs on the plugin's own device, of this type.
    pub fn device<D: Device>(self) -> Result<&'a D> {
        match self.0.site.own_device {
            Some(id) => callbacks::object(id),
            None if self.0.site.is_composite => fail!(WrongType, "a composite can only call ops"),
            None => fail!(WrongType, "the kernel does not run on the plugin's own device"),
        }
    }

    /// The stream on which to queue the work. Fails as [`device`](Self::device) does.
    pub fn stream<D: Streams>(self) -> Result<&'a D::Stream> {
        self.device::<D>()?;
        if self.0.args.stream.is_null() {
            fail!(Kernel, "the device has no streams: register it with `.streams()`");
        }
        // SAFETY: the streams of a device of type D are of this type, and the host holds this one.
        unsafe { callbacks::behind(self.0.args.stream) }
    }

    fn allocate(self, bytes: usize) -> Result<(Handle, *mut u8)> {
        let tensor = Handle::blank()?;
        let (device, uint8) = (self.0.args.device_context, sys::PD_DTYPE_UINT8);
        // SAFETY: both handles are valid.
        let data =
            unsafe { checked!(PD_DeviceContextAllocateTensor(device, tensor.0, bytes, uint8)) }?;
        Ok((tensor, data.cast()))
    }

    /// A context tells its place only through the memory that it gives.
    pub(super) fn place(self) -> Result<Place> {
        // SAFETY: the handle has storage.
        self.allocate(1).map(|(tensor, _)| unsafe { Place::of(tensor.0) })
    }

    /// Uninitialised memory on the device, for the kernel and for the work that it queues.
    pub fn scratch(self, bytes: usize) -> Result<*mut u8> {
        let (tensor, data) = self.allocate(bytes)?;
        self.0.scratch.borrow_mut().push(tensor);
        Ok(data)
    }

    /// The next number from the device's seeded generator.
    pub fn random(self) -> Result<u64> {
        // SAFETY: the handle is valid.
        unsafe { checked!(PD_DeviceContextGetRandom(self.0.args.device_context)) }
    }

    /// The C API's handle, which also gives the stream of another plugin's device.
    pub fn as_raw(self) -> *mut sys::PD_DeviceContext {
        self.0.args.device_context
    }
}
