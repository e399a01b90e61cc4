//! Moves the cells that a plan asks for. All that goes from one rank to another is packed into one message.

use std::ops::Range;
use std::sync::Arc;

use aptc_mpi::Transfer;
use aptc_ranks::{Exchange, Message, Operands, Plan};

use super::*;
use crate::gpu::{Gpu, Need, Region};

/// A rank's buffers take about this much in each direction. More goes in several rounds.
const BUFFER_BYTES: usize = 32 << 20;
const SHORTEST_SEGMENT: usize = 4 << 10;

/// An exchange that has begun.
pub struct InFlight {
    pub plan: Arc<Plan>,
    operands: Operands,
    /// The bytes of each message that are on their way.
    segment: Range<usize>,
    /// With the position of its message, if this rank receives it.
    transfers: Vec<(Transfer, Option<usize>)>,
}

impl InFlight {
    /// Lets MPI move the messages on.
    pub fn poll(&mut self, world: &mut World) {
        self.transfers.iter_mut().for_each(|(transfer, _)| _ = world.is_done(transfer));
    }
}

fn segment_bytes(peers: usize) -> usize {
    (BUFFER_BYTES / peers).max(SHORTEST_SEGMENT)
}

fn within(segment: &Range<usize>, message: &Message) -> Range<usize> {
    segment.start.min(message.bytes)..segment.end.min(message.bytes)
}

impl Ranks {
    /// Calls `copy` with the addresses of these `bytes` of a message, and their offset from the first of them.
    fn each_run(
        &self,
        (message, bytes): (&Message, Range<usize>),
        operands: &Operands,
        need: Need,
        mut copy: impl FnMut(Range<usize>, usize),
    ) -> Result<(), Stop> {
        let (mut first, mut copied) = (0, 0);
        for piece in &message.pieces {
            let array = operands.addresses[piece.array];
            let grid = self.planner.grid(array);
            let (size, length) = (grid.cell_bytes as usize, (piece.cells.points() * grid.cell_bytes) as usize);
            let [start, end] = [bytes.start, bytes.end].map(|own| own.saturating_sub(first).min(length));
            first += length;
            if start == end {
                continue;
            }
            use_on_host(array, grid.in_bytes(piece.cells.span(&grid.shape)), need)?;
            // A segment may begin and end inside a cell.
            let (mut skipped, mut left) = (start % size, end - start);
            for run in piece.cells.runs_of(start / size..end.div_ceil(size), &grid.shape) {
                let run = grid.in_bytes(run);
                let (address, length) = (array + run.start + skipped, (run.len() - skipped).min(left));
                copy(address..address + length, copied);
                (skipped, left, copied) = (0, left - length, copied + length);
            }
        }
        Ok(())
    }

    fn pack(&mut self, message: &Message, bytes: Range<usize>, operands: &Operands) -> Result<Vec<u8>, Stop> {
        let mut buffer = self.world.buffer(bytes.len());
        self.each_run((message, bytes), operands, Need::Read, |run, at| {
            // SAFETY: the run is part of a live array, and no generated code is running.
            let cells = unsafe { std::slice::from_raw_parts(run.start as *const u8, run.len()) };
            buffer[at..][..run.len()].copy_from_slice(cells);
        })?;
        Ok(buffer)
    }

    fn unpack(&self, message: &Message, bytes: Range<usize>, operands: &Operands, buffer: &[u8]) -> Result<(), Stop> {
        self.each_run((message, bytes), operands, Need::Update, |run, at| {
            // SAFETY: the run is held, since the plan stores to it, and no generated code is running.
            let cells = unsafe { std::slice::from_raw_parts_mut(run.start as *mut u8, run.len()) };
            cells.copy_from_slice(&buffer[at..][..run.len()]);
        })
    }

