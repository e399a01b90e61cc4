//! Patterns that choose where they write: histograms, and scatters, in which the last store to a cell wins.

use super::Generator;
use super::scope::{Array, Scope};

impl Generator {
    pub(super) fn scatter(&mut self, scope: &mut Scope, source: &Array) -> String {
        let moves_rows = source.rank() > 1 && self.one_in(4);
        let (kind, rank) = if source.rank() == 1 || moves_rows { ("map", 1) } else { ("stencil", source.rank()) };
        let most = source.extents[..rank].iter().product::<usize>().min(self.pick(&[4, 20, 300, 10_000]));
        let mut extents = vec![if self.one_in(3) { source.extents[0] } else { self.rng.usize(1..=most) }];
        if !moves_rows && self.one_in(5) {
            extents = vec![2, self.rng.usize(1..4)];
        }
        let mut texts: Vec<_> = extents.iter().map(|&extent| self.count(scope, extent)).collect();
        if moves_rows {
            extents.extend(&source.extents[1..]);
            texts.extend((1..source.rank()).map(|axis| source.extent(axis)));
        }
        let element = if moves_rows { source.element } else { self.element() };
        let target = Array { place: self.name("a"), element, extents, is_writable: true };
        let result = target.renamed("o", true);

        let mut draft = self.draft(kind, scope, &source.extents[..rank]);
        let window = self.pass_array(&mut draft, source, 0);
        self.pass_scalar(&mut draft, scope);
        self.bind_cell(&mut draft, &window);
        if self.rng.bool() {
            draft.body += &self.cursors(&mut draft.scope);
        }
        for _ in 0..self.pick(&[1, 1, 1, 2]) {
            let (needs_guard, index) = (self.rng.bool(), self.pick(&draft.indices));
            let mut key = match needs_guard {
                true => self.position(&draft.scope, &index),
                false => self.any_subscript(&draft.scope, &result, 0),
            };
            if !self.one_in(3) {
                let name = self.name("bin");
                draft.body += &format!("var Int {name} = {key}\n");
                key = name;
            }
            let mut update = match moves_rows {
                true => format!("o[{key}] = {}\n", self.near_part(&window).place),
                false => self.update_cell(&draft.scope, &result.row(&key)),
            };
            if needs_guard {
                update = format!("if {} {{\n{update}}}\n", self.in_bounds(&key, "#o"));
            }
            draft.body += &self.perhaps_guarded(&draft.scope, update);
        }
        let text = target.declare(&texts, self.pick(&["", ", 1"]));
        let call = self.finish(draft, &target.place, &target.type_name(), "");
        scope.arrays.push(target);
        text + &call
    }

    fn update_cell(&mut self, scope: &Scope, part: &Array) -> String {
        let (cell, value) = (self.any_cell(scope, part), self.contribution(scope, part.element));
        if self.one_in(4) { format!("{cell} = {value}\n") } else { self.accumulate(&cell, part.element, &value) }
    }
}
