//! Keeps the holdings of all arrays, decides how each statement runs, and remembers plans for the next round of a loop.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use aptc_base::interval::Interval;
use smallvec::SmallVec;

use crate::band::{Band, Steps};
use crate::demand::{Demand, Stage};
use crate::formula::{Kind, Statement, Term};
use crate::grid::{Grid, Layout};
use crate::holdings::{Contents, Holdings};
use crate::operands::{Operands, Part, View};
use crate::partition::partition;
use crate::plan::{Exchange, Plan, Reason, Work};
use crate::region::{Bounds, Cuboid};

/// An exchange for a small statement takes about as long as sending this much.
const BYTES_PER_EXCHANGE: i64 = 16 << 10;
/// An array is gathered for the sake of small statements after at least so many in a row, and only up to this size.
const FEWEST_SMALL_USES: i64 = 64;
const LARGEST_GATHERED_BYTES: i64 = 256 << 20;
/// For each stage of a statement. Arrays that take turns need several.
const KEPT_PLANS: usize = 12;
const KEPT_BEGINNINGS: usize = 64;

/// Whether a statement with so many operations is worth dividing even if every rank has all that it needs.
pub fn is_large(work: i64) -> bool {
    work >= 1 << 17
}

/// Such an array starts out whole on every rank.
pub fn is_small_array(bytes: i64) -> bool {
    bytes < 64 << 10
}

/// The ranks of a run. All have the same, but for `rank`.
#[derive(Clone, Copy, Debug, Default)]
pub struct Job {
    pub rank: usize,
    pub ranks: usize,
    /// Into how many blocks the second axis of each array is split, or 0 to let the sizes decide. It divides `ranks`.
    pub columns: usize,
    /// No array and no statement counts as small.
    pub splits_all: bool,
}

/// One run of a statement.
#[derive(Clone, Copy)]
pub struct Call<'a> {
    /// It tells the statements of a program apart.
    pub number: usize,
    pub statement: &'a Statement,
    pub operands: &'a Operands,
    pub inputs: &'a [i64],
    /// It has enough work to be worth dividing.
    pub is_large: bool,
}

struct Array {
    holdings: Arc<Holdings>,
    /// The small statements since the last large one.
    small_uses: i64,
}

/// All that a plan depends on, beside its statement.
#[derive(PartialEq)]
struct Key {
    numbers: SmallVec<[i64; 24]>,
    views: SmallVec<[Option<View>; 4]>,
    arrays: SmallVec<[Arc<Holdings>; 8]>,
}

type Beginning = (Layout, Contents, Arc<Holdings>);

pub struct Planner {
    pub job: Job,
    /// By the address of the first cell.
    arrays: BTreeMap<usize, Array>,
    /// Of the latest new arrays.
    beginnings: VecDeque<Beginning>,
    /// By the number of the statement, the latest first.
    plans: Vec<VecDeque<(Key, Option<Arc<Plan>>)>>,
    idle: Arc<Plan>,
}

impl Planner {
    pub fn new(job: Job) -> Self {
        let (arrays, beginnings, plans) = Default::default();
        Self { job, arrays, beginnings, plans, idle: Arc::new(Plan::idle(Reason::Small)) }
    }

    /// Whether a new array of this size starts out in blocks.
    pub fn splits(&self, bytes: i64) -> bool {
        self.job.ranks > 1 && bytes > 0 && (self.job.splits_all || !is_small_array(bytes))
    }

    /// Adds an array that has cells.
    pub fn add(&mut self, address: usize, shape: &[i64], cell_bytes: i64, layout: Layout, contents: Contents) -> &Grid {
        let is_alike = |(own_layout, own_contents, own): &&Beginning| {
            (*own_layout, *own_contents, own.grid.cell_bytes) == (layout, contents, cell_bytes)
                && own.grid.shape == shape
        };
        let holdings = self.beginnings.iter().find(is_alike).map(|own| own.2.clone()).unwrap_or_else(|| {
            let grid = Arc::new(Grid::new(shape, cell_bytes, layout, &self.job));
            let holdings = Arc::new(Holdings::new(grid, self.job.ranks, contents));
            self.beginnings.truncate(KEPT_BEGINNINGS);
            self.beginnings.push_front((layout, contents, holdings.clone()));
            holdings
        });
        self.arrays.insert(address, Array { holdings, small_uses: 0 });
        self.grid(address)
    }

    pub fn remove(&mut self, address: usize) {
        self.arrays.remove(&address);
    }

    /// The first cell of the array that has a cell at `address`, if that has been added.
    pub fn array_at(&self, address: usize) -> Option<usize> {
        let (&first, array) = self.arrays.range(..=address).next_back()?;
        (address - first < array.holdings.grid.bytes() as usize).then_some(first)
    }

    pub fn grid(&self, address: usize) -> &Grid {
        &self.arrays[&address].holdings.grid
    }

