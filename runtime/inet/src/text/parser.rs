//! Text to a book, without recursion.

use std::ops::Range;

use logos::{Lexer, Logos as _};
use rustc_hash::FxHashMap;

use super::lexer::Token;
use super::{VERSION, literal};
use crate::book::{Book, DefinitionId, Kind, Net, Operator, Tree};
use crate::validate;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{line}:{column}: {message}")]
pub struct SyntaxError {
    pub line: usize,
    pub column: usize,
    pub message: String,
}

impl SyntaxError {
    fn after(before: &str, message: String) -> Self {
        let column = before.chars().rev().take_while(|&character| character != '\n').count() + 1;
        Self { line: before.matches('\n').count() + 1, column, message }
    }
}

/// Reads the contents of a file.
pub fn parse_bytes(bytes: &[u8]) -> Result<Book, SyntaxError> {
    parse(str::from_utf8(bytes).map_err(|error| {
        let before = String::from_utf8_lossy(&bytes[..error.valid_up_to()]);
        SyntaxError::after(&before, "this is not UTF-8; save the file as UTF-8".to_owned())
    })?)
}

/// Reads `.hvm` or `.inet` text.
pub fn parse(text: &str) -> Result<Book, SyntaxError> {
    let text = text.trim_start_matches('\u{feff}');
    let mut parser = Parser {
        lexer: Token::lexer(text),
        token: None,
        book: Book::default(),
        names: FxHashMap::default(),
        undefined: Vec::new(),
    };
    parser.advance()?;
    parser.book()?;
    Ok(parser.book)
}

struct Parser<'a> {
    lexer: Lexer<'a, Token>,
    /// `None` at the end.
    token: Option<Token>,
    book: Book,
    names: FxHashMap<&'a str, DefinitionId>,
    /// For each definition, where it was first named, until it is defined.
    undefined: Vec<Option<usize>>,
}

/// The net being read.
#[derive(Default)]
struct Draft<'a> {
    net: Net,
    /// For each name its wire and, while it has occurred once, where.
    variables: FxHashMap<&'a str, (Tree, Option<Range<usize>>)>,
}

impl<'a> Parser<'a> {
    fn error_at(&self, offset: usize, message: impl Into<String>) -> SyntaxError {
        SyntaxError::after(&self.lexer.source()[..offset], message.into())
    }

    fn error(&self, message: impl Into<String>) -> SyntaxError {
        self.error_at(self.lexer.span().start, message)
    }

    fn expected(&self, wanted: &str) -> SyntaxError {
        match self.token {
            Some(_) => self.error(format!("expected {wanted}, found `{:.40}`", self.lexer.slice())),
            None => self.error_at(self.lexer.source().trim_end().len(), format!("expected {wanted}, found the end")),
        }
    }

    fn advance(&mut self) -> Result<(), SyntaxError> {
        self.token = self.lexer.next().transpose().map_err(|()| {
            let start = self.lexer.source()[self.lexer.span().start..].chars().next().unwrap_or_default();
            self.error(format!("this `{}` begins nothing that a net can hold", start.escape_debug()))
        })?;
        Ok(())
    }

    fn expect(&mut self, token: Token, wanted: &str) -> Result<(), SyntaxError> {
        if self.token == Some(token) { self.advance() } else { Err(self.expected(wanted)) }
    }

    fn book(&mut self) -> Result<(), SyntaxError> {
        while let Some(token) = self.token {
            match token {
                Token::Directive => self.directive()?,
                Token::Reference => self.definition()?,
                _ => return Err(self.expected("a definition such as `@main = 5`")),
            }
        }
        let mut named = self.book.definitions.iter().zip(&self.undefined);
        if let Some((name, offset)) = named.find_map(|(definition, offset)| Some((&definition.name, (*offset)?))) {
            return Err(self.error_at(offset, format!("@{name} is not defined")));
        }
        if self.names.contains_key("main") { Ok(()) } else { Err(self.error_at(0, "there is no definition of @main")) }
    }

    fn directive(&mut self) -> Result<(), SyntaxError> {
        match self.lexer.slice().split_once(' ') {
            Some(("#host", line)) => self.book.host.push(line.to_owned()),
            Some(("#inet", version)) if version.trim() == VERSION => {}
            Some(("#inet", version)) => {
                return Err(self.error(format!("this is version {version} of the format; aptc reads {VERSION}")));
            }
            _ => return Err(self.expected("`#inet` or `#host` and a text; a comment begins with `//`")),
        }
        self.advance()
    }

