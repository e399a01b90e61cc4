//! Shares the time between the plain VM and the accelerator, which is far slower wherever it cannot leap.
//!
//! The accelerator runs in bursts, and pays for them with credit: a small share of the plain VM's steps, and a part of
//! the steps that it makes itself. Work is counted and not timed, so a run goes the same way every time.

use crate::accelerator::{Effort, cost};

/// The plain VM makes this many steps for each unit of work that it grants: at first, and from an interval on in which
/// it is likely to run native code.
const SHARE: u64 = 24;
const LATER_SHARE: u64 = 100;
const LONG_INTERVAL: u64 = 1 << 25;
/// Of the plain VM, between two bursts. They double while the bursts do not pay.
const LEAST_STEPS: u64 = 1 << 18;
const MOST_STEPS: u64 = 1 << 32;
/// The work without a gain that ends a burst, however much credit there is. Every 2^n-th burst may take 2^n times that.
const PATIENCE: u64 = 1 << 18;

#[derive(Default)]
pub struct Account {
    least_interval: u64,
    interval: u64,
    /// The steps that are left of the interval.
    pub until_burst: u64,
    credit: i128,
    bursts: u64,
    /// Of this burst: its gains less its work, the work since its last gains, and the most of that.
    profit: i128,
    idle: i128,
    patience: u64,
    /// The work for which a marking that has been too wide for the plain VM is expected to be so again.
    grace: u64,
}

impl Account {
    /// For a net of so many places and transitions.
    pub fn new(nodes: usize) -> Self {
        let interval = LEAST_STEPS + LATER_SHARE * cost::of_scan(nodes);
        Self { least_interval: interval, interval, until_burst: interval, ..Self::default() }
    }

    pub fn begin_burst(&mut self) {
        let grant =
            (self.interval - self.until_burst) / if self.interval < LONG_INTERVAL { SHARE } else { LATER_SHARE };
        (self.credit, self.bursts) = (self.credit + i128::from(grant), self.bursts + 1);
        (self.profit, self.idle, self.patience) = (0, 0, grant.max(PATIENCE << self.bursts.trailing_zeros().min(20)));
    }

    pub fn end_burst(&mut self) {
        let doubled = (2 * self.interval).min(MOST_STEPS);
        self.interval = if self.profit > 0 { self.least_interval } else { doubled.max(self.least_interval) };
        self.until_burst = self.interval;
    }

    /// What a proof may take.
    pub fn budget(&self) -> u64 {
        self.credit.clamp(0, u64::MAX.into()) as u64
    }

    /// Tells whether the burst should go on. Running that the plain VM could not have done earns more than it costs.
    pub fn settle(&mut self, &Effort { running, proving, steps }: &Effort, is_too_wide: bool) -> bool {
        self.grace = if is_too_wide { PATIENCE } else { self.grace.saturating_sub(running) };
        let is_needed = self.grace > 0;
        let gain = i128::from(steps / 3) + if is_needed { i128::from(running + running / 8) } else { 0 };
        let profit = gain - i128::from(running) - i128::from(proving);
        (self.credit, self.profit) = (self.credit.saturating_add(profit), self.profit.saturating_add(profit));
        self.idle = (self.idle + i128::from(running) - gain).max(0);
        is_needed || self.credit > 0 && self.idle <= self.patience.into()
    }
}