    /// Whether every rank holds all of the array.
    pub fn is_whole(&self, address: usize) -> bool {
        self.arrays[&address].holdings.is_whole
    }

    /// The cells that this rank answers for.
    pub fn owned(&self, address: usize) -> &[Cuboid] {
        self.arrays[&address].holdings.owned_by(self.job.rank)
    }

    /// Notes that all of an array has got new contents.
    pub fn refill(&mut self, address: usize, contents: Contents) {
        let grid = self.array(address).holdings.grid.clone();
        self.array(address).holdings = Arc::new(Holdings::new(grid, self.job.ranks, contents));
    }

    fn array(&mut self, address: usize) -> &mut Array {
        self.arrays.get_mut(&address).expect("an operand has been added")
    }

    /// `None` stands for an array without cells.
    pub fn operands(&self, parts: impl Iterator<Item = Option<Part>>) -> Operands {
        let mut operands = Operands::default();
        for part in parts {
            let view = part.map(|Part { address, dimensions }| {
                let (&first, array) = self.arrays.range(..=address).next_back().expect("an operand has been added");
                let Grid { shape, cell_bytes, .. } = &*array.holdings.grid;
                let (outer, inner) = shape.split_at(shape.len() - dimensions);
                let mut position = (address - first) as i64 / inner.iter().fold(*cell_bytes, |bytes, own| bytes * own);
                let mut prefix = SmallVec::from_slice(outer);
                for extent in prefix.iter_mut().rev() {
                    (position, *extent) = (position / *extent, position % *extent);
                }
                let array = operands.addresses.iter().position(|&own| own == first).unwrap_or_else(|| {
                    operands.addresses.push(first);
                    operands.addresses.len() - 1
                });
                View { array, prefix }
            });
            operands.views.push(view);
        }
        operands
    }

    fn holdings(&self, operands: &Operands) -> SmallVec<[Arc<Holdings>; 8]> {
        operands.addresses.iter().map(|address| self.arrays[address].holdings.clone()).collect()
    }

    fn commit(&mut self, operands: &Operands, plan: &Plan) {
        operands.addresses.iter().zip(&plan.after).for_each(|(&own, after)| self.array(own).holdings = after.clone());
    }

    fn whole_demand(&self, operands: &Operands) -> Demand {
        let mut demand = Demand::new(operands.addresses.len());
        for View { array, .. } in operands.views.iter().flatten() {
            demand.needed[*array] = self.grid(operands.addresses[*array]).whole().into();
        }
        demand
    }

    fn parts_demand(&self, operands: &Operands) -> Demand {
        let mut demand = Demand::new(operands.addresses.len());
        for view in operands.views.iter().flatten() {
            demand.needed[view.array].add(&view.cells(&self.grid(operands.addresses[view.array]).shape));
        }
        demand
    }

    /// Brings the operands to the first rank.
    pub fn collect(&mut self, operands: &Operands) -> Plan {
        let mut demands = vec![Demand::new(operands.addresses.len()); self.job.ranks];
        demands[0] = self.parts_demand(operands);
        let plan = Plan::divided(&self.holdings(operands), &demands, &self.job).expect("nothing is written");
        self.commit(operands, &plan);
        plan
    }

    /// For operands that every rank is about to overwrite.
    pub fn overwrite(&mut self, operands: &Operands) -> Plan {
        let mut demand = self.parts_demand(operands);
        std::mem::swap(&mut demand.needed, &mut demand.written);
        let plan = Plan::replicated(&self.holdings(operands), &demand, Reason::Indivisible, &self.job);
        self.commit(operands, &plan);
        plan
    }

    /// Looks for the plan among those of earlier runs, or else has it made.
    fn find(
        &mut self,
        call: &Call,
        numbers: impl Iterator<Item = i64>,
        make: impl FnOnce(&Self, &[Arc<Holdings>]) -> Option<Plan>,
    ) -> Option<Arc<Plan>> {
        let numbers = numbers.chain(call.inputs.iter().copied()).collect();
        let key = Key { numbers, views: call.operands.views.clone(), arrays: self.holdings(call.operands) };
        if self.plans.len() <= call.number {
            self.plans.resize_with(call.number + 1, VecDeque::new);
        }
        let plan = match self.plans[call.number].iter_mut().find(|(own, _)| *own == key) {
            Some((own, plan)) => {
                // Next time, the same holdings are then known by their addresses.
                *own = key;
                plan.clone()
            }
            None => {
                let plan = make(self, &key.arrays).map(Arc::new);
                self.plans[call.number].truncate(KEPT_PLANS * call.statement.stages.len());
                self.plans[call.number].push_front((key, plan.clone()));
                plan
            }
        };
        plan.inspect(|plan| self.commit(call.operands, plan))
    }

