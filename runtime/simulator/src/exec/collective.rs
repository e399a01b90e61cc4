//! Shuffles, votes, matches and `bar.warp.sync`.
//!
//! From sm_70 on, lanes meet if they wait at instructions of the same kind with the same mask, even at different ones.

use super::step::Stepper;
use super::warp::{Path, State};
use crate::lane_fault::{InLane as _, LaneResult};
use crate::lanes::{Lanes, Mask, WARP_SIZE, first_lane, has_lane, lanes_of, lanes_where};
use crate::program::{Collective, CollectiveKind, Operation, Program};
use aptc_gpu::FaultKind;

/// What a shuffle reads from a lane that takes no part. PTX leaves it undefined, and using it should show.
const UNDEFINED: u64 = 0x7fde_ad00;

fn collective_at<'a>(program: &'a Program, path: &Path) -> Option<&'a Collective> {
    match &program.code[path.pc].operation {
        Operation::Collective(collective) if path.state == State::AtCollective => Some(collective),
        _ => None,
    }
}

impl Stepper<'_, '_> {
    pub fn arrive_at_collective(&self, collective: &Collective, path: &mut Path) -> LaneResult<()> {
        let members = self.read(&path.frame, collective.members);
        if let Some(lane) = lanes_of(lanes_where(path.lanes, |lane| !has_lane(members[lane] as Mask, lane))).next() {
            let detail = format!("lane {lane} is not in its own mask {:#010x}", members[lane]);
            return Err(FaultKind::InvalidOperand.in_lane(lane, detail));
        }
        path.state = State::AtCollective;
        Ok(())
    }

    /// Lets every group go on whose live members have all arrived.
    pub fn complete_collectives(&mut self) {
        let mut examined = 0;
        while let Some((kind, members, arrived)) = self.waiting_group(examined) {
            examined |= arrived;
            if arrived == members & self.warp.alive {
                self.complete(kind, arrived);
            }
        }
    }

    /// The kind and mask that some lane not yet examined waits with, and all lanes that wait with the same.
    fn waiting_group(&self, examined: Mask) -> Option<(CollectiveKind, Mask, Mask)> {
        let waiting = self.warp.paths.iter().filter_map(|path| {
            let collective = collective_at(self.launch.program, path)?;
            Some((collective.kind, self.read(&path.frame, collective.members), path.lanes & !examined))
        });
        let (kind, masks, lanes) = waiting.clone().find(|&(.., lanes)| lanes != 0)?;
        let members = masks[first_lane(lanes)];
        let alike = waiting.filter(|&(other, ..)| other == kind);
        let arrived = alike.fold(0, |all, (_, masks, lanes)| all | lanes_where(lanes, |lane| masks[lane] == members));
        Some((kind, members as Mask, arrived))
    }

    fn complete(&mut self, kind: CollectiveKind, group: Mask) {
        let program = self.launch.program;
        let mut operands = [[0; WARP_SIZE]; 3];
        for path in &self.warp.paths {
            let sources = collective_at(program, path).map_or(&[][..], |collective| &collective.from);
            for (operand, &source) in operands.iter_mut().zip(sources) {
                let values = self.read(&path.frame, source);
                lanes_of(path.lanes & group).for_each(|lane| operand[lane] = values[lane]);
            }
        }
        let results = evaluate(kind, group, &operands);
        while let Some(index) = self.warp.paths.iter().position(|path| path.lanes & group != 0 && !path.can_run()) {
            let mut path = self.warp.paths.swap_remove(index);
            for (&to, values) in collective_at(program, &path).iter().flat_map(|at| &at.to).zip(&results) {
                self.warp.registers.write(&path.frame, to, values, path.lanes & group);
            }
            self.warp.add_path(path.split_off(path.lanes & group, program.code[path.pc].next));
            self.warp.add_path(path);
        }
        // Shuffles and votes make lanes wait too, but PTX gives only this instruction an effect on memory.
        if let (CollectiveKind::Sync, Some(races)) = (kind, &mut self.launch.machine.races) {
            self.block.order.warp_sync(self.warp.index, group, group == self.warp.alive, races.tick());
        }
    }
}

/// Each lane's value and predicate.
fn evaluate(kind: CollectiveKind, group: Mask, [a, b, c]: &[Lanes; 3]) -> [Lanes; 2] {
    use CollectiveKind::*;
    let ballot = lanes_where(group, |lane| a[lane] != 0);
    let matching = |lane: usize| lanes_where(group, |other| a[other] == a[lane]);
    let mut results = [[0; WARP_SIZE]; 2];
    for lane in lanes_of(group) {
        let (value, predicate) = match kind {
            Sync => (0, false),
            VoteAll => (u64::from(ballot == group), false),
            VoteAny => (u64::from(ballot != 0), false),
            VoteUniform => (u64::from(ballot == 0 || ballot == group), false),
            Ballot => (ballot.into(), false),
            MatchAny => (matching(lane).into(), false),
            MatchAll if matching(lane) == group => (group.into(), true),
            MatchAll => (0, false),
            ShuffleUp | ShuffleDown | ShuffleButterfly | ShuffleIndex => {
                match shuffle_source(kind, lane as i32, b[lane] as i32, c[lane] as i32) {
                    Some(source) => (if has_lane(group, source) { a[source] } else { UNDEFINED }, true),
                    None => (a[lane], false),
                }
            }
        };
        (results[0][lane], results[1][lane]) = (value, predicate.into());
    }
    results
}

/// The lane to read from, if it is in range. `control` holds the bound in its low byte and the segment mask above.
fn shuffle_source(kind: CollectiveKind, lane: i32, operand: i32, control: i32) -> Option<usize> {
    let (operand, segment_mask) = (operand & 31, control >> 8 & 31);
    let segment_start = lane & segment_mask;
    let bound = segment_start | control & 31 & !segment_mask;
    let source = match kind {
        CollectiveKind::ShuffleUp => return (lane - operand >= bound).then_some((lane - operand) as usize),
        CollectiveKind::ShuffleDown => lane + operand,
        CollectiveKind::ShuffleButterfly => lane ^ operand,
        _ => segment_start | operand & !segment_mask,
    };
    (source <= bound).then_some(source as usize)
}
