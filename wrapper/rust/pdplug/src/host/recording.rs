//! Keeps the rules of borrowing while this thread's calls are recorded and do not run.
//!
//! A replay uses storage that is not among its arguments, so the recording notes each storage that
//! the program will keep. A recorded call's result never gets values, so it is marked with the
//! recording's number, and is refused everywhere else.

use super::arguments::Raw;
use super::borrow::{Access, Borrows};
use super::tensor::holder;
use crate::error::fail;
use crate::{Place, Result, Tensor, sys};
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ffi::c_void;
use std::marker::PhantomData;
use std::mem::ManuallyDrop;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// The most that the recorded calls do to one storage from before the recording.
struct Use {
    access: Access,
    /// A view of the storage, unless the calls reached it only through the program's inputs.
    kept: Option<Tensor>,
}

struct Log {
    number: u64,
    place: Place,
    uses: BTreeMap<*mut c_void, Use>,
}

thread_local! {
    // It has no destructor, so that those of other thread-local values can still use tensors.
    static LOG: ManuallyDrop<RefCell<Option<Log>>> =
        const { ManuallyDrop::new(RefCell::new(None)) };
}

fn with_log<T>(body: impl FnOnce(Option<&mut Log>) -> T) -> T {
    LOG.with(|log| body(log.borrow_mut().as_mut()))
}

impl Log {
    /// Whether a recorded call can use the tensor's memory at a replay.
    ///
    /// # Safety
    ///
    /// The handle is valid, and has storage.
    unsafe fn covers_raw(&self, tensor: Raw) -> bool {
        // SAFETY: the caller's promise.
        unsafe {
            let view = sys::PD_TensorGetView(tensor, &mut 0).as_ref();
            Place::of(tensor) == self.place
                || view.is_none_or(|view| view.flags & sys::PD_TENSOR_PINNED != 0)
        }
    }

    fn covers(&self, tensor: &Tensor) -> bool {
        // SAFETY: a `Tensor` always has storage.
        unsafe { self.covers_raw(tensor.as_raw()) }
    }
}

/// Fails for `what` while this thread is recording.
pub(super) fn refuse(what: &str) -> Result<()> {
    match with_log(|log| log.map(|log| log.place)) {
        Some(place) => fail!(Unsupported, "{what} is not possible while {place} is being recorded"),
        None => Ok(()),
    }
}

/// The number of the recording that a call's new result belongs to.
///
/// # Safety
///
/// The handle is valid, and has storage.
pub(super) unsafe fn maker_of(result: Raw) -> Option<u64> {
    // SAFETY: the caller's promise.
    with_log(|log| log.filter(|log| unsafe { log.covers_raw(result) }).map(|log| log.number))
}

fn fail_without_values<T>() -> Result<T> {
    fail!(
        Unsupported,
        "the tensor belongs to a recording, so it has no values; use a replay's results instead"
    );
}

/// Fails unless the CPU may read and write the tensor's values now.
pub(super) fn check_values(tensor: &Tensor) -> Result<()> {
    if with_log(|log| log.is_some_and(|log| log.covers(tensor))) {
        return refuse("access to a tensor's values");
    }
    if tensor.borrows.recording.is_some() { fail_without_values() } else { Ok(()) }
}

/// Notes that a call or a copy uses the tensor. Fails if it belongs to some other recording.
pub(super) fn note_use(tensor: &Tensor, access: Access) -> Result<()> {
    let made_by = tensor.borrows.recording;
    with_log(|log| {
        if made_by.is_some() && made_by != log.as_ref().map(|log| log.number) {
            return fail_without_values();
        }
        let Some(log) = log.filter(|log| log.covers(tensor)) else { return Ok(()) };
        // SAFETY: the handle is valid.
        let storage = unsafe { holder(tensor.as_raw()) };
        if made_by.is_none() {
            let view = tensor.share()?;
            log.uses.entry(storage).or_insert(Use { access, kept: None }).kept.get_or_insert(view);
        }
        log.uses.entry(storage).and_modify(|used| used.access = access.max(used.access));
        Ok(())
    })
}

/// What each replay of a program does to storage that others can borrow.
#[derive(Debug)]
pub(super) struct Accesses {
    pub(super) inputs: Vec<Access>,
    pub(super) kept: Vec<(Tensor, Access)>,
}

/// This thread's log, which ends when this is dropped.
pub(super) struct Logging<'a> {
    number: u64,
    examples: &'a [&'a Tensor],
    _this_thread: PhantomData<*const ()>,
}

impl<'a> Logging<'a> {
    /// The thread must have no log yet.
    pub(super) fn begin(place: Place, examples: &'a [&'a Tensor]) -> Self {
        static COUNT: AtomicU64 = AtomicU64::new(0);
        let number = COUNT.fetch_add(1, Relaxed);
        let uses = examples.iter().map(|example| {
            // SAFETY: the handle is valid.
            (unsafe { holder(example.as_raw()) }, Use { access: Access::Read, kept: None })
        });
        let log = Log { number, place, uses: uses.collect() };
        LOG.with(|slot| slot.replace(Some(log)));
        Self { number, examples, _this_thread: PhantomData }
    }

    /// Views of the examples that belong to the recording, and so are not taken for kept tensors.
    pub(super) fn inputs(&self) -> Result<Vec<Tensor>> {
        let views = self.examples.iter().map(|example| {
            let mut view = example.share()?;
            view.borrows = Arc::new(Borrows::new(Some(self.number)));
            Ok(view)
        });
        views.collect()
    }

    pub(super) fn finish(self) -> Accesses {
        let uses = LOG.with(|slot| slot.take()).map(|log| log.uses).unwrap_or_default();
        // SAFETY: the handle is valid.
        let access_to = |example: &&Tensor| uses[&unsafe { holder(example.as_raw()) }].access;
        let inputs = self.examples.iter().map(access_to).collect();
        let kept = uses.into_values().filter_map(|used| Some((used.kept?, used.access)));
        Accesses { inputs, kept: kept.collect() }
    }
}

impl Drop for Logging<'_> {
    fn drop(&mut self) {
        LOG.with(|slot| slot.take());
    }
}
