//! Collectives through a temporary folder, in which each message is a file.

use crate::device::{Queued, Stream};
use crate::queue::{Span, to_bytes, to_floats};
use pdplug::plugin::{Collectives, Message};
use pdplug::{DType, Error, ErrorKind, ReduceOp, Result};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::time::{Duration, Instant};
use std::{fs, thread};

pub struct Member {
    folder: PathBuf,
    rank: usize,
    /// For each rank, how many messages have been sent to it and received from it.
    counts: Vec<[AtomicUsize; 2]>,
    aborted: AtomicBool,
}

fn failure(cause: impl ToString) -> Error {
    Error::new(ErrorKind::Device, cause.to_string())
}

impl Member {
    fn send(&self, peer: usize, bytes: &[u8]) -> Result<()> {
        let number = self.counts[peer][0].fetch_add(1, SeqCst);
        let file = self.folder.join(format!("{}-{peer}-{number}", self.rank));
        let unfinished = file.with_extension("part");
        fs::write(&unfinished, bytes).and_then(|()| fs::rename(unfinished, file)).map_err(failure)
    }

    fn receive(&self, peer: usize, deadline: Option<Instant>) -> Result<Vec<u8>> {
        let number = self.counts[peer][1].fetch_add(1, SeqCst);
        let file = self.folder.join(format!("{peer}-{}-{number}", self.rank));
        while !file.exists() {
            if self.aborted.load(SeqCst) || deadline.is_some_and(|it| Instant::now() > it) {
                return Err(failure(format!("nothing came from rank {peer}")));
            }
            thread::sleep(Duration::from_millis(1));
        }
        fs::read(&file).and_then(|bytes| fs::remove_file(file).map(|()| bytes)).map_err(failure)
    }

    /// Sends each rank its `part`, and gives what each has sent.
    fn exchange(
        &self,
        part: impl Fn(usize) -> Vec<u8>,
        deadline: Option<Instant>,
    ) -> Result<Vec<Vec<u8>>> {
        (0..self.counts.len()).try_for_each(|peer| self.send(peer, &part(peer)))?;
        (0..self.counts.len()).map(|peer| self.receive(peer, deadline)).collect()
    }
}

type Group = Arc<Member>;

fn queue(
    group: &Group,
    stream: &Stream,
    work: impl Fn(&Member) -> Result<()> + Send + Sync + 'static,
) -> Result<()> {
    let group = Arc::clone(group);
    stream.push(move || work(&group))
}

/// `to` gets the reduction of the `part` that each rank has for this one.
fn queue_reduction(
    to: Span,
    part: impl Fn(usize) -> Span + Send + Sync + 'static,
    (dtype, op): (DType, ReduceOp),
    group: &Group,
    stream: &Stream,
) -> Result<()> {
    let combine: fn(f32, f32) -> f32 = match (dtype, op) {
        (DType::FLOAT32, ReduceOp::Sum | ReduceOp::Mean) => |a, b| a + b,
        (DType::FLOAT32, ReduceOp::Product) => |a, b| a * b,
        (DType::FLOAT32, ReduceOp::Min) => f32::min,
        (DType::FLOAT32, ReduceOp::Max) => f32::max,
        _ => return Err(Error::new(ErrorKind::Unsupported, "it reduces only float32")),
    };
    queue(group, stream, move |member| {
        let parts = member.exchange(|peer| part(peer).read(), None)?;
        let divisor = if op == ReduceOp::Mean { parts.len() as f32 } else { 1.0 };
        let all = parts.iter().map(|part| to_floats(part));
        let totals = all.reduce(|a, b| a.iter().zip(b).map(|(&a, b)| combine(a, b)).collect());
        to.write(&to_bytes(totals.unwrap().iter().map(|total| total / divisor)))
    })
}

unsafe impl Collectives for Queued {
    type Communicator = Group;

    fn make_communicator_id(&self, id: &mut [u8]) -> Result<()> {
        static COUNT: AtomicUsize = AtomicUsize::new(0);
        let name = format!("queued-{}-{}", std::process::id(), COUNT.fetch_add(1, SeqCst));
        id[..name.len()].copy_from_slice(name.as_bytes());
        fs::create_dir(std::env::temp_dir().join(name)).map_err(failure)
    }
    fn create_communicator(
        &self,
        id: &[u8],
        rank: usize,
        rank_count: usize,
        timeout: Duration,
    ) -> Result<Group> {
        let folder = std::env::temp_dir().join(String::from_utf8_lossy(id).trim_end_matches('\0'));
        let counts = (0..rank_count).map(|_| Default::default()).collect();
        let member = Member { folder, rank, counts, aborted: AtomicBool::new(false) };
        member.exchange(|_| Vec::new(), Some(Instant::now() + timeout))?;
        Ok(Arc::new(member))
    }
    fn abort_communicator(&self, group: &Group) -> Result<()> {
        group.aborted.store(true, SeqCst);
        Ok(())
    }
    fn check_communicator(&self, group: &Group) -> Result<()> {
        if group.folder.exists() { Ok(()) } else { Err(failure("the folder is gone")) }
    }
    unsafe fn all_reduce(
        &self,
        to: *mut u8,
        from: *const u8,
        count: usize,
        dtype: DType,
        op: ReduceOp,
        group: &Group,
        stream: &Stream,
    ) -> Result<()> {
        let [to, from] = [to, from].map(|data| Span::new(data, count * dtype.size()));
        queue_reduction(to, move |_| from, (dtype, op), group, stream)
    }
    unsafe fn reduce_scatter(
        &self,
        to: *mut u8,
        from: *const u8,
        count: usize,
        dtype: DType,
        op: ReduceOp,
        group: &Group,
        stream: &Stream,
    ) -> Result<()> {
        let bytes = count * dtype.size();
        let part = |peer| Span::new(from.wrapping_add(peer * bytes), bytes);
        let parts: Vec<_> = (0..group.counts.len()).map(part).collect();
        queue_reduction(Span::new(to, bytes), move |peer| parts[peer], (dtype, op), group, stream)
    }
    unsafe fn all_gather(
        &self,
        to: *mut u8,
        from: *const u8,
        bytes: usize,
        group: &Group,
        stream: &Stream,
    ) -> Result<()> {
        let (to, from) = (Span::new(to, bytes * group.counts.len()), Span::new(from, bytes));
        queue(group, stream, move |member| {
            to.write(&member.exchange(|_| from.read(), None)?.concat())
        })
    }
    unsafe fn broadcast(
        &self,
        data: *mut u8,
        bytes: usize,
        root: usize,
        group: &Group,
        stream: &Stream,
    ) -> Result<()> {
        let data = Span::new(data, bytes);
        queue(group, stream, move |member| {
            if member.rank != root {
                return data.write(&member.receive(root, None)?);
            }
            let mut others = (0..member.counts.len()).filter(|&peer| peer != root);
            others.try_for_each(|peer| member.send(peer, &data.read()))
        })
    }
    unsafe fn send_and_receive(
        &self,
        sends: &[Message],
        receives: &[Message],
        group: &Group,
        stream: &Stream,
    ) -> Result<()> {
        let [sends, receives]: [Vec<_>; 2] = [sends, receives]
            .map(|all| all.iter().map(|it| (Span::new(it.data, it.bytes), it.peer)).collect());
        queue(group, stream, move |member| {
            sends.iter().try_for_each(|&(data, peer)| member.send(peer, &data.read()))?;
            receives.iter().try_for_each(|&(data, peer)| data.write(&member.receive(peer, None)?))
        })
    }
}
