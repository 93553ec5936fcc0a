//! The table of the host's functions, and the macros that bindings.rs is written in.

use crate::bindings::{NAMES, PD_FunctionLookup};
use std::sync::OnceLock;

pub(crate) type Function = unsafe extern "C" fn();

struct Table {
    host: usize, // the address of the lookup function that filled it
    functions: Box<[Function; NAMES.len()]>,
}

static TABLE: OnceLock<Table> = OnceLock::new();

#[inline]
pub(crate) fn is_bound() -> bool {
    TABLE.get().is_some()
}

#[inline]
pub(crate) fn function(index: usize) -> Function {
    let table = TABLE.get().expect("call pdplug_sys::link() before any PD_ function");
    table.functions[index]
}

/// The `bind` of a [`PD_PluginDescriptor`](crate::PD_PluginDescriptor). It fills the table, and
/// gives false if a function is missing or another host has filled it already.
///
/// # Safety
///
/// `lookup` gives the function of the C API with that name, or null. They are never unloaded.
pub unsafe extern "C" fn bind(lookup: PD_FunctionLookup) -> bool {
    let Some(lookup) = lookup else { return false };
    let host = lookup as usize;
    if !is_bound() {
        // SAFETY: the caller's promise.
        let found = NAMES.iter().map_while(|name| unsafe { lookup(name.as_ptr().cast()) });
        let Ok(functions) = found.collect::<Vec<_>>().try_into() else { return false };
        TABLE.get_or_init(|| Table { host, functions });
    }
    TABLE.get().is_some_and(|table| table.host == host)
}

macro_rules! opaque {
    (#[$doc:meta] $name:ident) => {
        #[$doc]
        #[repr(C)]
        pub struct $name {
            _opaque: [u8; 0],
            _marker: std::marker::PhantomData<(*mut u8, std::marker::PhantomPinned)>,
        }
    };
}

macro_rules! functions {
    ($(#[$doc:meta] fn $name:ident($($argument:ident: $type:ty),*) $(-> $result:ty)?;)*) => {
        enum Slot { $($name),* }
        pub(crate) const NAMES: &[&str] = &[$(concat!(stringify!($name), "\0")),*];
        $(
            #[$doc]
            ///
            /// # Safety
            ///
            /// The arguments keep the header's rules.
            #[inline]
            pub unsafe fn $name($($argument: $type),*) $(-> $result)? {
                type Exact = unsafe extern "C" fn($($type),*) $(-> $result)?;
                let function = crate::table::function(Slot::$name as usize);
                // SAFETY: the slot holds the function of this name, which has this type.
                unsafe { std::mem::transmute::<crate::table::Function, Exact>(function)($($argument),*) }
            }
        )*
    };
}
