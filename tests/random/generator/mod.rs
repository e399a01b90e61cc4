//! Makes a valid program from a seed.
//!
//! Each statement has a line and each operation its brackets, which is all that the shrinker needs to know. A program
//! has one meaning: an outermost pattern holds at most one place that can fault, and reals that may be regrouped add up
//! exactly.

mod arrays;
mod calls;
mod chains;
mod expression;
mod faults;
mod library;
mod loop_nests;
mod pattern;
mod ranges;
mod reduction;
mod regions;
mod scatter;
mod scope;
mod statement;
mod subscript;
mod time_steps;
mod views;

use aptc_runtime::element::Element;
use fastrand::Rng;
use scope::{Array, Scalar, Scope};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Size {
    /// Small enough for a Sleptsov net.
    Tiny,
    /// A few vectors or warps long.
    Small,
    /// Worth threads and tiles.
    Large,
}

#[derive(Clone, Copy, PartialEq)]
enum Reals {
    None,
    /// Small whole numbers, NaN, infinities and signed zeros, whose sums are the same however they are grouped.
    Whole,
    /// Any, so the program needs `--strict-fp`.
    Any,
}

pub struct Program {
    pub text: String,
    pub size: Size,
}

struct Generator {
    rng: Rng,
    size: Size,
    reals: Reals,
    has_run_time_sizes: bool,
    /// Whether each outermost pattern may have a place that can fault.
    is_faulty: bool,
    /// Whether that place is still to come.
    wants_fault: bool,
    /// For each rank from 1, the extents of a typical array.
    shapes: [Vec<usize>; 3],
    declarations: Vec<String>,
    globals: Vec<Scalar>,
    global_arrays: Vec<Array>,
    /// Pure functions of two `Int` values.
    functions: Vec<String>,
    names: usize,
}

pub fn generate(seed: u64) -> Program {
    let mut generator = Generator::new(seed);
    let (rng, is_faulty) = (&mut generator.rng, generator.is_faulty);
    // Random statements seldom add up to the loops that real programs have, so those get seeds of their own.
    let function = match seed % 6 {
        4 => Some(time_steps::time_steps(rng, "work", is_faulty)),
        5 => Some(format!("seq work() : Void {{\n{}}}\n", loop_nests::loop_nests(rng, is_faulty))),
        _ => None,
    };
    if let Some(function) = function {
        return Program {
            text: format!("random {{\n{function}seq main() : Void {{\nwork()\n}}\n}}\n"),
            size: Size::Small,
        };
    }
    let main = generator.main();
    let flags = if generator.reals == Reals::Any { "// flags: --strict-fp\n" } else { "" };
    let declarations = generator.declarations.concat();
    let text = format!("{flags}random {{\n{declarations}seq main() : Int {{\n{main}}}\n}}\n");
    Program { text, size: generator.size }
}

impl Generator {
    fn new(seed: u64) -> Self {
        // Neighbouring seeds would otherwise begin alike.
        let mut rng = Rng::with_seed(seed).fork();
        let size = match rng.u32(..100) {
            0..45 => Size::Tiny,
            45..95 => Size::Small,
            _ => Size::Large,
        };
        #[expect(clippy::single_range_in_vec_init, reason = "a shape of rank 1 has one range of extents")]
        let ranges: [&[_]; 3] = match size {
            Size::Tiny => [&[3..9], &[2..5, 2..5], &[1..4, 2..4, 2..4]],
            Size::Small => [&[9..700], &[3..40, 3..70], &[2..8, 3..9, 3..40]],
            Size::Large => [&[66_000..90_000], &[130..200, 500..560], &[50..56, 18..22, 74..80]],
        };
        let is_for_nets = size == Size::Tiny && rng.u32(..4) > 0;
        let reals =
            if is_for_nets { Reals::None } else { [Reals::None, Reals::Whole, Reals::Any][rng.usize(..4).min(2)] };
        let is_faulty = rng.u32(..5) == 0;
        Self {
            shapes: ranges.map(|ranges| ranges.iter().map(|range| rng.usize(range.clone())).collect()),
            has_run_time_sizes: !is_for_nets && rng.bool(),
            is_faulty,
            wants_fault: is_faulty,
            rng,
            size,
            reals,
            declarations: Vec::new(),
            globals: Vec::new(),
            global_arrays: Vec::new(),
            functions: Vec::new(),
            names: 0,
        }
    }

    fn main(&mut self) -> String {
        let mut text = self.sizes();
        if self.one_in(5) {
            let global = Scalar { name: self.name("g"), element: self.element(), is_writable: true };
            let value = self.value(&Scope::default(), global.element, 0);
            self.declarations.push(format!("var {} {} = {value}\n", global.element, global.name));
            self.globals.push(global);
        }
        if self.one_in(4) {
            self.function();
        }
        let mut scope = Scope { scalars: self.globals.clone(), ..Scope::default() };
        text += &self.input(&mut scope, None, None);
        for _ in 0..self.rng.usize(1..=if self.size == Size::Large { 2 } else { 3 }) {
            text += &self.step(&mut scope, 2);
        }
        // What is not shown is a temporary, which the optimiser may fuse away.
        for (age, array) in scope.arrays.iter().rev().enumerate() {
            if age == 0 || scope.rewritten.contains(&array.place) || self.one_in(4) {
                text += &self.show(array);
            }
        }
        for scalar in &scope.scalars {
            text += &self.show_scalar(scalar);
        }
        text + &format!("return {}\n", if self.one_in(10) { 7 } else { 0 })
    }

