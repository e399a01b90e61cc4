//! The standard library, which is written in the language and expanded at each call.
//!
//! Its parameters stay views, so it fuses with its callers. A file of it is parsed when it is first needed, and what
//! comes from it is blamed on the call in the user's source.

use std::sync::OnceLock;

use super::names::Names;
use super::scope::{Binding, Variable};
use super::sizes::Header;
use super::*;
use crate::apt::visit::Rewriter;
use crate::source::{Dialect, FIRST_LIBRARY_FILE};
use crate::syntax::ast::ExprKind as Syntax;

/// The title and the text of each file.
pub const FILES: [(&str, &str); 8] = [
    ("Making arrays", include_str!("../../library/making.apt")),
    ("Shapes and borders", include_str!("../../library/shape.apt")),
    ("Reductions", include_str!("../../library/reductions.apt")),
    ("Order and counts", include_str!("../../library/order.apt")),
    ("Linear algebra", include_str!("../../library/algebra.apt")),
    ("Fourier transforms", include_str!("../../library/fourier.apt")),
    ("Maths", include_str!("../../library/maths.apt")),
    ("Complex numbers", include_str!("../../library/complex.apt")),
];

pub const CONSTANTS: [(&str, f64); 3] = [("PI", std::f64::consts::PI), ("INF", f64::INFINITY), ("NAN", f64::NAN)];

/// Where the constants count as declared.
pub const PREDEFINED: Span = Span { file: FIRST_LIBRARY_FILE, start: 0, end: 0 };

static PARSED: [OnceLock<(ast::Module, Names)>; FILES.len()] = [const { OnceLock::new() }; FILES.len()];

fn parsed(number: usize) -> &'static (ast::Module, Names) {
    PARSED[number].get_or_init(|| {
        let (file, diagnostics) = (FIRST_LIBRARY_FILE + number as u32, &mut Diagnostics::default());
        let module = crate::syntax::parse(file, FILES[number].1, Dialect::Apt, &mut { limits::TOKENS }, diagnostics);
        let module = module.filter(|_| diagnostics.error_count() == 0).expect("the library has no syntax errors");
        let names = Names::of(&module);
        (module, names)
    })
}

pub fn names_in(file: u32) -> &'static Names {
    &parsed((file - FIRST_LIBRARY_FILE) as usize).1
}

/// The names of the functions in a file, without parsing it. One with several forms comes several times.
fn declared_in(text: &'static str) -> impl Iterator<Item = &'static str> {
    text.lines().filter_map(|line| line.strip_prefix("    seq ")?.split(['(', '<']).next())
}

/// The functions that users may call.
pub fn names<'a>() -> impl Iterator<Item = &'a str> {
    FILES.iter().flat_map(|(_, text)| declared_in(text)).filter(|name| !name.starts_with('_')).map(|name| name as &str)
}

/// The forms of a function, which differ in their numbers of parameters.
fn forms(name: &str) -> impl Iterator<Item = &'static ast::Function> {
    static HOMES: OnceLock<HashMap<&str, usize>> = OnceLock::new();
    let all =
        || FILES.iter().enumerate().flat_map(|(at, (_, text))| declared_in(text).map(move |name| (name, at))).collect();
    let items = HOMES.get_or_init(all).get(name).into_iter().flat_map(|&number| &parsed(number).0.items);
    items.filter_map(move |item| {
        if let ast::Item::Function(own) = item { Some(own).filter(|own| own.name.text == name) } else { None }
    })
}

/// The header of each form of a function, with the comment above it.
pub fn documentation(name: &str) -> Vec<(String, String)> {
    let document = |function: &ast::Function| {
        let before = &FILES[(function.span.file - FIRST_LIBRARY_FILE) as usize].1[..function.span.range().start];
        let mut comment: Vec<_> =
            before.trim_end().lines().rev().map_while(|line| line.trim().strip_prefix("// ")).collect();
        comment.reverse();
        (function.heading(), comment.join(" "))
    };
    forms(name).filter(|_| !name.starts_with('_')).map(document).collect()
}

pub fn has_function(name: &str) -> bool {
    forms(name).next().is_some()
}

/// Replaces the spans of the library by the last one of the user's that was met, or that was given.
struct Blame {
    span: Span,
    follows: bool,
}

impl Blame {
    fn mend(&mut self, span: &mut Span) {
        if span.is_in_library() {
            *span = self.span;
        } else if self.follows {
            self.span = *span;
        }
    }

