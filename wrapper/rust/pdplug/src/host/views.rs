//! Views. Each holds only elements of its base, since the rest of a storage may be uninitialised.

use crate::error::fail;
use crate::ffi::{Handle, checked};
use crate::{Result, Tensor, sys};
use std::ops::Range;
use std::sync::Arc;

impl Tensor {
    /// `skip` counts elements from this tensor's first. Without `strides` the view is row-major.
    fn viewed(&self, shape: &[i64], strides: Option<&[i64]>, skip: i64) -> Result<Self> {
        let strides = strides.map_or(std::ptr::null(), <[i64]>::as_ptr);
        // SAFETY: each caller gives a stride for each dim, and the host checks the bounds.
        let handle = unsafe {
            let element = sys::PD_DataTypeGetSize(self.dtype().0) as i64;
            let offset = self.view().get().offset + skip * element;
            let rank = shape.len() as i64;
            checked!(PD_NewTensorAsStrided(self.as_raw(), rank, shape.as_ptr(), strides, offset))
        };
        Self::new(Handle(handle?), Arc::clone(&self.borrows))
    }

    /// A view of the whole tensor, such as to pass as an input while this is the output.
    pub fn share(&self) -> Result<Self> {
        self.viewed(self.shape(), Some(self.strides()), 0)
    }

    /// A view of every `step`th index in `range` along `axis`. A negative step starts at the last.
    ///
    /// ```
    /// let x = pdplug::Tensor::from_slice(&[0, 1, 2, 3, 4, 5], &[6])?;
    /// assert_eq!(x.slice(0, 1..6, -2)?.to_vec::<i32>()?, [5, 3, 1]);
    /// # Ok::<(), pdplug::Error>(())
    /// ```
    pub fn slice(&self, axis: usize, range: Range<i64>, step: i64) -> Result<Self> {
        let (mut shape, mut strides) = (self.shape().to_vec(), self.strides().to_vec());
        let Range { start, end } = range;
        if shape.get(axis).is_none_or(|&dim| start < 0 || start > end || end > dim) {
            fail!(OutOfRange, "{range:?} on axis {axis} is out of range for the shape {shape:?}");
        }
        if step == 0 {
            fail!(InvalidArgument, "the step of a slice cannot be 0");
        }
        shape[axis] = (end - start).unsigned_abs().div_ceil(step.unsigned_abs()) as i64;
        let mut skip = 0;
        // The strides of an empty tensor may be any, and these products could then overflow.
        if !shape.contains(&0) {
            skip = strides[axis] * if step > 0 { start } else { end - 1 };
            strides[axis] *= if shape[axis] > 1 { step } else { 1 };
        }
        self.viewed(&shape, Some(&strides), skip)
    }

    /// A view whose axis `i` is this tensor's `axes[i]`.
    ///
    /// ```
    /// let x = pdplug::Tensor::from_slice(&[1, 2, 3, 4, 5, 6], &[2, 3])?;
    /// assert_eq!(x.permute(&[1, 0])?.to_vec::<i32>()?, [1, 4, 2, 5, 3, 6]);
    /// # Ok::<(), pdplug::Error>(())
    /// ```
    pub fn permute(&self, axes: &[usize]) -> Result<Self> {
        let shape = self.shape();
        if axes.len() != shape.len() || !(0..shape.len()).all(|axis| axes.contains(&axis)) {
            fail!(InvalidArgument, "{axes:?} is no order of the axes of the shape {shape:?}");
        }
        let permuted = |values: &[i64]| axes.iter().map(|&axis| values[axis]).collect::<Vec<_>>();
        self.viewed(&permuted(shape), Some(&permuted(self.strides())), 0)
    }

    /// A view that is broadcast to `shape`, by NumPy's rule.
    ///
    /// ```
    /// let x = pdplug::Tensor::from_slice(&[1, 2], &[2])?;
    /// assert_eq!(x.expand(&[2, 2])?.to_vec::<i32>()?, [1, 2, 1, 2]);
    /// # Ok::<(), pdplug::Error>(())
    /// ```
    pub fn expand(&self, shape: &[i64]) -> Result<Self> {
        let own = self.shape();
        let mut strides = vec![0; shape.len()];
        for (back, (&dim, &stride)) in own.iter().zip(self.strides()).rev().enumerate() {
            match shape.len().checked_sub(back + 1) {
                Some(axis) if shape[axis] == dim => strides[axis] = stride,
                Some(_) if dim == 1 => {}
                _ => fail!(InvalidArgument, "cannot expand the shape {own:?} to {shape:?}"),
            }
        }
        self.viewed(shape, Some(&strides), 0)
    }

    /// A view of a contiguous tensor, with another shape of as many elements.
    ///
    /// ```
    /// let x = pdplug::Tensor::from_slice(&[1, 2, 3, 4], &[4])?;
    /// assert_eq!(x.reshape(&[2, 2])?.strides(), [2, 1]);
    /// # Ok::<(), pdplug::Error>(())
    /// ```
    pub fn reshape(&self, shape: &[i64]) -> Result<Self> {
        if !self.is_contiguous() || super::factory::count(shape) != Some(self.size()) {
            fail!(InvalidArgument, "cannot view {:?} with the shape {shape:?}", self.view());
        }
        self.viewed(shape, None, 0)
    }
}
