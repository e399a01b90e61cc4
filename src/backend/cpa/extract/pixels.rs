//! Weighted sums of pixels, and the operations that keep them so.

use super::super::filter::{MOST_WEIGHTS, Tap};
use super::*;

#[derive(Clone, Default)]
pub struct Sum {
    /// None is zero.
    pub weights: Weights,
    pub constant: f64,
    /// Where the constant came in.
    pub constant_at: Span,
}

impl Sum {
    fn mapped(&self, change: impl Fn(f64) -> f64) -> Self {
        let weights = self.weights.iter().map(|(&tap, &weight)| (tap, change(weight))).filter(|it| it.1 != 0.0);
        Self { weights: weights.collect(), constant: change(self.constant), ..*self }
    }

    fn plus(mut self, other: &Self, sign: f64) -> Self {
        other.weights.iter().for_each(|(&tap, weight)| *self.weights.entry(tap).or_default() += sign * weight);
        self.weights.retain(|_, weight| *weight != 0.0);
        let constant_at = if self.constant == 0.0 { other.constant_at } else { self.constant_at };
        Self { constant: self.constant + sign * other.constant, constant_at, ..self }
    }
}

pub fn shifted(weights: &Weights, x: i64, y: i64) -> Weights {
    weights.iter().map(|(tap, &weight)| (Tap { x: tap.x + x, y: tap.y + y, ..*tap }, weight)).collect()
}

fn real(ty: Element, bits: u64) -> f64 {
    value::to_real(Element::Double, value::cast(ty, Element::Double, bits))
}

pub fn not_linear<T>(what: &str, span: Span) -> Outcome<T> {
    Err(cannot_express("cpa", &format!("{what}, which is not linear"), span).into())
}

pub fn not_constant<T>(what: &str, form: &Form, span: Span) -> Outcome<T> {
    let error = cannot_express("cpa", &format!("{what} that depends on the position or on the run"), span);
    let origin = form.origin().filter(|origin| *origin != span);
    Err(origin.into_iter().fold(error, |error, origin| error.related(origin, "this is not a constant")).into())
}

fn inexact<T>(what: &str, span: Span) -> Outcome<T> {
    let hint = "compute in `Float`, or treat it as exact with `--ignore-rounding`; `--target cpu` can express it";
    not_linear(what, span).map_err(|error| error.hint(hint).into())
}

/// `value` as a sum, in the type `ty`.
pub fn sum_of(value: &Value, ty: Element, span: Span) -> Outcome<Rc<Sum>> {
    match value {
        Value::Known(bits) => Ok(Rc::new(Sum { constant: real(ty, *bits), constant_at: span, ..Sum::default() })),
        Value::Varying(form) => not_constant("a term", form, span),
        Value::Pixels(sum) => Ok(sum.clone()),
    }
}

