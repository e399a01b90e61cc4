//! What the simulator counts for the benchmark programs at reduced sizes, and for the transfers of small programs.
//! Each run also looks for races and is compared with the interpreter. `--nocapture` shows the figures.

use crate::support::gpu::{Program, bytes_moved, kernels_of};

const N: u64 = 200_003;
const TOLERANCE: Option<f64> = Some(1e-4);

/// The kernels of `patterns` move at most `limit` times the `fewest` bytes.
fn assert_traffic(name: &str, sizes: &[(&str, u64)], patterns: &[&str], fewest: u64, limit: f64) {
    let counts = Program::benchmark(name, sizes).checked_counts(TOLERANCE);
    let ratio = bytes_moved(&kernels_of(&counts, patterns)) as f64 / fewest as f64;
    println!("{name}: {ratio:.3} times {fewest} bytes");
    assert!(ratio <= limit, "{name} moves {ratio} times {fewest} bytes");
}

#[test]
fn maps_move_each_byte_once() {
    assert_traffic("triad", &[("N", N)], &["scale_and_add"], 3 * 8 * N, 1.05);
    assert_traffic("black_scholes", &[("N", N)], &["price"], 4 * 4 * N, 1.05);
}

#[test]
fn reductions_read_each_byte_once() {
    assert_traffic("dot", &[("N", N)], &["dot"], 2 * 8 * N, 1.05);
    // The largest score; the powers with their sum; the scaled powers.
    assert_traffic("softmax", &[("N", N)], &["largest", "exponentiate", "scale"], (1 + 2 + 2) * 4 * N, 1.05);
}

#[test]
fn a_fused_chain_reads_its_input_once() {
    assert_traffic("chain", &[("N", N)], &["subtract", "square", "total"], 2 * 8 * N, 1.05);
}

#[test]
fn a_scan_reads_and_writes_once() {
    assert_traffic("prefix_sum", &[("N", N)], &["running_total"], 2 * 8 * N, 1.05);
}

#[test]
fn a_histogram_keeps_its_bins_in_the_block() {
    assert_traffic("histogram", &[("N", N), ("BINS", 50)], &["tally"], 4 * N, 1.05);
}

#[test]
fn a_stencil_step_reads_little_more_than_its_cells() {
    assert_traffic("stencil_step", &[("ROWS", 401), ("COLUMNS", 507)], &["relax"], 2 * 8 * 401 * 507, 1.3);
}

#[test]
fn time_steps_share_their_loads() {
    let sizes = [("ROWS", 191), ("COLUMNS", 239), ("STEPS", 40)];
    assert_traffic("jacobi_2d", &sizes, &["relax"], 40 * 2 * 8 * 191 * 239, 0.4);
}

#[test]
fn a_chain_of_stencils_keeps_its_temporaries_in_the_block() {
    let stages = ["blur_across", "blur_down", "sobel_across", "multiply", "window_sum", "corner_response"];
    assert_traffic("harris", &[("ROWS", 191), ("COLUMNS", 315)], &stages, 2 * 4 * 191 * 315, 1.5);
}

#[test]
fn the_steps_of_a_volume_share_their_loads() {
    let sizes = [("PLANES", 34), ("ROWS", 35), ("COLUMNS", 131), ("STEPS", 4)];
    assert_traffic("heat_3d", &sizes, &["diffuse"], 4 * 2 * 4 * 34 * 35 * 131, 0.6);
}

#[test]
fn a_wide_dp_reads_little_more_than_its_table() {
    assert_traffic("pathfinder", &[("ROWS", 40), ("COLUMNS", 30_011)], &["descend"], 40 * 4 * 30_011, 1.5);
}

#[test]
fn a_narrow_dp_is_one_launch() {
    let counts = Program::benchmark("pathfinder", &[("ROWS", 300), ("COLUMNS", 700)]).checked_counts(TOLERANCE);
    assert_eq!(kernels_of(&counts, &["descend"]).iter().map(|kernel| kernel.launches).sum::<u64>(), 1);
}

#[test]
fn the_other_benchmarks_give_the_interpreters_result() {
    Program::benchmark("matmul", &[("ROWS", 131), ("INNER", 70), ("COLUMNS", 259)]).checked_counts(TOLERANCE);
    Program::benchmark("nbody", &[("N", 301)]).checked_counts(TOLERANCE);
    Program::benchmark("kmeans", &[("N", 5003), ("ROUNDS", 2)]).checked_counts(TOLERANCE);
}

