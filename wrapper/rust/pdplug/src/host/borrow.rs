//! Borrowing storage: one writer or many readers, checked at run time.

use crate::error::fail;
use crate::ffi::{self, checked};
use crate::{Element, Result, Tensor, sys};
use std::ops::{Deref, DerefMut};
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

/// What all the tensors on one storage share.
#[derive(Debug, Default)]
pub(super) struct Borrows {
    /// The number of readers, or `WRITER`.
    count: AtomicUsize,
    /// For storage that has no values, the number of the recording that it belongs to.
    pub(super) recording: Option<u64>,
}

impl Borrows {
    pub(super) fn new(recording: Option<u64>) -> Self {
        Self { count: AtomicUsize::new(0), recording }
    }
}

const WRITER: usize = usize::MAX;

/// Public only for the sealed traits to name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Access {
    Read,
    Write,
}

/// One borrow, which ends when this is dropped.
#[derive(Debug)]
pub(super) struct Claim(Arc<Borrows>, usize);

impl Claim {
    pub(super) fn new(borrows: &Arc<Borrows>, access: Access) -> Result<Self> {
        let (share, most) = if access == Access::Write { (WRITER, 0) } else { (1, WRITER - 2) };
        let mut count = borrows.count.load(Relaxed);
        while count <= most {
            match borrows.count.compare_exchange_weak(count, count + share, Acquire, Relaxed) {
                Ok(_) => return Ok(Self(Arc::clone(borrows), share)),
                Err(now) => count = now,
            }
        }
        let purpose = if count == WRITER { "writing" } else { "reading" };
        fail!(InvalidArgument, "a tensor's storage is already borrowed for {purpose}");
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        self.0.count.fetch_sub(self.1, Release);
    }
}

/// A tensor's elements, from [`Tensor::read`].
#[derive(Debug)]
pub struct Ref<'a, T> {
    elements: Elements<'a, T>,
}

/// A tensor's elements, from [`Tensor::write`].
#[derive(Debug)]
pub struct RefMut<'a, T> {
    elements: Elements<'a, T>,
}

// A reference as a field would have to stay valid after the claim has been dropped.
#[derive(Debug)]
struct Elements<'a, T> {
    data: *mut T,
    length: usize,
    _claim: Claim,
    _tensor: std::marker::PhantomData<&'a Tensor>,
}

// SAFETY: it stands for a slice of T, and any thread may end a claim.
unsafe impl<T: Element> Send for Elements<'_, T> {}
// SAFETY: the same.
unsafe impl<T: Element> Sync for Elements<'_, T> {}

impl<T> Elements<'_, T> {
    fn as_slice(&self) -> &[T] {
        // SAFETY: the tensor keeps the storage, and the claim keeps other writers out.
        unsafe { ffi::slice(self.data, self.length) }
    }
}

impl<T> Deref for Ref<'_, T> {
    type Target = [T];
    fn deref(&self) -> &[T] {
        self.elements.as_slice()
    }
}

impl<T> Deref for RefMut<'_, T> {
    type Target = [T];
    fn deref(&self) -> &[T] {
        self.elements.as_slice()
    }
}

impl<T> DerefMut for RefMut<'_, T> {
    fn deref_mut(&mut self) -> &mut [T] {
        // SAFETY: the claim is the storage's only one.
        unsafe { ffi::slice_mut(self.elements.data, self.elements.length) }
    }
}

impl Tensor {
    fn elements<T: Element>(&self, access: Access) -> Result<Elements<'_, T>> {
        if !self.place().is_host() {
            fail!(InvalidArgument, "a slice needs host memory, but this is {self:?}");
        }
        super::recording::check_values(self)?;
        let (data, length) = self.view().elements()?;
        let claim = Claim::new(&self.borrows, access)?;
        // SAFETY: the handle is valid. This waits for queued copies, and the claim bars new ones.
        unsafe { checked!(PD_TensorGetDataPointer(self.as_raw())) }?;
        Ok(Elements { data, length, _claim: claim, _tensor: std::marker::PhantomData })
    }

    /// The elements of a contiguous tensor on the host, once any copy into it has finished.
    pub fn read<T: Element>(&self) -> Result<Ref<'_, T>> {
        Ok(Ref { elements: self.elements(Access::Read)? })
    }

    /// The same, to be changed. Fails for memory that is read-only.
    pub fn write<T: Element>(&mut self) -> Result<RefMut<'_, T>> {
        if self.view().has(sys::PD_TENSOR_READ_ONLY) {
            fail!(ReadOnly, "the tensor's memory is read-only");
        }
        Ok(RefMut { elements: self.elements(Access::Write)? })
    }
}
