//! Scalar expressions.

use aptc_runtime::element::Element;

use super::scope::{Array, Scope, Spread, Window};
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

impl Generator {
    /// An expression to store in a variable of the type `element`.
    pub(super) fn value(&mut self, scope: &Scope, element: Element, depth: u32) -> String {
        match element {
            Element::Bool => self.condition(scope, depth),
            _ if !element.is_real() => self.integer(scope, depth),
            _ if self.reals == Reals::Whole => format!("Cast2{element}({} % 16)", self.integer(scope, depth)),
            _ => self.real(scope, element, depth),
        }
    }

    pub(super) fn integer(&mut self, scope: &Scope, depth: u32) -> String {
        if depth == 0 {
            return match self.leaf(scope) {
                Some((leaf, element)) if element.is_real() => format!("Cast2Int({leaf})"),
                Some((leaf, _)) => leaf,
                None if self.one_in(if self.size == Size::Tiny { 25 } else { 8 }) => self.pick(EDGES).to_owned(),
                None => format!("({})", self.rng.i32(-9..30)),
            };
        }
        let shorter = self.rng.u32(..depth);
        let (a, b) = (self.integer(scope, depth - 1), self.integer(scope, shorter));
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
            19 => format!("({} ? {a} : {b})", self.condition(scope, shorter)),
            20 => format!("({}({a}))", self.pick(&["-", "~", "abs"])),
            21 => {
                let element = self.pick(&["Int8", "Int16", "Int", "Long", "UInt8", "UInt16", "UInt32", "UInt64"]);
                format!("Cast2{element}({a})")
            }
            22 if self.reals == Reals::Any => format!("Cast2Int({})", self.real(scope, Element::Double, depth - 1)),
            _ => match self.rng.choice(self.functions.clone()) {
                Some(function) => format!("{function}({a}, {b})"),
                None => format!("({a} + {})", self.condition(scope, shorter)),
            },
        }
    }

    fn real(&mut self, scope: &Scope, element: Element, depth: u32) -> String {
        let suffix = if element == Element::Float { "f" } else { "" };
        if depth == 0 {
            return match self.leaf(scope) {
                Some((leaf, own)) if own.is_real() => leaf,
                Some((leaf, _)) => format!("Cast2{element}({leaf})"),
                None if self.one_in(12) => format!("({}{suffix})", self.pick(&["-0.0", "0.0", "1e30", "1e-40"])),
                None => format!("({:?}{suffix})", f64::from(self.rng.i32(-30..60)) / 10.0),
            };
        }
        let shorter = self.rng.u32(..depth);
        let (a, b) = (self.real(scope, element, depth - 1), self.real(scope, element, shorter));
        match self.rng.u32(..30) {
            0..19 => format!("({a} {} {b})", self.pick(&["+", "+", "-", "*", "*"])),
            19..21 => format!("({a} / {b})"),
            21..23 => format!("{}({a}, {b})", self.pick(&["min", "max"])),
            23..25 => format!("({} ? {a} : {b})", self.condition(scope, shorter)),
            25..28 => format!("({}({a}))", self.pick(&["-", "fabs", "sqrt", "floor", "ceil", "round", "Cast2Float"])),
            28 if self.one_in(3) => format!("{}({a}, {b})", self.pick(&["pow", "atan2", "fmod"])),
            28 => {
                let function = self.pick(&["exp", "log", "log10", "sin", "cos", "tan", "tanh", "atan", "erf", "cbrt"]);
                format!("{function}({a})")
            }
            _ => format!("Cast2{element}({})", self.integer(scope, depth - 1)),
        }
    }

    pub(super) fn condition(&mut self, scope: &Scope, depth: u32) -> String {
        if depth > 0 && self.one_in(3) {
            let (a, b) = (self.condition(scope, depth - 1), self.condition(scope, 0));
            return format!("({}{a} {} {b})", self.pick(&["", "", "!"]), self.pick(&["&&", "||"]));
        }
        let element = if self.reals == Reals::Any && self.rng.bool() { Element::Float } else { Element::Int };
        let (a, b) = (self.value(scope, element, depth.saturating_sub(1)), self.value(scope, element, 0));
        match self.rng.u32(..4) {
            0 if element == Element::Int => format!("(({a} % 3) == 0)"),
            0 => format!("{}({a})", self.pick(&["isnan", "isinf"])),
            _ => format!("({a} {} {b})", self.pick(&["<", "<=", ">", ">=", "==", "!="])),
        }
    }

    /// `None` stands for a literal.
    fn leaf(&mut self, scope: &Scope) -> Option<(String, Element)> {
        match self.rng.u32(..20) {
            0..3 => None,
            3 if !scope.arrays.is_empty() => {
                let array = self.pick(&scope.arrays);
                Some(match self.one_in(4) {
                    true => (format!("({})", array.extent(self.rng.usize(..array.rank()))), Element::Int),
                    false => (self.any_cell(scope, &array), array.element),
                })
            }
            4..15 if !scope.windows.is_empty() => {
                let window = self.pick(&scope.windows);
                Some((self.near_cell(scope, &window), window.array.element))
            }
            _ => self.pick_recent(&scope.scalars).map(|scalar| (scalar.name, scalar.element)),
        }
    }

    pub(super) fn any_cell(&mut self, scope: &Scope, array: &Array) -> String {
        let mut place = array.clone();
        for axis in 0..array.rank() {
            place = place.row(&self.any_subscript(scope, array, axis));
        }
        place.place
    }

    /// One that bounds no domain.
    pub(super) fn any_subscript(&mut self, scope: &Scope, array: &Array, axis: usize) -> String {
        let extent = array.extent(axis);
        if self.one_in(5) {
            return if self.rng.bool() { "0".to_owned() } else { format!("({extent} - 1)") };
        }
        let depth = self.rng.u32(..2);
        let position = format!("Cast2Int({})", self.integer(&Scope { arrays: Vec::new(), ..scope.clone() }, depth));
        match self.rng.u32(..3) {
            _ if self.takes_risk() => format!("(({position} & 255) % ({extent} + 1))"),
            0 => format!("min(max({position}, 0), ({extent} - 1))"),
            _ => format!("(({position} & 1048575) % {extent})"),
        }
    }

    pub(super) fn near_cell(&mut self, scope: &Scope, window: &Window) -> String {
        let mut place = window.array.clone();
        for index in &window.indices {
            place = place.row(&self.affine(index, window.spread));
        }
        // The rest of the subscripts must not lead back here.
        self.any_cell(&Scope { windows: Vec::new(), ..scope.clone() }, &place)
    }

    /// One that bounds the domain.
    pub(super) fn affine(&mut self, index: &str, spread: Spread) -> String {
        let (scale, offset) = match spread {
            Spread::Point => (1, 0),
            Spread::Neighbours(reach) => (1, self.rng.i32(-reach..=reach)),
            Spread::Strided => (self.rng.i32(1..=3), self.rng.i32(-2..=2)),
        };
        let scaled = if scale == 1 { index.to_owned() } else { format!("{scale} * {index}") };
        match offset {
            0 => scaled,
            ..0 => format!("{scaled} - {}", -offset),
            _ => format!("{scaled} + {offset}"),
        }
    }
}
