//! Scalar replacement: cells that all iterations use, such as a sum in `o[0]` beside a count in `o[1]`, become
//! variables for the length of the nest.

use std::collections::BTreeMap;

use super::Framed;
use crate::apt::visit::{Access, EachPlace, Rewriter, Uses, Visitor, each_stmt};
use crate::apt::*;

const MOST_CELLS: usize = 32;

/// `is_private` tells whether the thread that runs the nest may touch cells of an array that the nest does not.
pub fn promote(plain: &Framed, is_private: impl Fn(DataId) -> bool, data: &mut DataTable) -> Option<Framed> {
    let inside = Uses::of_iteration(&plain.nest);
    let candidates = inside.written.iter().filter(|&&array| data[array].is_array() && is_private(array));
    let mut arrays: BTreeMap<_, Vec<Place>> = candidates.map(|&array| (array, Vec::new())).collect();
    EachPlace(|place: &Place, _| {
        let Some(cells) = arrays.get_mut(&place.data).filter(|cells| !cells.contains(place)) else { return };
        let is_fixed = data.shape_of(place).is_empty() && place.subscripts.iter().all(|own| inside.is_invariant(own));
        if is_fixed && cells.len() < MOST_CELLS && cells.iter().all(|other| are_apart(place, other)) {
            cells.push(place.clone());
        } else {
            arrays.remove(&place.data);
        }
    })
    .block(&plain.nest.body);
    // A `Combine` into one cell is a reduction as it is, and a GPU leaves its result on the device.
    each_stmt(&plain.nest.body, &mut |stmt| {
        let combined = stmt.as_combine().map(|own| own.places[0].data);
        combined
            .filter(|array| arrays.get(array).is_some_and(|cells| cells.len() == 1))
            .map(|array| arrays.remove(&array));
    });
    arrays.retain(|_, cells| !cells.is_empty());
    let is_one_point = plain.nest.points().as_integer().is_some_and(|points| points <= 1);
    if arrays.is_empty() || is_one_point {
        return None;
    }
    let mut framed = plain.clone();
    let mut to_variables = ToVariables(Vec::new());
    for cell in arrays.into_values().flatten() {
        let name = data[cell.data].name.clone();
        let variable = data.variable(&name, data.load(cell.clone(), plain.span), &mut framed.before);
        framed.after.push(Stmt::assign(cell.clone(), data.load(variable, plain.span)));
        to_variables.0.push((cell, variable));
    }
    to_variables.block(&mut framed.nest.body);
    Some(framed)
}

fn are_apart(first: &Place, second: &Place) -> bool {
    first.subscripts.iter().zip(&second.subscripts).any(|(a, b)| Linear::difference(a, b).is_some_and(|gap| gap != 0))
}

struct ToVariables(Vec<(Place, DataId)>);

impl Rewriter for ToVariables {
    fn place(&mut self, place: &mut Place, access: Access) {
        self.walk_place(place, access);
        if let Some(&(_, variable)) = self.0.iter().find(|(cell, _)| cell == place) {
            *place = variable.into();
        }
    }
}
