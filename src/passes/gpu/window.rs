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
}

/// As a rewriter, it sends the references to each array to its window.
#[derive(Default)]
pub struct Windows(BTreeMap<DataId, Window>);

impl Windows {
    pub fn declare(&mut self, b: &mut Builder, array: DataId, corner: &[Expr], size: &[i64], out: &mut Block) {
        let Data { name, element, .. } = b.unit.data[array].clone();
        let copy = b.array(&name, element, size.iter().map(|&size| b.long(size)).collect(), None, out);
        self.0.insert(array, Window { copy, corner: corner.to_vec() });
    }

    pub fn cell(&self, array: DataId, cell: &[Expr]) -> Place {
        let Window { copy, corner } = &self.0[&array];
        copy.clone().at(cell.iter().zip(corner).map(|(at, corner)| at.clone() - corner.clone()))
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
