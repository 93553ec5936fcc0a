//! Finding and opening libpdplug, for a host.

use crate::table::{bind, is_bound};
use crate::{PD_ABI_MAJOR, PD_ABI_MINOR, PD_AnyFunction};
use std::ffi::{CStr, CString, OsString, c_char, c_int, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicPtr, Ordering};
use std::sync::{Mutex, PoisonError};

const RTLD_NOW: c_int = 2;
const RTLD_NOLOAD: c_int = 4;

unsafe extern "C" {
    fn dlopen(path: *const c_char, flags: c_int) -> *mut c_void;
    fn dlsym(library: *mut c_void, name: *const c_char) -> PD_AnyFunction;
    fn dlerror() -> *const c_char;
}

static LIBRARY: AtomicPtr<c_void> = AtomicPtr::new(std::ptr::null_mut());

unsafe extern "C" fn lookup(name: *const c_char) -> PD_AnyFunction {
    // SAFETY: the library is open, and `bind` gives a C string.
    unsafe { dlsym(LIBRARY.load(Ordering::Relaxed), name) }
}

fn open(path: &Path, flags: c_int) -> Result<*mut c_void, String> {
    let path = CString::new(path.as_os_str().as_bytes()).map_err(|error| error.to_string())?;
    // SAFETY: a file of this name is trusted, as it would be by the dynamic linker.
    let library = unsafe { dlopen(path.as_ptr(), RTLD_NOW | flags) };
    if !library.is_null() {
        return Ok(library);
    }
    // SAFETY: the text is this thread's, and is copied at once.
    let reason = unsafe { dlerror().as_ref().map(|text| CStr::from_ptr(text).to_string_lossy()) };
    Err(reason.unwrap_or_default().into_owned())
}

fn find(prefix: Option<OsString>) -> Result<*mut c_void, String> {
    let name = PathBuf::from(format!("libpdplug.so.{PD_ABI_MAJOR}"));
    open(&name, RTLD_NOLOAD).or_else(|_| match (prefix, option_env!("PDPLUG_SYS_FOUND")) {
        (Some(prefix), _) => open(&Path::new(&prefix).join("lib").join(&name), 0),
        (None, Some(folder)) => open(&Path::new(folder).join(&name), 0)
            .or_else(|first| open(&name, 0).map_err(|second| format!("{first}; {second}"))),
        (None, None) => open(&name, 0),
    })
}

#[cold]
fn link_now() -> Result<(), String> {
    static LINKING: Mutex<()> = Mutex::new(());
    let _alone = LINKING.lock().unwrap_or_else(PoisonError::into_inner);
    let prefix = std::env::var_os("PDPLUG_PREFIX").filter(|text| !text.is_empty());
    let library = find(prefix).map_err(|reason| {
        format!(
            "cannot open libpdplug ({reason}); install pdplug, and set PDPLUG_PREFIX to what \
             `pdplug --prefix` prints"
        )
    })?;
    LIBRARY.store(library, Ordering::Relaxed);
    // SAFETY: the library has the C API, and is never closed.
    if unsafe { bind(Some(lookup)) } || is_bound() {
        return Ok(());
    }
    Err(format!(
        "the libpdplug that was found lacks functions of ABI {PD_ABI_MAJOR}.{PD_ABI_MINOR}"
    ))
}

/// Links this program to libpdplug. Once that is done, and inside a plugin, it does nothing.
///
/// The library is the first of:
///
/// 1. One that the process has loaded already.
/// 2. That in `$PDPLUG_PREFIX/lib`. If the variable is set, the search ends here.
/// 3. The one found when this crate was built: through `PDPLUG_PREFIX`, pkg-config or
///    `pdplug --prefix`.
/// 4. The one that the dynamic linker finds.
///
/// # Errors
///
/// A message that says what was tried, and what to do.
#[inline]
pub fn link() -> Result<(), String> {
    if is_bound() { Ok(()) } else { link_now() }
}
