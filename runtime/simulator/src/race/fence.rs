//! Fences, and the locations at which threads acquire what a fence has released.

use std::collections::HashMap;

use super::{ThreadEvent, Time};
use crate::lanes::{Mask, WARP_SIZE, has_lane};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Location {
    pub address: u64,
    /// For shared memory, whose it is.
    pub block: Option<u64>,
}

#[derive(Clone, Copy, PartialEq)]
pub struct Fence {
    pub warp: usize,
    pub lanes: Mask,
    pub device_wide: bool,
    pub time: Time,
    /// The last barrier and the warp's last full synchronisation before the fence.
    pub barrier: Time,
    pub warp_sync: Time,
}

impl Fence {
    pub(super) fn covers(&self, earlier: &ThreadEvent) -> bool {
        let (time, lane) = (earlier.event.time, earlier.thread % WARP_SIZE);
        time < self.barrier
            || earlier.thread / WARP_SIZE == self.warp
                && (time < self.warp_sync || time < self.time && has_lane(self.lanes, lane))
    }
}

/// For each location, the threads of a block that acquired there, and when.
pub type Acquisitions = HashMap<Location, Vec<(usize, Time)>>;
