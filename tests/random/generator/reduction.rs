//! Reductions and scans, in all their spellings.

use aptc_runtime::element::Element;

use super::expression::real_literal;
use super::scope::{Array, Scalar, Scope};
use super::{Generator, Reals};

const COMPARISONS: &[&str] = &["<", "<=", ">", ">="];

impl Generator {
    /// Folds `source`, and what else is at hand, into a scalar.
    pub(super) fn reduce(&mut self, scope: &mut Scope, source: &Array, depth: u32) -> String {
        let old = self.pick_recent(scope.scalars.iter().filter(|scalar| scalar.is_writable));
        let (text, target) = match old.filter(|_| self.one_in(3)) {
            Some(old) => (String::new(), old),
            None => self.declare_scalar(scope),
        };
        text + &self.reduce_into(scope, source, &target, depth)
    }

    fn reduce_into(&mut self, scope: &Scope, source: &Array, target: &Scalar, depth: u32) -> String {
        let (mut draft, reach) = (self.draft_within("reduction", scope, &source.extents[..1]), self.reach());
        let window = self.pass_array(&mut draft, source, reach);
        let others = self.rng.usize(..2);
        self.pass_others(&mut draft, scope, others);
        if source.rank() > 1 {
            let (declaration, part) = self.declare_scalar(&mut draft.scope);
            let row = self.near_part(&window);
            draft.body += &(declaration + &self.reduce_into(&draft.scope, &row, &part, 0));
        } else {
            self.bind_cell(&mut draft, &window);
        }
        self.prepare(&mut draft, depth);
        let value = self.contribution(&draft.scope, target.element);
        let update = self.accumulate("o", target.element, &value);
        draft.body += &self.perhaps_guarded(&draft.scope, update);
        self.finish(draft, &target.name, &target.element.to_string(), "")
    }

    pub(super) fn scan(&mut self, scope: &Scope, target: &Array) -> String {
        let mut draft = self.draft("scan", scope, &target.extents);
        self.pass_others(&mut draft, scope, 1);
        self.prepare(&mut draft, 0);
        let (value, place) = (self.contribution(&draft.scope, target.element), self.pick(&["o", "o[INDEX]"]));
        draft.body += &self.combine(place, target.element, &value);
        self.finish(draft, &target.place, &target.type_name(), "")
    }

    pub(super) fn contribution(&mut self, scope: &Scope, element: Element) -> String {
        let depth = self.rng.u32(..3);
        let value = self.value(scope, element, depth);
        // A value of a wider type makes many combiners run in order.
        let has_cast = !matches!(element, Element::Bool | Element::Char);
        if has_cast && !self.one_in(4) { format!("Cast2{element}({value})") } else { value }
    }

    pub(super) fn perhaps_guarded(&mut self, scope: &Scope, body: String) -> String {
        if self.one_in(5) { format!("if {} {{\n{body}}}\n", self.condition(scope, 1)) } else { body }
    }

    /// Updates `place` from its old value, not always by an operation that has a neutral element.
    pub(super) fn accumulate(&mut self, place: &str, element: Element, value: &str) -> String {
        match self.rng.u32(..14) {
            0 if self.may_round(element) => format!("{place} = (({place} / 2) + {value})\n"),
            1 => format!("{place} -= {value}\n"),
            _ => self.combine(place, element, value),
        }
    }

    /// Whether the result is the same on every target even if it is not exact.
    fn may_round(&self, element: Element) -> bool {
        !element.is_real() || self.reals == Reals::Any
    }

    /// Updates `place` by an operation that has a neutral element.
    fn combine(&mut self, place: &str, element: Element, value: &str) -> String {
        let (a, b) = if self.rng.bool() { (place, value) } else { (value, place) };
        let operator = match self.rng.u32(..14) {
            0..2 => return format!("{place} = {}({a}, {b})\n", self.pick(&["min", "max"])),
            2..4 => return format!("if ({a} {} {b}) {{\n{place} = {value}\n}}\n", self.pick(COMPARISONS)),
            4..6 => {
                let (chosen, other) = self.pick(&[(a, b), (b, a)]);
                return format!("{place} = (({a} {} {b}) ? {chosen} : {other})\n", self.pick(COMPARISONS));
            }
            6 if self.may_round(element) => "*",
            7..10 if element == Element::Bool => return format!("{place} = ({a} {} {b})\n", self.pick(&["&&", "||"])),
            7..9 if !element.is_real() => self.pick(&["&", "|", "^"]),
            _ => "+",
        };
        match self.one_in(3) {
            true => format!("{place} = ({a} {operator} {b})\n"),
            false => format!("{place} {operator}= {value}\n"),
        }
    }

    /// A product of powers of two. It is exact unless it leaves the range of its type, which in another grouping it may.
    pub(super) fn real_product(&mut self, scope: &mut Scope, source: &Array) -> String {
        let [element, factors] = [(); 2].map(|()| self.pick(&[Element::Float, Element::Double]));
        let is_scan = self.one_in(3);
        let mut draft = self.draft(if is_scan { "scan" } else { "reduction" }, scope, &source.extents[..1]);
        let window = self.pass_array(&mut draft, source, 0);
        self.bind_cell(&mut draft, &window);
        let exponent = self.pick(&[1, 1, 30, if factors == Element::Float { 100 } else { 200 }]);
        let [up, down] = [exponent, -exponent].map(|exponent| real_literal(2f64.powi(exponent), factors));
        let test = if self.rng.bool() { "((INDEX % 2) == 0)".to_owned() } else { self.condition(&draft.scope, 0) };
        let mut factor = format!("({test} ? {up} : {})", self.pick(&[&down, &down, &up, "(-1f)"]));
        if self.one_in(3) {
            factor = format!("({} ? {} : {factor})", self.guard(&draft.scope), self.special_real(factors));
        }
        draft.body += &format!("o *= {factor}\n");
        if is_scan {
            let target = Array { place: self.name("a"), element, extents: vec![source.extents[0]], is_writable: false };
            let text =
                target.declare(&[source.extent(0)], "") + &self.finish(draft, &target.place, &target.type_name(), "");
            scope.arrays.push(target);
            return text;
        }
        // Nothing may be added to it later, since that sum would not be exact.
        let target = Scalar { name: self.name("v"), element, is_writable: false };
        let start = real_literal(2f64.powi(self.pick(&[0, 0, 100, -100])), element);
        let text = format!("var {element} {} = {start}\n", target.name);
        let call = self.finish(draft, &target.name, &element.to_string(), "");
        scope.scalars.push(target);
        text + &call
    }

