//! AST to APT: names, types, shapes and the context conditions.
//!
//! A function is checked and lowered once for each combination of argument types and shapes that it is called with.
//! A method that gives `None` has reported why, or met something that was already reported, so checking goes on
//! without follow-on errors.

mod aliases;
mod array;
mod arrays;
mod assign;
pub mod builtin;
mod call;
mod cases;
mod combiner;
mod complex;
mod constants;
mod declare;
mod domain;
mod entry;
mod expr;
mod extents;
mod frame;
mod function;
mod globals;
mod guard;
mod hidden;
mod intrinsics;
mod kinds;
pub mod library;
mod lint;
mod list;
pub mod names;
mod operands;
mod operator;
mod output;
mod parameters;
mod passing;
mod pattern_call;
mod range;
mod results;
mod scan_start;
mod scope;
mod signature;
mod sizes;
mod slips;
mod stmt;
mod subscripts;
mod survey;
mod unknown;
mod unwritten;

use std::collections::{HashMap, HashSet};

use aptc_runtime::data::Severity;

pub use self::entry::{Cell, Instance, REAL_MARK, Roots, Strides};
use self::frame::Frame;
use self::function::Instances;
use self::kinds::*;
use self::scope::Global;
pub use self::signature::{is_void, plain_type};
pub use self::survey::{Meaning, Survey, survey};
use crate::apt::*;
use crate::diagnostic::{Code, Diagnostic, Diagnostics, Level};
use crate::limits;
use crate::source::Span;
use crate::syntax::{ast, words};

struct Checker<'a> {
    program: Program,
    diagnostics: &'a mut Diagnostics,
    /// By file.
    names: HashMap<u32, names::Names>,
    functions: HashMap<&'a str, &'a ast::Function>,
    globals: HashMap<&'a str, Global<'a>>,
    /// Names whose declarations have syntax errors.
    broken: HashSet<&'a str>,
    /// Names that some function assigns to. A global with another name keeps its first value.
    assigned_anywhere: HashSet<&'a str>,
    /// The initialisers of the globals, each after those that it needs.
    prologue: Vec<Block>,
    global_data: HashSet<DataId>,
    /// Where names are declared with `const`, which makes them stand for literals.
    consts: HashSet<Span>,
    /// The expressions that are made of literals and `const`s alone.
    written_constants: HashSet<Span>,
    /// The `const`s whose values have lost a fraction, by where they are declared.
    lossy_consts: HashMap<Span, constants::Loss>,
    /// Arrays from `init_List` without a fill value.
    unfilled: HashSet<DataId>,
    /// What stands for the subscripts of a view, from its last axis on.
    placeholders: Vec<DataId>,
    /// The scalar variables that are assigned to somewhere.
    mutable: HashSet<DataId>,
    /// Those whose types come from their first values.
    inferred: HashSet<DataId>,
    /// Those that are known not to be negative.
    extent_variables: HashSet<DataId>,
    /// The extents of arrays in the terms in which the source gives them, so that equal ones look alike.
    declared_extents: HashMap<DataId, Vec<Expr>>,
    /// In the user's source.
    last_library_call: Option<Span>,
    declarations: Vec<(Span, Meaning)>,
    instances: Instances<'a>,
    frame: Frame<'a>,
    nodes: usize,
    depth: usize,
    /// The program is a test, whose `print` puts [`REAL_MARK`] around reals.
    marks_reals: bool,
    /// A limit was passed, and nothing more is checked.
    exhausted: bool,
}

/// `modules` are the root file and then all that it includes. Gives a program only if no error is known.
pub fn analyse(
    modules: &[ast::Module],
    roots: &Roots,
    severity: Severity,
    diagnostics: &mut Diagnostics,
) -> Option<Program> {
    lower(modules, roots, severity, diagnostics).finish(roots)
}

fn lower<'a>(
    modules: &'a [ast::Module],
    roots: &Roots,
    severity: Severity,
    diagnostics: &'a mut Diagnostics,
) -> Checker<'a> {
    let (data, functions, main, entries, interfaces, strings, remarks) = Default::default();
    let mut checker = Checker {
        program: Program {
            distribution: None,
            layouts: Default::default(),
            stage: Stage::Patterns,
            data,
            functions,
            main,
            entries,
            interfaces,
            strings,
            severity,
            remarks,
        },
        diagnostics,
        names: modules.iter().map(|module| (module.name.span.file, names::Names::of(module))).collect(),
        functions: HashMap::new(),
        globals: HashMap::new(),
        broken: HashSet::new(),
        assigned_anywhere: HashSet::new(),
        prologue: Vec::new(),
        global_data: HashSet::new(),
        consts: HashSet::from([library::PREDEFINED]),
        written_constants: HashSet::new(),
        lossy_consts: HashMap::new(),
        unfilled: HashSet::new(),
        placeholders: Vec::new(),
        mutable: HashSet::new(),
        inferred: HashSet::new(),
        extent_variables: HashSet::new(),
        declared_extents: HashMap::new(),
        last_library_call: None,
        declarations: Vec::new(),
        instances: Instances::default(),
        frame: Frame::default(),
        nodes: 0,
        depth: 0,
        marks_reals: matches!(roots, Roots::Test(_)),
        exhausted: false,
    };
    let items = || modules.iter().flat_map(|module| &module.items);
    items().for_each(|item| checker.register(item));
    for item in items() {
        if let ast::Item::Variable(variable) = item {
            checker.global(&variable.name.text, variable.name.span);
        }
    }
    checker.roots(roots, modules);
    let functions = items().filter_map(|item| if let ast::Item::Function(own) = item { Some(own) } else { None });
    checker.check_uncalled(functions.collect());
    checker.blame_callers_of_library();
    checker
}

