//! Element types, at run time and as Rust types.

use crate::sys;
use std::fmt;

/// A tensor's element type. Later releases may add more.
///
/// ```
/// use pdplug::{DType, Element};
///
/// assert_eq!(f32::DTYPE, DType::FLOAT32);
/// assert_eq!((DType::BFLOAT16.to_string().as_str(), DType::BFLOAT16.size()), ("bfloat16", 2));
/// ```
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct DType(pub(crate) sys::PD_DataType);

macro_rules! dtypes {
    ($($name:ident = $value:ident,)*) => {
        $(#[doc = concat!("`", stringify!($value), "`.")] pub const $name: Self = Self(sys::$value);)*
    };
}

impl DType {
    /// No type. As a kernel's dtype it stands for all.
    pub const UNDEFINED: Self = Self(sys::PD_DTYPE_UNDEFINED);

    dtypes! {
        BOOL = PD_DTYPE_BOOL,
        UINT8 = PD_DTYPE_UINT8,
        UINT16 = PD_DTYPE_UINT16,
        UINT32 = PD_DTYPE_UINT32,
        UINT64 = PD_DTYPE_UINT64,
        INT8 = PD_DTYPE_INT8,
        INT16 = PD_DTYPE_INT16,
        INT32 = PD_DTYPE_INT32,
        INT64 = PD_DTYPE_INT64,
        FLOAT16 = PD_DTYPE_FLOAT16,
        FLOAT32 = PD_DTYPE_FLOAT32,
        FLOAT64 = PD_DTYPE_FLOAT64,
        BFLOAT16 = PD_DTYPE_BFLOAT16,
        COMPLEX64 = PD_DTYPE_COMPLEX64,
        COMPLEX128 = PD_DTYPE_COMPLEX128,
        FLOAT8_E4M3FN = PD_DTYPE_FLOAT8_E4M3FN,
        FLOAT8_E5M2 = PD_DTYPE_FLOAT8_E5M2,
    }

    /// From the C API's value.
    pub const fn from_raw(value: sys::PD_DataType) -> Self {
        Self(value)
    }

    /// The C API's value.
    pub const fn as_raw(self) -> sys::PD_DataType {
        self.0
    }

    /// Bytes per element, or 0 for a type that this crate does not know.
    pub fn size(self) -> usize {
        self.row().map_or(0, |row| row.2)
    }

    fn row(self) -> Option<&'static (sys::PD_DataType, &'static str, usize)> {
        sys::PD_FOR_EACH_DTYPE.iter().find(|row| row.0 == self.0)
    }
}

impl fmt::Display for DType {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.row() {
            Some(row) => out.pad(row.1),
            None if *self == Self::UNDEFINED => out.pad("undefined"),
            None => write!(out, "dtype {}", self.0),
        }
    }
}

impl fmt::Debug for DType {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, out)
    }
}

/// A Rust type that holds one element. For a dtype that Rust lacks, write a type of your own:
///
/// ```
/// use pdplug::{DType, Element, Tensor};
///
/// #[derive(Clone, Copy)]
/// #[repr(transparent)]
/// struct BFloat16(u16);
///
/// // SAFETY: it has two bytes, which may be any.
/// unsafe impl Element for BFloat16 {
///     const DTYPE: DType = DType::BFLOAT16;
/// }
///
/// let one = Tensor::from_slice(&[BFloat16(0x3f80)], &[])?;
/// assert_eq!(one.to(DType::FLOAT32)?.to_vec::<f32>()?, [1.0]);
/// # Ok::<(), pdplug::Error>(())
/// ```
///
/// # Safety
///
/// The type has the size of `DTYPE` and no padding, and every pattern of bits is a value of it.
pub unsafe trait Element: Copy + Send + Sync + 'static {
    /// The dtype that it stands for.
    const DTYPE: DType;
}

/// An element of dtype bool. It may hold any byte, so it cannot be Rust's `bool`.
///
/// ```
/// use pdplug::Bool;
///
/// assert!(bool::from(Bool(2)) && Bool(2) == Bool::from(true));
/// ```
#[derive(Clone, Copy, Debug, Default, Eq)]
#[repr(transparent)]
pub struct Bool(pub u8);

impl From<bool> for Bool {
    fn from(value: bool) -> Self {
        Self(value.into())
    }
}

impl From<Bool> for bool {
    fn from(value: Bool) -> Self {
        value.0 != 0
    }
}

impl PartialEq for Bool {
    fn eq(&self, other: &Self) -> bool {
        bool::from(*self) == bool::from(*other)
    }
}

macro_rules! elements {
    ($($type:ty: $dtype:ident),*) => {
        // SAFETY: each is a plain number of that size.
        $(unsafe impl Element for $type { const DTYPE: DType = DType::$dtype; })*
    };
}

elements!(u8: UINT8, u16: UINT16, u32: UINT32, u64: UINT64);
elements!(i8: INT8, i16: INT16, i32: INT32, i64: INT64);
elements!(f32: FLOAT32, f64: FLOAT64, Bool: BOOL);
