//! Finds data races: two accesses to one cell by different threads, at least one a write, with nothing to order them.
//!
//! Each warp's access is logged once as an `Event`, and the `shadow` of a cell holds short stamps that name events and
//! lanes. Whether an earlier event is ordered before the present one follows from its time and the synchronisation
//! since, so a race is found whichever of the two accesses happened to run first.

mod block_order;
mod fence;
mod release;
mod shadow;

pub use block_order::BlockOrder;
pub use fence::Location;
pub use shadow::Shadow;

use super::lanes::WARP_SIZE;
use super::program::Consistency;
use release::Releases;
use shadow::Plane;

/// Counts the synchronisations of all blocks. What has a lower time happened before one with a higher.
type Time = u64;

/// An event's number times the warp size, plus a lane. Zero is never in use.
type Stamp = u32;

const MAX_EVENT_NUMBER: u64 = (Stamp::MAX / WARP_SIZE as Stamp) as u64;
/// Bounds the log's memory. When it is full it starts again, which can hide a race but not invent one.
const MAX_LOGGED_EVENTS: usize = 1 << 23;
const RECENT_EVENTS: usize = 2048;

#[derive(Clone, Copy, PartialEq)]
pub struct Event {
    time: Time,
    pub block: u64,
    pub line: u32,
    warp: u8,
    pub writes: bool,
    consistency: Consistency,
}

/// One thread's part in an event.
#[derive(Clone, Copy)]
pub struct ThreadEvent {
    pub event: Event,
    pub thread: usize,
}

pub struct RaceDetector {
    now: Time,
    events: Vec<Event>,
    /// How many events came before those in the log.
    forgotten: u64,
    /// The count of events from which stamps are numbered. Shadows from another epoch are void.
    epoch: u64,
    /// Indices of events by a hash of warp and line, so that a loop logs each of its accesses once.
    recent: Vec<usize>,
    releases: Releases,
}

impl RaceDetector {
    pub fn new() -> Self {
        let recent = vec![0; RECENT_EVENTS];
        Self { now: 1, events: Vec::new(), forgotten: 0, epoch: 0, recent, releases: Releases::default() }
    }

    /// Everything before a launch is ordered before everything in it.
    pub fn begin_launch(&mut self) {
        self.forget_events();
        self.releases = Releases::default();
    }

    pub fn begin_block(&self, block: u64, warps: usize) -> BlockOrder {
        BlockOrder::new(block, warps, self.event_count())
    }

    pub fn tick(&mut self) -> Time {
        self.now += 1;
        self.now
    }

    fn event_count(&self) -> u64 {
        self.forgotten + self.events.len() as u64
    }

    fn forget_events(&mut self) {
        self.forgotten = self.event_count();
        self.events.clear();
        if self.forgotten - self.epoch + MAX_LOGGED_EVENTS as u64 >= MAX_EVENT_NUMBER {
            self.epoch = self.forgotten;
        }
    }

    fn stamp_of(&self, event_count: u64) -> Stamp {
        (event_count - self.epoch + 1) as Stamp * WARP_SIZE as Stamp
    }

    /// Logs a warp's access, and returns what checks its lanes.
    pub fn watch<'a>(&'a mut self, order: &'a mut BlockOrder, shadow: &'a mut Shadow, access: Watched) -> Watch<'a> {
        let Watched { warp, line, writes, consistency, shared } = access;
        let event = Event { time: self.now, block: order.block, line, warp: warp as u8, writes, consistency };
        let slot = (line as usize + warp * 67) % RECENT_EVENTS;
        if self.events.get(self.recent[slot]) != Some(&event) {
            if self.events.len() == MAX_LOGGED_EVENTS {
                self.forget_events();
            }
            self.recent[slot] = self.events.len();
            self.events.push(event);
        }
        let stamp = self.stamp_of(self.forgotten + self.recent[slot] as u64);
        // Shared memory is handed from block to block, and what the earlier ones did there is gone.
        let first_live = self.stamp_of(if shared { order.events_before.max(self.forgotten) } else { self.forgotten });
        let first_logged = self.stamp_of(self.forgotten);
        shadow.enter_epoch(self.epoch);
        Watch { detector: self, order, shadow, event, stamp, first_live, first_logged }
    }
}

