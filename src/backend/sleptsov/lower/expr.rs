//! Expressions. Sums, products and left shifts leave their wrapping to whatever needs the true value, so a chain of
//! them wraps once.

use super::*;

impl Lowerer<'_> {
    /// The value.
    pub(super) fn exact(&mut self, expr: &Expr) -> Sum {
        let (size, low_bits) = (self.builder.size, self.modular(expr));
        let number = self.builder.wrap(&low_bits, expr.ty);
        self.remember(expr, &number, size);
        number
    }

    /// Keeps a value for later, if it has taken operations since there were `size`.
    fn remember(&mut self, expr: &Expr, number: &Sum, size: usize) {
        if self.builder.size > size && self.flow.facts.value(expr).is_none() {
            self.flow.facts.learn_value(expr, number);
        }
    }

    /// A number that agrees with the value in all the bits of its type.
    pub(super) fn modular(&mut self, expr: &Expr) -> Sum {
        if let Some(known) = self.flow.facts.value(expr) {
            return known.clone().modulo(width_of(expr.ty));
        }
        let (width, size) = (width_of(expr.ty), self.builder.size);
        let number = match (&expr.kind, expr.operands()) {
            (&ExprKind::Const(bits), _) => value::to_integer(expr.ty, bits).into(),
            (ExprKind::Load(place), []) => self.variable(place.data, expr.span),
            (ExprKind::Load(place), _) => {
                let cell = self.view(place);
                self.load(&cell)
            }
            (&ExprKind::Extent(array, dimension), _) => self.array(array).extents[dimension].clone(),
            (ExprKind::Narrow(_) | ExprKind::Guarded(_), [inner]) => self.exact(inner).within(expr.ty.range()),
            (ExprKind::Cast(_), _) if expr.ty == Element::Bool => self.truth(expr),
            (ExprKind::Cast(_), [inner]) if width <= width_of(inner.ty) => self.modular(inner),
            (ExprKind::Cast(_), [inner]) => self.exact(inner),
            (ExprKind::Unary(UnaryOp::Neg, _), [inner]) => self.modular(inner).times(-1),
            (ExprKind::Unary(UnaryOp::Not, _), [inner]) => {
                let all_ones = if expr.ty.is_signed() { -1 } else { expr.ty.range().1 };
                self.modular(inner).times(-1).offset(all_ones)
            }
            (ExprKind::Unary(UnaryOp::Abs, _), [inner]) => {
                let inner = self.exact(inner);
                self.builder.magnitude(&inner)
            }
            (ExprKind::Binary(op, _), _) if op.compares() => self.truth(expr),
            (&ExprKind::Binary(op, _), [left, right]) => {
                let is_modular =
                    matches!(op, BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul | BinaryOp::Shl | BinaryOp::And);
                let [left, right] = [left, right].map(|it| if is_modular { self.modular(it) } else { self.exact(it) });
                self.binary(op, expr.ty, &left, &right)
            }
            (ExprKind::Select(_), [test, first, second]) => {
                self.select(test, |this, holds| this.exact(if holds { first } else { second }))
            }
            (&ExprKind::Check(check, _), [checked, bound]) => self.check(check, checked, bound, expr.span),
            _ => unreachable!("reals have been refused"),
        };
        if number.lies_in(range_of(expr.ty)) {
            self.remember(expr, &number, size);
        }
        number.modulo(width)
    }

    fn variable(&mut self, data: DataId, span: Span) -> Sum {
        let number = self.number(self.values[&data].clone(), span);
        self.flow.facts.range(data).map(|range| number.within(range)).unwrap_or(number)
    }

    fn truth(&mut self, test: &Expr) -> Sum {
        self.select(test, |_, holds| i128::from(holds).into())
    }

    /// The operands and the result are [`Self::modular`]. `op` does not compare.
    pub(super) fn binary(&mut self, op: BinaryOp, element: Element, left: &Sum, right: &Sum) -> Sum {
        use BinaryOp::*;
        let (builder, width) = (&mut self.builder, width_of(element));
        let bits = |number: &Sum| number.as_constant().map(|constant| value::normalise(element, constant as u64));
        let mask = |number: &Sum| bits(number).map(|bits| value::to_integer(element, bits)).filter(|&mask| mask >= 0);
        // A division by the constant 0 stands behind a check that always fails.
        if let Some((left, right)) = bits(left).zip(bits(right).filter(|&bits| bits != 0 || !matches!(op, Div | Rem))) {
            return value::to_integer(element, value::binary(op, element, left, right)).into();
        }
        if op == And
            && let Some((number, mask)) =
                [(left, right), (right, left)].into_iter().find_map(|(a, b)| Some((a, mask(b)?)))
            && let Some(masked) = builder.masked(number, mask)
        {
            return masked;
        }
        match op {
            Add => left.plus(right),
            Sub => left.minus(right),
            Mul => builder.multiply(left, right, width),
            Shl => {
                let count = builder.wrap(right, element);
                builder.shift(op, left, &count, element)
            }
            _ => {
                let [left, right] = [left, right].map(|operand| builder.wrap(operand, element));
                match op {
                    Div | Rem => builder.divide(op, &left, &right, element),
                    Shr => builder.shift(op, &left, &right, element),
                    Min | Max => builder.extremum(op, &left, &right),
                    _ => builder.bitwise(op, &left, &right),
                }
            }
        }
    }
}
