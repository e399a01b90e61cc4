//! What a run of random programs has covered, so that a hollow one shows.

use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use crate::generator::Size;
use crate::support::process::Cost;
use crate::targets::{Run, Verdict};

#[derive(Default)]
pub struct Counts {
    pub same: usize,
    /// Of those.
    pub faulted: usize,
    pub refused: usize,
    pub overflowed: usize,
    pub differed: usize,
}

#[derive(Default)]
pub struct Report {
    pub programs: usize,
    pub targets: BTreeMap<&'static str, Counts>,
    /// For a target and a pass, the programs that the pass changed.
    pub passes: BTreeMap<(&'static str, String), usize>,
    /// For a target and a size of program, what each run cost.
    costs: BTreeMap<(&'static str, Size), Vec<Cost>>,
    pub failures: Vec<String>,
}

impl Report {
    pub fn charge(&mut self, target: &'static str, size: Size, cost: Cost) {
        self.costs.entry((target, size)).or_default().push(cost);
    }

    pub fn count(&mut self, target: &'static str, run: Option<&Run>, verdict: &Verdict) {
        let counts = self.targets.entry(target).or_default();
        *match verdict {
            Verdict::Same => &mut counts.same,
            Verdict::Refused => &mut counts.refused,
            Verdict::Overflowed => &mut counts.overflowed,
            Verdict::Differs(_) => &mut counts.differed,
        } += 1;
        let Some(run) = run.filter(|_| matches!(verdict, Verdict::Same)) else { return };
        counts.faulted += usize::from(run.fault_site().is_some());
        for (pass, &fired) in &run.passes {
            *self.passes.entry((target, pass.clone())).or_default() += usize::from(fired);
        }
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{} programs", self.programs)?;
        for (target, Counts { same, faulted, refused, overflowed, differed }) in &self.targets {
            write!(f, "{target}: {same} agreed ({faulted} in a fault), {differed} differed, ")?;
            writeln!(f, "{refused} refused, {overflowed} overflowed")?;
            let own = self.passes.iter().filter(|((owner, _), _)| owner == target);
            let passes: Vec<_> = own.map(|((_, pass), count)| format!("{pass} {count}")).collect();
            writeln!(f, "    {}", passes.join(", "))?;
        }
        writeln!(f, "{:<18}{:>8}{:>22}{:>22}", "", "runs", "user ms for each", "system ms for each")?;
        let mut row = |name: String, runs: usize, costs: &[Cost]| {
            let each = |part: fn(&Cost) -> Duration| {
                costs.iter().map(part).sum::<Duration>().as_secs_f64() * 1e3 / runs as f64
            };
            writeln!(f, "{name:<18}{runs:>8}{:>22.1}{:>22.1}", each(|cost| cost.user), each(|cost| cost.system))
        };
        for ((target, size), costs) in &self.costs {
            row(format!("{target}, {size:?}"), costs.len(), costs)?;
        }
        row("a whole program".to_owned(), self.programs, &self.costs.values().flatten().copied().collect::<Vec<_>>())
    }
}
