//! A plugin that uses all that the crate pdplug 1.1 added for one. Its device, "old_rust", has every
//! optional group. It runs work at once unless it is capturing, and its communicators have one rank.

use pdplug::plugin::{
    Arithmetic, Collectives, Context, Device, Graphs, Kernel, Message, MetaMut, MetaRef, OpFlag,
    Plugin, Properties, StreamFailures, Streams, TensorInOut, TensorMut, TensorRef, Timers,
};
use pdplug::{DType, DeviceProperties, Error, ErrorKind, Op, ReduceOp, Result};
use std::num::NonZeroUsize;
use std::sync::Mutex;
use std::time::{Duration, Instant};

struct Old;

type Graph = Vec<Box<dyn Fn() + Send + Sync>>;
type Event = Mutex<Instant>;

/// It holds a graph during a capture.
struct Stream(Mutex<Option<Graph>>);

impl Stream {
    fn run(&self, work: impl Fn() + Send + Sync + 'static) -> Result<()> {
        match &mut *self.0.lock().unwrap() {
            Some(graph) => graph.push(Box::new(work)),
            None => work(),
        }
        Ok(())
    }

    fn copy(&self, to: *mut u8, from: *const u8, bytes: usize) -> Result<()> {
        let (to, from) = (to as usize, from as usize);
        if bytes == 0 {
            return Ok(());
        }
        self.run(move || unsafe { (to as *mut u8).copy_from(from as *const u8, bytes) })
    }
}

unsafe extern "C" {
    fn malloc(bytes: usize) -> *mut u8;
    fn free(block: *mut u8);
}

