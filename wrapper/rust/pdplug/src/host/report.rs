//! The report of the composites that have run.

use crate::ffi::{checked, link, valid_text};
use crate::{DType, Result, sys};
use std::ffi::c_void;

/// How much one op's composite has run on a device type, from [`composite_uses`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct CompositeUse {
    /// The op's name.
    pub op: String,
    /// The name of the devices.
    pub device_type: String,
    /// The dtype that chose the composite.
    pub dtype: DType,
    /// How many calls the program made. Those from other composites do not count.
    pub calls: u64,
    /// How many of the device's kernels all of those calls launched.
    pub launches: u64,
}

unsafe extern "C" fn collect(used: *const sys::PD_CompositeUse, all: *mut c_void) {
    // SAFETY: `all` is the vector of `composite_uses`, and `used` lasts until this returns.
    unsafe {
        let sys::PD_CompositeUse { op, device_type, dtype, calls, launches, .. } = *used;
        let (op, device_type) = (valid_text(op).to_owned(), valid_text(device_type).to_owned());
        let used = CompositeUse { op, device_type, dtype: DType(dtype), calls, launches };
        (*all.cast::<Vec<CompositeUse>>()).push(used);
    }
}

/// The composites that this process has run on devices other than the CPU. The first is the one
/// whose kernel would save the most launches.
pub fn composite_uses() -> Result<Vec<CompositeUse>> {
    link()?;
    let mut all = Vec::new();
    let user: *mut Vec<CompositeUse> = &mut all;
    // SAFETY: the visits are over when this returns.
    unsafe { checked!(PD_VisitCompositeUses(Some(collect), user.cast())) }?;
    Ok(all)
}
