//! Messages on a byte stream. `lsp-server`'s own reader gives up at the first one that is malformed; this one goes on.

use std::io::{self, BufRead, Read as _, Write as _};

use lsp_server::{ErrorCode, Message};
use serde_json::{Value, json};

/// A file of the largest size, with every character escaped, fits.
const LONGEST_MESSAGE: u64 = 64 << 20;
const LENGTH: &[u8] = b"content-length:";

/// The answer to something that is no message.
#[derive(Debug)]
pub struct Malformed(Value);

impl Malformed {
    fn new(id: &Value, code: ErrorCode, message: impl ToString) -> Self {
        Self(json!({ "jsonrpc": "2.0", "id": id, "error": { "code": code as i32, "message": message.to_string() } }))
    }

    /// `lsp-server` has no response whose id is null.
    pub fn send(&self) {
        let body = self.0.to_string();
        let mut out = io::stdout().lock();
        let _ = write!(out, "Content-Length: {}\r\n\r\n{body}", body.len()).and_then(|()| out.flush());
    }
}

/// A client that no longer listens also closes our input, which ends the server.
pub fn send(message: impl Into<Message>) {
    let _ = message.into().write(&mut io::stdout().lock());
}

/// Gives `None` at the end of the input.
pub fn receive(input: &mut impl BufRead) -> Option<Result<Message, Malformed>> {
    let length = content_length(input)?;
    if length > LONGEST_MESSAGE {
        let message = format!("a message has at most {} MiB", LONGEST_MESSAGE >> 20);
        return Some(Err(Malformed::new(&Value::Null, ErrorCode::InvalidRequest, message)));
    }
    let mut body = vec![0; length as usize];
    input.read_exact(&mut body).ok()?;
    Some(decode(&body))
}

/// Reads to the end of the next header that has a length. After a bad header, its body stands before the next one.
fn content_length(input: &mut impl BufRead) -> Option<u64> {
    let (mut line, mut length) = (Vec::new(), None);
    loop {
        line.clear();
        input.by_ref().take(LONGEST_MESSAGE).read_until(b'\n', &mut line).ok().filter(|&read| read > 0)?;
        if let Some(at) = line.windows(LENGTH.len()).rposition(|name| name.eq_ignore_ascii_case(LENGTH)) {
            length = String::from_utf8_lossy(&line[at + LENGTH.len()..]).trim().parse().ok();
        } else if length.is_some() && line.trim_ascii().is_empty() {
            return length;
        }
    }
}

fn decode(body: &[u8]) -> Result<Message, Malformed> {
    let value: Value =
        serde_json::from_slice(body).map_err(|error| Malformed::new(&Value::Null, ErrorCode::ParseError, error))?;
    let (id, is_object) = (value["id"].clone(), value.is_object());
    match serde_json::from_value(value) {
        // A request whose id is of the wrong kind would pass for a notification, and never be answered.
        Ok(message) if is_object && (id.is_null() || !matches!(message, Message::Notification(_))) => Ok(message),
        _ => Err(Malformed::new(&id, ErrorCode::InvalidRequest, "this is no request, response or notification")),
    }
}