    /// Afterwards all cells that this rank sends may be written, and all but those that it receives may be read.
    pub(super) fn begin(&mut self, plan: Arc<Plan>, operands: &Operands) -> Result<InFlight, Stop> {
        if plan.traffic.messages > 0 {
            self.get_ready()?;
        }
        plan.stored.iter().try_for_each(|piece| self.hold(operands.addresses[piece.array], &piece.cells))?;
        plan.made.iter().for_each(|piece| self.make(operands.addresses[piece.array], &piece.cells));
        let mut flight =
            InFlight { plan: plan.clone(), operands: operands.clone(), segment: 0..0, transfers: Vec::new() };
        match &plan.exchange {
            Exchange::None => {}
            Exchange::Gather(messages) => self.gather(messages, operands)?,
            Exchange::Direct { sent, received, most_peers } => {
                let longest = sent.iter().chain(received).map(|own| own.bytes).max().unwrap_or(0);
                while flight.segment.end < longest {
                    self.end(&mut flight)?;
                    flight.segment = flight.segment.end..flight.segment.end + segment_bytes(*most_peers);
                    self.post(&mut flight, sent, received)?;
                }
            }
        }
        Ok(flight)
    }

    fn post(&mut self, flight: &mut InFlight, sent: &[Message], received: &[Message]) -> Result<(), Stop> {
        let has_bytes = |message: &Message| flight.segment.start < message.bytes;
        for (position, message) in received.iter().enumerate().filter(|(_, own)| has_bytes(own)) {
            let length = within(&flight.segment, message).len();
            flight.transfers.push((self.world.receive(length, message.peer, Channel::Data), Some(position)));
        }
        for message in sent.iter().filter(|own| has_bytes(own)) {
            let buffer = self.pack(message, within(&flight.segment, message), &flight.operands)?;
            flight.transfers.push((self.world.send(buffer, message.peer, Channel::Data), None));
        }
        Ok(())
    }

    pub(super) fn end(&mut self, flight: &mut InFlight) -> Result<(), Stop> {
        let Exchange::Direct { received, .. } = &flight.plan.exchange else { return Ok(()) };
        for (transfer, position) in flight.transfers.drain(..) {
            let buffer = self.world.wait(transfer).expect("only the last agreement has a deadline");
            if let Some(message) = position.map(|position| &received[position]) {
                self.unpack(message, within(&flight.segment, message), &flight.operands, &buffer)?;
            }
            self.world.recycle(buffer);
        }
        Ok(())
    }

    pub(super) fn exchange(&mut self, plan: Arc<Plan>, operands: &Operands) -> Result<(), Stop> {
        let mut flight = self.begin(plan, operands)?;
        self.end(&mut flight)
    }

    fn gather(&mut self, messages: &[Message], operands: &Operands) -> Result<(), Stop> {
        let (rank, step) = (self.world.rank(), segment_bytes(messages.len()));
        for start in (0..messages.iter().map(|own| own.bytes).max().unwrap_or(0)).step_by(step) {
            let part = |message: &Message| within(&(start..start + step), message);
            let own = self.pack(&messages[rank], part(&messages[rank]), operands)?;
            let sizes: Vec<_> = messages.iter().map(|message| part(message).len()).collect();
            let (all, mut at) = (self.world.gather_from_own(own, &sizes), sizes[rank]);
            for message in messages[rank + 1..].iter().chain(&messages[..rank]) {
                self.unpack(message, part(message), operands, &all[at..])?;
                at += part(message).len();
            }
        }
        Ok(())
    }
}

/// Brings these bytes of an array to the host, if it is mirrored on a GPU.
pub(super) fn use_on_host(array: usize, bytes: Range<usize>, need: Need) -> Result<(), Stop> {
    let Some(mut gpu) = Run::current().gpu().filter(|gpu| gpu.mirrors.has(array)) else { return Ok(()) };
    let Gpu { mirrors, queue, .. } = &mut *gpu;
    mirrors.use_on_host(Region { cells: array, offset: bytes.start as i64, bytes: bytes.len() as i64 }, need, queue)
}
