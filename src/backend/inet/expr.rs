//! Expressions and places. An array passes through each access, which gives the variable a new value.

use aptc_inet::Operator;

use super::Lowering;
use super::builder::Value;
use super::scope::Slot;
use crate::apt::*;

/// A place whose subscripts have been evaluated.
pub struct Spot {
    pub data: DataId,
    pub subscripts: Vec<Value>,
}

impl Lowering<'_> {
    pub fn expr(&mut self, expr: &Expr) -> Value {
        match &expr.kind {
            ExprKind::Const(bits) => Value::number(expr.ty, *bits),
            ExprKind::Load(place) => {
                let spot = self.spot(place);
                self.load(&spot)
            }
            ExprKind::Extent(array, dimension) => self.scope.get(Slot::Extent(*array, *dimension)),
            ExprKind::IsOnGpu | ExprKind::Alignment(..) => unreachable!("the passes for a net leave none"),
            ExprKind::Cast(operand) | ExprKind::Narrow(operand) | ExprKind::Guarded(operand) => {
                let value = self.expr(operand);
                self.net.cast(operand.ty, expr.ty, value)
            }
            ExprKind::Unary(op, operand) => {
                let value = self.expr(operand);
                self.net.operate(Operator::Unary(*op, operand.ty), &[value])
            }
            ExprKind::Binary(op, operands) => {
                let (ty, [left, mut right]) = (operands[0].ty, operands.each_ref().map(|operand| self.expr(operand)));
                let is_checked =
                    self.lanes_pass.is_none() && matches!(operands[1].kind, ExprKind::Check(Check::Divisor, _));
                if matches!(op, BinaryOp::Div | BinaryOp::Rem) && !ty.is_real() && !is_checked {
                    // The check that rules out 0 stands earlier, and this does not wait for it.
                    right = self.net.select(right, right, Value::number(ty, 1));
                }
                self.net.binary(*op, ty, left, right)
            }
            ExprKind::Select(operands) => {
                let condition = self.expr(&operands[0]);
                let is_element = |part: &Expr| matches!(&part.kind, ExprKind::Load(place) if place.whole().is_none());
                if self.lanes_pass.is_none() && operands[1..].iter().any(|arm| arm.is_costly() || arm.any(&is_element))
                {
                    return self.fork(condition, |this, holds| this.expr(&operands[if holds { 1 } else { 2 }]));
                }
                let (yes, no) = (self.expr(&operands[1]), self.expr(&operands[2]));
                self.net.select(condition, yes, no)
            }
            ExprKind::Maths(function, operands) => {
                let operands = self.exprs(operands);
                self.net.elementary(*function, expr.ty, &operands)
            }
            ExprKind::Check(check, operands) => {
                let values = operands.each_ref().map(|operand| self.expr(operand));
                let value = self.check(*check, values, expr.span);
                self.net.cast(operands[0].ty, expr.ty, value)
            }
        }
    }

    pub fn exprs(&mut self, exprs: &[Expr]) -> Vec<Value> {
        exprs.iter().map(|expr| self.expr(expr)).collect()
    }

    pub fn spot(&mut self, place: &Place) -> Spot {
        Spot { data: place.data, subscripts: self.exprs(&place.subscripts) }
    }

    /// A number, or a copy of a sub-array.
    pub fn load(&mut self, Spot { data, subscripts }: &Spot) -> Value {
        let [whole, part] = self.net.fetch(self.scope.get(Slot::Data(*data)), subscripts);
        self.scope.set(Slot::Data(*data), whole);
        part
    }

    /// Gives what was there, if that is a whole variable or `new` is nothing.
    pub fn store(&mut self, Spot { data, subscripts }: &Spot, new: Value) -> Value {
        let [whole, old] = self.net.exchange(self.scope.get(Slot::Data(*data)), subscripts, new);
        self.scope.set(Slot::Data(*data), whole);
        old
    }

    /// The extents of `data` after its first `skipped` dimensions.
    pub fn extents(&self, data: DataId, skipped: usize) -> Vec<Value> {
        let dimensions = skipped..self.program.data[data].shape.len();
        dimensions.map(|dimension| self.scope.get(Slot::Extent(data, dimension))).collect()
    }

    pub fn bind(&mut self, data: DataId, value: Value, extents: &[Value]) {
        self.scope.set(Slot::Data(data), value);
        for (dimension, (known, &extent)) in self.program.data[data].shape.iter().zip(extents).enumerate() {
            self.scope.set(Slot::Extent(data, dimension), known.map_or(extent, Value::long));
        }
    }
}
