//! A stencil reads each row at several neighbouring places. A vector load that straddles two cache lines takes about
//! three times as long as one that does not, so each row is loaded once and its neighbours are shifted out of that.
//! With registers narrower than a line, few loads straddle and the shifts cost more than they save.

use super::memory::Address;
use super::*;
use crate::apt::visit::{Access, EachPlace, Uses, Visitor};
use crate::backend::llvm::ir::widen;

const FURTHEST: i64 = 4;

/// How many cells `place` lies after `anchor`, if it is in the same row and near.
fn distance(place: &Place, anchor: &Place) -> Option<i64> {
    let ((cell, row), (anchor_cell, anchor_row)) = (place.subscripts.split_last()?, anchor.subscripts.split_last()?);
    (place.data == anchor.data && row == anchor_row)
        .then(|| Linear::difference(cell, anchor_cell))?
        .filter(|gap| gap.abs() <= FURTHEST)
}

/// The anchor of a row is the read from which its neighbours are shifted. Of those that every iteration makes, it is
/// the one most likely to be aligned, as `store` is.
pub(super) fn anchors(nest: &Nest, uses: &Uses, store: Option<&Place>) -> Vec<Place> {
    let offset = |place: &Place| place.subscripts.last().map_or(0, |cell| Linear::of(cell).constant);
    let misfit = |place: &Place| (offset(place) - store.map_or(0, offset)).abs();
    let mut anchors: Vec<Place> = Vec::new();
    let mut find = EachPlace(|place: &Place, access| {
        let is_input = access == Access::Read && uses.read.contains(&place.data) && !uses.written.contains(&place.data);
        if is_input
            && !place.subscripts.is_empty()
            && place.subscripts.iter().all(|subscript| uses.is_invariant(subscript))
        {
            match anchors.iter_mut().find(|anchor| distance(place, anchor).is_some()) {
                Some(anchor) if misfit(place) < misfit(anchor) => *anchor = place.clone(),
                Some(_) => {}
                None => anchors.push(place.clone()),
            }
        }
    });
    nest.body.iter().filter(|stmt| stmt.blocks().is_empty()).for_each(|stmt| find.stmt(stmt));
    anchors
}

impl<'c, P: Platform<'c>> Emitter<'_, 'c, P> {
    /// The cells at `address`, which is that of `place`, if they are near an anchor.
    pub(super) fn load_beside_anchor(&self, place: &Place, address: Address<'c>) -> Option<Value<'c>> {
        let (ir, element) = (self.ir, self.program.data[place.data].element);
        let anchors = &self.frame.lanes.as_ref().filter(|_| self.mask().is_none() && element.size() >= 4)?.anchors;
        let gap = anchors.iter().find_map(|anchor| distance(place, anchor)).filter(|&gap| gap != 0)?;
        let (Address::Strided(first, 1), lanes) = (address, i64::from(self.lane_count())) else { return None };
        let (cell, beyond) = (ir.cell_ty(element), gap.unsigned_abs() as u32);
        let load = |from: i64, count: u32| {
            ir.gather(widen(cell, Some(count)), ir.offset(cell, first, ir.long(from)), None, element.size() as u32)
        };
        (i64::from(beyond) < lanes).then(|| {
            let (anchor, rest) = (load(-gap, lanes as u32), load(if gap > 0 { lanes - gap } else { 0 }, beyond));
            let (lanes, shift) = (lanes as u32, if gap > 0 { beyond } else { lanes as u32 - beyond });
            let rest = ir.shuffle(
                rest,
                rest,
                (0..lanes).map(|lane| (lane + beyond * lanes - if gap > 0 { 0 } else { shift }) % beyond),
            );
            let [low, high] = if gap > 0 { [anchor, rest] } else { [rest, anchor] };
            Value::Varying(ir.shuffle(low, high, shift..shift + lanes))
        })
    }
}
