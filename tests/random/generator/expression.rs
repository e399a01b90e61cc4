//! Scalar expressions.

use aptc_runtime::element::Element;

use super::scope::Scope;
use super::{Generator, Reals, Size};

const EDGES: &[&str] = &[
    "127",
    "128",
    "255",
    "256",
    "32767",
    "65536",
    "2147483647",
    "(-2147483647 - 1)",
    "4294967295",
    "1103515245",
    "9223372036854775807",
    "(-9223372036854775807 - 1)",
    "18446744073709551615",
];

/// A constant that overflows is an error, so no operation gets constants alone, and one that is stored gets a cast.
struct Term {
    text: String,
    is_constant: bool,
}

impl Term {
    fn constant(text: String) -> Self {
        Self { text, is_constant: true }
    }

    fn varying(text: String) -> Self {
        Self { text, is_constant: false }
    }

    fn cast(self, element: Element) -> Self {
        Self { text: format!("Cast2{element}({})", self.text), ..self }
    }
}

pub(super) fn real_literal(number: f64, element: Element) -> String {
    match element {
        Element::Float => format!("({:?}f)", number as f32),
        _ => format!("({number:?})"),
    }
}

impl Generator {
    /// An expression to store in a variable of the type `element`.
    pub(super) fn value(&mut self, scope: &Scope, element: Element, depth: u32) -> String {
        match element {
            Element::Bool => self.condition(scope, depth),
            _ if !element.is_real() => match self.integer_term(scope, depth) {
                Term { text, is_constant: false } => text,
                Term { text, .. } if element == Element::Char => format!("({text} & 63)"),
                term => term.cast(element).text,
            },
            _ if self.reals == Reals::Whole => self.whole_real(scope, element, depth),
            _ => self.real(scope, element, depth).text,
        }
    }

    pub(super) fn integer(&mut self, scope: &Scope, depth: u32) -> String {
        self.integer_term(scope, depth).text
    }

    fn integer_term(&mut self, scope: &Scope, depth: u32) -> Term {
        if depth == 0 {
            return match self.leaf(scope) {
                Some((leaf, element)) if element.is_real() => leaf.cast(Element::Int),
                Some((leaf, _)) => leaf,
                None if self.one_in(if self.size == Size::Tiny { 25 } else { 8 }) => {
                    Term::constant(self.pick(EDGES).to_owned())
                }
                None => Term::constant(format!("({})", self.rng.i32(-9..30))),
            };
        }
        let shorter = self.rng.u32(..depth);
        let (a, b) = (self.integer_term(scope, depth - 1), self.integer_term(scope, shorter));
        match (a.is_constant, b.is_constant) {
            (true, true) => a,
            (true, false) => {
                let operator = self.pick(&["+", "-", "*", "&", "|", "^"]);
                Term::varying(format!("({} {operator} {})", a.text, b.text))
            }
            _ => Term::varying(self.integer_operation(scope, &a.text, &b, shorter)),
        }
    }

    fn integer_operation(&mut self, scope: &Scope, a: &str, other: &Term, depth: u32) -> String {
        let b = &other.text;
        match self.rng.u32(..24) {
            _ if self.one_in(8) && self.takes_risk() => format!("({a} {} ({b} % 7))", self.pick(&["/", "%"])),
            0..9 => format!("({a} {} {b})", self.pick(&["+", "+", "-"])),
            9..11 => format!("({a} * {b})"),
            11 => format!("({a} * {})", self.rng.u32(2..12)),
            12 => format!("({a} {} {})", self.pick(&["/", "%"]), self.pick(&["2", "3", "7", "16", "(-5)"])),
            13 => format!("({a} {} ({b} | 1))", self.pick(&["/", "%"])),
            14..16 => format!("({a} {} {b})", self.pick(&["&", "|", "^"])),
            16 if self.one_in(3) => format!("({a} {} {b})", self.pick(&["<<", ">>"])),
            16 => format!("({a} {} ({b} & 7))", self.pick(&["<<", ">>"])),
            17..19 => format!("{}({a}, {b})", self.pick(&["min", "max"])),
            // A constant must fit the type of the other side.
            19 if other.is_constant => format!("({} ? {a} : ({b} & 63))", self.condition(scope, depth)),
            19 => format!("({} ? {a} : {b})", self.condition(scope, depth)),
            20 => format!("({}({a}))", self.pick(&["-", "~", "abs"])),
            21 => {
                let element = self.pick(&["Int8", "Int16", "Int", "Long", "UInt8", "UInt16", "UInt32", "UInt64"]);
                format!("Cast2{element}({a})")
            }
            22 if self.reals == Reals::Any => {
                format!("({a} + Cast2Int({}))", self.real(scope, Element::Double, depth).text)
            }
            _ => match self.rng.choice(self.functions.clone()) {
                Some(function) => format!("{function}({a}, Cast2Int({b}))"),
                None => format!("({a} + {})", self.condition(scope, depth)),
            },
        }
    }

