//! Calls of the standard library. `tests/numpy` checks what they mean; here they meet the optimiser.

use aptc_runtime::element::Element;

use super::arrays::converted;
use super::scope::{Array, Scope};
use super::{Generator, Reals, Size};

impl Generator {
    pub(super) fn library_call(&mut self, scope: &mut Scope, source: &Array) -> String {
        let mut array = if self.rng.bool() { source.clone() } else { self.part(scope, source) };
        // Sums of reals could be regrouped.
        let is_inexact = array.element.is_real() && self.reals == Reals::Whole;
        if is_inexact || array.element == Element::Char || self.one_in(3) {
            let element = if is_inexact || array.element == Element::Char { Element::Int } else { array.element };
            array = Array { place: self.whole_value(scope, &array, element), element, ..array };
        }
        let (a, axis, cells) = (&array.place, self.rng.usize(..array.rank()), array.cells());
        let (mut extents, own) = (array.extents.clone(), array.element);
        let wide = if own.is_real() { own } else { Element::Long };
        let is_cheap = self.size != Size::Large && self.affords(scope, 8 * cells);
        let (value, element) = match self.rng.u32(..16) {
            0..2 if is_cheap => {
                self.pick(&[(format!("sort({a}, {axis})"), own), (format!("argsort({a}, {axis})"), Element::Long)])
            }
            2..4 => (format!("cumsum({a}, {axis})"), wide),
            4 => {
                extents[axis] *= 2;
                (format!("concatenate(({a}, flip({})), {axis})", array.place), own)
            }
            5 => {
                extents = if self.rng.bool() { vec![cells] } else { vec![extents[axis], cells / extents[axis]] };
                let first = extents[..extents.len() - 1].iter().map(|&extent| self.count(scope, extent) + ", ");
                (format!("reshape(transpose({a}), [{}-1])", first.collect::<String>()), own)
            }
            6 => {
                extents = vec![8];
                (format!("bincount(concatenate((ravel(Cast2Int({a}) & 7), [7])))"), Element::Long)
            }
            7 if is_cheap => (format!("searchsorted(sort(ravel({a})), {a})"), Element::Long),
            8..10 if array.rank() == 2 && self.affords(scope, cells * extents[0]) => {
                extents[1] = extents[0];
                (format!("({a} @ transpose({a}))"), wide)
            }
            8..10 => {
                extents.pop();
                (format!("({a} @ {a}{})", "[0]".repeat(extents.len())), wide)
            }
            10 => {
                extents.clear();
                (format!("sum({a}[({a} > {})])", self.rng.u32(..6)), wide)
            }
            11 if is_cheap && self.reals == Reals::Any => {
                let call =
                    self.pick(&["real(fft(#))", "imag(ifft(#))", "(# - mean(#))", "(# / std(#))", "(# * norm(#))"]);
                (call.replace('#', a), Element::Double)
            }
            _ => {
                let names = ["sum", "sum", "prod", "amin", "amax", "argmin", "argmax", "any", "all", "nanmax"];
                let name = self.pick(&names);
                let element = match name {
                    "argmin" | "argmax" => Element::Long,
                    "any" | "all" => Element::Bool,
                    "sum" | "prod" => wide,
                    _ => own,
                };
                if self.one_in(3) {
                    extents.clear();
                    (format!("{name}({a})"), element)
                } else {
                    extents.remove(axis);
                    (format!("{name}({a}, {axis})"), element)
                }
            }
        };
        self.keep(scope, &converted(&value, element), element, extents)
    }
}
