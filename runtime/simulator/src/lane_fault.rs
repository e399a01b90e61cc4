//! Faults of single lanes.

use aptc_gpu::FaultKind;

/// A fault of one lane, before the executor has added where it happened.
pub(super) struct LaneFault {
    pub kind: FaultKind,
    pub lane: usize,
    pub detail: String,
}

pub(super) type LaneResult<T> = Result<T, Box<LaneFault>>;

pub(super) trait InLane {
    fn in_lane(self, lane: usize, detail: impl Into<String>) -> Box<LaneFault>;
}

impl InLane for FaultKind {
    #[cold]
    fn in_lane(self, lane: usize, detail: impl Into<String>) -> Box<LaneFault> {
        Box::new(LaneFault { kind: self, lane, detail: detail.into() })
    }
}
