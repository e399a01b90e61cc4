//! Several values that are needed together, and the order in which they are evaluated.

use super::scope::Binding;
use super::*;
use crate::apt::visit::Uses;
use crate::diagnostic::count;
use crate::syntax::ast::ExprKind as Syntax;

impl<'a> Checker<'a> {
    pub fn given(&mut self, source: &'a ast::Expr, wanted: Option<Type>) -> Option<Given> {
        let value = self.value(source, wanted)?;
        let is_constant = matches!(&value, Value::Scalar(re) | Value::Complex([re, _]) if re.as_const().is_some());
        Some(Given { value, span: source.span, is_bare: is_constant && self.is_bare(source) })
    }

    fn is_bare(&mut self, source: &ast::Expr) -> bool {
        match &source.kind {
            Syntax::Integer(element, _) => *element == Element::Int,
            Syntax::Real(real) => !real.has_suffix,
            Syntax::Name(name) => match self.find(name, source.span) {
                Some((Binding::Constant(_) | Binding::Value(_), declared)) => self.consts.contains(&declared),
                _ => false,
            },
            Syntax::Prefix(..) | Syntax::Infix(..) => source.children().into_iter().all(|child| self.is_bare(child)),
            _ => false,
        }
    }

    pub fn givens(&mut self, sources: impl IntoIterator<Item = (&'a ast::Expr, Option<Type>)>) -> Option<Vec<Given>> {
        self.in_order(sources, |checker, (source, wanted)| checker.given(source, wanted))
    }

    /// Lowers several operands from left to right, all of them even if one has an error.
    pub fn in_order<T>(
        &mut self,
        sources: impl IntoIterator<Item = T>,
        lower: impl Fn(&mut Self, T) -> Option<Given>,
    ) -> Option<Vec<Given>> {
        let (mut given, mut settled, mut is_intact) = (Vec::<Given>::new(), 0, true);
        for source in sources {
            let mark = self.frame.out.len();
            let own = lower(self, source);
            if self.frame.out.len() > mark && !given.is_empty() {
                let later = self.frame.out.split_off(mark);
                let changes = self.changes_by(&later);
                for earlier in &mut given[if changes.written.is_empty() { settled } else { 0 }..] {
                    let value = std::mem::replace(&mut earlier.value, Value::Void);
                    earlier.value = self.value_before(value, &changes, earlier.span);
                }
                self.frame.out.extend(later);
                settled = given.len();
            }
            is_intact &= own.is_some();
            given.extend(own);
        }
        is_intact.then_some(given)
    }

    /// What some statements write, with all globals if they may do so unseen.
    fn changes_by(&self, later: &[Stmt]) -> Uses {
        let mut uses = Uses::of(later);
        if later.iter().any(|stmt| self.has_effects(stmt)) {
            uses.written.extend(&self.global_data);
        }
        uses
    }

    fn value_before(&mut self, value: Value, changes: &Uses, span: Span) -> Value {
        match value {
            Value::Scalar(scalar) => Value::Scalar(self.scalar_before(scalar, changes)),
            Value::Complex(parts) => Value::Complex(parts.map(|part| self.scalar_before(part, changes))),
            Value::View(view) => Value::View(self.hold_before(view, changes, span)),
            Value::Tuple(members) => {
                Value::Tuple(members.into_iter().map(|own| self.value_before(own, changes, span)).collect())
            }
            other => other,
        }
    }

    fn scalar_before(&mut self, value: Expr, changes: &Uses) -> Expr {
        if value.can_fault() || value.reads(&|data| changes.written.contains(&data)) { self.bind(value) } else { value }
    }

    /// If statements have been emitted since there were `mark`, makes `earlier` be evaluated before them.
    pub fn evaluate_before(&mut self, mark: usize, earlier: &mut [Expr]) {
        if self.frame.out.len() == mark || earlier.is_empty() {
            return;
        }
        let later = self.frame.out.split_off(mark);
        let changes = self.changes_by(&later);
        earlier.iter_mut().for_each(|value| *value = self.scalar_before(value.take(), &changes));
        self.frame.out.extend(later);
    }

    pub fn tuple(&mut self, members: &'a [ast::Expr]) -> Option<Value> {
        let given = self.givens(members.iter().map(|member| (member, None)))?;
        Some(Value::Tuple(given.into_iter().map(|own| own.value).collect()))
    }

    /// One value for each of `wanted`, from a list of expressions or from a call. `expected` says why so many.
    pub fn members(&mut self, source: &'a ast::Expr, wanted: Vec<Option<Type>>, expected: &str) -> Option<Vec<Given>> {
        let (sources, length) = (source.members(), wanted.len());
        let wanted = wanted.into_iter().filter(|_| sources.len() == length).chain(std::iter::repeat(None));
        let mut given = self.givens(sources.iter().zip(wanted))?;
        match &mut given[..] {
            [Given { value: Value::Void, span, .. }] => return self.no_value(*span),
            [Given { value: Value::Tuple(members), span, .. }] => {
                given = members.drain(..).map(|own| own.at(*span)).collect()
            }
            _ => {}
        }
        if given.len() != length {
            let message = format!("{expected}, but this is {}", count(given.len(), "value"));
            return self.error(Diagnostic::error(Code::ResultCount, source.span, message));
        }
        Some(given)
    }

    /// With numbers that can be used many times, and later.
    pub fn settle_given(&mut self, given: Given) -> Given {
        let value = match (given.value.as_number(), given.value) {
            (Some(number), _) => self.settle_number(number).into(),
            (_, Value::Tuple(members)) => {
                Value::Tuple(members.into_iter().map(|own| self.settle_given(own.at(given.span)).value).collect())
            }
            (_, other) => other,
        };
        Given { value, ..given }
    }
}
