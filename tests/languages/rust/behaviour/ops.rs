//! A plugin's own ops: composites, inputs that are written, and what is declared of them.

use crate::{fails, floats, floats_of, ints, probe, queued, three_places, values};
use pdplug::ErrorKind::{InvalidArgument, Kernel, ReadOnly, WrongType};
use pdplug::plugin::Arithmetic::{ApproximateFunctions, FlushSubnormals};
use pdplug::{DType, Op, Place, Result, Tensor, sys};
use std::ffi::CStr;

#[test]
fn a_composite_calls_ops_on_its_own_place() -> Result<()> {
    for place in three_places() {
        let mut x = floats(&[1.0, 9.0, -2.0, 9.0, 3.0], place).slice(0, 0..5, 2)?;
        let cubes = Op::new("cube").call(&[&x])?;
        assert_eq!((cubes.place(), floats_of(&cubes)), (place, vec![1.0, -8.0, 27.0]));
        let slopes = Op::new("cube_grad").call(&[&x, &floats(&[1.0, 1.0, 2.0], place)])?;
        assert_eq!(floats_of(&slopes), [3.0, 12.0, 54.0]);
        Op::new("cube").call_into(&[&x.share()?], &mut [&mut x])?;
        assert_eq!(floats_of(&x), [1.0, -8.0, 27.0]);
        Op::new("grow").call_into(&[&x, &floats(&[2.0, 3.0, -1.0], place)], &mut [])?;
        assert_eq!(floats_of(&x), [6.0, -15.0, -26.0]);
    }
    Ok(())
}

#[test]
fn the_report_counts_a_composite_s_calls_and_launches() -> Result<()> {
    assert_eq!(pdplug::composite_uses()?, []);
    let x = floats(&[1.0], queued());
    for _ in 0..3 {
        Op::new("cube").call(&[&x])?;
    }
    let [used] = &pdplug::composite_uses()?[..] else { panic!("not one composite") };
    assert_eq!((&*used.op, &*used.device_type, used.dtype), ("cube", "queued", DType::FLOAT32));
    assert_eq!((used.calls, used.launches), (3, 6));
    Ok(())
}

#[test]
fn a_composite_can_only_pass_its_own_tensors_to_ops() -> Result<()> {
    probe();
    let x = ints(&[7]);
    Op::new("clear_through").call_into(&[&x], &mut [])?;
    assert_eq!(values(&x), [0]);
    let attempt = |op, how| Op::new(op).attr("how", how).call(&[&ints(&[5])]);
    for (how, kind, part) in [
        ("slice", Kernel, "a composite has no slices"),
        ("make", Kernel, "cannot make a Tensor"),
        ("make_in_inference", Kernel, "cannot make a Tensor"),
        ("plain_call", WrongType, "only Context::call and"),
        ("owned_input", WrongType, "cannot pass a Tensor"),
        ("owned_output", WrongType, "cannot pass a Tensor"),
        ("write_input", ReadOnly, "it needs a TensorInOut"),
        ("wrong_shape", InvalidArgument, "[2]"),
        ("nothing", Kernel, "did not write an output"),
        ("panic", Kernel, "panicked: in a composite"),
    ] {
        fails(attempt("as_composite", how), kind, part);
    }
    fails(attempt("as_kernel", "copy"), Kernel, "only a composite can call ops");
    assert_eq!(values(&attempt("as_composite", "copy")?), [5]);
    Op::new("clear").call_into(&[&x], &mut [])
}

#[test]
fn an_op_changes_a_written_input_whatever_its_strides() -> Result<()> {
    for place in three_places() {
        let all = floats(&[1.0, 2.0, 3.0], place);
        let (ends, x) = (all.slice(0, 0..3, 2)?, floats(&[10.0, 20.0], place));
        Op::new("accumulate").call_into(&[&ends, &x], &mut [])?;
        Op::new("accumulate").call_into(&[&all, &all], &mut [])?;
        assert_eq!(floats_of(&all), [22.0, 4.0, 46.0]);
    }
    Ok(())
}

#[test]
fn a_written_input_is_borrowed_for_writing() -> Result<()> {
    queued();
    let [total, x] = [1.0, 2.0].map(|value| floats(&[value], Place::host().unwrap()));
    let (op, reading) = (Op::new("accumulate"), total.read::<f32>()?);
    let bound = op.bind(DType::FLOAT32)?;
    fails(op.call_into(&[&total, &x], &mut []), InvalidArgument, "borrowed for reading");
    fails(bound.call_into(&[&Some(&total), &x], &mut []), InvalidArgument, "borrowed for reading");
    bound.call_into(&[&x, &total], &mut [])?;
    assert_eq!((reading[0], floats_of(&x)), (1.0, vec![3.0]));
    fails(
        op.call_into(&[&Tensor::from_owner([1.0_f32], &[1])?, &x], &mut []),
        ReadOnly,
        "read-only",
    );
    Ok(())
}

#[test]
fn the_catalog_has_what_a_plugin_declared() -> Result<()> {
    unsafe {
        let (probe, queued) = (pdplug::load_plugin("probe")?, pdplug::load_plugin("queued")?);
        assert_eq!((probe.composite_count, queued.composite_count), (2, 9));
        assert_eq!(probe.arithmetic, [FlushSubnormals, ApproximateFunctions]);
        assert_eq!(queued.arithmetic, []);
        let [cube, gain] = [c"cube", c"gain"].map(|name| &*sys::PD_GetOp(name.as_ptr(), &mut 0));
        assert_eq!(cube.flags, sys::PD_OP_ELEMENTWISE);
        assert_eq!(gain.flags, sys::PD_OP_PURE_INFERENCE | sys::PD_OP_UPDATES_IN_PLACE);
        assert_eq!(CStr::from_ptr((*cube.gradient).name), c"cube_grad");
        assert_eq!(CStr::from_ptr(gain.serves), c"aten::hypot");
    }
    Ok(())
}
