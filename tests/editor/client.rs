//! A client that speaks to `aptc lsp` byte by byte, and so can also say what no editor would.

use std::collections::HashMap;
use std::io::{BufReader, Write as _};
use std::process::{Child, Stdio};
use std::sync::mpsc;
use std::time::Duration;

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use crate::{folder_with, support};

pub struct Client {
    pub folder: tempfile::TempDir,
    pub server: Child,
    inbox: mpsc::Receiver<Value>,
    /// By file name: the saved text, or the buffer.
    pub texts: HashMap<String, String>,
    /// By URI.
    diagnostics: HashMap<String, Value>,
    /// The server's capabilities.
    pub offered: Value,
    /// The requests that the server has made.
    pub asked: Vec<Value>,
    counter: i32,
}

fn read_message(output: &mut impl std::io::BufRead) -> Option<Value> {
    let mut header = String::new();
    while !header.ends_with("\r\n\r\n") {
        output.read_line(&mut header).ok().filter(|&read| read > 0)?;
    }
    let mut body = vec![0; header.trim().strip_prefix("Content-Length: ").unwrap().parse().unwrap()];
    output.read_exact(&mut body).unwrap();
    Some(serde_json::from_slice(&body).unwrap())
}

/// The protocol's position of a byte offset, worked out apart from the server's code.
pub fn position(text: &str, offset: usize) -> Value {
    let lines: Vec<_> = text[..offset].split('\n').collect();
    json!({ "line": lines.len() - 1, "character": lines[lines.len() - 1].encode_utf16().count() })
}

pub fn offset(text: &str, at: &Value) -> usize {
    (0..=text.len()).find(|&offset| text.is_char_boundary(offset) && position(text, offset) == *at).unwrap()
}

impl Client {
    pub fn uninitialised(files: &[(&str, &str)]) -> Self {
        let folder = folder_with(files);
        let mut command = support::process::aptc(folder.path());
        let mut server = command.arg("lsp").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let ((sender, inbox), mut output) = (mpsc::channel(), BufReader::new(server.stdout.take().unwrap()));
        std::thread::spawn(move || std::iter::from_fn(|| read_message(&mut output)).try_for_each(|it| sender.send(it)));
        let texts = files.iter().map(|(name, text)| (name.to_string(), text.to_string())).collect();
        Self {
            folder,
            server,
            inbox,
            texts,
            diagnostics: HashMap::new(),
            offered: Value::Null,
            asked: Vec::new(),
            counter: 0,
        }
    }

    /// Saves `files`, and opens the first.
    pub fn start(files: &[(&str, &str)]) -> Self {
        let formats = json!(["markdown", "plaintext"]);
        let capabilities = json!({ "textDocument": {
            "hover": { "contentFormat": formats },
            "completion": {
                "completionItem": { "snippetSupport": true, "documentationFormat": formats },
                "completionItemKind": { "valueSet": Vec::from_iter(1..=25) },
            },
            "signatureHelp": { "signatureInformation": {
                "documentationFormat": formats,
                "parameterInformation": { "labelOffsetSupport": true },
                "activeParameterSupport": true,
            }},
            "documentSymbol": { "hierarchicalDocumentSymbolSupport": true, "symbolKind": { "valueSet": Vec::from_iter(1..=26) } },
            "codeAction": {
                "codeActionLiteralSupport": { "codeActionKind": { "valueSet": ["quickfix"] } },
                "isPreferredSupport": true,
            },
            "rename": { "prepareSupport": true },
            "publishDiagnostics": { "relatedInformation": true },
        }});
        Self::start_with(files, capabilities)
    }

    pub fn start_with(files: &[(&str, &str)], capabilities: Value) -> Self {
        let mut client = Self::uninitialised(files);
        let result = client.request("initialize", json!({ "rootUri": client.uri(""), "capabilities": capabilities }));
        client.offered = result["capabilities"].clone();
        client.notify("initialized", json!({}));
        client.open(files[0].0, files[0].1);
        client
    }

    pub fn uri(&self, name: &str) -> String {
        const ESCAPED: &percent_encoding::AsciiSet =
            &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');
        let path = self.folder.path().canonicalize().unwrap().join(name);
        format!("file://{}", utf8_percent_encode(path.to_str().unwrap(), ESCAPED))
    }

    pub fn send_bytes(&mut self, bytes: &[u8]) {
        self.server.stdin.as_ref().unwrap().write_all(bytes).unwrap();
    }

