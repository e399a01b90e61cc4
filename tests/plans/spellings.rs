//! Puts a piece of code into a program that runs it at several sizes, which the compiler does not know.

use super::support::process::{aptc, run};

/// `code` has `a` (n by k), `b` (k by m), `s` (n by n), `x` (k) and `y` (n) to read, and `c` (n by m), `t` (n by n) and
/// `z` (k) to change. `REAL` is their type. All hold small integers, so that sums are exact in any grouping.
pub fn program(definitions: &str, code: &str, element: &str) -> String {
    let source = format!(
        "m {{
        {definitions}
        seq table(Int n, Int m, Int seed) : REAL[n, m] {{
            return [for i in 0:n, j in 0:m => Cast2REAL((i * 7 + j * seed + i * j) % 9 - 4)]
        }}
        seq checksum(REAL[n, m] x) : Double {{
            return sum([for i in 0:n, j in 0:m => 1.0 * x[i, j] * ((i * 31 + j * 17) % 101 + 1)])
        }}
        seq work(REAL[n, k] a, REAL[k, m] b, REAL[n, n] s, REAL[k] x, REAL[n] y, inout REAL[n, m] c,
            inout REAL[n, n] t, inout REAL[k] z) : Void {{
            // Being recursive, it is not inlined, and so not fused with what makes its arguments.
            if arg_count() > 99 {{ work(a, b, s, x, y, c, t, z) }}
            {code}
        }}
        seq main() : Void {{
            for at in 0:arg_count():3 {{
                var n, k, m = Cast2Int(arg(at)), Cast2Int(arg(at + 1)), Cast2Int(arg(at + 2))
                var c, t, z = table(n, m, 2), table(n, n, 4), table(1, k, 5)
                work(table(n, k, 3), table(k, m, 5), table(n, n, 1), table(1, k, 7)[0], table(1, n, 8)[0], c, t, z[0])
                print({{checksum(c)}} \" \" {{checksum(t)}} \" \" {{checksum(z)}})
            }}
        }} }}"
    );
    source.replace("REAL", element)
}

/// Holds the compiled program and the checking mode against the interpreter, which runs the source as it is.
pub fn assert_same_results(source: &str, sizes: &[[u32; 3]]) {
    let directory = tempfile::tempdir().unwrap();
    std::fs::write(directory.path().join("m.apt"), source).unwrap();
    let outcome = |flags: &[&str]| {
        let sizes = sizes.as_flattened().iter().map(u32::to_string);
        let outcome = run(aptc(directory.path()).args(["run", "m.apt"]).args(flags).arg("--").args(sizes)).unwrap();
        (outcome.stdout, outcome.stderr)
    };
    let expected = outcome(&["--target", "interp"]);
    assert!(!expected.0.is_empty(), "{}\n{source}", expected.1);
    for flags in [&["--threads", "3"][..], &["--target", "interp", "-O2", "--check-schedule"]] {
        assert_eq!(outcome(flags), expected, "{flags:?}\n{source}");
    }
}
