//! Each operation in each type, against Rust's own integers. `APTC_MCC_ROUNDS=100` tries more operands.

use fastrand::Rng;

use crate::net::Compiled;

#[derive(Clone, Copy)]
struct Type {
    name: &'static str,
    bits: u32,
    is_signed: bool,
}

const WORKING_TYPES: [Type; 4] = [
    Type { name: "Int", bits: 32, is_signed: true },
    Type { name: "UInt32", bits: 32, is_signed: false },
    Type { name: "Long", bits: 64, is_signed: true },
    Type { name: "UInt64", bits: 64, is_signed: false },
];
const NARROW_TYPES: [Type; 4] = [
    Type { name: "Int8", bits: 8, is_signed: true },
    Type { name: "UInt8", bits: 8, is_signed: false },
    Type { name: "Int16", bits: 16, is_signed: true },
    Type { name: "UInt16", bits: 16, is_signed: false },
];

impl Type {
    fn wrap(self, value: i128) -> i128 {
        let unused = 128 - self.bits;
        if self.is_signed { value << unused >> unused } else { value.rem_euclid(1 << self.bits) }
    }

    /// Of any length, and often next to a power of two, where digits carry.
    fn sample(self, rng: &mut Rng) -> i128 {
        let power = 1 << rng.u32(..=self.bits);
        let magnitude = match rng.u32(..4) {
            0 => power + rng.i128(-1..=1),
            1 => (1 << rng.choice([0, 16, 31, self.bits - 1]).unwrap()) - rng.i128(0..=1),
            _ => rng.i128(0..power),
        };
        self.wrap(if rng.u32(..3) == 0 { -magnitude } else { magnitude })
    }

    fn literal(self, value: i128) -> String {
        format!("Cast2{}({})", self.name, value as u64)
    }
}

/// How it is written, and what it gives for operands of so many bits before wrapping. `None` is a fault.
type Operation = (&'static str, fn(i128, i128, u32) -> Option<i128>);

fn count(count: i128, bits: u32) -> i128 {
    if (0..bits.into()).contains(&count) { count } else { bits.into() }
}

const OPERATIONS: &[Operation] = &[
    ("X + Y", |x, y, _| Some(x + y)),
    ("X - Y", |x, y, _| Some(x - y)),
    ("X * Y", |x, y, _| Some(x.wrapping_mul(y))),
    ("X / Y", |x, y, _| x.checked_div(y)),
    ("X % Y", |x, y, _| x.checked_rem(y)),
    ("X << Y", |x, y, bits| Some(x << count(y, bits))),
    ("X >> Y", |x, y, bits| Some(x >> count(y, bits))),
    ("X & Y", |x, y, _| Some(x & y)),
    ("X | Y", |x, y, _| Some(x | y)),
    ("X ^ Y", |x, y, _| Some(x ^ y)),
    ("min(X, Y)", |x, y, _| Some(x.min(y))),
    ("max(X, Y)", |x, y, _| Some(x.max(y))),
    ("abs(X) * 3 - ~Y", |x, y, _| Some(x.abs() * 3 - !y)),
    ("(X < Y) + 2 * (X == Y) + 4 * (X <= Y)", |x, y, _| Some([5, 6, 0][(x.cmp(&y) as i8 + 1) as usize])),
];

fn rounds() -> usize {
    std::env::var("APTC_MCC_ROUNDS").map_or(1, |rounds| rounds.parse().unwrap())
}

/// One net for all operations. An operand that is given is a constant in it.
fn compare(operands: Type, working: Type, constants: [Option<i128>; 2], pairs: usize, rng: &mut Rng) {
    // An overflow among literals alone would be an error, so they get a name.
    let declare = |(name, constant): (&str, Option<i128>)| {
        let value = constant.map_or(name.to_owned(), |constant| operands.literal(constant));
        format!("var {} own_{name} = {value}\n", operands.name)
    };
    let names = [("x", constants[0]), ("y", constants[1])].map(declare).concat();
    let cases =
        OPERATIONS.iter().enumerate().filter(|(_, (_, meaning))| meaning(1, constants[1].unwrap_or(1), 8).is_some());
    let case = |(number, (text, _)): (usize, &Operation)| {
        format!("if which == {number} {{ return {} }}\n", text.replace('X', "own_x").replace('Y', "own_y"))
    };
    let (name, cases): (_, String) = (operands.name, cases.map(case).collect());
    let source =
        format!("m {{\nseq f(Int which, {name} x, {name} y) : {} {{\n{names}{cases}return 0\n}}\n}}", working.name);
    let compiled = Compiled::new(&source, "--entry f");
    for (which, (text, meaning)) in (0..).zip(OPERATIONS) {
        for _ in 0..pairs {
            let [x, mut y] = constants.map(|constant| constant.unwrap_or_else(|| operands.sample(rng)));
            if constants[1].is_none() && rng.u32(..4) == 0 {
                y = if rng.bool() { operands.wrap(x + rng.i128(-1..=1)) } else { rng.i128(0..=working.bits.into()) };
            }
            if let Some(expected) = meaning(x, y, working.bits) {
                let found = compiled.run(&[&[which], &[x], &[y]]).values;
                assert_eq!(found, [working.wrap(expected)], "{text} for {x} and {y} in\n{source}");
            }
        }
    }
}

#[test]
fn two_inputs() {
    let mut rng = Rng::with_seed(1);
    WORKING_TYPES.into_iter().for_each(|ty| compare(ty, ty, [None; 2], 40 * rounds(), &mut rng));
    NARROW_TYPES.into_iter().for_each(|ty| compare(ty, WORKING_TYPES[0], [None; 2], 15 * rounds(), &mut rng));
}

#[test]
fn an_input_and_a_constant() {
    let mut rng = Rng::with_seed(2);
    for ty in WORKING_TYPES {
        let samples: Vec<_> = (0..6 * rounds()).map(|_| ty.sample(&mut rng)).collect();
        for constant in [1, 7, 31, 1_000_000_007, ty.wrap(-1), ty.wrap(1 << (ty.bits - 1))].into_iter().chain(samples) {
            compare(ty, ty, [None, Some(constant)], 8, &mut rng);
            compare(ty, ty, [Some(constant), None], 2, &mut rng);
        }
    }
}

#[test]
fn conversions() {
    let (mut rng, types) = (Rng::with_seed(3), [WORKING_TYPES, NARROW_TYPES].concat());
    for from in &types {
        let casts: Vec<_> = types.iter().map(|to| format!("Cast2Long(Cast2{}(x))", to.name)).collect();
        let source = format!("m {{ seq f({} x) : [Long] {{ return [{}] }} }}", from.name, casts.join(", "));
        let compiled = Compiled::new(&source, "--entry f");
        for x in (0..40 * rounds()).map(|_| from.sample(&mut rng)) {
            let expected: Vec<_> = types.iter().map(|to| (to.wrap(x) as i64).into()).collect();
            assert_eq!(compiled.run(&[&[x]]).values, expected, "{x} as {}", from.name);
        }
    }
}
