//! Parse tree to AST, for expressions.

use std::iter::Peekable;

use aptc_runtime::element::Element;
use pest::iterators::Pairs;

use super::ast::*;
use super::build::{Builder, part};
use super::operators::{CONDITIONAL, LENGTH, PREFIX, operator};
use super::{Pair, Rule, explain, words};
use crate::diagnostic::{Code, Diagnostic};
use crate::limits;

type Parts<'text> = Peekable<Pairs<'text, Rule>>;

impl Builder<'_> {
    /// `depth` counts the operators of the expressions around this one.
    pub fn expr(&mut self, pair: Pair, depth: usize) -> Option<Expr> {
        if self.skips_expressions {
            return Some(self.skipped(&pair));
        }
        if pair.as_rule() == Rule::several {
            return self.several(pair.into_inner(), depth);
        }
        let is_operator = |part: &Pair| matches!(part.as_rule(), Rule::infix | Rule::prefix | Rule::question);
        let (mut operators, mut subscripts, mut most_subscripts) = (0, 0, 0);
        for part in pair.clone().into_inner() {
            operators += usize::from(is_operator(&part));
            subscripts =
                if part.as_rule() == Rule::subscript { subscripts + part.clone().into_inner().len() } else { 0 };
            most_subscripts = most_subscripts.max(subscripts);
            if depth + operators + most_subscripts > limits::OPERATORS {
                let message = format!("this expression has more than {} operators", limits::OPERATORS);
                let span = self.span(&part);
                return self.refuse(Diagnostic::error(Code::Limit, span, message).hint("split it into statements"));
            }
        }
        self.climb(&mut pair.into_inner().peekable(), 0, depth + operators + most_subscripts)
    }

    /// Reads operators for as long as they bind at least as tightly as `power`.
    fn climb(&mut self, parts: &mut Parts, power: u8, depth: usize) -> Option<Expr> {
        let mut left = self.operand(parts, depth)?;
        while let Some(sign) = parts.peek() {
            let infix = (sign.as_rule() == Rule::infix).then(|| operator(sign.as_str()));
            if infix.map_or(CONDITIONAL, |(_, binds)| binds) < power {
                break;
            }
            let sign = part(parts);
            left = if let Some((operator, binds)) = infix {
                let right = self.climb(parts, binds + u8::from(operator != Operator::Pow), depth)?;
                Expr { span: left.span.to(right.span), kind: ExprKind::Infix(operator, left.into(), right.into()) }
            } else {
                let yes = self.expr(part(&mut sign.into_inner()), depth)?;
                let no = self.climb(parts, CONDITIONAL, depth)?;
                Expr { span: left.span.to(no.span), kind: ExprKind::Conditional(Box::new([left, yes, no])) }
            };
        }
        Some(left)
    }

    fn operand(&mut self, parts: &mut Parts, depth: usize) -> Option<Expr> {
        let first = part(parts);
        if first.as_rule() == Rule::prefix {
            let (prefix, binds) = match first.as_str() {
                "-" => (Prefix::Minus, PREFIX),
                "+" => (Prefix::Plus, PREFIX),
                "~" => (Prefix::Complement, PREFIX),
                "#" => (Prefix::Length, LENGTH),
                _ => (Prefix::Not, PREFIX),
            };
            let operand = self.climb(parts, binds, depth)?;
            let span = self.span(&first).to(operand.span);
            return Some(Expr { span, kind: ExprKind::Prefix(prefix, operand.into()) });
        }
        let mut expr = self.primary(first, depth)?;
        while let Some(subscript) = parts.next_if(|next| next.as_rule() == Rule::subscript) {
            if words::element_named(subscript.as_str().trim_matches(['[', ']'])).is_some()
                && self.is_on_new_line(expr.span.end, &subscript)
            {
                return self.refuse(explain::missing_var(self.span(&subscript)));
            }
            self.warn_if_on_new_line(expr.span.end, &subscript, "a subscript");
            let span = expr.span.to(self.span(&subscript));
            for (position, index) in subscript.into_inner().enumerate() {
                let (base, index) = (expr.into(), self.index(index, depth)?.into());
                expr = Expr { span, kind: ExprKind::Subscript { base, index, follows_comma: position > 0 } };
            }
        }
        Some(expr)
    }

    /// An expression or a range.
    fn index(&mut self, pair: Pair, depth: usize) -> Option<Expr> {
        let (span, mut bounds, mut colons) = (self.trimmed_span(&pair), [None, None, None], 0);
        for part in pair.into_inner() {
            match part.as_rule() {
                Rule::colon => colons += 1,
                _ => bounds[colons] = Some(self.expr(part, depth)?),
            }
        }
        if colons == 0 { bounds[0].take() } else { Some(Expr { span, kind: ExprKind::Range(Box::new(bounds)) }) }
    }

    /// `name in index`
    pub fn binder(&mut self, pair: Pair, depth: usize) -> Option<(Name, Expr)> {
        let mut parts = pair.into_inner();
        Some((self.name(part(&mut parts)), self.index(part(&mut parts), depth)?))
    }

    /// One expression, or a tuple of several.
    pub fn several<'text>(&mut self, pairs: impl Iterator<Item = Pair<'text>>, depth: usize) -> Option<Expr> {
        let mut members: Vec<_> = pairs.map(|pair| self.expr(pair, depth)).collect::<Option<_>>()?;
        let span = members.first()?.span.to(members.last()?.span);
        if members.len() == 1 { members.pop() } else { Some(Expr { span, kind: ExprKind::Tuple(members) }) }
    }

    fn comprehension(&mut self, pair: Pair, depth: usize) -> Option<Expr> {
        let (span, mut parts, mut binders) = (self.span(&pair), pair.into_inner().peekable(), Vec::new());
        while let Some(binder) = parts.next_if(|part| part.as_rule() == Rule::binder) {
            binders.push(self.binder(binder, depth)?);
        }
        let cell = self.expr(part(&mut parts), depth)?.into();
        Some(Expr { span, kind: ExprKind::Comprehension { binders, cell } })
    }

    pub fn skipped(&mut self, pair: &Pair) -> Expr {
        let (mut open, mut comprehensions) = (vec![pair.clone()], Vec::new());
        while let Some(next) = open.pop() {
            match next.as_rule() {
                Rule::comprehension => comprehensions.extend(self.comprehension(next, 0)),
                _ if next.as_str().contains("for") => open.extend(next.into_inner().rev()),
                _ => {}
            }
        }
        Expr { kind: ExprKind::Skipped(comprehensions), span: self.trimmed_span(pair) }
    }

    fn is_on_new_line(&self, previous_end: u32, bracket: &Pair) -> bool {
        self.text[previous_end as usize..bracket.as_span().start()].contains('\n')
    }

    fn warn_if_on_new_line(&mut self, previous_end: u32, bracket: &Pair, meaning: &str) {
        if self.is_on_new_line(previous_end, bracket) {
            let message = format!("this continues the line before, as {meaning}");
            let warning = Diagnostic::warning(Code::ContinuedLine, self.span(bracket), message);
            self.diagnostics.push(warning.hint("a line break does not end an expression; join the two lines"));
        }
    }

    fn exprs(&mut self, pairs: Pairs<Rule>, depth: usize) -> Option<Vec<Expr>> {
        let mut exprs: Vec<Expr> = Vec::new();
        for pair in pairs {
            let expr = match pair.as_rule() {
                Rule::string => self.primary(pair, depth)?,
                Rule::format => {
                    let format = Name { text: pair.as_str()[1..].trim_end().to_owned(), span: self.span(&pair) };
                    let item = exprs.pop()?;
                    Expr { span: item.span, kind: ExprKind::Formatted(item.into(), format) }
                }
                _ => self.expr(pair, depth)?,
            };
            exprs.push(expr);
        }
        Some(exprs)
    }

    fn primary(&mut self, pair: Pair, depth: usize) -> Option<Expr> {
        let span = self.span(&pair);
        let mut parts = pair.clone().into_inner();
        let kind = match pair.as_rule() {
            Rule::reference => return self.reference(parts, depth),
            Rule::number => self.number(&pair)?,
            Rule::string => ExprKind::String(self.quoted(&pair)?),
            Rule::character => self.character(&pair)?,
            Rule::boolean => ExprKind::Integer(Element::Bool, u64::from(pair.as_str() == "true")),
            Rule::group => self.several(parts, depth)?.kind,
            Rule::comprehension => return self.comprehension(pair, depth),
            Rule::list => ExprKind::List(self.exprs(parts, depth)?),
            Rule::read => ExprKind::Read(self.exprs(parts, depth)?),
            Rule::print => ExprKind::Print { file: None, items: self.exprs(parts, depth)? },
            Rule::write => {
                let file = Some(self.expr(part(&mut parts), depth)?.into());
                ExprKind::Print { file, items: self.exprs(parts, depth)? }
            }
            rule => unreachable!("{rule:?} is not an operand"),
        };
        Some(Expr { kind, span })
    }

    fn reference(&mut self, mut parts: Pairs<Rule>, depth: usize) -> Option<Expr> {
        let name = self.name(part(&mut parts));
        let Some(mut arguments) = parts.next() else {
            return Some(Expr { span: name.span, kind: ExprKind::Name(name.text) });
        };
        let mut extras = None;
        if arguments.as_rule() == Rule::extras {
            extras = Some(self.exprs(arguments.into_inner(), depth)?);
            arguments = part(&mut parts);
        } else {
            self.warn_if_on_new_line(name.span.end, &arguments, "a call");
        }
        let span = name.span.to(self.span(&arguments));
        let arguments = self.exprs(arguments.into_inner(), depth)?;
        Some(Expr { span, kind: ExprKind::Call { name, extras, arguments } })
    }
}
