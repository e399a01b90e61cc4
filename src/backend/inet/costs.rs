//! Interactions by line of source. An interaction is charged to the line that built the node which consumes a value.

use std::collections::BTreeMap;
use std::fmt::Write as _;

use aptc_inet::{DefinitionId, Outcome};

use crate::source::{Sources, Span};

/// The interactions that one copy of a definition brings about. Routines that lines share have no span.
pub type Charges = Vec<(Option<Span>, u64)>;

#[derive(Default)]
pub struct Costs(pub Vec<(DefinitionId, Charges)>);

impl Costs {
    /// What each line costs if every definition is copied once.
    pub fn explain(&self, sources: &Sources) -> String {
        format!("Interactions for one pass through all branches of a line:\n{}", self.table(sources, |_| 1).0)
    }

    /// `outcome` is of a run that copied every definition as a block.
    pub fn profile(&self, sources: &Sources, outcome: &Outcome) -> String {
        let (table, charged) = self.table(sources, |id| outcome.copies[id.0 as usize]);
        let (total, others) = (outcome.interactions, outcome.interactions as i64 - charged as i64);
        format!(
            "Interactions by line:\n{table}{others:>14}  in shared routines, and on whole tuples\n{total:>14}  in all\n"
        )
    }

    /// Also gives the sum.
    fn table(&self, sources: &Sources, copies: impl Fn(DefinitionId) -> u64) -> (String, u64) {
        let (mut lines, mut text) = (BTreeMap::<_, u64>::new(), String::new());
        for (id, charges) in &self.0 {
            for (span, count) in charges.iter().filter_map(|&(span, count)| Some((span?, count * copies(*id)))) {
                *lines.entry((span.file, sources.line(span))).or_default() += count;
            }
        }
        for (&(file, line), count) in lines.iter().filter(|(_, count)| **count > 0) {
            let quoted = sources.line_text(sources.line_start(file, line));
            let _ = writeln!(text, "{count:>14}  {}:{line}: {quoted:.80}", sources.name(file));
        }
        (text, lines.values().sum())
    }
}
