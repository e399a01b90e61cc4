//! Arrays. One is a block, which passes from each access to the next, so that a write needs no copy.

use aptc_inet::host::Request;
use aptc_inet::{BlockOp, MOST_OPERANDS, Number, Operator};

use super::builder::{Builder, Value};
use crate::apt::Element;

impl Builder {
    pub fn block(&mut self, op: BlockOp, operands: &[Value]) -> Value {
        self.operate(Operator::Block(op), operands)
    }

    /// Gives the array back, and a copy of a cell or sub-array.
    pub fn fetch(&mut self, array: Value, subscripts: &[Value]) -> [Value; 2] {
        if subscripts.is_empty() {
            return [array, array];
        }
        let result = self.block(BlockOp::Get, &[&[array], subscripts].concat());
        self.items(result)
    }

    /// Gives the array with `new` as a cell or sub-array. If that is nothing, it also gives what was there.
    pub fn exchange(&mut self, array: Value, subscripts: &[Value], new: Value) -> [Value; 2] {
        match (subscripts, new) {
            ([], _) => [new, array],
            (_, Value::Nothing) => self.fetch(array, subscripts),
            _ => [self.block(BlockOp::Set, &[&[array, new], subscripts].concat()), Value::Nothing],
        }
    }

    /// An array with `cell` in each of its cells.
    pub fn filled(&mut self, extents: &[Value], cell: Value) -> Value {
        if extents.is_empty() { cell } else { self.block(BlockOp::Fill, &[&[cell], extents].concat()) }
    }

    /// An array of `cells`, which are in row-major order.
    pub fn literal(&mut self, element: Element, shape: &[usize], cells: &[Value]) -> Value {
        const AT_ONCE: usize = MOST_OPERANDS - 2;
        let extents: Vec<_> = shape.iter().map(|&extent| Value::long(extent as i64)).collect();
        let zeros = self.filled(&extents, Value::Number(Number { ty: element, bits: 0 }));
        (0..).step_by(AT_ONCE).zip(cells.chunks(AT_ONCE)).fold(zeros, |array, (offset, cells)| {
            self.block(BlockOp::Cells, &[&[array, Value::long(offset)], cells].concat())
        })
    }

    /// The part of `array` whose subscript in `dimension` is below `border`, and the rest.
    pub fn cut(&mut self, array: Value, dimension: usize, border: Value) -> [Value; 2] {
        [[Value::ZERO, border], [border, Value::long(i64::MAX)]]
            .map(|[start, end]| self.block(BlockOp::Part, &[array, Value::long(dimension as i64), start, end]))
    }

    /// A status of 0, once `block` is there.
    fn once_there(&mut self, block: Value) -> Value {
        let count = self.block(BlockOp::Count, &[block]);
        self.ask(Request::Done, &[count])
    }

    /// Hands the cells to the host once `token` is there, and gives the next token.
    pub fn send(&mut self, array: Value, rank: usize, token: Value) -> Value {
        let answers = self.ask(Request::Put, &[token, array]);
        if rank == 0 { answers } else { self.once_there(answers) }
    }

    /// Gives an array like `array` with the cells that the host has read, and the next token.
    pub fn receive(&mut self, array: Value, rank: usize, token: Value) -> [Value; 2] {
        if rank == 0 {
            let cell = self.ask(Request::Take, &[token]);
            return [cell, self.ask(Request::Done, &[cell])];
        }
        let tokens = self.block(BlockOp::Like, &[array, token]);
        let cells = self.ask(Request::Take, &[tokens]);
        [self.block(BlockOp::Set, &[array, cells]), self.once_there(cells)]
    }
}
