//! Expressions. Calls in them become statements before the one at hand, in the order in which they are written.

use super::scope::{Binding, Variable};
use super::*;
use crate::diagnostic::count;
use crate::syntax::ast::ExprKind as Syntax;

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
            &Syntax::Real(element, real) => Expr::constant(element, value::from_real(element, real), span),
            Syntax::String(text) => {
                self.spend(text.len() / size_of::<Expr>(), span)?;
                Expr::constant(Element::String, self.program.strings.intern(text), span)
            }
            Syntax::Name(name) => return self.name(name, span, wanted),
            Syntax::List(_) => return self.list(expr, wanted),
            Syntax::Subscript(..) => {
                let place = self.place(expr)?;
                return Some(self.value_at(place, span));
            }
            Syntax::Prefix(prefix, operand) => self.prefix(*prefix, operand, span)?,
            Syntax::Infix(operator, left, right) => self.infix(*operator, left, right, span)?,
            Syntax::Conditional(parts) => self.conditional(parts)?,
            Syntax::Call { name, extras, arguments } => {
                return self.call(name, extras.is_some(), arguments, span, wanted);
            }
            Syntax::Skipped => unreachable!("only an editor gets skipped expressions"),
            Syntax::Read(arguments) => return self.read_new(arguments, wanted, span),
            Syntax::Print { file, items } => return self.print(file.as_deref(), items, span),
        };
        Some(Value::Scalar(Expr { span: if scalar.is_check() { scalar.span } else { span }, ..scalar }))
    }

    fn name(&mut self, name: &str, span: Span, wanted: Option<Type>) -> Option<Value> {
        if name.starts_with("INDEX") && self.find(name, span).is_none() {
            return self.index_value(name, span).map(Value::Scalar);
        }
        match self.lookup(name, span)? {
            (Binding::Variable(Variable { place, cells: Some(cells), .. }), _)
                if wanted.is_some_and(|wanted| wanted.element != self.type_of(&place).element) =>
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
            (Binding::Pending(ty), declared) => {
                let message = format!("`{name}` is read in its own initialiser");
                let own =
                    Diagnostic::warning(Code::ReadInOwnInitialiser, span, message).related(declared, "declared here");
                if ty.rank > 0 {
                    return self.error(Diagnostic { level: Level::Error, ..own }.hint("it has no shape yet"));
                }
                self.diagnostics.push(own.hint("it is zero at this point"));
                Some(Value::Scalar(Expr::constant(ty.element, 0, span)))
            }
            (Binding::Poison, _) => None,
        }
    }

    fn value_at(&mut self, place: Place, span: Span) -> Value {
        match self.type_of(&place).rank {
            0 => Value::Scalar(self.program.data.load(place, span)),
            _ => Value::Array { place: self.pin(place), fresh: false },
        }
    }

    /// Evaluates the subscripts now, so that the place can be used many times.
    pub fn pin(&mut self, place: Place) -> Place {
        Place { data: place.data, subscripts: place.subscripts.into_iter().map(|index| self.bind(index)).collect() }
    }

    /// A variable, or any expression with subscripts.
    pub fn place(&mut self, expr: &'a ast::Expr) -> Option<Place> {
        let (base, mut subscripts) = expr.split_subscripts();
        let array = match expr.root_name().and_then(|name| self.find(name, base.span)) {
            Some((Binding::Variable(variable), _)) => variable,
            _ => match self.value(base, None)? {
                Value::Array { place, .. } => {
                    let rank = self.type_of(&place).rank;
                    Variable::new(place, scope::Protection::Constant, rank)
                }
                other => return self.too_many_subscripts(expr, &self.describe(&other), 0),
            },
        };
        self.frame.mentioned.insert(array.place.data);
        if self.is_running_value(&array) {
            return self.running_value(expr, array.place);
        }
        let ty = self.type_of(&array.place);
        if subscripts.len() > ty.rank {
            if subscripts.len() > array.declared_rank {
                return self.too_many_subscripts(expr, &ty.to_string(), ty.rank);
            }
            // The call that gave it too low a rank has been warned about.
            subscripts.truncate(ty.rank);
        }
        let (mut place, mut intact) = (array.place.clone(), true);
        for (dimension, subscript) in subscripts.iter().enumerate() {
            let before = self.frame.out.len();
            let index = self.shaping_subscript(&array, &subscripts[..=dimension]).or_else(|| {
                let index = self.integer(subscript, "a subscript")?;
                let extent = self.program.data.extent(place.data, place.subscripts.len(), subscript.span);
                Some(index.check(Check::Index, extent, Element::Long, subscript.span))
            });
            self.evaluate_before(before, &mut place.subscripts);
            intact &= index.is_some();
            place.subscripts.extend(index);
        }
        intact.then_some(place)
    }

    pub fn too_many_subscripts<T>(&mut self, expr: &ast::Expr, ty: &str, rank: usize) -> Option<T> {
        let (base, subscripts) = expr.split_subscripts();
        let message = match rank {
            0 => "only an array can be subscripted".to_owned(),
            _ => format!("{} on an array of {}", count(subscripts.len(), "subscript"), count(rank, "dimension")),
        };
        let error = Diagnostic::error(Code::TooManySubscripts, subscripts[rank].span, message).label("one too many");
        self.error(error.related(base.span, format!("this is {ty}")))
    }

    /// If statements have been emitted since there were `mark`, makes `earlier` be evaluated before them.
    pub fn evaluate_before(&mut self, mark: usize, earlier: &mut [Expr]) {
        if self.frame.out.len() == mark {
            return;
        }
        let later = self.frame.out.split_off(mark);
        for value in earlier {
            // A call can change no variable but a global.
            if value.can_fault() || value.reads(&|data| self.global_data.contains(&data)) {
                *value = self.bind(value.take());
            }
        }
        self.frame.out.extend(later);
    }

    /// Lowers several expressions from left to right, all of them even if one has an error.
    pub fn values(&mut self, exprs: impl IntoIterator<Item = (&'a ast::Expr, Option<Type>)>) -> Option<Vec<Value>> {
        let (mut values, mut settled, mut intact) = (Vec::new(), 0, true);
        for (expr, wanted) in exprs {
            let mark = self.frame.out.len();
            let value = self.value(expr, wanted);
            if self.frame.out.len() > mark {
                let later = self.frame.out.len() - mark;
                for earlier in &mut values[settled..] {
                    if let Value::Scalar(earlier) = earlier {
                        self.evaluate_before(self.frame.out.len() - later, std::slice::from_mut(earlier));
                    }
                }
                settled = values.len();
            }
            intact &= value.is_some();
            values.extend(value);
        }
        intact.then_some(values)
    }

    pub fn scalars(&mut self, exprs: &[&'a ast::Expr]) -> Option<Vec<Expr>> {
        let values = self.values(exprs.iter().map(|&expr| (expr, None)))?;
        values.into_iter().zip(exprs).map(|(value, expr)| self.as_scalar(value, expr.span)).collect()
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
        }
    }

    /// What PPL makes of an array where a scalar belongs.
    pub fn first_element(&mut self, place: Place, span: Span) -> Option<Place> {
        let ty = self.type_of(&place);
        let error = Diagnostic::error(Code::RowAsScalar, span, format!("expected a scalar, found {ty}"))
            .label(format!("this needs {} more", count(ty.rank, "subscript")))
            .hint("no operation works on whole arrays; a map applies one to each element");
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
                error.hint("an array of equal elements is `init_List([n], value)`")
            }
            (_, "an array") => error,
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
        let value = self.scalar(expr)?;
        self.convert(value, element, expr.span)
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

    fn conditional(&mut self, [condition, yes, no]: &'a [ast::Expr; 3]) -> Option<Expr> {
        let condition = self.scalar_of(condition, Element::Bool);
        let (first, yes_value) = self.guarded(condition.as_ref(), true, |checker| checker.scalar(yes));
        let (second, no_value) = self.guarded(condition.as_ref(), false, |checker| checker.scalar(no));
        let (yes_value, no_value) = (yes_value?, no_value?);
        let element = operator::shared_type(yes_value.ty, no_value.ty);
        let yes_value = self.convert(yes_value, element, yes.span)?;
        let no_value = self.convert(no_value, element, no.span)?;
        Some(self.choose(condition?, (first, yes_value), (second, no_value)))
    }

    fn print(&mut self, file: Option<&'a ast::Expr>, items: &'a [ast::Expr], span: Span) -> Option<Value> {
        items.iter().for_each(|item| self.warn_of_braces(item));
        let was_in_print = std::mem::replace(&mut self.frame.in_print, true);
        let exprs = || file.into_iter().chain(items);
        let values = self.values(exprs().map(|expr| (expr, None)));
        self.frame.in_print = was_in_print;
        let mut values = values?.into_iter().zip(exprs());
        let mut name = None;
        if let Some((value, expr)) = file.and_then(|_| values.next()) {
            let value = self.as_scalar(value, expr.span)?;
            name = Some(self.convert(value, Element::String, expr.span)?);
        }
        let items = values.map(|(value, expr)| match value {
            Value::Array { place, .. } if place.subscripts.is_empty() || !self.is_tolerant() => {
                Some(Argument::Array(place))
            }
            _ => self.as_scalar(value, expr.span).map(Argument::Scalar),
        });
        let items = items.collect::<Option<_>>()?;
        self.emit(StmtKind::Print { file: name, items }, span);
        Some(Value::Void)
    }
}