impl Machine<'_> {
    fn pixels(&mut self, sum: Sum, span: Span) -> Outcome<Value> {
        self.spend(sum.weights.len(), span)?;
        if sum.weights.len() > MOST_WEIGHTS {
            let message = format!("a filter may have at most {MOST_WEIGHTS} weights other than zero");
            return Err(Diagnostic::error(Code::Limit, span, message).into());
        }
        if !sum.weights.values().all(|weight| weight.is_finite()) {
            return refuse("a weight that is infinite or not a number", span);
        }
        Ok(Value::Pixels(sum.into()))
    }

    /// The result of an operation that rounds `sum` to an integer.
    fn rounded(&self, mut sum: Sum, what: &str, span: Span) -> Outcome<Sum> {
        let is_whole =
            |(tap, weight): (&Tap, &f64)| weight.fract() == 0.0 && self.channels[tap.channel].element.is_integer();
        if sum.weights.iter().all(is_whole) && sum.constant.fract() == 0.0 {
            return Ok(sum);
        }
        // Less than one is added only to choose how to round.
        sum.constant = sum.constant.trunc();
        if self.ignore_rounding { Ok(sum) } else { inexact(what, span) }
    }

    /// Whether `ty` holds `sum` for any pixels that the inputs can have.
    fn fits(&self, sum: &Sum, ty: Element) -> bool {
        let (mut least, mut greatest) = (sum.constant, sum.constant);
        for (tap, weight) in &sum.weights {
            let (low, high) = self.channels[tap.channel].element.range();
            least += (weight * low as f64).min(weight * high as f64);
            greatest += (weight * low as f64).max(weight * high as f64);
        }
        least >= ty.range().0 as f64 && greatest <= ty.range().1 as f64
    }

    pub(super) fn cast_pixels(&mut self, sum: &Sum, from: Element, to: Element, span: Span) -> Outcome<Value> {
        let mut sum = sum.clone();
        if to == Element::Bool {
            return not_linear("a test of a pixel", span);
        }
        if from.is_real() && to.is_integer() {
            sum = self.rounded(sum, &format!("the rounding of a real to `{to}`"), span)?;
        }
        // Like the sums themselves, a conversion to `Int` or `Long` is taken not to overflow.
        let is_narrow = to.is_integer() && (to.bits() < 32 || !to.is_signed()) && !value::widens(from, to);
        if is_narrow && !self.ignore_rounding && !self.fits(&sum, to) {
            return inexact(&format!("a conversion to `{to}` that can overflow"), span);
        }
        self.pixels(sum, span)
    }

    pub(super) fn unary_on_pixels(&mut self, op: UnaryOp, sum: &Sum, span: Span) -> Outcome<Value> {
        let sum = match op {
            UnaryOp::Neg => sum.mapped(|weight| -weight),
            UnaryOp::Floor | UnaryOp::Ceil | UnaryOp::Round => self.rounded(sum.clone(), "rounding", span)?,
            UnaryOp::Abs => return not_linear("the absolute value of a pixel", span),
            UnaryOp::Sqrt => return not_linear("the square root of a pixel", span),
            UnaryOp::Not | UnaryOp::IsIrregular => return not_linear("an operation on the bits of a pixel", span),
        };
        self.pixels(sum, span)
    }

    /// At least one of the values holds pixels.
    pub(super) fn binary_on_pixels(
        &mut self,
        op: BinaryOp,
        operands: &[Expr; 2],
        values: [&Value; 2],
        span: Span,
    ) -> Outcome<Value> {
        use {BinaryOp::*, Value::*};
        let ty = operands[0].ty;
        let sum = match (op, values) {
            (Add | Sub, [left, right]) => {
                let (left, right) = (sum_of(left, ty, operands[0].span)?, sum_of(right, ty, operands[1].span)?);
                Rc::unwrap_or_clone(left).plus(&right, if op == Add { 1.0 } else { -1.0 })
            }
            (Mul, [Pixels(sum), Known(bits)] | [Known(bits), Pixels(sum)]) => sum.mapped(|it| it * real(ty, *bits)),
            (Div, [Pixels(sum), Known(bits)]) if ty.is_real() => sum.mapped(|it| it / real(ty, *bits)),
            (Div, [Pixels(sum), Known(bits)]) => {
                self.rounded(sum.mapped(|it| it / real(ty, *bits)), "the rounding of an integer division", span)?
            }
            (Shl, [Pixels(sum), Known(places)]) if *places < ty.bits().into() => {
                sum.mapped(|it| it * (*places as f64).exp2())
            }
            (Shr, [Pixels(sum), Known(places)]) if *places < ty.bits().into() => {
                self.rounded(sum.mapped(|it| it / (*places as f64).exp2()), "the rounding of `>>`", span)?
            }
            (Mul | Div | Shl | Shr, [Pixels(_), Varying(form)]) | (Mul, [Varying(form), Pixels(_)]) => {
                return not_constant("a weight", form, span);
            }
            (Mul, _) => return not_linear("a product of pixels", span),
            (Div, _) => return not_linear("a division by a pixel", span),
            _ if op.compares() => return not_linear("a comparison of pixels", span),
            _ => return not_linear(&format!("`{}` of a pixel", op.symbol()), span),
        };
        self.pixels(sum, span)
    }
}
