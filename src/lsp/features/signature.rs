//! The parameters of the call that the cursor is in.

use lsp_types::{ParameterInformation, ParameterLabel, SignatureHelp, SignatureInformation};

use super::predefined::{self, Form};
use crate::lsp::capabilities::Client;
use crate::lsp::files::File;
use crate::lsp::outline::{Role, Word};
use crate::lsp::workspace::Cursor;
use crate::syntax::lexer::Kind;

/// The word that names the innermost open call, and which argument is being written, unless it is between `<<<>>>`.
fn open_call(file: &File, offset: usize) -> Option<(&Word, Option<u32>)> {
    let words = &file.outline.words[..file.outline.words.partition_point(|word| word.range.end <= offset)];
    let (mut depth, mut commas) = (0, 0);
    for (at, word) in words.iter().enumerate().rev().take_while(|(_, word)| word.role != Role::Boundary) {
        match word.kind {
            Kind::Closer => depth += 1,
            Kind::Opener if depth > 0 => depth -= 1,
            Kind::Separator if depth == 0 => commas += 1,
            Kind::Opener => {
                let bracket = file.spelling(word);
                let mut before = &words[..at];
                if before.last().is_some_and(|last| file.spelling(last) == ">>>") {
                    before = &before[..before.iter().rposition(|word| file.spelling(word) == "<<<")?];
                }
                let is_callee =
                    |word: &&Word| word.role == Role::Call || matches!(file.spelling(word), "print" | "read" | "write");
                if let Some(callee) = before.last().filter(is_callee) {
                    return Some((callee, (bracket == "(").then_some(commas)));
                }
                commas = 0;
            }
            _ => {}
        }
    }
    None
}

pub fn help(Cursor { program, file, offset }: &Cursor, client: &Client) -> Option<SignatureHelp> {
    let (callee, argument) = open_call(file, *offset)?;
    let forms = match program.definition(file, callee) {
        Some(function) => {
            let parameters = function.file.outline.parameters(function.id).map(|parameter| parameter.heading.clone());
            let (heading, meaning) = (function.symbol().heading.clone(), function.documentation());
            vec![Form { heading, parameters: parameters.collect(), meaning }]
        }
        None => predefined::forms(file.spelling(callee), program.has_library()),
    };
    let has_room = |form: &Form| argument.is_none_or(|argument| (argument as usize) < form.parameters.len());
    let active = forms.iter().position(has_room).or(forms.len().checked_sub(1))?;
    // Version 3.17 of the protocol cannot say "none": for a number past the last parameter a client may mark the first.
    let active_parameter = argument.unwrap_or(forms[active].parameters.len() as u32);
    let signatures = forms.into_iter().map(|form| signature(form, active_parameter, client)).collect();
    Some(SignatureHelp { signatures, active_signature: Some(active as u32), active_parameter: Some(active_parameter) })
}

fn signature(Form { heading, parameters, meaning }: Form, active: u32, client: &Client) -> SignatureInformation {
    // By position if the client can, since a parameter such as `a` is also a part of the name `max`.
    let mut searched = heading.find('(').unwrap_or(0);
    let units_before = |offset: usize| heading[..offset].encode_utf16().count() as u32;
    let parameters = parameters.into_iter().map(|parameter| {
        let label = match heading[searched..].find(&parameter).filter(|_| client.has_label_offsets) {
            Some(gap) => {
                let start = searched + gap;
                searched = start + parameter.len();
                ParameterLabel::LabelOffsets([start, searched].map(units_before))
            }
            None => ParameterLabel::Simple(parameter),
        };
        ParameterInformation { label, documentation: None }
    });
    SignatureInformation {
        parameters: Some(parameters.collect()),
        documentation: client.signature_markup.documentation(meaning),
        active_parameter: client.has_active_parameters.then_some(active),
        label: heading,
    }
}
