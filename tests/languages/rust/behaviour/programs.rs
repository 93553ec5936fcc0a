use crate::{fails, floats, floats_of, queued, three_places};
use pdplug::ErrorKind::{InvalidArgument, Unsupported};
use pdplug::{Event, Op, Place, Program, Recorder, Result, Stage, Stream, Tensor, To};

/// `((x + y) * y) ^ 3`, where the first two calls have a pattern and the last is a composite.
fn formula(inputs: Vec<Tensor>) -> Result<Vec<Tensor>> {
    let sum = Op::new("add").call(&[&inputs[0], &inputs[1]])?;
    let product = Op::new("multiply").call(&[&sum, &inputs[1]])?;
    Ok(vec![Op::new("cube").call(&[&product])?])
}

fn call_counts(program: &Program) -> [u64; 3] {
    let stats = program.stats().unwrap();
    [stats.recorded_calls, stats.fused_calls, stats.launches]
}

#[test]
fn a_replay_computes_on_new_inputs() -> Result<()> {
    for place in three_places() {
        let [x, y] = [[1.0, 0.0], [1.0, 2.0]].map(|values| floats(&values, place));
        let program = Recorder::new(place).record(&[&x, &y], formula)?;
        assert_eq!(floats_of(&program.replay(&[&x, &y])?[0]), [8.0, 64.0]);
        let mut out = x.share()?;
        program.replay_into(&[&y, &x], &mut [&mut out])?;
        assert_eq!(floats_of(&x), [8.0, 0.0]);
        let short = floats(&[1.0], place);
        assert!(program.accepts(&[&y, &x])? && !program.accepts(&[&y, &short])?);
        fails(program.replay(&[&y, &short]), InvalidArgument, "was recorded with [2]");
        fails(program.replay(&[&y, &x, &x]), InvalidArgument, "takes 2 inputs, but got 3");
    }
    Ok(())
}

#[test]
fn a_plugin_s_pattern_and_composite_shape_the_program() -> Result<()> {
    let [x, y] = [1.0, 2.0].map(|value| floats(&[value], queued()));
    let program = Recorder::new(queued()).record(&[&x, &y], formula)?;
    let ops = |stage| -> Vec<_> {
        let lines = program.text(stage).unwrap().lines();
        lines.map(|line| line.split_once(" = ").unwrap().1.split('(').next().unwrap()).collect()
    };
    assert_eq!(ops(Stage::Recorded), ["add", "multiply", "cube"]);
    assert_eq!(ops(Stage::Fused), ["gain", "cube"]);
    assert_eq!(ops(Stage::Launches), ["gain", "multiply", "multiply"]);
    assert_eq!(call_counts(&program), [3, 2, 3]);
    assert!(program.stats()?.temporary_bytes >= 8);
    let plain = Recorder::new(queued()).without_fusion().record(&[&x, &y], formula)?;
    assert_eq!(call_counts(&plain)[..2], [3, 3]);
    Ok(())
}

#[test]
fn a_replay_becomes_one_native_graph() -> Result<()> {
    for place in [queued(), Place::new("sim:0")?] {
        let recorder = Recorder::new(place);
        for (recorder, has_graphs) in [(recorder, true), (recorder.without_graphs(), false)] {
            let [mut x, y, mut out] = [1.0; 3].map(|value| floats(&[value], place));
            let program = recorder.record(&[&x, &y], formula)?;
            for step in [0.0, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0] {
                x.copy_from(&floats(&[step], place))?;
                program.replay_into(&[&x, &y], &mut [&mut out])?;
                assert_eq!(floats_of(&out), [(step + 1.0) * (step + 1.0) * (step + 1.0)]);
            }
            let stats = program.stats()?;
            let expected = if has_graphs { (0, 1) } else { (stats.launches, 0) };
            assert_eq!((stats.plain_launches, stats.graph_launches), expected);
        }
    }
    Ok(())
}

#[test]
fn a_replay_borrows_what_it_reads_and_writes() -> Result<()> {
    queued();
    let cpu = Place::host()?;
    let [mut weight, total, mut example, mut x, y] =
        [2.0, 0.0, 0.0, 3.0, 4.0].map(|value| floats(&[value], cpu));
    let program = Recorder::new(cpu).record(&[&example, &y], |mut inputs| {
        let product = Op::new("multiply").call(&[&inputs[0], &weight])?;
        Op::new("accumulate").call_into(&[&total, &product], &mut [])?;
        inputs[1].copy_from(&product)?;
        Ok(vec![total.share()?])
    })?;
    assert_eq!(floats_of(&total), [0.0]);
    fn refused<Borrow>(_held: Borrow, replay: impl Fn() -> Result<Vec<Tensor>>) {
        fails(replay(), InvalidArgument, "already borrowed");
    }
    let same_x = x.share()?;
    let replay = || program.replay(&[&same_x, &y]);
    refused(total.read::<f32>()?, replay);
    refused(y.read::<f32>()?, replay);
    refused(weight.write::<f32>()?, replay);
    refused(x.write::<f32>()?, replay);

    let _allowed = (weight.read::<f32>()?, x.read::<f32>()?, example.write::<f32>()?);
    replay()?;
    let mut result = replay()?.remove(0);
    assert_eq!((floats_of(&total), floats_of(&y)), (vec![12.0], vec![6.0]));
    let _writing = result.write::<f32>()?;
    fails(total.read::<f32>(), InvalidArgument, "borrowed for writing");
    Ok(())
}

