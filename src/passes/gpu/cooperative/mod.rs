//! Makes a whole loop one kernel, in which barriers take the place of launches. That is for a loop whose launches are
//! short, and for one whose host code would wait for the device in every round, as a test of convergence does.
//!
//! A kernel takes a limited number of rounds, so that the host still gets to see Ctrl-C.

mod bounds;
mod steps;
mod swaps;

use std::collections::BTreeSet;

use self::steps::Steps;
use self::swaps::Swaps;
use super::builder::*;
use crate::analysis::{Facts, FlowRewriter};
use crate::apt::visit::{Rewriter, Substitution, Uses, each_stmt};
use crate::apt::*;
use crate::passes::Unit;
use crate::passes::builder::ceiling;

/// A shorter loop is not worth another kernel.
const FEWEST_ROUNDS: i128 = 4;
/// The rounds of one kernel go through about so many cells.
const CELLS_IN_KERNEL: i64 = 1 << 32;
const ROUNDS_IN_KERNEL: [i64; 2] = [16, 4096];

/// Why a loop stays on the host. `None` if no user would expect anything else.
type Refusal = Option<&'static str>;

struct Merger<'a, 'u> {
    unit: &'a mut Unit<'u>,
    facts: Facts,
}

pub fn run(body: &mut Block, unit: &mut Unit) {
    Merger { unit, facts: Facts::unguarded() }.block(body);
}

impl FlowRewriter for Merger<'_, '_> {
    fn facts(&mut self) -> &mut Facts {
        &mut self.facts
    }
}

impl Rewriter for Merger<'_, '_> {
    fn stmt(&mut self, stmt: &mut Stmt) {
        if stmt.as_launch().is_some() || stmt.repeats() && !has_launch(stmt) {
            return self.facts.skip(stmt);
        } else if stmt.repeats() {
            let origins = launches(stmt).into_iter().flat_map(|nest| nest.origins.clone()).collect();
            match (Builder { unit: self.unit, facts: &mut self.facts, span: stmt.span, origins }).as_one_kernel(stmt) {
                Ok(merged) => {
                    self.facts.skip(stmt);
                    return *stmt = only_if(Expr::boolean(true, stmt.span), merged);
                }
                Err(Some(reason)) => {
                    self.unit.remark_at(stmt.span, format!("the host runs the loop, because {reason}"))
                }
                Err(None) => {}
            }
        }
        self.flow_stmt(stmt);
    }

    fn expr(&mut self, expr: &mut Expr) {
        self.flow_expr(expr);
    }
}

fn has_launch(stmt: &Stmt) -> bool {
    stmt.any(&|own| own.as_launch().is_some())
}

fn launches(stmt: &Stmt) -> Vec<&Nest> {
    let mut found = Vec::new();
    each_stmt(std::slice::from_ref(stmt), &mut |own| found.extend(own.as_launch().map(|(nest, _)| nest)));
    found
}

/// Whether the host reads, in `stmt`, one of the `arrays`.
fn host_reads(stmt: &Stmt, arrays: &BTreeSet<DataId>, is_left_out: &dyn Fn(&Stmt) -> bool) -> bool {
    if is_left_out(stmt)
        || stmt.as_launch().is_some()
        || matches!(stmt.kind, StmtKind::Copy { .. } | StmtKind::Swap(..))
    {
        return false;
    }
    let mut header = stmt.clone();
    header.blocks_mut().into_iter().for_each(Vec::clear);
    !Uses::of_stmt(&header).read.is_disjoint(arrays)
        || stmt.blocks().into_iter().flatten().any(|own| host_reads(own, arrays, is_left_out))
}

/// A loop, with what its rounds do apart from what counts them.
enum Loop {
    /// It has no jumps.
    Counted(Nest),
    /// The body ends it by a `Break`.
    Open { body: Block, update: Block },
}

