//! Calling kernels. The crate's root exports all that is public here.

pub(crate) mod arguments;
pub(crate) mod borrow;
pub(crate) mod catalog;
pub(crate) mod communicator;
pub(crate) mod convert;
mod factory;
pub(crate) mod op;
pub(crate) mod place;
pub(crate) mod program;
mod recording;
pub(crate) mod report;
pub(crate) mod stream;
pub(crate) mod tensor;
pub(crate) mod timestamp;
pub(crate) mod value;
mod views;
