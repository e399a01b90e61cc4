//! Hover, navigation, renaming, completion and colours, on plate.apt with CRLF.

use serde_json::{Value, json};

use crate::client::Client;

const PLATE: &str = "plate.apt";
const SHARED: &str = "shared {\n const SIDE = 2 * 4\n seq halve(Float x) : Float { return x / 2 }\n}\n";
const OTHER: &str =
    "other {\n include \"../shared\"\n const SIZE = SIDE\n seq f(Int side) : Int { return side + SIDE }\n}\n";

fn start() -> Client {
    let plate = include_str!("plate.apt").replace('\n', "\r\n");
    Client::start(&[(PLATE, &plate), ("shared.apt", SHARED), ("more/other.apt", OTHER)])
}

#[test]
fn hover_has_types_and_shapes() {
    let client = &mut start();
    assert_eq!(client.hover(PLATE, "*/ |next"), "var [[Float]] next\n\nShape: `8x6`");
    assert_eq!(client.hover(PLATE, "(gr|id["), "[[Float]] grid\n\nShape: `8x6`");
    assert_eq!(client.hover(PLATE, "(|first)"), "var [Int] first\n\nShape: `?`");
    assert_eq!(client.hover(PLATE, "SIDE|,"), "const SIDE\n\nValue: `8`, as `Int`");
    assert_eq!(client.hover(PLATE, "|halve"), "seq halve(Float x) : Float");
    assert_eq!(client.hover(PLATE, "|INDEX0"), "Int INDEX0\n\nRange: `INDEX0 = 1 to 7` in the call on line 15");
    assert!(client.hover(PLATE, "|arg_count").starts_with("arg_count() : Int\n\n"));
    assert_eq!(client.ask("hover", PLATE, "Aver|ages"), Value::Null);
}

#[test]
fn hover_on_a_pattern_call_says_what_explain_says() {
    let client = &mut start();
    let blur = client.hover(PLATE, "= |blur");
    assert!(blur.contains("Domain: `INDEX0 = 1 to 7, INDEX1 = 0 to 5`"), "{blur}");
    assert!(blur.ends_with("Averages a cell with\nthe one above it."), "{blur}");
    let double = client.hover(PLATE, "third = |double");
    assert!(double.contains("fused"), "{double}");
    let explained = crate::aptc(&client.folder, &["explain", PLATE]).stdout;
    let remarks = explained.lines().skip_while(|line| !line.starts_with("plate.apt:21:")).skip(2);
    remarks
        .take_while(|line| line.starts_with(' '))
        .for_each(|remark| assert!(double.contains(remark.trim()), "{double}"));
}

#[test]
fn definitions_follow_scopes_and_includes() {
    let client = &mut start();
    assert_eq!(client.definition(PLATE, "= |n + 1"), "plate.apt:16 n");
    assert_eq!(client.definition(PLATE, "{next[|n]"), "plate.apt:22 n");
    assert_eq!(client.definition(PLATE, "return |n"), "plate.apt:16 n");
    assert_eq!(client.definition(PLATE, "|halve"), "shared.apt:3 halve");
    assert_eq!(client.definition(PLATE, "\"sha|red"), "shared.apt:1 ");
    assert_eq!(client.ask("definition", PLATE, "|init_List"), Value::Null);
}

#[test]
fn references_reach_programs_that_are_not_open() {
    let client = &mut start();
    let mut references = |context, declaration: bool| {
        let mut parameters = client.at(PLATE, context);
        parameters["context"] = json!({ "includeDeclaration": declaration });
        let found = client.request("textDocument/references", parameters);
        found.as_array().unwrap().iter().map(|location| client.quote(location)).collect::<Vec<_>>().join(", ")
    };
    assert_eq!(
        references("|SIDE", true),
        "more/other.apt:3 SIDE, more/other.apt:4 SIDE, plate.apt:13 SIDE, shared.apt:2 SIDE"
    );
    assert_eq!(references("|next =", false), "plate.apt:15 next, plate.apt:22 next");
}

