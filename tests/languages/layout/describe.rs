//! Prints each row of test_rust_layout.py, which appends `rows`, in the same words as describe.cpp.

use pdplug_sys::*;
use std::any::type_name;

/// Turns Rust's name for a type into those words.
fn describe(name: &str) -> String {
    if let Some(rest) = name.strip_prefix("core::option::Option<unsafe extern \"C\" ") {
        return describe(&rest[..rest.len() - 1]);
    }
    if let Some(rest) = name.trim_start_matches("unsafe ").strip_prefix("fn(") {
        let (mut words, mut depth, mut start) = (String::from("fn("), 0, 0);
        for (at, letter) in rest.char_indices() {
            if depth == 0 && matches!(letter, ',' | ')') && at > start {
                words += &(describe(rest[start..at].trim()) + ",");
                start = at + 1;
            }
            depth += i32::from(letter == '(') - i32::from(letter == ')');
            if depth < 0 {
                return words + ")" + &describe(rest[at + 1..].trim_start_matches(" -> "));
            }
        }
    }
    if let Some((item, length)) = name.strip_prefix('[').and_then(|rest| rest.split_once("; ")) {
        return format!("{} of {}", length.trim_end_matches(']'), describe(item));
    }
    match name.split_once(' ') {
        Some((pointer, target)) => format!("{pointer} {}", describe(target)),
        None if name.is_empty() || name.contains("::") => "?".into(),
        None => name.replace("size", &usize::BITS.to_string()),
    }
}

fn target_of<T>(_: *const T) -> &'static str {
    type_name::<T>()
}

fn show(label: &str, type_name: &str) {
    println!("{label}: {}", describe(type_name));
}

fn show_layout(name: &str, size: usize, alignment: usize) {
    println!("{name} has {size} bytes, aligned to {alignment}");
}

fn show_field(name: &str, offset: usize, type_name: &str) {
    show(&format!("{name} at {offset}"), type_name);
}

fn show_constant(name: &str, value: u32) {
    println!("{name} = {value}");
}

macro_rules! layout {
    ($type:ident) => {
        show_layout(stringify!($type), size_of::<$type>(), align_of::<$type>())
    };
}

macro_rules! field {
    ($type:ident, $($name:ident).+) => {{
        let value = std::mem::MaybeUninit::<$type>::uninit();
        let kind = target_of(unsafe { &raw const (*value.as_ptr()).$($name).+ });
        let name = concat!(stringify!($type), $(".", stringify!($name)),+);
        show_field(name, std::mem::offset_of!($type, $($name).+), kind)
    }};
}

macro_rules! alias {
    ($type:ident) => {
        show(stringify!($type), type_name::<$type>())
    };
}

macro_rules! function {
    ($name:ident $(, $parameter:ty)*) => {
        show(stringify!($name), target_of(&($name as unsafe fn($($parameter),*) -> _)))
    };
}

macro_rules! constant {
    ($name:ident) => {
        show_constant(stringify!($name), $name)
    };
}

fn main() {
    for (value, name, bytes) in PD_FOR_EACH_DTYPE {
        println!("{name} is {value}, of {bytes} bytes");
    }
    rows();
}
