//! How the tensor parameters of kernels and of shape inference are declared and decoded.
//!
//! A getter that is asked for what the op does not have fails the call and gives null or zero, so
//! decoding checks every pointer.

use super::context::KernelCall;
use super::meta::InferenceCall;
use super::tensors::{Argument, Typing};
use super::{MetaMut, MetaRef, TensorInOut, TensorMut, TensorRef};
use crate::error::fail;
use crate::ffi::{self, checked, given};
use crate::view::View;
use crate::{Result, sys};
use std::marker::PhantomData;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    Input,
    Attribute,
    Output,
}

/// What registration needs to know of a `Parameter`.
#[derive(Clone, Copy, Debug)]
pub struct Declared {
    pub(super) role: Role,
    pub(super) kind: sys::PD_KernelArgumentType,
    pub(super) is_written: bool,
}

/// A parameter of a function that runs as a `Call`.
pub trait Parameter<Call: 'static> {
    /// This type, borrowing from one call.
    type In<'a>;
    const ROLE: Role;
    const KIND: sys::PD_KernelArgumentType;
    /// Whether it is an input that the function may change.
    const IS_WRITTEN: bool = false;

    /// # Safety
    ///
    /// A call decodes each of its outputs once, and each `Tensor!`.
    unsafe fn decode(call: &Call, index: usize) -> Result<Self::In<'_>>;
}

/// A tensor, which can also be optional or in a list.
pub trait Item {
    type Call: 'static;
    type In<'a>;
    const ROLE: Role;

    /// # Safety
    ///
    /// As for `Parameter::decode`.
    unsafe fn one(call: &Self::Call, index: usize) -> Result<Option<Self::In<'_>>>;

    /// # Safety
    ///
    /// As for `Parameter::decode`.
    unsafe fn list(call: &Self::Call, index: usize) -> Result<Vec<Self::In<'_>>>;
}

/// Converts each pointer of a list that is the caller's, and frees the list.
///
/// # Safety
///
/// The list holds pointers, and is to be freed with `PD_DeletePointerList`.
pub(super) unsafe fn take_list<Raw, T>(
    list: sys::PD_List,
    convert: impl FnMut(*mut Raw) -> Result<T>,
) -> Result<Vec<T>> {
    // SAFETY: the caller's promise.
    unsafe {
        let pointers = ffi::slice(given(list.data)?.cast::<*mut Raw>(), list.size);
        let items = pointers.iter().copied().map(convert).collect();
        sys::PD_DeletePointerList(list);
        items
    }
}

impl KernelCall {
    #[inline]
    fn argument(&self, role: Role, index: usize) -> Option<Argument<'_>> {
        let args = &self.args;
        let (handles, views, count) = match role {
            Role::Input => (args.inputs, args.input_views, args.input_count),
            _ => (args.outputs, args.output_views, args.output_count),
        };
        // SAFETY: the arrays have `count` entries, and last for the call with all they point to.
        unsafe {
            let handle = *ffi::slice(handles, count).get(index).filter(|it| !it.is_null())?;
            Some(Argument { call: self, handle, view: View::new(*views.add(index)) })
        }
    }

    fn arguments(&self, role: Role, index: usize) -> Result<Vec<Argument<'_>>> {
        let getter = match role {
            Role::Input => sys::PD_KernelContextMultiInputAt,
            _ => sys::PD_KernelContextMultiOutputAt,
        };
        // SAFETY: the list is ours, and its tensors last for the call.
        unsafe {
            take_list(getter(self.raw, index), |handle| {
                let view = View::new(checked!(PD_TensorGetView(handle))?);
                if role == Role::Input {
                    self.listed_inputs.borrow_mut().push(view.get().data);
                }
                Ok(Argument { call: self, handle, view })
            })
        }
    }
}

macro_rules! kernel_item {
    ($tensor:ident, $role:expr) => {
        impl<T: Typing> Item for $tensor<'_, T> {
            type Call = KernelCall;
            type In<'a> = $tensor<'a, T>;
            const ROLE: Role = $role;

            #[inline]
            unsafe fn one(call: &KernelCall, index: usize) -> Result<Option<$tensor<'_, T>>> {
                let argument = call.argument($role, index);
                argument.map(|it| $tensor::new(it)).transpose()
            }

            unsafe fn list(call: &KernelCall, index: usize) -> Result<Vec<$tensor<'_, T>>> {
                let arguments = call.arguments($role, index)?.into_iter();
                arguments.map(|it| $tensor::new(it)).collect()
            }
        }
    };
}

kernel_item!(TensorRef, Role::Input);
kernel_item!(TensorMut, Role::Output);

