//! What the declarations stand for in the instance at hand. `names` tells which one a name means.

use std::rc::Rc;

use super::*;

#[derive(Clone, Debug)]
pub enum Binding {
    Variable(Variable),
    /// A `const`, or a `var` that has a constant value and is never assigned.
    Constant(Expr),
    /// A name for a value that is not stored: a size, the variable of a range, or a complex constant.
    Value(Value),
    /// A slice that was passed, or anything complex.
    View {
        view: View,
        protection: Protection,
        operand: Option<usize>,
    },
    /// A variable in its own initialiser.
    Pending(Type),
    /// Its declaration has an error.
    Poison,
}

#[derive(Clone, Debug)]
pub struct Variable {
    pub place: Place,
    pub protection: Protection,
    /// Which parameter of a pattern it is, counting the result as the last, if its subscripts shape the domain.
    pub operand: Option<usize>,
    /// The cells of a `const` list.
    pub cells: Option<Rc<[Expr]>>,
    /// The rank in the source, which in a `.par` program may not be the real one.
    pub declared_rank: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Protection {
    Writable,
    Parameter,
    Constant,
    /// An item of an array expression.
    Computed,
}

pub enum Global<'a> {
    Waiting(&'a ast::Variable),
    InProgress(&'a ast::Variable),
    Ready(Box<Binding>, Span),
}

impl Variable {
    pub fn new(place: Place, protection: Protection, declared_rank: usize) -> Self {
        Self { place, protection, operand: None, cells: None, declared_rank }
    }
}

/// Adds the names that `stmt` assigns to, also through the variable of a for-each loop.
pub fn collect_assigned<'a>(stmt: &'a ast::Stmt, names: &mut HashSet<&'a str>) {
    if let ast::StmtKind::Assign { target, .. } = &stmt.kind {
        names.extend(target.members().iter().filter_map(ast::Expr::root_name));
    }
    stmt.children().into_iter().for_each(|child| collect_assigned(child, names));
}

fn redeclared(name: &ast::Name, first: Span) -> Diagnostic {
    Diagnostic::error(Code::Redeclared, name.span, format!("`{}` is declared twice", name.text))
        .label("declared again here")
        .related(first, "first declared here")
        .hint("give one of them another name")
}

impl<'a> Checker<'a> {
    pub fn register(&mut self, item: &'a ast::Item) {
        match item {
            ast::Item::Include(_) => {}
            ast::Item::Broken(name) => drop(self.broken.insert(&name.text)),
            ast::Item::Variable(variable) if !variable.more_names.is_empty() => {
                let error = Diagnostic::error(Code::ResultCount, variable.more_names[0].span, "a global has one name");
                self.diagnostics.push(error.hint("pick one of several results by its position, as in `f(x)[0]`"));
                self.broken.extend(variable.names().map(|name| name.text.as_str()));
            }
            ast::Item::Variable(variable) => match self.globals.get(variable.name.text.as_str()) {
                Some(Global::Waiting(first)) => self.diagnostics.push(redeclared(&variable.name, first.name.span)),
                _ => drop(self.globals.insert(&variable.name.text, Global::Waiting(variable))),
            },
            ast::Item::Function(function) => {
                let first = *self.functions.entry(&function.name.text).or_insert(function);
                if !std::ptr::eq(first, function) {
                    self.diagnostics.push(redeclared(&function.name, first.name.span));
                }
                function.body.iter().flatten().for_each(|stmt| collect_assigned(stmt, &mut self.assigned_anywhere));
            }
        }
    }

