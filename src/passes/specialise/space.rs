//! The iteration space of a nest, and inequalities over it.
//!
//! An inequality is a [`Polynomial`] that is not negative. Putting the worst bound of an index in its stead gives one
//! without that index which implies it, so in the end it can be tested before the nest.

use super::polynomial::Polynomial;
use crate::analysis::Facts;
use crate::apt::visit::Uses;
use crate::apt::*;
use crate::source::Span;

/// No term of an inequality gets more bits, so that their sum fits a `Long`.
const TERM_BITS: u32 = 57;
const LARGEST_LONG: i128 = 1 << 61;

/// An index, with lists of its lower and of its upper bounds. Those have only the indices outside it.
#[derive(Clone)]
pub struct Range {
    pub atom: usize,
    pub bounds: [Vec<Polynomial>; 2],
}

/// The index of `axis` is at least `limit` for side 0, and at most `limit` for side 1.
#[derive(Clone)]
pub struct Cut {
    pub axis: usize,
    pub side: usize,
    pub limit: Polynomial,
}

pub struct Space {
    pub inside: Uses,
    /// Indices, and integers that are the same throughout the nest.
    pub atoms: Vec<Expr>,
    /// The axes of the nest, and then those of the loops around the current point.
    pub ranges: Vec<Range>,
    pub rank: usize,
}

impl Space {
    /// What `inside` declares or writes is taken to vary. The bounds of `nest` have to be invariant.
    pub fn of(nest: &Nest, inside: Uses) -> Option<Self> {
        let mut space = Self { inside, atoms: Vec::new(), ranges: Vec::new(), rank: nest.axes.len() };
        for axis in &nest.axes {
            let [start, end] = [&axis.start, &axis.end].map(|bound| space.as_evaluated(bound));
            let bounds = [vec![start?], vec![end? - 1]];
            space.enter(axis.index, bounds);
        }
        Some(space)
    }

    /// An invariant `Long` plus a constant. It is taken apart only as far as that needs no assumption.
    fn as_evaluated(&mut self, bound: &Expr) -> Option<Polynomial> {
        let sum = Some(Linear::of(bound)).filter(|sum| Facts::unguarded().fits(sum, Element::Long));
        let sum = sum.unwrap_or_else(|| Linear::atom(bound));
        let value = sum.terms.iter().try_fold(Polynomial::from(sum.constant), |value, (atom, by)| {
            Some(value + self.invariant(atom)?.times(&(*by).into())?)
        });
        value.filter(Polynomial::is_modest)
    }

    pub fn enter(&mut self, index: DataId, bounds: [Vec<Polynomial>; 2]) {
        let atom = self.number(&Expr { kind: ExprKind::Load(index.into()), ty: Element::Long, span: Span::default() });
        self.ranges.push(Range { atom, bounds });
    }

    fn number(&mut self, atom: &Expr) -> usize {
        self.atoms.iter().position(|own| own == atom).unwrap_or_else(|| {
            self.atoms.push(atom.clone());
            self.atoms.len() - 1
        })
    }

    fn invariant(&mut self, expr: &Expr) -> Option<Polynomial> {
        let is_atom = value::widens(expr.ty, Element::Long) && self.inside.is_invariant(expr);
        is_atom.then(|| Polynomial::atom(self.number(expr)))
    }

    fn index(&self, expr: &Expr) -> Option<usize> {
        self.ranges.iter().map(|range| range.atom).find(|&atom| self.atoms[atom] == *expr)
    }

    /// Whether `expr` has only indices and invariants, and cannot fault.
    pub fn is_known(&self, expr: &Expr) -> bool {
        match &expr.kind {
            ExprKind::Load(_) | ExprKind::Extent(..) => self.index(expr).is_some() || self.inside.is_invariant(expr),
            _ => !expr.is_pinned() && expr.operands().iter().all(|operand| self.is_known(operand)),
        }
    }

    pub fn moves(&self, value: &Polynomial) -> bool {
        self.ranges.iter().any(|range| value.has(range.atom))
    }

    /// The value of `expr`, if the inequalities that this adds to `needs` hold. They say that nothing wraps.
    pub fn exact(&mut self, expr: &Expr, needs: &mut Vec<Polynomial>) -> Option<Polynomial> {
        let value = self.modular(expr, needs)?;
        let may_wrap = match &expr.kind {
            ExprKind::Cast(inner) => !value::widens(inner.ty, expr.ty),
            ExprKind::Binary(BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul, _) | ExprKind::Unary(UnaryOp::Neg, _) => {
                true
            }
            _ => false,
        };
        if may_wrap {
            let (least, greatest) = expr.ty.range();
            needs.extend([value.clone() - least.max(-LARGEST_LONG), -value.clone() + greatest.min(LARGEST_LONG)]);
        }
        Some(value)
    }

