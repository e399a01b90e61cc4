//! What the server and the client tell each other at the start.

use std::path::PathBuf;

use serde_json::{Value, json};

use super::features::colours;
use super::files::path_of;
use crate::driver::Target;

pub fn of_server() -> Value {
    json!({
        "serverInfo": { "name": "aptc", "version": env!("CARGO_PKG_VERSION") },
        "capabilities": {
            "positionEncoding": "utf-16",
            "textDocumentSync": { "openClose": true, "change": lsp_types::TextDocumentSyncKind::INCREMENTAL, "save": {} },
            "hoverProvider": true,
            "definitionProvider": true,
            "referencesProvider": true,
            "documentHighlightProvider": true,
            "renameProvider": { "prepareProvider": true },
            "documentSymbolProvider": true,
            "workspaceSymbolProvider": true,
            "completionProvider": { "triggerCharacters": ["\"", "/"] },
            "signatureHelpProvider": { "triggerCharacters": ["(", ","] },
            "semanticTokensProvider": {
                "legend": { "tokenTypes": colours::TYPES, "tokenModifiers": colours::MODIFIERS },
                "full": true,
                "range": true,
            },
            "documentFormattingProvider": true,
            "codeActionProvider": { "codeActionKinds": ["quickfix"] },
            "workspace": { "workspaceFolders": { "supported": true, "changeNotifications": true } },
        },
    })
}

/// Each field is read by itself, so that a client which misspells some other capability is still served.
pub struct Client {
    pub folders: Vec<PathBuf>,
    pub has_snippets: bool,
    pub nests_symbols: bool,
    pub watches_files: bool,
    /// Whose optimiser a hover tells of.
    pub target: Target,
}

impl Client {
    pub fn new(parameters: &Value) -> Self {
        let can = |capability: &str| parameters["capabilities"].pointer(capability) == Some(&Value::Bool(true));
        let uris = match parameters["workspaceFolders"].as_array() {
            Some(folders) if !folders.is_empty() => folders.iter().map(|folder| &folder["uri"]).collect(),
            _ => vec![&parameters["rootUri"]],
        };
        Self {
            folders: uris.into_iter().filter_map(|uri| Some(path_of(&uri.as_str()?.parse().ok()?))).collect(),
            has_snippets: can("/textDocument/completion/completionItem/snippetSupport"),
            nests_symbols: can("/textDocument/documentSymbol/hierarchicalDocumentSymbolSupport"),
            watches_files: can("/workspace/didChangeWatchedFiles/dynamicRegistration"),
            target: if parameters["initializationOptions"]["target"] == "ptx" { Target::Ptx } else { Target::Cpu },
        }
    }
}

/// Asks to be told when a program on the disk changes, since an open one may include it.
pub fn file_watcher() -> lsp_server::Request {
    let watcher = json!({
        "id": "programs",
        "method": "workspace/didChangeWatchedFiles",
        "registerOptions": { "watchers": [{ "globPattern": "**/*.{apt,par}" }] },
    });
    lsp_server::Request::new(0.into(), "client/registerCapability".to_owned(), json!({ "registrations": [watcher] }))
}
