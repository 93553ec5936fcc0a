//! A host that uses all that the crate pdplug 1.0 offers one. Its argument is plugin.rs, built.

use pdplug::{
    Bool, BoundOp, DType, Element, Error, ErrorKind, Event, Input, MemoryFormat, Op, Output, Place,
    PluginInfo, Ref, RefMut, Result, Stream, Tensor, To, Value, sys,
};
use std::fmt::Debug;
use std::hash::Hash;

fn shared<T: Send + Sync + Debug>() {}
fn plain<T: Send + Sync + Debug + Copy + Eq + Hash>() {}

fn types() {
    shared::<(Tensor, Op, BoundOp, Stream, Event, Error, Value, To, PluginInfo)>();
    shared::<(Ref<'static, f32>, RefMut<'static, f32>)>();
    plain::<(DType, Place, ErrorKind, MemoryFormat)>();
    use ErrorKind::*;
    let _ = [InvalidArgument, WrongType, OutOfRange, NotFound, Unsupported, OutOfMemory, ReadOnly];
    let _ = [Plugin, Device, Kernel, Internal];
    let error: Box<dyn std::error::Error> = Error::new(Internal, "text").clone().into();
    assert_eq!(error.to_string(), "text");

    let dtypes = [
        DType::UNDEFINED,
        DType::BOOL,
        DType::UINT8,
        DType::UINT16,
        DType::UINT32,
        DType::UINT64,
        DType::INT8,
        DType::INT16,
        DType::INT32,
        DType::INT64,
        DType::FLOAT16,
        DType::FLOAT32,
        DType::FLOAT64,
        DType::BFLOAT16,
        DType::COMPLEX64,
        DType::COMPLEX128,
    ];
    assert!((0..16).map(DType::from_raw).eq(dtypes));
    assert_eq!([DType::FLOAT8_E4M3FN.as_raw(), DType::FLOAT8_E5M2.as_raw()], [0x1000, 0x1001]);
    let whole = [Bool::DTYPE, u8::DTYPE, u16::DTYPE, u32::DTYPE, u64::DTYPE, i8::DTYPE, i16::DTYPE];
    assert_eq!(whole, dtypes[1..8]);
    let names = [i32::DTYPE, i64::DTYPE, f32::DTYPE, f64::DTYPE].map(|dtype| dtype.to_string());
    assert_eq!(names, ["int32", "int64", "float32", "float64"]);
    assert!(bool::from(Bool(3)) && Bool::from(false) == Bool::default());
}

#[derive(Clone, Copy)]
#[repr(transparent)]
struct Half(u16);

unsafe impl Element for Half {
    const DTYPE: DType = DType::FLOAT16;
}

fn tensors() -> Result<()> {
    let mut x = Tensor::from_vec(vec![0, 1, 2, 3, 4, 5], &[2, 3])?;
    assert_eq!((x.dtype(), x.shape(), x.strides()), (DType::INT32, &[2, 3][..], &[3, 1][..]));
    assert!(x.size() == 6 && x.is_contiguous() && x.place().is_host());
    x.write::<i32>()?[0] = 9;
    assert_eq!(x.read::<i32>()?[..2], [9, 1]);
    assert_eq!(x.permute(&[1, 0])?.slice(0, 0..3, -2)?.to_vec::<i32>()?, [2, 5, 9, 3]);
    x.copy_from(&Tensor::from_owner([7.0_f64], &[1])?.expand(&[2, 3])?)?;
    assert_eq!(x.share()?.reshape(&[6])?.to_vec::<i32>()?, [7; 6]);
    assert_eq!(x.to(DType::FLOAT16)?.read::<Half>()?[0].0, 0x4700);

    let image = Tensor::zeros(DType::UINT8, &[1, 2, 3, 4])?.to(MemoryFormat::ChannelsLast)?;
    assert_eq!(
        image.to(To::default().copy().format(MemoryFormat::Preserve))?.strides()[1..],
        [1, 8, 2]
    );
    assert!(image.to(MemoryFormat::Contiguous)?.is_contiguous());
    assert_eq!(
        image.to(MemoryFormat::ChannelsLast3d).unwrap_err().kind(),
        ErrorKind::InvalidArgument
    );

    let imported = unsafe { Tensor::from_dlpack(x.to_dlpack()?) }?;
    let raw = unsafe { sys::PD_NewTensor() };
    unsafe { sys::PD_TensorShareDataWith(raw, imported.as_raw(), std::ptr::null_mut()) };
    assert_eq!(unsafe { Tensor::from_raw(raw) }?.to_vec::<i32>()?, [7; 6]);
    Ok(())
}

