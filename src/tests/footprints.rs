//! What the analysis says of random nests, against the cells that the interpreter touches in them.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;

use super::observed;
use crate::analysis::{Bounds, Footprint};
use crate::apt::visit::Access;
use crate::apt::*;
use crate::interp::{Observer, Touch};
use crate::passes::testing::compiled;

const SEEDS: u64 = 600;
/// Both extents of the array `o`, whose cells are watched.
const EXTENT: i64 = 40;

/// Writes the body of a stencil over `o`.
struct Generator {
    rng: Rng,
    /// The integers in scope, and those of them that may be assigned.
    names: Vec<String>,
    variables: Vec<String>,
}

impl Generator {
    fn pick<T: Clone>(&mut self, options: &[T]) -> T {
        options[self.rng.usize(..options.len())].clone()
    }

    fn name(&mut self) -> String {
        let names = self.names.clone();
        self.pick(&names)
    }

    fn number(&mut self, depth: u32) -> String {
        let Some(depth) = depth.checked_sub(1) else { return self.name() };
        let (a, b, small) = (self.number(depth), self.name(), self.rng.i32(1..5));
        match self.rng.u32(..17) {
            0..=2 => format!("({a} + {small})"),
            3 => format!("({a} - {small})"),
            4 | 5 => format!("({a} + {b})"),
            6 => format!("({b} - {a})"),
            7 => format!("({small} * {a})"),
            8 => format!("({a} * n + {b})"),
            9 => format!("({a} {} {small})", self.pick(&["/", "%", ">>", "&", "<<"])),
            10 => format!("{}({a}, {b})", self.pick(&["min", "max"])),
            11 => format!("({a} * {})", self.pick(&["quarter", "big"])),
            12 => format!("x[{a} & 7]"),
            13 => format!("({} ? {a} : {b})", self.condition(0)),
            14 => small.to_string(),
            _ => a,
        }
    }

    fn condition(&mut self, depth: u32) -> String {
        let (a, b) = (self.number(depth), self.number(depth));
        let test = format!("{a} {} {b}", self.pick(&["<", "<=", ">", ">=", "==", "!="]));
        match self.rng.u32(..8) {
            0 => format!("{test} && {}", self.condition(0)),
            1 => format!("{test} || {}", self.condition(0)),
            2 => format!("!({test})"),
            _ => test,
        }
    }

    /// Most accesses are kept in bounds by a guard, so that a subscript can wrap without a fault.
    fn access(&mut self) -> String {
        let mut subscript = |index: &str| match self.rng.u32(..5) {
            0 | 1 => format!("(0 + {index})"),
            2 => format!("({} + {index})", self.rng.i32(0..3)),
            _ => format!("(0 + {})", self.number(2)),
        };
        let (row, column) = (subscript("INDEX0"), subscript("INDEX1"));
        let access =
            if self.rng.bool() { format!("o[{row}][{column}] = 1") } else { format!("seen += o[{row}][{column}]") };
        let guard = format!("{row} >= 0 && {row} < {EXTENT} && {column} >= 0 && {column} < {EXTENT}");
        let may_leave = [&row, &column].iter().any(|own| own.contains(['-', '*', '<']) || own.contains('v'));
        if may_leave { format!("if {guard} {{ {access} }}") } else { access }
    }

    fn block(&mut self, depth: u32, in_loop: bool) -> String {
        let (names, variables) = (self.names.len(), self.variables.len());
        let lines: Vec<_> = (0..self.rng.u32(1..4)).map(|_| self.statement(depth, in_loop)).collect();
        self.names.truncate(names);
        self.variables.truncate(variables);
        lines.join("\n")
    }

    fn statement(&mut self, depth: u32, in_loop: bool) -> String {
        let new = format!("v{}", self.names.len());
        match self.rng.u32(..if depth == 0 { 7 } else { 11 }) {
            0 | 1 => {
                let value = self.number(1);
                self.names.push(new.clone());
                self.variables.push(new.clone());
                format!("var Int {new} = {value}")
            }
            2 if !self.variables.is_empty() => {
                let variables = self.variables.clone();
                format!("{} = {}", self.pick(&variables), self.number(1))
            }
            3 if in_loop => format!("if {} {{ {} }}", self.condition(1), self.pick(&["break", "continue"])),
            7 | 8 => format!(
                "if {} {{\n{}\n}} else {{\n{}\n}}",
                self.condition(1),
                self.block(depth - 1, in_loop),
                self.block(depth - 1, in_loop)
            ),
            9 | 10 => {
                let (first, end) =
                    (self.pick(&["0", "1", "INDEX0"]), self.pick(&["n", "3", "INDEX0", "INDEX1 + 1", "m"]));
                let counter = new.replace('v', "j");
                self.names.push(counter.clone());
                let body = self.block(depth - 1, true);
                self.names.pop();
                format!("for var Int {counter} = {first}; {counter} < {end}; {counter}++ {{\n{body}\n}}")
            }
            _ => self.access(),
        }
    }
}

