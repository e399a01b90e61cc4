//! Loop peeling for fusion: the box that a producer and its consumer both cover, and the strips that are left of each.

use crate::apt::visit::{EachPlace, Uses, Visitor};
use crate::apt::*;
use crate::passes::strips::{self, Division};
use crate::source::Span;

const WIDEST_STRIP: i64 = 16;
/// With fewer, the consumer finds the producer's cells in the cache anyway.
const FEWEST_POINTS: i64 = 1 << 16;

pub struct Overlap {
    pub common: [Nest; 2],
    /// The producer's run before the common part, and the consumer's after it.
    pub strips: [Option<Stmt>; 2],
}

impl Overlap {
    pub fn of(nests: [&Nest; 2], spans: [Span; 2], data: &mut DataTable) -> Option<Self> {
        let [producer, consumer] = nests;
        let changed = Uses::of(&nests.map(|nest| Stmt::nest(nest.clone(), spans[0])));
        let is_plain = |nest: &&Nest| {
            (nest.order, &nest.plan, nest.axes.len()) == (Order::Independent, &None, producer.axes.len())
                && nest.points().as_integer().is_none_or(|points| points >= FEWEST_POINTS)
                && nest.axes.iter().all(|axis| changed.has_fixed_bounds(axis))
                && !nest.body.iter().any(|stmt| stmt.repeats() || stmt.any(&Stmt::combines_into_cell))
        };
        let shifts = nests.iter().all(is_plain).then(|| shifts(producer, consumer))??;
        let (mut common, mut divisions) = (nests.map(Nest::clone), [Vec::new(), Vec::new()]);
        for (axis, shift) in shifts.into_iter().enumerate() {
            let (first, second) = (&producer.axes[axis], &consumer.axes[axis]);
            let gap = |later, earlier| Linear::difference(later, earlier).and_then(|gap| gap.checked_sub(shift));
            // How far inside the producer's ends those of the consumer lie.
            let insets = [gap(&second.start, &first.start)?, gap(&second.end, &first.end)?.checked_neg()?];
            if insets.iter().any(|inset| inset.unsigned_abs() > WIDEST_STRIP as u64) {
                return None;
            }
            for (own, sign) in [1, -1].into_iter().enumerate() {
                let ([before, after], bounds) =
                    (insets.map(|inset| (sign * inset).max(0)), &mut common[own].axes[axis]);
                (bounds.start, bounds.end) = (bounds.start.take() + before, bounds.end.take() + -after);
                let limits = [(before > 0).then(|| bounds.start.clone()), (after > 0).then(|| bounds.end.clone())];
                divisions[own].push(Division::new(nests[own], axis, limits));
            }
        }
        let strips = [0, 1].map(|own| strips::in_loop(nests[own], &divisions[own], spans[own], data));
        Some(Self { common, strips })
    }
}

/// By how much the consumer's indices exceed those of the iteration that wrote what it reads.
fn shifts(producer: &Nest, consumer: &Nest) -> Option<Vec<i64>> {
    let offsets = |nest: &Nest, place: &Place| {
        let offset = |(subscript, axis): (&Expr, &Axis)| {
            let Linear { terms, constant } = Linear::of(subscript.unchecked());
            let is_index = matches!(&terms[..], [(atom, 1)] if atom.as_variable() == Some(axis.index));
            i32::try_from(constant).ok().filter(|_| is_index).map(i64::from)
        };
        let has_rank = place.subscripts.len() == nest.axes.len();
        place.subscripts.iter().zip(&nest.axes).map(offset).collect::<Option<Vec<_>>>().filter(|_| has_rank)
    };
    producer.body.iter().find_map(|stmt| {
        let StmtKind::Assign { place: stored, .. } = &stmt.kind else { return None };
        let mut read = None;
        EachPlace(|place: &Place, _| {
            read = read.take().or_else(|| offsets(consumer, place).filter(|_| place.data == stored.data));
        })
        .block(&consumer.body);
        Some(offsets(producer, stored)?.into_iter().zip(read?).map(|(written, read)| written - read).collect())
    })
}
