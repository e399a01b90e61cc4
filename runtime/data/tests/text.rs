//! Reading CSV, TSV and PPL's text.

use aptc_base::element::Element;
use aptc_base::strings::Strings;
use aptc_data::{self as data, Severity};
use bytemuck::{cast_slice, cast_slice_mut};

fn with_file<T>(name: &str, content: impl AsRef<[u8]>, action: impl FnOnce(&str) -> T) -> T {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join(name);
    std::fs::write(&path, content).unwrap();
    action(path.to_str().unwrap())
}

fn open(name: &str, content: impl AsRef<[u8]>, rank: usize) -> Result<(Vec<usize>, Vec<f64>), String> {
    let source = with_file(name, content, |path| data::open(path, Element::Double, rank)).map_err(|e| e.to_string())?;
    let shape = source.shape().to_vec();
    let mut cells = vec![0.0; shape.iter().product()];
    source.fill(cast_slice_mut(&mut cells), &mut Strings::default()).unwrap();
    Ok((shape, cells))
}

fn read_square(path: &str, severity: Severity) -> Result<([i32; 4], String), String> {
    let mut cells = [9; 4];
    let bytes = cast_slice_mut(&mut cells);
    let notice = data::read_into(path, Element::Int, &[2, 2], bytes, &mut Strings::default(), severity);
    notice.map(|notice| (cells, notice)).map_err(|error| error.to_string())
}

#[test]
fn every_spelling_of_a_table_gives_the_same_array() {
    for (name, content) in [
        ("a.csv", "1.5,2\n3,-4"),
        ("a.CSV", "\u{feff}x,y\r\n1.5,2\r\n3,-4\r\n"),
        ("a.csv", "x,y\r1.5,2\r3,-4\r"),
        ("a.csv", "Results; run 3\n\nx,y\n\"1.5\", 2\n,\n\n3,-4e0\n \n"),
        ("a.csv", "2024 results;\n\"x, m\";\"y\nin s\"\n1.5;2;\n3;-4;\n"),
        ("a.csv", "Results\n1.5,2\n3,-4\n"),
        ("a.csv", "sep=|\r\nx|y\r\n1.5|2\r\n3|-4\r\n"),
        ("a.tsv", "x\ty\n1.5\t2\n3\t-4\n"),
        ("a.txt", "\u{feff}// x y\r\n1.5  2\r\n\r\n3;-4; # last\r\n"),
    ] {
        assert_eq!(open(name, content, 2), Ok((vec![2, 2], vec![1.5, 2.0, 3.0, -4.0])), "{content:?}");
    }
    for (name, content) in [
        ("a.csv", "1,2,3"),
        ("a.csv", "x\n1\n2\n3"),
        ("a.csv", "Run 3\n\nx\n1\n2\n3"),
        ("a.csv", "# a, b\n# 2024\nx\n1\n2\n3"),
        ("a.txt", "1 2\n3"),
    ] {
        assert_eq!(open(name, content, 1), Ok((vec![3], vec![1.0, 2.0, 3.0])), "{content:?}");
    }
}

