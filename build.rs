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
    cargo.args(["rustc", "--lib", "--release", "--crate-type", "staticlib", "--target", &target]);
    cargo.arg("--manifest-path").arg(source.join("Cargo.toml")).arg("--target-dir").arg(&shared);
    // Flags meant for the compiler, such as a native CPU, must not reach executables that run elsewhere.
    for variable in ["RUSTC_WORKSPACE_WRAPPER", "CARGO_ENCODED_RUSTFLAGS", "RUSTFLAGS"] {
        cargo.env_remove(variable);
    }
    assert!(cargo.status().expect("cargo runs").success(), "the runtime did not build");
    let library = shared.join(Path::new(&target)).join("release/libaptc_runtime.a");
    std::fs::copy(&library, out.join("libaptc_runtime.a")).expect("the library was just built");
    watch_sources(&std::fs::read_to_string(library.with_extension("d")).expect("cargo lists the library's sources"));
}

/// Watches the files in a Makefile rule that cargo wrote, and the manifests of their crates.
fn watch_sources(rule: &str) {
    // The rule separates paths by spaces, and escapes a space inside one.
    for path in rule.trim_end().replace("\\ ", "\0").split(' ').skip(1).map(|path| path.replace('\0', " ")) {
        println!("cargo::rerun-if-changed={path}");
        if let Some(folder) = path.strip_suffix("src/lib.rs") {
            println!("cargo::rerun-if-changed={folder}Cargo.toml");
        }
    }
}
