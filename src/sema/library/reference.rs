//! Generates docs/library.md from the comments in the library's source.

use std::fmt::Write as _;

use super::*;

const INTRODUCTION: &str = "\
# The standard library

These functions are in scope in every `.apt` program, unless you give one of yours the same name. They are written in
the language, in [`library/`](../library), so they fuse with their callers and run on every target that has their types.
A function of scalars takes arrays too, cell by cell. `sqrt`, `exp` and their kin are among the
[predefined functions](language.md#predefined-functions), and `PI`, `INF` and `NAN` are constants.

| In a header | Stands for |
|---|---|
| `Array`, `Any` | An array of any type and rank; that or a scalar |
| `Shape` | An extent, a list such as `[n, m]`, or `shape(a)` |
| `Axis` | A constant integer, from 0 or back from -1. Where it makes sense, a list of them |
| `Arrays`, `Pair` | Arrays, or two numbers, in parentheses |
| `Function` | The name of a function |
";

const ENDING: &str =
    "\nThis page is generated from those files, by `APTC_WRITE_DOCS=1 cargo test --lib library::reference`.\n";

fn page() -> String {
    let mut page = INTRODUCTION.to_owned();
    for (title, text) in FILES {
        write!(page, "\n## {title}\n\n| Function | Gives |\n|---|---|\n").unwrap();
        let mut names: Vec<_> = declared_in(text).collect();
        names.dedup();
        for (heading, comment) in names.into_iter().flat_map(documentation) {
            assert!(!comment.is_empty(), "`{heading}` has no comment");
            let (call, _) = heading["seq ".len()..].rsplit_once(" : ").unwrap();
            writeln!(page, "| `{call}` | {} |", comment.replace('|', "\\|")).unwrap();
        }
    }
    page + ENDING
}

#[test]
fn the_page_is_up_to_date() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/library.md");
    if std::env::var_os("APTC_WRITE_DOCS").is_some() {
        std::fs::write(path, page()).unwrap();
    }
    assert!(std::fs::read_to_string(path).unwrap() == page(), "docs/library.md is out of date; see its last line");
}

#[test]
fn the_index_has_every_function_that_the_parser_finds() {
    for (number, (_, text)) in FILES.into_iter().enumerate() {
        let name =
            |item: &'static ast::Item| if let ast::Item::Function(own) = item { Some(&*own.name.text) } else { None };
        assert_eq!(Vec::from_iter(parsed(number).0.items.iter().filter_map(name)), Vec::from_iter(declared_in(text)));
    }
}
