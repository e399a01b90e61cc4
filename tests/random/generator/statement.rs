//! Sequential statements, in `main` and in the bodies of patterns.

use super::scope::{Array, Scalar, Scope};
use super::{Generator, Reals, Size};

impl Generator {
    /// A statement, with the declarations that it needs, which most likely calls a pattern.
    pub(super) fn step(&mut self, scope: &mut Scope, depth: u32) -> String {
        let affordable = scope.arrays.iter().filter(|array| self.affords(scope, array.cells()));
        let affordable: Vec<_> = affordable.cloned().collect();
        let Some(model) = self.pick_recent(&affordable) else { return self.scalar_statement(scope, depth) };
        let inner = depth.saturating_sub(1);
        match self.rng.u32(..76) {
            47.. => self.array_step(scope, &model, inner),
            0..5 => self.derive(scope, &model, inner),
            5..9 => match self.pick_recent(affordable.iter().filter(|array| array.is_writable)) {
                Some(target) => self.rewrite(scope, &target, inner),
                None => self.derive(scope, &model, inner),
            },
            9..13 => self.reduce(scope, &model, inner),
            13..15 | 29..32 => self.scatter(scope, &model),
            15..18 | 28 | 32 => self.pipeline(scope, &model),
            18..21 if self.affords(scope, 2 * model.cells()) => self.time_loop(scope, &model),
            21 if !scope.is_pure && self.size != Size::Large => self.product(scope),
            22 if !scope.is_pure => self.input(scope, None, None) + &self.derive(scope, &model, inner),
            23..25 if depth > 0 => self.control(scope, |generator, scope| generator.step(scope, inner)),
            25 if !scope.is_pure => self.through_function(scope, &model),
            26 => self.for_each(scope, &model) + &self.derive(scope, &model, inner),
            27 if !scope.is_pure && model.rank() == 1 => self.strips(scope, &model),
            33..36 => self.accumulators(scope, &model),
            36 if !scope.is_pure && self.size != Size::Large => self.triangle(scope),
            37 => self.halves(scope, &model),
            38 if self.affords(scope, 2 * model.cells()) => self.table(scope, &model),
            39..41 if self.has_run_time_sizes => self.dormant(scope, inner),
            41..44 if self.is_faulty && !scope.is_pure => self.neighbouring_faults(scope, &model),
            41 if !scope.is_pure => self.through_function(scope, &model),
            42 if model.rank() == 1 && !scope.is_pure => self.strips(scope, &model),
            43 | 45 if self.affords(scope, 2 * model.cells()) => self.time_loop(scope, &model),
            44 if self.reals != Reals::None => self.real_product(scope, &model),
            _ => self.scalar_statement(scope, inner) + &self.derive(scope, &model, inner),
        }
    }

    pub(super) fn scalar_statement(&mut self, scope: &mut Scope, depth: u32) -> String {
        let variable = self.pick_recent(scope.scalars.iter().filter(|scalar| scalar.is_writable));
        let array = self.pick_recent(scope.arrays.iter().filter(|array| array.is_writable));
        match (self.rng.u32(..10), variable, array) {
            (0..3, Some(variable), _) if depth > 0 => self.control(scope, |generator, scope| {
                generator.scalar_statement(scope, depth - 1) + &generator.update(scope, &variable.name, &variable)
            }),
            (3..5, Some(variable), _) => self.update(scope, &variable.name, &variable),
            (5..7, _, Some(array)) => {
                let cell = self.any_cell(scope, &array);
                format!("{cell} = {}\n", self.value(scope, array.element, 1))
            }
            (8, ..) if !scope.positions.is_empty() => self.cursors(scope),
            (7, ..) if self.size == Size::Tiny && (!scope.is_pure || self.one_in(4)) => {
                format!("print(\"at \" {{{}}})\n", self.integer(scope, 1))
            }
            _ => self.declare_scalar(scope).0,
        }
    }

    pub(super) fn declare_scalar(&mut self, scope: &mut Scope) -> (String, Scalar) {
        let scalar = Scalar { name: self.name("v"), element: self.element(), is_writable: true };
        let text = format!("var {} {} = {}\n", scalar.element, scalar.name, self.value(scope, scalar.element, 1));
        scope.scalars.push(scalar.clone());
        (text, scalar)
    }

    fn update(&mut self, scope: &Scope, place: &str, variable: &Scalar) -> String {
        let value = self.value(scope, variable.element, 2);
        format!("{place} {} {value}\n", self.pick(&["=", "+=", "+=", "-="]))
    }

