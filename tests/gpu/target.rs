//! The command line of `--target ptx`, its errors, and the paths that only this target has.

use std::fs;
use std::process::Command;

use crate::support::gpu::{Program, kernels_of};
use crate::support::process;

const SQUARES: &str = "squares {
    map square() : [Long] o { o[INDEX] = INDEX * INDEX }
    reduction total([Long] x) : Long sum { sum += x[INDEX] }
    seq main() : Void {
        var [Long] x = init_List([1000])
        var Long sum = 0
        x = square<<<>>>()
        sum = total<<<>>>(x)
        print({sum} \" \" {x[999]})
    }
}";
/// 999 * 1000 * 1999 / 6, and 999 * 999.
const SQUARES_OUTPUT: &str = "332833500 998001\n";
/// Hides any GPU of the machine from the driver.
const NO_GPU: (&str, &str) = ("CUDA_VISIBLE_DEVICES", "-1");

#[test]
fn a_built_program_carries_its_kernels() {
    let program = Program::new(SQUARES);
    program.aptc("build", "--target ptx -o squares.bin", &[]).success().unwrap();
    let [executable, ptx] = ["squares.bin", "squares.bin.ptx"].map(|name| program.directory.path().join(name));
    assert_eq!(fs::read_to_string(&ptx).unwrap(), program.ptx());
    fs::remove_file(ptx).unwrap();
    let run = |device| process::run(Command::new(&executable).env("APTC_DEVICE", device).envs([NO_GPU])).unwrap();
    assert_eq!(run("sim").success().unwrap(), SQUARES_OUTPUT);
    for (device, message) in [("cuda", "APTC_DEVICE=sim"), ("tpu", "must be cuda or sim")] {
        let outcome = run(device);
        assert!(outcome.status == 3 && outcome.stderr.contains(message), "{}", outcome.stderr);
    }
}

#[test]
fn without_a_gpu_the_simulator_is_suggested() {
    let outcome = Program::new(SQUARES).aptc("run", "--target ptx --device cuda", &[NO_GPU]);
    assert_eq!((outcome.status, &*outcome.stdout), (3, ""));
    assert!(outcome.stderr.contains("--device sim"), "{}", outcome.stderr);
}

#[test]
fn the_architecture_sets_the_version() {
    let program = Program::new(SQUARES);
    assert!(program.ptx().contains(".version 6.3\n.target sm_75"));
    assert!(program.aptc("dump", "--stage ptx --arch sm_90", &[]).stdout.contains(".version 7.8\n.target sm_90"));
    assert_eq!(program.aptc("run", "--target ptx --device sim --arch sm_90", &[]).stdout, SQUARES_OUTPUT);
    let refused = program.aptc("build", "--target ptx --arch sm_20", &[]);
    assert!(refused.status == 2 && refused.stderr.contains("sm_75"), "{}", refused.stderr);
}

#[test]
fn running_out_of_device_memory_names_the_line() {
    let outcome = Program::new(SQUARES).aptc("run", "--target ptx --device sim", &[("APTC_SIM_MEMORY", "4096")]);
    assert_eq!((outcome.status, &*outcome.stdout), (3, ""));
    assert!(
        outcome.stderr.contains("out of device memory") && outcome.stderr.contains("program.apt:7:"),
        "{}",
        outcome.stderr
    );
}

#[test]
fn explain_and_profile_list_launches_and_transfers() {
    let program = Program::new(SQUARES);
    let (explanation, profile) = (program.explanation(), program.simulate("--profile", 0).0);
    for line in ["launch of 4 x 256 threads", "fetches what the host lacks of `x`, `sum`"] {
        assert!(explanation.contains(line), "{explanation}");
    }
    assert_eq!(profile.stdout, SQUARES_OUTPUT);
    assert!(
        profile.stderr.contains("launch kernel0_square at") && profile.stderr.contains("copy to the host"),
        "{}",
        profile.stderr
    );
}

#[test]
fn the_clock_can_follow_the_devices_events() {
    let timed = SQUARES.replace("x = square", "var Long start = get_time_nano()\n x = square");
    let program = Program::new(&timed.replace("print(", "print({get_time_nano() > start} \" \" "));
    let outcome = program.aptc("run", "--target ptx --device sim", &[("APTC_CLOCK", "device")]);
    assert_eq!(outcome.success().unwrap(), format!("1 {SQUARES_OUTPUT}"));
}

#[test]
fn a_pattern_that_prints_runs_on_the_host() {
    let program = Program::new(
        "loud {
            map show() : [Int] o {
                print({INDEX})
                o[INDEX] = 1
            }
            seq main() : Void {
                var [Int] x = init_List([3])
                x = show<<<>>>()
            }
        }",
    );
    assert!(program.explanation().contains("on the host, because it does input or output"));
    assert_eq!(program.checked_counts(None).launches(), 0);
}

