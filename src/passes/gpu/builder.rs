//! Builds the nests that kernels are made of.

use crate::apt::visit::Substitution;
use crate::apt::*;
use crate::passes::Unit;
use crate::source::Span;

pub const WARP: i64 = Team::Warp.threads() as i64;
/// In a block, unless there is a reason for another number.
pub const THREADS: i64 = 256;

pub struct Builder<'b, 'u> {
    pub unit: &'b mut Unit<'u>,
    pub span: Span,
    /// What the launches stand for.
    pub origins: Vec<Origin>,
}

/// The points of a box, numbered in row-major order.
pub struct Numbering {
    starts: Vec<Expr>,
    widths: Vec<Expr>,
    pub count: Expr,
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
        let grid = Threads::Grid(Grid { threads: threads as u32, follows_data: false });
        let nest = Nest { origins: self.origins.clone(), ..self.parallel("block", grid, blocks, body) };
        self.renewed(&[Stmt::nest(nest, self.span)]).remove(0)
    }

    pub fn number(&mut self, axes: &[Axis], out: &mut Block) -> Numbering {
        let starts = axes.iter().map(|axis| axis.start.clone()).collect();
        Numbering { starts, ..self.number_box(axes.iter().map(Axis::width).collect(), out) }
    }

    /// A box that starts at zero.
    pub fn number_box(&mut self, widths: Vec<Expr>, out: &mut Block) -> Numbering {
        let widths: Vec<_> = widths.into_iter().map(|width| self.bind("width", width.at_least(0), out)).collect();
        let count = widths.iter().fold(self.long(1), |count, width| count * width.clone());
        Numbering { starts: vec![self.long(0); widths.len()], widths, count: self.bind("points", count, out) }
    }

    pub fn number_fixed(&mut self, widths: &[i64]) -> Numbering {
        self.number_box(widths.iter().map(|&width| self.long(width)).collect(), &mut Vec::new())
    }

    /// The indices of the point of this number.
    pub fn coordinates(&mut self, numbering: &Numbering, number: Expr, out: &mut Block) -> Vec<Expr> {
        // A GPU divides 32 bits several times as fast as 64.
        let is_short = numbering.widths.len() > 1 && numbering.count.as_integer().is_some_and(|count| count < 1 << 32);
        let ty = if is_short { Element::UInt32 } else { Element::Long };
        let (mut rest, mut offsets) = (self.bind("number", number.cast(ty), out), Vec::new());
        for width in numbering.widths[1..].iter().rev() {
            let width = width.clone().at_least(1).cast(ty);
            offsets.push(self.bind("offset", rest.clone().binary(BinaryOp::Rem, width.clone()), out));
            rest = self.bind("rest", rest / width, out);
        }
        let offsets = [rest].into_iter().chain(offsets.into_iter().rev());
        numbering.starts.iter().zip(offsets).map(|(start, offset)| start.clone() + offset.cast(Element::Long)).collect()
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
