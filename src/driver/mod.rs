//! From a file name to a result. All of the compiler's input and output is here and in `cli`.

mod load;

pub use load::{Checked, check};

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Target {
    /// Vector code on all cores
    Cpu,
    /// Kernels for an NVIDIA GPU
    Ptx,
    /// The reference interpreter
    Interp,
}
