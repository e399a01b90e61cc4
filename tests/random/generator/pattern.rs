//! Patterns: each call gets a declaration of its own.

use aptc_runtime::element::Element;

use super::scope::{Array, Scalar, Scope, Spread, Window};
use super::{Generator, Reals};

/// A pattern whose body is being written.
pub(super) struct Draft {
    kind: &'static str,
    pub indices: Vec<String>,
    pub parameters: Vec<String>,
    pub arguments: Vec<String>,
    pub scope: Scope,
    pub body: String,
}

impl Generator {
    /// `domain` holds an upper bound for each index.
    pub(super) fn draft(&mut self, kind: &'static str, caller: &Scope, domain: &[usize]) -> Draft {
        let indices: Vec<_> = match kind {
            "stencil" => (0..domain.len()).map(|axis| format!("INDEX{axis}")).collect(),
            "dp" => (1..=domain.len()).map(|axis| format!("INDEX{axis}")).collect(),
            _ => vec!["INDEX".to_owned()],
        };
        let scalars = self.globals.iter().map(|global| Scalar { is_writable: false, ..global.clone() }).collect();
        let repeats = caller.repeated(domain.iter().product()).repeats;
        let mut scope = Scope { scalars, repeats, is_pure: true, ..Scope::default() };
        indices.iter().for_each(|index| scope.add_index(index));
        Draft { kind, indices, parameters: Vec::new(), arguments: Vec::new(), scope, body: String::new() }
    }

    pub(super) fn pass_array(&mut self, draft: &mut Draft, argument: &Array, spread: Spread) -> Window {
        let array = argument.renamed(&self.name("x"), false);
        draft.parameters.push(format!("{} {}", array.type_name(), array.place));
        draft.arguments.push(argument.place.clone());
        let window = Window { indices: draft.indices.iter().take(array.rank()).cloned().collect(), array, spread };
        draft.scope.windows.push(window.clone());
        window
    }

    /// Passes up to `most` of the caller's arrays, to be read in any way, and perhaps a scalar.
    pub(super) fn pass_others(&mut self, draft: &mut Draft, caller: &Scope, most: usize) {
        for _ in 0..most {
            let Some(mut argument) = self.pick_recent(&caller.arrays) else { break };
            if argument.rank() > draft.indices.len() && self.one_in(5) {
                argument = self.fixed_row(caller, &argument);
            }
            let spread = self.spread();
            let array = self.pass_array(draft, &argument, spread).array;
            if self.one_in(8) {
                let window = draft.scope.windows.last_mut().expect("it was just added");
                window.indices.iter_mut().for_each(|index| *index = self.pick(&draft.indices));
            }
            let row = (array.rank() > 1).then(|| array.row(&self.pick(&draft.indices)));
            draft.scope.arrays.extend([array].into_iter().chain(row));
        }
        self.pass_scalar(draft, caller);
    }

    pub(super) fn pass_scalar(&mut self, draft: &mut Draft, caller: &Scope) {
        if let Some(argument) = self.pick_recent(&caller.scalars).filter(|_| self.rng.bool()) {
            let parameter = Scalar { name: self.name("s"), is_writable: false, ..argument };
            draft.parameters.push(format!("{} {}", parameter.element, parameter.name));
            draft.arguments.push(argument.name);
            draft.scope.scalars.push(parameter);
        }
    }

    pub(super) fn spread(&mut self) -> Spread {
        match self.rng.u32(..10) {
            0..6 => Spread::Point,
            6..8 => Spread::Neighbours(1),
            8 => Spread::Neighbours(self.rng.i32(2..5)),
            _ => Spread::Strided,
        }
    }

    /// Declares the pattern, whose result is named `o`, and gives its call.
    pub(super) fn finish(&mut self, draft: Draft, target: &str, result_type: &str, steps: &str) -> String {
        let Draft { kind, body, .. } = draft;
        let (name, parameters) = (self.name(kind), draft.parameters.join(", "));
        self.declarations.push(format!("{kind} {name}({parameters}) : {result_type} o {{\n{body}}}\n"));
        format!("{target} = {name}<<<{steps}>>>({})\n", draft.arguments.join(", "))
    }

