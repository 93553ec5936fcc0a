//! Notes where libpdplug is, for `link`. Finding none is no error, since a plugin needs none.

use std::path::{Path, absolute};
use std::process::Command;

fn output_of(program: &str, arguments: &[&str]) -> Option<String> {
    let output = Command::new(program).args(arguments).output().ok()?;
    let text = String::from_utf8(output.stdout).ok()?;
    let line = text.lines().next().filter(|_| output.status.success())?;
    Some(line.to_owned())
}

fn library_folder() -> Option<String> {
    if let Some(prefix) = std::env::var("PDPLUG_PREFIX").ok().filter(|text| !text.is_empty()) {
        return Some(format!("{prefix}/lib"));
    }
    // pkg-config escapes a space in a path.
    output_of("pkg-config", &["--variable=libdir", "pdplug"])
        .map(|folder| folder.replace("\\ ", " "))
        .filter(|folder| Path::new(folder).is_dir())
        .or_else(|| Some(output_of("pdplug", &["--prefix"])? + "/lib"))
}

fn main() {
    println!("cargo::rerun-if-env-changed=PDPLUG_PREFIX");
    println!("cargo::rerun-if-env-changed=PKG_CONFIG_PATH");
    if let Some(folder) = library_folder().and_then(|folder| absolute(folder).ok()) {
        println!("cargo::rustc-env=PDPLUG_SYS_FOUND={}", folder.display());
    }
}
