//! Operations on whole arrays: cutting one between two tasks, joining the parts, and passing cells to the host.
//!
//! A part has the shape of the whole, with erasers for the subtrees that it lacks.

use aptc_inet::DefinitionId;
use aptc_inet::host::Request;

use super::builder::{Builder, Value};
use crate::apt::BinaryOp::{self, *};
use crate::apt::Element;

/// What a recursion over the cells of some arrays of one shape takes and gives.
#[derive(Clone, Copy)]
struct Walk {
    inputs: usize,
    outputs: usize,
    /// Numbers that follow the arrays, and that each cell gets.
    numbers: usize,
    /// The one number is a token that passes from each cell to the next, and follows the outputs.
    in_order: bool,
}

impl Builder {
    /// Applies `cell`, which has the parameters and results that `walk` says, `depth` dimensions down.
    fn walk(&mut self, name: &str, walk: Walk, depth: usize, cell: DefinitionId) -> DefinitionId {
        let Walk { inputs, outputs, numbers, in_order } = walk;
        let results = outputs + usize::from(in_order);
        (1..=depth).fold(cell, |cell, depth| {
            let over_tree = self.walk_tree(&format!("{name}{depth}.tree"), walk, cell);
            self.routine(&format!("{name}{depth}"), inputs + numbers, |net, _, parameters| {
                let released: Vec<_> = parameters[..inputs].iter().map(|&array| net.release(array)).collect();
                let ([size, count, _], trees) = (released[0], released.iter().map(|one| one[2]).collect::<Vec<_>>());
                let result = net.call(over_tree, &[&[size, count], &trees[..], &parameters[inputs..]].concat());
                let mut results = net.unpack(result, results);
                results[..outputs].iter_mut().for_each(|tree| *tree = net.hold([size, count, *tree]));
                net.pack(&results)
            })
        })
    }

    fn walk_tree(&mut self, name: &str, walk: Walk, cell: DefinitionId) -> DefinitionId {
        let Walk { inputs, outputs, numbers, in_order } = walk;
        self.routine(name, 2 + inputs + numbers, |net, recurse, parameters| {
            let (size, count, (trees, numbers)) = (parameters[0], parameters[1], parameters[2..].split_at(inputs));
            let (half, has_cells) = (net.half(size), net.long(count, Gt, Value::ZERO));
            let token = if in_order { numbers } else { &[] };
            let fork = |net: &mut Self| {
                let (left, right): (Vec<_>, Vec<_>) = trees.iter().map(|&tree| net.items::<2>(tree).into()).unzip();
                let left = net.call(recurse, &[&[half, count], &left[..], numbers].concat());
                let (left, rest) = (net.unpack(left, outputs + token.len()), net.long(count, Sub, half));
                let numbers = if in_order { &left[outputs..] } else { numbers };
                let right = net.call(recurse, &[&[half, rest], &right[..], numbers].concat());
                let mut results = net.unpack(right, outputs + token.len());
                (0..outputs).for_each(|tree| results[tree] = net.pack_finished(&[left[tree], results[tree]]));
                net.pack(&results)
            };
            let padding = |net: &mut Self| net.pack(&[&vec![Value::Nothing; outputs], token].concat());
            net.branch(has_cells, |net| net.branch(half, fork, |net| net.call(cell, &parameters[2..])), padding)
        })
    }

