//! The tokens of a file, each with the role that the parser and the resolver give it.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

pub use crate::sema::names::{Symbol, SymbolKind};

use crate::limits;
use crate::sema::names::Names;
use crate::source::Dialect;
use crate::syntax;
use crate::syntax::ast::{Block, Function, Item, Module, Stmt, StmtKind, Type};
use crate::syntax::lexer::{self, Kind, Token};

/// What a token is in its place. The numbers are for [`Outline::symbol`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Plain,
    /// The kind of a function, `export` or `inout`.
    Keyword,
    Module,
    Type,
    /// A type that the function declares between `<` and `>`.
    Generic(usize),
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
    /// The library function whose first argument this is, if that takes the name of a function there.
    pub passed_to: Option<&'static str>,
}

pub struct Outline {
    /// All tokens but the comments.
    pub words: Vec<Word>,
    pub comments: Vec<Range<usize>>,
    pub names: Names,
    /// The generic names. They are no variables, so `names` lacks them, and their numbers follow those of its symbols.
    pub generics: Vec<Symbol>,
    /// The names of the included files, and where they stand.
    pub includes: Vec<(String, Range<usize>)>,
    /// The braces pair up, so the scopes are certain.
    pub is_balanced: bool,
}

/// What the syntax tree says about tokens, by where they start.
#[derive(Default)]
struct Roles {
    of_token: HashMap<usize, Role>,
    /// The types that follow `inout`.
    inouts: HashSet<usize>,
    generics: Vec<Symbol>,
    /// Those of the function at hand, the first of each name.
    generics_in_scope: HashMap<String, usize>,
}

impl Roles {
    fn of(module: &Module, names: &Names) -> Self {
        let mut roles = Self::default();
        roles.name(&module.name, Role::Module);
        for item in &module.items {
            match item {
                Item::Variable(variable) => variable.ty.iter().for_each(|ty| roles.ty(ty)),
                Item::Function(function) => roles.function(function, names),
                Item::Include(_) | Item::Broken(_) => {}
            }
        }
        let symbols = names.symbols.iter().chain(&roles.generics).enumerate();
        roles.of_token.extend(symbols.map(|(id, symbol)| (symbol.name_range.start, Role::Declaration(id))));
        roles
    }

    fn function(&mut self, function: &Function, names: &Names) {
        let keywords = function.export.into_iter().chain([function.keyword]);
        self.of_token.extend(keywords.map(|span| (span.range().start, Role::Keyword)));
        let own = names.declared_last(function.name.span.range().start).filter(|_| !function.name.text.is_empty());
        for (name, own) in function.generics.iter().filter_map(|name| Some((name, own?))) {
            let mut symbol = names.symbols[own].clone();
            (symbol.kind, symbol.rank, symbol.scope) = (SymbolKind::Parameter, 0, Some(function.span.range()));
            (symbol.name, symbol.heading) = (name.text.clone(), format!("<{}>", name.text));
            (symbol.name_range, symbol.extent) = (name.span.range(), name.span.range());
            self.generics_in_scope.entry(name.text.clone()).or_insert(names.symbols.len() + self.generics.len());
            self.generics.push(symbol);
        }
        let parameters = function.parameters.iter().map(|(ty, _)| ty);
        parameters.chain(function.results().map(|(ty, _)| ty)).for_each(|ty| self.ty(ty));
        function.body.iter().for_each(|body| self.block(body));
        self.generics_in_scope.clear();
    }

    fn ty(&mut self, ty: &Type) {
        self.inouts.extend(ty.is_inout.then_some(ty.span.range().start));
        let generic = self.generics_in_scope.get(&ty.element.text);
        self.name(&ty.element, generic.map_or(Role::Type, |&id| Role::Generic(id)));
    }

    fn name(&mut self, name: &syntax::ast::Name, role: Role) {
        self.of_token.extend((!name.text.is_empty()).then_some((name.span.range().start, role)));
    }

    fn block(&mut self, block: &Block) {
        if !block.span.range().is_empty() {
            self.of_token.insert(block.span.range().start, Role::Boundary);
        }
        block.iter().for_each(|stmt| self.statement(stmt));
    }

    fn statement(&mut self, stmt: &Stmt) {
        match &stmt.kind {
            StmtKind::Variable(variable) => variable.ty.iter().for_each(|ty| self.ty(ty)),
            StmtKind::ForEach { ty, .. } => ty.iter().for_each(|ty| self.ty(ty)),
            StmtKind::For { init, .. } => self.statement(init),
            _ => {}
        }
        stmt.blocks().into_iter().for_each(|block| self.block(block));
    }
}

