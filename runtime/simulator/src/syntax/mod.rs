//! PTX text as a tree. Nothing here knows what an instruction means.

mod lexer;
mod parser;

pub use parser::parse;

use super::types::{Space, Type};
use aptc_gpu::DeviceError;

pub fn error_at(line: u32, message: impl std::fmt::Display) -> DeviceError {
    DeviceError::InvalidPtx(format!("line {line}: {message}"))
}

#[derive(Default)]
pub struct Module<'a> {
    pub variables: Vec<Variable<'a>>,
    /// Only those with a body.
    pub functions: Vec<Function<'a>>,
}

pub struct Variable<'a> {
    pub line: u32,
    pub name: &'a str,
    pub space: Space,
    pub element: Type,
    pub alignment: usize,
    /// Zero for an array of unstated length.
    pub bytes: usize,
    pub initializer: Vec<Scalar<'a>>,
}

pub struct Function<'a> {
    pub line: u32,
    pub name: &'a str,
    pub is_kernel: bool,
    pub results: Vec<Variable<'a>>,
    pub parameters: Vec<Variable<'a>>,
    pub max_threads: Option<u64>,
    pub required_block: Option<[u32; 3]>,
    pub body: Vec<(u32, Statement<'a>)>,
}

pub enum Statement<'a> {
    OpenScope,
    CloseScope,
    /// `%r<4>` has a count, and declares `%r0` to `%r3`.
    Registers {
        name: &'a str,
        count: Option<u64>,
        of: Type,
    },
    Variable(Variable<'a>),
    Label(&'a str),
    BranchTargets {
        name: &'a str,
        labels: Vec<&'a str>,
    },
    Instruction(Instruction<'a>),
}

pub struct Instruction<'a> {
    /// A predicate, and the value that it must have.
    pub guard: Option<(&'a str, bool)>,
    /// With all its modifiers, as in `ld.global.b32`.
    pub opcode: &'a str,
    pub operands: Vec<Operand<'a>>,
}

pub enum Operand<'a> {
    Scalar(Scalar<'a>),
    /// `[base+offset]`
    Address(Scalar<'a>),
    /// `{a, b}`
    Vector(Vec<Scalar<'a>>),
    /// `(a, b)`
    List(Vec<Scalar<'a>>),
    /// `a|b`
    Pair(Scalar<'a>, Scalar<'a>),
}

#[derive(Clone, Copy)]
pub enum Scalar<'a> {
    /// A register, variable or label, plus an offset.
    Name(&'a str, u64),
    /// `!p`
    Not(&'a str),
    Literal(Literal),
}

#[derive(Clone, Copy)]
pub enum Literal {
    Integer(u64),
    Single(u32),
    Double(f64),
}

impl Literal {
    /// The literal's bits where a value of some type is expected.
    pub fn bits(self, as_type: Type) -> u64 {
        let bits = match self {
            Self::Integer(value) if as_type == Type::PREDICATE => u64::from(value != 0),
            Self::Integer(value) => value,
            Self::Single(bits) if as_type.bits == 64 => f64::from(f32::from_bits(bits)).to_bits(),
            Self::Single(bits) => bits.into(),
            Self::Double(value) if as_type.bits == 64 => value.to_bits(),
            Self::Double(value) => (value as f32).to_bits().into(),
        };
        bits & as_type.mask()
    }
}