impl Builder<'_, '_> {
    fn as_one_kernel(&mut self, stmt: &Stmt) -> Result<Block, Refusal> {
        let (uses, inner) = (Uses::of_stmt(stmt), launches(stmt));
        let on_device =
            inner.iter().flat_map(|nest| visit::assigned(&nest.body)).filter(|&own| self.unit.data[own].is_array());
        let on_device = on_device.collect();
        let waits = host_reads(stmt, &on_device, &|_| false);
        // Beside long launches, it is enough that the loops inside become kernels.
        let is_inner_loop = |own: &Stmt| !std::ptr::eq(own, stmt) && own.repeats() && has_launch(own);
        let waits_itself = host_reads(stmt, &on_device, &is_inner_loop);
        let is_long = |plan: &Plan| plan.stage && (plan.skew > 0 || !plan.unroll.is_empty());
        let is_short = stmt.as_nest().is_some_and(|nest| self.facts.range(&nest.axes[0].width()).1 < FEWEST_ROUNDS);
        if is_short || !waits_itself && inner.iter().flat_map(|nest| &nest.plan).any(is_long) {
            return Err(None);
        } else if stmt.any(&Stmt::needs_host)
            || uses.all.iter().chain(&uses.declared).any(|&own| self.unit.data[own].element == Element::String)
        {
            return Err(Some("it does input or output, or works on strings").filter(|_| waits));
        } else if stmt.calls() || stmt.returns() {
            return Err(Some("it calls a function, or returns from its own"));
        }

        let (bounds, mut out, mut stmt) =
            (bounds::of_arrays(stmt, self.facts, self.unit.data), Vec::new(), stmt.clone());
        match &mut stmt.kind {
            StmtKind::ForLoop { init, .. } => out.append(init),
            StmtKind::Nest(nest) if nest.axes.len() == 1 => nest.fix_bounds(self.unit.data, &mut out),
            StmtKind::Nest(_) => return Err(None),
            _ => {}
        }
        let (on_host, mut counters) = (self.renewed(std::slice::from_ref(&stmt)), Vec::new());
        let whole = self.as_loop(stmt, &mut counters);
        let (mut whole, steps) = Steps::of(whole, bounds, self)?;
        let is_small = up_to(steps.largest.clone(), self.long(self.unit.gpu().small_cells));
        let condition = self.all((!waits).then_some(is_small).into_iter().chain([steps.are_parallel]));
        if condition.as_const() == Some(0) {
            return Err(Some("its launches are long, or it has long work that runs in order"));
        }
        let proviso = if condition.as_const().is_some() {
            ""
        } else if waits {
            ", if little of it runs in order"
        } else {
            ", if they are small"
        };
        self.remark(format!("all steps of its loop in one cooperative kernel{proviso}"));
        out.extend(steps.scalars);
        let mut on_device = [counters, steps.arrays].concat();
        let [fewest, most] = ROUNDS_IN_KERNEL;
        let rounds = (self.long(CELLS_IN_KERNEL) / steps.largest.at_least(1)).at_least(fewest).at_most(most);
        let (rounds, blocks) = (
            self.bind("rounds", rounds, &mut on_device),
            self.bind("blocks", steps.blocks.at_least(1), &mut on_device),
        );
        let swaps = Swaps::track(whole.body_mut(), self);
        on_device.extend(self.by_kernels(whole, rounds, blocks, &swaps));
        out.extend(self.choose(condition, |_| on_device, |_| on_host));
        Ok(out)
    }

    /// Declares in `out` the counter of a loop that may be left early.
    fn as_loop(&mut self, stmt: Stmt, out: &mut Block) -> Loop {
        let (Condition { calls, value }, body, update) = match stmt.kind {
            StmtKind::Nest(nest) if !nest.body.iter().any(Stmt::jumps_out) => return Loop::Counted(*nest),
            StmtKind::Nest(mut nest) => {
                let Axis { index, start, end } = nest.axes.remove(0);
                let counter = self.variable("counter", start, out);
                nest.body.insert(0, Stmt::declare(index, self.load(counter)));
                let test = Condition { calls: Vec::new(), value: below(self.load(counter), end) };
                (test, nest.body, vec![Stmt::assign(counter, self.load(counter) + 1)])
            }
            StmtKind::ForLoop { condition, update, body, .. } => (condition, body, update),
            StmtKind::WhileLoop { condition, body } => (condition, body, Vec::new()),
            _ => unreachable!("earlier passes leave no other loops"),
        };
        let leave = only_if(value.unary(UnaryOp::Not), vec![Stmt::new(StmtKind::Break, self.span)]);
        Loop::Open { body: [calls, vec![leave], body].concat(), update }
    }

