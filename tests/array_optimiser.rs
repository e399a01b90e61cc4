//! That array expressions keep no temporary, copy or check that they do not need, however they are spelt.

mod support;

use support::process::{aptc, run};

/// Runs `command` on a function of arrays whose sizes only the run knows.
fn on_body(body: &str, command: &[&str]) -> String {
    let source = format!(
        "m {{
        map doubled(Double[n] x) : Double[n] y {{ y[INDEX] = 2 * x[INDEX] }}
        reduction inner(Double[n] x, Double[n] y) : Double s {{ s += x[INDEX] * y[INDEX] }}
        seq scaled(Double[n] x, Double k) : Double[n] {{ return k * x }}
        seq add_to(inout Double[n] x, Double[n] y) : Void {{ x += y }}
        export seq f(inout Double[n] y, Double[n] x, Double[n] z, inout Double[n, n] a, inout Double[n, n] b,
            Double[n, n] c, Int steps) : Void {{
        {body}
        }} }}"
    );
    let directory = tempfile::tempdir().unwrap();
    std::fs::write(directory.path().join("m.apt"), source).unwrap();
    run(aptc(directory.path()).args(command).args(["m.apt", "--arch", "x86-64-v4"])).unwrap().success().unwrap()
}

fn optimised(body: &str) -> String {
    on_body(body, &["dump", "--stage", "opt", "--before", "block-products"])
}

#[test]
fn nothing_is_allocated_that_fusion_can_avoid() {
    for body in [
        "y = 2 * (a @ x) + z",
        "var t = a @ x  var u = 2 * t  y = u + z",
        "y = [for i in 0:n => 2 * dot(a[i], x) + z[i]]",
        "y = doubled(sum(a * x, 1)) + z",
        "y = scaled(x + z, 3) - scaled(z, 2)",
        "var t = exp(x[:-1])  y[1:] = t * t",
        "y[0] = inner(doubled(x), x + z)",
        "y[0] = norm(x[::2] - z[::2]) + max(abs(a[:, 0]))",
        "add_to(a[:, 1], a[:, 0])",
        "a[1:, 1:] -= outer(a[1:, 0], a[0, 1:])",
        "y[y < 0] = 0",
        "b = transpose(a) + roll(c, 1, 0) + flip(c)",
    ] {
        let dump = optimised(body);
        assert!(!dump.contains("= array [") && !dump.contains("Copy "), "{body}\n{dump}");
    }
}

#[test]
fn named_sizes_leave_no_checks_or_minima_inside() {
    for body in [
        "y = x + z",
        "y = doubled(x)",
        "for i in 0:n { y[i] = x[i] + a[i, i] }",
        "y[0] = inner(x, z) + inner(a[0], b[:, 0])",
        "a = b @ c",
    ] {
        let dump = optimised(body);
        let (_, nests) = dump.split_once("Nest ").unwrap();
        assert!(!nests.contains("check_") && !nests.contains("min("), "{body}\n{dump}");
    }
}

#[test]
fn explain_lists_what_remains() {
    for (body, remark) in [
        ("y[1:] += y[:-1]", "a temporary of shape ? remains"),
        ("a = a @ b", "a temporary of shape ?x? remains"),
        ("y = x", "a copy from `x` to `y` remains"),
    ] {
        let explanation = on_body(body, &["explain"]);
        assert!(explanation.contains(remark), "{explanation}");
    }
    assert!(!on_body("a = b @ c + transpose(c)", &["explain"]).contains("remains"));
}

#[test]
fn the_new_forms_get_the_old_optimisations() {
    let relax = "a[1:-1, 1:-1] = b[:-2, 1:-1] + b[2:, 1:-1]  b[1:-1, 1:-1] = a[1:-1, :-2] + a[1:-1, 2:]";
    for (body, remark) in [
        ("a = 2 * (b @ c) + a".to_owned(), "blocked like a matrix product"),
        ("a = [for i in 0:n, j in 0:n => sum(b[i] * c[:, j])]".to_owned(), "blocked like a matrix product"),
        ("for i in 0:n { for j in 0:n { a[i, j] = dot(b[i], c[j]) } }".to_owned(), "blocked like a matrix product"),
        (format!("for t in 0:steps {{ {relax} }}"), "tiled in time"),
        (format!("for var t = 0; t < steps; t++ {{ {relax} }}"), "tiled in time"),
        ("for t in 0:steps { y[1:-1] = y[:-2] + y[2:] }".to_owned(), "tiled in time"),
    ] {
        let explanation = on_body(&body, &["explain"]);
        assert!(explanation.contains(remark), "{explanation}");
    }
}

#[test]
fn borders_leave_the_interior_plain() {
    for body in [
        "y = wrap(x)[-1:n - 1] + reflect(x)[2:n + 2]",
        "y = [for i in 0:n => nearest(x)[i - 1] + padded(x, 0)[i + 1]]",
        "y = [for i in 0:n => sum([for k in -15:16 => wrap(x)[i + k]])]",
        "for i in 0:n { y[i] = x[max(i - 1, 0)] + (i + 1 < n ? x[i + 1] : 0) }",
        "y = roll(x, 1) - roll(x, -2)",
        "y[0] = sum(x * wrap(x)[1:n + 1])",
    ] {
        let dump = on_body(body, &["dump", "--stage", "opt", "--before", "schedule"]);
        // Only the interior keeps its name.
        let mut lines = dump
            .lines()
            .skip_while(|line| !(line.starts_with("    Nest") && line.ends_with(')') && line.contains(") (")));
        assert!(lines.next().is_some(), "{body}\n{dump}");
        let interior: String = lines.take_while(|line| line.starts_with("      ")).collect();
        assert!(
            interior.contains("x[") && ["?", "min(", "max(", "%"].iter().all(|sign| !interior.contains(sign)),
            "{body}\n{dump}"
        );
    }
}

#[test]
fn a_range_loop_is_parallel_only_if_that_changes_no_value() {
    for (body, is_parallel) in [
        ("for i in 0:n { y[i] = x[i] * 2 }", true),
        ("for i in n - 1:-1:-2 { y[i] += 1 }", true),
        ("for i in 0:n { for j in 0:i { a[i, j] = a[j, i] } }", true),
        ("var top = -INF  for i in 0:n { top = max(top, x[i]) }  y[0] = top", true),
        ("for i in 1:n { y[i] += y[i - 1] }", false),
        ("var s = 0.0  for i in 0:n { s += x[i] }  y[0] = s", false),
    ] {
        let explanation = on_body(body, &["explain"]);
        assert_eq!(explanation.contains("on all threads"), is_parallel, "{explanation}");
        assert_eq!(explanation.contains("the loop runs in order"), !is_parallel, "{explanation}");
    }
}
