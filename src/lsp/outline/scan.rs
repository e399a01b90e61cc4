//! One pass over the tokens. It finds its footing again at every statement keyword and function header.

use super::*;
use crate::syntax::lexer::{self, Token};
use crate::{limits, syntax};

#[derive(Clone, Copy, PartialEq)]
enum Opening {
    /// A function's header, which holds its parameters and ends with its body.
    Function(usize),
    /// The header of a `for`, likewise.
    Loop,
    Block,
}

#[derive(Clone, Copy, PartialEq)]
enum Bracket {
    /// The parentheses of `print` or `write`, in which braces are no block.
    Items,
    Item,
    Other,
}

#[derive(Default)]
struct Scanner<'text> {
    outline: Outline,
    code: Vec<Token<'text>>,
    /// Each open scope with its locals.
    scopes: Vec<(Opening, Vec<usize>)>,
    /// For each name, the locals that have it and the depths of their scopes, the innermost last.
    visible: HashMap<String, Vec<(usize, usize)>>,
    brackets: Vec<Bracket>,
    /// The variable whose initialiser is being read. It is not in scope yet.
    initialised: Option<usize>,
    /// The `}` of the module has been met.
    has_ended: bool,
}

pub fn run(text: &str) -> Outline {
    let mut scanner = Scanner::default();
    for token in lexer::tokens(text) {
        match token.kind {
            Kind::Comment => scanner.outline.comments.push(token.range()),
            _ if scanner.code.len() == limits::TOKENS => break,
            _ => scanner.code.push(token),
        }
    }
    if scanner.peek(0).kind == Kind::Name && scanner.peek(1).text == "{" {
        scanner.take(Role::Module);
        scanner.take(Role::Boundary);
        scanner.outline.is_balanced = true;
    }
    while scanner.outline.words.len() < scanner.code.len() {
        scanner.step();
    }
    scanner.close_all(text.len());
    scanner.outline.is_balanced &= scanner.has_ended;
    scanner.outline
}

