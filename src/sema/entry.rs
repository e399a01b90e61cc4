//! Entry points: functions that are called from outside the program.
//!
//! Each becomes a function of its own that initialises the globals and calls an instance of the named one, so the
//! instance may be recursive, or be called by the program too.

mod alone;
mod instance;
mod test_root;
#[cfg(test)]
mod tests;

use aptc_runtime::abi::library::Parameter;

pub use self::instance::{Cell, Instance, Strides};
pub use self::test_root::REAL_MARK;
use super::passing::Form;
use super::pattern_call::Extras;
use super::signature::{Generics, Signature};
use super::*;
use crate::apt::visit::{Rewriter as _, Substitution};
use crate::diagnostic::{count, did_you_mean, nearest};
use crate::syntax::ast::FunctionKind as Kind;

/// Where the program that is built starts.
#[derive(Clone, Debug, Default, Hash)]
pub enum Roots {
    /// At `main`, or without one at the `export` functions.
    #[default]
    Main,
    /// At the `export` functions, with extents that only the run knows.
    Exports,
    /// At those of them that are not generic. Each of the others waits for an [`Instance`].
    PlainExports,
    /// At one `export` function, for certain types and layouts of its arguments.
    Instance(Instance),
    /// At one function or pattern. Each array has the extents listed under its name.
    Entry { name: String, shapes: Vec<(String, Vec<i64>)> },
    /// At one `seq` function or stencil, with extents that only the run knows.
    Alone(String),
    /// At a `main` that calls this function of no parameters, and prints its results.
    Test(String),
}

fn unsized_forms(types: &[Type]) -> Vec<Form> {
    types.iter().map(|&ty| Form::whole(ty, &vec![None; ty.rank])).collect()
}

fn interface(function: &ast::Function, signature: &Signature) -> Interface {
    let describe = |name: &str, is_inout, &Type { element, rank, is_complex }: &Type| Parameter {
        name: name.to_owned(),
        element,
        rank,
        is_complex,
        is_inout,
    };
    let parameters = function.parameters.iter().zip(&signature.parameters);
    let result = |(position, ty)| match signature.results.len() {
        1 => describe("result", false, ty),
        _ => describe(&format!("result{position}"), false, ty),
    };
    Interface {
        heading: function.heading().trim_start_matches("export ").to_owned(),
        parameters: parameters.map(|((written, name), ty)| describe(&name.text, written.is_inout, ty)).collect(),
        results: signature.results.iter().enumerate().map(result).collect(),
    }
}

impl<'a> Checker<'a> {
    /// A function that nothing calls is checked with its declared types, and extents that are not known.
    pub fn check_uncalled(&mut self, mut functions: Vec<&'a ast::Function>) {
        functions.retain(|&function| std::ptr::eq(self.functions[function.name.text.as_str()], function));
        let (plain, generic): (Vec<_>, Vec<_>) = functions.into_iter().partition(|own| own.generics.is_empty());
        plain.into_iter().for_each(|function| _ = self.check_if_uncalled(function));
        // A generic one may be meant for other types than the one that is tried, so only its names count.
        let (count, kept) = (self.program.functions.len(), std::mem::take(self.diagnostics));
        generic.iter().for_each(|function| _ = self.check_if_uncalled(function));
        self.program.functions.truncate(count);
        let found = std::mem::replace(self.diagnostics, kept).into_sorted();
        found.into_iter().filter(|own| own.code.is_about_names()).for_each(|own| self.diagnostics.push(own));
    }

    fn check_if_uncalled(&mut self, function: &'a ast::Function) -> Option<FunctionId> {
        if self.instances.called.contains(function.name.text.as_str()) {
            return None;
        }
        let generics = function.generics.iter().map(|name| (name.text.clone(), Type::scalar(Element::Double)));
        let signature = self.signature(function, generics.collect())?;
        let forms = unsized_forms(&signature.parameters);
        if self.is_expanded(function, &signature) {
            return self.entry(function, &signature, forms);
        }
        let outputs = self.output_forms(function, &signature)?;
        self.instantiate(function, signature, [forms, outputs].concat(), function.name.span)
    }

    /// Whatever the roots, `main` and the exports are checked.
    pub fn roots(&mut self, roots: &Roots, modules: &'a [ast::Module]) {
        let main = self.main();
        let functions = modules.iter().flat_map(|module| &module.items).filter_map(|item| match item {
            ast::Item::Function(function) => Some(function),
            _ => None,
        });
        let exports = functions.filter_map(|function| self.export(function, roots)).unzip();
        match roots {
            Roots::Main if main.is_some() => self.program.main = main,
            Roots::Main | Roots::Exports | Roots::PlainExports => {
                (self.program.entries, self.program.interfaces) = exports
            }
            Roots::Instance(instance) => {
                (self.program.entries, self.program.interfaces) = self.instance_entry(instance).into_iter().unzip()
            }
            Roots::Alone(name) => self.program.entries = Vec::from_iter(self.alone(name, modules[0].name.span)),
            Roots::Test(name) => self.program.entries = Vec::from_iter(self.test_root(name, modules[0].name.span)),
            Roots::Entry { name, shapes } => {
                self.program.entries = Vec::from_iter(self.named_entry(name, shapes, modules[0].name.span))
            }
        }
    }

