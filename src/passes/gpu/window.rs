//! Parts of arrays that a block keeps in shared memory.

use std::collections::BTreeMap;

use super::builder::Builder;
use crate::apt::visit::{Access, Rewriter};
use crate::apt::*;

/// In a block that takes all the shared memory, so that few blocks still keep a multiprocessor busy.
pub const WINDOW_THREADS: i64 = 512;

struct Window {
    copy: Place,
    /// The cell of the array that the copy starts at.
    corner: Vec<Expr>,
    /// If it holds only so many values of the first subscript at once.
    ring: Option<i64>,
}

/// As a rewriter, it sends the references to each array to its window.
#[derive(Default)]
pub struct Windows(BTreeMap<DataId, Window>);

impl Windows {
    pub fn declare(&mut self, b: &mut Builder, array: DataId, corner: &[Expr], size: &[i64], out: &mut Block) {
        let Data { name, element, .. } = b.unit.data[array].clone();
        let copy = b.array(&name, element, size.iter().map(|&size| b.long(size)).collect(), None, out);
        self.0.insert(array, Window { copy, corner: corner.to_vec(), ring: None });
    }

    pub fn declare_ring(
        &mut self,
        b: &mut Builder,
        array: DataId,
        corner: &[Expr],
        size: &[i64],
        ring: i64,
        out: &mut Block,
    ) {
        self.declare(b, array, corner, &[&[ring], &size[1..]].concat(), out);
        self.0.entry(array).and_modify(|window| window.ring = Some(ring));
    }

    pub fn cell(&self, array: DataId, cell: &[Expr]) -> Place {
        let Window { copy, corner, ring } = &self.0[&array];
        let mut offsets = Vec::from_iter(cell.iter().zip(corner).map(|(at, corner)| at.clone() - corner.clone()));
        if let Some(ring) = ring {
            let plane = offsets[0].take().cast(Element::UInt32);
            offsets[0] = plane.clone().binary(BinaryOp::Rem, plane.like(*ring)).cast(Element::Long);
        }
        copy.clone().at(offsets)
    }
}

impl Rewriter for Windows {
    fn place(&mut self, place: &mut Place, access: Access) {
        self.walk_place(place, access);
        if self.0.contains_key(&place.data) {
            *place = self.cell(place.data, &place.subscripts);
        }
    }
}
