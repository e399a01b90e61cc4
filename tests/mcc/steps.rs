//! What the nets cost. `cargo test --test mcc steps -- --nocapture` shows the figures.

use fastrand::Rng;

use crate::net::Compiled;

const PRODUCTS: &str = include_str!("entries/products.apt");

/// What the published nets that were drawn by hand take.
const DRAWN_PRODUCT_STEPS: u64 = 118;
const DRAWN_MATRIX_STEPS: u64 = 7227;
const DRAWN_MATRIX_PLACES: usize = 5127;

fn show(what: &str, compiled: &Compiled, steps: u64) {
    println!("{what}: {steps} steps, {} places, {} transitions", compiled.net.m, compiled.net.n);
}

#[test]
fn a_product_beats_the_drawn_net() {
    let compiled = Compiled::new(PRODUCTS, "--entry times");
    for [x, y] in [[1135, 13864], [13864, 1135]] {
        let run = compiled.run(&[&[x], &[y]]);
        show(&format!("{x} x {y}"), &compiled, run.steps);
        assert_eq!(run.values, [15_735_640]);
        assert!(run.steps < DRAWN_PRODUCT_STEPS);
    }
}

#[test]
fn matrix_products_beat_the_drawn_net() {
    let mut rng = Rng::with_seed(4);
    let [first, second] = [(); 2].map(|()| [(); 25].map(|()| rng.i128(0..=10)));
    for entry in ["cells", "rows", "for_loops", "while_loop"] {
        let compiled = Compiled::new(PRODUCTS, &format!("--entry {entry} --shape a=5x5 --shape b=5x5"));
        for (what, a, b) in [("random", first, second), ("all 10", [10; 25], [10; 25])] {
            let cell = |cell: usize| (0..5).map(|k| a[cell / 5 * 5 + k] * b[k * 5 + cell % 5]).sum();
            let run = compiled.run(&[&a, &b]);
            show(&format!("5x5 by `{entry}`, {what}"), &compiled, run.steps);
            assert_eq!(run.values, (0..25).map(cell).collect::<Vec<i128>>());
            assert!(run.steps < DRAWN_MATRIX_STEPS && compiled.net.m < DRAWN_MATRIX_PLACES);
        }
    }
}

/// The steps of an expression for `x` of 4, 8, 16 and 31 bits, all set. `y` is 3.
fn steps_by_length(expression: &str) -> [u64; 4] {
    let compiled = Compiled::new(&format!("m {{ seq f(Int x, Int y) : Int {{ return {expression} }} }}"), "--entry f");
    let steps = [4, 8, 16, 31].map(|bits| compiled.run(&[&[(1 << bits) - 1], &[3]]).steps);
    println!("{expression}: {steps:?} steps, {} places, {} transitions", compiled.net.m, compiled.net.n);
    steps
}

#[test]
fn linear_operations_take_a_few_steps_whatever_the_value() {
    for expression in ["x", "x + y", "x - y", "1000 * x", "x / 10", "x >> 3", "x < y"] {
        assert!(steps_by_length(expression).iter().all(|&steps| steps <= 16), "{expression}");
    }
}

#[test]
fn the_others_take_steps_in_proportion_to_the_bits() {
    for (expression, per_bit) in [("x * x", 4), ("x / y", 25), ("x % y", 25), ("x ^ y", 1)] {
        let steps = steps_by_length(expression);
        assert!(steps[3] - steps[0] <= 27 * per_bit, "{expression}");
    }
}

#[test]
fn a_cell_costs_the_same_in_a_long_array() {
    let source = "m {
        map line([Int] x) : [Int] o { o[INDEX] = 3 * x[INDEX] + 1 }
        stencil grid([[Int]] x) : [[Int]] o { o[INDEX0][INDEX1] = 3 * x[INDEX0][INDEX1] + 1 }
    }";
    let [short, long, square] =
        [("line", "100", 100), ("line", "1000", 1000), ("grid", "30x30", 900)].map(|(entry, shape, cells)| {
            let (compiled, x) =
                (Compiled::new(source, &format!("--entry {entry} --shape x={shape}")), Vec::from_iter(0..cells));
            let run = compiled.run(&[&x]);
            show(&format!("3x + 1 on {shape} cells"), &compiled, run.steps);
            assert_eq!(run.values, x.iter().map(|x| 3 * x + 1).collect::<Vec<_>>());
            run.steps as f64 / cells as f64
        });
    assert!(long.max(square) < short * 1.1, "{short} {long} {square}");
}

#[test]
fn the_net_does_the_computing() {
    let counting = |rounds: u32| {
        let body = format!("var Int sum = 0 for var Int i = 0; i < {rounds}; i++ {{ sum += i * i }} return sum");
        let compiled = Compiled::new(&format!("m {{ seq f() : Int {{ {body} }} }}"), "--entry f");
        (compiled.run(&[]), compiled.net.n)
    };
    let [(short, small), (long, large)] = [10, 100].map(counting);
    assert_eq!([short.values, long.values], [[285], [328_350]]);
    assert!(long.steps > 9 * short.steps && large < small + 10);
}
