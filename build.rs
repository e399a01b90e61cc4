//! Builds the runtime as one object file, which the compiler embeds: `cargo install` installs nothing but binaries.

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
    condense(&library, &out.join("runtime.o"));
    // The cache knows a compiler by this note.
    println!("cargo::rustc-link-arg-bins=-Wl,--build-id=sha1");
    watch_sources(&std::fs::read_to_string(library.with_extension("d")).expect("cargo lists the library's sources"));
}

/// Keeps what generated code can reach. The rest of the archive, four fifths of it, is unused parts of the
/// dependencies, their bitcode and their debug information.
fn condense(library: &Path, object: &Path) {
    let symbols = run(Command::new("nm").args(["--extern-only", "--defined-only", "--portability"]).arg(library));
    let roots = symbols.lines().filter_map(|line| line.split_once(" ")).map(|(name, _)| name);
    let roots = roots.filter(|name| name.starts_with("aptc_")).map(|name| format!("--undefined={name}"));
    let mut linker = Command::new("ld");
    linker.args(["--relocatable", "--gc-sections", "--force-group-allocation", "--strip-debug"]);
    run(linker.args(roots).arg(library).arg("-o").arg(object));
    let mut stripper = Command::new("objcopy");
    stripper.args(["--wildcard", "--remove-section=.llvm*", "--keep-global-symbol=aptc_*", "--strip-unneeded"]);
    run(stripper.arg(object));
}

fn run(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| panic!("cannot run {command:?} of GNU binutils: {error}"));
    assert!(output.status.success(), "{command:?} failed:\n{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).into_owned()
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
