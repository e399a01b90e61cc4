//! Each rank reads and writes its own part of a `.npy` file.

use super::*;

const SHAPE: [usize; 2] = [300, 500];

pub fn npy_header(dtype: &str, is_column_major: bool, shape: &[usize]) -> Vec<u8> {
    let (order, extents) = (if is_column_major { "True" } else { "False" }, shape.iter().map(|own| format!("{own}, ")));
    let text = format!("{{'descr': '{dtype}', 'fortran_order': {order}, 'shape': ({}), }}", String::from_iter(extents));
    [&b"\x93NUMPY\x01\x00\x76\x00"[..], format!("{text:117}\n").as_bytes()].concat()
}

/// A file in which the cell `[i, j]` is made from `1000 i + j`.
fn numbered(dtype: &str, is_column_major: bool, cell: impl Fn(f64) -> Vec<u8>) -> Vec<u8> {
    let [rows, columns] = SHAPE;
    let number =
        |at: usize| if is_column_major { at % rows * 1000 + at / rows } else { at / columns * 1000 + at % columns };
    let cells = (0..rows * columns).flat_map(|at| cell(number(at) as f64));
    npy_header(dtype, is_column_major, &SHAPE).into_iter().chain(cells).collect()
}

#[test_with(APTC_MPICH)]
fn no_cell_goes_through_a_message() {
    let job = Job::of_main(
        "var [[Double]] a = read(\"rows.npy\")
        var Double[#a, #a[0]] b
        b = read(\"columns.npy\")
        var [[Complex]] c = read(\"complex.npy\")
        a += 2 * b
        c *= 2
        write(\"a.npy\", {a})
        write(\"c.npy\", {c})",
    )
    .built("");
    let double = |factor: f64| move |own: f64| (factor * own).to_le_bytes().to_vec();
    let complex = |factor: f64| move |own: f64| [double(factor)(own), double(-factor)(own)].concat();
    fs::write(job.file("rows.npy"), numbered("<f8", false, double(1.0))).unwrap();
    fs::write(job.file("columns.npy"), numbered(">i8", true, |own| (own as i64).to_be_bytes().into())).unwrap();
    fs::write(job.file("complex.npy"), numbered("<c16", false, complex(1.0))).unwrap();
    for (ranks, columns) in [(3, "1"), (4, "2")] {
        succeed(job.mpirun(MPICH, ranks).env("APTC_RANK_COLUMNS", columns).arg("./p"));
        assert!(fs::read(job.file("a.npy")).unwrap() == numbered("<f8", false, double(3.0)));
        assert!(fs::read(job.file("c.npy")).unwrap() == numbered("<c16", false, complex(2.0)));
        assert!(job.counts("bytes").iter().all(|&bytes| bytes < 4096), "{:?}", job.counts("bytes"));
        ["a.npy", "c.npy"].into_iter().for_each(|name| fs::remove_file(job.file(name)).unwrap());
    }
}

#[test_with(APTC_MPICH)]
fn a_bad_cell_in_the_last_part_is_reported_as_by_one_process() {
    let job = Job::of_main("var [[Int]] a = read(\"a.npy\")\nwrite(\"b.npy\", {a + 1})");
    let cell = |own: f64| if own == 299_007.0 { 0.5f64 } else { own }.to_le_bytes().into();
    fs::write(job.file("a.npy"), numbered("<f8", false, cell)).unwrap();
    let Outcome { status, stderr, .. } = outcome(&mut job.on_ranks(MPICH, "--ranks 3"));
    assert_eq!((status, stderr.matches("cannot read `a.npy`, element [299][7]").count()), (1, 1), "{stderr}");
    assert!(!job.file("b.npy").exists());
}

#[test_with(APTC_MPICH)]
fn ranks_that_see_other_files_get_those_of_the_first() {
    let job = Job::of_main("var [[Double]] a = read(\"a.npy\")\nwrite(\"b.npy\", {2 * a})").built("");
    fs::write(job.file("a.npy"), numbered("<f8", false, |own| own.to_le_bytes().into())).unwrap();
    fs::create_dir(job.file("elsewhere")).unwrap();
    let script = format!("[ {RANK} = 0 ] && exec ./p; cd elsewhere && exec ../p");
    succeed(job.mpirun(MPICH, 3).args(["sh", "-c", &script]));
    assert!(fs::read(job.file("b.npy")).unwrap() == numbered("<f8", false, |own| (2.0 * own).to_le_bytes().into()));
    assert!(support::entries(&job.file("elsewhere")).is_empty());
}
