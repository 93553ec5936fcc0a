//! Reading a tensor's description, for hosts and kernels alike.

use crate::error::fail;
use crate::{DType, Element, Result, ffi, sys};
use std::fmt;
use std::marker::PhantomData;

/// The host changes a view through the tensor's handle, so this is no reference.
#[derive(Clone, Copy)]
pub(crate) struct View<'a>(*const sys::PD_TensorView, PhantomData<&'a ()>);

impl<'a> View<'a> {
    /// # Safety
    ///
    /// The view lasts for `'a`. Its tensor does not change while a shape or strides are held.
    #[inline]
    pub(crate) unsafe fn new(view: *const sys::PD_TensorView) -> Self {
        Self(view, PhantomData)
    }

    #[inline]
    pub(crate) fn get(self) -> sys::PD_TensorView {
        // SAFETY: as promised to `new`.
        unsafe { *self.0 }
    }

    #[inline]
    pub(crate) fn shape(self) -> &'a [i64] {
        // SAFETY: as promised to `new`.
        unsafe { ffi::slice(self.get().dims, self.get().rank as usize) }
    }

    #[inline]
    pub(crate) fn strides(self) -> &'a [i64] {
        // SAFETY: as promised to `new`.
        unsafe { ffi::slice(self.get().strides, self.get().rank as usize) }
    }

    #[inline]
    pub(crate) fn has(self, flag: u32) -> bool {
        self.get().flags & flag != 0
    }

    #[inline]
    pub(crate) fn check_dtype(self, wanted: DType) -> Result<()> {
        let dtype = DType(self.get().dtype);
        if dtype != wanted {
            fail!(WrongType, "the tensor holds {dtype}, but its data was asked for as {wanted}");
        }
        Ok(())
    }

    /// The address and the length of the elements, if they are laid out as a `[T]`.
    pub(crate) fn elements<T: Element>(self) -> Result<(*mut T, usize)> {
        self.check_dtype(T::DTYPE)?;
        let (data, length) = (self.get().data.cast::<T>(), self.get().numel as usize);
        if length > 0 && !self.has(sys::PD_TENSOR_CONTIGUOUS) {
            fail!(InvalidArgument, "a slice needs a contiguous tensor, but this is {self:?}");
        }
        if length > 0 && (data.is_null() || !data.is_aligned()) {
            fail!(InvalidArgument, "the tensor's data is not aligned for {}", T::DTYPE);
        }
        Ok((data, length))
    }
}

impl fmt::Debug for View<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let dtype = DType(self.get().dtype);
        write!(out, "{dtype} {:?} with strides {:?}", self.shape(), self.strides())
    }
}

/// The methods that every kind of tensor has, given its `view()`.
macro_rules! describe_tensor {
    () => {
        /// The element type.
        #[inline]
        pub fn dtype(&self) -> $crate::DType {
            $crate::DType(self.view().get().dtype)
        }

        /// The dims.
        #[inline]
        pub fn shape(&self) -> &[i64] {
            self.view().shape()
        }

        /// The strides, in elements. They may be zero or negative.
        #[inline]
        pub fn strides(&self) -> &[i64] {
            self.view().strides()
        }

        /// The number of elements.
        #[inline]
        pub fn size(&self) -> usize {
            self.view().get().numel as usize
        }

        /// Whether it is row-major with no gaps.
        #[inline]
        pub fn is_contiguous(&self) -> bool {
            self.view().has($crate::sys::PD_TENSOR_CONTIGUOUS)
        }
    };
}
pub(crate) use describe_tensor;
