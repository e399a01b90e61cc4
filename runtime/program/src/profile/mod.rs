//! The table that `--profile` prints.

mod peaks;

use std::fmt;
use std::time::Duration;

pub use self::peaks::Peaks;

#[derive(Default)]
pub struct Profile {
    rows: Vec<Row>,
    /// Only compiled code for the CPU is held against them.
    pub peaks: Option<Peaks>,
}

#[derive(Default)]
struct Row {
    label: String,
    runs: u64,
    time: Duration,
    bytes: u64,
    /// On reals. `None` if they have not been counted.
    operations: Option<u64>,
    is_single_precision: bool,
}

impl Profile {
    fn row(&mut self, label: &str) -> &mut Row {
        let position = self.rows.iter().rposition(|row| row.label == label).unwrap_or_else(|| {
            self.rows.push(Row { label: label.to_owned(), ..Row::default() });
            self.rows.len() - 1
        });
        &mut self.rows[position]
    }

    pub fn record(&mut self, label: &str, time: Duration, bytes: u64) {
        let row = self.row(label);
        row.runs += 1;
        row.time += time;
        row.bytes = row.bytes.saturating_add(bytes);
    }

    pub fn count(&mut self, label: &str, operations: u64, is_single_precision: bool) {
        let row = self.row(label);
        row.operations = Some(row.operations.unwrap_or(0).saturating_add(operations));
        row.is_single_precision = is_single_precision;
    }

    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }
}

/// Nothing, if nothing was recorded.
impl fmt::Display for Profile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_empty() {
            return Ok(());
        }
        write!(f, "{:>8} {:>12} {:>9}", "runs", "total ms", "GB/s")?;
        if self.peaks.is_some() {
            write!(f, " {:>8} {:>9} {:>8}", "of peak", "GFLOP/s", "of peak")?;
        }
        writeln!(f, "  pattern")?;
        for &Row { ref label, runs, time, bytes, operations, is_single_precision } in &self.rows {
            let rate = |count: u64| count as f64 / time.as_nanos().max(1) as f64;
            write!(f, "{runs:>8} {:>12.3} {:>9.1}", time.as_secs_f64() * 1e3, rate(bytes))?;
            if let Some(peaks) = &self.peaks {
                let share = |count: Option<u64>, peak: Option<f64>| {
                    count
                        .zip(peak)
                        .map_or("-".to_owned(), |(count, peak)| format!("{:.0}%", 100.0 * rate(count) / peak))
                };
                let speed = operations.map_or("-".to_owned(), |count| format!("{:.1}", rate(count)));
                let arithmetic = share(operations, Some(peaks.arithmetic(is_single_precision)));
                write!(f, " {:>8} {speed:>9} {arithmetic:>8}", share(Some(bytes), peaks.bandwidth))?;
            }
            writeln!(f, "  {label}")?;
        }
        self.peaks.iter().try_for_each(|peaks| writeln!(f, "{peaks}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shares_are_of_the_peak_for_the_precision() {
        let peaks = Peaks { threads: 2, bandwidth: Some(20.0), double_precision: 50.0 };
        let mut profile = Profile { peaks: Some(peaks), ..Profile::default() };
        for label in ["single", "double", "integers"] {
            profile.record(label, Duration::from_secs(2), 10_000_000_000);
        }
        profile.count("single", 20_000_000_000, true);
        profile.count("double", 20_000_000_000, false);
        let table = profile.to_string();
        let rows: Vec<_> = table.lines().map(|row| row.split_whitespace().collect::<Vec<_>>().join(" ")).collect();
        assert_eq!(
            rows[1..],
            [
                "1 2000.000 5.0 25% 10.0 10% single",
                "1 2000.000 5.0 25% 10.0 20% double",
                "1 2000.000 5.0 25% - - integers",
                "peaks measured on 2 threads: 20.0 GB/s of memory, 50.0 GFLOP/s in Double, 100.0 in Float",
            ]
        );
    }
}
