//! Divides the axes of a contraction into rows, columns and batches, and its formula into what belongs to a row, what
//! belongs to a column, and the step that joins the two.

use std::collections::{BTreeSet, HashMap};

use super::shape::Shape;
use crate::analysis::accumulations_in;
use crate::apt::visit::{self, EachExpr, MapExpr, Rewriter, Substitution, Uses, Visitor};
use crate::apt::*;
use crate::passes::builder::known_width;

/// Each takes a register, or a load in every step.
const MOST_OPERANDS: usize = 3;
const MOST_ACCUMULATORS: usize = 3;
/// In nodes.
const LARGEST_VALUE: usize = 300;
const LARGEST_STEP: usize = 80;
/// Narrower axes do not pay for blocking.
pub const NARROWEST: i64 = 4;

/// A value that is packed, and the variable that stands for it in the step.
pub struct Operand {
    pub value: Expr,
    pub variable: DataId,
}

pub struct Accumulator {
    pub variable: DataId,
    /// What it holds before the loop, if that is a constant.
    pub initial: Option<Expr>,
    /// It is a sum of `Float`s that may be regrouped, and has to be so as to stay accurate.
    pub is_float_sum: bool,
}

pub struct Operands {
    pub batches: Vec<Axis>,
    /// Several axes count as one, in row-major order.
    pub rows: Vec<Axis>,
    pub column: Axis,
    /// Those that all columns share, and those that all rows do.
    pub sides: [Vec<Operand>; 2],
    pub accumulators: Vec<Accumulator>,
    /// A round of the loop, in terms of the operands and the accumulators.
    pub step: Block,
    /// If these pass their checks throughout the boxes, nothing can go wrong in packing.
    pub tested: Vec<Expr>,
}

type Refusal = Option<&'static str>;

impl Operands {
    pub fn of(shape: &Shape, inside: &Uses, data: &mut DataTable) -> Result<Self, Refusal> {
        let mut refusal = None;
        let wide = shape.cells.iter().rev().filter(|axis| known_width(axis).is_none_or(|width| width >= NARROWEST));
        for column in wide {
            match Self::with_column(shape, column, inside, data) {
                Ok(operands) => return Ok(operands),
                Err(reason) => refusal = refusal.or(reason),
            }
        }
        Err(refusal)
    }

