//! The optional groups of a device's methods. Each takes effect through its method of
//! [`DeviceOptions`](super::DeviceOptions).

use super::{Device, Streams};
use crate::{DType, DeviceProperties, ReduceOp, Result};
use std::time::Duration;

/// A device that describes its hardware. These may be called before [`Device::open`], and should
/// not start the device.
pub trait Properties: Device {
    /// Fills in what is known of the device `id`. Each field starts as 0.
    fn properties(id: usize, properties: &mut DeviceProperties) -> Result<()>;

    /// Whether the hardware computes in `dtype`.
    fn has_dtype(id: usize, dtype: DType) -> Result<bool>;
}

/// A device whose driver knows which stream each failure belongs to. Without this, the host learns
/// whether a value from another stream is sound by waiting for all of that stream.
///
/// # Safety
///
/// The method succeeds only if the stream's finished work has no failure left to report.
pub unsafe trait StreamFailures: Streams {
    /// Returns, without waiting, any failure of the work that has finished on `stream`. It then
    /// counts as reported, so the next wait does not return it.
    fn report_stream_failure(&self, stream: &Self::Stream) -> Result<()>;
}

/// A device that times its work by its own clock.
///
/// # Safety
///
/// A timing event keeps the rules of [`Streams`], as any other event does.
pub unsafe trait Timers: Streams {
    /// A new event that notes the time at which a stream reaches it.
    fn create_timing_event(&self) -> Result<Self::Event>;

    /// The seconds between two timing events, which is negative if `end` came first. Both have been
    /// reached, and they may have been recorded on different streams.
    fn elapsed_seconds(&self, start: &Self::Event, end: &Self::Event) -> Result<f64>;
}

/// A device with native graphs, with which the replay of a [`Program`](crate::Program) is one launch.
///
/// # Safety
///
/// During a capture, the kernels and copies that are queued on the stream do not run, and join the
/// graph instead. Work that cannot be captured fails. So does a wait for the stream, on which the
/// default [`Streams::copy_within_async`] relies. A launch runs all of the graph's work, in order.
pub unsafe trait Graphs: Streams {
    /// Captured work. Launches that are queued when it is dropped must still run to their end.
    type Graph: Send + Sync + 'static;

    /// Starts a capture on a stream that the host has made for it. Other streams stay in use.
    fn begin_capture(&self, stream: &Self::Stream) -> Result<()>;

    /// Ends the capture, even if it fails.
    fn end_capture(&self, stream: &Self::Stream) -> Result<Self::Graph>;

    /// Queues the graph's work, on any stream of the device and any number of times.
    fn launch_graph(&self, graph: &Self::Graph, stream: &Self::Stream) -> Result<()>;
}

/// Device memory to send to a rank or to receive from one, for [`Collectives::send_and_receive`].
#[derive(Clone, Copy, Debug)]
pub struct Message {
    /// The device's address.
    pub data: *mut u8,
    /// The size.
    pub bytes: usize,
    /// The rank at the other end.
    pub peer: usize,
}

/// A device with a library of collectives. [`Communicator`](crate::Communicator) says what each
/// computes. The host enforces the timeout, and makes `all_to_all` from `send_and_receive`.
///
/// Each collective queues its work on `stream` and returns. The host makes one call at a time on a
/// communicator, apart from an abort. Memory is contiguous, and aligned only for one element. A size
/// may be 0, and its address then null.
///
/// # Safety
///
/// Unless it fails or is aborted, a collective writes all of its destination. It writes nothing
/// else, even if the ranks disagree on a size. An id may hold any bytes.
#[allow(clippy::too_many_arguments)]
pub unsafe trait Collectives: Streams {
    /// The device's membership of a group. It is dropped once no work is queued.
    type Communicator: Send + Sync + 'static;

    /// Writes what the ranks need to find each other, at the start of 8192 zeroed bytes.
    fn make_communicator_id(&self, id: &mut [u8]) -> Result<()>;

    /// Blocks until every rank has joined, or fails after `timeout`.
    fn create_communicator(
        &self,
        id: &[u8],
        rank: usize,
        rank_count: usize,
        timeout: Duration,
    ) -> Result<Self::Communicator>;

    /// Makes the queued work end soon, whatever the other ranks do. Another thread may be in a
    /// collective, or about to call one, which should then fail.
    fn abort_communicator(&self, communicator: &Self::Communicator) -> Result<()>;

    /// Fails, without waiting, if the library knows that the communicator has failed.
    fn check_communicator(&self, _communicator: &Self::Communicator) -> Result<()> {
        Ok(())
    }

    /// Reduces `count` elements. It may refuse a dtype or an op with
    /// [`Unsupported`](crate::ErrorKind::Unsupported), on every rank and before it queues anything.
    /// The host then gets the result in another way.
    ///
    /// # Safety
    ///
    /// Both addresses have `count` elements until the work has run. They are equal, or apart.
    unsafe fn all_reduce(
        &self,
        to: *mut u8,
        from: *const u8,
        count: usize,
        dtype: DType,
        op: ReduceOp,
        communicator: &Self::Communicator,
        stream: &Self::Stream,
    ) -> Result<()>;

    /// Reduces this rank's part. It may refuse as [`all_reduce`](Self::all_reduce) may.
    ///
    /// # Safety
    ///
    /// Until the work has run, `to` has `count` elements, and `from` has as many for each rank.
    /// They are apart.
    unsafe fn reduce_scatter(
        &self,
        to: *mut u8,
        from: *const u8,
        count: usize,
        dtype: DType,
        op: ReduceOp,
        communicator: &Self::Communicator,
        stream: &Self::Stream,
    ) -> Result<()>;

    /// Gathers every rank's bytes.
    ///
    /// # Safety
    ///
    /// Until the work has run, `from` has that many bytes, and `to` has as many for each rank. They
    /// are apart.
    unsafe fn all_gather(
        &self,
        to: *mut u8,
        from: *const u8,
        bytes: usize,
        communicator: &Self::Communicator,
        stream: &Self::Stream,
    ) -> Result<()>;

    /// Copies the bytes of the rank `root` to the others.
    ///
    /// # Safety
    ///
    /// `data` has that many bytes until the work has run.
    unsafe fn broadcast(
        &self,
        data: *mut u8,
        bytes: usize,
        root: usize,
        communicator: &Self::Communicator,
        stream: &Self::Stream,
    ) -> Result<()>;

    /// Queues the messages so that all make progress together. Those from one rank to another are
    /// matched in order, and a rank may name itself.
    ///
    /// # Safety
    ///
    /// Each message has its bytes until the work has run. Those that are received overlap no other.
    unsafe fn send_and_receive(
        &self,
        sends: &[Message],
        receives: &[Message],
        communicator: &Self::Communicator,
        stream: &Self::Stream,
    ) -> Result<()>;
}
