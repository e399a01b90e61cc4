//! Diagnostics, and their quick fixes.

use std::fs;

use serde_json::{Value, json};

use crate::client::{Client, position};
use crate::{aptc, support};

const MAIN: &str = "main {\n include \"lib/util\"\n seq main() : Int { return twice(1) }\n}\n";
const UTIL: &str = "util {\n seq twice(Int x) : Int { return 2 * x }\n}\n";

fn codes(client: &mut Client, name: &str) -> Vec<String> {
    client.diagnostics(name).iter().map(|one| one["code"].as_str().unwrap().to_owned()).collect()
}

/// Every case of the diagnostics' own tests, as it is and with CRLF after wide characters.
#[test]
fn they_are_those_of_check() {
    let mut client = Client::start(&[("m.apt", "")]);
    let mut compared = 0;
    for path in support::entries(&support::repository().join("tests/diagnostics")) {
        let cases = fs::read_to_string(&path).unwrap();
        let name = if path.ends_with("quirks.cases") { "m.par" } else { "m.apt" };
        for (number, case) in cases.split("=== ").skip(1).enumerate() {
            let text = case.split_once('\n').unwrap().1;
            let text = if number % 2 == 0 { text.to_owned() } else { text.replace('\n', "\r\n/*é😀*/") };
            client.open(name, &text);
            let published = client.diagnostics(name);
            fs::write(client.folder.path().join(name), &text).unwrap();
            let path = client.folder.path().canonicalize().unwrap().join(name);
            let checked = aptc(&client.folder, &["check", path.to_str().unwrap(), "--message-format", "json"]).stdout;
            let converted = |at: &Value| {
                let [line, column] = ["line", "column"].map(|key| at[key].as_u64().unwrap() as usize - 1);
                let start: usize = text.split_inclusive('\n').take(line).map(str::len).sum();
                position(&text, start + text[start..].chars().take(column).map(char::len_utf8).sum::<usize>())
            };
            let expected = checked.lines().map(|line| {
                let one: Value = serde_json::from_str(line).unwrap();
                let range = json!({ "start": converted(&one["labels"][0]["start"]), "end": converted(&one["labels"][0]["end"]) });
                json!([one["code"], one["message"], range, if one["severity"] == "error" { 1 } else { 2 }])
            });
            let found: Vec<_> =
                published.iter().map(|it| json!([it["code"], it["message"], it["range"], it["severity"]])).collect();
            assert_eq!(found, expected.collect::<Vec<_>>(), "{text}");
            compared += found.len();
        }
    }
    assert!(compared > 100);
}

#[test]
fn unsaved_buffers_stand_in_for_included_files() {
    let mut client = Client::start(&[("main.apt", MAIN), ("lib/util.apt", UTIL)]);
    assert!(codes(&mut client, "main.apt").is_empty());
    client.open("lib/util.apt", UTIL);
    client.edit("lib/util.apt", "twice", "double");
    client.edit("lib/util.apt", "2 * x", "2 * why");
    assert_eq!([codes(&mut client, "main.apt"), codes(&mut client, "lib/util.apt")], [["A202"], ["A201"]]);
    client.close("lib/util.apt");
    assert!(codes(&mut client, "main.apt").is_empty() && codes(&mut client, "lib/util.apt").is_empty());
}

#[test]
fn an_included_file_may_be_closed_or_never_saved() {
    let mut client = Client::start(&[("main.apt", MAIN), ("lib/other.apt", "")]);
    assert_eq!(codes(&mut client, "main.apt"), ["A107"]);
    client.open("lib/util.apt", UTIL);
    assert!(codes(&mut client, "main.apt").is_empty());
    client.close("lib/util.apt");

    fs::write(
        client.folder.path().join("lib/util.apt"),
        "\u{feff}util { const A = B seq twice(Int x) : Int { return x } }",
    )
    .unwrap();
    client.notify("workspace/didChangeWatchedFiles", json!({ "changes": [] }));
    assert_eq!(client.diagnostics("lib/util.apt")[0]["range"]["start"], json!({ "line": 0, "character": 17 }));
    client.close("main.apt");
    assert!(codes(&mut client, "lib/util.apt").is_empty());
}

#[test]
fn a_fragment_is_checked_in_the_program_that_includes_it() {
    let main = MAIN.replace(" seq", " const FACTOR = 2\n seq");
    let mut client = Client::start(&[("lib/util.apt", &UTIL.replace('2', "FACTOR")), ("main.apt", &main)]);
    assert!(codes(&mut client, "lib/util.apt").is_empty());
    let definition = client.ask("definition", "lib/util.apt", "|FACTOR");
    assert_eq!(client.quote(&definition), "main.apt:3 FACTOR");
}

#[test]
fn files_may_include_each_other() {
    let mut client =
        Client::start(&[("a.apt", "a { include \"b\" const A = B }"), ("b.apt", "b { include \"a\" const B = x }")]);
    client.open("b.apt", "b { include \"a\" const B = why }");
    assert_eq!(codes(&mut client, "b.apt"), ["A201"]);
}

#[test]
fn quick_fixes_mend_misspelt_words() {
    let right =
        "m {\r\n reduction sum([Float] a) : Float total {\r\n /* 😀 */ total += sqrt(a[INDEX]) * total\r\n }\r\n}";
    let mut client = Client::start(&[("m.apt", right)]);
    for (word, wrong, fixes) in [
        ("sqrt", "sqtr", 1),
        ("[Float]", "[Flaot]", 1),
        ("reduction", "reducton", 1),
        ("INDEX", "INDX", 1),
        ("total", "", 2),
    ] {
        let text = if fixes == 1 {
            right.replace(word, wrong)
        } else {
            right.replace("total +", "totl +").replace("* total", "* totl")
        };
        client.open("m.apt", &text);
        let mut parameters = client.document("m.apt");
        parameters["range"] = client.diagnostics("m.apt")[0]["range"].clone();
        let actions = client.request("textDocument/codeAction", parameters);
        assert_eq!(actions.as_array().unwrap().len(), fixes, "{text}");
        assert_eq!(client.edited("m.apt", &actions[fixes - 1]["edit"]["changes"][client.uri("m.apt")]), right);
    }
}