/// The role of a token in an expression, or in text that the parser could not place.
fn role_of_use(code: &[Token], at: usize, names: &Names) -> Role {
    let token = code[at];
    match (token.text, token.kind) {
        ("for", _) if code[..at].last().is_some_and(|previous| previous.text == "[") => Role::Plain,
        (";" | "for" | "if" | "else" | "while" | "return" | "break" | "continue" | "include" | "var" | "const", _) => {
            Role::Boundary
        }
        (_, Kind::Quotation) if code[..at].last().is_some_and(|previous| previous.text == "include") => Role::Include,
        (_, Kind::Name) if code.get(at + 1).is_some_and(|next| matches!(next.text, "(" | "<<<")) => Role::Call,
        (name, Kind::Name) => match names.local(name, token.start) {
            Some(local) => Role::Local(local),
            None if name.starts_with("INDEX") => Role::Index,
            None => {
                let is_initialised = |&id: &usize| {
                    let Symbol { kind, name: own, extent, .. } = &names.symbols[id];
                    !matches!(kind, SymbolKind::Function(_)) && own == name && extent.contains(&token.start)
                };
                Role::Global { initialised: names.declared_last(token.start).filter(is_initialised) }
            }
        },
        _ => Role::Plain,
    }
}

fn passed_to(code: &[Token], at: usize) -> Option<&'static str> {
    let [.., callee, opener] = &code[..at] else { return None };
    let is_alone = code[at].kind == Kind::Name && code.get(at + 1).is_none_or(|next| !matches!(next.text, "(" | "["));
    ["reduce", "accumulate"].into_iter().find(|&name| name == callee.text && opener.text == "(" && is_alone)
}

/// Whether the last token, and no earlier one, closes the first brace.
fn is_balanced(code: &[Token]) -> bool {
    let mut depth = 0;
    let closes_module = |token: &Token| {
        depth += i32::from(token.text == "{") - i32::from(token.text == "}");
        token.text == "}" && depth <= 0
    };
    code.iter().position(closes_module).is_some_and(|last| last + 1 == code.len())
}

impl Outline {
    pub fn of(text: &str, dialect: Dialect) -> Self {
        let module = syntax::recover(text, dialect);
        let names = Names::of(&module);
        let (comments, code): (Vec<_>, Vec<_>) =
            lexer::tokens(text).take(limits::TOKENS).partition(|token| token.kind == Kind::Comment);
        let Roles { of_token, inouts, generics, .. } = Roles::of(&module, &names);
        let word = |(at, token): (usize, &Token)| {
            let role = match of_token.get(&token.start) {
                Some(&role) => role,
                None if token.text == "inout" && code.get(at + 1).is_some_and(|next| inouts.contains(&next.start)) => {
                    Role::Keyword
                }
                None => role_of_use(&code, at, &names),
            };
            let is_use = matches!(role, Role::Local(_) | Role::Global { .. });
            Word { kind: token.kind, range: token.range(), role, passed_to: passed_to(&code, at).filter(|_| is_use) }
        };
        let include = |item: &Item| match item {
            Item::Include(name) => Some((name.text.clone(), name.span.range())),
            _ => None,
        };
        Self {
            words: code.iter().enumerate().map(word).collect(),
            comments: comments.iter().map(Token::range).collect(),
            includes: module.items.iter().filter_map(include).collect(),
            is_balanced: is_balanced(&code),
            names,
            generics,
        }
    }

    pub fn symbol(&self, id: usize) -> &Symbol {
        self.names.symbols.get(id).unwrap_or_else(|| &self.generics[id - self.names.symbols.len()])
    }

    /// The generic names that can be used at `offset`.
    pub fn generics_at(&self, offset: usize) -> impl Iterator<Item = &Symbol> {
        self.generics.iter().filter(move |generic| generic.scope.as_ref().is_some_and(|scope| scope.contains(&offset)))
    }

    /// The words from the first that starts at or after `offset`.
    pub fn words_from(&self, offset: usize) -> &[Word] {
        &self.words[self.words.partition_point(|word| word.range.start < offset)..]
    }

    /// The locals that repeat a name of their own block.
    pub fn redeclarations(&self) -> usize {
        (0..self.names.symbols.len()).filter_map(|id| self.names.redeclared_by(id)).count()
    }

    /// The name or literal at `offset` or just before it, where a cursor rests after typing.
    pub fn word_at(&self, offset: usize) -> Option<&Word> {
        let started = self.words.partition_point(|word| word.range.start <= offset);
        let mut touching = self.words[..started].iter().rev().take_while(|word| word.range.end >= offset);
        touching.find(|word| matches!(word.kind, Kind::Name | Kind::Keyword | Kind::Number | Kind::Quotation))
    }

    pub fn function_at(&self, offset: usize) -> Option<&Symbol> {
        let started = self.names.symbols.partition_point(|symbol| symbol.extent.start <= offset);
        let last = self.names.symbols[..started].iter().rfind(|symbol| symbol.scope.is_none())?;
        (matches!(last.kind, SymbolKind::Function(_)) && offset <= last.extent.end).then_some(last)
    }

    pub fn parameters(&self, function: usize) -> impl Iterator<Item = &Symbol> {
        self.names.members(function).filter(|symbol| symbol.kind == SymbolKind::Parameter)
    }

    /// The comments on the lines directly above a declaration, without their marks.
    pub fn documentation(&self, text: &str, symbol: &Symbol) -> String {
        lexer::documentation(text, &self.comments, symbol.extent.start)
    }
}
