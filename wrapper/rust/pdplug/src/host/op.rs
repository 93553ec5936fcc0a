//! Calling ops.

use super::arguments::Arguments;
use super::value::with_raw;
use crate::error::fail;
use crate::ffi::{c_string, checked, link};
use crate::{DType, Input, Output, Place, Result, Tensor, Value, sys};

/// An op's name and attributes. A call runs on the current stream of its tensors' place.
///
/// ```
/// use pdplug::{Op, Tensor};
///
/// let x = Tensor::from_slice(&[1, 2, 3, 4], &[2, 2])?;
/// let joined = Op::new("concat").attr("axis", 1).call(&[&[&x, &x]])?;
/// assert_eq!(joined.to_vec::<i32>()?, [1, 2, 1, 2, 3, 4, 3, 4]);
/// # Ok::<(), pdplug::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Op {
    name: String,
    place: Option<Place>,
    attrs: Vec<(String, Value)>,
}

fn only_output(call: impl FnOnce(&mut [&mut dyn Output]) -> Result<()>) -> Result<Tensor> {
    let mut result = None;
    call(&mut [&mut result])?;
    let Some(result) = result else {
        fail!(InvalidArgument, "these arguments do not give the op's optional output");
    };
    Ok(result)
}

impl Op {
    /// The op of that name, which is looked up when it is called or bound.
    pub fn new(name: &str) -> Self {
        Self { name: name.to_owned(), place: None, attrs: Vec::new() }
    }

    /// Gives an attribute. The others keep their defaults.
    pub fn attr(mut self, name: &str, value: impl Into<Value>) -> Self {
        self.attrs.push((name.to_owned(), value.into()));
        self
    }

    /// Gives the place, for an op that is bound or has no inputs. That is otherwise the host.
    pub fn on(self, place: Place) -> Self {
        Self { place: Some(place), ..self }
    }

    /// Runs an op that has one output, and returns that.
    pub fn call(&self, inputs: &[&dyn Input]) -> Result<Tensor> {
        only_output(|outputs| self.call_into(inputs, outputs))
    }

    /// Runs the op, with an entry for each input and output that it declares. An output that is
    /// written in place may have any strides, and may overlap an input.
    ///
    /// ```
    /// use pdplug::{Op, Tensor};
    ///
    /// let x = Tensor::from_slice(&[1.0_f32, 3.0], &[1, 2])?;
    /// let (mut out, mut mean) = (x.share()?, None);
    /// Op::new("layer_norm")
    ///     .attr("epsilon", 0.0)
    ///     .call_into(&[&x, &(), &()], &mut [&mut out, &mut mean, &mut ()])?;
    /// assert_eq!(x.to_vec::<f32>()?, [-1.0, 1.0]);
    /// assert_eq!(mean.unwrap().to_vec::<f32>()?, [2.0]);
    /// # Ok::<(), pdplug::Error>(())
    /// ```
    pub fn call_into(&self, inputs: &[&dyn Input], outputs: &mut [&mut dyn Output]) -> Result<()> {
        link()?;
        let name = c_string(&self.name)?;
        with_raw(&self.attrs, |attrs| {
            // SAFETY: every pointer lasts for the call, and the storage is claimed.
            Arguments::call(inputs, outputs, |inputs, outputs| unsafe {
                checked!(PD_CallOp(
                    name.as_ptr(),
                    Place::raw_or_null(self.place),
                    inputs.as_ptr(),
                    inputs.len(),
                    attrs.as_ptr(),
                    attrs.len(),
                    outputs.as_ptr(),
                    outputs.len(),
                ))
            })
        })
    }

    /// Chooses the kernel and converts the attributes, once. `dtype` is that of the first input.
    pub fn bind(&self, dtype: DType) -> Result<BoundOp> {
        link()?;
        let (name, place) = (c_string(&self.name)?, Place::raw_or_null(self.place));
        // SAFETY: every pointer lasts for the call.
        with_raw(&self.attrs, |attrs| unsafe {
            checked!(PD_NewBoundOp(name.as_ptr(), place, dtype.0, attrs.as_ptr(), attrs.len()))
        })
        .map(BoundOp)
    }
}

/// An op that is ready to be called many times, from any number of threads at once.
///
/// ```
/// use pdplug::{DType, Op, Tensor};
///
/// let double = Op::new("scale").attr("scale", 2).bind(DType::INT32)?;
/// let mut x = Tensor::from_slice(&[1, 3], &[2])?;
/// let same = x.share()?;
/// for _ in 0..3 {
///     double.call_into(&[&same], &mut [&mut x])?;
/// }
/// assert_eq!(double.call(&[&x])?.to_vec::<i32>()?, [16, 48]);
/// # Ok::<(), pdplug::Error>(())
/// ```
#[derive(Debug)]
pub struct BoundOp(*mut sys::PD_BoundOp);

// SAFETY: call.h allows any thread.
unsafe impl Send for BoundOp {}
// SAFETY: call.h allows many at once.
unsafe impl Sync for BoundOp {}

impl BoundOp {
    /// As [`Op::call`].
    pub fn call(&self, inputs: &[&dyn Input]) -> Result<Tensor> {
        only_output(|outputs| self.call_into(inputs, outputs))
    }

    /// As [`Op::call_into`].
    pub fn call_into(&self, inputs: &[&dyn Input], outputs: &mut [&mut dyn Output]) -> Result<()> {
        // SAFETY: every pointer lasts for the call, and the storage is claimed.
        Arguments::call(inputs, outputs, |ins, outs| unsafe {
            checked!(PD_BoundOpCall(self.0, ins.as_ptr(), ins.len(), outs.as_ptr(), outs.len()))
        })
    }
}

impl Drop for BoundOp {
    fn drop(&mut self) {
        // SAFETY: it is ours.
        unsafe { sys::PD_DeleteBoundOp(self.0) }
    }
}
