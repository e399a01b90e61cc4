//! Expressions.

use inkwell::IntPredicate as Int;

use super::*;
use crate::backend::llvm::ir::{Op, lanes_of, widen};

impl<'c, P: Platform<'c>> Emitter<'_, 'c, P> {
    /// An expression outside vector nests, or one that is the same in all lanes.
    pub fn scalar(&mut self, expr: &Expr) -> Val<'c> {
        match self.expr(expr) {
            Value::Uniform(scalar) => scalar,
            _ => unreachable!("the schedule keeps this out of vector nests"),
        }
    }

    pub fn expr(&mut self, expr: &Expr) -> Value<'c> {
        let ir = self.ir;
        match &expr.kind {
            ExprKind::Const(bits) => Value::Uniform(self.constant(expr, *bits)),
            ExprKind::IsOnGpu => unreachable!("the first pass has answered"),
            ExprKind::Load(place) => self.load(place),
            ExprKind::Extent(array, dimension) => Value::Uniform(self.array(*array).dimensions[*dimension].extent),
            ExprKind::Cast(operand) | ExprKind::Narrow(operand) => {
                let wraps_alike = operand.ty.is_integer()
                    && expr.ty.is_integer()
                    && (4..=operand.ty.size()).contains(&expr.ty.size());
                match self.expr(operand) {
                    Value::Affine(first, stride) if wraps_alike => {
                        Value::Affine(ir.convert(first, operand.ty, expr.ty), stride)
                    }
                    value => self.lanewise([value], |[value]| ir.convert(value, operand.ty, expr.ty)),
                }
            }
            ExprKind::Alignment(Alignment::Offset, cell) => {
                let ExprKind::Load(place) = &cell.kind else { unreachable!("it asks about a cell") };
                let address = self.view(place).origin;
                let bytes = self.address_remainder(address, 16);
                Value::Uniform(ir.op(Op::UDiv, bytes, ir.long(cell.ty.size() as i64)))
            }
            ExprKind::Guarded(subscript) | ExprKind::Alignment(_, subscript) => self.expr(subscript),
            ExprKind::Unary(op, operand) => {
                let value = self.expr(operand);
                self.lanewise([value], |[value]| ir.unary(*op, operand.ty, value))
            }
            ExprKind::Binary(op, operands) => self.binary(*op, &operands[0], &operands[1]),
            ExprKind::Select(operands) => self.select(operands),
            ExprKind::Maths(function, operands) => self.maths(*function, operands),
            ExprKind::Check(check, operands) => self.check(*check, operands, expr),
        }
    }

    /// Computes once if all operands are uniform, and otherwise on vectors.
    pub(super) fn lanewise<const N: usize>(
        &self,
        operands: [Value<'c>; N],
        compute: impl FnOnce([Val<'c>; N]) -> Val<'c>,
    ) -> Value<'c> {
        if operands.iter().all(|operand| matches!(operand, Value::Uniform(_))) {
            Value::Uniform(compute(operands.map(Value::first)))
        } else {
            Value::Varying(compute(operands.map(|operand| self.spread(operand))))
        }
    }

    fn binary(&mut self, op: BinaryOp, left: &Expr, right: &Expr) -> Value<'c> {
        let (ir, ty) = (self.ir, left.ty);
        if let Some(factors) = self.factors(op, right, Some(left)) {
            let addend = self.expr(left);
            return self.add_product(op, addend, factors);
        }
        if let Some([a, b]) = self.factors(op, left, Some(right)) {
            let [a, b, c] = [a, b, right].map(|operand| self.expr(operand));
            return self.lanewise([a, b, c], |[a, b, c]| {
                ir.apply("llvm.fma", &[a, b, if op == BinaryOp::Sub { ir.negate(c) } else { c }])
            });
        }
        let first = self.expr(left);
        if op != BinaryOp::Mul || !ty.is_integer() {
            return self.apply_unfused(op, first, right);
        }
        let second = self.expr(right);
        let factor = left.as_integer().or(right.as_integer());
        match (first.stride().zip(second.stride()), factor) {
            (Some((a, b)), Some(factor)) => {
                Value::evenly(ir.op(Op::Mul, first.first(), second.first()), (a + b).wrapping_mul(factor))
            }
            _ => self.lanewise([first, second], |[a, b]| ir.op(Op::Mul, a, b)),
        }
    }

    fn factors<'e>(&self, op: BinaryOp, term: &'e Expr, other: Option<&Expr>) -> Option<&'e [Expr; 2]> {
        self.contraction.as_ref()?.factors(op, term, other)
    }

    /// `left + a * b` or `left - a * b`, rounded once.
    fn add_product(&mut self, op: BinaryOp, left: Value<'c>, [a, b]: &[Expr; 2]) -> Value<'c> {
        let (ir, operands) = (self.ir, [self.expr(a), self.expr(b), left]);
        self.lanewise(operands, |[a, b, c]| {
            ir.apply("llvm.fma", &[if op == BinaryOp::Sub { ir.negate(a) } else { a }, b, c])
        })
    }

    /// `accumulator op right`.
    pub(super) fn apply(&mut self, op: BinaryOp, accumulator: Value<'c>, right: &Expr) -> Value<'c> {
        match self.factors(op, right, None) {
            Some(factors) => self.add_product(op, accumulator, factors),
            None => self.apply_unfused(op, accumulator, right),
        }
    }

    fn apply_unfused(&mut self, op: BinaryOp, left: Value<'c>, right: &Expr) -> Value<'c> {
        let (ir, ty) = (self.ir, right.ty);
        let is_sum = matches!(op, BinaryOp::Add | BinaryOp::Sub);
        let mut second = self.expr(right);
        if let Some((a, b)) = left.stride().zip(second.stride()).filter(|_| is_sum) {
            let stride = if op == BinaryOp::Add { a.wrapping_add(b) } else { a.wrapping_sub(b) };
            return Value::evenly(ir.binary(op, ty, left.first(), second.first()), stride);
        }
        // An inactive lane may hold a divisor of zero.
        if let Some(mask) = self
            .mask()
            .filter(|_| matches!(op, BinaryOp::Div | BinaryOp::Rem) && ty.is_integer() && second.stride() != Some(0))
        {
            let divisors = self.spread(second);
            second = Value::Varying(ir.select(mask, divisors, ir.constant_like(divisors, 1)));
        }
        self.lanewise([left, second], |[a, b]| ir.binary(op, ty, a, b))
    }

    fn select(&mut self, [condition, yes, no]: &[Expr; 3]) -> Value<'c> {
        let ir = self.ir;
        let condition = self.expr(condition);
        match condition {
            Value::Uniform(condition) if yes.is_costly() || no.is_costly() => {
                let (blocks, after) = ([ir.block(""), ir.block("")], ir.block(""));
                ir.branch(condition, blocks[0], blocks[1]);
                let arms = [(blocks[0], yes), (blocks[1], no)].map(|(block, arm)| {
                    ir.enter(block);
                    (self.expr(arm), ir.here())
                });
                let is_uniform = arms.iter().all(|(value, _)| value.stride() == Some(0));
                let incoming = arms.map(|(value, end)| {
                    ir.enter(end);
                    let value = if is_uniform { value.first() } else { self.spread(value) };
                    ir.jump(after);
                    (value, end)
                });
                ir.enter(after);
                if is_uniform { Value::Uniform(ir.merge(&incoming)) } else { Value::Varying(ir.merge(&incoming)) }
            }
            Value::Varying(condition) => {
                let (yes, no) = (self.arm(condition, yes), self.arm(ir.not(condition), no));
                Value::Varying(ir.select(condition, yes, no))
            }
            _ => {
                let operands = [condition, self.expr(yes), self.expr(no)];
                self.lanewise(operands, |[condition, yes, no]| ir.select(condition, yes, no))
            }
        }
    }

    /// The value of `arm` in the lanes that have `chosen` it.
    fn arm(&mut self, chosen: Val<'c>, arm: &Expr) -> Val<'c> {
        if !arm.is_costly() {
            let value = self.expr(arm);
            return self.spread(value);
        }
        let result = self.ir.slot(self.ir.constant(self.ir.ty_like(arm.ty, chosen), 0));
        self.where_(Value::Varying(chosen), |emitter| {
            let value = emitter.expr(arm);
            emitter.ir.store(result, emitter.spread(value));
        });
        self.ir.load(self.ir.ty_like(arm.ty, chosen), result)
    }

    fn check(&mut self, check: Check, [operand, bound]: &[Expr; 2], expr: &Expr) -> Value<'c> {
        let (ir, ty) = (self.ir, operand.ty);
        let (value, bound) = (self.expr(operand), self.expr(bound));
        if self.flags.check_bounds || check != Check::Index {
            let failed = match bound {
                Value::Uniform(bound) => self.lanewise([value], |[value]| self.fails(check, ty, value, bound)),
                _ => self.lanewise([value, bound], |[value, bound]| self.fails(check, ty, value, bound)),
            };
            let failed = match failed {
                Value::Varying(lanes) => self.active(lanes),
                uniform => uniform.first(),
            };
            let passed = ir.block("");
            ir.proceed_if(ir.unlikely(ir.any(failed)), passed);
            let [culprit, bound] = [value, bound].map(|own| match own {
                Value::Uniform(scalar) => scalar,
                _ => ir.lane(self.spread(own), self.first_lane(failed)),
            });
            P::fail(self, Failure { check, ty, value: ir.to_bits(culprit, ty), bound, span: expr.span });
            ir.enter(passed);
        }
        match value {
            // It stays affine in the new type: the active lanes are in range, and a small stride cannot wrap.
            Value::Affine(first, stride)
                if ty.is_signed()
                    && stride.unsigned_abs() < 1 << 16
                    && matches!(check, Check::Index | Check::FitsInt) =>
            {
                Value::Affine(ir.convert(first, ty, expr.ty), stride)
            }
            _ if ty == expr.ty => value,
            _ => self.lanewise([value], |[value]| ir.convert(value, ty, expr.ty)),
        }
    }

    fn fails(&self, check: Check, ty: Element, value: Val<'c>, bound: Val<'c>) -> Val<'c> {
        let (ir, lanes) = (self.ir, lanes_of(value.get_type()));
        let like_value =
            |bound: Val<'c>| lanes.filter(|_| !bound.is_vector_value()).map_or(bound, |lanes| ir.splat(bound, lanes));
        let long = || ir.resize(value, widen(ir.long_ty(), lanes), ty.is_signed());
        match check {
            // Comparing in 32 bits takes half the registers.
            Check::Index if ty == Element::Int && lanes.is_some() && !bound.is_vector_value() => {
                let bound = ir.apply("llvm.umin", &[bound, ir.long(1 << 31)]);
                ir.compare(Int::UGE, value, like_value(ir.resize(bound, ir.ty(ty), false)))
            }
            Check::Index | Check::FitsInt | Check::Depth => ir.compare(Int::UGE, long(), like_value(bound)),
            Check::Extent => ir.compare(Int::SLT, long(), like_value(ir.long(0))),
            Check::SameExtent => ir.compare(Int::NE, long(), like_value(bound)),
            Check::Bound => ir.compare(Int::UGT, long(), like_value(bound)),
            Check::Divisor | Check::Assertion => ir.compare(Int::EQ, value, ir.constant_like(value, 0)),
            Check::Shapes => ir.compare(Int::NE, value, ir.constant_like(value, 0)),
            Check::Returned => ir.constant(ir.ty_like(Element::Bool, value), 1),
        }
    }
}

impl<'c> Value<'c> {
    pub(super) fn evenly(first: Val<'c>, stride: i64) -> Self {
        if stride == 0 { Self::Uniform(first) } else { Self::Affine(first, stride) }
    }

    pub(super) fn stride(self) -> Option<i64> {
        match self {
            Self::Uniform(_) => Some(0),
            Self::Affine(_, stride) => Some(stride),
            Self::Varying(_) => None,
        }
    }

    /// The value in the first lane, of one that has a stride.
    pub(super) fn first(self) -> Val<'c> {
        match self {
            Self::Uniform(first) | Self::Affine(first, _) => first,
            Self::Varying(_) => unreachable!("a varying value has no stride"),
        }
    }
}