    /// The part of `array` whose subscript in `dimension` is below `end`, and the part from `start <= end` on.
    pub fn cut(&mut self, array: Value, dimension: usize, start: Value, end: Value) -> [Value; 2] {
        let cut_tree = self.routine("cut.tree", 4, |net, recurse, parameters| {
            let &[size, tree, start, end] = parameters else { unreachable!() };
            let (has_low, has_high) = (net.long(end, Gt, Value::ZERO), net.long(start, Lt, size));
            let fork = |net: &mut Self| {
                let (half, [left, right]) = (net.half(size), net.items(tree));
                let [later_start, later_end] = [start, end].map(|bound| net.long(bound, Sub, half));
                let halves = [[half, left, start, end], [half, right, later_start, later_end]];
                let [left, right] = halves.map(|arguments| {
                    let parts = net.call(recurse, &arguments);
                    net.items::<2>(parts)
                });
                let parts = [0, 1].map(|part| net.pack_finished(&[left[part], right[part]]));
                net.pack(&parts)
            };
            let both = |net: &mut Self| {
                let (starts_inside, ends_inside) = (net.long(start, Gt, Value::ZERO), net.long(end, Lt, size));
                let differ = net.binary(Or, Element::Bool, starts_inside, ends_inside);
                net.branch(differ, fork, |net| net.pack(&[tree, tree]))
            };
            let low = |net: &mut Self| net.branch(has_high, both, |net| net.pack(&[tree, Value::Nothing]));
            net.branch(has_low, low, |net| net.pack(&[Value::Nothing, tree]))
        });
        let cut = self.routine("cut", 3, |net, _, parameters| {
            let [size, count, tree] = net.release(parameters[0]);
            let parts = net.call(cut_tree, &[size, tree, parameters[1], parameters[2]]);
            let parts = net.items::<2>(parts).map(|tree| net.hold([size, count, tree]));
            net.pack(&parts)
        });
        let cut = self.walk("cut", Walk { inputs: 1, outputs: 2, numbers: 2, in_order: false }, dimension, cut);
        let parts = self.call(cut, &[array, start, end]);
        self.items(parts)
    }

    /// The cells of `low` whose subscript in `dimension` is below `border`, and the others of `high`.
    pub fn join(&mut self, [low, high]: [Value; 2], dimension: usize, border: Value) -> Value {
        let join_trees = self.routine("join.tree", 4, |net, recurse, parameters| {
            let &[size, low, high, border] = parameters else { unreachable!() };
            let (has_low, has_high) = (net.long(border, Gt, Value::ZERO), net.long(border, Lt, size));
            let fork = |net: &mut Self| {
                let (half, low, high) = (net.half(size), net.items::<2>(low), net.items::<2>(high));
                let borders = [border, net.long(border, Sub, half)];
                let halves = [0, 1].map(|side| net.call(recurse, &[half, low[side], high[side], borders[side]]));
                net.pack_finished(&halves)
            };
            net.branch(has_low, |net| net.branch(has_high, fork, |_| low), |_| high)
        });
        let join = self.routine("join", 3, |net, _, parameters| {
            let ([size, count, low], [_, _, high]) = (net.release(parameters[0]), net.release(parameters[1]));
            let tree = net.call(join_trees, &[size, low, high, parameters[2]]);
            net.hold([size, count, tree])
        });
        let join = self.walk("join", Walk { inputs: 2, outputs: 1, numbers: 1, in_order: false }, dimension, join);
        self.call(join, &[low, high, border])
    }

    /// `op` on each pair of cells.
    pub fn zip(&mut self, op: BinaryOp, ty: Element, rank: usize, arrays: [Value; 2]) -> Value {
        let name = format!("{op:?}_{ty}_").to_lowercase();
        let cell = self.routine(&name, 2, |net, _, cells| net.binary(op, ty, cells[0], cells[1]));
        let zip = self.walk(&name, Walk { inputs: 2, outputs: 1, numbers: 0, in_order: false }, rank, cell);
        self.call(zip, &arrays)
    }

    /// Hands the cells to the host once `token` is there, and gives the next token.
    pub fn send(&mut self, array: Value, rank: usize, token: Value) -> Value {
        let cell = self.routine("send", 2, |net, _, parameters| net.ask(Request::Put, &[parameters[1], parameters[0]]));
        let send = self.walk("send", Walk { inputs: 1, outputs: 0, numbers: 1, in_order: true }, rank, cell);
        self.call(send, &[array, token])
    }

    /// Gives an array like `array` with the cells that the host has read, and the next token.
    pub fn receive(&mut self, array: Value, rank: usize, token: Value) -> [Value; 2] {
        let cell = self.routine("receive", 2, |net, _, parameters| {
            let cell = net.ask(Request::Take, &[parameters[1]]);
            let token = net.ask(Request::Done, &[cell]);
            net.pack(&[cell, token])
        });
        let receive = self.walk("receive", Walk { inputs: 1, outputs: 1, numbers: 1, in_order: true }, rank, cell);
        let result = self.call(receive, &[array, token]);
        self.items(result)
    }
}
