//! Sending and receiving, and waiting without taking the core from a rank that has work.

use std::mem::ManuallyDrop;
use std::time::{Duration, Instant};

use crate::library::{Mpi, Request};
use crate::sentinel::Sentinel;
use crate::spare::Spare;

/// A rank that has a core of its own polls for this long before it sleeps between polls.
const SPINNING: Duration = Duration::from_millis(1);
const NAP: Duration = Duration::from_micros(20);

/// Messages between two ranks arrive in order within each.
#[derive(Clone, Copy)]
pub enum Channel {
    Data,
    /// A rank may ask for an agreement while the others still expect data.
    Agreement,
}

/// What a rank has sent.
#[derive(Clone, Copy, Debug, Default)]
pub struct Counts {
    pub messages: u64,
    pub bytes: u64,
}

/// A message on its way. If this is dropped before it has arrived, MPI keeps the buffer.
pub struct Transfer {
    bytes: ManuallyDrop<Vec<u8>>,
    /// `None` once it is done.
    request: Option<Request>,
}

pub struct World {
    mpi: Mpi,
    pub counts: Counts,
    /// Whether it has a core to itself.
    pub spins: bool,
    /// When waiting gives up.
    pub deadline: Option<Instant>,
    spare: Spare,
    sentinel: Option<Sentinel>,
}

impl World {
    /// A process may do this once.
    pub fn join() -> Result<Self, String> {
        let (mpi, (counts, spare)) = (Mpi::initialise()?, Default::default());
        let sentinel = Sentinel::post(mpi.rank, mpi.size);
        Ok(Self { mpi, counts, spins: false, deadline: None, spare, sentinel })
    }

    pub fn rank(&self) -> usize {
        self.mpi.rank
    }

    pub fn size(&self) -> usize {
        self.mpi.size
    }

    /// Of this length, with any contents.
    pub fn buffer(&mut self, length: usize) -> Vec<u8> {
        self.spare.take(length)
    }

    pub fn recycle(&mut self, buffer: Vec<u8>) {
        self.spare.give_back(buffer);
    }

    fn post(&mut self, sends: bool, mut bytes: Vec<u8>, peer: usize, channel: Channel) -> Transfer {
        // SAFETY: the transfer keeps the buffer until the request is done, and otherwise leaks it.
        let request = Some(unsafe { self.mpi.post(sends, &mut bytes, peer, channel as i32) });
        Transfer { bytes: ManuallyDrop::new(bytes), request }
    }

    /// A message has less than 2 GiB.
    pub fn send(&mut self, bytes: Vec<u8>, to: usize, channel: Channel) -> Transfer {
        self.counts = Counts { messages: self.counts.messages + 1, bytes: self.counts.bytes + bytes.len() as u64 };
        self.post(true, bytes, to, channel)
    }

    pub fn receive(&mut self, length: usize, from: usize, channel: Channel) -> Transfer {
        let buffer = self.buffer(length);
        self.post(false, buffer, from, channel)
    }

    /// Most MPIs move messages only during such a call.
    pub fn is_done(&mut self, transfer: &mut Transfer) -> bool {
        // SAFETY: the request comes from `post`, and is dropped here once it is done.
        transfer.request.take_if(|request| unsafe { self.mpi.is_done(request) });
        transfer.request.is_none()
    }

    /// Gives the buffer, or `None` at the deadline.
    pub fn wait(&mut self, mut transfer: Transfer) -> Option<Vec<u8>> {
        let mut since = None;
        while !self.is_done(&mut transfer) {
            let now = Instant::now();
            if self.deadline.is_some_and(|deadline| now > deadline) {
                return None;
            } else if !self.spins || now - *since.get_or_insert(now) > SPINNING {
                // A long message moves a fragment at a time.
                if !(0..8).any(|_| self.is_done(&mut transfer)) {
                    std::thread::sleep(NAP);
                }
            }
        }
        Some(ManuallyDrop::into_inner(transfer.bytes))
    }

    /// Ends all ranks at once.
    pub fn abort(&mut self, status: i32) -> ! {
        self.mpi.abort(status)
    }

    pub fn leave(self) {
        self.mpi.finalise();
        if let Some(sentinel) = self.sentinel {
            sentinel.dismiss();
        }
    }
}
