//! `--target ptx`, in the simulator and through NVIDIA's assembler.

mod assembler;
mod check;
mod forms;
mod real_programs;
#[path = "../support/mod.rs"]
mod support;
mod target;
mod tiles;
mod traffic;
