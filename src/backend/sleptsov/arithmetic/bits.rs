//! Bitwise operations and shifts.

use aptc_sleptsov::interface::digits;

use crate::apt::{BinaryOp, Element};
use crate::backend::sleptsov::builder::Helper;
use crate::backend::sleptsov::builder::{Builder, Layout, Variable};
use crate::backend::sleptsov::code::*;
use crate::backend::sleptsov::sum::{Sum, bit_length, hull, ones};

/// A mask whose bits change more often than this goes to the shared routine.
const MOST_EDGES: usize = 8;

/// The bits at which the runs of ones in `mask` start and end.
fn edges(mask: i128) -> Vec<u32> {
    (0..=bit_length(mask)).filter(|bit| (mask ^ mask << 1) >> bit & 1 == 1).collect()
}

impl Builder {
    /// `value & mask` for a mask that is not negative, if it has few runs of ones. Only its bits of `value` matter.
    pub fn masked(&mut self, value: &Sum, mask: i128) -> Option<Sum> {
        match edges(mask) {
            edges if edges.is_empty() => Some(0.into()),
            edges if edges.len() > MOST_EDGES => None,
            edges => {
                let runs = self.fields(value, &edges).into_iter().zip(edges).step_by(2);
                Some(runs.map(|(run, lowest)| run.times(1 << lowest)).collect::<Vec<_>>().iter().sum())
            }
        }
    }

    /// `op` is `And`, `Or` or `Xor`.
    pub fn bitwise(&mut self, op: BinaryOp, left: &Sum, right: &Sum) -> Sum {
        let natural =
            [left, right].into_iter().filter(|operand| operand.range.0 >= 0).map(|operand| operand.range.1).min();
        let layout =
            Layout::of(natural.filter(|_| op == BinaryOp::And).map_or(hull(left.range, right.range), |high| (0, high)));
        let pairs = self.fields(left, &layout.cuts).into_iter().zip(self.fields(right, &layout.cuts));
        layout.join(&pairs.map(|(left, right)| self.bitwise_digit(op, &left, &right)).collect::<Vec<_>>())
    }

    fn bitwise_digit(&mut self, op: BinaryOp, left: &Sum, right: &Sum) -> Sum {
        let all = ones(bit_length(left.range.1.max(right.range.1)));
        let constant =
            [(left, right), (right, left)].into_iter().find_map(|(value, mask)| Some((value, mask.as_constant()?)));
        let simple = constant.and_then(|(value, mask)| match op {
            BinaryOp::And => self.masked(value, mask),
            _ if mask == 0 => Some(value.clone()),
            BinaryOp::Or => Some(self.masked(value, all & !mask)?.offset(mask)),
            _ => {
                let (kept, flipped) = (self.masked(value, all & !mask)?, self.masked(value, mask)?);
                Some(kept.offset(mask).minus(&flipped))
            }
        });
        if let Some(simple) = simple {
            return self.plain(&simple);
        }
        let [both, one] = if all == 1 {
            let [both, first, second] = self.cancel(left, right).map(|register| Sum::register(register, 1));
            [both, first.plus(&second)]
        } else {
            let digit = (0, MOST.into());
            let results = self.shared(Helper::Bitwise, &[(left, digit), (right, digit)], &[digit; 2], Self::sort_bits);
            [results[0].clone(), results[1].clone()]
        };
        let result = match op {
            BinaryOp::And => both.at_most(left.range.1.min(right.range.1)),
            BinaryOp::Or => both.plus(&one).at_most(all),
            _ => one.at_most(all),
        };
        self.hold(&result)
    }

    /// From the top down, a firing for each bit that is set moves it to those that both operands have, or only one.
    fn sort_bits(&mut self, operands: &[Variable], results: &[Variable]) {
        let [left, right, both, one] =
            [&operands[0], &operands[1], &results[0], &results[1]].map(|digit| digit.registers[0]);
        let rules = (0..digits::BITS).rev().flat_map(|bit| {
            let rule = |from: &[Register], to| Rule {
                inputs: from.iter().map(|&register| (register, 1 << bit)).collect(),
                outputs: vec![(to, 1 << bit)],
            };
            [rule(&[left, right], both), rule(&[left], one), rule(&[right], one)]
        });
        self.emit_all(vec![Op::Define(both), Op::Define(one), Op::Rewrite(rules.collect())]);
    }

    /// `op` is `Shl` or `Shr`. Shifting left gives, and needs, only the lowest bits right.
    pub fn shift(&mut self, op: BinaryOp, value: &Sum, count: &Sum, element: Element) -> Sum {
        let (bits, any) = (element.bits(), element.range());
        if let Some(count) = count.as_constant() {
            return self.shift_by(op, value, u32::try_from(count).map_or(bits, |count| count.min(bits)), bits);
        }
        let shifted = self.shared(
            Helper::Shift(op, element),
            &[(value, any), (count, any)],
            &[any],
            |this, operands, results| {
                let ([value, count], [all_out, done]) = ([&operands[0], &operands[1]], this.labels());
                this.require(&count.value(), BinaryOp::Ge, &0.into(), all_out);
                this.require(&count.value(), BinaryOp::Lt, &i128::from(bits).into(), all_out);
                for by in (0..bits.ilog2()).rev().map(|power| 1 << power) {
                    let (left, next) = (count.registers[0], this.label());
                    this.require(&Sum::register(left, bits.into()), BinaryOp::Ge, &i128::from(by).into(), next);
                    this.emit(Op::Offset(left, -i64::from(by)));
                    let shifted = this.shift_by(op, &value.value(), by, bits);
                    this.store(value, &shifted);
                    this.enter(next);
                }
                this.store(&results[0], &value.value());
                this.jump(done);
                this.enter(all_out);
                let shifted = this.shift_by(op, &value.value(), bits, bits);
                this.store(&results[0], &shifted);
                this.enter(done);
            },
        );
        shifted[0].within(if op == BinaryOp::Shr { hull(value.range, (0, 0)) } else { any })
    }

    fn shift_by(&mut self, op: BinaryOp, value: &Sum, count: u32, bits: u32) -> Sum {
        if op == BinaryOp::Shl {
            return self.multiply(value, &(1 << count).into(), bits);
        }
        let layout = Layout::of((value.range.0 >> count, value.range.1 >> count));
        let cuts: Vec<_> = layout.cuts.iter().map(|cut| cut + count).collect();
        layout.join(&self.fields(value, &cuts)).within(layout.range)
    }
}
