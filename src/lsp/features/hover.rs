//! What is known of the word under the cursor.

use lsp_types::{Hover, HoverContents};

use super::{hints, predefined};
use crate::apt::{self, Remark};
use crate::driver::{Target, explain};
use crate::lsp::markup::Markup;
use crate::lsp::outline::{Role, SymbolKind, Word};
use crate::lsp::program::Definition;
use crate::lsp::workspace::Cursor;
use crate::sema::Meaning;
use crate::source::Span;
use crate::syntax::lexer::Kind;

/// A function can have thousands of instances.
const MOST_LISTED: usize = 12;

fn is_pattern(definition: Definition) -> bool {
    matches!(definition.symbol().kind, SymbolKind::Function(kind) if kind.iterates())
}

fn is_on_pattern_call(cursor: &Cursor) -> bool {
    word(cursor).is_some_and(|word| word.role == Role::Call) && cursor.definition().is_some_and(is_pattern)
}

pub fn runs_optimiser(cursor: &Cursor) -> bool {
    is_on_pattern_call(cursor) || array_expression(cursor).is_some()
}

/// An operator under the cursor comes before a name that ends there, if there is anything to say about it.
fn word(cursor: &Cursor) -> Option<&Word> {
    operator(cursor)
        .filter(|sign| predefined::operator_meaning(cursor.file.spelling(sign)).is_some())
        .or(cursor.word())
        .or(operator(cursor))
}

fn operator(Cursor { file, offset, .. }: &Cursor) -> Option<&Word> {
    let words = &file.outline.words;
    let word = words.get(words.partition_point(|word| word.range.end <= *offset))?;
    (word.kind == Kind::Operator && word.range.contains(offset)).then_some(word)
}

pub fn hover(cursor: &Cursor, target: Target, markup: Markup) -> Option<Hover> {
    let word = word(cursor)?;
    let mut paragraphs = match cursor.program.definition(&cursor.file, word) {
        Some(definition) => {
            let facts = match is_on_pattern_call(cursor) {
                true => call(cursor, word, target),
                false if definition.is_generic() => instances_of_generic(cursor, definition),
                false => shapes(cursor, definition),
            };
            let documentation = if definition.is_generic() { String::new() } else { definition.documentation() };
            [vec![markup.code(&definition.symbol().heading)], facts.unwrap_or_default(), vec![documentation]].concat()
        }
        None => {
            let entries = undeclared(cursor, word).into_iter();
            let described = entries.flat_map(|(heading, meaning)| [markup.code(&heading), meaning]);
            let loops =
                array_expression(cursor).map(|(span, loops)| vec![loops, optimiser(cursor, Some(span), target)]);
            described.chain(loops.unwrap_or_default()).collect()
        }
    };
    paragraphs.retain(|paragraph| !paragraph.is_empty());
    let contents = HoverContents::Markup(markup.content(paragraphs.join("\n\n")));
    (!paragraphs.is_empty()).then(|| Hover { contents, range: Some(cursor.file.lines.range(&word.range)) })
}

/// A heading and a meaning, or one pair for each form of a function.
fn undeclared(cursor: &Cursor, word: &Word) -> Vec<(String, String)> {
    let (program, name) = (&cursor.program, cursor.file.spelling(word));
    let (heading, meaning) = match word.role {
        _ if program.names_function(word) || word.kind == Kind::Keyword && word.role == Role::Plain => {
            let forms = predefined::forms(name, program.has_library());
            return forms.into_iter().map(|form| (form.heading, form.meaning)).collect();
        }
        Role::Index => return vec![(format!("Int {name}"), index(cursor, name).unwrap_or_default())],
        Role::Type => (name, predefined::type_meaning(name)),
        Role::Include => (name, program.included(&cursor.file, word).map(|file| format!("`{}`", file.path.display()))),
        Role::Keyword => (name, predefined::keyword_meaning(name).map(str::to_owned)),
        Role::Plain => (name, predefined::operator_meaning(name).map(str::to_owned)),
        _ => predefined::value(name).map_or((name, None), |(heading, meaning)| (heading, Some(meaning.to_owned()))),
    };
    Vec::from_iter(meaning.map(|meaning| (heading.to_owned(), meaning)))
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

/// What a declaration stands for, in each instance of its function.
fn meanings<'a>(cursor: &'a Cursor, definition: Definition) -> Vec<&'a Meaning> {
    let span = cursor.program.span_of(definition.file, &definition.symbol().name_range);
    let declarations = cursor.program.survey().into_iter().flat_map(|survey| &survey.declarations);
    declarations.filter(|(declared, _)| Some(*declared) == span).map(|(_, meaning)| meaning).collect()
}

