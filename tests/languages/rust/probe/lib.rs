//! A plugin that fails on request, and whose kernels try what safe code must not get away with.

mod composites;
mod device;
mod kernels;

use pdplug::plugin::{Arithmetic, Kernel, MetaRef, Plugin};
use pdplug::{DType, Error, ErrorKind, Result};
use std::sync::Mutex;

/// "POINT:HOW", for the next time that the point is reached.
static PLAN: Mutex<Option<String>> = Mutex::new(None);

/// A panic's payload that panics with another like it when it is dropped.
struct Bomb;

impl Drop for Bomb {
    fn drop(&mut self) {
        std::panic::panic_any(Bomb);
    }
}

fn reach(point: &str) -> Result<()> {
    let plan = PLAN.lock().unwrap().take_if(|plan| plan.split(':').next() == Some(point));
    match plan.as_deref().and_then(|plan| plan.split(':').nth(1)) {
        None => Ok(()),
        Some("panic") => panic!("at {point}\0é"),
        Some("literal") => panic!("a literal"),
        Some("bomb") => std::panic::panic_any(Bomb),
        Some("full") => Err(Error::new(ErrorKind::OutOfMemory, "full")),
        Some(_) => Err(Error::new(ErrorKind::OutOfRange, format!("error at {point}"))),
    }
}

fn init(plugin: &mut Plugin) -> Result<()> {
    std::panic::set_hook(Box::new(|_| {}));
    *PLAN.lock().unwrap() = std::env::var("PROBE_PLAN").ok();
    reach("init")?;
    let device = plugin.device::<device::Probe>("probe");
    let forgets_streams = reach("forgets_streams").is_err();
    if !forgets_streams {
        device.streams().pinned_memory();
    }
    plugin.arithmetic(Arithmetic::FlushSubnormals);
    plugin.arithmetic(Arithmetic::ApproximateFunctions);
    kernels::declare(plugin);
    composites::declare(plugin);
    if forgets_streams {
        plugin.kernels("add", [Kernel::new(DType::FLOAT32, kernels::asks_for_its_stream)]);
    }
    if reach("two_devices").is_err() {
        plugin.device::<device::Probe>("other");
    }
    if reach("no_such_input").is_err() {
        plugin.kernels("relu", [Kernel::new(DType::INT8, kernels::lazy).input(1, DType::INT8)]);
    }
    if reach("not_written").is_err() {
        plugin.op("peek(Tensor x, Tensor! y) -> ()", |_: MetaRef, _: MetaRef| Ok(()));
        plugin.kernels("peek", [Kernel::new(DType::INT32, composites::clear)]);
    }
    if reach("cast_in_composite").is_err() {
        let composite = Kernel::new(DType::INT8, kernels::lazy).input(0, DType::INT8);
        plugin.composites("relu", "", [composite]);
    }
    Ok(())
}

pdplug::export_plugin!(c"probe", c"0", init);