    fn export(&mut self, function: &'a ast::Function, roots: &Roots) -> Option<(FunctionId, Interface)> {
        let (keyword, name) = (function.export?, function.name.text.as_str());
        if !std::ptr::eq(self.functions[name], function) {
            return None;
        }
        let bad = |span, message: &str, hint: &str| Diagnostic::error(Code::BadExport, span, message).hint(hint);
        if function.kind != Kind::Seq {
            let hint = "export a `seq` function that declares the target, calls the pattern and returns the target";
            return self.error(bad(keyword, "only a `seq` function can be exported", hint));
        }
        if name == "main" {
            return self.error(bad(keyword, "`main` cannot be exported", "give the function another name"));
        }
        if let Some(generic) = function.generics.first() {
            let hint = "export a function for each element type, which calls this one; or use `aptc.load` in Python";
            return match roots {
                Roots::Exports => self.error(bad(generic.span, "a library cannot have a generic function", hint)),
                _ => self.check_generic_export(function).and(None),
            };
        }
        let signature = self.exported_signature(function, Generics::new())?;
        Some((self.entry(function, &signature, unsized_forms(&signature.parameters))?, interface(function, &signature)))
    }

    fn exported_signature(&mut self, function: &ast::Function, generics: Generics) -> Option<Signature> {
        let signature = self.signature(function, generics)?;
        let written = function.parameters.iter().map(|(ty, _)| ty).chain(function.results().map(|(ty, _)| ty));
        for (ty, written) in signature.parameters.iter().chain(&signature.results).zip(written) {
            if ty.element == Element::String && ty.rank > 0 {
                let message = "an exported function cannot take or return an array of strings";
                let error = Diagnostic::error(Code::BadExport, written.span, message);
                return self.error(error.hint("pass one `String`, or an array of `Char`"));
            }
        }
        Some(signature)
    }

