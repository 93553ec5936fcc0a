//! The device "rust". Its `add` and its download panic for 101 elements.

use pdplug::plugin::{Context, Device, Kernel, Plugin, TensorMut, TensorRef};
use pdplug::{Element, Result};
use std::alloc::{self, Layout};
use std::num::NonZeroUsize;

struct Panicky;

fn layout(bytes: usize) -> Layout {
    Layout::from_size_align(bytes, 64).unwrap()
}

// SAFETY: the blocks are the Rust allocator's, and the copies are plain ones.
unsafe impl Device for Panicky {
    const HOST_MEMORY: bool = true;

    fn open(_id: usize) -> Result<Self> {
        Ok(Panicky)
    }

    fn allocate(&self, bytes: NonZeroUsize) -> Result<*mut u8> {
        Ok(unsafe { alloc::alloc(layout(bytes.get())) })
    }

    unsafe fn deallocate(&self, block: *mut u8, bytes: usize) -> Result<()> {
        unsafe { alloc::dealloc(block, layout(bytes)) };
        Ok(())
    }

    unsafe fn copy_within(&self, to: *mut u8, from: *const u8, bytes: usize) -> Result<()> {
        unsafe { to.copy_from_nonoverlapping(from, bytes) };
        Ok(())
    }

    unsafe fn copy_to_device(&self, to: *mut u8, from: *const u8, bytes: usize) -> Result<()> {
        unsafe { self.copy_within(to, from, bytes) }
    }

    unsafe fn copy_to_host(&self, to: *mut u8, from: *const u8, bytes: usize) -> Result<()> {
        assert!(bytes != 101 * size_of::<f32>(), "the download of rust fails");
        unsafe { self.copy_within(to, from, bytes) }
    }
}

fn add(_: Context, x: TensorRef<f32>, y: TensorRef<f32>, mut out: TensorMut<f32>) -> Result<()> {
    assert!(x.as_slice()?.len() != 101, "the kernel of rust fails");
    for ((out, x), y) in out.zeroed()?.iter_mut().zip(x.as_slice()?).zip(y.as_slice()?) {
        *out = x + y;
    }
    Ok(())
}

fn init(plugin: &mut Plugin) -> Result<()> {
    std::panic::set_hook(Box::new(|_| {})); // or each panic would also be printed
    plugin.device::<Panicky>("rust");
    plugin.kernels("add", [Kernel::new(f32::DTYPE, add)]);
    Ok(())
}

pdplug::export_plugin!(c"rust", c"1.0", init);
