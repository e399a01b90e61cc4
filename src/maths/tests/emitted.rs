//! What compiled code relies on: slow paths are safe in lanes that do not need them, and usual paths stay short.

use std::cell::Cell;

use super::samples::special_pairs;
use super::{FUNCTIONS, KINDS, identical};
use crate::maths::native::{Native, Scalar};
use crate::maths::{Arithmetic, Function, Kind, Op1, Op2, apply, evaluate};

/// A lane whose neighbours always need the slow path. It counts the operations outside that path.
#[derive(Default)]
struct Lane {
    operations: Cell<u32>,
    in_slow_path: Cell<bool>,
}

impl Lane {
    fn counted(&self, result: Scalar) -> Scalar {
        self.operations.set(self.operations.get() + u32::from(!self.in_slow_path.get()));
        result
    }

    fn run(&self, function: Function, kind: Kind, arguments: [f64; 3]) -> f64 {
        apply(self, function, kind, &arguments.map(|real| Scalar::from_real(kind, real))).real()
    }
}

impl Arithmetic for Lane {
    type Value = Scalar;

    fn constant(&self, kind: Kind, bits: u64) -> Scalar {
        Native.constant(kind, bits)
    }

    fn unary(&self, op: Op1, a: Scalar) -> Scalar {
        self.counted(Native.unary(op, a))
    }

    fn binary(&self, op: Op2, a: Scalar, b: Scalar) -> Scalar {
        self.counted(Native.binary(op, a, b))
    }

    fn fma(&self, a: Scalar, b: Scalar, c: Scalar) -> Scalar {
        self.counted(Native.fma(a, b, c))
    }

    fn select(&self, condition: Scalar, yes: Scalar, no: Scalar) -> Scalar {
        self.counted(Native.select(condition, yes, no))
    }

    fn convert(&self, a: Scalar, to: Kind) -> Scalar {
        self.counted(Native.convert(a, to))
    }

    fn reinterpret(&self, a: Scalar, to: Kind) -> Scalar {
        Native.reinterpret(a, to)
    }

    fn lookup(&self, table: &'static [u64], index: Scalar) -> Scalar {
        assert!(self.in_slow_path.get(), "a gather on the usual path");
        Native.lookup(table, index)
    }

    fn rarely(&self, condition: Scalar, usual: Scalar, slow: &dyn Fn() -> Scalar) -> Scalar {
        assert!(!self.in_slow_path.replace(true), "slow paths do not nest");
        let unusual = slow();
        self.in_slow_path.set(false);
        Native.select(condition, unusual, usual)
    }
}

#[test]
fn slow_paths_are_harmless_in_every_lane() {
    for kind in KINDS {
        for arguments in special_pairs(kind).into_iter().step_by(7) {
            for function in FUNCTIONS {
                let found = Lane::default().run(function, kind, arguments);
                assert!(identical(found, evaluate(function, kind, &arguments)), "{function:?} {kind:?} {arguments:?}");
            }
        }
    }
}

#[test]
fn usual_paths_stay_within_their_budgets() {
    // In the order of `FUNCTIONS`.
    let budgets = [
        (Kind::F32, [18, 19, 27, 24, 23, 36, 29, 21, 27, 36, 69, 29, 23, 26, 32, 30, 26, 26, 32, 18, 74, 91, 15, 3, 1]),
        (
            Kind::F64,
            [23, 26, 30, 30, 29, 44, 34, 32, 44, 43, 78, 40, 30, 33, 37, 35, 29, 33, 37, 23, 90, 113, 15, 3, 1],
        ),
    ];
    for (kind, budgets) in budgets {
        for (function, budget) in FUNCTIONS.into_iter().zip(budgets) {
            let lane = Lane::default();
            lane.run(function, kind, [1.5, 2.5, 3.5]);
            let operations = lane.operations.get();
            assert!(operations <= budget, "{function:?} {kind:?} takes {operations} operations");
        }
    }
}