#[test]
fn a_recursion_with_large_frames_gives_up_sooner() {
    for (values, depth, stays_on_device) in [(60, 3, true), (60, 30, false), (450, 1, false)] {
        let counts = Program::wide_recursion(values, depth).checked_counts(None);
        assert_eq!(counts.to_device.bytes == 0, stays_on_device, "{values} values at depth {depth}");
    }
}

#[test]
fn a_kernel_takes_more_words_than_its_parameters_hold() {
    let counts = Program::many_parameters().checked_counts(None);
    kernels_of(&counts, &["mix"]);
}

#[test]
fn a_recursion_stays_on_the_device_unless_it_is_deep() {
    for (deepest, fetches_input) in [(20, false), (3000, true)] {
        let program = Program::new(&format!(
            "deep {{
                seq triangle(Int n) : Long {{ return n == 0 ? 0 : triangle(n - 1) * 3 % 1001 + n }}
                map depths() : [Int] o {{ o[INDEX] = INDEX == 777 ? {deepest} : INDEX % 9 }}
                reduction total([Int] x) : Long sum {{ sum += triangle(x[INDEX]) }}
                seq main() : Void {{
                    var [Int] x = init_List([5000])
                    var Long sum = 5
                    x = depths<<<>>>()
                    print({{x[0]}})
                    sum = total<<<>>>(x)
                    print({{sum}})
                }}
            }}"
        ));
        let counts = program.checked_counts(None);
        kernels_of(&counts, &["total"]);
        assert_eq!(counts.to_host.bytes >= 5000 * 4, fetches_input);
    }
}

#[test]
fn arrays_of_an_iteration_may_have_any_size() {
    let program = Program::new(
        "own {
            include \"check\"
            map reverse(Int n) : [Int] o {
                var [Int] cells = init_List([n])
                for var Int k = 0; k < n; k++ { cells[k * 7 % n] += k + INDEX }
                o[INDEX] = cells[INDEX % n]
            }
            seq main() : Void {
                var [Int] x = init_List([700])
                x = reverse<<<>>>(arg_count() + 45)
                print({digest(x)})
            }
        }",
    );
    kernels_of(&program.checked_counts(None), &["reverse"]);
}

#[test]
fn a_load_that_llvm_widens_may_pass_the_end_of_an_array() {
    let program = Program::new(
        "threes {
            map add([Float] three) : [Float] o { o[INDEX] = three[0] * INDEX + three[1] * three[2] }
            seq main() : Void {
                var [Float] three = init_List([3], arg_count() + 2)
                var [Float] x = init_List([40])
                three[arg_count()] = 5
                x = add<<<>>>(three)
                print({x})
            }
        }",
    );
    kernels_of(&program.checked_counts(None), &["add"]);
}

#[test]
fn remainders_of_reals_are_exact() {
    let program = Program::new(
        "remainders {
            stencil rest([Double] x) : [[Double]] o { o[INDEX0][INDEX1] = fmod(x[INDEX0], x[INDEX1]) }
            seq main() : Void {
                var [Double] x = [1.0e308, -1.0e22, 0.1, 3.0, -7.5, 4.9e-324, 1.5e-323, 0.0, 1.0 / 0.0, 6.0]
                var [[Double]] o = init_List([10, 10])
                o = rest<<<>>>(x)
                for var Int i = 0; i < 100; i++ {
                    var Double rest = o[i / 10][i % 10]
                    print({rest != rest ? 99.0 : rest})
                }
            }
        }",
    );
    kernels_of(&program.checked_counts(None), &["rest"]);
}

/// The program stops at the line that is marked, with no further output, in any order of the warps.
fn assert_fault(source: &str, kernel_form: &str, message: &str) {
    let program = Program::new(source);
    let line = 1 + source.lines().position(|line| line.ends_with("// fails")).unwrap();
    assert!(program.explanation().contains(kernel_form), "{}", program.explanation());
    for seed in 0..3 {
        let (outcome, _) = program.simulate("", seed);
        assert_eq!((outcome.status, &*outcome.stdout), (3, ""), "{}", outcome.stderr);
        assert!(
            outcome.stderr.contains(message) && outcome.stderr.contains(&format!("program.apt:{line}:")),
            "{}",
            outcome.stderr
        );
    }
}

#[test]
fn a_failed_check_in_a_loop_of_steps_is_reported() {
    for (side, kernel_form) in [(200, "steps of its loop in each launch"), (20, "one cooperative kernel")] {
        let source = format!(
            "steps {{
                stencil step([[Int]] g, [Int] table) : [[Int]] o {{
                    o[INDEX0][INDEX1] = table[g[INDEX0 - 1][INDEX1 + 1]] + g[INDEX0 + 1][INDEX1] / 100 // fails
                }}
                seq main() : Void {{
                    var [Int] table = [0, 2, 3, 4, 5]
                    var [[Int]] a = init_List([{side}, {side}])
                    a[3][15] = 1
                    var [[Int]] b = a
                    for var Int t = 0; t < 20; t++ {{
                        b = step<<<>>>(a, table)
                        a = b
                    }}
                    print({{a[5][5]}})
                }}
            }}"
        );
        assert_fault(&source, kernel_form, "index 5 is out of bounds for an extent of 5");
    }
}

