//! Treats a counted loop as a pattern, if that changes no value: its sums of reals keep their order.
//!
//! A loop over a range may report any of its faults, like a pattern. Any other has to report the first, so if it can
//! fail in several places, it is parallel only where a test before it shows that it does not.

use super::{Framed, Paralleliser};
use crate::apt::*;
use crate::machine::Machine;
use crate::passes::specialise::{self, Assume, may_fail_in_several_places};
use crate::passes::{IN_ORDER, fallback};
use crate::source::Span;

/// A loop of up to this many rounds is better unrolled, or left to the patterns inside it.
const SHORT: i64 = 16;

impl Paralleliser<'_, '_> {
    pub(super) fn examine_loop(&mut self, stmt: &Stmt) -> Option<Block> {
        let options = self.unit.options;
        let takes_all = options.optimise && matches!(options.machine, Machine::Cpu(_) | Machine::Gpu(_));
        let outcome = match &stmt.kind {
            _ if self.is_rare || !options.machine.regroups() => return None,
            StmtKind::Nest(nest) if nest.order == Order::Loop && (nest.is_range || takes_all) => {
                self.as_pattern(nest, stmt)
            }
            StmtKind::ForLoop { .. } | StmtKind::WhileLoop { .. } if takes_all => {
                Err("its rounds cannot be counted before it starts".to_owned())
            }
            _ => return None,
        };
        let remark = |reason| self.unit.remark_at(stmt.span, format!("{IN_ORDER}{reason}"));
        outcome.map_err(|reason| Some(reason).filter(|_| !stmt.span.is_in_library()).map(remark)).ok()
    }

    fn as_pattern(&mut self, nest: &Nest, stmt: &Stmt) -> Result<Block, String> {
        if nest.body.iter().any(Stmt::jumps_out) {
            return Err("it has a `break`, `continue` or `return`".to_owned());
        } else if self.unit.effects.is_visible(stmt) {
            return Err(Obstacle::Effects.reason().to_owned());
        }
        let plain = self.classify_loop(nest, stmt.span);
        let keeps_faults =
            |this: &Self, nest: &Nest| nest.is_range || !may_fail_in_several_places(&nest.body, this.unit.effects);
        let mut reason = match plain.nest.order {
            Order::Sequential(Obstacle::StrictFp) => {
                format!("it adds reals in their order; `sum` may regroup them{}", details(&plain))
            }
            Order::Sequential(obstacle) => format!("{}{}", obstacle.reason(), details(&plain)),
            _ => String::new(),
        };
        if let Some(refusal) = self.refusal(nest, &plain.nest) {
            return Err(if reason.is_empty() { refusal.to_owned() } else { reason });
        } else if reason.is_empty() && (nest.is_range || keeps_faults(self, &plain.nest)) {
            return Ok(plain.into_block());
        } else if reason.is_empty() {
            reason =
                "it may fail in several places, and the first fault counts; in a loop over a range, any does".into();
        }
        let is_worth_trying = self.around.is_empty()
            && self.unit.options.optimise
            && !matches!(plain.nest.order, Order::Sequential(Obstacle::StrictFp | Obstacle::Fold));
        let (mut fixed, mut out) = (nest.clone(), Vec::new());
        let inside = visit::Uses::of_iteration(nest);
        if !inside.is_invariant(&nest.axes[0].width()) {
            fixed.fix_bounds(self.unit.data, &mut out);
        }
        let special = is_worth_trying
            .then(|| specialise::without_checks(&fixed, Assume::AllChecks, &mut self.facts, stmt.span))
            .flatten()
            .filter(|special| keeps_faults(self, &special.nest));
        let Some(special) = special else { return Err(reason) };
        let parallel = self.classify_loop(&special.nest, stmt.span);
        if !parallel.nest.is_parallel() {
            return Err(reason);
        }
        if special.condition.as_const() == Some(1) {
            return Ok([out, parallel.into_block()].concat());
        }
        self.unit.remark(&parallel.nest, "has a second version, in order, for sizes at which a check may fail");
        fixed.order = Order::Sequential(Obstacle::Collision);
        let general = fallback(&fixed, stmt.span, self.unit.data);
        out.push(Stmt::branch(special.condition, parallel.into_block(), general));
        Ok(out)
    }

    fn classify_loop(&mut self, nest: &Nest, span: Span) -> Framed {
        let origins = vec![Origin { name: "for".to_owned(), kind: FunctionKind::Map, span }];
        let was_strict = std::mem::replace(&mut self.unit.options.strict_fp, true);
        let framed = self.classify(Framed::new(Nest { origins, is_range: false, ..nest.clone() }, span));
        self.unit.options.strict_fp = was_strict;
        framed
    }

    /// Why a loop that is not over a range would not gain.
    fn refusal(&self, nest: &Nest, as_pattern: &Nest) -> Option<&'static str> {
        let holds = |block: &Block, test: &dyn Fn(&Stmt) -> bool| block.iter().any(|stmt| stmt.any(&test));
        let is_pattern = |stmt: &Stmt| stmt.as_nest().is_some_and(|inner| inner.order != Order::Loop);
        let is_loop = |stmt: &Stmt| stmt.repeats() && !is_pattern(stmt);
        let steps_patterns = |stmt: &Stmt| is_loop(stmt) && stmt.blocks().iter().any(|own| holds(own, &is_pattern));
        let has_array = |stmt: &Stmt| stmt.declared().is_some_and(|own| self.unit.data[own].is_array());
        let selects = |stmt: &Stmt| stmt.as_combine().is_some_and(|own| own.as_operation().is_none());
        let is_gpu = matches!(self.unit.options.machine, Machine::Gpu(_));
        let writes_scalar = || visit::Uses::of(&nest.body).written.iter().any(|&own| !self.unit.data[own].is_array());
        if nest.is_range {
            None
        } else if Linear::difference(&nest.axes[0].end, &nest.axes[0].start).is_some_and(|width| width <= SHORT) {
            Some("it is short")
        } else if !self.around.is_empty() && (is_gpu && writes_scalar() || holds(&as_pattern.body, &selects)) {
            Some("the threads go to the pattern around it")
        } else if is_gpu && holds(&nest.body, &is_pattern)
            || holds(&nest.body, &steps_patterns) && holds(&nest.body, &has_array)
        {
            Some("the threads go to the patterns inside it")
        } else {
            None
        }
    }
}

fn details(framed: &Framed) -> String {
    framed.conflict.as_ref().map_or(String::new(), |conflict| format!(": {conflict}"))
}
