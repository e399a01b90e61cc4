//! Arithmetic that the source shows to lose a value: constants that overflow or lose their fraction, and products that
//! wrap before they are widened.
//!
//! A *written* constant is made of literals and `const`s. A variable or an extent whose value the compiler happens to
//! know is none, so that no error depends on how much it knows.

use super::*;
use crate::syntax::ast::{ExprKind as Syntax, Operator, Prefix};

/// A factor up to this size is taken not to make a product overflow.
const SMALL_FACTOR: i128 = 256;

/// A part of an integer expression that is right for an integer of its type, and wrong for a wider or real one.
#[derive(Clone, Copy)]
pub enum Loss {
    Quotient { span: Span, dividend: i128, divisor: i128, of_literals: bool },
    Product(Span),
}

/// What the checks need to know of an operand.
pub struct Operand<'a> {
    source: &'a ast::Expr,
    integer: Option<i128>,
    real: Option<f64>,
    /// No integer that it can be is further from zero.
    magnitude: i128,
}

impl<'a> Operand<'a> {
    pub fn new(source: &'a ast::Expr, value: &Expr) -> Self {
        let largest = if value.ty.is_integer() { value.ty.range().1 } else { 0 };
        Self {
            source,
            integer: integer(value),
            real: real(value),
            magnitude: integer(value).map_or(largest, i128::abs),
        }
    }
}

fn integer(value: &Expr) -> Option<i128> {
    value.as_const().filter(|_| value.ty.is_integer()).map(|bits| value::to_integer(value.ty, bits))
}

fn real(value: &Expr) -> Option<f64> {
    let bits = value.as_const().filter(|_| value.ty != Element::String)?;
    Some(value::to_real(Element::Double, value::cast(value.ty, Element::Double, bits)))
}

fn holds(element: Element, value: i128) -> bool {
    (element.range().0..=element.range().1).contains(&value)
}

/// The result in unbounded integers, or as near as an `i128` gets.
fn exact(op: BinaryOp, left: i128, right: i128) -> Option<i128> {
    match op {
        BinaryOp::Add => Some(left + right),
        BinaryOp::Sub => Some(left - right),
        BinaryOp::Mul => Some(left.saturating_mul(right)),
        BinaryOp::Div => left.checked_div(right),
        BinaryOp::Shl if right >= 0 => Some(left.saturating_mul(1 << right.min(100))),
        _ => None,
    }
}

pub fn cast_name(element: Element) -> String {
    format!("Cast2{}", if element == Element::Char { Element::Int8 } else { element })
}