    /// The plan of a statement that is better off with whole arrays on every rank. A long run of small statements is:
    /// the arrays are gathered once those have cost as much as that does.
    pub fn keep_whole(&mut self, call: &Call) -> Option<Arc<Plan>> {
        let addresses = &call.operands.addresses;
        let is_large = call.statement.kind != Kind::Replicated && (call.is_large || self.job.splits_all);
        if self.job.ranks == 1 || !is_large && addresses.iter().all(|&own| self.is_whole(own)) {
            return Some(self.idle.clone());
        }
        let &largest = addresses.iter().max_by_key(|&&own| self.grid(own).bytes())?;
        let (bytes, uses) = (self.grid(largest).bytes(), self.array(largest).small_uses);
        if is_large {
            addresses.iter().for_each(|&own| self.array(own).small_uses = 0);
        } else {
            self.array(largest).small_uses += 1;
        }
        let has_paid = uses >= FEWEST_SMALL_USES + bytes / BYTES_PER_EXCHANGE
            || addresses.iter().any(|own| self.arrays[own].holdings.is_fragmented());
        if is_large || self.splits(bytes) && !(has_paid && bytes <= LARGEST_GATHERED_BYTES) {
            return None;
        }
        let call = &Call { inputs: &[], ..*call };
        self.find(call, std::iter::empty(), |own, arrays| {
            Some(Plan::replicated(arrays, &own.whole_demand(call.operands), Reason::Small, &own.job))
        })
    }

    /// The plan of a statement, or of one stage of a sweep at this `time`.
    pub fn plan(&mut self, call: &Call, stage: usize, time: i64, domain: &[Bounds]) -> Arc<Plan> {
        let formula = &call.statement.stages[stage];
        let time = if formula.terms.contains(&Term::Time) { time } else { 0 };
        let numbers = [stage as i64, time].into_iter().chain(domain.as_flattened().iter().copied());
        let make = |own: &Self, arrays: &[Arc<Holdings>]| {
            let (time, Call { inputs, operands, statement, .. }) = (Interval::only(time.into()), *call);
            let (stage, domain) = (Stage { formula, inputs, time, operands, arrays }, domain.into());
            let divided = divide(stage, statement, &domain, &own.job);
            Some(divided.unwrap_or_else(|reason| Plan::replicated(arrays, &stage.demand(&domain), reason, &own.job)))
        };
        self.find(call, numbers, make).expect("any statement can be replicated")
    }

    /// The plan of the steps of a sweep from `time` on, if several can go together. It says how many of those that
    /// are `left`.
    pub fn plan_band(&mut self, call: &Call, steps: &Steps, time: i64, left: u64) -> Option<Arc<Plan>> {
        // Stage by stage, the same fault is reported as in one process.
        if call.statement.may_fail {
            return None;
        }
        let uses_time = call.statement.stages.iter().any(|own| own.terms.contains(&Term::Time));
        let left = Band::horizon(left);
        let numbers = [-1, if uses_time { time } else { 0 }, left as i64].into_iter();
        let numbers = numbers.chain(steps.domains.iter().chain(&steps.interior).flatten().copied());
        self.find(call, numbers, |own, arrays| Band { call, arrays, steps, time, left }.plan(&own.job))
    }
}

fn divide(stage: Stage, statement: &Statement, domain: &Cuboid, job: &Job) -> Result<Plan, Reason> {
    let parts = (statement.kind != Kind::Replicated).then(|| partition(stage, domain, job.ranks));
    let mut parts = parts.flatten().ok_or(Reason::Indivisible)?;
    let demand =
        |part: &Option<Cuboid>| part.as_ref().map_or_else(|| Demand::new(stage.arrays.len()), |own| stage.demand(own));
    let demands: Vec<_> = parts.iter().map(demand).collect();
    let mut plan = Plan::divided(stage.arrays, &demands, job).ok_or(Reason::WritesOverlap)?;
    plan.traffic.workers = parts.iter().flatten().count();
    let (own, mut late) = (parts.swap_remove(job.rank), Vec::new());
    // Iterations that may fail keep their order, so that the same one is reported as in one process.
    let overlaps = matches!(plan.exchange, Exchange::Direct { .. }) && !statement.may_fail;
    let interior = |own: &Cuboid| {
        let inner = |all: &Cuboid| plan.interior(own, all, |inner| stage.demand(inner));
        // At a periodic border, the ends of the domain have to wait too.
        let unending =
            own.iter().zip(domain.iter()).map(|(own, all)| if own == all { *all } else { [i64::MIN, i64::MAX] });
        inner(domain).or_else(|| inner(&unending.collect())).filter(Cuboid::has_points)
    };
    let early = own.as_ref().filter(|_| overlaps).and_then(interior);
    match (own, &early) {
        (Some(own), Some(early)) => own.without(early, |edge| late.push(edge)),
        (own, _) => late.extend(own),
    }
    Ok(Plan { work: Work::Parts { early, late }, ..plan })
}
