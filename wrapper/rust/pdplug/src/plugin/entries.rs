//! Calling a plain Rust function with the arguments of a C context.

use super::Context;
use super::context::KernelCall;
use super::meta::InferenceCall;
use super::parameters::{Declared, Parameter, Role};
use crate::Result;

pub trait Function<Call, Parameters>: Copy + Send + Sync + 'static {
    const PARAMETERS: &'static [Declared];

    /// # Safety
    ///
    /// It is the only function to decode this call.
    unsafe fn run(self, call: &Call) -> Result<()>;
}

/// A function that can be a kernel or a composite. It takes a [`Context`], then up to 32 inputs,
/// attributes and outputs, and returns `Result<()>`. It may run on several threads at once.
///
/// | In the signature | Parameter |
/// |---|---|
/// | `Tensor` | [`TensorRef`](super::TensorRef), or [`TensorMut`](super::TensorMut) for an output |
/// | `Tensor?`, `Tensor[]`, `Tensor[]?` | An `Option`, a `Vec`, or an `Option<Vec>` of that |
/// | `Tensor!` | [`TensorInOut`](super::TensorInOut) |
/// | `bool`, `int`, `int64`, `float`, `double`, `str` | `bool`, `i32`, `i64`, `f32`, `f64`, `&str` |
/// | `int[]`, `int64[]`, `float[]`, `double[]` | A slice |
/// | `bool[]`, `str[]`, `Scalar[]` | A `Vec` |
/// | `Scalar`, `IntArray` | [`Scalar`](super::Scalar), [`IntArray`](super::IntArray) |
/// | `DataType`, `DataLayout`, `Place` | [`DType`](crate::DType), [`Layout`](super::Layout), [`Place`](crate::Place) |
///
/// Its arguments cannot outlive the call:
///
/// ```compile_fail
/// # use pdplug::{DType, Result, plugin::*};
/// fn keep(_: Context, x: TensorRef<'static, f32>) -> Result<()> { Ok(()) }
/// Kernel::new(DType::FLOAT32, keep);
/// ```
#[diagnostic::on_unimplemented(
    message = "this function cannot be a kernel",
    note = "a kernel takes a Context, then the types that KernelFn lists, and returns Result<()>"
)]
pub trait KernelFn<Parameters>: Function<KernelCall, Parameters> {}
impl<Parameters, F: Function<KernelCall, Parameters>> KernelFn<Parameters> for F {}

/// A function that can be an op's shape inference. It takes what the op's kernels take, without the
/// context, with [`MetaRef`](super::MetaRef) for each input and [`MetaMut`](super::MetaMut) for each
/// output. It checks the inputs, their dtypes too, and describes the outputs.
#[diagnostic::on_unimplemented(
    message = "this function cannot be shape inference",
    note = "it takes MetaRef, attributes and MetaMut, and returns Result<()>"
)]
pub trait InferenceFn<Parameters>: Function<InferenceCall, Parameters> {}
impl<Parameters, F: Function<InferenceCall, Parameters>> InferenceFn<Parameters> for F {}

/// The function of type `F`. The C API has no room for a pointer of ours, so it must hold no data.
///
/// # Safety
///
/// A value of `F` has been registered, of which this is a copy.
pub(super) unsafe fn registered<F: Copy>() -> F {
    const { assert!(size_of::<F>() == 0, "give a function by its name, or a closure with no captures") };
    // SAFETY: it has no bytes, and the caller's promise.
    unsafe { std::mem::zeroed() }
}

/// The next index among the parameters of `role`.
#[inline]
fn next(counts: &mut [usize; 3], role: Role) -> usize {
    counts[role as usize] += 1;
    counts[role as usize] - 1
}

// The first bound on F names the parameters' types. The second makes it take any lifetime.
macro_rules! function {
    ($call:ty, [$($context:ident)?], $($type:ident)*) => {
        impl<F, $($type: Parameter<$call>),*> Function<$call, ($($type,)*)> for F
        where
            F: Copy + Send + Sync + 'static,
            F: Fn($($context<'_>,)? $($type),*) -> Result<()>,
            F: for<'a> Fn($($context<'a>,)? $($type::In<'a>),*) -> Result<()>,
        {
            const PARAMETERS: &'static [Declared] = &[$(
                Declared { role: $type::ROLE, kind: $type::KIND, is_written: $type::IS_WRITTEN }
            ),*];

            #[inline]
            #[allow(non_snake_case)]
            unsafe fn run(self, call: &$call) -> Result<()> {
                fn second_bound<'a, $($type),*>(
                    function: impl Fn($($context<'a>,)? $($type),*) -> Result<()>,
                    _call: &'a $call,
                    ($($type,)*): ($($type,)*),
                ) -> Result<()> {
                    function($($context(_call),)? $($type),*)
                }
                let counts = &mut [0; 3];
                // SAFETY: each index is decoded once.
                let arguments = unsafe { ($($type::decode(call, next(counts, $type::ROLE))?,)*) };
                second_bound::<$($type::In<'_>),*>(self, call, arguments)
            }
        }
    };
}

macro_rules! functions {
    () => {};
    ($first:ident $($rest:ident)*) => {
        function!(KernelCall, [Context], $first $($rest)*);
        function!(InferenceCall, [], $first $($rest)*);
        functions!($($rest)*);
    };
}

functions!(
    A0 A1 A2 A3 A4 A5 A6 A7 B0 B1 B2 B3 B4 B5 B6 B7 C0 C1 C2 C3 C4 C5 C6 C7 D0 D1 D2 D3 D4 D5 D6 D7
);
