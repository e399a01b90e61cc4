//! Operators that take or give blocks.

use super::{Worker, fail};
use crate::block::{self, BlockOp, Value, cellwise};
use crate::book::Operator;
use crate::port::Port;
use aptc_base::fault::Stop;

impl Worker<'_, '_> {
    fn take_value(&mut self, port: Port) -> Value {
        if !port.is_block() {
            return Value::Number(self.take_number(port));
        }
        self.free.push(port.index());
        Value::Block(self.cells.take_block(port.index()))
    }

    pub(super) fn value(&mut self, value: Value) -> Port {
        match value {
            Value::Number(number) => self.number(number),
            Value::Block(block) => {
                let node = self.take_free();
                self.cells.put_block(node, block);
                Port::BLOCK.at(node)
            }
        }
    }

    /// Frees a number that has a node, or a block.
    #[inline(never)]
    pub(super) fn drop_boxed(&mut self, port: Port) {
        self.take_value(port);
    }

    #[inline(never)]
    pub(super) fn evaluate_on_blocks(&mut self, operator: Operator, operands: &[Port]) -> Port {
        let mut values = std::mem::take(&mut self.values);
        values.extend(operands.iter().map(|&operand| self.take_value(operand)));
        let result = match operator {
            Operator::Block(op) => {
                let bytes = block::filled_cells(op, &values).saturating_mul(size_of::<u64>() as u64);
                self.shared.heap.has_room_for(bytes).and_then(|()| {
                    let misuse = || Stop::fault(format!("the operator `${}` cannot take these", operator.name()));
                    op.apply(&mut values).ok_or_else(misuse)
                })
            }
            _ => cellwise::apply(operator, &values, |numbers| self.shared.on_numbers(operator, numbers)),
        };
        let mut result = self.value(result.unwrap_or_else(|stop| fail(stop)));
        if operator == Operator::Block(BlockOp::Get) {
            let block = self.value(values.swap_remove(0));
            result = self.make(Port::CONSTRUCTOR, [block, result]);
        }
        values.clear();
        self.values = values;
        result
    }
}
