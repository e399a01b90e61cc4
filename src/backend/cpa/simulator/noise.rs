//! The noise in the results of a linear program, worked out exactly.

use std::collections::BTreeMap;

use super::Simulator;
use super::decode::Action;

/// It bounds the time of a step.
const MOST_SHARES: usize = 20_000;

impl Simulator<'_> {
    /// The variance of a register at the end, if each bus step adds a variance of 1. It goes backwards, with the share
    /// that each pixel of each register has in that result.
    pub(super) fn variance(&self, result: usize) -> Option<f64> {
        let mut shares = vec![BTreeMap::<(i64, i64), f64>::new(); self.task.registers.len()];
        shares[result].insert((0, 0), 1.0);
        let mut variance = 0.0;
        for statement in self.program.iter().rev() {
            let Action::Write(effect) = &statement.action else { return None };
            let written: Vec<_> =
                effect.written.iter().flat_map(|&register| std::mem::take(&mut shares[register])).collect();
            if effect.is_absolute || written.len() > MOST_SHARES {
                return None;
            }
            variance += effect.bus_steps * written.iter().map(|(_, share)| share * share).sum::<f64>();
            for operand in &effect.operands {
                for ((x, y), share) in &written {
                    *shares[operand.register].entry((x + operand.x, y + operand.y)).or_default() +=
                        effect.factor(operand) * share;
                }
            }
        }
        Some(variance)
    }
}
