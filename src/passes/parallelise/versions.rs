//! Loop versioning. `INDEX * n + j` may overflow and land in another iteration's cells, and whether it does depends on
//! sizes that only the run knows. This gives a copy of the nest in which it does not, and the test for that.

use std::collections::{HashMap, HashSet};

use crate::apt::visit::{Access, EachExpr, EachPlace, Rewriter, Substitution, Uses, Visitor, assigned, each_stmt};
use crate::apt::*;
use crate::source::Span;

/// No `Int` is this large. Magnitudes stop here, so that their products fit a `Long`.
const TOO_LARGE: i64 = 1 << 31;

struct Specialiser<'a> {
    inside: Uses,
    /// The variables that the subscripts of written arrays come from.
    relevant: HashSet<DataId>,
    /// For indices and for variables that are never assigned, a bound on the absolute value.
    magnitudes: HashMap<DataId, Expr>,
    indices: HashSet<DataId>,
    assigned: HashSet<DataId>,
    assumptions: Vec<Expr>,
    out: &'a mut Block,
    data: &'a mut DataTable,
}

/// Gives a condition, which needs what it appends to `out`, and a nest that does the same as `nest` where it holds.
pub fn specialise(nest: &Nest, span: Span, data: &mut DataTable, out: &mut Block) -> Option<(Expr, Nest)> {
    let mut copy = Substitution::renewing(data).copy_of(&[Stmt::nest(nest.clone(), span)]);
    let (inside, assigned) = (Uses::of(&copy), assigned(&copy));
    let (relevant, (magnitudes, indices, assumptions)) = (relevant_variables(&copy, &inside), Default::default());
    let mut specialiser = Specialiser { inside, relevant, magnitudes, indices, assigned, assumptions, out, data };
    specialiser.block(&mut copy);
    let condition = specialiser.assumptions.into_iter().reduce(Expr::and)?;
    let StmtKind::Nest(nest) = copy.remove(0).kind else { unreachable!("it was made a nest") };
    (condition.as_const() != Some(0)).then_some((condition, *nest))
}

fn relevant_variables(block: &Block, inside: &Uses) -> HashSet<DataId> {
    fn note(expr: &Expr, relevant: &mut HashSet<DataId>) {
        EachExpr(|part: &Expr| relevant.extend(part.as_variable())).expr(expr);
    }
    let (mut relevant, mut definitions) = (HashSet::new(), Vec::new());
    let mut in_subscripts = EachPlace(|place: &Place, _| {
        place
            .subscripts
            .iter()
            .filter(|_| inside.written.contains(&place.data))
            .for_each(|own| note(own, &mut relevant))
    });
    in_subscripts.block(block);
    each_stmt(block, &mut |stmt| match &stmt.kind {
        StmtKind::Declare { data, init: Init::Scalar(value) } => definitions.push((*data, value)),
        StmtKind::Nest(nest) => {
            definitions.extend(nest.axes.iter().flat_map(|own| [(own.index, &own.start), (own.index, &own.end)]))
        }
        _ => {}
    });
    for (variable, value) in definitions.into_iter().rev() {
        if relevant.contains(&variable) {
            note(value, &mut relevant);
        }
    }
    relevant
}