#[test]
fn renaming_changes_all_uses_and_no_namesake() {
    let client = &mut start();
    let changes = client.rename(PLATE, "|SIDE", "EDGE").unwrap();
    for name in [PLATE, "shared.apt", "more/other.apt"] {
        assert_eq!(client.edited(name, &changes[client.uri(name)]), client.texts[name].replace("SIDE", "EDGE"));
    }
    let changes = client.rename(PLATE, "|n < 9", "row").unwrap();
    let expected = client.texts[PLATE]
        .replace("n = n + 1; n < 9; n++", "row = n + 1; row < 9; row++")
        .replace("next[n]", "next[row]");
    assert_eq!(client.edited(PLATE, &changes[client.uri(PLATE)]), expected);
}

#[test]
fn renaming_that_would_change_the_program_is_refused() {
    let client = &mut start();
    for (context, name, reason) in [
        ("|SIDE", "side", "`SIDE` at other.apt:4 would then refer to something else"),
        ("|SIDE", "SIZE", "`SIZE` is already declared at other.apt:3"),
        ("|n < 9", "third", "`third` at plate.apt:22 would then refer to something else"),
        ("|halve", "arg_count", "`arg_count` at plate.apt:16 would then refer to something else"),
        ("|first =", "cells", "`cells` is already declared in the same block"),
        ("|main", "start", "`main` is where a program starts"),
        ("|weight", "map", "`map` is a keyword"),
        ("|weight", "INDEX9", "reserved"),
        ("|weight", "a b", "ASCII letters"),
        ("|weight", "", "ASCII letters"),
        ("|init_List", "make", "only a function or variable of the program"),
    ] {
        let refusal = client.rename(PLATE, context, name).unwrap_err();
        assert!(refusal.contains(reason), "{refusal}");
    }
    assert!(client.rename(PLATE, "|first =", "halve").is_ok(), "functions and variables have separate names");
}

#[test]
fn symbols_of_a_file_and_of_the_workspace() {
    let client = &mut start();
    let names = |list: &Value| {
        list.as_array().unwrap().iter().map(|it| it["name"].as_str().unwrap()).collect::<Vec<_>>().join(" ")
    };
    let symbols = client.request("textDocument/documentSymbol", client.document(PLATE));
    assert_eq!([names(&symbols), names(&symbols[0]["children"])], ["blur double main", "grid weight out"]);
    let double = json!({ "uri": client.uri(PLATE), "range": symbols[1]["range"] });
    assert_eq!(client.quote(&double), "plate.apt:10 map double([Int] a) : [Int] b { b[INDEX] = 2 * a[INDEX] }");
    assert_eq!(names(&client.request("workspace/symbol", json!({ "query": "sie" }))), "SIZE SIDE");
}

#[test]
fn completion_offers_what_fits_the_place() {
    let client = &mut start();
    let in_stencil = client.completions(PLATE, "= wei|ght");
    assert_eq!(in_stencil[..6], ["out", "weight", "grid", "INDEX0", "INDEX1", "blur<<<>>>($1)"]);
    assert!(["SIDE", "halve($1)", "sqrt($1)", "while"].iter().all(|word| in_stencil.contains(&word.to_string())));
    assert_eq!(client.completions(PLATE, "= |arg_count")[..3], ["next", "cells", "blur"]);
    assert!(client.completions(PLATE, "var [[Fl|oat").contains(&"Double".to_owned()));
    assert!(client.completions(PLATE, "\r\n|\r\n    map").contains(&"stencil".to_owned()));
    assert_eq!(client.completions(PLATE, "\"|shared"), ["more", "shared"]);
    for nowhere in ["Aver|ages", "\"é|😀 ", "Int |n =", "SIDE, 6|"] {
        assert!(client.completions(PLATE, nowhere).is_empty(), "{nowhere}");
    }
}

#[test]
fn signature_help_follows_the_innermost_call() {
    let client = &mut start();
    assert_eq!(client.signature(PLATE, "(cells, |"), "stencil blur([[Float]] grid, «Float weight») : [[Float]] out");
    assert_eq!(client.signature(PLATE, "halve(|"), "seq halve(«Float x») : Float");
    assert_eq!(client.signature(PLATE, "[SIDE, |6"), "init_List(«extents», fill) : array");
    assert_eq!(client.ask("signatureHelp", PLATE, "halve(1))|"), Value::Null);
}