fn streams() -> Result<()> {
    let device = Place::new("old_rust:1")?;
    assert_eq!((device.name(), device.description()?), ("old_rust:1", "old number 1"));
    assert!(Place::loaded()?.contains(&device) && device.as_raw() != Place::host()?.as_raw());
    let (stream, event) = (Stream::new(device)?, Event::new(device)?);
    let x = Tensor::from_slice(&[1, 2], &[2])?.to(To::new().pinned())?;
    let assign: BoundOp = Op::new("assign").on(device).bind(DType::FLOAT32)?;
    let y = stream.scope(|| {
        assign.call(&[&x.to(To::new().place(device).dtype(DType::FLOAT32).non_blocking())?])
    })?;
    event.record(&stream)?;
    Stream::default_on(device).wait(&event)?;
    let mut z = Tensor::zeros(DType::FLOAT32, &[2])?.to(device)?;
    assign.call_into(&[&y], &mut [&mut z])?;
    event.synchronize().and(stream.synchronize()).and(device.synchronize())?;
    assert!(event.is_done()? && stream.is_done()? && !stream.as_raw().is_null());
    assert_eq!(z.to_vec::<f32>()?, [1.0, 2.0]);
    Ok(())
}

fn attributes() -> Result<()> {
    for stage in ["in_inference", "in_kernel"] {
        let op = Op::new("old_rust_echo")
            .attr("a", true)
            .attr("b", -2)
            .attr("c", 3_u32)
            .attr("d", 0.5_f32)
            .attr("e", 0.1)
            .attr("f", String::from(stage))
            .attr("g", u64::MAX)
            .attr("h", [4, -5])
            .attr("i", DType::BFLOAT16)
            .attr("j", "NHWC")
            .attr("k", Place::new("old_rust")?)
            .attr("l", [1, 0])
            .attr("m", vec![6])
            .attr("n", &[1_i64 << 40][..])
            .attr("o", [1.5])
            .attr("p", Vec::<f64>::new())
            .attr("q", ["é", ""])
            .attr("r", Value::from([-2.5]));
        let error = op.clone().call_into(&[], &mut []).unwrap_err();
        let expected = format!(
            "true -2 3 0.5 0.1 {stage} uint 18446744073709551615 [4, -5] bfloat16 1 old_rust:0 \
             [true, false] [6] [1099511627776] [1.5] [] [\"é\", \"\"] [(-2, -2.5, -2.5)]"
        );
        assert!(error.message().ends_with(&expected), "{error}");
    }
    assert_eq!(
        Op::new("full")
            .attr("shape", [1])
            .attr("value", 3_i64)
            .attr("dtype", "int8")
            .call(&[])?
            .to_vec::<i8>()?,
        [3]
    );
    Ok(())
}

fn arguments() -> Result<()> {
    let op = Op::new("old_rust_positives");
    let parts =
        vec![Tensor::from_slice(&[1_i64, -2, 3], &[3])?, Tensor::from_slice(&[-1_i64], &[1])?];
    let ten = Tensor::from_slice(&[10.0_f32], &[])?;
    let (mut outs, mut count): (Vec<Option<Tensor>>, Option<Tensor>) = (vec![None, None], None);
    let inputs: [&dyn Input; 3] = [&parts, &Some(&ten), &[&ten, &ten]];
    let mut outputs: [&mut dyn Output; 2] = [&mut outs, &mut count];
    op.call_into(&inputs, &mut outputs)?;
    let mut outs: Vec<Tensor> = outs.into_iter().flatten().collect();
    assert_eq!([outs[0].to_vec::<i64>()?, outs[1].to_vec()?], [vec![10, 30], vec![]]);
    assert_eq!(count.take().unwrap().to_vec::<u64>()?, [2]);

    op.call_into(&[&&parts[..], &(), &None::<Vec<Tensor>>], &mut [&mut outs, &mut count])?;
    assert!(outs[0].to_vec::<i64>()? == [1, 3] && count.is_none());
    op.call_into(&[&parts, &ten, &parts], &mut [&mut outs, &mut ()])?;
    assert_eq!(outs[0].to_vec::<i64>()?, [10, 30]);
    assert_eq!(
        Op::new("old_rust_same").call(&[&ten])?.read::<f32>()?.as_ptr(),
        ten.read::<f32>()?.as_ptr()
    );
    Ok(())
}

fn main() -> Result<()> {
    let info = unsafe { pdplug::load_plugin(std::env::args_os().nth(1).unwrap()) }?;
    let PluginInfo { name, version, device_type, device_count, kernel_count, .. } = info;
    assert_eq!((name, version, device_type), ("old_rust", "1.0", Some("old_rust")));
    assert_eq!((device_count, kernel_count, sys::link()), (2, 5, Ok(())));
    types();
    tensors()?;
    streams()?;
    attributes()?;
    arguments()?;
    println!("ok");
    Ok(())
}
