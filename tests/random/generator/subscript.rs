//! Subscripts, the variables that they are computed from, and the guards that keep them in bounds.

use aptc_runtime::element::Element;

use super::Generator;
use super::scope::{Array, Fit, Scalar, Scope, Window};

/// Multiples of these wrap back into an array.
const HUGE_STRIDES: &[&str] = &["1073741824", "(-1073741824)", "536870912", "2147483647", "(-2147483647 - 1)"];

impl Generator {
    /// Declares variables from the positions at hand, copies them and moves them.
    pub(super) fn cursors(&mut self, scope: &mut Scope) -> String {
        let mut text = String::new();
        for _ in 0..self.pick(&[1, 1, 1, 2]) {
            let from = self.pick_recent(&scope.positions).expect("cursors start from a position");
            let start = if self.one_in(5) { self.position(scope, &from) } else { from.clone() };
            let (original, copy) = (self.name("p"), self.name("p"));
            text += &declare_cursor(scope, &original, &start);
            if self.one_in(4) {
                text += &self.move_cursor(scope, &original, &from);
            }
            text += &declare_cursor(scope, &copy, &original);
            for _ in 0..self.pick(&[0, 1, 1, 1, 1, 2]) {
                let cursor = self.pick(&[&original, &original, &copy]);
                text += &self.move_cursor(scope, cursor, &from);
            }
            scope.copies.push([original, copy]);
        }
        text
    }

    fn move_cursor(&mut self, scope: &Scope, cursor: &str, from: &str) -> String {
        let moved = match self.rng.u32(..6) {
            0..2 => format!("{cursor}{}\n", self.pick(&["++", "--"])),
            2 => format!("{cursor} {} {}\n", self.pick(&["+=", "-=", "/="]), self.rng.u32(2..4)),
            3 => format!("{cursor} {} {from}\n", self.pick(&["=", "-=", "+="])),
            _ => format!("{cursor} = {}\n", self.position(scope, from)),
        };
        if self.one_in(3) { format!("if {} {{\n{moved}}}\n", self.guard(scope)) } else { moved }
    }

    /// An `Int` made from `base`, which may lie outside any array. It is never spelt so that it bounds a domain.
    pub(super) fn position(&mut self, scope: &Scope, base: &str) -> String {
        let movable = if scope.cursors.is_empty() { &scope.positions } else { &scope.cursors };
        let mut pair = match self.rng.choice(&scope.copies).filter(|_| !self.one_in(6)) {
            Some(pair) => pair.clone(),
            None => [self.pick(movable), self.pick(movable)],
        };
        self.rng.shuffle(&mut pair);
        let ([u, v], small) = (pair, self.rng.i32(-3..4));
        match self.rng.u32(..if scope.cursors.is_empty() { 10 } else { 26 }) {
            0 => format!("(({small}) + {base})"),
            1 => format!("({} - {base})", self.rng.u32(..40)),
            2 => format!("(({base} * {}) + {})", self.rng.u32(2..5), self.pick(&[&u, "0", "1"])),
            3 => format!("({base} {} {})", self.pick(&["/", "^", ">>", "%"]), self.rng.u32(1..4)),
            4..6 => format!("({base} * {})", self.pick(HUGE_STRIDES)),
            6 => format!("(({u} * {}) + {})", self.pick(HUGE_STRIDES), self.pick(&[base, "1"])),
            7 => match self.rng.u32(..3) {
                0 => format!("Cast2{}({base} * {})", self.pick(&["Int8", "UInt8"]), self.pick(&[1, 16, 64])),
                1 => format!("({base} << {})", self.rng.u32(28..32)),
                _ => format!("((2147483647 + {base}) + {})", i32::MAX - small.abs()),
            },
            8..10 => {
                // The cell that is read must not lead back here.
                let plain = Scope { positions: Vec::new(), cursors: Vec::new(), arrays: Vec::new(), ..scope.clone() };
                format!("({base} + (Cast2Int({}) % 3))", self.integer(&plain, 0))
            }
            10 => format!("(0 + {u})"),
            11..13 => format!("(({base} + {u}) - {v})"),
            _ => format!("({base} {} ({u} - {v}))", self.pick(&["+", "-"])),
        }
    }

    /// A condition on positions, such as picks a border, a half or a triangle.
    pub(super) fn guard(&mut self, scope: &Scope) -> String {
        let (u, v) = (self.pick(&scope.positions), self.pick(&scope.positions));
        let limit = match (self.rng.u32(..4), self.rng.choice(&scope.windows)) {
            (0, _) if u != v => v,
            (1..3, Some(window)) => format!("({} {})", window.array.extent(0), self.pick(&["- 1", "- 2", "/ 2"])),
            _ => self.rng.u32(..4).to_string(),
        };
        format!("({u} {} {limit})", self.pick(&["<", "<", "<=", ">", ">=", "==", "!="]))
    }

