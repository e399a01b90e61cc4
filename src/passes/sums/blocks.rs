//! Cuts a long `Float` sum into blocks whose totals go into a `Double`. The inner loop stays as fast as it was.

use super::*;
use crate::analysis::accumulations_in;
use crate::machine::Machine;

/// The terms in a block of a loop. Vector lanes take half as many each, since their totals are added up too.
const BLOCK: i64 = 2 * SHORT;

/// On a CPU so many blocks are added up as `Float` first, since to widen all sums of a blocked product takes long.
const GROUP: i64 = 16;

/// Runs once it is known which thread and which lane adds what.
pub fn block(body: &mut Block, unit: &mut Unit) {
    block_sums(body, &[], unit);
}

/// The sums that are `taken` belong to a loop further out.
fn block_sums(body: &mut Block, taken: &[DataId], unit: &mut Unit) {
    for mut stmt in std::mem::take(body) {
        let own = std::slice::from_ref(&stmt);
        let mut sums =
            if stmt.repeats() && !stmt.jumps_out() { accumulations_in(own, &[], unit.data) } else { Vec::new() };
        sums.retain(|sum| {
            let is_long = || terms(own, sum.data()).is_none_or(|terms| terms > SHORT);
            let converts = sum.combiner.accumulators[0].element == Element::Double;
            is_float_sum(sum, unit.data) && sum.is_in_variables() && !sum.is_read && (converts || is_long())
        });
        let sums: Vec<_> = sums.iter().map(Accumulation::data).filter(|sum| !taken.contains(sum)).collect();
        // The sums that are declared inside, before there are blocks among them.
        stmt.blocks_mut().into_iter().for_each(|inner| block_sums(inner, &[taken, &sums].concat(), unit));
        let mut finish = Vec::new();
        if !sums.is_empty() {
            let mut pairs = Vec::new();
            for sum in sums {
                let (wide, rounding) = wide_copy(sum, stmt.span, unit.data, body);
                pairs.push((sum, wide));
                finish.push(rounding);
            }
            // A net halves the range of a nest, and would not do so for a loop over blocks.
            if !matches!(unit.options.machine, Machine::InteractionNet) {
                let is_on_cpu = matches!(unit.options.machine, Machine::Cpu(_));
                each_stmt_mut(std::slice::from_mut(&mut stmt), &mut |inner| split(inner, &pairs, is_on_cpu, unit.data));
            }
            pairs.into_iter().for_each(|(sum, wide)| redirect(&mut stmt, sum, |_| wide.into()));
        }
        body.push(stmt);
        body.append(&mut finish);
    }
}

/// If `stmt` is an innermost loop over terms of these sums, makes it one over blocks. Each sum comes with its `Double`.
fn split(stmt: &mut Stmt, sums: &[(DataId, DataId)], is_on_cpu: bool, data: &mut DataTable) {
    let Some(nest) = stmt.as_nest().filter(|nest| nest.axes.len() == 1 && nest.schedule.threads == Threads::One) else {
        return;
    };
    let is_wide = |sum| {
        nest.body.iter().any(|stmt| {
            stmt.any(&|own| own.as_combine().is_some_and(|own| own.places[0].data == sum && own.converts(data)))
        })
    };
    let counted = sums.iter().filter_map(|&(sum, wide)| Some((sum, wide, terms(&nest.body, sum)?)));
    let sums: Vec<_> = counted.filter(|&(sum, _, terms)| (1..=SHORT / 4).contains(&terms) && !is_wide(sum)).collect();
    let Some(most) = sums.iter().map(|&(.., terms)| terms).max().filter(|_| !nest.body.iter().any(Stmt::jumps_out))
    else {
        return;
    };
    let size = if nest.schedule.lanes == 0 { BLOCK / most } else { SHORT / most * i64::from(nest.schedule.lanes) };
    if nest.axes[0].width().as_integer().is_some_and(|width| width <= SHORT / 4) {
        return;
    }
    let (mut nest, span, mut out) = (nest.clone(), stmt.span, Vec::new());
    nest.fix_bounds(data, &mut out);
    let pairs: Vec<_> = sums.into_iter().map(|(sum, wide, _)| (sum, wide)).collect();
    if nest.schedule.lanes == 0 && is_on_cpu {
        let same: Vec<_> = pairs.iter().map(|&(sum, _)| (sum, sum)).collect();
        nest = in_blocks(nest, size, &same, span, data);
        out.push(Stmt::nest(in_blocks(nest, GROUP, &pairs, span, data), span));
    } else {
        out.push(Stmt::nest(in_blocks(nest, size, &pairs, span, data), span));
    }
    *stmt = Stmt::new(StmtKind::Inlined(out), span);
}

/// A loop over pieces of `nest`. What a piece adds to the first of a pair is added up apart, and then to the second.
fn in_blocks(mut nest: Nest, size: i64, pairs: &[(DataId, DataId)], span: Span, data: &mut DataTable) -> Nest {
    let (index, blocks) = (data.scalar("block", Element::Long, span), nest.axes[0].width().pieces(size));
    let (mut round, mut totals) = (Vec::new(), Vec::new());
    let first = data.bind("first", nest.axes[0].start.clone() + data.load(index, span) * size, &mut round);
    nest.axes[0].restrict(first, Expr::long(size, span));
    for &(sum, total) in pairs {
        let zero = Expr::constant(Element::Float, value::neutral(BinaryOp::Add, Element::Float), span);
        let part = data.variable("part", zero, &mut round);
        visit::Substitution::renaming(sum, part).block(&mut nest.body);
        let term = data.load(part, span).cast(data[total].element);
        totals.push(Stmt::combine(Combine::operation(total, BinaryOp::Add, term)));
    }
    round.push(Stmt::nest(nest, span));
    round.append(&mut totals);
    Nest::counted(index, Expr::long(0, span), blocks, round)
}
