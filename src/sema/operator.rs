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
        Operator::And | Operator::Or | Operator::In | Operator::Pow | Operator::MatMul => return None,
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
    pub fn prefix(&mut self, prefix: Prefix, operand: &'a ast::Expr, span: Span) -> Option<Value> {
        if prefix == Prefix::Length {
            return self.length(operand, span).map(Value::Scalar);
        }
        if prefix == Prefix::Minus && matches!(operand.kind, ast::ExprKind::Integer(_, digits) if digits == 1 << 63) {
            return Some(Value::Scalar(Expr::long(i64::MIN, span)));
        }
        let given = self.given(operand, None)?;
        self.on_numbers(vec![given], span, |checker, mut numbers| {
            checker.apply_prefix(prefix, numbers.remove(0), operand, span)
        })
    }

    fn apply_prefix(&mut self, prefix: Prefix, value: Number, source: &ast::Expr, span: Span) -> Option<Number> {
        let ty = Type { element: promoted(value.re.ty), ..value.ty() };
        let element = ty.element;
        if element == Element::String
            || prefix == Prefix::Complement && element.is_real()
            || prefix == Prefix::Not && ty.is_complex
        {
            return self.error(Diagnostic::error(
                Code::BadOperand,
                span,
                format!("this operator does not work on {ty}"),
            ));
        }
        if prefix == Prefix::Minus {
            self.check_negation(source, &value.re, element, span)?;
        }
        Some(value.map(|part| match prefix {
            Prefix::Minus => part.cast(element).unary(UnaryOp::Neg),
            Prefix::Complement if part.ty != Element::Bool => part.cast(element).unary(UnaryOp::Not),
            Prefix::Complement | Prefix::Not => part.cast(Element::Bool).unary(UnaryOp::Not),
            Prefix::Plus | Prefix::Length => part.cast(element),
        }))
    }

    pub fn infix(
        &mut self,
        operator: Operator,
        left: &'a ast::Expr,
        right: &'a ast::Expr,
        span: Span,
    ) -> Option<Value> {
        match operator {
            Operator::In => return self.search(left, right, span),
            Operator::And | Operator::Or => return self.short_circuit(operator == Operator::And, left, right, span),
            _ => {}
        }
        let given: [Given; 2] = self.givens([(left, None), (right, None)])?.try_into().ok()?;
        if let [Some(first), Some(second)] = given.each_ref().map(|own| self.type_of_value(&own.value)) {
            self.check_chain(operator, left, second.element, span)?;
            if !matches!(operator, Operator::Shl | Operator::Shr) {
                let element = common_type(first.element, second.element);
                [left, right].into_iter().try_for_each(|operand| self.check_widening(operand.span, element))?;
            }
        }
        let [Value::Scalar(first), Value::Scalar(second)] = given.each_ref().map(|own| &own.value) else {
            return self.operate(operator, given, span);
        };
        let operands = [Operand::new(left, first), Operand::new(right, second)];
        let result = self.operate(operator, given, span)?;
        match (&result, binary_op(operator)) {
            (Value::Scalar(result), Some(op)) => self.check_arithmetic(op, operands, result, span)?,
            (Value::Scalar(result), None) => self.check_power(operands, result, span)?,
            _ => {}
        }
        Some(result)
    }

    /// An operator that needs both its operands, on scalars or arrays.
    pub fn operate(&mut self, operator: Operator, operands: [Given; 2], span: Span) -> Option<Value> {
        if operator == Operator::MatMul {
            return self.matrix_product(operands, span);
        }
        let has_arrays = operands.iter().any(|own| own.value.is_array() && self.is_cellwise(&own.value));
        self.on_numbers(operands.into(), span, |checker, numbers| {
            let [left, right] = numbers.try_into().ok()?;
            match binary_op(operator) {
                // Masks stay masks.
                Some(op @ (BinaryOp::And | BinaryOp::Or | BinaryOp::Xor))
                    if has_arrays && [left.re.ty, right.re.ty] == [Element::Bool; 2] =>
                {
                    Some(left.re.binary(op, right.re).into())
                }
                Some(op) => checker.apply_numbers(op, left, right, span),
                None => checker.power(left, right, span),
            }
        })
    }

    fn short_circuit(&mut self, is_and: bool, left: &'a ast::Expr, right: &'a ast::Expr, span: Span) -> Option<Value> {
        let decided = (Vec::new(), Value::Scalar(Expr::boolean(!is_and, left.span)).at(left.span));
        let left = self.truth(left);
        let test = left.as_ref().and_then(|own| own.value.as_number()).map(|number| number.re);
        let (calls, right) = self.guarded(test.as_ref(), is_and, |checker| checker.truth(right));
        self.select(left?, if is_and { [(calls, right?), decided] } else { [decided, (calls, right?)] }, span)
    }

    pub fn apply(&mut self, op: BinaryOp, left: Expr, right: Expr, span: Span) -> Option<Expr> {
        use BinaryOp::*;
        let element = common_type(left.ty, right.ty);
        let (allowed, hint) = match element {
            Element::String => (
                left.ty == right.ty && (op == Add || op.compares()),
                "two strings can be joined with `+` and compared; `Cast2String` and `Cast2Int` convert",
            ),
            _ if op == Xor => (element.is_integer(), "`^` is the exclusive or of integers; a power is `x ** y`"),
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
    fn search(&mut self, needle: &'a ast::Expr, haystack: &'a ast::Expr, span: Span) -> Option<Value> {
        let [sought, array] = self.givens([(needle, None), (haystack, None)])?.try_into().ok()?;
        if let Value::View(view) = &array.value {
            let (axes, sought) = (Vec::from_iter(0..view.rank()), Value::from(self.as_number(sought)?));
            let matches = self.operate(Operator::Eq, [sought.at(needle.span), array], span)?;
            let matches = self.as_view(matches.at(span))?;
            return self.reduce_axes(arrays::Fold::Any, matches, &axes, span);
        }
        let sought = self.as_scalar(sought.value, needle.span)?;
        let sought = self.bind(sought);
        let array = self.as_array(array.value, haystack.span)?;
        let found = self.program.data.scalar("found", Element::Bool, span);
        self.frame.out.push(Stmt::declare(found, Expr::boolean(false, span)));
        self.each_element(array.clone(), span, &mut |checker, subscripts| {
            let element = checker.program.data.load(array.clone().at(subscripts), haystack.span);
            let equal = checker.apply(BinaryOp::Eq, sought.clone(), element, span)?;
            let before = checker.program.data.load(found, span);
            Some(Stmt::assign(found, before.binary(BinaryOp::Or, equal)))
        })?;
        Some(Value::Scalar(self.program.data.load(found, span)))
    }
}
