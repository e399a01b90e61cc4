//! What a program compiled by aptc needs at run time. It links no LLVM.
//!
//! This crate is an implementation detail of `aptc`, and its items are not a stable interface.

pub mod abi;
pub mod cpu;
pub mod float_mode;
pub mod gpu;
pub mod host;
mod image;
pub mod memory;
pub mod parallel;
pub mod profile;
mod recorder;
pub mod rehearsal;
mod settings;
mod stream;

pub use aptc_base::{element, fault, format, number, scalar, strings, style};
pub use aptc_data::{self as data, staging};
pub use stream::redirect_output;