unsafe impl Device for Old {
    fn open(_: usize) -> Result<Self> {
        Ok(Self)
    }
    fn allocate(&self, bytes: NonZeroUsize) -> Result<*mut u8> {
        Ok(unsafe { malloc(bytes.get()) })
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

unsafe impl Streams for Old {
    type Stream = Stream;
    type Event = Event;

    fn create_stream(&self) -> Result<Stream> {
        Ok(Stream(Mutex::new(None)))
    }
    fn create_event(&self) -> Result<Event> {
        Ok(Mutex::new(Instant::now()))
    }
    fn synchronize(&self) -> Result<()> {
        Ok(())
    }
    fn synchronize_stream(&self, stream: &Stream) -> Result<()> {
        match *stream.0.lock().unwrap() {
            Some(_) => Err(Error::new(ErrorKind::Device, "the stream is being captured")),
            None => Ok(()),
        }
    }
    fn stream_is_done(&self, _: &Stream) -> Result<bool> {
        Ok(true)
    }
    fn record_event(&self, event: &Event, _: &Stream) -> Result<()> {
        *event.lock().unwrap() = Instant::now();
        Ok(())
    }
    fn synchronize_event(&self, _: &Event) -> Result<()> {
        Ok(())
    }
    fn event_is_done(&self, _: &Event) -> Result<bool> {
        Ok(true)
    }
    unsafe fn copy_within_async(
        &self,
        to: *mut u8,
        from: *const u8,
        bytes: usize,
        stream: &Stream,
    ) -> Result<()> {
        stream.copy(to, from, bytes)
    }
}

impl Properties for Old {
    fn properties(_: usize, properties: &mut DeviceProperties) -> Result<()> {
        (properties.total_memory, properties.compute_units) = (1 << 30, 8);
        (properties.major, properties.minor) = (2, 5);
        Ok(())
    }
    fn has_dtype(_: usize, dtype: DType) -> Result<bool> {
        Ok(dtype == DType::FLOAT32)
    }
}

unsafe impl StreamFailures for Old {
    fn report_stream_failure(&self, _: &Stream) -> Result<()> {
        Ok(())
    }
}

unsafe impl Timers for Old {
    fn create_timing_event(&self) -> Result<Event> {
        self.create_event()
    }
    fn elapsed_seconds(&self, start: &Event, end: &Event) -> Result<f64> {
        let [start, end] = [start, end].map(|event| *event.lock().unwrap());
        Ok((end - start).as_secs_f64() - (start - end).as_secs_f64())
    }
}

unsafe impl Graphs for Old {
    type Graph = Graph;

    fn begin_capture(&self, stream: &Stream) -> Result<()> {
        *stream.0.lock().unwrap() = Some(Graph::new());
        Ok(())
    }
    fn end_capture(&self, stream: &Stream) -> Result<Graph> {
        Ok(stream.0.lock().unwrap().take().unwrap())
    }
    fn launch_graph(&self, graph: &Graph, _: &Stream) -> Result<()> {
        graph.iter().for_each(|work| work());
        Ok(())
    }
}

unsafe impl Collectives for Old {
    type Communicator = ();

    fn make_communicator_id(&self, id: &mut [u8]) -> Result<()> {
        id[0] = 11;
        Ok(())
    }
    fn create_communicator(&self, id: &[u8], rank: usize, ranks: usize, _: Duration) -> Result<()> {
        match (id[0], rank, ranks) {
            (11, 0, 1) => Ok(()),
            _ => Err(Error::new(ErrorKind::Unsupported, "a device cannot have two ranks")),
        }
    }
    fn abort_communicator(&self, _: &()) -> Result<()> {
        Ok(())
    }
    fn check_communicator(&self, _: &()) -> Result<()> {
        Ok(())
    }
    unsafe fn all_reduce(
        &self,
        to: *mut u8,
        from: *const u8,
        count: usize,
        dtype: DType,
        _: ReduceOp,
        _: &(),
        stream: &Stream,
    ) -> Result<()> {
        stream.copy(to, from, count * dtype.size())
    }
    unsafe fn reduce_scatter(
        &self,
        to: *mut u8,
        from: *const u8,
        count: usize,
        dtype: DType,
        _: ReduceOp,
        _: &(),
        stream: &Stream,
    ) -> Result<()> {
        stream.copy(to, from, count * dtype.size())
    }
    unsafe fn all_gather(
        &self,
        to: *mut u8,
        from: *const u8,
        bytes: usize,
        _: &(),
        stream: &Stream,
    ) -> Result<()> {
        stream.copy(to, from, bytes)
    }
    unsafe fn broadcast(&self, _: *mut u8, _: usize, _: usize, _: &(), _: &Stream) -> Result<()> {
        Ok(())
    }
    unsafe fn send_and_receive(
        &self,
        sends: &[Message],
        receives: &[Message],
        _: &(),
        stream: &Stream,
    ) -> Result<()> {
        sends.iter().zip(receives).try_for_each(|(from, &Message { data, bytes, peer })| {
            assert_eq!(peer, 0);
            stream.copy(data, from.data, bytes)
        })
    }
}

type In<'a> = TensorRef<'a, f32>;
type Out<'a> = TensorMut<'a, f32>;

fn queue(
    context: Context,
    data: [*const f32; 3],
    count: usize,
    f: fn(f32, f32) -> f32,
) -> Result<()> {
    let addresses = data.map(|data| data as usize);
    context.stream::<Old>()?.run(move || {
        let [x, y, out] = addresses.map(|address| address as *mut f32);
        (0..count).for_each(|i| unsafe { *out.add(i) = f(*x.add(i), *y.add(i)) });
    })
}

fn multiply(context: Context, x: In, y: In, mut out: Out) -> Result<()> {
    assert_eq!(x.shape(), y.shape());
    queue(context, [x.as_ptr(), y.as_ptr(), unsafe { out.allocate() }?], x.size(), |x, y| x * y)
}

fn twice(context: Context, x: In, y: In, mut out: Out) -> Result<()> {
    queue(context, [x.as_ptr(), y.as_ptr(), unsafe { out.allocate() }?], x.size(), |x, y| x * y * y)
}

fn accumulate(context: Context, mut total: TensorInOut<f32>, x: In) -> Result<()> {
    let data = total.as_mut_ptr();
    queue(context, [data, x.as_ptr(), data], total.size(), |total, x| total + x)
}

fn accumulate_on_cpu(_: Context, total: TensorInOut, x: In) -> Result<()> {
    assert!(total.is_contiguous() && total.dtype() == x.dtype());
    assert_eq!((total.shape(), total.strides()), (x.shape(), x.strides()));
    let mut total = total.typed::<f32>()?;
    total.as_mut_slice()?.iter_mut().zip(x.as_slice()?).for_each(|(total, x)| *total += x);
    Ok(())
}

fn cube(context: Context, x: TensorRef, mut out: TensorMut) -> Result<()> {
    let [square] = context.call(&Op::new("multiply"), &[&x, &x])?;
    context.call_into(&Op::new("multiply"), &[&square, &x], &mut [&mut out])
}

/// The total becomes `(total + x) * x`.
fn grow(context: Context, mut total: TensorInOut, x: TensorRef) -> Result<()> {
    let [] = context.call(&Op::new("old_rust_accumulate"), &[&total, &x])?;
    let [product] = context.call(&Op::new("multiply"), &[&total, &x])?;
    context.call_into(&Op::new("assign"), &[&product], &mut [&mut total])
}

fn alike(x: MetaRef, y: MetaRef) -> Result<()> {
    assert_eq!((x.dtype(), x.shape()), (y.dtype(), y.shape()));
    Ok(())
}

fn like_both(x: MetaRef, y: MetaRef, mut out: MetaMut) -> Result<()> {
    out.set(x.dtype(), x.shape()).and(alike(x, y))
}

fn init(plugin: &mut Plugin) -> Result<()> {
    plugin.device::<Old>("old_rust").properties().stream_failures().timers().graphs().collectives();
    plugin.arithmetic(Arithmetic::FlushSubnormals);
    plugin.arithmetic(Arithmetic::Tf32);
    plugin.arithmetic(Arithmetic::ApproximateFunctions);
    let float = DType::FLOAT32;
    plugin.kernels("multiply", [Kernel::new(float, multiply)]);

    let flags = [OpFlag::Elementwise, OpFlag::PureInference, OpFlag::UpdatesInPlace];
    plugin.op_with("old_rust_twice(Tensor x, Tensor y) -> (Tensor out)", like_both, &flags);
    plugin.kernels("old_rust_twice", [Kernel::new(float, twice)]);
    plugin.pattern("multiply(multiply(x, y), y) -> old_rust_twice(x, y)");
    plugin.serves("old_rust_twice", "old::twice");

    plugin.op("old_rust_accumulate(Tensor! total, Tensor x) -> ()", alike);
    let on_cpu = Kernel::new(float, accumulate_on_cpu).on("cpu");
    plugin.kernels("old_rust_accumulate", [Kernel::new(float, accumulate), on_cpu]);
    plugin.op("old_rust_grow(Tensor! total, Tensor x) -> ()", alike);
    let needs = "old_rust_accumulate! multiply assign";
    plugin.composites("old_rust_grow", needs, [Kernel::new(float, grow).on("cpu")]);

    let like = |x: MetaRef, mut out: MetaMut| out.set(x.dtype(), x.shape());
    plugin.op("old_rust_cube(Tensor x) -> (Tensor out)", like);
    plugin.composites("old_rust_cube", "multiply:key", [Kernel::new(DType::UNDEFINED, cube)]);
    plugin.op("old_rust_cube_grad(Tensor x, Tensor out_grad) -> (Tensor x_grad)", like_both);
    plugin.gradient("old_rust_cube", "old_rust_cube_grad");
    Ok(())
}

pdplug::export_plugin!(c"old_rust", c"1.1", init);
