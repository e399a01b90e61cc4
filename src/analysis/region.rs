//! Which cells the iterations of a body read and write.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::strip::{Strip, Surroundings};
use super::{Linear, Relation};
use crate::apt::visit::{Access, Uses, Visitor};
use crate::apt::*;

/// `factors[0] * first index + .. + rest`, where `rest` is the same in all iterations.
#[derive(Clone, Debug)]
pub struct Subscript {
    pub factors: Vec<i64>,
    pub rest: Linear,
}

impl Subscript {
    /// The one axis that it moves along, and by how much a step.
    pub fn axis(&self) -> Option<(usize, i64)> {
        let mut moving = self.factors.iter().copied().enumerate().filter(|&(_, factor)| factor != 0);
        moving.next().filter(|_| moving.next().is_none())
    }

    /// `c`, if the subscript is the index of `axis` plus `c`.
    pub fn offset_along(&self, axis: usize) -> Option<i64> {
        self.rest.as_constant().filter(|_| self.axis() == Some((axis, 1)))?.try_into().ok()
    }
}

/// One use of a variable from outside the body.
#[derive(Clone, Debug)]
pub struct Reference {
    pub data: DataId,
    /// `None` where it depends on data or on an inner loop. A whole sub-array has fewer than the rank.
    pub subscripts: Vec<Option<Subscript>>,
    /// For each subscript, if the array is written and the body has one index.
    pub strips: Vec<Option<Strip>>,
    pub access: Access,
    /// A subscript comes from the cells of an array, or from a call.
    pub follows_data: bool,
    /// The operation, if it is the place of a `Combine`.
    pub combines: Option<BinaryOp>,
    /// Tells apart the outermost loops inside the body.
    pub inner_loop: Option<usize>,
    /// It happens in every iteration.
    pub certain: bool,
    pub span: crate::source::Span,
}

impl Reference {
    pub fn writes(&self) -> bool {
        self.access != Access::Read
    }

    /// The constants, if the first `rank` subscripts are the indices in their order, each plus a constant.
    pub fn offsets(&self, rank: usize) -> Option<Vec<i64>> {
        (0..rank).map(|axis| self.subscripts.get(axis)?.as_ref()?.offset_along(axis)).collect()
    }
}

/// The references of a body to the variables around it, in the order in which they happen.
#[derive(Clone, Debug)]
pub struct Footprint {
    pub references: Vec<Reference>,
    pub uses: Uses,
}

impl Footprint {
    pub fn of(nest: &Nest) -> Self {
        Self::of_body(&nest.body, &nest.indices())
    }

    pub fn of_body(body: &Block, indices: &[DataId]) -> Self {
        let uses = Uses::of(body);
        let assigned = visit::assigned(body);
        let (values, inner, from_data, references, span) = Default::default();
        let mut collector = Collector {
            indices,
            uses: &uses,
            assigned,
            values,
            inner,
            from_data,
            references,
            certain: true,
            guarded: false,
            inner_loop: None,
            span,
        };
        collector.block(body);
        Self { references: collector.references, uses }
    }

    pub fn to(&self, data: DataId) -> impl Iterator<Item = &Reference> + Clone {
        self.references.iter().filter(move |reference| reference.data == data)
    }

    /// Whether running the body again without its `Combine`s would store the same.
    pub fn is_repeatable(&self, data: &DataTable) -> bool {
        let combined = self.combined();
        self.references.iter().filter(|own| data[own.data].is_array() && own.combines.is_none()).all(|own| {
            !combined.contains(&own.data) && (own.access == Access::Write || !self.uses.written.contains(&own.data))
        })
    }

    /// What the body combines into.
    pub fn combined(&self) -> BTreeSet<DataId> {
        self.references
            .iter()
            .filter(|reference| reference.combines.is_some())
            .map(|reference| reference.data)
            .collect()
    }

