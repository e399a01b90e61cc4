//! The arithmetic of PTX, as functions over whole warps.
//!
//! Operands arrive zero-extended. A result may have any bits above its type's, which the write to a register drops.

pub mod atomic;
pub mod convert;
pub mod float;
pub mod integer;

use super::lanes::{Lanes, Mask, WARP_SIZE, lanes_of};

/// Computes at least the masked lanes of its first argument from four operands.
pub type LaneFunction = Box<dyn Fn(&mut Lanes, &[&Lanes; 4], Mask) + Send>;

/// Gives a cell's new value from its old one, two operands, and whether it is in global memory.
pub type Combine = Box<dyn Fn(u64, u64, u64, bool) -> u64 + Send>;

/// Up to this many lanes are quicker one by one than as vectors.
const FEW_LANES: u32 = 4;

#[inline(always)]
fn apply(scalar: &impl Fn(u64, u64, u64, u64) -> u64, out: &mut Lanes, [a, b, c, d]: [&Lanes; 4], mask: Mask) {
    if mask.count_ones() <= FEW_LANES {
        for lane in lanes_of(mask) {
            out[lane] = scalar(a[lane], b[lane], c[lane], d[lane]);
        }
    } else {
        for lane in 0..WARP_SIZE {
            out[lane] = scalar(a[lane], b[lane], c[lane], d[lane]);
        }
    }
}

/// Baseline x86-64 has neither wide vectors nor an instruction for `fma`.
#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2,fma")]
fn apply_with_avx2(scalar: &impl Fn(u64, u64, u64, u64) -> u64, out: &mut Lanes, from: &[&Lanes; 4], mask: Mask) {
    apply(scalar, out, *from, mask);
}

/// `scalar` also sees the stale values of inactive lanes, so it must not panic on any input.
pub fn quaternary(scalar: impl Fn(u64, u64, u64, u64) -> u64 + Send + 'static) -> LaneFunction {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma") {
        // SAFETY: the processor has both features.
        return Box::new(move |out, from, mask| unsafe { apply_with_avx2(&scalar, out, from, mask) });
    }
    Box::new(move |out, from, mask| apply(&scalar, out, *from, mask))
}

pub fn ternary(scalar: impl Fn(u64, u64, u64) -> u64 + Send + 'static) -> LaneFunction {
    quaternary(move |a, b, c, _| scalar(a, b, c))
}

pub fn binary(scalar: impl Fn(u64, u64) -> u64 + Send + 'static) -> LaneFunction {
    quaternary(move |a, b, _, _| scalar(a, b))
}

pub fn unary(scalar: impl Fn(u64) -> u64 + Send + 'static) -> LaneFunction {
    quaternary(move |a, _, _, _| scalar(a))
}

pub fn copy() -> LaneFunction {
    unary(|a| a)
}

/// The outcomes of a comparison for which it holds.
#[derive(Clone, Copy)]
pub struct Relation {
    less: bool,
    equal: bool,
    greater: bool,
    unordered: bool,
}

impl Relation {
    pub fn from_name(name: &str) -> Option<Self> {
        let (ordered_name, unordered) = name.strip_suffix('u').map_or((name, name == "nan"), |rest| (rest, true));
        let (less, equal, greater) = match ordered_name {
            "eq" => (false, true, false),
            "ne" => (true, false, true),
            "lt" | "lo" => (true, false, false),
            "le" | "ls" => (true, true, false),
            "gt" | "hi" => (false, false, true),
            "ge" | "hs" => (false, true, true),
            "num" => (true, true, true),
            "nan" => (false, false, false),
            _ => return None,
        };
        Some(Self { less, equal, greater, unordered })
    }

    #[inline(always)]
    fn holds<T: PartialOrd>(self, a: T, b: T) -> u64 {
        let (less, equal, greater) = (a < b, a == b, a > b);
        let ordered = less & self.less | equal & self.equal | greater & self.greater;
        u64::from(ordered | !(less | equal | greater) & self.unordered)
    }
}
