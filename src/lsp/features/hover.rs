//! What is known of the word under the cursor.

use lsp_types::{Hover, HoverContents};

use super::{markdown, predefined};
use crate::apt::{self, Remark};
use crate::driver::{Target, explain};
use crate::lsp::outline::{Role, SymbolKind, Word};
use crate::lsp::program::Definition;
use crate::lsp::workspace::Cursor;
use crate::sema::Meaning;
use crate::source::Span;
use crate::syntax::ast::FunctionKind;

/// A function can have thousands of instances.
const MOST_LISTED: usize = 12;

fn is_pattern(definition: Definition) -> bool {
    matches!(definition.symbol().kind, SymbolKind::Function(kind) if kind.iterates())
}

pub fn is_on_pattern_call(cursor: &Cursor) -> bool {
    cursor.word().is_some_and(|word| word.role == Role::Call) && cursor.definition().is_some_and(is_pattern)
}

pub fn hover(cursor: &Cursor, target: Target) -> Option<Hover> {
    let word = cursor.word()?;
    let (heading, mut paragraphs) = match cursor.definition() {
        Some(definition) => {
            let facts =
                if is_on_pattern_call(cursor) { call(cursor, word, target) } else { shapes(cursor, definition) };
            (
                definition.symbol().heading.clone(),
                [facts.unwrap_or_default(), vec![definition.documentation()]].concat(),
            )
        }
        None => undeclared(cursor, word)?,
    };
    paragraphs.retain(|paragraph| !paragraph.is_empty());
    paragraphs.insert(0, format!("```aptc\n{heading}\n```"));
    let contents = HoverContents::Markup(markdown(paragraphs.join("\n\n")));
    Some(Hover { contents, range: Some(cursor.file.lines.range(&word.range)) })
}

fn undeclared(cursor: &Cursor, word: &Word) -> Option<(String, Vec<String>)> {
    let name = cursor.file.spelling(word);
    let meaning = match word.role {
        Role::Index => return Some((format!("Int {name}"), index(cursor, name).into_iter().collect())),
        Role::Type => predefined::type_meaning(name)?,
        Role::Include => format!("`{}`", cursor.program.included(&cursor.file, word)?.path.display()),
        Role::Keyword => {
            let kind = FunctionKind::ALL.into_iter().find(|kind| kind.keyword() == name);
            kind.map_or("An entry point of `aptc build --lib`.", predefined::kind_meaning).to_owned()
        }
        Role::Call | Role::Plain => {
            return predefined::function(name).map(|it| (it.heading, vec![it.meaning.to_owned()]));
        }
        _ => return None,
    };
    Some((name.to_owned(), vec![meaning]))
}

/// One line, or a list if `items` differ. Without items it is empty.
fn listed(title: &str, items: impl Iterator<Item = String>) -> String {
    let mut distinct = Vec::new();
    for item in items {
        if distinct.len() == MOST_LISTED && !distinct.contains(&item) {
            distinct.push("and more".to_owned());
            break;
        }
        distinct.extend((!distinct.contains(&item)).then_some(item));
    }
    match &distinct[..] {
        [] => String::new(),
        [only] => format!("{title}: {only}"),
        _ => format!("{title}:\n- {}", distinct.join("\n- ")),
    }
}

/// What a variable, or a function's result, is in each instance of its function.
fn shapes(cursor: &Cursor, definition: Definition) -> Option<Vec<String>> {
    let (survey, symbol) = (cursor.program.survey()?, definition.symbol());
    let (program, span) = (&survey.program, cursor.program.span_of(definition.file, &symbol.name_range)?);
    let results =
        program.functions.iter().filter(|function| function.span == span).filter_map(|function| function.result);
    let mut typed: Vec<_> =
        results.map(|own| (program.data[own].element.to_string(), &program.data[own].shape)).collect();
    let mut values = Vec::new();
    for (_, meaning) in survey.declarations.iter().filter(|(declared, _)| *declared == span) {
        match meaning {
            Meaning::Typed(element, shape) => typed.push((element.clone(), shape)),
            Meaning::Constant(value) => values.push(value),
        }
    }
    let shapes = typed.iter().filter(|(_, shape)| !shape.is_empty()).map(|(element, shape)| {
        let ty = apt::show_type(element, shape.len());
        // A `const` declares no type, and in a `.par` program an array may have another than the declared one.
        let is_declared =
            symbol.heading.split([' ', '(']).any(|part| part == ty || part.starts_with(&format!("{element}[")));
        format!("`{}`{}", apt::show_shape(shape), if is_declared { String::new() } else { format!(", as `{ty}`") })
    });
    let values = values.into_iter().map(|value| match symbol.kind {
        SymbolKind::Constant => format!("`{}`, as `{}`", program.show(value), value.ty),
        _ => format!("`{}`", program.show(value)),
    });
    let title = if matches!(symbol.kind, SymbolKind::Function(_)) { "Shape of the result" } else { "Shape" };
    Some(vec![listed(title, shapes), listed("Value", values)])
}

fn index(cursor: &Cursor, name: &str) -> Option<String> {
    let function = cursor.file.outline.function_at(cursor.offset)?;
    let (program, span) =
        (&cursor.program.survey()?.program, cursor.program.span_of(&cursor.file, &function.name_range)?);
    let sources = &cursor.program.checked().ok()?.sources;
    let domains = explain::Domain::all(program).into_iter().filter(|domain| program[domain.pattern].span == span);
    let ranges = domains.filter_map(|domain| {
        let range = domain.ranges.into_iter().find(|range| range.split(' ').next() == Some(name))?;
        Some(format!("`{range}` in the call on line {}", sources.line(domain.call)))
    });
    Some(listed("Range", ranges))
}

fn call(cursor: &Cursor, word: &Word, target: Target) -> Option<Vec<String>> {
    let name = cursor.program.span_of(&cursor.file, &word.range)?;
    let is_here = |span: Span| span.file == name.file && span.range().contains(&word.range.start);
    let mut domains = explain::Domain::all(&cursor.program.survey()?.program);
    domains.retain(|domain| is_here(domain.call));
    let domain = listed(
        "Domain",
        domains
            .iter()
            .filter(|domain| !domain.ranges.is_empty())
            .map(|domain| format!("`{}`", domain.ranges.join(", "))),
    );
    let Some(remarks) = cursor.program.remarks(target) else {
        return Some(vec![domain, "The optimiser runs once the program has no errors.".to_owned()]);
    };
    let own: Vec<&Remark> =
        remarks.iter().filter(|remark| domains.first().is_some_and(|it| it.call == remark.span)).collect();
    let title = format!("Optimiser, for {}", format!("{target:?}").to_lowercase());
    let done = explain::current(&own).map(|remark| remark.text.clone());
    let nothing = own.is_empty().then(|| "nothing to report; the call is never reached, or left as it is".to_owned());
    Some(vec![domain, listed(&title, done.chain(nothing))])
}
