//! Messages between the ranks of a job. MPI is loaded when a program starts, so building one needs none, and one
//! executable runs under Open MPI and under MPICH and its relatives. No other crate calls MPI.

mod collectives;
mod library;
mod pmi;
mod sentinel;
mod spare;
mod world;

pub use library::{WHAT_TO_INSTALL, is_first_on_host};
pub use world::{Channel, Counts, Transfer, World};