    /// NaN, an infinity or a signed zero.
    pub(super) fn special_real(&mut self, element: Element) -> String {
        let zero = real_literal(0.0, element);
        match self.rng.u32(..6) {
            0..2 => real_literal(-0.0, element),
            2 => zero,
            _ => format!("({} / {zero})", real_literal(self.pick(&[0.0, 1.0, -1.0]), element)),
        }
    }

    fn whole_real(&mut self, scope: &Scope, element: Element, depth: u32) -> String {
        let whole = format!("Cast2{element}({} % 16)", self.integer(scope, depth));
        match (self.rng.u32(..10), self.leaf(scope)) {
            (0, _) => format!("({} ? {} : {whole})", self.condition(scope, 0), self.special_real(element)),
            // These keep NaN and the sign of a zero.
            (1, Some((leaf, own))) if own == element => format!("fmod(floor({}), 16f)", leaf.text),
            (2..5, Some((leaf, own))) if own == element => format!("min(15f, max((-15f), floor({})))", leaf.text),
            _ => whole,
        }
    }

    fn real(&mut self, scope: &Scope, element: Element, depth: u32) -> Term {
        if depth == 0 {
            return match self.leaf(scope) {
                Some((leaf, own)) if own.is_real() => leaf,
                Some((leaf, _)) => leaf.cast(element),
                None if self.one_in(6) => Term::constant(self.special_real(element)),
                None if self.one_in(16) => Term::constant(real_literal(self.pick(&[1e30, 1e-40]), element)),
                None => Term::constant(real_literal(f64::from(self.rng.i32(-30..60)) / 10.0, element)),
            };
        }
        let shorter = self.rng.u32(..depth);
        let (a, b) = (self.real(scope, element, depth - 1), self.real(scope, element, shorter));
        match (a.is_constant, b.is_constant) {
            (true, true) => a,
            (true, false) => Term::varying(match self.one_in(4) {
                true => format!("{}({}, {})", self.pick(&["min", "max"]), a.text, b.text),
                false => format!("({} {} {})", a.text, self.pick(&["+", "-", "*", "/"]), b.text),
            }),
            _ => Term::varying(self.real_operation(scope, element, &a.text, &b.text, shorter)),
        }
    }

    fn real_operation(&mut self, scope: &Scope, element: Element, a: &str, b: &str, depth: u32) -> String {
        match self.rng.u32(..30) {
            0..19 => format!("({a} {} {b})", self.pick(&["+", "+", "-", "*", "*"])),
            19..21 => format!("({a} / {b})"),
            21..23 => format!("{}({a}, {b})", self.pick(&["min", "max"])),
            23..25 => format!("({} ? {a} : {b})", self.condition(scope, depth)),
            25..28 => format!("({}({a}))", self.pick(&["-", "fabs", "sqrt", "floor", "ceil", "round", "Cast2Float"])),
            28 if self.one_in(3) => format!("{}({a}, {b})", self.pick(&["pow", "atan2", "fmod"])),
            28 => {
                let function = self.pick(&["exp", "log", "log10", "sin", "cos", "tan", "tanh", "atan", "erf", "cbrt"]);
                format!("{function}({a})")
            }
            _ => format!("({a} + Cast2{element}({}))", self.integer(scope, depth)),
        }
    }

    pub(super) fn condition(&mut self, scope: &Scope, depth: u32) -> String {
        if depth > 0 && self.one_in(3) {
            let (a, b) = (self.condition(scope, depth - 1), self.condition(scope, 0));
            return format!("({}{a} {} {b})", self.pick(&["", "", "!"]), self.pick(&["&&", "||"]));
        }
        if !scope.positions.is_empty() && self.one_in(5) {
            return self.guard(scope);
        }
        let (is_real, depth) = (self.reals != Reals::None && self.one_in(3), depth.saturating_sub(1));
        let [a, b] = [depth, 0].map(|depth| match is_real {
            true => self.value(scope, Element::Float, depth),
            false => self.integer(scope, depth),
        });
        match self.rng.u32(..4) {
            0 if is_real => format!("{}({a})", self.pick(&["isnan", "isinf"])),
            0 => format!("(({a} % 3) == 0)"),
            _ => format!("({a} {} {b})", self.pick(&["<", "<=", ">", ">=", "==", "!="])),
        }
    }

    /// `None` stands for a literal.
    fn leaf(&mut self, scope: &Scope) -> Option<(Term, Element)> {
        match self.rng.u32(..20) {
            0..3 => None,
            3 if !scope.arrays.is_empty() => {
                let array = self.pick(&scope.arrays);
                Some(match self.one_in(4) {
                    true => {
                        (Term::constant(format!("({})", array.extent(self.rng.usize(..array.rank())))), Element::Int)
                    }
                    false => (Term::varying(self.any_cell(scope, &array)), array.element),
                })
            }
            4..15 if !scope.windows.is_empty() => {
                let window = self.pick(&scope.windows);
                Some((Term::varying(self.near_cell(scope, &window)), window.array.element))
            }
            _ => self.pick_recent(&scope.scalars).map(|scalar| (Term::varying(scalar.name), scalar.element)),
        }
    }
}
