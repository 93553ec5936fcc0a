//! Call device kernels from Rust, or write a device and its kernels: see [`plugin`].
//!
//! ```
//! use pdplug::{DType, Op, Place, Tensor};
//!
//! let x = Tensor::from_slice(&[1.0_f32, 2.0, 3.0], &[3])?.to(Place::new("sim:0")?)?;
//! let squares = Op::new("multiply").call(&[&x, &x])?;
//! assert_eq!(squares.to(DType::INT32)?.to_vec::<i32>()?, [1, 4, 9]);
//! # Ok::<(), pdplug::Error>(())
//! ```
//!
//! A program links to libpdplug at its first use of it, as [`sys::link`] describes. This crate is
//! sound as long as the plugins that are loaded keep the C API's rules. Once queued work has
//! failed, the tensors that it was to write hold whatever the device left in them.
#![warn(missing_docs, missing_debug_implementations)]

mod dtype;
mod error;
mod ffi;
mod host;
pub mod plugin;
mod view;

pub use dtype::{Bool, DType, Element};
pub use error::{Error, ErrorKind, Result};
pub use host::arguments::{Input, Output};
pub use host::borrow::{Ref, RefMut};
pub use host::catalog::{PluginInfo, load_plugin};
pub use host::communicator::{Communicator, ReduceOp};
pub use host::convert::{MemoryFormat, To};
pub use host::op::{BoundOp, Op};
pub use host::place::{DeviceProperties, Place};
pub use host::program::{Program, ProgramStats, Recorder, Stage};
pub use host::report::{CompositeUse, composite_uses};
pub use host::stream::{Event, Stream};
pub use host::tensor::Tensor;
pub use host::timestamp::Timestamp;
pub use host::value::Value;
pub use pdplug_sys as sys;
