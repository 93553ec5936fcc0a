use crate::{fails, ints, plan, probe, values};
use pdplug::ErrorKind::{Device, Kernel, OutOfRange};
use pdplug::{Event, Op, Place, Result, Stream, Tensor, To, sys};

/// Each way to fail at a point gives its message, and then the same action works.
fn each_failure(point: &str, panic_kind: pdplug::ErrorKind, action: &dyn Fn() -> Result<()>) {
    for (how, kind, message) in [
        ("panic", panic_kind, format!("panicked: at {point}\\0é")),
        ("literal", panic_kind, "panicked: a literal".into()),
        ("bomb", panic_kind, "panicked: a value, not a message".into()),
        ("error", OutOfRange, format!("error at {point}")),
    ] {
        plan(&format!("{point}:{how}"));
        fails(action(), kind, &message);
    }
    action().unwrap();
}

#[test]
fn a_kernel_or_its_inference_fails_the_call() {
    probe();
    for point in ["kernel", "inference"] {
        each_failure(point, Kernel, &|| Op::new("reverse").call(&[&ints(&[1])]).map(drop));
    }
}

#[test]
fn each_device_method_fails_its_caller() -> Result<()> {
    let device = probe();
    let (x, pinned) = (ints(&[1]), To::new().pinned());
    each_failure("open", Device, &|| Stream::new(device).map(drop));
    each_failure("describe", Device, &|| device.description().map(drop));
    each_failure("allocate", Device, &|| x.to(device).map(drop));
    each_failure("allocate_pinned", Device, &|| x.to(pinned).map(drop));
    let (there, stream, event) = (x.to(device)?, Stream::new(device)?, Event::new(device)?);
    each_failure("current", Device, &|| device.synchronize());
    each_failure("set_current", Device, &|| device.synchronize());
    each_failure("copy_to_device", Device, &|| x.to(device).map(drop));
    each_failure("copy_to_host", Device, &|| there.to_vec::<i32>().map(drop));
    each_failure("copy_within", Device, &|| there.to(To::new().copy()).map(drop));
    each_failure("create_stream", Device, &|| Stream::new(device).map(drop));
    each_failure("create_event", Device, &|| Event::new(device).map(drop));
    each_failure("synchronize", Device, &|| device.synchronize());
    each_failure("synchronize_stream", Device, &|| stream.synchronize());
    each_failure("stream_is_done", Device, &|| stream.is_done().map(drop));
    each_failure("record_event", Device, &|| event.record(&stream));
    each_failure("synchronize_event", Device, &|| event.synchronize());
    each_failure("synchronize_event", Device, &|| stream.wait(&event));
    each_failure("event_is_done", Device, &|| event.is_done().map(drop));
    Ok(())
}

fn last_message() -> String {
    unsafe { std::ffi::CStr::from_ptr(sys::PD_GetLastErrorMessage()) }.to_string_lossy().into()
}

#[test]
fn letting_go_survives_a_panic() -> Result<()> {
    let device = probe();
    let event = Event::new(device)?;
    plan("drop:literal");
    drop(event);
    assert_eq!(last_message(), "panicked: a literal");

    drop(ints(&[1]).to(device)?);
    plan("deallocate:panic");
    unsafe { sys::PD_PlaceEmptyCache(device.as_raw(), &mut 0) };
    assert!(last_message().contains("panicked: at deallocate"), "{}", last_message());
    let mut stats: sys::PD_MemoryStats = unsafe { std::mem::zeroed() };
    stats.size = size_of_val(&stats);
    unsafe { sys::PD_PlaceGetMemoryStats(device.as_raw(), &mut stats, &mut 0) };
    assert_eq!(
        (stats.reserved, stats.cache_misses),
        (0, 1),
        "the host still holds the freed block"
    );
    assert_eq!(values(&ints(&[2]).to(device)?), [2]);
    Ok(())
}

#[test]
fn an_owner_s_panic_becomes_the_last_error() -> Result<()> {
    struct Owner([i32; 1]);
    impl AsRef<[i32]> for Owner {
        fn as_ref(&self) -> &[i32] {
            &self.0
        }
    }
    impl Drop for Owner {
        fn drop(&mut self) {
            panic!("the owner of {}", self.0[0]);
        }
    }
    drop(Tensor::from_owner(Owner([7]), &[1])?);
    assert_eq!(last_message(), "panicked: the owner of 7");
    Ok(())
}

#[test]
fn a_device_with_no_room_is_asked_again() -> Result<()> {
    let device = probe();
    drop(ints(&[0; 1000]).to(device)?); // leaves a block in the cache, to be given back
    plan("allocate:full");
    assert_eq!(values(&ints(&[1]).to(device)?), [1]);
    Ok(())
}

#[test]
fn a_panic_in_a_scope_restores_the_stream() -> Result<()> {
    let device = Place::new("sim:0")?;
    let current = || unsafe { sys::PD_PlaceGetCurrentStream(device.as_raw(), &mut 0) };
    let (before, stream) = (current(), Stream::new(device)?);
    assert_eq!(stream.scope(|| Ok(current()))?, stream.as_raw());
    assert!(std::panic::catch_unwind(|| stream.scope::<()>(|| panic!())).is_err());
    assert_eq!(current(), before);
    Ok(())
}
