//! The attributes of a call.

use crate::ffi::c_string;
use crate::{DType, Place, Result, sys};
use std::ffi::{CString, c_char};

/// An attribute's value: a `bool`, a number, a `&str`, a [`DType`], a [`Place`], or a slice, an
/// array or a `Vec` of `i64`, `f64` or `&str`. It is converted to the kind that the op declares,
/// and refused if it does not fit.
#[derive(Clone, Debug)]
pub struct Value(Kind);

#[derive(Clone, Debug)]
enum Kind {
    Bool(bool),
    Int(i64),
    UInt(u64),
    Float(f64),
    Text(String),
    DType(DType),
    Ints(Vec<i64>),
    Floats(Vec<f64>),
    Texts(Vec<String>),
}

macro_rules! values {
    ($($kind:ident: $($type:ty),*;)*) => {
        $($(impl From<$type> for Value {
            fn from(value: $type) -> Self {
                Self(Kind::$kind(value.into()))
            }
        })*)*
    };
}

values! {
    Bool: bool;
    Int: i32, i64;
    UInt: u32, u64;
    Float: f32, f64;
    Text: &str, String;
    DType: DType;
}

macro_rules! lists {
    ($($kind:ident: $type:ty;)*) => {$(
        impl From<&[$type]> for Value {
            fn from(items: &[$type]) -> Self {
                Self(Kind::$kind(items.iter().copied().map(Into::into).collect()))
            }
        }

        impl<const N: usize> From<[$type; N]> for Value {
            fn from(items: [$type; N]) -> Self {
                items[..].into()
            }
        }

        impl From<Vec<$type>> for Value {
            fn from(items: Vec<$type>) -> Self {
                items[..].into()
            }
        }
    )*};
}

lists! {
    Ints: i64;
    Floats: f64;
    Texts: &str;
}

impl From<Place> for Value {
    fn from(place: Place) -> Self {
        place.name().into()
    }
}

/// The C strings that a call's attributes point to.
#[derive(Default)]
struct Texts(Vec<CString>, Vec<Vec<*const c_char>>);

impl Texts {
    fn one(&mut self, text: &str) -> Result<*const c_char> {
        self.0.push(c_string(text)?);
        Ok(self.0[self.0.len() - 1].as_ptr())
    }

    fn many(&mut self, texts: &[String]) -> Result<*const *const c_char> {
        let pointers = texts.iter().map(|text| self.one(text)).collect::<Result<_>>()?;
        self.1.push(pointers);
        Ok(self.1[self.1.len() - 1].as_ptr())
    }
}

/// Gives `run` the attributes in their C form.
pub(super) fn with_raw<T>(
    attrs: &[(String, Value)],
    run: impl FnOnce(&[sys::PD_Attr]) -> Result<T>,
) -> Result<T> {
    use sys::PD_Attr_value as Raw;
    let mut texts = Texts::default();
    let mut raw = Vec::with_capacity(attrs.len());
    for (name, Value(value)) in attrs {
        let (kind, count, value) = match value {
            Kind::Bool(flag) => (sys::PD_VALUE_BOOL, 0, Raw { i: (*flag).into() }),
            Kind::Int(i) => (sys::PD_VALUE_INT, 0, Raw { i: *i }),
            Kind::UInt(u) => (sys::PD_VALUE_UINT, 0, Raw { u: *u }),
            Kind::Float(f) => (sys::PD_VALUE_FLOAT, 0, Raw { f: *f }),
            Kind::Text(text) => (sys::PD_VALUE_STRING, 0, Raw { s: texts.one(text)? }),
            Kind::DType(dtype) => (sys::PD_VALUE_DATA_TYPE, 0, Raw { i: dtype.0.into() }),
            Kind::Ints(all) => (sys::PD_VALUE_INTS, all.len(), Raw { ints: all.as_ptr() }),
            Kind::Floats(all) => (sys::PD_VALUE_FLOATS, all.len(), Raw { floats: all.as_ptr() }),
            Kind::Texts(all) => {
                (sys::PD_VALUE_STRINGS, all.len(), Raw { strings: texts.many(all)? })
            }
        };
        raw.push(sys::PD_Attr { name: texts.one(name)?, kind, count, value });
    }
    run(&raw)
}