    fn value(&mut self, value: &mut Value) {
        match value {
            Value::Scalar(scalar) => self.expr(scalar),
            Value::Complex(parts) => parts.iter_mut().for_each(|part| self.expr(part)),
            Value::Array { place, .. } => self.place(place, visit::Access::Read),
            Value::View(view) => {
                view.rewrite(self);
                view.dimensions.iter_mut().for_each(|dimension| self.expr(&mut dimension.extent));
            }
            Value::Tuple(members) => members.iter_mut().for_each(|member| self.value(member)),
            Value::Function(_) | Value::Void => {}
        }
    }
}

impl Rewriter for Blame {
    fn stmt(&mut self, stmt: &mut Stmt) {
        self.mend(&mut stmt.span);
        if let StmtKind::Nest(nest) = &mut stmt.kind {
            nest.origins.iter_mut().for_each(|origin| self.mend(&mut origin.span));
        }
        self.walk_stmt(stmt);
    }

    fn expr(&mut self, expr: &mut Expr) {
        self.mend(&mut expr.span);
        self.walk_expr(expr);
    }
}

impl<'a> Checker<'a> {
    /// Whether a call with so many arguments goes to the library. `min` and `max` of two are operations of their own.
    pub fn is_in_library(&self, name: &ast::Name, arguments: usize) -> bool {
        let text = name.text.as_str();
        match text.starts_with('_') {
            true => name.span.is_in_library(),
            false if builtin::exists(text) => matches!(text, "min" | "max") && arguments == 1 && !self.is_tolerant(),
            false => (name.span.is_in_library() || !self.is_tolerant()) && has_function(text),
        }
    }

