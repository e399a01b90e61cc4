//! Matrix Market files. The expected matrices are worked by hand from the format's definition.

mod support;

use aptc_base::element::Element;
use support::{read_picked, shown, with_file, write};

fn file(banner_and_rest: &str) -> String {
    format!("%%MatrixMarket matrix {banner_and_rest}")
}

#[test]
fn each_form_and_symmetry_gives_the_dense_matrix() {
    for (content, expected) in [
        ("coordinate real general\r\n% note\r\n\r\n2 3 3\r\n2 1 -1.5\r\n1 3 2\r\n2 1 4\r\n", "[2, 3] 0 0 2 2.5 0 0"),
        ("COORDINATE Pattern symmetric\n2 2 2\n1 1\n2 1\n", "[2, 2] 1 1 1 0"),
        ("coordinate integer skew-symmetric\n2 2 1\n2 1 7\n", "[2, 2] 0 -7 7 0"),
        ("coordinate complex hermitian\n2 2 1\n2 1 7 0\n", "[2, 2] 0 7 7 0"),
        ("array real general\n2 3\n1\n2\n3\n4\n5\n6\n", "[2, 3] 1 3 5 2 4 6"),
        ("array real symmetric\n2 2\n1\n2\n3\n", "[2, 2] 1 2 2 3"),
        ("array real skew-symmetric\n3 3\n1\n2\n3\n", "[3, 3] 0 -1 -2 1 0 -3 2 3 0"),
    ] {
        assert_eq!(shown("a.mtx", file(content), "", 2), expected);
    }
    assert_eq!(shown("a.mtx", file("array real general\n2 1\n1\n2\n"), "", 1), "[2] 1 2");
}

#[test]
fn entries_are_a_table_in_row_major_order() {
    let huge = file("coordinate real symmetric\n3000000 3000000 2\n3000000 1 0.5\n2 2 4\n");
    assert_eq!(shown("a.mtx", &huge, "row,column,value", 2), "[3, 3] 0 2999999 0.5 1 1 4 2999999 0 0.5");
    let columns = with_file("a.mtx", &huge, |path| read_picked(path, "column", Element::Int, 1));
    assert_eq!(columns, Ok((vec![3], vec![2_999_999, 1, 0])));
    assert!(shown("a.mtx", &huge, "", 2).contains(r#"`read(file, "row", "column", "value")`"#));
}

#[test]
fn faults_name_their_line() {
    for (content, expected) in [
        ("tensor real general\n", "line 1: this is not a Matrix Market file"),
        ("coordinate real general\n2 2\n", "line 2: `2 2` is not a size"),
        ("coordinate real general\n2 2 1\n0 1 5\n", "line 3: `0` is not a row from 1 to 2"),
        ("coordinate real general\n2 2 1\n1 1\n", "line 3: this line has 2 fields"),
        ("coordinate real general\n2 2 2\n1 1 5\n", "cut short"),
        ("array real general\n1 1\n5\n6\n", "line 4: there are more entries"),
        ("array real general\n99999999999 99999999999\n5\n", "cut short"),
        ("array real symmetric\n1 2\n", "must be square"),
        ("array complex general\n1 1\n5 1\n", "line 3: the value has an imaginary part"),
    ] {
        let message = shown("a.mtx", file(content), "", 2);
        assert!(message.contains(expected), "{message}");
    }
}

#[test]
fn a_matrix_is_written_column_by_column() {
    let text = with_file("a.mtx", "", |path| {
        write(path, Element::Double, &[2, 2], &[1.0, 0.1, -3.0, 4.0]);
        std::fs::read_to_string(path).unwrap()
    });
    assert_eq!(text, file("array real general\n2 2\n1\n-3\n0.1\n4\n"));
}