    pub fn send(&mut self, body: impl AsRef<[u8]>) {
        let body = body.as_ref();
        self.send_bytes(&[format!("Content-Length: {}\r\n\r\n", body.len()).as_bytes(), body].concat());
    }

    pub fn notify(&mut self, method: &str, params: Value) {
        self.send(json!({ "jsonrpc": "2.0", "method": method, "params": params }).to_string());
    }

    pub fn response(&mut self) -> Value {
        loop {
            let message = self.inbox.recv_timeout(Duration::from_secs(120)).expect("the server answers");
            let params = &message["params"];
            match message["method"].as_str() {
                None => return message,
                Some("textDocument/publishDiagnostics") => {
                    self.diagnostics.insert(params["uri"].as_str().unwrap().to_owned(), params["diagnostics"].clone());
                }
                _ if message.get("id").is_some() => self.asked.push(message),
                _ => assert!(!message.to_string().contains("bug"), "{message}"),
            }
        }
    }

    pub fn attempt(&mut self, method: &str, params: Value) -> Result<Value, Value> {
        self.counter += 1;
        self.send(json!({ "jsonrpc": "2.0", "id": self.counter, "method": method, "params": params }).to_string());
        let response = self.response();
        assert_eq!(response["id"], self.counter);
        response.get("result").cloned().ok_or_else(|| response["error"].clone())
    }

    pub fn request(&mut self, method: &str, params: Value) -> Value {
        self.attempt(method, params).unwrap()
    }

    pub fn open(&mut self, name: &str, text: &str) {
        self.texts.insert(name.to_owned(), text.to_owned());
        let document = json!({ "uri": self.uri(name), "languageId": "aptc", "version": 0, "text": text });
        self.notify("textDocument/didOpen", json!({ "textDocument": document }));
    }

    pub fn close(&mut self, name: &str) {
        self.notify("textDocument/didClose", self.document(name));
    }

    /// Replaces the first `old`, with an incremental change.
    pub fn edit(&mut self, name: &str, old: &str, new: &str) {
        let (uri, text) = (self.uri(name), self.texts.get_mut(name).unwrap());
        let start = text.find(old).unwrap();
        let range = json!({ "start": position(text, start), "end": position(text, start + old.len()) });
        *text = text.replacen(old, new, 1);
        self.counter += 1;
        let (document, changes) =
            (json!({ "uri": uri, "version": self.counter }), json!([{ "range": range, "text": new }]));
        self.notify("textDocument/didChange", json!({ "textDocument": document, "contentChanges": changes }));
    }

    /// The server publishes what is due before it answers a request.
    pub fn diagnostics(&mut self, name: &str) -> Vec<Value> {
        self.request("textDocument/documentSymbol", self.document(name));
        self.diagnostics.get(&self.uri(name)).map_or(Vec::new(), |list| list.as_array().unwrap().clone())
    }

    pub fn document(&self, name: &str) -> Value {
        json!({ "textDocument": { "uri": self.uri(name) } })
    }

    /// The place of `|` in the first occurrence of `context`.
    pub fn at(&self, name: &str, context: &str) -> Value {
        let text = &self.texts[name];
        let start = text.find(&context.replace('|', "")).unwrap_or_else(|| panic!("no {context}"));
        json!({ "textDocument": { "uri": self.uri(name) }, "position": position(text, start + context.find('|').unwrap()) })
    }

    pub fn ask(&mut self, method: &str, name: &str, context: &str) -> Value {
        self.request(&format!("textDocument/{method}"), self.at(name, context))
    }

    pub fn name_of(&self, uri: &str) -> &str {
        self.texts.keys().find(|name| self.uri(name) == uri).unwrap_or_else(|| panic!("{uri} is unknown"))
    }

    /// `file:line text`, with lines from 1.
    pub fn quote(&self, location: &Value) -> String {
        let (name, range) = (self.name_of(location["uri"].as_str().unwrap()), &location["range"]);
        let (text, line) = (&self.texts[name], range["start"]["line"].as_u64().unwrap() + 1);
        format!("{name}:{line} {}", &text[offset(text, &range["start"])..offset(text, &range["end"])])
    }

    /// The text of `name` after `edits`, which are in order.
    pub fn edited(&self, name: &str, edits: &Value) -> String {
        let mut text = self.texts[name].clone();
        for edit in edits.as_array().unwrap().iter().rev() {
            let range = offset(&text, &edit["range"]["start"])..offset(&text, &edit["range"]["end"]);
            text.replace_range(range, edit["newText"].as_str().unwrap());
        }
        text
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        let _ = self.server.kill().and_then(|()| self.server.wait());
    }
}
