//! Requests, with their answers as short text.

use serde_json::{Value, json};

use crate::client::{Client, offset, position};

impl Client {
    pub fn hover(&mut self, name: &str, context: &str) -> String {
        let answer = self.ask("hover", name, context);
        let text = answer["contents"]["value"].as_str().unwrap_or_else(|| panic!("no hover at {context}"));
        text.replace("```aptc\n", "").replace("\n```", "")
    }

    pub fn definition(&mut self, name: &str, context: &str) -> String {
        let location = self.ask("definition", name, context);
        self.quote(&location)
    }

    pub fn references(&mut self, name: &str, context: &str) -> String {
        let found = self.ask("references", name, context);
        found.as_array().unwrap().iter().map(|location| self.quote(location)).collect::<Vec<_>>().join(", ")
    }

    pub fn completions(&mut self, name: &str, context: &str) -> Vec<String> {
        let items = self.ask("completion", name, context);
        let written = |item: &Value| item.get("insertText").unwrap_or(&item["label"]).as_str().unwrap().to_owned();
        items.as_array().unwrap().iter().map(written).collect()
    }

    /// The active signature, with the active parameter marked.
    pub fn signature(&mut self, name: &str, context: &str) -> String {
        let help = self.ask("signatureHelp", name, context);
        let signature = &help["signatures"][help["activeSignature"].as_u64().unwrap() as usize];
        let active = &signature["parameters"][help["activeParameter"].as_u64().unwrap() as usize];
        let [start, end] = [0, 1].map(|at| active["label"][at].as_u64().unwrap() as usize);
        let label = signature["label"].as_str().unwrap();
        format!("{}«{}»{}", &label[..start], &label[start..end], &label[end..])
    }

    /// The edits by URI, or why they are refused.
    pub fn rename(&mut self, name: &str, context: &str, new_name: &str) -> Result<Value, String> {
        let mut parameters = self.at(name, context);
        parameters["newName"] = json!(new_name);
        let outcome = self.attempt("textDocument/rename", parameters);
        outcome.map(|edit| edit["changes"].clone()).map_err(|error| error["message"].as_str().unwrap().to_owned())
    }

    /// Each token as `text type.modifier`.
    pub fn colours(&mut self, name: &str) -> Vec<String> {
        let tokens = self.request("textDocument/semanticTokens/full", self.document(name));
        let (text, legend) = (&self.texts[name], &self.offered["semanticTokensProvider"]["legend"]);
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
        shown.collect()
    }

    /// The code actions at the place of `|`.
    pub fn actions(&mut self, name: &str, context: &str) -> Vec<Value> {
        let at = self.at(name, context)["position"].clone();
        let mut parameters = self.document(name);
        parameters["range"] = json!({ "start": at, "end": at });
        self.request("textDocument/codeAction", parameters).as_array().unwrap().clone()
    }

    /// The lines that have inlay hints, with those in `«»`.
    pub fn hinted_lines(&mut self, name: &str) -> Vec<String> {
        let (mut parameters, mut text) = (self.document(name), self.texts[name].clone());
        parameters["range"] = json!({ "start": position(&text, 0), "end": position(&text, text.len()) });
        for hint in self.request("textDocument/inlayHint", parameters).as_array().unwrap().iter().rev() {
            let [left, right] = ["paddingLeft", "paddingRight"].map(|side| if hint[side] == true { " " } else { "" });
            let label = format!("{left}«{}»{right}", hint["label"].as_str().unwrap());
            text.insert_str(offset(&self.texts[name], &hint["position"]), &label);
        }
        text.lines().filter(|line| line.contains('«')).map(|line| line.trim().to_owned()).collect()
    }
}
