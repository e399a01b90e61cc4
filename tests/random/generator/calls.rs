//! Named sizes, `inout`, several results, generics, and patterns as values.

use aptc_runtime::element::Element;

use super::Generator;
use super::arrays::converted;
use super::scope::{Array, Scalar, Scope};

impl Generator {
    /// Hands an array or a slice to a function that changes it.
    pub(super) fn through_inout(&mut self, scope: &mut Scope, whole: &Array, depth: u32) -> String {
        scope.show_later(whole);
        let (name, argument) = (self.name("change"), self.part(scope, whole));
        let parameter = argument.renamed("given", true);
        let (scalars, arrays) = (self.globals.clone(), vec![parameter.clone()]);
        let mut inside = Scope { scalars, arrays, repeats: scope.repeats, ..Scope::default() };
        inside.scalars.push(Scalar { name: "given_0".to_owned(), element: Element::Int, is_writable: false });
        // The argument may be one of them, which the function must not reach in two ways.
        let global_arrays = std::mem::take(&mut self.global_arrays);
        let mut body = if self.rng.bool() { self.sizes() + &self.step(&mut inside, depth) } else { String::new() };
        body += &match self.one_in(3) {
            true => self.produce(&inside, &parameter, 0),
            false => self.array_assignment(&mut inside, &parameter),
        };
        self.global_arrays.extend(global_arrays);
        let ty = parameter.sized_type("given");
        self.declarations.push(format!("seq {name}(inout {ty} given) : Void {{\n{body}}}\n"));
        format!("{name}({})\n", argument.place)
    }

    /// A generic function or pattern with two results.
    pub(super) fn several_results(&mut self, scope: &mut Scope, source: &Array) -> String {
        let (name, first, second) = (self.name("both"), self.name("r"), self.name("r"));
        let axes = if self.rng.bool() { ":" } else { "::-1" };
        let (line, n) = (format!("ravel({})[{axes}]", source.place), source.cells());
        let (kind, results, body, extents) = match self.rng.u32(..3) {
            0 => ("seq", "(T[n], Long)", "return flip(x), sum(Cast2Int(x) & 15)\n", [vec![n], vec![]]),
            1 => (
                "map",
                "(T[n] o, Long[n] c)",
                "o[INDEX] = x[((n - 1) - INDEX)]\nc[INDEX] = (Cast2Int(x[INDEX]) + INDEX)\n",
                [vec![n], vec![n]],
            ),
            _ => ("reduction", "(T o, Long c)", "o = max(o, x[INDEX])\nc += (x[INDEX] > 2)\n", [vec![], vec![]]),
        };
        self.declarations.push(format!("{kind} {name}<T>(T[n] x) : {results} {{\n{body}}}\n"));
        let mut text = format!("var {first}, {second} = {name}({line})\n");
        if self.one_in(3) {
            let brackets = if kind == "seq" { "" } else { "<<<>>>" };
            let again = if extents[0].is_empty() { &line } else { &first };
            text += &format!("{first}, {second} = {name}{brackets}({again})\n");
        }
        let [one, other] = extents;
        text + &self.keep(scope, &second, Element::Long, other) + &self.keep(scope, &first, source.element, one)
    }

    /// A map or stencil that gives a fresh result, which may be used at once.
    pub(super) fn pattern_value(&mut self, scope: &mut Scope, source: &Array, depth: u32) -> String {
        let (kind, rank) = if self.rng.bool() { ("map", 1) } else { ("stencil", source.rank()) };
        let mut draft = self.draft(kind, scope, &source.extents[..rank]);
        let reach = self.reach();
        let parameter = self.pass_array(&mut draft, source, reach).array;
        draft.parameters[0] = format!("{} {}", parameter.sized_type(&parameter.place), parameter.place);
        self.pass_scalar(&mut draft, scope);
        let result = Array { element: self.element(), ..source.clone() };
        self.fill_body(&mut draft, &result, depth);
        let call = self.finish_as_value(draft, &result.sized_type(&parameter.place));
        let result = result.renamed(&call, false);
        let value = match self.rng.u32(..4) {
            0 => format!("{call}[::-1]"),
            1 => self.whole_value(scope, &result, result.element),
            _ => call,
        };
        self.keep(scope, &value, result.element, result.extents)
    }

    /// A stencil that reads past the edges, perhaps in a time loop.
    pub(super) fn bordered_stencil(&mut self, scope: &mut Scope, source: &Array) -> String {
        let steps = if self.affords(scope, 5 * source.cells()) { self.rng.usize(1..6) } else { 1 };
        let mut text = self.keep(scope, &source.place, source.element, source.extents.clone());
        let (state, mut draft) =
            (scope.arrays[scope.arrays.len() - 1].clone(), self.draft("stencil", scope, &source.extents));
        let parameter = self.pass_array(&mut draft, &state, 0).array;
        draft.parameters[0] = format!("{} {}", parameter.sized_type(&parameter.place), parameter.place);
        for _ in 0..3 {
            let near: Vec<_> =
                draft.indices.iter().map(|index| format!("{index} + ({})", self.rng.i32(-2..3))).collect();
            let name = format!("{}[{}]", self.bordered(&parameter), near.join(", "));
            draft.scope.scalars.push(Scalar { name, element: source.element, is_writable: false });
        }
        draft.scope.windows.clear();
        let value = converted(&self.value(&draft.scope, source.element, 3), source.element);
        draft.body += &format!("o[{}] = {value}\n", draft.indices.join(", "));
        let call = self.finish_as_value(draft, &parameter.sized_type(&parameter.place));
        text += &format!("for {} in 0:{} {{\n{} = {call}\n}}\n", self.name("i"), self.count(scope, steps), state.place);
        text
    }

    /// `reduce` or `accumulate`, with a function that is associative and does not commute.
    pub(super) fn own_combiner(&mut self, scope: &mut Scope, source: &Array) -> String {
        let (name, cells) = (self.name("join"), format!("Cast2Int(ravel({}))", source.place));
        let (call, extents) = if self.rng.bool() { ("reduce", vec![]) } else { ("accumulate", vec![source.cells()]) };
        let value = if self.rng.bool() {
            self.declarations.push(format!("seq {name}(Int p, Int q) : Int {{\nreturn (((q & 3) == 1) ? q : p)\n}}\n"));
            format!("{call}({name}, {}, {cells})", self.rng.u32(..9))
        } else {
            let body = "return ((p * r) & 255), (((q * r) + s) & 255)";
            self.declarations.push(format!("seq {name}(Int p, Int q, Int r, Int s) : (Int, Int) {{\n{body}\n}}\n"));
            format!("{call}({name}, (1, 0), ((({cells} & 254) + 1), ({cells} & 7)))[1]")
        };
        self.keep(scope, &value, Element::Int, extents)
    }
}
