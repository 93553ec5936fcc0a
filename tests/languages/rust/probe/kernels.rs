use crate::device::Probe;
use crate::{PLAN, reach};
use pdplug::plugin::{Context, Kernel, MetaMut, MetaRef, Plugin, TensorMut, TensorRef};
use pdplug::{DType, Result, sys};

type In<'a> = TensorRef<'a, i32>;
type Out<'a> = TensorMut<'a, i32>;

fn plan(_: Context, plan: &str) -> Result<()> {
    *PLAN.lock().unwrap() = Some(plan.to_owned());
    Ok(())
}

fn like(x: MetaRef, mut out: MetaMut) -> Result<()> {
    reach("inference")?;
    out.set(x.dtype(), x.shape())
}

/// It claims to be elementwise and is not, so it shows whether the input changes under it.
fn reverse(_: Context, x: In, mut out: Out) -> Result<()> {
    let (x, out) = (x.as_slice()?, out.zeroed()?);
    out.iter_mut().zip(x.iter().rev()).for_each(|(out, x)| *out = *x);
    reach("kernel")
}

pub fn lazy(_: Context, _: In, _: Out) -> Result<()> {
    Ok(())
}

fn shrink(_: Context, _: In, mut out: Out) -> Result<()> {
    out.set_shape(&[1])?;
    out.zeroed().map(drop)
}

/// What a kernel in C may do: its result is on its input's storage.
fn alias(_: Context, x: In, out: Out) -> Result<()> {
    unsafe { sys::PD_TensorShareDataWith(out.into_raw(), x.as_raw(), std::ptr::null_mut()) };
    Ok(())
}

fn device_id(context: Context, _: In, mut out: Out) -> Result<()> {
    context.stream::<Probe>()?;
    let id = context.device::<Probe>()?.0 as i32;
    unsafe { out.allocate()?.write(id) };
    Ok(())
}

pub fn asks_for_its_stream(
    context: Context,
    _: TensorRef,
    _: TensorRef,
    _: TensorMut,
) -> Result<()> {
    context.stream::<Probe>().map(drop)
}

pub fn declare(plugin: &mut Plugin) {
    let int = DType::INT32;
    plugin.op("plan(str plan) -> ()", |_: &str| Ok(()));
    plugin.kernels("plan", [Kernel::new(DType::UNDEFINED, plan).on("cpu")]);
    for (name, kernel) in [
        ("reverse", Kernel::new(int, reverse)),
        ("reverse_any", Kernel::new(DType::UNDEFINED, reverse).strided()),
        ("lazy", Kernel::new(int, lazy)),
        ("shrink", Kernel::new(int, shrink)),
        ("alias", Kernel::new(int, alias)),
        ("device_id", Kernel::new(int, device_id)),
    ] {
        plugin.elementwise_op(&format!("{name}(Tensor x) -> (Tensor out)"), like);
        plugin.kernels(name, [kernel.clone().on("cpu"), kernel.clone().on("sim"), kernel]);
    }
    let first = |on: Context, x: Vec<In>, out: Out| reverse(on, x[0], out);
    let like_first = |x: Vec<MetaRef>, out: MetaMut| like(x[0].clone(), out);
    plugin.elementwise_op("reverse_first(Tensor[] x) -> (Tensor out)", like_first);
    plugin.kernels("reverse_first", [Kernel::new(int, first).on("cpu")]);
    // Its inference asks for an attribute that the op does not have.
    plugin.op("mistaken(Tensor x) -> (Tensor out)", |_: &str| unreachable!());
    plugin.kernels("mistaken", [Kernel::new(int, reverse).on("cpu")]);
}