    /// Declares the typical extents as `n1_0`, `n2_0`, `n2_1` and so on.
    fn sizes(&mut self) -> String {
        let mut text = String::new();
        for (shape, rank) in self.shapes.clone().iter().zip(1..) {
            for (axis, extent) in shape.iter().enumerate() {
                text += &match self.has_run_time_sizes && !self.one_in(5) {
                    true => format!("var Int n{rank}_{axis} = ({extent} + arg_count())\n"),
                    false => format!("const n{rank}_{axis} = {extent}\n"),
                };
            }
        }
        text
    }

    /// `print` has six digits, so reals go to a file.
    fn show(&mut self, array: &Array) -> String {
        match array.element.is_real() {
            true => format!("write(\"{}.{}.npy\", {{{}}})\n", self.name("out"), array.element, array.place),
            false => format!("print({{{}}})\n", array.place),
        }
    }

    fn show_scalar(&mut self, Scalar { name, element, .. }: &Scalar) -> String {
        if !element.is_real() {
            return format!("print({{{name}}})\n");
        }
        let array = Array { place: self.name("shown"), element: *element, extents: vec![1], is_writable: false };
        format!("var [{element}] {} = [{name}]\n", array.place) + &self.show(&array)
    }

    fn function(&mut self) {
        let name = self.name("f");
        let parameter = |name: &str| Scalar { name: name.to_owned(), element: Element::Int, is_writable: false };
        let mut scope = Scope { scalars: vec![parameter("p"), parameter("q")], is_pure: true, ..Scope::default() };
        // It may be called anywhere, so it can afford no loop.
        scope.repeats = self.work_limit();
        let (test, wanted_fault) = (self.condition(&scope, 1), self.wants_fault);
        let early = self.value(&scope, Element::Int, 2);
        // With a second place that may fault, iterations could fail at either, and a target may report any of them.
        let next = if self.wants_fault == wanted_fault { &early } else { "(q + p)" };
        let body = match self.size != Size::Large && self.one_in(3) {
            true => format!("if (p & 3) == 0 {{\nreturn {early}\n}}\nreturn (q + {name}((p - 1), {next}))\n"),
            false => {
                let before = self.scalar_statement(&mut scope, 1);
                format!("if {test} {{\nreturn {early}\n}}\n{before}return {}\n", self.value(&scope, Element::Int, 2))
            }
        };
        self.declarations.push(format!("seq {name}(Int p, Int q) : Int {{\n{body}}}\n"));
        self.functions.push(name);
        // Any pattern may call it, so none can have a place of its own.
        self.is_faulty &= self.wants_fault;
    }

    /// How often the innermost statement may run.
    fn work_limit(&self) -> usize {
        match self.size {
            Size::Tiny => 150,
            Size::Small => 20_000,
            Size::Large => 600_000,
        }
    }

    fn affords(&self, scope: &Scope, repeats: usize) -> bool {
        scope.repeats.max(1) * repeats <= self.work_limit()
    }

    fn element(&mut self) -> Element {
        use Element::*;
        match self.rng.u32(..10) {
            0..5 if self.reals != Reals::None => self.pick(&[Float, Double]),
            0..7 => Int,
            _ => self.pick(&[Bool, Char, Int8, Int16, Long, Long, UInt8, UInt16, UInt32, UInt64]),
        }
    }

    /// Whether to make this the place that may fault.
    fn takes_risk(&mut self) -> bool {
        let risks = self.wants_fault && self.rng.bool();
        self.wants_fault &= !risks;
        risks
    }

    /// A number, which perhaps only the run knows.
    fn count(&mut self, scope: &Scope, number: usize) -> String {
        match self.has_run_time_sizes && !scope.is_pure && self.rng.bool() {
            true => format!("({number} + arg_count())"),
            false => number.to_string(),
        }
    }

    fn name(&mut self, stem: &str) -> String {
        self.names += 1;
        format!("{stem}{}", self.names)
    }

    fn one_in(&mut self, chances: u32) -> bool {
        self.rng.u32(..chances) == 0
    }

    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())].clone()
    }

    /// The newest more often than not, since that makes chains.
    fn pick_recent<'a, T: Clone + 'a>(&mut self, choices: impl IntoIterator<Item = &'a T>) -> Option<T> {
        let choices: Vec<_> = choices.into_iter().collect();
        let newest = *choices.last()?;
        Some(if self.rng.bool() { newest } else { self.pick(&choices) }.clone())
    }
}
