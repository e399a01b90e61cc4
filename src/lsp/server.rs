//! The life of a session, and which feature answers which request.

use std::io;
use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::{AtomicI32, Ordering};

use lsp_server::{ErrorCode, Message, Notification, Request};
use lsp_types::*;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::capabilities::{self, Client};
use super::features::diagnostics::Published;
use super::features::{colours, completion, fixes, formatting, hints, hover, navigation, rename, signature, symbols};
use super::files::{File, path_of};
use super::positions::Lines;
use super::transport::send;
use super::worker::{Answer, Worker, guarded, respond};
use super::workspace::{Cursor, Workspace};

type Refusal = (ErrorCode, String);

pub struct Server {
    /// `None` before `initialize`.
    client: Option<Client>,
    is_shut_down: bool,
    workspace: Workspace,
    /// Something has changed since diagnostics were last published.
    is_stale: bool,
    published: Published,
    worker: Worker,
}

fn parse<T: DeserializeOwned>(parameters: &Value) -> Result<T, Refusal> {
    T::deserialize(parameters).map_err(|error| (ErrorCode::InvalidParams, error.to_string()))
}

fn failed(message: String) -> Refusal {
    (ErrorCode::RequestFailed, message)
}

fn log(message: String) {
    send(Notification::new("window/logMessage".to_owned(), LogMessageParams { typ: MessageType::ERROR, message }));
}

/// A request to the client. Nothing depends on its answer.
fn ask(method: &str, parameters: Value) {
    static SENT: AtomicI32 = AtomicI32::new(0);
    send(Request::new(SENT.fetch_add(1, Ordering::Relaxed).into(), method.to_owned(), parameters));
}

impl Server {
    pub fn new() -> io::Result<Self> {
        let (workspace, published) = Default::default();
        Ok(Self { client: None, is_shut_down: false, workspace, is_stale: false, published, worker: Worker::start()? })
    }

    pub fn handle(&mut self, message: Message) -> ControlFlow<()> {
        match message {
            Message::Notification(Notification { method, .. }) if method == "exit" => return ControlFlow::Break(()),
            Message::Notification(Notification { method, params }) if self.client.is_some() && !self.is_shut_down => {
                let outcome = guarded(|| self.notice(&method, &params).map_err(|(_, message)| message));
                if let Err(message) | Ok(Err(message)) = outcome {
                    log(format!("{method}: {message}"));
                }
            }
            Message::Request(request) => {
                self.publish();
                if let Some(answer) = guarded(|| self.request(&request).transpose()).transpose() {
                    respond(request.id, answer);
                }
            }
            _ => {}
        }
        ControlFlow::Continue(())
    }

    pub fn publish(&mut self) {
        if let Some(client) = self.client.as_ref().filter(|_| std::mem::take(&mut self.is_stale)) {
            let before = self.workspace.active.clone();
            let update = || {
                self.workspace.refresh();
                self.published.update(&self.workspace, client)
            };
            for diagnostics in guarded(update).map_err(log).unwrap_or_default() {
                send(Notification::new("textDocument/publishDiagnostics".to_owned(), diagnostics));
            }
            // A client asks again for the hints of the file that it has changed, but not for those of the others.
            let is_new = |program: &&Arc<_>| !before.iter().any(|old| Arc::ptr_eq(old, program));
            if client.refreshes_hints && self.workspace.active.iter().filter(is_new).any(|new| new.files.len() > 1) {
                ask("workspace/inlayHint/refresh", Value::Null);
            }
        }
    }

    /// Gives the exit status.
    pub fn finish(self) -> i32 {
        i32::from(!self.is_shut_down)
    }

    fn notice(&mut self, method: &str, parameters: &Value) -> Result<(), Refusal> {
        let Workspace { files, folders, .. } = &mut self.workspace;
        match method {
            "initialized" if self.client.as_ref().is_some_and(|client| client.watches_files) => {
                ask("client/registerCapability", capabilities::file_watcher());
            }
            "$/cancelRequest" => self.worker.cancel(&parse(&parameters["id"])?),
            "textDocument/didOpen" => {
                let TextDocumentItem { uri, version, text, .. } = parse(&parameters["textDocument"])?;
                files.open.insert(uri.to_string(), File::new(uri, Some(version), text));
                self.disk_may_have_changed();
            }
            "textDocument/didChange" => {
                let DidChangeTextDocumentParams { text_document, content_changes } = parse(parameters)?;
                let unopened = || (ErrorCode::InvalidParams, "the document is not open".to_owned());
                let file = files.open.get_mut(text_document.uri.as_str()).ok_or_else(unopened)?;
                let text = content_changes.into_iter().fold(file.text.clone(), edited);
                *file = File::new(text_document.uri, Some(text_document.version), text);
                self.is_stale = true;
            }
            "textDocument/didClose" => {
                files.open.remove(parse::<Uri>(&parameters["textDocument"]["uri"])?.as_str());
                self.disk_may_have_changed();
            }
            "textDocument/didSave" | "workspace/didChangeWatchedFiles" => self.disk_may_have_changed(),
            "workspace/didChangeWorkspaceFolders" => {
                let WorkspaceFoldersChangeEvent { added, removed } = parse(&parameters["event"])?;
                folders.retain(|folder| removed.iter().all(|gone| path_of(&gone.uri) != *folder));
                folders.extend(added.iter().map(|folder| path_of(&folder.uri)));
                self.disk_may_have_changed();
            }
            _ => {}
        }
        Ok(())
    }

