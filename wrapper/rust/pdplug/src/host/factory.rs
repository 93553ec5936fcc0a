//! Making tensors on the host.

use crate::error::fail;
use crate::ffi::{checked, guard, link};
use crate::{DType, Element, ErrorKind, Result, Tensor, sys};
use std::ffi::c_void;
use std::ptr::{null, null_mut};

unsafe extern "C" fn release<Owner>(owner: *mut c_void) {
    // There is no call to fail, so a panic becomes the thread's last error.
    let _ = guard(ErrorKind::Internal, sys::PD_SetError, || {
        // SAFETY: this is the box of `adopt`, and the host releases it once.
        drop(unsafe { Box::from_raw(owner.cast::<Owner>()) });
        Ok(())
    });
}

/// The number of elements; `None` for a negative dim.
pub(super) fn count(shape: &[i64]) -> Option<usize> {
    shape.iter().try_fold(1_usize, |count, &dim| Some(count.saturating_mul(dim.try_into().ok()?)))
}

fn check_length(length: usize, shape: &[i64]) -> Result<()> {
    if count(shape) != Some(length) {
        fail!(InvalidArgument, "got {length} values for the shape {shape:?}");
    }
    Ok(())
}

/// # Safety
///
/// `values` gives memory that lasts until the owner is dropped, and is writable unless `flags` say
/// that it is not.
unsafe fn adopt<T: Element, Owner: Send + 'static>(
    owner: Owner,
    values: impl FnOnce(&mut Owner) -> *const [T],
    shape: &[i64],
    flags: u32,
) -> Result<Tensor> {
    link()?;
    let owner = Box::into_raw(Box::new(owner));
    // SAFETY: the owner stays where it is, untouched, until the host or a failure here drops it.
    unsafe {
        let values = values(&mut *owner);
        let handle = check_length(values.len(), shape).and_then(|()| {
            checked!(PD_NewTensorFromMemory(
                null_mut(),
                T::DTYPE.0,
                shape.len() as i64,
                shape.as_ptr(),
                null(),
                values.cast_mut().cast(),
                flags,
                Some(release::<Owner>),
                owner.cast(),
            ))
        });
        Tensor::from_raw(handle.inspect_err(|_| drop(Box::from_raw(owner)))?)
    }
}

impl Tensor {
    /// `fill` gets the address and the size in bytes, and must write them all.
    fn filled(dtype: DType, shape: &[i64], fill: impl FnOnce(*mut u8, usize)) -> Result<Self> {
        link()?;
        let rank = shape.len() as i64;
        // SAFETY: the storage is new, and is filled before anyone else can see it.
        unsafe {
            let handle =
                checked!(PD_NewTensorOn(null_mut(), dtype.0, rank, shape.as_ptr(), null()));
            let tensor = Self::from_raw(handle?)?;
            // A recording of the CPU would take this for a temporary, and lose the values.
            super::recording::check_values(&tensor)?;
            if tensor.size() > 0 {
                let bytes = tensor.size() * sys::PD_DataTypeGetSize(dtype.0);
                fill(tensor.view().get().data.cast(), bytes);
            }
            Ok(tensor)
        }
    }

    /// Zeros on the host. The op `full` makes them on a device.
    pub fn zeros(dtype: DType, shape: &[i64]) -> Result<Self> {
        // SAFETY: the bytes are the new tensor's.
        Self::filled(dtype, shape, |data, bytes| unsafe { data.write_bytes(0, bytes) })
    }

    /// A copy of `values`, which are in row-major order, on the host.
    pub fn from_slice<T: Element>(values: &[T], shape: &[i64]) -> Result<Self> {
        check_length(values.len(), shape)?;
        // SAFETY: the bytes are the new tensor's, and `values` has as many.
        Self::filled(T::DTYPE, shape, |data, bytes| unsafe {
            data.copy_from_nonoverlapping(values.as_ptr().cast(), bytes);
        })
    }

    /// The same with no copy.
    pub fn from_vec<T: Element>(values: Vec<T>, shape: &[i64]) -> Result<Self> {
        // SAFETY: a vector's elements are writable, and last until it is dropped.
        unsafe { adopt(values, |values| &raw mut values[..], shape, 0) }
    }

    /// A read-only tensor on the memory of `owner`, such as a mapped file, with no copy. The owner
    /// is dropped, on any thread, once no tensor and no queued work needs it.
    ///
    /// ```
    /// use pdplug::{ErrorKind, Tensor};
    ///
    /// static WEIGHTS: [f32; 2] = [0.5, 2.0];
    /// let mut weights = Tensor::from_owner(&WEIGHTS, &[2])?;
    /// assert_eq!(weights.read::<f32>()?.as_ptr(), WEIGHTS.as_ptr());
    /// assert_eq!(weights.write::<f32>().unwrap_err().kind(), ErrorKind::ReadOnly);
    /// # Ok::<(), pdplug::Error>(())
    /// ```
    pub fn from_owner<T: Element>(
        owner: impl AsRef<[T]> + Send + 'static,
        shape: &[i64],
    ) -> Result<Self> {
        // SAFETY: the owner stays borrowed, in effect, until it is dropped.
        unsafe { adopt(owner, |owner| (*owner).as_ref(), shape, sys::PD_TENSOR_READ_ONLY) }
    }
}
