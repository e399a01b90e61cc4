//! Entry points: functions that are called from outside the program.
//!
//! Each becomes a function of its own that initialises the globals and calls an instance of the named one, so the
//! instance may be recursive, or be called by the program too.

#[cfg(test)]
mod tests;

use super::function::Signature;
use super::*;
use crate::apt::visit::{Rewriter as _, Substitution};
use crate::diagnostic::{count, did_you_mean, nearest};
use crate::syntax::ast::FunctionKind as Kind;

/// Where the program that is built starts.
#[derive(Clone, Debug, Default)]
pub enum Roots {
    /// At `main`, or without one at the `export` functions.
    #[default]
    Main,
    /// At the `export` functions, with extents that only the run knows.
    Exports,
    /// At one function or pattern. Each array has the extents listed under its name.
    Entry { name: String, shapes: Vec<(String, Vec<i64>)> },
}

impl<'a> Checker<'a> {
    /// Whatever the roots, `main` and the exports are checked.
    pub fn roots(&mut self, roots: &Roots, modules: &'a [ast::Module]) {
        let main = self.main();
        let functions = modules.iter().flat_map(|module| &module.items).filter_map(|item| match item {
            ast::Item::Function(function) => Some(function),
            _ => None,
        });
        let exports: Vec<_> = functions.filter_map(|function| self.export(function)).collect();
        match roots {
            Roots::Main if main.is_some() => self.program.main = main,
            Roots::Main | Roots::Exports => self.program.entries = exports,
            Roots::Entry { name, shapes } => {
                self.program.entries = Vec::from_iter(self.named_entry(name, shapes, modules[0].name.span))
            }
        }
    }

    fn export(&mut self, function: &'a ast::Function) -> Option<FunctionId> {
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
        let signature = self.signature(function)?;
        let written = function.parameters.iter().map(|(ty, _)| ty).chain([&function.result_type]);
        for (ty, written) in signature.parameters.iter().chain(&signature.result).zip(written) {
            if ty.element == Element::String && ty.rank > 0 {
                let message = "an exported function cannot take or return an array of strings";
                return self.error(bad(written.span, message, "pass one `String`, or an array of `Char`"));
            }
        }
        let operands = signature.parameters.iter().map(|ty| (ty.element, vec![None; ty.rank])).collect();
        self.entry(function, operands)
    }

    fn named_entry(&mut self, name: &str, shapes: &[(String, Vec<i64>)], module: Span) -> Option<FunctionId> {
        let Some(&function) = self.functions.get(name) else {
            let error = Diagnostic::error(Code::BadEntry, module, format!("there is no function `{name}` to start at"));
            let hint = nearest(name, self.functions.keys().copied()).map(did_you_mean);
            return (!self.broken.contains(name)).then(|| self.error(Diagnostic { hint, ..error }))?;
        };
        let Signature { parameters, result } = self.signature(function)?;
        let target = function.result_name.as_ref().zip(result).filter(|_| function.kind.iterates());
        let named: Vec<_> = function.parameters.iter().map(|(_, name)| name).zip(parameters).chain(target).collect();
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
        let mut operands = Operands::new();
        for (name, ty) in named {
            let given = shapes.iter().find(|(given, _)| *given == name.text);
            let given = given.map(|(_, extents)| extents.iter().copied().map(Some).collect());
            let is_target = operands.len() == function.parameters.len();
            let like = operands.iter().map(|(_, shape)| shape).find(|shape| is_target && shape.len() == ty.rank);
            let shape = self.entry_shape(name, ty, given.or(like.cloned()).unwrap_or_default())?;
            operands.push((ty.element, shape));
        }
        if function.kind == Kind::Dp && operands.first() != operands.last() {
            let message = "the result of a dp has the shape of its first parameter";
            return self.error(Diagnostic::error(Code::BadEntry, function.result_type.span, message));
        }
        self.entry(function, operands)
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

    /// A pattern's entry takes, after the pattern's own parameters, the `steps` of a dp or the start value of a
    /// reduction. A target that is an array starts as zeros.
    fn entry(&mut self, source: &'a ast::Function, operands: Operands) -> Option<FunctionId> {
        let span = source.name.span;
        let instance = self.instantiate(source, operands.clone(), span)?;
        let Program { data, functions, .. } = &mut self.program;
        let Function { parameters, result, .. } = &functions[instance.0 as usize];
        let mut parameters: Vec<_> = parameters.iter().map(|&parameter| data.duplicate(parameter)).collect();
        let argument = |data: &DataTable, variable: DataId| match data[variable].is_array() {
            true => Argument::Array(variable.into()),
            false => Argument::Scalar(data.load(variable, span)),
        };
        let arguments = parameters.iter().map(|&parameter| argument(data, parameter)).collect();
        let held = result.map(|result| data.duplicate(result));
        let mut body = Vec::new();
        let call = match held.zip(operands.last()).filter(|_| source.kind.iterates()) {
            None => StmtKind::Call(Call { result: held, callee: Callee::Function(instance), arguments }),
            Some((target, (element, shape))) => {
                data[target].shape = shape.clone();
                let (extents, mut domain) = (data.extents(&target.into(), span), Vec::new());
                let mut init = Init::Array { extents, fill: Some(Expr::constant(*element, 0, span)) };
                if source.kind == Kind::Reduction {
                    let start = data.duplicate(target);
                    parameters.push(start);
                    init = Init::Scalar(data.load(start, span));
                } else if source.kind == Kind::Dp {
                    let steps = data.scalar("steps", Element::Long, span);
                    parameters.push(steps);
                    domain.push([Expr::long(0, span), data.load(steps, span)]);
                }
                body.push(Stmt::new(StmtKind::Declare { data: target, init }, span));
                let (function, target) = (instance, target.into());
                StmtKind::ParallelCall(Box::new(ParallelCall { function, target, arguments, domain, hints: vec![] }))
            }
        };
        let returned = held.map(|held| argument(data, held));
        body.extend([call, StmtKind::Return(returned)].map(|kind| Stmt::new(kind, span)));
        let result = held.map(|held| data.duplicate(held));
        if let (Some(result), None) = (result, &source.result_name) {
            data[result].name = "return".to_owned();
        }
        let (name, kind) = (source.name.text.clone(), FunctionKind::Serial);
        functions.push(Function { name, kind, parameters, result, indices: Vec::new(), depth: None, body, span });
        Some(FunctionId(functions.len() as u32 - 1))
    }
}

/// The entries have copies of the same initialisers, and a data element may be declared only once.
pub fn separate(program: &mut Program) {
    for entry in &program.entries {
        Substitution::renewing(&mut program.data).block(&mut program.functions[entry.0 as usize].body);
    }
}
