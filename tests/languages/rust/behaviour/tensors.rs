use crate::{fails, ints, values};
use pdplug::ErrorKind::{InvalidArgument, NotFound, OutOfMemory, OutOfRange, WrongType};
use pdplug::{Bool, DType, Op, Place, Result, Tensor, sys};

#[test]
fn each_slice_of_a_slice_has_the_values_of_rust_s_own() -> Result<()> {
    let backwards = [6, 5, 4, 3, 2, 1];
    let x = ints(&[0, 1, 2, 3, 4, 5, 6, 7]).slice(0, 1..7, -1)?;
    for (start, end) in (0..=6).flat_map(|start| (start..=6).map(move |end| (start, end))) {
        for step in [i64::MIN, -4, -2, -1, 1, 2, 3, i64::MAX] {
            let mut expected = backwards[start..end].to_vec();
            if step < 0 {
                expected.reverse();
            }
            let expected: Vec<_> = expected.into_iter().step_by(step.unsigned_abs() as _).collect();
            assert_eq!(values(&x.slice(0, start as i64..end as i64, step)?), expected);
        }
    }
    Ok(())
}

#[test]
fn a_view_cannot_reach_past_its_base() -> Result<()> {
    let x = ints(&[0; 8]).reshape(&[2, 4])?.slice(0, 0..1, 1)?;
    for (axis, start, end) in [(0, 0, 2), (1, -1, 2), (1, 3, 2), (2, 0, 0)] {
        fails(x.slice(axis, start..end, 1), OutOfRange, "for the shape [1, 4]");
    }
    fails(x.slice(0, 0..1, 0), InvalidArgument, "cannot be 0");
    for axes in [&[1, 1][..], &[0], &[0, 2], &[0, 1, 2]] {
        fails(x.permute(axes), InvalidArgument, "no order of the axes");
    }
    for shape in [&[1, 8][..], &[4]] {
        fails(x.expand(shape), InvalidArgument, "cannot expand");
    }
    for shape in [&[2, 4][..], &[-1, -4], &[1 << 62, 1 << 62, 4]] {
        fails(x.reshape(shape), InvalidArgument, "cannot view");
    }
    fails(x.expand(&[2, 4])?.reshape(&[8]), InvalidArgument, "cannot view");
    fails(x.expand(&[2, 4])?.write::<i32>(), InvalidArgument, "contiguous");
    Ok(())
}

#[test]
fn new_storage_is_zero_and_a_bool_is_any_byte() -> Result<()> {
    drop(ints(&[-1; 16]));
    assert_eq!(*Tensor::zeros(DType::INT32, &[16])?.read::<i32>()?, [0; 16]);
    let flags = Tensor::from_vec(vec![Bool(0), Bool(2), Bool(255)], &[3])?;
    assert_eq!(values(&flags.to(DType::INT32)?), [0, 1, 1]);
    assert_eq!(Tensor::from_vec(Vec::<f64>::new(), &[0, 3])?.to_vec::<f64>()?, []);
    Ok(())
}

#[test]
fn misaligned_memory_is_copied_and_never_sliced() -> Result<()> {
    let bytes = Tensor::from_slice(&[0_u8, 7, 0, 0, 0], &[5])?;
    let odd = unsafe {
        let handle = sys::PD_NewTensorAsStrided(bytes.as_raw(), 0, &0, &0, 1, &mut 0);
        sys::PD_TensorSetDataType(handle, sys::PD_DTYPE_INT32, &mut 0);
        Tensor::from_raw(handle)?
    };
    fails(odd.read::<i32>(), InvalidArgument, "not aligned for int32");
    assert_eq!(values(&odd), [i32::from_ne_bytes([7, 0, 0, 0])]);
    Ok(())
}

#[test]
fn bad_input_is_named() -> Result<()> {
    let x = ints(&[1]);
    fails(
        Tensor::from_slice(&[1, 2], &[-1, -2]),
        InvalidArgument,
        "2 values for the shape [-1, -2]",
    );
    fails(Tensor::from_vec(vec![1], &[1; 65]), InvalidArgument, "64");
    fails(Tensor::zeros(DType::from_raw(99), &[1]), WrongType, "99");
    fails(x.expand(&[1 << 60])?.to_vec::<i32>(), OutOfMemory, "no room");
    fails(x.to_vec::<f32>(), WrongType, "holds int32");
    fails(x.read::<u32>(), WrongType, "asked for as uint32");
    fails(Place::new("sim\0"), InvalidArgument, "holds a NUL");
    fails(Op::new("ad").call(&[&x]), NotFound, "'ad'");
    fails(Op::new("add").call(&[&x]), WrongType, "expected 2 inputs");
    fails(Op::new("add").call(&[&x, &()]), InvalidArgument, "'y' is null");
    fails(Op::new("concat").call(&[&[Some(&x), None]]), InvalidArgument, "an item");
    fails(Op::new("scale").attr("bias", "a\0").call(&[&x]), InvalidArgument, "holds a NUL");
    Ok(())
}
