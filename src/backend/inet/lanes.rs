//! Innermost loops that take a block of iterations at a time. The index is a block of lanes, so each operator of the
//! body works on all of them in one interaction.
//!
//! Nothing is stored until all checks have passed. If one has not, those iterations run one by one, and fault in order.

use std::collections::BTreeSet;

use aptc_inet::{BlockOp, Operator};

use super::Lowering;
use super::builder::Value;
use super::expr::Spot;
use super::scope::Slot;
use super::sharing::{self, Share};
use crate::apt::*;
use crate::source::Span;

/// This many lanes of the values in a body stay in the L1 cache.
pub const LANES: i64 = 256;

/// What a statement does to a place outside the body.
enum Effect {
    Store(Spot, Value),
    /// Each lane combines into a cell of its own.
    Update(Spot, BinaryOp, Element, Value),
    /// All lanes combine into one place.
    Fold(Spot, BinaryOp, Value),
}

/// What a body writes outside itself.
pub struct Written {
    /// The arrays of which each iteration has its own cells.
    stored: BTreeSet<DataId>,
    /// The variables with a place that all iterations combine into.
    folded: BTreeSet<DataId>,
}

/// A statement as `place = place op term`. A fold keeps the order, so even a sum that may not be regrouped is one.
fn as_update(stmt: &Stmt) -> Option<(&Place, BinaryOp, &Expr)> {
    let StmtKind::Assign { place, value } = &stmt.kind else { return stmt.as_combine()?.as_operation() };
    let ExprKind::Binary(op @ (BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul), operands) = &value.kind else {
        return None;
    };
    let is_old = |expr: &Expr| matches!(&expr.kind, ExprKind::Load(read) if read == place);
    match &**operands {
        [old, term] if is_old(old) => Some((place, *op, term)),
        [term, old] if is_old(old) && *op != BinaryOp::Sub => Some((place, *op, term)),
        _ => None,
    }
}

impl Lowering<'_> {
    /// `None` unless the body of `nest` can run in lanes.
    pub fn lanes_of(&self, nest: &Nest) -> Option<Written> {
        let data = &self.program.data;
        let simple = |stmt: &Stmt| {
            use StmtKind::*;
            matches!(stmt.kind, Declare { init: Init::Scalar(_), .. } | Assign { .. } | Combine(_))
        };
        nest.body.iter().all(simple).then_some(())?;
        let shares = (nest.order == Order::Independent).then(|| sharing::plan(nest, Span::default(), data));
        let shares = shares.flatten().unwrap_or_default();
        let is_cut = |array: &DataId| matches!(shares.get(array), Some(Share::Cut(_)));
        let mut locals = BTreeSet::from([nest.axes[0].index]);
        let (mut stored, mut folded, mut exprs) = (BTreeSet::new(), BTreeSet::new(), Vec::new());
        for stmt in &nest.body {
            let is_shared = |place: &Place| !locals.contains(&place.data) && !is_cut(&place.data);
            let combines = stmt.as_combine().is_some() || as_update(stmt).is_some_and(|(place, ..)| is_shared(place));
            let (place, value) = match &stmt.kind {
                StmtKind::Declare { data, init: Init::Scalar(value) } => {
                    locals.insert(*data);
                    (&Place::from(*data), value)
                }
                StmtKind::Assign { place, value } if !combines => (place, value),
                StmtKind::Combine(combine) if combine.converts(data) => return None,
                _ => as_update(stmt).map(|(place, _, term)| (place, term))?,
            };
            let own: Vec<_> = place.subscripts.iter().chain([value]).cloned().collect();
            (!own.iter().any(|expr| expr.reads(&|read| stored.contains(&read)))).then_some(())?;
            exprs.extend(own);
            if is_cut(&place.data) {
                stored.insert(place.data);
            } else if combines {
                let varies = |subscript: &Expr| subscript.reads(&|read| locals.contains(&read) || is_cut(&read));
                let is_fixed = !locals.contains(&place.data) && !place.subscripts.iter().any(varies);
                (is_fixed && folded.insert(place.data)).then_some(())?;
            } else if !locals.contains(&place.data) {
                return None;
            }
        }
        (!exprs.iter().any(|expr| expr.reads(&|read| folded.contains(&read)))).then_some(Written { stored, folded })
    }

    /// Runs the iterations of `range`, which is not empty.
    pub fn in_lanes(&mut self, nest: &Nest, range: [Value; 2], Written { stored, folded }: &Written) {
        let (lanes, index) = (self.net.block(BlockOp::Range, &range), nest.axes[0].index);
        let (slots, outer) = ([Slot::Data(index), Slot::End(index)], self.net.span);
        let (counters, mut effects) = (self.scope.all(&slots), Vec::new());
        self.scope.set(slots[0], lanes);
        self.lanes_pass = Some(Value::number(Element::Bool, 1));
        for stmt in &nest.body {
            self.net.move_to(stmt.span);
            let effect = match &stmt.kind {
                StmtKind::Assign { place, value } if stored.contains(&place.data) => {
                    Effect::Store(self.spot(place), self.expr(value))
                }
                _ => {
                    let is_outside = |place: &Place| stored.contains(&place.data) || folded.contains(&place.data);
                    let Some((place, op, term)) = as_update(stmt).filter(|(place, ..)| is_outside(place)) else {
                        self.stmt(stmt);
                        continue;
                    };
                    let (spot, value) = (self.spot(place), self.expr(term));
                    match stored.contains(&place.data) {
                        true => Effect::Update(spot, op, term.ty, value),
                        false => Effect::Fold(spot, op, self.net.block(BlockOp::Like, &[lanes, value])),
                    }
                }
            };
            effects.push((stmt.span, effect));
        }
        let passes = self.lanes_pass.take().expect("it was set");
        self.net.span = outer;
        self.fork(passes, |this, passes| {
            if passes {
                effects.iter().for_each(|(span, effect)| this.commit(*span, effect));
                this.net.span = outer;
            } else {
                this.count_cells(nest, range, 1, &nest.body, |_, _| {});
            }
            this.scope.set_all(&slots, &counters);
            Value::Nothing
        });
    }

    fn commit(&mut self, span: Span, effect: &Effect) {
        self.net.move_to(span);
        let (Effect::Store(spot, _) | Effect::Update(spot, ..) | Effect::Fold(spot, ..)) = effect;
        let new = match *effect {
            Effect::Store(_, value) => value,
            Effect::Update(_, op, ty, value) => {
                let old = self.load(spot);
                self.net.binary(op, ty, old, value)
            }
            Effect::Fold(_, op, value) => {
                let old = self.load(spot);
                self.net.block(BlockOp::Fold(op), &[old, value])
            }
        };
        self.store(spot, new);
    }

    /// Notes whether all lanes pass, after those checks that `so_far` stands for.
    pub fn check_lanes(&mut self, so_far: Value, check: Check, operands: [Value; 2]) {
        let passes = self.net.operate(Operator::Check(check), &operands);
        self.lanes_pass = Some(self.net.block(BlockOp::Fold(BinaryOp::And), &[so_far, passes]));
    }
}
