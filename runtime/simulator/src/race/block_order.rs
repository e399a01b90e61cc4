//! The order that barriers and warp synchronisation give to the threads of one block.

use super::fence::{Acquisitions, Fence};
use super::{ThreadEvent, Time};
use crate::lanes::{Mask, WARP_SIZE, lanes_of, lanes_where};

#[derive(Default)]
pub struct BlockOrder {
    pub(super) block: u64,
    pub(super) events_before: u64,
    last_barrier: Time,
    warps: Vec<WarpOrder>,
    fences: Vec<Fence>,
    pub(super) acquisitions: Acquisitions,
}

#[derive(Clone, Default)]
struct WarpOrder {
    last_full_sync: Time,
    /// `[a][b]`: what lane `b` did before this time is ordered before lane `a`. Empty until part of the warp syncs.
    partial_syncs: Vec<[Time; WARP_SIZE]>,
}

impl BlockOrder {
    pub(super) fn new(block: u64, warps: usize, events_before: u64) -> Self {
        Self { block, events_before, warps: vec![WarpOrder::default(); warps], ..Self::default() }
    }

    #[inline(always)]
    pub(super) fn precedes(&self, earlier: &ThreadEvent, thread: usize) -> bool {
        earlier.event.block == self.block && self.has_seen(thread, earlier.thread, earlier.event.time)
    }

    /// Whether what `other` did at some time is ordered before what `thread` does now.
    #[inline(always)]
    pub(super) fn has_seen(&self, thread: usize, other: usize, time: Time) -> bool {
        if time < self.last_barrier || thread == other {
            return true;
        }
        let warp = &self.warps[thread / WARP_SIZE];
        thread / WARP_SIZE == other / WARP_SIZE
            && (time < warp.last_full_sync
                || warp.partial_syncs.get(thread % WARP_SIZE).is_some_and(|seen| time < seen[other % WARP_SIZE]))
    }

    pub fn barrier(&mut self, now: Time) {
        self.last_barrier = now;
        // Every thread now knows of the newest fences, which cover the older ones.
        let fences = std::mem::take(&mut self.fences);
        fences.into_iter().for_each(|fence| self.add_fence(fence, 0));
    }

    /// `whole` says that no live lane of the warp is left out.
    pub fn warp_sync(&mut self, warp: usize, lanes: Mask, whole: bool, now: Time) {
        let warp = &mut self.warps[warp];
        if whole {
            warp.last_full_sync = now;
            return;
        }
        warp.partial_syncs.resize(WARP_SIZE, [0; WARP_SIZE]);
        let mut joined = [0; WARP_SIZE];
        for lane in lanes_of(lanes) {
            joined = std::array::from_fn(|other| joined[other].max(warp.partial_syncs[lane][other]));
            joined[lane] = now;
        }
        lanes_of(lanes).for_each(|lane| warp.partial_syncs[lane] = joined);
    }

    pub fn fence(&mut self, warp: usize, lanes: Mask, device_wide: bool, time: Time) {
        let (barrier, warp_sync) = (self.last_barrier, self.warps[warp].last_full_sync);
        self.add_fence(Fence { warp, lanes, device_wide, time, barrier, warp_sync }, barrier);
    }

    /// Drops the same lanes' fences from `since` on, as the new one covers them.
    fn add_fence(&mut self, new: Fence, since: Time) {
        let owner = |fence: &Fence| (fence.warp, fence.lanes, fence.device_wide);
        self.fences.retain(|old| old.time < since || owner(old) != owner(&new));
        self.fences.push(new);
    }

    pub(super) fn has_fences(&self) -> bool {
        !self.fences.is_empty()
    }

    /// The fences, its own or other threads', that are ordered before what a thread does now.
    pub(super) fn fences_seen_by(&self, thread: usize) -> Vec<Fence> {
        let seen_part = |fence: &Fence| {
            let seen = |lane| self.has_seen(thread, fence.warp * WARP_SIZE + lane, fence.time);
            let lanes = lanes_where(fence.lanes, seen);
            (lanes != 0).then_some(Fence { lanes, ..*fence })
        };
        self.fences.iter().filter_map(seen_part).collect()
    }
}
