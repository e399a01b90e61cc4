//! The points of a box, numbered in row-major order.

use super::builder::*;
use crate::apt::*;

pub struct Numbering {
    starts: Vec<Expr>,
    widths: Vec<Expr>,
    pub count: Expr,
    /// There are fewer than 2^32 points. A GPU divides 32 bits several times as fast as 64.
    is_short: bool,
}

/// A distance between numbers, along each axis.
pub struct Stride(Vec<Expr>);

impl Numbering {
    /// For where a test has shown that there are fewer than 2^32 points.
    pub fn known_short(self) -> Self {
        Self { is_short: true, ..self }
    }

    /// Whether finding a point from its number divides by a value that only the run knows.
    pub fn is_costly(&self) -> bool {
        self.widths[1..].iter().any(|width| width.as_const().is_none())
    }
}

impl Builder<'_, '_> {
    pub fn number(&mut self, axes: &[Axis], out: &mut Block) -> Numbering {
        let starts = axes.iter().map(|axis| axis.start.clone()).collect();
        Numbering { starts, ..self.number_box(axes.iter().map(Axis::width).collect(), out) }
    }

    /// A box that starts at zero.
    pub fn number_box(&mut self, widths: Vec<Expr>, out: &mut Block) -> Numbering {
        let widths: Vec<_> = widths.into_iter().map(|width| self.bind("width", width.at_least(0), out)).collect();
        let count = widths.iter().fold(self.long(1), |count, width| count * width.clone());
        let is_short = count.as_integer().is_some_and(|count| count < 1 << 32);
        Numbering { starts: vec![self.long(0); widths.len()], widths, count: self.bind("points", count, out), is_short }
    }

    pub fn number_fixed(&mut self, widths: &[i64]) -> Numbering {
        self.number_box(widths.iter().map(|&width| self.long(width)).collect(), &mut Vec::new())
    }

    /// The indices of the point of this number.
    pub fn coordinates(&mut self, numbering: &Numbering, number: Expr, out: &mut Block) -> Vec<Expr> {
        let Stride(offsets) = self.stride(numbering, number, out);
        numbering.starts.iter().zip(offsets).map(|(start, offset)| start.clone() + offset).collect()
    }

    pub fn stride(&mut self, numbering: &Numbering, distance: Expr, out: &mut Block) -> Stride {
        let ty = if numbering.is_short && numbering.widths.len() > 1 { Element::UInt32 } else { Element::Long };
        let (mut rest, mut offsets) = (self.bind("number", distance.cast(ty), out), Vec::new());
        for width in numbering.widths[1..].iter().rev() {
            let width = width.clone().cast(ty).at_least(1);
            offsets.push(self.bind("offset", rest.clone().binary(BinaryOp::Rem, width.clone()), out));
            rest = self.bind("rest", rest / width, out);
        }
        Stride([rest].into_iter().chain(offsets.into_iter().rev()).map(|own| own.cast(Element::Long)).collect())
    }

    /// The point that lies `stride` after `point`, by addition with carries.
    pub fn advance(&mut self, numbering: &Numbering, point: &[Expr], stride: &Stride, out: &mut Block) -> Vec<Expr> {
        let (mut next, mut carry) = (point.to_vec(), self.long(0));
        for axis in (0..point.len()).rev() {
            next[axis] = self.bind("index", point[axis].clone() + stride.0[axis].clone() + carry.clone(), out);
            if axis > 0 {
                let (sum, width) = (next[axis].clone(), numbering.widths[axis].clone());
                let wraps = self.bind("wraps", up_to(numbering.starts[axis].clone() + width.clone(), sum.clone()), out);
                next[axis] = self.bind("index", wraps.clone().select(sum.clone() - width, sum), out);
                carry = wraps.cast(Element::Long);
            }
        }
        next
    }
}
