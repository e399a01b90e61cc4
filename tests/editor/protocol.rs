//! The life of a session, and messages that are wrong.

use serde_json::{Value, json};

use crate::client::Client;

const PROGRAM: (&str, &str) = ("m.apt", "m { const N = 1 }");

fn code(outcome: Result<Value, Value>) -> Value {
    outcome.unwrap_err()["code"].clone()
}

#[test]
fn requests_out_of_turn_are_refused() {
    let mut client = Client::uninitialised(&[PROGRAM]);
    assert_eq!(code(client.attempt("shutdown", Value::Null)), -32002);
    client.request("initialize", json!({ "capabilities": { "textDocument": 7 }, "rootUri": "not a uri" }));
    assert_eq!(code(client.attempt("initialize", json!({}))), -32600);
    assert_eq!(client.request("shutdown", Value::Null), Value::Null);
    assert_eq!(code(client.attempt("textDocument/hover", client.at("m.apt", "|N"))), -32600);
    client.notify("exit", Value::Null);
    assert_eq!(client.server.wait().unwrap().code(), Some(0));
}

#[test]
fn an_end_without_shutdown_has_status_1() {
    let mut client = Client::start(&[PROGRAM]);
    client.notify("exit", Value::Null);
    assert_eq!(client.server.wait().unwrap().code(), Some(1));
    let mut client = Client::start(&[PROGRAM]);
    client.send_bytes(b"Content-Length: 50\r\n\r\n{");
    assert_eq!(client.server.wait().unwrap().code(), Some(1));
}

#[test]
fn no_bad_message_ends_the_server() {
    let mut client = Client::start(&[PROGRAM]);
    let nested = "[".repeat(100_000);
    for (body, expected) in [
        (&b"{\"id\":"[..], -32700),
        (b"\xff\xfe", -32700),
        (b"", -32700),
        (nested.as_bytes(), -32700),
        (b"[1, \"shutdown\", null]", -32600),
        (b"{\"id\":3}", -32600),
        (b"{\"id\":1.5,\"method\":\"shutdown\"}", -32600),
    ] {
        client.send(body);
        assert_eq!(client.response()["error"]["code"], expected, "{:.40}", String::from_utf8_lossy(body));
    }
    client.send_bytes(b"Content-Length: 99999999999999\r\n\r\n");
    assert_eq!(client.response()["error"]["code"], -32600);
    client.send_bytes(b"hello\nContent-Length: many\r\n\r\n{}");

    assert_eq!(code(client.attempt("textDocument/levitate", json!({}))), -32601);
    let methods = "hover definition references documentHighlight prepareRename rename completion signatureHelp \
                   documentSymbol semanticTokens/full semanticTokens/range formatting codeAction inlayHint";
    for method in methods.split(' ').map(|method| format!("textDocument/{method}")) {
        for wrong in [Value::Null, json!(7), json!({ "textDocument": { "uri": 1 }, "position": { "line": -1 } })] {
            assert_eq!(code(client.attempt(&method, wrong)), -32602, "{method}");
        }
        let far = json!({ "line": u32::MAX, "character": u32::MAX });
        let range = json!({ "start": far, "end": { "line": 0, "character": 0 } });
        let at =
            |uri: String| json!({ "textDocument": { "uri": uri }, "position": far, "range": range, "newName": "x" });
        assert_eq!(client.request(&method, at(client.uri("absent.apt"))), Value::Null, "{method}");
        let past_the_end = client.attempt(&method, at(client.uri("m.apt")));
        assert!(past_the_end.is_ok() || method.ends_with("/rename"), "{method}");
    }
    for method in ["textDocument/didOpen", "textDocument/didChange", "textDocument/didClose", "$/cancelRequest", "x"] {
        client.notify(method, json!([]));
    }
    let unopened = json!({ "textDocument": { "uri": client.uri("b.apt"), "version": 1 }, "contentChanges": [] });
    client.notify("textDocument/didChange", unopened);
    let definition = client.ask("definition", "m.apt", "|N");
    assert_eq!(client.quote(&definition), "m.apt:1 N");
}

#[test]
fn text_past_a_limit_gets_a_diagnostic() {
    let mut client = Client::start(&[PROGRAM]);
    for text in ["{".repeat(600_000), "1e+1".repeat(1 << 20), format!("m {{}} //{}", " ".repeat(9 << 20))] {
        client.open("m.apt", &text);
        assert_eq!(client.diagnostics("m.apt")[0]["code"], "A108");
    }
}

#[test]
fn a_buffer_need_not_be_a_file() {
    let mut client = Client::start(&[PROGRAM]);
    let document =
        json!({ "uri": "untitled:Untitled-1", "languageId": "aptc", "version": 1, "text": "m { const N = 2 * 4 }" });
    client.notify("textDocument/didOpen", json!({ "textDocument": document }));
    let at = json!({ "textDocument": document, "position": { "line": 0, "character": 10 } });
    assert!(client.request("textDocument/hover", at).to_string().contains("Value: `8`"));
}
