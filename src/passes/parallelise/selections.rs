//! Makes `Combine`s of arg-min, arg-max and their kin: statements that keep the values with the best key so far.

use std::collections::HashMap;

use super::Framed;
use crate::analysis::{Selection, as_selection};
use crate::apt::visit::{Rewriter, Substitution, Uses, assigned, each_stmt};
use crate::apt::*;
use crate::passes::checks::Checks;
use crate::passes::in_order_fallback;

struct Declarer<'a> {
    /// The nest before any change.
    original: &'a Nest,
    inside: Uses,
    definitions: HashMap<DataId, Expr>,
    before: Block,
    after: Block,
    /// Variables whose key is kept beside them. A second selection of theirs would not know of that.
    keyed: Vec<DataId>,
    data: &'a mut DataTable,
}

/// The result is right only if nothing but these statements touches their variables, which the caller checks.
pub fn declare(framed: &mut Framed, data: &mut DataTable) {
    let (original, changed) = (framed.nest.clone(), assigned(&framed.nest.body));
    let mut definitions = HashMap::new();
    each_stmt(&original.body, &mut |stmt| match &stmt.kind {
        StmtKind::Declare { data, init: Init::Scalar(value) }
            if !changed.contains(data) && !value.reads(&|read| changed.contains(&read)) =>
        {
            drop(definitions.insert(*data, value.clone()))
        }
        _ => {}
    });
    let (inside, (before, after, keyed)) = (Uses::of_iteration(&original), Default::default());
    let mut declarer = Declarer { original: &original, inside, definitions, before, after, keyed, data };
    declarer.block(&mut framed.nest.body);
    framed.before.append(&mut declarer.before);
    framed.after.splice(0..0, declarer.after);
}

impl Declarer<'_> {
    fn block(&mut self, block: &mut Block) {
        let (mut rest, mut position) = (std::mem::take(block), 0);
        while position < rest.len() {
            match as_selection(&rest[position..], &self.definitions).filter(|own| self.admits(own)) {
                Some(selection) => {
                    position += selection.statements;
                    self.combine(selection, block);
                }
                None => {
                    let mut stmt =
                        std::mem::replace(&mut rest[position], Stmt::new(StmtKind::Break, Default::default()));
                    stmt.blocks_mut().into_iter().for_each(|inner| self.block(inner));
                    block.push(stmt);
                    position += 1;
                }
            }
        }
    }

    fn admits(&self, Selection { variables, held, takes_unordered, .. }: &Selection) -> bool {
        let varies = |part: &Expr| match &part.kind {
            ExprKind::Load(Place { data, .. }) | ExprKind::Extent(data, _) if self.inside.declared.contains(data) => {
                true
            }
            ExprKind::Load(Place { data, .. }) => self.inside.written.contains(data) && !variables.contains(data),
            kind => matches!(kind, ExprKind::Guarded(_)),
        };
        let is_all_that_is_written = self.inside.written.len() == variables.len();
        variables.iter().all(|own| self.inside.written.contains(own) && !self.keyed.contains(own))
            && !held.any(&varies)
            && (!takes_unordered || is_all_that_is_written && self.after.is_empty())
    }

    fn combine(&mut self, selection: Selection, out: &mut Block) {
        let Selection { guard, comparison, key, held, is_held_first, mut variables, mut values, .. } = selection;
        let (span, mut steps) = (key.span, Vec::new());
        // What the variables hold before the nest.
        let mut at_start = Substitution::default();
        for &variable in &variables {
            at_start
                .values
                .insert(variable, self.data.bind("initial", self.data.load(variable, span), &mut self.before));
        }
        let mut first_key = held.clone();
        at_start.expr(&mut first_key);
        // Only the key of the first values can fail its checks, and it does so where the source compares it.
        if is_held_first {
            Checks::of([&first_key]).append_to(&mut steps, self.data);
        }
        let evaluated =
            if key.can_fault() || selection.takes_unordered { self.data.bind("key", key, &mut steps) } else { key };
        if !is_held_first {
            Checks::of([&first_key]).append_to(&mut steps, self.data);
        }
        let first_key = first_key.passes_checks().select(first_key.clone(), first_key.like(0));
        if selection.takes_unordered {
            self.repeat_after_nan(&evaluated, &first_key, at_start.values, &mut steps);
        }
        match variables.iter().position(|&own| held.as_variable() == Some(own)) {
            Some(position) => {
                variables.swap(0, position);
                values.swap(0, position);
                values[0] = evaluated;
            }
            None => {
                self.keyed.extend(&variables);
                variables.insert(0, self.data.variable("best", first_key, &mut self.before));
                values.insert(0, evaluated);
            }
        }
        let combiner = Combiner::selection(comparison, &values.iter().map(|value| value.ty).collect::<Vec<_>>());
        steps.push(Stmt::combine(Combine {
            combiner,
            places: variables.into_iter().map(Place::from).collect(),
            values,
        }));
        if guard.as_const() == Some(1) {
            out.append(&mut steps)
        } else {
            out.push(Stmt::branch(guard, steps, Vec::new()))
        }
    }

    /// `m = m > x ? m : x` forgets all that came before a NaN, so a nest that meets one runs again in order.
    fn repeat_after_nan(&mut self, key: &Expr, first_key: &Expr, initial: HashMap<DataId, Expr>, steps: &mut Block) {
        let is_nan = |value: &Expr| value.clone().binary(BinaryOp::Ne, value.clone());
        let met_nan = self.data.variable("met_nan", is_nan(first_key), &mut self.before);
        steps.push(Stmt::combine(Combine::operation(met_nan, BinaryOp::Or, is_nan(key))));
        let restore = |&variable: &DataId| Stmt::assign(variable, initial[&variable].clone());
        let mut again: Block = self.inside.written.iter().map(restore).collect();
        again.extend(in_order_fallback(self.original, key.span, self.data));
        self.after.push(Stmt::branch(self.data.load(met_nan, key.span), again, Vec::new()));
    }
}