    /// What different iterations combine into. That leaves out a row which only the nests inside one iteration share.
    pub fn accumulators(&self, axes: &[Axis]) -> BTreeSet<DataId> {
        let clash = |a: &Reference, b| a.subscripts.is_empty() || !Relation::keeps_apart(a, b, axes);
        let is_shared = |&data: &DataId| {
            let first = self.to(data).find_map(|own| own.combines);
            self.to(data).all(|own| own.combines == first || own.subscripts.is_empty())
                && self.to(data).any(|a| self.to(data).any(|b| clash(a, b)))
        };
        self.combined().into_iter().filter(is_shared).collect()
    }

    /// Whether `nest` is sure to write every cell of `array`, which it does not read.
    pub fn overwrites(&self, nest: &Nest, array: DataId, data: &DataTable) -> bool {
        let rank = data[array].shape.len();
        let covers = |reference: &Reference| {
            let Some(offsets) = reference.offsets(nest.axes.len()) else { return false };
            let spans = |(dimension, (axis, offset)): (usize, (&Axis, i64))| {
                let extent = data.extent(array, dimension, reference.span);
                axis.start.as_integer() == Some(-offset) && Linear::difference(&extent, &axis.end) == Some(offset)
            };
            reference.certain && rank == nest.axes.len() && nest.axes.iter().zip(offsets).enumerate().all(spans)
        };
        self.to(array).all(|reference| reference.access == Access::Write) && self.to(array).any(covers)
    }
}

struct Collector<'a> {
    indices: &'a [DataId],
    uses: &'a Uses,
    assigned: HashSet<DataId>,
    /// The integers that the body declares and never assigns.
    values: HashMap<DataId, Linear>,
    /// The first and last value of the index of each inner loop.
    inner: HashMap<DataId, [Linear; 2]>,
    /// The scalars that have been computed from the cells of an array, or by a call.
    from_data: HashSet<DataId>,
    references: Vec<Reference>,
    certain: bool,
    /// A condition or a jump may skip what is being visited.
    guarded: bool,
    inner_loop: Option<usize>,
    span: crate::source::Span,
}

