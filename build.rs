//! Builds the runtime as a static library, which the compiler embeds: `cargo install` installs nothing but binaries.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

fn main() {
    let source = PathBuf::from(env::var_os("DEP_APTC_RUNTIME_SOURCE").expect("the runtime's build script sets this"));
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets this"));
    let target = env::var("TARGET").expect("cargo sets this");
    // One folder serves every profile and clippy, which each have an OUT_DIR of their own.
    let shared = out.ancestors().nth(4).unwrap_or(&out).join("embedded-runtime");
    let mut cargo = Command::new(env::var_os("CARGO").expect("cargo sets this"));
    cargo.args([
        "rustc",
        "--lib",
        "--release",
        "--no-default-features",
        "--crate-type",
        "staticlib",
        "--target",
        &target,
    ]);
    cargo.arg("--manifest-path").arg(source.join("Cargo.toml")).arg("--target-dir").arg(&shared);
    // Flags meant for the compiler, such as a native CPU, must not reach executables that run elsewhere.
    for variable in ["RUSTC_WORKSPACE_WRAPPER", "CARGO_ENCODED_RUSTFLAGS", "RUSTFLAGS"] {
        cargo.env_remove(variable);
    }
    assert!(cargo.status().expect("cargo runs").success(), "the runtime did not build");
    let library = shared.join(Path::new(&target)).join("release/libaptc_runtime.a");
    std::fs::copy(library, out.join("libaptc_runtime.a")).expect("the library was just built");
    for watched in ["src", "Cargo.toml"] {
        println!("cargo::rerun-if-changed={}", source.join(watched).display());
    }
}
