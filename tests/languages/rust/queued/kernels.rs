//! Kernels for float32. Each of the plugin's own ops has one for the CPU, as the check's reference.

use crate::device::Queued;
use crate::queue::{Mark, Span, to_bytes, to_floats};
use pdplug::plugin::{
    Context, Kernel, MetaMut, MetaRef, OpFlag, Plugin, TensorInOut, TensorMut, TensorRef,
};
use pdplug::{DType, Error, ErrorKind, Result};
use std::sync::LazyLock;

type In<'a> = TensorRef<'a, f32>;
type Out<'a> = TensorMut<'a, f32>;

/// Queued work can wait for this, until the op `open_gate` is called.
static GATE: LazyLock<Mark> = LazyLock::new(Mark::default);

fn queue_map(
    context: Context,
    [x, y, out]: [*const f32; 3],
    count: usize,
    function: fn(f32, f32) -> f32,
) -> Result<()> {
    let [x, y, out] = [x, y, out].map(|data| Span::new(data, 4 * count));
    context.stream::<Queued>()?.push(move || {
        let pairs = to_floats(&x.read()).into_iter().zip(to_floats(&y.read()));
        out.write(&to_bytes(pairs.map(|(x, y)| function(x, y))))
    })
}

fn binary(
    context: Context,
    x: In,
    y: In,
    mut out: Out,
    function: fn(f32, f32) -> f32,
) -> Result<()> {
    if x.shape() != y.shape() {
        return Err(Error::new(ErrorKind::Unsupported, "it does not broadcast"));
    }
    let out = unsafe { out.allocate() }?;
    queue_map(context, [x.as_ptr(), y.as_ptr(), out], x.size(), function)
}

macro_rules! binary {
    ($function:expr) => {
        Kernel::new(DType::FLOAT32, |context: Context, x: In, y: In, out: Out| {
            binary(context, x, y, out, $function)
        })
    };
}

fn gain_on_cpu(_: Context, x: In, y: In, mut out: Out) -> Result<()> {
    for ((out, x), y) in out.zeroed()?.iter_mut().zip(x.as_slice()?).zip(y.as_slice()?) {
        *out = (x + y) * y;
    }
    Ok(())
}

fn accumulate(context: Context, mut total: TensorInOut<f32>, x: In) -> Result<()> {
    let total = total.as_mut_ptr();
    queue_map(context, [total, x.as_ptr(), total], x.size(), |a, b| a + b)
}

fn accumulate_on_cpu(_: Context, total: TensorInOut, x: In) -> Result<()> {
    let mut total = total.typed::<f32>()?;
    total.as_mut_slice()?.iter_mut().zip(x.as_slice()?).for_each(|(total, x)| *total += x);
    Ok(())
}

fn hold(context: Context, _: bool) -> Result<()> {
    context.stream::<Queued>()?.push(|| {
        GATE.wait();
        Ok(())
    })
}

fn spoil(context: Context, _: TensorInOut) -> Result<()> {
    context.stream::<Queued>()?.push(|| Err(Error::new(ErrorKind::Device, "spoiled")))
}

pub fn alike(x: MetaRef, y: MetaRef) -> Result<()> {
    if (x.dtype(), x.shape()) == (y.dtype(), y.shape()) {
        return Ok(());
    }
    Err(Error::new(ErrorKind::InvalidArgument, "the tensors differ in dtype or shape"))
}

pub fn like_both(x: MetaRef, y: MetaRef, mut out: MetaMut) -> Result<()> {
    alike(x.clone(), y)?;
    out.set(x.dtype(), x.shape())
}

pub fn declare(plugin: &mut Plugin) {
    let (float, any) = (DType::FLOAT32, DType::UNDEFINED);
    plugin.kernels("add", [binary!(|a, b| a + b)]);
    plugin.kernels("multiply", [binary!(|a, b| a * b)]);

    // These come before their op, which `Plugin` allows.
    plugin.pattern("multiply(add(x, y), y) -> gain(x, y)");
    plugin.serves("gain", "aten::hypot");
    let flags = [OpFlag::PureInference, OpFlag::UpdatesInPlace];
    plugin.op_with("gain(Tensor x, Tensor y) -> (Tensor out)", like_both, &flags);
    plugin
        .kernels("gain", [binary!(|a, b| (a + b) * b), Kernel::new(float, gain_on_cpu).on("cpu")]);

    plugin.op("accumulate(Tensor! total, Tensor x) -> ()", alike);
    let on_cpu = Kernel::new(float, accumulate_on_cpu).on("cpu");
    plugin.kernels("accumulate", [Kernel::new(float, accumulate), on_cpu]);

    // `pdplug check` would call these, and they fail or hang on purpose.
    if std::env::var_os("QUEUED_FAULTS").is_some() {
        let open_gate = |_: Context, _: bool| {
            GATE.reach();
            Ok(())
        };
        plugin.op("hold(bool unused = false) -> ()", |_: bool| Ok(()));
        plugin.kernels("hold", [Kernel::new(any, hold)]);
        plugin.op("open_gate(bool unused = false) -> ()", |_: bool| Ok(()));
        plugin.kernels("open_gate", [Kernel::new(any, open_gate).on("cpu")]);
        plugin.op("spoil(Tensor! x) -> ()", |_: MetaRef| Ok(()));
        plugin.kernels("spoil", [Kernel::new(any, spoil)]);
    }
}
