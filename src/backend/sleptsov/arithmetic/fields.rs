//! Cuts a sum into bit fields. Storing, wrapping, masking and shifting all come down to this.

use crate::apt::Element;
use crate::backend::sleptsov::builder::{Builder, Layout};
use crate::backend::sleptsov::code::*;
use crate::backend::sleptsov::sum::{Sum, Term, bit_length, ones};

const COLUMN_BITS: u32 = 16;
/// One firing adds no more to a column, so a term, in three parts at most, adds less than [`FULL_COLUMN`].
const MOST_ADDED: i128 = 1 << 27;
/// Leaves room for the carry from below, however narrow that column is.
const FULL_COLUMN: i128 = 1 << 30;

/// The digits of a sum while it is being added up.
struct Column {
    register: Register,
    lowest_bit: u32,
    bits: u32,
    most: i128,
}

impl Column {
    fn digit_of(&self, number: i128) -> i128 {
        number >> self.lowest_bit & ones(self.bits)
    }
}

/// The bits that a term can set among the lowest `width`, if they depend on no carry.
fn footprint(term: &Term, width: u32) -> Option<i128> {
    let factor = term.factor & ones(width);
    (term.most == 1 || factor.count_ones() <= 1).then(|| (factor * ones(bit_length(term.most.into()))) & ones(width))
}

fn is_positional(sum: &Sum, width: u32) -> bool {
    let place = |taken: i128, term| footprint(term, width).filter(|bits| bits & taken == 0).map(|bits| bits | taken);
    sum.terms.iter().try_fold(sum.constant & ones(width), place).is_some()
}

impl Builder {
    /// The bits of the two's complement from each cut up to the next. A field of up to 31 bits is a plain sum.
    pub fn fields(&mut self, sum: &Sum, cuts: &[u32]) -> Vec<Sum> {
        let width = cuts[cuts.len() - 1];
        if let [0, first, ..] = *cuts
            && sum.is_plain()
            && sum.range.1 <= ones(first)
        {
            return [sum.clone()].into_iter().chain(vec![Sum::default(); cuts.len() - 2]).collect();
        }
        let sum = if is_positional(sum, width) { sum.clone() } else { self.add_up(sum, cuts) };
        let field_of = |number: i128, cut: &[u32]| number >> cut[0] & ones(cut[1] - cut[0]);
        let mut fields: Vec<_> = cuts.windows(2).map(|cut| (Vec::new(), field_of(sum.constant, cut))).collect();
        for term in sum.terms.iter().filter(|term| term.factor & ones(width) != 0) {
            for piece in self.split(term, cuts) {
                for ((terms, _), cut) in fields.iter_mut().zip(cuts.windows(2)) {
                    terms.push(Term { factor: field_of(piece.factor, cut), ..piece });
                }
            }
        }
        fields.into_iter().map(|(terms, constant)| Sum::new(terms, constant)).collect()
    }

    /// The value in the range of `element` that agrees with `sum` in all of its bits.
    pub fn wrap(&mut self, sum: &Sum, element: Element) -> Sum {
        if sum.lies_in(element.range()) {
            return sum.clone();
        }
        let layout = Layout::of(element.range());
        layout.join(&self.fields(sum, &layout.cuts))
    }

    /// A sum from 0 to [`MOST`] as a plain one.
    pub fn plain(&mut self, sum: &Sum) -> Sum {
        self.fields(sum, &[0, bit_length(sum.range.1)]).remove(0).within(sum.range)
    }

    /// Takes the lesser of two plain sums from each. Gives that, and what is left of the first and the second.
    pub fn cancel(&mut self, first: &Sum, second: &Sum) -> [Register; 3] {
        let (common, first, second) = (self.temporary(), self.gather(first), self.gather(second));
        self.emit(Op::Rewrite(vec![Rule { inputs: vec![(first, 1), (second, 1)], outputs: vec![(common, 1)] }]));
        [common, first, second]
    }

    /// A positional term in pieces that lie across no cut.
    fn split(&mut self, term: &Term, cuts: &[u32]) -> Vec<Term> {
        let lowest = term.factor.trailing_zeros();
        let inside = cuts.iter().filter(|&&cut| lowest < cut && cut < lowest + bit_length(term.most.into()));
        let shifts: Vec<_> = inside.map(|cut| cut - lowest).rev().chain([0]).collect();
        if shifts.len() == 1 {
            return vec![*term];
        }
        let (mut parts, mut pieces, mut left) = (Vec::new(), Vec::new(), term.most);
        for shift in shifts {
            let register = self.temporary();
            parts.push(Part { unit: 1 << shift, to: vec![(register, 1)] });
            pieces.push(Term { register, factor: term.factor << shift, most: left >> shift });
            left = (1 << shift) - 1;
        }
        self.emit(Op::Add { from: term.register, parts, keep: true });
        pieces
    }

