//! Time loops as simulations have them: borders, sources and receivers, buffers that take turns, and periodic grids.

use fastrand::Rng;

const GRIDS: [&str; 3] = ["a", "b", "c"];

struct Steps<'a> {
    rng: &'a mut Rng,
    extents: Vec<usize>,
    /// Whether a subscript may be out of bounds.
    is_faulty: bool,
}

/// The declaration of a function `name`, which takes nothing and prints what its time loop makes.
pub fn time_steps(rng: &mut Rng, name: &str, is_faulty: bool) -> String {
    let extents = match rng.u32(..10) {
        0 => (0..rng.usize(1..4)).map(|_| rng.usize(2..7)).collect(),
        1..4 => vec![rng.usize(20..200)],
        4..8 => vec![rng.usize(8..70), rng.usize(5..26)],
        _ => vec![rng.usize(6..45), rng.usize(5..14), rng.usize(5..8)],
    };
    Steps { rng, extents, is_faulty }.function(name)
}

impl Steps<'_> {
    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())]
    }

    fn each_axis(&mut self, mut along: impl FnMut(&mut Self, usize) -> String) -> String {
        (0..self.extents.len()).map(|axis| along(self, axis)).collect::<Vec<_>>().join(", ")
    }

    fn function(&mut self, name: &str) -> String {
        let sizes = self.extents.iter().enumerate();
        let mut text: String =
            sizes.map(|(axis, extent)| format!("var n{axis} = ({extent} + arg_count())\n")).collect();
        let (shape, ranges) =
            (self.each_axis(|_, axis| format!("n{axis}")), self.each_axis(|_, axis| format!("i{axis} in 0:n{axis}")));
        let sum = self.each_axis(|_, axis| format!("i{axis} * {}", 7 + 24 * axis)).replace(',', " +");
        let kind = format!("{}Int{}", "[".repeat(self.extents.len()), "]".repeat(self.extents.len()));
        for (number, grid) in GRIDS.iter().enumerate() {
            text += &match self.rng.u32(..4) {
                0 if number > 0 => format!("var {grid} = a\n"),
                1 => format!("var {kind} {grid} = init_List([{shape}], 1)\n"),
                _ => format!("var {grid} = [for {ranges} => (({sum} + {number}) % {})]\n", 101 + 6 * number),
            };
        }
        text += &format!("var steps = ({} + arg_count())\n", self.rng.usize(..13));
        let samples = if self.is_faulty { self.pick(&["steps", "5"]) } else { "steps" };
        text += &format!("var [Int] trace = init_List([{samples}])\nvar clock = 1\n");
        let body = self.body();
        let time_loop = match self.rng.u32(..5) {
            0 => format!("var t = 0\nwhile t < steps {{\n{}t++\n}}\n", body.replace("continue", "break")),
            1 => format!("for var t = 0; t < steps; t += 2 {{\n{body}}}\n"),
            _ => format!("for t in 0:steps {{\n{body}}}\n"),
        };
        // A recursive function is not inlined, so it steps its parameters.
        let (helper, steps) = match self.rng.u32(..5) {
            0 => {
                let sizes = self.each_axis(|_, axis| format!("Int n{axis}"));
                let grids = GRIDS.map(|grid| format!("inout {kind} {grid}")).join(", ");
                let call = |again| format!("{name}_steps(a, b, c, trace, {shape}, steps, {again})\n");
                let head =
                    format!("seq {name}_steps({grids}, inout [Int] trace, {sizes}, Int steps, Bool again) : Void");
                (format!("{head} {{\nif again {{\n{}}}\nvar clock = 1\n{time_loop}}}\n", call(false)), call(true))
            }
            1 => (String::new(), format!("for again in 0:2 {{\n{time_loop}}}\n")),
            _ => (String::new(), time_loop),
        };
        text += &steps;
        for shown in ["a", "trace", "clock", "b", "c"] {
            if shown == "a" || self.rng.bool() {
                text += &format!("print({{{shown}}})\n");
            }
        }
        format!("{helper}seq {name}() : Void {{\n{text}}}\n")
    }

    fn body(&mut self) -> String {
        let copies = |text: &str| text.lines().map(|line| format!("{line}\n")).collect::<Vec<_>>();
        let mut statements = match self.rng.u32(..8) {
            0 => vec![self.stencil("a", &["a", "c"])],
            1 => vec![self.stencil("b", &["a"]), self.stencil("a", &["b", "c"])],
            2 => [vec![self.stencil("b", &["a"])], copies("a = b")].concat(),
            3 => [copies("b = a"), vec![self.stencil("a", &["b"])]].concat(),
            4 | 5 => [vec![self.stencil("c", &["a", "b"])], copies("b = a\na = c")].concat(),
            6 => [vec![self.stencil("b", &["a"])], copies("c = a\na = b\nb = c")].concat(),
            _ => vec![self.stencil("a", &["a", "b"]), self.stencil("b", &["b", "a"])],
        };
        for _ in 0..self.rng.usize(..4) {
            let (position, extra) = (self.rng.usize(..=statements.len()), self.extra());
            statements.insert(position, extra);
        }
        statements.concat()
    }

    fn stencil(&mut self, target: &str, sources: &[&str]) -> String {
        let is_periodic = self.rng.u32(..5) == 0;
        let margin = |own: &mut Self, extent: usize| own.pick(&[1, 1, 1, 0, 2]).min((extent as i32 - 1) / 2);
        let margins: Vec<_> = self.extents.clone().into_iter().map(|extent| margin(self, extent)).collect();
        let mut terms = vec![self.pick(&["1", "t", "clock"]).to_owned()];
        for term in 0..self.rng.usize(2..4) {
            let source = sources[term % sources.len()];
            let window = match is_periodic {
                true => format!("roll({source}, {}, {})", self.rng.i32(-2..3), self.rng.usize(..self.extents.len())),
                false => {
                    let slice = |own: &mut Self, axis: usize| {
                        let shift = own.rng.i32(-margins[axis]..=margins[axis]);
                        format!("{}:n{axis} - {}", margins[axis] + shift, margins[axis] - shift)
                    };
                    format!("{source}[{}]", self.each_axis(slice))
                }
            };
            terms.push(format!("({window} * {})", 2 * term + 1));
        }
        let inside = self.each_axis(|_, axis| format!("{0}:n{axis} - {0}", margins[axis]));
        let target = if is_periodic { target.to_owned() } else { format!("{target}[{inside}]") };
        format!("{target} {} ({})\n", self.pick(&["=", "=", "=", "=", "+="]), terms.join(" + "))
    }

    fn coordinate(&mut self, axis: usize) -> String {
        match self.rng.u32(..12) {
            0 if self.is_faulty => format!("n{axis}"),
            0..6 => format!("(n{axis} / 2)"),
            6..9 => self.rng.usize(..2).to_string(),
            _ => format!("(n{axis} - 1)"),
        }
    }

    /// A face of a grid, so many cells from one end of `along`.
    fn face(&mut self, grid: &str, along: usize, is_low: bool, depth: usize) -> String {
        let at = if is_low { depth.to_string() } else { format!("n{along} - {}", depth + 1) };
        format!("{grid}[{}]", self.each_axis(|_, axis| if axis == along { at.clone() } else { ":".to_owned() }))
    }

    fn extra(&mut self) -> String {
        let (grid, other, axis) = (self.pick(&GRIDS), self.pick(&GRIDS), self.rng.usize(..self.extents.len()));
        let (cell, is_low) = (format!("{grid}[{}]", self.each_axis(Self::coordinate)), self.rng.bool());
        let [border, inner] = [0, 1].map(|depth| self.face(grid, axis, is_low, depth));
        let [far_border, far_inner] = [0, 1].map(|depth| self.face(grid, axis, !is_low, depth));
        match self.rng.u32(..24) {
            0..3 => format!("{cell} += (t + clock)\n"),
            3..6 => format!("trace[t] = {cell}\n"),
            6..8 => format!("if t < 3 {{\n{cell} -= 5\n}}\n"),
            8..10 => format!("{border} = t\n"),
            10..13 => format!("{border} = {inner}\n"),
            13..15 => format!("{border} = {far_inner}\n"),
            15 => format!("{border}, {far_border} = {inner}, {far_inner}\n"),
            16..18 => self.pick(&["clock += 3\n", "clock = (clock * 3 + t)\n"]).to_owned(),
            18 | 19 => format!("if ({cell} + t) % 4 == 0 {{\n{}\n}}\n", self.pick(&["break", "continue"])),
            20 => format!("clock += max({grid} - {other})\n"),
            21 => {
                format!("if t > 99 {{\n{grid}[{}] = 1\n}}\n", self.each_axis(|_, axis| format!("(n{axis} * 9999999)")))
            }
            _ => format!("{grid} = {other}\n"),
        }
    }
}
