//! A module in the form that executes: names are resolved, and arithmetic is compiled to closures.

use super::alu::{Combine, LaneFunction};
use super::lanes::Lanes;
use super::types::{Space, Type};

/// An index into `Program::code`. Within a function, lanes that diverge meet again if the lowest runs first.
pub type Pc = usize;

#[derive(Default)]
pub struct Program {
    pub code: Vec<Instruction>,
    pub functions: Vec<Function>,
    pub constants: Vec<Lanes>,
    /// The name and size of each shared variable. The first stands for all `extern` ones, and has the launch's size.
    pub shared_variables: Vec<(String, usize)>,
}

#[derive(Default)]
pub struct Function {
    pub name: String,
    pub is_kernel: bool,
    pub entry: Pc,
    pub registers: usize,
    /// Local variables, and the parameters and results of calls.
    pub frame_bytes: usize,
    /// A kernel's lie in the launch's parameter space, and any other function's in its frame.
    pub parameters: Vec<Slot>,
    pub results: Vec<Slot>,
    pub max_threads: Option<u64>,
    pub required_block: Option<[u32; 3]>,
    /// Those that the function or anything it calls refers to.
    pub shared_variables: Vec<usize>,
}

impl Function {
    /// The most stack that a call can take on a GPU. The assembler may spill every register, and it saves the return
    /// address and those of the caller's registers that it uses for values of its own.
    pub fn frame_bound(&self) -> usize {
        const ASSEMBLER_BYTES: usize = 192;
        self.frame_bytes + self.registers * size_of::<u64>() + ASSEMBLER_BYTES
    }
}

#[derive(Clone, Copy)]
pub struct Slot {
    pub offset: usize,
    pub bytes: usize,
}

pub struct Instruction {
    pub operation: Operation,
    /// A predicate, and the value that it must have.
    pub guard: Option<(Source, bool)>,
    pub next: Pc,
    pub line: u32,
    /// Some PTX instructions decode to several, of which one is counted.
    pub counted: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Source {
    Register(u32),
    Constant(u32),
}

impl Source {
    /// Every program's first constant, which also stands in for absent operands.
    pub const ZERO: Self = Self::Constant(0);
}

#[derive(Clone, Copy)]
pub struct Destination {
    pub register: u32,
    /// The bits that the register has.
    pub width_mask: u64,
}

impl From<Destination> for Source {
    fn from(destination: Destination) -> Self {
        Self::Register(destination.register)
    }
}

pub enum Operation {
    Compute { function: LaneFunction, to: Destination, from: [Source; 4] },
    Special { value: Special, to: Destination },
    Access(Box<Access>),
    Fence { device_wide: bool },
    Branch(Pc),
    BranchTable { index: Source, targets: Vec<Pc> },
    Call(Box<Call>),
    Return,
    Exit,
    Trap,
    Barrier(Barrier),
    Collective(Box<Collective>),
    Unknown(String),
}

/// A value that depends on which thread asks.
#[derive(Clone, Copy)]
pub enum Special {
    ThreadIndex(usize),
    BlockExtent(usize),
    BlockIndex(usize),
    GridExtent(usize),
    OfLane(fn(u32) -> u32),
    WarpIndex,
    DynamicSharedBytes,
    ActiveMask,
    /// The local address of an offset in the current frame.
    FrameAddress(u64),
}

pub struct Access {
    pub kind: AccessKind,
    pub space: Space,
    pub base: Source,
    pub offset: u64,
    pub element: Type,
    /// Of the whole vector.
    pub bytes: usize,
    pub consistency: Consistency,
    pub to: Vec<Destination>,
    pub from: Vec<Source>,
}

pub enum AccessKind {
    Load,
    Store,
    Atomic(Combine),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Consistency {
    Weak,
    /// Atomic, volatile, relaxed, acquire or release. Two such accesses do not race.
    Strong,
    /// `ld.global.nc`, which need not see the kernel's own writes.
    NonCoherent,
}

pub struct Call {
    pub function: usize,
    pub arguments: Vec<Slot>,
    pub results: Vec<Slot>,
}

pub struct Barrier {
    pub id: Source,
    /// Whether all threads must arrive at this very instruction.
    pub aligned: bool,
    pub reduction: Option<(BarrierReduction, Destination, Source)>,
}

#[derive(Clone, Copy)]
pub enum BarrierReduction {
    Count,
    All,
    Any,
}

/// An instruction at which the lanes in `members` wait for each other.
pub struct Collective {
    pub kind: CollectiveKind,
    pub members: Source,
    pub from: [Source; 3],
    /// The value and the predicate.
    pub to: [Destination; 2],
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum CollectiveKind {
    Sync,
    ShuffleUp,
    ShuffleDown,
    ShuffleButterfly,
    ShuffleIndex,
    VoteAll,
    VoteAny,
    VoteUniform,
    Ballot,
    MatchAny,
    MatchAll,
}
