//! Time loops are tiled, or at least swap their arrays, whatever else they hold.

use super::explain;
use super::spellings::{assert_same_results, program};

const SIZES: &[[u32; 3]] = &[[2, 1, 2], [3, 4, 3], [41, 5, 37]];

const DEFINITIONS: &str = "
    stencil step([[REAL]] u) : [[REAL]] o { o[INDEX0][INDEX1] = u[INDEX0 - 1][INDEX1] - u[INDEX0][INDEX1 + 1] }
    stencil around([[REAL]] u) : [[REAL]] o {
        var Int up = (INDEX0 - 1 + #u) % #u
        o[INDEX0][INDEX1] = u[up][INDEX1] - u[INDEX0][(INDEX1 + 1) % #u[0]]
    }";

fn assert_says(words: &str, spellings: &[&str]) {
    for code in spellings {
        let source = program(DEFINITIONS, code, "Long");
        let explanation = explain(&source);
        assert!(explanation.contains(words), "{code}\n{explanation}");
        assert_same_results(&source, SIZES);
    }
}

#[test]
fn borders_sources_levels_and_periods_are_tiled() {
    let spellings = [
        "for at in 0:k { c = step<<<>>>(c)  c[0] = c[1]  c[:, -1] = at }",
        "for at in 0:k { c = step<<<>>>(c)  c[n / 2, 1] += x[at]  z[at] = c[1, m / 2] }",
        "var old, next = c, c  for at in 0:k { next[1:] = c[:-1] - old[1:]  old = c  c = next }",
        "var u = [for i in 0:n, j in 0:m => c[i, j]]  for at in 0:k { u = around<<<>>>(u) }  c = u",
        "for at in 0:k { c = roll(c, 1, 0) - roll(c, -1, 1) }",
    ];
    assert_says("    tiled in time:", &spellings);
}

#[test]
fn a_test_of_convergence_costs_no_copy() {
    let by_loops = "var next = c  var change = 1L  var left = k
        while change > 0 and left > 0 {
            change = 0
            for i in 1:n { for j in 0:m { next[i, j] = c[i - 1, j]  change = max(change, abs(next[i, j] - c[i, j])) } }
            c = next  left--
        }";
    assert_says("is a swap of buffers", &[by_loops]);
    let by_slices = "for at in 0:k { var next = c  next[1:] = c[:-1]  var change = max(next - c)  c = next  if change == 0 { break } }";
    assert_says("only the border is copied", &[by_slices]);
}

#[test]
fn a_loop_in_a_step_may_grow_with_the_time() {
    assert_says(
        "tiled in time",
        &["for i in 0:n { for j in 0:m { for l in 0:i { c[i, j] = 3 * c[i, j] - c[l, j] } } }"],
    );
}

/// The update of `x` shares no array with that of `r`, but it reads `p`, as the last pattern does.
#[test]
fn conjugate_gradients_update_the_solution_with_the_direction() {
    let (x, r, sum, p) = ("x += a * p", "r -= a * q", "var e = sum(r ** 2)", "p = r + e * p");
    let by_loop = "for i in 0:n { x[i] = x[i] + p[i] * a }";
    for steps in [[x, r, sum, p], [r, x, sum, p], [r, sum, x, p], [by_loop, r, "var e = r @ r", p]] {
        let text = super::explain(&format!(
            "m {{ export seq step(inout Double[n] x, inout Double[n] r, inout Double[n] p, Double[n] q, Double a) : Void {{\n{}\n}} }}",
            steps.join("\n")
        ));
        let last = text.split_once("m.apt:5:").unwrap().1;
        assert!(last.lines().any(|line| line.trim().starts_with("fused with")), "{text}");
    }
}
