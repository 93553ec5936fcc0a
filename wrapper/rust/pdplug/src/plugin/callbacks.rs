//! Fills the C device table from a [`Device`].

use super::{Device, PinnedMemory, Streams};
use crate::error::fail;
use crate::ffi::guard;
use crate::sys::{self, C_Device, C_DeviceInterface, C_Event, C_Status, C_Stream};
use crate::{ErrorKind, Result};
use std::any::{Any, type_name};
use std::cell::Cell;
use std::ffi::{c_char, c_void};
use std::num::NonZeroUsize;
use std::sync::OnceLock;

// A plugin has one device type.
static OBJECTS: [OnceLock<Box<dyn Any + Send + Sync>>; 128] = [const { OnceLock::new() }; 128];

thread_local!(static CURRENT: Cell<usize> = const { Cell::new(0) });

/// The device that the host last made current on this thread, as it does before each kernel.
pub(super) fn current_id() -> usize {
    CURRENT.get()
}

pub(super) fn object<D: Device>(id: usize) -> Result<&'static D> {
    match OBJECTS.get(id).and_then(OnceLock::get).and_then(|object| object.downcast_ref()) {
        Some(object) => Ok(object),
        None => fail!(WrongType, "the plugin has no device {id} of type {}", type_name::<D>()),
    }
}

/// What a handle, such as a stream's, points to. The byte gives each an address of its own.
#[repr(C)]
struct Boxed<T>(T, u8);

pub(super) fn into_handle<T, Handle>(value: T) -> *mut Handle {
    Box::into_raw(Box::new(Boxed(value, 0))).cast()
}

/// # Safety
///
/// The handle is null, or from `into_handle::<T>` and alive for `'a`.
pub(super) unsafe fn behind<'a, T, Handle>(handle: *mut Handle) -> Result<&'a T> {
    // SAFETY: the caller's promise.
    match unsafe { handle.cast::<Boxed<T>>().as_ref() } {
        Some(boxed) => Ok(&boxed.0),
        None => fail!(InvalidArgument, "the stream or event is null"),
    }
}

/// After a failure to let go of something, the host may use it again. After a panic it may be gone,
/// so that is only left as the thread's last error.
fn letting_go(body: impl FnOnce() -> Result<()>) -> Result<()> {
    guard(ErrorKind::Device, sys::PD_SetError, || Ok(body())).unwrap_or(Ok(()))
}

/// # Safety
///
/// The handle is from `into_handle::<T>`, and is not used again.
pub(super) unsafe fn destroy<T, Handle>(handle: *mut Handle) -> Result<()> {
    // SAFETY: the caller's promise.
    let boxed = unsafe { Box::from_raw(handle.cast::<Boxed<T>>()) };
    letting_go(|| {
        drop(boxed);
        Ok(())
    })
}

/// A body that gives false has found no room, or is a query whose answer is "not yet".
pub(super) fn status_of(body: impl FnOnce() -> Result<bool>) -> C_Status {
    match guard(ErrorKind::Device, sys::PD_SetError, body) {
        Ok(true) => sys::C_SUCCESS,
        Ok(false) => sys::C_FAILED,
        Err(_) => sys::C_ERROR,
    }
}

pub(super) trait Answer {
    fn is_yes(&self) -> bool;
}

impl Answer for () {
    fn is_yes(&self) -> bool {
        true
    }
}

impl Answer for bool {
    fn is_yes(&self) -> bool {
        *self
    }
}

/// A callback that takes a device first. In its body, `$id` is that device's number.
macro_rules! callback {
    ($bound:ident, |$id:ident $(, $argument:ident: $type:ty)*| $body:expr) => {{
        unsafe extern "C" fn callback<D: $bound>(device: C_Device, $($argument: $type),*) -> C_Status {
            // SAFETY: the host keeps the rules of device_interface.h, which the traits restate.
            status_of(|| unsafe {
                let $id = (*device).id as usize;
                $body.map(|answer| answer.is_yes())
            })
        }
        Some(callback::<D> as unsafe extern "C" fn(C_Device, $($type),*) -> C_Status)
    }};
}
pub(super) use callback;

/// # Safety
///
/// `result` can be written.
unsafe fn allocate(
    result: *mut *mut c_void,
    bytes: usize,
    method: impl FnOnce(NonZeroUsize) -> Result<*mut u8>,
) -> Result<bool> {
    let block = match method(NonZeroUsize::new(bytes).unwrap_or(NonZeroUsize::MIN)) {
        // The host empties its cache and tries again only after C_FAILED.
        Err(error) if error.kind() == ErrorKind::OutOfMemory => std::ptr::null_mut(),
        other => other?,
    };
    // SAFETY: the caller's promise.
    unsafe { result.write(block.cast()) };
    Ok(!block.is_null())
}

fn open<D: Device>(id: usize) -> Result<()> {
    let object = D::open(id)?;
    OBJECTS[id].get_or_init(|| Box::new(object));
    Ok(())
}

