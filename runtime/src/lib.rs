//! What a program compiled by aptc needs at run time. It links no LLVM.
//!
//! This crate is an implementation detail of `aptc`, and its items are not a stable interface.

pub mod abi;
pub mod data;
pub mod element;
pub mod fault;
pub mod gpu;
pub mod host;
#[cfg(feature = "nets")]
pub mod inet;
pub mod memory;
pub mod number;
pub mod parallel;
pub mod profile;
pub mod scalar;
#[cfg(feature = "nets")]
pub mod sleptsov;
pub mod staging;
pub mod strings;