    fn library_function(&mut self, name: &str, arguments: usize, span: Span) -> Option<&'static ast::Function> {
        if let Some(function) = forms(name).find(|function| function.parameters.len() == arguments) {
            return Some(function);
        }
        let headings: Vec<_> =
            forms(name).map(|function| format!("`{}`", &function.heading()["seq ".len()..])).collect();
        let message = format!("`{name}` does not take {}", crate::diagnostic::count(arguments, "argument"));
        self.error(
            Diagnostic::error(Code::ArgumentCount, span, message).hint(format!("it is {}", headings.join(" or "))),
        )
    }

    pub fn library_call(&mut self, name: &ast::Name, sources: &'a [ast::Expr], span: Span) -> Option<Value> {
        if !has_function(&name.text) {
            let given = self.givens(sources.iter().map(|source| (source, None)))?;
            return self.intrinsic(&name.text, given, span);
        }
        let function = self.library_function(&name.text, sources.len(), span)?;
        let roles = function.parameters.iter().map(|(ty, _)| ty.element.text.as_str());
        let given =
            self.in_order(sources.iter().zip(roles), |checker, (source, role)| checker.library_argument(source, role))?;
        self.expand_library(function, given, span)
    }

    fn library_argument(&mut self, source: &'a ast::Expr, role: &str) -> Option<Given> {
        let list =
            source.as_name().filter(|_| matches!(role, "Shape" | "Axis")).and_then(|name| self.find(name, source.span));
        let value = match (role, &source.kind, list) {
            ("Function", Syntax::Name(text), None) if !source.span.is_in_library() => {
                Value::Function(ast::Name { text: text.clone(), span: source.span })
            }
            ("Shape" | "Axis" | "Arrays" | "Pair", Syntax::List(items), _) => self.tuple(items)?,
            (.., Some((Binding::Variable(Variable { cells: Some(cells), declared_rank: 1, .. }), _))) => Value::Tuple(
                cells.iter().map(|cell| Value::Scalar(Expr { span: source.span, ..cell.clone() })).collect(),
            ),
            _ => return self.given(source, None),
        };
        Some(value.at(source.span))
    }

    pub fn call_library(&mut self, name: &str, given: Vec<Given>, span: Span) -> Option<Value> {
        let function = self.library_function(name, given.len(), span)?;
        self.expand_library(function, given, span)
    }

    /// A function of scalars works on arrays cell by cell.
    fn expand_library(&mut self, function: &'static ast::Function, given: Vec<Given>, span: Span) -> Option<Value> {
        let is_scalar = |ty: &ast::Type| {
            ty.rank == 0
                && (signature::plain_type(ty).is_some()
                    || function.generics.iter().any(|name| name.text == ty.element.text))
        };
        let scalars: Vec<_> = (0..given.len()).filter(|&at| is_scalar(&function.parameters[at].0)).collect();
        if !is_scalar(&function.result_type) || !scalars.iter().any(|&at| given[at].value.is_array()) {
            return self.expand_in_library(function, given, span);
        }
        let (mut given, mut operands) = (given, Vec::new());
        for &at in &scalars {
            let Given { value, span, is_bare } = &mut given[at];
            operands.push(Given { value: std::mem::replace(value, Value::Void), span: *span, is_bare: *is_bare });
        }
        self.cellwise(operands, span, |checker, cells| {
            scalars
                .iter()
                .zip(cells)
                .for_each(|(&at, cell)| given[at].value = cell.map(|part| checker.bind(part)).into());
            let value = checker.expand_in_library(function, given, span)?;
            checker.as_number(value.at(span))
        })
    }

    fn expand_in_library(&mut self, function: &'static ast::Function, given: Vec<Given>, span: Span) -> Option<Value> {
        let (first_statement, first_data) = (self.frame.out.len(), self.program.data.count());
        let outer = self.frame.library_call.clone();
        self.frame.library_call.get_or_insert_with(|| ast::Name { text: function.name.text.clone(), span });
        self.last_library_call = self.frame.library_call.as_ref().map(|call| call.span);
        let value = self.metered(span, |checker| checker.library_body(function, given, span));
        self.frame.library_call = outer;
        if self.frame.library_call.is_some() {
            return value;
        }
        let mut blame = Blame { span, follows: false };
        self.frame.out[first_statement..].iter_mut().for_each(|stmt| blame.stmt(stmt));
        (first_data..self.program.data.count())
            .for_each(|data| blame.mend(&mut self.program.data[DataId(data as u32)].span));
        let mut value = self.convertible(value?, span);
        blame.value(&mut value);
        Some(value)
    }

    /// Mends what has come from the library by a way other than a call's statements and value.
    pub fn blame_callers_of_library(&mut self) {
        let (Some(span), Program { functions, data, .. }) = (self.last_library_call, &mut self.program) else { return };
        let mut blame = Blame { span, follows: true };
        functions
            .iter_mut()
            .map(|function| &mut function.body)
            .chain(&mut self.prologue)
            .for_each(|body| blame.block(body));
        (0..data.count()).for_each(|number| blame.mend(&mut data[DataId(number as u32)].span));
    }

    /// The library chooses the element types of its results, so the user may ask for others.
    fn convertible(&mut self, value: Value, span: Span) -> Value {
        match value {
            Value::Array { place, fresh: true } => {
                Value::View(View { is_fresh: true, ..self.view_of(place, false, span) })
            }
            Value::Tuple(members) => {
                Value::Tuple(members.into_iter().map(|member| self.convertible(member, span)).collect())
            }
            other => other,
        }
    }

    fn library_body(&mut self, function: &'static ast::Function, given: Vec<Given>, span: Span) -> Option<Value> {
        if let Some(unfit) = given.iter().find(|own| matches!(own.value, Value::Void)) {
            return self.no_value(unfit.span);
        }
        let generics = self.infer_generics(function, &given)?;
        let (mut header, mut values) = (Header::new(generics.clone()), Vec::new());
        for (own, (ty, name)) in given.into_iter().zip(&function.parameters) {
            let own = match ty.element.text.as_str() {
                "Array" if !own.value.is_array() => {
                    return self.mismatch(own.span, "an array", &self.describe(&own.value));
                }
                "Function" if !matches!(own.value, Value::Function(_)) => {
                    return self.mismatch(own.span, "the name of a function", &self.describe(&own.value));
                }
                "Any" | "Array" | "Arrays" | "Axis" | "Function" | "Pair" | "Shape" => own,
                _ => {
                    let resolved = self.in_header(&mut header, |checker| checker.resolve_type(ty))?;
                    self.coerce(own, resolved, ty, "")?
                }
            };
            let own = self.settle_given(own);
            self.match_operand(&mut header, (ty, name), &own)?;
            values.push(own.value);
        }
        let frame = Frame {
            generics,
            library_call: self.frame.library_call.clone(),
            call: self.frame.call,
            ..self.frame.inner()
        };
        self.expand(function, frame, span, |checker, body| {
            checker.define_operands(function, values, &[], None)?;
            checker.statements_before_return(body)?.map_or(Some(Value::Void), |last| checker.value(last, None))
        })
    }
}