    /// A value that agrees with `expr` in all the bits of its type.
    fn modular(&mut self, expr: &Expr, needs: &mut Vec<Polynomial>) -> Option<Polynomial> {
        let is_plain = |ty| matches!(ty, Element::Int | Element::Long);
        let value = match (&expr.kind, expr.operands()) {
            _ if !expr.ty.is_integer() => return None,
            (ExprKind::Const(_), _) => i128::from(expr.as_integer()?).into(),
            _ if !is_plain(expr.ty) => self.invariant(expr)?,
            (ExprKind::Cast(_), [inner]) if is_plain(inner.ty) && inner.ty.size() >= expr.ty.size() => {
                self.modular(inner, needs)?
            }
            (ExprKind::Cast(_) | ExprKind::Narrow(_), [inner]) if inner.ty.is_integer() => self.exact(inner, needs)?,
            (ExprKind::Unary(UnaryOp::Neg, _), [inner]) => -self.modular(inner, needs)?,
            (ExprKind::Binary(op @ (BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul), _), [left, right]) => {
                let (left, right) = (self.modular(left, needs)?, self.modular(right, needs)?);
                match op {
                    BinaryOp::Add => left + right,
                    BinaryOp::Sub => left - right,
                    _ => left.times(&right)?,
                }
            }
            _ => self.index(expr).map(Polynomial::atom).or_else(|| self.invariant(expr))?,
        };
        value.is_modest().then_some(value)
    }

    /// Lower bounds of `expr` for side 0 and upper ones for side 1, each of which holds if `needs` do.
    pub fn bounds(&mut self, expr: &Expr, side: usize, needs: &mut Vec<Polynomial>) -> Vec<Polynomial> {
        let mut own_needs = Vec::new();
        if let Some(value) = self.exact(expr, &mut own_needs) {
            needs.append(&mut own_needs);
            return vec![value];
        }
        match (&expr.kind, expr.operands()) {
            (ExprKind::Cast(_), [inner]) if inner.ty.is_integer() && value::widens(inner.ty, expr.ty) => {
                self.bounds(inner, side, needs)
            }
            (ExprKind::Narrow(_), [inner]) => self.bounds(inner, side, needs),
            (ExprKind::Binary(op @ (BinaryOp::Min | BinaryOp::Max), _), [left, right]) if expr.ty.is_signed() => {
                let [left, right] = [left, right].map(|operand| self.bounds(operand, side, needs));
                if (*op == BinaryOp::Max) == (side == 0) {
                    return [left, right].concat();
                }
                // In a clamp, the bound below is a constant and the one above a size.
                let signed = |value: Polynomial| if side == 0 { value } else { -value };
                let mut fixed = |own: Vec<Polynomial>| {
                    let bound = own.into_iter().min_by_key(|bound| self.moves(bound))?;
                    self.eliminate(signed(bound), 0, needs).map(signed)
                };
                let Some((a, b)) = fixed(left).zip(fixed(right)) else { return Vec::new() };
                let ((Some(constant), _, other, _) | (_, Some(constant), _, other)) =
                    (a.as_constant(), b.as_constant(), b, a)
                else {
                    return Vec::new();
                };
                let constant = match other.as_constant() {
                    Some(other) if side == 0 => return vec![constant.min(other).into()],
                    Some(other) => return vec![constant.max(other).into()],
                    None if side == 0 => constant.min(0),
                    None => constant,
                };
                needs.push(other.clone() - constant);
                vec![if side == 0 { constant.into() } else { other }]
            }
            (ExprKind::Binary(BinaryOp::Rem, _), [dividend, divisor]) if expr.ty.is_signed() => {
                let Some(divisor) = self.exact(divisor, needs) else { return Vec::new() };
                let Some(least) = self.bounds(dividend, 0, needs).pop() else { return Vec::new() };
                needs.extend([least, divisor.clone() - 1]);
                vec![if side == 0 { 0.into() } else { divisor - 1 }]
            }
            _ => Vec::new(),
        }
    }

    /// Inequalities that together say that a comparison has the outcome `holds`, if `needs` hold.
    pub fn comparison(&mut self, test: &Expr, holds: bool, needs: &mut Vec<Polynomial>) -> Option<Vec<Polynomial>> {
        use BinaryOp::*;
        let (&ExprKind::Binary(op, _), [left, right]) = (&test.kind, test.operands()) else { return None };
        if !op.compares() || !left.ty.is_signed() {
            return None;
        }
        let excess = self.exact(left, needs)? - self.exact(right, needs)?;
        match (op, holds) {
            (Ge, true) | (Lt, false) => Some(vec![excess]),
            (Gt, true) | (Le, false) => Some(vec![excess - 1]),
            (Le, true) | (Gt, false) => Some(vec![-excess]),
            (Lt, true) | (Ge, false) => Some(vec![-excess - 1]),
            (Eq, true) | (Ne, false) => Some(vec![excess.clone(), -excess]),
            _ => None,
        }
    }

    /// An inequality as a bound of the innermost index in it.
    pub fn as_cut(&self, inequality: &Polynomial) -> Option<Cut> {
        let axis = self.ranges.iter().rposition(|range| inequality.has(range.atom))?;
        let [coefficient, rest] = inequality.divided_by(self.ranges[axis].atom);
        match coefficient.as_constant()? {
            1 => Some(Cut { axis, side: 0, limit: -rest }),
            -1 => Some(Cut { axis, side: 1, limit: rest }),
            _ => None,
        }
    }

