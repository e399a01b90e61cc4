//! Large histograms that no atomic instruction serves. Their terms become integers, which add up the same in any order.
//!
//! A sum of reals takes two passes. The first finds the largest exponent in each bin, and the second adds each term in
//! fixed point, down to 63 bits below that. The digits have a word each, so that 2^42 terms need no carry.

use super::builder::*;
use super::sharing::Sharing;
use crate::analysis::{Accumulation, Footprint, accumulations, work};
use crate::apt::visit::{Uses, replace_stmts};
use crate::apt::*;
use crate::maths::Function;
use crate::passes::checks::Checks;

/// With no more bins than this, each thread had better have a copy.
const FEW_BINS: i64 = 256;
const DIGITS: i64 = 3;
const DIGIT_BITS: i64 = 21;
/// What counts as the exponent of +0, and of what is not finite. -0 changes no sum, and has the neutral value.
const OF_ZERO: i64 = -1080;
const OF_INFINITY: i64 = 2000;

/// What stands for the bins of a sum of reals.
struct FixedPoint {
    bins: DataId,
    exponents: Place,
    /// Two powers of two for each bin, since their product may be out of range.
    scales: Place,
    digits: Place,
}

impl Builder<'_, '_> {
    pub fn with_exact_bins(&mut self, nest: &Nest) -> Option<Block> {
        let mut histograms = accumulations(nest, self.unit.data);
        histograms.retain(|own| Sharing::of(own) == Sharing::Private);
        let is_sum = |own: &Accumulation| own.combiner.is_real_sum();
        let cells = histograms.iter().map(|own| self.cells(own.data())).reduce(Expr::max)?;
        if histograms.iter().any(|own| own.combiner.as_operation().is_none())
            || histograms.iter().any(is_sum)
                && (!Footprint::of(nest).is_repeatable() || nest.body.iter().any(Stmt::calls))
        {
            return None;
        }
        // With far more bins than terms, going through all bins would make a small update take long.
        let affordable = (nest.points().at_most(1 << 30) * work(nest, self.span) * 16).at_least(1 << 16);
        let suits = below(self.long(FEW_BINS), cells.clone()).and(up_to(cells, affordable));
        Some(self.choose_form(suits, |b| b.in_integers(nest.clone(), &histograms), |b| b.by_rows(nest)))
    }

    fn in_integers(&mut self, mut nest: Nest, histograms: &[Accumulation]) -> Block {
        let (mut out, mut finishes, mut sums) = (Vec::new(), Vec::new(), Vec::new());
        for own in histograms {
            let name = &self.unit.data[own.data()].name;
            self.remark(format!("`{name}` is gathered in integers, which give the same in any order"));
            match own.combiner.is_real_sum() {
                true => sums.push(self.fixed_point(own.data(), &mut out)),
                false => finishes.push(self.in_words(own, &mut nest, &mut out)),
            }
        }
        if !sums.is_empty() {
            let exponents = self.find_exponents(&nest, &sums);
            self.lower(exponents, &mut out);
        }
        for sum in &sums {
            let scales = self.each_bin(sum.bins, |b, cell| b.find_scales(sum, cell));
            self.lower(scales, &mut out);
            replace_stmts(&mut nest.body, &mut |stmt, out| match term_for(&stmt, sum.bins) {
                Some((cell, term)) => self.add_digits(sum, cell, term, out),
                None => out.push(stmt),
            });
            finishes.push(self.each_bin(sum.bins, |b, cell| b.round(sum, cell)));
        }
        [nest].into_iter().chain(finishes).for_each(|nest| self.lower(nest, &mut out));
        out
    }

    fn like_bins(
        &mut self,
        name: &str,
        bins: DataId,
        more: Option<i64>,
        element: Element,
        fill: Option<Expr>,
        out: &mut Block,
    ) -> Place {
        let extents = self.unit.data.extents(&bins.into(), self.span).into_iter().chain(more.map(|own| self.long(own)));
        self.array(name, element, extents.collect(), fill, out)
    }

