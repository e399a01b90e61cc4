//! Reading tables and PPL's text. The expected values are worked by hand.

mod support;

use aptc_base::element::Element;
use aptc_base::strings::Strings;
use aptc_data::{self as data, Severity};
use bytemuck::cast_slice_mut;
use support::{read, read_picked, read_with, selection, shown, with_file};

/// Each case is a file's name, its text, the picks, and what [`shown`] gives.
fn assert_read(rank: usize, cases: &[(&str, &str, &str, &str)]) {
    let wrong = |&(name, content, picks, expected): &(&str, &str, &str, &str)| {
        let found = shown(name, content, picks, rank);
        let is_right = if expected.starts_with('[') { found == expected } else { found.contains(expected) };
        (!is_right).then(|| format!("{name} {content:?} {picks}\n  gives {found}\n  wants {expected}\n"))
    };
    let report: String = cases.iter().filter_map(wrong).collect();
    assert!(report.is_empty(), "{report}");
}

#[test]
fn every_spelling_of_a_table_gives_the_same_array() {
    let spellings = [
        "1.5,2\n3,-4",
        "\u{feff}x,y\r\n1.5,2\r\n3,-4\r\n",
        "x,y\r1.5,2\r3,-4\r",
        "x,y\r\r\n1.5,2\r\r\n3,-4\r\r\n",
        "Results; run 3\n\nx,y\n\"1.5\", 2\n\n3,-4e0\n \n",
        "2024 results;\n;\n\"x, m\";\"y\nin s\"\n1.5;2;\n3;-4;\n",
        "Results\n1.5,2\n3,-4\n",
        "\"Big\" results,\n,\nx,y\n1.5,2\n3,-4\n",
        "sep=|\r\nx|y\r\n1.5|2\r\n3|-4\r\n",
        "x | y\n1.5 | 2\n3 | -4\n",
        "x\ty\n1.5\t2\n3\t-4\n",
        "x,\ty\n1.5,\t2\n3,\t-4\n",
        "x y\n1.5 2\n3 -4\n",
        "Two small rows\n  x    y\n  1.50\t2\n  3   -4  \n",
        "Run 7\n\nx y\n1.5 2\n3 -4\n",
        "Weite;Tiefe\n1,5;2\n3;-4,0E0\n",
        "1,5\t2\n3\t-4\n",
        "x,y\n\"1,5\",2\n3,-4\n",
        "#x y, \"z\n1.5 2 # first\n# between\n3 -4 // last\n#end",
        "x,y\n1.5,2#first\n  # 7,8\n#7,8\n3,-4, # last\n",
        ",x,y\n0,1.5,2\n1,3,-4\n",
        ",0,1\n0,1.5,2\n1,3,-4\n",
        ",2019,2020\nnorth,1.5,2\nsouth,3,-4\n",
        "\"\",\"x\",\"y\"\n\"a, b\",1.5,2\n\"c\",3,-4\n",
        "\"x\" \"y\"\n\"1\" 1.5 2\n\"2\" 3 -4\n",
        "x\ty\nnorth\t1.5\t2\nsouth\t3\t-4\n",
        "\"x\",\"y\"\n\"1\",1.5,2\n\"2\",3,-4\n",
        "key,1999\n1.5,2\n3,-4\n",
        "2nd try,cost\n1.5,2\n3,-4\n",
        "\"7\",\"9\"\n1.5,2\n3,-4\n",
        "Na,None of it\n1.5,2\n3,-4\n",
    ];
    for name in ["a.csv", "a.CSV", "a.txt", "a"] {
        assert_read(2, &spellings.map(|content| (name, content, "", "[2, 2] 1.5 2 3 -4")));
    }
    assert_read(
        2,
        &[
            ("a.tsv", "x 1\ty\n1,5\t2\n3\t-4\n", "", "[2, 2] 1.5 2 3 -4"),
            ("a.txt", "\t1.5\t\t2\n\t3\t\t-4\n", "", "[2, 2] 1.5 2 3 -4"),
            ("a.txt", "1.5\t\t2\n3\t-4\n", "", "[2, 2] 1.5 2 3 -4"),
            ("a.csv", "2,3,red\n1,2,3,0\n4,5,6,0\n", "", "[2, 4] 1 2 3 0 4 5 6 0"),
            ("a.csv", "0,1\n2,3.5\n4,5\n", "", "[3, 2] 0 1 2 3.5 4 5"),
            ("a.csv", "# nothing\n", "", "[0, 0]"),
        ],
    );
}

