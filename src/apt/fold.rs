//! Constructors of expressions. They fold constants and simple identities, and never drop a check that could fail.

use super::{BinaryOp, Check, Element, Expr, ExprKind, UnaryOp, value};
use crate::maths;
use crate::source::Span;

impl Expr {
    pub fn constant(ty: Element, bits: u64, span: Span) -> Expr {
        Expr { kind: ExprKind::Const(bits), ty, span }
    }

    pub fn long(value: i64, span: Span) -> Expr {
        Expr::constant(Element::Long, value as u64, span)
    }

    pub fn boolean(value: bool, span: Span) -> Expr {
        Expr::constant(Element::Bool, value.into(), span)
    }

    /// `value` in the type and at the place of this expression.
    pub fn like(&self, value: i64) -> Expr {
        Expr::long(value, self.span).cast(self.ty)
    }

    pub fn cast(self, ty: Element) -> Expr {
        let span = self.span;
        match self.kind {
            _ if self.ty == ty => self,
            ExprKind::Const(bits) => Expr::constant(ty, value::cast(self.ty, ty, bits), span),
            ExprKind::Cast(inner) if skips_middle(inner.ty, self.ty, ty) => inner.cast(ty),
            ExprKind::Narrow(inner) if ty == Element::Long => *inner,
            _ => Expr { kind: ExprKind::Cast(self.into()), ty, span },
        }
    }

    /// This `Long` as `ty`, which the caller knows to hold it.
    pub fn narrow(self, ty: Element) -> Expr {
        match self.kind {
            ExprKind::Const(_) | ExprKind::Cast(_) => self.cast(ty),
            _ if ty == self.ty => self,
            _ => Expr { span: self.span, kind: ExprKind::Narrow(self.into()), ty },
        }
    }

    pub fn unary(self, op: UnaryOp) -> Expr {
        let (ty, span) = (self.ty, self.span);
        match self.kind {
            ExprKind::Const(bits) => Expr::constant(ty, value::unary(op, self.ty, bits), span),
            _ => Expr { kind: ExprKind::Unary(op, self.into()), ty, span },
        }
    }

    pub fn binary(self, op: BinaryOp, right: Expr) -> Expr {
        let span = if self.span.file == right.span.file { self.span.to(right.span) } else { self.span };
        let ty = if op.compares() { Element::Bool } else { self.ty };
        let divides_by_zero = matches!(op, BinaryOp::Div | BinaryOp::Rem) && right.as_integer() == Some(0);
        if let (Some(a), Some(b), false) = (self.as_const(), right.as_const(), divides_by_zero) {
            return Expr::constant(ty, value::binary(op, self.ty, a, b), span);
        }
        match (op, self.as_integer(), right.as_integer()) {
            (BinaryOp::Add | BinaryOp::Sub, _, Some(0)) | (BinaryOp::Mul | BinaryOp::Div, _, Some(1)) => self,
            (BinaryOp::Add, Some(0), _) | (BinaryOp::Mul, Some(1), _) => right,
            (BinaryOp::Min | BinaryOp::Max, ..) if self == right => self,
            _ => Expr { kind: ExprKind::Binary(op, Box::new([self, right])), ty, span },
        }
    }

    pub fn min(self, right: Expr) -> Expr {
        self.binary(BinaryOp::Min, right)
    }

    pub fn max(self, right: Expr) -> Expr {
        self.binary(BinaryOp::Max, right)
    }

    pub fn at_most(self, limit: i64) -> Expr {
        let limit = self.like(limit);
        self.min(limit)
    }

    pub fn at_least(self, limit: i64) -> Expr {
        let limit = self.like(limit);
        self.max(limit)
    }

    /// How many pieces of `size` it takes to cover this many. Zero or less if this is.
    pub fn pieces(self, size: i64) -> Expr {
        (self + (size - 1)) / size
    }

    /// `self ? yes : no`
    pub fn select(self, yes: Expr, no: Expr) -> Expr {
        match self.as_const() {
            Some(0) => no,
            Some(_) => yes,
            None => Expr { ty: yes.ty, span: self.span, kind: ExprKind::Select(Box::new([self, yes, no])) },
        }
    }

    pub fn and(self, right: Expr) -> Expr {
        let no = Expr::boolean(false, self.span);
        self.select(right, no)
    }

    pub fn or(self, right: Expr) -> Expr {
        let yes = Expr::boolean(true, self.span);
        self.select(yes, right)
    }

