//! Quotients and remainders. A constant divisor is the weight of an input arc; any other takes a round for each bit of
//! the quotient.

use crate::apt::{BinaryOp, Element};
use crate::backend::sleptsov::builder::Helper;
use crate::backend::sleptsov::builder::{Builder, Variable};
use crate::backend::sleptsov::code::*;
use crate::backend::sleptsov::sum::{Interval, Sum, bit_length, ones};

/// A natural number of this many bits has one place.
const NARROW_BITS: u32 = 31;
/// A longer constant leaves too little of a place for the next digit of the dividend.
const LONGEST_WEIGHT: u32 = 20;
/// The bits of such a constant that estimate a digit of the quotient.
const ESTIMATE_BITS: u32 = 14;

fn result_range(op: BinaryOp, dividend: Interval, divisor: Interval) -> Interval {
    let (least_divisor, greatest_divisor) = (divisor.0.max(-divisor.1).max(1), divisor.1.max(-divisor.0).max(1));
    let (low, high) = (dividend.0.min(0), dividend.1.max(0));
    match op {
        BinaryOp::Rem => (low.max(1 - greatest_divisor), high.min(greatest_divisor - 1)),
        _ if divisor.0 >= 0 => (low / least_divisor, high / least_divisor),
        _ => (low.min(-high) / least_divisor, high.max(-low) / least_divisor),
    }
}

impl Builder {
    /// `op` is `Div` or `Rem`, and the divisor is not zero. The least number divided by -1 is still to be wrapped.
    pub fn divide(&mut self, op: BinaryOp, dividend: &Sum, divisor: &Sum, element: Element) -> Sum {
        if divisor.as_constant().is_some() || dividend.range.0 >= 0 && divisor.range.0 >= 0 {
            return self.divide_signed(op, dividend, divisor);
        }
        let any = element.range();
        let (arguments, range) = ([(dividend, any), (divisor, any)], result_range(op, any, any));
        let results = self.shared(Helper::Divide(op, element), &arguments, &[range], |this, operands, results| {
            let result = this.divide_signed(op, &operands[0].value(), &operands[1].value());
            this.store(&results[0], &result);
        });
        results[0].within(result_range(op, dividend.range, divisor.range))
    }

    fn divide_signed(&mut self, op: BinaryOp, dividend: &Sum, divisor: &Sum) -> Sum {
        let (range, zero) = (result_range(op, dividend.range, divisor.range), Sum::default());
        let part = |sum: &Sum, negative: bool| if negative { sum.at_most(-1) } else { sum.at_least(0) };
        match (dividend.range, divisor.range) {
            ((_, ..0), _) => self.divide_signed(op, &dividend.times(-1), divisor).times(-1),
            (_, (_, ..0)) => {
                self.divide_signed(op, dividend, &divisor.times(-1)).times(if op == BinaryOp::Div { -1 } else { 1 })
            }
            ((..0, _), _) => self.choose((dividend, BinaryOp::Lt, &zero), range, |this, negative| {
                this.divide_signed(op, &part(dividend, negative), divisor)
            }),
            (_, (..0, _)) => self.choose((divisor, BinaryOp::Lt, &zero), range, |this, negative| {
                this.divide_signed(op, dividend, &part(divisor, negative))
            }),
            _ => self.divide_naturals(op, dividend, &divisor.at_least(1)).within(range),
        }
    }

    fn divide_naturals(&mut self, op: BinaryOp, dividend: &Sum, divisor: &Sum) -> Sum {
        let pick = |[quotient, remainder]: [Sum; 2]| if op == BinaryOp::Div { quotient } else { remainder };
        let bits = bit_length(dividend.range.1);
        match (dividend.as_constant(), divisor.as_constant()) {
            _ if dividend.range.1 < divisor.range.0 => pick([0.into(), dividend.clone()]),
            (Some(dividend), Some(divisor)) => pick([(dividend / divisor).into(), (dividend % divisor).into()]),
            (_, Some(divisor)) if divisor.count_ones() == 1 => {
                let cuts = if op == BinaryOp::Div { [divisor.ilog2(), bits] } else { [0, divisor.ilog2()] };
                self.fields(dividend, &cuts).remove(0)
            }
            (_, Some(divisor)) if dividend.range.1 <= MOST.into() => {
                let plain = self.plain(dividend);
                let (quotient, remainder) = (self.temporary(), self.gather(&plain));
                self.emit(Op::Rewrite(vec![Rule {
                    inputs: vec![(remainder, divisor as u64)],
                    outputs: vec![(quotient, 1)],
                }]));
                pick([
                    Sum::register(quotient, (dividend.range.1 / divisor) as u64),
                    Sum::register(remainder, divisor as u64 - 1),
                ])
            }
            (_, Some(divisor)) => {
                let bits = bits.next_multiple_of(32);
                let (any, helper) = ((0, ones(bits)), Helper::DivideBy(op, bits, divisor));
                let range = result_range(op, any, (divisor, divisor));
                let body = |this: &mut Self, operands: &[Variable], results: &[Variable]| {
                    this.long_division(op, &operands[0].value(), divisor, &results[0])
                };
                self.shared(helper, &[(dividend, any)], &[range], body).remove(0)
            }
            _ => match bits.max(bit_length(divisor.range.1)) {
                ..=NARROW_BITS => self.divide_narrow(op, dividend, divisor),
                bits => self.divide_wide(op, dividend, divisor, bits.next_multiple_of(32)),
            },
        }
    }

