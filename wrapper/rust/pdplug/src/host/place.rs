//! The host, and each device.

use crate::ffi::{c_string, checked, link, sized, valid_text};
use crate::{DType, Result, sys};
use std::fmt;

/// Where a tensor lives and a kernel runs. It lasts as long as the process.
///
/// ```
/// use pdplug::Place;
///
/// let device = Place::new("sim")?;
/// assert_eq!((device.name(), device.is_host()), ("sim:0", false));
/// assert_eq!(Place::loaded()?[..2], [Place::host()?, device]);
/// # Ok::<(), pdplug::Error>(())
/// ```
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Place(pub(crate) *mut sys::PD_Place);

// SAFETY: a place is never freed, and any thread may use it.
unsafe impl Send for Place {}
// SAFETY: the same.
unsafe impl Sync for Place {}

/// A device's hardware, from [`Place::properties`]. A field that is not known is 0.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct DeviceProperties {
    /// In bytes.
    pub total_memory: u64,
    /// The number of cores or multiprocessors.
    pub compute_units: u32,
    /// The major version of the architecture, in the vendor's own numbering.
    pub major: u32,
    /// Its minor version.
    pub minor: u32,
}

impl Place {
    /// The place written `cpu`, `sim:1` or `sim`. A device type that is not loaded yet is looked
    /// for among the installed plugins, which are trusted as the system's libraries are.
    pub fn new(name: &str) -> Result<Self> {
        link()?;
        let name = c_string(name)?;
        // SAFETY: the name is a C string.
        unsafe { checked!(PD_GetPlace(name.as_ptr())) }.map(Self)
    }

    /// The host: `cpu`.
    pub fn host() -> Result<Self> {
        Self::new("cpu")
    }

    /// The places loaded so far, the host first.
    pub fn loaded() -> Result<Vec<Self>> {
        link()?;
        // SAFETY: it takes any index.
        let handles = (0..).map(|index| unsafe { sys::PD_GetPlaceAt(index) });
        Ok(handles.take_while(|handle| !handle.is_null()).map(Self).collect())
    }

    /// `cpu` or `sim:1`.
    pub fn name(self) -> &'static str {
        // SAFETY: the text lasts as long as the process.
        unsafe { valid_text(sys::PD_PlaceGetName(self.0)) }
    }

    /// The plugin's own words for the hardware, which may be none.
    pub fn description(self) -> Result<&'static str> {
        // SAFETY: the text lasts as long as the process.
        unsafe { Ok(valid_text(checked!(PD_PlaceGetDescription(self.0))?)) }
    }

    /// What the plugin says of the hardware.
    pub fn properties(self) -> Result<DeviceProperties> {
        let mut raw = sized!(PD_DeviceProperties);
        // SAFETY: the handle is valid, and the struct has its size.
        unsafe { checked!(PD_PlaceGetProperties(self.0, &mut raw)) }?;
        let sys::PD_DeviceProperties { total_memory, compute_units, major, minor, .. } = raw;
        Ok(DeviceProperties { total_memory, compute_units, major, minor })
    }

    /// Whether the device computes in `dtype`. Any dtype can be stored and copied.
    pub fn has_dtype(self, dtype: DType) -> Result<bool> {
        // SAFETY: the handle is valid.
        unsafe { checked!(PD_PlaceHasDataType(self.0, dtype.0)) }
    }

    /// Whether a [`Timestamp`](crate::Timestamp) uses the device's own clock, and does not wait.
    pub fn has_timers(self) -> Result<bool> {
        // SAFETY: the handle is valid.
        unsafe { checked!(PD_PlaceHasTimers(self.0)) }
    }

    /// Whether the device can have a [`Communicator`](crate::Communicator).
    pub fn has_collectives(self) -> Result<bool> {
        // SAFETY: the handle is valid.
        unsafe { checked!(PD_PlaceHasCollectives(self.0)) }
    }

    /// Whether this is the host.
    pub fn is_host(self) -> bool {
        // SAFETY: the handle is valid.
        unsafe { sys::PD_PlaceIsHost(self.0) }
    }

    /// Waits for the work on all its streams, and reports it if some of that failed.
    pub fn synchronize(self) -> Result<()> {
        // SAFETY: the handle is valid.
        unsafe { checked!(PD_PlaceSynchronize(self.0)) }
    }

    /// The C API's handle.
    pub fn as_raw(self) -> *mut sys::PD_Place {
        self.0
    }

    /// # Safety
    ///
    /// The handle is valid, and has storage.
    pub(crate) unsafe fn of(tensor: *mut sys::PD_Tensor) -> Self {
        // SAFETY: the caller's promise.
        Self(unsafe { sys::PD_TensorGetPlace(tensor, &mut 0) })
    }

    pub(crate) fn raw_or_null(place: Option<Self>) -> *mut sys::PD_Place {
        place.map_or(std::ptr::null_mut(), Self::as_raw)
    }
}

impl fmt::Display for Place {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.pad(self.name())
    }
}

impl fmt::Debug for Place {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, out)
    }
}
