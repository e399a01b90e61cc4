//! The elementary functions, written once as straight-line code over an abstract arithmetic, so that the
//! interpreter, the CPU and the GPU compute the same bits. The error bounds are in docs/maths.md.
//!
//! The routines are all inlined so that [`evaluate`] folds each into plain machine arithmetic. A debug build does
//! without, since the copies would be a quarter of this crate's code.

mod arcsine;
mod arctangent;
mod coefficients;
mod cube_root;
mod error_function;
mod exponential;
mod gamma;
mod hyperbolic;
mod hypotenuse;
mod logarithm;
mod native;
mod number;
mod power;
#[cfg(test)]
mod tests;
mod trigonometric;

use aptc_runtime::element::Element;
use aptc_runtime::scalar::BinaryOp;
pub use native::evaluate;
use number::Number;

/// The type of a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    F32,
    F64,
    I32,
    I64,
    Bool,
}

impl Kind {
    pub fn element(self) -> Element {
        match self {
            Self::F32 => Element::Float,
            Self::F64 => Element::Double,
            Self::I32 => Element::Int,
            Self::I64 => Element::Long,
            Self::Bool => Element::Bool,
        }
    }
}

/// An operation on one value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Op1 {
    Neg,
    Abs,
    Trunc,
    Sqrt,
    /// `Bool` only.
    Not,
}

/// An operation on two values of one kind. Comparisons give `Bool`, are signed on integers, and on reals are false
/// with a NaN, except `Ne`. Shift counts have the operand's kind and are in range.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Op2 {
    Add,
    Sub,
    Mul,
    /// Reals only.
    Div,
    /// Integers and `Bool`, as are `Or` and `Xor`.
    And,
    Or,
    Xor,
    Shl,
    /// Logical shift.
    Shr,
    /// Arithmetic shift.
    Sar,
    Lt,
    Eq,
    Ne,
    LtUnsigned,
}

impl Op2 {
    /// The language's operation. `Shr` and `LtUnsigned` are that on operands of an unsigned type.
    pub fn in_language(self) -> BinaryOp {
        match self {
            Self::Add => BinaryOp::Add,
            Self::Sub => BinaryOp::Sub,
            Self::Mul => BinaryOp::Mul,
            Self::Div => BinaryOp::Div,
            Self::And => BinaryOp::And,
            Self::Or => BinaryOp::Or,
            Self::Xor => BinaryOp::Xor,
            Self::Shl => BinaryOp::Shl,
            Self::Shr | Self::Sar => BinaryOp::Shr,
            Self::Lt | Self::LtUnsigned => BinaryOp::Lt,
            Self::Eq => BinaryOp::Eq,
            Self::Ne => BinaryOp::Ne,
        }
    }
}

/// What the functions are computed with. Integers wrap. Reals round to nearest, keep subnormals, and are neither
/// fused nor reassociated.
pub trait Arithmetic {
    type Value: Copy;

    fn constant(&self, kind: Kind, bits: u64) -> Self::Value;
    fn unary(&self, op: Op1, a: Self::Value) -> Self::Value;
    fn binary(&self, op: Op2, a: Self::Value, b: Self::Value) -> Self::Value;
    /// `a * b + c`, rounded once.
    fn fma(&self, a: Self::Value, b: Self::Value, c: Self::Value) -> Self::Value;
    fn select(&self, condition: Self::Value, yes: Self::Value, no: Self::Value) -> Self::Value;
    /// Between the reals, between the integers, or from a signed integer to a real; never from a real to an integer.
    fn convert(&self, a: Self::Value, to: Kind) -> Self::Value;
    fn reinterpret(&self, a: Self::Value, to: Kind) -> Self::Value;
    /// Takes an `I64` index, in range in every lane, and gives an `I64`. A gather, so used only inside `rarely`.
    fn lookup(&self, table: &'static [u64], index: Self::Value) -> Self::Value;
    /// `slow()` where `condition` holds, else `usual`. Compiled code branches round `slow` unless some lane needs
    /// it, and then runs it in all lanes.
    fn rarely(&self, condition: Self::Value, usual: Self::Value, slow: &dyn Fn() -> Self::Value) -> Self::Value;
}

/// An elementary function. The arguments are in C's order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Function {
    Exp,
    Log,
    Log10,
    Sin,
    Cos,
    Tan,
    Tanh,
    Atan,
    Erf,
    Cbrt,
    Pow,
    Atan2,
    Asin,
    Acos,
    Sinh,
    Cosh,
    Log2,
    Log1p,
    Expm1,
    Exp2,
    Erfc,
    Lgamma,
    Hypot,
    CopySign,
    Fma,
}

impl Function {
    /// The most arguments that any function takes.
    pub const MAX_ARITY: usize = 3;

    /// The number of arguments.
    pub fn arity(self) -> usize {
        match self {
            Self::Fma => 3,
            Self::Pow | Self::Atan2 | Self::Hypot | Self::CopySign => 2,
            _ => 1,
        }
    }

    /// Whether it costs about as much as an operator.
    pub fn is_cheap(self) -> bool {
        matches!(self, Self::CopySign | Self::Fma)
    }
}

/// Computes `function` of `arguments`, whose `kind` is `F32` or `F64`, with `arithmetic`.
#[cfg_attr(not(debug_assertions), inline(always))]
pub fn apply<A: Arithmetic>(arithmetic: &A, function: Function, kind: Kind, arguments: &[A::Value]) -> A::Value {
    assert!(matches!(kind, Kind::F32 | Kind::F64), "elementary functions take reals");
    let argument = |index: usize| Number::new(arithmetic, kind, arguments[index]);
    let first = argument(0);
    let result = match function {
        Function::Exp => exponential::exp(first),
        Function::Log => logarithm::log(first),
        Function::Log10 => logarithm::log10(first),
        Function::Sin => trigonometric::sin(first),
        Function::Cos => trigonometric::cos(first),
        Function::Tan => trigonometric::tan(first),
        Function::Tanh => exponential::tanh(first),
        Function::Atan => arctangent::atan(first),
        Function::Erf => error_function::erf(first),
        Function::Cbrt => cube_root::cbrt(first),
        Function::Pow => power::pow(first, argument(1)),
        Function::Atan2 => arctangent::atan2(first, argument(1)),
        Function::Asin => arcsine::asin(first),
        Function::Acos => arcsine::acos(first),
        Function::Sinh => hyperbolic::sinh(first),
        Function::Cosh => hyperbolic::cosh(first),
        Function::Log2 => logarithm::log2(first),
        Function::Log1p => logarithm::log1p(first),
        Function::Expm1 => exponential::expm1(first),
        Function::Exp2 => exponential::exp2(first),
        Function::Erfc => error_function::erfc(first),
        Function::Lgamma => gamma::lgamma(first),
        Function::Hypot => hypotenuse::hypot(first, argument(1)),
        Function::CopySign => first.abs().flip_sign(argument(1).sign_bit()),
        Function::Fma => first.fma(argument(1), argument(2)),
    };
    result.value
}
