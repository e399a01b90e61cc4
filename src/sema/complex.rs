//! Arithmetic on numbers that may be complex, and powers.

use super::*;

/// A real is multiplied out up to this exponent, where that is still as accurate as `pow`.
const HIGHEST_MULTIPLIED: i64 = 4;
/// The same for a complex number, whose logarithm would lose more.
const HIGHEST_COMPLEX: i64 = 100;

/// The type of a choice between the two.
pub fn shared_type(first: Type, second: Type) -> Type {
    let is_complex = first.is_complex || second.is_complex;
    Type { is_complex, ..Type::scalar(operator::shared_type(first.element, second.element)) }
}

impl Checker<'_> {
    pub fn as_number(&mut self, given: Given) -> Option<Number> {
        match given.value {
            Value::Complex([re, im]) => Some(Number::complex(re, im)),
            other => self.as_scalar(other, given.span).map(Number::from),
        }
    }

    /// The implicit conversion, which makes no real of a complex number.
    pub fn convert_number(&mut self, number: Number, ty: Type, span: Span) -> Option<Number> {
        if number.im.is_some() && !ty.is_complex || ty.is_complex && number.re.ty == Element::String {
            return self.mismatch(span, ty.cell(), &number.ty().to_string());
        }
        Some(Number { re: self.convert(number.re, ty.element, span)?, im: number.im }.cast(ty))
    }

    pub fn apply_numbers(&mut self, op: BinaryOp, left: Number, right: Number, span: Span) -> Option<Number> {
        use BinaryOp::*;
        if left.im.is_none() && right.im.is_none() {
            return self.apply(op, left.re, right.re, span).map(Number::from);
        }
        let ty = shared_type(left.ty(), right.ty());
        if ty.element == Element::String || !matches!(op, Add | Sub | Mul | Div | Eq | Ne) {
            let message = format!("`{}` does not work on {} and {}", op.symbol(), left.ty(), right.ty());
            return self.error(Diagnostic::error(Code::BadOperand, span, message).hint("take `abs` or `real` first"));
        }
        let [mut left, mut right] = [left, right].map(|own| own.map(|part| part.cast(ty.element)));
        if op == Mul || op == Div {
            (left, right) = (self.settle_number(left), self.settle_number(right));
        }
        Some(match (op, left.im.clone(), right.im.clone()) {
            (Mul, Some(b), Some(d)) => {
                let (a, c) = (left.re, right.re);
                Number::complex(a.clone() * c.clone() - b.clone() * d.clone(), a * d + b * c)
            }
            (Div, _, Some(_)) => {
                let operands = [left.cast(ty), right].map(|own| Value::from(own).at(span));
                return self.call_library("_complex_divide", operands.into(), span)?.as_number();
            }
            (Mul | Div, Some(_), _) => left.map(|part| part.binary(op, right.re.clone())),
            (Mul, ..) => right.map(|part| left.re.clone() * part),
            (Eq | Ne, ..) => {
                let (left, right) = (left.cast(ty), right.cast(ty));
                let parts = left
                    .re
                    .binary(op, right.re)
                    .binary(if op == Eq { And } else { Or }, left.im?.binary(op, right.im?));
                parts.into()
            }
            (_, first, second) => {
                let im = match (first, second) {
                    (Some(first), Some(second)) => first.binary(op, second),
                    (None, Some(second)) if op == Sub => second.unary(UnaryOp::Neg),
                    (first, second) => first.or(second)?,
                };
                Number::complex(left.re.binary(op, right.re), im)
            }
        })
    }

    /// `base ** exponent`
    pub fn power(&mut self, base: Number, exponent: Number, span: Span) -> Option<Number> {
        let element = operator::common_type(base.re.ty, exponent.re.ty);
        let ty = Type { element, ..shared_type(base.ty(), exponent.ty()) };
        if element == Element::String {
            let message = format!("`**` does not work on {} and {}", base.ty(), exponent.ty());
            return self.error(Diagnostic::error(Code::BadOperand, span, message));
        }
        let as_long = exponent.re.clone().cast(Element::Long);
        let is_whole = exponent.im.is_none() && as_long.clone().cast(exponent.re.ty) == exponent.re;
        let highest = if ty.is_complex {
            HIGHEST_COMPLEX
        } else if element.is_real() {
            HIGHEST_MULTIPLIED
        } else {
            i64::MAX
        };
        let base = base.cast(ty);
        match as_long.as_integer().filter(|whole| is_whole && (-highest..=highest).contains(whole)) {
            Some(..0) if element.is_integer() && !self.frame.unreachable => {
                let error = Diagnostic::error(Code::LostFraction, span, "an integer has no negative power");
                self.error(error.hint("make the base a real, as in `2.0 ** -1`"))
            }
            Some(whole @ ..0) if ty.is_complex => {
                let (one, power) = (base.re.like(1).into(), self.multiplied_out(base, -whole, span)?);
                self.apply_numbers(BinaryOp::Div, one, power, span)
            }
            Some(whole @ 0..) => self.multiplied_out(base, whole, span),
            _ if ty.is_complex || element.is_integer() => {
                let (name, exponent) = match ty.is_complex {
                    true => ("_complex_pow", exponent.cast(ty)),
                    false => ("_integer_power", as_long.into()),
                };
                self.call_library(name, [base, exponent].map(|own| Value::from(own).at(span)).into(), span)?.as_number()
            }
            _ => Some(Expr::maths(crate::maths::Function::Pow, vec![base.re, exponent.re.cast(element)], span).into()),
        }
    }

    /// By repeated squaring.
    fn multiplied_out(&mut self, base: Number, exponent: i64, span: Span) -> Option<Number> {
        let base = self.settle_number(base);
        let Some(highest_bit) = exponent.checked_ilog2() else {
            return Some(Number::from(base.re.like(1)).cast(base.ty()));
        };
        let mut power = base.clone();
        for bit in (0..highest_bit).rev() {
            let root = self.settle_number(power);
            power = self.apply_numbers(BinaryOp::Mul, root.clone(), root, span)?;
            if exponent >> bit & 1 == 1 {
                power = self.apply_numbers(BinaryOp::Mul, power, base.clone(), span)?;
            }
        }
        Some(power)
    }
}
