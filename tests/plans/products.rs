//! Contractions are blocked, however they are spelt.

use super::spellings::{assert_same_results, program};
use super::support::process::{aptc, run};
use super::{explain, fires};

/// Empty, too small to block, with partial panels, deeper than one block, and taller than one.
const SIZES: &[[u32; 3]] = &[[0, 5, 5], [5, 0, 5], [3, 2, 1], [13, 19, 21], [7, 300, 9], [101, 5, 17]];

const DEFINITIONS: &str = "
    reduction inner([REAL] u, [[REAL]] v, Int j) : REAL s { s += u[INDEX] * v[INDEX][j] }
    stencil by_reduction([[REAL]] a, [[REAL]] b) : [[REAL]] c {
        var REAL s = 0
        s = inner<<<>>>(a[INDEX0], b, INDEX1)
        c[INDEX0][INDEX1] = s
    }
    stencil in_target([[REAL]] a, [[REAL]] b) : [[REAL]] c {
        c[INDEX0][INDEX1] = 0
        for var Int k = 0; k < #b; k++ { c[INDEX0][INDEX1] += a[INDEX0][k] * b[k][INDEX1] }
    }
    stencil lower([[REAL]] a) : [[REAL]] t {
        if INDEX1 <= INDEX0 { t[INDEX0][INDEX1] += a[INDEX0] @ a[INDEX1] }
    }
    stencil flat([REAL] a, [REAL] b, Int depth, Int width) : [[REAL]] c {
        var REAL s = 0
        for var Int k = 0; k < depth; k++ { s += a[INDEX0 * depth + k] * b[k * width + INDEX1] }
        c[INDEX0][INDEX1] = s
    }";

fn assert_blocked(element: &str, spellings: &[&str]) {
    for code in spellings {
        let source = program(DEFINITIONS, code, element);
        assert!(fires("block-products", &source), "{code}\n{}", explain(&source));
        assert_same_results(&source, SIZES);
    }
}

#[test]
fn plain_products() {
    assert_blocked(
        "Float",
        &[
            "c = 2 * (a @ b) + c",
            "c = by_reduction<<<>>>(a, b)",
            "c = in_target<<<>>>(a, b)",
            "c = flat<<<>>>(ravel(a), ravel(b), k, m)",
            "c = transpose(transpose(b) @ transpose(a))",
            "c = sum(a[:, :, newaxis] * b, 1)",
        ],
    );
}

#[test]
fn loops_in_any_order() {
    assert_blocked(
        "Double",
        &[
            "for i in 0:n { for j in 0:m { for l in 0:k { c[i, j] += a[i, l] * b[l, j] } } }",
            "for i in 0:n { for l in 0:k { for j in 0:m { c[i, j] += a[i, l] * b[l, j] } } }",
            "for l in 0:k { c -= outer(a[:, l], b[l]) }",
            "for j in 0:m { c[:, j] = a @ b[:, j] }",
        ],
    );
    assert_blocked("Int", &["for i in 0:n { c[i] = 0  for l in 0:k { c[i] += a[i, l] * b[l] } }"]);
}

#[test]
fn triangles() {
    assert_blocked(
        "Double",
        &[
            "t = lower<<<>>>(a)",
            "for i in 0:n { t[i, :i] = a[:i] @ a[i] }",
            "for i in 0:n { t[i, i:] += a[i:] @ a[i] }",
            "t = [for i in 0:n => s[i + 1:, i] @ s[i + 1:]]",
            "for i in 0:n { for j in 0:n { for l in 0:n { if l <= j and l > i - 9 { t[i, j] += s[i, l] * s[l, j] } } } }",
        ],
    );
    assert_blocked("Float", &["t = [for i in 0:n, j in 0:n => s[i, :min(i, j) + 1] @ s[j, :min(i, j) + 1]]"]);
}

#[test]
fn batches_convolutions_and_other_formulas() {
    assert_blocked(
        "Float",
        &[
            "c = sum([for p in 0:2 => (a + p) @ b], 0)",
            "var w = [for p in 0:2, q in 0:k, o in 0:m => b[q, o] + p]
             if n > 1 { c[1:] = [for i in 0:n - 1, o in 0:m => sum(a[i:i + 2] * w[:, :, o])] }",
            "c = [for i in 0:n, j in 0:m => sum((a[i] - b[:, j]) ** 2)]",
            "if k > 0 { c = [for i in 0:n, j in 0:m => min(a[i] + b[:, j])] }",
            "z[:] = sum((a @ b) ** 2 > 9 ? 1 : 0)",
            "var p = (a + 2i * a[::-1]) @ (b - 1i * b[::-1])  c = real(p) + 3 * imag(p)",
        ],
    );
}

#[test]
fn a_matrix_times_its_transpose_is_summed_once_for_both_halves() {
    for code in ["t = a @ transpose(a) + s", "t = eye(n) == 1 ? 1 : transpose(s) @ s"] {
        let source = program("", code, "Double");
        assert!(explain(&source).contains("one half only"), "{code}");
        assert_same_results(&source, SIZES);
    }
}

#[test]
fn a_subscript_out_of_bounds_faults_where_it_did() {
    let source = program(DEFINITIONS, "c = flat<<<>>>(ravel(a), ravel(b), k, n > 9 ? m + 1 : m)", "Double");
    assert_same_results(&source, &[[9, 19, 21], [13, 19, 21]]);
}

#[test]
fn the_librarys_factorisations_are_right_across_their_blocks() {
    let source = r#"m { seq main() : Void {
        for n in [1, 31, 32, 33, 70, 270] {
            var r = uniform(1, [n, n]) + 1i * uniform(2, [n, n]) - (0.5 + 0.5i)
            var a = r @ conj(transpose(r)) + eye(n)
            var l, x = cholesky(a), solve(r, a)
            assert(max(abs(l @ conj(transpose(l)) - a)) < 1e-11 and all(triu(l, 1) == 0), "cholesky")
            assert(max(abs(r @ x - a)) < 1e-9, "solve")
        }
    } }"#;
    let directory = tempfile::tempdir().unwrap();
    std::fs::write(directory.path().join("m.apt"), source).unwrap();
    run(aptc(directory.path()).args(["run", "m.apt"])).unwrap().success().unwrap();
}
