//! Parse tree to AST, for declarations and statements. For the checker, only parts without syntax errors
//! are built.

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
    /// For an editor, which needs only declarations and blocks, but those of damaged parts too.
    pub skips_expressions: bool,
    /// The cases of the `if` statements around the one at hand, which may nest in the APT.
    pub open_cases: usize,
    pub diagnostics: &'a mut Diagnostics,
}

/// The next part of a rule, which the grammar guarantees.
pub fn part<'text>(parts: &mut impl Iterator<Item = Pair<'text>>) -> Pair<'text> {
    parts.next().expect("the grammar requires this part")
}

/// Whether this is a block, or stands where one should.
fn is_body(pair: &Pair) -> bool {
    matches!(pair.as_rule(), Rule::block | Rule::stray_header | Rule::missing_block)
}

/// The parts of a rule, without the marks of errors that leave its form as it is.
fn parts_of<'text>(pair: Pair<'text>) -> std::iter::Peekable<impl Iterator<Item = Pair<'text>>> {
    use Rule::*;
    let mut parts = pair.into_inner().peekable();
    let kept = std::iter::from_fn(move || {
        loop {
            let part = parts.next()?;
            match part.as_rule() {
                missing_lparen | missing_rparen | missing_rbrace | missing_equals | missing_semicolon => {}
                stray_semicolon => {}
                stray_header if parts.peek().is_some_and(|next| next.as_rule() == block) => {}
                _ => return Some(part),
            }
        }
    });
    kept.peekable()
}

impl Builder<'_> {
    /// A rule that ends in an optional part takes in the blanks after it.
    fn trimmed_span(&self, pair: &Pair) -> Span {
        let start = pair.as_span().start();
        Span::new(self.file, start..start + pair.as_str().trim_end().len())
    }

    pub fn skipped(&self, pair: &Pair) -> Expr {
        Expr { kind: ExprKind::Skipped, span: self.trimmed_span(pair) }
    }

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
                let path = pair.into_inner().next().filter(|path| path.as_rule() == Rule::string)?;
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
        let (intact, span) = (!self.damage.touches(&pair), self.trimmed_span(&pair));
        let has_stray_text = pair.clone().into_inner().any(|part| part.as_rule() == Rule::stray_header);
        let mut parts = parts_of(pair);
        let header = part(&mut parts);
        if self.damage.touches(&header) || has_stray_text && !intact {
            return None;
        }
        let mut header = parts_of(header);
        let export = header.next_if(|word| word.as_rule() == Rule::export).map(|word| self.span(&word));
        let keyword = part(&mut header);
        let kind = FunctionKind::ALL.into_iter().find(|kind| kind.keyword() == keyword.as_str())?;
        let name = self.name(part(&mut header));
        let parameters = parts_of(part(&mut header)).map(|parameter| {
            let mut parts = parameter.into_inner();
            (self.ty(part(&mut parts)), self.name(part(&mut parts)))
        });
        let parameters = parameters.collect();
        let result_type = self.ty(part(&mut header));
        let result_name = header.next().map(|name| self.name(name));
        let start = self.optional_expr(header.next().map(|start| part(&mut start.into_inner())))?;
        let body = if intact { self.block(part(&mut parts)) } else { None };
        let keyword = self.span(&keyword);
        Some(Function { export, kind, keyword, name, parameters, result_type, result_name, start, body, span })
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
        let (typed, span) = (pair.as_rule() == Rule::variable, self.trimmed_span(&pair));
        let mut parts = parts_of(pair);
        let ty = typed.then(|| self.ty(part(&mut parts)));
        let name = self.name(part(&mut parts));
        Some(Variable { ty, name, value: self.optional_expr(parts.next())?, span })
    }

    fn optional_expr(&mut self, pair: Option<Pair>) -> Option<Option<Expr>> {
        pair.map_or(Some(None), |pair| self.expr(pair, 0).map(Some))
    }

    fn block(&mut self, pair: Pair) -> Option<Block> {
        let span = self.trimmed_span(&pair);
        // Every statement is tried, so that all bad literals are reported.
        let statements: Vec<_> = parts_of(pair).map(|statement| self.statement(statement)).collect();
        let mut statements: Vec<_> = statements.into_iter().collect::<Option<_>>()?;
        for at in 1..statements.len() {
            statements[at].follows_value = self.ends_in_value_before(&statements[at - 1], statements[at].span);
        }
        Some(Block { statements, span })
    }

    /// Whether an operator could go on with `stmt`, on the line where `next` starts.
    fn ends_in_value_before(&self, stmt: &Stmt, next: Span) -> bool {
        let (text, gap) = self.text[..next.range().start].split_at(stmt.span.range().end);
        let value = match &stmt.kind {
            StmtKind::Variable(Variable { value, .. }) | StmtKind::Return(value) => value.as_ref(),
            StmtKind::Assign { value, .. } if !text.ends_with(['+', '-']) => Some(value),
            _ => None,
        };
        value.is_some_and(|value| !matches!(value.kind, ExprKind::Call { extras: Some(_), .. }))
            && !gap.contains(['\n', '\r', ';'])
    }

    fn statement(&mut self, pair: Pair) -> Option<Stmt> {
        let span = self.trimmed_span(&pair);
        let mut parts = parts_of(pair.clone());
        let kind = match pair.as_rule() {
            Rule::variable | Rule::constant => StmtKind::Variable(self.variable(pair)?),
            Rule::simple if !self.skips_expressions => self.simple(pair)?,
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
            Rule::for_ if parts.next_if(|first| first.as_rule() == Rule::stray_loop_header).is_some() => {
                StmtKind::Block(self.block(part(&mut parts))?)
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
            _ => StmtKind::Expr(self.skipped(&pair)),
        };
        Some(Stmt { kind, span, follows_value: false })
    }

    fn branch(&mut self, pair: Pair) -> Option<StmtKind> {
        let (mut cases, mut otherwise) = (Vec::new(), None);
        let mut parts = parts_of(pair);
        while let Some(next) = parts.next() {
            if is_body(&next) {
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
        let operator = (!symbol.is_empty()).then(|| super::operators::operator(symbol).0);
        let value = match parts.next() {
            Some(value) => self.expr(value, 0)?,
            None => Expr { kind: ExprKind::Integer(Element::Int, 1), span: self.span(&sign) },
        };
        Some(StmtKind::Assign { target, operator, value })
    }
}
