//! A plugin whose device has every optional group, and whose ops have composites and patterns.

mod collectives;
mod composites;
mod device;
mod kernels;
mod queue;

use pdplug::Result;
use pdplug::plugin::Plugin;

fn init(plugin: &mut Plugin) -> Result<()> {
    let device = plugin.device::<device::Queued>("queued").pinned_memory();
    device.properties().stream_failures().timers().graphs().collectives();
    kernels::declare(plugin);
    composites::declare(plugin);
    Ok(())
}

pdplug::export_plugin!(c"queued", c"0", init);
