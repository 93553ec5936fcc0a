use crate::{fails, ints, plan, probe, values};
use pdplug::ErrorKind::{InvalidArgument, Kernel, OutOfRange, WrongType};
use pdplug::{DType, Event, Op, Place, Result, Stream};

#[test]
fn an_input_keeps_its_values_while_it_is_also_the_output() -> Result<()> {
    probe();
    let mut x = ints(&[1, 2, 3]);
    let same = x.share()?;
    Op::new("reverse").call_into(&[&same], &mut [&mut x])?;
    assert_eq!(values(&x), [3, 2, 1]);
    Op::new("reverse_first").call_into(&[&[&same]], &mut [&mut x])?;
    assert_eq!(values(&x), [1, 2, 3]);
    plan("kernel:error");
    fails(Op::new("reverse").call_into(&[&same], &mut [&mut x]), OutOfRange, "at kernel");
    assert_eq!(values(&x), [1, 2, 3]);
    Ok(())
}

#[test]
fn there_is_no_slice_of_a_device_s_memory_or_under_a_stream() -> Result<()> {
    for place in [probe(), Place::new("sim:0")?] {
        let x = ints(&[1]).to(place)?;
        fails(Op::new("reverse").call(&[&x]), Kernel, "a slice needs the CPU");
        fails(x.read::<i32>(), InvalidArgument, "a slice needs host memory");
    }
    Ok(())
}

#[test]
fn there_is_no_slice_of_another_dtype_or_of_strides() -> Result<()> {
    probe();
    let (x, op) = (ints(&[1, 2, 3]), Op::new("reverse_any"));
    fails(op.call(&[&x.to(DType::INT8)?]), WrongType, "holds int8, but its data was asked for as");
    let strided = x.slice(0, 0..3, 2)?;
    fails(op.call(&[&strided]), InvalidArgument, "int32 [2] with strides [2]");
    fails(op.call_into(&[&ints(&[4, 5])], &mut [&mut { strided }]), InvalidArgument, "contiguous");
    assert_eq!(values(&op.call(&[&ints(&[])])?), []);
    Ok(())
}

#[test]
fn an_output_must_be_written() {
    probe();
    let (x, mut out) = (ints(&[1]), ints(&[0]));
    fails(Op::new("lazy").call(&[&x]), Kernel, "did not write an output");
    fails(Op::new("lazy").call_into(&[&x], &mut [&mut out]), Kernel, "did not write an output");
}

#[test]
fn an_output_with_storage_keeps_its_shape() {
    probe();
    let (x, mut out) = (ints(&[1, 2]), ints(&[0, 0]));
    fails(Op::new("shrink").call_into(&[&x], &mut [&mut out]), Kernel, "must stay [2]");
}

#[test]
fn inference_with_the_wrong_parameters_does_not_run() {
    probe();
    fails(Op::new("mistaken").call(&[&ints(&[1])]), OutOfRange, "attributes");
}

#[test]
fn a_kernel_gets_the_object_of_its_own_device_alone() -> Result<()> {
    let on = |name| Op::new("device_id").call(&[&ints(&[9]).to(Place::new(name)?)?]);
    for (name, id) in [("probe:1", 1), ("probe:0", 0), ("probe:1", 1)] {
        assert_eq!(values(&on(name)?), [id]);
    }
    for name in ["cpu", "sim:0"] {
        fails(on(name), WrongType, "does not run on the plugin's own device");
    }
    Ok(())
}

#[test]
fn streams_of_no_size_are_distinct_and_stay_with_their_device() -> Result<()> {
    let (first, second) = (Stream::new(probe())?, Stream::new(probe())?);
    assert_ne!(first.as_raw(), second.as_raw());
    let event = Event::new(Place::new("sim:0")?)?;
    fails(event.record(&first), InvalidArgument, "on probe:0, but the event on sim:0");
    fails(first.wait(&event), InvalidArgument, "on probe:0, but the event on sim:0");
    Ok(())
}

#[test]
fn a_long_description_is_cut_between_characters() -> Result<()> {
    assert_eq!(probe().description()?, format!("0 {}", "€".repeat(84)));
    Ok(())
}
