//! Why and where the simulator stopped a kernel.

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum FaultKind {
    #[error("unknown instruction")]
    UnknownInstruction,
    #[error("stray access")]
    StrayAccess,
    #[error("misaligned access")]
    MisalignedAccess,
    #[error("read of unwritten memory")]
    UnwrittenRead,
    #[error("use after free")]
    UseAfterFree,
    #[error("data race")]
    DataRace,
    #[error("divergent barrier")]
    DivergentBarrier,
    #[error("deadlock")]
    Deadlock,
    #[error("invalid operand")]
    InvalidOperand,
    #[error("stack overflow")]
    StackOverflow,
    #[error("trap")]
    Trap,
    #[error("instruction limit")]
    InstructionLimit,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault {
    pub kind: FaultKind,
    pub kernel: String,
    /// The line of the PTX text, from 1.
    pub line: u32,
    pub block: [u32; 3],
    pub thread: [u32; 3],
    pub detail: String,
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { kind, kernel, line, block, thread, detail } = self;
        write!(f, "{kind} in kernel `{kernel}` at PTX line {line}, block {block:?}, thread {thread:?}: {detail}")
    }
}
