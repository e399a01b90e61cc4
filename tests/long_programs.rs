//! Long programs give the interpreter's results, and the code for them grows no faster than it has to.

mod support;

use support::compare;
use support::gpu::Program;

fn numbered(count: usize, part: impl Fn(usize) -> String) -> String {
    (0..count).map(part).collect()
}

#[track_caller]
fn assert_agrees(program: &Program, targets: &[&str]) {
    let run = |flags: &str| program.aptc("run", flags, &[]).success().unwrap();
    let expected = run("--target interp");
    for target in targets {
        compare::output(&expected, &run(&format!("--strict-fp --target {target}")), None).unwrap();
    }
}

fn host_code(program: &Program) -> String {
    program.aptc("dump", "--stage llvm", &[]).success().unwrap()
}

/// So many calls of a stencil, each with its own constant, between loops that carry scalars and jump.
fn stencil_calls(calls: usize, side: &str) -> Program {
    let call = |at: usize| {
        let (to, from) = if at.is_multiple_of(2) { ("b", "a") } else { ("a", "b") };
        format!("{to} = smooth<<<>>>({from}, 0.3{at:03}1)\nprint({{{to}[2][3]}})\n")
    };
    Program::new(&format!(
        "m {{
            stencil smooth([[Double]] u, Double c) : [[Double]] o {{
                o[INDEX0][INDEX1] = c * (u[INDEX0 - 1][INDEX1] + u[INDEX0 + 1][INDEX1] + u[INDEX0][INDEX1 + 1])
            }}
            seq main() : Void {{
                var [[Double]] a = init_List([{side}, {side}], 1)
                var [[Double]] b = a
                {}
                var Float sum = 0
                var Bool is_odd = false
                for var Int i = 0; i < 100; i++ {{
                    if i == #a {{ break }}
                    sum += a[i][3]
                    is_odd = !is_odd
                }}
                for var Int i = 0; i < 5; i++ {{
                    print({{sum}} {{is_odd}})
                    if a[i][3] < 1 {{ return }}
                }}
            }}
        }}",
        numbered(calls, call)
    ))
}

#[test]
fn many_calls_of_a_pattern_share_their_code() {
    for side in ["9", "9 + arg_count()"] {
        let program = stencil_calls(100, side);
        assert_agrees(&program, &["cpu", "ptx --device sim"]);
        let products = host_code(&program).matches(" fmul ").count();
        assert!((1..50).contains(&products), "{products} products for a side of {side}");
    }
    let kernels = stencil_calls(100, "9 + arg_count()").ptx().matches(".entry").count();
    assert!((1..10).contains(&kernels), "{kernels} kernels");
}

fn long_map(lines: String) -> Program {
    Program::new(&format!(
        "m {{
            map f([Double] x, [Int] k) : [Double] o {{
                var Double r = x[INDEX] * INDEX
                {lines}
                o[INDEX] = r
            }}
            seq main() : Void {{
                var [Double] x = init_List([21 + arg_count()], 0.37)
                var [Int] k = init_List([#x], arg_count())
                x = f<<<>>>(x, k)
                print({{x}})
            }}
        }}"
    ))
}

#[test]
fn many_maths_routines_become_calls() {
    let term = |at| format!("r = sin({at} * r) + (INDEX % 3 == 1 ? pow(x[INDEX], r) : cos(1e22 * x[INDEX] + {at}))\n");
    let program = long_map(numbered(30, term));
    assert_agrees(&program, &["cpu", "ptx --device sim"]);
    let code = host_code(&program);
    assert!(code.lines().filter(|line| line.contains("call") && line.contains("maths$")).count() >= 60);
}

#[test]
fn a_body_with_thousands_of_blocks() {
    let step = |at| format!("if r > {} {{ r = r * 0.5 + x[k[INDEX] + {}] }} else {{ r += 3 }}\n", at % 11, at % 9);
    assert_agrees(&long_map(numbered(700, step)), &["cpu"]);
}
