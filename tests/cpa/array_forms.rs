//! Filters that are written with slices, views, comprehensions and loops over ranges.

use super::stencils::assert_refused;
use super::{cpa_with, json};

const CROSS: &str = "[[0,1,0],[2,0,3],[0,4,0]]";
const CROSS_OF_SLICES: &str = "u[:-2, 1:-1] + 2 * u[1:-1, :-2] + 3 * u[1:-1, 2:] + 4 * u[2:, 1:-1]";

/// Has the simulator check the program for `functions` against weights that are written out.
#[track_caller]
fn assert_filter(functions: &str, options: &str, rows: &str) {
    let outcome = cpa_with(&[("m.apt", &format!("m {{ {functions} }}"))], &format!("m.apt --nodes 0 --json {options}"));
    assert_eq!(outcome.status, 0, "{functions}\n{}", outcome.stderr);
    let answer = json(outcome);
    let lines: Vec<_> = answer["instructions"].as_array().unwrap().iter().map(|it| it.as_str().unwrap()).collect();
    let checked = cpa_with(&[("program", &lines.concat())], &format!("--filter {rows} --program program"));
    assert_eq!(checked.status, 0, "{functions}\n{}", checked.stderr);
}

/// `body` has the picture `u` and its copy `out`, both of `n` by `m` pixels, and the weights of the cross in `w`.
fn in_main(shape: &str, body: &str) -> String {
    format!(
        "seq work(Float[n, m] u, inout Float[n, m] out) : Void {{ var w = {CROSS} {body} }} \
         seq main() : Void {{ {shape} var out = u work(u, out) write(arg(1), {{out}}) }}"
    )
}

const SHAPES: [&str; 2] = ["var [[Float]] u = read(arg(0))", "var Float[20, 30] u u = read(arg(0))"];

#[test]
fn every_spelling_gives_the_same_filter() {
    let bodies = [
        &format!("out[1:-1, 1:-1] = {CROSS_OF_SLICES}"),
        &format!("out[1:n - 1, 1:m - 1] = {}", CROSS_OF_SLICES.replace('u', "out")),
        &format!("var inner = {CROSS_OF_SLICES} out[1:-1, 1:-1] = inner out[:, 0] = out[:, 1] out[0, :] = 0"),
        &format!(
            "out = 5 * u out = 1 * u out[0] = out[1] out[:, -1] = out[:, -2] out[1:-1, 1:-1] = {}",
            CROSS_OF_SLICES.replace('u', "out")
        ),
        &format!("assert(n > 2 and m > 2) out[1:-1, 1:-1] = {CROSS_OF_SLICES}"),
        "out = 0 * u for i in 0:3 { for j in 0:3 { out[1:-1, 1:-1] += w[i, j] * u[i:n - 2 + i, j:m - 2 + j] } }",
        "for i in 1:n - 1 { for j in 1:m - 1 { out[i, j] = sum(w * u[i - 1:i + 2, j - 1:j + 2]) } }",
        "for i in 1:n - 1 { out[i, 1:-1] = u[i - 1, 1:-1] + 2 * u[i, :-2] + 3 * u[i, 2:] + 4 * u[i + 1, 1:-1] }",
        "out = [for i in 0:n, j in 0:m => sum([for a in 0:3, b in 0:3 => w[a, b] * padded(u, 0)[i + a - 1, j + b - 1]])]",
        "var k = 2 * w - w out[1:-1, 1:-1] = [for i in 1:n - 1, j in 1:m - 1 => sum(k * u[i - 1:i + 2, j - 1:j + 2])]",
    ];
    for shape in SHAPES {
        bodies.iter().for_each(|body| assert_filter(&in_main(shape, body), "", CROSS));
    }
}

