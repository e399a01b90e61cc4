//! The arithmetic of the machine that runs the compiler.

use super::{Arithmetic, Function, Kind, Op1, Op2, apply};

/// Computes `function` at the precision of `kind`, with the bits that compiled code gives. For `F32` the arguments
/// are rounded to single precision first.
pub fn evaluate(function: Function, kind: Kind, arguments: &[f64]) -> f64 {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("fma") {
        // SAFETY: the processor has just been found to have the one feature that the function needs.
        return unsafe { evaluate_with_fma_instructions(function, kind, arguments) };
    }
    evaluate_either_kind(function, kind, arguments)
}

/// Baseline x86-64 makes a library call of every fused multiply-add.
#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "fma")]
fn evaluate_with_fma_instructions(function: Function, kind: Kind, arguments: &[f64]) -> f64 {
    evaluate_either_kind(function, kind, arguments)
}

/// Makes the kind a constant, so that every test of a kind folds away.
#[inline(always)]
fn evaluate_either_kind(function: Function, kind: Kind, arguments: &[f64]) -> f64 {
    match kind {
        Kind::F32 => evaluate_kind(function, Kind::F32, arguments),
        Kind::F64 => evaluate_kind(function, Kind::F64, arguments),
        _ => panic!("elementary functions take reals"),
    }
}

#[inline(always)]
fn evaluate_kind(function: Function, kind: Kind, arguments: &[f64]) -> f64 {
    let arity = function.arity();
    let argument = |index: usize| Scalar::from_real(kind, if index < arity { arguments[index] } else { 0.0 });
    apply(&Native, function, kind, &[argument(0), argument(1), argument(2)]).real()
}

pub struct Native;

/// The bits of a value, zero-extended.
#[derive(Clone, Copy)]
pub struct Scalar {
    kind: Kind,
    bits: u64,
}

impl Scalar {
    #[inline(always)]
    pub fn from_real(kind: Kind, real: f64) -> Self {
        if kind == Kind::F32 { Self::from_single(real as f32) } else { Self::from_double(real) }
    }

    #[inline(always)]
    fn from_single(real: f32) -> Self {
        Self { kind: Kind::F32, bits: real.to_bits().into() }
    }

    #[inline(always)]
    fn from_double(real: f64) -> Self {
        Self { kind: Kind::F64, bits: real.to_bits() }
    }

    #[inline(always)]
    fn from_integer(kind: Kind, integer: i64) -> Self {
        Self { kind, bits: if kind == Kind::I32 { u64::from(integer as u32) } else { integer as u64 } }
    }

    #[inline(always)]
    fn from_truth(truth: bool) -> Self {
        Self { kind: Kind::Bool, bits: truth.into() }
    }

    #[inline(always)]
    fn single(self) -> f32 {
        f32::from_bits(self.bits as u32)
    }

    #[inline(always)]
    fn double(self) -> f64 {
        f64::from_bits(self.bits)
    }

    #[inline(always)]
    pub fn real(self) -> f64 {
        if self.kind == Kind::F32 { self.single().into() } else { self.double() }
    }

    #[inline(always)]
    fn integer(self) -> i64 {
        if self.kind == Kind::I32 { (self.bits as i32).into() } else { self.bits as i64 }
    }
}

macro_rules! real_unary {
    ($op:expr, $a:expr) => {
        match $op {
            Op1::Neg => -$a,
            Op1::Abs => $a.abs(),
            Op1::Trunc => $a.trunc(),
            Op1::Sqrt => $a.sqrt(),
            Op1::Not => unreachable!("not an operation on reals"),
        }
    };
}

macro_rules! real_binary {
    ($op:expr, $a:expr, $b:expr, $wrap:path) => {
        match $op {
            Op2::Add => $wrap($a + $b),
            Op2::Sub => $wrap($a - $b),
            Op2::Mul => $wrap($a * $b),
            Op2::Div => $wrap($a / $b),
            Op2::Lt => Scalar::from_truth($a < $b),
            Op2::Eq => Scalar::from_truth($a == $b),
            Op2::Ne => Scalar::from_truth($a != $b),
            _ => unreachable!("not an operation on reals"),
        }
    };
}