    fn with_column(shape: &Shape, column: &Axis, inside: &Uses, data: &mut DataTable) -> Result<Self, Refusal> {
        let (round, assigned) = (Uses::of(&shape.round), visit::assigned(&shape.body));
        let mut names = Substitution::default();
        let mut define = |variable: DataId, value: &Expr| {
            let mut value = value.clone();
            names.expr(&mut value);
            if !assigned.contains(&variable) && !value.reads(&|own| assigned.contains(&own) && !data[own].is_array()) {
                names.values.extend((value.size() <= LARGEST_VALUE).then_some((variable, value)));
            }
        };
        shape.declarations.iter().for_each(|(variable, value)| define(*variable, value));
        visit::each_stmt(&shape.round, &mut |stmt| {
            if let StmtKind::Declare { data, init: Init::Scalar(value) } = &stmt.kind {
                define(*data, value);
            }
        });

        let (reads, mut loads) = (|expr: &Expr, axis: &Axis| expr.reads(&|own| own == axis.index), Vec::new());
        EachExpr(|expr: &Expr| {
            let is_cell = matches!(&expr.kind, ExprKind::Load(place) if !place.subscripts.is_empty());
            loads.extend(is_cell.then(|| expr.clone()));
        })
        .block(&names.copy_of(&shape.round));
        loads.retain(|load| shape.terms.iter().any(|axis| reads(load, axis)));
        let others = shape.cells.iter().filter(|axis| axis.index != column.index).cloned();
        let (batches, rows): (Vec<_>, Vec<_>) =
            others.partition(|axis| loads.iter().any(|load| reads(load, axis) && reads(load, column)));
        let of_rows = |expr: &Expr| rows.iter().any(|axis| reads(expr, axis));
        let count =
            |axes: &[Axis]| axes.iter().try_fold(1i64, |all, axis| Some(all.saturating_mul(known_width(axis)?)));
        if !loads.iter().any(of_rows)
            || !loads.iter().any(|load| reads(load, column))
            || [&rows, &shape.terms].into_iter().any(|axes| count(axes).is_some_and(|count| count < NARROWEST))
        {
            return Err(None);
        }
        if round.written.iter().any(|&own| data[own].is_array() || !inside.declared.contains(&own)) {
            return Err(Some("its loop changes more than variables of the cell"));
        } else if round.written.is_empty() || round.written.len() > MOST_ACCUMULATORS {
            return Err(Some("its sums do not fit into the registers"));
        }

        // What belongs to both a row and a column keeps its name, and is computed in the step.
        names
            .values
            .retain(|variable, value| !(of_rows(value) && reads(value, column) && round.declared.contains(variable)));
        let indices: BTreeSet<_> = shape.cells.iter().chain(&shape.terms).map(|axis| axis.index).collect();
        let mut step = names.copy_of(&shape.round);
        let mut tested = Vec::new();
        visit::replace_stmts(&mut step, &mut |stmt, out| match stmt.kind {
            StmtKind::Declare { data, init: Init::Scalar(value) } if names.values.contains_key(&data) => {
                tested.extend(value.can_fault().then_some(value))
            }
            _ => out.push(stmt),
        });
        let mut splitter = Splitter {
            is_own: &|own| {
                indices.contains(&own)
                    || !inside.declared.contains(&own) && (data[own].is_array() || !inside.written.contains(&own))
            },
            is_fixed: &|expr| inside.is_invariant(expr),
            sides: [&|expr| !reads(expr, column), &|expr| !of_rows(expr)],
            found: Default::default(),
        };
        step.iter().for_each(|stmt| splitter.stmt(stmt));
        let mut found = splitter.found;
        let mut variables =
            |values: &[Expr]| Vec::from_iter(values.iter().map(|own| data.scalar("operand", own.ty, own.span)));
        let variables = [variables(&found[0]), variables(&found[1])];
        let replaced =
            found.concat().into_iter().zip(variables.concat()).map(|(value, own)| (data.load(own, value.span), value));
        Replace(replaced.collect()).block(&mut step);

        let (left, mut is_risky, mut has_choice) =
            (Uses::of(&step), false, step.iter().any(|own| !own.blocks().is_empty()));
        EachExpr(|expr: &Expr| {
            is_risky |= expr.is_pinned()
                || divides(expr)
                || matches!(&expr.kind, ExprKind::Load(place) if !place.subscripts.is_empty());
            has_choice |= matches!(expr.kind, ExprKind::Select(_));
        })
        .block(&step);
        let is_known = |own: &DataId| {
            round.written.contains(own) || !inside.declared.contains(own) && !inside.written.contains(own)
        };
        if is_risky || !left.all.iter().all(is_known) {
            return Err(Some("its loop uses a value that belongs to both a row and a column"));
        } else if found.iter().any(|side| side.len() > MOST_OPERANDS) || visit::size(&step) > LARGEST_STEP {
            return Err(Some("its formula does not fit into the registers"));
        }

        // Packing also evaluates what a guard or a failed check would have kept the program from.
        let skips = shape.is_guarded || has_choice;
        if skips
            && found
                .iter()
                .flatten()
                .any(|value| value.any(&divides) || value.reads(&|own| inside.written.contains(&own)))
        {
            return Err(Some("under its guard it divides, or reads an array that it writes"));
        } else if skips || shape.body.iter().any(visit::can_fault) {
            found.iter_mut().flatten().chain(&mut tested).for_each(|value| check_subscripts(value, data));
            if found.iter().flatten().chain(&tested).any(|value| value.any(&divides_unchecked)) {
                return Err(Some("it divides by a value that only a check before it keeps from zero"));
            }
            tested.extend(found.concat());
        }
        let sums = accumulations_in(&step, &[], data);
        let accumulator = |&variable: &DataId| {
            let declared = shape.declarations.iter().find(|(own, _)| *own == variable).map(|(_, value)| value.clone());
            let is_changed = visit::assigned(&shape.body_with(Vec::new(), true)).contains(&variable);
            let is_sum = sums.iter().any(|sum| sum.data() == variable && sum.combiner.is_real_sum() && !sum.is_read);
            Accumulator {
                variable,
                initial: declared.filter(|value| value.as_const().is_some() && !is_changed),
                is_float_sum: is_sum && data[variable].element == Element::Float,
            }
        };
        let accumulators = round.written.iter().map(accumulator).collect();
        let mut sides = found.into_iter().zip(variables).map(|(values, variables)| {
            values.into_iter().zip(variables).map(|(value, variable)| Operand { value, variable }).collect()
        });
        let sides = [(); 2].map(|()| sides.next().expect("there are two"));
        Ok(Self { batches, rows, column: column.clone(), sides, accumulators, step, tested })
    }

