//! A stream that is a thread, and the points in it.

use pdplug::{Error, ErrorKind, Result};
use std::sync::mpsc::{Sender, channel};
use std::sync::{Arc, Condvar, Mutex};
use std::time::Instant;

pub type Work = Arc<dyn Fn() -> Result<()> + Send + Sync>;

/// The time at which a queue reached a point, once it has.
#[derive(Default)]
pub struct Mark(Mutex<Option<Instant>>, Condvar);

impl Mark {
    pub fn reach(&self) {
        *self.0.lock().unwrap() = Some(Instant::now());
        self.1.notify_all();
    }

    pub fn is_reached(&self) -> bool {
        self.0.lock().unwrap().is_some()
    }

    pub fn wait(&self) -> Instant {
        self.1.wait_while(self.0.lock().unwrap(), |time| time.is_none()).unwrap().unwrap()
    }
}

/// Work, and the mark that is reached after it.
type Job = (Work, Arc<Mark>);

pub struct Queue {
    /// With the mark that follows the latest work.
    sender: Mutex<(Sender<Job>, Arc<Mark>)>,
    failure: Arc<Mutex<Option<Error>>>,
    pub captured: Mutex<Option<Vec<Work>>>,
}

impl Queue {
    pub fn start() -> Self {
        let (sender, receiver) = channel::<Job>();
        let failure = Arc::new(Mutex::new(None));
        let first_failure = Arc::clone(&failure);
        std::thread::spawn(move || {
            for (work, done) in receiver {
                if let Err(error) = work() {
                    first_failure.lock().unwrap().get_or_insert(error);
                }
                done.reach();
            }
        });
        let start = Arc::new(Mark::default());
        start.reach();
        Self { sender: Mutex::new((sender, start)), failure, captured: Mutex::default() }
    }

    pub fn push(&self, work: impl Fn() -> Result<()> + Send + Sync + 'static) -> Result<()> {
        match &mut *self.captured.lock().unwrap() {
            Some(graph) => graph.push(Arc::new(work)),
            None => {
                let (sender, last) = &mut *self.sender.lock().unwrap();
                *last = Arc::default();
                sender.send((Arc::new(work), Arc::clone(last))).unwrap();
            }
        }
        Ok(())
    }

    /// It is reached when all the work so far is done.
    pub fn end(&self) -> Arc<Mark> {
        Arc::clone(&self.sender.lock().unwrap().1)
    }

    pub fn refuse_if_capturing(&self) -> Result<()> {
        match *self.captured.lock().unwrap() {
            Some(_) => Err(Error::new(ErrorKind::Device, "the stream is being captured")),
            None => Ok(()),
        }
    }

    pub fn report_failure(&self) -> Result<()> {
        self.failure.lock().unwrap().take().map_or(Ok(()), Err)
    }
}

/// Device memory, for work that another thread runs.
#[derive(Clone, Copy)]
pub struct Span(usize, pub usize);

impl Span {
    pub fn new<T>(data: *const T, bytes: usize) -> Self {
        Self(data as usize, bytes)
    }

    pub fn read(self) -> Vec<u8> {
        if self.1 == 0 {
            return Vec::new();
        }
        unsafe { std::slice::from_raw_parts(self.0 as *const u8, self.1) }.to_vec()
    }

    pub fn write(self, bytes: &[u8]) -> Result<()> {
        if bytes.len() != self.1 {
            return Err(Error::new(ErrorKind::Device, "the sizes differ"));
        }
        if self.1 > 0 {
            unsafe { (self.0 as *mut u8).copy_from(bytes.as_ptr(), self.1) };
        }
        Ok(())
    }
}

pub fn to_floats(bytes: &[u8]) -> Vec<f32> {
    bytes.chunks(4).map(|it| f32::from_ne_bytes(it.try_into().unwrap())).collect()
}

pub fn to_bytes(floats: impl Iterator<Item = f32>) -> Vec<u8> {
    floats.flat_map(f32::to_ne_bytes).collect()
}
