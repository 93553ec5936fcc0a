//! Two devices, each of whose methods is a point of failure. Their work is done at once.

use crate::reach;
use pdplug::Result;
use pdplug::plugin::{Device, PinnedMemory, Streams};
use std::num::NonZeroUsize;

pub struct Probe(pub usize);

/// A stream or an event. It has no size, which its handle must not show.
pub struct Token;

impl Drop for Token {
    fn drop(&mut self) {
        reach("drop").unwrap();
    }
}

unsafe extern "C" {
    safe fn malloc(bytes: usize) -> *mut u8;
    fn free(block: *mut u8);
}

unsafe impl Device for Probe {
    const HOST_MEMORY: bool = true;

    fn count() -> Result<usize> {
        reach("count").map(|()| 2)
    }
    fn describe(id: usize) -> Result<String> {
        reach("describe").map(|()| format!("{id} {}", "€".repeat(200)))
    }
    fn set_current(_: usize) -> Result<()> {
        reach("set_current")
    }
    fn current() -> Result<usize> {
        reach("current").map(|()| 0)
    }
    fn open(id: usize) -> Result<Self> {
        reach("open").map(|()| Self(id))
    }
    fn allocate(&self, bytes: NonZeroUsize) -> Result<*mut u8> {
        reach("allocate").map(|()| malloc(bytes.get()))
    }
    unsafe fn deallocate(&self, block: *mut u8, _: usize) -> Result<()> {
        unsafe { free(block) };
        reach("deallocate")
    }
    unsafe fn copy_to_device(&self, to: *mut u8, from: *const u8, bytes: usize) -> Result<()> {
        reach("copy_to_device").map(|()| unsafe { to.copy_from(from, bytes) })
    }
    unsafe fn copy_to_host(&self, to: *mut u8, from: *const u8, bytes: usize) -> Result<()> {
        reach("copy_to_host").map(|()| unsafe { to.copy_from(from, bytes) })
    }
    unsafe fn copy_within(&self, to: *mut u8, from: *const u8, bytes: usize) -> Result<()> {
        reach("copy_within").map(|()| unsafe { to.copy_from(from, bytes) })
    }
}

unsafe impl PinnedMemory for Probe {
    fn allocate_pinned(&self, bytes: NonZeroUsize) -> Result<*mut u8> {
        reach("allocate_pinned").map(|()| malloc(bytes.get()))
    }
    unsafe fn deallocate_pinned(&self, block: *mut u8, bytes: usize) -> Result<()> {
        unsafe { self.deallocate(block, bytes) }
    }
}

unsafe impl Streams for Probe {
    type Stream = Token;
    type Event = Token;

    fn create_stream(&self) -> Result<Token> {
        reach("create_stream").map(|()| Token)
    }
    fn create_event(&self) -> Result<Token> {
        reach("create_event").map(|()| Token)
    }
    fn synchronize(&self) -> Result<()> {
        reach("synchronize")
    }
    fn synchronize_stream(&self, _: &Token) -> Result<()> {
        reach("synchronize_stream")
    }
    fn stream_is_done(&self, _: &Token) -> Result<bool> {
        reach("stream_is_done").map(|()| true)
    }
    fn record_event(&self, _: &Token, _: &Token) -> Result<()> {
        reach("record_event")
    }
    fn synchronize_event(&self, _: &Token) -> Result<()> {
        reach("synchronize_event")
    }
    fn event_is_done(&self, _: &Token) -> Result<bool> {
        reach("event_is_done").map(|()| true)
    }
}
