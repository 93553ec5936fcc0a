//! A kernel's inputs and outputs.

use super::context::KernelCall;
use crate::error::fail;
use crate::ffi::{self, checked};
use crate::view::{View, describe_tensor};
use crate::{DType, Element, Result, sys};
use std::marker::PhantomData;

/// In place of an element type, for a tensor of any dtype.
#[derive(Debug)]
pub enum Untyped {}

/// An [`Element`], or [`Untyped`].
pub trait Typing: 'static {
    const DTYPE: Option<DType>;
}

impl Typing for Untyped {
    const DTYPE: Option<DType> = None;
}

impl<T: Element> Typing for T {
    const DTYPE: Option<DType> = Some(T::DTYPE);
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Argument<'a> {
    pub(super) call: &'a KernelCall,
    pub(super) handle: *mut sys::PD_Tensor,
    pub(super) view: View<'a>,
}

impl Argument<'_> {
    #[inline]
    fn typed<T: Typing>(self) -> Result<Self> {
        T::DTYPE.map_or(Ok(()), |dtype| self.view.check_dtype(dtype)).map(|()| self)
    }
}

/// A kernel's input. It is on the kernel's device, aligned, and row-major unless the kernel is
/// [`strided`](super::Kernel::strided). If its dtype is not `T`, the call fails before the kernel.
#[derive(Debug)]
pub struct TensorRef<'a, T = Untyped>(Argument<'a>, PhantomData<T>);

impl<T> Clone for TensorRef<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for TensorRef<'_, T> {}

impl<'a, T> TensorRef<'a, T> {
    pub(super) fn new(argument: Argument<'a>) -> Result<Self>
    where
        T: Typing,
    {
        Ok(Self(argument.typed::<T>()?, PhantomData))
    }

    fn view(&self) -> View<'_> {
        self.0.view
    }

    describe_tensor!();

    /// The device's address of element (0, ..., 0). It may be null if the tensor is empty.
    pub fn as_ptr(&self) -> *const T {
        self.0.view.get().data.cast()
    }

    /// The C API's handle.
    pub fn as_raw(&self) -> *mut sys::PD_Tensor {
        self.0.handle
    }

    /// The same tensor, if `U` is its dtype.
    pub fn typed<U: Element>(self) -> Result<TensorRef<'a, U>> {
        TensorRef::new(self.0)
    }
}

impl<'a, T: Element> TensorRef<'a, T> {
    /// The elements of a contiguous tensor. Fails unless the kernel runs on the CPU, or on a device
    /// with [`HOST_MEMORY`](super::Device::HOST_MEMORY) and no streams.
    pub fn as_slice(&self) -> Result<&'a [T]> {
        self.0.call.check_slices()?;
        let (data, length) = self.0.view.elements::<T>()?;
        // SAFETY: it is host memory that lasts for the call, and no safe output writes it meanwhile.
        Ok(unsafe { ffi::slice(data, length) })
    }
}

/// An input that the op changes in place, which its signature writes `Tensor!`. No other argument
/// overlaps it. The plugin is refused unless the op is its own, and has a `Tensor!` at this position.
#[derive(Debug)]
pub struct TensorInOut<'a, T = Untyped>(pub(super) Argument<'a>, PhantomData<T>);

impl<'a, T> TensorInOut<'a, T> {
    pub(super) fn new(argument: Argument<'a>) -> Result<Self>
    where
        T: Typing,
    {
        Ok(Self(argument.typed::<T>()?, PhantomData))
    }

    fn view(&self) -> View<'_> {
        self.0.view
    }

    describe_tensor!();

    /// The device's address of element (0, ..., 0). It may be null if the tensor is empty.
    pub fn as_mut_ptr(&mut self) -> *mut T {
        self.0.view.get().data.cast()
    }

    /// The same tensor, if `U` is its dtype.
    pub fn typed<U: Element>(self) -> Result<TensorInOut<'a, U>> {
        TensorInOut::new(self.0)
    }
}

impl<T: Element> TensorInOut<'_, T> {
    /// The elements, with their present values. Fails as [`TensorRef::as_slice`] does.
    pub fn as_mut_slice(&mut self) -> Result<&mut [T]> {
        self.0.call.check_slices()?;
        let (data, length) = self.0.view.elements::<T>()?;
        // SAFETY: it is a `Tensor!` in host memory, so it is the kernel's to write, through this alone.
        Ok(unsafe { ffi::slice_mut(data, length) })
    }
}

