//! A client gets only what it has said that it supports.

use serde_json::{Value, json};

use crate::client::Client;

const M: &str = "m.apt";
const FILES: [(&str, &str); 1] = [(M, "m {\nconst N = 2\nseq f<T>(T x) : Void {\ncount = pow(N, 3)\n}\n}")];

fn item(client: &mut Client, label: &str) -> Value {
    let items = client.ask("completion", M, "pow(|N");
    items.as_array().unwrap().iter().find(|item| item["label"] == label).unwrap().clone()
}

#[test]
fn a_client_that_states_nothing_gets_the_first_version_of_the_protocol() {
    let client = &mut Client::start_with(&FILES, json!({}));
    assert_eq!([&client.offered["renameProvider"], &client.offered["codeActionProvider"]], [true, true]);
    let hover = json!({ "kind": "plaintext", "value": "pow(x, y) : Float or Double\n\nx to the power y." });
    assert_eq!(client.ask("hover", M, "|pow")["contents"], hover);
    let signature = json!({
        "label": "pow(x, y) : Float or Double",
        "documentation": "x to the power y.",
        "parameters": [{ "label": "x" }, { "label": "y" }],
    });
    assert_eq!(client.ask("signatureHelp", M, "pow(|")["signatures"], json!([signature]));
    let pow = item(client, "pow");
    assert_eq!((&pow["documentation"], pow.get("insertText")), (&json!("x to the power y."), None));
    for context in ["pow(|N", "(|T x"] {
        let items = client.ask("completion", M, context);
        assert!(items.as_array().unwrap().iter().all(|item| item["kind"].as_u64().unwrap() <= 18));
    }
    let diagnostic = &client.diagnostics(M)[0];
    assert!(diagnostic["message"].as_str().unwrap().starts_with("there is no variable `count` here\nhint: "));
    assert_eq!(diagnostic.get("relatedInformation"), None);
    assert!(client.actions(M, "|count").is_empty() && client.asked.is_empty());
}

#[test]
fn a_client_that_states_all_gets_all() {
    let client = &mut Client::start(&FILES);
    assert_eq!(client.offered["renameProvider"], json!({ "prepareProvider": true }));
    assert_eq!(client.offered.get("executeCommandProvider"), None);
    let documentation = json!({ "kind": "markdown", "value": "`x` to the power `y`." });
    assert_eq!(item(client, "pow")["documentation"], documentation);
    assert_eq!(client.ask("signatureHelp", M, "pow(|")["signatures"][0]["documentation"], documentation);
    assert_eq!(item(client, "N")["kind"], 21);
    assert_eq!(client.diagnostics(M)[0]["relatedInformation"][0]["message"], "not declared");
}

#[test]
fn the_first_known_format_is_taken() {
    for (formats, expected) in
        [(json!(["plaintext", "markdown"]), "plaintext"), (json!(["html", "markdown"]), "markdown")]
    {
        let mut client =
            Client::start_with(&FILES, json!({ "textDocument": { "hover": { "contentFormat": formats } } }));
        assert_eq!(client.ask("hover", M, "|pow")["contents"]["kind"], expected);
    }
}

#[test]
fn without_literals_a_fix_is_a_command() {
    let client = &mut Client::start_with(&FILES, json!({ "workspace": { "applyEdit": true } }));
    let command = client.actions(M, "|count").pop().unwrap();
    assert_eq!(client.offered["executeCommandProvider"]["commands"], json!([command["command"]]));
    assert_eq!((&command["title"], command.get("edit")), (&json!("Declare with `var`"), None));
    assert_eq!(client.request("workspace/executeCommand", command), Value::Null);
    let request = client.asked.pop().unwrap();
    assert_eq!(request["method"], "workspace/applyEdit");
    let edited = client.edited(M, &request["params"]["edit"]["changes"][client.uri(M)]);
    assert_eq!(edited, FILES[0].1.replace("count", "var count"));
    for wrong in [json!({ "command": "other" }), json!({ "command": "aptc.applyFix", "arguments": [7] })] {
        assert_eq!(client.attempt("workspace/executeCommand", wrong).unwrap_err()["code"], -32602);
    }
}