    /// Subtracts the divisor and doubles it until it no longer fits, then halves it back and subtracts it wherever it
    /// fits. One firing tries a subtraction, and one more undoes it.
    fn divide_narrow(&mut self, op: BinaryOp, dividend: &Sum, divisor: &Sum) -> Sum {
        let any = (0, ones(NARROW_BITS));
        let body = |this: &mut Self, operands: &[Variable], results: &[Variable]| {
            let ([rest, divisor], result) =
                ([0, 1].map(|operand| operands[operand].registers[0]), results[0].registers[0]);
            let [up, fits, largest, double, turn, down, halve, kept, undone, done] = this.labels();
            // The divisor is `power` times the one that was given.
            let [quotient, power, taken] = [(); 3].map(|()| this.temporary());
            let subtract = |this: &mut Self, divisor, fits, too_large| {
                let rule = Rule { inputs: vec![(rest, 1), (divisor, 1)], outputs: vec![(taken, 1)] };
                this.emit_all(vec![Op::Define(taken), Op::Rewrite(vec![rule])]);
                this.end(End::Branch(vec![Case::when(vec![(divisor, 1)], too_large), Case::otherwise(fits)]));
            };
            this.emit(Op::Offset(power, 1));
            this.enter(up);
            subtract(this, divisor, fits, turn);
            this.enter(fits);
            this.end(End::Branch(vec![Case::when(vec![(taken, MOST / 2 + 1)], largest), Case::otherwise(double)]));
            // Twice this would fit neither in a place nor in what is left.
            this.enter(largest);
            this.emit_all(vec![
                Op::Define(divisor),
                Op::add(taken, vec![(divisor, 1)]),
                Op::add(power, vec![(quotient, 1)]),
            ]);
            this.jump(down);
            this.enter(double);
            let spare = this.temporary();
            this.emit(Op::add(power, vec![(quotient, 1), (spare, 2)]));
            this.assign(&[divisor], vec![Sum::register(taken, MOST / 2).times(2)]);
            this.assign(&[power], vec![Sum::register(spare, MOST)]);
            this.jump(up);
            this.enter(turn);
            this.emit(Op::add(taken, vec![(rest, 1), (divisor, 1)]));

            this.enter(down);
            this.end(End::Branch(vec![Case::when(vec![(power, 2)], halve), Case::otherwise(done)]));
            this.enter(halve);
            let [half_divisor, half_power] = [divisor, power].map(|from| {
                let half = this.temporary();
                let parts = vec![Part { unit: 2, to: vec![(half, 1)] }, Part { unit: 1, to: Vec::new() }];
                this.emit(Op::Add { from, parts, keep: true });
                half
            });
            subtract(this, half_divisor, kept, undone);
            this.enter(kept);
            this.emit_all(vec![Op::Define(divisor), Op::add(taken, vec![(divisor, 1)])]);
            this.emit_all(vec![Op::Define(power), Op::add(half_power, vec![(power, 1), (quotient, 1)])]);
            this.jump(down);
            this.enter(undone);
            this.emit_all(vec![Op::Define(divisor), Op::add(taken, vec![(divisor, 1), (rest, 1)])]);
            this.emit(Op::add(half_divisor, vec![(divisor, 1)]));
            this.emit_all(vec![Op::Define(power), Op::add(half_power, vec![(power, 1)])]);
            this.jump(down);
            this.enter(done);
            this.assign(&[result], vec![Sum::register(if op == BinaryOp::Div { quotient } else { rest }, MOST)]);
        };
        self.shared(Helper::DivideNaturals(op, NARROW_BITS), &[(dividend, any), (divisor, any)], &[any], body).remove(0)
    }