#[test]
fn ambiguous_files_are_refused_with_place_and_cause() {
    for (name, content, expected) in [
        ("a.csv", "x;y\n1,5;2\n", "line 2, column 1: `1,5` is not a number; a decimal comma"),
        ("a.csv", "x\n1,5\n2,5\n", "line 2: below the one name `x`"),
        ("a.csv", "x,y\n1,5,2,5\n", "line 2: this row has 4 cells, but line 1 has 2"),
        ("a.csv", "1,2\r\n\r\n3\r\n", "line 3: this row has 1 cell, but line 1 has 2"),
        ("a.csv", "1,2,\n3,4,5\n", "line 1, column 3: the cell is empty"),
        ("a.csv", "1,2\r,4\r", "line 2, column 1: the cell is empty"),
        ("a.csv", "1\n\"\"\n2\n", "line 2, column 1: the cell is empty"),
        ("a.csv", "x\n\"\"\n2\n", "line 2, column 1: the cell is empty"),
        ("a.csv", "\"\"\n2\n", "line 1, column 1: the cell is empty"),
        ("a.csv", "body weight\noops\n2\n", "line 2, column 1: `oops`"),
        ("a.csv", "body weight\n70,5\n81\n", "line 2: below the one name"),
        ("a.tsv", "1,2,3\n", "separate cells with tabs"),
        ("a.csv", "oops,2\n3,4\n", "line 1, column 1: `oops`"),
        ("a.csv", "NA,#N/A\n3,4\n", "line 1, column 1: `NA`"),
        ("a.csv", "x,y\nfoo,bar\n3,4\n", "line 2, column 1: `foo`"),
        ("a.csv", "$1\n2\n", "line 1, column 1: `$1`"),
        ("a.csv", "x,y\n", "no row of numbers"),
        ("a.txt", "1 2\n3 4x\n", "line 2, column 3: `4x`"),
        ("a.txt", "1 2\n3\n", "line 2: this line has 1 value, but line 1 has 2"),
    ] {
        let message = open(name, content, 2).unwrap_err();
        assert!(message.contains(name) && message.contains(expected), "{content:?}: {message}");
    }
    assert!(open("a.csv", b"1\n\xb5\n", 1).unwrap_err().contains("line 2: the file is not UTF-8"));
    assert!(open("a.csv", "1,2\n3,4", 1).unwrap_err().contains("`[[Double]]`"));
}

#[test]
fn a_strict_read_needs_the_shape_of_a_table_and_the_count_of_a_text() {
    let read = |name, content| with_file(name, content, |path| read_square(path, Severity::Strict));
    assert_eq!(read("a.txt", "1,2,3\n4"), Ok(([1, 2, 3, 4], String::new())));
    assert!(read("a.csv", "1,2,3,4").unwrap_err().contains("shape [1, 4], but the array has shape [2, 2]"));
    assert!(read("a.txt", "1,2,3").unwrap_err().contains("3 values, but the array of shape [2, 2] needs 4"));
    assert!(read("a.txt", "1,2,3,3.9").unwrap_err().contains("not a whole number"));
    assert!(read_square("absent.txt", Severity::Strict).unwrap_err().contains("`absent.txt`"));
}

#[test]
fn a_tolerant_read_behaves_as_ppl() {
    let mismatch = |provided| format!("Array size mismatch\nExpected:4\nProvided:{provided}\n");
    for (name, content, cells, notice) in [
        ("a.csv", "x,y\n// 7\n1 2,,3.9\n4kg,stop,5\n", [1, 2, 3, 4], String::new()),
        ("a.txt", "1,5;2,5\n1e99 -3e", [1, 2, i32::MAX, -3], String::new()),
        ("a.txt", "1\n2\n", [1, 2, 0, 0], mismatch(2)),
        ("a.txt", "1,2,3,4,5", [1, 2, 3, 4], mismatch(5)),
        ("a.npy", "junk", [0; 4], mismatch(0)),
        ("a.png", "junk", [0; 4], mismatch(0)),
    ] {
        assert_eq!(with_file(name, content, |path| read_square(path, Severity::Tolerant)), Ok((cells, notice)));
    }
    let notice = format!("Unable to open file\n{}", mismatch(0));
    assert_eq!(read_square("absent.npy", Severity::Tolerant), Ok(([0; 4], notice)));
}

#[test]
fn strings_survive_a_csv_file() {
    let mut strings = Strings::default();
    let written = ["a;b", "", "say \"1,2\"\nnow", "é"].map(|text| strings.intern(text));
    for shape in [&[4][..], &[2, 2]] {
        let mut read = [0u64; 4];
        with_file("a.csv", "", |path| {
            data::write_array(path, Element::String, shape, cast_slice(&written), &strings).unwrap();
            data::read_into(path, Element::String, shape, cast_slice_mut(&mut read), &mut strings, Severity::Strict)
        })
        .unwrap();
        assert_eq!(read, written);
    }
}