#[test]
fn a_failed_check_in_a_row_does_not_part_its_warp() {
    let source = "rows {
        reduction total([Int] at, [Int] table) : Int sum {
            sum += table[at[INDEX]] // fails
        }
        map settle([[Int]] at, [Int] table) : [Int] o {
            var Int sum = 0
            while sum != 128 {
                sum = total<<<>>>(at[INDEX], table)
            }
            o[INDEX] = sum
        }
        seq main() : Void {
            var [[Int]] at = init_List([1100, 64])
            var [Int] table = init_List([2], 1)
            var [Int] o = init_List([1100])
            at[600][37] = -4
            o = settle<<<>>>(at, table)
            print({o[0]})
        }
    }";
    assert_fault(source, "a warp for each point", "index -4 is out of bounds");
}

#[test]
fn a_fault_comes_before_a_later_exit_or_fault_of_the_host() {
    for ending in ["exit(0)", "print({7 / arg_count()})"] {
        let source = format!(
            "late {{
                map gather([Int] x) : [Int] o {{
                    o[INDEX] = x[x[INDEX]] // fails
                }}
                seq main() : Void {{
                    var [Int] x = [1, 2, 3]
                    x = gather<<<>>>(x)
                    {ending}
                }}
            }}"
        );
        assert_fault(&source, "on the device", "index 3 is out of bounds");
    }
}

#[test]
fn a_loop_of_thousands_of_rounds_goes_on_in_further_launches() {
    let program = Program::new(
        "long {
            seq main() : Void {
                var u, rounds = [1, 2, 3, 4, arg_count()], 0
                var v = [for i in 0:40 => u[i % 5]]
                while v[0] < 4200 {
                    v = flip(v) * 0 + v + 1
                    rounds++
                }
                print({rounds} \" \" {v[39]})
            }
        }",
    );
    assert!(program.explanation().contains("one cooperative kernel"));
    let outcome = program.aptc("run", "--target ptx --device sim", &[]);
    assert_eq!(outcome.success().unwrap(), "4199 4199\n");
}

#[test]
fn a_failed_check_stops_the_blocks_that_wait_for_others() {
    let scan = "sums {
        include \"check\"
        seq main() : Void {
            var at = abs(ints(at_run_time(30000), 1)) % 3
            var table = [4, 5, 6]
            at[9000] = 7
            var totals = cumsum(table[at]) // fails
            print({totals[-1]})
        }
    }";
    assert_fault(scan, "in one pass", "index 7 is out of bounds");
    let rounds = "rounds {
        include \"check\"
        seq main() : Void {
            var at = abs(ints(at_run_time(3000), 1)) % 3
            var next = [1, 2, 3, 4, 9]
            while min(at) < 100 {
                at = next[at] // fails
            }
            print({at[0]})
        }
    }";
    assert_fault(rounds, "one cooperative kernel", "index 9 is out of bounds");
}

#[test]
fn the_planners_numbers_can_be_set() {
    let program = Program::new(&SQUARES.replace("[1000]", "[1000 + arg_count()]"));
    assert!(program.explanation().contains("8 points for each thread"));
    let explanation = program.aptc("explain", "--target ptx --gpu-plan points=2", &[]).success().unwrap();
    assert!(explanation.contains("2 points for each thread"), "{explanation}");
    let run = |plan| program.aptc("run", &format!("--target ptx --device sim --gpu-plan {plan}"), &[]);
    assert_eq!(run("blocks=128,points=1").success().unwrap(), SQUARES_OUTPUT);
    for (plan, message) in [("speed=4", "product-tile"), ("points=3", "power of two"), ("points", "NAME=NUMBER")] {
        let outcome = run(plan);
        assert!(outcome.status == 2 && outcome.stderr.contains(message), "{plan}: {}", outcome.stderr);
    }
}

#[test]
fn parameters_are_read_and_written_sixteen_bytes_at_a_time() {
    // A thread takes eight points: two runs of Floats or Ints, or four of Doubles.
    for (function, width, loads, stores) in [
        ("twice(Float[n, m] x) : Float[n, m] { return 2 * x }", ".v4.b32", 2, 2),
        ("add(inout Double[n] y, Double[n] x) : Void { y += 3 * x }", ".v2.b64", 8, 4),
        ("mean(Int[n] x, Int[n] y) : Int[n] { return [for i in 0:n => (x[i] + y[i]) >> 1] }", ".v4.b32", 4, 2),
    ] {
        let ptx = Program::new(&format!("wide {{ export seq {function} }}")).ptx();
        let count = |verb| ptx.lines().filter(|line| line.contains(verb) && line.contains(width)).count();
        assert_eq!([count("ld.global"), count("st.global")], [loads, stores], "{function}");
    }
}
