//! Hover, navigation, renaming, completion and colours, on plate.apt with CRLF.

use serde_json::{Value, json};

use crate::client::{Client, offset};

const PLATE: &str = "plate.apt";
const SHARED: &str = "shared {\n const SIDE = 2 * 4\n seq halve(Float x) : Float { return x / 2 }\n}\n";
const OTHER: &str =
    "other {\n include \"../shared\"\n const SIZE = SIDE\n seq f(Int side) : Int { return side + SIDE }\n}\n";

fn start() -> Client {
    let plate = include_str!("plate.apt").replace('\n', "\r\n");
    Client::start(&[(PLATE, &plate), ("shared.apt", SHARED), ("more/other.apt", OTHER)])
}

fn hover(client: &mut Client, context: &str) -> String {
    client.ask("hover", PLATE, context)["contents"]["value"]
        .as_str()
        .unwrap()
        .replace("```aptc\n", "")
        .replace("\n```", "")
}

fn definition(client: &mut Client, context: &str) -> String {
    let location = client.ask("definition", PLATE, context);
    client.quote(&location)
}

fn completions(client: &mut Client, context: &str) -> Vec<String> {
    let items = client.ask("completion", PLATE, context);
    let written = |item: &Value| item.get("insertText").unwrap_or(&item["label"]).as_str().unwrap().to_owned();
    items.as_array().unwrap().iter().map(written).collect()
}

/// The active parameter.
fn signature(client: &mut Client, context: &str) -> String {
    let help = client.ask("signatureHelp", PLATE, context);
    let signature = &help["signatures"][0];
    let active = &signature["parameters"][help["activeParameter"].as_u64().unwrap() as usize];
    let [start, end] = [0, 1].map(|at| active["label"][at].as_u64().unwrap() as usize);
    let label = signature["label"].as_str().unwrap();
    format!("{}«{}»{}", &label[..start], &label[start..end], &label[end..])
}

fn rename(client: &mut Client, context: &str, name: &str) -> Result<Value, String> {
    let mut parameters = client.at(PLATE, context);
    parameters["newName"] = json!(name);
    let outcome = client.attempt("textDocument/rename", parameters);
    outcome.map(|edit| edit["changes"].clone()).map_err(|error| error["message"].as_str().unwrap().to_owned())
}

#[test]
fn hover_has_types_and_shapes() {
    let client = &mut start();
    assert_eq!(hover(client, "*/ |next"), "var [[Float]] next\n\nShape: `8x6`");
    assert_eq!(hover(client, "(gr|id["), "[[Float]] grid\n\nShape: `8x6`");
    assert_eq!(hover(client, "(|first)"), "var [Int] first\n\nShape: `?`");
    assert_eq!(hover(client, "SIDE|,"), "const SIDE\n\nValue: `8`, as `Int`");
    assert_eq!(hover(client, "|halve"), "seq halve(Float x) : Float");
    assert_eq!(hover(client, "|INDEX0"), "Int INDEX0\n\nRange: `INDEX0 = 1 to 7` in the call on line 15");
    assert!(hover(client, "|arg_count").starts_with("arg_count() : Int\n\n"));
    assert_eq!(client.ask("hover", PLATE, "Aver|ages"), Value::Null);
}

#[test]
fn hover_on_a_pattern_call_says_what_explain_says() {
    let client = &mut start();
    let blur = hover(client, "= |blur");
    assert!(blur.contains("Domain: `INDEX0 = 1 to 7, INDEX1 = 0 to 5`"), "{blur}");
    assert!(blur.ends_with("Averages a cell with\nthe one above it."), "{blur}");
    let double = hover(client, "third = |double");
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
    assert_eq!(definition(client, "= |n + 1"), "plate.apt:16 n");
    assert_eq!(definition(client, "{next[|n]"), "plate.apt:22 n");
    assert_eq!(definition(client, "return |n"), "plate.apt:16 n");
    assert_eq!(definition(client, "|halve"), "shared.apt:3 halve");
    assert_eq!(definition(client, "\"sha|red"), "shared.apt:1 ");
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
    let changes = rename(client, "|SIDE", "EDGE").unwrap();
    for name in [PLATE, "shared.apt", "more/other.apt"] {
        assert_eq!(client.edited(name, &changes[client.uri(name)]), client.texts[name].replace("SIDE", "EDGE"));
    }
    let changes = rename(client, "|n < 9", "row").unwrap();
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
        let refusal = rename(client, context, name).unwrap_err();
        assert!(refusal.contains(reason), "{refusal}");
    }
    assert!(rename(client, "|first =", "halve").is_ok(), "functions and variables have separate names");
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
    let in_stencil = completions(client, "= wei|ght");
    assert_eq!(in_stencil[..6], ["out", "weight", "grid", "INDEX0", "INDEX1", "blur<<<>>>($1)"]);
    assert!(["SIDE", "halve($1)", "sqrt($1)", "while"].iter().all(|word| in_stencil.contains(&word.to_string())));
    assert_eq!(completions(client, "= |arg_count")[..3], ["next", "cells", "blur"]);
    assert!(completions(client, "var [[Fl|oat").contains(&"Double".to_owned()));
    assert!(completions(client, "\r\n|\r\n    map").contains(&"stencil".to_owned()));
    assert_eq!(completions(client, "\"|shared"), ["more", "shared"]);
    for nowhere in ["Aver|ages", "\"é|😀 ", "Int |n =", "SIDE, 6|"] {
        assert!(completions(client, nowhere).is_empty(), "{nowhere}");
    }
}

