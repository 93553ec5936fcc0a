//! A whole plugin in Rust: the device "rusty", kernels for `add` and `relu`, and an op of its own.
//!
//!   cargo build --release

use pdplug::plugin::{Context, Device, MetaMut, MetaRef, Plugin, TensorMut, TensorRef};
use pdplug::{Element, Error, ErrorKind, Result, for_types};
use std::alloc::{self, Layout};
use std::num::NonZeroUsize;
use std::ops::{Add, Mul};

/// Call your driver here.
struct Rusty;

fn layout(bytes: usize) -> Result<Layout> {
    Layout::from_size_align(bytes, 64).map_err(|_| Error::new(ErrorKind::OutOfMemory, "too large"))
}

// SAFETY: the blocks are the Rust allocator's, and the copies are plain ones.
unsafe impl Device for Rusty {
    const HOST_MEMORY: bool = true;

    fn open(_id: usize) -> Result<Self> {
        Ok(Rusty)
    }

    fn allocate(&self, bytes: NonZeroUsize) -> Result<*mut u8> {
        Ok(unsafe { alloc::alloc(layout(bytes.get())?) })
    }

    unsafe fn deallocate(&self, block: *mut u8, bytes: usize) -> Result<()> {
        unsafe { alloc::dealloc(block, layout(bytes)?) };
        Ok(())
    }

    unsafe fn copy_to_device(&self, to: *mut u8, from: *const u8, bytes: usize) -> Result<()> {
        unsafe { self.copy_within(to, from, bytes) }
    }

    unsafe fn copy_to_host(&self, to: *mut u8, from: *const u8, bytes: usize) -> Result<()> {
        unsafe { self.copy_within(to, from, bytes) }
    }

    unsafe fn copy_within(&self, to: *mut u8, from: *const u8, bytes: usize) -> Result<()> {
        unsafe { to.copy_from_nonoverlapping(from, bytes) };
        Ok(())
    }
}

trait Float: Element + From<f32> + PartialOrd + Add<Output = Self> + Mul<Output = Self> {}
impl Float for f32 {}
impl Float for f64 {}

/// The host has checked the dtypes, made the inputs dense and set the output's shape.
fn scaled_add<T: Float>(
    _: Context,
    x: TensorRef<T>,
    y: TensorRef<T>,
    a: f32,
    mut out: TensorMut<T>,
) -> Result<()> {
    if x.shape() != y.shape() {
        return Err(Error::new(ErrorKind::Unsupported, "broadcasting is left to the CPU"));
    }
    for ((out, &x), &y) in out.zeroed()?.iter_mut().zip(x.as_slice()?).zip(y.as_slice()?) {
        *out = T::from(a) * x + y;
    }
    Ok(())
}

fn add<T: Float>(on: Context, x: TensorRef<T>, y: TensorRef<T>, out: TensorMut<T>) -> Result<()> {
    scaled_add(on, x, y, 1.0, out)
}

fn relu<T: Float>(_: Context, x: TensorRef<T>, mut out: TensorMut<T>) -> Result<()> {
    let zero = T::from(0.0);
    for (out, &x) in out.zeroed()?.iter_mut().zip(x.as_slice()?) {
        *out = if x < zero { zero } else { x };
    }
    Ok(())
}

fn infer_scaled_add(x: MetaRef, y: MetaRef, _a: f32, mut out: MetaMut) -> Result<()> {
    let (first, second) = ((x.dtype(), x.shape()), (y.dtype(), y.shape()));
    if first != second {
        let message = format!("x is {first:?}, but y is {second:?}");
        return Err(Error::new(ErrorKind::InvalidArgument, message));
    }
    out.set(x.dtype(), x.shape())
}

fn init(plugin: &mut Plugin) -> Result<()> {
    plugin.device::<Rusty>("rusty");
    plugin.kernels("add", for_types!(T in [f32, f64] => add::<T>));
    plugin.kernels("relu", for_types!(T in [f32, f64] => relu::<T>));

    plugin.elementwise_op(
        "scaled_add(Tensor x, Tensor y, float a = 1) -> (Tensor out)",
        infer_scaled_add,
    );
    let kernels = for_types!(T in [f32, f64] => scaled_add::<T>);
    // Those for the CPU are the reference for `pdplug check`, and the fallback of other devices.
    plugin.kernels("scaled_add", kernels.clone().map(|kernel| kernel.on("cpu")));
    plugin.kernels("scaled_add", kernels);
    Ok(())
}

pdplug::export_plugin!(c"rusty", c"1.0", init);
