//! The operations of the APT as instructions, on scalars and vectors alike. They match [`crate::apt::value`] to the bit.

use inkwell::{FloatPredicate as Real, IntPredicate as Int};

use crate::apt::{BinaryOp, Element, UnaryOp, value};
use crate::backend::llvm::ir::{Ir, Op, Val};

impl<'c> Ir<'c> {
    pub fn convert(&self, operand: Val<'c>, from: Element, to: Element) -> Val<'c> {
        let target = self.ty_like(to, operand);
        match (from.is_real(), to.is_real()) {
            _ if to == Element::Bool => self.binary(BinaryOp::Ne, from, operand, self.constant_like(operand, 0)),
            (true, true) => self.cast(if to == Element::Double { Op::FPExt } else { Op::FPTrunc }, operand, target),
            (true, false) => self.saturate(operand, from, to),
            (false, true) => self.cast(if from.is_signed() { Op::SIToFP } else { Op::UIToFP }, operand, target),
            (false, false) => self.resize(operand, target, from.is_signed()),
        }
    }

    /// Written out, since LLVM scalarises its own saturating conversion of vectors.
    fn saturate(&self, real: Val<'c>, from: Element, to: Element) -> Val<'c> {
        let (least, greatest) = to.range();
        let [low, high] =
            [least, greatest + 1].map(|bound| self.constant(real.get_type(), value::from_real(from, bound as f64)));
        let raised = self.select(self.compare_reals(Real::OGT, real, low), real, low);
        let cut = self.cast(if to.is_signed() { Op::FPToSI } else { Op::FPToUI }, raised, self.ty_like(to, real));
        let capped =
            self.select(self.compare_reals(Real::OGE, real, high), self.constant_like(cut, greatest as i64), cut);
        if least == 0 {
            capped
        } else {
            self.select(self.compare_reals(Real::UNO, real, real), self.constant_like(cut, 0), capped)
        }
    }

    pub fn unary(&self, op: UnaryOp, ty: Element, operand: Val<'c>) -> Val<'c> {
        const NAN_OR_NEGATIVE_ZERO: u64 = 0b10_0011;
        match op {
            UnaryOp::Neg => self.negate(operand),
            UnaryOp::Not => self.not(operand),
            UnaryOp::Abs if ty.is_real() => self.apply("llvm.fabs", &[operand]),
            UnaryOp::Abs if ty.is_signed() => {
                self.apply("llvm.abs", &[operand, self.constant(self.ty(Element::Bool), 0)])
            }
            UnaryOp::Abs => operand,
            UnaryOp::Sqrt => self.apply("llvm.sqrt", &[operand]),
            UnaryOp::Floor => self.apply("llvm.floor", &[operand]),
            UnaryOp::Ceil => self.apply("llvm.ceil", &[operand]),
            UnaryOp::Round => self.apply("llvm.round", &[operand]),
            UnaryOp::IsIrregular => {
                self.apply("llvm.is.fpclass", &[operand, self.constant(self.ty(Element::Int), NAN_OR_NEGATIVE_ZERO)])
            }
        }
    }

    pub fn binary(&self, op: BinaryOp, ty: Element, left: Val<'c>, right: Val<'c>) -> Val<'c> {
        let either = |real, integer| self.op(if ty.is_real() { real } else { integer }, left, right);
        let test = |real, signed, unsigned| match ty.is_real() {
            true => self.compare_reals(real, left, right),
            false => self.compare(if ty.is_signed() { signed } else { unsigned }, left, right),
        };
        match op {
            BinaryOp::Add => either(Op::FAdd, Op::Add),
            BinaryOp::Sub => either(Op::FSub, Op::Sub),
            BinaryOp::Mul => either(Op::FMul, Op::Mul),
            BinaryOp::Div | BinaryOp::Rem if ty.is_signed() => self.divide_signed(op == BinaryOp::Div, ty, left, right),
            BinaryOp::Div => either(Op::FDiv, Op::UDiv),
            BinaryOp::Rem => either(Op::FRem, Op::URem),
            BinaryOp::Shr if ty.is_signed() => self.op(
                Op::AShr,
                left,
                self.apply("llvm.umin", &[right, self.constant_like(right, i64::from(ty.bits()) - 1)]),
            ),
            BinaryOp::Shl | BinaryOp::Shr => {
                let shifted = self.op(if op == BinaryOp::Shl { Op::Shl } else { Op::LShr }, left, right);
                let in_range = self.compare(Int::ULT, right, self.constant_like(right, ty.bits().into()));
                self.select(in_range, shifted, self.constant_like(left, 0))
            }
            BinaryOp::And => self.op(Op::And, left, right),
            BinaryOp::Or => self.op(Op::Or, left, right),
            BinaryOp::Xor => self.op(Op::Xor, left, right),
            BinaryOp::Min if ty.is_real() => self.apply("llvm.minimum", &[left, right]),
            BinaryOp::Max if ty.is_real() => self.apply("llvm.maximum", &[left, right]),
            BinaryOp::Min => self.select(test(Real::OLT, Int::SLT, Int::ULT), left, right),
            BinaryOp::Max => self.select(test(Real::OGT, Int::SGT, Int::UGT), left, right),
            BinaryOp::Lt => test(Real::OLT, Int::SLT, Int::ULT),
            BinaryOp::Le => test(Real::OLE, Int::SLE, Int::ULE),
            BinaryOp::Gt => test(Real::OGT, Int::SGT, Int::UGT),
            BinaryOp::Ge => test(Real::OGE, Int::SGE, Int::UGE),
            BinaryOp::Eq => test(Real::OEQ, Int::EQ, Int::EQ),
            BinaryOp::Ne => test(Real::UNE, Int::NE, Int::NE),
        }
    }

    /// The least value over -1 wraps, where the instruction would trap.
    fn divide_signed(&self, quotient: bool, ty: Element, dividend: Val<'c>, divisor: Val<'c>) -> Val<'c> {
        let negates = self.compare(Int::EQ, divisor, self.constant_like(divisor, -1));
        let safe = self.select(negates, self.constant_like(divisor, 1), divisor);
        let result = match safe {
            // No vector unit divides integers, but a `Double` holds the quotient of two `Int` exactly enough.
            Val::VectorValue(divisors) if ty == Element::Int && !divisors.is_const() => {
                let [a, b] = [dividend, safe].map(|operand| self.convert(operand, ty, Element::Double));
                let whole = self.cast(Op::FPToSI, self.op(Op::FDiv, a, b), dividend.get_type());
                if quotient { whole } else { self.op(Op::Sub, dividend, self.op(Op::Mul, whole, safe)) }
            }
            _ => self.op(if quotient { Op::SDiv } else { Op::SRem }, dividend, safe),
        };
        if quotient { self.select(negates, self.negate(dividend), result) } else { result }
    }

    /// A scalar in the 64-bit form of [`crate::apt::value`].
    pub fn to_bits(&self, operand: Val<'c>, ty: Element) -> Val<'c> {
        let integer = if ty.is_real() { self.cast(Op::BitCast, operand, self.integer_ty(ty)) } else { operand };
        self.resize(integer, self.long_ty(), ty.is_signed())
    }

    pub fn of_bits(&self, bits: Val<'c>, ty: Element) -> Val<'c> {
        self.cast(Op::BitCast, self.resize(bits, self.integer_ty(ty), false), self.ty(ty))
    }

    fn integer_ty(&self, ty: Element) -> crate::backend::llvm::ir::Ty<'c> {
        self.ty(match ty {
            Element::Float => Element::Int,
            Element::Double => Element::Long,
            _ => ty,
        })
    }
}
