//! Larger nets: their results on several threads, and how much of the heap they take.

use aptc_inet::{Outcome, Settings};

use crate::{assert_faults, assert_gives, in_stages, in_tasks, on_threads, reduce, with_main};

#[track_caller]
fn outcome(text: &str, settings: &Settings, expected: &str) -> Outcome {
    let (result, outcome) = reduce(text, settings).unwrap();
    assert_eq!((result.as_str(), outcome.leaked_nodes), (expected, 0), "{settings:?}");
    outcome
}

#[test]
fn a_pipeline_of_trees_gives_one_result_and_one_count() {
    // The leaves are 0..2^14, and mirroring turns each lowest fork from -1 to +1, which the forks above cancel.
    let main = "(sum zero) & @total ~ (14 (a sum)) & @alternate ~ (14 (b zero))
        & @mirror ~ (14 (tree {#1 a b})) & @tree ~ (14 (0 tree))";
    let (text, expected) = (with_main("recursion.hvm", main), format!("({} 0)", (0..1 << 14).sum::<u64>() % (1 << 24)));
    let uncompiled = Settings { blocks_only: true, ..on_threads(1) };
    let count = outcome(&text, &uncompiled, &expected).interactions;
    for settings in
        [on_threads(1), on_threads(2), on_threads(7), in_stages(2, 500), in_stages(7, 5000), in_tasks(7, 300)]
    {
        assert_eq!(outcome(&text, &settings, &expected).interactions, count);
    }
}

#[test]
fn a_consumer_waits_for_a_tree_that_a_reference_makes() {
    let text = with_main("recursion.hvm", "r & @total ~ (16 (@leaves r)) @leaves = t & @tree ~ (16 (0 t))");
    for threads in [1, 2] {
        let outcome = outcome(&text, &on_threads(threads), &((0..1 << 16).sum::<u64>() % (1 << 24)).to_string());
        assert!(outcome.peak_nodes < 80_000, "{} nodes", outcome.peak_nodes);
    }
}

#[test]
fn a_task_takes_along_the_procedures_that_wait_for_its_tree() {
    let sum = (0..1 << 18).sum::<u64>() % (1 << 24);
    for main in [
        "r & @tree ~ (18 (0 t)) & @total ~ (18 (t r))",
        "r & @total ~ (18 (@leaves r)) @leaves = t & @tree ~ (18 (0 t))",
        "r & @tree ~ (18 (0 a)) & @mirror ~ (18 (a b)) & @total ~ (18 (b r))",
    ] {
        // Half of the tree has 2^17 nodes.
        let outcome = outcome(&with_main("recursion.hvm", main), &on_threads(2), &sum.to_string());
        assert!(outcome.peak_nodes < 20_000, "{} nodes: {main}", outcome.peak_nodes);
    }
}

/// The consumer starts first and pauses, and what it has taken apart by then must not be walked again.
#[test]
fn procedures_that_have_paused_keep_only_their_live_registers() {
    let text = with_main("recursion.hvm", "r & @tree ~ (10 (0 a)) & @mirror ~ (10 (a b)) & @total ~ (10 (b r))");
    for settings in [in_tasks(2, 1), in_tasks(2, 40), in_tasks(7, 9)] {
        outcome(&text, &settings, "523776");
    }
}

/// The passes look independent of the loop, which half of their tree waits for. Were they to run ahead on another
/// thread, each would build a node for each leaf that is missing.
#[test]
fn a_task_that_misses_part_of_its_input_goes_back() {
    let main = "r & @total ~ (7 (t r)) & @passes ~ (2000 ((a b) t))
            & @late ~ (n a) & @loop ~ (100000 (0 n)) & @tree ~ (6 (1 b))
        @late = (?((* @late.tree) r) r)
        @late.tree = (* t) & @tree ~ (6 (0 t))
        @passes = (?(((t t) @passes.more) r) r)
        @passes.more = (n (t r)) & @passes ~ (n (u r)) & @raise ~ (7 (t u))
        @raise = (?((($([+1] x) x) @raise.more) r) r)
        @raise.more = ({n m} ((a b) (c d))) & @raise ~ (n (a c)) & @raise ~ (m (b d))";
    let expected = (0..128).map(|leaf| leaf + 2000).sum::<u32>().to_string();
    for settings in [on_threads(3), in_tasks(2, 2000), in_tasks(7, 2000)] {
        let outcome = outcome(&with_main("recursion.hvm", main), &settings, &expected);
        assert!(outcome.peak_nodes < 20_000, "{} nodes", outcome.peak_nodes);
    }
}

#[test]
fn a_wide_net_reaches_the_other_threads_and_stays_small() {
    let text = with_main("recursion.hvm", "r & @count ~ (20 r)");
    for threads in [2, 7] {
        let outcome = outcome(&text, &on_threads(threads), "1048576");
        assert!(outcome.tasks > 0 && outcome.peak_nodes < 20_000, "{} nodes", outcome.peak_nodes);
    }
}

#[test]
fn tail_loops_run_in_constant_space() {
    let loops = [
        (with_main("recursion.hvm", "r & @loop ~ (30000 (0 r))"), "30000"),
        (with_main("recursion.hvm", "r & @loop ~ (30000 (0 $([+1] r)))"), "30001"),
        (with_main("typed.inet", "r & 30000_i64 ~ $@triangle(0_i64 r)"), "450015000_i64"),
    ];
    for (text, expected) in loops {
        for blocks_only in [false, true] {
            let outcome = outcome(&text, &Settings { blocks_only, ..on_threads(2) }, expected);
            assert!(outcome.peak_nodes <= 2048, "{} nodes: {text}", outcome.peak_nodes);
        }
    }
}

#[test]
fn closed_wires_are_reclaimed() {
    assert_gives("@main = * & (a a) ~ (b b)", "*");
    assert_gives("@main = * & (a b) ~ (c d) & (a d) ~ (b c)", "*");
    assert_gives("@main = * & a ~ a", "*");
    assert_gives("@main = * & a ~ b & b ~ a", "*");
}

#[test]
fn a_long_list_is_duplicated() {
    let list = (1..=2000).fold("*".to_owned(), |tail, head| format!("({head} {tail})"));
    let text = with_main("recursion.hvm", "(a b) & @list ~ (2000 {a b})");
    for settings in [on_threads(1), in_stages(2, 100)] {
        outcome(&text, &settings, &format!("({list} {list})"));
    }
}

#[test]
fn every_kind_of_endless_net_meets_the_limit() {
    let endless = ["* & {* a} ~ (* a)", "* & {* a} ~ $neg.i32(a)", "* & @f ~ (1 *) @f = (a b) & @f ~ (a b)"];
    for (text, threads) in endless.into_iter().flat_map(|text| [(text, 1), (text, 2)]) {
        let settings = Settings { max_interactions: Some(100_000), ..on_threads(threads) };
        assert!(reduce(&format!("@main = {text}"), &settings).unwrap_err().contains("more than 100000 interactions"));
    }
}

#[test]
fn nodes_and_waiting_calls_count_towards_the_memory() {
    for growing in ["(a (1 b)) & @f ~ (a b)", "(* *) & @f ~ (1 2) & @f ~ (1 2)"] {
        for threads in [1, 2] {
            let settings = Settings { max_memory: Some(1 << 20), ..on_threads(threads) };
            let fault = reduce(&format!("@main = r & @f ~ (0 r) @f = {growing}"), &settings).unwrap_err();
            assert!(fault.starts_with("out of memory"), "{fault}");
        }
    }
}

#[test]
fn a_fault_on_one_thread_ends_them_all() {
    let main = "r & @total ~ (6 (t r)) & @tree ~ (6 (0 {#1 t u})) & @total ~ (6 (u $([*0] $([/1] *))))";
    assert_faults(&with_main("recursion.hvm", main), "division by zero");
}
