//! Contractions are blocked, however they are spelt.

use super::{explain, fires};

#[test]
fn a_matrix_product_is_blocked() {
    let source = "m { export seq f(Double[n, k] a, Double[k, m] b) : Double[n, m] { return a @ b } }";
    assert!(fires("block-products", source));
    assert!(explain(source).contains("blocked like a matrix product"));
}
