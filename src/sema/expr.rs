//! Expressions. Calls in them become statements before the one at hand, in the order in which they are written.

use super::arrays::Reference;
use super::scope::{Binding, Variable};
use super::*;
use crate::diagnostic::count;
use crate::syntax::ast::ExprKind as Syntax;

/// Gives a scalar the place of the whole expression. Folding may have left just a check, which keeps its own.
pub fn spanning(value: Value, span: Span) -> Value {
    match value {
        Value::Scalar(scalar) if !scalar.is_check() => Value::Scalar(Expr { span, ..scalar }),
        other => other,
    }
}

fn not_a_scalar(ty: Type, span: Span) -> Diagnostic {
    Diagnostic::error(Code::RowAsScalar, span, format!("expected a scalar, found {ty}"))
        .label(format!("this needs {} more", count(ty.rank, "subscript")))
        .hint("`any`, `all`, `sum` and `max` make one value of an array")
}

impl<'a> Checker<'a> {
    /// `wanted` gives an element type to lists, `init_List` and `read`, which have none of their own.
    pub fn value(&mut self, expr: &'a ast::Expr, wanted: Option<Type>) -> Option<Value> {
        let value = self.metered(expr.span, |checker| checker.unmetered_value(expr, wanted))?;
        if let Value::Scalar(scalar) = &value {
            self.note_value(expr, scalar);
        }
        Some(value)
    }

    fn unmetered_value(&mut self, expr: &'a ast::Expr, wanted: Option<Type>) -> Option<Value> {
        let span = expr.span;
        let scalar = match &expr.kind {
            &Syntax::Integer(element, bits) => Expr::constant(element, bits, span),
            &Syntax::Real(ast::Real { element, value: real, is_imaginary, .. }) => {
                let real = Expr::constant(element, value::from_real(element, real), span);
                return Some(if is_imaginary { Value::Complex([real.like(0), real]) } else { Value::Scalar(real) });
            }
            Syntax::String(text) => {
                self.spend(text.len() / size_of::<Expr>(), span)?;
                Expr::constant(Element::String, self.program.strings.intern(text), span)
            }
            Syntax::Name(name) => return self.name(name, span, wanted),
            Syntax::List(_) => return self.list(expr, wanted),
            Syntax::Tuple(members) => return self.tuple(members),
            Syntax::Subscript { .. } => {
                return Some(match self.reference(expr)? {
                    Reference::Place(place) => self.value_at(place, span),
                    // In `.par` a row may stand for its first cell, and a slice never does.
                    Reference::View(view) if self.is_tolerant() && view.rank() > 0 => Value::View(view),
                    Reference::View(view) => self.finish_view(view),
                    Reference::Other(value) => value,
                });
            }
            Syntax::Comprehension { binders, cell } => return self.comprehension(binders, cell, span),
            Syntax::Range(_) | Syntax::Formatted(..) => {
                let error = Diagnostic::error(Code::BadRange, span, "a range stands in a subscript or after `in`");
                return self.error(error.hint("an array of its values is `arange(start, end)`"));
            }
            Syntax::Prefix(prefix, operand) => return Some(spanning(self.prefix(*prefix, operand, span)?, span)),
            Syntax::Infix(operator, left, right) => {
                return Some(spanning(self.infix(*operator, left, right, span)?, span));
            }
            Syntax::Conditional(parts) => return Some(spanning(self.conditional(parts, span)?, span)),
            Syntax::Call { name, extras, arguments } => {
                return self.call(name, extras.is_some(), arguments, span, wanted);
            }
            Syntax::Skipped(_) => unreachable!("only an editor gets skipped expressions"),
            Syntax::Read(arguments) => return self.read_new(arguments, wanted, span),
            Syntax::Print { file, items } => return self.print(file.as_deref(), items, span),
        };
        Some(Value::Scalar(scalar))
    }