pub struct Watched {
    pub warp: usize,
    pub line: u32,
    pub writes: bool,
    pub consistency: Consistency,
    pub shared: bool,
}

/// Checks the lanes of one warp's access to one region.
pub struct Watch<'a> {
    detector: &'a mut RaceDetector,
    order: &'a mut BlockOrder,
    shadow: &'a mut Shadow,
    event: Event,
    stamp: Stamp,
    first_live: Stamp,
    first_logged: Stamp,
}

impl Watch<'_> {
    fn thread(&self, lane: usize) -> usize {
        usize::from(self.event.warp) * WARP_SIZE + lane
    }

    /// Checks and records one lane's access, and gives the earlier access that it races with, if any.
    /// For a write, `changed` has a nonzero byte wherever the write alters memory.
    #[inline(always)]
    pub fn access(&mut self, lane: usize, offset: usize, bytes: usize, changed: u128) -> Result<(), ThreadEvent> {
        let (thread, stamp, event) = (self.thread(lane), self.stamp + lane as Stamp, self.event);
        let (detector, order, first_live, first_logged) =
            (&*self.detector, &*self.order, self.first_live, self.first_logged);
        let strong = event.consistency == Consistency::Strong;
        let recall = |stamp: Stamp| {
            (stamp >= first_live).then(|| {
                let event = detector.events[(stamp - first_logged) as usize / WARP_SIZE];
                ThreadEvent { event, thread: usize::from(event.warp) * WARP_SIZE + stamp as usize % WARP_SIZE }
            })
        };
        let check = |stamp: Stamp| match recall(stamp) {
            Some(earlier) if !is_safe(detector, order, &earlier, &event, thread) => Err(earlier),
            _ => Ok(()),
        };
        let (page, cells, cell_bytes) = self.shadow.cells(offset, bytes);
        for (position, cell) in cells.enumerate() {
            // Two writes of one value leave the same result in either order.
            if !event.writes || changed >> (8 * cell_bytes * position) & ((1 << (8 * cell_bytes)) - 1) != 0 {
                check(page.get(Plane::WeakWrite, cell))?;
                if !strong {
                    check(page.get(Plane::StrongWrite, cell))?;
                }
            }
            let first_read = page.get(Plane::FirstRead, cell);
            let plane = if event.writes {
                check(first_read)?;
                check(page.get(Plane::LastRead, cell))?;
                if strong { Plane::StrongWrite } else { Plane::WeakWrite }
            } else if recall(first_read).is_none_or(|earlier| order.precedes(&earlier, thread)) {
                // Whatever is ordered after this read is ordered after the one that it replaces.
                Plane::FirstRead
            } else {
                Plane::LastRead
            };
            page.set(plane, cell, stamp);
        }
        Ok(())
    }

    /// A strong read learns of what other threads have released at its location.
    pub fn acquire(&mut self, lane: usize, location: Location) {
        let thread = self.thread(lane);
        self.detector.releases.acquire(self.order, thread, location, self.detector.now);
    }

    /// A strong write releases what the fences before it cover.
    pub fn release(&mut self, lane: usize, location: Location) {
        if self.order.has_fences() {
            let (thread, time) = (self.thread(lane), self.detector.tick());
            self.detector.releases.release(self.order, thread, location, time);
        }
    }
}

#[inline(always)]
fn is_safe(detector: &RaceDetector, order: &BlockOrder, earlier: &ThreadEvent, now: &Event, thread: usize) -> bool {
    match (earlier.event.consistency, now.consistency) {
        // No synchronisation makes a write visible to a non-coherent load of the same launch.
        (_, Consistency::NonCoherent) => false,
        (Consistency::Strong, Consistency::Strong) => true,
        _ => order.precedes(earlier, thread) || detector.releases.precedes(order, earlier, thread),
    }
}
