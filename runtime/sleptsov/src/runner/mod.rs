//! A run that goes back and forth between a plain VM and the accelerator.

mod account;

use num_bigint::BigInt;
use num_traits::{Signed, ToPrimitive};

use self::account::Account;
use crate::accelerator::Accelerator;
use crate::{Fault, Firing, MOST_TOKENS, Marking, Net, Overflow, Stop, Vm};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Acceleration {
    /// The plain VM makes every step, and its overflow ends the run.
    Never,
    /// Where it pays, and wherever a place holds more than the plain VM can.
    Auto,
    /// From the first step on, whatever the proofs cost.
    Always,
}

pub struct Runner<'n> {
    net: &'n Net,
    plain: Box<dyn Vm + 'n>,
    /// The steps of the run that `plain` has not counted.
    other_steps: BigInt,
    acceleration: Acceleration,
    accelerator: Option<Box<Accelerator<'n>>>,
    /// The accelerator has the run, and `plain` is out of date.
    is_accelerating: bool,
    account: Account,
}

impl<'n> Runner<'n> {
    /// Unless acceleration is off, `plain` must leave the marking as it was when a step overflows.
    pub fn new(net: &'n Net, plain: Box<dyn Vm + 'n>, acceleration: Acceleration) -> Self {
        let account = Account::new(net.marking.len() + net.transitions.len());
        let mut runner = Self {
            net,
            plain,
            other_steps: BigInt::ZERO,
            acceleration,
            accelerator: None,
            is_accelerating: false,
            account,
        };
        if acceleration == Acceleration::Always {
            runner.accelerate();
        }
        runner
    }

