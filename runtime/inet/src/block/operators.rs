//! The operators that make blocks, and reach into them.

use std::sync::Arc;

use aptc_base::element::Element;
use aptc_base::scalar::BinaryOp;

use super::{Axis, Block, Value, cellwise, model};
use crate::Number;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BlockOp {
    /// `(cell extent..)`
    Fill,
    /// `(block value)` gives a block of that shape which holds the number, or else the other block.
    Like,
    /// `(start end)` gives lanes of `i64`.
    Range,
    /// `(block subscript..)` gives the pair of the block and a cell, a sub-array, or for lanes of subscripts lanes.
    Get,
    /// `(block value subscript..)`, with the same choices.
    Set,
    /// `(block offset cell..)` sets neighbouring cells.
    Cells,
    /// `(block dimension start end)` keeps those subscripts.
    Part,
    /// `(low high dimension)` undoes that.
    Join,
    /// `(block)` gives the number of its cells.
    Count,
    /// `(start value)` combines the cells in their order, or the one number.
    Fold(BinaryOp),
}

/// How many cells these extents span, if that is a number.
fn cells_in(mut extents: impl Iterator<Item = u64> + Clone) -> Option<u64> {
    if extents.clone().any(|extent| extent == 0) { Some(0) } else { extents.try_fold(1, u64::checked_mul) }
}

/// How many cells the operator is asked to make from nothing, so that they can be refused first.
pub fn filled_cells(op: BlockOp, operands: &[Value]) -> u64 {
    let bits = |value: &Value| if let Value::Number(number) = value { number.bits } else { 0 };
    match (op, operands) {
        (BlockOp::Fill, [_, extents @ ..]) => cells_in(extents.iter().map(bits)).unwrap_or(u64::MAX),
        (BlockOp::Range, [start, end]) => (bits(end) as i64).saturating_sub(bits(start) as i64).max(0) as u64,
        _ => 0,
    }
}

impl BlockOp {
    /// `None` for operands of another kind. The first is the block that [`Self::Get`] gives back.
    pub fn apply(self, operands: &mut [Value]) -> Option<Value> {
        use Value::{Block as Many, Number as One};
        let count = filled_cells(self, operands) as usize;
        Some(match (self, operands) {
            (Self::Fill, [One(cell), extents @ ..]) => {
                let axis = |extent: &Value| extent.block().is_none().then(|| Axis { start: 0, length: extent.lane(0) });
                Block::new(cell.ty, extents.iter().map(axis).collect::<Option<_>>()?, vec![cell.bits; count]).into()
            }
            (Self::Like, [Many(model), One(cell)]) => {
                Block::new(cell.ty, model.axes.clone(), vec![cell.bits; model.cells.len()]).into()
            }
            (Self::Like, [Many(_), other]) => other.clone(),
            (Self::Range, [One(start), One(_)]) => {
                let cells = (0..count as u64).map(|lane| start.bits.wrapping_add(lane));
                Block::new(Element::Long, Vec::new(), cells.collect()).into()
            }
            (Self::Get, [Many(block), subscripts @ ..]) => block.get(subscripts)?,
            (Self::Set, [Many(block), value, subscripts @ ..]) => {
                Arc::make_mut(block).set(value, subscripts)?;
                Many(block.clone())
            }
            (Self::Cells, [Many(block), One(offset), cells @ ..]) => {
                let (element, own) = (block.element, Arc::make_mut(block).cells.get_mut(offset.bits as usize..)?);
                for (own, cell) in own.iter_mut().zip(cells) {
                    *own = (cell.block().is_none() && cell.element() == element).then(|| cell.lane(0))?;
                }
                Many(block.clone())
            }
            (Self::Part, [Many(block), One(dimension), One(start), One(end)]) => {
                block.part(dimension.bits as usize, [start.bits as i64, end.bits as i64])?.into()
            }
            (Self::Join, [Many(low), Many(high), One(dimension)]) => low.join(high, dimension.bits as usize)?.into(),
            (Self::Count, [Many(block)]) => One(Number { ty: Element::Long, bits: block.cells.len() as u64 }),
            (Self::Fold(op), &mut [One(Number { ty, bits }), ref value]) => {
                let fits = value.element() == ty && crate::Operator::Binary(op, ty).has_meaning();
                (fits && !op.compares() && !cellwise::may_fault(op, ty)).then_some(())?;
                let bits = match value {
                    One(number) => cellwise::fold(op, ty, bits, &[number.bits]),
                    Many(block) => cellwise::fold(op, ty, bits, &block.cells),
                };
                One(Number { ty, bits })
            }
            _ => return None,
        })
    }
}

/// An offset that no block reaches.
const OUTSIDE: u64 = u64::MAX;

impl Axis {
    #[inline(always)]
    fn step(self, offset: u64, subscript: u64) -> u64 {
        let position = subscript.wrapping_sub(self.start);
        let next = offset.wrapping_mul(self.length).wrapping_add(position);
        if position < self.length && offset != OUTSIDE { next } else { OUTSIDE }
    }
}

