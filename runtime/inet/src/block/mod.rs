//! Blocks: leaves that hold the cells of an array, or of the part of one that a task works on.
//!
//! A subscript that is out of bounds reads 0 and writes nothing. A compiled net has one only where a check fails, or
//! in a lane whose value is not chosen.

pub mod cellwise;
mod operators;

use std::cell::Cell;
use std::sync::Arc;

use aptc_base::element::Element;

pub use self::operators::{BlockOp, filled_cells};
use crate::Number;

thread_local! {
    /// By how many bytes this thread has made blocks grow since it last said so.
    pub static GROWTH: Cell<i64> = const { Cell::new(0) };
}

/// The subscripts that a block holds in one dimension.
#[derive(Clone, Copy, PartialEq)]
pub struct Axis {
    start: u64,
    length: u64,
}

pub struct Block {
    pub element: Element,
    /// None for the lanes of a loop, which have no subscripts.
    axes: Vec<Axis>,
    /// In row-major order, and as many as the axes span.
    pub cells: Vec<u64>,
}

impl Block {
    fn new(element: Element, axes: Vec<Axis>, cells: Vec<u64>) -> Self {
        let block = Self { element, axes, cells };
        GROWTH.set(GROWTH.get() + block.bytes());
        block
    }

    fn bytes(&self) -> i64 {
        (size_of::<Self>() + size_of_val(&self.cells[..])) as i64
    }
}

impl Clone for Block {
    fn clone(&self) -> Self {
        Self::new(self.element, self.axes.clone(), self.cells.clone())
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        GROWTH.set(GROWTH.get() - self.bytes());
    }
}

/// An operand or a result. A duplicator shares a block, and the first write to a shared one copies it.
#[derive(Clone)]
pub enum Value {
    Number(Number),
    Block(Arc<Block>),
}

impl From<Block> for Value {
    fn from(block: Block) -> Self {
        Self::Block(Arc::new(block))
    }
}

impl Value {
    fn element(&self) -> Element {
        match self {
            Self::Number(number) => number.ty,
            Self::Block(block) => block.element,
        }
    }

    fn block(&self) -> Option<&Block> {
        if let Self::Block(block) = self { Some(block) } else { None }
    }

    /// A number is the same in every lane.
    #[inline(always)]
    fn lane(&self, lane: usize) -> u64 {
        match self {
            Self::Number(number) => number.bits,
            Self::Block(block) => block.cells[lane],
        }
    }
}

/// The first block among `values`, if all have as many cells.
fn model(values: &[Value]) -> Option<&Block> {
    let mut blocks = values.iter().filter_map(Value::block);
    blocks.next().filter(|first| blocks.all(|other| other.cells.len() == first.cells.len()))
}
