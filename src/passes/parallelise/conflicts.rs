//! For `aptc explain`, names two accesses that keep a nest in order.

use std::collections::BTreeSet;
use std::iter::once;

use crate::analysis::{Footprint, Reference};
use crate::apt::visit::{Access, Visitor};
use crate::apt::*;
use crate::passes::Unit;
use crate::source::Span;

/// So many pairs of references are tried for each array.
const MOST_PAIRS: usize = 64;

/// `shared` holds the variables and arrays in which iterations may meet.
pub fn describe(nest: &Nest, footprint: &Footprint, shared: &BTreeSet<DataId>, unit: &Unit) -> Option<String> {
    match shared.iter().find(|&&own| !unit.data[own].is_array()) {
        Some(&variable) => Some(in_variable(nest, variable, unit)),
        None => {
            let pair = |reads| shared.iter().find_map(|&array| in_array(footprint, array, reads, unit));
            pair(true)
                .or_else(|| pair(false))
                .or_else(|| Some(format!("iterations may meet in `{}`", unit.data[*shared.first()?].name)))
        }
    }
}

/// A write and a read, or with `reads` false two writes.
fn in_array(footprint: &Footprint, array: DataId, reads: bool, unit: &Unit) -> Option<String> {
    let others = || footprint.to(array).filter(move |own| (own.access != Access::Write) == reads);
    let pairs = footprint.to(array).filter(|own| own.writes()).flat_map(|write| others().map(move |own| (write, own)));
    let (write, other) = pairs.take(MOST_PAIRS).find(|&(write, other)| footprint.may_meet(once(write), once(other)))?;
    let cite = |own: &Reference, is_load: bool| {
        let name = &unit.data[array].name;
        format!(
            "`{}` (line {})",
            spelling(own.own_span, is_load, unit).unwrap_or(name),
            unit.sources.line(own.own_span)
        )
    };
    let (write, other) = (cite(write, false), cite(other, !other.writes()));
    let (name, verb) = (&unit.data[array].name, if reads { "reads" } else { "writes" });
    Some(format!("{write} may write a cell of `{name}` that {other} {verb} in another iteration"))
}

/// The name and the subscripts with which the source at `span` begins, if that is a load or else a store.
fn spelling<'a>(span: Span, is_load: bool, unit: &Unit<'a>) -> Option<&'a str> {
    let text = unit.sources.text(span.file).get(span.range())?;
    let mut depth = 0;
    let is_past = |letter: char| {
        depth += i32::from(letter == '[') - i32::from(letter == ']');
        depth == 0 && letter != ']' && letter != '_' && !letter.is_alphanumeric()
    };
    let (place, rest) = text.split_at(text.find(is_past).unwrap_or(text.len()));
    let assigns = rest.trim_start().trim_start_matches(['+', '-', '*', '/', '%']).starts_with('=');
    (place.ends_with(']') && !place.contains('\n') && if is_load { rest.is_empty() } else { assigns }).then_some(place)
}

fn in_variable(nest: &Nest, variable: DataId, unit: &Unit) -> String {
    /// The first statements that write the variable and that read it.
    struct Finder {
        variable: DataId,
        current: Span,
        found: [Option<Span>; 2],
    }
    impl Visitor for Finder {
        fn stmt(&mut self, stmt: &Stmt) {
            let outer = std::mem::replace(&mut self.current, stmt.span);
            self.walk_stmt(stmt);
            self.current = outer;
        }

        fn data(&mut self, &data: &DataId, access: Option<Access>) {
            for (found, other) in self.found.iter_mut().zip([Access::Read, Access::Write]) {
                if data == self.variable && access.is_some_and(|access| access != other) {
                    found.get_or_insert(self.current);
                }
            }
        }
    }
    let mut finder = Finder { variable, current: Span::default(), found: [None; 2] };
    finder.block(&nest.body);
    let [write, read] = finder.found.map(|span| span.map(|span| unit.sources.line(span)));
    let (name, write) = (&unit.data[variable].name, write.expect("the variable is written"));
    match read {
        Some(read) => format!("line {write} writes `{name}`, and line {read} reads it in another iteration"),
        None => format!("line {write} writes `{name}` in several iterations"),
    }
}