fn program(seed: u64) -> String {
    let names = ["INDEX0", "INDEX1", "INDEX0", "INDEX1", "n", "m"].map(str::to_owned).to_vec();
    let mut generator = Generator { rng: Rng::with_seed(seed), names, variables: Vec::new() };
    let (body, rng) = (generator.block(2, false), &mut generator.rng);
    let mut size = |most: i32| format!("{}{}", rng.i32(1..most), if rng.bool() { " + arg_count()" } else { "" });
    let [rows, columns, n, m] = [7, 5, 4, 6].map(&mut size);
    format!(
        "m {{
        stencil f([[Int]] domain, [Int] x, Int n, Int m, Int big) : [[Int]] o {{
            var Int quarter = 1073741824
            var Int seen = domain[INDEX0][INDEX1]
            {body}
            if seen == 12345 {{ print({{seen}}) }}
        }}
        seq main() : Void {{
            var [[Int]] domain = init_List([{rows}, {columns}], 0)
            var [[Int]] o = init_List([{EXTENT}, {EXTENT}], 0)
            o = f<<<>>>(domain, [3, 0, 5, 1, 1, 7, 2, 4], {n}, {m}, 2147483647 - arg_count())
        }} }}"
    )
}

/// For each cell of `o`, the iterations that touch it, and whether they write.
#[derive(Default)]
struct Trace {
    point: Vec<i64>,
    cells: BTreeMap<[i64; 2], BTreeSet<(Vec<i64>, bool)>>,
}

impl Observer for Trace {
    fn enter(&mut self, _: &Nest, _: u64) {}

    fn start_iteration(&mut self, point: &[i64]) {
        self.point = point.to_vec();
    }

    fn leave(&mut self) {}

    fn touch(&mut self, Touch { name, cells, access, .. }: Touch) -> Result<(), String> {
        for cell in cells.filter(|_| name == "o").map(|cell| cell as i64) {
            self.cells
                .entry([cell / EXTENT, cell % EXTENT])
                .or_default()
                .insert((self.point.clone(), access != Access::Read));
        }
        Ok(())
    }
}

/// How often the analysis had something to say, so that one which always gives up fails too.
#[derive(Debug, Default)]
struct Tally {
    finished: u64,
    independent: u64,
    bounded_distances: u64,
    bounded_boxes: u64,
    must_writes: u64,
}

fn check(seed: u64, tally: &mut Tally) {
    let text = program(seed);
    let (mut program, sources) = compiled(&text, Some(if seed.is_multiple_of(2) { "coalesce" } else { "count-loops" }));
    let main = program.main.unwrap();
    let Some(position) = program[main].body.iter().position(|stmt| stmt.as_nest().is_some()) else { return };
    let (span, footprint) =
        (program[main].body[position].span, Footprint::of(program[main].body[position].as_nest().unwrap()));
    let Some(array) = footprint.arrays().find(|&array| program.data[array].name == "o") else { return };
    let of_kind = |writes: bool| footprint.to(array).filter(move |own| own.writes() == writes);

    // The program prints the boxes just before the nest: what may be read, what may be written, what must be.
    let may = [false, true].map(|writes| footprint.may_touch(of_kind(writes), span));
    let ends = |bounds: &[Bounds], dimension: usize| {
        let Bounds { first, last } = bounds.get(dimension).cloned().unwrap_or(Bounds { first: None, last: None });
        [first.unwrap_or(Expr::long(i64::MIN, span)), last.unwrap_or(Expr::long(i64::MAX, span))]
    };
    let boxes =
        may.iter().map(|bounds| vec![ends(bounds, 0), ends(bounds, 1)]).chain(footprint.must_write(array, span));
    let print = |bound| Stmt::new(StmtKind::Print { file: None, items: vec![Argument::Scalar(bound)] }, span);
    program[main].body.splice(position..position, boxes.flatten().flatten().map(print).collect::<Vec<_>>());
    let mut trace = Trace::default();
    let (0, printed) = observed(&program, &sources, &mut trace) else { return };
    let numbers: Vec<i64> = printed.lines().map(|line| line.parse().unwrap()).collect();
    let (may, must) = numbers.as_chunks::<2>().0.as_chunks::<2>().0.split_at(2);

    let distances = footprint.distances(of_kind(true), footprint.to(array));
    for (cell, touches) in &trace.cells {
        for (point, writes) in touches {
            let is_inside =
                may[usize::from(*writes)].iter().zip(cell).all(|([first, last], at)| (first..=last).contains(&at));
            assert!(is_inside, "seed {seed}: {cell:?} is outside of {may:?} in\n{text}");
            for (other, _) in touches.iter().filter(|_| *writes) {
                assert!(
                    other == point || footprint.is_carried(array),
                    "seed {seed}: {point:?} and {other:?} meet in\n{text}"
                );
                let found = point.iter().zip(other).map(|(from, to)| i128::from(to - from));
                let is_foreseen = distances
                    .as_ref()
                    .is_some_and(|all| all.iter().zip(found).all(|(&[low, high], own)| (low..=high).contains(&own)));
                assert!(is_foreseen, "seed {seed}: from {point:?} to {other:?} is not in {distances:?} in\n{text}");
            }
        }
    }
    for [rows, columns] in must {
        for cell in (rows[0]..=rows[1]).flat_map(|row| (columns[0]..=columns[1]).map(move |column| [row, column])) {
            let is_written = trace.cells.get(&cell).is_some_and(|touches| touches.iter().any(|(_, writes)| *writes));
            assert!(is_written, "seed {seed}: {cell:?} is not written in\n{text}");
        }
    }
    let writes = of_kind(true).next().is_some();
    tally.finished += 1;
    tally.independent += u64::from(writes && !footprint.is_carried(array));
    tally.bounded_distances +=
        u64::from(distances.is_some_and(|all| all.as_flattened().iter().all(|own| own.abs() < 16)));
    tally.bounded_boxes += u64::from(writes && may[1].as_flattened().iter().all(|bound| (-1000..1000).contains(bound)));
    tally.must_writes += u64::from(!must.is_empty());
}

