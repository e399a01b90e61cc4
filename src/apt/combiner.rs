//! How the iterations of a reduction, histogram or scan put their values together.

use super::{BinaryOp, Block, DataTable, Element, Expr, Place, Stmt, value};
use crate::source::Span;

/// An associative function on tuples. Chunks, lanes, warps and nets all merge their partial results with it.
#[derive(Clone, Debug, PartialEq)]
pub struct Combiner {
    pub accumulators: Vec<Accumulator>,
    /// Operands count the earlier tuple, the later one, and then these steps. The last steps give the result.
    body: Vec<Step<usize>>,
    /// Whether partial results may be merged in any order.
    pub commutes: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Accumulator {
    pub element: Element,
    /// What a partial result starts as.
    pub neutral: u64,
}

/// The type is that of the operands, or of the two choices.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Step<V> {
    Binary(BinaryOp, Element, V, V),
    /// `condition ? yes : no`
    Select(Element, V, V, V),
}

impl Combiner {
    pub fn operation(op: BinaryOp, element: Element) -> Self {
        let accumulators = vec![Accumulator { element, neutral: value::neutral(op, element) }];
        Self { accumulators, body: vec![Step::Binary(op, element, 0, 1)], commutes: true }
    }

    /// Takes the later tuple if its first value, the key, is `comparison` to that of the earlier one. Arg-min and
    /// arg-max are such. Among equal keys the order decides.
    pub fn selection(comparison: BinaryOp, elements: &[Element]) -> Self {
        let best = if matches!(comparison, BinaryOp::Lt | BinaryOp::Le) { BinaryOp::Min } else { BinaryOp::Max };
        let mut accumulators: Vec<_> = elements.iter().map(|&element| Accumulator { element, neutral: 0 }).collect();
        accumulators[0].neutral = value::neutral(best, elements[0]);
        Self::choosing(accumulators, vec![Step::Binary(comparison, elements[0], elements.len(), 0)], false)
    }

    /// The last step of `test` says whether the later tuple is taken.
    fn choosing(accumulators: Vec<Accumulator>, mut test: Vec<Step<usize>>, commutes: bool) -> Self {
        let (count, taken) = (accumulators.len(), 2 * accumulators.len() + test.len() - 1);
        test.extend(accumulators.iter().enumerate().map(|(at, own)| Step::Select(own.element, taken, count + at, at)));
        Self { accumulators, body: test, commutes }
    }

    /// A selection with one more value, the position of each tuple from 0. That decides among equal keys as the
    /// order did, so it commutes. What comes before all tuples has the position -1.
    pub fn with_positions(&self, element: Element) -> Self {
        use BinaryOp::*;
        let Step::Binary(comparison, key, ..) = self.body[0] else { unreachable!("a selection compares first") };
        let (better, tie, neutral) = match comparison {
            Lt | Gt => (comparison, Lt, element.range().1 as u64),
            _ => (if comparison == Le { Lt } else { Gt }, Ge, -2i64 as u64),
        };
        let accumulators = [&self.accumulators[..], &[Accumulator { element, neutral }]].concat();
        let (later, steps) = (accumulators.len(), 2 * accumulators.len());
        let test = vec![
            Step::Binary(better, key, later, 0),
            Step::Binary(Eq, key, later, 0),
            Step::Binary(tie, element, steps - 1, later - 1),
            Step::Binary(And, Element::Bool, steps + 1, steps + 2),
            Step::Binary(Or, Element::Bool, steps, steps + 3),
        ];
        Self::choosing(accumulators, test, true)
    }

    /// The operation, if that is all there is to it.
    pub fn as_operation(&self) -> Option<BinaryOp> {
        if let [Step::Binary(op, ..)] = self.body[..] { Some(op) } else { None }
    }

    /// Whether its result depends on the grouping.
    pub fn is_real_sum(&self) -> bool {
        self.as_operation() == Some(BinaryOp::Add) && self.accumulators[0].element.is_real()
    }

    /// The comparison of the keys, if it is a selection.
    pub fn comparison(&self) -> Option<BinaryOp> {
        if let [Step::Binary(op, ..), _, ..] = self.body[..] { Some(op) } else { None }
    }

    pub fn elements(&self) -> impl Iterator<Item = Element> + Clone {
        self.accumulators.iter().map(|own| own.element)
    }

    pub fn neutral(&self, span: Span) -> Vec<Expr> {
        self.accumulators.iter().map(|own| Expr::constant(own.element, own.neutral, span)).collect()
    }

    /// Merges two tuples of any kind of value, with `compute` for each step.
    pub fn apply<V: Clone>(&self, earlier: &[V], later: &[V], mut compute: impl FnMut(Step<V>) -> V) -> Vec<V> {
        let mut values = [earlier, later].concat();
        for step in &self.body {
            let at = |operand: usize| values[operand].clone();
            let result = compute(match *step {
                Step::Binary(op, ty, left, right) => Step::Binary(op, ty, at(left), at(right)),
                Step::Select(ty, condition, yes, no) => Step::Select(ty, at(condition), at(yes), at(no)),
            });
            values.push(result);
        }
        values.split_off(values.len() - self.accumulators.len())
    }

    /// Computes the merged tuple into new variables of `block`.
    pub fn merge(&self, earlier: &[Expr], later: &[Expr], data: &mut DataTable, block: &mut Block) -> Vec<Expr> {
        self.apply(earlier, later, |step| {
            let value = match step {
                Step::Binary(op, _, left, right) => left.binary(op, right),
                Step::Select(_, condition, yes, no) => condition.select(yes, no),
            };
            data.bind("merged", value, block)
        })
    }
}

/// `places = combiner(places, values)`
///
/// The iterations of a parallel [`super::Nest`] may all combine into places declared outside it, in any grouping:
/// scalars make a reduction, an array a histogram. A histogram has one accumulator. A sum of `Double` terms may have a
/// `Float` as its place.
#[derive(Clone, Debug, PartialEq)]
pub struct Combine {
    pub combiner: Combiner,
    pub places: Vec<Place>,
    pub values: Vec<Expr>,
}

impl Combine {
    /// `place = place op value`
    pub fn operation(place: impl Into<Place>, op: BinaryOp, value: Expr) -> Self {
        Self { combiner: Combiner::operation(op, value.ty), places: vec![place.into()], values: vec![value] }
    }

    pub fn as_operation(&self) -> Option<(&Place, BinaryOp, &Expr)> {
        Some((&self.places[0], self.combiner.as_operation()?, &self.values[0]))
    }

    /// Whether its place is narrower than its values.
    pub fn converts(&self, data: &DataTable) -> bool {
        data[self.places[0].data].element != self.values[0].ty
    }

    /// The same by plain loads and stores, for one thread that has the places to itself.
    pub fn append_assignments(self, data: &mut DataTable, block: &mut Block) {
        let span = self.values[0].span;
        if let Some((place, op, value)) = self.as_operation() {
            let result = data.load(place.clone(), span).cast(value.ty).binary(op, value.clone());
            return block.push(Stmt::assign(place.clone(), result.cast(data[place.data].element)));
        }
        let earlier: Vec<_> = self.places.iter().map(|place| data.load(place.clone(), span)).collect();
        let later: Vec<_> = self.values.into_iter().map(|value| data.bind("candidate", value, block)).collect();
        let merged = self.combiner.merge(&earlier, &later, data, block);
        block.extend(self.places.into_iter().zip(merged).map(|(place, value)| Stmt::assign(place, value)));
    }
}
