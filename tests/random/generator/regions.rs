//! Patterns whose iterations each own a region of the result, and now and then reach into another's.

use super::scope::{Array, Fit, Scope, Window};
use super::{Generator, Size};

impl Generator {
    /// A map whose iterations each fill a strip of a flat array.
    pub(super) fn strips(&mut self, scope: &mut Scope, source: &Array) -> String {
        let width = self.rng.usize(1..=(self.work_limit() / scope.repeated(source.cells()).repeats).min(6));
        let extents = vec![(source.cells() + 1) * width + 2];
        let target = Array { extents, ..source.renamed(&self.name("a"), true) };
        let mut text = target.declare(&[format!("((({} + 1) * {width}) + 2)", source.extent(0))], ", 1");
        let mut draft = self.draft("map", scope, &source.extents);
        let window = self.pass_array(&mut draft, source, 0);
        // Strips this far apart wrap on to one another.
        let wraps = self.one_in(6);
        let stride = if wraps { 1 << self.rng.u32(28..31) } else { width };
        draft.pass_number("w", self.count(scope, stride));
        let first = self.bind_cell(&mut draft, &window).name;
        let mut inside = draft.scope.repeated(width);
        inside.add_index("j");
        for _ in 0..self.rng.usize(1..3) {
            let [own, other] = [(); 2].map(|()| match self.rng.u32(..12) {
                0 => "(((INDEX + 1) * w) + j)",
                1 => "((INDEX * w) + (j + 1))",
                2 => "((w * INDEX) + (w - j))",
                3..7 => "((w * (INDEX + 1)) - (w - j))",
                _ => "((INDEX * w) + j)",
            });
            let read = format!("o[{}]", if wraps { own } else { other });
            let (comparison, old) = (if self.one_in(8) { "<=" } else { "<" }, self.pick(&[&first, &read]));
            let mut body = format!("o[{own}] = ({old} + {})\n", self.value(&inside, target.element, 1));
            if wraps {
                body = format!("if {} {{\n{body}}}\nif (j >= {width}) {{\nbreak\n}}\n", self.in_bounds(own, "#o"));
            }
            draft.body += &format!("for var Int j = 0; j {comparison} w; j++ {{\n{body}}}\n");
        }
        text += &self.finish(draft, &target.place, &target.type_name(), "");
        scope.arrays.push(target);
        text
    }

    /// Work on one side of a square's diagonal, by an inner loop or under a guard.
    pub(super) fn triangle(&mut self, scope: &mut Scope) -> String {
        let side = self.rng.usize(if self.size == Size::Small && self.affords(scope, 1600) { 5..40 } else { 2..5 });
        let extent = self.count(scope, side);
        let mut text = self.input(scope, Some([(&extent, side); 2]), None);
        let square = scope.arrays[scope.arrays.len() - 1].clone();
        let rank = self.rng.usize(1..3);
        let target = Array { extents: vec![side; rank], ..square.renamed(&self.name("a"), true) };
        text += &target.declare(&vec![extent; rank], ", 1");

        let has_loop = !self.one_in(3);
        let mut draft =
            self.draft(if has_loop { "map" } else { "stencil" }, scope, &[side; 2][usize::from(has_loop)..]);
        let window = self.pass_array(&mut draft, &square, 0);
        self.bind_cell(&mut draft, &window);
        let (i, j) = if has_loop { ("INDEX", "j") } else { ("INDEX0", "INDEX1") };
        let mut inside = draft.scope.repeated(if has_loop { side } else { 1 });
        inside.add_index(j);
        let axes = self.pick(&[[i, j], [i, j], [j, i]]).map(|index| (index.to_owned(), Fit::Equal)).to_vec();
        inside.windows = vec![Window { axes, ..window }];
        let mut body = String::new();
        for _ in 0..self.rng.usize(1..3) {
            let cells = [[i, j], [i, j], [i, j], [j, i], [j, i], [i, i]];
            let [own, other] = [(); 2].map(|()| format!("o[{}]", self.pick(&cells)[..rank].join("][")));
            let value = self.value(&inside, target.element, 1);
            body += &match self.rng.u32(..3) {
                0 => format!("{own} = {value}\n"),
                1 => format!("{own} += {value}\n"),
                _ => format!("{own} = ({other} + {value})\n"),
            };
        }
        let header = match has_loop {
            true => {
                let ranges = ["0; j < INDEX", "0; j <= INDEX", "INDEX; j < #o", "(INDEX + 1); j < #o"];
                format!("for var Int j = {}; j++", self.pick(&ranges))
            }
            false => format!("if (INDEX1 {} INDEX0)", self.pick(&["<", "<=", ">", ">="])),
        };
        draft.body += &format!("{header} {{\n{body}}}\n");
        text += &self.finish(draft, &target.place, &target.type_name(), "");
        scope.arrays.push(target);
        text
    }

