//! Tells the `aptc` build script where this crate's source is, so that it can build the runtime that it embeds.

fn main() {
    println!("cargo::metadata=source={}", std::env::var("CARGO_MANIFEST_DIR").expect("cargo sets this"));
    println!("cargo::rerun-if-changed=build.rs");
}
