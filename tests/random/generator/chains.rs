//! Arrangements that the optimiser looks for, and that chance alone would seldom make.

use super::Generator;
use super::scope::{Array, Scope};

impl Generator {
    /// A plain stencil from `sources` to `target`, now and then with a twist.
    fn stage(&mut self, scope: &Scope, sources: &[&Array], target: &Array, reach: i32) -> String {
        let mut draft = self.draft("stencil", scope, &target.extents);
        let windows: Vec<_> = sources.iter().map(|source| self.pass_array(&mut draft, source, reach)).collect();
        self.pass_scalar(&mut draft, scope);
        if self.one_in(if reach == 0 { 3 } else { 8 }) {
            draft.body += &self.cursors(&mut draft.scope);
        }
        let own = format!("o[{}]", draft.indices.join("]["));
        let mut value = self.near_cell(&draft.scope, &windows[0]);
        if !self.one_in(8) {
            let depth = self.rng.u32(1..3);
            let other = self.value(&draft.scope, target.element, depth);
            value = format!("({value} {} {other})", self.pick(&["+", "-"]));
        }
        let store = format!("{own} {} {value}\n", if self.one_in(12) { "+=" } else { "=" });
        draft.body += &match self.one_in(10) {
            true => format!("if {} {{\n{store}}}\n", self.condition(&draft.scope, 0)),
            false => store,
        };
        self.finish(draft, &target.place, &target.type_name(), "")
    }

    fn stage_reach(&mut self) -> i32 {
        self.pick(&[0, 1, 1, 1, 2, 3])
    }

    /// Stencils that feed one another through temporaries.
    pub(super) fn pipeline(&mut self, scope: &mut Scope, source: &Array) -> String {
        let (mut declarations, mut calls, mut made) = (String::new(), String::new(), vec![source.clone()]);
        let is_pointwise = self.rng.u32(..5) < 2;
        for _ in 0..self.rng.usize(2..4) {
            let (declaration, target) = self.declare_array(scope, source, true);
            let (newest, other) = (made[made.len() - 1].clone(), self.pick(&made));
            let sources = &[&newest, &other][..self.rng.usize(1..3)];
            let reach = if is_pointwise { 0 } else { self.stage_reach() };
            *if self.rng.bool() { &mut declarations } else { &mut calls } += &declaration;
            calls += &self.stage(scope, sources, &target, reach);
            made.push(target);
        }
        let kept = if self.one_in(5) { 1 } else { made.len() - 1 };
        scope.arrays.extend(made.split_off(kept));
        declarations + &calls
    }

    /// Steps from one array to another and back.
    pub(super) fn time_loop(&mut self, scope: &mut Scope, source: &Array) -> String {
        let most = (self.work_limit() / scope.repeated(source.cells()).repeats).min(13);
        let (steps, t) = (self.rng.usize(..=most), self.name("i"));
        let (a, mut inside) = (source.renamed(&self.name("a"), true), scope.repeated(steps.max(1)));
        let (mut text, b) = (format!("var {} {} = {}\n", a.type_name(), a.place, source.place), self.name("a"));
        let b = a.renamed(&b, true);
        text += &match self.rng.bool() {
            true => format!("var {} {} = {}\n", b.type_name(), b.place, a.place),
            false => b.declare_like(&a, self.pick(&["", ", 1"])),
        };
        if self.one_in(4) {
            inside.add_index(&t);
        }
        let (forth, back) = (self.stage_reach(), self.stage_reach());
        let mut body = self.stage(&inside, &[&a, source][..1 + usize::from(steps % 3 == 0)], &b, forth);
        body += &match self.rng.u32(..8) {
            0..3 => format!("{} = {}\n", a.place, b.place),
            3 => self.stage(&inside, &[&b, &a], &a, back),
            _ => self.stage(&inside, &[&b], &a, back),
        };
        if self.one_in(8) {
            inside.arrays.extend([b.clone(), a.clone()]);
            body += &self.step(&mut inside, 0);
        }
        let (limit, stride) = (self.count(scope, steps), self.pick(&[1, 1, 1, 2]));
        scope.arrays.extend([b, a]);
        format!("{text}for var Int {t} = 0; {t} < {limit}; {t} += {stride} {{\n{body}}}\n")
    }

    /// A matrix product, in one of its spellings.
    pub(super) fn product(&mut self, scope: &mut Scope) -> String {
        let range = if self.affords(scope, 27_000 / 2) { 14..36 } else { 1..5 };
        let [(n, rows), (k, depth), (m, columns)] = [(); 3].map(|()| {
            let extent = self.rng.usize(range.clone());
            (self.count(scope, extent), extent)
        });
        let is_transposed = self.rng.bool();
        let mut text = self.input(scope, Some([(&n, rows), (&k, depth)]), None);
        let left = scope.arrays[scope.arrays.len() - 1].clone();
        let shape = if is_transposed { [(&*m, columns), (&*k, depth)] } else { [(&*k, depth), (&*m, columns)] };
        text += &self.input(scope, Some(shape), Some(&left));
        let right = scope.arrays[scope.arrays.len() - 1].clone();
        let target = Array { extents: vec![rows, columns], ..left.renamed(&self.name("a"), true) };
        text += &target.declare(&[n, m], self.pick(&["", ", 1"]));

        let mut draft = self.draft("stencil", scope, &target.extents);
        let [x, y] = [&left, &right].map(|factor| self.pass_array(&mut draft, factor, 0).array.place);
        let (element, operator) = (target.element, self.pick(&["*", "*", "-"]));
        draft.body = format!("var {element} sum = {}\n", self.pick(&["0", "o[INDEX0][INDEX1]"]));
        if is_transposed && self.rng.bool() {
            let (dot, parameters) = (self.name("dot"), format!("[{element}] u, [{element}] v"));
            let body = format!("o += (u[INDEX] {operator} v[INDEX])");
            self.declarations.push(format!("reduction {dot}({parameters}) : {element} o {{\n{body}\n}}\n"));
            draft.body += &format!("sum = {dot}<<<>>>({x}[INDEX0], {y}[INDEX1])\n");
        } else {
            let cell = if is_transposed { "[INDEX1][k]" } else { "[k][INDEX1]" };
            draft.body += &format!("for var Int k = 0; k < #{x}[0]; k++ {{\n");
            draft.body += &format!("sum += ({x}[INDEX0][k] {operator} {y}{cell})\n}}\n");
        }
        draft.body += self.pick(&["o[INDEX0][INDEX1] = sum\n", "o[INDEX0][INDEX1] = max(sum, 0)\n"]);
        text += &self.finish(draft, &target.place, &target.type_name(), "");
        scope.arrays.push(target);
        text
    }
}