    /// A branch or a loop around what `body` makes.
    pub(super) fn control(
        &mut self,
        scope: &mut Scope,
        mut body: impl FnMut(&mut Self, &mut Scope) -> String,
    ) -> String {
        let rounds = self.rng.usize(..5);
        let largest = scope.arrays.iter().map(Array::cells).max().filter(|_| !scope.is_pure).unwrap_or(1);
        let is_loop = self.rng.bool() && self.affords(scope, rounds * largest);
        let (mut inside, counter) = (scope.repeated(if is_loop { rounds.max(1) } else { 1 }), self.name("i"));
        scope.rewritten.extend(scope.arrays.last().map(|array| array.place.clone()));
        if !is_loop {
            let test = self.condition(scope, 1);
            let text = format!("if {test} {{\n{}}}\n", body(self, &mut inside.clone()));
            return match self.rng.u32(..4) {
                0 => format!("{text}else {{\n{}}}\n", body(self, &mut inside)),
                1 => format!("{text}else if {} {{\n{}}}\n", self.condition(scope, 0), body(self, &mut inside)),
                _ => text,
            };
        }
        let limit = match self.one_in(3) {
            true => format!("min({rounds}, Cast2Int({} & 7))", self.integer(scope, 0)),
            false => rounds.to_string(),
        };
        inside.add_index(&counter);
        let jump = match self.one_in(4) {
            true => format!("if {} {{\n{}\n}}\n", self.condition(&inside, 0), self.pick(&["break", "continue"])),
            false => String::new(),
        };
        let body = body(self, &mut inside);
        let (i, body) = (counter, if self.rng.bool() { jump + &body } else { body + &jump });
        match self.rng.u32(..8) {
            6 => format!("for {i} in 0:{limit} {{\n{body}}}\n"),
            7 => format!("for {i} in {limit}:0:-2 {{\n{body}}}\n"),
            0 => format!("var Int {i} = 0\nwhile {i} < {limit} {{ {i}++\n{body}}}\n"),
            1 => format!("for var Int {i} = {limit}; {i} > 0; {i}-- {{\n{body}}}\n"),
            2 => format!("for var Int {i} = 1; {i} <= {limit}; {i} += 2 {{\n{body}}}\n"),
            _ => format!("for var Int {i} = 0; {i} < {limit}; {i}++ {{\n{body}}}\n"),
        }
    }

    fn for_each(&mut self, scope: &mut Scope, array: &Array) -> String {
        let (mut text, total) = self.declare_scalar(scope);
        let (mut inside, mut part) = (scope.repeated(array.cells()), array.clone());
        while part.rank() > 0 {
            let whole = part.place.clone();
            part = part.row("0").renamed(&self.name("e"), part.is_writable);
            text += &format!("for var {} {} in {whole} {{\n", part.type_name(), part.place);
        }
        let cell = Scalar { name: part.place, element: part.element, is_writable: false };
        inside.scalars.push(cell.clone());
        let changed = if array.is_writable && self.rng.bool() { &cell } else { &total };
        text + &self.update(&inside, &changed.name, changed) + &"}\n".repeat(array.rank())
    }

    /// Declares an array of a typical shape and gives it varied contents.
    pub(super) fn input(
        &mut self,
        scope: &mut Scope,
        shape: Option<[(&str, usize); 2]>,
        like: Option<&Array>,
    ) -> String {
        let rank = self.pick(&[1, 1, 1, 2, 2, 2, 3]);
        let typical = (0..rank).map(|axis| {
            let more = if self.one_in(6) { self.rng.usize(1..3) } else { 0 };
            (format!("(n{rank}_{axis} + {more})"), self.shapes[rank - 1][axis] + more)
        });
        let (texts, extents): (Vec<_>, _) = match shape {
            Some(shape) => shape.iter().map(|&(text, extent)| (text.to_owned(), extent)).unzip(),
            None => typical.unzip(),
        };
        let element = like.map_or_else(|| self.element(), |like| like.element);
        let array = Array { place: self.name("a"), element, extents, is_writable: true };
        let by_pattern = self.rng.bool();
        let indices: Vec<_> =
            (0..array.rank()).map(|axis| format!("{}{axis}", if by_pattern { "INDEX" } else { "k" })).collect();
        let terms = indices.iter().map(|index| format!("({index} * ({index} + {}))", self.rng.u32(1..40)));
        let terms = terms.collect::<Vec<_>>().join(" + ");
        let mut value = format!("(((({terms}) & 65535) % {}) - {})", self.pick(&[7, 13, 23]), self.pick(&[0, 3, 8]));
        if element.is_real() && self.reals == Reals::Any {
            value = format!("({value} * 0.37)");
        }
        let cell = |name: &str| format!("{name}[{}] = {value}\n", indices.join("]["));
        let mut text = String::new();
        match self.one_in(5) {
            true => self.declare_global(&array),
            false => text += &array.declare(&texts, ""),
        }
        if by_pattern {
            let name = self.name("fill");
            self.declarations.push(format!("stencil {name}() : {} o {{\n{}}}\n", array.type_name(), cell("o")));
            text += &format!("{} = {name}<<<>>>()\n", array.place);
        } else {
            for (axis, k) in indices.iter().enumerate() {
                text += &format!("for var Int {k} = 0; {k} < {}; {k}++ {{\n", array.extent(axis));
            }
            text += &(cell(&array.place) + &"}\n".repeat(array.rank()));
        }
        if element.is_real() && self.one_in(3) {
            for _ in 0..self.rng.usize(1..4) {
                let subscripts: Vec<_> = array.extents.iter().map(|&end| self.rng.usize(..end).to_string()).collect();
                text += &format!("{} = {}\n", array.cell(&subscripts).place, self.special_real(element));
            }
        }
        scope.arrays.push(array);
        text
    }

