//! Strided loads, as of one column of a narrow table, made of full-width loads and shuffles.
//! LLVM scalarises one long shuffle, so this is a chain of shuffles of two registers.

use super::memory::Address;
use super::*;
use crate::backend::llvm::ir::widen;
use crate::machine::Cpu;

impl<'c, P: Platform<'c>> Emitter<'_, 'c, P> {
    /// The cells at `address`, which is that of `place`, if all lanes are active and their cells a few apart.
    pub(super) fn load_column(&mut self, place: &Place, address: Address<'c>) -> Option<Value<'c>> {
        let (ir, data) = (self.ir, &self.program.data[place.data]);
        let (Address::Strided(first, stride @ 2..), None, 4..) = (address, self.mask(), data.element.size()) else {
            return None;
        };
        let (lanes, size) = (i64::from(self.lane_count()), data.element.size() as i64);
        // Whole rows may be read, and then all columns share the loads. Otherwise nothing past the last cell is.
        let column =
            place.subscripts.last().filter(|cell| cell.is_speculatable() && data.shape.last() == Some(&Some(stride)));
        let column = column.map(|cell| self.expr(cell)).filter(|cell| cell.stride() == Some(0));
        let column = column.and_then(|cell| cell.first().into_int_value().get_sign_extended_constant());
        let (start, end) = column.map_or((0, (lanes - 1) * stride + 1), |column| (-column, lanes * stride - column));
        let (cell, width) = (ir.cell_ty(data.element), lanes.min(Cpu::CACHE_LINE / size));
        let register = |output: i64| {
            let pick = |picked: Option<Val<'c>>, from: i64| {
                let from = from.min(end - width);
                let loaded = ir.gather(
                    widen(cell, Some(width as u32)),
                    ir.offset(cell, first, ir.long(from)),
                    None,
                    size as u32,
                );
                let source = |lane: i64| {
                    Some((output * width + lane) * stride - from)
                        .filter(|at| (0..width).contains(at))
                        .map_or(lane, |at| width + at)
                };
                Some(ir.shuffle(picked.unwrap_or(loaded), loaded, (0..width).map(|lane| source(lane) as u32)))
            };
            (0..stride)
                .map(|input| start + (output * stride + input) * width)
                .fold(None, pick)
                .expect("the stride is at least 2")
        };
        let mut parts: Vec<_> = (0..lanes / width).map(register).collect();
        while parts.len() > 1 {
            let joined = 2 * lanes as u32 / parts.len() as u32;
            parts = parts.chunks(2).map(|pair| ir.shuffle(pair[0], pair[1], 0..joined)).collect();
        }
        Some(Value::Varying(parts[0]))
    }
}
