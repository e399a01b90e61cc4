//! Tells the `aptc` build script where this crate's source is, so that it can build the static library it embeds.

fn main() {
    println!("cargo::metadata=source={}", env!("CARGO_MANIFEST_DIR"));
    println!("cargo::rerun-if-changed=build.rs");
}