    /// An inequality with only the first `depth` indices that implies this one, given those added to `signs`.
    pub fn eliminate(&self, mut value: Polynomial, depth: usize, signs: &mut Vec<Polynomial>) -> Option<Polynomial> {
        for range in self.ranges[depth..].iter().rev() {
            let [coefficient, rest] = value.divided_by(range.atom);
            let side = match coefficient.as_constant() {
                Some(0) => continue,
                Some(by) => usize::from(by < 0),
                None if self.moves(&coefficient) => return None,
                None => {
                    let side = usize::from(coefficient.terms.values().all(|&by| by < 0));
                    signs.push(if side == 0 { coefficient.clone() } else { -coefficient.clone() });
                    side
                }
            };
            // Of the bounds that leave the fewest indices, the latest comes from the nearest guard.
            let each = range.bounds[side].iter().rev().filter_map(|own| Some(coefficient.times(own)? + rest.clone()));
            let each: Vec<_> = each.collect();
            let best = each.iter().min_by_key(|own| self.ranges.iter().filter(|range| own.has(range.atom)).count())?;
            value = each.iter().filter(|own| own.terms == best.terms).max_by_key(|own| own.constant)?.clone();
        }
        value.is_modest().then_some(value)
    }

    /// Inequalities without indices that imply all of these. `None` if they are sure to fail.
    pub fn everywhere(&self, inequalities: Vec<Polynomial>) -> Option<Vec<Polynomial>> {
        let mut found = Vec::new();
        for inequality in inequalities {
            let worst = self.eliminate(inequality, 0, &mut found)?;
            found.push(worst);
        }
        found.iter().all(|own| own.as_constant().is_none_or(|value| value >= 0)).then_some(found)
    }

    /// As a `Long`, which wraps only if the value does not fit.
    pub fn express(&self, value: &Polynomial, span: Span) -> Expr {
        let term = |(product, &by): (&Vec<usize>, &i128)| {
            let factors = product.iter().map(|&atom| Expr { span, ..self.atoms[atom].clone() }.cast(Element::Long));
            (factors.reduce(|a, b| a * b).expect("a product has a factor"), by)
        };
        Linear { constant: value.constant, terms: value.terms.iter().map(term).collect() }.to_long(span)
    }

    /// Tests, except those that `facts` prove, that `inequalities` hold and that neither they nor `values` overflow.
    /// `None` if one is sure to fail.
    pub fn tests(
        &self,
        inequalities: &[Polynomial],
        values: &[Polynomial],
        facts: &mut Facts,
        span: Span,
    ) -> Option<Vec<Expr>> {
        let (mut limits, mut tests) = (vec![None::<i64>; self.atoms.len()], Vec::new());
        for (product, by) in inequalities.iter().chain(values).flat_map(|own| &own.terms) {
            let limit = 1 << ((TERM_BITS - by.unsigned_abs().ilog2()) / product.len() as u32);
            product.iter().for_each(|&atom| limits[atom] = Some(limits[atom].map_or(limit, |own| own.min(limit))));
        }
        for (atom, limit) in limits.into_iter().enumerate().filter_map(|(atom, limit)| Some((atom, limit?))) {
            let atom = self.express(&Polynomial::atom(atom), span);
            let (low, high) = facts.range(&atom);
            tests.extend((low < (-limit).into()).then(|| atom.clone().binary(BinaryOp::Ge, atom.like(-limit))));
            tests.extend((high > limit.into()).then(|| atom.clone().binary(BinaryOp::Le, atom.like(limit))));
        }
        let zero = Expr::long(0, span);
        for (position, inequality) in inequalities.iter().enumerate() {
            let is_stricter = |(at, other): (usize, &Polynomial)| {
                other.terms == inequality.terms && (other.constant, at) < (inequality.constant, position)
            };
            // The limits above keep the terms below this.
            if inequality.constant >= LARGEST_LONG - (1 << 56) && inequality.terms.len() <= 4
                || inequalities.iter().enumerate().any(is_stricter)
            {
                continue;
            }
            let value = self.express(inequality, span);
            if !facts.is_at_most(&zero, &value) {
                tests.push((!facts.is_below(&value, &zero)).then(|| value.binary(BinaryOp::Ge, zero.clone()))?);
            }
        }
        Some(tests)
    }
}

/// The parts of a condition, each with the outcome that it has exactly where the whole has the outcome `holds`.
pub fn conjuncts(condition: &Expr, holds: bool) -> Vec<(&Expr, bool)> {
    match (&condition.kind, condition.operands()) {
        (ExprKind::Unary(UnaryOp::Not, _), [inner]) => conjuncts(inner, !holds),
        (ExprKind::Select(_), [first, yes, no]) if no.as_const() == Some((!holds).into()) => {
            [conjuncts(first, true), conjuncts(yes, holds)].concat()
        }
        (ExprKind::Select(_), [first, yes, no]) if yes.as_const() == Some((!holds).into()) => {
            [conjuncts(first, false), conjuncts(no, holds)].concat()
        }
        _ => vec![(condition, holds)],
    }
}
