//! The safe crate against a real runtime. test_rust_crates.py runs each test in its own process.

mod borrows;
mod collectives;
mod devices;
mod kernels;
mod ops;
mod panics;
mod programs;
mod tensors;

use pdplug::{ErrorKind, Op, Place, Result, Tensor};

fn ints(values: &[i32]) -> Tensor {
    Tensor::from_slice(values, &[values.len() as i64]).unwrap()
}

fn values(tensor: &Tensor) -> Vec<i32> {
    tensor.to_vec().unwrap()
}

/// Loads the plugin, through `PDPLUG_PLUGIN_PATH`.
fn probe() -> Place {
    Place::new("probe:0").unwrap()
}

/// The same for the plugin whose device has every optional group.
fn queued() -> Place {
    Place::new("queued:0").unwrap()
}

fn three_places() -> [Place; 3] {
    [queued(), Place::new("sim:0").unwrap(), Place::host().unwrap()]
}

fn floats(values: &[f32], place: Place) -> Tensor {
    Tensor::from_slice(values, &[values.len() as i64]).unwrap().to(place).unwrap()
}

fn floats_of(tensor: &Tensor) -> Vec<f32> {
    tensor.to_vec().unwrap()
}

fn plan(text: &str) {
    Op::new("plan").attr("plan", text).call_into(&[], &mut []).unwrap();
}

#[track_caller]
fn fails<T>(result: Result<T>, kind: ErrorKind, part: &str) {
    let Err(error) = result else { panic!("no error with '{part}'") };
    assert!(error.kind() == kind && error.message().contains(part), "{error:?} lacks '{part}'");
}
