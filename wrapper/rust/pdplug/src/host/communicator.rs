//! Collectives: work that devices in several processes do together.

use super::arguments::{Borrowed, Raw};
use super::borrow::Access;
use crate::error::fail;
use crate::ffi::checked;
use crate::{Place, Result, Tensor, sys};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

pub(crate) const ID_BYTES: usize = sys::PD_COMMUNICATOR_ID_BYTES as usize;

/// How a collective combines the ranks' elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[repr(u32)]
pub enum ReduceOp {
    /// The sum. For bool it is "or".
    Sum = sys::PD_REDUCE_SUM,
    /// The product. For bool it is "and".
    Product = sys::PD_REDUCE_PRODUCT,
    /// The minimum.
    Min = sys::PD_REDUCE_MIN,
    /// The maximum.
    Max = sys::PD_REDUCE_MAX,
    /// The mean. For integers it rounds toward zero.
    Mean = sys::PD_REDUCE_MEAN,
}

/// One device's membership of a group, in which its number is its rank. Dropping it waits for its
/// queued work, for at most the timeout.
///
/// Every rank must make the same calls in the same order. Each call queues its work on the current
/// stream and returns. Its tensors are on the communicator's place and may have any strides, and
/// an output may overlap an input. Calls from several threads take turns.
///
/// ```
/// use pdplug::{Communicator, Place, ReduceOp, Tensor};
/// use std::time::Duration;
///
/// let device = Place::new("sim:0")?;
/// let id = Communicator::make_id(device)?; // to be sent to the other ranks; here there are none
/// let group = Communicator::new(device, &id, 0, 1, Duration::from_secs(60))?;
/// let x = Tensor::from_slice(&[1, 2], &[2])?.to(device)?;
/// group.all_reduce(&mut x.share()?, &x, ReduceOp::Sum)?;
/// assert_eq!(x.to_vec::<i32>()?, [1, 2]);
/// # Ok::<(), pdplug::Error>(())
/// ```
#[derive(Debug)]
pub struct Communicator {
    handle: *mut sys::PD_Communicator,
    turn: Mutex<()>,
}

// SAFETY: communicator.h allows any thread.
unsafe impl Send for Communicator {}
// SAFETY: `turn` admits one thread at a time, except to `abort` and `check`, as that header allows.
unsafe impl Sync for Communicator {}

fn c_rank(rank: usize) -> Result<i32> {
    let Ok(rank) = rank.try_into() else {
        fail!(InvalidArgument, "{rank} is above the limit for ranks")
    };
    Ok(rank)
}

impl Communicator {
    /// The bytes by which the ranks find each other. One rank makes them, and the program takes
    /// them to the others.
    pub fn make_id(place: Place) -> Result<Vec<u8>> {
        let mut id = vec![0; ID_BYTES];
        // SAFETY: the place is valid, and the id has the room that the function needs.
        unsafe { checked!(PD_PlaceMakeCommunicatorId(place.0, id.as_mut_ptr().cast())) }?;
        Ok(id)
    }

    /// Blocks until all `rank_count` ranks have called this with one `id`, or fails after `timeout`.
    /// A collective that takes longer than `timeout` aborts the communicator.
    pub fn new(
        place: Place,
        id: &[u8],
        rank: usize,
        rank_count: usize,
        timeout: Duration,
    ) -> Result<Self> {
        if id.len() != ID_BYTES {
            fail!(InvalidArgument, "the id has {} bytes, but must have {ID_BYTES}", id.len());
        }
        let (rank, count, seconds) = (c_rank(rank)?, c_rank(rank_count)?, timeout.as_secs_f64());
        // SAFETY: the place is valid, and the id has all its bytes.
        let handle = unsafe {
            checked!(PD_NewCommunicator(place.0, id.as_ptr().cast(), rank, count, seconds))
        }?;
        Ok(Self { handle, turn: Mutex::new(()) })
    }

    /// Makes its unfinished work and its later calls fail. It does not wait for its turn.
    pub fn abort(&self) -> Result<()> {
        // SAFETY: the handle is valid.
        unsafe { checked!(PD_CommunicatorAbort(self.handle)) }
    }

    /// Fails with the cause if the communicator has been aborted. It does not wait.
    pub fn check(&self) -> Result<()> {
        // SAFETY: the handle is valid.
        unsafe { checked!(PD_CommunicatorCheck(self.handle)) }
    }

