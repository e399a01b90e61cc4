//! Patterns are divided, and send no more than they have to. The least is worked out by hand.

use super::*;

const N: u64 = 1024;
const ROW: u64 = 8 * N;

/// All bytes that four ranks send for two more rounds of `step`, which may use the grids `a` and `b`, the vectors `x` and
/// `y` with as many cells, and `s`.
fn bytes_per_round(step: &str, columns: &str) -> u64 {
    let job = Job::of_main(&format!(
        "var n = Cast2Int(arg(0))
        var a = [for i in 0:n, j in 0:n => Cast2Double((i * 7 + j * 13) % 31)]
        var b = a + 1
        var x = [for i in 0:n * n => Cast2Double(i % 17)]
        var y = x + 1
        var s = 0.0
        for t in 0:Cast2Int(arg(1)) {{
            {step}
            print({{t}})
        }}
        print({{Cast2String(s + sum(a * b) + sum(x * y))}})"
    ))
    .built("");
    let [(_, short), (printed, long)] = ["2", "4"].map(|rounds| {
        let mut command = job.mpirun(OPEN_MPI, 4);
        let printed = succeed(command.env("APTC_RANK_COLUMNS", columns).args(["./p", &N.to_string(), rounds]));
        (printed, job.counts("bytes").into_iter().sum::<u64>())
    });
    assert_eq!(printed, succeed(&mut job.aptc("run", &format!("-- {N} 4"))), "{step}");
    (long - short) / 2
}

#[track_caller]
fn assert_sends(step: &str, columns: &str, least: u64) {
    let bytes = bytes_per_round(step, columns);
    assert!(least <= bytes && bytes <= least + least / 10, "{bytes} bytes for {least}");
}

const STAR: &str = "a[1:-1, 1:-1] = a[:-2, 1:-1] + a[2:, 1:-1] - a[1:-1, :-2] - a[1:-1, 2:]";

#[test_with(APTC_OPEN_MPI)]
fn a_stencil_sends_the_faces_of_its_blocks() {
    assert_sends(STAR, "1", 6 * (ROW - 16));
    assert_sends(STAR, "2", 4 * (ROW - 16));
}

#[test_with(APTC_OPEN_MPI)]
fn a_periodic_border_is_one_more_face() {
    assert_sends("a = roll(a, 1, 0) - roll(a, -1, 0)", "1", 8 * ROW);
}

#[test_with(APTC_OPEN_MPI)]
fn a_transpose_sends_all_but_the_diagonal_blocks() {
    assert_sends("b = transpose(a)\na += b", "1", N * ROW * 3 / 4);
}

#[test_with(APTC_OPEN_MPI)]
fn a_product_gathers_one_factor() {
    assert_sends("b = a @ b / 1e4", "1", 3 * N * ROW);
}

#[test_with(APTC_OPEN_MPI)]
fn reductions_scans_and_histograms_send_only_partial_results() {
    let step = "s += max(a) + argmax(x)
        y = cumsum(x)
        var Int[17] counts
        for i in 0:#x { counts[Cast2Int(x[i]) % 17] += 1 }
        x += counts[t] % 2";
    // A hundredth of one vector.
    assert!(bytes_per_round(step, "1") < N * ROW / 100);
}

#[test_with(APTC_OPEN_MPI)]
fn sources_and_receivers_stay_with_their_owners() {
    let step = "a += b
        var rows = [3, n / 2, n - 5] + t
        for k in 0:3 { a[rows[k], rows[2 - k]] += 1 }
        a[n - 1, :] = a[n - 2, :]
        s += a[rows[1], 7]";
    // The one cell that all ranks need.
    assert_sends(step, "1", 3 * 8);
}

#[test]
fn explain_gives_each_exchange_and_why_all_ranks_run_something() {
    let job = Job::of_main(
        "var n = Cast2Int(arg(0))
        var a = [for i in 0:n, j in 0:n => Cast2Double(i % (j + 1))]
        for step in 0:128 { a[1:-1, :] = (a[:-2, :] + a[2:, :]) / 2 }
        var s = 0.0
        for i in 0:n { s = s / 2 + a[i, 5] }
        print({s})
        write(\"a.npy\", {a})",
    );
    let text = succeed(&mut job.aptc("explain", "--ranks 4 -- 2048"));
    for line in [
        "`a` is split in 4 blocks along dimension 0, of about 8388608 bytes each",
        "divided among 4 ranks, 32 steps at a time; while the interior is computed, exchanges 6 messages with 3145728 bytes",
        "run by every rank, because all need its result or it runs in order; gathers 8 messages with",
        "each rank writes its own cells to a .npy file",
    ] {
        assert!(text.contains(line), "no `{line}` in\n{text}");
    }
    assert!(
        succeed(&mut job.aptc("explain", "--ranks 4")).starts_with("Sizes that only a run knows are taken as 1024.")
    );
}

#[test]
fn a_receiver_far_from_the_first_rank_leaves_the_halos_alone() {
    let job = Job::of_main(
        "var n = Cast2Int(arg(0))
        var u = [for i in 0:n, j in 0:n => Cast2Double(i % (j + 1))]
        var next = u
        var Double[1000] trace
        for step in 0:1000 {
            next[1:-1, 1:-1] = (u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:]) / 4
            trace[step] = next[n - 9, 5]
            u = next
        }
        print({sum(trace)})",
    );
    let text = succeed(&mut job.aptc("explain", "--ranks 16 -- 2048"));
    let bands = Vec::from_iter(text.lines().filter(|line| line.contains("steps at a time")));
    assert!(!bands.is_empty() && bands.iter().all(|line| line.contains(" 30 messages ")), "{text}");
}
