//! Arrangements that the optimiser looks for, and that chance alone would seldom make.

use super::Generator;
use super::scope::{Array, Scope, Spread};

impl Generator {
    /// A plain stencil from `sources` to `target`, now and then with a twist.
    fn stage(&mut self, scope: &Scope, sources: &[&Array], target: &Array, spread: Spread) -> String {
        let mut draft = self.draft("stencil", scope, &target.extents);
        let windows: Vec<_> = sources.iter().map(|source| self.pass_array(&mut draft, source, spread)).collect();
        self.pass_scalar(&mut draft, scope);
        let own = format!("o[{}]", draft.indices.join("]["));
        let mut value = self.near_cell(&draft.scope, &windows[0]);
        if !self.one_in(8) {
            let depth = self.rng.u32(1..3);
            let other = self.value(&draft.scope, target.element, depth);
            value = format!("({value} {} {other})", self.pick(&["+", "-"]));
        }
        let store = format!("{own} {} {value}\n", if self.one_in(12) { "+=" } else { "=" });
        draft.body = match self.one_in(10) {
            true => format!("if {} {{\n{store}}}\n", self.condition(&draft.scope, 0)),
            false => store,
        };
        self.finish(draft, &target.place, &target.type_name(), "")
    }

    fn reach(&mut self) -> Spread {
        Spread::Neighbours(self.pick(&[0, 1, 1, 1, 2, 3]))
    }

    /// Stencils that feed one another through temporaries.
    pub(super) fn pipeline(&mut self, scope: &mut Scope, source: &Array) -> String {
        let (mut declarations, mut calls, mut made) = (String::new(), String::new(), vec![source.clone()]);
        let is_pointwise = self.one_in(3);
        for _ in 0..self.rng.usize(2..4) {
            let (declaration, target) = self.declare_array(scope, source, true);
            let (newest, other) = (made[made.len() - 1].clone(), self.pick(&made));
            let sources = &[&newest, &other][..self.rng.usize(1..3)];
            let spread = if is_pointwise { Spread::Point } else { self.reach() };
            *if self.rng.bool() { &mut declarations } else { &mut calls } += &declaration;
            calls += &self.stage(scope, sources, &target, spread);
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
            false => b.declare_like(&a, self.pick(&["", ", 2"])),
        };
        if self.one_in(4) {
            inside.add_index(&t);
        }
        let (forth, back) = (self.reach(), self.reach());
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

    /// A map whose iterations each fill a strip of a flat array, and now and then reach into the next.
    pub(super) fn strips(&mut self, scope: &mut Scope, source: &Array) -> String {
        let width = self.rng.usize(1..=(self.work_limit() / scope.repeated(source.cells()).repeats).min(6));
        let extents = vec![(source.cells() + 1) * width + 2];
        let target = Array { extents, ..source.renamed(&self.name("a"), true) };
        let mut text = target.declare(&[format!("((({} + 1) * {width}) + 2)", source.extent(0))], ", 1");
        let mut draft = self.draft("map", scope, &source.extents);
        let window = self.pass_array(&mut draft, source, Spread::Point);
        draft.parameters.push("Int w".to_owned());
        draft.arguments.push(self.count(scope, width));
        let first = self.near_cell(&draft.scope, &window);
        draft.body = format!("var {} first = {first}\n", target.element);
        let mut inside = draft.scope.repeated(width);
        inside.add_index("j");
        for _ in 0..self.rng.usize(1..3) {
            let [own, other] = [(); 2].map(|()| match self.rng.u32(..12) {
                0 => "o[(((INDEX + 1) * w) + j)]",
                1 => "o[((INDEX * w) + (j + 1))]",
                2 => "o[((w * INDEX) + (w - j))]",
                3..7 => "o[((w * (INDEX + 1)) - (w - j))]",
                _ => "o[((INDEX * w) + j)]",
            });
            let (comparison, old) = (if self.one_in(8) { "<=" } else { "<" }, self.pick(&["first", other]));
            let value = self.value(&inside, target.element, 1);
            draft.body += &format!("for var Int j = 0; j {comparison} w; j++ {{\n{own} = ({old} + {value})\n}}\n");
        }
        text += &self.finish(draft, &target.place, &target.type_name(), "");
        scope.arrays.push(target);
        text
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
        text += &target.declare(&[n, m], self.pick(&["", ", 3"]));

        let mut draft = self.draft("stencil", scope, &target.extents);
        let [x, y] = [&left, &right].map(|factor| self.pass_array(&mut draft, factor, Spread::Point).array.place);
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