impl Specialiser<'_> {
    fn assume(&mut self, condition: Expr) {
        const MOST_ASSUMPTIONS_IN_ONE: usize = 16;
        if self.assumptions.len() == MOST_ASSUMPTIONS_IN_ONE {
            let all = self.assumptions.drain(..).reduce(Expr::and).expect("there are many");
            self.assumptions.push(self.data.bind("fits", all, self.out));
        }
        self.assumptions.extend((!self.assumptions.contains(&condition)).then_some(condition));
    }

    fn assume_fits(&mut self, magnitude: &Expr) {
        self.assume(magnitude.clone().binary(BinaryOp::Lt, magnitude.like(TOO_LARGE)));
    }

    fn bind(&mut self, magnitude: Expr) -> Expr {
        let magnitude = magnitude.at_most(TOO_LARGE);
        if magnitude.as_const().is_some() { magnitude } else { self.data.bind("magnitude", magnitude, self.out) }
    }

    /// Rewrites the arithmetic in `expr` that it can bound, and gives a bound on the absolute value.
    fn widen(&mut self, expr: &mut Expr) -> Option<Expr> {
        use BinaryOp::*;
        if let Some(known) = expr.as_variable().and_then(|variable| self.magnitudes.get(&variable)) {
            return Some(known.clone());
        }
        let is_arithmetic =
            matches!(expr.kind, ExprKind::Binary(Add | Sub | Mul, _) | ExprKind::Cast(_) | ExprKind::Narrow(_));
        if !expr.ty.is_signed() || expr.operands().iter().any(|operand| !operand.ty.is_integer()) {
            return None;
        } else if !is_arithmetic && self.inside.is_invariant(expr) {
            return Some(self.bind(expr.clone().cast(Element::Long).at_least(-TOO_LARGE).unary(UnaryOp::Abs)));
        } else if matches!(expr.kind, ExprKind::Load(_)) {
            return None;
        }
        let operands: Vec<_> = expr.operands_mut().iter_mut().map(|operand| self.widen(operand)).collect();
        let of = |position: usize| operands[position].clone();
        let magnitude = match &expr.kind {
            ExprKind::Binary(Add | Sub, _) => self.bind(of(0)? + of(1)?),
            ExprKind::Binary(Mul, _) => self.bind(of(0)? * of(1)?),
            ExprKind::Binary(Min | Max, _) => self.bind(of(0)?.max(of(1)?)),
            ExprKind::Select(_) => self.bind(of(1)?.max(of(2)?)),
            ExprKind::Binary(Rem, _) => of(1).or(of(0))?,
            ExprKind::Binary(And, mask) if mask[1].as_integer().is_some_and(|mask| mask >= 0) => of(1)?,
            ExprKind::Binary(Div, _) | ExprKind::Cast(_) | ExprKind::Narrow(_) => of(0)?,
            ExprKind::Check(..) | ExprKind::Guarded(_) | ExprKind::Unary(UnaryOp::Neg | UnaryOp::Abs, _) => of(0)?,
            _ => return None,
        };
        let (ty, span) = (expr.ty, expr.span);
        match (&mut expr.kind, ty) {
            (ExprKind::Binary(op @ (Add | Sub | Mul), parts), Element::Int) => {
                let [left, right] = parts.each_mut().map(|part| part.take().cast(Element::Long));
                self.assume_fits(&magnitude);
                *expr = Expr { kind: ExprKind::Narrow(left.binary(*op, right).into()), ty, span };
            }
            (ExprKind::Binary(Mul, factors), Element::Long) if factors.iter().all(|own| own.as_const().is_none()) => {
                for (factor, magnitude) in factors.iter_mut().zip(operands.iter().flatten()) {
                    self.assume_fits(magnitude);
                    let short = Expr { kind: ExprKind::Narrow(factor.take().into()), ty: Element::Int, span };
                    *factor = Expr { kind: ExprKind::Cast(short.into()), ty, span };
                }
            }
            _ => {}
        }
        Some(magnitude)
    }
}

impl Rewriter for Specialiser<'_> {
    fn stmt(&mut self, stmt: &mut Stmt) {
        self.walk_stmt(stmt);
        if let StmtKind::Declare { data, init: Init::Scalar(value) } = &mut stmt.kind
            && self.relevant.contains(data)
            && !self.assigned.contains(data)
        {
            let magnitude = self.widen(value);
            self.magnitudes.extend(Some(*data).zip(magnitude));
        }
    }

    fn axis(&mut self, axis: &mut Axis) {
        let [start, end] = [&mut axis.start, &mut axis.end].map(|bound| {
            self.expr(bound);
            // The bounds of a loop that no subscript comes from keep their arithmetic.
            if self.relevant.contains(&axis.index) || self.inside.is_invariant(bound) {
                self.widen(bound)
            } else {
                None
            }
        });
        if let Some(magnitude) = start.zip(end).map(|(start, end)| self.bind(start.max(end))) {
            self.magnitudes.insert(axis.index, magnitude);
            self.indices.insert(axis.index);
        }
    }

    fn expr(&mut self, expr: &mut Expr) {
        self.walk_expr(expr);
        let (ExprKind::Check(Check::FitsInt, _), [index, _]) = (&expr.kind, expr.operands()) else { return };
        if let Some(magnitude) =
            index.as_variable().filter(|own| self.indices.contains(own)).map(|own| self.magnitudes[&own].clone())
        {
            self.assume_fits(&magnitude);
            *expr = index.clone().narrow(expr.ty);
        }
    }

    fn place(&mut self, place: &mut Place, access: Access) {
        self.walk_place(place, access);
        for subscript in
            place.subscripts.iter_mut().filter(|_| self.inside.written.contains(&place.data)).collect::<Vec<_>>()
        {
            if subscript.is_check() && subscript.operands().iter().all(|own| self.inside.is_invariant(own)) {
                self.assume(subscript.passes_checks());
                *subscript = subscript.unchecked().clone().cast(Element::Long);
            } else {
                self.widen(subscript);
            }
        }
    }
}
