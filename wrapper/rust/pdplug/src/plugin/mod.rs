//! Writing a plugin: a `cdylib` with a [`Device`], kernels, or both.
//!
//! ```
//! use pdplug::plugin::{Context, MetaMut, MetaRef, Plugin, TensorMut, TensorRef};
//! use pdplug::{Element, Result, for_types};
//!
//! fn square<T: Element + std::ops::Mul<Output = T>>(
//!     _: Context,
//!     x: TensorRef<T>,
//!     mut out: TensorMut<T>,
//! ) -> Result<()> {
//!     for (out, &x) in out.zeroed()?.iter_mut().zip(x.as_slice()?) {
//!         *out = x * x;
//!     }
//!     Ok(())
//! }
//!
//! fn like_input(x: MetaRef, mut out: MetaMut) -> Result<()> {
//!     out.set(x.dtype(), x.shape())
//! }
//!
//! fn init(plugin: &mut Plugin) -> Result<()> {
//!     plugin.elementwise_op("square(Tensor x) -> (Tensor out)", like_input);
//!     plugin.kernels("square", for_types!(T in [f32, f64] => square::<T>));
//!     Ok(())
//! }
//! pdplug::export_plugin!(c"squares", c"1.0", init);
//! ```
//!
//! An error or a panic in any function of a plugin fails the call that it served, with its message.
//! A panic while a block, a stream, an event, a graph or a communicator is freed only becomes the
//! thread's last error in C.

mod attributes;
mod callbacks;
mod composite;
mod context;
mod device;
mod device_options;
mod entries;
mod extension_callbacks;
mod extensions;
mod kernel;
mod meta;
mod parameters;
mod registry;
mod tensors;

pub use attributes::{IntArray, Layout, Scalar};
pub use context::Context;
pub use device::{Device, PinnedMemory, Streams};
pub use device_options::DeviceOptions;
pub use entries::{InferenceFn, KernelFn};
pub use extensions::{Collectives, Graphs, Message, Properties, StreamFailures, Timers};
pub use kernel::Kernel;
pub use meta::{MetaMut, MetaRef};
#[doc(hidden)]
pub use registry::run_init;
pub use registry::{Arithmetic, OpFlag, Plugin};
pub use tensors::{TensorInOut, TensorMut, TensorRef, Untyped};

/// Defines a plugin's entry point. Write it once, in a `cdylib`.
///
/// The name and the version are `&'static CStr`, and `init` is a `fn(&mut Plugin) -> Result<()>`.
/// If that fails, the plugin is refused with its message.
#[macro_export]
macro_rules! export_plugin {
    ($name:expr, $version:expr, $init:expr $(,)?) => {
        #[cfg(panic = "abort")]
        ::core::compile_error!("a plugin needs panic = \"unwind\", or a panic would end its host");

        const _: () = {
            unsafe extern "C" fn pdplug_init(params: *mut $crate::sys::CustomRuntimeParams) {
                let init = |plugin: &mut $crate::plugin::Plugin| $init(plugin);
                // SAFETY: the host calls this, with its parameters.
                unsafe { $crate::plugin::run_init(params, init) }
            }
            $crate::sys::plugin!($name, $version, pdplug_init);
        };
    };
}

/// An array with a [`Kernel`] for each element type: `for_types!(T in [f32, f64] => add::<T>)`.
#[macro_export]
macro_rules! for_types {
    ($name:ident in [$($type:ty),+ $(,)?] => $function:expr) => {
        [$({
            type $name = $type;
            $crate::plugin::Kernel::new(<$name as $crate::Element>::DTYPE, $function)
        }),+]
    };
}
