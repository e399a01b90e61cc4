//! Builds the nests that kernels are made of.

use crate::analysis::Facts;
use crate::apt::visit::{self, MapExpr, Rewriter, Substitution};
use crate::apt::*;
use crate::passes::Unit;
use crate::source::Span;

pub const WARP: i64 = Team::Warp.threads() as i64;
/// In a block, unless there is a reason for another number.
pub const THREADS: i64 = 256;

pub struct Builder<'b, 'u> {
    pub unit: &'b mut Unit<'u>,
    /// Those before the statement that is being replaced.
    pub facts: &'b mut Facts,
    pub span: Span,
    /// What the launches stand for.
    pub origins: Vec<Origin>,
}

pub fn store_tuple(tuples: &[Place], cell: &[Expr], values: Vec<Expr>) -> Block {
    tuples.iter().zip(values).map(|(own, value)| Stmt::assign(own.clone().at(cell.to_vec()), value)).collect()
}

pub fn combine(combiner: &Combiner, places: &[Place], values: Vec<Expr>) -> Stmt {
    Stmt::combine(Combine { combiner: combiner.clone(), places: places.to_vec(), values })
}

pub fn below(value: Expr, end: Expr) -> Expr {
    value.binary(BinaryOp::Lt, end)
}

pub fn up_to(value: Expr, last: Expr) -> Expr {
    value.binary(BinaryOp::Le, last)
}

pub fn is_within(axes: &[Axis], point: &[Expr]) -> Expr {
    let is_on =
        |(axis, at): (&Axis, &Expr)| up_to(axis.start.clone(), at.clone()).and(below(at.clone(), axis.end.clone()));
    axes.iter().zip(point).map(is_on).reduce(Expr::and).expect("a nest has an axis")
}

/// Whether `place` has chosen the nest for the device.
pub fn is_marked(nest: &Nest) -> bool {
    nest.schedule.threads == Threads::ByWork
}

pub fn open_sweep(stmt: &mut Stmt) {
    if let StmtKind::Sweep(sweep) = &stmt.kind {
        *stmt = Stmt::nest(sweep.clone().into_loop(stmt.span), stmt.span);
    }
}

/// Tells a launch which arrays the nest that it runs overwrites.
pub fn overwriting(mut launch: Stmt, nest: &Nest) -> Stmt {
    if let StmtKind::Nest(grid) = &mut launch.kind {
        grid.overwritten.clone_from(&nest.overwritten);
    }
    launch
}

/// Notes in `launch` the plan that it carries out.
pub fn planned(mut launch: Stmt, plan: &Plan) -> Stmt {
    if let StmtKind::Nest(grid) = &mut launch.kind {
        grid.plan = Some(plan.clone());
    }
    launch
}

pub fn of_kind(mut launch: Stmt, kind: Launch) -> Stmt {
    if let StmtKind::Nest(nest) = &mut launch.kind
        && let Threads::Grid(grid) = &mut nest.schedule.threads
    {
        grid.kind = kind;
    }
    launch
}

/// `expr` for a place where its subscripts are known to pass their checks.
pub fn unchecked(mut expr: Expr) -> Expr {
    let is_index = |own: &Expr| matches!(own.kind, ExprKind::Check(Check::Index, _)) && own.ty == Element::Long;
    MapExpr(|own: Expr| if is_index(&own) { own.unchecked().clone().cast(Element::Long).guarded() } else { own })
        .expr(&mut expr);
    expr
}

/// `body` with the values in the stead of the variables that only name them. The declarations stay, for their checks.
pub fn with_names_resolved(body: &Block) -> Block {
    const LARGEST_VALUE: usize = 100;
    let (mut body, mut names, assigned) = (body.clone(), Substitution::default(), visit::assigned(body));
    for stmt in &mut body {
        names.stmt(stmt);
        if let StmtKind::Declare { data: name, init: Init::Scalar(value) } = &stmt.kind
            && !assigned.contains(name)
            && !value.reads(&|own| assigned.contains(&own))
            && value.size() <= LARGEST_VALUE
        {
            names.values.insert(*name, value.clone());
        }
    }
    body
}

pub fn only_if(condition: Expr, body: Block) -> Stmt {
    Stmt::branch(condition, body, Vec::new())
}

impl Builder<'_, '_> {
    pub fn long(&self, value: i64) -> Expr {
        Expr::long(value, self.span)
    }

    pub fn load(&self, place: impl Into<Place>) -> Expr {
        self.unit.data.load(place, self.span)
    }

    /// Like [`DataTable::bind`], but a constant stands for itself.
    pub fn bind(&mut self, name: &str, value: Expr, out: &mut Block) -> Expr {
        if value.as_const().is_some() { value } else { self.unit.data.bind(name, value, out) }
    }

    pub fn variable(&mut self, name: &str, value: Expr, out: &mut Block) -> DataId {
        self.unit.data.variable(name, value, out)
    }

    pub fn array(
        &mut self,
        name: &str,
        element: Element,
        extents: Vec<Expr>,
        fill: Option<Expr>,
        out: &mut Block,
    ) -> Place {
        self.unit.data.array(name, element, extents, fill, self.span, out).into()
    }

    /// Declares an array of these `extents` for each value in a tuple of `combiner`.
    pub fn tuples(&mut self, name: &str, combiner: &Combiner, extents: &[i64], out: &mut Block) -> Vec<Place> {
        let extents: Vec<_> = extents.iter().map(|&extent| self.long(extent)).collect();
        combiner.elements().map(|element| self.array(name, element, extents.clone(), None, out)).collect()
    }

    /// Declares an array of one cell, through which a value can pass between the host and the device.
    pub fn cell(&mut self, name: &str, value: Expr, out: &mut Block) -> Place {
        self.array(name, value.ty, vec![self.long(1)], Some(value), out).at([self.long(0)])
    }

