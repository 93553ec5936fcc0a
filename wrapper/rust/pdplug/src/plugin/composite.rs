//! The calls that a composite makes.
//!
//! When a program is made, a composite runs on tensors that have no memory yet. So it works only
//! with tensors that end with the call and give no slices, and never with an owned `Tensor`.

use super::context::KernelCall;
use super::tensors::Argument;
use super::{Context, TensorInOut, TensorMut, TensorRef};
use crate::error::fail;
use crate::ffi::{Handle, checked};
use crate::host::arguments::{Arguments, Raw, SealedInput, SealedOutput};
use crate::host::borrow::Access;
use crate::host::tensor::with_owned_tensors;
use crate::view::View;
use crate::{Input, Op, Output, Result};

impl<T> SealedInput for TensorRef<'_, T> {
    fn lend(&self, call: &mut Arguments, access: Access) -> Result<Raw> {
        if access == Access::Write {
            fail!(ReadOnly, "the op changes this input, so it needs a TensorInOut");
        }
        call.lend_in_composite(self.as_raw())
    }
}

impl<T> SealedInput for TensorInOut<'_, T> {
    fn lend(&self, call: &mut Arguments, _: Access) -> Result<Raw> {
        call.lend_in_composite(self.0.handle)
    }
}

impl<T> SealedOutput for TensorInOut<'_, T> {
    fn lend(&mut self, call: &mut Arguments) -> Result<Raw> {
        call.lend_in_composite(self.0.handle)
    }
}

impl<T> SealedOutput for TensorMut<'_, T> {
    fn lend(&mut self, call: &mut Arguments) -> Result<Raw> {
        let handle = call.lend_in_composite(self.argument.handle)?;
        // With storage, the output holds the op to the shape that inference gave it.
        if self.shape().iter().all(|&dim| dim >= 0) {
            self.storage()?;
        }
        Ok(handle)
    }

    fn receive(&mut self, _: &mut Arguments) -> Result<()> {
        self.mark_written();
        Ok(())
    }
}

/// A new result of [`Context::call`].
struct Temporary(Handle);

impl SealedOutput for Temporary {
    fn lend(&mut self, _: &mut Arguments) -> Result<Raw> {
        Ok(self.0.0)
    }
}

impl Temporary {
    fn keep(self, call: &KernelCall) -> Result<TensorRef<'_>> {
        let handle = self.0.0;
        call.scratch.borrow_mut().push(self.0);
        // SAFETY: the call keeps the handle, and nothing changes it again.
        unsafe {
            if !checked!(PD_TensorIsInitialized(handle))? {
                fail!(InvalidArgument, "these arguments do not give the op's optional output");
            }
            let view = View::new(checked!(PD_TensorGetView(handle))?);
            TensorRef::new(Argument { call, handle, view })
        }
    }
}

impl<'a> Context<'a> {
    /// In a [composite](super::Plugin::composites), runs an op and returns its `N` outputs, as in
    /// `let [sum] = context.call(&add, &[&x, &y])?`. Their memory is held until the composite ends.
    pub fn call<const N: usize>(
        self,
        op: &Op,
        inputs: &[&dyn Input],
    ) -> Result<[TensorRef<'a>; N]> {
        let blanks = (0..N).map(|_| Handle::blank().map(Temporary));
        let mut blanks = blanks.collect::<Result<Vec<_>>>()?;
        let mut outputs: Vec<_> = blanks.iter_mut().map(|it| it as &mut dyn Output).collect();
        self.call_into(op, inputs, &mut outputs)?;
        let results = blanks.into_iter().map(|result| result.keep(self.0));
        let results = results.collect::<Result<Vec<_>>>()?;
        Ok(std::array::from_fn(|index| results[index]))
    }

    /// In a composite, runs an op that writes the composite's own [`TensorMut`] or [`TensorInOut`].
    pub fn call_into(
        self,
        op: &Op,
        inputs: &[&dyn Input],
        outputs: &mut [&mut dyn Output],
    ) -> Result<()> {
        if !self.0.site.is_composite {
            fail!(Kernel, "only a composite can call ops through its context");
        }
        let call = Arguments::of_composite().lend(inputs, outputs)?;
        // An op with no tensors would otherwise run on the CPU.
        let place = match call.place() {
            Some(place) => place,
            None => self.place()?,
        };
        with_owned_tensors(true, || op.run(call, Some(place), inputs, outputs))
    }
}
