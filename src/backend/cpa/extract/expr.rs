//! Expressions.

use super::pixels::{not_constant, not_linear, sum_of};
use super::*;

pub enum Decision {
    Made(bool),
    ByPixel(Test),
}

impl Value {
    pub fn as_form(&self, ty: Element) -> Option<Form> {
        match self {
            Self::Known(bits) if ty.is_integer() => Form::constant(value::to_integer(ty, *bits)),
            Self::Varying(form) if keeps_forms(ty) => Some(form.clone()),
            _ => None,
        }
    }
}

/// Whether arithmetic on positions cannot wrap.
fn keeps_forms(ty: Element) -> bool {
    matches!(ty, Element::Int | Element::Long)
}

impl Machine<'_> {
    pub(super) fn expr(&mut self, expr: &Expr) -> Outcome<Value> {
        let Expr { ref kind, ty, span } = *expr;
        self.spend(1, span)?;
        match kind {
            ExprKind::Const(bits) => Ok(Value::Known(*bits)),
            ExprKind::Load(place) => self.load(place, span),
            ExprKind::Extent(array, dimension) => Ok(self.whole(*array).extents()[*dimension].clone()),
            ExprKind::IsOnGpu => Ok(Value::Known(0)),
            ExprKind::Alignment(..) => unreachable!("only kernels have it"),
            ExprKind::Cast(operand) | ExprKind::Narrow(operand) | ExprKind::Guarded(operand) => {
                let value = self.expr(operand)?;
                self.cast(value, operand.ty, ty, span)
            }
            ExprKind::Unary(op, operand) => match self.expr(operand)? {
                Value::Known(bits) => Ok(Value::Known(value::unary(*op, operand.ty, bits))),
                Value::Pixels(sum) => self.unary_on_pixels(*op, &sum, operand.ty, span),
                varying => {
                    let form = varying.as_form(operand.ty).and_then(|form| self.unary_on_form(*op, form, span));
                    Ok(self.value_of(form, span))
                }
            },
            ExprKind::Binary(op, operands) => match [&self.expr(&operands[0])?, &self.expr(&operands[1])?] {
                [Value::Known(a), Value::Known(b)] => Ok(Value::Known(value::binary(*op, operands[0].ty, *a, *b))),
                values @ ([Value::Pixels(_), _] | [_, Value::Pixels(_)]) => {
                    self.binary_on_pixels(*op, operands, values, span)
                }
                [left, right] => {
                    let forms = left.as_form(operands[0].ty).zip(right.as_form(operands[0].ty));
                    let form = forms.and_then(|(left, right)| self.binary_on_forms(*op, left, right, span));
                    Ok(self.value_of(form, span))
                }
            },
            ExprKind::Select(operands) => match self.decide(&operands[0])? {
                Decision::Made(holds) => self.expr(&operands[if holds { 1 } else { 2 }]),
                Decision::ByPixel(test) => {
                    let values = [self.expr(&operands[1])?, self.expr(&operands[2])?];
                    self.select(&test, values.each_ref(), ty, span)
                }
            },
            ExprKind::Maths(function, operands) => {
                let values = operands.iter().map(|operand| self.expr(operand)).collect::<Outcome<Vec<_>>>()?;
                if values.iter().any(|value| matches!(value, Value::Pixels(_))) {
                    let sums = values.iter().zip(operands).map(|(value, it)| sum_of(value, it.ty, it.span));
                    return self.maths_on_pixels(*function, &sums.collect::<Outcome<Vec<_>>>()?, span);
                }
                let bits = |value: &Value| if let Value::Known(bits) = value { Some(*bits) } else { None };
                let constants: Vec<_> = values.iter().filter_map(bits).collect();
                let is_known = constants.len() == operands.len();
                Ok(if is_known { Value::Known(value::maths(*function, ty, &constants)) } else { self.unknown(span) })
            }
            ExprKind::Check(check, operands) => {
                let compared = match check {
                    Check::Shapes => operands[0].compared_extents(),
                    Check::SameExtent => Some(vec![&**operands]),
                    _ => None,
                };
                if compared.is_some_and(|pairs| self.assume_equal(&pairs)) && *check == Check::Shapes {
                    return Ok(Value::Known(0));
                }
                let (checked, bound) = (self.expr(&operands[0])?, self.expr(&operands[1])?);
                if let (&Value::Known(bits), Value::Known(bound)) = (&checked, bound)
                    && !value::passes(*check, bits as i64, bound as i64)
                {
                    let text = |literal| self.program.strings.get(literal).to_owned();
                    let fault = check.describe(operands[0].ty, bits, bound as i64, text);
                    return Err(
                        Diagnostic::error(Code::NotOnTarget, span, format!("this always faults: {fault}")).into()
                    );
                }
                self.cast(checked, operands[0].ty, ty, span)
            }
        }
    }

    pub(super) fn constant(&mut self, expr: &Expr, what: &str) -> Outcome<u64> {
        match self.expr(expr)? {
            Value::Known(bits) => Ok(bits),
            Value::Varying(form) => not_constant(what, &form, expr.span),
            Value::Pixels(_) => not_linear(&format!("{what} that depends on a pixel"), expr.span),
        }
    }

    pub(super) fn test(&mut self, condition: &Expr) -> Outcome<bool> {
        Ok(self.constant(condition, "a condition")? != 0)
    }

    pub(super) fn decide(&mut self, condition: &Expr) -> Outcome<Decision> {
        match self.expr(condition)? {
            Value::Known(bits) => Ok(Decision::Made(bits != 0)),
            Value::Varying(form) => not_constant("a condition", &form, condition.span),
            Value::Pixels(truth) => Ok(Decision::ByPixel(self.test_of(&truth))),
        }
    }

    fn cast(&mut self, value: Value, from: Element, to: Element, span: Span) -> Outcome<Value> {
        match value {
            _ if from == to => Ok(value),
            Value::Known(bits) => Ok(Value::Known(value::cast(from, to, bits))),
            Value::Pixels(sum) => self.cast_pixels(&sum, from, to, span),
            Value::Varying(_) if keeps_forms(from) && keeps_forms(to) => Ok(value),
            Value::Varying(_) => Ok(self.unknown(span)),
        }
    }

    fn value_of(&mut self, form: Option<Form>, span: Span) -> Value {
        let Some(form) = form else { return self.unknown(span) };
        form.as_constant().map_or(Value::Varying(form), |constant| Value::Known(constant as u64))
    }

    fn unary_on_form(&mut self, op: UnaryOp, form: Form, span: Span) -> Option<Form> {
        match op {
            UnaryOp::Abs if !self.point.as_mut()?.is_negative(&form, span)? => Some(form),
            UnaryOp::Abs | UnaryOp::Neg => Form::default().plus(&form, -1),
            _ => None,
        }
    }

    /// Clamping, wrapping and tests of the position give what they do away from the border.
    fn binary_on_forms(&mut self, op: BinaryOp, left: Form, right: Form, span: Span) -> Option<Form> {
        if matches!(op, BinaryOp::Min | BinaryOp::Max)
            && let Some(first_is_lower) = self.sizes.is_less(&left, &right)
        {
            return Some(if first_is_lower == (op == BinaryOp::Min) { left } else { right });
        }
        if op == BinaryOp::Div {
            return self.quotient(left, right.as_constant()?, span);
        }
        let mut is_less =
            |first: &Form, second: &Form| self.point.as_mut()?.is_negative(&first.plus(second, -1)?, span);
        let truth = |holds: bool| Form::constant(holds.into());
        match op {
            BinaryOp::Add => left.plus(&right, 1),
            BinaryOp::Sub => left.plus(&right, -1),
            BinaryOp::Mul => match left.as_constant() {
                Some(factor) => Form::default().plus(&right, factor),
                None => Form::default().plus(&left, right.as_constant()?),
            },
            BinaryOp::Lt | BinaryOp::Ge => truth(is_less(&left, &right)? == (op == BinaryOp::Lt)),
            BinaryOp::Gt | BinaryOp::Le => truth(is_less(&right, &left)? == (op == BinaryOp::Gt)),
            BinaryOp::Eq | BinaryOp::Ne => {
                truth((is_less(&left, &right)? || is_less(&right, &left)?) == (op == BinaryOp::Ne))
            }
            BinaryOp::Min | BinaryOp::Max => {
                let first_is_lower = is_less(&left, &right)?;
                Some(if first_is_lower == (op == BinaryOp::Min) { left } else { right })
            }
            BinaryOp::Rem => (0..=2).filter_map(|times| left.plus(&right, -times)).find(|rest| {
                matches!(rest.as_stepped(), Some((_, 1, _)))
                    && is_less(rest, &Form::default()) == Some(false)
                    && is_less(rest, &right) == Some(true)
            }),
            _ => None,
        }
    }
}
