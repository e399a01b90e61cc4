//! Copies a block of an operand into panels, in the order in which the micro-kernel reads it.

use super::Product;
use crate::analysis::{Stride, Strides, cell_accesses};
use crate::apt::*;
use crate::passes::builder::{Builder, Range, range_of, when, width};
use crate::passes::contractions::Operand;

/// So many rows are read side by side, so that each panel gets several cache lines at a time.
const STREAMS: i64 = 8;

impl Product {
    /// The number of terms for each value of their first axis.
    pub(super) fn inner_terms(&self, builder: &Builder) -> Expr {
        self.shape.terms[1..].iter().fold(builder.long(1), |all, axis| all * axis.width())
    }

    /// The rows, numbered as one axis.
    pub(super) fn all_rows(&self, builder: &Builder) -> Range {
        match &self.operands.rows[..] {
            [only] => range_of(only),
            rows => [builder.long(0), rows.iter().fold(builder.long(1), |all, axis| all * axis.width().at_least(0))],
        }
    }

    /// A variable for the number of a row, and the declarations of the indices that follow from it.
    pub(super) fn row_number(&self, builder: &mut Builder) -> (DataId, Block) {
        if let [only] = &self.operands.rows[..] {
            return (only.index, Vec::new());
        }
        let ((number, mut rest), mut out) = (builder.index("row"), Vec::new());
        for axis in self.operands.rows[1..].iter().rev() {
            let (whole, size) = (rest, axis.width().at_least(1));
            rest = builder.bind("rest", whole.clone() / size.clone(), &mut out);
            out.push(Stmt::declare(axis.index, axis.start.clone() + (whole - rest.clone() * size)));
        }
        out.push(Stmt::declare(self.operands.rows[0].index, self.operands.rows[0].start.clone() + rest));
        (number, out)
    }

    /// Declares room for `count` rows (side 0) or columns (side 1) of each operand.
    pub(super) fn panels(
        &self,
        side: usize,
        count: &Expr,
        depth: &Expr,
        builder: &mut Builder,
        out: &mut Block,
    ) -> Vec<Place> {
        let height = self.panel_height(side);
        // With a power of two between them, all panels would compete for the same sets of the cache.
        let extents = vec![count.clone().pieces(height), depth.clone() + 1, builder.long(height)];
        let declare = |operand: &Operand| builder.array("panels", operand.value.ty, extents.clone(), out);
        self.operands.sides[side].iter().map(declare).collect()
    }

    fn panel_height(&self, side: usize) -> i64 {
        [self.blocking.height, self.blocking.lanes][side]
    }

    /// Fills `panels` for the rows or columns in `own`, and the part `terms` of the first axis of the terms.
    pub(super) fn pack(
        &self,
        side: usize,
        panels: &[Place],
        own: &Range,
        terms: &Range,
        builder: &mut Builder,
    ) -> Block {
        let (height, operands, axes) = (self.panel_height(side), &self.operands.sides[side], &self.shape.terms);
        let (index, indices) = if side == 0 { self.row_number(builder) } else { (self.operands.column.index, vec![]) };
        let position = axes[1..].iter().fold(builder.load(axes[0].index) - terms[0].clone(), |outer, axis| {
            outer * axis.width() + (builder.load(axis.index) - axis.start.clone())
        });
        let stores = |panel: Expr, lane: Expr| -> Block {
            let cell = [panel, position.clone(), lane];
            let store = |(panels, operand): (&Place, &Operand)| {
                Stmt::assign(panels.clone().at(cell.clone()), operand.value.clone())
            };
            panels.iter().zip(operands).map(store).collect()
        };
        let each_term = |builder: &Builder, first: Range, body: Block| {
            let body =
                axes[1..].iter().rev().fold(body, |body, axis| vec![builder.counted(axis.index, range_of(axis), body)]);
            builder.counted(axes[0].index, first, body)
        };
        let sample = stores(builder.long(0), builder.long(0));
        let strides = Strides::along(index, &[], builder.data);
        let loads = cell_accesses(&sample).into_iter().map(|(place, _)| strides.of(&place));
        let is_along_rows = indices.is_empty() && loads.clone().all(|own| own != Stride::Far);

        let filling = if is_along_rows {
            builder.each_piece("streams", terms, builder.long(STREAMS), |builder, _, streams, out| {
                let panels = builder.each_piece("panel", own, builder.long(height), |builder, panel, lanes, out| {
                    let body = stores(panel, builder.load(index) - lanes[0].clone());
                    let row = if side == 0 {
                        builder.counted(index, lanes, body)
                    } else {
                        self.in_lanes(index, lanes, body, builder)
                    };
                    out.push(each_term(builder, streams, vec![row]));
                });
                out.push(panels);
            })
        } else {
            builder.each_piece("panel", own, builder.long(height), |builder, panel, lanes, out| {
                let body = stores(panel, builder.load(index) - lanes[0].clone());
                let row = [indices, vec![each_term(builder, terms.clone(), body)]].concat();
                out.push(if side == 0 {
                    builder.counted(index, lanes, row)
                } else {
                    self.in_lanes(index, lanes, row, builder)
                });
            })
        };

        // The micro-kernel computes a last panel in full, and what it gets for the rest is not used.
        let ((term, term_value), (lane, lane_value)) = (builder.index("term"), builder.index("lane"));
        let last = [width(own) / height, term_value, lane_value];
        let clear = |panels: &Place| {
            let zero = Expr::constant(builder.data[panels.data].element, 0, builder.span);
            Stmt::assign(panels.clone().at(last.clone()), zero)
        };
        let lanes = builder.counted(lane, [builder.long(0), builder.long(height)], panels.iter().map(clear).collect());
        let padding = builder.counted(term, [builder.long(0), width(terms) * self.inner_terms(builder)], vec![lanes]);
        let is_partial = width(own).binary(BinaryOp::Rem, builder.long(height)).binary(BinaryOp::Ne, builder.long(0));
        vec![when(is_partial, vec![padding]), builder.renewed(filling)]
    }

    pub(super) fn in_lanes(&self, index: DataId, [start, end]: Range, body: Block, builder: &Builder) -> Stmt {
        let schedule = Schedule { lanes: self.blocking.lanes as u32, ..Schedule::default() };
        Stmt::nest(Nest { order: Order::Independent, schedule, ..Nest::counted(index, start, end, body) }, builder.span)
    }
}
