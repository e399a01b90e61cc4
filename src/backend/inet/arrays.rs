//! Arrays: perfect binary trees, padded with erasers, and held at the cell that was used last.
//!
//! An array is `((size count) (focus (cell path)))`. `size` is the power of two that holds `count` cells, and `path`
//! lists the siblings from the focus up to the root. A cell is a number, or the array of a row. An access climbs only
//! to the common ancestor of the old and the new focus, which over a sweep is a constant number of steps.
//!
//! A subscript that is out of bounds gives erasers, and ends. That happens only after a check has failed.

use aptc_inet::DefinitionId;

use super::builder::{Builder, Value};
use crate::apt::BinaryOp::*;

const ONE: Value = Value::long(1);

impl Builder {
    /// `(bit index tree path)` to the cell and its path.
    fn descend(&mut self) -> DefinitionId {
        self.routine("descend", 4, |net, descend, parameters| {
            let &[bit, index, tree, path] = parameters else { unreachable!() };
            let step = |net: &mut Self| {
                let ([left, right], lower) = (net.items(tree), net.half(bit));
                let towards = |next, sibling| {
                    move |net: &mut Self| {
                        let path = net.pack(&[sibling, path]);
                        net.call(descend, &[lower, index, next, path])
                    }
                };
                let is_right = net.long(index, And, bit);
                net.branch(is_right, towards(right, left), towards(left, right))
            };
            net.branch(bit, step, |net| net.pack(&[tree, path]))
        })
    }

    /// Goes on with the parent of `tree`, which is the right child if `bit` is set in `focus`.
    fn with_parent(
        &mut self,
        [bit, focus, tree, sibling]: [Value; 4],
        go_on: impl Fn(&mut Self, Value) -> Value + Copy,
    ) -> Value {
        let of = |children: [Value; 2]| {
            move |net: &mut Self| {
                let parent = net.pack(&children);
                go_on(net, parent)
            }
        };
        let is_right = self.long(focus, And, bit);
        self.branch(is_right, of([sibling, tree]), of([tree, sibling]))
    }

    /// `(bit turns focus index tree path)` to the cell and its path. `turns` is half the bits in which the two differ.
    fn cross(&mut self) -> DefinitionId {
        let descend = self.descend();
        self.routine("cross", 6, |net, cross, parameters| {
            let &[bit, turns, focus, index, tree, path] = parameters else { unreachable!() };
            let ([sibling, above], must_climb) = (net.items(path), net.long(turns, Ge, bit));
            let climb = |net: &mut Self| {
                let higher = net.long(bit, Shl, ONE);
                net.with_parent([bit, focus, tree, sibling], |net, parent| {
                    net.call(cross, &[higher, turns, focus, index, parent, above])
                })
            };
            net.branch(must_climb, climb, |net| {
                let (lower, path) = (net.half(bit), net.pack(&[tree, above]));
                net.call(descend, &[lower, index, sibling, path])
            })
        })
    }

    /// `(array subscript.. [new])` to the array and the cell, which is copied unless a new one takes its place.
    fn access(&mut self, depth: usize, replaces: bool) -> DefinitionId {
        let (cross, inner) = (self.cross(), (depth > 1).then(|| self.access(depth - 1, replaces)));
        let name = format!("{}{depth}", if replaces { "exchange" } else { "fetch" });
        self.routine(&name, 1 + depth + usize::from(replaces), |net, _, parameters| {
            let ([header, focus, cell, path], index) = (net.items(parameters[0]), parameters[1]);
            let difference = net.long(focus, Xor, index);
            let finish = |net: &mut Self, cell, path| {
                let [kept, found] = match inner {
                    Some(inner) => {
                        let result = net.call(inner, &[&[cell], &parameters[2..]].concat());
                        net.items(result)
                    }
                    None => [if replaces { parameters[2] } else { cell }, cell],
                };
                let array = net.pack_finished(&[header, index, kept, path]);
                net.pack(&[array, found])
            };
            let elsewhere = |net: &mut Self| {
                let turns = net.half(difference);
                let moved = net.call(cross, &[ONE, turns, focus, index, cell, path]);
                let [cell, path] = net.items(moved);
                finish(net, cell, path)
            };
            net.branch(difference, elsewhere, |net| finish(net, cell, path))
        })
    }