    fn name(&mut self, name: &str, span: Span, wanted: Option<Type>) -> Option<Value> {
        if name.starts_with("INDEX") && self.find(name, span).is_none() {
            return self.index_value(name, span).map(Value::Scalar);
        }
        match self.lookup(name, span)? {
            (Binding::Variable(Variable { place, cells: Some(cells), .. }), _)
                if wanted
                    .is_some_and(|wanted| !wanted.is_complex && wanted.element != self.type_of(&place).element) =>
            {
                let shape = self.program.data.shape_of(&place).to_vec();
                self.spend(cells.len(), span)?;
                self.array_of_cells(cells.to_vec(), wanted?.element, shape, span)
            }
            (Binding::Variable(variable), _) => {
                self.frame.mentioned.insert(variable.place.data);
                Some(self.value_at(variable.place, span))
            }
            (Binding::Constant(value), _) => Some(Value::Scalar(Expr { span, ..value })),
            (Binding::Value(value), _) => self.renewed_value(value, span),
            (Binding::View { view, .. }, _) => {
                self.frame.mentioned.extend(view.base());
                self.renewed_value(Value::View(view), span)
            }
            (Binding::Pending(ty), declared) => {
                let message = format!("`{name}` is read in its own initialiser");
                let own =
                    Diagnostic::warning(Code::ReadInOwnInitialiser, span, message).related(declared, "declared here");
                if ty.rank > 0 {
                    return self.error(Diagnostic { level: Level::Error, ..own }.hint("it has no shape yet"));
                }
                self.diagnostics.push(own.hint("it is zero at this point"));
                Some(Number::zero(ty, span).into())
            }
            (Binding::Poison, _) => None,
        }
    }

    /// For one more use of a name.
    fn renewed_value(&mut self, value: Value, span: Span) -> Option<Value> {
        Some(match value {
            Value::View(view) => self.renewed(&view, span).map(|copy| self.finish_view(copy))?,
            Value::Array { place, .. } => Value::Array { place, fresh: false },
            Value::Tuple(members) => {
                Value::Tuple(members.into_iter().map(|own| self.renewed_value(own, span)).collect::<Option<_>>()?)
            }
            other => spanning(other, span),
        })
    }

    fn value_at(&mut self, place: Place, span: Span) -> Value {
        match self.type_of(&place).rank {
            0 => Value::Scalar(self.program.data.load(place, span)),
            _ => Value::Array { place: self.pin(place), fresh: false },
        }
    }

    /// Evaluates the subscripts now, so that the place can be used many times.
    pub fn pin(&mut self, place: Place) -> Place {
        let fix = |index: Expr| if index.as_variable().is_some() { self.settle(index) } else { self.bind(index) };
        Place { data: place.data, subscripts: place.subscripts.into_iter().map(fix).collect() }
    }

