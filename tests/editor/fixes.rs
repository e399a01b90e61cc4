//! Quick fixes for a stray `;` and a missing `var`.

use crate::client::Client;

const HEAD: &str = "m {\n  seq f<T>(T[n] old) : Void {\n    ";
const TAIL: &str = "\n  }\n  seq main() : Void { f([1]) }\n}";

/// Each fix that is offered at the `|` in `statements`, as `title: what they become`.
fn fixes(statements: &str) -> Vec<String> {
    let mut client = Client::start(&[("m.apt", &[HEAD, &statements.replace('|', ""), TAIL].concat())]);
    let actions = client.actions("m.apt", &[HEAD, statements].concat());
    let shown = actions.iter().map(|action| {
        let text = client.edited("m.apt", &action["edit"]["changes"][client.uri("m.apt")]);
        format!("{}: {}", action["title"].as_str().unwrap(), &text[HEAD.len()..text.len() - TAIL.len()])
    });
    shown.collect()
}

#[test]
fn a_semicolon_is_removed() {
    assert_eq!(fixes("|var a = 1 ; // é;"), ["Remove `;`: var a = 1 // é;"]);
    assert_eq!(fixes("|if n > 0 { return;; }"), ["Remove `;`: if n > 0 { return }"]);
    assert_eq!(fixes("|var a = n; (a, a) = 1, 2"), ["Remove `;`: var a = n\n    (a, a) = 1, 2"]);
}

#[test]
fn all_semicolons_go_at_once_but_those_of_loops() {
    let expected = [
        "Remove `;`: print(\";\");\nfor var i = 0; i < n; i++ { print({i}) }",
        "Remove all 2 `;` in this file: print(\";\")\nfor var i = 0; i < n; i++ { print({i}) }",
    ];
    assert_eq!(fixes("print(\";\");\n|for var i = 0; i < n; i++ { print({i}); }"), expected);
    assert!(fixes("print(\";\");\n|for var i = 0; i < n; i++ {}").is_empty());
}

#[test]
fn a_first_assignment_or_a_typed_declaration_gets_var() {
    for statements in [
        "|count = 1",
        "|rows, columns = shape(eye(2))",
        "|rows, _ = shape(eye(2))",
        "if n > 0 { |count = 1 }",
        "for |step = 0; step < n; step++ {}",
        "|Int count = 1",
        "|[[Float]] cells = eye(2)",
        "|Double[n, 2] cells = 1",
        "|Complex z = 2i",
        "|T first = old[0]",
        "for |Int step = 0; step < n; step++ {}",
    ] {
        let mut found = fixes(statements);
        found.retain(|fix| !fix.starts_with("Change"));
        assert_eq!(found, [format!("Declare with `var`: {}", statements.replace('|', "var "))]);
    }
}

#[test]
fn var_is_not_offered_where_it_would_not_help() {
    for statements in [
        "|count += 1",
        "|count[0] = 1",
        "|count = count + 1",
        "var rows = 0L\n|rows, columns = shape(eye(2))",
        "|var Int count = absent",
        "|var [Int] count = [1] +",
        "|for var i = 0; i < n; step = 1 {}",
    ] {
        assert!(!fixes(statements).iter().any(|fix| fix.starts_with("Declare")), "{statements}");
    }
}

#[test]
fn a_global_gets_var_and_a_function_does_not() {
    let mut client = Client::start(&[("m.apt", "m {\nDouble[3] table\nInt twice(Int x) { return 2 * x }\n}")]);
    let actions = client.actions("m.apt", "|Double");
    let edited = client.edited("m.apt", &actions[0]["edit"]["changes"][client.uri("m.apt")]);
    assert!(edited.starts_with("m {\nvar Double[3] table\n"), "{edited}");
    assert!(client.actions("m.apt", "|Int twice").is_empty());
}

#[test]
fn a_near_name_is_preferred_to_a_new_one() {
    let mut client = Client::start(&[("m.apt", "m { seq main() : Void { var total = 0\ntotl = 1 } }")]);
    let actions = client.actions("m.apt", "|totl");
    let shown: Vec<_> = actions.iter().map(|it| format!("{} {}", it["title"], it["isPreferred"])).collect();
    assert_eq!(shown, ["\"Change to `total`\" true", "\"Declare with `var`\" false"]);
}
