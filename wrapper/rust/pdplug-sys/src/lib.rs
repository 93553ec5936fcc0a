//! The C API of pdplug, under its C names. The headers have each item's contract, and the `pdplug`
//! crate is the safe way to use them.
//!
//! Every function is a jump through a table, as in `<pdplug/plugin.h>`. A host fills it with
//! [`link`]. In a plugin, which [`plugin!`] makes, the host that loads it does. So one build of
//! this crate serves both. A function that is called before then panics.
//!
//! ```
//! use pdplug_sys::*;
//!
//! link()?;
//! // SAFETY: this function takes any value.
//! assert_eq!(unsafe { PD_DataTypeGetSize(PD_DTYPE_BFLOAT16) }, 2);
//! # Ok::<(), String>(())
//! ```
#![warn(missing_docs)]

#[macro_use]
mod table;
#[rustfmt::skip]
#[allow(missing_docs, non_camel_case_types, non_snake_case, clippy::too_many_arguments)]
mod bindings;
mod library;

pub use bindings::*;
pub use library::link;
pub use table::bind;

/// `PD_PLUGIN`: defines a plugin's entry point. Write it once, in a `cdylib`.
///
/// The name and the version are `&'static CStr`. The init function must not unwind.
///
/// ```
/// extern "C" fn init(_params: *mut pdplug_sys::CustomRuntimeParams) {}
///
/// pdplug_sys::plugin!(c"mydev", c"1.0", init);
/// ```
#[macro_export]
macro_rules! plugin {
    ($name:expr, $version:expr, $init:expr $(,)?) => {
        #[doc(hidden)]
        #[unsafe(no_mangle)]
        pub extern "C" fn pdplug_plugin_descriptor() -> *const $crate::PD_PluginDescriptor {
            const {
                &$crate::PD_PluginDescriptor {
                    size: ::core::mem::size_of::<$crate::PD_PluginDescriptor>(),
                    abi_major: $crate::PD_ABI_MAJOR,
                    abi_minor: $crate::PD_ABI_MINOR,
                    name: ::core::ffi::CStr::as_ptr($name),
                    version: ::core::ffi::CStr::as_ptr($version),
                    bind: ::core::option::Option::Some($crate::bind),
                    init: ::core::option::Option::Some($init),
                }
            }
        }
    };
}