macro_rules! inference_item {
    ($meta:ident, $role:expr, $one:ident, $list:ident, |$handle:ident| $make:expr) => {
        impl Item for $meta<'_> {
            type Call = InferenceCall;
            type In<'a> = $meta<'a>;
            const ROLE: Role = $role;

            unsafe fn one(call: &InferenceCall, index: usize) -> Result<Option<$meta<'_>>> {
                // SAFETY: the context and its tensors last for the call.
                unsafe {
                    let $handle = sys::$one(call.raw, index);
                    if $handle.is_null() { Ok(None) } else { $make.map(Some) }
                }
            }

            unsafe fn list(call: &InferenceCall, index: usize) -> Result<Vec<$meta<'_>>> {
                // SAFETY: the same, and the list is ours.
                unsafe { take_list(sys::$list(call.raw, index), |$handle| $make) }
            }
        }
    };
}

inference_item! {
    MetaRef, Role::Input, PD_InferMetaContextInputAt, PD_InferMetaContextMultiInputAt,
    |handle| MetaRef::read(handle)
}
inference_item! {
    MetaMut, Role::Output, PD_InferMetaContextOutputAt, PD_InferMetaContextMultiOutputAt,
    |handle| Ok(MetaMut(handle, PhantomData))
}

macro_rules! required {
    ($call:ty, $type:ty $(, $generic:ident)?) => {
        impl$(<$generic: Typing>)? Parameter<$call> for $type {
            type In<'a> = <Self as Item>::In<'a>;
            const ROLE: Role = <Self as Item>::ROLE;
            const KIND: sys::PD_KernelArgumentType = sys::PD_ARG_TYPE_TENSOR;

            #[inline]
            unsafe fn decode(call: &$call, index: usize) -> Result<<Self as Item>::In<'_>> {
                // SAFETY: the caller's promise.
                match unsafe { Self::one(call, index) }? {
                    Some(tensor) => Ok(tensor),
                    None => missing(<Self as Item>::ROLE, index),
                }
            }
        }
    };
}

fn missing<T>(role: Role, index: usize) -> Result<T> {
    let role = if role == Role::Input { "input" } else { "output" };
    fail!(InvalidArgument, "{role} {index} is left out, but its parameter is not an Option");
}

required!(KernelCall, TensorRef<'_, T>, T);
required!(KernelCall, TensorMut<'_, T>, T);
required!(InferenceCall, MetaRef<'_>);
required!(InferenceCall, MetaMut<'_>);

// It is no `Item`, since a `Tensor!` is never optional or in a list.
impl<T: Typing> Parameter<KernelCall> for TensorInOut<'_, T> {
    type In<'a> = TensorInOut<'a, T>;
    const ROLE: Role = Role::Input;
    const KIND: sys::PD_KernelArgumentType = sys::PD_ARG_TYPE_TENSOR;
    const IS_WRITTEN: bool = true;

    unsafe fn decode(call: &KernelCall, index: usize) -> Result<TensorInOut<'_, T>> {
        let argument = call.argument(Role::Input, index);
        argument.map_or_else(|| missing(Role::Input, index), TensorInOut::new)
    }
}

impl<T: Item> Parameter<T::Call> for Option<T> {
    type In<'a> = Option<T::In<'a>>;
    const ROLE: Role = T::ROLE;
    const KIND: sys::PD_KernelArgumentType = match T::ROLE {
        Role::Input => sys::PD_ARG_TYPE_OPTIONAL_TENSOR,
        _ => sys::PD_ARG_TYPE_TENSOR,
    };

    unsafe fn decode(call: &T::Call, index: usize) -> Result<Self::In<'_>> {
        // SAFETY: the caller's promise.
        unsafe { T::one(call, index) }
    }
}

impl<T: Item> Parameter<T::Call> for Vec<T> {
    type In<'a> = Vec<T::In<'a>>;
    const ROLE: Role = T::ROLE;
    const KIND: sys::PD_KernelArgumentType = sys::PD_ARG_TYPE_LIST_TENSOR;

    unsafe fn decode(call: &T::Call, index: usize) -> Result<Self::In<'_>> {
        // SAFETY: the caller's promise.
        unsafe { T::list(call, index) }
    }
}

impl<T: Item> Parameter<T::Call> for Option<Vec<T>> {
    type In<'a> = Option<Vec<T::In<'a>>>;
    const ROLE: Role = T::ROLE;
    const KIND: sys::PD_KernelArgumentType = sys::PD_ARG_TYPE_OPTIONAL_MULTI_TENSOR;

    unsafe fn decode(call: &T::Call, index: usize) -> Result<Self::In<'_>> {
        // SAFETY: the caller's promise.
        Ok(Some(unsafe { T::list(call, index) }?).filter(|list| !list.is_empty()))
    }
}