    fn active(&self) -> Option<&Accelerator<'n>> {
        self.accelerator.as_deref().filter(|_| self.is_accelerating)
    }

    fn active_mut(&mut self) -> Option<&mut Accelerator<'n>> {
        self.accelerator.as_deref_mut().filter(|_| self.is_accelerating)
    }

    pub fn marking(&self) -> Marking<'_> {
        self.active().map_or_else(|| self.plain.marking().into(), Accelerator::marking)
    }

    pub fn steps(&self) -> BigInt {
        self.active().map_or_else(|| &self.other_steps + self.plain.steps(), |active| active.steps.clone())
    }

    /// Of all its runs.
    pub fn leaps(&self) -> u64 {
        self.accelerator.as_ref().map_or(0, |accelerator| accelerator.leaps)
    }

    /// Whether the run is proven never to halt.
    pub fn is_endless(&self) -> bool {
        self.accelerator.as_ref().is_some_and(|accelerator| accelerator.is_endless)
    }

    pub fn set(&mut self, place: u32, tokens: u64) {
        self.accelerator.iter_mut().for_each(|accelerator| accelerator.is_endless = false);
        match self.active_mut() {
            Some(active) => active.set(place, tokens.into()),
            None => self.plain.set(place, tokens),
        }
    }

    /// Begins another run from the net's own marking, with all that the earlier ones have learnt.
    pub fn restart(&mut self) {
        self.plain.restart();
        self.other_steps = BigInt::ZERO;
        self.accelerator.iter_mut().for_each(|accelerator| accelerator.is_endless = false);
        let net = self.net;
        self.active_mut().into_iter().for_each(|active| active.load(&net.marking, BigInt::ZERO));
    }

    /// Goes on from where another run has stopped. Fails with a place that holds too much for it.
    pub fn resume(&mut self, steps: &BigInt, marking: &[BigInt]) -> Result<(), u32> {
        for (tokens, place) in marking.iter().zip(0..) {
            match tokens.to_u64().filter(|&tokens| tokens <= MOST_TOKENS) {
                Some(tokens) => self.set(place, tokens),
                None if self.acceleration == Acceleration::Never => return Err(place),
                None => self.accelerate().set(place, tokens.clone()),
            }
        }
        self.other_steps = steps - self.plain.steps();
        self.active_mut().into_iter().for_each(|active| active.steps = steps.clone());
        Ok(())
    }

    fn accelerate(&mut self) -> &mut Accelerator<'n> {
        let accelerator = self.accelerator.get_or_insert_with(|| Box::new(Accelerator::new(self.net)));
        if !std::mem::replace(&mut self.is_accelerating, true) {
            accelerator.load(self.plain.marking(), &self.other_steps + self.plain.steps());
            self.account.begin_burst();
        }
        accelerator
    }

    fn hand_back(&mut self) {
        let accelerator = self.accelerator.as_ref().expect("it has the run");
        for (&tokens, place) in accelerator.marking().clipped.iter().zip(0..) {
            if self.plain.marking()[place as usize] != tokens {
                self.plain.set(place, tokens);
            }
        }
        (self.other_steps, self.is_accelerating) = (&accelerator.steps - self.plain.steps(), false);
        self.account.end_burst();
    }

    /// Lets the accelerator make the step that has overflowed, if it may.
    fn recover(&mut self, fault: Fault) -> Result<(), Fault> {
        match fault {
            Fault::Overflow(_) if self.acceleration != Acceleration::Never => _ = self.accelerate(),
            Fault::Overflow(overflow) => {
                let step = (&self.other_steps + overflow.step).to_u64().unwrap_or(u64::MAX);
                return Err(Overflow { step, ..overflow }.into());
            }
            other => return Err(other),
        }
        Ok(())
    }

    /// Makes one step, unless the run has halted. Gives the transition and its copies.
    pub fn step(&mut self) -> Result<Option<(u32, BigInt)>, Fault> {
        if let Some(active) = self.active_mut() {
            return active.first_fireable().map(|transition| Ok((transition, active.fire(transition)?))).transpose();
        }
        match self.plain.step() {
            Ok(firing) => Ok(firing.map(|Firing { transition, copies }| (transition, copies.into()))),
            Err(fault) => self.recover(fault).and_then(|()| self.step()),
        }
    }

    /// Goes on until the run has made `limit` steps in all, or ends.
    pub fn run(&mut self, limit: Option<&BigInt>) -> Result<Stop, Fault> {
        loop {
            if let Some(stop) = self.advance(limit, u64::MAX)? {
                return Ok(stop);
            }
        }
    }

    /// As [`Self::run`], but gives `None` after about the time that `slice` steps of the plain VM take.
    pub fn advance(&mut self, limit: Option<&BigInt>, mut slice: u64) -> Result<Option<Stop>, Fault> {
        while slice > 0 {
            let (stop, work) = if self.is_accelerating { self.leap(limit)? } else { self.walk(limit, slice)? };
            if stop.is_some() {
                return Ok(stop);
            }
            slice = slice.saturating_sub(work);
        }
        Ok(None)
    }

    /// One event of the accelerator. Also gives its work.
    fn leap(&mut self, limit: Option<&BigInt>) -> Result<(Option<Stop>, u64), Fault> {
        let (accelerator, is_auto) =
            (self.accelerator.as_mut().expect("it has the run"), self.acceleration == Acceleration::Auto);
        let stop = accelerator.advance(limit, if is_auto { self.account.budget() } else { u64::MAX })?;
        let effort = std::mem::take(&mut accelerator.effort);
        if is_auto && !self.account.settle(&effort, !accelerator.fits_the_plain_vm()) {
            self.hand_back();
        }
        Ok((stop, effort.running + effort.proving))
    }

    /// Up to `slice` steps of the plain VM. Also gives their number.
    fn walk(&mut self, limit: Option<&BigInt>, slice: u64) -> Result<(Option<Stop>, u64), Fault> {
        let left = limit.map(|limit| limit - self.steps());
        let left = left.and_then(|left| if left.is_negative() { Some(0) } else { left.to_u64() });
        let until_burst = if self.acceleration == Acceleration::Never { u64::MAX } else { self.account.until_burst };
        let before = self.plain.steps();
        let outcome = self.plain.run(before.saturating_add(slice.min(until_burst).min(left.unwrap_or(u64::MAX))));
        let made = self.plain.steps() - before;
        self.account.until_burst = self.account.until_burst.saturating_sub(made);
        match outcome {
            Ok(stop) if stop == Stop::Halted || left == Some(made) => return Ok((Some(stop), made)),
            Ok(_) if made == until_burst => _ = self.accelerate(),
            Ok(_) => {}
            Err(fault) => self.recover(fault)?,
        }
        Ok((None, made))
    }
}