#[test]
fn a_row_a_column_or_a_list_has_rank_1() {
    assert_read(
        1,
        &[
            ("a.csv", "1,2,3", "", "[3] 1 2 3"),
            ("a.csv", "body weight\n1\n2\n3\n\n", "", "[3] 1 2 3"),
            ("a.txt", "body weight\n1\n\n2\n3", "", "[3] 1 2 3"),
            ("a.csv", "Run 3\n\nx\n1\n2\n3", "", "[3] 1 2 3"),
            ("a.csv", "# a, b\n# 2024\nx\n1\n2\n3", "", "[3] 1 2 3"),
            ("a.txt", "0\n0.5\n", "", "[2] 0 0.5"),
            ("a.tsv", "1,5\n2\n", "", "[2] 1.5 2"),
            ("a.txt", "1 2\n3", "", "[3] 1 2 3"),
            ("a.txt", "1 2\n3 4", "", "[4] 1 2 3 4"),
            ("a.txt", "1, 2, 3,\n4, 5,\n", "", "[5] 1 2 3 4 5"),
            ("a.txt", "1,2,\n4,5,6\n", "", "[6] 1 2 NaN 4 5 6"),
            ("a.txt", "1,5\n2\n3,25\n", "", "line 1: `1,5` is several values, or has a decimal comma"),
            ("a.txt", "x y\n1 2\n3 4", "", "`[[Double]]`, or pick one column"),
            ("a.csv", "1,2\n3,4", "", "`[[Double]]`"),
        ],
    );
}

#[test]
fn missing_values_are_nan_and_keep_their_place() {
    let late = format!("{}3,4\n", "1,\n".repeat(300));
    assert!(shown("a.csv", late, "", 2).starts_with("[301, 2] 1 NaN 1 NaN"));
    assert_read(
        2,
        &[
            ("a.txt", "2,,4\n,6,7\n", "", "[2, 3] 2 NaN 4 NaN 6 7"),
            ("a.txt", "2\t\t4\n\t6\t7\n", "", "[2, 3] 2 NaN 4 NaN 6 7"),
            ("a.csv", "1,2,\n3,4,5\n", "", "[2, 3] 1 2 NaN 3 4 5"),
            ("a.csv", "x,y\n1,\n2,\n", "", "[2, 2] 1 NaN 2 NaN"),
            ("a.csv", "x,y\n?,NA\n#N/A,null\n1,nan\n", "", "[3, 2] NaN NaN NaN NaN 1 NaN"),
            ("a.csv", "NA,#N/A\n3,4\n", "", "[2, 2] NaN NaN 3 4"),
            ("a.csv", "x\n\"\"\n2\n", "", "[2, 1] NaN 2"),
            ("a.csv", "\"\"\n2\n", "", "[2, 1] NaN 2"),
        ],
    );
    for (content, expected) in [
        ("1,2\n3,\n", "line 2, column 2: the cell is empty"),
        ("1,NA\n", "line 1, column 2: `NA` is a missing value"),
        ("1,000;2\n", "`1,000` has a decimal comma or a thousands separator"),
    ] {
        let message = with_file("a.csv", content, |path| read::<i32>(path, Element::Int, 2)).unwrap_err();
        assert!(message.contains(expected), "{message}");
    }
}

