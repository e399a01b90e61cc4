//! Long sums of `Float` keep their digits on the compiled targets, however they are nested.

mod support;

use support::process::{aptc, run};

/// Added in order as a `Float`, half as many of these terms are already off by over 1e-3.
const TERMS: u32 = 400_000;
const TERM: f32 = 0.1;

const PATTERNS: &str = "
    reduction total([Float] x) : Float s { s += x[INDEX] }
    reduction dot([Float] x, [Float] y) : Float s { s += x[INDEX] * y[INDEX] }
    reduction doubles([Float] x) : Float s { s += 1.0 * x[INDEX] }
    reduction down([[Float]] m, Int column) : Float s { s += m[INDEX][column] }
    reduction of_rows([[Float]] m) : Float s { s = total<<<>>>(m[INDEX]) }
    reduction looped([[Float]] m) : Float s { for var Int j = 0; j < #m[0]; j++ { s += m[INDEX][j] } }
    map rows([[Float]] m) : [Float] o { o[INDEX] = total<<<>>>(m[INDEX]) }
    map columns([[Float]] m) : [Float] o { o[INDEX] = down<<<>>>(m, INDEX) }
    map bins([Float] x) : [Float] o { o[INDEX % 2] += x[INDEX] }
    map one_cell([Float] x) : [Float] o { o[1] += x[INDEX] }
    map bins_of_rows([[Float]] m) : [[Float]] o { o[INDEX] = bins<<<>>>(m[INDEX]) }
    scan running([Float] x) : [Float] s { s += x[INDEX] }
    reduction falls([Float] x) : Int count { count += x[INDEX + 1] < x[INDEX] }";

/// Statements that leave a sum in `s`, and what share of all terms that has.
const CASES: &[(&str, f64)] = &[
    ("s = total<<<>>>(x)", 1.0),
    ("var [Float] ones = init_List([n], 1)\n s = dot<<<>>>(x, ones)", 1.0),
    ("s = doubles<<<>>>(x)", 1.0),
    ("s = of_rows<<<>>>(wide)", 1.0),
    ("s = of_rows<<<>>>(tall)", 1.0),
    ("s = looped<<<>>>(wide)", 1.0),
    ("o = rows<<<>>>(wide)\n s = o[1]", 0.5),
    ("o = columns<<<>>>(tall)\n s = o[1]", 0.5),
    ("o = bins<<<>>>(x)\n s = o[1]", 0.5),
    ("o = one_cell<<<>>>(x)\n s = o[1]", 1.0),
    ("var [Float] many = init_List([40 * n], 0)\n many = bins<<<>>>(x)\n s = many[1]", 0.5),
    ("var [[Float]] each = init_List([2, 2], 0)\n each = bins_of_rows<<<>>>(wide)\n s = each[1][1]", 0.25),
    (
        "var [Float] y = x\n y = running<<<>>>(x)\n var Int down = 0\n down = falls<<<>>>(y)\n s = down > 0 ? 0 : y[n - 1]",
        1.0,
    ),
];

fn check(size: &str, flags: &str) {
    let case = |(statements, _): &(&str, f64)| {
        format!(
            "{{ var Float s = 0\n var [Float] o = init_List([2], 0)\n {statements}\n print({{Cast2Long(s * 1000.0)}}) }}\n"
        )
    };
    let source = format!(
        "sums {{ {PATTERNS}
        seq main() : Void {{
            var Int n = {size}
            var [Float] x = init_List([n], {TERM}f)
            var [[Float]] wide = init_List([2, n / 2], {TERM}f)
            var [[Float]] tall = init_List([n / 2, 2], {TERM}f)
            {}
        }} }}",
        CASES.iter().map(case).collect::<String>()
    );
    let directory = tempfile::tempdir().unwrap();
    std::fs::write(directory.path().join("sums.apt"), source).unwrap();
    let output =
        run(aptc(directory.path()).args(["run", "sums.apt"]).args(flags.split(' '))).unwrap().success().unwrap();
    assert_eq!(output.lines().count(), CASES.len());
    for ((statements, share), line) in CASES.iter().zip(output.lines()) {
        let (found, exact) = (line.parse::<f64>().unwrap() / 1000.0, f64::from(TERMS) * f64::from(TERM) * share);
        assert!((found / exact - 1.0).abs() < 1e-5, "{found} is not {exact} after `{statements}`");
    }
}

#[test]
fn on_the_cpu() {
    check(&TERMS.to_string(), "--threads 3");
}

#[test]
fn with_run_time_sizes() {
    check(&format!("{TERMS} + arg_count()"), "--threads 2");
}

#[test]
fn without_the_optimiser() {
    check(&TERMS.to_string(), "-O0");
}

#[test]
fn on_the_gpu() {
    check(&TERMS.to_string(), "--target ptx --device sim");
}