    /// A map that updates `o[INDEX]` and a partner in the other half, as a butterfly or a reversal does.
    pub(super) fn halves(&mut self, scope: &mut Scope, source: &Array) -> String {
        let (target, length) = (source.renamed(&self.name("a"), true), source.extents[0]);
        let mut text = format!("var {} {} = {}\n", target.type_name(), target.place, source.place);
        let mut draft = self.draft("map", scope, &[length]);
        let window = self.pass_array(&mut draft, source, 0);
        self.bind_cell(&mut draft, &window);
        let half = if self.one_in(4) { self.rng.usize(..length) } else { length.div_ceil(2).min(length - 1) };
        let (partner, guard) = match self.rng.u32(..5) {
            0..2 => (format!("INDEX + {half}"), None),
            2 => ("((#o - 1) - INDEX)".to_owned(), Some(self.pick(&["(INDEX < (#o / 2))", "(INDEX <= (#o / 2))"]))),
            3 => {
                ("(INDEX + (#o / 2))".to_owned(), Some(self.pick(&["(INDEX < (#o / 2))", "(INDEX < (#o - (#o / 2)))"])))
            }
            _ => {
                draft.pass_number("half", self.count(scope, half));
                (
                    "(INDEX + half)".to_owned(),
                    Some(self.pick(&["(INDEX < min(half, (#o - half)))", "((INDEX + half) < #o)"])),
                )
            }
        };
        let (result, element) = (target.renamed("o", true), target.element);
        let [low, high] = ["INDEX", &partner].map(|row| self.any_cell(&draft.scope, &result.row(row)));
        let mut body = format!("var {element} low = {low}\n");
        body += &format!("{low} = ({high} + {})\n", self.value(&draft.scope, element, 1));
        if !self.one_in(4) {
            body += &format!("{high} = (low - {})\n", self.value(&draft.scope, element, 0));
        }
        draft.body += &guard.map_or(body.clone(), |guard| format!("if {guard} {{\n{body}}}\n"));
        text += &self.finish(draft, &target.place, &target.type_name(), "");
        scope.arrays.push(target);
        text
    }

    /// A dp whose steps each write one row of a table.
    pub(super) fn table(&mut self, scope: &mut Scope, source: &Array) -> String {
        let target = source.renamed(&self.name("a"), true);
        let mut text = format!("var {} {} = {}\n", target.type_name(), target.place, source.place);
        let most = self.work_limit() / scope.repeated(source.cells()).repeats;
        let steps = self.rng.usize(..=most.min(source.extents[0] - 1));
        let mut draft = self.draft("dp", &scope.repeated(steps.max(1)), &source.extents[1..]);
        let argument = self.pick(&[source, &target]);
        let table = self.pass_array(&mut draft, argument, 0).array;
        draft.scope.add_index("INDEX0");
        let rows = ["INDEX0", "INDEX0", "(INDEX0 + 1)", "(INDEX0 % 2)", "0"];
        let [own, earlier, other] = [self.pick(&rows[1..4]), self.pick(&rows), self.pick(&rows)];
        let reach = self.rng.i32(0..2);
        let [earlier, other] = [earlier, other].map(|row| draft.window(table.row(row), reach));
        draft.scope.windows = [earlier.clone(), other].into_iter().filter(|row| !row.axes.is_empty()).collect();
        let own = self.near_part(&draft.window(target.renamed("o", true).row(own), 0)).place;
        let (old, value) = (self.near_part(&earlier).place, self.value(&draft.scope, target.element, 1));
        let store = format!("{own} = ({old} + {value})\n");
        draft.body += &self.perhaps_guarded(&draft.scope, store);
        let steps = self.count(scope, steps);
        text += &self.finish(draft, &target.place, &target.type_name(), &steps);
        scope.arrays.push(target);
        text
    }
}
