//! Composites, and a kernel, that try what safe code must not get away with.

use pdplug::plugin::{
    Context, Kernel, MetaMut, MetaRef, Plugin, TensorInOut, TensorMut, TensorRef,
};
use pdplug::{DType, Op, Result, Tensor};
use std::sync::OnceLock;

static OWNED: OnceLock<Tensor> = OnceLock::new();

fn attempt(context: Context, x: TensorRef<i32>, how: &str, mut out: TensorMut<i32>) -> Result<()> {
    let assign = Op::new("assign");
    match how {
        "slice" => x.as_slice().map(drop),
        "make" => Tensor::from_slice(&[1], &[1]).map(drop),
        "plain_call" => assign.call(&[&x]).map(drop),
        "owned_input" => context.call_into(&assign, &[&OWNED.get()], &mut [&mut out]),
        "owned_output" => context.call_into(&assign, &[&x], &mut [&mut None::<Tensor>]),
        "write_input" => context.call_into(&Op::new("clear"), &[&x], &mut []),
        "wrong_shape" => context.call_into(&Op::new("concat"), &[&[x, x]], &mut [&mut out]),
        "nothing" => Ok(()),
        "panic" => panic!("in a composite"),
        _ => context.call_into(&assign, &[&x], &mut [&mut out]),
    }
}

fn infer(x: MetaRef, how: &str, mut out: MetaMut) -> Result<()> {
    if how == "make_in_inference" {
        Tensor::from_slice(&[1], &[1])?;
    }
    out.set(x.dtype(), x.shape())
}

/// A kernel may make a `Tensor`, even when a composite has called it.
pub fn clear(_: Context, mut x: TensorInOut<i32>) -> Result<()> {
    let _ = OWNED.set(Tensor::from_slice(&[1], &[1])?);
    x.as_mut_slice().map(|x| x.fill(0))
}

pub fn declare(plugin: &mut Plugin) {
    let function = Kernel::new(DType::INT32, attempt).on("cpu");
    plugin.op("as_composite(Tensor x, str how) -> (Tensor out)", infer);
    plugin.composites("as_composite", "assign", [function.clone()]);
    plugin.op("as_kernel(Tensor x, str how) -> (Tensor out)", infer);
    plugin.kernels("as_kernel", [function]);

    let through =
        |context: Context, x: TensorInOut| context.call_into(&Op::new("clear"), &[&x], &mut []);
    plugin.op("clear(Tensor! x) -> ()", |_: MetaRef| Ok(()));
    plugin.kernels("clear", [Kernel::new(DType::INT32, clear).on("cpu")]);
    plugin.op("clear_through(Tensor! x) -> ()", |_: MetaRef| Ok(()));
    plugin.composites("clear_through", "clear", [Kernel::new(DType::INT32, through).on("cpu")]);
}
