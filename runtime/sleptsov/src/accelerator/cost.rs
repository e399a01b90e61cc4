//! Estimates of the accelerator's work, in units of about 2 ns: one or two steps of the plain VM in native code.

use num_bigint::BigInt;

use super::form::Form;

pub const LOOK: u64 = 5;
pub const ARC: u64 = 20;
pub const FIRING: u64 = 80;
pub const BLOCKER: u64 = 60;
pub const LEAP: u64 = 200;

pub fn of_number(number: &BigInt) -> u64 {
    number.bits() / 64
}

pub fn of_form(form: &Form) -> u64 {
    ARC * (1 + form.terms.len() as u64) + of_number(&form.constant)
}

/// A pass over so many places and transitions.
pub fn of_scan(nodes: usize) -> u64 {
    2 * LOOK * nodes as u64
}

/// No proof of a round of so many events takes less.
pub fn of_proof(period: usize, nodes: usize) -> u64 {
    10 * FIRING * period as u64 + of_scan(nodes)
}
