//! A plugin that uses all that the crate pdplug 1.0 offers one: the device "old_rust", whose
//! streams are threads, and a parameter of every kind.

use pdplug::plugin::{
    Context, Device, DeviceOptions, InferenceFn, IntArray, Kernel, KernelFn, Layout, MetaMut,
    MetaRef, PinnedMemory, Plugin, Scalar, Streams, TensorMut, TensorRef, Untyped,
};
use pdplug::{DType, Element, Error, ErrorKind, Place, Result, for_types, sys};
use std::num::NonZeroUsize;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::mpsc::{Sender, channel};
use std::sync::{Arc, Mutex, Once, Weak};

/// A thread's work, and how much of it that is no mark is still to finish.
struct Queue(Sender<Box<dyn FnOnce() + Send>>, Arc<AtomicUsize>);

impl Queue {
    fn push(&self, work: impl FnOnce() + Send + 'static) {
        let pending = self.1.clone();
        pending.fetch_add(1, SeqCst);
        let counted = move || {
            work();
            pending.fetch_sub(1, SeqCst);
        };
        self.0.send(Box::new(counted)).unwrap();
    }

    fn mark(&self) -> Arc<Once> {
        let mark = Arc::new(Once::new());
        let reached = mark.clone();
        self.0.send(Box::new(move || reached.call_once(|| {}))).unwrap();
        mark
    }

    fn copy(&self, to: *mut u8, from: *const u8, bytes: usize) -> Result<()> {
        let (to, from) = (to as usize, from as usize);
        self.push(move || unsafe { (to as *mut u8).copy_from(from as *const u8, bytes) });
        Ok(())
    }
}

fn wait(mark: &Once) {
    while !mark.is_completed() {
        std::thread::sleep(std::time::Duration::from_micros(50));
    }
}

struct Old {
    queues: Mutex<Vec<Weak<Queue>>>,
}

type Event = Mutex<Option<Arc<Once>>>;

thread_local!(static CURRENT: std::cell::Cell<usize> = const { std::cell::Cell::new(0) });

unsafe extern "C" {
    fn malloc(bytes: usize) -> *mut u8;
    fn free(block: *mut u8);
}

unsafe impl Device for Old {
    const HOST_MEMORY: bool = false;

