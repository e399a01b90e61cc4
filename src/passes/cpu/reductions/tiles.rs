//! A task takes a tile of the last axis through each of its loops, a piece at a time. The variables that live from one
//! piece to the next become arrays over the tile.

use super::*;
use crate::passes::builder::range_of;

/// A task has at least this many rounds, and there are at least as many tasks if it can.
const ROUNDS_PER_TASK: i64 = 1 << 15;
const TASKS: i64 = 8;
const WIDEST_ROW: i64 = 2048;
const MOST_SHARING: i64 = 64;

pub fn tile(nest: &Nest, walks: &[Option<Walk>], is_shared: bool, builder: &mut Builder) -> Block {
    let (mut out, mut body) = (Vec::new(), Vec::new());
    let (last, outer) = nest.axes.split_last().expect("a nest has an axis");
    let loops = || nest.body.iter().zip(walks).filter_map(|(stmt, walk)| Some((stmt, (*walk)?)));
    let rounds = loops().filter_map(|(stmt, _)| stmt.as_nest()).map(|own| own.axes[0].width()).reduce(Expr::max);
    let (step, widest) = if walks.contains(&Some(Walk::Columns)) { (64, WIDEST_ROW) } else { (1, MOST_SHARING) };
    let size = if is_shared { nest.points() / TASKS } else { builder.long(widest) };
    let size = size.max(builder.long(ROUNDS_PER_TASK) / rounds.expect("a loop gains").at_least(1));
    let size = builder.bind("size", size.min(last.width()).at_most(widest).at_least(1).pieces(step) * step, &mut out);
    let (tiles, tile) = builder.pieces("tile", &range_of(last), size.clone(), &mut body);

    let uses: Vec<_> = nest.body.iter().map(Uses::of_stmt).collect();
    let sums: Vec<_> = loops().flat_map(|(stmt, _)| float_sums(stmt, builder.data)).collect();
    let (offset, mut cells) = (builder.load(last.index) - tile[0].clone(), Vec::new());
    for (position, variable) in nest.body.iter().enumerate().filter_map(|(at, stmt)| Some((at, stmt.declared()?))) {
        let next_loop = walks[position..].iter().position(Option::is_some);
        if next_loop.is_some_and(|next| uses[position + next..].iter().any(|own| own.all.contains(&variable))) {
            let element = if sums.contains(&variable) { Element::Double } else { builder.data[variable].element };
            let array = builder.array(&builder.data[variable].name.clone(), element, vec![size.clone()], &mut body);
            cells.push((variable, array.at([offset.clone()])));
        }
    }
    let used = |uses: &Uses| Vec::from_iter(cells.iter().filter(|(own, _)| uses.all.contains(own)).cloned());
    let positions: Vec<_> = (0..walks.len()).collect();
    for run in positions.chunk_by(|&first, &second| walks[first].is_none() && walks[second].is_none()) {
        let stmts = &nest.body[run[0]..=run[run.len() - 1]];
        let stmt = match walks[run[0]].zip(stmts[0].as_nest()) {
            Some((walk, inner)) => {
                let size = builder.long(if walk == Walk::Columns { ROWS } else { TERMS });
                builder.each_piece("piece", &range_of(&inner.axes[0]), size, |builder, _, piece, out| {
                    let body = piece_of(&stmts[0], walk, piece, &used(&uses[run[0]]), builder);
                    out.push(match walk {
                        Walk::Columns => builder.independent(last.index, tile.clone(), body),
                        Walk::Stream => builder.counted(last.index, tile.clone(), body),
                    });
                })
            }
            None => {
                let own = Uses::of(stmts);
                let load = |(variable, cell): (DataId, Place)| {
                    Stmt::declare(variable, builder.load(cell).cast(builder.data[variable].element))
                };
                let changed = cells
                    .iter()
                    .filter(|(variable, _)| own.written.contains(variable) || own.declared.contains(variable));
                let store = |(variable, cell): &(DataId, Place)| {
                    Stmt::assign(cell.clone(), builder.load(*variable).cast(builder.data[cell.data].element))
                };
                let body = used(&own).into_iter().map(load).chain(stmts.iter().cloned()).chain(changed.map(store));
                builder.independent(last.index, tile.clone(), body.collect())
            }
        };
        body.push(builder.renewed(stmt));
    }
    let plan = Plan { split: vec![widest], ..Plan::default() };
    out.push(builder.tasks([outer, &[tiles]].concat(), body, nest.origins.clone(), plan, is_shared));
    out
}
