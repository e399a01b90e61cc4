//! Products. A constant factor is only a weight; otherwise a round of seven steps deals with four bits of one operand.

use crate::apt::BinaryOp;
use crate::backend::sleptsov::builder::Helper;
use crate::backend::sleptsov::builder::{Builder, Layout, Variable, registers_of};
use crate::backend::sleptsov::code::*;
use crate::backend::sleptsov::sum::{Sum, bit_length, ones, residue};

const LIMB_BITS: u32 = 16;
const ROUND_BITS: u32 = 4;
const RADIX: u64 = 1 << ROUND_BITS;
/// The multiplier is only ever shifted down, so its digits can be wider.
const MULTIPLIER_BITS: u32 = 7 * ROUND_BITS;
/// The columns of the product carry nothing: sixteen rounds add less than this to each.
const COLUMN_BITS: u32 = LIMB_BITS + 2 * ROUND_BITS;

impl Builder {
    /// A sum that agrees with the product in its lowest `bits`. Of two naturals that are not constants it is the
    /// product itself, if that has fewer bits.
    pub fn multiply(&mut self, left: &Sum, right: &Sum, bits: u32) -> Sum {
        if let Some((sum, constant)) =
            [(left, right), (right, left)].into_iter().find_map(|(a, b)| Some((a, b.as_constant()?)))
        {
            return sum.clone().modulo(bits).times(residue(constant, bits)).modulo(bits);
        }
        let corners = [left.range.0, left.range.1].map(|a| [right.range.0, right.range.1].map(|b| a.saturating_mul(b)));
        let (low, high) =
            corners.as_flattened().iter().fold((i128::MAX, i128::MIN), |(low, high), &it| (low.min(it), high.max(it)));
        let own_bits = bit_length(high.max(!low)) + 1;
        let limbs = own_bits.min(bits).div_ceil(LIMB_BITS);
        let width = limbs * LIMB_BITS;
        let span = |sum: &Sum| sum.range.1.saturating_sub(sum.range.0);
        let operands = if span(left) < span(right) { [right, left] } else { [left, right] };
        let arguments = operands.map(|operand| (operand, (-1 << (width - 1), ones(width - 1))));
        let columns = self.shared(
            Helper::Multiply(limbs),
            &arguments,
            &vec![(0, ones(COLUMN_BITS)); limbs as usize],
            Self::multiplier,
        );
        let shifted: Vec<_> =
            (0..limbs).zip(columns).map(|(limb, column)| column.times(1 << (limb * LIMB_BITS))).collect();
        let product: Sum = shifted.iter().sum();
        match own_bits <= bits {
            true if left.range.0 >= 0 && right.range.0 >= 0 => product.within((low, high)),
            true => {
                let layout = Layout::of((low, high));
                layout.join(&self.fields(&product, &layout.cuts)).within((low, high))
            }
            false => product,
        }
    }

    fn multiplier(&mut self, operands: &[Variable], columns: &[Variable]) {
        let ([multiplicand, multiplier], columns) = ([&operands[0], &operands[1]], registers_of(columns));
        let [start, round, added, next, done] = self.labels();
        // A small negative multiplier would take as many rounds as the largest.
        self.require(&multiplier.value(), BinaryOp::Lt, &0.into(), start);
        operands.iter().for_each(|operand| self.store(operand, &operand.value().times(-1)));
        self.enter(start);
        let (limbs, digits) = (self.in_pieces(multiplicand, LIMB_BITS), self.in_pieces(multiplier, MULTIPLIER_BITS));
        columns.iter().for_each(|&column| self.emit(Op::Define(column)));

        self.enter(round);
        let (lowest, rest): (_, Vec<_>) = (self.temporary(), digits.iter().map(|_| self.temporary()).collect());
        for (position, &digit) in digits.iter().enumerate() {
            let below =
                position.checked_sub(1).map_or((lowest, 1), |below| (rest[below], 1 << (MULTIPLIER_BITS - ROUND_BITS)));
            let parts = vec![Part { unit: RADIX, to: vec![(rest[position], 1)] }, Part { unit: 1, to: vec![below] }];
            self.emit(Op::Add { from: digit, parts, keep: true });
        }
        let shifted: Vec<_> = limbs.iter().map(|_| self.temporary()).collect();
        let cases: Vec<_> = (0..RADIX).map(|times| (times, self.label())).rev().collect();
        let case = |&(times, target)| Case {
            at_least: Vec::from_iter((times > 0).then_some((lowest, times))),
            spends: true,
            target,
        };
        self.end(End::Branch(cases.iter().map(case).collect()));
        for (times, label) in cases {
            self.enter(label);
            for ((&limb, &shifted), &column) in limbs.iter().zip(&shifted).zip(&columns) {
                self.emit(Op::add(
                    limb,
                    [(shifted, RADIX)].into_iter().chain((times > 0).then_some((column, times))).collect(),
                ));
            }
            self.jump(added);
        }

        self.enter(added);
        let unfinished = rest.iter().map(|&digit| Case::when(vec![(digit, 1)], next));
        self.end(End::Branch(unfinished.chain([Case::otherwise(done)]).collect()));
        self.enter(next);
        limbs.iter().chain(&digits).for_each(|&register| self.emit(Op::Define(register)));
        for (position, &from) in shifted.iter().enumerate() {
            // The lowest four bits of the limb above are clear, so this carry causes no other.
            let carry =
                Part { unit: 1 << LIMB_BITS, to: Vec::from_iter(limbs.get(position + 1).map(|&above| (above, 1))) };
            self.emit(Op::Add {
                from,
                parts: vec![carry, Part { unit: 1, to: vec![(limbs[position], 1)] }],
                keep: true,
            });
        }
        rest.iter().zip(&digits).for_each(|(&from, &to)| self.emit(Op::add(from, vec![(to, 1)])));
        self.jump(round);
        self.enter(done);
    }

    /// All bits of a variable, in new registers of so many each.
    fn in_pieces(&mut self, variable: &Variable, bits: u32) -> Vec<Register> {
        let width = variable.layout.width();
        let fields =
            self.fields(&variable.value(), &(0..width).step_by(bits as usize).chain([width]).collect::<Vec<_>>());
        fields.iter().map(|field| self.gather(field)).collect()
    }
}
