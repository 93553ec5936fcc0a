//! Composites, for the plugin's device and for two others.

use crate::kernels::{alike, like_both};
use pdplug::plugin::{
    Context, Kernel, MetaMut, MetaRef, Plugin, TensorInOut, TensorMut, TensorRef,
};
use pdplug::{DType, Op, Result};

fn cube(context: Context, x: TensorRef, mut out: TensorMut) -> Result<()> {
    let multiply = Op::new("multiply");
    let [square] = context.call(&multiply, &[&x, &x])?;
    context.call_into(&multiply, &[&square, &x], &mut [&mut out])
}

fn cube_grad(
    context: Context,
    x: TensorRef,
    out_grad: TensorRef,
    mut out: TensorMut,
) -> Result<()> {
    let multiply = Op::new("multiply");
    let full = Op::new("full").attr("shape", x.shape()).attr("value", 3).attr("dtype", x.dtype());
    let [three] = context.call(&full, &[])?;
    let [square] = context.call(&multiply, &[&x, &x])?;
    let [slope] = context.call(&multiply, &[&three, &square])?;
    context.call_into(&multiply, &[&slope, &out_grad], &mut [&mut out])
}

/// The total becomes `(total + x) * x`.
fn grow(context: Context, mut total: TensorInOut, x: TensorRef) -> Result<()> {
    let [sum] = context.call(&Op::new("add"), &[&total, &x])?;
    context.call_into(&Op::new("multiply"), &[&sum, &x], &mut [&mut total])
}

fn like(x: MetaRef, mut out: MetaMut) -> Result<()> {
    out.set(x.dtype(), x.shape())
}

pub fn declare(plugin: &mut Plugin) {
    plugin.elementwise_op("cube(Tensor x) -> (Tensor out)", like);
    plugin.op("cube_grad(Tensor x, Tensor out_grad) -> (Tensor x_grad)", like_both);
    plugin.gradient("cube", "cube_grad");
    plugin.op("grow(Tensor! total, Tensor x) -> ()", alike);
    for (op, needs, composite) in [
        ("cube", "multiply", Kernel::new(DType::FLOAT32, cube)),
        ("cube_grad", "full multiply", Kernel::new(DType::FLOAT32, cube_grad)),
        ("grow", "add multiply", Kernel::new(DType::FLOAT32, grow)),
    ] {
        let all = [composite.clone().on("cpu"), composite.clone().on("sim"), composite];
        plugin.composites(op, needs, all);
    }
}