#[test]
fn a_syntax_error_leaves_the_rest_working() {
    let client = &mut start();
    client.edit(PLATE, "2 * a[INDEX]", "2 * ");
    assert_eq!(client.diagnostics(PLATE).len(), 1);
    assert!(client.hover(PLATE, "= |blur").contains("Domain: `INDEX0 = 1 to 7, INDEX1 = 0 to 5`"));
    assert!(!client.hover(PLATE, "= |double").contains("Domain"));
    assert!(client.rename(PLATE, "|first =", "input").is_ok());

    // The block and the call stay open, and the checker gives up on the file.
    client.edit(PLATE, "        return n", "if n > 0 {\r\nvar Int fresh = 1\r\nnext = blur<<<>>>(cells, fr");
    assert_eq!(client.completions(PLATE, "cells, fr|")[..2], ["fresh", "third"]);
    assert!(client.signature(PLATE, "cells, fr|").contains("«Float weight»"));
    assert_eq!(client.definition(PLATE, "|cells, fr"), "plate.apt:13 cells");
    assert_eq!(client.hover(PLATE, "|halve"), "seq halve(Float x) : Float");
    assert_eq!(client.request("textDocument/formatting", client.document(PLATE)), Value::Null);
    assert!(client.rename(PLATE, "|first =", "input").unwrap_err().contains("braces"));
}

#[test]
fn names_are_resolved_after_each_kind_of_damage() {
    for (intact, damaged) in [
        ("2 * a[INDEX] }", "2 * a[INDEX] } }"),
        ("2 * a[INDEX] }", "2 * a[INDEX]"),
        ("main() : Int", "main( : "),
        ("var Int n = arg_count()", "var Int n = (arg_count("),
        ("second = double<<<>>>(first)", "whle n > 0 { var Int n = 1 }"),
        ("second = double<<<>>>(first)", "for (var Int i = 0; i < 3; i++) { print(\"open) \r\n }"),
        ("return n", "return n /* never closed"),
    ] {
        let client = &mut start();
        client.edit(PLATE, intact, damaged);
        assert_eq!(client.definition(PLATE, "(|cells, halve"), "plate.apt:13 cells", "{damaged}");
        assert_eq!(client.definition(PLATE, "return |n"), "plate.apt:16 n", "{damaged}");
        assert_eq!(client.definition(PLATE, "third = |double"), "plate.apt:10 double", "{damaged}");
    }
}

#[test]
fn semantic_tokens_cover_the_right_text() {
    let text = "m { /* é\r\n😀 */ const N = 1\r\nscan s([Int] scan) : [Int] o { o += abs(scan[INDEX]) + N + '😀' } }";
    let shown = Client::start(&[("m.apt", text)]).colours("m.apt");
    let expected = "m namespace.declaration, /* é comment, 😀 */ comment, const keyword, \
        N variable.declaration.readonly.static, = operator, 1 number, scan keyword, s function.declaration, \
        Int type.defaultLibrary, scan parameter.declaration, : operator, Int type.defaultLibrary, \
        o parameter.declaration, o parameter, += operator, abs function.defaultLibrary, scan parameter, \
        INDEX variable.readonly.defaultLibrary, + operator, N variable.readonly.static, + operator, '😀' string";
    assert_eq!(shown.join(", "), expected);
}

#[test]
fn formatting_edits_only_the_lines_that_change() {
    let client = &mut start();
    client.edit(PLATE, "/* é😀 */ ", "");
    let tidy = client.texts[PLATE].clone();
    assert_eq!(client.request("textDocument/formatting", client.document(PLATE)), json!([]));
    client.edit(PLATE, " n++ { print", "n ++{print");
    let edits = client.request("textDocument/formatting", client.document(PLATE));
    assert_eq!((client.edited(PLATE, &edits), &edits[0]["range"]["start"]["line"]), (tidy, &json!(21)));
}
