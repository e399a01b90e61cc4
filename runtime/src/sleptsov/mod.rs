//! Sleptsov nets: their file formats, and the machines that run them.

pub mod interface;
