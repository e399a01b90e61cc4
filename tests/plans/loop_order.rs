//! Loops get the order and the tiles that the caches want, whichever they were written in.

use super::spellings::{assert_same_results, program};
use super::{explain, fires};

/// Empty, smaller than a tile, and with several tiles or chunks.
const SIZES: &[[u32; 3]] = &[[0, 5, 5], [5, 0, 5], [3, 2, 1], [13, 19, 21], [135, 530, 3]];

const DEFINITIONS: &str = "
    reduction down([[REAL]] x, Int j) : REAL s { s += x[INDEX][j] }
    map sums([[REAL]] x) : [REAL] o { o[INDEX] = down<<<>>>(x, INDEX) }
    stencil flipped([[REAL]] x) : [[REAL]] o { o[INDEX1][INDEX0] = 2 * x[INDEX1][INDEX0] }
    map recurrences([[REAL]] x) : [REAL] o {
        var [REAL] p = init_List([#x + 1])
        for var Int i = 0; i < #x; i++ { p[i + 1] = (x[i][INDEX] + p[i]) / (x[i][INDEX] > 0 ? 1 : -1) }
        for var Int i = #x - 1; i >= 0; i-- { p[i] = p[i + 1] - p[i] }
        o[INDEX] = p[0]
    }";

fn assert_fires(pass: &str, element: &str, spellings: &[&str]) {
    for code in spellings {
        let source = program(DEFINITIONS, code, element);
        assert!(fires(pass, &source), "{code}\n{}", explain(&source));
        assert_same_results(&source, SIZES);
    }
}

#[test]
fn reductions_down_columns_go_along_rows() {
    let spellings = [
        "z = sum(a, 0)",
        "z = y @ a + x",
        "z = sums<<<>>>(a)",
        "for i in 0:n { z += y[i] * a[i] }",
        "for j in 0:k { for i in 0:n { z[j] += a[i, j] } }",
        "if n > 0 { z = argmax(a, 0) }",
        "z = [for j in 0:k => sum((a[:, j] - sum(a[:, j])) * y)]",
    ];
    assert_fires("tile-reductions", "Float", &spellings);
}

#[test]
fn two_products_with_one_matrix_read_it_once() {
    for code in ["z = transpose(a) @ (a @ x)", "z = y @ a  c[:, 0] = a @ x", "t += outer(y, y)  c[:, 0] = y @ t"] {
        let source = program("", code, "Double");
        assert!(explain(&source).contains("the matrix is read once"), "{code}\n{}", explain(&source));
        assert_same_results(&source, SIZES);
    }
}

#[test]
fn iterations_share_a_long_stream() {
    let source = program("", "z = [for j in 0:k => sum(y > x[j] ? y : 0)]", "Double");
    assert!(fires("tile-reductions", &source));
    assert_same_results(&source, SIZES);
}

#[test]
fn the_innermost_loop_goes_along_rows() {
    let spellings = [
        "t = flipped<<<>>>(s)",
        "for j in 0:m { for i in 0:n { c[i, j] += y[i] } }",
        "for j in 1:m { c[:, j] += c[:, j - 1] }",
    ];
    assert_fires("interchange", "Double", &spellings);
}

#[test]
fn transposes_are_tiled() {
    let spellings =
        ["t = transpose(s)", "t += s * transpose(s)", "for i in 0:n { for j in 0:n { t[j, i] = s[i, j] } }"];
    assert_fires("tile-transposes", "Double", &spellings);
}

#[test]
fn reductions_of_rows_fuse_with_the_maps_around_them() {
    let spellings = [
        "var d = a - sum(a, 1)[:, newaxis]  z = sum(d * sum(d * d, 1)[:, newaxis], 0)",
        "var u = s * y  var w = sum(u, 1)  t = u - w[:, newaxis]",
    ];
    assert_fires("fuse-rows", "Double", &spellings);
}

#[test]
fn recurrences_run_side_by_side() {
    let source = program(DEFINITIONS, "z = recurrences<<<>>>(a)", "Double");
    assert!(explain(&source).contains("with their arrays interleaved"), "{}", explain(&source));
    assert_same_results(&source, SIZES);
}
