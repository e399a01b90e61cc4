//! What a file declares and what each of its names refers to.
//!
//! The parser drops a function that has a syntax error, and that is the one being edited. So the outline is read from
//! the tokens, and every text has one.

mod scan;

use std::collections::HashMap;
use std::ops::Range;

use crate::syntax::ast::FunctionKind;
use crate::syntax::lexer::Kind;

/// What a token is in its place. The numbers are positions in [`Outline::symbols`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Plain,
    /// `scan` or `export`, where it is no name.
    Keyword,
    Module,
    Type,
    /// The file name after `include`.
    Include,
    /// A brace of a block, or a token that only stands between or before statements.
    Boundary,
    Declaration(usize),
    Local(usize),
    /// A variable that no block around it declares. If there is no such global, it is the one being initialised.
    Global {
        initialised: Option<usize>,
    },
    Call,
    Index,
}

#[derive(Clone, Debug)]
pub struct Word {
    pub kind: Kind,
    pub range: Range<usize>,
    pub role: Role,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SymbolKind {
    Function(FunctionKind),
    Variable,
    Constant,
    Parameter,
    Result,
}

#[derive(Clone, Debug)]
pub struct Symbol {
    pub kind: SymbolKind,
    pub name: String,
    pub name_range: Range<usize>,
    /// The whole declaration, with its body or initialiser.
    pub extent: Range<usize>,
    /// The declaration without them, in the standard layout.
    pub heading: String,
    /// The dimensions of its type, or of a function's result.
    pub rank: usize,
    /// Where a local can be named. A function or global has none.
    pub scope: Option<Range<usize>>,
}

#[derive(Default)]
pub struct Outline {
    /// All tokens but the comments.
    pub words: Vec<Word>,
    pub comments: Vec<Range<usize>>,
    /// In source order, so a function is followed by its parameters, its result and its locals.
    pub symbols: Vec<Symbol>,
    pub functions: HashMap<String, usize>,
    pub globals: HashMap<String, usize>,
    /// The names of the included files, and where they stand.
    pub includes: Vec<(String, Range<usize>)>,
    /// Locals that repeat a name of their own block.
    pub redeclarations: usize,
    /// The braces pair up, so the scopes are certain.
    pub is_balanced: bool,
}

impl Outline {
    pub fn of(text: &str) -> Self {
        scan::run(text)
    }

    /// The name or literal at `offset` or just before it, where a cursor rests after typing.
    pub fn word_at(&self, offset: usize) -> Option<&Word> {
        let started = self.words.partition_point(|word| word.range.start <= offset);
        let mut touching = self.words[..started].iter().rev().take_while(|word| word.range.end >= offset);
        touching.find(|word| matches!(word.kind, Kind::Name | Kind::Keyword | Kind::Number | Kind::Quotation))
    }

    pub fn function_at(&self, offset: usize) -> Option<&Symbol> {
        let started = self.symbols.partition_point(|symbol| symbol.extent.start <= offset);
        let last = self.symbols[..started].iter().rfind(|symbol| symbol.scope.is_none())?;
        (matches!(last.kind, SymbolKind::Function(_)) && offset <= last.extent.end).then_some(last)
    }

    /// The parameters, result and locals of a function.
    pub fn members(&self, function: usize) -> impl Iterator<Item = &Symbol> {
        self.symbols[function + 1..].iter().take_while(|symbol| symbol.scope.is_some())
    }

    pub fn parameters(&self, function: usize) -> impl Iterator<Item = &Symbol> {
        self.members(function).take_while(|symbol| symbol.kind == SymbolKind::Parameter)
    }

    /// The comments on the lines directly above a declaration, without their marks.
    pub fn documentation(&self, text: &str, symbol: &Symbol) -> String {
        let mut start = symbol.extent.start;
        let before = self.comments.partition_point(|comment| comment.start < start);
        let above = self.comments[..before].iter().rev().take_while(|comment| {
            let gap = &text[comment.end..std::mem::replace(&mut start, comment.start)];
            let line_before = text[..comment.start].trim_end_matches([' ', '\t']);
            gap.trim().is_empty() && gap.matches('\n').count() <= 1 && line_before.ends_with('\n')
        });
        let comments = &self.comments[before - above.count()..before];
        let lines = comments.iter().flat_map(|comment| text[comment.clone()].trim_end_matches("*/").lines());
        let lines = lines.map(|line| line.trim_start().trim_start_matches(['/', '*']).trim());
        lines.collect::<Vec<_>>().join("\n").trim().to_owned()
    }
}
