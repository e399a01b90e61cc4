//! The compiler to Sleptsov nets.

mod arithmetic;
mod commands;
#[path = "../sleptsov/naive.rs"]
mod naive;
mod net;
mod steps;
#[path = "../support/mod.rs"]
mod support;