impl Checker<'_> {
    fn is_written(&self, expr: &ast::Expr) -> bool {
        self.written_constants.contains(&expr.span)
    }

    /// Records whether `expr`, which gave `value`, is a written constant, and hands on the losses of its parts.
    pub fn note_value(&mut self, expr: &ast::Expr, value: &Expr) {
        let declared = match &expr.kind {
            Syntax::Name(name) => self.find(name, expr.span).map(|(_, declared)| declared),
            _ => None,
        };
        let is_written = value.as_const().is_some()
            && match expr.kind {
                Syntax::Name(_) => declared.is_some_and(|declared| self.consts.contains(&declared)),
                _ => expr.children().into_iter().all(|child| self.is_written(child)),
            };
        self.written_constants.extend(is_written.then_some(expr.span));
        let own = |part: &ast::Expr| self.frame.losses.get(&part.span).copied();
        let loss = match &expr.kind {
            Syntax::Name(_) => declared.and_then(|declared| self.lossy_consts.get(&declared).copied()),
            Syntax::Prefix(Prefix::Minus | Prefix::Plus, operand) => own(operand),
            Syntax::Infix(Operator::Mul, left, right) => own(left).or(own(right)),
            // `i - N / 2` is a distance from the middle, and meant as it is.
            Syntax::Infix(Operator::Add | Operator::Sub, left, right) => {
                own(left).or(own(right)).filter(|loss| is_written || matches!(loss, Loss::Product(_)))
            }
            _ => None,
        };
        if let Some(loss) = loss.filter(|_| value.ty.is_integer()) {
            self.frame.losses.entry(expr.span).or_insert(loss);
        }
    }

    /// `const HALF = N / 2` is meant as an integer wherever it is used, and `const GAMMA = 5 / 3` is not.
    pub fn note_const(&mut self, name: &ast::Name, source: &ast::Expr) {
        if let Some(&loss @ Loss::Quotient { of_literals: true, .. }) = self.frame.losses.get(&source.span) {
            self.lossy_consts.insert(name.span, loss);
        }
    }

    /// Looks at `result`, which is `left op right`.
    pub fn check_arithmetic(
        &mut self,
        op: BinaryOp,
        [left, right]: [Operand; 2],
        result: &Expr,
        span: Span,
    ) -> Option<()> {
        let is_written = self.is_written(left.source) && self.is_written(right.source);
        let integers = left.integer.zip(right.integer);
        let overflows = match result.ty.is_real() {
            true => {
                let is_finite = |value: Option<f64>| value.is_some_and(f64::is_finite);
                is_finite(left.real) && is_finite(right.real) && right.real != Some(0.0) && !is_finite(real(result))
            }
            false => integers.and_then(|(a, b)| exact(op, a, b)).is_some_and(|exact| !holds(result.ty, exact)),
        };
        if is_written && overflows {
            return self.overflow(result.ty, span);
        }
        let loss = match (op, integers) {
            (BinaryOp::Div, Some((dividend, divisor))) if is_written && divisor != 0 && dividend % divisor != 0 => {
                let of_literals = [left.source, right.source].iter().all(|it| matches!(it.kind, Syntax::Integer(..)));
                Some(Loss::Quotient { span, dividend, divisor, of_literals })
            }
            (BinaryOp::Mul, _) if result.ty == Element::Int => {
                let may_overflow = integers.is_none() && left.magnitude.min(right.magnitude) > SMALL_FACTOR;
                let is_wide = !holds(Element::Int, left.magnitude * right.magnitude);
                (overflows || may_overflow && is_wide).then_some(Loss::Product(span))
            }
            _ => None,
        };
        self.frame.losses.extend(loss.map(|loss| (span, loss)));
        Some(())
    }

    /// Looks at `result`, which is `base ** exponent`.
    pub fn check_power(&mut self, [base, exponent]: [Operand; 2], result: &Expr, span: Span) -> Option<()> {
        let exact = base.integer.zip(exponent.integer).map(|(a, b)| a.saturating_pow(b.clamp(0, 128) as u32));
        let overflows = exact.is_some_and(|exact| !holds(result.ty, exact));
        match overflows && self.is_written(base.source) && self.is_written(exponent.source) {
            true => self.overflow(result.ty, span),
            false => Some(()),
        }
    }

    /// Looks at the negation of `value`, in the type `element`.
    pub fn check_negation(&mut self, source: &ast::Expr, value: &Expr, element: Element, span: Span) -> Option<()> {
        let overflows = element.is_signed() && integer(value).is_some_and(|value| !holds(element, -value));
        if overflows && self.is_written(source) { self.overflow(element, span) } else { Some(()) }
    }

    fn overflow(&mut self, element: Element, span: Span) -> Option<()> {
        let hint = match element {
            Element::Int => "make an operand a `Long`, as in `1L`; `Cast2Int` then wraps the result, if that is meant",
            Element::Float => "make an operand a `Double`: leave out its `f`",
            Element::Double => "infinity is `INF`",
            _ => "make an operand a real, as in `1.0`; arithmetic on a `var` wraps, if that is meant",
        };
        let message = format!("this constant overflows `{element}`");
        self.lose(Diagnostic::error(Code::ConstantOverflow, span, message).hint(hint), "it wraps or becomes infinite")
    }

    fn lose(&mut self, error: Diagnostic, happens: &str) -> Option<()> {
        if self.frame.unreachable { Some(()) } else { self.quirk(error, happens) }
    }

    /// Looks at the use of the expression at `span` as an `element`, which is wider than its own type or real.
    pub fn check_widening(&mut self, span: Span, element: Element) -> Option<()> {
        match self.frame.losses.get(&span) {
            Some(&Loss::Quotient { span: quotient, dividend, divisor, .. }) if element.is_real() => {
                let message = format!("`{dividend} / {divisor}` is the integer {}", dividend / divisor);
                let hint = format!(
                    "for the fraction make an operand real, as in `{dividend}.0 / {divisor}`; \
                     to drop it, put `Cast2Int(..)` round the division"
                );
                let error = Diagnostic::error(Code::LostFraction, quotient, message).hint(hint);
                let used = format!("used as a `{element}`");
                let error = if span == quotient { error.label(used) } else { error.related(span, used) };
                self.lose(error, "the fraction is dropped")
            }
            Some(&Loss::Product(product)) if element.is_integer() && element.size() == 8 && !self.is_tolerant() => {
                let message = format!("this product is an `Int`, and wraps before it becomes a `{element}`");
                let warning = Diagnostic::warning(Code::NarrowProduct, product, message);
                self.diagnostics.push(warning.hint("widen a factor first: `Cast2Long(a) * b`"));
                Some(())
            }
            _ => Some(()),
        }
    }

    /// Looks at the implicit conversion of `value`, the expression at `span`.
    pub fn check_conversion(&mut self, value: &Expr, element: Element, span: Span) -> Option<()> {
        self.check_widening(span, element)?;
        let Some(number) = real(value).filter(|_| element != Element::Bool && self.written_constants.contains(&span))
        else {
            return Some(());
        };
        let (shown, cast) = (self.program.show(value), cast_name(element));
        let fits = match element.is_real() {
            true => real(&value.clone().cast(element)).is_some_and(f64::is_finite) == number.is_finite(),
            false => !number.is_nan() && holds(element, integer(value).unwrap_or(number as i128)),
        };
        if !fits {
            let error = Diagnostic::error(Code::ConstantOverflow, span, format!("{shown} does not fit `{element}`"));
            let hint = format!("use a wider type, or write `{cast}(..)` if the change of value is meant");
            return self.lose(error.hint(hint), "it is converted like any other value");
        }
        if element.is_integer() && number.fract() != 0.0 {
            let message = format!("{shown} loses its fraction as `{element}`");
            let hint = format!("use a real type, or write `{cast}(..)` to cut it or `round(..)` to round it");
            return self
                .lose(Diagnostic::error(Code::LostFraction, span, message).hint(hint), "the fraction is dropped");
        }
        Some(())
    }
}
