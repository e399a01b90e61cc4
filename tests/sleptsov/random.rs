//! Random nets, as MCC text.

use std::fmt::Write as _;

use fastrand::Rng;

/// Pairs of a place and a value.
type Slots = Vec<(usize, i64)>;

#[derive(Default)]
struct Column {
    inputs: Slots,
    outputs: Slots,
}

/// With the slots of each column in any order, and the empty ones anywhere.
fn text(rng: &mut Rng, mut columns: Vec<Column>, marking: &[u64]) -> String {
    let rows = columns.iter().map(|one| one.inputs.len().max(one.outputs.len())).fold(1, usize::max) + rng.usize(..2);
    for slots in columns.iter_mut().flat_map(|one| [&mut one.inputs, &mut one.outputs]) {
        slots.resize(rows, (0, 0));
        rng.shuffle(slots);
    }
    let mut text = format!("{} {} {rows}\n", marking.len(), columns.len());
    for matrix in 0..4 {
        for (row, column) in (0..rows).flat_map(|row| columns.iter().map(move |column| (row, column))) {
            let (place, value) = if matrix < 2 { column.inputs[row] } else { column.outputs[row] };
            write!(text, "{} ", if matrix % 2 == 0 { place as i64 } else { value }).unwrap();
        }
    }
    marking.iter().for_each(|tokens| write!(text, "{tokens} ").unwrap());
    text
}

fn weight(rng: &mut Rng) -> i64 {
    match rng.u32(..40) {
        0 => rng.i64(1..1 << 40),
        1..10 => rng.i64(2..8),
        _ => 1,
    }
}

pub fn tokens(rng: &mut Rng) -> u64 {
    match rng.u32(..40) {
        0 => i64::MAX as u64 - rng.u64(..100),
        1 => rng.u64(..1 << 50),
        2..20 => rng.u64(..200),
        _ => rng.u64(..2),
    }
}

/// Arcs without any plan. Now and then a column is wider than a warp, or has no regular input.
fn soup(rng: &mut Rng) -> String {
    let places = if rng.u32(..8) == 0 { rng.usize(40..80) } else { rng.usize(1..12) };
    let column = |rng: &mut Rng| {
        let mut all: Vec<_> = (0..places).collect();
        rng.shuffle(&mut all);
        let regular = if rng.u32(..30) == 0 { 0 } else { rng.usize(1..3) };
        let mut inputs: Slots = all.into_iter().take(regular).map(|place| (place, weight(rng))).collect();
        inputs.extend((0..rng.usize(..3)).map(|_| (rng.usize(..places), -rng.i64(1..4))));
        let outputs = if rng.u32(..20) == 0 { places } else { rng.usize(..4) };
        Column { inputs, outputs: (0..outputs).map(|_| (rng.usize(..places), weight(rng))).collect() }
    };
    let columns = (0..rng.usize(1..=2 * places)).map(|_| column(rng)).collect();
    let marking: Vec<_> = (0..places).map(|_| tokens(rng)).collect();
    text(rng, columns, &marking)
}

/// The first places of a [`program`].
pub const REGISTERS: usize = 6;

/// A counter machine that runs long. Each state moves whole registers, and leaves by the first of its exits that is open.
pub fn program(rng: &mut Rng, states: usize) -> String {
    let mut columns = Vec::new();
    for state in 0..states {
        let (active, register) = ((REGISTERS + state, -1), |rng: &mut Rng| rng.usize(..REGISTERS));
        if rng.bool() {
            let (from, other) = (register(rng), |rng: &mut Rng, from| (from + rng.usize(1..REGISTERS)) % REGISTERS);
            let mut inputs = vec![active, (from, weight(rng))];
            inputs.extend((rng.u32(..4) == 0).then(|| (other(rng, from), weight(rng))));
            let outputs = (0..rng.usize(1..3)).map(|_| (other(rng, from), rng.i64(1..3))).collect();
            columns.push(Column { inputs, outputs });
        }
        for exits_left in (0..rng.usize(1..4)).rev() {
            let onward = if exits_left == 0 { 1 } else { rng.usize(1..states) };
            let mut inputs = vec![active, (REGISTERS + (state + onward) % states, 1)];
            inputs.extend((exits_left > 0).then(|| (register(rng), if rng.bool() { -1 } else { weight(rng) })));
            let mut outputs = vec![(REGISTERS + state, 1)];
            outputs.extend(rng.bool().then(|| (register(rng), rng.i64(1..4))));
            columns.push(Column { inputs, outputs });
        }
    }
    let marking: Vec<_> = (0..REGISTERS).map(|_| rng.u64(..50)).chain((0..states).map(|at| (at > 0).into())).collect();
    text(rng, columns, &marking)
}

