//! Lets the elementary functions of [`crate::maths`] write themselves out as instructions.

use inkwell::IntPredicate;

use crate::apt::Element;
use crate::backend::llvm::ir::{Ir, Op, Val, is_real, lanes_of, widen};
use crate::maths::{Arithmetic, Kind, Op1, Op2};

pub struct Instructions<'e, 'c> {
    pub ir: &'e Ir<'c>,
    pub lanes: Option<u32>,
    /// The lanes whose results matter, so that the others cannot force a slow path.
    pub mask: Option<Val<'c>>,
}

impl<'c> Arithmetic for Instructions<'_, 'c> {
    type Value = Val<'c>;

    fn constant(&self, kind: Kind, bits: u64) -> Val<'c> {
        self.ir.constant(widen(self.ir.ty(kind.element()), self.lanes), bits)
    }

    fn unary(&self, op: Op1, a: Val<'c>) -> Val<'c> {
        match op {
            Op1::Neg => self.ir.negate(a),
            Op1::Not => self.ir.not(a),
            Op1::Abs => self.ir.apply("llvm.fabs", &[a]),
            Op1::Trunc => self.ir.apply("llvm.trunc", &[a]),
        }
    }

    fn binary(&self, op: Op2, a: Val<'c>, b: Val<'c>) -> Val<'c> {
        match op {
            Op2::Shl => self.ir.op(Op::Shl, a, b),
            Op2::Shr => self.ir.op(Op::LShr, a, b),
            Op2::Sar => self.ir.op(Op::AShr, a, b),
            Op2::LtUnsigned => self.ir.compare(IntPredicate::ULT, a, b),
            // Only real or signed matters to the others, not the width.
            _ => self.ir.binary(op.in_language(), if is_real(a) { Element::Double } else { Element::Long }, a, b),
        }
    }

    fn fma(&self, a: Val<'c>, b: Val<'c>, c: Val<'c>) -> Val<'c> {
        self.ir.apply("llvm.fma", &[a, b, c])
    }

    fn select(&self, condition: Val<'c>, yes: Val<'c>, no: Val<'c>) -> Val<'c> {
        self.ir.select(condition, yes, no)
    }

    fn convert(&self, a: Val<'c>, to: Kind) -> Val<'c> {
        self.ir.convert(a, if is_real(a) { Element::Double } else { Element::Long }, to.element())
    }

    fn reinterpret(&self, a: Val<'c>, to: Kind) -> Val<'c> {
        self.ir.cast(Op::BitCast, a, self.ir.ty_like(to.element(), a))
    }

    fn lookup(&self, table: &'static [u64], index: Val<'c>) -> Val<'c> {
        let ir = self.ir;
        let table = ir.bytes(&table.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<_>>(), 8);
        let addresses = ir.offset(ir.long_ty(), table, index);
        match lanes_of(index.get_type()) {
            None => ir.load(ir.long_ty(), addresses),
            Some(_) => ir.gather(index.get_type(), addresses, None, 8),
        }
    }

    fn rarely(&self, condition: Val<'c>, usual: Val<'c>, slow: &dyn Fn() -> Val<'c>) -> Val<'c> {
        let ir = self.ir;
        let needed = ir.any(self.mask.map_or(condition, |mask| ir.op(Op::And, mask, condition)));
        let (before, after) = (ir.here(), ir.block(""));
        ir.proceed_if(ir.unlikely(needed), after);
        let chosen = ir.select(condition, slow(), usual);
        let slow_end = ir.here();
        ir.fall_into(after);
        ir.merge(&[(usual, before), (chosen, slow_end)])
    }
}
