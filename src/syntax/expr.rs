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
        let is_operator = |part: &Pair| matches!(part.as_rule(), Rule::infix | Rule::prefix | Rule::question);
        let (mut operators, mut subscripts, mut most_subscripts) = (0, 0, 0);
        for part in pair.clone().into_inner() {
            operators += usize::from(is_operator(&part));
            subscripts = if part.as_rule() == Rule::subscript { subscripts + 1 } else { 0 };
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
                let right = self.climb(parts, binds + 1, depth)?;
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
            let index = self.expr(part(&mut subscript.into_inner()), depth)?;
            expr = Expr { span, kind: ExprKind::Subscript(expr.into(), index.into()) };
        }
        Some(expr)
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
        let expr = |pair: Pair| match pair.as_rule() {
            Rule::string => self.primary(pair, depth),
            _ => self.expr(pair, depth),
        };
        pairs.map(expr).collect()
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
            Rule::group => self.expr(part(&mut parts), depth)?.kind,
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
