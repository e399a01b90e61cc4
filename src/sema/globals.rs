//! Turns global variables into variables of `main`, or of each entry, that are passed to the functions which use them.

use std::cell::Cell;
use std::collections::BTreeSet;

use super::*;
use crate::apt::visit::{Access, Rewriter, Substitution, Uses, Visitor};

pub fn cyclic(name: &str, used: Span, declared: Span) -> Diagnostic {
    Diagnostic::error(Code::CyclicGlobal, used, format!("the value of `{name}` depends on itself"))
        .label("needed here")
        .related(declared, "declared here")
}

#[derive(Clone, Default)]
struct Needs {
    used: BTreeSet<DataId>,
    written: BTreeSet<DataId>,
}

/// Finds a statement that writes `global`.
struct Writer {
    global: DataId,
    at: Span,
    found: Option<Span>,
}

impl Visitor for Writer {
    fn stmt(&mut self, stmt: &Stmt) {
        self.at = stmt.span;
        self.walk_stmt(stmt);
    }

    fn data(&mut self, data: &DataId, access: Option<Access>) {
        if *data == self.global && matches!(access, Some(Access::Write | Access::Update)) {
            self.found.get_or_insert(self.at);
        }
    }
}

impl Checker<'_> {
    pub fn pass_globals_as_arguments(&mut self) {
        if self.prologue.is_empty() {
            return;
        }
        let graph = CallGraph::new(&self.program);
        let own = |id: FunctionId| {
            let uses = Uses::of(&self.program[id].body);
            let globals =
                |all: BTreeSet<DataId>| all.into_iter().filter(|data| self.global_data.contains(data)).collect();
            Needs { used: globals(uses.all), written: globals(uses.written) }
        };
        // Every call passes on all that its callee needs, which can be far more than the source shows.
        let merged = Cell::new(0);
        let needs = graph.summarise(own, |needs, other| {
            merged.set(merged.get() + other.used.len());
            if merged.get() <= limits::NODES {
                needs.used.extend(&other.used);
                needs.written.extend(&other.written);
            }
        });
        let mut passed = 0;
        for body in self.program.functions.iter().map(|function| &function.body).chain(&self.prologue) {
            visit::each_stmt(body, &mut |stmt| passed += stmt.callee().map_or(0, |id| needs[id.0 as usize].used.len()));
        }
        if passed.max(merged.get()) > limits::NODES {
            let message = format!("calls hand on more than {} global variables in all", limits::NODES);
            self.give_up::<()>(self.program.functions[0].span, message);
            return;
        }
        self.refuse_writes_by_patterns(&graph, &needs);
        self.refuse_early_uses(&needs);
        self.refuse_second_names(&needs);

        let mut prologue = std::mem::take(&mut self.prologue);
        let roots: HashSet<_> = self.program.roots().collect();
        let callees = self.program.function_ids().filter(|id| !roots.contains(id));
        let shared: BTreeSet<_> = callees.flat_map(|id| &needs[id.0 as usize].written).copied().collect();
        let boxes = self.box_scalars(&mut prologue, &shared);
        let each: Vec<_> = prologue.iter().map(|initialiser| initialiser_needs(initialiser, &needs)).collect();
        for root in self.program.roots().collect::<Vec<_>>() {
            let wanted = match Some(root) == self.program.main {
                true => prologue.concat(),
                false => needed_by(&needs[root.0 as usize], &prologue, &each),
            };
            // With one root the initialisers are not copied, and have been paid for.
            if roots.len() > 1 && self.spend(visit::size(&wanted), self.program[root].span).is_none() {
                return;
            }
            self.program[root].body.splice(0..0, wanted);
        }
        let (ids, Program { functions, data, .. }) = (self.program.function_ids(), &mut self.program);
        for ((id, function), own) in ids.zip(functions).zip(&needs) {
            let cell = |&global: &DataId| (global, Place::from(global).at([Expr::long(0, function.span)]));
            let visible = if roots.contains(&id) { &boxes } else { &own.used };
            Substitution { places: visible.intersection(&boxes).map(cell).collect(), ..Default::default() }
                .block(&mut function.body);
            visit::each_stmt_mut(&mut function.body, &mut |stmt| {
                let span = stmt.span;
                if let Some((callee, arguments)) = stmt.call_mut() {
                    append_globals(&needs[callee.0 as usize], arguments, span, data);
                }
            });
            if !roots.contains(&id) {
                let places: HashMap<_, Place> =
                    own.used.iter().map(|&global| (global, data.duplicate(global).into())).collect();
                function.parameters.extend(own.used.iter().map(|global| places[global].data));
                Substitution { places, ..Default::default() }.block(&mut function.body);
            }
        }
    }

    /// Makes each scalar among `shared` an array of one cell, so that a callee can write it.
    fn box_scalars(&mut self, prologue: &mut [Block], shared: &BTreeSet<DataId>) -> BTreeSet<DataId> {
        let mut boxes = BTreeSet::new();
        for stmt in prologue.iter_mut().flatten() {
            if let StmtKind::Declare { data, init } = &mut stmt.kind
                && let Init::Scalar(value) = init
                && shared.contains(data)
            {
                *init = Init::Cells(vec![value.take()]);
                self.program.data[*data].shape = vec![Some(1)];
                boxes.insert(*data);
            }
        }
        boxes
    }

    fn refuse_writes_by_patterns(&mut self, graph: &CallGraph, needs: &[Needs]) {
        for pattern in self.program.function_ids().filter(|&id| self.program[id].kind.iterates()) {
            let Some(&global) = needs[pattern.0 as usize].written.first() else { continue };
            let Function { name, span, .. } = &self.program[pattern];
            let mut writer = Writer { global, at: *span, found: None };
            graph.reachable(pattern).for_each(|id| writer.block(&self.program[id].body));
            let message =
                format!("the global `{}` cannot be changed while a pattern runs", self.program.data[global].name);
            let error = Diagnostic::error(Code::ReadOnly, writer.found.unwrap_or(*span), message)
                .related(*span, format!("`{name}` runs this in parallel"))
                .hint("use a reduction to collect a value from all iterations");
            self.diagnostics.push(error);
        }
    }

    /// A function must not write through a parameter what it also knows as a global.
    fn refuse_second_names(&mut self, needs: &[Needs]) {
        for body in self.program.functions.iter().map(|function| &function.body).chain(&self.prologue) {
            visit::each_stmt(body, &mut |stmt| {
                let (callee, arguments) = match &stmt.kind {
                    StmtKind::Call(Call { callee: Callee::Function(callee), arguments, .. }) => (*callee, arguments),
                    StmtKind::ParallelCall(call) => (call.function, &call.arguments),
                    _ => return,
                };
                for argument in arguments {
                    if let Argument::Mutable(Place { data, .. }) = argument
                        && needs[callee.0 as usize].used.contains(data)
                    {
                        let (function, global) = (&self.program[callee], &self.program.data[*data].name);
                        let message =
                            format!("this call changes `{global}`, which `{}` also uses as a global", function.name);
                        let error =
                            Diagnostic::error(Code::Overlap, stmt.span, message).related(function.span, "defined here");
                        self.diagnostics
                            .push(error.hint("let the function use only its parameter, or only the global"));
                    }
                }
            });
        }
    }

    /// An initialiser may call a function that was already being checked, and so reach a global that comes later.
    fn refuse_early_uses(&mut self, needs: &[Needs]) {
        let mut ready = HashSet::new();
        for stmt in self.prologue.iter().flatten() {
            visit::each_stmt(std::slice::from_ref(stmt), &mut |call| {
                let used = call.callee().into_iter().flat_map(|callee| &needs[callee.0 as usize].used);
                for early in used.filter(|global| !ready.contains(*global)).map(|&global| &self.program.data[global]) {
                    self.diagnostics.push(cyclic(&early.name, call.span, early.span));
                }
            });
            ready.extend(stmt.declared());
        }
    }
}

