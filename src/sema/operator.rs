//! Operators, with the usual arithmetic conversions of C.

use super::constants::Operand;
use super::*;
use crate::syntax::ast::{Operator, Prefix};

pub fn promoted(element: Element) -> Element {
    if element.size() < 4 { Element::Int } else { element }
}

/// The type in which an operator works on the two.
pub fn common_type(first: Element, second: Element) -> Element {
    use Element::*;
    let ranking = [String, Double, Float, UInt64, Long, UInt32];
    ranking.into_iter().find(|&element| first == element || second == element).unwrap_or(Int)
}

/// The type of a choice between the two.
pub fn shared_type(first: Element, second: Element) -> Element {
    if first == second { first } else { common_type(first, second) }
}

pub fn binary_op(operator: Operator) -> Option<BinaryOp> {
    Some(match operator {
        Operator::Add => BinaryOp::Add,
        Operator::Sub => BinaryOp::Sub,
        Operator::Mul => BinaryOp::Mul,
        Operator::Div => BinaryOp::Div,
        Operator::Rem => BinaryOp::Rem,
        Operator::Shl => BinaryOp::Shl,
        Operator::Shr => BinaryOp::Shr,
        Operator::Lt => BinaryOp::Lt,
        Operator::Le => BinaryOp::Le,
        Operator::Gt => BinaryOp::Gt,
        Operator::Ge => BinaryOp::Ge,
        Operator::Eq => BinaryOp::Eq,
        Operator::Ne => BinaryOp::Ne,
        Operator::BitAnd => BinaryOp::And,
        Operator::BitXor => BinaryOp::Xor,
        Operator::BitOr => BinaryOp::Or,
        Operator::And | Operator::Or | Operator::In => return None,
    })
}

/// A shift count in the type of the shifted value. One too large for that type must stay too large.
fn shift_count(count: Expr, element: Element) -> Expr {
    if count.ty.size() <= element.size() {
        return count.cast(element);
    }
    let count = count.cast(Element::UInt64);
    let all_bits = count.like(element.bits().into());
    count.binary(BinaryOp::Min, all_bits).cast(element)
}

/// The lesser of a signed and an unsigned integer, which is signed, or the greater, which is unsigned.
pub fn extremum_by_value(op: BinaryOp, left: Expr, right: Expr) -> Expr {
    let unsigned = common_type(left.ty, right.ty);
    let signed = if unsigned == Element::UInt32 { Element::Int } else { Element::Long };
    let clamped = |value: Expr| match (op, value.ty.is_signed()) {
        (BinaryOp::Min, true) => value.cast(signed),
        (BinaryOp::Min, false) => value.at_most(signed.range().1 as i64).cast(signed),
        (_, true) => value.at_least(0).cast(unsigned),
        (_, false) => value,
    };
    clamped(left).binary(op, clamped(right))
}

impl<'a> Checker<'a> {
    pub fn prefix(&mut self, prefix: Prefix, operand: &'a ast::Expr, span: Span) -> Option<Expr> {
        if prefix == Prefix::Length {
            return self.length(operand, span);
        }
        if prefix == Prefix::Minus && matches!(operand.kind, ast::ExprKind::Integer(_, digits) if digits == 1 << 63) {
            return Some(Expr::long(i64::MIN, span));
        }
        let value = self.scalar(operand)?;
        let element = promoted(value.ty);
        if element == Element::String || prefix == Prefix::Complement && element.is_real() {
            let error =
                Diagnostic::error(Code::BadOperand, span, format!("this operator does not work on `{element}`"));
            return self.error(error);
        }
        if prefix == Prefix::Minus {
            self.check_negation(operand, &value, element, span)?;
        }
        Some(match prefix {
            Prefix::Minus => value.cast(element).unary(UnaryOp::Neg),
            Prefix::Complement if value.ty != Element::Bool => value.cast(element).unary(UnaryOp::Not),
            Prefix::Complement | Prefix::Not => value.cast(Element::Bool).unary(UnaryOp::Not),
            Prefix::Plus | Prefix::Length => value.cast(element),
        })
    }

    pub fn infix(&mut self, operator: Operator, left: &'a ast::Expr, right: &'a ast::Expr, span: Span) -> Option<Expr> {
        if operator == Operator::In {
            return self.search(left, right, span);
        }
        let Some(op) = binary_op(operator) else { return self.short_circuit(operator == Operator::And, left, right) };
        let [first, second] = self.scalars(&[left, right])?.try_into().ok()?;
        self.check_chain(operator, left, &second, span)?;
        if !matches!(op, BinaryOp::Shl | BinaryOp::Shr) {
            let element = common_type(first.ty, second.ty);
            [left, right].into_iter().try_for_each(|operand| self.check_widening(operand.span, element))?;
        }
        let operands = [Operand::new(left, &first), Operand::new(right, &second)];
        let result = self.apply(op, first, second, span)?;
        self.check_arithmetic(op, operands, &result, span)?;
        Some(result)
    }