    /// What a name for `value` stands for. `rank` is the one in the source.
    pub fn binding_of(&self, value: Value, protection: Protection, rank: usize, operand: Option<usize>) -> Binding {
        let place = match &value {
            Value::Array { place, .. } => Some(place.clone()),
            Value::Scalar(scalar) => {
                scalar.as_variable().filter(|_| protection == Protection::Parameter).map(Place::from)
            }
            Value::View(view) if view.cell.im.is_some() || !view.block.is_empty() => None,
            Value::View(view) if view.rank() == 0 => view.places().pop().cloned(),
            Value::View(view) => self.as_place(view),
            _ => None,
        };
        match (place, value) {
            (Some(place), _) => Binding::Variable(Variable { operand, ..Variable::new(place, protection, rank) }),
            (None, Value::View(view)) => Binding::View { view, protection, operand },
            (None, other) => Binding::Value(other),
        }
    }

    pub fn define(&mut self, name: &'a ast::Name, binding: Binding) {
        if name.text.starts_with("INDEX") {
            let message = "names that start with `INDEX` are reserved for the indices of patterns";
            self.error::<()>(Diagnostic::error(Code::ReservedName, name.span, message).hint("choose another name"));
        }
        let meaning = self.meaning_of(&binding).filter(|_| !name.span.is_in_library());
        self.declarations.extend(meaning.map(|meaning| (name.span, meaning)));
        self.frame.bindings.insert(name.span, binding);
        let names = self.names_of(name.span.file);
        if let Some(first) = names.declared_last(name.span.range().start).and_then(|own| names.redeclared_by(own)) {
            self.error::<()>(redeclared(name, Span::new(name.span.file, first.name_range.clone())));
        }
    }

    /// Where the local is declared that `name` means at `span`.
    pub fn local(&self, name: &str, span: Span) -> Option<Span> {
        let names = self.names_of(span.file);
        names.local(name, span.range().start).map(|id| Span::new(span.file, names.symbols[id].name_range.clone()))
    }

    /// What `name` stands for and where it was declared, if anything.
    pub fn find(&mut self, name: &str, span: Span) -> Option<(Binding, Span)> {
        let binding = |declared| self.frame.bindings.get(&declared).cloned().unwrap_or(Binding::Poison);
        let local = self.local(name, span).map(|declared| (binding(declared), declared));
        let pending = self.frame.pending.filter(|(pending, _)| pending.text == name);
        let pending = pending.map(|(name, ty)| (Binding::Pending(ty), name.span));
        let is_own_global = matches!(self.globals.get(name), Some(Global::InProgress(_))) && pending.is_some();
        local.or_else(|| if is_own_global { None } else { self.global(name, span) }).or(pending).or_else(|| {
            let (_, real) =
                library::CONSTANTS.into_iter().find(|(own, _)| *own == name && !self.broken.contains(name))?;
            Some((Binding::Constant(Expr::constant(Element::Double, real.to_bits(), span)), library::PREDEFINED))
        })
    }

    pub fn lookup(&mut self, name: &str, span: Span) -> Option<(Binding, Span)> {
        self.find(name, span).or_else(|| self.unknown_variable(name, span))
    }

    /// Lowers a global when it is first needed, so that the prologue is in dependency order.
    pub fn global(&mut self, name: &str, span: Span) -> Option<(Binding, Span)> {
        match *self.globals.get(name).filter(|_| !span.is_in_library())? {
            Global::Ready(ref binding, declared) => Some((Binding::clone(binding), declared)),
            Global::InProgress(variable) => {
                self.error::<()>(globals::cyclic(name, span, variable.name.span));
                Some((Binding::Poison, span))
            }
            Global::Waiting(variable) => {
                let name = variable.name.text.as_str();
                self.globals.insert(name, Global::InProgress(variable));
                let frame = self.in_frame(Frame { is_global: true, ..Frame::default() }, span, |checker| {
                    checker.variable(variable)
                });
                let binding = frame.map_or(Binding::Poison, |mut frame| {
                    self.global_data.extend(frame.out.iter().filter_map(Stmt::declared));
                    self.prologue.extend((!frame.out.is_empty()).then_some(frame.out));
                    frame.bindings.remove(&variable.name.span).unwrap_or(Binding::Poison)
                });
                self.globals.insert(name, Global::Ready(binding.clone().into(), variable.name.span));
                Some((binding, variable.name.span))
            }
        }
    }
}