#[test]
fn ambiguous_files_are_refused_with_place_and_cause() {
    let cases = [
        ("x,y\n1,2\n,\n3,4\n", "line 3: this is an empty row, or a row of missing values"),
        ("x;y\n1;2\n;\n", "line 3: this is an empty row"),
        (",\n1,2\n", "line 1: this is an empty row"),
        ("x\n1\n\n2\n", "line 3: this is an empty row"),
        ("x\n1,5\n2,5E-01\n", "line 2: below the one name `x`, `1,5` is several cells, or has a decimal comma"),
        ("body weight\n70,5\n81\n", "line 2: below the one name"),
        ("x\n1,234.5\n", "line 2: below the one name"),
        ("x\n1 234\n5 678\n", "line 2: below the one name"),
        ("x,y\n1,5,2,5\n", "line 2: this row has 4 cells, but line 1 has 2"),
        ("1,5 2,5\n", "line 1, column 1: between blanks, `1,5` is two values or has a decimal comma"),
        ("1,234\t2\n", "line 1, column 1: `1,234` has a decimal comma or a thousands separator"),
        ("1.234;2\n3;4,5\n", "line 2, column 2: `4,5` has a comma, but `1.234` on line 1 has a point"),
        ("1 234\t2\n5 678\t3\n", "line 1, column 1: `1 234` has thousands separators"),
        ("0,1,2\n0.5,2.0,1e-3\n", "line 1: this row could be a header or data"),
        ("0\n0.5\n2.0\n", "as in `read(file, \"0\")`"),
        ("1990,1991\n5,6\n", "line 1: this row could be a header or data"),
        ("oops,2\n3,4\n", "line 1: this row could be a header or data"),
        ("1,2\r\n\r\n3\r\n", "line 3: this row has 1 cell, but line 1 has 2"),
        ("x,y,z\n1,2\n", "line 2: this row has 2 cells, but line 1 has 3"),
        ("9,oops\n1,2,3\n", "line 1: this row has 2 cells"),
        ("x,y\nfoo,bar\n3,4\n", "line 2, column 1: `foo`"),
        ("x,y\n1,2\n\nx,y\n3,4\n", "line 4, column 1: `x`"),
        ("body weight\noops\n2\n", "line 2, column 1: `oops`"),
        ("missing\n2\n", "line 1, column 1: `missing`"),
        ("$1\n2\n", "line 1, column 1: `$1`"),
        ("1\n#DIV/0!\n2\n", "line 2, column 1: `#DIV/0!`"),
        ("1 2\n3 4x\n", "line 2, column 2: `4x`"),
        ("x,y\n", "no row of data"),
        ("x,y\n-,kg\n1,2\n", "start a line that is not data with `#`"),
        ("1\n−2\n", "in ASCII"),
        ("1,2\n\0", "line 2: the file is not text"),
    ];
    assert_read(2, &cases.map(|(content, expected)| ("a.csv", content, "", expected)));
    assert_read(2, &[("a.tsv", "1,2,3\n", "", "in a .tsv file is a tab")]);
}

