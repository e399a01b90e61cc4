//! Lowers `llvm.minimum` and `llvm.maximum` to shorter code than LLVM's own.
//!
//! This runs after the optimiser, which can fold and vectorise the intrinsics but not the bit operations that replace
//! them.

use inkwell::FloatPredicate as Real;
use inkwell::values::InstructionValue;

use super::ir::{Ir, Op, Val, is_real, lanes_of, operand};
use crate::apt::Element;

#[derive(Clone, Copy, PartialEq)]
enum Extremum {
    Minimum,
    Maximum,
}

impl Extremum {
    fn called_by<'c>(instruction: InstructionValue<'c>) -> Option<(Self, [Val<'c>; 2])> {
        let is_binary_call = instruction.get_opcode() == Op::Call && instruction.get_num_operands() == 3;
        let callee = is_binary_call.then(|| operand(instruction, 2))?;
        let (_, extremum) = [("llvm.minimum.", Self::Minimum), ("llvm.maximum.", Self::Maximum)]
            .into_iter()
            .find(|(prefix, _)| callee.get_name().to_bytes().starts_with(prefix.as_bytes()))?;
        Some((extremum, [0, 1].map(|position| operand(instruction, position))))
    }

    /// `a < b ? a : b` or `a > b ? a : b`, which is one instruction on x86. It gives `b` on a tie or a NaN.
    fn choose<'c>(self, ir: &Ir<'c>, a: Val<'c>, b: Val<'c>) -> Val<'c> {
        ir.select(ir.compare_reals(if self == Self::Minimum { Real::OLT } else { Real::OGT }, a, b), a, b)
    }

    /// With a constant operand, one comparison is enough, if a NaN fails it.
    fn with_constant<'c>(self, ir: &Ir<'c>, [a, b]: [Val<'c>; 2]) -> Option<Val<'c>> {
        let (constant, other, number) =
            [(b, a), (a, b)].into_iter().find_map(|(own, other)| Some((own, other, number_in(ir, own)?)))?;
        let wins_ties = number == 0.0 && number.is_sign_negative() == (self == Self::Minimum);
        let or_equal = if self == Self::Minimum { Real::OLE } else { Real::OGE };
        Some(match wins_ties {
            true => ir.select(ir.compare_reals(or_equal, constant, other), constant, other),
            false => self.choose(ir, constant, other),
        })
    }
}

/// The constant in all lanes of `value`, unless it is NaN.
fn number_in<'c>(ir: &Ir<'c>, value: Val<'c>) -> Option<f64> {
    let scalar = match value {
        Val::VectorValue(vector) if vector.is_const() => {
            Some(ir.lane(value, ir.long(0))).filter(|&first| ir.splat(first, vector.get_type().get_size()) == value)?
        }
        Val::VectorValue(_) => return None,
        _ => value,
    };
    let (number, _) = Some(scalar.into_float_value()).filter(|scalar| !scalar.is_undef())?.get_constant()?;
    (!number.is_nan()).then_some(number)
}

/// The choices in the two orders differ only for zeros of both signs, and for a NaN, which is then one of them.
pub fn lower_for_x86(ir: &Ir) {
    ir.rewrite(|instruction| {
        let (extremum, [a, b]) = Extremum::called_by(instruction)?;
        extremum.with_constant(ir, [a, b]).or_else(|| {
            let [first, second] = [(a, b), (b, a)].map(|(a, b)| ir.as_integers(extremum.choose(ir, a, b)));
            let real = |bits| ir.cast(Op::BitCast, bits, a.get_type());
            Some(match (extremum, lanes_of(a.get_type())) {
                (Extremum::Minimum, _) => real(ir.op(Op::Or, first, second)),
                (Extremum::Maximum, Some(_)) => {
                    let nans = ir.resize(ir.compare_reals(Real::UNO, a, b), first.get_type(), true);
                    real(ir.op(Op::Or, ir.op(Op::And, first, second), nans))
                }
                // A scalar mask would pass through an integer register. For two zeros this is -0 less -0, or +0.
                (Extremum::Maximum, None) => {
                    ir.op(Op::FSub, real(ir.op(Op::Or, first, second)), real(ir.op(Op::Xor, first, second)))
                }
            })
        })
    });
}

/// PTX's `min` and `max` order the zeros, but skip a NaN. With `has_nan_forms` there is a `min.NaN.f32`.
pub fn lower_for_ptx(ir: &Ir, has_nan_forms: bool) {
    ir.rewrite(|instruction| {
        let (extremum, [a, b]) = Extremum::called_by(instruction)?;
        let is_single = a.get_type() == ir.ty(Element::Float);
        if is_single && has_nan_forms || a.is_vector_value() {
            return None;
        }
        extremum.with_constant(ir, [a, b]).or_else(|| {
            let name = if extremum == Extremum::Minimum { "fmin" } else { "fmax" };
            let number = ir.intrinsic(&format!("llvm.nvvm.{name}.{}", if is_single { "f" } else { "d" }), &[], &[a, b]);
            let nan = ir.constant(a.get_type(), if is_single { f32::NAN.to_bits().into() } else { f64::NAN.to_bits() });
            Some(ir.select(ir.compare_reals(Real::UNO, a, b), nan, number))
        })
    });
}

/// For PTX and AArch64, LLVM selects a `min` instruction for `x < 0 ? x : 0`, which gives -0 for -0. It does not if
/// the choice is between integers.
pub fn keep_choices(ir: &Ir) {
    ir.rewrite(|instruction| {
        let [condition, yes, no] =
            (instruction.get_opcode() == Op::Select).then(|| [0, 1, 2].map(|at| operand(instruction, at)))?;
        let comparison = inkwell::values::BasicValue::as_instruction_value(&condition)?;
        let is_compared = |value| [0, 1].into_iter().any(|position| operand(comparison, position) == value);
        (comparison.get_opcode() == Op::FCmp && is_real(yes) && (is_compared(yes) || is_compared(no))).then(|| {
            ir.cast(Op::BitCast, ir.select(condition, ir.as_integers(yes), ir.as_integers(no)), yes.get_type())
        })
    });
}