    pub fn scalars(&mut self, exprs: &[&'a ast::Expr]) -> Option<Vec<Expr>> {
        let given = self.givens(exprs.iter().map(|&expr| (expr, None)))?;
        given.into_iter().map(|own| self.as_scalar(own.value, own.span)).collect()
    }

    pub fn scalar(&mut self, expr: &'a ast::Expr) -> Option<Expr> {
        let value = self.value(expr, None)?;
        self.as_scalar(value, expr.span)
    }

    pub fn no_value<T>(&mut self, span: Span) -> Option<T> {
        self.error(Diagnostic::error(Code::NoValue, span, "this gives no value").hint("make it a statement of its own"))
    }

    pub fn as_scalar(&mut self, value: Value, span: Span) -> Option<Expr> {
        match value {
            Value::Scalar(scalar) => Some(scalar),
            Value::Void => self.no_value(span),
            Value::Array { place, .. } => {
                let place = self.first_element(place, span)?;
                Some(self.program.data.load(place, span))
            }
            Value::View(view) if view.rank() == 0 => {
                let cell = self.finish_view(view);
                self.as_scalar(cell, span)
            }
            Value::View(view) => self.error(not_a_scalar(view.ty(), span)),
            other => self.mismatch(span, "a real scalar", &self.describe(&other)),
        }
    }

    /// What PPL makes of an array where a scalar belongs.
    pub fn first_element(&mut self, place: Place, span: Span) -> Option<Place> {
        let mut error = not_a_scalar(self.type_of(&place), span);
        if self.is_tolerant() {
            error = error.hint("in `.par` no operation works on whole arrays; a map applies one to each element");
        }
        if place.subscripts.is_empty() {
            return self.error(error);
        }
        self.quirk(error, "its first element is used")?;
        let zero = |extent| Expr::long(0, span).check(Check::Index, extent, Element::Long, span);
        let extents = self.program.data.extents(&place, span);
        Some(place.at(extents.into_iter().map(zero)))
    }

    pub fn mismatch<T>(&mut self, span: Span, expected: impl std::fmt::Display, found: &str) -> Option<T> {
        let message = format!("expected {expected}, found {found}");
        let error = Diagnostic::error(Code::TypeMismatch, span, message).label(format!("this is {found}"));
        self.error(match (found, expected.to_string().as_str()) {
            (_, array) if array.starts_with("`[") && !found.starts_with("`[") => {
                error.hint("an array of equal cells is `full([n], value)`")
            }
            (_, "an array") => error,
            ("`Complex`" | "`ComplexFloat`", _) => error.hint("`real`, `imag` and `abs` give reals"),
            ("`String`", _) => error.hint("`Cast2Int`, `Cast2Double` and their kin parse a `String`"),
            (_, "`String`") => error.hint("`Cast2String` turns a number into text"),
            _ => error,
        })
    }

    /// The implicit conversion: between any two types but `String`.
    pub fn convert(&mut self, value: Expr, element: Element, span: Span) -> Option<Expr> {
        if (value.ty == Element::String) != (element == Element::String) {
            return self.mismatch(span, format!("`{element}`"), &format!("`{}`", value.ty));
        }
        self.check_conversion(&value, element, span)?;
        Some(value.cast(element))
    }

    pub fn scalar_of(&mut self, expr: &'a ast::Expr, element: Element) -> Option<Expr> {
        let value = self.value(expr, None)?;
        self.scalar_as(value.at(expr.span), element)
    }

    pub fn scalar_as(&mut self, Given { value, span, .. }: Given, element: Element) -> Option<Expr> {
        let value = self.as_scalar(value, span)?;
        self.convert(value, element, span)
    }

    pub fn integer(&mut self, expr: &'a ast::Expr, role: &str) -> Option<Expr> {
        let value = self.scalar(expr)?;
        self.as_integer(value, role, expr.span)
    }

    pub fn as_integer(&mut self, value: Expr, role: &str, span: Span) -> Option<Expr> {
        if value.ty.is_integer() {
            return Some(value);
        }
        let error = Diagnostic::error(Code::TypeMismatch, span, format!("{role} must be an integer"));
        self.error(error.label(format!("this is `{}`", value.ty)).hint("`Cast2Int` converts it"))
    }

    /// Lowers code that runs only if `guard` is `when`.
    pub fn guarded<T>(&mut self, guard: Option<&Expr>, when: bool, work: impl FnOnce(&mut Self) -> T) -> (Block, T) {
        let was_unreachable = self.frame.unreachable;
        self.frame.unreachable |= guard.and_then(Expr::as_const) == Some(u64::from(!when));
        let outer_facts = self.frame.facts.len();
        guard.inspect(|guard| self.assume(guard, when));
        let result = self.capture(work);
        self.frame.facts.truncate(outer_facts);
        self.frame.unreachable = was_unreachable;
        result
    }

    /// `condition ? yes : no`, where each side comes with the calls that it needs.
    pub fn choose(
        &mut self,
        condition: Expr,
        (mut first, yes): (Block, Expr),
        (mut second, no): (Block, Expr),
    ) -> Expr {
        if let Some(known) = condition.as_const() {
            self.frame.out.extend(if known == 0 { second } else { first });
            return condition.select(yes, no);
        }
        if first.is_empty() && second.is_empty() {
            return condition.select(yes, no);
        }
        let span = condition.span;
        let chosen = self.program.data.scalar("t", yes.ty, span);
        self.frame.out.push(Stmt::declare(chosen, Expr::constant(yes.ty, 0, span)));
        self.remember_value(chosen, &condition.clone().select(yes.clone(), no.clone()));
        first.push(Stmt::assign(chosen, yes));
        second.push(Stmt::assign(chosen, no));
        self.frame.out.push(Stmt::branch(condition, first, second));
        self.program.data.load(chosen, span)
    }

    /// A `Bool`, or an array of them.
    pub fn truth(&mut self, source: &'a ast::Expr) -> Option<Given> {
        let (given, span) = (self.given(source, None)?, source.span);
        let value = match given.value.is_array() && self.is_cellwise(&given.value) {
            true => self.cellwise(vec![given], span, |checker, mut cells| {
                checker.scalar_as(Value::from(cells.remove(0)).at(span), Element::Bool).map(Number::from)
            })?,
            false => Value::Scalar(self.scalar_as(given, Element::Bool)?),
        };
        Some(value.at(span))
    }

    /// The library chooses by types and ranks in this way, so there the side that is ruled out is not even checked.
    fn conditional(&mut self, [condition, yes, no]: &'a [ast::Expr; 3], span: Span) -> Option<Value> {
        let condition = self.truth(condition);
        let test = condition.as_ref().and_then(|own| own.value.as_number()).map(|number| number.re);
        if let Some(known) = test.as_ref().and_then(Expr::as_const).filter(|_| span.is_in_library()) {
            return self.value(if known == 0 { no } else { yes }, None);
        }
        let (first, yes) = self.guarded(test.as_ref(), true, |checker| checker.given(yes, None));
        let (second, no) = self.guarded(test.as_ref(), false, |checker| checker.given(no, None));
        self.select(condition?, [(first, yes?), (second, no?)], span)
    }
}
