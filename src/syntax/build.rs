//! Parse tree to AST, for declarations and statements. Only parts without syntax errors are built.

use aptc_runtime::element::Element;

use super::ast::*;
use super::recovery::Damage;
use super::{Pair, Rule};
use crate::diagnostic::{Code, Diagnostic, Diagnostics};
use crate::limits;
use crate::source::Span;

pub struct Builder<'a> {
    pub file: u32,
    pub text: &'a str,
    pub damage: Damage,
    /// The cases of the `if` statements around the one at hand, which may nest in the APT.
    pub open_cases: usize,
    pub diagnostics: &'a mut Diagnostics,
}

/// The next part of a rule, which the grammar guarantees.
pub fn part<'text>(parts: &mut impl Iterator<Item = Pair<'text>>) -> Pair<'text> {
    parts.next().expect("the grammar requires this part")
}

impl Builder<'_> {
    pub fn span(&self, pair: &Pair) -> Span {
        Span::new(self.file, pair.as_span().start()..pair.as_span().end())
    }

    pub fn name(&self, pair: Pair) -> Name {
        Name { text: pair.as_str().to_owned(), span: self.span(&pair) }
    }

    pub fn refuse<T>(&mut self, diagnostic: Diagnostic) -> Option<T> {
        self.diagnostics.push(diagnostic);
        None
    }

    pub fn module(mut self, file: Pair) -> Module {
        let mut parts = file.into_inner();
        let name = self.name(part(&mut parts));
        let mut items = Vec::new();
        for pair in parts {
            match self.item(pair.clone()) {
                Some(item) => items.push(item),
                None => items.extend(self.broken(pair).into_iter().map(Item::Broken)),
            }
        }
        Module { name, items }
    }

    fn item(&mut self, pair: Pair) -> Option<Item> {
        match pair.as_rule() {
            Rule::function => self.function(pair).map(Item::Function),
            _ if self.damage.touches(&pair) => None,
            Rule::variable | Rule::constant => self.variable(pair).map(Item::Variable),
            Rule::include => {
                let path = part(&mut pair.into_inner());
                Some(Item::Include(Name { text: self.quoted(&path)?, span: self.span(&path) }))
            }
            _ => None,
        }
    }

    /// The names that a declaration with a syntax error may have meant to declare.
    fn broken(&self, pair: Pair) -> Vec<Name> {
        let head = pair.as_str().split(['=', '(', '{', '\n']).next().unwrap_or_default();
        let words = head.split(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_');
        words
            .filter(|word| !word.is_empty())
            .map(|word| Name { text: word.to_owned(), span: self.span(&pair) })
            .collect()
    }

    fn function(&mut self, pair: Pair) -> Option<Function> {
        let intact = !self.damage.touches(&pair);
        let mut parts = pair.into_inner();
        let header = part(&mut parts);
        if self.damage.touches(&header) || parts.peek().is_some_and(|next| next.as_rule() == Rule::stray_header) {
            return None;
        }
        let mut header = header.into_inner().peekable();
        let export = header.next_if(|word| word.as_rule() == Rule::export).map(|word| self.span(&word));
        let keyword = part(&mut header).as_str();
        let kind = FunctionKind::ALL.into_iter().find(|kind| kind.keyword() == keyword)?;
        let name = self.name(part(&mut header));
        let parameters = part(&mut header).into_inner().map(|parameter| {
            let mut parts = parameter.into_inner();
            (self.ty(part(&mut parts)), self.name(part(&mut parts)))
        });
        let parameters = parameters.collect();
        let result_type = self.ty(part(&mut header));
        let result_name = header.next().map(|name| self.name(name));
        let start = self.optional_expr(header.next().map(|start| part(&mut start.into_inner())))?;
        let body = if intact { self.block(part(&mut parts)) } else { None };
        Some(Function { export, kind, name, parameters, result_type, result_name, start, body })
    }

    fn ty(&self, mut pair: Pair) -> Type {
        let (span, mut rank) = (self.span(&pair), 0);
        while pair.as_rule() == Rule::array_type {
            pair = part(&mut pair.into_inner());
            rank += 1;
        }
        Type { element: self.name(pair), rank, span }
    }

    fn variable(&mut self, pair: Pair) -> Option<Variable> {
        let typed = pair.as_rule() == Rule::variable;
        let mut parts = pair.into_inner();
        let ty = typed.then(|| self.ty(part(&mut parts)));
        let name = self.name(part(&mut parts));
        Some(Variable { ty, name, value: self.optional_expr(parts.next())? })
    }

    fn optional_expr(&mut self, pair: Option<Pair>) -> Option<Option<Expr>> {
        pair.map_or(Some(None), |pair| self.expr(pair, 0).map(Some))
    }

    fn block(&mut self, pair: Pair) -> Option<Block> {
        // Every statement is tried, so that all bad literals are reported.
        let statements: Vec<_> = pair
            .into_inner()
            .filter(|part| part.as_rule() != Rule::stray_semicolon)
            .map(|statement| self.statement(statement))
            .collect();
        statements.into_iter().collect()
    }

    fn statement(&mut self, pair: Pair) -> Option<Stmt> {
        // A rule that ends in an optional part takes in the blanks after it.
        let start = pair.as_span().start();
        let span = Span::new(self.file, start..start + pair.as_str().trim_end().len());
        let mut parts = pair.clone().into_inner();
        let kind = match pair.as_rule() {
            Rule::variable | Rule::constant => StmtKind::Variable(self.variable(pair)?),
            Rule::simple => self.simple(pair)?,
            Rule::block => StmtKind::Block(self.block(pair)?),
            Rule::if_ => {
                let outer_cases = self.open_cases;
                let branch = self.branch(pair);
                self.open_cases = outer_cases;
                branch?
            }
            Rule::while_ => {
                StmtKind::While { condition: self.expr(part(&mut parts), 0)?, body: self.block(part(&mut parts))? }
            }
            Rule::for_ => StmtKind::For {
                init: Box::new(self.statement(part(&mut parts))?),
                condition: self.expr(part(&mut parts), 0)?,
                update: Box::new(self.statement(part(&mut parts))?),
                body: self.block(part(&mut parts))?,
            },
            Rule::for_each => StmtKind::ForEach {
                ty: self.ty(part(&mut parts)),
                name: self.name(part(&mut parts)),
                array: self.expr(part(&mut parts), 0)?,
                body: self.block(part(&mut parts))?,
            },
            Rule::return_ => StmtKind::Return(self.optional_expr(parts.next())?),
            Rule::break_ => StmtKind::Break,
            Rule::continue_ => StmtKind::Continue,
            rule => unreachable!("{rule:?} is not a statement"),
        };
        Some(Stmt { kind, span })
    }

    fn branch(&mut self, pair: Pair) -> Option<StmtKind> {
        let (mut cases, mut otherwise) = (Vec::new(), None);
        let mut parts = pair.into_inner();
        while let Some(next) = parts.next() {
            if next.as_rule() == Rule::block {
                otherwise = Some(self.block(next)?);
            } else if self.open_cases == limits::OPERATORS {
                let message = format!("this `if` and those around it have more than {} cases", limits::OPERATORS);
                let span = self.span(&next);
                return self
                    .refuse(Diagnostic::error(Code::Limit, span, message).hint("look the value up in an array"));
            } else {
                self.open_cases += 1;
                cases.push((self.expr(next, 0)?, self.block(part(&mut parts))?));
            }
        }
        Some(StmtKind::If { cases, otherwise })
    }

    fn simple(&mut self, pair: Pair) -> Option<StmtKind> {
        let mut parts = pair.into_inner();
        let target = self.expr(part(&mut parts), 0)?;
        let Some(sign) = parts.next() else { return Some(StmtKind::Expr(target)) };
        if target.root_name().is_none() {
            return self.refuse(
                Diagnostic::error(Code::NotAssignable, target.span, "this cannot be assigned to")
                    .hint("only a variable, or a row or element of one, can stand on the left"),
            );
        }
        let symbol = &sign.as_str()[..sign.as_str().len() - 1];
        let operator = (!symbol.is_empty()).then(|| super::expr::operator(symbol).0);
        let value = match parts.next() {
            Some(value) => self.expr(value, 0)?,
            None => Expr { kind: ExprKind::Integer(Element::Int, 1), span: self.span(&sign) },
        };
        Some(StmtKind::Assign { target, operator, value })
    }
}