#[test]
fn signature_help_follows_the_innermost_call() {
    let client = &mut start();
    assert_eq!(signature(client, "(cells, |"), "stencil blur([[Float]] grid, «Float weight») : [[Float]] out");
    assert_eq!(signature(client, "halve(|"), "seq halve(«Float x») : Float");
    assert_eq!(signature(client, "[SIDE, |6"), "init_List(«extents», fill) : array");
    assert_eq!(client.ask("signatureHelp", PLATE, "halve(1))|"), Value::Null);
}

#[test]
fn a_syntax_error_leaves_the_rest_working() {
    let client = &mut start();
    client.edit(PLATE, "2 * a[INDEX]", "2 * ");
    assert_eq!(client.diagnostics(PLATE).len(), 1);
    assert!(hover(client, "= |blur").contains("Domain: `INDEX0 = 1 to 7, INDEX1 = 0 to 5`"));
    assert!(!hover(client, "= |double").contains("Domain"));
    assert!(rename(client, "|first =", "input").is_ok());

    // The block and the call stay open, and the checker gives up on the file.
    client.edit(PLATE, "        return n", "if n > 0 {\r\nvar Int fresh = 1\r\nnext = blur<<<>>>(cells, fr");
    assert_eq!(completions(client, "cells, fr|")[..2], ["fresh", "third"]);
    assert!(signature(client, "cells, fr|").contains("«Float weight»"));
    assert_eq!(definition(client, "|cells, fr"), "plate.apt:13 cells");
    assert_eq!(hover(client, "|halve"), "seq halve(Float x) : Float");
    assert_eq!(client.request("textDocument/formatting", client.document(PLATE)), Value::Null);
    assert!(rename(client, "|first =", "input").unwrap_err().contains("braces"));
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
        assert_eq!(definition(client, "(|cells, halve"), "plate.apt:13 cells", "{damaged}");
        assert_eq!(definition(client, "return |n"), "plate.apt:16 n", "{damaged}");
        assert_eq!(definition(client, "third = |double"), "plate.apt:10 double", "{damaged}");
    }
}

#[test]
fn semantic_tokens_cover_the_right_text() {
    let text = "m { /* é\r\n😀 */ const N = 1\r\nscan s([Int] scan) : [Int] o { o += abs(scan[INDEX]) + N + '😀' } }";
    let mut client = Client::uninitialised(&[]);
    let legend = &client.request("initialize", json!({}))["capabilities"]["semanticTokensProvider"]["legend"];
    client.open("m.apt", text);
    let tokens = client.request("textDocument/semanticTokens/full", client.document("m.apt"));
    let data: Vec<usize> = serde_json::from_value(tokens["data"].clone()).unwrap();
    let (mut line, mut column) = (0, 0);
    let shown = data.chunks(5).map(|token| {
        (line, column) = (line + token[0], token[1] + if token[0] == 0 { column } else { 0 });
        let [start, end] =
            [column, column + token[2]].map(|at| offset(text, &json!({ "line": line, "character": at })));
        let modifiers = (0..4).filter(|bit| token[4] >> bit & 1 == 1).map(|bit| &legend["tokenModifiers"][bit]);
        let names: Vec<_> =
            [&legend["tokenTypes"][token[3]]].into_iter().chain(modifiers).map(|it| it.as_str().unwrap()).collect();
        format!("{} {}", &text[start..end], names.join("."))
    });
    let expected = "m namespace.declaration, /* é comment, 😀 */ comment, const keyword, \
        N variable.declaration.readonly.static, = operator, 1 number, scan keyword, s function.declaration, \
        Int type.defaultLibrary, scan parameter.declaration, : operator, Int type.defaultLibrary, \
        o parameter.declaration, o parameter, += operator, abs function.defaultLibrary, scan parameter, \
        INDEX variable.readonly.defaultLibrary, + operator, N variable.readonly.static, + operator, '😀' string";
    assert_eq!(shown.collect::<Vec<_>>().join(", "), expected);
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
