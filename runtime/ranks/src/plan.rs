//! What one rank sends, receives and runs for a statement, and how that follows from the demands of all.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::band::Trapezoids;
use crate::demand::Demand;
use crate::holdings::Holdings;
use crate::planner::Job;
use crate::region::{Cuboid, Region};

#[derive(Clone, Debug)]
pub struct Piece {
    pub array: usize,
    pub cells: Cuboid,
}

/// All that goes from one rank to another, in the order of its bytes.
#[derive(Clone, Debug, Default)]
pub struct Message {
    pub peer: usize,
    pub pieces: Vec<Piece>,
    pub bytes: usize,
}

#[derive(Debug, Default)]
pub enum Exchange {
    #[default]
    None,
    /// No rank has more than `most_peers` to send to or to receive from.
    Direct { sent: Vec<Message>, received: Vec<Message>, most_peers: usize },
    /// By rank, what it gives to all.
    Gather(Vec<Message>),
}

#[derive(Debug)]
pub enum Work {
    /// Every rank runs all iterations.
    All(Reason),
    /// This rank's iterations. The early ones need nothing that it receives.
    Parts { early: Option<Cuboid>, late: Vec<Cuboid> },
    /// This rank's points in so many steps of a sweep.
    Band { depth: u64, own: Option<Trapezoids> },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reason {
    Indivisible,
    Small,
    /// The boxes that the ranks might write are not disjoint.
    WritesOverlap,
}

/// Of all ranks together, unless it says otherwise.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Traffic {
    pub messages: usize,
    /// By array.
    pub bytes: Vec<usize>,
    /// The most that one rank receives.
    pub most_messages: usize,
    pub most_bytes: usize,
    /// The ranks that have work.
    pub workers: usize,
}

#[derive(Debug)]
pub struct Plan {
    pub exchange: Exchange,
    /// Blank cells that this rank makes for itself.
    pub made: Vec<Piece>,
    /// What it may store to.
    pub stored: Vec<Piece>,
    pub work: Work,
    pub traffic: Traffic,
    pub(crate) after: Vec<Arc<Holdings>>,
}

impl Message {
    fn add(&mut self, array: usize, cells: Cuboid, holdings: &Holdings) -> usize {
        let bytes = (cells.points() * holdings.grid.cell_bytes) as usize;
        self.pieces.push(Piece { array, cells });
        self.bytes += bytes;
        bytes
    }
}

fn pieces(regions: &[Region]) -> impl Iterator<Item = Piece> {
    let each = regions.iter().enumerate();
    each.flat_map(|(array, region)| region.iter().map(move |cells| Piece { array, cells: cells.clone() }))
}

fn stored(demand: &Demand) -> Vec<Piece> {
    pieces(&demand.written).chain(pieces(&demand.needed)).collect()
}

/// An array that has not changed keeps its identity, by which later plans are found.
fn settled(before: &[Arc<Holdings>], after: Vec<Holdings>) -> Vec<Arc<Holdings>> {
    let each = before.iter().zip(after.into_iter().map(Holdings::tidied));
    each.map(|(old, new)| if **old == new { old.clone() } else { Arc::new(new) }).collect()
}

fn overlap(demands: &[Demand], array: usize) -> bool {
    let writers: Vec<_> =
        demands.iter().filter_map(|own| Some((own.written[array].hull()?, &own.written[array]))).collect();
    writers.iter().enumerate().any(|(at, (hull, own))| {
        writers[..at]
            .iter()
            .any(|(other_hull, other)| hull.meets(other_hull) && own.intersection(other).next().is_some())
    })
}

impl Plan {
    pub(crate) fn idle(reason: Reason) -> Self {
        let (exchange, made, stored, traffic, after) = Default::default();
        Self { exchange, made, stored, work: Work::All(reason), traffic, after }
    }

    /// Every rank has the same `demand`.
    pub(crate) fn replicated(before: &[Arc<Holdings>], demand: &Demand, reason: Reason, job: &Job) -> Self {
        let (mut plan, mut after) = (Self { stored: stored(demand), ..Self::idle(reason) }, Vec::new());
        let mut messages: Vec<_> = (0..job.ranks).map(|peer| Message { peer, ..Message::default() }).collect();
        for (array, holdings) in before.iter().enumerate() {
            let mut holdings = Holdings::clone(holdings);
            let supply = holdings.supply_all(&demand.needed[array]);
            plan.made.extend(supply.made.into_iter().map(|cells| Piece { array, cells }));
            let bytes = supply.sent.into_iter().map(|(from, cells)| messages[from].add(array, cells, &holdings));
            plan.traffic.bytes.push(bytes.sum::<usize>().saturating_mul(job.ranks - 1));
            demand.written[array].iter().for_each(|cells| holdings.write_all(cells));
            after.push(holdings);
        }
        let sizes: Vec<_> = messages.iter().map(|own| own.bytes).collect();
        if sizes.iter().any(|&bytes| bytes > 0) {
            let received = (0..job.ranks).map(|rank| gathering_messages(&sizes, rank));
            plan.traffic.messages = received.clone().sum();
            plan.traffic.most_messages = received.max().unwrap_or(0);
            plan.traffic.most_bytes = sizes.iter().sum::<usize>() - sizes.iter().min().unwrap_or(&0);
            plan.exchange = Exchange::Gather(messages);
        }
        plan.traffic.workers = job.ranks;
        Self { after: settled(before, after), ..plan }
    }