    /// Calls a pattern that writes `target`.
    pub(super) fn produce(&mut self, scope: &Scope, target: &Array, depth: u32) -> String {
        let first = self.pick_recent(scope.arrays.iter().filter(|array| array.is_like(target)));
        let steps = self.rng.usize(..6);
        match (self.rng.u32(..10), first) {
            (0..2, _) if target.rank() == 1 => self.scan(scope, target),
            (2..4, Some(first)) if self.affords(scope, steps * target.cells()) => {
                let mut draft = self.draft("dp", &scope.repeated(steps.max(1)), &target.extents);
                let reach = self.rng.i32(0..3);
                self.pass_array(&mut draft, &first, Spread::Neighbours(reach));
                let others = self.rng.usize(..2);
                self.pass_others(&mut draft, scope, others);
                if self.rng.bool() {
                    draft.scope.add_index("INDEX0");
                }
                self.fill_body(&mut draft, target, 0);
                let steps = self.count(scope, steps);
                self.finish(draft, &target.place, &target.type_name(), &steps)
            }
            _ => {
                let (kind, rank) = if self.rng.bool() { ("map", 1) } else { ("stencil", target.rank()) };
                let mut draft = self.draft(kind, scope, &target.extents[..rank]);
                let others = self.rng.usize(1..3);
                self.pass_others(&mut draft, scope, others);
                self.fill_body(&mut draft, target, depth);
                self.finish(draft, &target.place, &target.type_name(), "")
            }
        }
    }

    /// A number of steps, which perhaps only the run knows.
    pub(super) fn count(&mut self, scope: &Scope, steps: usize) -> String {
        match self.has_run_time_sizes && !scope.is_pure && self.rng.bool() {
            true => format!("({steps} + arg_count())"),
            false => steps.to_string(),
        }
    }

    fn prepare(&mut self, draft: &mut Draft, depth: u32) {
        for _ in 0..self.pick(&[0, 0, 1, 1, 2]) {
            draft.body += &match depth > 0 && self.rng.bool() {
                true => self.step(&mut draft.scope, depth - 1),
                false => self.scalar_statement(&mut draft.scope, 1),
            };
        }
    }

