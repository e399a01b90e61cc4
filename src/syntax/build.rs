//! Parse tree to AST, for declarations and statements. For the checker, only parts without syntax errors
//! are built.

use aptc_runtime::element::Element;

use super::ast::*;
use super::recovery::Damage;
use super::{Pair, Rule, lexer, words};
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
    pub fn trimmed_span(&self, pair: &Pair) -> Span {
        let start = pair.as_span().start();
        Span::new(self.file, start..start + pair.as_str().trim_end().len())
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
            Rule::variable | Rule::constant => match self.variable(pair)? {
                Variable { more_names, .. } if !more_names.is_empty() && !self.skips_expressions => {
                    let error = Diagnostic::error(Code::Unexpected, more_names[0].span, "a global has one name");
                    self.refuse(error.hint("take several results inside a function"))
                }
                variable => Some(Item::Variable(variable)),
            },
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
        let generics = header.next_if(|part| part.as_rule() == Rule::generics).into_iter().flat_map(Pair::into_inner);
        let generics = generics.map(|name| self.name(name)).collect();
        let parameters = parts_of(part(&mut header)).map(|parameter| {
            let mut parts = parts_of(parameter);
            let is_inout = parts.next_if(|word| word.as_rule() == Rule::inout).is_some();
            Some((Type { is_inout, ..self.ty(part(&mut parts))? }, self.name(part(&mut parts))))
        });
        let parameters = parameters.collect::<Option<_>>()?;
        let (mut more_results, mut start) = (Vec::new(), None);
        for result in header {
            let mut parts = result.clone().into_inner();
            let ty = self.ty(parts.next().unwrap_or(result))?;
            more_results.push((ty, parts.next().map(|name| self.name(name))));
            start = start.or(self.optional_expr(parts.next().map(|start| part(&mut start.into_inner())))?);
        }
        let (result_type, result_name) = more_results.remove(0);
        let body = if intact { self.block(part(&mut parts)) } else { None };
        let keyword = self.span(&keyword);
        Some(Function {
            export,
            kind,
            keyword,
            name,
            generics,
            parameters,
            result_type,
            result_name,
            more_results,
            start,
            body,
            span,
        })
    }

    fn ty(&mut self, mut pair: Pair) -> Option<Type> {
        let (span, mut brackets) = (self.span(&pair), 0);
        while pair.as_rule() == Rule::array_type {
            pair = part(&mut pair.into_inner());
            brackets += 1;
        }
        let inner = if pair.as_str().is_empty() { "?".to_owned() } else { lexer::spell(pair.as_str()) };
        let (spelling, mut sizes) = (format!("{}{inner}{}", "[".repeat(brackets), "]".repeat(brackets)), Vec::new());
        if pair.as_rule() == Rule::sized_type {
            sizes.extend((0..brackets).map(|_| Expr { kind: ExprKind::Name("_".to_owned()), span }));
            let mut parts = pair.into_inner();
            pair = part(&mut parts);
            for size in parts.filter(|size| size.as_rule() == Rule::expr) {
                sizes.push(self.size(size)?);
            }
        }
        let rank = brackets.max(sizes.len());
        Some(Type { element: self.name(pair), rank, sizes, is_inout: false, spelling, span })
    }

    /// A bare name may declare a size, so an editor gets it too.
    fn size(&mut self, pair: Pair) -> Option<Expr> {
        let text = pair.as_str().trim_end();
        match lexer::tokens(text).next().filter(|first| first.kind == lexer::Kind::Name && first.text == text) {
            Some(_) => Some(Expr { kind: ExprKind::Name(text.to_owned()), span: self.trimmed_span(&pair) }),
            None => self.expr(pair, 0),
        }
    }

    fn variable(&mut self, pair: Pair) -> Option<Variable> {
        let (is_const, span) = (pair.as_rule() == Rule::constant, self.trimmed_span(&pair));
        let mut parts: Vec<_> = parts_of(pair).collect();
        let value = parts.pop_if(|last| matches!(last.as_rule(), Rule::expr | Rule::several | Rule::missing_expr));
        let is_typed =
            matches!(&parts[..], [first, _] if !self.text[first.as_span().end()..].trim_start().starts_with(','));
        let ty = if is_typed { Some(self.ty(parts.remove(0))?) } else { None };
        let mut more_names: Vec<_> = parts.into_iter().map(|name| self.name(name)).collect();
        let name = more_names.remove(0);
        if !is_typed && !is_const && !self.skips_expressions && words::is_type_name(&name.text) {
            let error = Diagnostic::error(Code::Expected, name.span, "expected a name after this type");
            return self.refuse(error.hint(format!("write `var {} count = 0`", name.text)));
        }
        Some(Variable { is_const, ty, name, more_names, value: self.optional_expr(value)?, span })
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
            Rule::for_each => {
                let ty = parts.next_if(|first| first.as_rule() != Rule::binder);
                let ty = ty.map_or(Some(None), |ty| self.ty(ty).map(Some))?;
                let (name, array) = self.binder(part(&mut parts), 0)?;
                StmtKind::ForEach { ty, name, array, body: self.block(part(&mut parts))? }
            }
            Rule::return_ if parts.peek().is_none() => StmtKind::Return(None),
            Rule::return_ => StmtKind::Return(Some(self.several(parts, 0)?)),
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
        let mut parts = pair.into_inner().peekable();
        let target = self.several(std::iter::from_fn(|| parts.next_if(|part| part.as_rule() == Rule::expr)), 0)?;
        let Some(sign) = parts.next() else { return Some(StmtKind::Expr(target)) };
        if let Some(other) = target.members().iter().find(|member| member.root_name().is_none()) {
            return self.refuse(
                Diagnostic::error(Code::NotAssignable, other.span, "this cannot be assigned to")
                    .hint("only a variable, or a part of one, can stand on the left"),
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