/// What an initialiser and its callees use, and what they declare or write.
fn initialiser_needs(initialiser: &Block, needs: &[Needs]) -> Needs {
    let Uses { all, written, declared, .. } = Uses::of(initialiser);
    let mut own = Needs { used: all, written: &written | &declared };
    visit::each_stmt(initialiser, &mut |stmt| {
        if let Some(callee) = stmt.callee() {
            own.used.extend(&needs[callee.0 as usize].used);
            own.written.extend(&needs[callee.0 as usize].written);
        }
    });
    own
}

/// The initialisers that an entry's values depend on. Others may be meant for `main`, and read its files.
fn needed_by(entry: &Needs, initialisers: &[Block], each: &[Needs]) -> Block {
    let (mut wanted, mut kept) = (entry.used.clone(), Vec::new());
    for (initialiser, own) in initialisers.iter().zip(each).rev() {
        if own.written.iter().any(|data| wanted.contains(data)) {
            wanted.extend(&own.used);
            kept.push(initialiser);
        }
    }
    kept.into_iter().rev().flatten().cloned().collect()
}

fn append_globals(needs: &Needs, arguments: &mut Vec<Argument>, span: Span, data: &DataTable) {
    arguments.extend(needs.used.iter().map(|&global| match data[global].is_array() {
        false => Argument::Scalar(data.load(global, span)),
        true if needs.written.contains(&global) => Argument::Mutable(global.into()),
        true => Argument::Array(global.into()),
    }));
}