/// A kernel's output, whose dtype and shape the host has set. The call fails unless the kernel
/// writes it, through [`zeroed`](Self::zeroed) or [`allocate`](Self::allocate).
#[derive(Debug)]
pub struct TensorMut<'a, T = Untyped> {
    pub(super) argument: Argument<'a>,
    is_written: bool,
    _type: PhantomData<T>,
}

impl<'a, T> TensorMut<'a, T> {
    pub(super) fn new(argument: Argument<'a>) -> Result<Self>
    where
        T: Typing,
    {
        let unwritten = &argument.call.unwritten_outputs;
        unwritten.set(unwritten.get() + 1);
        Ok(Self { argument: argument.typed::<T>()?, is_written: false, _type: PhantomData })
    }

    fn view(&self) -> View<'_> {
        self.argument.view
    }

    describe_tensor!();

    /// The same tensor, if `U` is its dtype.
    pub fn typed<U: Element>(self) -> Result<TensorMut<'a, U>> {
        let argument = self.argument.typed::<U>()?;
        Ok(TensorMut { argument, is_written: self.is_written, _type: PhantomData })
    }

    /// Sets a shape that inference left unknown. Once there is storage it cannot change.
    pub fn set_shape(&mut self, shape: &[i64]) -> Result<()> {
        if shape == self.shape() {
            return Ok(());
        }
        let handle = self.argument.handle;
        // SAFETY: a handle without storage is no input's, so only `self` borrows its shape.
        unsafe {
            if checked!(PD_TensorIsInitialized(handle))? {
                fail!(Kernel, "the output has storage, so its shape must stay {:?}", self.shape());
            }
            checked!(PD_TensorSetDims(handle, shape.len() as i64, shape.as_ptr()))
        }
    }

    pub(super) fn storage(&mut self) -> Result<*mut T> {
        let (device, handle) = (self.argument.call.args.device_context, self.argument.handle);
        // SAFETY: a handle that is also an input's has storage of this dtype, and is left alone.
        let data =
            unsafe { checked!(PD_DeviceContextAllocateTensor(device, handle, 0, self.dtype().0)) };
        Ok(data?.cast())
    }

    pub(super) fn mark_written(&mut self) {
        if !std::mem::replace(&mut self.is_written, true) {
            let unwritten = &self.argument.call.unwritten_outputs;
            unwritten.set(unwritten.get() - 1);
        }
    }

    /// Gives the output storage, unless it has some, and returns the device's address of element
    /// (0, ..., 0). That may also be an input's, if the op's [flags](super::OpFlag) allow it.
    ///
    /// # Safety
    ///
    /// If the kernel succeeds, it has written every element, or has queued work that will.
    pub unsafe fn allocate(&mut self) -> Result<*mut T> {
        self.storage().inspect(|_| self.mark_written())
    }

    /// Hands the output over to the C API, as its handle.
    ///
    /// # Safety
    ///
    /// As for [`allocate`](Self::allocate).
    pub unsafe fn into_raw(mut self) -> *mut sys::PD_Tensor {
        self.mark_written();
        self.argument.handle
    }
}

impl<T: Element> TensorMut<'_, T> {
    /// Gives the output storage, and returns its elements, set to zero. Fails as
    /// [`TensorRef::as_slice`] does.
    ///
    /// If the output is also an input, these are a buffer of their own, which is copied in once the
    /// kernel has succeeded. So the input keeps its values until then.
    pub fn zeroed(&mut self) -> Result<&mut [T]> {
        const { assert!(align_of::<T>() <= align_of::<u128>()) };
        self.argument.call.check_slices()?;
        self.storage()?;
        let (mut data, length) = self.view().elements::<T>()?;
        if length > 0 {
            // SAFETY: the elements are host memory, and this output's.
            data =
                unsafe { self.argument.call.zeroed(data.cast(), length * size_of::<T>()) }?.cast();
        }
        self.mark_written();
        // SAFETY: they are initialised, and no other argument is on them.
        Ok(unsafe { ffi::slice_mut(data, length) })
    }
}
