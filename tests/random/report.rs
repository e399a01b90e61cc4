//! What a run of random programs has covered, so that a hollow one shows.

use std::collections::BTreeMap;
use std::fmt;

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
    pub failures: Vec<String>,
}

impl Report {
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
        Ok(())
    }
}