    fn declare_global(&mut self, array: &Array) {
        let extents: Vec<_> = array.extents.iter().map(|&extent| self.count(&Scope::default(), extent)).collect();
        self.declarations.push(array.declare(&extents, ""));
        self.global_arrays.push(array.clone());
    }

    /// Declares an array, as a rule with the shape of `model`.
    pub(super) fn declare_array(&mut self, scope: &Scope, model: &Array, keeps_type: bool) -> (String, Array) {
        let element = if keeps_type || self.rng.bool() { model.element } else { self.element() };
        let array = Array { element, ..model.renamed(&self.name("a"), true) };
        let fill = if self.one_in(3) { format!(", {}", self.value(scope, element, 0)) } else { String::new() };
        (array.declare_like(model, &fill), array)
    }

    /// Makes a new array from those at hand.
    fn derive(&mut self, scope: &mut Scope, model: &Array, depth: u32) -> String {
        let mut model = model.clone();
        if model.rank() > 1 && self.one_in(4) {
            model.extents.pop();
        }
        let (mut text, target) = self.declare_array(scope, &model, false);
        text += &self.produce(scope, &target, depth);
        scope.arrays.push(target);
        text
    }

    /// Writes an array or a row that may also be read.
    fn rewrite(&mut self, scope: &mut Scope, whole: &Array, depth: u32) -> String {
        scope.rewritten.push(whole.place.clone());
        let mut target = whole.clone();
        if target.rank() > 1 && self.one_in(3) {
            target = self.fixed_row(scope, whole);
        }
        let twin = self.pick_recent(scope.arrays.iter().filter(|other| other.is_like(&target)));
        match twin.filter(|_| self.one_in(4)) {
            Some(twin) => format!("{} = {}\n", target.place, twin.place),
            None => self.produce(scope, &target, depth),
        }
    }

    /// A row whose subscript is the same wherever it is written.
    pub(super) fn fixed_row(&mut self, scope: &Scope, array: &Array) -> Array {
        let counter = self.pick_recent(scope.scalars.iter().filter(|scalar| scalar.name.starts_with('i')));
        array.row(&match counter {
            Some(counter) => format!("({} % {})", counter.name, array.extent(0)),
            None => self.rng.usize(..array.extents[0].min(3)).to_string(),
        })
    }

    /// Hands an array to a sequential function that returns another.
    fn through_function(&mut self, scope: &mut Scope, argument: &Array) -> String {
        let (name, parameter) = (self.name("make"), argument.renamed("given", false));
        let (scalars, arrays) = (self.globals.clone(), vec![parameter.clone()]);
        let mut inside = Scope { scalars, arrays, repeats: scope.repeats, ..Scope::default() };
        let (declaration, result) = self.declare_array(&inside, &parameter, false);
        let mut body = declaration + &self.scalar_statement(&mut inside, 1);
        // The global may be the argument too.
        if let Some(global) = self.rng.choice(self.global_arrays.clone()).filter(|_| !self.one_in(3)) {
            body += &format!("{} = {}\n", self.any_cell(&inside, &global), self.value(&inside, global.element, 1));
        }
        body += &self.produce(&inside, &result, 0);
        let (from, to) = (parameter.type_name(), result.type_name());
        self.declarations.push(format!("seq {name}({from} given) : {to} {{\n{body}return {}\n}}\n", result.place));
        let kept = result.renamed(&self.name("a"), true);
        let text = format!("var {to} {} = {name}({})\n", kept.place, argument.place);
        scope.arrays.push(kept);
        text
    }
}
