//! HVM2's own programs, from a checkout of HigherOrderCO/HVM at `APTC_HVM`. The counts are those of `hvm run` 2.0.22.

use std::fs::read_to_string;

use aptc_inet as inet;
use aptc_test_macros::test_with;

use crate::support::path_in;
use crate::{on_threads, reduce};

#[test_with(APTC_BEND_NETS)]
fn the_examples_of_bend_run() {
    let folder = path_in("APTC_BEND_NETS");
    for (name, expected, interactions) in [
        ("fib", "832040", 767),
        ("callcc", "52", 15),
        ("example_fun", "8", 74),
        ("bubble_sort", "4919", 96180),
        ("quick_sort", "12741879", 114154),
        ("radix_sort", "120", 32478),
        ("parallel_sum", "16744448", 5898185),
        ("parallel_and", "@Bool/True", 17362),
        ("list", "((@Result/Ok/tag (5 x0)) x0)", 68),
        ("fusing_not", "((x0 (x1 x2)) (x1 (x0 x2)))", 8912885),
    ] {
        let text = read_to_string(folder.join(name).with_extension("hvm")).unwrap();
        for threads in [1, 2, 7] {
            let (result, outcome) = reduce(&text, &on_threads(threads)).unwrap();
            assert_eq!((result.as_str(), outcome.interactions), (expected, interactions), "{name} on {threads}");
        }
    }
}

#[test_with(APTC_HVM)]
fn programs_give_the_results_of_their_snapshots() {
    let hvm = path_in("APTC_HVM");
    let programs = [
        ("examples", "sum_rec/main", 25165807),
        ("examples", "sum_tree/main", 44040165),
        ("examples", "sort_bitonic/main", 9480165),
        ("examples", "sort_radix/main", 124256297),
        ("examples", "stress/main", 100668918),
        ("examples", "tuples/tuples", 48144),
        ("tests/programs", "hello-world", 37),
        ("tests/programs", "list", 179),
        ("tests/programs", "numerics/u24", 89),
        ("tests/programs", "numerics/i24", 94),
        ("tests/programs", "numerics/f24", 187),
        ("tests/programs", "numeric-casts", 137),
    ];
    for (folder, name, interactions) in programs {
        let text = read_to_string(hvm.join(format!("{folder}/{name}.hvm"))).unwrap();
        let snapshot = hvm.join(format!("tests/snapshots/run__file@{}.hvm.snap", name.replace('/', "__")));
        let snapshot = read_to_string(snapshot).unwrap();
        let expected = snapshot.split_once("Result: ").unwrap().1.trim_end();
        for threads in [1, 2, 7] {
            let (result, outcome) = reduce(&text, &on_threads(threads)).unwrap();
            assert_eq!((result.as_str(), outcome.interactions), (expected, interactions), "{name} on {threads}");
        }
    }
}

#[test_with(APTC_HVM)]
fn the_others_are_refused() {
    let hvm = path_in("APTC_HVM");
    let read = |name: &str| read_to_string(hvm.join(name).with_extension("hvm")).unwrap();
    assert!(inet::parse(&read("tests/programs/empty")).unwrap_err().message.contains("@main"));
    assert!(reduce(&read("tests/programs/safety-check"), &on_threads(2)).unwrap_err().contains("non-affine"));
}
