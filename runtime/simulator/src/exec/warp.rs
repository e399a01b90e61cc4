//! A warp's registers and stacks, and the paths into which its lanes diverge.

use std::cmp::Ordering;

use super::coordinates;
use crate::lanes::{ALL_LANES, Lanes, Mask, WARP_SIZE, lanes_of};
use crate::memory::Region;
use crate::program::{Destination, Function, Pc, Program, Source};

pub struct Warp {
    pub index: usize,
    pub thread_indices: [Lanes; 3],
    /// The lanes that are threads of the block.
    pub present: Mask,
    /// Those that have not exited.
    pub alive: Mask,
    /// Every live lane is on one path. The running path is taken out.
    pub paths: Vec<Path>,
    pub registers: Registers,
    /// Each lane's local memory.
    pub stacks: [Region; WARP_SIZE],
    pub polls: Polls,
}

/// Lanes that are at the same instruction, by the same calls.
#[derive(Clone)]
pub struct Path {
    pub lanes: Mask,
    pub pc: Pc,
    pub frame: Frame,
    /// Each call under way, with the caller's frame.
    pub calls: Vec<(Pc, Frame)>,
    pub state: State,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum State {
    Ready,
    /// Waits on memory, so it runs only when no other path of the warp can.
    Spinning,
    AtCollective,
    AtBarrier,
}

/// Paths in different calls may have overlapping frames, since no lane touches another's registers or stack.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Frame {
    pub first_register: usize,
    pub end_register: usize,
    pub first_byte: usize,
    pub end_byte: usize,
    /// The most stack that this frame and those below it can take on a GPU.
    pub stack_bound: usize,
}

/// Strong accesses that change nothing and keep returning to the same addresses: the mark of a spin loop.
#[derive(Default)]
pub struct Polls {
    addresses: [u64; 4],
    pub repeats: u32,
    /// The warp's turns since its last poll.
    pub turns_since: u64,
}

impl Polls {
    /// Says whether the address was polled recently.
    pub fn record(&mut self, address: u64) -> bool {
        let repeated = self.addresses.contains(&address);
        if !repeated {
            self.addresses.rotate_right(1);
            self.addresses[0] = address;
        }
        self.repeats = if repeated { self.repeats + 1 } else { 0 };
        self.turns_since = 0;
        repeated
    }
}

#[derive(Default)]
pub struct Registers(Vec<Lanes>);

impl Registers {
    #[inline(always)]
    pub fn read<'a>(&'a self, program: &'a Program, frame: &Frame, source: Source) -> &'a Lanes {
        match source {
            Source::Register(register) => &self.0[frame.first_register + register as usize],
            Source::Constant(constant) => &program.constants[constant as usize],
        }
    }

    #[inline(always)]
    pub fn write(&mut self, frame: &Frame, to: Destination, values: &Lanes, lanes: Mask) {
        let register = &mut self.0[frame.first_register + to.register as usize];
        if lanes == ALL_LANES {
            register.iter_mut().zip(values).for_each(|(lane, value)| *lane = value & to.width_mask);
        } else {
            lanes_of(lanes).for_each(|lane| register[lane] = values[lane] & to.width_mask);
        }
    }
}

impl Frame {
    /// The frame of a function called from this one.
    pub fn push(&self, function: &Function) -> Self {
        Self {
            first_register: self.end_register,
            end_register: self.end_register + function.registers,
            first_byte: self.end_byte,
            end_byte: self.end_byte + function.frame_bytes,
            stack_bound: self.stack_bound + function.frame_bound(),
        }
    }
}

impl Path {
    pub fn can_run(&self) -> bool {
        self.state <= State::Spinning
    }

    /// Lanes inside a call are ahead of those before it and behind those after it.
    fn compare_position(&self, other: &Self) -> Ordering {
        fn position(path: &Path) -> impl Iterator<Item = Pc> {
            path.calls.iter().map(|&(site, _)| site).chain([path.pc])
        }
        position(self).cmp(position(other))
    }

    /// Moves some lanes to a new path that is ready at `pc`.
    pub fn split_off(&mut self, lanes: Mask, pc: Pc) -> Self {
        self.lanes &= !lanes;
        Self { lanes, pc, state: State::Ready, ..self.clone() }
    }
}

impl Warp {
    pub fn new(index: usize, block: [u32; 3], threads: usize) -> Self {
        let positions: [_; WARP_SIZE] =
            std::array::from_fn(|lane| coordinates((index * WARP_SIZE + lane) as u64, block));
        Self {
            index,
            thread_indices: std::array::from_fn(|axis| positions.map(|position| position[axis].into())),
            present: ALL_LANES >> ((index + 1) * WARP_SIZE).saturating_sub(threads),
            alive: 0,
            paths: Vec::new(),
            registers: Registers::default(),
            stacks: <_>::default(),
            polls: Polls::default(),
        }
    }

    pub fn start(&mut self, kernel: &Function) {
        let frame = Frame::default().push(kernel);
        self.enter(&frame, self.present);
        self.alive = self.present;
        self.polls = Polls::default();
        self.paths.push(Path { lanes: self.present, pc: kernel.entry, frame, calls: Vec::new(), state: State::Ready });
    }

    /// Makes room for a frame, whose local memory starts unwritten.
    pub fn enter(&mut self, frame: &Frame, lanes: Mask) {
        if self.registers.0.len() < frame.end_register {
            self.registers.0.resize(frame.end_register, [0; WARP_SIZE]);
        }
        if frame.end_byte > frame.first_byte {
            for lane in lanes_of(lanes) {
                self.stacks[lane].grow_to(frame.end_byte);
                self.stacks[lane].mark(frame.first_byte..frame.end_byte, false);
            }
        }
    }

    pub fn can_run(&self) -> bool {
        self.paths.iter().any(Path::can_run)
    }

    /// Puts a path back, joining it with one that has reached the same place.
    pub fn add_path(&mut self, path: Path) {
        let joins = |other: &&mut Path| {
            other.pc == path.pc
                && other.calls == path.calls
                && (other.can_run() && path.can_run() || other.state == path.state)
        };
        match self.paths.iter_mut().find(joins) {
            Some(other) => (other.lanes, other.state) = (other.lanes | path.lanes, other.state.min(path.state)),
            None if path.lanes != 0 => self.paths.push(path),
            None => {}
        }
    }

    /// Takes out the path that is furthest behind, with the `pc` at which it will have caught up with another.
    pub fn take_next_path(&mut self) -> Option<(Path, Pc)> {
        if !self.paths.iter().any(|path| path.state == State::Ready) {
            self.paths.iter_mut().filter(|path| path.can_run()).for_each(|path| path.state = State::Ready);
        }
        let ready = self.paths.iter().enumerate().filter(|(_, path)| path.state == State::Ready);
        let (index, _) = ready.min_by(|(_, a), (_, b)| a.compare_position(b))?;
        let path = self.paths.swap_remove(index);
        let others =
            self.paths.iter().filter(|other| other.state == State::Ready && other.calls.starts_with(&path.calls));
        let meeting =
            others.map(|other| other.calls.get(path.calls.len()).map_or(other.pc, |&(site, _)| site + 1)).min();
        Some((path, meeting.unwrap_or(Pc::MAX)))
    }
}