#[test]
fn columns_are_picked_by_name_or_position() {
    let pets = "name,\"age, years\",kind,mass\n\"Rex; \"\"the\nking\"\"\",3,dog,20.5\nC# 4,NA,cat,4\n";
    assert_read(
        2,
        &[
            ("a.csv", pets, "mass,@1,mass", "[2, 3] 20.5 3 20.5 4 NaN 4"),
            ("a.csv", pets, "", "line 2, column 1: the column `name` holds text"),
            ("a.csv", pets, "", r#"with `read(file, "age, years", "mass")`"#),
            ("a.csv", pets, "Mass", "the names are `name`, `age, years`, `kind`, `mass`"),
            ("a.csv", pets, "@4", "there is no column 4: the table has 4 columns"),
            ("a.csv", pets, "@-1", "there is no column -1"),
            ("a.data", "5.1,3.5,rose\n4.9,3,tulip\n", "", "with `read(file, 0, 1)`"),
            ("a.data", "5.1,3.5,rose\n4.9,3,tulip\n", "@1,@0", "[2, 2] 3.5 5.1 3 4.9"),
            ("a.data", "5.1,3.5,rose\n4.9,3,tulip\n", "x", "no header names a column `x`"),
            ("a.csv", "a,,b\nc,1,d\n", "@1", "[2, 1] NaN 1"),
            ("a.csv", "1,2,a;b\n3,4,c;d\n", "@1", "[2, 1] 2 4"),
            ("a.csv", "day,v\n2020-01-31,1\n", "", "with `read(file, \"v\")`"),
            ("a.csv", "x,x\n1,2\n", "x", "more than one column is named `x`"),
            ("a.csv", ",x\n7,2\n", "@0,x", "[1, 2] 7 2"),
            ("a.csv", "0,1\n0.5,2.5\n", "1", "[1, 1] 2.5"),
            ("a.csv", "land,2001\nPeru,5\n", "2001", "[1, 1] 5"),
            ("a.csv", "land,2001\nPeru,5\n", "@1", "line 1: this row could be a header or data"),
            ("a.txt", "# made today\n# t v\n1 2\n3 4\n", "v", "[2, 1] 2 4"),
            ("a.txt", "18 3.5\t\"old car\"\n15 2\t\"van\"\n", "@1", "[2, 1] 3.5 2"),
            ("a.csv", "id,v\nab,1\n#7,2\n", "v", "line 3: this line could be a comment or a row"),
            ("a.csv", "id,v\n\"a,1\nb,2\n\"c\",3\n", "v", "line 2: a quote opens a cell here"),
            ("a.csv", "id,v\na,1,5\nb,2,5\n", "v", "line 2: this row has 3 cells"),
            ("a.csv", "id,v\na,1\nb,2\nTotal:,3\n", "v", "line 4: the last row is labelled as a total"),
            ("a.csv", "id,v\nsum,1\nb,2\nsum,3\n", "v", "[3, 1] 1 2 3"),
            ("a.csv", "land,2001,2002,2003\nPeru,5,6,7\n", "@3", "[1, 1] 7"),
            ("a.csv", "town x y\nBath 1 2\n", "y", "[1, 1] 2"),
            ("a.csv", "id,v\nSmith, J,1\nb,2\n", "v", "line 2: this row has 3 cells"),
        ],
    );
    assert_read(1, &[("a.csv", pets, "mass", "[2] 20.5 4")]);
}

fn strings(name: &str, content: impl AsRef<[u8]>, picks: &str, rank: usize) -> Result<String, String> {
    let mut strings = Strings::default();
    let read = with_file(name, content, |path| read_with(&selection(path, picks), Element::String, rank, &mut strings));
    read.map(|(_, handles)| handles.iter().map(|&handle| strings.get(handle)).collect::<Vec<_>>().join("/"))
}

#[test]
fn picked_strings_have_the_rows_of_the_numbers() {
    let table = "kind,mass\n# checked\ndog,20\nNA,4\n";
    assert_eq!(strings("a.csv", table, "kind", 1).unwrap(), "dog/NA");
    assert_eq!(strings("a.csv", table, "@0", 1).unwrap(), "dog/NA");
    assert_eq!(strings("a.csv", "a,b\nc,d\n", "b", 1).unwrap(), "d");
    assert_eq!(strings("a.csv", "kind,mass\n#dog,\n", "", 2).unwrap(), "kind/mass/#dog/");
    assert_eq!(strings("a.csv", "two words\n1 2\n", "", 1).unwrap(), "two words/1 2");
    assert_eq!(strings("a.txt", "two words\n# more", "", 1).unwrap(), "two/words/#/more");
}

#[test]
fn another_encoding_does_not_stop_the_numbers() {
    let latin = b"L\xe4nge,Ort\n7,K\xf6ln\n";
    assert_eq!(shown("a.csv", latin, "@0", 1), "[1] 7");
    assert_eq!(shown("a.csv", b"\xb5,\xc4\n1,2\n", "", 2), "[1, 2] 1 2");
    assert!(shown("a.csv", latin, "Länge", 1).contains("the header is not UTF-8"));
    assert!(shown("a.csv", latin, "", 2).contains("`read(file, 0)`"));
    assert!(strings("a.csv", latin, "Ort", 1).unwrap_err().contains("line 2, column 2: the cell is not UTF-8"));
    let wide: Vec<_> = "\u{feff}Länge\tb\r\n7\t8\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(with_file("a.txt", wide, |path| read_picked(path, "Länge", Element::Int, 1)), Ok((vec![1], vec![7])));
}

fn read_square(path: &str, severity: Severity) -> Result<([i32; 4], String), String> {
    let mut cells = [9; 4];
    let bytes = cast_slice_mut(&mut cells);
    let notice = data::read_into(&path.into(), Element::Int, &[2, 2], bytes, &mut Strings::default(), severity);
    notice.map(|notice| (cells, notice)).map_err(|error| error.to_string())
}

#[test]
fn a_strict_read_needs_the_shape_of_a_table_and_the_count_of_a_list() {
    let read = |name, content| with_file(name, content, |path| read_square(path, Severity::Strict));
    for content in ["1,2,3\n4", "1\n2\n3\n4", "1 2 3 4", "x y\n1 2\n3 4"] {
        assert_eq!(read("a.txt", content), Ok(([1, 2, 3, 4], String::new())));
    }
    assert!(read("a.csv", "1,2,3,4").unwrap_err().contains("shape [1, 4], but the array has shape [2, 2]"));
    assert!(read("a.txt", "1,2,3").unwrap_err().contains("shape [1, 3], but the array has shape [2, 2]"));
    assert!(read("a.txt", "1,2,3,3.9").unwrap_err().contains("not a whole number"));
    assert!(read_square("absent.txt", Severity::Strict).unwrap_err().contains("`absent.txt`"));
    let transposed = with_file("a.txt", "1 2 3\n4 5 6\n", |path| {
        data::read_into(&path.into(), Element::UInt8, &[3, 2], &mut [0; 6], &mut Strings::default(), Severity::Strict)
    });
    assert!(transposed.unwrap_err().to_string().contains("shape [2, 3], but the array has shape [3, 2]"));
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
