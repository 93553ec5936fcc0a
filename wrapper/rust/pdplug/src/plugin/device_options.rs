//! Declaring the optional parts of a device.

use super::{
    Collectives, Device, Graphs, PinnedMemory, Plugin, Properties, StreamFailures, Streams, Timers,
    callbacks, extension_callbacks,
};
use crate::ffi::sized;
use crate::sys::{self, PD_DeviceExtension};
use std::fmt;
use std::marker::PhantomData;

/// The optional parts of a device, from [`Plugin::device`]. Each part is one trait, so a device has
/// all of its methods or none. A part that needs [`streams`](Self::streams) declares them too.
pub struct DeviceOptions<'a, D> {
    plugin: &'a mut Plugin,
    extension: PD_DeviceExtension,
    _device: PhantomData<D>,
}

impl<D> fmt::Debug for DeviceOptions<'_, D> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_tuple("DeviceOptions").field(&self.plugin).finish()
    }
}

impl<'a, D: Device> DeviceOptions<'a, D> {
    pub(super) fn new(plugin: &'a mut Plugin) -> Self {
        callbacks::fill::<D>(plugin.table());
        let options = Self { plugin, extension: sized!(PD_DeviceExtension), _device: PhantomData };
        options.extend(callbacks::fill_description::<D>)
    }

    fn extend(mut self, fill: fn(&mut PD_DeviceExtension)) -> Self {
        fill(&mut self.extension);
        // SAFETY: the host copies it, in place of the one before.
        unsafe { sys::PD_RegisterDeviceExtension(&self.extension) };
        self
    }

    /// The device queues its work on streams.
    pub fn streams(self) -> Self
    where
        D: Streams,
    {
        callbacks::fill_streams::<D>(self.plugin.table());
        self.plugin.devices.iter_mut().for_each(|device| device.allows_slices = false);
        self
    }

    /// The device provides pinned host memory.
    pub fn pinned_memory(self) -> Self
    where
        D: PinnedMemory,
    {
        callbacks::fill_pinned::<D>(self.plugin.table());
        self
    }

    /// The device describes its hardware and its dtypes.
    pub fn properties(self) -> Self
    where
        D: Properties,
    {
        self.extend(extension_callbacks::fill_properties::<D>)
    }

    /// The device reports a stream's failures without a wait.
    pub fn stream_failures(self) -> Self
    where
        D: StreamFailures,
    {
        self.streams().extend(extension_callbacks::fill_stream_failures::<D>)
    }

    /// The device has timers.
    pub fn timers(self) -> Self
    where
        D: Timers,
    {
        self.streams().extend(extension_callbacks::fill_timers::<D>)
    }

    /// The device has native graphs.
    pub fn graphs(self) -> Self
    where
        D: Graphs,
    {
        self.streams().extend(extension_callbacks::fill_graphs::<D>)
    }

    /// The device has collectives.
    pub fn collectives(self) -> Self
    where
        D: Collectives,
    {
        self.streams().extend(extension_callbacks::fill_collectives::<D>)
    }
}