#[test]
fn a_recorded_write_changes_the_replay_s_input_and_not_the_example() -> Result<()> {
    let cpu = Place::host()?;
    let [example, one, x] = [0.0, 1.0, 2.0].map(|value| floats(&[value], cpu));
    let copy = |_| example.share()?.copy_from(&one).map(|()| Vec::new());
    // The example itself is borrowed during the recording.
    fails(Recorder::new(cpu).record(&[&example], copy), InvalidArgument, "borrowed for reading");
    let program = Recorder::new(cpu)
        .record(&[&example], |mut inputs| inputs[0].copy_from(&one).map(|()| Vec::new()))?;
    let reading = x.read::<f32>()?;
    fails(program.replay(&[&x]), InvalidArgument, "borrowed for reading");
    drop(reading);
    program.replay(&[&x])?;
    assert_eq!((floats_of(&example), floats_of(&x)), (vec![0.0], vec![1.0]));
    Ok(())
}

#[test]
fn a_replay_borrows_the_pinned_memory_that_it_reads_anew() -> Result<()> {
    let sim = Place::new("sim:0")?;
    let mut pinned = floats(&[1.0], Place::host()?).to(To::new().pinned())?;
    let program = Recorder::new(sim).record(&[], |_| {
        let constant = Tensor::from_slice(&[4.0_f32], &[1])?.to(sim)?;
        Ok(vec![pinned.to(To::from(sim).non_blocking())?, constant])
    })?;
    let mut writing = pinned.write::<f32>()?;
    writing[0] = 5.0;
    fails(program.replay(&[]), InvalidArgument, "borrowed for writing");
    drop(writing);
    let mut first = program.replay(&[])?;
    assert_eq!(floats_of(&first[0]), [5.0]);
    first[1].copy_from(&pinned)?;
    assert_eq!(floats_of(&program.replay(&[])?[1]), [4.0]);
    Ok(())
}

#[test]
fn a_recording_s_tensors_never_show_values() -> Result<()> {
    for place in three_places() {
        let (x, mut escaped) = (floats(&[1.0], place), Vec::new());
        let (stream, event) = (Stream::new(place)?, Event::new(place)?);
        Recorder::new(place).record(&[&x], |inputs| {
            let sum = Op::new("add").call(&[&inputs[0], &inputs[0]])?;
            let refused = |result| fails(result, Unsupported, "is being recorded");
            refused(sum.to_vec::<f32>().map(drop));
            refused(stream.scope(|| Ok(())));
            refused(event.record(&Stream::default_on(place)));
            refused(Recorder::new(Place::new("sim:1")?).record(&[], Ok).map(drop));
            if place.is_host() {
                refused(sum.read::<f32>().map(drop));
                refused(Tensor::from_slice(&[1], &[1]).map(drop));
            }
            let elsewhere = std::thread::scope(|all| all.spawn(|| sum.to_vec::<f32>()).join());
            fails(elsewhere.unwrap(), Unsupported, "has no values");
            escaped = vec![sum.reshape(&[])?, inputs[0].share()?];
            Ok(vec![sum])
        })?;
        for tensor in &escaped {
            let refused = |result| fails(result, Unsupported, "has no values");
            refused(tensor.to_vec::<f32>().map(drop));
            refused(Op::new("add").call(&[&x, tensor]).map(drop));
            refused(Recorder::new(place).record(&[], |_| Ok(vec![tensor.share()?])).map(drop));
            if place.is_host() {
                refused(tensor.read::<f32>().map(drop));
            }
        }
    }
    Ok(())
}

#[test]
fn a_recording_ends_with_its_function_and_restores_the_stream() -> Result<()> {
    let place = Place::new("sim:0")?;
    let (x, stream) = (floats(&[2.0], place), Stream::new(place)?);
    let elsewhere = Recorder::new(Place::host()?).record(&[&x], |_| unreachable!());
    fails(elsewhere, InvalidArgument, "the recording is on cpu, but got");
    stream.scope(|| {
        let record = || Recorder::new(place).record(&[&x], |_| panic!());
        assert!(std::panic::catch_unwind(record).is_err());
        let unknown = |_| Ok(vec![Op::new("no_such_op").call(&[])?]);
        fails(Recorder::new(place).record(&[], unknown), pdplug::ErrorKind::NotFound, "no_such_op");
        let current = unsafe { pdplug::sys::PD_PlaceGetCurrentStream(place.as_raw(), &mut 0) };
        assert_eq!(current, stream.as_raw());
        assert_eq!(floats_of(&Op::new("add").call(&[&x, &x])?), [4.0]);
        Ok(())
    })
}
