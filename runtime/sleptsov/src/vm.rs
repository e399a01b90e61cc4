//! What the machines have in common.

use aptc_gpu::DeviceError;

use crate::MOST_BITS;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stop {
    /// Nothing can fire, whether or not the limit allows another step.
    Halted,
    /// A transition could fire, but the limit is reached.
    Limit,
    /// The run has no limit, and is proven never to halt. Only the accelerator finds that out.
    Endless,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("overflow in step {step}: transition {transition} would put more than 2^63 - 1 tokens in place {place}")]
pub struct Overflow {
    pub transition: u32,
    /// The lowest, if several overflow.
    pub place: u32,
    /// From 1.
    pub step: u64,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Fault {
    #[error(transparent)]
    Overflow(#[from] Overflow),
    #[error("overflow: place {0} would hold 2^{MOST_BITS} tokens or more")]
    TooLarge(u32),
    #[error("{0}")]
    Device(String),
}

impl Fault {
    /// Tells an overflow, which ends only its own run, from a failure of the device.
    pub fn of_device<T>(outcome: Result<T, Self>) -> Result<Result<T, Self>, Self> {
        match outcome {
            Err(failure @ Self::Device(_)) => Err(failure),
            own => Ok(own),
        }
    }
}

impl From<aptc_base::fault::Stop> for Fault {
    fn from(stop: aptc_base::fault::Stop) -> Self {
        match stop {
            aptc_base::fault::Stop::Fault(fault) => Self::Device(fault.message),
            aptc_base::fault::Stop::Exit(_) => unreachable!("only a program calls `exit`"),
        }
    }
}

impl From<DeviceError> for Fault {
    fn from(error: DeviceError) -> Self {
        Self::Device(error.to_string())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Firing {
    pub transition: u32,
    pub copies: u64,
}

/// A net in the course of a run, on a plain VM: one that makes every step, on 63 bits.
pub trait Vm {
    /// After an overflow, it is the one before that step on the CPU, and has no meaning on a GPU.
    fn marking(&self) -> &[u64];

    fn steps(&self) -> u64;

    /// `tokens` is at most [`super::MOST_TOKENS`].
    fn set(&mut self, place: u32, tokens: u64);

    /// Begins another run from the net's own marking, with all that the earlier ones have learnt and compiled.
    fn restart(&mut self);

    /// Makes one step, unless the run has halted.
    fn step(&mut self) -> Result<Option<Firing>, Fault>;

    /// Goes on until the run has made `limit` steps in all, or halts.
    fn run(&mut self, limit: u64) -> Result<Stop, Fault>;
}