    fn short_circuit(&mut self, is_and: bool, left: &'a ast::Expr, right: &'a ast::Expr) -> Option<Expr> {
        let decided = (Vec::new(), Expr::boolean(!is_and, left.span));
        let left = self.scalar_of(left, Element::Bool);
        let (calls, right) = self.guarded(left.as_ref(), is_and, |checker| checker.scalar_of(right, Element::Bool));
        let (yes, no) = if is_and { ((calls, right?), decided) } else { (decided, (calls, right?)) };
        Some(self.choose(left?, yes, no))
    }

    pub fn apply(&mut self, op: BinaryOp, left: Expr, right: Expr, span: Span) -> Option<Expr> {
        use BinaryOp::*;
        let element = common_type(left.ty, right.ty);
        let (allowed, hint) = match element {
            Element::String => (
                left.ty == right.ty && (op == Add || op.compares()),
                "two strings can be joined with `+` and compared; `Cast2String` and `Cast2Int` convert",
            ),
            _ if op == Xor => (element.is_integer(), "`^` is the exclusive or of integers; a power is `pow(x, y)`"),
            _ if op == Rem => (element.is_integer(), "`fmod(x, y)` is the remainder of reals"),
            _ => (element.is_integer() || !matches!(op, Shl | Shr | And | Or), "it works on integers only"),
        };
        if !allowed {
            let message = format!("`{}` does not work on `{}` and `{}`", op.symbol(), left.ty, right.ty);
            return self.error(Diagnostic::error(Code::BadOperand, span, message).hint(hint));
        }
        Some(match op {
            Add if element == Element::String => self.serve(Service::Concatenate, vec![left, right], element, span),
            Lt | Le | Gt | Ge if element == Element::String => {
                let order = self.serve(Service::CompareStrings, vec![left, right], Element::Int, span);
                order.binary(op, Expr::constant(Element::Int, 0, span))
            }
            _ if op.compares() && self.mixes_signs(&left, &right) => self.compare_by_value(op, left, right),
            Shl | Shr => {
                let element = promoted(left.ty);
                left.cast(element).binary(op, shift_count(right, element))
            }
            Div | Rem if element.is_integer() => {
                let at = right.span;
                left.cast(element).binary(op, right.cast(element).check(Check::Divisor, Expr::long(0, at), element, at))
            }
            _ => left.cast(element).binary(op, right.cast(element)),
        })
    }

    /// Whether the usual conversions could turn a negative operand into a large one. PPL's programs keep that.
    pub fn mixes_signs(&self, left: &Expr, right: &Expr) -> bool {
        let may_be_negative = |value: &Expr| value.ty.is_signed() && value.as_integer().is_none_or(|known| known < 0);
        matches!(common_type(left.ty, right.ty), Element::UInt32 | Element::UInt64)
            && (may_be_negative(left) || may_be_negative(right))
            && !self.is_tolerant()
    }

    fn compare_by_value(&mut self, op: BinaryOp, mut left: Expr, mut right: Expr) -> Expr {
        use BinaryOp::*;
        if common_type(left.ty, right.ty) == Element::UInt32 {
            return left.cast(Element::Long).binary(op, right.cast(Element::Long));
        }
        // The signed one is used twice, which would double with each such comparison inside it.
        if [&left, &right].iter().any(|operand| operand.any(&|part| part.ty == Element::Bool)) {
            (left, right) = (self.bind(left), self.bind(right));
        }
        let (signed, holds_if_negative) = match left.ty.is_signed() {
            true => (left.clone(), matches!(op, Lt | Le | Ne)),
            false => (right.clone(), matches!(op, Gt | Ge | Ne)),
        };
        let (join, sign_test) = if holds_if_negative { (Or, Lt) } else { (And, Ge) };
        let zero = signed.like(0);
        left.cast(Element::UInt64).binary(op, right.cast(Element::UInt64)).binary(join, signed.binary(sign_test, zero))
    }

    /// `needle in haystack`, as loops over the elements.
    fn search(&mut self, needle: &'a ast::Expr, haystack: &'a ast::Expr, span: Span) -> Option<Expr> {
        let [sought, array] = self.values([(needle, None), (haystack, None)])?.try_into().ok()?;
        let sought = self.as_scalar(sought, needle.span)?;
        let sought = self.bind(sought);
        let array = self.as_array(array, haystack.span)?;
        let found = self.program.data.scalar("found", Element::Bool, span);
        self.frame.out.push(Stmt::declare(found, Expr::boolean(false, span)));
        self.each_element(array.clone(), span, &mut |checker, subscripts| {
            let element = checker.program.data.load(array.clone().at(subscripts), haystack.span);
            let equal = checker.apply(BinaryOp::Eq, sought.clone(), element, span)?;
            let before = checker.program.data.load(found, span);
            Some(Stmt::assign(found, before.binary(BinaryOp::Or, equal)))
        })?;
        Some(self.program.data.load(found, span))
    }
}