    fn each_bin(&mut self, bins: DataId, body: impl FnOnce(&mut Self, Vec<Expr>) -> Block) -> Nest {
        let span = self.span;
        let nest =
            self.unit.data.each_cell(&bins.into(), Order::Independent, span, |_, _| Stmt::new(StmtKind::Break, span));
        let cell = nest.indices().into_iter().map(|index| self.load(index)).collect();
        Nest { body: body(self, cell), ..nest }
    }

    /// Gives narrow integers and truth values a word each. Gives the nest that merges those into the bins.
    fn in_words(&mut self, own: &Accumulation, nest: &mut Nest, out: &mut Block) -> Nest {
        let (bins, op) = (own.data(), own.combiner.as_operation().expect("the caller has checked"));
        let neutral = own.combiner.neutral(self.span).remove(0);
        let words = self.like_bins("words", bins, None, Element::Int, Some(neutral.clone().cast(Element::Int)), out);
        replace_stmts(&mut nest.body, &mut |stmt, out| match term_for(&stmt, bins) {
            Some((cell, term)) => {
                out.push(Stmt::combine(Combine::operation(words.clone().at(cell), op, term.cast(Element::Int))))
            }
            None => out.push(stmt),
        });
        self.each_bin(bins, |b, cell| {
            let bin = Place::from(bins).at(cell.clone());
            vec![Stmt::assign(bin.clone(), b.load(bin).binary(op, b.load(words.at(cell)).cast(neutral.ty)))]
        })
    }

    fn fixed_point(&mut self, bins: DataId, out: &mut Block) -> FixedPoint {
        let none = self.int(i32::MIN.into());
        FixedPoint {
            bins,
            exponents: self.like_bins("exponents", bins, None, Element::Int, Some(none), out),
            scales: self.like_bins("scales", bins, Some(2), Element::Double, None, out),
            digits: self.like_bins("digits", bins, Some(DIGITS), Element::Long, Some(self.long(0)), out),
        }
    }

    fn int(&self, value: i64) -> Expr {
        self.long(value).cast(Element::Int)
    }

    fn real(&self, value: f64) -> Expr {
        Expr::constant(Element::Double, value.to_bits(), self.span)
    }

    fn is_finite(&self, value: &Expr) -> Expr {
        below(value.clone().unary(UnaryOp::Abs), self.real(f64::INFINITY))
    }

    /// The checks of the bin come before those of the term.
    fn bind_term(&mut self, cell: Vec<Expr>, term: Expr, out: &mut Block) -> (Vec<Expr>, Expr) {
        let cell = cell.into_iter().map(|subscript| self.bind("bin", subscript, out)).collect();
        (cell, self.bind("term", term.cast(Element::Double), out))
    }

    /// `nest` with all its checks, but no other effect than on the exponents.
    fn find_exponents(&mut self, nest: &Nest, sums: &[FixedPoint]) -> Nest {
        let (mut nest, shared) = (nest.clone(), Uses::of(&nest.body).written);
        replace_stmts(&mut nest.body, &mut |stmt, out| {
            if let Some((sum, (cell, term))) = sums.iter().find_map(|sum| Some((sum, term_for(&stmt, sum.bins)?))) {
                let (cell, term) = self.bind_term(cell, term, out);
                let logarithm = Expr::maths(Function::Log2, vec![term.clone().unary(UnaryOp::Abs)], self.span);
                // A conversion rounds down only what is positive.
                let exponent = (logarithm - OF_ZERO).cast(Element::Int) + (OF_ZERO + 1);
                let sign = Expr::maths(Function::CopySign, vec![self.real(1.0), term.clone()], self.span);
                let of_zero = below(self.real(0.0), sign).select(self.int(OF_ZERO), self.int(i32::MIN.into()));
                let of_others = self.is_finite(&term).select(exponent, self.int(OF_INFINITY));
                let key = term.binary(BinaryOp::Eq, self.real(0.0)).select(of_zero, of_others);
                out.push(Stmt::combine(Combine::operation(sum.exponents.clone().at(cell), BinaryOp::Max, key)));
            } else if stmt.blocks().is_empty() && !Uses::of_stmt(&stmt).written.is_disjoint(&shared) {
                Checks::of_stmt(&stmt).append_to(out, self.unit.data);
            } else {
                out.push(stmt);
            }
        });
        nest
    }

