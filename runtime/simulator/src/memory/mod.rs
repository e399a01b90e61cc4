//! The simulator's address spaces.
//!
//! Each allocation and each shared variable has a window of addresses to itself, far larger than it is and never
//! reused. So an access that misses one cannot hit another, and its address tells which one it was meant for.

mod global;
mod region;
pub mod traffic;

pub use global::GlobalMemory;
pub use region::Region;

use super::types::Space;

const WINDOW_BITS: u32 = 40;
const SHARED_WINDOW: u64 = 1;
const LOCAL_WINDOW: u64 = 2;
const FIRST_ALLOCATION_WINDOW: u64 = 3;

/// Shared addresses must fit 32 bits.
const SHARED_WINDOW_BITS: u32 = 20;
pub const MAX_SHARED_VARIABLES: usize = 2047;

/// The number of the window whose start is nearest, which may lie above the address.
fn nearest_window(address: u64, bits: u32) -> u64 {
    address.wrapping_add(1 << (bits - 1)) >> bits
}

pub fn shared_address(variable: usize) -> u64 {
    (variable as u64 + 1) << SHARED_WINDOW_BITS
}

pub fn shared_variable_at(address: u64) -> Option<usize> {
    (nearest_window(address, SHARED_WINDOW_BITS) as usize).checked_sub(1)
}

/// What is added to an address in some space to make it generic.
pub fn window_of(space: Space) -> Option<u64> {
    match space {
        Space::Global | Space::Const => Some(0),
        Space::Shared => Some(SHARED_WINDOW << WINDOW_BITS),
        Space::Local => Some(LOCAL_WINDOW << WINDOW_BITS),
        Space::Generic | Space::Param => None,
    }
}

pub fn space_of_generic(address: u64) -> Space {
    match nearest_window(address, WINDOW_BITS) {
        SHARED_WINDOW => Space::Shared,
        LOCAL_WINDOW => Space::Local,
        _ => Space::Global,
    }
}

/// Describes an access that lies outside its region.
#[cold]
pub fn describe_stray(offset: u64, bytes: usize, name: &str, size: usize) -> String {
    format!("{bytes} bytes at offset {} of {name}, which has {size} bytes", offset as i64)
}