    fn disk_may_have_changed(&mut self) {
        self.workspace.forget_search();
        self.is_stale = true;
    }

    /// Gives `None` if the worker will answer.
    fn request(&mut self, Request { id, method, params }: &Request) -> Result<Option<Value>, Refusal> {
        let out_of_turn = |message: &str| Err((ErrorCode::InvalidRequest, message.to_owned()));
        match (method.as_str(), &self.client) {
            _ if self.is_shut_down => out_of_turn("the server has been shut down"),
            ("initialize", Some(_)) => out_of_turn("the server is already initialised"),
            ("initialize", None) => {
                let client = self.client.insert(Client::new(params));
                self.workspace.folders = client.folders.clone();
                Ok(Some(capabilities::of_server(client)))
            }
            (_, None) => Err((ErrorCode::ServerNotInitialized, "`initialize` comes first".to_owned())),
            ("shutdown", _) => {
                self.worker.drain();
                self.is_shut_down = true;
                Ok(Some(Value::Null))
            }
            (method, Some(client)) => {
                // Not every client reports that an included file has changed on the disk.
                self.workspace.refresh();
                if method != "textDocument/hover" {
                    return feature(method, params, &mut self.workspace, client).map(Some);
                }
                let (cursor, target, markup) =
                    (self.workspace.cursor(&parse(params)?), client.target, client.hover_markup);
                let is_slow = cursor.as_ref().is_some_and(hover::runs_optimiser);
                let answer = move || json!(cursor.and_then(|cursor| hover::hover(&cursor, target, markup)));
                if !is_slow {
                    return Ok(Some(answer()));
                }
                self.worker.answer(id.clone(), answer);
                Ok(None)
            }
        }
    }
}

fn edited(mut text: String, change: TextDocumentContentChangeEvent) -> String {
    let range = change.range.map_or(0..text.len(), |range| Lines::of(&text).offsets(&text, range));
    text.replace_range(range, &change.text);
    text
}

/// A request about a file that does not exist is answered with null.
fn feature(method: &str, parameters: &Value, workspace: &mut Workspace, client: &Client) -> Answer {
    let at = |workspace: &mut Workspace| Ok::<_, Refusal>(workspace.cursor(&parse(parameters)?));
    let whole = |workspace: &mut Workspace| -> Result<Option<Cursor>, Refusal> {
        Ok(workspace.document(&parse(&parameters["textDocument"]["uri"])?))
    };
    let range = || parse::<Range>(&parameters["range"]);
    Ok(match method {
        "textDocument/definition" => json!(at(workspace)?.and_then(|cursor| navigation::definition(&cursor))),
        "textDocument/documentHighlight" => json!(at(workspace)?.and_then(|cursor| navigation::highlights(&cursor))),
        "textDocument/references" => {
            let with_declaration = parameters["context"]["includeDeclaration"] != false;
            json!(at(workspace)?.and_then(|cursor| navigation::references(&cursor, workspace, with_declaration)))
        }
        "textDocument/prepareRename" => json!(at(workspace)?.and_then(|cursor| rename::prepare(&cursor))),
        "textDocument/rename" => {
            let name: String = parse(&parameters["newName"])?;
            json!(at(workspace)?.map(|cursor| rename::rename(&cursor, workspace, &name)).transpose().map_err(failed)?)
        }
        "textDocument/completion" => {
            json!(at(workspace)?.map(|cursor| completion::complete(&cursor, client)))
        }
        "textDocument/signatureHelp" => json!(at(workspace)?.and_then(|cursor| signature::help(&cursor, client))),
        "textDocument/documentSymbol" => {
            json!(whole(workspace)?.map(|cursor| symbols::of_document(&cursor.file, client)))
        }
        "workspace/symbol" => json!(symbols::of_workspace(workspace, &parse::<String>(&parameters["query"])?)),
        "textDocument/semanticTokens/full" => json!(whole(workspace)?.map(|cursor| colours::tokens(&cursor, None))),
        "textDocument/semanticTokens/range" => {
            let range = range()?;
            json!(whole(workspace)?.map(|cursor| colours::tokens(&cursor, Some(range))))
        }
        "textDocument/formatting" => json!(whole(workspace)?.and_then(|cursor| formatting::edits(&cursor.file))),
        "textDocument/codeAction" => {
            let (range, only) = (range()?, parse::<Option<Vec<String>>>(&parameters["context"]["only"])?);
            let is_wanted = only.is_none_or(|kinds| kinds.iter().any(|kind| kind == "quickfix"));
            json!(whole(workspace)?.filter(|_| is_wanted).map(|cursor| fixes::actions(&cursor, range, client)))
        }
        "workspace/executeCommand" => {
            if parameters["command"] != fixes::COMMAND || !client.takes_fixes_as_commands() {
                return Err((ErrorCode::InvalidParams, "there is no such command".to_owned()));
            }
            ask("workspace/applyEdit", json!({ "edit": parse::<WorkspaceEdit>(&parameters["arguments"][0])? }));
            Value::Null
        }
        "textDocument/inlayHint" => {
            let range = range()?;
            json!(whole(workspace)?.map(|cursor| hints::within(&cursor, range)))
        }
        _ => return Err((ErrorCode::MethodNotFound, format!("there is no method `{method}`"))),
    })
}
