use crate::{fails, ints, probe, values};
use pdplug::ErrorKind::{InvalidArgument, ReadOnly};
use pdplug::{DType, Op, Place, Result, Tensor, To};
use std::sync::Arc;

#[test]
fn every_way_to_share_storage_shares_its_borrows() -> Result<()> {
    probe();
    let x = ints(&[1, 2]);
    let sharers = [
        x.share()?,
        x.slice(0, 0..2, 1)?,
        x.permute(&[0])?,
        x.expand(&[2])?,
        x.reshape(&[2])?,
        x.to(DType::INT32)?,
        Op::new("alias").call(&[&x])?,
    ];
    let (other, add) = (ints(&[5, 5]), Op::new("add"));
    let bound = add.bind(DType::INT32)?;
    for mut sharer in sharers {
        let reading = x.read::<i32>()?;
        assert_eq!(reading.as_ptr(), sharer.read::<i32>()?.as_ptr());
        let busy = |result| fails(result, InvalidArgument, "borrowed for reading");
        busy(sharer.write::<i32>().map(drop));
        busy(sharer.copy_from(&other));
        busy(add.call_into(&[&other, &other], &mut [&mut sharer]));
        busy(bound.call_into(&[&other, &other], &mut [&mut Some(sharer.share()?)]));
        drop(reading);

        let _writing = sharer.write::<i32>()?;
        let busy = |result| fails(result, InvalidArgument, "borrowed for writing");
        busy(x.read::<i32>().map(drop));
        busy(x.to_vec::<i32>().map(drop));
        busy(x.to(DType::INT8).map(drop));
        busy(add.call(&[&other, &x]).map(drop));
        busy(Op::new("concat").call(&[&[&other, &x]]).map(drop));
    }
    assert_eq!(values(&x), [1, 2]);
    Ok(())
}

#[test]
fn threads_never_see_a_write_half_done() -> Result<()> {
    let x = ints(&[0; 4096]);
    let increment = Op::new("scale").attr("bias", 1).bind(DType::INT32)?;
    let work = || {
        let (mut mine, mut done) = (x.share().unwrap(), 0);
        for _ in 0..2000 {
            done += i32::from(increment.call_into(&[&x], &mut [&mut mine]).is_ok());
            if let Ok(seen) = x.read::<i32>() {
                assert_eq!(seen[0], seen[4095]);
            }
        }
        done
    };
    let done = std::thread::scope(|scope| {
        [(); 4].map(|()| scope.spawn(work)).map(|thread| thread.join().unwrap())
    });
    assert_eq!(values(&x), [done.iter().sum(); 4096]);
    Ok(())
}

#[test]
fn a_slice_waits_for_queued_copies() -> Result<()> {
    let (sim, host) = (Place::new("sim:0")?, Place::host()?);
    let stall = Op::new("sim_stall").on(sim).attr("microseconds", 50_000);
    let mut pinned = ints(&[1, 2]).to(To::new().pinned())?;
    stall.call_into(&[], &mut [])?;
    let there = pinned.to(To::from(sim).non_blocking())?;
    pinned.write::<i32>()?.fill(0);
    stall.call_into(&[], &mut [])?;
    assert_eq!(*there.to(To::from(host).non_blocking())?.read::<i32>()?, [1, 2]);
    Ok(())
}

#[test]
fn an_owner_is_never_written_and_lasts_as_long_as_its_views() -> Result<()> {
    let owner: Arc<[i32]> = Arc::new([1, 2]);
    fails(Tensor::from_owner(owner.clone(), &[3]), InvalidArgument, "2 values for the shape [3]");
    assert_eq!(Arc::strong_count(&owner), 1);
    let mut view = Tensor::from_owner(owner.clone(), &[2])?.share()?;
    fails(view.copy_from(&ints(&[0, 0])), ReadOnly, "read-only");
    fails(view.write::<i32>(), ReadOnly, "read-only");
    assert_eq!((Arc::strong_count(&owner), values(&view)), (2, vec![1, 2]));
    drop(view);
    assert_eq!(Arc::strong_count(&owner), 1);
    Ok(())
}
