//! An owned tensor.

use super::borrow::Borrows;
use crate::error::fail;
use crate::ffi::{Handle, checked};
use crate::view::{View, describe_tensor};
use crate::{Place, Result, sys};
use std::cell::Cell;
use std::fmt;
use std::sync::Arc;

/// A dtype, a shape and strides, over storage on some [`Place`].
///
/// Views, and a [`to`](Self::to) with nothing to change, share the storage. As with a `RefCell`, it
/// has one writer or many readers at a time, among all its tensors and all threads. A slice borrows
/// it until the slice is dropped, and a call or a copy until it returns. One that conflicts gives
/// an error, and never blocks.
///
/// ```
/// let x = pdplug::Tensor::from_slice(&[1, 2, 3, 4], &[2, 2])?;
/// let mut row = x.slice(0, 1..2, 1)?;
/// let all = x.read::<i32>()?;
/// assert!(row.write::<i32>().is_err());
/// drop(all);
/// row.write::<i32>()?.fill(0);
/// assert_eq!(x.to_vec::<i32>()?, [1, 2, 0, 0]);
/// # Ok::<(), pdplug::Error>(())
/// ```
pub struct Tensor {
    handle: Handle, // always has storage, whose elements are initialised
    view: *const sys::PD_TensorView,
    pub(super) borrows: Arc<Borrows>,
}

// SAFETY: any thread may use a handle.
unsafe impl Send for Tensor {}
// SAFETY: many threads may read a handle, only `&mut` changes it, and `borrows` guards the data.
unsafe impl Sync for Tensor {}

thread_local!(static ALLOWS_TENSORS: Cell<bool> = const { Cell::new(true) });

/// Says whether this thread may make a `Tensor` during `body`. Composites and shape inference may
/// not, since they also run while a program is made, when a new tensor gets no memory.
pub(crate) fn with_owned_tensors<T>(allowed: bool, body: impl FnOnce() -> T) -> T {
    struct Restore(bool);
    impl Drop for Restore {
        fn drop(&mut self) {
            ALLOWS_TENSORS.set(self.0);
        }
    }
    let _restore = Restore(ALLOWS_TENSORS.replace(allowed));
    body()
}

impl Tensor {
    /// `borrows` is that of the other tensors on the same storage.
    pub(super) fn new(handle: Handle, borrows: Arc<Borrows>) -> Result<Self> {
        if !ALLOWS_TENSORS.get() {
            fail!(Kernel, "a composite or shape inference cannot make a Tensor");
        }
        // SAFETY: the handle is valid.
        let view = unsafe { checked!(PD_TensorGetView(handle.0)) }?;
        Ok(Self { handle, view, borrows })
    }

    pub(super) fn view(&self) -> View<'_> {
        // SAFETY: the view lives as long as the handle.
        unsafe { View::new(self.view) }
    }

    describe_tensor!();

    /// Where the storage is.
    pub fn place(&self) -> Place {
        // SAFETY: the handle is valid.
        unsafe { Place::of(self.as_raw()) }
    }

    /// Takes over a handle of the C API.
    ///
    /// # Safety
    ///
    /// The handle is the caller's, and has storage that holds all its elements, initialised. Other
    /// users of that memory, separately made `Tensor`s too, do not write it while it is borrowed
    /// through the result or its views, nor read it while it is borrowed for writing.
    pub unsafe fn from_raw(handle: *mut sys::PD_Tensor) -> Result<Self> {
        Self::new(Handle(handle), Arc::default())
    }

    /// The C API's handle, which stays this tensor's. What is done through it is not seen as a
    /// borrow, and must not change the handle.
    pub fn as_raw(&self) -> *mut sys::PD_Tensor {
        self.handle.0
    }

    /// Imports another library's tensor, with no copy. Only on success is `source` taken over, and
    /// its deleter called, on any thread. Nothing waits for that library's queued work.
    ///
    /// ```
    /// use pdplug::Tensor;
    ///
    /// let exported = Tensor::from_slice(&[1_u8, 2], &[2])?.to_dlpack()?;
    /// // SAFETY: it is valid, and the exported tensor is gone.
    /// let imported = unsafe { Tensor::from_dlpack(exported) }?;
    /// assert_eq!(*imported.read::<u8>()?, [1, 2]);
    /// # Ok::<(), pdplug::Error>(())
    /// ```
    ///
    /// # Safety
    ///
    /// `source` is valid and the caller's. The rules of [`from_raw`](Self::from_raw) hold for it.
    pub unsafe fn from_dlpack(source: *mut sys::DLManagedTensorVersioned) -> Result<Self> {
        crate::ffi::link()?;
        // SAFETY: the caller's promise.
        unsafe { Self::from_raw(checked!(PD_NewTensorFromDLPack(source))?) }
    }

    /// Exports this tensor, with no copy. The result keeps the storage until its deleter is called.
    /// What is done through it is not seen as a borrow. Nothing waits for a device's queued work.
    pub fn to_dlpack(&self) -> Result<*mut sys::DLManagedTensorVersioned> {
        // SAFETY: the handle is valid.
        unsafe { checked!(PD_TensorToDLPack(self.as_raw())) }
    }
}

/// Identifies a handle's storage; null if it has none.
///
/// # Safety
///
/// The handle is valid.
pub(super) unsafe fn holder(handle: *mut sys::PD_Tensor) -> *mut std::ffi::c_void {
    // SAFETY: the caller's promise.
    unsafe { sys::PD_TensorGetHolder(handle, &mut 0) }
}

impl fmt::Debug for Tensor {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "Tensor({:?} on {})", self.view(), self.place())
    }
}
