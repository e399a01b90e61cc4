//! Runs a scatter in parallel although its stores may meet. A first nest elects for each cell the last iteration that
//! stores to it, and in a second nest only that iteration does.

use std::collections::HashMap;

use super::Framed;
use crate::analysis::{Footprint, accumulations_in, typical_work, work};
use crate::apt::visit::{Substitution, Uses, each_stmt, replace_stmts};
use crate::apt::*;
use crate::machine::Machine;
use crate::passes::checks::Checks;
use crate::passes::{Unit, dead_code, fallback, forget_origins};

/// On a CPU the election is hardly shared out, so it pays only if the whole nest is this many times the work.
const LEAST_GAIN: i64 = 6;

fn stored(stmt: &Stmt) -> Option<&Place> {
    match &stmt.kind {
        StmtKind::Assign { place, .. } | StmtKind::Copy { to: place, .. } => Some(place),
        _ => None,
    }
}

/// `arrays` are those in which stores may meet. Nothing else keeps the nest in order.
pub fn elect_writers(plain: &Framed, arrays: &[DataId], unit: &mut Unit) -> Option<Block> {
    let (Framed { nest, span, .. }, mut out) = (plain.clone(), Vec::new());
    let footprint = Footprint::of(&nest);
    let mut stores = HashMap::<_, Vec<_>>::new();
    each_stmt(&nest.body, &mut |stmt| {
        stored(stmt).into_iter().for_each(|own| stores.entry(own.data).or_default().push(own.subscripts.len()))
    });
    // Where all subscripts are known, the stores are sure to meet, and most often in a few cells.
    let follows_data = |&array: &DataId| footprint.to(array).any(|own| own.subscripts.iter().any(Option::is_none));
    let has_one_depth = |array: &DataId| stores[array].iter().all(|&depth| depth == stores[array][0] && depth > 0);
    let is_possible = !arrays.is_empty()
        && matches!(unit.options.machine, Machine::Cpu(_) | Machine::Gpu(_))
        && footprint.is_repeatable()
        && arrays.iter().all(|array| follows_data(array) && has_one_depth(array))
        && accumulations_in(&nest.body, &nest.indices(), unit.data).iter().all(|own| !own.is_read);
    if !is_possible {
        return None;
    }
    let mut storing = Nest { order: Order::Independent, ..nest.clone() };
    storing.fix_bounds(unit.data, &mut out);
    let (number, mut elected, mut cells) = (storing.iteration_number(unit.data, span), Vec::new(), Expr::long(0, span));
    let mut winners = HashMap::new();
    for &array in arrays {
        let extents = unit.data.extents(&array.into(), span)[..stores[&array][0]].to_vec();
        cells = cells + extents.iter().cloned().fold(Expr::long(1, span), |cells, extent| cells * extent);
        let winner = unit.data.array("winner", number.ty, extents, Some(number.like(-1)), span, &mut elected);
        winners.insert(array, winner);
    }
    let election = election(&storing, &winners, &number, unit);
    replace_stmts(
        &mut storing.body,
        &mut |stmt, out| match stored(&stmt).filter(|own| winners.contains_key(&own.data)) {
            Some(place) => {
                let winner = unit.data.load(Place::from(winners[&place.data]).at(place.subscripts.clone()), span);
                out.push(Stmt::branch(winner.binary(BinaryOp::Eq, number.clone()), vec![stmt], Vec::new()));
            }
            None => out.push(stmt),
        },
    );
    let pays = match unit.options.machine {
        Machine::Gpu(_) => Expr::boolean(true, span),
        _ if typical_work(&election) * LEAST_GAIN > typical_work(&nest) => return None,
        _ => (cells * LEAST_GAIN).binary(BinaryOp::Le, storing.points() * work(&nest, span)),
    };
    if pays.as_const() == Some(0) {
        return None;
    }
    unit.remark(&nest, "its stores may meet, so it first finds the last iteration that stores to each cell");
    elected.extend(Substitution::renewing(unit.data).copy_of(&[Stmt::nest(election, span)]));
    elected.push(Stmt::nest(storing, span));
    out.push(Stmt::branch(pays, elected, fallback(&nest, span, unit.data)));
    Some(out)
}

/// `nest` with a maximum of `number` in the stead of each contested store. Of its other work only the checks stay.
fn election(nest: &Nest, winners: &HashMap<DataId, DataId>, number: &Expr, unit: &mut Unit) -> Nest {
    let (mut election, shared) = (Nest { origins: Vec::new(), ..nest.clone() }, Uses::of(&nest.body).written);
    replace_stmts(&mut election.body, &mut |stmt, out| {
        let place = stored(&stmt).or(stmt.as_combine().map(|own| &own.places[0]));
        let Some(place) = place.filter(|place| shared.contains(&place.data)) else { return out.push(stmt) };
        let checks = Checks::of_stmt(&stmt);
        let Some(&winner) = winners.get(&place.data) else { return checks.append_to(out, unit.data) };
        let has_other_checks = checks.0.len() > Checks::of(&place.subscripts).0.len();
        if has_other_checks {
            checks.append_to(out, unit.data);
        }
        let cell = Place::from(winner).at(place.subscripts.clone());
        out.push(Stmt::combine(Combine::operation(cell, BinaryOp::Max, number.clone())));
    });
    forget_origins(&mut election.body);
    dead_code::run(&mut election.body, unit);
    election
}