/// Writes a counter machine with nested loops, state by state.
struct Nest<'r> {
    rng: &'r mut Rng,
    columns: Vec<Column>,
    marking: Vec<u64>,
    /// The place of the state that is being written. It rests at one token.
    state: usize,
}

impl Nest<'_> {
    fn place(&mut self, tokens: u64) -> usize {
        self.marking.push(tokens);
        self.marking.len() - 1
    }

    fn rule(&mut self, mut inputs: Slots, outputs: Slots) {
        inputs.push((self.state, -1));
        self.columns.push(Column { inputs, outputs });
    }

    fn exit(&mut self, to: usize, mut inputs: Slots, mut outputs: Slots) {
        inputs.push((to, 1));
        outputs.push((self.state, 1));
        self.rule(inputs, outputs);
    }

    fn go_on(&mut self, outputs: Slots) {
        let next = self.place(1);
        self.exit(next, Vec::new(), outputs);
        self.state = next;
    }

    /// Adds `from / unit` to `to`, and keeps `from`.
    fn add(&mut self, from: usize, unit: i64, to: usize) {
        let spare = self.place(0);
        self.rule(vec![(from, unit)], vec![(spare, unit), (to, 1)]);
        self.go_on(Vec::new());
        self.rule(vec![(spare, 1)], vec![(from, 1)]);
        self.go_on(Vec::new());
    }

    fn block(&mut self, depth: u32, counters: &[usize]) {
        (0..self.rng.usize(1..3)).for_each(|_| self.statement(depth, counters));
    }

    fn statement(&mut self, depth: u32, counters: &[usize]) {
        let register = self.rng.usize(..REGISTERS);
        let known = self.rng.choice(counters).copied().filter(|_| self.rng.bool());
        let other = known.unwrap_or((register + self.rng.usize(1..REGISTERS)) % REGISTERS);
        let (unit, amount) = ([1, 1, 1, 2, 3, 7][self.rng.usize(..6)], self.rng.i64(1..30));
        match self.rng.u32(..if depth == 0 { 7 } else { 14 }) {
            0..3 => self.go_on(vec![(register, unit)]),
            3 | 4 => self.add(other, unit, register),
            5 => {
                let mut inputs = vec![(register, unit)];
                inputs.extend((self.rng.u32(..3) == 0).then_some((other, 1)));
                let outputs = Vec::from_iter(self.rng.bool().then_some(((register + 1) % REGISTERS, 1)));
                self.rule(inputs, outputs);
                self.go_on(Vec::new());
            }
            6 | 7 => {
                let [inside, after] = [(); 2].map(|()| self.place(1));
                let test = if self.rng.u32(..3) == 0 { -1 } else { amount };
                let given_back = Vec::from_iter((test > 0 && self.rng.bool()).then_some((other, test)));
                self.exit(inside, vec![(other, test)], given_back);
                self.exit(after, Vec::new(), Vec::new());
                self.state = inside;
                self.block(depth.saturating_sub(1), counters);
                self.exit(after, Vec::new(), Vec::new());
                self.state = after;
            }
            _ => self.repeat(depth - 1, counters, other, unit, amount),
        }
    }

    /// A loop that counts down by `unit`, from a constant or from `other`.
    fn repeat(&mut self, depth: u32, counters: &[usize], other: usize, unit: i64, amount: i64) {
        let [counter, inside, after] = [0, 1, 1].map(|tokens| self.place(tokens));
        if self.rng.bool() {
            self.go_on(vec![(counter, amount * unit)])
        } else {
            self.add(other, 1, counter)
        }
        let head = self.state;
        self.exit(inside, vec![(counter, unit)], Vec::new());
        self.rule(vec![(counter, 1)], Vec::new());
        self.exit(after, Vec::new(), Vec::new());
        self.state = inside;
        self.block(depth, &[counters, &[counter]].concat());
        self.exit(head, Vec::new(), Vec::new());
        self.state = after;
    }
}

/// Loops in loops, with counts that are constant or vary, and with branches, sums and quotients in them.
pub fn loops(seed: u64) -> String {
    let mut rng = Rng::with_seed(seed);
    let marking = (0..REGISTERS).map(|_| rng.u64(..60)).chain([0]).collect();
    let mut nest = Nest { rng: &mut rng, columns: Vec::new(), marking, state: REGISTERS };
    let (depth, rounds) = (nest.rng.u32(..4), nest.rng.i64(20..400));
    nest.repeat(depth, &[], 0, 1, rounds);
    let Nest { columns, marking, .. } = nest;
    text(&mut rng, columns, &marking)
}

pub fn net(seed: u64) -> String {
    let mut rng = Rng::with_seed(seed);
    let states = rng.usize(2..12);
    if seed.is_multiple_of(2) { soup(&mut rng) } else { program(&mut rng, states) }
}
