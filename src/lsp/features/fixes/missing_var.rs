//! Puts `var` before a declaration as C or Python would write it.

use super::Fix;
use crate::diagnostic::{Code, Diagnostic, Level};
use crate::lsp::files::File;
use crate::lsp::outline::{Role, Word};
use crate::lsp::workspace::Cursor;
use crate::source::Span;
use crate::syntax::ast::{Expr, Item, Stmt, StmtKind};
use crate::syntax::lexer::Kind;
use crate::syntax::words;

pub fn fix(cursor: &Cursor, diagnostic: &Diagnostic) -> Option<Fix> {
    let typed = || typed_declaration(&cursor.file, diagnostic.span.range().start);
    let start = match diagnostic.code {
        _ if diagnostic.level != Level::Error => None,
        Code::UnknownVariable => typed().or_else(|| first_assignment(cursor, diagnostic.span)),
        _ => typed(),
    }?;
    Some(Fix { title: "Declare with `var`".to_owned(), edits: vec![(start..start, "var ".to_owned())] })
}

/// Where the `Int x` or `Double[n] a` starts that has `offset` in it. The parser makes no declaration of it.
fn typed_declaration(file: &File, offset: usize) -> Option<usize> {
    let words = &file.outline.words;
    let line = file.lines.position(offset).line;
    let on_line = |word: &Word| file.lines.position(word.range.start).line == line;
    let started = words.partition_point(|word| word.range.start <= offset);
    (1..started).rev().take_while(|&at| on_line(&words[at])).find_map(|at| {
        let starts_statement = match file.spelling(&words[at - 1]) {
            "{" | "}" | ";" | "for" => true,
            "var" | "const" | "inout" | "(" | "[" | "," | ":" => false,
            _ => !on_line(&words[at - 1]),
        };
        let rest = words.get(at..).filter(|_| starts_statement)?;
        let (name, after) = rest[type_length(file, rest)?..].split_first()?;
        let is_function = after.first().is_some_and(|next| on_line(next) && file.spelling(next) == "(");
        (name.kind == Kind::Name && on_line(name) && !is_function && offset < name.range.end)
            .then_some(rest[0].range.start)
    })
}

/// How many of `words` make up the type that they start with.
fn type_length(file: &File, words: &[Word]) -> Option<usize> {
    let opened = words.iter().take_while(|word| file.spelling(word) == "[").count();
    let element = words.get(opened).filter(|word| !matches!(word.role, Role::Type | Role::Generic(_)))?;
    let name = file.spelling(element);
    let is_generic = || file.outline.generics_at(element.range.start).any(|generic| generic.name == name);
    if !words::is_type_name(name) && words::intended_element(name).is_none() && !is_generic() {
        return None;
    }
    let mut depth = opened;
    let rest = words[opened + 1..].iter().position(|word| {
        let is_outside = depth == 0 && file.spelling(word) != "[";
        depth =
            (depth + usize::from(file.spelling(word) == "[")).saturating_sub(usize::from(file.spelling(word) == "]"));
        is_outside
    });
    Some(opened + 1 + rest?)
}

/// Where the `x = 1` or `a, b = f()` starts that has the name at `span` on its left, if all names there are new.
fn first_assignment(Cursor { program, file, .. }: &Cursor, span: Span) -> Option<usize> {
    let modules = &program.checked().ok()?.modules;
    let bodies = modules.iter().flat_map(|module| &module.items).filter_map(|item| match item {
        Item::Function(function) => function.body.as_ref(),
        _ => None,
    });
    let stmt = innermost(bodies.flatten(), span)?;
    let StmtKind::Assign { target, operator: None, value } = &stmt.kind else { return None };
    let is_new = |member: &Expr| {
        let word = file.outline.word_at(member.span.range().start);
        member.as_name().is_some_and(|name| !value.mentions(name))
            && word.is_some_and(|word| program.definition(file, word).is_none())
    };
    let members = target.members();
    let is_bare = file.outline.words_from(stmt.span.range().start).first()?.kind == Kind::Name;
    (is_bare && members.iter().any(|member| member.span == span) && members.iter().all(is_new))
        .then(|| stmt.span.range().start)
}

/// The step of a loop cannot declare, so it is left out.
fn innermost<'a>(mut statements: impl Iterator<Item = &'a Stmt>, span: Span) -> Option<&'a Stmt> {
    let stmt =
        statements.find(|stmt| stmt.span.file == span.file && stmt.span.range().contains(&span.range().start))?;
    let init = if let StmtKind::For { init, .. } = &stmt.kind { Some(&**init) } else { None };
    innermost(init.into_iter().chain(stmt.blocks().into_iter().flatten()), span).or(Some(stmt))
}