    pub fn variables(&mut self, name: &str, values: Vec<Expr>, out: &mut Block) -> Vec<Place> {
        values.into_iter().map(|value| self.variable(name, value, out).into()).collect()
    }

    /// The tuple that these arrays hold at `cell`, or with no subscripts these variables.
    pub fn load_tuple(&self, tuples: &[Place], cell: &[Expr]) -> Vec<Expr> {
        tuples.iter().map(|own| self.load(own.clone().at(cell.to_vec()))).collect()
    }

    pub fn cells(&self, array: DataId) -> Expr {
        self.unit.data.cells(&array.into(), self.span)
    }

    pub fn bytes(&self, array: DataId) -> Expr {
        self.cells(array) * self.unit.data[array].element.size() as i64
    }

    pub fn remark(&mut self, text: impl Into<String>) {
        let text = text.into();
        self.origins.iter().for_each(|origin| self.unit.remark_at(origin.span, text.clone()));
    }

    /// A copy that can stand beside the original.
    pub fn renewed(&mut self, block: &[Stmt]) -> Block {
        Substitution::renewing(self.unit.data).copy_of(block)
    }

    /// Builds only the side that can be taken, if the condition is a constant.
    pub fn choose(
        &mut self,
        condition: Expr,
        yes: impl FnOnce(&mut Self) -> Block,
        no: impl FnOnce(&mut Self) -> Block,
    ) -> Block {
        match condition.as_const() {
            Some(0) => no(self),
            Some(_) => yes(self),
            None => vec![Stmt::branch(condition, yes(self), no(self))],
        }
    }

    /// Like [`Self::choose`], between two forms of a kernel, both of which `aptc explain` will describe.
    pub fn choose_form(
        &mut self,
        condition: Expr,
        yes: impl FnOnce(&mut Self) -> Block,
        no: impl FnOnce(&mut Self) -> Block,
    ) -> Block {
        if condition.as_const().is_none() {
            self.remark("its sizes choose among the following forms at run time");
        }
        self.choose(condition, yes, no)
    }

    fn counted(&mut self, name: &str, end: Expr, body: impl FnOnce(&mut Self, Expr) -> Block) -> Nest {
        let index = self.unit.data.scalar(name, Element::Long, self.span);
        let body = body(self, self.load(index));
        Nest::counted(index, self.long(0), end, body)
    }

    /// A loop from 0 to `end`.
    pub fn repeat(&mut self, name: &str, end: Expr, body: impl FnOnce(&mut Self, Expr) -> Block) -> Block {
        if end.as_integer() == Some(1) {
            return body(self, self.long(0));
        }
        vec![Stmt::nest(self.counted(name, end, body), self.span)]
    }

    fn parallel(
        &mut self,
        name: &str,
        threads: Threads,
        end: Expr,
        body: impl FnOnce(&mut Self, Expr) -> Block,
    ) -> Nest {
        let schedule = Schedule { threads, ..Schedule::default() };
        Nest { order: Order::Independent, schedule, ..self.counted(name, end, body) }
    }

    /// The points from 0 to `end`, dealt to the members of the team.
    pub fn among(&mut self, member: Team, end: Expr, body: impl FnOnce(&mut Self, Expr) -> Block) -> Stmt {
        let name = if member == Team::Warp { "warp" } else { "thread" };
        Stmt::nest(self.parallel(name, Threads::Among(member), end, body), self.span)
    }

    /// There is no launch if `blocks` is 0 or less.
    pub fn launch(&mut self, blocks: Expr, threads: i64, body: impl FnOnce(&mut Self, Expr) -> Block) -> Stmt {
        let grid = Threads::Grid(Grid { threads: threads as u32, kind: Launch::Plain });
        let nest = Nest { origins: self.origins.clone(), ..self.parallel("block", grid, blocks, body) };
        self.renewed(&[Stmt::nest(nest, self.span)]).remove(0)
    }

    /// Whether all `tests` hold. None of them can fault.
    pub fn all(&self, tests: impl IntoIterator<Item = Expr>) -> Expr {
        let tests: Vec<_> = tests.into_iter().filter(|test| test.as_const() != Some(1)).collect();
        let never = tests.iter().find(|test| test.as_const().is_some()).cloned();
        never.or(tests.into_iter().reduce(Expr::and)).unwrap_or(Expr::boolean(true, self.span))
    }

    /// Evaluates `value` ahead of the program, so only where `condition` holds and its checks pass.
    pub fn value_or_zero(&mut self, condition: Option<Expr>, value: Expr, out: &mut Block) -> Expr {
        let variable = self.variable("fetched", Expr::constant(value.ty, 0, self.span), out);
        let is_safe = self.all(condition.into_iter().chain([unchecked(value.passes_checks())]));
        out.push(only_if(is_safe, vec![Stmt::assign(variable, unchecked(value))]));
        self.load(variable)
    }

    /// A copy of the body of `nest` for one point.
    pub fn point(&mut self, nest: &Nest, indices: Vec<Expr>) -> Block {
        let mut substitution = Substitution::renewing(self.unit.data);
        substitution.values.extend(nest.indices().into_iter().zip(indices));
        substitution.copy_of(&nest.body)
    }

    /// Deals the points of `nest`, which may have several axes, to the threads of the team.
    pub fn spread(&mut self, mut nest: Nest, out: &mut Block) {
        nest.fix_bounds(self.unit.data, out);
        let numbering = self.number(&nest.axes, out);
        out.push(self.among(Team::Thread, numbering.count.clone(), |b, number| {
            let mut body = Vec::new();
            let indices = b.coordinates(&numbering, number, &mut body);
            [body, b.point(&nest, indices)].concat()
        }));
    }
}