    pub(super) fn in_bounds(&mut self, position: &str, extent: &str) -> String {
        match self.rng.u32(..4) {
            0 => format!("(!(({position} < 0) || ({position} >= {extent})))"),
            1 => format!("(({position} <= ({extent} - 1)) && ({position} > (-1)))"),
            _ => format!("(({position} >= 0) && ({position} < {extent}))"),
        }
    }

    pub(super) fn any_cell(&mut self, scope: &Scope, array: &Array) -> String {
        let subscripts: Vec<_> = (0..array.rank()).map(|axis| self.any_subscript(scope, array, axis)).collect();
        array.cell(&subscripts).place
    }

    /// One that bounds no domain.
    pub(super) fn any_subscript(&mut self, scope: &Scope, array: &Array, axis: usize) -> String {
        let extent = array.extent(axis);
        if self.one_in(5) {
            return if self.rng.bool() { "0".to_owned() } else { format!("({extent} - 1)") };
        }
        // What is read here must not lead back here.
        let windows = scope.windows.iter().filter(|window| window.axes.len() == window.array.rank());
        let scope = Scope { arrays: Vec::new(), windows: windows.cloned().collect(), ..scope.clone() };
        let depth = self.rng.u32(..2);
        let position = match self.pick_recent(&scope.positions).filter(|_| self.one_in(4)) {
            Some(base) => self.position(&scope, &base),
            None => format!("Cast2Int({})", self.integer(&scope, depth)),
        };
        match self.rng.u32(..3) {
            _ if self.takes_risk() => format!("(({position} & 255) % ({extent} + 1))"),
            0 => format!("min(max({position}, 0), ({extent} - 1))"),
            _ => format!("(({position} & 1048575) % {extent})"),
        }
    }

    /// Reads a cell near the iteration's own, perhaps under a guard.
    pub(super) fn near_cell(&mut self, scope: &Scope, window: &Window) -> String {
        let mut subscripts = self.near_subscripts(window);
        let axis = self.rng.usize(..subscripts.len());
        let ((index, fit), extent) = (&window.axes[axis], window.array.extent(axis));
        let mut guard = None;
        if !scope.positions.is_empty() && self.one_in(if scope.cursors.is_empty() { 30 } else { 2 }) {
            subscripts[axis] = self.position(scope, index);
            guard = Some(self.in_bounds(&subscripts[axis], &extent));
        } else if *fit == Fit::Equal && subscripts[axis] != *index && self.one_in(12) {
            guard = Some(match subscripts[axis].split_once(" - ") {
                Some((_, offset)) => format!("({index} >= {offset})"),
                None => format!("(({}) < {extent})", subscripts[axis]),
            });
        }
        let cell = self.any_cell(scope, &window.array.cell(&subscripts));
        guard.map_or(cell.clone(), |guard| format!("({guard} ? {cell} : 0)"))
    }

    /// The cell or row near the iteration's own. Its subscripts bound the domain wherever the extents let them.
    pub(super) fn near_part(&mut self, window: &Window) -> Array {
        window.array.cell(&self.near_subscripts(window))
    }

    fn near_subscripts(&mut self, Window { array, axes, reach }: &Window) -> Vec<String> {
        let subscript = |(axis, (index, fit)): (usize, &(String, Fit))| match *fit {
            Fit::Equal => offset_by(index, self.rng.i32(-reach..=*reach)),
            Fit::Longer(cells) => offset_by(index, cells as i32),
            Fit::Scaled(scale) => {
                let last = (array.extents[axis] - 1) % scale;
                offset_by(&format!("{scale} * {index}"), self.rng.i32(-reach.min(&1)..=last as i32))
            }
            Fit::Unrelated if self.rng.bool() => format!("({index} % {})", array.extent(axis)),
            Fit::Unrelated => format!("min(({index} / {}), ({} - 1))", self.rng.u32(1..3), array.extent(axis)),
        };
        axes.iter().enumerate().map(subscript).collect()
    }
}

fn declare_cursor(scope: &mut Scope, name: &str, value: &str) -> String {
    scope.scalars.push(Scalar { name: name.to_owned(), element: Element::Int, is_writable: true });
    scope.positions.push(name.to_owned());
    scope.cursors.push(name.to_owned());
    format!("var Int {name} = {value}\n")
}

fn offset_by(index: &str, offset: i32) -> String {
    match offset {
        0 => index.to_owned(),
        ..0 => format!("{index} - {}", -offset),
        _ => format!("{index} + {offset}"),
    }
}
