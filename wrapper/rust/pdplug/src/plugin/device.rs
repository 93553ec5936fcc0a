//! What a vendor implements for a device.

use crate::Result;
use std::num::NonZeroUsize;

/// A device's memory. There is one object for each device, which is never dropped. Its methods may
/// be called from several threads at once. The host caches allocations, so the device need not.
///
/// Addresses are flat: the host adds offsets to them, but never reads through them.
/// `examples/rust_plugin` implements this.
///
/// # Safety
///
/// Each method does what it says. A block is the caller's alone until it is deallocated, and a copy
/// writes all of its destination and nothing else.
pub unsafe trait Device: Sized + Send + Sync + 'static {
    /// Whether its addresses are ordinary host memory. Its kernels may then use slices, unless it
    /// also has [`Streams`].
    const HOST_MEMORY: bool = false;

    /// How many devices there are, up to 128. An error means none, and gives the reason.
    fn count() -> Result<usize> {
        Ok(1)
    }

    /// A line about the hardware, such as its model.
    fn describe(_id: usize) -> Result<String> {
        Ok(String::new())
    }

    /// For a driver that has a current device for each thread. The host sets it before each kernel
    /// and method, and puts back the one that [`current`](Self::current) gave.
    fn set_current(_id: usize) -> Result<()> {
        Ok(())
    }

    /// The thread's current device; by default, the last that the host set.
    fn current() -> Result<usize> {
        Ok(super::callbacks::current_id())
    }

    /// Makes the object for the device `id`, at its first use.
    fn open(id: usize) -> Result<Self>;

    /// A block that is aligned to at least 16 bytes; null if there is no room.
    fn allocate(&self, bytes: NonZeroUsize) -> Result<*mut u8>;

    /// Frees a block. After an error it must still be usable; after a panic it counts as freed.
    ///
    /// # Safety
    ///
    /// It is from [`allocate`](Self::allocate), with that size, and is not used again.
    unsafe fn deallocate(&self, block: *mut u8, bytes: usize) -> Result<()>;

    /// Copies from the host. Like the other two, it has finished when it returns.
    ///
    /// # Safety
    ///
    /// Each address has that many bytes on its side, which need not be initialised. They are apart.
    unsafe fn copy_to_device(&self, to: *mut u8, from: *const u8, bytes: usize) -> Result<()>;

    /// Copies to the host.
    ///
    /// # Safety
    ///
    /// As for [`copy_to_device`](Self::copy_to_device).
    unsafe fn copy_to_host(&self, to: *mut u8, from: *const u8, bytes: usize) -> Result<()>;

    /// Copies within this device.
    ///
    /// # Safety
    ///
    /// As for [`copy_to_device`](Self::copy_to_device).
    unsafe fn copy_within(&self, to: *mut u8, from: *const u8, bytes: usize) -> Result<()>;
}

/// A device that queues work, for [`DeviceOptions::streams`](super::DeviceOptions::streams). The
/// host orders its streams, and frees no memory that one still uses.
///
/// # Safety
///
/// A stream runs its work in order. A wait returns, and a query says yes, only once the work that
/// it covers is over, whether or not that failed.
pub unsafe trait Streams: Device {
    /// A queue. The host waits for it before dropping it.
    type Stream: Send + Sync + 'static;

    /// A point in a queue. It may be dropped or recorded again while a stream still waits for it.
    type Event: Send + Sync + 'static;

    /// A new stream.
    fn create_stream(&self) -> Result<Self::Stream>;

    /// A new event, which is done until it is recorded.
    fn create_event(&self) -> Result<Self::Event>;

    /// Waits for every stream, and reports queued work that failed.
    fn synchronize(&self) -> Result<()>;

    /// Waits for one stream, and reports queued work that failed.
    fn synchronize_stream(&self, stream: &Self::Stream) -> Result<()>;

    /// Whether the stream's work is done.
    fn stream_is_done(&self, stream: &Self::Stream) -> Result<bool>;

    /// Makes the event mark the work queued so far.
    fn record_event(&self, event: &Self::Event, stream: &Self::Stream) -> Result<()>;

    /// Waits for the work that the event marks.
    fn synchronize_event(&self, event: &Self::Event) -> Result<()>;

    /// Whether the work that the event marks is done.
    fn event_is_done(&self, event: &Self::Event) -> Result<bool>;

    /// Makes the stream's later work wait for the event. By default the caller waits instead.
    fn wait_event(&self, event: &Self::Event, _stream: &Self::Stream) -> Result<()> {
        self.synchronize_event(event)
    }

    /// Queues a copy from the host. By default, like the other two, it waits and then copies.
    ///
    /// # Safety
    ///
    /// As for [`Device::copy_to_device`], until the stream has run it. Host memory that is not
    /// pinned lasts only until this returns.
    unsafe fn copy_to_device_async(
        &self,
        to: *mut u8,
        from: *const u8,
        bytes: usize,
        stream: &Self::Stream,
    ) -> Result<()> {
        self.synchronize_stream(stream)?;
        // SAFETY: the caller's promise.
        unsafe { self.copy_to_device(to, from, bytes) }
    }

    /// Queues a copy to the host.
    ///
    /// # Safety
    ///
    /// As for [`copy_to_device_async`](Self::copy_to_device_async).
    unsafe fn copy_to_host_async(
        &self,
        to: *mut u8,
        from: *const u8,
        bytes: usize,
        stream: &Self::Stream,
    ) -> Result<()> {
        self.synchronize_stream(stream)?;
        // SAFETY: the caller's promise.
        unsafe { self.copy_to_host(to, from, bytes) }
    }

    /// Queues a copy within this device.
    ///
    /// # Safety
    ///
    /// As for [`copy_to_device_async`](Self::copy_to_device_async).
    unsafe fn copy_within_async(
        &self,
        to: *mut u8,
        from: *const u8,
        bytes: usize,
        stream: &Self::Stream,
    ) -> Result<()> {
        self.synchronize_stream(stream)?;
        // SAFETY: the caller's promise.
        unsafe { self.copy_within(to, from, bytes) }
    }
}

/// A device that copies to and from some host memory in the background, for
/// [`DeviceOptions::pinned_memory`](super::DeviceOptions::pinned_memory).
///
/// # Safety
///
/// As for [`Device`], and the blocks are host memory.
pub unsafe trait PinnedMemory: Device {
    /// As [`Device::allocate`].
    fn allocate_pinned(&self, bytes: NonZeroUsize) -> Result<*mut u8>;

    /// Frees a block. After an error it must still be usable; after a panic it counts as freed.
    ///
    /// # Safety
    ///
    /// It is from [`allocate_pinned`](Self::allocate_pinned), with that size, and is not used again.
    unsafe fn deallocate_pinned(&self, block: *mut u8, bytes: usize) -> Result<()>;
}