    fn queue(&self, borrowed: &Borrowed, collective: impl FnOnce() -> Result<()>) -> Result<()> {
        let _turn = self.turn.lock().unwrap_or_else(PoisonError::into_inner);
        let _claims = borrowed.claim()?;
        collective()
    }

    fn queue_into(
        &self,
        out: &mut Tensor,
        input: &Tensor,
        collective: impl FnOnce(Raw, Raw) -> Result<()>,
    ) -> Result<()> {
        let mut borrowed = Borrowed::default();
        let (out, input) = (borrowed.add(out, Access::Write)?, borrowed.add(input, Access::Read)?);
        self.queue(&borrowed, || collective(out, input))
    }

    /// Each rank's `out` gets the elementwise reduction of all the ranks' `input`.
    pub fn all_reduce(&self, out: &mut Tensor, input: &Tensor, op: ReduceOp) -> Result<()> {
        // SAFETY: the handles are valid, the storage is claimed, and it is this thread's turn.
        self.queue_into(out, input, |out, input| unsafe {
            checked!(PD_CommunicatorAllReduce(self.handle, out, input, op as _))
        })
    }

    /// `out` gets each rank's `input`, in the order of the ranks.
    pub fn all_gather(&self, out: &mut Tensor, input: &Tensor) -> Result<()> {
        // SAFETY: as in `all_reduce`.
        self.queue_into(out, input, |out, input| unsafe {
            checked!(PD_CommunicatorAllGather(self.handle, out, input))
        })
    }

    /// `input` has an equal part for each rank, whose `out` gets the reduction of that part.
    pub fn reduce_scatter(&self, out: &mut Tensor, input: &Tensor, op: ReduceOp) -> Result<()> {
        // SAFETY: as in `all_reduce`.
        self.queue_into(out, input, |out, input| unsafe {
            checked!(PD_CommunicatorReduceScatter(self.handle, out, input, op as _))
        })
    }

    /// Both have an equal part for each rank. Part j of rank i's `input` goes to part i of rank j's
    /// `out`.
    pub fn all_to_all(&self, out: &mut Tensor, input: &Tensor) -> Result<()> {
        // SAFETY: as in `all_reduce`.
        self.queue_into(out, input, |out, input| unsafe {
            checked!(PD_CommunicatorAllToAll(self.handle, out, input))
        })
    }

    /// Each rank's `tensor` gets the values of the rank `root`.
    pub fn broadcast(&self, tensor: &mut Tensor, root: usize) -> Result<()> {
        let mut borrowed = Borrowed::default();
        let (tensor, root) = (borrowed.add(tensor, Access::Write)?, c_rank(root)?);
        // SAFETY: as in `all_reduce`.
        self.queue(&borrowed, || unsafe {
            checked!(PD_CommunicatorBroadcast(self.handle, tensor, root))
        })
    }

    /// Sends and receives tensors, each with the rank at the other end. All make progress together,
    /// so two ranks may send to each other in one call. Only the ranks that are named take part.
    pub fn send_and_receive(
        &self,
        sends: &[(&Tensor, usize)],
        receives: &mut [(&mut Tensor, usize)],
    ) -> Result<()> {
        let mut borrowed = Borrowed::default();
        let mut lend = |tensor: &Tensor, access, peer| -> Result<(Raw, i32)> {
            Ok((borrowed.add(tensor, access)?, c_rank(peer)?))
        };
        let sends = sends.iter().map(|(tensor, peer)| lend(tensor, Access::Read, *peer));
        let (sends, to): (Vec<_>, Vec<_>) = sends.collect::<Result<_>>()?;
        let receives = receives.iter().map(|(tensor, peer)| lend(tensor, Access::Write, *peer));
        let (receives, from): (Vec<_>, Vec<_>) = receives.collect::<Result<_>>()?;
        // SAFETY: as in `all_reduce`, and each tensor has a peer.
        self.queue(&borrowed, || unsafe {
            checked!(PD_CommunicatorSendAndReceive(
                self.handle,
                sends.as_ptr(),
                to.as_ptr(),
                sends.len(),
                receives.as_ptr(),
                from.as_ptr(),
                receives.len(),
            ))
        })
    }
}

impl Drop for Communicator {
    fn drop(&mut self) {
        // SAFETY: it is ours.
        unsafe { sys::PD_DeleteCommunicator(self.handle) }
    }
}
