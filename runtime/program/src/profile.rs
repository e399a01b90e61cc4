//! The table that `--profile` prints.

use std::fmt;
use std::time::Duration;

#[derive(Default)]
pub struct Profile {
    rows: Vec<Row>,
}

struct Row {
    label: String,
    runs: u64,
    time: Duration,
    bytes: u64,
}

impl Profile {
    pub fn record(&mut self, label: &str, time: Duration, bytes: u64) {
        let position = self.rows.iter().rposition(|row| row.label == label).unwrap_or_else(|| {
            self.rows.push(Row { label: label.to_owned(), runs: 0, time: Duration::ZERO, bytes: 0 });
            self.rows.len() - 1
        });
        let row = &mut self.rows[position];
        row.runs += 1;
        row.time += time;
        row.bytes = row.bytes.saturating_add(bytes);
    }
}

/// Nothing, if nothing was recorded.
impl fmt::Display for Profile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.rows.is_empty() {
            writeln!(f, "{:>8} {:>12} {:>9}  pattern", "runs", "total ms", "GB/s")?;
        }
        self.rows.iter().try_for_each(|Row { label, runs, time, bytes }| {
            let rate = *bytes as f64 / time.as_nanos().max(1) as f64;
            writeln!(f, "{runs:>8} {:>12.3} {rate:>9.1}  {label}", time.as_secs_f64() * 1e3)
        })
    }
}