    /// Gives the array back, and a copy of a cell or sub-array.
    pub fn fetch(&mut self, array: Value, subscripts: &[Value]) -> [Value; 2] {
        if subscripts.is_empty() {
            return [array, array];
        }
        let fetch = self.access(subscripts.len(), false);
        let result = self.call(fetch, &[&[array], subscripts].concat());
        self.items(result)
    }

    /// Gives the array with `new` as a cell or sub-array, and what was there.
    pub fn exchange(&mut self, array: Value, subscripts: &[Value], new: Value) -> [Value; 2] {
        if subscripts.is_empty() {
            return [new, array];
        }
        let exchange = self.access(subscripts.len(), true);
        let result = self.call(exchange, &[&[array], subscripts, &[new]].concat());
        self.items(result)
    }

    /// The array of a tree.
    pub fn hold(&mut self, [size, count, tree]: [Value; 3]) -> Value {
        let (descend, top) = (self.descend(), self.half(size));
        let first = self.call(descend, &[top, Value::ZERO, tree, Value::Nothing]);
        let ([cell, path], header) = (self.items(first), self.pack(&[size, count]));
        self.pack_finished(&[header, Value::ZERO, cell, path])
    }

    /// The size, count and tree of an array.
    pub fn release(&mut self, array: Value) -> [Value; 3] {
        let rewind = self.routine("rewind", 5, |net, rewind, parameters| {
            let &[bit, size, focus, tree, path] = parameters else { unreachable!() };
            let climb = |net: &mut Self| {
                let ([sibling, above], higher) = (net.items(path), net.long(bit, Shl, ONE));
                net.with_parent([bit, focus, tree, sibling], |net, parent| {
                    net.call(rewind, &[higher, size, focus, parent, above])
                })
            };
            let is_below = net.long(bit, Lt, size);
            net.branch(is_below, climb, |_| tree)
        });
        let [header, focus, cell, path] = self.items(array);
        let [size, count] = self.items(header);
        [size, count, self.call(rewind, &[ONE, size, focus, cell, path])]
    }

    /// An array with a copy of `cell` in each of its cells.
    pub fn filled(&mut self, extents: &[Value], cell: Value) -> Value {
        let grow = self.routine("grow", 3, |net, grow, parameters| {
            let &[size, count, cell] = parameters else { unreachable!() };
            let (half, has_cells) = (net.half(size), net.long(count, Gt, Value::ZERO));
            let fork = |net: &mut Self| {
                let counts = [count, net.long(count, Sub, half)];
                let halves = counts.map(|count| net.call(grow, &[half, count, cell]));
                net.pack_finished(&halves)
            };
            net.branch(has_cells, |net| net.branch(half, fork, |_| cell), |_| Value::Nothing)
        });
        let fill = self.routine("fill", 3, |net, fill, parameters| {
            let &[size, count, cell] = parameters else { unreachable!() };
            let double = |net: &mut Self| {
                let size = net.long(size, Shl, ONE);
                net.call(fill, &[size, count, cell])
            };
            let is_short = net.long(size, Lt, count);
            net.branch(is_short, double, |net| {
                let tree = net.call(grow, &[size, count, cell]);
                net.hold([size, count, tree])
            })
        });
        extents.iter().rev().fold(cell, |cell, &count| self.call(fill, &[ONE, count, cell]))
    }

    /// An array of `cells`, which are in row-major order.
    pub fn literal(&mut self, shape: &[usize], cells: &[Value]) -> Value {
        let Some((&count, inner)) = shape.split_first() else { return cells[0] };
        let (size, stride) = (count.next_power_of_two(), inner.iter().product::<usize>());
        let mut level: Vec<_> = (0..count).map(|row| self.literal(inner, &cells[row * stride..][..stride])).collect();
        level.resize(count.max(1), Value::Nothing);
        let (cell, mut siblings) = (level[0], Vec::new());
        while level.len() > 1 {
            level.resize(level.len().next_multiple_of(2), Value::Nothing);
            siblings.push(level[1]);
            // The first of each level lies on the way to the focus, and is not built.
            let parents = level[2..].chunks(2).map(|children| self.pack(children));
            level = std::iter::once(Value::Nothing).chain(parents).collect();
        }
        let header = self.pack(&[size, count].map(|number| Value::long(number as i64)));
        self.pack(&[&[header, Value::ZERO, cell], &siblings[..], &[Value::Nothing]].concat())
    }
}
