//! The standard layout of a program. Only the blanks between tokens change; docs/editors.md has the rules.

mod lines;
mod pieces;

use crate::diagnostic::{Code, Diagnostic, Diagnostics, Level};
use crate::source::{Dialect, Span};
use crate::syntax::ast::Module;
use crate::{limits, syntax};

const INDENT: usize = 4;
const WIDTH: usize = 120;

/// Gives the errors, as those of file 0, if `text` does not parse.
pub fn format(text: &str, dialect: Dialect) -> Result<String, Vec<Diagnostic>> {
    let module = parse(text, dialect)?;
    let refusal = |message: String| vec![Diagnostic::error(Code::Limit, Span::default(), message)];
    let first_line = text.split_inclusive('\n').next().unwrap_or_default();
    let line_break = if first_line.ends_with("\r\n") { "\r\n" } else { "\n" };
    let formatted = lines::write(&pieces::of(text, &module), line_break).ok_or_else(|| {
        refusal(format!("once formatted, this file would have more than {} MiB", limits::SOURCE_BYTES >> 20))
    })?;
    // The result replaces the author's file, so it is checked rather than trusted.
    if formatted != text && !parse(&formatted, dialect).is_ok_and(|again| outline(&again) == outline(&module)) {
        return Err(refusal("formatting would change the meaning of this file, which is a bug in aptc".to_owned()));
    }
    Ok(formatted)
}

fn parse(text: &str, dialect: Dialect) -> Result<Module, Vec<Diagnostic>> {
    let mut diagnostics = Diagnostics::default();
    let module = syntax::parse(0, text, dialect, &mut { limits::TOKENS }, &mut diagnostics);
    let errors: Vec<_> = diagnostics.into_sorted().into_iter().filter(|one| one.level == Level::Error).collect();
    module.filter(|_| errors.is_empty()).ok_or(errors)
}

/// The AST without its positions.
fn outline(module: &Module) -> String {
    syntax::to_tree(module).to_text()
}

#[cfg(test)]
mod tests;