impl Block {
    /// The number of the sub-array that these subscripts, which are numbers, name.
    fn offset(&self, subscripts: &[Value]) -> u64 {
        self.axes.iter().zip(subscripts).fold(0, |offset, (axis, subscript)| axis.step(offset, subscript.lane(0)))
    }

    /// The same for each lane of the subscripts of a cell.
    fn offsets(&self, subscripts: &[Value]) -> Option<Vec<u64>> {
        let lanes = model(subscripts).filter(|_| subscripts.len() == self.axes.len())?.cells.len();
        let uniform = subscripts.iter().take_while(|subscript| subscript.block().is_none()).count();
        let mut offsets = vec![self.offset(&subscripts[..uniform]); lanes];
        for (axis, subscript) in self.axes.iter().zip(subscripts).skip(uniform) {
            match subscript {
                Value::Number(number) => offsets.iter_mut().for_each(|at| *at = axis.step(*at, number.bits)),
                Value::Block(own) => {
                    offsets.iter_mut().zip(&own.cells).for_each(|(at, &own)| *at = axis.step(*at, own))
                }
            }
        }
        Some(offsets)
    }

    /// The cells of a sub-array with the subscripts from `dimension` on.
    fn span(&self, dimension: usize) -> usize {
        match self.cells.len() {
            0 => 0,
            _ => self.axes[dimension..].iter().map(|axis| axis.length as usize).product(),
        }
    }

    fn get(&self, subscripts: &[Value]) -> Option<Value> {
        let cell = |offset: u64| self.cells.get(offset as usize).copied().unwrap_or(0);
        if subscripts.iter().any(|subscript| subscript.block().is_some()) {
            let mut cells = self.offsets(subscripts)?;
            cells.iter_mut().for_each(|offset| *offset = cell(*offset));
            return Some(Self::new(self.element, Vec::new(), cells).into());
        }
        let (offset, axes) = (self.offset(subscripts), self.axes.get(subscripts.len()..)?);
        if axes.is_empty() {
            return Some(Value::Number(Number { ty: self.element, bits: cell(offset) }));
        }
        let (span, mut axes) = (if offset == OUTSIDE { 0 } else { self.span(subscripts.len()) }, axes.to_vec());
        if offset == OUTSIDE {
            axes[0].length = 0;
        }
        Some(Self::new(self.element, axes, self.cells[offset as usize * span..][..span].to_vec()).into())
    }

    fn set(&mut self, value: &Value, subscripts: &[Value]) -> Option<()> {
        let is_empty = value.block().is_some_and(|block| block.cells.is_empty());
        (subscripts.len() <= self.axes.len() && (is_empty || value.element() == self.element)).then_some(())?;
        if subscripts.iter().any(|subscript| subscript.block().is_some()) {
            let offsets = self.offsets(subscripts)?;
            value.block().is_none_or(|block| block.cells.len() == offsets.len()).then_some(())?;
            for (lane, offset) in offsets.into_iter().enumerate() {
                self.cells.get_mut(offset as usize).into_iter().for_each(|cell| *cell = value.lane(lane));
            }
        } else if self.offset(subscripts) != OUTSIDE {
            let (offset, span) = (self.offset(subscripts), self.span(subscripts.len()));
            let cells = &mut self.cells[offset as usize * span..][..span];
            match value {
                Value::Number(number) => cells.fill(number.bits),
                Value::Block(block) => cells.iter_mut().zip(&block.cells).for_each(|(own, &new)| *own = new),
            }
        }
        Some(())
    }

    fn part(&self, dimension: usize, bounds: [i64; 2]) -> Option<Self> {
        let (mut axes, Axis { start, length }) = (self.axes.clone(), *self.axes.get(dimension)?);
        let [first, end] = bounds.map(|bound| (bound.max(0) as u64).saturating_sub(start).min(length));
        axes[dimension] = Axis { start: start + first, length: end.saturating_sub(first) };
        let (inner, mut cells) = (self.span(dimension + 1), Vec::new());
        for row in self.cells.chunks(self.span(dimension).max(1)) {
            cells.extend(&row[first as usize * inner..][..axes[dimension].length as usize * inner]);
        }
        Some(Self::new(self.element, axes, cells))
    }

    fn join(&self, high: &Self, dimension: usize) -> Option<Self> {
        let (mut axes, later) = (self.axes.clone(), *high.axes.get(dimension)?);
        *axes.get_mut(dimension)? = later;
        (axes == high.axes && self.element == high.element).then_some(())?;
        let Axis { start, length } = self.axes[dimension];
        axes[dimension] = Axis { start, length: length.checked_add(later.length)? };
        start.checked_add(axes[dimension].length)?;
        let mut cells = Vec::with_capacity(self.cells.len() + high.cells.len());
        let mut rows = [self, high].map(|part| part.cells.chunks(part.span(dimension).max(1)));
        while cells.len() < self.cells.len() + high.cells.len() {
            rows.iter_mut().filter_map(Iterator::next).for_each(|row| cells.extend(row));
        }
        Some(Self::new(self.element, axes, cells))
    }
}
