//! Fuses a filter into the reductions that use it. `sum(x[x > 0])` then tests each cell in parallel, and no list of the
//! cells that pass is made.

use super::Unit;
use super::storage::{Lifetime, lifetimes};
use crate::apt::visit::{self, EachExpr, MapExpr, Rewriter, Substitution, Uses, Visitor};
use crate::apt::*;

/// Each tests the cells again.
const MOST_CONSUMERS: usize = 3;

/// A nest that appends to a list wherever a condition holds.
struct Filter<'a> {
    nest: &'a Nest,
    /// The declarations before the test.
    names: &'a [Stmt],
    condition: &'a Expr,
    count: DataId,
    /// What an entry holds, by its subscripts after the first.
    fields: Vec<(&'a [Expr], &'a Expr)>,
}

pub fn run(body: &mut Block, unit: &mut Unit) {
    visit::each_block_mut(body, &mut |block| {
        if block.iter().filter_map(Stmt::as_nest).any(|nest| !nest.is_parallel()) {
            lifetimes(block).iter().for_each(|list| _ = fuse(list, block, unit));
        }
    });
}

impl<'a> Filter<'a> {
    fn of(stmt: &'a Stmt, list: DataId, data: &DataTable) -> Option<Self> {
        let nest = stmt.as_nest().filter(|nest| !nest.is_parallel() && !visit::can_fault(stmt))?;
        let (test, names) = nest.body.split_last()?;
        let StmtKind::Branch(cases) = &test.kind else { return None };
        let [BranchCase { condition: Some(condition), body }] = &cases[..] else { return None };
        let (Stmt { kind: StmtKind::Assign { place, value }, span }, stores) = body.split_last()? else { return None };
        let count = place.whole().filter(|&own| data[own].element == Element::Long)?;
        let field = |store: &'a Stmt| match &store.kind {
            StmtKind::Assign { place: Place { data, subscripts }, value } if *data == list => {
                let (entry, rest) = subscripts.split_first()?;
                let is_plain = rest.iter().all(|own| own.as_const().is_some());
                (entry.unchecked().as_variable() == Some(count) && is_plain).then_some((rest, value))
            }
            _ => None,
        };
        let fields: Vec<_> = stores.iter().map(field).collect::<Option<_>>()?;
        let name = |stmt: &'a Stmt| {
            if let StmtKind::Declare { init: Init::Scalar(own), .. } = &stmt.kind { Some(own) } else { None }
        };
        let values = names.iter().map(name).collect::<Option<Vec<_>>>()?.into_iter();
        let bounds = nest.axes.iter().flat_map(|axis| [&axis.start, &axis.end]);
        let mut values = values.chain([condition]).chain(fields.iter().map(|own| own.1)).chain(bounds);
        let is_cheap = |own: &Expr| !own.is_costly() && !own.reads(&|data| data == count || data == list);
        (Linear::difference(value, &data.load(count, *span)) == Some(1) && values.all(is_cheap)).then_some(Self {
            nest,
            names,
            condition,
            count,
            fields,
        })
    }

    /// Runs `body` at the points that pass.
    fn around(&self, body: Block, origins: Vec<Origin>) -> Nest {
        let body = [self.names, &[Stmt::branch(self.condition.clone(), body, Vec::new())]].concat();
        Nest::new(self.nest.axes.clone(), body, Order::Independent, origins)
    }

    /// A reduction over the entries of `list`, as one over the points that pass.
    fn consumer(&self, nest: &Nest, list: DataId, lengths: &[DataId]) -> Option<Nest> {
        let [Axis { index, start, end }] = &nest.axes[..] else { return None };
        let mut body = nest.body.clone();
        MapExpr(|expr: Expr| match &expr.kind {
            ExprKind::Load(Place { data, subscripts })
                if *data == list && subscripts[0].as_variable() == Some(*index) =>
            {
                self.fields.iter().rfind(|own| *own.0 == subscripts[1..]).map_or(expr.clone(), |own| own.1.clone())
            }
            _ => expr,
        })
        .block(&mut body);
        let (uses, mut is_pinned) = (Uses::of(&body), false);
        EachExpr(|expr: &Expr| is_pinned |= expr.is_pinned()).block(&body);
        let is_whole = start.as_integer() == Some(0) && end.as_variable().is_some_and(|own| lengths.contains(&own));
        let stores =
            |stmt: &Stmt| matches!(&stmt.kind, StmtKind::Assign { place, .. } if uses.written.contains(&place.data));
        let is_reduction = nest.order == Order::Independent && !body.iter().any(|stmt| stmt.any(&stores));
        let is_free = !uses.touches(list) && !uses.touches(*index) && !is_pinned;
        (is_whole && is_reduction && is_free).then(|| self.around(body, nest.origins.clone()))
    }
}

fn fuse(list: &Lifetime, block: &mut Block, unit: &mut Unit) -> Option<()> {
    let (&first, consumers) =
        list.users.split_first().filter(|(_, rest)| (1..=MOST_CONSUMERS).contains(&rest.len()))?;
    let (filter, span) = (Filter::of(&block[first], list.array, unit.data)?, block[first].span);
    let sets_count =
        |stmt: &&Stmt| Uses::of_stmt(stmt).written.contains(&filter.count) || stmt.declared() == Some(filter.count);
    let zero = Init::Scalar(Expr::long(0, span));
    let is_from_zero =
        matches!(&block[..first].iter().rfind(sets_count)?.kind, StmtKind::Declare { init, .. } if *init == zero);
    let later = &block[first + 1..=*consumers.last()?];
    let changed = visit::assigned(later);
    if !is_from_zero || Uses::of_stmt(&block[first]).all.iter().any(|own| changed.contains(own)) {
        return None;
    }
    let names_count = |stmt: &Stmt| match &stmt.kind {
        StmtKind::Declare { data, init: Init::Scalar(value) } if value.as_variable() == Some(filter.count) => {
            Some(*data)
        }
        _ => None,
    };
    let lengths = later.iter().filter_map(names_count).filter(|own| !changed.contains(own)).chain([filter.count]);
    let lengths: Vec<_> = lengths.collect();
    let fused = consumers.iter().map(|&at| Some((at, filter.consumer(block[at].as_nest()?, list.array, &lengths)?)));
    let mut fused: Vec<_> = fused.collect::<Option<_>>()?;
    let tally = Stmt::combine(Combine::operation(filter.count, BinaryOp::Add, Expr::long(1, span)));
    fused.push((first, filter.around(vec![tally], filter.nest.origins.clone())));
    unit.remark(filter.nest, "makes no list, since what uses it only reduces it");
    for (position, nest) in fused {
        let stmt = Stmt::nest(nest, block[position].span);
        block[position] = Substitution::renewing(unit.data).copy_of(&[stmt]).remove(0);
    }
    Some(())
}
