//! Executes one warp's instructions.

use super::Launch;
use super::block_state::BlockState;
use super::limits::MAX_LOCAL_BYTES;
use super::warp::{Frame, Path, State, Warp};
use crate::lane_fault::{InLane as _, LaneResult};
use crate::lanes::{Lanes, Mask, WARP_SIZE, first_lane, lanes_of, lanes_where};
use crate::program::{Call, Instruction, Operation, Pc, Slot, Source, Special};
use aptc_gpu::FaultKind;
use aptc_gpu::Result;

const MAX_CALL_DEPTH: usize = 1024;
/// After this many polls in a row, a warp yields to others.
const POLLS_PER_SPIN: u32 = 8;
/// After this many spins in a row, by whichever warps, nothing is going to change.
const SPINS_IN_DEADLOCK: u64 = 1 << 16;
const TURNS_IN_LONG_COMPUTATION: u64 = 64;

pub struct Stepper<'s, 'a> {
    pub launch: &'s mut Launch<'a>,
    pub block: &'s mut BlockState,
    pub warp: &'s mut Warp,
    /// Holds results on their way to a register, which may also be an operand.
    scratch: Lanes,
}

#[derive(PartialEq)]
pub enum Turn {
    Worked,
    Spun,
}

/// Whether a path goes on, or the warp must choose again.
enum Flow {
    Continue,
    Reschedule,
}

impl<'s, 'a> Stepper<'s, 'a> {
    pub fn new(launch: &'s mut Launch<'a>, block: &'s mut BlockState, warp: &'s mut Warp) -> Self {
        Self { launch, block, warp, scratch: [0; WARP_SIZE] }
    }

    pub fn take_turn(&mut self) -> Result<Turn> {
        let length = self.launch.machine.order.turn_length();
        let end_of_turn = self.launch.counts.warp_instructions + length;
        while let Some((mut path, meeting)) = self.warp.take_next_path() {
            self.run_path(&mut path, meeting, end_of_turn).map_err(|fault| {
                let thread = self.warp.index * WARP_SIZE + fault.lane;
                self.launch.fault(fault.kind, self.block.index, thread, path.pc, fault.detail)
            })?;
            let (state, exited) = (path.state, path.lanes == 0);
            self.warp.add_path(path);
            if state == State::AtCollective || exited {
                self.complete_collectives();
            }
            if state == State::Spinning {
                return Ok(Turn::Spun);
            }
            if self.launch.counts.warp_instructions >= end_of_turn {
                break;
            }
        }
        // A warp that computes at length without polling may yet write what others wait for.
        self.warp.polls.turns_since += 1;
        if self.warp.polls.turns_since > TURNS_IN_LONG_COMPUTATION {
            self.launch.idle_spins = 0;
        }
        Ok(Turn::Worked)
    }

    /// On a fault, `path.pc` is the instruction at fault.
    fn run_path(&mut self, path: &mut Path, meeting: Pc, end_of_turn: u64) -> LaneResult<()> {
        let program = self.launch.program;
        if self.launch.counts.warp_instructions >= self.launch.instruction_limit {
            return Err(FaultKind::InstructionLimit.in_lane(first_lane(path.lanes), "the kernel has run too long"));
        }
        loop {
            let instruction = &program.code[path.pc];
            if instruction.counted {
                self.launch.counts.warp_instructions += 1;
                self.launch.counts.thread_instructions += u64::from(path.lanes.count_ones());
            }
            let active = instruction.guard.map_or(path.lanes, |(predicate, wanted)| {
                let predicate = self.read(&path.frame, predicate);
                lanes_where(path.lanes, |lane| (predicate[lane] != 0) == wanted)
            });
            if active == 0 {
                path.pc = instruction.next;
            } else if let Flow::Reschedule = self.execute(instruction, path, active)? {
                return Ok(());
            }
            if path.pc >= meeting || self.launch.counts.warp_instructions >= end_of_turn {
                return Ok(());
            }
        }
    }

    #[inline(always)]
    pub fn read(&self, frame: &Frame, source: Source) -> &Lanes {
        self.warp.registers.read(self.launch.program, frame, source)
    }

    #[inline(always)]
    fn execute(&mut self, instruction: &Instruction, path: &mut Path, active: Mask) -> LaneResult<Flow> {
        let (program, frame) = (self.launch.program, &path.frame);
        match &instruction.operation {
            Operation::Compute { function, to, from } => {
                let read = |index: usize| self.warp.registers.read(program, frame, from[index]);
                function(&mut self.scratch, &[read(0), read(1), read(2), read(3)], active);
                self.warp.registers.write(frame, *to, &self.scratch, active);
            }
            Operation::Special { value, to } => {
                let values = self.special(*value, frame, active);
                self.warp.registers.write(frame, *to, &values, active);
            }
            Operation::Access(access) => {
                self.access(access, instruction.line, frame, active)?;
                if self.warp.polls.repeats >= POLLS_PER_SPIN {
                    return self.spin(path, instruction.next);
                }
            }
            Operation::Fence { device_wide } => {
                if let Some(races) = &mut self.launch.machine.races {
                    self.block.order.fence(self.warp.index, active, *device_wide, races.tick());
                }
            }
            Operation::Branch(target) if active == path.lanes => {
                path.pc = *target;
                return Ok(Flow::Continue);
            }
            _ => {
                if active != path.lanes {
                    self.warp.add_path(path.split_off(path.lanes & !active, instruction.next));
                }
                self.transfer_control(&instruction.operation, path)?;
                return Ok(Flow::Reschedule);
            }
        }
        path.pc = instruction.next;
        Ok(Flow::Continue)
    }