    /// A positional sum that agrees with `sum` up to the last cut.
    fn add_up(&mut self, sum: &Sum, cuts: &[u32]) -> Sum {
        let [added, subtracted] = sum.sides();
        let (added, subtracted) =
            (added.at_most(sum.range.1.saturating_add(subtracted.range.1)), subtracted.at_most(added.range.1));
        if sum.range.0 >= 0 && added.is_plain() {
            let register = match subtracted.as_constant() {
                Some(constant) => {
                    let register = self.gather(&added);
                    self.emit_all(
                        (constant > 0).then_some(Op::Offset(register, -constant as i64)).into_iter().collect(),
                    );
                    register
                }
                None => self.cancel(&added, &subtracted)[1],
            };
            return Sum::register(register, sum.range.1 as u64);
        }
        // The bits above a short number all repeat its sign.
        let (own_width, wanted) = (Layout::of(sum.range).width(), cuts[cuts.len() - 1]);
        let (width, is_extended) = (own_width.min(wanted), own_width < wanted && sum.range.0 < 0);
        let mut edges: Vec<_> = cuts.iter().copied().filter(|&cut| cut < width).chain([0, width]).collect();
        edges.extend(is_extended.then(|| width - 1));
        edges.sort();
        edges.dedup();
        let mut columns = Vec::new();
        for edge in edges.windows(2) {
            for lowest_bit in (edge[0]..edge[1]).step_by(COLUMN_BITS as usize) {
                let bits = COLUMN_BITS.min(edge[1] - lowest_bit);
                let mut column = Column { register: self.temporary(), lowest_bit, bits, most: 0 };
                column.most = column.digit_of(sum.constant);
                self.add(column.register, &column.most.into());
                columns.push(column);
            }
        }
        sum.terms.iter().for_each(|term| self.add_to_columns(term, width, &mut columns));
        self.carry(&mut columns);
        let term = |&Column { register, lowest_bit, most, .. }: &Column| {
            let sign = if is_extended && lowest_bit == width - 1 { -1 } else { 1 };
            Term { register, factor: sign << lowest_bit, most: most as u64 }
        };
        Sum::new(columns.iter().map(term).collect(), 0)
    }

    /// Counts the register out in units so large that no column overflows. The weights are the digits of the factor.
    fn add_to_columns(&mut self, term: &Term, width: u32, columns: &mut [Column]) {
        let (mut parts, mut added, mut shift) = (Vec::new(), vec![0; columns.len()], 0);
        while term.most >> shift > 0 {
            let digits: Vec<_> =
                columns.iter().map(|column| column.digit_of((term.factor & ones(width)) << shift)).collect();
            let room = MOST_ADDED.checked_div(digits.iter().copied().max().unwrap_or(0)).unwrap_or(MOST.into());
            let left = i128::from(term.most >> shift);
            let bits = if left <= room { bit_length(left) } else { room.ilog2() };
            added.iter_mut().zip(&digits).for_each(|(added, digit)| *added += digit * left.min(ones(bits)));
            let weights = columns.iter().zip(digits).map(|(column, digit)| (column.register, digit as u64));
            parts.insert(0, Part { unit: 1 << shift, to: weights.filter(|&(_, digit)| digit > 0).collect() });
            shift += bits;
        }
        if columns.iter().zip(&added).any(|(column, added)| column.most + added >= FULL_COLUMN) {
            self.carry(columns);
        }
        columns.iter_mut().zip(added).for_each(|(column, added)| column.most += added);
        self.emit(Op::Add { from: term.register, parts, keep: true });
    }

    /// What the last column carries is lost, which is how a number wraps.
    fn carry(&mut self, columns: &mut [Column]) {
        for position in 0..columns.len() {
            let Column { register, bits, most, .. } = columns[position];
            if most > ones(bits) {
                columns[position].most = ones(bits);
                let above = columns.get_mut(position + 1).map(|above| {
                    above.most += most >> bits;
                    (above.register, 1)
                });
                self.emit(Op::Rewrite(vec![Rule {
                    inputs: vec![(register, 1 << bits)],
                    outputs: Vec::from_iter(above),
                }]));
            }
        }
    }
}