    /// Beside a term that is not finite the others do not count, so they are scaled to nothing.
    fn find_scales(&mut self, sum: &FixedPoint, cell: Vec<Expr>) -> Block {
        let mut out = Vec::new();
        let exponent =
            self.bind("exponent", self.load(sum.exponents.clone().at(cell.clone())).at_least(OF_ZERO), &mut out);
        let shift = self.int(DIGIT_BITS) - exponent.clone();
        for (position, part) in (0..).zip([shift.clone() / 2, shift.clone() - shift / 2]) {
            let power = Expr::maths(Function::Exp2, vec![part.cast(Element::Double)], self.span);
            let scale = below(exponent.clone(), self.int(OF_INFINITY)).select(power, self.real(0.0));
            out.push(Stmt::assign(sum.scales.clone().at(cell.clone()).at([self.long(position)]), scale));
        }
        out
    }

    fn add_digits(&mut self, sum: &FixedPoint, cell: Vec<Expr>, term: Expr, out: &mut Block) {
        let ((cell, term), mut finite) = (self.bind_term(cell, term, out), Vec::new());
        let at = |array: &Place, position: i64| array.clone().at(cell.clone()).at([Expr::long(position, term.span)]);
        let add = |position, digit: Expr| {
            let add = Stmt::combine(Combine::operation(at(&sum.digits, position), BinaryOp::Add, digit.clone()));
            only_if(digit.clone().binary(BinaryOp::Ne, digit.like(0)), vec![add])
        };
        let mut rest = term.clone() * self.load(at(&sum.scales, 0)) * self.load(at(&sum.scales, 1));
        for position in 0..DIGITS {
            rest = self.bind("rest", rest, &mut finite);
            let half = Expr::maths(Function::CopySign, vec![self.real(0.5), rest.clone()], self.span);
            let digit = self.bind("digit", (rest.clone() + half).cast(Element::Long), &mut finite);
            finite.push(add(position, digit.clone()));
            rest = (rest - digit.cast(Element::Double)) * (1 << DIGIT_BITS);
        }
        // The first digit counts the infinities above zero and the second those below. NaN is both.
        let unless = |op| term.clone().binary(op, self.real(0.0)).select(self.long(0), self.long(1));
        out.push(Stmt::branch(
            self.is_finite(&term),
            finite,
            vec![add(0, unless(BinaryOp::Lt)), add(1, unless(BinaryOp::Gt))],
        ));
    }

    fn round(&mut self, sum: &FixedPoint, cell: Vec<Expr>) -> Block {
        let load = |array: &Place, position: i64| self.load(array.clone().at(cell.clone()).at([self.long(position)]));
        let digits = (0..DIGITS).rev().map(|position| load(&sum.digits, position).cast(Element::Double));
        let scaled = digits.reduce(|lower, digit| lower / (1 << DIGIT_BITS) + digit).expect("there are digits");
        let infinity =
            |position, value| below(self.long(0), load(&sum.digits, position)).select(self.real(value), self.real(0.0));
        let (exponent, bin) =
            (self.load(sum.exponents.clone().at(cell.clone())), Place::from(sum.bins).at(cell.clone()));
        let total = below(exponent.clone(), self.int(OF_INFINITY)).select(
            scaled / load(&sum.scales, 0) / load(&sum.scales, 1),
            infinity(0, f64::INFINITY) + infinity(1, f64::NEG_INFINITY),
        );
        let rounded = (self.load(bin.clone()).cast(Element::Double) + total).cast(self.unit.data[sum.bins].element);
        vec![only_if(up_to(self.int(OF_ZERO), exponent), vec![Stmt::assign(bin, rounded)])]
    }
}

/// The subscripts and the term, if `stmt` combines into `bins`.
fn term_for(stmt: &Stmt, bins: DataId) -> Option<(Vec<Expr>, Expr)> {
    let (place, _, term) = stmt.as_combine()?.as_operation()?;
    (place.data == bins).then(|| (place.subscripts.clone(), term.clone()))
}
