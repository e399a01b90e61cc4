//! Telling whether one row names the columns below it or is the first row of data.

use super::cell::Cell;
use super::rows::Row;
use super::sample::{column, holds_numbers};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Header,
    Data,
    /// It could be either.
    Unclear,
}

/// A header has a label above numbers. Where it also has numbers of its own, they must look like names.
pub fn role(row: &Row, below: &[Row]) -> Role {
    let positions = |test: fn(&Cell) -> bool| (0..row.cells.len()).filter(move |&index| test(&row.cells[index]));
    let (labels, numbers): (Vec<_>, Vec<_>) =
        (positions(|cell| cell.is_label()).collect(), positions(|cell| cell.is_number()).collect());
    let values = |index| column(below, index).filter(|cell| !cell.is_missing());
    if below.is_empty() {
        return Role::Data;
    }
    if numbers.is_empty() {
        let is_above_numbers = |&index: &usize| values(index).any(Cell::is_number) || values(index).next().is_none();
        return if labels.iter().any(is_above_numbers) { Role::Header } else { Role::Data };
    }

    let names: Vec<_> = numbers.iter().map(|&index| row.cells[index].natural()).collect();
    let under_numbers = || numbers.iter().flat_map(|&index| values(index));
    let has_only_numbers = |&&index: &&usize| values(index).next().is_some() && values(index).all(Cell::is_number);
    let misfits = labels.iter().filter(has_only_numbers).count();
    if misfits > 0 {
        let are_names = misfits > numbers.len() || are_years(&names) || (names.len() > 1 && are_positions(&names));
        return if are_names { Role::Header } else { Role::Unclear };
    }
    if numbers.iter().all(|&index| row.cells[index].is_quoted) && under_numbers().all(|cell| !cell.is_quoted) {
        return if under_numbers().next().is_some() { Role::Header } else { Role::Data };
    }

    let stand_out_as_years = are_years(&names) && !under_numbers().any(|cell| is_year(cell.natural()));
    if row.cells[0].is_blank() && numbers.len() + 1 == row.filled() && (stand_out_as_years || are_positions(&names)) {
        let counts = column(below, 0).zip(0..).all(|(cell, position)| cell.natural() == Some(position));
        return if counts || !holds_numbers(below, 0) { Role::Header } else { Role::Unclear };
    }
    let stand_out_as_positions = are_positions(&names) && under_numbers().all(|cell| cell.natural().is_none());
    let has_fractions = under_numbers().any(|cell| cell.text.contains(['.', ',']));
    let is_unclear = match (labels.len(), numbers.len()) {
        (0, 1) => stand_out_as_positions && has_fractions,
        (_, 1) => stand_out_as_years,
        (1.., 3..) if stand_out_as_years => return Role::Header,
        _ => stand_out_as_years || (stand_out_as_positions && has_fractions),
    };
    if is_unclear { Role::Unclear } else { Role::Data }
}

/// As pandas names the columns of a frame that was made from an array.
pub fn are_positions(names: &[Option<usize>]) -> bool {
    names.iter().zip(0..).all(|(&name, position)| name == Some(position))
}

pub fn are_years(names: &[Option<usize>]) -> bool {
    names.iter().all(|&name| is_year(name)) && names.is_sorted_by(|earlier, later| earlier < later)
}

fn is_year(name: Option<usize>) -> bool {
    name.is_some_and(|name| (1900..=2100).contains(&name))
}
