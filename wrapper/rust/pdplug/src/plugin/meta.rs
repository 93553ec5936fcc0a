//! The tensors of shape inference, which have no data.

use crate::ffi::checked;
use crate::{DType, Result, sys};
use std::marker::PhantomData;

/// One run of shape inference. Public only for the sealed traits to name.
#[derive(Debug)]
pub struct InferenceCall {
    pub(super) raw: *mut sys::PD_InferMetaContext,
}

/// An op's input, as shape inference sees it.
#[derive(Clone, Debug)]
pub struct MetaRef<'a> {
    dtype: DType,
    shape: Vec<i64>,
    _call: PhantomData<&'a InferenceCall>,
}

impl MetaRef<'_> {
    /// # Safety
    ///
    /// The handle is valid.
    pub(super) unsafe fn read(handle: *mut sys::PD_MetaTensor) -> Result<Self> {
        // SAFETY: the caller's promise.
        unsafe {
            let axes = 0..checked!(PD_MetaTensorGetNumDims(handle))? as usize;
            let shape = axes.map(|axis| checked!(PD_MetaTensorGetDim(handle, axis)));
            let dtype = DType(checked!(PD_MetaTensorGetPDDataType(handle))?);
            Ok(Self { dtype, shape: shape.collect::<Result<_>>()?, _call: PhantomData })
        }
    }

    /// The element type.
    pub fn dtype(&self) -> DType {
        self.dtype
    }

    /// The dims. One of -1 is unknown.
    pub fn shape(&self) -> &[i64] {
        &self.shape
    }
}

/// An op's output, for shape inference to describe.
#[derive(Debug)]
pub struct MetaMut<'a>(
    pub(super) *mut sys::PD_MetaTensor,
    pub(super) PhantomData<&'a InferenceCall>,
);

impl MetaMut<'_> {
    /// Describes it. A dim of -1 is left for the kernel to [set](super::TensorMut::set_shape). An
    /// optional output that is not described is `None` in the kernel.
    pub fn set(&mut self, dtype: DType, shape: &[i64]) -> Result<()> {
        // SAFETY: the handle lasts for the call.
        unsafe {
            checked!(PD_MetaTensorSetDims(self.0, shape.len() as i64, shape.as_ptr()))?;
            checked!(PD_MetaTensorSetDataType(self.0, dtype.0))
        }
    }
}
