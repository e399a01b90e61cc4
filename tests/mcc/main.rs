//! The compiler to Sleptsov nets.

mod arithmetic;
mod commands;
mod files;
#[path = "../sleptsov/naive.rs"]
mod naive;
mod net;
mod steps;
#[path = "../support/mod.rs"]
mod support;