    fn spin(&mut self, path: &mut Path, next: Pc) -> LaneResult<Flow> {
        self.warp.polls.repeats = 0;
        self.launch.idle_spins += 1;
        if self.launch.idle_spins > SPINS_IN_DEADLOCK {
            let detail = "it spins on memory that no running thread changes";
            return Err(FaultKind::Deadlock.in_lane(first_lane(path.lanes), detail));
        }
        (path.pc, path.state) = (next, State::Spinning);
        Ok(Flow::Reschedule)
    }

    /// Executes an instruction that moves or stops all the lanes of a path.
    fn transfer_control(&mut self, operation: &Operation, path: &mut Path) -> LaneResult<()> {
        let lane = first_lane(path.lanes);
        match operation {
            Operation::Branch(target) => path.pc = *target,
            Operation::BranchTable { index, targets } => self.branch_by_table(*index, targets, path)?,
            Operation::Call(call) => self.call(call, path)?,
            Operation::Return if !path.calls.is_empty() => self.return_to_caller(path),
            Operation::Return | Operation::Exit => {
                self.warp.alive &= !std::mem::take(&mut path.lanes);
                self.launch.idle_spins = 0;
            }
            Operation::Barrier(_) => path.state = State::AtBarrier,
            Operation::Collective(collective) => self.arrive_at_collective(collective, path)?,
            Operation::Trap => return Err(FaultKind::Trap.in_lane(lane, "the kernel executed `trap`")),
            Operation::Unknown(opcode) => {
                return Err(FaultKind::UnknownInstruction.in_lane(lane, format!("`{opcode}`")));
            }
            Operation::Compute { .. } | Operation::Special { .. } | Operation::Access(_) | Operation::Fence { .. } => {
                unreachable!("`execute` handles the instructions that fall through")
            }
        }
        Ok(())
    }

    fn special(&self, value: Special, frame: &Frame, active: Mask) -> Lanes {
        let config = &self.launch.config;
        let uniform: u64 = match value {
            Special::ThreadIndex(axis) => return self.warp.thread_indices[axis],
            Special::OfLane(of_lane) => return std::array::from_fn(|lane| of_lane(lane as u32).into()),
            Special::BlockExtent(axis) => config.block[axis].into(),
            Special::BlockIndex(axis) => self.block.position[axis].into(),
            Special::GridExtent(axis) => config.grid[axis].into(),
            Special::WarpIndex => self.warp.index as u64,
            Special::DynamicSharedBytes => config.dynamic_shared_bytes.into(),
            Special::ActiveMask => active.into(),
            Special::FrameAddress(offset) => offset.wrapping_add(frame.first_byte as u64),
        };
        [uniform; WARP_SIZE]
    }

    fn branch_by_table(&mut self, index: Source, targets: &[Pc], path: &mut Path) -> LaneResult<()> {
        let indices = *self.read(&path.frame, index);
        loop {
            let lane = first_lane(path.lanes);
            let &target = targets.get(indices[lane] as usize).ok_or_else(|| {
                FaultKind::InvalidOperand
                    .in_lane(lane, format!("index {} into {} targets", indices[lane], targets.len()))
            })?;
            let lanes = lanes_where(path.lanes, |other| indices[other] == indices[lane]);
            if lanes == path.lanes {
                path.pc = target;
                return Ok(());
            }
            self.warp.add_path(path.split_off(lanes, target));
        }
    }

    fn call(&mut self, call: &Call, path: &mut Path) -> LaneResult<()> {
        let callee = &self.launch.program.functions[call.function];
        let frame = path.frame.push(callee);
        if path.calls.len() == MAX_CALL_DEPTH || frame.end_byte > MAX_LOCAL_BYTES {
            let detail = format!("calling `{}` at depth {}", callee.name, path.calls.len());
            return Err(FaultKind::StackOverflow.in_lane(first_lane(path.lanes), detail));
        }
        // The driver finds room for calls that do not recur.
        let (code, reserved) = (&self.launch.program.code, self.launch.machine.stack_bytes);
        let is_open = |&(site, _): &(Pc, Frame)| matches!(&code[site].operation, Operation::Call(open) if open.function == call.function);
        if frame.stack_bound > reserved && path.calls.iter().any(is_open) {
            let (name, depth, bound) = (&callee.name, path.calls.len(), frame.stack_bound);
            let detail =
                format!("calling `{name}` at depth {depth} may take {bound} bytes, and {reserved} are reserved");
            return Err(FaultKind::StackOverflow.in_lane(first_lane(path.lanes), detail));
        }
        self.warp.enter(&frame, path.lanes);
        self.copy_slots(path.lanes, (&frame, &callee.parameters), (&path.frame, &call.arguments));
        path.calls.push((path.pc, path.frame));
        (path.pc, path.frame) = (callee.entry, frame);
        Ok(())
    }

    fn return_to_caller(&mut self, path: &mut Path) {
        let program = self.launch.program;
        if let Some((site, caller)) = path.calls.pop()
            && let Operation::Call(call) = &program.code[site].operation
        {
            let results = &program.functions[call.function].results;
            self.copy_slots(path.lanes, (&caller, &call.results), (&path.frame, results));
            (path.pc, path.frame) = (program.code[site].next, caller);
        }
    }

    /// The copies count as written, since LLVM stores nothing for padding or for an undefined argument.
    fn copy_slots(&mut self, lanes: Mask, to: (&Frame, &[Slot]), from: (&Frame, &[Slot])) {
        for (to_slot, from_slot) in to.1.iter().zip(from.1) {
            let (target, source) = (to.0.first_byte + to_slot.offset, from.0.first_byte + from_slot.offset);
            for lane in lanes_of(lanes) {
                let stack = &mut self.warp.stacks[lane];
                stack.bytes.copy_within(source..source + to_slot.bytes, target);
                stack.mark(target..target + to_slot.bytes, true);
            }
        }
    }
}
