//! Source text to AST. Only this module sees pest.

pub mod ast;
mod build;
mod dump;
mod explain;
mod expr;
pub mod lexer;
mod literal;
mod prescan;
mod recovery;
pub mod words;

use pest::Parser as _;

pub use dump::to_tree;
pub use expr::precedence;
pub use literal::unescape;

use crate::diagnostic::{Code, Diagnostic, Diagnostics};
use crate::source::Span;

#[derive(pest_derive::Parser)]
#[grammar = "../grammar/aptc.pest"]
struct Grammar;

type Pair<'text> = pest::iterators::Pair<'text, Rule>;

/// Gives no module if the errors leave it unclear where declarations begin and end.
pub fn parse(file: u32, text: &str, tokens_left: &mut usize, diagnostics: &mut Diagnostics) -> Option<ast::Module> {
    let text = &prescan::prepare(file, text, tokens_left).map_err(|error| diagnostics.push(error)).ok()?;
    let Some(root) = Grammar::parse(Rule::file, text).ok().and_then(|mut pairs| pairs.next()) else {
        // The grammar accepts any text, so this is pest's own guard of the stack.
        diagnostics.push(Diagnostic::error(Code::Limit, Span::new(file, 0..0), "this file is nested too deeply"));
        return None;
    };
    let damage = recovery::report(file, text, &root, diagnostics)?;
    Some(build::Builder { file, text, damage, open_cases: 0, diagnostics }.module(root))
}
