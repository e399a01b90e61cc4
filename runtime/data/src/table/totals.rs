//! Noticing the row of totals that a spreadsheet has below its data. Picked columns would take it for one more row.

use super::rows::Row;
use crate::error::Fault;

const LABELS: [&str; 4] = ["total", "totals", "grand total", "sum"];

#[derive(Default)]
pub struct Totals {
    /// How many rows have had such a label. If several have, it is a category like any other.
    count: usize,
    /// The line of the latest row, if it has one.
    last: Option<usize>,
}

impl Totals {
    #[inline]
    pub fn note(&mut self, row: &Row) {
        let label = row.cells[0].text.trim_ascii().trim_end_matches(':');
        self.last = LABELS.iter().any(|own| own.eq_ignore_ascii_case(label)).then_some(row.line);
        self.count += usize::from(self.last.is_some());
    }

    /// After the last row.
    pub fn check(self) -> Result<(), Fault> {
        let Some(line) = self.last.filter(|_| self.count == 1) else { return Ok(()) };
        let fix = "remove it or start it with `# `; if it is data, give it another label";
        Err(Fault::new("the last row is labelled as a total", fix).at_line(line))
    }
}
