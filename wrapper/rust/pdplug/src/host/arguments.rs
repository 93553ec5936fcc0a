//! The tensors of a call: their handles, and the borrows of their storage.

use super::borrow::{Access, Borrows, Claim};
use super::tensor::holder;
use crate::ffi::{Handle, checked};
use crate::{Result, Tensor, sys};
use std::collections::{BTreeMap, VecDeque};
use std::ffi::c_void;
use std::ptr::null_mut;
use std::sync::Arc;

type Raw = *mut sys::PD_Tensor;

/// Each storage that one operation uses, once, with the most that it does to it.
#[derive(Debug, Default)]
pub(super) struct Borrowed(BTreeMap<*mut c_void, (Arc<Borrows>, Access)>);

impl Borrowed {
    pub(super) fn add(&mut self, tensor: &Tensor, access: Access) -> Raw {
        // SAFETY: the handle is valid.
        let entry = self.0.entry(unsafe { holder(tensor.as_raw()) });
        let (_, most) = entry.or_insert_with(|| (Arc::clone(&tensor.borrows), access));
        *most = access.max(*most);
        tensor.as_raw()
    }

    pub(super) fn claim(&self) -> Result<Vec<Claim>> {
        self.0.values().map(|(borrows, access)| Claim::new(borrows, *access)).collect()
    }

    /// A result may be on the storage of an argument, or of an earlier result.
    pub(super) fn adopt(&mut self, result: Handle) -> Result<Tensor> {
        // SAFETY: the handle is valid.
        let entry = self.0.entry(unsafe { holder(result.0) });
        let (borrows, _) = entry.or_insert_with(|| (Arc::default(), Access::Read));
        Tensor::new(result, Arc::clone(borrows))
    }
}

/// Public only for the sealed traits to name.
#[derive(Debug, Default)]
pub struct Arguments {
    borrowed: Borrowed,
    lists: Vec<Handle>,
    blanks: VecDeque<Handle>,
}

impl Arguments {
    /// Gives `run` the handles of the inputs and the outputs, while their storage is claimed.
    pub(super) fn call(
        inputs: &[&dyn Input],
        outputs: &mut [&mut dyn Output],
        run: impl FnOnce(&[Raw], &[Raw]) -> Result<()>,
    ) -> Result<()> {
        let mut this = Self::default();
        let mut handles = Vec::with_capacity(inputs.len() + outputs.len());
        for input in inputs {
            handles.push(input.lend(&mut this)?);
        }
        for output in outputs.iter_mut() {
            handles.push(output.lend(&mut this)?);
        }
        let _claims = this.borrowed.claim()?;
        run(&handles[..inputs.len()], &handles[inputs.len()..])?;
        outputs.iter_mut().try_for_each(|output| output.receive(&mut this))
    }

    fn list(&mut self, items: &[Raw]) -> Result<Raw> {
        // SAFETY: the items are null, which is refused, or outlive the call.
        let list = unsafe { checked!(PD_NewTensorList(items.as_ptr(), items.len())) }?;
        self.lists.push(Handle(list));
        Ok(list)
    }
}

pub trait SealedInput {
    fn lend(&self, call: &mut Arguments) -> Result<Raw>;
}

pub trait SealedOutput {
    fn lend(&mut self, call: &mut Arguments) -> Result<Raw>;
    fn receive(&mut self, _call: &mut Arguments) -> Result<()> {
        Ok(())
    }
}

/// One input of a call.
///
/// | In the signature | Pass a reference to |
/// |---|---|
/// | `Tensor` | A [`Tensor`] |
/// | `Tensor?` | That, an `Option` of it, or `()` to leave it out |
/// | `Tensor[]` | A `Vec`, an array or a slice of tensors, or of references to them |
pub trait Input: SealedInput {}
impl<T: SealedInput + ?Sized> Input for T {}

/// One output of a call.
///
/// | To | Pass a mutable reference to |
/// |---|---|
/// | Write it in place | A [`Tensor`], or `Some` of one |
/// | Get a new tensor | An `Option<Tensor>` that is `None`; it stays so if the op gives none |
/// | Leave out a `Tensor?` | `()` |
/// | Give a `Tensor[]` | A `Vec` of either of the first two |
pub trait Output: SealedOutput {}
impl<T: SealedOutput> Output for T {}

impl SealedInput for Tensor {
    fn lend(&self, call: &mut Arguments) -> Result<Raw> {
        Ok(call.borrowed.add(self, Access::Read))
    }
}

impl SealedInput for () {
    fn lend(&self, _: &mut Arguments) -> Result<Raw> {
        Ok(null_mut())
    }
}

impl<T: SealedInput + ?Sized> SealedInput for &T {
    fn lend(&self, call: &mut Arguments) -> Result<Raw> {
        T::lend(self, call)
    }
}

impl<T: SealedInput> SealedInput for Option<T> {
    fn lend(&self, call: &mut Arguments) -> Result<Raw> {
        self.as_ref().map_or(Ok(null_mut()), |input| input.lend(call))
    }
}

impl<T: SealedInput> SealedInput for [T] {
    fn lend(&self, call: &mut Arguments) -> Result<Raw> {
        let items = self.iter().map(|item| item.lend(call)).collect::<Result<Vec<_>>>()?;
        call.list(&items)
    }
}

impl<T: SealedInput, const N: usize> SealedInput for [T; N] {
    fn lend(&self, call: &mut Arguments) -> Result<Raw> {
        self[..].lend(call)
    }
}

impl<T: SealedInput> SealedInput for Vec<T> {
    fn lend(&self, call: &mut Arguments) -> Result<Raw> {
        self[..].lend(call)
    }
}

impl SealedOutput for Tensor {
    fn lend(&mut self, call: &mut Arguments) -> Result<Raw> {
        Ok(call.borrowed.add(self, Access::Write))
    }
}

impl SealedOutput for () {
    fn lend(&mut self, _: &mut Arguments) -> Result<Raw> {
        Ok(null_mut())
    }
}

impl SealedOutput for Option<Tensor> {
    fn lend(&mut self, call: &mut Arguments) -> Result<Raw> {
        if let Some(tensor) = self {
            return SealedOutput::lend(tensor, call);
        }
        let blank = Handle::blank()?;
        let raw = blank.0;
        call.blanks.push_back(blank);
        Ok(raw)
    }

    fn receive(&mut self, call: &mut Arguments) -> Result<()> {
        if self.is_none() {
            // SAFETY: the handle is valid.
            let made =
                call.blanks.pop_front().filter(|blank| !unsafe { holder(blank.0) }.is_null());
            *self = made.map(|result| call.borrowed.adopt(result)).transpose()?;
        }
        Ok(())
    }
}

impl<T: SealedOutput> SealedOutput for Vec<T> {
    fn lend(&mut self, call: &mut Arguments) -> Result<Raw> {
        let items = self.iter_mut().map(|item| item.lend(call)).collect::<Result<Vec<_>>>()?;
        call.list(&items)
    }

    fn receive(&mut self, call: &mut Arguments) -> Result<()> {
        self.iter_mut().try_for_each(|item| item.receive(call))
    }
}