    /// The like for numbers of several places. Operands that turn out to be narrow take the shorter way.
    fn divide_wide(&mut self, op: BinaryOp, dividend: &Sum, divisor: &Sum, bits: u32) -> Sum {
        let (any, doubled) = ((0, ones(bits)), (0, ones(bits + 1)));
        let body = |this: &mut Self, operands: &[Variable], results: &[Variable]| {
            let ([rest, divisor], [wide, up, down, finish, done]) = ([&operands[0], &operands[1]], this.labels());
            let narrow = [rest, divisor].map(|operand| {
                this.require(&operand.value(), BinaryOp::Le, &ones(NARROW_BITS).into(), wide);
                operand.value().at_most(ones(NARROW_BITS))
            });
            let result = this.divide_narrow(op, &narrow[0], &narrow[1]);
            this.store(&results[0], &result);
            this.jump(done);
            this.enter(wide);
            let (quotient, doublings) = (this.variable_with(Role::Variable, any, &0.into()), this.temporary());
            this.enter(up);
            this.require(&divisor.value(), BinaryOp::Le, &rest.value(), down);
            this.store(divisor, &divisor.value().within(any).times(2));
            this.emit(Op::Offset(doublings, 1));
            this.jump(up);
            this.enter(down);
            this.require(&Sum::register(doublings, bits.into()), BinaryOp::Gt, &0.into(), finish);
            this.emit(Op::Offset(doublings, -1));
            let half = this.fields(&divisor.value(), &[1, bits + 1]).remove(0);
            this.store(divisor, &half);
            this.store(&quotient, &quotient.value().at_most(any.1 / 2).times(2));
            let half = divisor.value().within(any);
            this.require(&half, BinaryOp::Le, &rest.value(), down);
            this.store(rest, &rest.value().minus(&half).within(any));
            // The quotient is even, so this carries nothing.
            this.emit(Op::Offset(quotient.registers[0], 1));
            this.jump(down);
            this.enter(finish);
            this.store(&results[0], &if op == BinaryOp::Div { &quotient } else { rest }.value());
            this.enter(done);
        };
        self.shared(Helper::DivideNaturals(op, bits), &[(dividend, any), (divisor, doubled)], &[any], body).remove(0)
    }

    /// Each digit of the quotient is one firing, whose weight is the divisor. Of a long divisor it is the leading bits,
    /// rounded up, and the firing gives back to the lower digits what it has taken too much.
    fn long_division(&mut self, op: BinaryOp, dividend: &Sum, divisor: i128, result: &Variable) {
        let (length, width) = (bit_length(divisor), bit_length(dividend.range.1));
        let (scale, step) = if length <= LONGEST_WEIGHT {
            (0, NARROW_BITS - 1 - length)
        } else {
            (length - ESTIMATE_BITS, ESTIMATE_BITS)
        };
        let weight = (divisor + ones(scale)) >> scale;
        let excess = (weight << scale) - divisor;
        let mut cuts: Vec<_> = (scale % step..width).step_by(step as usize).chain([0, width]).collect();
        cuts.sort();
        cuts.dedup();
        let digits: Vec<_> = self.fields(dividend, &cuts).iter().map(|field| self.gather(field)).collect();
        let last = cuts.iter().position(|&cut| cut == scale).expect("the divisor is no longer than the dividend");
        let base = |digit: usize| 1_u64 << (cuts[digit + 1] - cuts[digit]);
        let mut quotient = Sum::default();
        for top in (last..digits.len()).rev() {
            let (shift, counted) = (cuts[top] - scale, self.temporary());
            let returned = (0..top).map(|digit| (digits[digit], (excess << shift >> cuts[digit]) as u64 % base(digit)));
            let outputs: Weights = returned.filter(|&(_, weight)| weight > 0).chain([(counted, 1)]).collect();
            let carrying = digits.iter().position(|&digit| digit == outputs[0].0).unwrap_or(top)..top;
            let carry = |digit: usize| Rule {
                inputs: vec![(digits[digit], base(digit))],
                outputs: vec![(digits[digit + 1], 1)],
            };
            let estimate = Rule { inputs: vec![(digits[top], weight as u64)], outputs };
            self.emit(Op::Rewrite([estimate].into_iter().chain(carrying.map(carry)).collect()));
            quotient = quotient.plus(&Sum::register(counted, 4 << step).times(1 << shift));
            if top > last {
                self.emit(Op::add(digits[top], vec![(digits[top - 1], base(top - 1))]));
            }
        }
        let most = |digit: usize| if digit == last { weight as u64 } else { base(digit) } - 1;
        let rest: Vec<_> =
            (0..=last).map(|digit| Sum::register(digits[digit], most(digit)).times(1 << cuts[digit])).collect();
        let (rest, range): (Sum, _) = (rest.iter().sum(), result.layout.range);
        let [exact, done] = self.labels();
        self.require(&rest, BinaryOp::Ge, &divisor.into(), exact);
        self.store(result, &if op == BinaryOp::Div { quotient.offset(1) } else { rest.offset(-divisor) }.within(range));
        self.jump(done);
        self.enter(exact);
        self.store(result, &if op == BinaryOp::Div { quotient } else { rest }.within(range));
        self.enter(done);
    }
}
