//! A program that uses all that the crate pdplug 1.1 added for one. It takes the path of the plugin
//! beside it, and prints "ok".

use pdplug::plugin::Arithmetic::{ApproximateFunctions, FlushSubnormals, Tf32};
use pdplug::{
    Communicator, CompositeUse, DType, DeviceProperties, ErrorKind, Op, Place, Program,
    ProgramStats, Recorder, ReduceOp, Result, Stage, Stream, Tensor, Timestamp,
};
use std::time::Duration;

fn floats(values: [f32; 2], place: Place) -> Result<Tensor> {
    Tensor::from_slice(&values, &[2])?.to(place)
}

fn ops(device: Place) -> Result<()> {
    let x = floats([2.0, -3.0], device)?;
    let cubes = Op::new("old_rust_cube").call(&[&x])?;
    Op::new("old_rust_accumulate").call_into(&[&cubes, &x], &mut [])?;
    assert_eq!(cubes.to_vec::<f32>()?, [10.0, -30.0]);
    let CompositeUse { op, device_type, dtype, calls, launches, .. } =
        pdplug::composite_uses()?.remove(0);
    assert_eq!((&*op, &*device_type), ("old_rust_cube", "old_rust"));
    assert_eq!((dtype, calls, launches), (DType::FLOAT32, 1, 2));

    let (total, x) = (floats([1.0, 2.0], Place::host()?)?, x.to(Place::host()?)?);
    Op::new("old_rust_grow").call_into(&[&total, &x], &mut [])?;
    assert_eq!(total.to_vec::<f32>()?, [6.0, 3.0]);
    Ok(())
}

fn programs(device: Place) -> Result<()> {
    let (x, weight) = (floats([1.0, 2.0], device)?, floats([1.0, -0.5], device)?);
    let formula = |inputs: Vec<Tensor>| {
        let once = Op::new("multiply").call(&[&inputs[0], &weight])?;
        let twice = Op::new("multiply").call(&[&once, &weight])?;
        Ok(vec![Op::new("old_rust_cube").call(&[&twice])?])
    };
    let program: Program = Recorder::new(device).record(&[&x], formula)?;
    assert!(program.accepts(&[&weight])? && !program.accepts(&[])?);
    let mut out = program.replay(&[&weight])?.remove(0);
    for _ in 0..8 {
        program.replay_into(&[&x], &mut [&mut out])?;
    }
    assert_eq!(out.to_vec::<f32>()?, [1.0, 0.125]);
    assert!(program.text(Stage::Recorded)?.contains("multiply"));
    assert!(program.text(Stage::Fused)?.contains("old_rust_twice"));
    assert!(!program.text(Stage::Launches)?.contains("old_rust_cube"));
    let ProgramStats { recorded_calls, fused_calls, launches, temporary_bytes, .. } =
        program.stats()?;
    assert!(recorded_calls == 3 && fused_calls == 2 && launches > 0 && temporary_bytes > 0);
    assert!(program.stats()?.graph_launches > 0);

    let plain = Recorder::new(device).without_fusion().without_graphs().record(&[&x], formula)?;
    assert_eq!(plain.replay(&[&x])?[0].to_vec::<f32>()?, [1.0, 0.125]);
    assert!(plain.stats()?.fused_calls == 3 && plain.stats()?.plain_launches > 0);
    Ok(())
}

fn collectives(device: Place) -> Result<()> {
    let id: Vec<u8> = Communicator::make_id(device)?;
    let group = Communicator::new(device, &id, 0, 1, Duration::from_secs(600))?;
    let x = floats([4.0, 5.0], device)?;
    let copies = |collective: &dyn Fn(&mut Tensor) -> Result<()>| {
        let mut out = floats([0.0; 2], device)?;
        collective(&mut out)?;
        out.to_vec::<f32>().map(|values| assert_eq!(values, [4.0, 5.0]))
    };
    for op in [ReduceOp::Sum, ReduceOp::Product, ReduceOp::Min, ReduceOp::Max, ReduceOp::Mean] {
        copies(&|out| group.all_reduce(out, &x, op))?;
        copies(&|out| group.reduce_scatter(out, &x, op))?;
    }
    copies(&|out| group.all_gather(out, &x))?;
    copies(&|out| group.all_to_all(out, &x))?;
    copies(&|out| group.send_and_receive(&[(&x, 0)], &mut [(out, 0)]))?;
    copies(&|out| out.copy_from(&x).and(group.broadcast(out, 0)))?;
    group.check()?;
    group.abort()?;
    assert_ne!(group.check().unwrap_err().kind(), ErrorKind::Interrupted);
    Ok(())
}

fn is_shared_between_threads<T: Send + Sync>() {}

fn main() -> Result<()> {
    is_shared_between_threads::<(Program, Recorder, Timestamp, Communicator)>();
    let plugin = unsafe { pdplug::load_plugin(std::env::args_os().nth(1).unwrap()) }?;
    assert_eq!(plugin.composite_count, 2);
    assert_eq!(plugin.arithmetic, [FlushSubnormals, Tf32, ApproximateFunctions]);

    let device = Place::new("old_rust:0")?;
    let DeviceProperties { total_memory, compute_units, major, minor, .. } = device.properties()?;
    assert_eq!((total_memory, compute_units, major, minor), (1 << 30, 8, 2, 5));
    assert!(device.has_dtype(DType::FLOAT32)? && !device.has_dtype(DType::FLOAT64)?);
    assert!(device.has_timers()? && device.has_collectives()?);

    let stream = Stream::default_on(device);
    let start = Timestamp::new(&stream)?;
    ops(device)?;
    programs(device)?;
    collectives(device)?;
    assert!(Timestamp::new(&stream)?.seconds_since(&start)? > 0.0);
    println!("ok");
    Ok(())
}
