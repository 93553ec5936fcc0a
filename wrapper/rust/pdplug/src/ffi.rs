//! Crossing the C ABI: statuses, text and lists on the way out, and panics on the way back.

use crate::error::fail;
use crate::{Error, ErrorKind, Result, sys};
use std::any::Any;
use std::ffi::{CStr, CString, c_char};
use std::panic::{AssertUnwindSafe, catch_unwind};

/// Comes first in each function that a program can call before it holds any handle.
pub(crate) fn link() -> Result<()> {
    sys::link().map_err(|message| Error::new(ErrorKind::NotFound, message))
}

#[cold]
pub(crate) fn last_error() -> Error {
    // SAFETY: the message is never null, and is copied before the next call.
    unsafe {
        let kind = ErrorKind::from_code(sys::PD_GetLastErrorCode());
        Error::new(kind, CStr::from_ptr(sys::PD_GetLastErrorMessage()).to_string_lossy())
    }
}

/// For the result of a function that has no status, and gives null only when it has failed.
pub(crate) fn given<T>(pointer: *mut T) -> Result<*mut T> {
    if pointer.is_null() { Err(last_error()) } else { Ok(pointer) }
}

/// Calls a C function whose last argument is a status.
macro_rules! checked {
    ($function:ident($($argument:expr),* $(,)?)) => {{
        let mut status = $crate::sys::C_SUCCESS;
        let result = $crate::sys::$function($($argument,)* &mut status);
        if status == $crate::sys::C_SUCCESS { Ok(result) } else { Err($crate::ffi::last_error()) }
    }};
}
pub(crate) use checked;

/// A C struct that starts with its size, with every other field zero.
macro_rules! sized {
    ($type:ident) => {{
        // SAFETY: each field of such a struct may be zero.
        let zeroed: $crate::sys::$type = unsafe { std::mem::zeroed() };
        $crate::sys::$type { size: size_of_val(&zeroed), ..zeroed }
    }};
}
pub(crate) use sized;

pub(crate) fn c_string(text: impl AsRef<[u8]>) -> Result<CString> {
    let text = text.as_ref();
    let Ok(text) = CString::new(text) else {
        fail!(InvalidArgument, "the text \"{}\" holds a NUL", text.escape_ascii());
    };
    Ok(text)
}

/// The longest start of a C string that is UTF-8.
///
/// # Safety
///
/// `text` is a C string that lasts for `'a`.
pub(crate) unsafe fn valid_text<'a>(text: *const c_char) -> &'a str {
    // SAFETY: the caller's promise.
    let bytes = unsafe { CStr::from_ptr(text) }.to_bytes();
    bytes.utf8_chunks().next().map_or("", |chunk| chunk.valid())
}

/// # Safety
///
/// As for `slice::from_raw_parts`, except that `data` may be anything if `length` is 0.
#[inline]
pub(crate) unsafe fn slice<'a, T>(data: *const T, length: usize) -> &'a [T] {
    // SAFETY: the caller's promise.
    if length == 0 { &[] } else { unsafe { std::slice::from_raw_parts(data, length) } }
}

/// # Safety
///
/// As for `slice::from_raw_parts_mut`, except that `data` may be anything if `length` is 0.
#[inline]
pub(crate) unsafe fn slice_mut<'a, T>(data: *mut T, length: usize) -> &'a mut [T] {
    // SAFETY: the caller's promise.
    if length == 0 { &mut [] } else { unsafe { std::slice::from_raw_parts_mut(data, length) } }
}

#[cold]
fn panic_as_error(kind: ErrorKind, payload: Box<dyn Any + Send>) -> Error {
    let text = payload.downcast_ref::<&str>().copied();
    let text = text.or_else(|| payload.downcast_ref::<String>().map(String::as_str));
    let error = Error::new(kind, format!("panicked: {}", text.unwrap_or("a value, not a message")));
    // Dropping a payload can panic with another, whose drop could too.
    std::mem::forget(catch_unwind(AssertUnwindSafe(|| drop(payload))));
    error
}

#[cold]
fn send(error: &Error, report: unsafe fn(sys::PD_ErrorCode, *const c_char)) {
    let message = error.message().replace('\0', "\\0") + "\0";
    // SAFETY: both reporters copy a C string.
    unsafe { report(error.kind().code(), message.as_ptr().cast()) }
}

/// Runs code that C has called. Its error, or its panic as an error of `kind`, goes to `report`,
/// which is `PD_SetError` or `PD_FailKernel`.
#[inline]
pub(crate) fn guard<T>(
    kind: ErrorKind,
    report: unsafe fn(sys::PD_ErrorCode, *const c_char),
    body: impl FnOnce() -> Result<T>,
) -> Result<T, ErrorKind> {
    let result = catch_unwind(AssertUnwindSafe(body));
    result.unwrap_or_else(|payload| Err(panic_as_error(kind, payload))).map_err(|error| {
        send(&error, report);
        error.kind()
    })
}

/// Owns a tensor's handle.
#[derive(Debug)]
pub(crate) struct Handle(pub(crate) *mut sys::PD_Tensor);

impl Handle {
    pub(crate) fn blank() -> Result<Self> {
        // SAFETY: it takes nothing.
        given(unsafe { sys::PD_NewTensor() }).map(Self)
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        // SAFETY: it is ours.
        unsafe { sys::PD_DeleteTensor(self.0) }
    }
}