    /// The host's loop, each round of which launches so many `rounds` of `whole`.
    fn by_kernels(&mut self, whole: Loop, rounds: Expr, blocks: Expr, swaps: &Swaps) -> Block {
        let span = self.span;
        match whole {
            Loop::Counted(mut nest) => {
                self.repeat("part", ceiling(nest.axes[0].width(), rounds.clone().at_least(1)), |b, part| {
                    let mut out = Vec::new();
                    let first = b.bind("first", nest.axes[0].start.clone() + part * rounds.clone(), &mut out);
                    nest.axes[0].restrict(first, rounds);
                    let nest = Nest { order: Order::Loop, origins: Vec::new(), ..nest };
                    [out, b.kernel(Stmt::nest(nest, span), blocks, swaps)].concat()
                })
            }
            Loop::Open { body, mut update } => {
                let mut out = Vec::new();
                let taken = self.variable("taken", rounds.clone(), &mut out);
                update.push(Stmt::assign(taken, self.load(taken) + 1));
                let test = |op| Condition { calls: Vec::new(), value: self.load(taken).binary(op, rounds.clone()) };
                let (init, goes_on) = (vec![Stmt::assign(taken, self.long(0))], test(BinaryOp::Eq));
                let part = Stmt::new(StmtKind::ForLoop { init, condition: test(BinaryOp::Lt), update, body }, span);
                let body = self.kernel(part, blocks, swaps);
                out.push(Stmt::new(StmtKind::WhileLoop { condition: goes_on, body }, span));
                out
            }
        }
    }

    /// Launches `part`, and then brings the host's variables and arrays up to date.
    fn kernel(&mut self, part: Stmt, blocks: Expr, swaps: &Swaps) -> Block {
        let mut out = swaps.declarations(self);
        let (mut body, results) = self.with_own_scalars(part, &mut out);
        let stores = body.split_off(body.len() - results.len());
        body.extend((!stores.is_empty()).then(|| self.launch(self.long(1), WARP, |_, _| stores)));
        let (index, kind) = (self.unit.data.scalar("grid", Element::Long, self.span), Launch::Cooperative);
        let schedule = Schedule { threads: Threads::Grid(Grid { threads: THREADS as u32, kind }), lanes: 0 };
        let grid =
            Nest { schedule, origins: self.origins.clone(), ..Nest::counted(index, blocks.clone() - 1, blocks, body) };
        [out, vec![Stmt::nest(grid, self.span)], results, swaps.repeat_on_host(self)].concat()
    }

    /// Lets a kernel run `stmt` on copies of the scalars that it assigns. Gives the kernel's statements, which end with
    /// a store for each scalar, and those that read them back. `out` gets the arrays through which they pass.
    fn with_own_scalars(&mut self, stmt: Stmt, out: &mut Block) -> (Block, Block) {
        let mut scalars =
            Vec::from_iter(Uses::of_stmt(&stmt).written.into_iter().filter(|&own| !self.unit.data[own].is_array()));
        let (mut before, mut work, mut stores, mut results) = (Vec::new(), vec![stmt], Vec::new(), Vec::new());
        // The host waits once for each array.
        scalars.sort_by_key(|&own| self.unit.data[own].element as u8);
        let elements = Vec::from_iter(scalars.iter().map(|&own| (self.unit.data[own].element, own)));
        for group in elements.chunk_by(|first, second| first.0 == second.0) {
            let cells = self.array("results", group[0].0, vec![self.long(group.len() as i64)], None, out);
            for (position, &(_, scalar)) in (0..).zip(group) {
                let (name, cell) = (self.unit.data[scalar].name.clone(), cells.clone().at([self.long(position)]));
                let own = self.variable(&name, self.load(scalar), &mut before);
                Substitution::renaming(scalar, own).block(&mut work);
                stores.push(Stmt::assign(cell.clone(), self.load(own)));
                results.push(Stmt::assign(scalar, self.load(cell)));
            }
        }
        ([before, work, stores].concat(), results)
    }
}

impl Loop {
    fn body_mut(&mut self) -> &mut Block {
        match self {
            Self::Counted(nest) => &mut nest.body,
            Self::Open { body, .. } => body,
        }
    }
}
