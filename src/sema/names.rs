//! What a file declares, and which declaration a name means at each place. The checker and the language server both
//! ask here. A name that no local has is a global's, and those of all files share one namespace.

use std::collections::HashMap;
use std::ops::Range;

use crate::source::Span;
use crate::syntax::ast::{self, FunctionKind, Item, StmtKind};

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
    /// The local of the same name that it hides, and whether that belongs to the same block.
    hides: Option<(usize, bool)>,
    /// How many scopes are around it.
    depth: usize,
}

/// The numbers are positions in `symbols`.
#[derive(Default)]
pub struct Names {
    /// In source order, so a function is followed by its parameters, its result and its locals.
    pub symbols: Vec<Symbol>,
    /// The first of each name.
    pub functions: HashMap<String, usize>,
    pub globals: HashMap<String, usize>,
    /// All of each name, in source order.
    locals: HashMap<String, Vec<usize>>,
}

/// Where a scope ends, and how deep it lies.
#[derive(Clone, Copy)]
struct Scope {
    end: usize,
    depth: usize,
}

impl Scope {
    fn inner(self, span: Span) -> Self {
        Self { end: span.range().end, depth: self.depth + 1 }
    }
}

/// A type that a syntax error has left out is `?`.
fn spelling(ty: &ast::Type) -> String {
    let element = if ty.element.text.is_empty() { "?" } else { &ty.element.text };
    format!("{}{element}{}", "[".repeat(ty.rank), "]".repeat(ty.rank))
}

fn typed(ty: &ast::Type, name: Option<&ast::Name>) -> String {
    format!("{} {}", spelling(ty), name.map_or("", |name| &name.text)).trim_end().to_owned()
}

impl Symbol {
    fn new(kind: SymbolKind, name: &ast::Name, extent: Span, heading: String, rank: usize) -> Self {
        let (name, name_range, extent) = (name.text.clone(), name.span.range(), extent.range());
        Self { kind, name, name_range, extent, heading, rank, scope: None, hides: None, depth: 0 }
    }

    fn of_variable(ty: Option<&ast::Type>, name: &ast::Name, extent: Span) -> Self {
        match ty {
            Some(ty) => {
                Self::new(SymbolKind::Variable, name, extent, format!("var {}", typed(ty, Some(name))), ty.rank)
            }
            None => Self::new(SymbolKind::Constant, name, extent, format!("const {}", name.text), 0),
        }
    }

    pub fn is_local_at(&self, offset: usize) -> bool {
        self.scope.as_ref().is_some_and(|scope| scope.contains(&offset))
    }
}

impl Names {
    pub fn of(module: &ast::Module) -> Self {
        let mut names = Self::default();
        for item in &module.items {
            match item {
                Item::Function(function) => names.function(function),
                Item::Variable(ast::Variable { ty, name, span, .. }) if !name.text.is_empty() => {
                    names.globals.entry(name.text.clone()).or_insert(names.symbols.len());
                    names.symbols.push(Symbol::of_variable(ty.as_ref(), name, *span));
                }
                _ => {}
            }
        }
        names
    }

    /// The last local called `name` that has come into scope at `offset`, even if its scope has ended since.
    pub fn latest(&self, name: &str, offset: usize) -> Option<usize> {
        let namesakes = self.locals.get(name)?;
        let has_begun = |&id: &usize| self.symbols[id].scope.as_ref().is_some_and(|scope| scope.start <= offset);
        namesakes[..namesakes.partition_point(has_begun)].last().copied()
    }

    /// The local that `name` means at `offset`.
    pub fn local(&self, name: &str, offset: usize) -> Option<usize> {
        let hidden = |&id: &usize| self.symbols[id].hides.map(|(hidden, _)| hidden);
        std::iter::successors(self.latest(name, offset), hidden).find(|&id| self.symbols[id].is_local_at(offset))
    }

    /// The last symbol whose name starts at or before `offset`.
    pub fn declared_last(&self, offset: usize) -> Option<usize> {
        self.symbols.partition_point(|symbol| symbol.name_range.start <= offset).checked_sub(1)
    }

    /// The local that `id` repeats the name of, in the same block.
    pub fn redeclared_by(&self, id: usize) -> Option<&Symbol> {
        self.symbols[id].hides.filter(|&(_, in_same_block)| in_same_block).map(|(first, _)| &self.symbols[first])
    }

    /// The parameters, result and locals of a function.
    pub fn members(&self, function: usize) -> impl Iterator<Item = &Symbol> {
        self.symbols[function + 1..].iter().take_while(|symbol| symbol.scope.is_some())
    }

    fn function(&mut self, function: &ast::Function) {
        let ast::Function { name, parameters, result_type, result_name, span, .. } = function;
        if name.text.is_empty() {
            return;
        }
        let heading = format!(
            "{}{} {}({}) : {}",
            if function.export.is_some() { "export " } else { "" },
            function.kind.keyword(),
            name.text,
            parameters.iter().map(|(ty, name)| typed(ty, Some(name))).collect::<Vec<_>>().join(", "),
            typed(result_type, result_name.as_ref())
        );
        self.functions.entry(name.text.clone()).or_insert(self.symbols.len());
        self.symbols.push(Symbol::new(SymbolKind::Function(function.kind), name, *span, heading, result_type.rank));
        let scope = Scope { end: span.range().end, depth: 0 };
        let parameters = parameters.iter().map(|(ty, name)| (SymbolKind::Parameter, ty, name));
        for (kind, ty, name) in parameters.chain(result_name.iter().map(|name| (SymbolKind::Result, result_type, name)))
        {
            let symbol = Symbol::new(kind, name, ty.span.to(name.span), typed(ty, Some(name)), ty.rank);
            self.declare(symbol, name.span.range().end, scope);
        }
        function.body.iter().for_each(|body| self.block(body, scope));
    }

    /// A local can be named from `start` on.
    fn declare(&mut self, symbol: Symbol, start: usize, scope: Scope) {
        if symbol.name.is_empty() {
            return;
        }
        let hidden = self.local(&symbol.name, symbol.name_range.start);
        let hides = hidden.map(|hidden| (hidden, self.symbols[hidden].depth == scope.depth));
        self.locals.entry(symbol.name.clone()).or_default().push(self.symbols.len());
        self.symbols.push(Symbol { scope: Some(start..scope.end), hides, depth: scope.depth, ..symbol });
    }

    fn block(&mut self, block: &ast::Block, outer: Scope) {
        block.iter().for_each(|stmt| self.statement(stmt, outer.inner(block.span)));
    }

    fn statement(&mut self, stmt: &ast::Stmt, scope: Scope) {
        let scope = match &stmt.kind {
            StmtKind::Variable(ast::Variable { ty, name, span, .. }) => {
                return self.declare(Symbol::of_variable(ty.as_ref(), name, *span), span.range().end, scope);
            }
            StmtKind::For { init, .. } => {
                self.statement(init, scope.inner(stmt.span));
                scope.inner(stmt.span)
            }
            StmtKind::ForEach { ty, name, array, .. } => {
                let symbol = Symbol::of_variable(Some(ty), name, ty.span.to(array.span));
                self.declare(symbol, array.span.range().end, scope.inner(stmt.span));
                scope.inner(stmt.span)
            }
            _ => scope,
        };
        stmt.blocks().into_iter().for_each(|block| self.block(block, scope));
    }
}
