//! Loops and comprehensions over ranges.

use super::Generator;
use super::arrays::converted;
use super::scope::{Array, Scalar, Scope};

impl Generator {
    /// A range within an axis that stays `margin` away from its ends, and how many values it has.
    fn range(&mut self, scope: &Scope, array: &Array, axis: usize, margin: usize) -> (String, usize) {
        let (extent, stride) = (array.extent(axis), self.pick(&[1, 1, 1, 1, 2, 3]));
        let text = match (self.one_in(4), stride) {
            (true, _) => format!("({extent} - {}):({margin} - 1):(-{})", margin + 1, self.count(scope, stride)),
            (false, 1) => format!("{margin}:({extent} - {margin})"),
            _ => format!("{margin}:({extent} - {margin}):{}", self.count(scope, stride)),
        };
        (text, (array.extents[axis] - 2 * margin).div_ceil(stride))
    }

    /// The iterations may run in parallel, so they keep to the rules of a pattern.
    fn iterations(scope: &Scope, count: usize) -> Scope {
        Scope { is_pure: true, ..scope.repeated(count) }
    }

    /// A nest that writes cells or rows. Its iterations may or may not depend on one another.
    pub(super) fn range_loop(&mut self, scope: &mut Scope, source: &Array, depth: u32) -> String {
        let mut text = self.keep(scope, &source.place, source.element, source.extents.clone());
        let target = scope.arrays[scope.arrays.len() - 1].clone();
        let (declaration, total) = self.declare_scalar(scope);
        text += &declaration;
        let levels = if self.one_in(3) { self.rng.usize(1..=target.rank()) } else { target.rank() };
        let mut inside = Self::iterations(scope, target.extents[..levels].iter().product());
        let (mut own, mut near) = (Vec::<String>::new(), Vec::new());
        for axis in 0..levels {
            let (i, margin) = (self.name("k"), self.rng.usize(..2).min((target.extents[axis] - 1) / 2));
            let range = match own.last().filter(|_| self.one_in(6)) {
                Some(outer) => format!("{margin}:min({outer}, ({} - {margin}))", target.extent(axis)),
                None => self.range(scope, &target, axis, margin).0,
            };
            text += &format!("for {i} in {range} {{\n");
            near.push(format!("({i} + ({}))", self.rng.i32(-1..2) * margin as i32));
            inside.add_index(&i);
            own.push(i);
        }
        let (cell, read) = (target.cell(&own), self.pick(&[source, source, &target]).cell(&near));
        if cell.rank() > 0 {
            inside.arrays = vec![Array { is_writable: false, ..read }];
            if self.one_in(3) {
                text += &self.step(&mut inside, depth);
            }
            text += &match self.one_in(3) {
                true => self.produce(&inside, &cell, 0),
                false => self.array_assignment(&mut inside, &cell),
            };
            return text + &"}\n".repeat(levels);
        }
        if !self.one_in(4) {
            inside.arrays.pop();
        }
        inside.scalars.retain(|scalar| scalar.name != total.name);
        inside.scalars.push(Scalar { name: read.place.clone(), element: read.element, is_writable: false });
        if self.one_in(10) {
            text += &format!("if {} {{\n{}\n}}\n", self.condition(&inside, 0), self.pick(&["break", "continue"]));
        }
        text += &format!("{} = {}\n", cell.place, self.value(&inside, cell.element, 2));
        let (name, value) = (&total.name, self.value(&inside, total.element, 1));
        text += &match self.rng.u32(..8) {
            0..2 => format!("{name} += {value}\n"),
            2 => format!("{name} = max({name}, {value})\n"),
            3 => format!("{name} = {value}\n"),
            _ => String::new(),
        };
        text + &"}\n".repeat(levels)
    }

    pub(super) fn comprehension(&mut self, scope: &mut Scope, source: &Array) -> String {
        let mut inside = Self::iterations(scope, source.cells());
        let (mut heads, mut subscripts, mut extents) = (Vec::new(), Vec::new(), Vec::new());
        for axis in 0..source.rank() {
            let (i, (range, count)) = (self.name("k"), self.range(scope, source, axis, 0));
            heads.push(format!("{i} in {range}"));
            subscripts.push(format!("({i} + ({}))", self.rng.i32(-2..3)));
            extents.push(count);
            inside.add_index(&i);
        }
        let name = format!("{}[{}]", self.bordered(source), subscripts.join(", "));
        inside.scalars.push(Scalar { name, element: source.element, is_writable: false });
        let element = self.element();
        let cell = converted(&self.value(&inside, element, 2), element);
        self.keep(scope, &format!("[for {} => {cell}]", heads.join(", ")), element, extents)
    }
}
