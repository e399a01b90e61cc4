//! Source text to AST. Only this module sees pest.

pub mod ast;
mod build;
mod dump;
mod explain;
mod expr;
pub mod lexer;
mod literal;
mod operators;
mod prescan;
mod recovery;
pub mod words;

use pest::Parser as _;

pub use dump::to_tree;
pub use operators::precedence;

use crate::diagnostic::{Code, Diagnostic, Diagnostics};
use crate::limits;
use crate::source::{Dialect, Span};

#[derive(pest_derive::Parser)]
#[grammar = "../grammar/aptc.pest"]
struct Grammar;

type Pair<'text> = pest::iterators::Pair<'text, Rule>;

/// Gives no module if the errors leave it unclear where declarations begin and end.
pub fn parse(
    file: u32,
    text: &str,
    dialect: Dialect,
    tokens_left: &mut usize,
    diagnostics: &mut Diagnostics,
) -> Option<ast::Module> {
    let prepared = prescan::prepare(file, text, dialect, tokens_left).map_err(|error| diagnostics.push(error)).ok()?;
    let (text, terminated) = (&prepared.text, prepared.with_semicolons());
    let Some(root) = Grammar::parse(Rule::file, &terminated).ok().and_then(|mut pairs| pairs.next()) else {
        // The grammar accepts any text, so this is pest's own guard of the stack.
        diagnostics.push(Diagnostic::error(Code::Limit, Span::new(file, 0..0), "this file is nested too deeply"));
        return None;
    };
    prepared.warnings(file).for_each(|warning| diagnostics.push(warning));
    let damage = recovery::report(file, text, &root, diagnostics)?;
    Some(build::Builder { file, text, damage, skips_expressions: false, open_cases: 0, diagnostics }.module(root))
}

/// The declarations and blocks of any text, as file 0, for an editor. Expressions are skipped, and a name or type
/// that is missing is empty.
pub fn recover(text: &str, dialect: Dialect) -> ast::Module {
    let prepared = match prescan::prepare(0, text, dialect, &mut { limits::TOKENS }) {
        Ok(prepared) => prepared,
        Err(error) => return recover(&text[..error.span.range().start], dialect),
    };
    let (text, terminated) = (&prepared.text, prepared.with_semicolons());
    let Some(root) = Grammar::parse(Rule::any_text, &terminated).ok().and_then(|mut pairs| pairs.next()) else {
        return ast::Module { name: ast::Name { text: String::new(), span: Span::default() }, items: Vec::new() };
    };
    let (damage, diagnostics) = (recovery::Damage::default(), &mut Diagnostics::default());
    build::Builder { file: 0, text, damage, skips_expressions: true, open_cases: 0, diagnostics }.module(root)
}