#[inline(always)]
fn integer_binary(op: Op2, a: Scalar, b: Scalar) -> Scalar {
    let (left, right) = (a.integer(), b.integer());
    let result = match op {
        Op2::Add => left.wrapping_add(right),
        Op2::Sub => left.wrapping_sub(right),
        Op2::Mul => left.wrapping_mul(right),
        Op2::And => left & right,
        Op2::Or => left | right,
        Op2::Xor => left ^ right,
        Op2::Shl => left << right,
        Op2::Shr => (a.bits >> right) as i64,
        Op2::Sar => left >> right,
        Op2::Lt => return Scalar::from_truth(left < right),
        Op2::Eq => return Scalar::from_truth(left == right),
        Op2::Ne => return Scalar::from_truth(left != right),
        Op2::LtUnsigned => return Scalar::from_truth(a.bits < b.bits),
        Op2::Div => unreachable!("not an operation on integers"),
    };
    Scalar::from_integer(a.kind, result)
}

impl Arithmetic for Native {
    type Value = Scalar;

    #[inline(always)]
    fn constant(&self, kind: Kind, bits: u64) -> Scalar {
        Scalar { kind, bits }
    }

    #[inline(always)]
    fn unary(&self, op: Op1, a: Scalar) -> Scalar {
        match (a.kind, op) {
            (Kind::F32, _) => Scalar::from_single(real_unary!(op, a.single())),
            (Kind::F64, _) => Scalar::from_double(real_unary!(op, a.double())),
            (Kind::Bool, Op1::Not) => Scalar::from_truth(a.bits == 0),
            _ => unreachable!("the routines use no unary operation on integers"),
        }
    }

    #[inline(always)]
    fn binary(&self, op: Op2, a: Scalar, b: Scalar) -> Scalar {
        debug_assert!(a.kind == b.kind);
        match a.kind {
            Kind::F32 => real_binary!(op, a.single(), b.single(), Scalar::from_single),
            Kind::F64 => real_binary!(op, a.double(), b.double(), Scalar::from_double),
            _ => integer_binary(op, a, b),
        }
    }

    #[inline(always)]
    fn fma(&self, a: Scalar, b: Scalar, c: Scalar) -> Scalar {
        debug_assert!(a.kind == b.kind && a.kind == c.kind);
        if a.kind == Kind::F32 {
            Scalar::from_single(a.single().mul_add(b.single(), c.single()))
        } else {
            Scalar::from_double(a.double().mul_add(b.double(), c.double()))
        }
    }

    #[inline(always)]
    fn select(&self, condition: Scalar, yes: Scalar, no: Scalar) -> Scalar {
        debug_assert!(condition.kind == Kind::Bool && yes.kind == no.kind);
        Scalar { kind: yes.kind, bits: if condition.bits != 0 { yes.bits } else { no.bits } }
    }

    #[inline(always)]
    fn convert(&self, a: Scalar, to: Kind) -> Scalar {
        match (a.kind, to) {
            (Kind::F32 | Kind::F64, _) => Scalar::from_real(to, a.real()),
            (_, Kind::F32) => Scalar::from_single(a.integer() as f32),
            (_, Kind::F64) => Scalar::from_double(a.integer() as f64),
            _ => Scalar::from_integer(to, a.integer()),
        }
    }

    #[inline(always)]
    fn reinterpret(&self, a: Scalar, to: Kind) -> Scalar {
        Scalar { kind: to, bits: a.bits }
    }

    #[inline(always)]
    fn lookup(&self, table: &'static [u64], index: Scalar) -> Scalar {
        Scalar { kind: Kind::I64, bits: table[index.bits as usize] }
    }

    #[inline(always)]
    fn rarely(&self, condition: Scalar, usual: Scalar, slow: &dyn Fn() -> Scalar) -> Scalar {
        Scalar { kind: usual.kind, bits: if condition.bits != 0 { slow().bits } else { usual.bits } }
    }
}
