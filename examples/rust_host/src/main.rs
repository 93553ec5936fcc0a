//! Calls kernels from Rust:  cargo run -- [DEVICE [PLUGIN]]

use pdplug::{DType, Op, Place, Result, Tensor};
use std::process::ExitCode;

fn run(device: &str, plugin: Option<String>) -> Result<()> {
    if let Some(plugin) = plugin {
        // SAFETY: whoever runs this program trusts the plugin that they name.
        unsafe { pdplug::load_plugin(plugin) }?;
    }
    let device = Place::new(device)?;
    let x = Tensor::from_slice(&[1.0_f32, 2.0, 3.0, 4.0, 5.0, 6.0], &[2, 3])?.to(device)?;

    // Call by name.
    let mut sum = Op::new("add").call(&[&x, &x])?;

    // Bind once and call many times, in place.
    let add = Op::new("add").on(device).bind(DType::FLOAT32)?;
    let same = sum.share()?;
    for _ in 0..8 {
        add.call_into(&[&same, &x], &mut [&mut sum])?;
    }

    // The copy back waits for the device.
    let values: Vec<String> = sum.to_vec::<f32>()?.iter().map(f32::to_string).collect();
    println!("10 * x on {device}: {}", values.join(" "));
    Ok(())
}

fn main() -> ExitCode {
    let mut arguments = std::env::args().skip(1);
    let device = arguments.next().unwrap_or("sim:0".into());
    if let Err(error) = run(&device, arguments.next()) {
        eprintln!("error: {error}");
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}