/// The element types of the parameters that are declared with a generic name.
fn instances_of_generic(cursor: &Cursor, generic: Definition) -> Option<Vec<String>> {
    let (file, scope) = (generic.file, generic.symbol().scope.as_ref()?);
    let words = file.outline.words_from(scope.start).iter().take_while(|word| word.role != Role::Boundary);
    let parameters = words.filter(|word| word.role == Role::Generic(generic.id)).filter_map(|ty| {
        let is_parameter = |id: &usize| file.outline.symbol(*id).kind == SymbolKind::Parameter;
        let declared = |word: &Word| if let Role::Declaration(id) = word.role { Some(id) } else { None };
        let id = file.outline.words_from(ty.range.end).iter().filter_map(declared).find(is_parameter)?;
        file.outline.symbol(id).extent.contains(&ty.range.start).then_some(Definition { file, id })
    });
    let elements = parameters.flat_map(|parameter| meanings(cursor, parameter)).map(|it| format!("`{}`", it.element));
    Some(vec!["An element type, which each call takes from its arguments.".to_owned(), listed("Type", elements)])
}

/// What a variable, or a function's result, is in each instance of its function.
fn shapes(cursor: &Cursor, definition: Definition) -> Option<Vec<String>> {
    let (program, symbol) = (&cursor.program.survey()?.program, definition.symbol());
    let (span, meanings) = (cursor.program.span_of(definition.file, &symbol.name_range)?, meanings(cursor, definition));
    let values = meanings.iter().filter_map(|meaning| meaning.value.as_ref()).map(|value| match symbol.kind {
        SymbolKind::Constant => format!("`{}`, as `{}`", program.show(value), value.ty),
        _ => format!("`{}`", program.show(value)),
    });
    let values = listed("Value", values);
    let ty = definition.file.outline.words_from(symbol.extent.start).iter().find(|word| word.kind == Kind::Name);
    let is_generic_scalar = symbol.rank == 0 && ty.is_some_and(|ty| matches!(ty.role, Role::Generic(_)));
    if hints::is_inferred(symbol) || is_generic_scalar {
        let types = meanings.iter().map(|meaning| format!("`{}`", hints::sized_type(&meaning.element, &meaning.sizes)));
        return Some(vec![listed("Type", types), values]);
    }
    // An instance returns one of several results at most, and a complex one with an axis for its parts.
    let has_one_result = !symbol.heading.contains(") : (");
    let instances = program.functions.iter().filter(|function| function.span == span && has_one_result);
    let results = instances.filter_map(|function| Some(&program.data[function.result?]));
    let results = results.filter(|result| result.shape.len() == symbol.rank || !cursor.program.has_library());
    let typed = results.map(|result| (result.element.to_string(), &result.shape));
    let typed = typed.chain(meanings.iter().map(|meaning| (meaning.element.clone(), &meaning.shape)));
    let shapes = typed.filter(|(_, shape)| !shape.is_empty()).map(|(element, shape)| {
        let ty = apt::show_type(&element, shape.len());
        // A `const` declares no type, and in a `.par` program an array may have another than the declared one.
        let is_declared =
            symbol.heading.split([' ', '(']).any(|part| part == ty || part.starts_with(&format!("{element}[")));
        format!("`{}`{}", apt::show_shape(shape), if is_declared { String::new() } else { format!(", as `{ty}`") })
    });
    let title = if matches!(symbol.kind, SymbolKind::Function(_)) { "Shape of the result" } else { "Shape" };
    Some(vec![listed(title, shapes), values])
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
    Some(vec![domain, optimiser(cursor, domains.first().map(|domain| domain.call), target)])
}

/// On an operator or a predefined function: the innermost array expression around it, and the loops that it becomes.
fn array_expression(cursor: &Cursor) -> Option<(Span, String)> {
    let word = word(cursor)?;
    let is_predefined_call = word.role == Role::Call && cursor.program.definition(&cursor.file, word).is_none();
    if !is_predefined_call && word.kind != Kind::Operator {
        return None;
    }
    let (program, own) = (&cursor.program.survey()?.program, cursor.program.span_of(&cursor.file, &word.range)?);
    let calls = explain::Domain::all(program);
    let mut loops = explain::domains(program);
    loops.retain(|it| it.span.file == own.file && it.span.range().contains(&word.range.start));
    loops.retain(|it| calls.iter().all(|pattern| pattern.call != it.span));
    let span = loops.iter().map(|it| it.span).min_by_key(|span| span.range().len())?;
    Some((span, listed("Computed as", loops.into_iter().filter(|it| it.span == span).map(|it| it.text))))
}

/// What the optimiser says about the pattern call or array expression at `span`.
fn optimiser(cursor: &Cursor, span: Option<Span>, target: Target) -> String {
    let Some(remarks) = cursor.program.remarks(target) else {
        return "The optimiser runs once the program has no errors.".to_owned();
    };
    let own: Vec<&Remark> = remarks.iter().filter(|remark| Some(remark.span) == span).collect();
    let title = format!("Optimiser, for {}", format!("{target:?}").to_lowercase());
    let done = own.iter().map(|remark| remark.text.clone());
    let nothing = own.is_empty().then(|| "nothing to report; this is never reached, or left as it is".to_owned());
    listed(&title, done.chain(nothing))
}
