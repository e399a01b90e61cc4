//! What the simulator counts for `benches/everyday` and its like. `--nocapture` shows the figures.

use std::fs;

use aptc_runtime::gpu::{KernelStatistics, SECTOR_BYTES, Statistics};

use crate::support::gpu::{Program, bytes_moved, kernels_of};
use crate::support::{copy_files, repository};

/// How often a program of `benches/everyday` runs its kernel.
const RUNS: u64 = 3;

fn counts_of(program: &Program, arguments: &str) -> Statistics {
    let environment = [("APTC_DEVICE_COUNTS", "counts.json")];
    program.aptc("run", &format!("--target ptx --device sim -- {arguments}"), &environment).success().unwrap();
    crate::support::counts(&program.directory.path().join("counts.json"))
}

fn everyday(name: &str) -> Program {
    let sources = repository().join("benches/everyday");
    let program = Program::new(&fs::read_to_string(sources.join(name).with_extension("apt")).unwrap());
    copy_files(&sources, program.directory.path());
    program
}

fn total(counts: &Statistics, measure: impl Fn(&KernelStatistics) -> u64) -> u64 {
    counts.kernels.values().map(measure).sum()
}

fn all_bytes(counts: &Statistics) -> u64 {
    total(counts, |kernel| bytes_moved(&[kernel])) + 2 * counts.on_device.bytes
}

fn assert_at_most(what: &str, counted: u64, unit: u64, limit: f64) {
    let ratio = counted as f64 / unit as f64;
    println!("{what}: {ratio:.3}");
    assert!(ratio <= limit, "{what}: {ratio} is over {limit}");
}

#[test]
fn column_sums_read_their_table_once() {
    for (rows, columns) in [(20_000, 50), (1000, 1001)] {
        let counts = counts_of(&everyday("columns"), &format!("{rows} {columns}"));
        let moved = bytes_moved(&kernels_of(&counts, &["means"]));
        assert_at_most(&format!("columns of {rows}x{columns}"), moved, RUNS * rows * columns * 4, 1.15);
    }
}

#[test]
fn a_transpose_reads_and_writes_once() {
    let program = Program::new(
        "turn {
            include \"check\"
            seq main() : Void {
                var a = grid(at_run_time(501), at_run_time(703), 1)
                print({a[1, 1]})
                if arg_count() > 0 {
                    var turned = transpose(a)
                    turned[0, 0] = 1
                    print({turned[arg_count(), 5]})
                }
            }
        }",
    );
    let moved = all_bytes(&counts_of(&program, "turn")) - all_bytes(&counts_of(&program, ""));
    assert!(moved >= 2 * 501 * 703 * 4);
    assert_at_most("transpose", moved, 2 * 501 * 703 * 4, 1.15);
}

#[test]
fn a_window_is_cheap_for_each_pixel() {
    let counts = counts_of(&everyday("window"), "256");
    let instructions = kernels_of(&counts, &["filter"]).iter().map(|kernel| kernel.thread_instructions).sum();
    assert_at_most("instructions for each pixel", instructions, RUNS * 256 * 256, 120.0);
}

#[test]
fn a_product_stores_once_and_shares_its_loads() {
    const N: u64 = 256;
    let counts = counts_of(&everyday("gemm"), &N.to_string());
    let kernels = kernels_of(&counts, &["product"]);
    let elements = |sectors: u64| sectors * SECTOR_BYTES / 4;
    assert_eq!(elements(kernels.iter().map(|kernel| kernel.global_stores.requested).sum()), RUNS * N * N);
    let loaded = elements(kernels.iter().map(|kernel| kernel.global_loads.requested).sum());
    assert_at_most("loads of a product, in n^3/32", loaded, RUNS * N * N * N / 32, 1.0);
}

/// What further steps add, so that filling the arrays does not count.
fn between_steps(program: &Program, size: u64, steps: [u64; 2], measure: impl Fn(&Statistics) -> u64) -> u64 {
    let [few, many] = steps.map(|steps| measure(&counts_of(program, &format!("{size} {steps}"))));
    many - few
}

#[test]
fn steps_in_three_dimensions_share_their_loads() {
    let program = Program::new(
        "heat {
            include \"check\"
            seq main() : Void {
                var n = Cast2Int(arg(0))
                var u = Cast2Float(reshape(ints(n * n * n, 1), [n, n, n]))
                for t in 0:Cast2Int(arg(1)) {
                    u[1:-1, 1:-1, 1:-1] = (u[2:, 1:-1, 1:-1] + u[:-2, 1:-1, 1:-1] + u[1:-1, 2:, 1:-1]
                        + u[1:-1, :-2, 1:-1] + u[1:-1, 1:-1, 2:] + u[1:-1, 1:-1, :-2]) / 8
                }
                print({u[3, 3, 3]})
            }
        }",
    );
    let moved = between_steps(&program, 70, [2, 14], all_bytes);
    assert_at_most("3-D steps, in a read and a write each", moved, 12 * 2 * 70 * 70 * 70 * 4, 0.6);
}

#[test]
fn a_wave_with_a_source_and_a_receiver_stores_one_grid_for_each_step() {
    let stored =
        |counts: &Statistics| total(counts, |own| own.global_stores.moved * SECTOR_BYTES) + counts.on_device.bytes;
    let bytes = between_steps(&everyday("seismic"), 32, [3, 6], stored);
    assert_at_most("grids stored for each step", bytes, RUNS * 3 * 32 * 32 * 32 * 4, 1.0);
}

#[test]
fn a_round_of_conjugate_gradients_is_no_launch_and_no_wait() {
    let program = Program::new(
        "gradients {
            seq apply(Double[n, m] p) : Double[n, m] {
                var down = padded(p, 0)[-1:n - 1] + padded(p, 0)[1:n + 1]
                return 4 * p - down - padded(p, 0)[:, -1:m - 1] - padded(p, 0)[:, 1:m + 1]
            }
            seq main() : Void {
                var n, most = Cast2Int(arg(0)), Cast2Int(arg(1))
                var Double[n, n] x
                var r = ones([n, n])
                var p, squares, rounds = r, sum(r * r), 0
                while sqrt(squares) > 1e-8 and rounds < most {
                    var q = apply(p)
                    var alpha = squares / sum(p * q)
                    x += alpha * p
                    r -= alpha * q
                    var next = sum(r * r)
                    p = r + next / squares * p
                    squares = next
                    rounds++
                }
                print({rounds} \" \" {x[n / 2, n / 2]})
            }
        }",
    );
    let [few, many] = ["70 5", "70 15"].map(|arguments| counts_of(&program, arguments));
    assert!(all_bytes(&many) > 2 * all_bytes(&few));
    assert_eq!((many.launches(), many.waits()), (few.launches(), few.waits()));
}
