//! The tensors of a call: their handles, and the borrows of their storage.

use super::borrow::{Access, Borrows, Claim};
use super::recording;
use super::tensor::holder;
use crate::error::fail;
use crate::ffi::{Handle, checked};
use crate::{Place, Result, Tensor, sys};
use std::collections::{BTreeMap, VecDeque};
use std::ffi::c_void;
use std::ptr::null_mut;
use std::sync::Arc;

pub(crate) type Raw = *mut sys::PD_Tensor;

/// Each storage that one operation uses, once, with the most that it does to it.
#[derive(Debug, Default)]
pub(super) struct Borrowed(BTreeMap<*mut c_void, (Arc<Borrows>, Access)>);

impl Borrowed {
    pub(super) fn add(&mut self, tensor: &Tensor, access: Access) -> Result<Raw> {
        recording::note_use(tensor, access)?;
        // SAFETY: the handle is valid.
        let entry = self.0.entry(unsafe { holder(tensor.as_raw()) });
        let (_, most) = entry.or_insert_with(|| (Arc::clone(&tensor.borrows), access));
        *most = access.max(*most);
        Ok(tensor.as_raw())
    }

    pub(super) fn claim(&self) -> Result<Vec<Claim>> {
        self.0.values().map(|(borrows, access)| Claim::new(borrows, *access)).collect()
    }

    /// A result may be on the storage of an argument, or of an earlier result.
    pub(super) fn adopt(&mut self, result: Handle) -> Result<Tensor> {
        // SAFETY: the handle is valid.
        let entry = self.0.entry(unsafe { holder(result.0) });
        let (borrows, _) = entry.or_insert_with(|| {
            // SAFETY: the same.
            (Arc::new(Borrows::new(unsafe { recording::maker_of(result.0) })), Access::Read)
        });
        Tensor::new(result, Arc::clone(borrows))
    }
}

/// One call's tensors. Public only for the sealed traits to name.
#[derive(Debug, Default)]
pub struct Arguments {
    /// A composite passes only the tensors of its own context, and other callers only owned ones.
    is_composite: bool,
    borrowed: Borrowed,
    /// The first tensor that has storage.
    placed: Option<Raw>,
    handles: Vec<Raw>,
    lists: Vec<Handle>,
    blanks: VecDeque<Handle>,
}

impl Arguments {
    pub(crate) fn of_composite() -> Self {
        Self { is_composite: true, ..Self::default() }
    }

    /// Takes the handles. The tensors must outlive the result.
    pub(crate) fn lend(
        mut self,
        inputs: &[&dyn Input],
        outputs: &mut [&mut dyn Output],
    ) -> Result<Self> {
        self.handles.reserve(inputs.len() + outputs.len());
        for input in inputs {
            let handle = input.lend(&mut self, Access::Read)?;
            self.handles.push(handle);
        }
        for output in outputs {
            let handle = output.lend(&mut self)?;
            self.handles.push(handle);
        }
        Ok(self)
    }

    /// The place of the tensors, if any has storage.
    pub(crate) fn place(&self) -> Option<Place> {
        // SAFETY: the handle is valid.
        self.placed.map(|handle| unsafe { Place::of(handle) })
    }

    /// Borrows for writing each input that the call changes.
    pub(super) fn write_inputs(
        &mut self,
        inputs: &[&dyn Input],
        are_written: impl Iterator<Item = bool>,
    ) -> Result<()> {
        let mut written = inputs.iter().zip(are_written).filter(|(_, is_written)| *is_written);
        written.try_for_each(|(input, _)| input.lend(self, Access::Write).map(drop))
    }