    fn function_to_start_at(&mut self, name: &str, module: Span) -> Option<&'a ast::Function> {
        let Some(&function) = self.functions.get(name) else {
            let error = Diagnostic::error(Code::BadEntry, module, format!("there is no function `{name}` to start at"));
            let hint = nearest(name, self.functions.keys().copied()).map(did_you_mean);
            return (!self.broken.contains(name)).then(|| self.error(Diagnostic { hint, ..error }))?;
        };
        Some(function)
    }

    fn named_entry(&mut self, name: &str, shapes: &[(String, Vec<i64>)], module: Span) -> Option<FunctionId> {
        let function = self.function_to_start_at(name, module)?;
        let signature = function.generics.is_empty().then(|| self.signature(function, Generics::new()));
        let is_plain = |own: &Signature| {
            own.has_plain_result()
                && own.parameters.iter().chain(&own.results).all(|ty| !ty.is_complex)
                && function.parameters.iter().all(|(ty, _)| !ty.is_inout)
        };
        let Some(signature) = signature.map_or(Some(None), |own| own.map(Some))?.filter(is_plain) else {
            let message = "an entry has real parameters of fixed types, none of them `inout`, and at most one result";
            let error = Diagnostic::error(Code::BadEntry, function.name.span, message);
            return self.error(error.hint("start at a `seq` function that calls this one"));
        };
        let target = function.result_name.as_ref().zip(signature.results.first()).filter(|_| function.kind.iterates());
        let named = function.parameters.iter().map(|(_, name)| name).zip(&signature.parameters).chain(target);
        let named: Vec<_> = named.map(|(name, &ty)| (name, ty)).collect();
        for (position, (given, _)) in shapes.iter().enumerate() {
            let message = if !named.iter().any(|(name, ty)| name.text == *given && ty.rank > 0) {
                format!("a shape is given for `{given}`, but `{name}` has no such array")
            } else if shapes[..position].iter().any(|(earlier, _)| earlier == given) {
                format!("two shapes are given for `{given}`")
            } else {
                continue;
            };
            return self.error(Diagnostic::error(Code::BadEntry, function.name.span, message));
        }
        let mut operands: Vec<Form> = Vec::new();
        for (name, ty) in named {
            let given = shapes.iter().find(|(given, _)| *given == name.text);
            let given = given.map(|(_, extents)| extents.iter().copied().map(Some).collect());
            let is_target = operands.len() == function.parameters.len();
            let like = operands.iter().map(|form| &form.shape).find(|shape| is_target && shape.len() == ty.rank);
            let shape = self.entry_shape(name, ty, given.or(like.cloned()).unwrap_or_default())?;
            operands.push(Form::whole(ty, &shape));
        }
        if function.kind == Kind::Dp && operands.first() != operands.last() {
            let message = "the result of a dp has the shape of its first parameter";
            return self.error(Diagnostic::error(Code::BadEntry, function.result_type.span, message));
        }
        self.entry(function, &signature, operands)
    }

    fn entry_shape(&mut self, name: &ast::Name, ty: Type, shape: Shape) -> Option<Shape> {
        let text = &name.text;
        let message = match shape.len() {
            rank if rank == ty.rank && shape.iter().all(|&extent| extent >= Some(0)) => return Some(shape),
            rank if rank == ty.rank => format!("an extent of `{text}` is negative"),
            0 => format!("the shape of `{text}` is not given"),
            rank => format!("`{text}` has {}, but its shape has {rank}", count(ty.rank, "dimension")),
        };
        let hint = format!("write it as in `--shape {text}={}`", show_shape(&vec![Some(5); ty.rank]));
        self.error(Diagnostic::error(Code::BadEntry, name.span, message).hint(hint))
    }

    /// `forms` are those of the parameters, and then that of a pattern's target. Complex and several results are
    /// delivered through the runtime.
    fn entry(&mut self, source: &'a ast::Function, signature: &Signature, forms: Vec<Form>) -> Option<FunctionId> {
        let (span, id) = (source.name.span, self.new_function(source, FunctionKind::Serial, &forms));
        let mut is_done = false;
        let frame = self.in_frame(Frame { owner: Some(id), ..Frame::default() }, span, |checker| {
            let mut given = Vec::new();
            for (position, ((_, name), form)) in source.parameters.iter().zip(&forms).enumerate() {
                given
                    .push(checker.receive(id, form, checker.program[id].parameters[position], name.span).at(name.span));
            }
            let results = match forms.get(given.len()) {
                Some(target) => checker.enter_pattern(id, source, given, target),
                None if source.kind == Kind::Stencil => checker.enter_stencil(source, signature, given),
                None => checker.call_function(source, given, span),
            };
            is_done = results.and_then(|results| checker.leave_entry(id, source, signature, results)).is_some();
        })?;
        self.program[id].body = frame.out;
        is_done.then_some(id)
    }

    /// A pattern's entry takes, after the pattern's own parameters, the `steps` of a dp or the start value of a
    /// reduction. A target that is an array starts as zeros.
    fn enter_pattern(
        &mut self,
        id: FunctionId,
        source: &'a ast::Function,
        given: Vec<Given>,
        form: &Form,
    ) -> Option<Value> {
        let (span, name, ty) = (source.name.span, source.result_name.as_ref()?, Type::scalar(form.element));
        let mut parameter = |name: &str, element| {
            let parameter = self.program.data.scalar(name, element, span);
            self.program[id].parameters.push(parameter);
            self.program.data.load(parameter, span)
        };
        let steps = (source.kind == Kind::Dp).then(|| parameter("steps", Element::Long));
        let target = match (source.kind == Kind::Reduction).then(|| parameter(&name.text, ty.element)) {
            Some(start) => self.new_variable(&name.text, start.into()),
            None => {
                let extents = form.shape.iter().flatten().map(|&extent| Expr::long(extent, span)).collect();
                self.new_view(&name.text, ty, extents, Some(Expr::constant(ty.element, 0, span)), span)
            }
        };
        let targets = vec![Value::View(target.clone()).at(name.span)];
        self.run_pattern(source, given, targets, Extras { steps, hints: Vec::new() }, span)?;
        Some(self.finish_view(target))
    }

    fn leave_entry(
        &mut self,
        id: FunctionId,
        source: &ast::Function,
        signature: &Signature,
        results: Value,
    ) -> Option<()> {
        let span = source.name.span;
        let returned = match results {
            Value::Void => None,
            _ if !signature.has_plain_result() || signature.results[0].is_complex => {
                self.deliver(results, span)?;
                None
            }
            Value::Scalar(scalar) => Some(Argument::Scalar(scalar)),
            array => Some(Argument::Array(self.as_storage(array, span)?)),
        };
        let name = source.result_name.as_ref().map_or("return", |name| &name.text);
        let data = &mut self.program.data;
        let result = returned.as_ref().map(|returned| match returned {
            Argument::Scalar(scalar) => (scalar.ty, Vec::new()),
            Argument::Array(array) | Argument::Mutable(array) => {
                (data[array.data].element, data.shape_of(array).to_vec())
            }
        });
        self.program[id].result =
            result.map(|(element, shape)| self.program.data.add(name, element, shape, source.result_type.span));
        self.emit(StmtKind::Return(returned), span);
        Some(())
    }
}

/// The entries have copies of the same initialisers, and a data element may be declared only once.
pub fn separate(program: &mut Program) {
    for entry in &program.entries {
        Substitution::renewing(&mut program.data).block(&mut program.functions[entry.0 as usize].body);
    }
}