/// # Safety
///
/// `text` has `capacity` bytes.
unsafe fn write_line(line: &str, text: *mut c_char, capacity: usize) {
    let Some(length) = (0..capacity).rfind(|&end| line.is_char_boundary(end)) else { return };
    // SAFETY: the length is less than the capacity, and at most the line's.
    unsafe {
        text.copy_from_nonoverlapping(line.as_ptr().cast(), length);
        text.add(length).write(0);
    }
}

unsafe extern "C" fn count<D: Device>(count: *mut usize) -> C_Status {
    // SAFETY: the host gives room for the count.
    unsafe { count.write(guard(ErrorKind::Device, sys::PD_SetError, D::count).unwrap_or(0)) };
    sys::C_SUCCESS
}

unsafe extern "C" fn get_device<D: Device>(device: C_Device) -> C_Status {
    status_of(|| {
        let id = D::current()?;
        // SAFETY: the host gives room for the id.
        unsafe { (*device).id = id as _ };
        Ok(true)
    })
}

macro_rules! copy {
    ($method:ident) => {
        callback!(Device, |id, to: *mut c_void, from: *const c_void, bytes: usize| {
            object::<D>(id)?.$method(to.cast(), from.cast(), bytes)
        })
    };
    (async $method:ident) => {
        callback!(Streams, |id,
                            on: C_Stream,
                            to: *mut c_void,
                            from: *const c_void,
                            bytes: usize| {
            object::<D>(id)?.$method(to.cast(), from.cast(), bytes, behind(on)?)
        })
    };
}

macro_rules! memory {
    ($bound:ident, $allocate:ident, $deallocate:ident) => {
        (
            callback!($bound, |id, result: *mut *mut c_void, bytes: usize| {
                allocate(result, bytes, |bytes| object::<D>(id)?.$allocate(bytes))
            }),
            callback!($bound, |id, block: *mut c_void, bytes: usize| {
                letting_go(|| object::<D>(id)?.$deallocate(block.cast(), bytes.max(1)))
            }),
        )
    };
}

pub(super) fn fill<D: Device>(table: &mut C_DeviceInterface) {
    table.get_device_count = Some(count::<D>);
    table.get_device = Some(get_device::<D>);
    table.set_device = callback!(Device, |id| D::set_current(id).map(|()| CURRENT.set(id)));
    table.init_device = callback!(Device, |id| open::<D>(id));
    (table.device_memory_allocate, table.device_memory_deallocate) =
        memory!(Device, allocate, deallocate);
    table.memory_copy_h2d = copy!(copy_to_device);
    table.memory_copy_d2h = copy!(copy_to_host);
    table.memory_copy_d2d = copy!(copy_within);
}

pub(super) fn fill_description<D: Device>(table: &mut sys::PD_DeviceExtension) {
    table.describe = callback!(Device, |id, text: *mut c_char, capacity: usize| {
        D::describe(id).map(|line| write_line(&line, text, capacity))
    });
}

pub(super) fn fill_pinned<D: PinnedMemory>(table: &mut C_DeviceInterface) {
    (table.host_memory_allocate, table.host_memory_deallocate) =
        memory!(PinnedMemory, allocate_pinned, deallocate_pinned);
}

/// A method of `Streams` whose arguments are all handles.
macro_rules! on_handles {
    ($method:ident($($handle:ident: $type:ty),*)) => {
        callback!(Streams, |id $(, $handle: $type)*| object::<D>(id)?.$method($(behind($handle)?),*))
    };
}

pub(super) fn fill_streams<D: Streams>(table: &mut C_DeviceInterface) {
    table.create_stream = callback!(Streams, |id, result: *mut C_Stream| {
        object::<D>(id)?.create_stream().map(|stream| result.write(into_handle(stream)))
    });
    table.create_event = callback!(Streams, |id, result: *mut C_Event| {
        object::<D>(id)?.create_event().map(|event| result.write(into_handle(event)))
    });
    table.destroy_stream = callback!(Streams, |_id, it: C_Stream| destroy::<D::Stream, _>(it));
    table.destroy_event = callback!(Streams, |_id, it: C_Event| destroy::<D::Event, _>(it));
    table.synchronize_device = on_handles!(synchronize());
    table.synchronize_stream = on_handles!(synchronize_stream(stream: C_Stream));
    table.query_stream = on_handles!(stream_is_done(stream: C_Stream));
    table.synchronize_event = on_handles!(synchronize_event(event: C_Event));
    table.query_event = on_handles!(event_is_done(event: C_Event));
    table.record_event = callback!(Streams, |id, stream: C_Stream, event: C_Event| {
        object::<D>(id)?.record_event(behind(event)?, behind(stream)?)
    });
    table.stream_wait_event = callback!(Streams, |id, stream: C_Stream, event: C_Event| {
        object::<D>(id)?.wait_event(behind(event)?, behind(stream)?)
    });
    table.async_memory_copy_h2d = copy!(async copy_to_device_async);
    table.async_memory_copy_d2h = copy!(async copy_to_host_async);
    table.async_memory_copy_d2d = copy!(async copy_within_async);
}
