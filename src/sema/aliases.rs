//! A parameter does not change during a call, even if its argument is a global that the function writes.
//!
//! Such an argument is copied, unless the function reads no cell of it after writing that cell. Then the call goes to
//! a version of the function that reads the global itself, so that no array has two names.

use super::*;
use crate::analysis::Footprint;
use crate::apt::visit::{Rewriter, Substitution, replace_stmts};

/// The versions of a program have at most this many nodes together.
const MOST_COPIED: usize = limits::NODES / 10;

struct Separator<'a> {
    program: &'a mut Program,
    /// For a function and the positions of the parameter and the global, the version without that parameter.
    versions: HashMap<(FunctionId, usize, usize), Option<FunctionId>>,
    copied: usize,
}

pub fn separate_arguments(program: &mut Program) {
    let graph = CallGraph::new(program);
    let mut separator = Separator { program, versions: HashMap::new(), copied: 0 };
    for caller in graph.callees_first() {
        let mut body = std::mem::take(&mut separator.program[caller].body);
        replace_stmts(&mut body, &mut |mut stmt, out| {
            if let StmtKind::Call(Call { callee: Callee::Function(callee), arguments, .. }) = &mut stmt.kind {
                separator.call(callee, arguments, stmt.span, out);
            }
            out.push(stmt);
        });
        separator.program[caller].body = body;
    }
}

impl Separator<'_> {
    fn call(&mut self, callee: &mut FunctionId, arguments: &mut Vec<Argument>, span: Span, out: &mut Block) {
        let is_changed = |argument: &Argument| matches!(argument, Argument::Mutable(_));
        if !arguments.iter().any(is_changed) {
            return;
        }
        for position in (0..arguments.len()).rev() {
            let Argument::Array(array) = arguments[position].clone() else { continue };
            let is_it = |other: &Argument| matches!(other, Argument::Mutable(global) if global.data == array.data);
            let Some(global) = arguments.iter().position(is_it) else { continue };
            match array.whole().and_then(|_| self.version(*callee, position, global)) {
                Some(version) => {
                    arguments.remove(position);
                    *callee = version;
                }
                None => arguments[position] = Argument::Array(self.program.data.snapshot(array, span, out).into()),
            }
        }
    }

    fn version(&mut self, callee: FunctionId, parameter: usize, global: usize) -> Option<FunctionId> {
        if let Some(&known) = self.versions.get(&(callee, parameter, global)) {
            return known;
        }
        let mut function = self.program[callee].clone();
        self.copied += visit::size(&function.body);
        let is_possible = function.depth.is_none() && self.copied <= MOST_COPIED;
        let (global_data, parameter_data) = (function.parameters[global], function.parameters.remove(parameter));
        let version = (is_possible && !sees_writes(&function.body, parameter_data, global_data)).then(|| {
            Substitution::renaming(parameter_data, global_data).block(&mut function.body);
            self.program.add_copy(&function)
        });
        self.versions.insert((callee, parameter, global), version);
        version
    }
}

fn sees_writes(body: &Block, parameter: DataId, global: DataId) -> bool {
    let footprint = Footprint::over(&[], body);
    let writes: Vec<_> = footprint.to(global).filter(|own| own.writes()).collect();
    footprint.may_read_after_write(&footprint.to(parameter).collect::<Vec<_>>(), &writes)
}
