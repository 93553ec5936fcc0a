//! The attributes that kernels and shape inference receive.

use super::context::KernelCall;
use super::meta::InferenceCall;
use super::parameters::{Parameter, Role, take_list};
use crate::error::fail;
use crate::ffi::{self, given};
use crate::{DType, Place, Result, sys};
use std::ffi::{CStr, c_char};

/// An attribute of kind `Scalar`: a number of whatever type the caller gave.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Scalar {
    /// True or false.
    Bool(bool),
    /// A signed integer.
    Int(i64),
    /// An unsigned integer.
    UInt(u64),
    /// A floating-point number.
    Float(f64),
}

macro_rules! conversion {
    ($(#[$doc:meta] $name:ident -> $type:ty;)*) => {$(
        #[$doc]
        #[allow(clippy::unnecessary_cast)]
        pub fn $name(self) -> $type {
            match self {
                Self::Bool(value) => u8::from(value) as $type,
                Self::Int(value) => value as $type,
                Self::UInt(value) => value as $type,
                Self::Float(value) => value as $type,
            }
        }
    )*};
}

impl Scalar {
    conversion! {
        /// Converted by `as`, whose rules are those of the `cast` op.
        to_i64 -> i64;
        /// Converted by `as`.
        to_f32 -> f32;
        /// Converted by `as`.
        to_f64 -> f64;
    }
}

/// An attribute of kind `IntArray`, such as a shape.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct IntArray<'a>(pub &'a [i64]);

/// An attribute of kind `DataLayout`: one of the `PD_LAYOUT_` constants.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Layout(pub sys::PD_DataLayout);

/// # Safety
///
/// Here and below: the argument is what a getter gave, and `'a` ends with the call.
unsafe fn text<'a>(text: *mut c_char) -> Result<&'a str> {
    // SAFETY: the caller's promise.
    let text = unsafe { CStr::from_ptr(given(text)?) };
    match text.to_str() {
        Ok(text) => Ok(text),
        Err(_) => fail!(InvalidArgument, "the attribute {text:?} is not UTF-8"),
    }
}

unsafe fn scalar(scalar: *mut sys::PD_Scalar) -> Result<Scalar> {
    // SAFETY: the caller's promise.
    Ok(unsafe {
        match sys::PD_ScalarGetDataType(given(scalar)?) {
            sys::PD_DTYPE_BOOL => Scalar::Bool(sys::PD_ScalarGetBoolData(scalar)),
            sys::PD_DTYPE_INT64 => Scalar::Int(sys::PD_ScalarGetInt64Data(scalar)),
            sys::PD_DTYPE_UINT64 => Scalar::UInt(sys::PD_ScalarGetUInt64Data(scalar)),
            _ => Scalar::Float(sys::PD_ScalarGetFloat64Data(scalar)),
        }
    })
}

unsafe fn items<'a, T>(list: sys::PD_List) -> &'a [T] {
    // SAFETY: the caller's promise.
    unsafe { ffi::slice(list.data.cast(), list.size) }
}

unsafe fn bools(list: sys::PD_List) -> Result<Vec<bool>> {
    given(list.data)?;
    // SAFETY: the caller's promise. This list is ours.
    unsafe {
        let values = items::<u8>(list).iter().map(|&byte| byte != 0).collect();
        sys::PD_DeleteUInt8List(list);
        Ok(values)
    }
}

macro_rules! attributes {
    ($($kind:ident: $type:ty = $in_kernel:ident, $in_inference:ident, |$raw:ident| $value:expr;)*) => {$(
        attributes!(@one KernelCall, $in_kernel, $kind, $type, $raw, $value);
        attributes!(@one InferenceCall, $in_inference, $kind, $type, $raw, $value);
    )*};
    (@one $call:ty, $getter:ident, $kind:ident, $type:ty, $raw:ident, $value:expr) => {
        const _: () = {
            #[allow(clippy::extra_unused_lifetimes)]
            type Borrowing<'a> = $type;

            impl Parameter<$call> for Borrowing<'_> {
                type In<'a> = Borrowing<'a>;
                const ROLE: Role = Role::Attribute;
                const KIND: sys::PD_KernelArgumentType = sys::$kind;

                #[inline]
                unsafe fn decode(call: &$call, index: usize) -> Result<Self::In<'_>> {
                    // SAFETY: the context, and all that it gives out, last for the call.
                    unsafe {
                        let $raw = sys::$getter(call.raw, index);
                        $value
                    }
                }
            }
        };
    };
}

