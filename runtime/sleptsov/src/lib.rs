//! Sleptsov nets: their file formats, and the machines that run them. docs/sleptsov.md leads to both.

mod accelerator;
pub mod batch;
pub mod cpu;
pub mod formats;
pub mod gpu;
pub mod interface;
mod marking;
mod matrices;
mod net;
mod report;
mod runner;
pub mod snapshot;
mod subject;
mod vm;

pub use formats::ReadError;
pub use marking::Marking;
pub use matrices::{Matrices, Slot};
pub use net::{Arc, MOST_BITS, MOST_TOKENS, Net, Transition, UNBOUNDED_COPIES};
pub use num_bigint::BigInt;
pub use report::{End, Follower, Next, Report};
pub use runner::{Acceleration, Runner};
pub use subject::{Assignments, Subject};
pub use vm::{Fault, Firing, Overflow, Stop, Vm};