#[test]
fn regions_and_dependences_hold_what_the_interpreter_touches() {
    let seeds = std::env::var("APTC_FOOTPRINT_SEEDS").map_or(SEEDS, |count| count.parse().unwrap());
    let mut tally = Tally::default();
    (0..seeds).for_each(|seed| check(seed, &mut tally));
    println!("{tally:?}");
    let Tally { finished, independent, bounded_distances, bounded_boxes, must_writes } = tally;
    let is_telling =
        [independent, bounded_distances, bounded_boxes, must_writes].iter().all(|&count| count > seeds / 25);
    assert!(finished > seeds / 2 && is_telling, "{tally:?}");
}

/// Whether iterations of a map with this body may meet in `o`, for a compiler that does not know `n` and `half`.
fn is_carried(body: &str) -> bool {
    let text = format!(
        "m {{ map f([Int] x, Int n, Int half) : [[Int]] o {{ var Int v = x[INDEX]\n {body} }}
        seq main() : Void {{
            var Int n = arg_count() & 1023
            var [Int] x = init_List([n])
            var [[Int]] o = init_List([n * n, n])
            o = f<<<>>>(x, arg_count() & 511, n)
            print({{o}})
        }} }}"
    );
    let (program, _) = compiled(&text, Some("parallelise"));
    let nest = program[program.main.unwrap()].body.iter().find_map(Stmt::as_nest);
    !nest.is_some_and(Nest::is_parallel)
}

#[test]
fn guards_triangles_and_symbolic_offsets_keep_iterations_apart() {
    for (apart, meeting) in [
        ("o[0 + INDEX][0] = o[INDEX + half][0] + v", "o[0 + INDEX][0] = o[INDEX + half - 1][0] + v"),
        ("if INDEX < n { o[0 + INDEX][0] = o[INDEX + n][0] }", "if INDEX <= n { o[0 + INDEX][0] = o[INDEX + n][0] }"),
        ("if INDEX > n { o[0 + INDEX][0] -= o[n][0] }", "if INDEX >= n { o[0 + INDEX][0] -= o[n][0] }"),
        ("if INDEX != n { o[0 + INDEX][0] = o[n][0] }", "if INDEX != n + 1 { o[0 + INDEX][0] = o[n][0] }"),
        (
            "if INDEX % 2 == 1 { o[0 + INDEX][0] = o[-1 + INDEX][0] }",
            "if INDEX % 2 == 1 { o[0 + INDEX][0] = o[2 + INDEX][0] }",
        ),
        (
            "for var Int j = 0; j < INDEX; j++ { o[j][INDEX] = o[0 + INDEX][j] }",
            "for var Int j = 0; j < INDEX + 2; j++ { o[j][INDEX] = o[0 + INDEX][j] }",
        ),
        (
            "for var Int j = 0; j < n; j++ { o[INDEX * n + j][0] = o[INDEX * n + n - 1 - j][0] }",
            "for var Int j = 0; j < n; j++ { o[INDEX * n + j][0] = o[INDEX * n + n - j][0] }",
        ),
    ] {
        assert!(!is_carried(apart), "{apart}");
        assert!(is_carried(meeting), "{meeting}");
    }
}