#[test]
fn maps_and_reductions_load_sixteen_bytes_several_times_before_the_first_use() {
    for (name, load) in
        [("triad", "ld.global.nc.v2.b64"), ("dot", "ld.global.nc.v2.b64"), ("softmax", "ld.global.nc.v4.b32")]
    {
        let ptx = Program::benchmark(name, &[]).ptx();
        let is_real_arithmetic = |line: &&str| line.contains(".f32") || line.contains(".f64") || line.starts_with('$');
        let lines: Vec<_> = ptx.lines().collect();
        let in_flight =
            lines.split(is_real_arithmetic).map(|run| run.iter().filter(|line| line.contains(load)).count());
        assert!(in_flight.max() >= Some(2), "{name}");
    }
}

#[test]
fn known_sizes_need_no_wide_division() {
    for name in ["stencil_step", "jacobi_2d", "heat_3d", "matmul"] {
        let ptx = Program::benchmark(name, &[]).ptx();
        assert!(
            !["div.s64", "div.u64", "rem.s64", "rem.u64", "mul.hi.u64", "mul.hi.s64"]
                .iter()
                .any(|wide| ptx.contains(wide)),
            "{name}"
        );
    }
}

/// Sums the rows of a matrix of this shape.
fn row_sums(rows: u64, columns: u64) -> Program {
    Program::new(&format!(
        "rows {{
            include \"check\"
            stencil cells() : [[Int]] o {{ o[INDEX0][INDEX1] = (INDEX0 * 7 + INDEX1 * 13) % 101 }}
            reduction total([Int] x) : Int sum {{ sum += x[INDEX] }}
            map sums([[Int]] m) : [Int] o {{
                var Int sum = 0
                sum = total<<<>>>(m[INDEX])
                o[INDEX] = sum
            }}
            seq main() : Void {{
                var [[Int]] m = init_List([{rows}, {columns}])
                var [Int] o = init_List([{rows}])
                m = cells<<<>>>()
                print({{m[1][1]}})
                o = sums<<<>>>(m)
                print({{digest(o)}})
            }}
        }}"
    ))
}

#[test]
fn rows_get_a_thread_a_warp_or_a_block_by_their_shape() {
    for (rows, columns, worker) in [(9000, 3, "a thread"), (1100, 128, "a warp"), (5, 20_000, "a block")] {
        let program = row_sums(rows, columns);
        assert!(program.explanation().contains(&format!("{worker} for each point")), "{rows}x{columns}");
        let requested = kernels_of(&program.checked_counts(None), &["sums"])[0].global_loads.requested;
        assert!(columns < 32 || requested == rows * columns * 4 / 32, "{rows}x{columns}: {requested} sectors");
    }
}

#[test]
fn a_hundred_steps_move_each_array_once_each_way() {
    const BYTES: u64 = 150 * 160 * 4;
    let program = Program::new(
        "steps {
            stencil step([[Int]] u) : [[Int]] o {
                o[INDEX0][INDEX1] = (u[INDEX0 - 1][INDEX1] + u[INDEX0 + 1][INDEX1] + u[INDEX0][INDEX1 - 1] + u[INDEX0][INDEX1 + 1]) / 4
            }
            seq main() : Void {
                var [[Int]] u = init_List([150, 160])
                for var Int i = 0; i < 150; i++ {
                    for var Int j = 0; j < 160; j++ { u[i][j] = i * j % 1000 }
                }
                var [[Int]] next = u
                for var Int t = 0; t < 100; t++ {
                    next = step<<<>>>(u)
                    for var Int i = 0; i < 150; i++ { next[i][0] = next[i][1] }
                    next[0][5] = next[70][70]
                    u = next
                    u[75][80] = 1000 + t
                }
                print({u})
            }
        }",
    );
    let counts = program.checked_counts(None);
    println!("100 steps: {:?} to the device, {:?} to the host", counts.to_device, counts.to_host);
    // Two arrays, and a cell in each step.
    assert!(counts.to_device.bytes <= 2 * BYTES + 100 * 4);
    assert!(counts.to_host.bytes <= BYTES);
    assert_eq!(counts.synchronizations, 0);
}

#[test]
fn a_reductions_result_stays_on_the_device_and_memory_is_reused() {
    let program = Program::new(
        "power {
            map start() : [Double] o { o[INDEX] = INDEX % 7 + 1 }
            reduction squares([Double] x) : Double sum { sum += x[INDEX] * x[INDEX] }
            map scale([Double] x, Double factor) : [Double] o { o[INDEX] = x[INDEX] * factor + 0.001 }
            seq main() : Void {
                var [Double] x = init_List([50000])
                x = start<<<>>>()
                for var Int round = 0; round < 20; round++ {
                    var Double sum = 0
                    sum = squares<<<>>>(x)
                    x = scale<<<>>>(x, 1 / sqrt(sum))
                }
                print({x[3]})
            }
        }",
    );
    let counts = program.checked_counts(TOLERANCE);
    assert_eq!((counts.to_device.count, counts.to_host.count, counts.synchronizations), (0, 1, 0));
    assert!(counts.to_host.bytes <= 4096 && counts.allocations <= 5, "{counts:?}");
}
