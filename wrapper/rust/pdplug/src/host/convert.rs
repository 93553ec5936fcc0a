//! Copying tensors between places, dtypes and memory formats, on the current streams.

use super::arguments::Borrowed;
use super::borrow::Access;
use super::recording::check_values;
use crate::ffi::{Handle, checked};
use crate::{DType, Element, Error, ErrorKind, Place, Result, Tensor, sys};

/// The order of a tensor's elements in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[repr(u32)]
pub enum MemoryFormat {
    /// Packed, with the dims in the source's order.
    Preserve = sys::PD_FORMAT_PRESERVE,
    /// Row-major.
    Contiguous = sys::PD_FORMAT_CONTIGUOUS,
    /// Rank 4, with dim 1 the fastest.
    ChannelsLast = sys::PD_FORMAT_CHANNELS_LAST,
    /// Rank 5, with dim 1 the fastest.
    ChannelsLast3d = sys::PD_FORMAT_CHANNELS_LAST_3D,
}

/// What [`Tensor::to`] should give. A place, a dtype or a format alone converts to this.
///
/// ```
/// use pdplug::{DType, Place, Tensor, To};
///
/// let x = Tensor::from_slice(&[1.5_f32], &[1])?;
/// let y = x.to(To::new().place(Place::new("sim:0")?).dtype(DType::FLOAT16).non_blocking())?;
/// assert_eq!((y.place().name(), y.dtype()), ("sim:0", DType::FLOAT16));
/// # Ok::<(), pdplug::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct To {
    place: Option<Place>,
    dtype: DType,
    format: MemoryFormat,
    flags: u32,
}

impl To {
    /// No change.
    pub fn new() -> Self {
        Self { place: None, dtype: DType::UNDEFINED, format: MemoryFormat::Preserve, flags: 0 }
    }

    /// On this place.
    pub fn place(self, place: Place) -> Self {
        Self { place: Some(place), ..self }
    }

    /// Of this dtype.
    pub fn dtype(self, dtype: DType) -> Self {
        Self { dtype, ..self }
    }

    /// In this format.
    pub fn format(self, format: MemoryFormat) -> Self {
        Self { format, ..self }
    }

    /// Returns once the copy is queued. Whatever uses either tensor later still waits for it.
    pub fn non_blocking(self) -> Self {
        Self { flags: self.flags | sys::PD_TO_NON_BLOCKING, ..self }
    }

    /// In new storage, even if nothing is to change.
    pub fn copy(self) -> Self {
        Self { flags: self.flags | sys::PD_TO_COPY, ..self }
    }

    /// In pinned host memory.
    pub fn pinned(self) -> Self {
        Self { flags: self.flags | sys::PD_TO_PINNED, ..self }
    }
}

impl Default for To {
    fn default() -> Self {
        Self::new()
    }
}

impl From<Place> for To {
    fn from(place: Place) -> Self {
        Self::new().place(place)
    }
}

impl From<DType> for To {
    fn from(dtype: DType) -> Self {
        Self::new().dtype(dtype)
    }
}

impl From<MemoryFormat> for To {
    fn from(format: MemoryFormat) -> Self {
        Self::new().format(format)
    }
}

impl Tensor {
    /// This tensor on another place, or in another dtype or format. With nothing to change, the
    /// result shares the storage.
    pub fn to(&self, target: impl Into<To>) -> Result<Self> {
        let To { place, dtype, format, flags } = target.into();
        let place = Place::raw_or_null(place);
        let mut borrowed = Borrowed::default();
        let source = borrowed.add(self, Access::Read)?;
        let _claims = borrowed.claim()?;
        // SAFETY: the handle is valid, and its storage is claimed.
        let result =
            unsafe { checked!(PD_NewTensorTo(source, place, dtype.0, format as _, flags)) };
        borrowed.adopt(Handle(result?))
    }

    /// Writes the values of `source`, which has the same shape and any place, dtype and strides.
    /// The two may overlap.
    pub fn copy_from(&mut self, source: &Self) -> Result<()> {
        let mut borrowed = Borrowed::default();
        let (to, from) = (borrowed.add(self, Access::Write)?, borrowed.add(source, Access::Read)?);
        let _claims = borrowed.claim()?;
        // SAFETY: the handles are valid, and their storage is claimed.
        unsafe { checked!(PD_TensorCopy(to, from, 0)) }
    }

    /// The values in row-major order, wherever the tensor is. `T` must be its dtype.
    pub fn to_vec<T: Element>(&self) -> Result<Vec<T>> {
        self.view().check_dtype(T::DTYPE)?;
        check_values(self)?;
        let mut values = Vec::<T>::new();
        values.try_reserve_exact(self.size()).map_err(|error| {
            Error::new(ErrorKind::OutOfMemory, format!("no room for {self:?}: {error}"))
        })?;
        let (rank, dims) = (self.shape().len() as i64, self.shape().as_ptr());
        // SAFETY: the vector has room, and outlives the tensor on it. The copy writes all of that
        // before it returns, since the memory is not pinned and the copy is not being recorded.
        unsafe {
            let (host, data) = (std::ptr::null_mut(), values.as_mut_ptr().cast());
            let (strides, owner) = (std::ptr::null(), std::ptr::null_mut());
            let room = checked!(PD_NewTensorFromMemory(
                host,
                T::DTYPE.0,
                rank,
                dims,
                strides,
                data,
                0,
                None,
                owner
            ));
            let mut room = Self::from_raw(room?)?;
            check_values(&room)?;
            room.copy_from(self)?;
            values.set_len(self.size());
        }
        Ok(values)
    }
}
