//! Sleptsov nets: their file formats, and the machines that run them. docs/sleptsov.md describes both.

pub mod batch;
pub mod cpu;
pub mod formats;
pub mod gpu;
pub mod interface;
mod matrices;
mod net;
mod report;
mod subject;
mod vm;

pub use formats::ReadError;
pub use matrices::{Matrices, Slot};
pub use net::{Arc, MOST_TOKENS, Net, Transition, UNBOUNDED_COPIES};
pub use report::{End, Follower, Next, Report};
pub use subject::{Assignments, Subject};
pub use vm::{Fault, Firing, Overflow, Stop, Vm};
