//! The statements that generated code announces, and this rank's parts of them.

use std::slice;

use aptc_ranks::{Bounds, Call, Cuboid, Kind, Operands, Statement, Work};

use super::exchange::InFlight;
use super::*;
use crate::abi::{Descriptor, Site};

/// MPI moves a message that is longer than this only while it is being called.
const EAGER_BYTES: usize = 32 << 10;
/// So the work that goes on meanwhile is cut into this many slices.
const SLICES: i64 = 4;

/// What generated code has said of one run of a statement.
pub struct Announcement {
    pub site: Site,
    pub number: usize,
    pub work: i64,
    /// Of a sweep, its steps.
    pub domain: Cuboid,
    pub inputs: Vec<i64>,
    pub operands: Operands,
}

impl Announcement {
    pub fn statement<'a>(&self) -> &'a Statement {
        &Run::current().image.distribution.as_ref().expect("the program is for MPI").statements[self.number]
    }

    pub fn call(&self) -> Call<'_> {
        let Self { number, work, inputs, operands, .. } = self;
        Call { number: *number, statement: self.statement(), operands, inputs, is_large: aptc_ranks::is_large(*work) }
    }
}

/// How far this rank has got with a divisible statement.
pub struct Progress {
    flight: InFlight,
    /// The last first, each with whether it may run during the exchange.
    left: Vec<(Cuboid, bool)>,
    current: Cuboid,
    needs_agreement: bool,
}

#[repr(C)]
pub struct ShareCall {
    number: usize,
    work: i64,
    /// How many axes, inputs and arrays there are.
    counts: [usize; 3],
    domain: *const Bounds,
    inputs: *const i64,
    arrays: *const Descriptor,
}

#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn aptc_share(site: Site, call: &ShareCall) {
    let (mut ranks, &ShareCall { number, work, counts, domain, inputs, arrays }) = (current(), call);
    // SAFETY: the contract of `abi`.
    let (domain, inputs, arrays) = unsafe {
        (
            slice::from_raw_parts(domain, counts[0]),
            slice::from_raw_parts(inputs, counts[1]),
            slice::from_raw_parts(arrays, counts[2]),
        )
    };
    let operands = ranks.planner.operands(arrays.iter().map(|array| array.part()));
    site.expect(ranks.announce(Announcement {
        site,
        number,
        work,
        domain: domain.into(),
        inputs: inputs.into(),
        operands,
    }));
}

fn slices(part: &Cuboid, count: i64) -> impl DoubleEndedIterator<Item = Cuboid> {
    let edge = move |number: i64| part[0][0] + part.width(0) / count * number + (part.width(0) % count).min(number);
    (0..count).map(move |number| part.with(0, [edge(number), edge(number + 1)])).filter(Cuboid::has_points)
}

impl Ranks {
    fn announce(&mut self, announcement: Announcement) -> Result<(), Stop> {
        let (call, domain) = (announcement.call(), &announcement.domain);
        if call.statement.kind == Kind::Sweep {
            self.sweep = Some(announcement);
            return Ok(());
        }
        let plan = self.planner.keep_whole(&call).unwrap_or_else(|| self.planner.plan(&call, 0, 0, domain));
        if call.statement.kind == Kind::Replicated {
            return self.exchange(plan, call.operands);
        }
        let flight = self.begin(plan, call.operands)?;
        let (left, needs_agreement) = match &flight.plan.work {
            Work::Parts { early, late } => {
                let count = if flight.plan.traffic.most_bytes > EAGER_BYTES { SLICES } else { 1 };
                let early = early.iter().flat_map(|own| slices(own, count)).map(|own| (own, true));
                (early.chain(late.iter().map(|own| (own.clone(), false))).rev().collect(), call.statement.may_fail)
            }
            _ => (vec![(domain.clone(), false)], false),
        };
        self.part = Some(Progress { flight, left, current: domain.clone(), needs_agreement });
        Ok(())
    }

    pub fn is_in_part(&self) -> bool {
        self.part.is_some()
    }

    pub fn next_part(&mut self) -> Result<bool, Stop> {
        let mut progress = self.part.take().expect("a divisible statement has been announced");
        let next = progress.left.pop();
        match next {
            Some((_, true)) => progress.flight.poll(&mut self.world),
            _ => self.end(&mut progress.flight)?,
        }
        match next {
            Some((current, _)) => self.part = Some(Progress { current, ..progress }),
            None if progress.needs_agreement => self.agree()?,
            None => {}
        }
        Ok(self.is_in_part())
    }

    pub fn part_bound(&self, position: usize) -> i64 {
        self.part.as_ref().expect("there is a next part").current.as_flattened()[position]
    }
}
