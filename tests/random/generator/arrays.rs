//! Statements on whole arrays.

use aptc_runtime::element::Element;

use super::scope::{Array, Scalar, Scope};
use super::{Generator, Reals};

/// Not every type has a cast.
pub(super) fn converted(value: &str, element: Element) -> String {
    match element {
        Element::Bool => format!("({value} != 0)"),
        Element::Char => format!("({value} & 63)"),
        _ => format!("Cast2{element}({value})"),
    }
}

impl Generator {
    /// One of the forms that work on whole arrays and slices.
    pub(super) fn array_step(&mut self, scope: &mut Scope, model: &Array, depth: u32) -> String {
        let writable = scope.arrays.iter().filter(|array| array.is_writable && self.affords(scope, array.cells()));
        let writable: Vec<_> = writable.cloned().collect();
        if !scope.is_pure {
            self.wants_fault = self.is_faulty;
        }
        match (self.rng.u32(..31), self.pick_recent(&writable)) {
            (0..5, Some(target)) => self.array_assignment(scope, &target),
            (5..9, _) => {
                // The older forms take it as an argument or a target.
                let part = self.part(scope, model);
                scope.show_later(model);
                scope.arrays.push(part);
                self.step(scope, depth)
            }
            (9..12, _) if self.affords(scope, 2 * model.cells()) => self.sliced_time_loop(scope, model),
            (12..16, _) => self.range_loop(scope, model, depth),
            (16..20, _) => self.library_call(scope, model),
            (20, _) => self.comprehension(scope, model),
            (21..23, Some(target)) if !scope.is_pure => self.through_inout(scope, &target, depth),
            (23, _) => self.several_results(scope, model),
            (24..26, _) => self.pattern_value(scope, model, depth),
            (26, _) => self.bordered_stencil(scope, model),
            (27, _) => self.own_combiner(scope, model),
            (28..30, _) if self.is_faulty && !scope.is_pure => self.array_fault(scope, model),
            _ => {
                let (part, element) = (self.part(scope, model), self.element());
                let value = self.whole_value(scope, &part, element);
                self.keep(scope, &value, element, part.extents)
            }
        }
    }

    /// Declares a variable for an array, or without extents for a scalar.
    pub(super) fn keep(&mut self, scope: &mut Scope, value: &str, element: Element, extents: Vec<usize>) -> String {
        let name = self.name(if extents.is_empty() { "v" } else { "a" });
        let array = Array { place: name.clone(), element, extents, is_writable: true };
        let declared = if element == Element::Char || self.one_in(3) { array.type_name() + " " } else { String::new() };
        match array.rank() {
            0 => scope.scalars.push(Scalar { name: name.clone(), element, is_writable: true }),
            _ => scope.arrays.push(array),
        }
        format!("var {declared}{name} = {value}\n")
    }

    /// A scalar expression in which views stand for the variables. It broadcasts to the shape of `model`.
    fn cellwise(&mut self, scope: &Scope, model: &Array, element: Element) -> String {
        let mut operands =
            Scope { scalars: self.pick_recent(&scope.scalars).into_iter().collect(), ..Scope::default() };
        for _ in 0..self.rng.usize(1..4) {
            let array = self.pick_recent(&scope.arrays).unwrap_or(model.clone());
            let name = self.fitted(scope, &array, &model.extents);
            operands.scalars.push(Scalar { name, element: array.element, is_writable: false });
        }
        // A function of the program's takes no arrays.
        let (functions, depth) = (std::mem::take(&mut self.functions), self.rng.u32(..3));
        let value = self.value(&operands, element, depth);
        self.functions = functions;
        converted(&value, element)
    }

    /// One that has all the axes of `model`.
    pub(super) fn whole_value(&mut self, scope: &Scope, model: &Array, element: Element) -> String {
        let (own, other) = (&model.place, self.cellwise(scope, model, element));
        match element.is_real() && self.reals == Reals::Whole {
            true => format!("(({own} > 2) ? {other} : Cast2{element}(1))"),
            false if element.is_real() => converted(&format!("({own} + {other})"), element),
            false => converted(&format!("(Cast2Int({own}) {} {other})", self.pick(&["+", "-", "^"])), element),
        }
    }