    /// Gives `body` the handles of the inputs and the outputs, while their storage is claimed.
    pub(super) fn run(
        mut self,
        outputs: &mut [&mut dyn Output],
        body: impl FnOnce(&[Raw], &[Raw]) -> Result<()>,
    ) -> Result<()> {
        let _claims = self.borrowed.claim()?;
        let (input_handles, output_handles) =
            self.handles.split_at(self.handles.len() - outputs.len());
        body(input_handles, output_handles)?;
        outputs.iter_mut().try_for_each(|output| output.receive(&mut self))
    }

    fn check_owned(&self) -> Result<()> {
        if self.is_composite {
            fail!(WrongType, "a composite cannot pass a Tensor to an op");
        }
        Ok(())
    }

    pub(super) fn borrow(&mut self, tensor: &Tensor, access: Access) -> Result<Raw> {
        self.check_owned()?;
        self.placed.get_or_insert(tensor.as_raw());
        self.borrowed.add(tensor, access)
    }

    /// For a composite's tensor, whose storage its caller has borrowed.
    pub(crate) fn lend_in_composite(&mut self, handle: Raw) -> Result<Raw> {
        if !self.is_composite {
            fail!(WrongType, "only Context::call and Context::call_into take a kernel's tensors");
        }
        // SAFETY: the handle is that of a kernel's tensor, which is valid.
        if !unsafe { holder(handle) }.is_null() {
            self.placed.get_or_insert(handle);
        }
        Ok(handle)
    }

    fn list(&mut self, items: &[Raw]) -> Result<Raw> {
        // SAFETY: the items are null, which is refused, or outlive the call.
        let list = unsafe { checked!(PD_NewTensorList(items.as_ptr(), items.len())) }?;
        self.lists.push(Handle(list));
        Ok(list)
    }
}

pub trait SealedInput {
    fn lend(&self, call: &mut Arguments, access: Access) -> Result<Raw>;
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
/// | `Tensor!` | A [`Tensor`], which the op changes, and so borrows for writing |
/// | `Tensor?` | That, an `Option` of it, or `()` to leave it out |
/// | `Tensor[]` | A `Vec`, an array or a slice of tensors, or of references to them |
///
/// A [composite](crate::plugin::Plugin::composites) passes its own tensors in place of a `Tensor`.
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
///
/// A [composite](crate::plugin::Plugin::composites) passes its own tensors in place of a `Tensor`.
pub trait Output: SealedOutput {}
impl<T: SealedOutput> Output for T {}

impl SealedInput for Tensor {
    fn lend(&self, call: &mut Arguments, access: Access) -> Result<Raw> {
        call.borrow(self, access)
    }
}

impl SealedInput for () {
    fn lend(&self, _: &mut Arguments, _: Access) -> Result<Raw> {
        Ok(null_mut())
    }
}

impl<T: SealedInput + ?Sized> SealedInput for &T {
    fn lend(&self, call: &mut Arguments, access: Access) -> Result<Raw> {
        T::lend(self, call, access)
    }
}

impl<T: SealedInput> SealedInput for Option<T> {
    fn lend(&self, call: &mut Arguments, access: Access) -> Result<Raw> {
        self.as_ref().map_or(Ok(null_mut()), |input| input.lend(call, access))
    }
}

impl<T: SealedInput> SealedInput for [T] {
    fn lend(&self, call: &mut Arguments, access: Access) -> Result<Raw> {
        let items = self.iter().map(|item| item.lend(call, access)).collect::<Result<Vec<_>>>()?;
        call.list(&items)
    }
}

impl<T: SealedInput, const N: usize> SealedInput for [T; N] {
    fn lend(&self, call: &mut Arguments, access: Access) -> Result<Raw> {
        self[..].lend(call, access)
    }
}

impl<T: SealedInput> SealedInput for Vec<T> {
    fn lend(&self, call: &mut Arguments, access: Access) -> Result<Raw> {
        self[..].lend(call, access)
    }
}

impl SealedOutput for Tensor {
    fn lend(&mut self, call: &mut Arguments) -> Result<Raw> {
        call.borrow(self, Access::Write)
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
        call.check_owned()?;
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