    /// A reduction with several accumulators: cells of a map's target, or variables of a loop in a map.
    pub(super) fn accumulators(&mut self, scope: &mut Scope, source: &Array) -> String {
        let element = if self.rng.bool() { source.element } else { self.element() };
        let (count, rows) = (self.rng.usize(2..5), source.extents[0]);
        let in_loop = source.rank() > 1 && !self.one_in(4);
        let mut draft = self.draft("map", scope, &[rows]);
        let window = self.pass_array(&mut draft, source, 0);
        self.pass_scalar(&mut draft, scope);
        let (mut extents, mut texts) = (vec![count], vec![count.to_string()]);
        if in_loop {
            let (row, j) = (window.array.row("INDEX"), self.name("j"));
            let mut places = Vec::new();
            for slot in 0..count {
                let own = if slot % 2 == 1 && self.rng.bool() { Element::Int } else { element };
                let place = self.name("v");
                draft.body += &format!("var {own} {place} = {}\n", self.value(&draft.scope, own, 0));
                places.push((place, own));
            }
            let mut inside = draft.scope.repeated(row.extents[0]);
            inside.add_index(&j);
            let cell = Scalar { name: self.name("c"), element: source.element, is_writable: false };
            let read = format!("var {} {} = {}\n", cell.element, cell.name, self.any_cell(&inside, &row.row(&j)));
            inside.windows.clear();
            inside.scalars.push(cell.clone());
            let (start, updates) = (self.rng.u32(..2), self.joint_updates(&inside, &places, &cell, &j));
            draft.body += &format!("for var Int {j} = {start}; {j} < {}; {j}++ {{\n{read}{updates}}}\n", row.extent(0));
            for (slot, (place, _)) in places.iter().enumerate() {
                draft.body += &format!("o[INDEX][{slot}] = {place}\n");
            }
            extents.insert(0, rows);
            texts.insert(0, source.extent(0));
        } else {
            let cell = self.bind_cell(&mut draft, &window);
            let places: Vec<_> = (0..count).map(|slot| (format!("o[{slot}]"), element)).collect();
            draft.body += &self.joint_updates(&draft.scope, &places, &cell, "INDEX");
        }
        let target = Array { place: self.name("a"), element, extents, is_writable: true };
        let fill = format!(", {}", self.value(&Scope::default(), element, 0));
        let text = target.declare(&texts, &fill) + &self.finish(draft, &target.place, &target.type_name(), "");
        scope.rewritten.push(target.place.clone());
        scope.arrays.push(target);
        text
    }

    /// Updates the accumulators in pairs: an extremum and where it is, a sum and a count, or any two.
    fn joint_updates(&mut self, scope: &Scope, places: &[(String, Element)], cell: &Scalar, index: &str) -> String {
        let mut text = String::new();
        for pair in places.chunks(2) {
            let (first, element) = (&pair[0].0, pair[0].1);
            let value = self.contribution(scope, element);
            text += &match (self.rng.u32(..6), pair.get(1)) {
                (0..3, Some((at, _))) => {
                    let value = if cell.element == element && self.rng.bool() { &cell.name } else { &value };
                    self.extremum_with_index(first, at, value, index)
                }
                (3, Some((count, _))) => {
                    format!("if {} {{\n{first} += {value}\n{count} += 1\n}}\n", self.condition(scope, 0))
                }
                // The second depends on the running value of the first, so they have no combiner.
                (4, Some((second, _))) if self.one_in(3) => {
                    self.accumulate(first, element, &value) + &format!("{second} += ({first} > 3)\n")
                }
                (_, Some((second, own))) => {
                    let other = self.contribution(scope, *own);
                    self.accumulate(first, element, &value) + &self.accumulate(second, *own, &other)
                }
                (_, None) => self.accumulate(first, element, &value),
            };
        }
        text
    }

    fn extremum_with_index(&mut self, best: &str, at: &str, value: &str, index: &str) -> String {
        let ((a, b), comparison) = (self.pick(&[(value, best), (best, value)]), self.pick(COMPARISONS));
        let mut test = format!("({a} {comparison} {b})");
        if self.one_in(6) {
            test = format!("({test} || (({a} == {b}) && ({index} {} {at})))", self.pick(&["<", ">"]));
        }
        let (keep, note) = (format!("{best} = {value}\n"), format!("{at} = {index}\n"));
        let (choose, choose_at) =
            (format!("{best} = ({test} ? {value} : {best})\n"), format!("{at} = ({test} ? {index} : {at})\n"));
        match self.rng.u32(..10) {
            0..4 => format!("if {test} {{\n{keep}{note}}}\n"),
            4..6 => format!("if {test} {{\n{note}{keep}}}\n"),
            6..8 => choose_at + &choose,
            // These look alike, but need not find where the extremum is.
            8 => format!("{choose_at}{best} = {}({best}, {value})\n", self.pick(&["min", "max"])),
            _ => choose + &choose_at,
        }
    }
}
