//! Properties, timers and the failures of a stream.

use crate::{fails, floats, floats_of, probe, queued};
use pdplug::ErrorKind::{Device, InvalidArgument};
use pdplug::{DType, Op, Place, Result, Stream, Timestamp};
use std::time::{Duration, Instant};

#[test]
fn a_place_has_its_plugin_s_properties() -> Result<()> {
    let place = Place::new("queued:1")?;
    let it = place.properties()?;
    assert_eq!((it.total_memory, it.compute_units, it.major, it.minor), (1 << 33, 11, 3, 4));
    assert!(place.has_dtype(DType::INT8)? && !place.has_dtype(DType::INT16)?);
    assert_eq!(probe().properties()?, Default::default());
    for (place, has) in [(place, true), (Place::new("sim:0")?, true), (probe(), false)] {
        assert_eq!((place.has_timers()?, place.has_collectives()?), (has, has));
    }
    Ok(())
}

#[test]
fn timestamps_span_the_work_between_them() -> Result<()> {
    for place in [queued(), Place::new("sim:0")?, Place::host()?] {
        let (stream, outer) = (Stream::new(place)?, Instant::now());
        let start = Timestamp::new(&stream)?;
        stream.synchronize()?;
        std::thread::sleep(Duration::from_millis(20));
        let end = Timestamp::new(&stream)?;
        let seconds = end.seconds_since(&start)?;
        assert!((0.019..=outer.elapsed().as_secs_f64()).contains(&seconds), "{seconds} on {place}");
        assert_eq!(start.seconds_since(&end)?, -seconds);
        let elsewhere = Timestamp::new(&Stream::default_on(Place::new("sim:1")?))?;
        fails(end.seconds_since(&elsewhere), InvalidArgument, "cannot be compared");
    }
    Ok(())
}

/// Without timers, or without `report_stream_failure`, this would wait for the gate for good.
#[test]
fn a_timestamp_and_a_failure_need_no_wait_for_later_work() -> Result<()> {
    let (x, stream) = (floats(&[1.0], queued()), Stream::new(queued())?);
    let end = stream.scope(|| {
        Op::new("spoil").call_into(&[&x], &mut [])?;
        // The default stream uses the spoiled value, so a wait for it must report the failure.
        Stream::default_on(queued()).scope(|| Op::new("add").call(&[&x, &x]))?;
        Op::new("hold").on(queued()).call_into(&[], &mut [])?;
        Timestamp::new(&stream)
    })?;
    fails(Stream::default_on(queued()).synchronize(), Device, "spoiled");
    assert!(!stream.is_done()?);
    Op::new("open_gate").call_into(&[], &mut [])?;
    assert_eq!(end.seconds_since(&end)?, 0.0);
    stream.synchronize()?;
    assert_eq!(floats_of(&x), [1.0]);
    Ok(())
}
