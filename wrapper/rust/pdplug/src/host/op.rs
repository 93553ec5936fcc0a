//! Calling ops.

use super::arguments::Arguments;
use super::value::with_raw;
use crate::error::fail;
use crate::ffi::{c_string, checked, link, slice};
use crate::{DType, Input, Output, Place, Result, Tensor, Value, sys};
use std::ffi::CStr;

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

/// For each input of the op that `name` means on `place`, whether it is a `Tensor!`.
fn written_inputs(name: &CStr, place: *mut sys::PD_Place) -> Result<impl Iterator<Item = bool>> {
    // SAFETY: the place is null or valid, and the catalog lasts as long as the process.
    unsafe {
        let find = || checked!(PD_GetOpOn(name.as_ptr(), place));
        let op = &*find().or_else(|_| {
            // The op may be of a bundled plugin that is not loaded yet. This loads those, as a call would.
            checked!(PD_GetKernelOn(name.as_ptr(), place, sys::PD_DTYPE_UNDEFINED))?;
            find()
        })?;
        Ok(slice(op.args, op.input_count).iter().map(|&input| (*input).is_written))
    }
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
        let call = Arguments::default().lend(inputs, outputs)?;
        let place = call.place();
        self.run(call, place, inputs, outputs)
    }

    /// Runs it on its own place, or else on `place`. `call` has been lent the tensors.
    pub(crate) fn run(
        &self,
        mut call: Arguments,
        place: Option<Place>,
        inputs: &[&dyn Input],
        outputs: &mut [&mut dyn Output],
    ) -> Result<()> {
        let (name, place) = (c_string(&self.name)?, Place::raw_or_null(self.place.or(place)));
        call.write_inputs(inputs, written_inputs(&name, place)?)?;
        with_raw(&self.attrs, |attrs| {
            // SAFETY: every pointer lasts for the call, and the storage is claimed.
            call.run(outputs, |inputs, outputs| unsafe {
                checked!(PD_CallOp(
                    name.as_ptr(),
                    place,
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
        let written_inputs = written_inputs(&name, place)?.collect();
        // SAFETY: every pointer lasts for the call.
        let handle = with_raw(&self.attrs, |attrs| unsafe {
            checked!(PD_NewBoundOp(name.as_ptr(), place, dtype.0, attrs.as_ptr(), attrs.len()))
        })?;
        Ok(BoundOp { handle, written_inputs })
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
pub struct BoundOp {
    handle: *mut sys::PD_BoundOp,
    written_inputs: Vec<bool>,
}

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
        let mut call = Arguments::default().lend(inputs, outputs)?;
        call.write_inputs(inputs, self.written_inputs.iter().copied())?;
        // SAFETY: every pointer lasts for the call, and the storage is claimed.
        call.run(outputs, |ins, outs| unsafe {
            let (ins_at, outs_at) = (ins.as_ptr(), outs.as_ptr());
            checked!(PD_BoundOpCall(self.handle, ins_at, ins.len(), outs_at, outs.len()))
        })
    }
}

impl Drop for BoundOp {
    fn drop(&mut self) {
        // SAFETY: it is ours.
        unsafe { sys::PD_DeleteBoundOp(self.handle) }
    }
}
