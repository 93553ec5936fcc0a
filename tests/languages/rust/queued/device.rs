//! Two devices on host memory, whose streams are threads.

use crate::queue::{Mark, Queue, Span, Work};
use pdplug::plugin::{Device, Graphs, PinnedMemory, Properties, StreamFailures, Streams, Timers};
use pdplug::{DType, DeviceProperties, Result};
use std::num::NonZeroUsize;
use std::sync::{Arc, Mutex, Weak};

#[derive(Default)]
pub struct Queued(Mutex<Vec<Weak<Queue>>>);

pub type Stream = Arc<Queue>;

#[derive(Default)]
pub struct Event(Mutex<Option<Arc<Mark>>>);

impl Event {
    fn mark(&self) -> Option<Arc<Mark>> {
        self.0.lock().unwrap().clone()
    }
}

unsafe extern "C" {
    safe fn malloc(bytes: usize) -> *mut u8;
    fn free(block: *mut u8);
}

unsafe impl Device for Queued {
    fn count() -> Result<usize> {
        Ok(2)
    }
    fn open(_: usize) -> Result<Self> {
        Ok(Self::default())
    }
    fn allocate(&self, bytes: NonZeroUsize) -> Result<*mut u8> {
        Ok(malloc(bytes.get()))
    }
    unsafe fn deallocate(&self, block: *mut u8, _: usize) -> Result<()> {
        unsafe { free(block) };
        Ok(())
    }
    unsafe fn copy_to_device(&self, to: *mut u8, from: *const u8, bytes: usize) -> Result<()> {
        unsafe { self.copy_within(to, from, bytes) }
    }
    unsafe fn copy_to_host(&self, to: *mut u8, from: *const u8, bytes: usize) -> Result<()> {
        unsafe { self.copy_within(to, from, bytes) }
    }
    unsafe fn copy_within(&self, to: *mut u8, from: *const u8, bytes: usize) -> Result<()> {
        unsafe { to.copy_from(from, bytes) };
        Ok(())
    }
}

unsafe impl PinnedMemory for Queued {
    fn allocate_pinned(&self, bytes: NonZeroUsize) -> Result<*mut u8> {
        self.allocate(bytes)
    }
    unsafe fn deallocate_pinned(&self, block: *mut u8, bytes: usize) -> Result<()> {
        unsafe { self.deallocate(block, bytes) }
    }
}

unsafe impl Streams for Queued {
    type Stream = Stream;
    type Event = Event;

    fn create_stream(&self) -> Result<Stream> {
        let (stream, mut all) = (Arc::new(Queue::start()), self.0.lock().unwrap());
        all.retain(|queue| queue.strong_count() > 0);
        all.push(Arc::downgrade(&stream));
        Ok(stream)
    }
    fn create_event(&self) -> Result<Event> {
        Ok(Event::default())
    }
    fn synchronize(&self) -> Result<()> {
        let all: Vec<_> = self.0.lock().unwrap().iter().filter_map(Weak::upgrade).collect();
        for queue in &all {
            queue.end().wait();
        }
        all.iter().try_for_each(|queue| queue.report_failure())
    }
    fn synchronize_stream(&self, stream: &Stream) -> Result<()> {
        stream.refuse_if_capturing()?;
        stream.end().wait();
        stream.report_failure()
    }
    fn stream_is_done(&self, stream: &Stream) -> Result<bool> {
        Ok(stream.end().is_reached())
    }
    fn record_event(&self, event: &Event, stream: &Stream) -> Result<()> {
        stream.refuse_if_capturing()?;
        stream.push(|| Ok(()))?; // so that an idle stream's mark has the present time
        *event.0.lock().unwrap() = Some(stream.end());
        Ok(())
    }
    fn synchronize_event(&self, event: &Event) -> Result<()> {
        event.mark().map(|mark| mark.wait());
        Ok(())
    }
    fn event_is_done(&self, event: &Event) -> Result<bool> {
        Ok(event.mark().is_none_or(|mark| mark.is_reached()))
    }
    fn wait_event(&self, event: &Event, stream: &Stream) -> Result<()> {
        let mark = event.mark();
        stream.push(move || {
            mark.as_ref().map(|mark| mark.wait());
            Ok(())
        })
    }
    unsafe fn copy_within_async(
        &self,
        to: *mut u8,
        from: *const u8,
        bytes: usize,
        stream: &Stream,
    ) -> Result<()> {
        let (to, from) = (Span::new(to, bytes), Span::new(from, bytes));
        stream.push(move || to.write(&from.read()))
    }
}

impl Properties for Queued {
    fn properties(id: usize, properties: &mut DeviceProperties) -> Result<()> {
        (properties.total_memory, properties.compute_units) = (1 << 33, 10 + id as u32);
        (properties.major, properties.minor) = (3, 4);
        Ok(())
    }
    fn has_dtype(_: usize, dtype: DType) -> Result<bool> {
        Ok([DType::FLOAT32, DType::INT8].contains(&dtype))
    }
}

unsafe impl StreamFailures for Queued {
    fn report_stream_failure(&self, stream: &Stream) -> Result<()> {
        stream.report_failure()
    }
}

unsafe impl Timers for Queued {
    fn create_timing_event(&self) -> Result<Event> {
        self.create_event()
    }
    fn elapsed_seconds(&self, start: &Event, end: &Event) -> Result<f64> {
        let [start, end] = [start, end].map(|event| event.mark().unwrap().wait());
        // The difference of two times is zero where it would be negative.
        Ok((end - start).as_secs_f64() - (start - end).as_secs_f64())
    }
}

unsafe impl Graphs for Queued {
    type Graph = Arc<[Work]>;

    fn begin_capture(&self, stream: &Stream) -> Result<()> {
        *stream.captured.lock().unwrap() = Some(Vec::new());
        Ok(())
    }
    fn end_capture(&self, stream: &Stream) -> Result<Self::Graph> {
        Ok(stream.captured.lock().unwrap().take().unwrap().into())
    }
    fn launch_graph(&self, graph: &Self::Graph, stream: &Stream) -> Result<()> {
        let graph = Arc::clone(graph);
        stream.push(move || graph.iter().try_for_each(|work| work()))
    }
}