    /// Its sides often overlap.
    pub(super) fn array_assignment(&mut self, scope: &mut Scope, whole: &Array) -> String {
        scope.show_later(whole);
        let mut target = if self.one_in(4) { whole.clone() } else { self.part(scope, whole) };
        let operator = if whole.element == Element::Bool { "=" } else { self.pick(&["=", "=", "+=", "-="]) };
        match self.rng.u32(..10) {
            0 => {
                let (mask, value) =
                    (self.whole_value(scope, &target, Element::Bool), self.value(scope, whole.element, 0));
                return format!("{}[{mask}] {operator} {}\n", target.place, converted(&value, whole.element));
            }
            1 => {
                let (place, mask) = (&target.place, format!("({} > {})", target.place, self.rng.u32(..5)));
                return format!("{place}[{mask}] {operator} flip({place}[{mask}])\n");
            }
            2 => {
                let indices = self.indices(scope, target.extents[0], target.extents[0]);
                target.place = format!("{}[{indices}]", target.place);
            }
            3 => {
                let other = self.cut_to(scope, whole, &target.extents).unwrap_or(target.clone());
                return format!("{0}, {1} = {1}, {0}\n", target.place, other.place);
            }
            _ => {}
        }
        format!("{} {operator} {}\n", target.place, self.cellwise(scope, &target, whole.element))
    }

    /// Steps that update the inside of an array from shifted slices, in place or by way of a second array.
    fn sliced_time_loop(&mut self, scope: &mut Scope, source: &Array) -> String {
        let most = (self.work_limit() / scope.repeated(source.cells()).repeats).min(9);
        let (steps, t) = (self.rng.usize(..=most), self.name("i"));
        let [a, b] = [(); 2].map(|()| source.renamed(&self.name("a"), true));
        let margins: Vec<_> =
            source.extents.iter().map(|&extent| self.pick(&[0, 1, 1, 2]).min((extent - 1) / 2)).collect();
        let mut body = match self.rng.u32(..4) {
            0 => self.sweep(&a, &a, &margins),
            1 => self.sweep(&a, &b, &margins) + &format!("{} = {}\n", a.place, b.place),
            2 => self.sweep(&a, &b, &margins) + &format!("{0}, {1} = {1}, {0}\n", a.place, b.place),
            _ => self.sweep(&a, &b, &margins) + &self.sweep(&b, &a, &margins),
        };
        scope.arrays.extend([b.clone(), a.clone()]);
        let mut inside = scope.repeated(steps.max(1));
        inside.add_index(&t);
        match self.rng.u32(..8) {
            0 => body += &self.step(&mut inside, 0),
            1 => body += &format!("{0}[0] = {0}[-1]\n", a.place),
            2 => body += &self.array_assignment(&mut inside, &a),
            _ => {}
        }
        let limit = self.count(scope, steps);
        format!("var {0} = {2}\nvar {1} = {2}\nfor {t} in 0:{limit} {{\n{body}}}\n", a.place, b.place, source.place)
    }

    fn sweep(&mut self, from: &Array, to: &Array, margins: &[usize]) -> String {
        let shifted = |array: &Array, starts: &[usize]| {
            let slices = margins.iter().zip(starts).map(|(margin, start)| match 2 * margin - start {
                0 => format!("{start}:"),
                rest => format!("{start}:-{rest}"),
            });
            array.row(&slices.collect::<Vec<_>>().join(", ")).place
        };
        let [x, y, w] = [(); 3].map(|()| {
            let starts: Vec<_> = margins.iter().map(|margin| self.rng.usize(..=2 * margin)).collect();
            shifted(from, &starts)
        });
        let value = match to.element.is_real() && self.reals == Reals::Whole {
            true => format!("max(min({x}, {y}), (-{w}))"),
            false => format!("(({x} + {y}) {} {w})", self.pick(&["+", "-", "*"])),
        };
        format!("{} = {}\n", shifted(to, margins), converted(&value, to.element))
    }
}