    fn fill_body(&mut self, draft: &mut Draft, target: &Array, depth: u32) {
        self.prepare(draft, depth);
        let result = target.renamed("o", true);
        let spread = if self.one_in(4) { self.spread() } else { Spread::Point };
        let own = draft.indices.iter().fold(result.clone(), |place, index| place.row(&self.affine(index, spread)));
        if own.rank() > 0 {
            draft.body += &self.produce(&draft.scope, &own, depth.saturating_sub(1));
            return;
        }
        if self.one_in(8) {
            // Iterations that see what others have written must run in order.
            let spread = self.spread();
            draft.scope.windows.push(Window { array: result, indices: draft.indices.clone(), spread });
        }
        let (operator, depth) = (self.pick(&["=", "=", "=", "=", "+=", "-="]), self.rng.u32(1..4));
        let store = |generator: &mut Self, scope: &mut Scope| {
            format!("{} {operator} {}\n", own.place, generator.value(scope, own.element, depth))
        };
        draft.body += &match self.one_in(5) {
            true => self.control(&mut draft.scope, store),
            false => store(self, &mut draft.scope),
        };
    }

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
        let mut draft = self.draft("reduction", scope, &source.extents[..1]);
        let spread = self.spread();
        let window = self.pass_array(&mut draft, source, spread);
        let others = self.rng.usize(..2);
        self.pass_others(&mut draft, scope, others);
        if source.rank() > 1 {
            let (declaration, part) = self.declare_scalar(&mut draft.scope);
            draft.body += &(declaration + &self.reduce_into(&draft.scope, &window.array.row("INDEX"), &part, 0));
        } else {
            self.bind_cell(&mut draft, &window);
        }
        self.prepare(&mut draft, depth);
        let value = self.contribution(&draft.scope, target.element);
        draft.body += &self.combine("o", target.element, &value, true);
        self.finish(draft, &target.name, &target.element.to_string(), "")
    }

    /// Makes sure that a subscript bounds the domain.
    fn bind_cell(&mut self, draft: &mut Draft, window: &Window) {
        let cell = Scalar { name: self.name("c"), element: window.array.element, is_writable: false };
        draft.body += &format!("var {} {} = {}\n", cell.element, cell.name, self.near_cell(&draft.scope, window));
        draft.scope.scalars.push(cell);
    }

    fn contribution(&mut self, scope: &Scope, element: Element) -> String {
        let depth = self.rng.u32(..3);
        let value = self.value(scope, element, depth);
        // A value of a wider type makes many combiners run in order.
        let has_cast = !matches!(element, Element::Bool | Element::Char);
        if has_cast && !self.one_in(4) { format!("Cast2{element}({value})") } else { value }
    }

    fn combine(&mut self, place: &str, element: Element, value: &str, may_be_ordered: bool) -> String {
        let may_multiply = !element.is_real() || self.reals == Reals::Any;
        let extremum = self.pick(&["min", "max"]);
        match self.rng.u32(..14) {
            0..2 => format!("{place} = {extremum}({place}, {value})\n"),
            2 => format!("{place} = {extremum}({value}, {place})\n"),
            3 if may_be_ordered => format!("if {value} {} {place} {{ {place} = {value} }}\n", self.pick(&["<", ">="])),
            4 if may_multiply => format!("{place} *= {value}\n"),
            5..7 if !element.is_real() => format!("{place} {}= {value}\n", self.pick(&["&", "|", "^"])),
            7 if may_be_ordered && may_multiply => format!("{place} = (({place} / 2) + {value})\n"),
            8 => format!("{place} -= {value}\n"),
            _ => format!("{place} += {value}\n"),
        }
    }

    fn scan(&mut self, scope: &Scope, target: &Array) -> String {
        let mut draft = self.draft("scan", scope, &target.extents);
        self.pass_others(&mut draft, scope, 1);
        self.prepare(&mut draft, 0);
        let (value, place) = (self.contribution(&draft.scope, target.element), self.pick(&["o", "o[INDEX]"]));
        draft.body += &self.combine(place, target.element, &value, true);
        self.finish(draft, &target.place, &target.type_name(), "")
    }

    pub(super) fn histogram(&mut self, scope: &mut Scope, source: &Array) -> String {
        let most = source.cells().min(self.pick(&[4, 20, 300, 10_000]));
        let extents = if self.one_in(5) { vec![2, self.rng.usize(1..4)] } else { vec![self.rng.usize(1..=most)] };
        let texts: Vec<_> = extents.iter().map(|&extent| self.count(scope, extent)).collect();
        let bins = Array { place: self.name("a"), element: self.element(), extents, is_writable: true };
        let kind = if source.rank() == 1 { "map" } else { "stencil" };
        let mut draft = self.draft(kind, scope, &source.extents);
        let window = self.pass_array(&mut draft, source, Spread::Point);
        self.pass_scalar(&mut draft, scope);
        self.bind_cell(&mut draft, &window);
        let bin = self.name("bin");
        let position = self.any_subscript(&draft.scope, &bins.renamed("o", true), 0);
        let rest = self.any_cell(&draft.scope, &bins.renamed("o", true).row(&bin));
        let value = self.contribution(&draft.scope, bins.element);
        let update = self.combine(&rest, bins.element, &value, false);
        draft.body += &format!("var Int {bin} = {position}\n");
        draft.body += &match self.one_in(4) {
            true => format!("if {} {{\n{update}}}\n", self.condition(&draft.scope, 1)),
            false => update,
        };
        let text =
            bins.declare(&texts, self.pick(&["", ", 1"])) + &self.finish(draft, &bins.place, &bins.type_name(), "");
        scope.arrays.push(bins);
        text
    }
}
