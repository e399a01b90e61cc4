//! In three dimensions a block goes through its tile along the first axis. Each stage works some planes behind the one
//! before it, and of each field only a ring of the planes that are still in use is in shared memory.

use std::collections::BTreeMap;

use super::Phase;
use crate::apt::DataId;

/// All numbers say by how many planes something lags behind the front.
pub struct Rings {
    /// Of each stage in the first period.
    pub lags: Vec<i64>,
    /// What each further period adds.
    pub period: i64,
    pub fields: BTreeMap<DataId, Ring>,
}

pub struct Ring {
    /// The newest and the oldest plane that a stage uses.
    pub front: i64,
    back: i64,
    /// Its last write.
    pub finished: i64,
}

impl Rings {
    pub fn new(stages: &[Phase], periods: i64) -> Self {
        let (mut lags, mut lag, mut before) = (Vec::new(), 0, &stages[stages.len() - 1]);
        for stage in stages {
            // It may read only finished planes, and overwrite only those that the stage before has left behind.
            lag += stage.radius(0).max(before.radius(0));
            lags.push(lag);
            before = stage;
        }
        let (mut fields, last) = (BTreeMap::new(), (periods - 1) * lag);
        for (stage, lag) in stages.iter().zip(&lags) {
            for (&field, reach) in &stage.reach {
                let ring = fields.entry(field).or_insert(Ring { front: i64::MAX, back: 0, finished: 0 });
                (ring.front, ring.back) = (ring.front.min(lag - reach[0]), ring.back.max(last + lag + reach[0]));
                if stage.written.contains(&field) {
                    ring.finished = last + lag;
                }
            }
        }
        Self { lags, period: lag, fields }
    }

    pub fn planes(&self, field: DataId) -> i64 {
        self.fields[&field].back - self.fields[&field].front + 1
    }
}