impl<'text> Scanner<'text> {
    fn peek(&self, ahead: usize) -> Token<'text> {
        let end = Token { kind: Kind::Unknown, text: "", start: self.code.last().map_or(0, Token::end) };
        self.code.get(self.outline.words.len() + ahead).copied().unwrap_or(end)
    }

    fn previous(&self) -> Option<Token<'text>> {
        self.code[..self.outline.words.len()].last().copied()
    }

    fn taken_until(&self) -> usize {
        self.previous().map_or(0, |token| token.end())
    }

    fn take(&mut self, role: Role) -> Token<'text> {
        let token = self.peek(0);
        self.outline.words.push(Word { kind: token.kind, range: token.range(), role });
        token
    }

    fn skip(&mut self, text: &str) -> bool {
        let found = self.peek(0).text == text;
        if found {
            self.take(Role::Plain);
        }
        found
    }

    fn step(&mut self) {
        let (token, previous) = (self.peek(0), self.previous());
        let continues = token.can_be_infix() || matches!(token.text, "(" | "[" | "<<<");
        if self.brackets.is_empty() && previous.is_some_and(|it| it.ends_operand()) && !continues {
            self.end_statement();
        }
        if let Some(kind) = self.function_start() {
            return self.function(kind);
        }
        let role = match (token.text, token.kind) {
            ("var" | "const", _) => return self.variable(),
            ("{", _) if self.brackets.last() == Some(&Bracket::Items) => self.open_bracket(Bracket::Item),
            ("}", _) if self.brackets.iter().rev().any(|&open| open == Bracket::Item) => {
                while self.brackets.pop() != Some(Bracket::Item) {}
                Role::Plain
            }
            ("{" | "}" | ";" | "for" | "if" | "else" | "while" | "return" | "break" | "continue" | "include", _) => {
                self.boundary(token)
            }
            (_, Kind::Opener) if previous.is_some_and(|it| matches!(it.text, "print" | "write")) => {
                self.open_bracket(Bracket::Items)
            }
            (_, Kind::Opener) => self.open_bracket(Bracket::Other),
            (_, Kind::Closer) => {
                self.brackets.pop();
                Role::Plain
            }
            (quoted, Kind::Quotation) if previous.is_some_and(|it| it.text == "include") => {
                let name = syntax::unescape(quoted.trim_matches('"')).unwrap_or_default();
                self.outline.includes.push((name, token.range()));
                Role::Include
            }
            (name, Kind::Name) => self.reference(name),
            _ => Role::Plain,
        };
        self.take(role);
    }

    fn open_bracket(&mut self, bracket: Bracket) -> Role {
        self.brackets.push(bracket);
        Role::Plain
    }

    fn reference(&self, name: &str) -> Role {
        match self.visible.get(name).and_then(|locals| locals.last()) {
            _ if matches!(self.peek(1).text, "(" | "<<<") => Role::Call,
            Some(&(local, _)) => Role::Local(local),
            None if name.starts_with("INDEX") => Role::Index,
            None => {
                Role::Global { initialised: self.initialised.filter(|&own| self.outline.symbols[own].name == name) }
            }
        }
    }

    fn boundary(&mut self, token: Token) -> Role {
        self.end_statement();
        match token.text {
            "for" => self.scopes.push((Opening::Loop, Vec::new())),
            "{" => self.scopes.push((Opening::Block, Vec::new())),
            "}" => {
                self.outline.is_balanced &= !self.has_ended;
                self.has_ended |= self.scopes.is_empty();
                while self.close(token.end()).is_some_and(|closed| closed != Opening::Block) {}
                if self.scopes.last().is_some_and(|(opening, _)| *opening != Opening::Block) {
                    self.close(token.end());
                }
            }
            _ => {}
        }
        Role::Boundary
    }

    fn end_statement(&mut self) {
        self.brackets.clear();
        if let Some(variable) = self.initialised.take() {
            self.bring_into_scope(variable);
        }
    }

    fn bring_into_scope(&mut self, variable: usize) {
        let (end, depth) = (self.taken_until(), self.scopes.len());
        let symbol = &mut self.outline.symbols[variable];
        symbol.extent.end = end;
        let Some((_, locals)) = self.scopes.last_mut() else {
            self.outline.globals.entry(symbol.name.clone()).or_insert(variable);
            return;
        };
        locals.push(variable);
        symbol.scope = Some(end..end);
        let namesakes = self.visible.entry(symbol.name.clone()).or_default();
        self.outline.redeclarations += usize::from(namesakes.last().is_some_and(|&(_, own)| own == depth));
        namesakes.push((variable, depth));
    }

    fn close(&mut self, end: usize) -> Option<Opening> {
        let (opening, locals) = self.scopes.pop()?;
        for local in locals {
            let symbol = &mut self.outline.symbols[local];
            symbol.scope = Some(symbol.extent.end..end);
            self.visible.get_mut(&symbol.name).and_then(Vec::pop);
        }
        if let Opening::Function(function) = opening {
            self.outline.symbols[function].extent.end = end;
        }
        Some(opening)
    }

    fn close_all(&mut self, end: usize) {
        self.end_statement();
        while self.close(end).is_some() {
            self.outline.is_balanced = false;
        }
    }

    fn function_start(&self) -> Option<FunctionKind> {
        let at = usize::from(self.peek(0).text == "export");
        let kind = FunctionKind::ALL.into_iter().find(|kind| kind.keyword() == self.peek(at).text)?;
        let is_operand = self.peek(0).kind == Kind::Name
            && self.previous().is_some_and(|it| !it.ends_operand() && !matches!(it.text, "{" | "}" | "++" | "--"));
        let has_header = self.peek(at + 1).kind == Kind::Name && self.peek(at + 2).text == "(";
        (!is_operand && (has_header || self.scopes.is_empty())).then_some(kind)
    }

    /// Takes a name, if there is one, as a new symbol that starts at `start`.
    fn declare(&mut self, kind: SymbolKind, start: usize, prefix: &str, rank: usize) -> Option<usize> {
        (self.peek(0).kind == Kind::Name).then(|| {
            let id = self.outline.symbols.len();
            let token = self.take(Role::Declaration(id));
            let (name, name_range, extent) = (token.text.to_owned(), token.range(), start..token.end());
            let heading = format!("{prefix} {name}");
            self.outline.symbols.push(Symbol { kind, name, name_range, extent, heading, rank, scope: None });
            id
        })
    }

    /// Gives its spelling and its rank.
    fn ty(&mut self) -> (String, usize) {
        let rank = std::iter::from_fn(|| self.skip("[").then_some(())).count();
        let element = if self.peek(0).kind == Kind::Name { self.take(Role::Type).text } else { "?" };
        while self.skip("]") {}
        (format!("{}{element}{}", "[".repeat(rank), "]".repeat(rank)), rank)
    }

    fn variable(&mut self) {
        self.end_statement();
        if matches!(self.scopes.last(), Some((Opening::Function(_), _))) {
            self.close_all(self.taken_until());
        }
        let keyword = self.take(Role::Boundary);
        self.initialised = if keyword.text == "var" {
            let (ty, rank) = self.ty();
            self.declare(SymbolKind::Variable, keyword.start, &format!("var {ty}"), rank)
        } else {
            self.declare(SymbolKind::Constant, keyword.start, "const", 0)
        };
        if !matches!(self.peek(0).text, "=" | "in") {
            self.end_statement();
        }
    }

    /// A parameter or a named result. Gives it as it is spelt, and its rank.
    fn operand(&mut self, kind: SymbolKind) -> (String, usize) {
        let start = self.peek(0).start;
        let (ty, rank) = self.ty();
        let named = if self.function_start().is_none() { self.declare(kind, start, &ty, rank) } else { None };
        let Some(operand) = named else { return (ty, rank) };
        self.bring_into_scope(operand);
        (self.outline.symbols[operand].heading.clone(), rank)
    }

    fn function(&mut self, kind: FunctionKind) {
        self.close_all(self.taken_until());
        let first = self.take(Role::Keyword);
        let prefix = match first.text {
            "export" => format!("export {}", self.take(Role::Keyword).text),
            keyword => keyword.to_owned(),
        };
        let Some(function) = self.declare(SymbolKind::Function(kind), first.start, &prefix, 0) else { return };
        self.outline.functions.entry(self.outline.symbols[function].name.clone()).or_insert(function);
        self.scopes.push((Opening::Function(function), Vec::new()));
        let mut parameters = Vec::new();
        while !matches!(self.peek(0).text, "" | ")" | "{" | "}") && self.peek(0).kind != Kind::Keyword {
            if self.peek(0).kind == Kind::Name || self.peek(0).text == "[" {
                parameters.push(self.operand(SymbolKind::Parameter).0);
            } else {
                self.take(Role::Plain);
            }
        }
        self.skip(")");
        let (result, rank) = if self.skip(":") { self.operand(SymbolKind::Result) } else { ("?".to_owned(), 0) };
        let symbol = &mut self.outline.symbols[function];
        symbol.heading += &format!("({}) : {result}", parameters.join(", "));
        symbol.rank = rank;
    }
}
