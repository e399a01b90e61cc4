//! What the server and the client tell each other at the start.

use std::path::PathBuf;

use serde_json::{Value, json};

use super::features::{colours, fixes};
use super::files::path_of;
use super::markup::Markup;
use crate::driver::Target;

/// The protocol allows the options of renaming and of code actions only if the client has asked for them.
pub fn of_server(client: &Client) -> Value {
    let options = |are_known: bool, options: Value| if are_known { options } else { Value::Bool(true) };
    let mut result = json!({
        "serverInfo": { "name": "aptc", "version": env!("CARGO_PKG_VERSION") },
        "capabilities": {
            "positionEncoding": "utf-16",
            "textDocumentSync": { "openClose": true, "change": lsp_types::TextDocumentSyncKind::INCREMENTAL, "save": {} },
            "hoverProvider": true,
            "definitionProvider": true,
            "referencesProvider": true,
            "documentHighlightProvider": true,
            "renameProvider": options(client.prepares_rename, json!({ "prepareProvider": true })),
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
            "codeActionProvider": options(client.has_action_literals, json!({ "codeActionKinds": ["quickfix"] })),
            "inlayHintProvider": true,
            "workspace": { "workspaceFolders": { "supported": true, "changeNotifications": true } },
        },
    });
    if client.takes_fixes_as_commands() {
        result["capabilities"]["executeCommandProvider"] = json!({ "commands": [fixes::COMMAND] });
    }
    result
}

/// Each field is read by itself, so that a client which misspells some other capability is still served.
pub struct Client {
    pub folders: Vec<PathBuf>,
    pub hover_markup: Markup,
    pub completion_markup: Markup,
    pub signature_markup: Markup,
    pub has_snippets: bool,
    /// Otherwise it knows only the kinds of the protocol's first version.
    pub has_all_completion_kinds: bool,
    pub has_all_symbol_kinds: bool,
    pub nests_symbols: bool,
    pub has_label_offsets: bool,
    pub has_active_parameters: bool,
    pub has_related_information: bool,
    pub has_action_literals: bool,
    pub has_preferred_actions: bool,
    pub applies_edits: bool,
    pub prepares_rename: bool,
    pub refreshes_hints: bool,
    pub watches_files: bool,
    /// Whose optimiser a hover tells of.
    pub target: Target,
}

impl Client {
    pub fn new(parameters: &Value) -> Self {
        let stated = |capability: &str| parameters["capabilities"].pointer(capability).filter(|value| !value.is_null());
        let can = |capability: &str| stated(capability) == Some(&Value::Bool(true));
        let uris = match parameters["workspaceFolders"].as_array() {
            Some(folders) if !folders.is_empty() => folders.iter().map(|folder| &folder["uri"]).collect(),
            _ => vec![&parameters["rootUri"]],
        };
        Self {
            folders: uris.into_iter().filter_map(|uri| Some(path_of(&uri.as_str()?.parse().ok()?))).collect(),
            hover_markup: Markup::preferred(stated("/textDocument/hover/contentFormat")),
            completion_markup: Markup::preferred(stated("/textDocument/completion/completionItem/documentationFormat")),
            signature_markup: Markup::preferred(stated(
                "/textDocument/signatureHelp/signatureInformation/documentationFormat",
            )),
            // A client that lists kinds promises to cope with others too.
            has_all_completion_kinds: stated("/textDocument/completion/completionItemKind/valueSet").is_some(),
            has_all_symbol_kinds: stated("/textDocument/documentSymbol/symbolKind/valueSet").is_some(),
            has_label_offsets: can(
                "/textDocument/signatureHelp/signatureInformation/parameterInformation/labelOffsetSupport",
            ),
            has_active_parameters: can("/textDocument/signatureHelp/signatureInformation/activeParameterSupport"),
            has_related_information: can("/textDocument/publishDiagnostics/relatedInformation"),
            has_action_literals: stated("/textDocument/codeAction/codeActionLiteralSupport").is_some(),
            has_preferred_actions: can("/textDocument/codeAction/isPreferredSupport"),
            applies_edits: can("/workspace/applyEdit"),
            prepares_rename: can("/textDocument/rename/prepareSupport"),
            refreshes_hints: can("/workspace/inlayHint/refreshSupport"),
            has_snippets: can("/textDocument/completion/completionItem/snippetSupport"),
            nests_symbols: can("/textDocument/documentSymbol/hierarchicalDocumentSymbolSupport"),
            watches_files: can("/workspace/didChangeWatchedFiles/dynamicRegistration"),
            target: if parameters["initializationOptions"]["target"] == "ptx" { Target::Ptx } else { Target::Cpu },
        }
    }

    /// Without literals a fix is a command, on which the server asks the client to make the edit.
    pub fn takes_fixes_as_commands(&self) -> bool {
        !self.has_action_literals && self.applies_edits
    }
}

/// Asks to be told when a program on the disk changes, since an open one may include it.
pub fn file_watcher() -> Value {
    let watcher = json!({
        "id": "programs",
        "method": "workspace/didChangeWatchedFiles",
        "registerOptions": { "watchers": [{ "globPattern": "**/*.{apt,par}" }] },
    });
    json!({ "registrations": [watcher] })
}
