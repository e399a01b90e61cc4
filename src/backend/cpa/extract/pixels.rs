//! Arithmetic on pixels, and the conversions that round them.

use super::super::filter::MOST_WEIGHTS;
use super::*;

/// What becomes of an operation that rounds, or of a conversion that can overflow.
#[derive(Clone, Copy, PartialEq)]
pub enum Rounding {
    /// It is taken as exact, and the first is remembered.
    Noted,
    /// It counts towards the error of the result, and a conversion that clamps does so on the array too.
    Modelled,
}

pub fn real(ty: Element, bits: u64) -> f64 {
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

fn inexact(what: &str, span: Span) -> Box<Diagnostic> {
    let hint = "compute in `Float`, or treat it as exact with `--ignore-rounding`; `--target cpu` can express it";
    cannot_express("cpa", &format!("{what}, which is not linear"), span).hint(hint).into()
}

/// `value` as a sum, in the type `ty`.
pub fn sum_of(value: &Value, ty: Element, span: Span) -> Outcome<Sum> {
    match value {
        Value::Known(bits) => Ok(Sum::constant(real(ty, *bits))),
        Value::Varying(form) => not_constant("a term", form, span),
        Value::Pixels(sum) => Ok(Sum::clone(sum)),
    }
}

pub fn check_sum(sum: &Sum, span: Span) -> Outcome<()> {
    if sum.weights.len() > MOST_WEIGHTS {
        let message = format!("a filter may have at most {MOST_WEIGHTS} weights other than zero");
        return Err(Diagnostic::error(Code::Limit, span, message).into());
    }
    match sum.weights.values().chain([&sum.constant, &sum.slack]).all(|number| number.abs() <= f32::MAX.into()) {
        true => Ok(()),
        false => refuse("a weight or a constant that is infinite or not a number", span),
    }
}

impl Machine<'_> {
    pub(super) fn pixels(&mut self, sum: Sum, span: Span) -> Outcome<Value> {
        self.spend(sum.weights.len(), span)?;
        check_sum(&sum, span)?;
        Ok(Value::Pixels(self.with_constants_inside(sum, span)?.into()))
    }

    /// The result of an operation that rounds `sum` to an integer.
    fn rounded(&mut self, mut sum: Sum, what: &str, span: Span) -> Outcome<Sum> {
        if self.is_whole(&self.expanded(&sum)) {
            return Ok(sum);
        }
        self.first_inexact.get_or_insert_with(|| inexact(what, span));
        match self.rounding {
            // Less than one is added only to choose how to round.
            Rounding::Noted => sum.constant = sum.constant.trunc(),
            Rounding::Modelled => sum.slack += 1.0,
        }
        Ok(sum)
    }

    pub(super) fn cast_pixels(&mut self, sum: &Sum, from: Element, to: Element, span: Span) -> Outcome<Value> {
        let mut sum = sum.clone();
        if to == Element::Bool {
            return refuse(EQUALITY, span);
        }
        let (holds, held) = (range_of_type(to), self.range_of(&sum));
        if from.is_real() && to.is_integer() {
            sum = self.rounded(sum, &format!("the rounding of a real to `{to}`"), span)?;
        }
        // Like the sums themselves, a conversion to `Int` or `Long` is taken not to overflow.
        let is_narrow = to.is_integer() && (to.bits() < 32 || !to.is_signed()) && !value::widens(from, to);
        if is_narrow && !holds.contains(held) {
            let error = inexact(&format!("a conversion to `{to}` that can overflow"), span);
            match self.rounding {
                Rounding::Noted => _ = self.first_inexact.get_or_insert(error),
                Rounding::Modelled if from.is_real() => {
                    sum = self.extreme(true, [sum, Sum::constant(holds.low)], span)?;
                    sum = self.extreme(false, [sum, Sum::constant(holds.high)], span)?;
                }
                Rounding::Modelled if self.options.ignore_rounding => {}
                Rounding::Modelled => return Err(error),
            }
        }
        self.pixels(sum, span)
    }

    pub(super) fn unary_on_pixels(&mut self, op: UnaryOp, sum: &Sum, ty: Element, span: Span) -> Outcome<Value> {
        let sum = match op {
            UnaryOp::Neg => sum.times(-1.0),
            UnaryOp::Floor | UnaryOp::Ceil | UnaryOp::Round => self.rounded(sum.clone(), "rounding", span)?,
            UnaryOp::Abs => self.add_node(Node::Abs(sum.clone()), span)?,
            UnaryOp::Sqrt => self.root(sum, span)?,
            UnaryOp::Not if ty == Element::Bool => self.truth(self.test_of(sum).negated(), span)?,
            UnaryOp::Not | UnaryOp::IsIrregular => return not_linear("an operation on the bits of a pixel", span),
        };
        self.pixels(sum, span)
    }

    pub(super) fn maths_on_pixels(&mut self, function: maths::Function, sums: &[Sum], span: Span) -> Outcome<Value> {
        let sum = match (function, sums) {
            (maths::Function::Hypot, [first, second]) => self.length(vec![first.clone(), second.clone()], span)?,
            (maths::Function::Pow, [base, power]) if *power == Sum::constant(2.0) => {
                self.add_node(Node::Square(base.clone()), span)?
            }
            _ => return not_linear(&format!("`{function:?}` of a pixel").to_lowercase(), span),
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
        let sums = || Outcome::Ok([sum_of(values[0], ty, operands[0].span)?, sum_of(values[1], ty, operands[1].span)?]);
        let sum = match (op, values) {
            (Add | Sub, _) => sums().map(|[left, right]| left.plus(&right, if op == Add { 1.0 } else { -1.0 }))?,
            (Mul, [Pixels(sum), Known(bits)] | [Known(bits), Pixels(sum)]) => sum.times(real(ty, *bits)),
            (Div, [Pixels(sum), Known(bits)]) if ty.is_real() => sum.mapped(|it| it / real(ty, *bits)),
            (Div, [Pixels(sum), Known(bits)]) => {
                self.rounded(sum.mapped(|it| it / real(ty, *bits)), "the rounding of an integer division", span)?
            }
            (Shl, [Pixels(sum), Known(places)]) if *places < ty.bits().into() => sum.times((*places as f64).exp2()),
            (Shr, [Pixels(sum), Known(places)]) if *places < ty.bits().into() => {
                self.rounded(sum.mapped(|it| it / (*places as f64).exp2()), "the rounding of `>>`", span)?
            }
            (Mul | Div | Shl | Shr, [Pixels(_), Varying(form)]) | (Mul, [Varying(form), Pixels(_)]) => {
                return not_constant("a weight", form, span);
            }
            (Mul, _) => self.product(sums()?, span)?,
            (Div, _) => return not_linear("a division by a pixel", span),
            (Min | Max, _) => self.extreme(op == Max, sums()?, span)?,
            (Lt | Le | Gt | Ge, _) => {
                let [left, right] = sums()?;
                let difference = if matches!(op, Gt | Le) { left.minus(&right) } else { right.minus(&left) };
                let test = self.positive(difference, span)?;
                self.truth(if matches!(op, Gt | Lt) { test } else { test.negated() }, span)?
            }
            (And | Or, _) if ty == Element::Bool => {
                let [left, right] = sums()?;
                let values = if op == And { [right, Sum::constant(0.0)] } else { [Sum::constant(1.0), right] };
                self.choice(self.test_of(&left), values, ty, span)?
            }
            (Eq | Ne, _) => return refuse(EQUALITY, span),
            _ => return not_linear(&format!("`{}` of a pixel", op.symbol()), span),
        };
        self.pixels(sum, span)
    }
}

const EQUALITY: &str = "a test of pixels for equality, as no two analogue values are exactly equal";
