//! Lets the elementary functions of [`crate::maths`] write themselves out as instructions.

use inkwell::IntPredicate;

use crate::apt::{BinaryOp, Element};
use crate::backend::llvm::ir::{Ir, Op, Val, is_real, lanes_of, widen};
use crate::maths::{Arithmetic, Kind, Op1, Op2};

pub struct Instructions<'e, 'c> {
    pub ir: &'e Ir<'c>,
    pub lanes: Option<u32>,
    /// The lanes whose results matter, so that the others cannot force a slow path.
    pub mask: Option<Val<'c>>,
}

fn element(kind: Kind) -> Element {
    match kind {
        Kind::F32 => Element::Float,
        Kind::F64 => Element::Double,
        Kind::I32 => Element::Int,
        Kind::I64 => Element::Long,
        Kind::Bool => Element::Bool,
    }
}

impl<'c> Arithmetic for Instructions<'_, 'c> {
    type Value = Val<'c>;

    fn constant(&self, kind: Kind, bits: u64) -> Val<'c> {
        self.ir.constant(widen(self.ir.ty(element(kind)), self.lanes), bits)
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
        // Only real or signed matters to these operations, not the width.
        let plain = |op| self.ir.binary(op, if is_real(a) { Element::Double } else { Element::Long }, a, b);
        match op {
            Op2::Add => plain(BinaryOp::Add),
            Op2::Sub => plain(BinaryOp::Sub),
            Op2::Mul => plain(BinaryOp::Mul),
            Op2::Div => plain(BinaryOp::Div),
            Op2::And => plain(BinaryOp::And),
            Op2::Or => plain(BinaryOp::Or),
            Op2::Xor => plain(BinaryOp::Xor),
            Op2::Lt => plain(BinaryOp::Lt),
            Op2::Eq => plain(BinaryOp::Eq),
            Op2::Ne => plain(BinaryOp::Ne),
            Op2::Shl => self.ir.op(Op::Shl, a, b),
            Op2::Shr => self.ir.op(Op::LShr, a, b),
            Op2::Sar => self.ir.op(Op::AShr, a, b),
            Op2::LtUnsigned => self.ir.compare(IntPredicate::ULT, a, b),
        }
    }

    fn fma(&self, a: Val<'c>, b: Val<'c>, c: Val<'c>) -> Val<'c> {
        self.ir.apply("llvm.fma", &[a, b, c])
    }

    fn select(&self, condition: Val<'c>, yes: Val<'c>, no: Val<'c>) -> Val<'c> {
        self.ir.select(condition, yes, no)
    }

    fn convert(&self, a: Val<'c>, to: Kind) -> Val<'c> {
        self.ir.convert(a, if is_real(a) { Element::Double } else { Element::Long }, element(to))
    }

    fn reinterpret(&self, a: Val<'c>, to: Kind) -> Val<'c> {
        self.ir.cast(Op::BitCast, a, self.ir.ty_like(element(to), a))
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
