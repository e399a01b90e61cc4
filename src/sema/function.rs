//! Instances of functions.

use std::rc::Rc;

use super::constants::Loss;
use super::guard::Fact;
use super::scope::{Binding, Protection, Variable, collect_assigned};
use super::subscripts::Subscripts;
use super::*;
use crate::syntax::ast::FunctionKind as Kind;

#[derive(Default)]
pub struct Instances<'a> {
    known: HashMap<(&'a str, Operands), FunctionId>,
    called: HashSet<&'a str>,
    /// The functions and globals being lowered, outermost first.
    open: Vec<Option<&'a str>>,
    /// Functions whose result type has been given out or met in a `return`.
    pub results_seen: HashSet<FunctionId>,
    /// For each finished function.
    pub subscripts: HashMap<FunctionId, Subscripts>,
    /// The call that each instance was made for, if its shapes come from one.
    pub calls: HashMap<FunctionId, Span>,
    /// The pattern calls in each instance that a constant condition rules out.
    pub ruled_out: HashSet<(FunctionId, Span)>,
    /// The state that `rand()` advances, in each function that calls it. The prologue's is under `None`.
    pub random_streams: HashMap<Option<FunctionId>, DataId>,
}

/// The state of lowering one function, or the initialiser of one global.
#[derive(Default)]
pub struct Frame<'a> {
    pub function: Option<(FunctionId, &'a ast::Function)>,
    /// What each local stands for, by where it is declared.
    pub bindings: HashMap<Span, Binding>,
    pub out: Block,
    pub assigned: HashSet<&'a str>,
    /// The variable whose initialiser is being lowered.
    pub pending: Option<(&'a ast::Name, Type)>,
    /// Undeclared names that have been reported.
    pub unknown: HashSet<String>,
    /// Some part had an error and was left out, so what the body seems to lack may be in that part.
    pub has_failed: bool,
    /// The call that this instance was made for, if its shapes come from one.
    pub call: Option<Span>,
    pub mentioned: HashSet<DataId>,
    pub open_loops: usize,
    pub has_return: bool,
    /// A constant condition rules this code out, so shapes that do not fit are no error.
    pub unreachable: bool,
    pub in_print: bool,
    pub indices: Vec<(String, DataId)>,
    /// `Int`, unless an extent is known to need `Long`.
    pub long_indices: bool,
    pub subscripts: Subscripts,
    /// What the conditions around the code at hand say about the indices.
    pub facts: Vec<Rc<Fact>>,
    /// The values of scalars that keep their first one.
    pub values: HashMap<DataId, Expr>,
    /// By the span of the expression that they are part of.
    pub losses: HashMap<Span, Loss>,
}

impl Frame<'_> {
    pub fn kind(&self) -> Kind {
        self.function.map_or(Kind::Seq, |(_, function)| function.kind)
    }

    /// Adds the call whose shapes led to an error.
    pub fn with_call(&self, error: Diagnostic) -> Diagnostic {
        match self.call {
            Some(call) => error.related(call, "in this call"),
            None => error,
        }
    }

    pub fn index_names(&self) -> Vec<String> {
        self.indices.iter().map(|(name, _)| name.clone()).collect()
    }
}

pub fn is_void(ty: &ast::Type) -> bool {
    ty.rank == 0 && ty.element.text.eq_ignore_ascii_case("Void")
}

/// The types in a function's header.
pub struct Signature {
    pub parameters: Vec<Type>,
    pub result: Option<Type>,
}

