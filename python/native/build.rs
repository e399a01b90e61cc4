fn main() {
    // The cache knows a compiler by its build ID. The module's own `LLVM*` functions must not give way to those of
    // another LLVM in the process.
    println!("cargo::rustc-cdylib-link-arg=-Wl,--build-id=sha1,-Bsymbolic");
    println!("cargo::rerun-if-changed=build.rs");
}
