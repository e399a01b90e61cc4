//! Instances of functions.

use super::passing::Form;
use super::scope::{Binding, collect_assigned};
use super::signature::{Generics, Signature};
use super::subscripts::Subscripts;
use super::*;
use crate::apt::visit::Uses;
use crate::syntax::ast::FunctionKind as Kind;

#[derive(Default)]
pub struct Instances<'a> {
    known: HashMap<(&'a str, Vec<Form>), FunctionId>,
    pub called: HashSet<&'a str>,
    /// The functions and globals being lowered, outermost first.
    open: Vec<Option<&'a str>>,
    /// Functions whose result type has been given out or met in a `return`.
    pub results_seen: HashSet<FunctionId>,
    /// For each finished function.
    pub subscripts: HashMap<FunctionId, Subscripts>,
    /// The finished functions that do nothing but give results.
    pure: HashSet<FunctionId>,
    /// The call that each instance was made for, if its shapes come from one.
    pub calls: HashMap<FunctionId, Span>,
    /// The pattern calls in each instance that a constant condition rules out. The prologue's are under `None`.
    pub ruled_out: HashSet<(Option<FunctionId>, Span)>,
    /// The state that `rand()` advances, in each function that calls it, or in the prologue.
    pub random_streams: HashMap<Option<FunctionId>, DataId>,
}

impl Instances<'_> {
    pub fn is_open(&self, name: &str) -> bool {
        self.open.contains(&Some(name))
    }
}

