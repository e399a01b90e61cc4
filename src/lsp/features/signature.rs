//! The parameters of the call that the cursor is in.

use lsp_types::{Documentation, ParameterInformation, ParameterLabel, SignatureHelp, SignatureInformation};

use super::{markdown, predefined};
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

pub fn help(Cursor { program, file, offset }: &Cursor) -> Option<SignatureHelp> {
    let (callee, argument) = open_call(file, *offset)?;
    let (label, parameters, meaning) = match program.definition(file, callee) {
        Some(function) => {
            let parameters = function.file.outline.parameters(function.id).map(|parameter| parameter.heading.as_str());
            (function.symbol().heading.clone(), parameters.collect(), function.documentation())
        }
        None => {
            predefined::function(file.spelling(callee)).map(|it| (it.heading, it.parameters, it.meaning.to_owned()))?
        }
    };
    // By position, since a parameter such as `a` is also a part of the name `max`. The label is ASCII.
    let mut searched = label.find('(')?;
    let parameters = parameters.into_iter().map(|parameter| {
        let start = searched + label[searched..].find(parameter)?;
        searched = start + parameter.len();
        Some(ParameterInformation {
            label: ParameterLabel::LabelOffsets([start as u32, searched as u32]),
            documentation: None,
        })
    });
    let parameters: Vec<_> = parameters.collect::<Option<_>>()?;
    // A number past the last parameter marks none.
    let active_parameter = Some(argument.unwrap_or(parameters.len() as u32));
    let documentation = (!meaning.is_empty()).then(|| Documentation::MarkupContent(markdown(meaning)));
    let signature = SignatureInformation { label, documentation, parameters: Some(parameters), active_parameter };
    Some(SignatureHelp { signatures: vec![signature], active_signature: Some(0), active_parameter })
}