    fn named(&mut self, name: &'a str) -> DefinitionId {
        *self.names.entry(name).or_insert_with(|| {
            self.undefined.push(Some(self.lexer.span().start));
            self.book.declare(name)
        })
    }

    fn definition(&mut self) -> Result<(), SyntaxError> {
        let name = &self.lexer.slice()[1..];
        let id = self.named(name);
        if self.undefined[id.0 as usize].take().is_none() {
            return Err(self.error(format!("@{name} is defined twice")));
        }
        self.advance()?;
        self.expect(Token::Equals, "`=`")?;
        let mut draft = Draft::default();
        draft.net.root = self.tree(&mut draft)?;
        while self.token == Some(Token::And) {
            self.advance()?;
            let left = self.tree(&mut draft)?;
            self.expect(Token::Tilde, "`~`")?;
            let right = self.tree(&mut draft)?;
            draft.net.link(left, right);
        }
        if !matches!(self.token, None | Some(Token::Reference | Token::Directive)) {
            return Err(self.expected("`&` or the next definition"));
        }
        if let Some(span) = draft.variables.into_values().filter_map(|(_, once)| once).min_by_key(|span| span.start) {
            let name = &self.lexer.source()[span.clone()];
            return Err(
                self.error_at(span.start, format!("the variable `{name}` occurs once, but a wire has two ends"))
            );
        }
        self.book.define(id, draft.net);
        Ok(())
    }

    fn tree(&mut self, draft: &mut Draft<'a>) -> Result<Tree, SyntaxError> {
        let mut open: Vec<(Kind, usize, Vec<Tree>)> = Vec::new();
        loop {
            let tree = if let Some((kind, start, ports)) = open.pop_if(|node| self.token == Some(closer(node.0).0)) {
                validate::ports(kind, ports.len()).map_err(|message| self.error_at(start, message))?;
                draft.net.node(kind, ports)
            } else if let Some((kind, ..)) = open.last().filter(|(kind, _, ports)| kind.ports() == Some(ports.len())) {
                return Err(self.expected(closer(*kind).1));
            } else if let Some(kind) = self.opener()? {
                open.push((kind, self.lexer.span().start, Vec::with_capacity(2)));
                self.advance()?;
                continue;
            } else {
                self.leaf(draft)?
            };
            self.advance()?;
            match open.last_mut() {
                Some((_, _, ports)) => ports.push(tree),
                None => return Ok(tree),
            }
        }
    }

    fn opener(&mut self) -> Result<Option<Kind>, SyntaxError> {
        let text = self.lexer.slice();
        Ok(Some(match self.token {
            Some(Token::Constructor) => Kind::Constructor,
            Some(Token::Duplicator) => Kind::Duplicator(text.get(2..).map_or(0, |n| n.parse().unwrap_or(u32::MAX))),
            Some(Token::Operate) => Kind::Operate,
            Some(Token::Switch) => Kind::Switch,
            Some(Token::Amb) => Kind::Amb,
            Some(Token::Call) => Kind::Operator(Operator::Call(self.named(&text[2..text.len() - 1]))),
            Some(Token::Try) => Kind::Operator(Operator::Try(self.named(&text[5..text.len() - 1]))),
            Some(Token::Operator) => {
                let name = &text[1..text.len() - 1];
                Kind::Operator(Operator::named(name).ok_or_else(|| self.error(format!("`${name}` is no operator")))?)
            }
            _ => return Ok(None),
        }))
    }

    fn leaf(&mut self, draft: &mut Draft<'a>) -> Result<Tree, SyntaxError> {
        let text = self.lexer.slice();
        match self.token {
            Some(Token::Eraser) => Ok(Tree::Eraser),
            Some(Token::Reference) => Ok(Tree::Reference(self.named(&text[1..]))),
            Some(Token::Literal) => literal::literal(text).map_err(|message| self.error(message)),
            Some(Token::Bracketed) => literal::bracketed(text).map(Tree::Small).map_err(|message| self.error(message)),
            Some(Token::Variable) => match draft.variables.get_mut(text) {
                Some((wire, once)) => once.take().map(|_| *wire).ok_or_else(|| {
                    self.error(format!("the variable `{text}` occurs a third time, but a wire has two ends"))
                }),
                None => {
                    let wire = draft.net.variable();
                    draft.variables.insert(text, (wire, Some(self.lexer.span())));
                    Ok(wire)
                }
            },
            _ => Err(self.expected("a tree")),
        }
    }
}

fn closer(kind: Kind) -> (Token, &'static str) {
    if matches!(kind, Kind::Duplicator(_)) { (Token::CloseCurly, "`}`") } else { (Token::CloseRound, "`)`") }
}
