//! Timing a device's work by the device's own clock.

use crate::ffi::checked;
use crate::{Result, Stream, sys};

/// The moment at which a [`Stream`] reaches a point. It may be dropped before that.
#[derive(Debug)]
pub struct Timestamp(*mut sys::PD_Timestamp);

// SAFETY: timestamp.h allows any thread.
unsafe impl Send for Timestamp {}
// SAFETY: the same, and nothing changes a timestamp.
unsafe impl Sync for Timestamp {}

impl Timestamp {
    /// Marks the end of the work queued so far on `stream`. On a place without
    /// [timers](crate::Place::has_timers), this waits for the stream and reads the CPU's clock.
    pub fn new(stream: &Stream) -> Result<Self> {
        // SAFETY: the stream is of this place.
        unsafe { checked!(PD_NewTimestamp(stream.place.0, stream.as_raw())) }.map(Self)
    }

    /// Waits until both have been reached, and gives the seconds from `start` to this, which may be
    /// negative. The two must be of one place.
    pub fn seconds_since(&self, start: &Self) -> Result<f64> {
        // SAFETY: the handles are valid.
        unsafe { checked!(PD_TimestampGetSecondsSince(self.0, start.0)) }
    }
}

impl Drop for Timestamp {
    fn drop(&mut self) {
        // SAFETY: it is ours.
        unsafe { sys::PD_DeleteTimestamp(self.0) }
    }
}
