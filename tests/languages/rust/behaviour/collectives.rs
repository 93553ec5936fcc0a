//! Two ranks, as two threads.

use crate::{fails, floats, floats_of, ints, probe, queued, values};
use pdplug::ErrorKind::{Device, InvalidArgument, Unsupported};
use pdplug::{Communicator, Place, ReduceOp, Result};
use std::time::Duration;

const TIMEOUT: Duration = Duration::from_secs(120);

fn on_two_threads<T: Send>(body: impl Fn(usize) -> Result<T> + Sync) -> Result<[T; 2]> {
    std::thread::scope(|all| {
        let other = all.spawn(|| body(1));
        Ok([body(0)?, other.join().unwrap()?])
    })
}

fn place_of(device_type: &str, rank: usize) -> Place {
    Place::new(&format!("{device_type}:{rank}")).unwrap()
}

fn two_ranks(device_type: &str) -> Result<[Communicator; 2]> {
    let id = Communicator::make_id(place_of(device_type, 0))?;
    on_two_threads(|rank| Communicator::new(place_of(device_type, rank), &id, rank, 2, TIMEOUT))
}

fn on_two_ranks(body: impl Fn(&Communicator, usize, Place) -> Result<()> + Sync) -> Result<()> {
    for device_type in ["queued", "sim"] {
        let groups = two_ranks(device_type)?;
        on_two_threads(|rank| body(&groups[rank], rank, place_of(device_type, rank)))?;
    }
    Ok(())
}

#[test]
fn reductions_combine_both_ranks() -> Result<()> {
    on_two_ranks(|group, rank, place| {
        let x = floats(&[[1.0, 8.0], [3.0, 2.0]][rank], place);
        for (op, expected) in [
            (ReduceOp::Sum, [4.0, 10.0]),
            (ReduceOp::Product, [3.0, 16.0]),
            (ReduceOp::Min, [1.0, 2.0]),
            (ReduceOp::Max, [3.0, 8.0]),
            (ReduceOp::Mean, [2.0, 5.0]),
        ] {
            let (mut all, mut part) = (floats(&[0.0; 2], place), floats(&[0.0], place));
            group.all_reduce(&mut all, &x, op)?;
            group.reduce_scatter(&mut part, &x, op)?;
            assert_eq!(
                (floats_of(&all), floats_of(&part)),
                (expected.into(), vec![expected[rank]])
            );
        }
        // The Rust device refuses this dtype, so the host serves it.
        let counts = ints(&[rank as i32 + 5]).to(place)?;
        group.all_reduce(&mut counts.share()?, &counts, ReduceOp::Sum)?;
        assert_eq!(values(&counts), [11]);
        Ok(())
    })
}

#[test]
fn copies_reach_the_right_rank() -> Result<()> {
    on_two_ranks(|group, rank, place| {
        let on_device = |values: &[i32]| ints(values).to(place);
        let mut x = on_device(&[[1, 2], [3, 4]][rank])?;
        let (mut all, mut pair, mut own) =
            (on_device(&[0; 4])?, on_device(&[0; 2])?, on_device(&[0; 2])?);
        group.all_gather(&mut all, &x)?;
        assert_eq!(values(&all), [1, 2, 3, 4]);
        group.all_to_all(&mut pair, &x)?;
        assert_eq!(values(&pair), [[1, 3], [2, 4]][rank]);
        let receives = &mut [(&mut own, rank), (&mut pair, 1 - rank)];
        group.send_and_receive(&[(&x, 1 - rank), (&x, rank)], receives)?;
        assert_eq!((values(&pair), values(&own)), ([[3, 4], [1, 2]][rank].into(), values(&x)));
        group.broadcast(&mut x, 1)?;
        assert_eq!(values(&x), [3, 4]);
        Ok(())
    })
}

#[test]
fn an_abort_ends_a_collective_that_no_other_rank_joins() -> Result<()> {
    for device_type in ["queued", "sim"] {
        let [group, _idle] = two_ranks(device_type)?;
        let place = Place::new(device_type)?;
        let mut x = floats(&[1.0], place);
        group.broadcast(&mut x, 1)?;
        group.check()?;
        std::thread::scope(|all| all.spawn(|| group.abort()).join().unwrap())?;
        assert_eq!(place.synchronize().unwrap_err().kind(), Device);
        fails(group.check(), Device, "aborted");
    }
    Ok(())
}

#[test]
fn a_communicator_names_what_is_wrong() -> Result<()> {
    fails(Communicator::make_id(probe()), Unsupported, "has no collectives");
    let id = Communicator::make_id(queued())?;
    let join = |id, count, timeout| Communicator::new(queued(), id, 0, count, timeout);
    fails(join(&id[..8], 1, TIMEOUT), InvalidArgument, "the id has 8 bytes, but must have 8192");
    fails(join(&id, (1 << 32) + 1, TIMEOUT), InvalidArgument, "4294967297 is above the limit");
    fails(join(&id, 2, Duration::from_millis(1)), Device, "nothing came from rank 1");
    let alone = join(&id, 1, Duration::MAX)?;
    alone.check()?;
    let folder = std::env::temp_dir().join(String::from_utf8_lossy(&id).trim_end_matches('\0'));
    std::fs::remove_dir_all(folder).unwrap();
    fails(alone.check(), Device, "the folder is gone");
    Ok(())
}
