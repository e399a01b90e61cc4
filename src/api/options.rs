//! What a caller chooses.

use std::num::NonZeroUsize;

/// What runs a program.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Target {
    /// Vector code on all cores.
    #[default]
    Cpu,
    /// An NVIDIA GPU.
    Cuda,
    /// The same kernels in the simulator.
    GpuSimulator,
    /// The reference interpreter, which is never optimised and needs no LLVM.
    Interpreter,
}

/// How to compile. Start from the default and set fields.
///
/// ```
/// let mut options = aptc::CompileOptions::default();
/// options.target = aptc::Target::Interpreter;
/// let program = aptc::Program::from_text("p.apt", "p { seq main() : Int { return 6 * 7 } }")?;
/// assert_eq!(program.compile(&options)?.run(&aptc::RunOptions::default())?.status, 42);
/// # Ok::<(), aptc::Error>(())
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct CompileOptions {
    /// The default is [`Target::Cpu`].
    pub target: Target,
    /// On by default.
    pub optimise: bool,
    /// Neither contract nor regroup reals, so that all targets agree to the bit.
    pub strict_fp: bool,
}

impl Default for CompileOptions {
    fn default() -> Self {
        Self { target: Target::Cpu, optimise: true, strict_fp: false }
    }
}

/// How to run.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct RunOptions {
    /// What the program's `arg(i)` gives.
    pub arguments: Vec<String>,
    /// By default `APTC_THREADS`, `OMP_NUM_THREADS`, or one for each core.
    pub threads: Option<NonZeroUsize>,
}

impl RunOptions {
    /// The default options, with these arguments.
    pub fn with_arguments(arguments: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { arguments: arguments.into_iter().map(Into::into).collect(), ..Self::default() }
    }
}
