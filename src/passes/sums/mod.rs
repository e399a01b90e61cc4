//! Keeps long sums of `Float` accurate. Each addition loses up to 2^-24 of the sum, so no term goes through more
//! than about 150 additions before a `Double` takes over. That bounds the relative error of positive terms by 1e-5.

mod blocks;
mod histograms;

pub use self::blocks::block;
use super::Unit;
use crate::analysis::{Accumulation, accumulations};
use crate::apt::visit::{MapExpr, Rewriter, each_stmt_mut};
use crate::apt::*;
use crate::source::Span;

/// A sum of up to this many terms stays a `Float`.
const SHORT: i64 = 64;

/// Gives `Double` accumulators to scans, to histograms and to sums of `Double` terms. The plain sums wait for
/// [`block`], since their type decides how many lanes a nest gets.
pub fn widen(body: &mut Block, unit: &mut Unit) {
    widen_in(body, unit.data);
}

fn widen_in(block: &mut Block, data: &mut DataTable) {
    for mut stmt in std::mem::take(block) {
        let pattern = stmt.as_nest().filter(|nest| nest.order != Order::Loop);
        let needs_width = |own: &Accumulation| {
            let is_long = || terms(std::slice::from_ref(&stmt), own.data()).is_none_or(|terms| terms > SHORT);
            let converts = own.combiner.accumulators[0].element == Element::Double;
            is_float_sum(own, data) && (converts || (own.is_read || !own.is_in_variables()) && is_long())
        };
        let found = pattern.and_then(|nest| accumulations(nest, data).into_iter().find(needs_width));
        let mut widened = match found {
            Some(sum) if sum.is_in_variables() => with_wide_variable(stmt, sum.data(), data),
            Some(sum) => histograms::widen(stmt, sum.data(), data),
            None => {
                stmt.blocks_mut().into_iter().for_each(|inner| widen_in(inner, data));
                match stmt.kind {
                    StmtKind::Combine(combine) if combine.converts(data) => combine.append_assignments(data, block),
                    _ => block.push(stmt),
                }
                continue;
            }
        };
        widen_in(&mut widened, data);
        block.append(&mut widened);
    }
}

fn is_float_sum(accumulation: &Accumulation, data: &DataTable) -> bool {
    accumulation.combiner.is_real_sum() && data[accumulation.data()].element == Element::Float
}

/// How many terms one lane or thread adds to `sum` in `block` at most, if that is known.
fn terms(block: &[Stmt], sum: DataId) -> Option<i64> {
    block.iter().try_fold(0i64, |total, stmt| {
        let own = i64::from(stmt.as_combine().is_some_and(|combine| combine.places[0].data == sum));
        let inner = stmt.blocks().into_iter().try_fold(own, |total, inner| total.checked_add(terms(inner, sum)?))?;
        let rounds = match stmt.as_nest() {
            _ if inner == 0 || !stmt.repeats() => 1,
            Some(Nest { schedule: Schedule { threads: Threads::Among(_), .. }, axes, .. }) => {
                axes[0].width().pieces(Team::Warp.threads().into()).as_integer()?
            }
            nest => nest?.points().as_integer()?,
        };
        total.checked_add(inner.checked_mul(rounds)?)
    })
}

/// Makes each term of `sum` a `Double`, and adds it to the place that `wide` gives for the old one.
fn redirect(stmt: &mut Stmt, sum: DataId, mut wide: impl FnMut(Place) -> Place) {
    each_stmt_mut(std::slice::from_mut(stmt), &mut |stmt| match &mut stmt.kind {
        StmtKind::Combine(own) if own.places[0].data == sum => {
            *own = Combine::operation(
                wide(own.places.remove(0)),
                BinaryOp::Add,
                own.values.remove(0).cast(Element::Double),
            )
        }
        _ => {}
    });
}

/// A `Double` that starts as `sum`, and the statement that rounds it back.
fn wide_copy(sum: DataId, span: Span, data: &mut DataTable, out: &mut Block) -> (DataId, Stmt) {
    let wide = data.variable(&data[sum].name.clone(), data.load(sum, span).cast(Element::Double), out);
    (wide, Stmt::assign(sum, data.load(wide, span).cast(Element::Float)))
}

fn with_wide_variable(mut stmt: Stmt, sum: DataId, data: &mut DataTable) -> Block {
    let mut out = Vec::new();
    let (wide, finish) = wide_copy(sum, stmt.span, data, &mut out);
    redirect(&mut stmt, sum, |_| wide.into());
    let read =
        |expr: Expr| if expr.as_variable() == Some(sum) { data.load(wide, expr.span).cast(expr.ty) } else { expr };
    MapExpr(read).stmt(&mut stmt);
    out.extend([stmt, finish]);
    out
}