#[test]
fn a_function_that_nothing_calls_stands_for_itself() {
    let in_place = format!("seq f(inout Float[n, m] u) : Void {{ u[1:-1, 1:-1] = {CROSS_OF_SLICES} }}");
    assert_filter(&in_place, "", CROSS);
    assert_filter(&format!("export {in_place}"), "", CROSS);
    // A result has its own subscripts, and its first pixel is where the input's is.
    let smaller = "seq g(Float[n, m] u) : Float[n, m - 1] { return u[:, 1:] - 2 * u[:, :-1] }";
    let by_index = "stencil g(Float[n, m] u) : Float[n, m - 1] o { o[INDEX0, INDEX1] = u[INDEX0, INDEX1 + 1] - 2 * u[INDEX0, INDEX1] }";
    for functions in [smaller, by_index] {
        assert_filter(functions, "", "[[0,-2,1]]");
        assert_filter(&format!("{in_place} {functions}"), "--stencil g", "[[0,-2,1]]");
    }
    assert_filter(&format!("{smaller} seq twice([[Float]] u) : [[Float]] {{ return g(g(u)) }}"), "", "[[0,0,4,-4,1]]");
}

#[test]
fn several_results_are_several_kernels() {
    let by_slices = "seq f(Float[n, m] u) : ([[Float]], [[Float]]) { var a = u[:, 1:] - u[:, :-1] var b = u[1:] + u[:-1] return a, b }";
    let by_index = "stencil f(Float[n, m] u) : (Float[n, m] a, Float[n, m] b) { \
        a[INDEX0, INDEX1] = u[INDEX0, INDEX1 + 1] - u[INDEX0, INDEX1] b[INDEX0, INDEX1] = u[INDEX0 + 1, INDEX1] + u[INDEX0, INDEX1] }";
    for functions in [by_slices, by_index] {
        assert_filter(functions, "", r#"{"A":[[0,-1,1]],"B":[[0],[1],[1]]}"#);
    }
}

#[test]
fn the_rest_is_refused_where_it_stands() {
    let cases = [
        ("out[1:] = «sqrt(u[1:] - u[:-1])»", "the square root"),
        ("out = «u * u»", "a product of pixels"),
        ("out = «u / sum(u)»", "a weight that depends"),
        ("out[«u != 0»] = 0", "for equality"),
        ("out = «u[::-1]» + u", "the indices in their order"),
        ("«out[::2] = 2 * u[::2]»", "the indices in their order"),
        ("«out[:5] = 2 * u[:5]»", "a part of a picture"),
        ("«out[10, :] = 2 * u[10, :]»", "a part of a picture"),
        ("«out[18:20] = 2 * u[:2]»", "a part of a picture"),
        ("«out[:n / 2] = 2 * u[:n / 2]»", "a part of a picture"),
        ("«out[:5] = twice<<<>>>(u[:5])»", "a part of a picture"),
        ("«for i in 0:n { for j in 0:min(i, m) { out[i, j] = 2 * u[i, j] } }»", "a part of a picture"),
        ("for i in 1:n { for j in 0:m { «out[i, j] = out[i - 1, j] + u[i, j]» } }", "more than one pixel"),
        ("var s = 0f «for i in 0:n { for j in 0:m { s += u[i, j] out[i, j] = s } }»", "depend on one another"),
        ("«for i in 0:n { for j in 0:m { if j == 0 { break } out[i, j] = u[i, j] } }»", "depend on one another"),
        ("for step in 0:«Cast2Int(arg(2))» { out[1:] += out[:-1] }", "a number of rounds"),
        ("out = 2 * u «out[10, 10] = 0» out = out + u", "other work on the result"),
        ("out = 2 * u «out[5:-5] = 0»", "other work on the result"),
        ("out = twice(u) «out[10, :] = 0» out = out + u", "between two"),
    ];
    let twice = "stencil twice(Float[n, m] p) : Float[n, m] o { o[INDEX0, INDEX1] = 2 * p[INDEX0, INDEX1] }";
    for shape in SHAPES {
        for (body, message) in cases {
            assert_eq!(assert_refused(&format!("m {{ {twice} {} }}", in_main(shape, body)), message), "A601");
        }
    }
}