impl<'a> Checker<'a> {
    pub fn in_frame(&mut self, frame: Frame<'a>, span: Span, work: impl FnOnce(&mut Self)) -> Option<Frame<'a>> {
        if self.instances.open.len() >= limits::DEPENDENCY_DEPTH {
            let depth = limits::DEPENDENCY_DEPTH;
            return self.give_up(span, format!("more than {depth} functions or globals need one another in a chain"));
        }
        self.instances.open.push(frame.function.map(|(_, function)| function.name.text.as_str()));
        let outer = std::mem::replace(&mut self.frame, frame);
        work(self);
        self.instances.open.pop();
        Some(std::mem::replace(&mut self.frame, outer))
    }

    pub fn signature(&mut self, function: &ast::Function) -> Option<Signature> {
        let parameters: Vec<_> = function.parameters.iter().map(|(ty, _)| self.resolve_type(ty)).collect();
        let (kind, ty) = (function.kind, &function.result_type);
        if is_void(ty) && ty.element.text != "Void" {
            self.unknown_type(&ty.element);
        }
        let result = if is_void(ty) && kind == Kind::Seq { None } else { Some(self.resolve_type(ty)?) };
        let parameters: Vec<_> = parameters.into_iter().collect::<Option<_>>()?;
        let keyword = kind.keyword();
        let (message, hint) = match (kind, &function.result_name) {
            (Kind::Seq, None) => return Some(Signature { parameters, result }),
            (Kind::Seq, Some(_)) => ("a `seq` function does not name its result".to_owned(), "use `return`"),
            (_, None) => (format!("a {keyword} must name its result"), "put a name after the result type"),
            _ if function.start.is_some() && kind != Kind::Scan => {
                ("only a scan has a start in its header".to_owned(), "assign the value to the target before the call")
            }
            (Kind::Reduction | Kind::Recursion, _) if ty.rank > 0 => {
                (format!("the result of a {keyword} is a scalar"), "a map fills an array, and `seq` can return one")
            }
            (Kind::Map | Kind::Scan | Kind::Stencil | Kind::Dp, _) if ty.rank == 0 => {
                (format!("the result of a {keyword} is an array"), "a reduction gives a scalar")
            }
            (Kind::Scan, _) if ty.rank > 1 => {
                ("the result of a scan has one dimension".to_owned(), "call it on each row from a map")
            }
            (Kind::Dp, _) if parameters.first() != result.as_ref() => (
                "the first parameter of a dp must have the type of its result".to_owned(),
                "each step reads the result of the step before through it",
            ),
            _ => return Some(Signature { parameters, result }),
        };
        let span = function.result_name.as_ref().map_or(ty.span, |name| ty.span.to(name.span));
        self.error(Diagnostic::error(Code::BadSignature, span, message).hint(hint))
    }

    pub fn main(&mut self) -> Option<FunctionId> {
        let main = *self.functions.get("main")?;
        let result = self.signature(main)?.result;
        let int = Type { element: Element::Int, rank: 0 };
        if main.kind != Kind::Seq || !main.parameters.is_empty() || result.is_some_and(|result| result != int) {
            let message = "`main` must be `seq main() : Int` or `seq main() : Void`";
            let hint = "command-line arguments come from `arg_count()` and `arg(i)`";
            return self.error(Diagnostic::error(Code::BadMain, main.name.span, message).hint(hint));
        }
        self.instances.called.insert("main");
        self.lower(main, FunctionKind::Main, &Vec::new(), main.name.span)
    }

    /// A function that nothing calls is checked with its declared types, and extents that are not known.
    pub fn check_if_uncalled(&mut self, function: &'a ast::Function) -> Option<FunctionId> {
        let name = function.name.text.as_str();
        if self.instances.called.contains(name) || !std::ptr::eq(self.functions[name], function) {
            return None;
        }
        let Signature { parameters, result } = self.signature(function)?;
        let types = parameters.into_iter().chain(result.filter(|_| function.kind.iterates()));
        self.instantiate(function, types.map(|ty| (ty.element, vec![None; ty.rank])).collect(), function.name.span)
    }

    pub fn instantiate(
        &mut self,
        function: &'a ast::Function,
        mut operands: Operands,
        call: Span,
    ) -> Option<FunctionId> {
        let name = function.name.text.as_str();
        self.instances.called.insert(name);
        if let Some(&id) = self.instances.known.get(&(name, operands.clone())) {
            return Some(id);
        }
        // A recursion may call itself with ever new shapes, so it goes on with none. So does a call that is ruled
        // out, whose shapes need not fit the body.
        if self.frame.unreachable || self.instances.open.contains(&Some(name)) {
            operands.iter_mut().for_each(|(_, shape)| shape.fill(None));
            if let Some(&id) = self.instances.known.get(&(name, operands.clone())) {
                return Some(id);
            }
        }
        let kind = match function.kind {
            Kind::Seq => FunctionKind::Serial,
            Kind::Map => FunctionKind::Map,
            Kind::Reduction => FunctionKind::Reduce,
            Kind::Scan => FunctionKind::Scan { seed: 0 },
            Kind::Stencil => FunctionKind::Stencil,
            Kind::Dp => FunctionKind::DynamicProgramming,
            Kind::Recursion => FunctionKind::Recursion,
        };
        self.instances.known.insert((name, operands.clone()), FunctionId(self.program.functions.len() as u32));
        self.lower(function, kind, &operands, call)
    }

    fn lower(
        &mut self,
        source: &'a ast::Function,
        kind: FunctionKind,
        operands: &Operands,
        call: Span,
    ) -> Option<FunctionId> {
        let id = FunctionId(self.program.functions.len() as u32);
        let data = &mut self.program.data;
        let mut add =
            |name: &ast::Name, (element, shape): (Element, Shape)| data.add(&name.text, element, shape, name.span);
        let parameters = source.parameters.iter().zip(operands).map(|((_, name), ty)| add(name, ty.clone())).collect();
        let declared = words::intended_element(&source.result_type.element.text);
        let result_type = match kind {
            FunctionKind::Main => Some((Element::Int, Vec::new())),
            FunctionKind::Scan { .. } => operands.last().map(|(element, _)| (*element, Vec::new())),
            _ if kind.iterates() => operands.last().cloned(),
            _ => declared.map(|element| (element, vec![None; source.result_type.rank])),
        };
        let result_name = ast::Name { text: "result".to_owned(), span: source.result_type.span };
        let result = result_type.map(|ty| add(source.result_name.as_ref().unwrap_or(&result_name), ty));
        let (name, span) = (source.name.text.clone(), source.name.span);
        self.program.functions.push(Function {
            name,
            kind,
            parameters,
            result,
            indices: vec![],
            depth: None,
            body: vec![],
            span,
        });
        self.spend(1, call)?;
        if self.program.functions.len() > limits::INSTANCES {
            let most = limits::INSTANCES;
            return self.give_up(call, format!("functions are called with more than {most} different shapes"));
        }
        let Some(body) = &source.body else { return Some(id) };

        let mut frame = Frame { function: Some((id, source)), ..Frame::default() };
        body.iter().for_each(|stmt| collect_assigned(stmt, &mut frame.assigned));
        frame.call = Some(call).filter(|&call| call != span && operands.iter().any(|(_, shape)| !shape.is_empty()));
        frame.indices = self.declare_indices(source, operands);
        frame.long_indices = operands.iter().flat_map(|(_, shape)| shape).any(|&n| n > Some(i32::MAX.into()));
        let frame = self.in_frame(frame, call, |checker| checker.body(id, source, body))?;
        self.program[id].body = frame.out;
        self.instances.subscripts.insert(id, frame.subscripts.condensed());
        self.instances.calls.extend(frame.call.map(|call| (id, call)));
        Some(id)
    }

    fn body(&mut self, id: FunctionId, source: &'a ast::Function, body: &'a ast::Block) {
        self.define_operands(id, source);
        if matches!(source.kind, Kind::Reduction | Kind::Scan) {
            body.iter().rev().skip(1).rev().for_each(|stmt| self.statement(stmt));
            self.combiner(id, source, body.last());
        } else {
            body.iter().for_each(|stmt| self.statement(stmt));
        }
        if let Some(start) = &source.start {
            self.written_start(id, source, start);
        }
        if !source.kind.iterates() {
            self.end_function(id, source);
        } else if !self.frame.has_failed {
            self.settle_indices(id, source);
            for (&parameter, (_, name)) in self.program[id].parameters.iter().zip(&source.parameters) {
                if !self.frame.mentioned.contains(&parameter) {
                    let message = format!("this {} does not use `{}`", source.kind.keyword(), name.text);
                    let unused = Diagnostic::warning(Code::UnusedParameter, name.span, message);
                    self.diagnostics.push(unused.hint("only arrays that the body subscripts shape the domain"));
                }
            }
        }
    }

    fn define_operands(&mut self, id: FunctionId, source: &'a ast::Function) {
        let iterates = source.kind.iterates();
        for (position, (ty, name)) in source.parameters.iter().enumerate() {
            let parameter = self.program[id].parameters[position];
            let mut variable = Variable::new(parameter.into(), Protection::Parameter, ty.rank);
            variable.operand = iterates.then_some(position);
            if source.kind == Kind::Seq && ty.rank == 0 && self.frame.assigned.contains(name.text.as_str()) {
                let copy = self.program.data.duplicate(parameter);
                self.frame.out.push(Stmt::declare(copy, self.program.data.load(parameter, name.span)));
                variable = Variable::new(copy.into(), Protection::Writable, 0);
            }
            self.define(name, Binding::Variable(variable));
        }
        let (Some(name), Some(mut result)) = (&source.result_name, self.program[id].result) else { return };
        if !iterates {
            result = self.program.data.duplicate(result);
            self.frame.out.push(Stmt::declare(result, Expr::constant(self.program.data[result].element, 0, name.span)));
        }
        let mut variable = Variable::new(result.into(), Protection::Writable, source.result_type.rank);
        variable.operand = iterates.then_some(source.parameters.len());
        self.define(name, Binding::Variable(variable));
    }

    fn end_function(&mut self, id: FunctionId, source: &'a ast::Function) {
        let span = source.name.span;
        if source.kind == Kind::Seq && !is_void(&source.result_type) && !self.frame.has_return && !self.frame.has_failed
        {
            let message = format!("`{}` never returns a value", source.name.text);
            let missing = Diagnostic::error(Code::BadReturn, span, message)
                .related(source.result_type.span, "but has this result type")
                .hint("add a `return`, or make the result `Void`");
            self.error::<()>(missing);
        }
        if self.program[id].result.is_none() || always_returns(&self.frame.out) {
            return;
        }
        if self.program[id].kind == FunctionKind::Serial {
            self.bind(Expr::long(0, span).check(Check::Returned, Expr::long(0, span), Element::Long, span));
        } else {
            self.return_default(span);
        }
    }
}

fn always_returns(block: &Block) -> bool {
    block.last().is_some_and(|last| match &last.kind {
        StmtKind::Return(_) => true,
        StmtKind::Branch(cases) => {
            cases.iter().any(|case| case.condition.is_none()) && cases.iter().all(|case| always_returns(&case.body))
        }
        _ => false,
    })
}
