//! The order that fences and strong accesses give, which is the only order between blocks.
//!
//! A fence and then a strong write *release* what came before the fence, and a strong read of that location *acquires*
//! it. An acquisition is only noted, and is followed up when an access would otherwise race. That keeps a counter which
//! every block increments linear in the number of blocks.

use std::collections::{HashMap, HashSet};

use super::fence::{Fence, Location};
use super::{BlockOrder, ThreadEvent, Time};
use crate::lanes::WARP_SIZE;

#[derive(Default)]
pub struct Releases {
    channels: HashMap<Location, Channel>,
}

/// What has been released at one location.
#[derive(Default)]
struct Channel {
    last_release: Time,
    /// By block, with the time of the release.
    fences: HashMap<u64, Vec<(Time, Fence)>>,
    /// What the releasing threads had acquired elsewhere: the time of the release, and where and when they acquired.
    relayed: Vec<(Time, Location, Time)>,
}

/// The latest acquisition at each location that is ordered before what a thread does now.
fn acquired_by(order: &BlockOrder, thread: usize) -> impl Iterator<Item = (Location, Time)> {
    order.acquisitions.iter().filter_map(move |(&location, acquisitions)| {
        let &(_, time) = acquisitions.iter().rfind(|&&(other, time)| order.has_seen(thread, other, time))?;
        Some((location, time))
    })
}

impl Releases {
    pub fn acquire(&self, order: &mut BlockOrder, thread: usize, location: Location, now: Time) {
        let Some(channel) = self.channels.get(&location) else { return };
        let acquisitions = order.acquisitions.entry(location).or_default();
        let mut since_last_release = acquisitions.iter().rev().take_while(|&&(_, time)| time >= channel.last_release);
        if !since_last_release.any(|&(other, _)| other == thread) {
            acquisitions.push((thread, now));
        }
    }

    pub fn release(&mut self, order: &BlockOrder, thread: usize, location: Location, now: Time) {
        let fences = order.fences_seen_by(thread);
        if fences.is_empty() {
            return;
        }
        let channel = self.channels.entry(location).or_default();
        channel.last_release = now;
        let released = channel.fences.entry(order.block).or_default();
        for fence in fences {
            if !released.iter().rev().take(WARP_SIZE).any(|(_, known)| *known == fence) {
                released.push((now, fence));
            }
        }
        let elsewhere = acquired_by(order, thread).filter(|&(other, _)| other != location);
        channel.relayed.extend(elsewhere.map(|(other, time)| (now, other, time)));
    }

    /// Whether a chain of releases and acquisitions leads from an earlier access to what a thread does now.
    #[inline(never)]
    pub fn precedes(&self, order: &BlockOrder, earlier: &ThreadEvent, thread: usize) -> bool {
        let mut pending: Vec<_> = acquired_by(order, thread).collect();
        let mut followed = HashSet::new();
        while let Some((location, acquired)) = pending.pop() {
            let Some(channel) = self.channels.get(&location) else { continue };
            let covers = |&(released, fence): &(Time, Fence)| {
                released <= acquired
                    && (fence.device_wide || earlier.event.block == order.block)
                    && fence.covers(earlier)
            };
            if channel.fences.get(&earlier.event.block).is_some_and(|fences| fences.iter().rev().any(covers)) {
                return true;
            }
            for &(released, other, time) in &channel.relayed {
                if released <= acquired && time > earlier.event.time && followed.insert((other, time)) {
                    pending.push((other, time));
                }
            }
        }
        false
    }
}
