//! Loading plugins.

use crate::Result;
use crate::ffi::{c_string, checked, link, valid_text};
use crate::plugin::Arithmetic;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

/// What a loaded plugin says of itself.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct PluginInfo {
    /// Its name.
    pub name: &'static str,
    /// Its own version.
    pub version: &'static str,
    /// The name of its devices; `None` for a plugin with kernels alone.
    pub device_type: Option<&'static str>,
    /// How many devices it found.
    pub device_count: usize,
    /// How many kernels it has, counting one for each dtype.
    pub kernel_count: usize,
    /// How many composites it has, which are not among its kernels.
    pub composite_count: usize,
    /// The ways in which it has declared that its kernels depart from IEEE arithmetic.
    pub arithmetic: Vec<Arithmetic>,
}

/// Loads a plugin by its path or its name, wholly or not at all. It is never unloaded.
///
/// An installed plugin needs no such call: [`Place::new`](crate::Place::new) loads it.
///
/// ```
/// // SAFETY: sim comes with pdplug.
/// let sim = unsafe { pdplug::load_plugin("sim") }?;
/// assert_eq!(sim.device_type, Some("sim"));
/// # Ok::<(), pdplug::Error>(())
/// ```
///
/// # Safety
///
/// This runs the file's code, which must keep the C API's rules.
pub unsafe fn load_plugin(plugin: impl AsRef<OsStr>) -> Result<PluginInfo> {
    link()?;
    let plugin = c_string(plugin.as_ref().as_bytes())?;
    // SAFETY: the result and its text last as long as the process.
    unsafe {
        let info = &*checked!(PD_LoadPlugin(plugin.as_ptr()))?;
        Ok(PluginInfo {
            name: valid_text(info.name),
            version: valid_text(info.version),
            device_type: Some(valid_text(info.device_type)).filter(|name| !name.is_empty()),
            device_count: info.device_count,
            kernel_count: info.kernel_count,
            composite_count: info.composite_count,
            arithmetic: Arithmetic::in_flags(info.arithmetic),
        })
    }
}