impl Collector<'_> {
    /// Checks and conversions are looked through: where they matter, the access does not happen.
    fn linear(&self, expr: &Expr) -> Linear {
        // With larger numbers, a subscript can wrap from one valid value to another.
        let stays_apart = |form: &Linear, ty: Element| {
            let numbers = form.terms.iter().map(|&(_, factor)| factor).chain([form.constant]);
            numbers.map(i128::abs).max() <= Some(ty.range().1)
        };
        let inside = |inner: &Expr| Some(self.linear(inner)).filter(|form| stays_apart(form, inner.ty));
        Linear::expanding(expr, &|atom| match &atom.kind {
            ExprKind::Check(_, operands) => inside(&operands[0]),
            ExprKind::Cast(inner) if inner.ty.is_integer() && inner.ty.size() >= 4 && atom.ty == Element::Long => {
                inside(inner)
            }
            _ => self.values.get(&atom.as_variable()?).cloned(),
        })
    }

    fn subscript(&self, subscript: &Expr) -> Option<Subscript> {
        let mut rest = self.linear(subscript);
        let factors = self.indices.iter().map(|&index| rest.take_factor(index) as i64).collect();
        self.is_fixed(&rest).then_some(Subscript { factors, rest })
    }

    fn strips(&self, data: DataId, subscripts: &[Expr]) -> Vec<Option<Strip>> {
        let (&[index], true) = (self.indices, self.uses.written.contains(&data)) else { return Vec::new() };
        let (linear, is_fixed) = (&|expr: &Expr| self.linear(expr), &|form: &Linear| self.is_fixed(form));
        let around = Surroundings { index, inner: &self.inner, linear, is_fixed };
        subscripts.iter().map(|subscript| Strip::of(subscript, &around)).collect()
    }

    /// Whether it is the same in all iterations.
    fn is_fixed(&self, form: &Linear) -> bool {
        let varies = |atom: &Expr| match atom.kind {
            ExprKind::Load(Place { data, .. }) => {
                self.indices.contains(&data) || self.uses.declared.contains(&data) || self.uses.written.contains(&data)
            }
            ExprKind::Extent(array, _) => self.uses.declared.contains(&array),
            _ => false,
        };
        form.terms.iter().all(|(atom, _)| !atom.any(&varies))
    }

    fn follows_data(&self, expr: &Expr) -> bool {
        expr.any(&|part| matches!(&part.kind, ExprKind::Load(place) if place.whole().is_none_or(|data| self.from_data.contains(&data))))
    }

    fn trace_data(&mut self, stmt: &Stmt) {
        let scalar = match &stmt.kind {
            StmtKind::Declare { data, init: Init::Scalar(value) }
            | StmtKind::Assign { place: Place { data, .. }, value }
            | StmtKind::Combine(Combine { place: Place { data, .. }, value, .. }) => {
                self.follows_data(value).then_some(*data)
            }
            StmtKind::Call(call) => call.result,
            _ => None,
        };
        self.from_data.extend(scalar);
    }

    fn record(&mut self, data: DataId, subscripts: &[Expr], access: Access) {
        if !self.uses.declared.contains(&data) && !self.indices.contains(&data) {
            let follows_data = subscripts.iter().any(|subscript| self.follows_data(subscript));
            // A scaled subscript faults before it wraps back into the array, unless a guard skips those iterations.
            let may_wrap = self.guarded && subscripts.iter().any(Expr::can_fault);
            let strips = if may_wrap { Vec::new() } else { self.strips(data, subscripts) };
            let is_exact = |own: &Subscript| !may_wrap || own.factors.iter().all(|factor| factor.abs() <= 1);
            let subscripts = subscripts.iter().map(|subscript| self.subscript(subscript).filter(is_exact)).collect();
            self.references.push(Reference {
                data,
                subscripts,
                strips,
                access,
                follows_data,
                combines: None,
                inner_loop: self.inner_loop,
                certain: self.certain,
                span: self.span,
            });
        }
    }
}

impl Visitor for Collector<'_> {
    fn stmt(&mut self, stmt: &Stmt) {
        let was_certain = self.certain;
        self.span = stmt.span;
        self.certain &= stmt.blocks().is_empty();
        let outer_loop = self.inner_loop;
        self.inner_loop = outer_loop.or(stmt.repeats().then_some(self.references.len()));
        let was_guarded = self.guarded;
        self.guarded |= !stmt.blocks().is_empty() && stmt.as_nest().is_none();
        self.walk_stmt(stmt);
        self.guarded = was_guarded || stmt.jumps_out();
        self.inner_loop = outer_loop;
        self.trace_data(stmt);
        if let (StmtKind::Combine(combine), Some(last)) = (&stmt.kind, self.references.last_mut())
            && last.data == combine.place.data
        {
            last.combines = Some(combine.op);
        }
        self.certain = was_certain && !stmt.jumps_out();
        if let StmtKind::Declare { data, init: Init::Scalar(value) } = &stmt.kind
            && value.ty.is_integer()
            && !self.assigned.contains(data)
            && !value.reads(&|read| self.assigned.contains(&read))
        {
            self.values.insert(*data, self.linear(value));
        }
    }

    fn axis(&mut self, axis: &Axis) {
        self.expr(&axis.start);
        self.expr(&axis.end);
        self.inner.insert(axis.index, [self.linear(&axis.start), self.linear(&axis.end) - 1.into()]);
        self.from_data.extend(self.follows_data(&axis.start).then_some(axis.index));
    }

    fn place(&mut self, place: &Place, access: Access) {
        place.subscripts.iter().for_each(|subscript| self.expr(subscript));
        self.record(place.data, &place.subscripts, access);
    }

    fn data(&mut self, &data: &DataId, access: Option<Access>) {
        if let Some(access) = access {
            self.record(data, &[], access);
        }
    }
}