    /// Whether the sums of a cell and of its mirror image have the same terms, as in a matrix times its transpose.
    pub fn is_symmetric(&self, data: &DataTable) -> bool {
        let ([row], [first], [second], [sum], [step]) =
            (&self.rows[..], &self.sides[0][..], &self.sides[1][..], &self.accumulators[..], &self.step[..])
        else {
            return false;
        };
        let Some((_, _, term)) = step.as_combine().and_then(Combine::as_operation) else { return false };
        let values = HashMap::from([(row.index, data.load(self.column.index, term.span))]);
        let mut mirrored = first.value.clone();
        Substitution { values, ..Substitution::default() }.expr(&mut mirrored);
        let factors: BTreeSet<_> = term.operands().iter().filter_map(Expr::as_variable).collect();
        matches!(term.kind, ExprKind::Binary(BinaryOp::Mul, _))
            && factors == [first.variable, second.variable].into()
            && mirrored == second.value
            && sum.initial.is_some()
            && (&row.start, &row.end) == (&self.column.start, &self.column.end)
    }
}

fn divides(expr: &Expr) -> bool {
    matches!(&expr.kind, ExprKind::Binary(BinaryOp::Div | BinaryOp::Rem, parts) if expr.ty.is_integer() && parts[1].as_const().is_none())
}

fn divides_unchecked(expr: &Expr) -> bool {
    divides(expr) && !expr.operands()[1].is_check()
}

/// Gives a check to each subscript that has none.
pub fn check_subscripts(value: &mut Expr, data: &DataTable) {
    MapExpr(|mut expr: Expr| {
        if let ExprKind::Load(Place { data: array, subscripts }) = &mut expr.kind {
            for (dimension, own) in subscripts.iter_mut().enumerate() {
                if !matches!(own.kind, ExprKind::Check(Check::Index, _)) {
                    let (span, plain) = (own.span, if own.is_check() { &*own } else { own.unchecked() }.clone());
                    *own = plain.check(Check::Index, data.extent(*array, dimension, span), Element::Long, span);
                }
            }
        }
        expr
    })
    .expr(value);
}

/// Finds the largest parts of a formula that belong to one side.
struct Splitter<'a> {
    /// Whether packing can read it.
    is_own: &'a dyn Fn(DataId) -> bool,
    is_fixed: &'a dyn Fn(&Expr) -> bool,
    sides: [&'a dyn Fn(&Expr) -> bool; 2],
    found: [Vec<Expr>; 2],
}

impl Visitor for Splitter<'_> {
    fn expr(&mut self, expr: &Expr) {
        match self.sides.iter().position(|belongs| belongs(expr)).filter(|_| !expr.reads(&|own| !(self.is_own)(own))) {
            _ if (self.is_fixed)(expr) => {}
            Some(side) if self.found[side].contains(expr) => {}
            Some(side) => self.found[side].push(expr.clone()),
            None => self.walk_expr(expr),
        }
    }
}

/// Puts the first of a pair in the stead of the second, outermost first.
struct Replace(Vec<(Expr, Expr)>);

impl Rewriter for Replace {
    fn expr(&mut self, expr: &mut Expr) {
        match self.0.iter().find(|(_, old)| old == expr) {
            Some((new, _)) => *expr = new.clone(),
            None => self.walk_expr(expr),
        }
    }
}