impl<'a> Checker<'a> {
    pub fn in_frame(&mut self, frame: Frame<'a>, span: Span, work: impl FnOnce(&mut Self)) -> Option<Frame<'a>> {
        if self.instances.open.len() >= limits::DEPENDENCY_DEPTH {
            let depth = limits::DEPENDENCY_DEPTH;
            return self.give_up(span, format!("more than {depth} functions or globals need one another in a chain"));
        }
        self.instances.open.push(frame.name);
        let outer = std::mem::replace(&mut self.frame, frame);
        work(self);
        self.instances.open.pop();
        Some(std::mem::replace(&mut self.frame, outer))
    }

    /// Whether it matters how often, or when, `stmt` runs, apart from the variables that it is seen to write.
    pub fn has_effects(&self, stmt: &Stmt) -> bool {
        stmt.any(&|stmt| {
            stmt.needs_host() || stmt.callee().is_some_and(|callee| !self.instances.pure.contains(&callee))
        })
    }

    pub fn main(&mut self) -> Option<FunctionId> {
        let main = *self.functions.get("main")?;
        let signature = main.generics.is_empty().then(|| self.signature(main, Generics::new()));
        let is_fit = |own: &Signature| own.results.is_empty() || own.results == [Type::scalar(Element::Int)];
        let signature = signature.map_or(Some(None), |own| own.map(Some))?.filter(is_fit);
        let Some(signature) = signature.filter(|_| main.kind == Kind::Seq && main.parameters.is_empty()) else {
            let message = "`main` must be `seq main() : Int` or `seq main() : Void`";
            let hint = "command-line arguments come from `arg_count()` and `arg(i)`";
            return self.error(Diagnostic::error(Code::BadMain, main.name.span, message).hint(hint));
        };
        self.instances.called.insert("main");
        let returned = (!signature.results.is_empty()).then_some(0);
        self.lower(main, FunctionKind::Main, Signature { returned, ..signature }, &[], main.name.span)
    }

    /// `forms` are those of the parameters, and then those of the targets or of the storage for results.
    pub fn instantiate(
        &mut self,
        function: &'a ast::Function,
        signature: Signature,
        mut forms: Vec<Form>,
        call: Span,
    ) -> Option<FunctionId> {
        let name = function.name.text.as_str();
        self.instances.called.insert(name);
        if let Some(&id) = self.instances.known.get(&(name, forms.clone())) {
            return Some(id);
        }
        // A recursion may call itself with ever new shapes, so it goes on with none. So does a call that is ruled
        // out, whose shapes need not fit the body.
        if self.frame.unreachable || self.instances.is_open(name) {
            forms.iter_mut().for_each(Form::forget_extents);
            if let Some(&id) = self.instances.known.get(&(name, forms.clone())) {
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
        let returned = if kind.iterates() { None } else { self.returned_position(function, &signature)? };
        self.instances.known.insert((name, forms.clone()), FunctionId(self.program.functions.len() as u32));
        self.lower(function, kind, Signature { returned, ..signature }, &forms, call)
    }

    /// A function without a body so far, and with a parameter for each of the first `forms`.
    pub fn new_function(&mut self, source: &ast::Function, kind: FunctionKind, forms: &[Form]) -> FunctionId {
        let parameter = |((_, name), form): (&(ast::Type, ast::Name), &Form)| match form.shares {
            Some(_) => self.program.data.scalar(&name.text, Element::Long, name.span),
            None => self.program.data.add(&name.text, form.element, form.shape.clone(), name.span),
        };
        let parameters = source.parameters.iter().zip(forms).map(parameter).collect();
        let (name, span, (result, indices, depth, body)) =
            (source.name.text.clone(), source.name.span, Default::default());
        self.program.functions.push(Function { name, kind, parameters, result, indices, depth, body, span });
        FunctionId(self.program.functions.len() as u32 - 1)
    }

    fn lower(
        &mut self,
        source: &'a ast::Function,
        kind: FunctionKind,
        signature: Signature,
        forms: &[Form],
        call: Span,
    ) -> Option<FunctionId> {
        let (id, target) = (self.new_function(source, kind, forms), forms.get(source.parameters.len()));
        let returned = signature.returned.map(|position| signature.results[position]);
        let result = match kind {
            FunctionKind::Main => Some((Element::Int, Vec::new())),
            FunctionKind::Scan { .. } => target.map(|form| (form.element, Vec::new())),
            _ if kind.iterates() => target.map(|form| (form.element, form.shape.clone())),
            _ => returned.map(|ty| (ty.element, ty.stored_shape(&vec![None; ty.rank]))),
        };
        let (name, span) =
            source.result_name.as_ref().map_or(("result", source.result_type.span), |own| (&own.text, own.span));
        self.program[id].result = result.map(|(element, shape)| self.program.data.add(name, element, shape, span));
        self.spend(1, call)?;
        if self.program.functions.len() > limits::INSTANCES {
            let most = limits::INSTANCES;
            return self.give_up(call, format!("functions are called with more than {most} different shapes"));
        }
        let Some(body) = &source.body else { return Some(id) };

        let (name, generics) = (Some(source.name.text.as_str()), signature.generics.clone());
        let mut frame = Frame { function: Some((id, source)), owner: Some(id), name, generics, ..Frame::default() };
        body.iter().for_each(|stmt| collect_assigned(stmt, &mut frame.assigned));
        frame.call =
            Some(call).filter(|&call| call != source.name.span && forms.iter().any(|form| !form.shape.is_empty()));
        frame.indices = self.declare_indices(source, forms);
        frame.long_indices = forms.iter().flat_map(|form| &form.shape).any(|&n| n > Some(i32::MAX.into()));
        let frame = self.in_frame(frame, call, |checker| {
            let values = checker.receive_all(id, source, &signature, forms);
            checker.define_operands(source, values, &signature.results, Some(id));
            checker.body(id, source, body);
        })?;
        let writes_globals = || Uses::of(&frame.out).written.iter().any(|data| self.global_data.contains(data));
        let is_pure = !self.instances.random_streams.contains_key(&Some(id))
            && !frame.out.iter().any(|stmt| self.has_effects(stmt))
            && (self.global_data.is_empty() || !writes_globals());
        self.instances.pure.extend(is_pure.then_some(id));
        self.program[id].body = frame.out;
        self.instances.subscripts.insert(id, frame.subscripts.condensed());
        self.instances.calls.extend(frame.call.map(|call| (id, call)));
        Some(id)
    }

    fn body(&mut self, id: FunctionId, source: &'a ast::Function, body: &'a ast::Block) {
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
            self.warn_of_unused_parameters(source);
        }
    }

    /// One whose sizes have names may be there just for those.
    fn warn_of_unused_parameters(&mut self, source: &ast::Function) {
        let in_header = || source.operands().flat_map(|(ty, _)| &ty.sizes);
        for (_, name) in source.parameters.iter().filter(|(ty, _)| ty.sizes.is_empty()) {
            let is_used = match self.frame.bindings.get(&name.span) {
                Some(Binding::Variable(own)) => self.frame.mentioned.contains(&own.place.data),
                _ => source.mentions(&name.text),
            };
            if !is_used && !in_header().any(|size| size.mentions(&name.text)) {
                let message = format!("this {} does not use `{}`", source.kind.keyword(), name.text);
                let unused = Diagnostic::warning(Code::UnusedParameter, name.span, message);
                self.diagnostics.push(unused.hint("only arrays that the body subscripts shape the domain"));
            }
        }
    }

    fn end_function(&mut self, id: FunctionId, source: &'a ast::Function) {
        let (span, has_results) = (source.name.span, !self.frame.results.is_empty());
        if source.kind == Kind::Seq && has_results && !self.frame.has_return && !self.frame.has_failed {
            let message = format!("`{}` never returns a value", source.name.text);
            let missing = Diagnostic::error(Code::BadReturn, span, message)
                .related(source.result_type.span, "but has this result type")
                .hint("add a `return`, or make the result `Void`");
            self.error::<()>(missing);
        }
        if !has_results && self.program[id].result.is_none() || always_returns(&self.frame.out) {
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