    /// Each rank has a demand of its own. `None` if two might write one cell.
    pub(crate) fn divided(before: &[Arc<Holdings>], demands: &[Demand], job: &Job) -> Option<Self> {
        if (0..before.len()).any(|array| overlap(demands, array)) {
            return None;
        }
        let mut plan = Self { stored: stored(&demands[job.rank]), ..Self::idle(Reason::Indivisible) };
        let (mut messages, mut after) = (BTreeMap::<_, Message>::new(), Vec::new());
        for (array, holdings) in before.iter().enumerate() {
            let (mut holdings, mut bytes) = (Holdings::clone(holdings), 0);
            for (rank, demand) in demands.iter().enumerate().filter(|(_, own)| !own.needed[array].is_empty()) {
                let supply = holdings.supply(rank, &demand.needed[array]);
                plan.made
                    .extend(supply.made.into_iter().filter(|_| rank == job.rank).map(|cells| Piece { array, cells }));
                for (from, cells) in supply.sent {
                    bytes += messages.entry([from, rank]).or_default().add(array, cells, &holdings);
                }
            }
            for (rank, demand) in demands.iter().enumerate() {
                demand.written[array].iter().for_each(|cells| holdings.write(rank, cells));
            }
            plan.traffic.bytes.push(bytes);
            after.push(holdings);
        }
        let (mut peers, mut incoming) = (vec![[0; 2]; job.ranks], vec![0; job.ranks]);
        for (&[from, to], message) in &messages {
            (peers[from][0], peers[to][1], incoming[to]) =
                (peers[from][0] + 1, peers[to][1] + 1, incoming[to] + message.bytes);
        }
        plan.traffic.messages = messages.len();
        plan.traffic.most_messages = peers.iter().map(|own| own[1]).max().unwrap_or(0);
        plan.traffic.most_bytes = incoming.into_iter().max().unwrap_or(0);
        let [sent, received] = [0, 1].map(|side| {
            let own = messages.iter().filter(|(ends, _)| ends[side] == job.rank);
            Vec::from_iter(own.map(|(ends, message)| Message { peer: ends[1 - side], ..message.clone() }))
        });
        if !sent.is_empty() || !received.is_empty() {
            plan.exchange = Exchange::Direct { sent, received, most_peers: peers.into_iter().flatten().max()? };
        }
        Some(Self { after: settled(before, after), ..plan })
    }

    /// For cells that this rank computes a second time.
    pub(crate) fn also_stores(&mut self, repeated: &[Region]) {
        self.stored.extend(pieces(repeated));
        // The first piece to be held decides whether its pages are huge, and that should be no thin border.
        self.stored.sort_by_key(|piece| std::cmp::Reverse(piece.cells.points()));
    }

    /// Whether iterations with this demand have to wait for the exchange.
    pub(crate) fn holds_up(&self, demand: &Demand) -> bool {
        let Exchange::Direct { received, .. } = &self.exchange else { return false };
        received.iter().flat_map(|own| &own.pieces).any(|piece| demand.touches(piece.array, &piece.cells))
    }

    /// The largest box within `own` that need not wait, among those that are thinner by a margin on the sides where
    /// `own` ends before `all`.
    pub(crate) fn interior(&self, own: &Cuboid, all: &Cuboid, demand: impl Fn(&Cuboid) -> Demand) -> Option<Cuboid> {
        let thinner = |margin: i64| -> Cuboid {
            let margins = |(own, all): (&[i64; 2], &[i64; 2])| {
                [own[0] + margin * i64::from(own[0] > all[0]), own[1] - margin * i64::from(own[1] < all[1])]
            };
            own.iter().zip(all.iter()).map(margins).collect()
        };
        let candidates = [0, 1, 2, 4, 8, 16, 32].into_iter().map(thinner);
        candidates.take_while(|inner| inner.points() >= own.points() / 2).find(|inner| !self.holds_up(&demand(inner)))
    }
}

/// How many messages `rank` receives when all gather parts of these `sizes`, each time from twice as far.
fn gathering_messages(sizes: &[usize], rank: usize) -> usize {
    let distances = (0..).map(|round| 1 << round).take_while(|&distance| distance < sizes.len());
    let has_bytes = |&distance: &usize| {
        (distance..sizes.len().min(2 * distance)).any(|offset| sizes[(rank + offset) % sizes.len()] > 0)
    };
    distances.filter(has_bytes).count()
}
