//! Patterns: each call gets a declaration of its own.

use super::Generator;
use super::scope::{Array, Fit, Scalar, Scope, Window};

/// A pattern whose body is being written.
pub(super) struct Draft {
    kind: &'static str,
    pub indices: Vec<String>,
    /// How many values each index takes, but for those that offsets cut off.
    domain: Vec<usize>,
    /// For each index, the extent that its range was made to fit.
    model: Vec<usize>,
    pub parameters: Vec<String>,
    pub arguments: Vec<String>,
    pub scope: Scope,
    pub body: String,
}

impl Draft {
    /// `array`, with the indices along its leading dimensions.
    pub fn window(&self, array: Array, reach: i32) -> Window {
        let axes = (0..array.rank().min(self.indices.len())).map(|axis| self.walk(axis, array.extents[axis]));
        // Offsets into a shorter array would leave the length of a longer one unexplained.
        let is_longer = |(&extent, &range)| matches!(Fit::of(extent, range), Fit::Longer(_));
        let reach = if self.model.iter().zip(&self.domain).any(is_longer) { 0 } else { reach };
        Window { axes: axes.collect(), array, reach }
    }

    fn walk(&self, index: usize, extent: usize) -> (String, Fit) {
        let (range, model) = (self.domain[index], self.model[index]);
        let is_related =
            extent == range || extent == model || model == range && [2 * range, 3 * range].contains(&extent);
        (self.indices[index].clone(), if is_related { Fit::of(extent, range) } else { Fit::Unrelated })
    }

    pub fn pass_number(&mut self, name: &str, argument: String) {
        self.parameters.push(format!("Int {name}"));
        self.arguments.push(argument);
    }
}

impl Generator {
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
        scope.arrays.extend(self.pick_global_array().map(|global| Array { is_writable: false, ..global }));
        if !caller.is_pure {
            self.wants_fault = self.is_faulty;
        }
        let (domain, parameters, arguments) = (domain.to_vec(), Vec::new(), Vec::new());
        Draft { kind, indices, model: domain.clone(), domain, parameters, arguments, scope, body: String::new() }
    }

    fn pick_global_array(&mut self) -> Option<Array> {
        self.rng.choice(self.global_arrays.clone()).filter(|_| self.one_in(3))
    }

    /// Its domain is as a rule all of `extents`, or else a part at an offset or a stride.
    pub(super) fn draft_within(&mut self, kind: &'static str, caller: &Scope, extents: &[usize]) -> Draft {
        let (way, step) = (self.rng.u32(..12), self.rng.usize(1..3));
        let range = |&extent: &usize| match way {
            0 => extent.div_ceil(step + 1),
            1 => extent.saturating_sub(step).max(1),
            _ => extent,
        };
        let domain: Vec<_> = extents.iter().map(range).collect();
        Draft { model: extents.to_vec(), ..self.draft(kind, caller, &domain) }
    }

    pub(super) fn pass_array(&mut self, draft: &mut Draft, argument: &Array, reach: i32) -> Window {
        let array = argument.renamed(&self.name("x"), false);
        draft.parameters.push(format!("{} {}", array.type_name(), array.place));
        draft.arguments.push(argument.place.clone());
        let window = draft.window(array, reach);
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
            let reach = self.reach();
            let Window { array, axes, .. } = self.pass_array(draft, &argument, reach);
            let mut any_index = |&extent| draft.walk(self.rng.usize(..draft.indices.len()), extent);
            let shuffled: Vec<_> = array.extents[..axes.len()].iter().map(&mut any_index).collect();
            let rows = Window { array: array.clone(), axes: vec![any_index(&array.extents[0])], reach: 0 };
            if self.one_in(8) {
                draft.scope.windows.last_mut().expect("it was just added").axes = shuffled;
            }
            let row = (array.rank() > 1).then(|| self.near_part(&rows));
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

    pub(super) fn reach(&mut self) -> i32 {
        self.pick(&[0, 0, 0, 0, 0, 0, 0, 1, 1, 2, 4])
    }

    /// Reads a cell of the window into a variable, so that a subscript is sure to bound the domain.
    pub(super) fn bind_cell(&mut self, draft: &mut Draft, window: &Window) -> Scalar {
        let cell = Scalar { name: self.name("c"), element: window.array.element, is_writable: false };
        let part = self.near_part(window);
        draft.body += &format!("var {} {} = {}\n", cell.element, cell.name, self.any_cell(&draft.scope, &part));
        draft.scope.scalars.push(cell.clone());
        cell
    }

    /// Declares the pattern, whose result is named `o`, and gives its call.
    pub(super) fn finish(&mut self, draft: Draft, target: &str, result_type: &str, steps: &str) -> String {
        format!(
            "{target} = {}<<<{steps}>>>({})\n",
            self.declare_pattern(&draft, result_type),
            draft.arguments.join(", ")
        )
    }

    /// The same for a call that gives a fresh result.
    pub(super) fn finish_as_value(&mut self, draft: Draft, result_type: &str) -> String {
        format!("{}({})", self.declare_pattern(&draft, result_type), draft.arguments.join(", "))
    }

    fn declare_pattern(&mut self, Draft { kind, body, parameters, .. }: &Draft, result_type: &str) -> String {
        let (name, parameters) = (self.name(kind), parameters.join(", "));
        self.declarations.push(format!("{kind} {name}({parameters}) : {result_type} o {{\n{body}}}\n"));
        name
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
                self.pass_array(&mut draft, &first, reach);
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
                let mut draft = self.draft_within(kind, scope, &target.extents[..rank]);
                let others = self.rng.usize(1..3);
                self.pass_others(&mut draft, scope, others);
                self.fill_body(&mut draft, target, depth);
                self.finish(draft, &target.place, &target.type_name(), "")
            }
        }
    }

    pub(super) fn prepare(&mut self, draft: &mut Draft, depth: u32) {
        if self.one_in(5) {
            draft.body += &self.cursors(&mut draft.scope);
        }
        for _ in 0..self.pick(&[0, 0, 1, 1, 2]) {
            draft.body += &match depth > 0 && self.rng.bool() {
                true => self.step(&mut draft.scope, depth - 1),
                false => self.scalar_statement(&mut draft.scope, 1),
            };
        }
    }

    pub(super) fn fill_body(&mut self, draft: &mut Draft, target: &Array, depth: u32) {
        self.prepare(draft, depth);
        let result = target.renamed("o", true);
        let reach = if self.one_in(4) { self.reach() } else { 0 };
        let own = self.near_part(&draft.window(result.clone(), reach));
        if own.rank() > 0 {
            draft.body += &self.produce(&draft.scope, &own, depth.saturating_sub(1));
            return;
        }
        if self.one_in(8) {
            // Iterations that see what others have written must run in order.
            let window = draft.window(result, self.reach());
            draft.scope.windows.push(window);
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
}
