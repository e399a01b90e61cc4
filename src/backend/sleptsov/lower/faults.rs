//! Checks. One that fails halts the net, with its number and its values in places that the interface names.

use aptc_sleptsov::interface::{Cause, Faults, Site};

use super::*;
use crate::limits;

/// What a check has found, for the message.
pub struct Finding<'a> {
    pub cause: Cause,
    pub value: &'a Sum,
    pub bound: &'a Sum,
    pub span: Span,
}

impl Lowerer<'_> {
    /// The value, on the way on which it passes.
    pub(super) fn check(&mut self, check: Check, checked: &Expr, bound: &Expr, span: Span) -> Sum {
        let ([value, mut bound], zero) = ([checked, bound].map(|side| self.exact(side)), Sum::default());
        let mut cause = Cause::Check(check);
        if check == Check::Depth && i64::from(self.capacity.depth) < limits::RECURSION_DEPTH {
            (cause, bound) = (Cause::Depth, i128::from(self.capacity.depth).into());
        }
        let (tests, range) = match check {
            Check::Index | Check::FitsInt | Check::Depth => {
                (vec![(BinaryOp::Ge, zero.clone()), (BinaryOp::Lt, bound.clone())], (0, bound.range.1 - 1))
            }
            Check::Extent => {
                let longest = Element::Long.range().1;
                (vec![(BinaryOp::Ge, zero.clone()), (BinaryOp::Le, longest.into())], (0, longest))
            }
            Check::SameExtent => (vec![(BinaryOp::Eq, bound.clone())], bound.range),
            Check::Bound => (vec![(BinaryOp::Ge, zero.clone()), (BinaryOp::Le, bound.clone())], (0, bound.range.1)),
            Check::Divisor | Check::Assertion => {
                (vec![(BinaryOp::Ne, zero.clone())], (value.range.0 + i128::from(value.range.0 == 0), value.range.1))
            }
            Check::Shapes => (vec![(BinaryOp::Eq, zero.clone())], (0, 0)),
            Check::Returned => (vec![(BinaryOp::Ne, value.clone())], value.range),
        };
        let shown = if matches!(check, Check::Divisor | Check::Returned) { [&zero; 2] } else { [&value, &bound] };
        self.insist(&value, &tests, Finding { cause, value: shown[0], bound: shown[1], span });
        let passed = value.within(range);
        self.flow.facts.learn_about(checked, passed.range);
        passed
    }

    /// Goes on if `number` compares with each of some others as asked.
    pub(super) fn insist(&mut self, number: &Sum, tests: &[(BinaryOp, Sum)], finding: Finding) {
        let failed = self.builder.label();
        tests.iter().for_each(|(op, other)| self.builder.require(number, *op, other, failed));
        if !self.builder.is_reached(failed) {
            return;
        }
        let Finding { cause, value, bound, span } = finding;
        let text = if cause == Cause::Check(Check::Assertion) { self.text(bound).to_owned() } else { String::new() };
        let faults = self.interface.faults.get_or_insert_with(|| {
            let mut place = || self.builder.code.register(Role::Pinned);
            let [value, bound] = [(); 2].map(|()| [(); 4].map(|()| place()));
            Faults { site: place(), value, bound, sites: Vec::new() }
        });
        let fitting = [Element::Int, Element::Long].into_iter().find(|element| value.lies_in(element.range()));
        let site =
            Site { cause, element: fitting.unwrap_or(Element::UInt64), location: self.sources.quote(span), text };
        // The copies of an unrolled loop follow one another closely.
        let recent = faults.sites.iter().enumerate().rev().take(64).find(|(_, known)| **known == site);
        let (number, element) = (recent.map_or(faults.sites.len(), |(number, _)| number), site.element);
        faults.sites.extend((number == faults.sites.len()).then_some(site));
        self.builder.aside(failed, |builder| {
            builder.store_once(faults.value, element.range(), value);
            builder.store_once(faults.bound, Element::Long.range(), bound);
            builder.end(End::Halt(faults.site, number as u64 + 1));
        });
    }
}