    pub fn maths(function: maths::Function, arguments: Vec<Expr>, span: Span) -> Expr {
        let ty = arguments[0].ty;
        match arguments.iter().map(Expr::as_const).collect::<Option<Vec<_>>>() {
            Some(constants) => Expr::constant(ty, value::maths(function, ty, &constants), span),
            None => Expr { kind: ExprKind::Maths(function, arguments), ty, span },
        }
    }

    /// This integer as `ty`, after a check against the `Long` `bound` that blames `span`.
    pub fn check(self, check: Check, bound: Expr, ty: Element, span: Span) -> Expr {
        let certain = match (self.as_const(), bound.as_const()) {
            (Some(value), Some(bound)) => value::passes(check, value as i64, bound as i64),
            _ => check == Check::SameExtent && self == bound,
        };
        if certain { self.cast(ty) } else { Expr { kind: ExprKind::Check(check, Box::new([self, bound])), ty, span } }
    }

    /// This `Long` as a subscript that only the conditions around it keep in bounds.
    pub fn guarded(self) -> Expr {
        Expr { ty: self.ty, span: self.span, kind: ExprKind::Guarded(self.into()) }
    }

    /// Whether this gets past all its checks. Asking that cannot fault.
    pub fn passes_checks(&self) -> Expr {
        let yes = Expr::boolean(true, self.span);
        let all = |parts: &[Expr]| {
            parts.iter().filter(|part| part.can_fault()).fold(yes.clone(), |all, part| all.and(part.passes_checks()))
        };
        match (&self.kind, self.operands()) {
            (ExprKind::Select(_), [condition, first, second]) => {
                all(&self.operands()[..1]).and(condition.clone().select(first.passes_checks(), second.passes_checks()))
            }
            (ExprKind::Check(check, _), [value, bound]) => {
                let compare = |op, other: &Expr| value.clone().cast(Element::Long).binary(op, other.clone());
                let zero = &Expr::long(0, self.span);
                all(self.operands()).and(match check {
                    Check::Index | Check::FitsInt | Check::Depth => {
                        compare(BinaryOp::Ge, zero).and(compare(BinaryOp::Lt, bound))
                    }
                    Check::Extent => compare(BinaryOp::Ge, zero),
                    Check::Bound => compare(BinaryOp::Ge, zero).and(compare(BinaryOp::Le, bound)),
                    Check::Divisor | Check::Assertion => compare(BinaryOp::Ne, zero),
                    Check::Shapes => compare(BinaryOp::Eq, zero),
                    Check::Returned => Expr::boolean(false, self.span),
                    _ => compare(BinaryOp::Eq, bound),
                })
            }
            (_, operands) => all(operands),
        }
    }

    /// Builds this node again from its operands, which may since have become simpler.
    pub fn refold(self) -> Expr {
        let Expr { kind, ty, span } = self;
        match kind {
            ExprKind::Cast(operand) => operand.cast(ty),
            ExprKind::Narrow(operand) => operand.narrow(ty),
            ExprKind::Unary(op, operand) => operand.unary(op),
            ExprKind::Binary(op, operands) => {
                let [left, right] = *operands;
                left.binary(op, right)
            }
            ExprKind::Select(operands) => {
                let [condition, yes, no] = *operands;
                condition.select(yes, no)
            }
            ExprKind::Maths(function, arguments) => Expr::maths(function, arguments, span),
            ExprKind::Check(check, operands) => {
                let [value, bound] = *operands;
                value.check(check, bound, ty, span)
            }
            kind => Expr { kind, ty, span },
        }
    }
}

/// Whether converting from `from` straight to `to` gives the same as going through `middle`.
fn skips_middle(from: Element, middle: Element, to: Element) -> bool {
    // An integer wraps into a narrower one where a real saturates.
    let changes_rule = from.is_integer() && middle.is_real() && to.is_integer();
    value::widens(from, middle) && !changes_rule
}

macro_rules! operators {
    ($($name:ident $method:ident),*) => {$(
        impl std::ops::$name for Expr {
            type Output = Expr;

            fn $method(self, right: Expr) -> Expr {
                self.binary(BinaryOp::$name, right)
            }
        }

        impl std::ops::$name<i64> for Expr {
            type Output = Expr;

            fn $method(self, right: i64) -> Expr {
                let right = self.like(right);
                self.binary(BinaryOp::$name, right)
            }
        }
    )*};
}

operators!(Add add, Sub sub, Mul mul, Div div);