    fn count() -> Result<usize> {
        Ok(2)
    }
    fn describe(id: usize) -> Result<String> {
        Ok(format!("old number {id}"))
    }
    fn set_current(id: usize) -> Result<()> {
        CURRENT.set(id);
        Ok(())
    }
    fn current() -> Result<usize> {
        Ok(CURRENT.get())
    }
    fn open(_: usize) -> Result<Self> {
        Ok(Self { queues: Mutex::default() })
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

unsafe impl PinnedMemory for Old {
    fn allocate_pinned(&self, bytes: NonZeroUsize) -> Result<*mut u8> {
        self.allocate(bytes)
    }
    unsafe fn deallocate_pinned(&self, block: *mut u8, bytes: usize) -> Result<()> {
        unsafe { self.deallocate(block, bytes) }
    }
}

unsafe impl Streams for Old {
    type Stream = Arc<Queue>;
    type Event = Event;

    fn create_stream(&self) -> Result<Arc<Queue>> {
        let (sender, receiver) = channel::<Box<dyn FnOnce() + Send>>();
        std::thread::spawn(move || receiver.into_iter().for_each(|work| work()));
        let stream = Arc::new(Queue(sender, Arc::default()));
        let mut queues = self.queues.lock().unwrap();
        queues.retain(|queue| queue.strong_count() > 0);
        queues.push(Arc::downgrade(&stream));
        Ok(stream)
    }
    fn create_event(&self) -> Result<Event> {
        Ok(Event::default())
    }
    fn synchronize(&self) -> Result<()> {
        let all = self.queues.lock().unwrap().clone();
        all.iter().filter_map(Weak::upgrade).try_for_each(|each| self.synchronize_stream(&each))
    }
    fn synchronize_stream(&self, stream: &Arc<Queue>) -> Result<()> {
        wait(&stream.mark());
        Ok(())
    }
    fn stream_is_done(&self, stream: &Arc<Queue>) -> Result<bool> {
        Ok(stream.1.load(SeqCst) == 0)
    }
    fn record_event(&self, event: &Event, stream: &Arc<Queue>) -> Result<()> {
        *event.lock().unwrap() = Some(stream.mark());
        Ok(())
    }
    fn synchronize_event(&self, event: &Event) -> Result<()> {
        let mark = event.lock().unwrap().clone();
        mark.inspect(|mark| wait(mark));
        Ok(())
    }
    fn event_is_done(&self, event: &Event) -> Result<bool> {
        Ok(event.lock().unwrap().as_ref().is_none_or(|mark| mark.is_completed()))
    }
    fn wait_event(&self, event: &Event, stream: &Arc<Queue>) -> Result<()> {
        if let Some(mark) = event.lock().unwrap().clone() {
            stream.push(move || wait(&mark));
        }
        Ok(())
    }
    unsafe fn copy_to_device_async(
        &self,
        to: *mut u8,
        from: *const u8,
        bytes: usize,
        stream: &Arc<Queue>,
    ) -> Result<()> {
        stream.copy(to, from, bytes)?;
        self.synchronize_stream(stream) // the host's memory may not be pinned
    }
    unsafe fn copy_to_host_async(
        &self,
        to: *mut u8,
        from: *const u8,
        bytes: usize,
        stream: &Arc<Queue>,
    ) -> Result<()> {
        unsafe { self.copy_to_device_async(to, from, bytes, stream) }
    }
    unsafe fn copy_within_async(
        &self,
        to: *mut u8,
        from: *const u8,
        bytes: usize,
        stream: &Arc<Queue>,
    ) -> Result<()> {
        stream.copy(to, from, bytes)
    }
}

/// Queued, and by way of scratch memory.
fn assign(context: Context, x: TensorRef<Untyped>, mut out: TensorMut) -> Result<()> {
    let _: &Old = context.device()?;
    assert!(x.is_contiguous() && out.is_contiguous() && x.strides().len() == out.strides().len());
    assert!(!context.as_raw().is_null() && !x.as_raw().is_null());
    let bytes = x.size() * x.dtype().size();
    let (middle, data) = (context.scratch(bytes)?, unsafe { out.allocate() }?);
    if bytes > 0 {
        let queue = context.stream::<Old>()?;
        queue.copy(middle, x.as_ptr().cast(), bytes)?;
        queue.copy(data.cast(), middle, bytes)?;
    }
    Ok(())
}

/// Fails with all that it was given.
macro_rules! echo {
    ($name:ident $(, $context:ty)?) => {
        fn $name(
            $(_: $context,)? a: bool, b: i32, c: i64, d: f32, e: f64, f: &str, g: Scalar, h: IntArray,
            i: DType, j: Layout, k: Place, l: Vec<bool>, m: &[i32], n: &[i64], o: &[f32], p: &[f64],
            q: Vec<&str>, r: Vec<Scalar>,
        ) -> Result<()> {
            let (IntArray(h), Layout(j)) = (h, j);
            let r: Vec<_> = r.iter().map(|each| (each.to_i64(), each.to_f32(), each.to_f64())).collect();
            let g = match g {
                Scalar::Bool(value) => format!("bool {value}"),
                Scalar::Int(value) => format!("int {value}"),
                Scalar::UInt(value) => format!("uint {value}"),
                Scalar::Float(value) => format!("float {value}"),
                _ => unreachable!(),
            };
            let text = format!("{a} {b} {c} {d} {e} {f} {g} {h:?} {i} {j} {k} {l:?} {m:?} {n:?} {o:?} {p:?} {q:?} {r:?}");
            let is_wanted = f == stringify!($name);
            if is_wanted { Err(Error::new(ErrorKind::OutOfRange, text)) } else { Ok(()) }
        }
    };
}
echo!(in_inference);
echo!(in_kernel, Context);

/// Each part's positive elements, times `factor`, and how many `extras` there are.
fn positives<T: Element + Default + PartialOrd + std::ops::Mul<Output = T>>(
    context: Context,
    parts: Vec<TensorRef<T>>,
    factor: Option<TensorRef>,
    extras: Option<Vec<TensorRef>>,
    outs: Vec<TensorMut<T>>,
    count: Option<TensorMut>,
) -> Result<()> {
    assert_ne!(context.random()?, context.random()?);
    let factor = factor.map(|it| Ok(it.typed::<T>()?.as_slice()?[0])).transpose()?;
    for (part, mut out) in parts.into_iter().zip(outs) {
        let kept = part.as_slice()?.iter().filter(|&&x| x > T::default());
        let kept: Vec<T> = kept.map(|&x| factor.map_or(x, |factor| x * factor)).collect();
        out.set_shape(&[kept.len() as i64])?;
        assert_eq!(
            (out.dtype(), out.size(), out.shape().len()),
            (T::DTYPE, kept.len(), part.shape().len())
        );
        out.zeroed()?.copy_from_slice(&kept);
    }
    if let Some(count) = count {
        count.typed::<u64>()?.zeroed()?[0] = extras.map_or(0, |extras| extras.len() as u64);
    }
    Ok(())
}

fn infer_positives(
    parts: Vec<MetaRef>,
    _: Option<MetaRef>,
    extras: Option<Vec<MetaRef>>,
    outs: Vec<MetaMut>,
    mut count: MetaMut,
) -> Result<()> {
    outs.into_iter().try_for_each(|mut out| out.set(parts[0].dtype(), &[-1]))?;
    if extras.is_some() { count.set(DType::UINT64, &[]) } else { Ok(()) }
}

fn same(_: Context, x: TensorRef, out: TensorMut) -> Result<()> {
    unsafe { sys::PD_TensorShareDataWith(out.into_raw(), x.as_raw(), std::ptr::null_mut()) };
    Ok(())
}

fn generic<P, Q>(plugin: &mut Plugin, inference: impl InferenceFn<P>, kernel: impl KernelFn<Q>) {
    plugin.elementwise_op("old_rust_same(Tensor x) -> (Tensor out)", inference);
    plugin.kernels("old_rust_same", [Kernel::new(DType::UNDEFINED, kernel).strided().on("cpu")]);
}

fn init(plugin: &mut Plugin) -> Result<()> {
    let options: DeviceOptions<Old> = plugin.device::<Old>("old_rust");
    options.streams().pinned_memory();
    assert!(unsafe { (*(*plugin.as_raw()).interface).create_stream.is_some() });
    plugin.kernels("assign", [Kernel::new(DType::FLOAT32, assign)]);

    plugin.op(
        "old_rust_echo(bool a, int b, int64 c, float d, double e, str f, Scalar g, IntArray h, \
         DataType i, DataLayout j, Place k, bool[] l, int[] m, int64[] n, float[] o, double[] p, \
         str[] q, Scalar[] r) -> ()",
        in_inference,
    );
    plugin.kernels("old_rust_echo", [Kernel::new(DType::UNDEFINED, in_kernel).on("cpu")]);

    plugin.op(
        "old_rust_positives(Tensor[] parts, Tensor? factor, Tensor[]? extras) \
         -> (Tensor[] outs, Tensor? count)",
        infer_positives,
    );
    let [single, whole] = for_types!(T in [f32, i64] => positives::<T>);
    let kernels = [single.input(1, DType::FLOAT32), whole.input(1, DType::INT64)];
    plugin.kernels("old_rust_positives", kernels.map(|kernel| kernel.on("cpu")));

    generic(plugin, |x: MetaRef, mut out: MetaMut| out.set(x.dtype(), x.shape()), same);
    Ok(())
}

pdplug::export_plugin!(c"old_rust", c"1.0", init);
