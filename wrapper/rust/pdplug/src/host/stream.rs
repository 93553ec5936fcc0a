//! Streams and events.

use super::recording;
use crate::error::fail;
use crate::ffi::checked;
use crate::{Place, Result, sys};

/// A queue of work on one place. Dropping it waits for that work.
///
/// Calls and copies that touch the same storage are ordered, on whichever streams they run. On a
/// place without streams, such as the host, all work has finished when it returns.
///
/// ```
/// use pdplug::{Event, Op, Place, Stream};
///
/// let device = Place::new("sim:0")?;
/// let (stream, done) = (Stream::new(device)?, Event::new(device)?);
/// let full = Op::new("full").on(device).attr("shape", [2]).attr("value", 7);
/// let sevens = stream.scope(|| full.attr("dtype", "int32").call(&[]))?;
/// done.record(&stream)?;
/// Stream::default_on(device).wait(&done)?;
/// done.synchronize()?;
/// assert!(done.is_done()?);
/// assert_eq!(sevens.to_vec::<i32>()?, [7, 7]);
/// # Ok::<(), pdplug::Error>(())
/// ```
#[derive(Debug)]
pub struct Stream {
    pub(super) place: Place,
    handle: sys::PD_Stream,
}

/// A point in a [`Stream`].
#[derive(Debug)]
pub struct Event {
    place: Place,
    handle: sys::PD_Event,
}

// SAFETY: device_interface.h lets any threads use streams and events, several at once.
unsafe impl Send for Stream {}
// SAFETY: the same.
unsafe impl Sync for Stream {}
// SAFETY: the same.
unsafe impl Send for Event {}
// SAFETY: the same.
unsafe impl Sync for Event {}

/// Makes this stream current again when it is dropped.
struct Restore(Place, sys::PD_Stream);

impl Drop for Restore {
    fn drop(&mut self) {
        // SAFETY: an outer scope still borrows the stream. A device that fails here fails again.
        unsafe { sys::PD_PlaceSetCurrentStream(self.0.0, self.1, &mut 0) }
    }
}

/// A device must never be given another's handle.
fn common_place(stream: &Stream, event: &Event) -> Result<*mut sys::PD_Place> {
    if stream.place != event.place {
        fail!(
            InvalidArgument,
            "the stream is on {}, but the event on {}",
            stream.place,
            event.place
        );
    }
    Ok(stream.place.0)
}

impl Stream {
    /// A new stream.
    pub fn new(place: Place) -> Result<Self> {
        // SAFETY: the place is valid.
        Ok(Self { place, handle: unsafe { checked!(PD_NewStream(place.0)) }? })
    }

    /// The stream that is current outside every scope. Dropping this does nothing.
    pub fn default_on(place: Place) -> Self {
        Self { place, handle: std::ptr::null_mut() }
    }

    /// Runs `body` with this as the thread's current stream for its place.
    pub fn scope<T>(&self, body: impl FnOnce() -> Result<T>) -> Result<T> {
        recording::refuse("a change of stream")?;
        // SAFETY: this stream is borrowed for as long as it is current.
        let _restore = unsafe {
            let previous = checked!(PD_PlaceGetCurrentStream(self.place.0))?;
            checked!(PD_PlaceSetCurrentStream(self.place.0, self.handle))?;
            Restore(self.place, previous)
        };
        body()
    }

    /// Waits for its work, and reports it if some of that failed.
    pub fn synchronize(&self) -> Result<()> {
        // SAFETY: the stream is of this place.
        unsafe { checked!(PD_StreamSynchronize(self.place.0, self.handle)) }
    }

    /// Whether its work is done, without blocking.
    pub fn is_done(&self) -> Result<bool> {
        // SAFETY: the stream is of this place.
        unsafe { checked!(PD_StreamIsDone(self.place.0, self.handle)) }
    }

    /// Makes its later work run after `event`, which is of the same place.
    pub fn wait(&self, event: &Event) -> Result<()> {
        let place = common_place(self, event)?;
        // SAFETY: both are of this place.
        unsafe { checked!(PD_StreamWaitEvent(place, self.handle, event.handle)) }
    }

    /// The driver's handle, which stays this stream's. Null stands for the default stream.
    pub fn as_raw(&self) -> sys::PD_Stream {
        self.handle
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        // With no status to go to, a failure of its work is kept for a later caller.
        // SAFETY: it is ours, or null.
        unsafe { sys::PD_DeleteStream(self.place.0, self.handle, std::ptr::null_mut()) }
    }
}

impl Event {
    /// A new event.
    pub fn new(place: Place) -> Result<Self> {
        // SAFETY: the place is valid.
        Ok(Self { place, handle: unsafe { checked!(PD_NewEvent(place.0)) }? })
    }

    /// Marks the work queued so far on `stream`, which is of the same place.
    pub fn record(&self, stream: &Stream) -> Result<()> {
        // A stream that waited for the event would join the recording, with all of its threads.
        recording::refuse("recording an event")?;
        let place = common_place(stream, self)?;
        // SAFETY: both are of this place.
        unsafe { checked!(PD_EventRecord(place, self.handle, stream.handle)) }
    }

    /// Waits for that work.
    pub fn synchronize(&self) -> Result<()> {
        // SAFETY: the event is of this place.
        unsafe { checked!(PD_EventSynchronize(self.place.0, self.handle)) }
    }

    /// Whether that work is done, without blocking.
    pub fn is_done(&self) -> Result<bool> {
        // SAFETY: the event is of this place.
        unsafe { checked!(PD_EventIsDone(self.place.0, self.handle)) }
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        // SAFETY: it is ours.
        unsafe { sys::PD_DeleteEvent(self.place.0, self.handle, &mut 0) }
    }
}