attributes! {
    PD_ARG_TYPE_BOOL: bool =
        PD_KernelContextBoolAttrAt, PD_InferMetaContextBoolAttrAt, |it| Ok(it);
    PD_ARG_TYPE_INT32: i32 =
        PD_KernelContextInt32AttrAt, PD_InferMetaContextInt32AttrAt, |it| Ok(it);
    PD_ARG_TYPE_INT64: i64 =
        PD_KernelContextInt64AttrAt, PD_InferMetaContextInt64AttrAt, |it| Ok(it);
    PD_ARG_TYPE_FLOAT32: f32 =
        PD_KernelContextFloatAttrAt, PD_InferMetaContextFloatAttrAt, |it| Ok(it);
    PD_ARG_TYPE_FLOAT64: f64 =
        PD_KernelContextDoubleAttrAt, PD_InferMetaContextDoubleAttrAt, |it| Ok(it);
    PD_ARG_TYPE_STRING: &'a str =
        PD_KernelContextStringAttrAt, PD_InferMetaContextStringAttrAt, |it| text(it);
    PD_ARG_TYPE_SCALAR: Scalar =
        PD_KernelContextScalarAttrAt, PD_InferMetaContextScalarAttrAt, |it| scalar(it);
    PD_ARG_TYPE_INT_ARRAY: IntArray<'a> =
        PD_KernelContextIntArrayAttrAt, PD_InferMetaContextIntArrayAttrAt,
        |it| Ok(IntArray(items(sys::PD_IntArrayGetDataPointer(given(it)?))));
    PD_ARG_TYPE_DATA_TYPE: DType =
        PD_KernelContextDataTypeAttrAt, PD_InferMetaContextDataTypeAttrAt, |it| Ok(DType(it));
    PD_ARG_TYPE_DATA_LAYOUT: Layout =
        PD_KernelContextDataLayoutAttrAt, PD_InferMetaContextDataLayoutAttrAt, |it| Ok(Layout(it));
    PD_ARG_TYPE_PLACE: Place =
        PD_KernelContextPlaceAttrAt, PD_InferMetaContextPlaceAttrAt, |it| given(it).map(Place);
    PD_ARG_TYPE_LIST_INT32: &'a [i32] =
        PD_KernelContextListInt32AttrAt, PD_InferMetaContextListInt32AttrAt, |it| Ok(items(it));
    PD_ARG_TYPE_LIST_INT64: &'a [i64] =
        PD_KernelContextListInt64AttrAt, PD_InferMetaContextListInt64AttrAt, |it| Ok(items(it));
    PD_ARG_TYPE_LIST_FLOAT32: &'a [f32] =
        PD_KernelContextListFloatAttrAt, PD_InferMetaContextListFloatAttrAt, |it| Ok(items(it));
    PD_ARG_TYPE_LIST_FLOAT64: &'a [f64] =
        PD_KernelContextListDoubleAttrAt, PD_InferMetaContextListDoubleAttrAt, |it| Ok(items(it));
    PD_ARG_TYPE_LIST_BOOL: Vec<bool> =
        PD_KernelContextListBoolAttrAt, PD_InferMetaContextListBoolAttrAt, |it| bools(it);
    PD_ARG_TYPE_LIST_STRING: Vec<&'a str> =
        PD_KernelContextListStringAttrAt, PD_InferMetaContextListStringAttrAt,
        |it| take_list(it, |item| text(item));
    PD_ARG_TYPE_LIST_SCALAR: Vec<Scalar> =
        PD_KernelContextListScalarAttrAt, PD_InferMetaContextListScalarAttrAt,
        |it| take_list(it, |item| scalar(item));
}