impl Checker<'_> {
    fn finish(mut self, roots: &Roots) -> Option<Program> {
        if self.diagnostics.error_count() > 0 {
            return None;
        }
        self.infer_domains();
        self.pass_globals_as_arguments();
        if self.diagnostics.error_count() > 0 {
            return None;
        }
        let is_library = matches!(roots, Roots::Exports | Roots::PlainExports | Roots::Instance(_));
        hidden::pass_random_streams(&mut self.program, &self.instances.random_streams, is_library);
        hidden::count_recursion_depth(&mut self.program);
        aliases::separate_arguments(&mut self.program);
        self.program.remove_uncalled();
        lint::run(&self.program, &self.unfilled, self.diagnostics);
        entry::separate(&mut self.program);
        if let Roots::Test(_) = roots {
            // As an entry, it has been given only the globals that it needs.
            self.program.main = self.program.entries.pop();
        }
        Some(self.program)
    }

    fn error<T>(&mut self, mut diagnostic: Diagnostic) -> Option<T> {
        self.frame.has_failed = true;
        if diagnostic.span.is_in_library() {
            let call = self.frame.library_call.as_ref().map(|call| call.span).or(self.last_library_call);
            (diagnostic.span, diagnostic.label) = (call.unwrap_or_default(), String::new());
        }
        if !self.exhausted {
            self.diagnostics.push(diagnostic);
        }
        None
    }

    /// Reports something that programs for PPL rely on: a warning that says what `happens` there, otherwise an error.
    fn quirk(&mut self, diagnostic: Diagnostic, happens: &str) -> Option<()> {
        if !self.is_tolerant() {
            return self.error(diagnostic);
        }
        self.diagnostics.push(Diagnostic { level: Level::Warning, ..diagnostic }.hint(happens));
        Some(())
    }

    fn is_tolerant(&self) -> bool {
        self.program.severity == Severity::Tolerant
    }

    fn give_up<T>(&mut self, span: Span, message: String) -> Option<T> {
        self.error::<()>(Diagnostic::error(Code::Limit, span, message));
        self.exhausted = true;
        None
    }

    /// Does one node's `work` within the limits. Calls nest bodies in expressions, so the depth is counted overall.
    fn metered<T>(&mut self, span: Span, work: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        const DEPTH: usize = 4 * limits::OPERATORS;
        self.exhausted |= self.diagnostics.is_full();
        self.spend(1, span)?;
        if self.depth > DEPTH || self.exhausted {
            return self.give_up(span, format!("expressions and calls are nested more than {DEPTH} deep here"));
        }
        self.depth += 1;
        let result = work(self);
        self.depth -= 1;
        self.frame.has_failed |= result.is_none();
        result
    }

    /// Counts `nodes` towards the size of the program. A data element counts double, for the statement declaring it.
    fn spend(&mut self, nodes: usize, span: Span) -> Option<()> {
        self.nodes += nodes;
        if self.nodes + 2 * self.program.data.count() > limits::NODES {
            let message = format!("the program has more than {} operations, over all argument shapes", limits::NODES);
            return self.give_up(span, message);
        }
        Some(())
    }

    fn emit(&mut self, kind: StmtKind, span: Span) {
        self.frame.out.push(Stmt::new(kind, span));
    }

    fn bind(&mut self, value: Expr) -> Expr {
        if value.as_const().is_some() { value } else { self.program.data.bind("t", value, &mut self.frame.out) }
    }

    /// Runs `work`, and gives the statements that it emits instead of keeping them.
    fn capture<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> (Block, T) {
        let outer = std::mem::take(&mut self.frame.out);
        let result = work(self);
        (std::mem::replace(&mut self.frame.out, outer), result)
    }

    fn names_of(&self, file: u32) -> &names::Names {
        self.names.get(&file).unwrap_or_else(|| library::names_in(file))
    }

    fn type_of(&self, place: &Place) -> Type {
        Type { rank: self.program.data.shape_of(place).len(), ..Type::scalar(self.program.data[place.data].element) }
    }

    fn type_of_value(&self, value: &Value) -> Option<Type> {
        match value {
            Value::Scalar(scalar) => Some(Type::scalar(scalar.ty)),
            Value::Complex([re, _]) => Some(Type { is_complex: true, ..Type::scalar(re.ty) }),
            Value::Array { place, .. } => Some(self.type_of(place)),
            Value::View(view) => Some(view.ty()),
            Value::Tuple(_) | Value::Function(_) | Value::Void => None,
        }
    }

    fn extents_of_value(&self, value: &Value, span: Span) -> Vec<Expr> {
        match value {
            Value::Array { place, .. } => self.extents_of(place, span),
            Value::View(view) => view.extents(),
            _ => Vec::new(),
        }
    }

    fn describe(&self, value: &Value) -> String {
        match (self.type_of_value(value), value) {
            (Some(ty), _) => ty.to_string(),
            (_, Value::Tuple(members)) => crate::diagnostic::count(members.len(), "value"),
            (_, Value::Function(_)) => "a function".to_owned(),
            _ => "no value".to_owned(),
        }
    }
}
