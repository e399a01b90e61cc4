//! What a file declares, and which declaration a name means at each place. The checker and the language server both
//! ask here. A name that no local has is a global's, and those of all files share one namespace.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use crate::source::Span;
use crate::syntax::ast::{self, FunctionKind, Item, StmtKind};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SymbolKind {
    Function(FunctionKind),
    Variable,
    Constant,
    Parameter,
    /// A name for an extent, in a function's header.
    Size,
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
    /// Declaration by declaration, so a function is followed by its parameters, its result and its locals.
    pub symbols: Vec<Symbol>,
    /// The first of each name.
    pub functions: HashMap<String, usize>,
    pub globals: HashMap<String, usize>,
    /// By where their names stand.
    symbols_in_order: Vec<usize>,
    /// All of each name, by where their scopes start.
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

impl Symbol {
    fn new(kind: SymbolKind, name: &ast::Name, extent: Span, heading: String, rank: usize) -> Self {
        let (name, name_range, extent) = (name.text.clone(), name.span.range(), extent.range());
        Self { kind, name, name_range, extent, heading, rank, scope: None, hides: None, depth: 0 }
    }

    fn of_variable(ty: Option<&ast::Type>, name: &ast::Name, extent: Span) -> Self {
        let heading = format!("var {}", ty.map_or(name.text.clone(), |ty| ty.with_name(Some(name))));
        Self::new(SymbolKind::Variable, name, extent, heading, ty.map_or(0, |ty| ty.rank))
    }

    fn of_declaration(variable: &ast::Variable, name: &ast::Name) -> Self {
        match variable.is_const {
            true => Self::new(SymbolKind::Constant, name, variable.span, format!("const {}", name.text), 0),
            false => Self::of_variable(variable.ty.as_ref(), name, variable.span),
        }
    }

    pub fn is_local_at(&self, offset: usize) -> bool {
        self.scope.as_ref().is_some_and(|scope| scope.contains(&offset))
    }
}

impl Names {
    pub fn of(module: &ast::Module) -> Self {
        let mut names = Self::default();
        let variables =
            module.items.iter().filter_map(|item| if let Item::Variable(own) = item { Some(own) } else { None });
        let globals: HashSet<_> = variables.map(|variable| &*variable.name.text).collect();
        for item in &module.items {
            match item {
                Item::Function(function) => names.function(function, &globals),
                Item::Variable(variable) if !variable.name.text.is_empty() => {
                    names.globals.entry(variable.name.text.clone()).or_insert(names.symbols.len());
                    names.symbols.push(Symbol::of_declaration(variable, &variable.name));
                    variable.value.iter().for_each(|value| names.expr(value, Scope { end: 0, depth: 0 }));
                }
                _ => {}
            }
        }
        names.symbols_in_order = (0..names.symbols.len()).collect();
        names.symbols_in_order.sort_by_key(|&id| names.symbols[id].name_range.start);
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
        let started = self.symbols_in_order.partition_point(|&id| self.symbols[id].name_range.start <= offset);
        self.symbols_in_order[..started].last().copied()
    }

    /// The local that `id` repeats the name of, in the same block.
    pub fn redeclared_by(&self, id: usize) -> Option<&Symbol> {
        self.symbols[id].hides.filter(|&(_, in_same_block)| in_same_block).map(|(first, _)| &self.symbols[first])
    }

    /// The parameters, result and locals of a function.
    pub fn members(&self, function: usize) -> impl Iterator<Item = &Symbol> {
        self.symbols[function + 1..].iter().take_while(|symbol| symbol.scope.is_some())
    }

    fn function(&mut self, function: &ast::Function, globals: &HashSet<&str>) {
        let ast::Function { name, parameters, result_type, span, .. } = function;
        if name.text.is_empty() {
            return;
        }
        self.functions.entry(name.text.clone()).or_insert(self.symbols.len());
        let kind = SymbolKind::Function(function.kind);
        self.symbols.push(Symbol::new(kind, name, *span, function.heading(), result_type.rank));
        let scope = Scope { end: span.range().end, depth: 0 };
        for (position, (ty, name)) in function.operands().enumerate() {
            for size in &ty.sizes {
                let is_new = |name: &&str| {
                    *name != "_" && !globals.contains(name) && self.local(name, size.span.range().start).is_none()
                };
                let Some(text) = size.as_name().filter(is_new) else { continue };
                let name = ast::Name { text: text.to_owned(), span: size.span };
                let symbol = Symbol::new(SymbolKind::Size, &name, size.span, format!("Int {text}"), 0);
                self.declare(symbol, size.span.range().start, scope);
            }
            let kind = if position < parameters.len() { SymbolKind::Parameter } else { SymbolKind::Result };
            let symbol = Symbol::new(kind, name, ty.span.to(name.span), ty.with_name(Some(name)), ty.rank);
            self.declare(symbol, name.span.range().end, scope);
        }
        let in_header = function.parameters.iter().map(|(ty, _)| ty).chain(function.results().map(|(ty, _)| ty));
        in_header.flat_map(|ty| &ty.sizes).chain(&function.start).for_each(|expr| self.expr(expr, scope));
        function.body.iter().for_each(|body| self.block(body, scope));
    }

    /// A local can be named from `start` on.
    fn declare(&mut self, symbol: Symbol, start: usize, scope: Scope) {
        if symbol.name.is_empty() {
            return;
        }
        let hidden =
            self.local(&symbol.name, if symbol.kind == SymbolKind::Variable { start } else { symbol.name_range.start });
        let hides = hidden.map(|hidden| (hidden, self.symbols[hidden].depth == scope.depth));
        let namesakes = self.locals.entry(symbol.name.clone()).or_default();
        let is_earlier = |&id: &usize| self.symbols[id].scope.as_ref().is_some_and(|scope| scope.start <= start);
        namesakes.insert(namesakes.partition_point(is_earlier), self.symbols.len());
        self.symbols.push(Symbol { scope: Some(start..scope.end), hides, depth: scope.depth, ..symbol });
    }

    fn block(&mut self, block: &ast::Block, outer: Scope) {
        block.iter().for_each(|stmt| self.statement(stmt, outer.inner(block.span)));
    }

    fn statement(&mut self, stmt: &ast::Stmt, mut scope: Scope) {
        match &stmt.kind {
            StmtKind::Variable(variable) => {
                for name in variable.names().filter(|name| name.text != "_" || variable.more_names.is_empty()) {
                    self.declare(Symbol::of_declaration(variable, name), variable.span.range().end, scope);
                }
            }
            StmtKind::For { init, update, .. } => {
                scope = scope.inner(stmt.span);
                [init, update].into_iter().for_each(|part| self.statement(part, scope));
            }
            StmtKind::ForEach { ty, name, array, .. } => {
                scope = scope.inner(stmt.span);
                let extent = ty.as_ref().map_or(name.span, |ty| ty.span).to(array.span);
                self.declare(Symbol::of_variable(ty.as_ref(), name, extent), array.span.range().end, scope);
            }
            _ => {}
        }
        stmt.expressions().into_iter().for_each(|expr| self.expr(expr, scope));
        stmt.blocks().into_iter().for_each(|block| self.block(block, scope));
    }

    fn expr(&mut self, expr: &ast::Expr, mut scope: Scope) {
        if let ast::ExprKind::Comprehension { binders, .. } = &expr.kind {
            scope = scope.inner(expr.span);
            for (name, over) in binders {
                self.declare(Symbol::of_variable(None, name, name.span.to(over.span)), over.span.range().end, scope);
            }
        }
        expr.children().into_iter().for_each(|child| self.expr(child, scope));
    }
}
