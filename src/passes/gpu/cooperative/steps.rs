//! Brings the host's statements in a loop into the form that [`Launch::Cooperative`] asks for. What is the same in all
//! rounds goes before the loop, and whatever writes an array becomes a launch.

use std::collections::{BTreeMap, HashSet};

use super::bounds::Bounds;
use super::*;
use crate::analysis::transfers;
use crate::passes::copies::have_one_shape;
use crate::passes::gpu::rows::likely_points;
use crate::passes::gpu::{locals, sharing};

/// One thread of a GPU takes so many rounds of a loop in about the time that the host would wait for it.
const MOST_ROUNDS_IN_ORDER: i64 = 1 << 13;
/// A launch whose size changes from round to round gets a block for so many cells.
const CELLS_IN_BLOCK: i64 = 1 << 10;

/// All expressions can be evaluated after the `scalars`.
pub struct Steps {
    pub scalars: Block,
    pub arrays: Block,
    /// The most cells that a launch uses of one array.
    pub largest: Expr,
    /// How many are of use.
    pub blocks: Expr,
    /// Whether little runs in order.
    pub are_parallel: Expr,
}

/// The conditions around a statement.
#[derive(Clone)]
struct Path {
    /// Those that are the same in all rounds.
    fixed: Expr,
    has_others: bool,
}

struct Converter<'a, 'b, 'u> {
    b: &'a mut Builder<'b, 'u>,
    bounds: Bounds,
    assigned: HashSet<DataId>,
    /// What the loop assigns, and what it still declares.
    varying: HashSet<DataId>,
    /// Arrays that have become parts of larger ones, with the variables that hold their extents.
    enlarged: BTreeMap<DataId, (DataId, Vec<Expr>)>,
    scalars: Block,
    arrays: Block,
    largest: Vec<Expr>,
    blocks: Vec<Expr>,
    rounds_in_order: Vec<Expr>,
}

impl Steps {
    pub(super) fn of(mut whole: Loop, bounds: Bounds, b: &mut Builder) -> Result<(Loop, Self), Refusal> {
        let (indices, blocks) = match &mut whole {
            Loop::Counted(nest) => (nest.indices(), vec![&mut nest.body]),
            Loop::Open { body, update } => (Vec::new(), vec![body, update]),
        };
        let assigned: HashSet<_> = blocks.iter().flat_map(|block| visit::assigned(block)).collect();
        let varying = assigned.iter().copied().filter(|&own| !b.unit.data[own].is_array()).chain(indices).collect();
        let path = Path { fixed: b.all([]), has_others: false };
        let (enlarged, scalars, arrays, largest, rounds_in_order) = Default::default();
        let mut own = Converter {
            b,
            bounds,
            assigned,
            varying,
            enlarged,
            scalars,
            arrays,
            largest,
            blocks: Vec::new(),
            rounds_in_order,
        };
        let mut converted = Vec::new();
        for block in blocks {
            *block = own.block(std::mem::take(block), &path)?;
            converted.push(block);
        }
        let is_swapped = |stmt: &Stmt| matches!(&stmt.kind, StmtKind::Swap(a, b) if own.enlarged.contains_key(a) || own.enlarged.contains_key(b));
        if converted[1..]
            .iter()
            .flat_map(|update| update.iter())
            .any(|stmt| stmt.any(&|own| matches!(own.kind, StmtKind::Swap(..))))
        {
            return Err(None);
        }
        for block in converted {
            let by_cells = own.enlarged.keys().all(|&array| locals::is_used_by_cells(array, block, own.b.unit.data));
            if !by_cells || block.iter().any(|stmt| stmt.any(&is_swapped)) {
                return Err(Some("the sizes of its arrays change from round to round"));
            }
            for (&array, (larger, extents)) in &own.enlarged {
                locals::with_extents(array, extents, block);
                Substitution::renaming(array, *larger).block(block);
            }
        }
        let Converter { b, mut scalars, arrays, largest, blocks, rounds_in_order, .. } = own;
        let [largest, blocks, rounds] = [largest, blocks, rounds_in_order]
            .map(|all| all.into_iter().fold(b.long(0), |most, own| b.bind("most", most.max(own), &mut scalars)));
        let are_parallel = up_to(rounds, b.long(MOST_ROUNDS_IN_ORDER));
        Ok((whole, Self { scalars, arrays, largest, blocks, are_parallel }))
    }
}

impl Converter<'_, '_, '_> {
    /// Whether `expr` is the same in all rounds, and can be evaluated before them with no harm.
    fn is_fixed(&self, expr: &Expr) -> bool {
        let is_positive = |own: &Expr| own.as_integer().is_some_and(|own| own > 0);
        let is_not_zero = |own: &Expr| {
            is_positive(own)
                || matches!(&own.kind, ExprKind::Binary(BinaryOp::Max, parts) if parts.iter().any(is_positive))
        };
        !expr.any(&|part| match &part.kind {
            ExprKind::Load(place) => place.whole().is_none_or(|own| self.varying.contains(&own)),
            ExprKind::Extent(array, _) => self.varying.contains(array),
            ExprKind::Binary(BinaryOp::Div | BinaryOp::Rem, operands) => {
                part.ty.is_integer() && !is_not_zero(&operands[1])
            }
            _ => part.is_pinned(),
        })
    }

    fn if_reached(&self, value: Expr, path: &Path) -> Expr {
        path.fixed.clone().select(value, self.b.long(0))
    }

    fn block(&mut self, block: Block, path: &Path) -> Result<Block, Refusal> {
        let mut out = Vec::new();
        block.into_iter().try_for_each(|stmt| self.stmt(stmt, path, &mut out)).map(|()| out)
    }

    fn stmt(&mut self, mut stmt: Stmt, path: &Path, out: &mut Block) -> Result<(), Refusal> {
        let (span, mut replacement) = (stmt.span, Vec::new());
        let stores = |place: &Place| !place.subscripts.is_empty();
        match stmt.kind {
            _ if stmt.as_launch().is_some() => {
                self.note_launch(&stmt, path);
                out.push(stmt);
            }
            StmtKind::Declare { data, init: Init::Scalar(ref value) }
                if !self.assigned.contains(&data) && self.is_fixed(value) =>
            {
                self.scalars.push(stmt)
            }
            StmtKind::Declare { data, init: Init::Scalar(_) } => {
                self.varying.insert(data);
                out.push(stmt);
            }
            StmtKind::Declare { data, init } => replacement = self.array(data, init, path, out)?,
            StmtKind::Copy { ref to, ref from }
                if have_one_shape(to, from, self.b.unit) && !visit::can_fault(&stmt) =>
            {
                let copy = self.b.unit.data.copy_as_nest(to, from, span);
                self.quietly(|b| b.lower(copy, &mut replacement));
            }
            StmtKind::Copy { .. } => return Err(Some("it copies between arrays whose shapes may differ")),
            StmtKind::Assign { ref place, .. } if stores(place) => replacement.push(self.by_one_block(vec![stmt])),
            StmtKind::Combine(ref own) if stores(&own.places[0]) => replacement.push(self.by_one_block(vec![stmt])),
            _ if stmt.repeats() && !has_launch(&stmt) => replacement = self.in_order(stmt, path)?,
            _ => {
                self.inside(&mut stmt, path)?;
                out.push(stmt);
            }
        }
        self.assigned.extend(visit::assigned(&replacement));
        out.extend(self.block(replacement, path)?);
        Ok(())
    }

    /// Converts the blocks of a branch or of a loop around launches.
    fn inside(&mut self, stmt: &mut Stmt, path: &Path) -> Result<(), Refusal> {
        let mut path = path.clone();
        match &mut stmt.kind {
            StmtKind::Branch(cases) => {
                for BranchCase { condition, body } in cases {
                    let mut own = path.clone();
                    match condition.clone().filter(|condition| self.is_fixed(condition)) {
                        Some(condition) => {
                            own.fixed = self.b.bind(
                                "is_reached",
                                self.b.all([path.fixed.clone(), condition.clone()]),
                                &mut self.scalars,
                            );
                            path.fixed = self.b.all([path.fixed, condition.unary(UnaryOp::Not)]);
                        }
                        None => [own.has_others, path.has_others] = [path.has_others || condition.is_some(); 2],
                    }
                    *body = match self.block(std::mem::take(body), &own) {
                        // The host then runs the loop for the sizes that lead here.
                        Err(_) if !own.has_others && own.fixed.as_const().is_none() => {
                            self.rounds_in_order.push(self.if_reached(self.b.long(i64::MAX), &own));
                            Vec::new()
                        }
                        converted => converted?,
                    };
                }
                return Ok(());
            }
            StmtKind::Nest(nest) => {
                nest.order = if nest.axes.len() == 1 { Order::Loop } else { Order::Sequential(Obstacle::Fold) };
                self.varying.extend(nest.indices());
            }
            // Nothing could interrupt it.
            StmtKind::WhileLoop { .. } => return Err(None),
            StmtKind::ForLoop { condition, .. }
                if !condition.calls.is_empty() || condition.value.reads(&|own| self.b.unit.data[own].is_array()) =>
            {
                return Err(None);
            }
            _ => {}
        }
        for block in stmt.blocks_mut() {
            *block = self.block(std::mem::take(block), &path)?;
        }
        Ok(())
    }

    /// Without a word in `explain` about the patterns of the loop.
    fn quietly<T>(&mut self, build: impl FnOnce(&mut Builder) -> T) -> T {
        let Builder { unit, span, .. } = &mut *self.b;
        build(&mut Builder { unit, facts: &mut Facts::unguarded(), span: *span, origins: Vec::new() })
    }

    fn by_one_block(&mut self, mut body: Block) -> Stmt {
        sharing::make_plain(&mut body, self.b.unit.data, |_| true);
        self.quietly(|b| b.launch(b.long(1), WARP, |_, _| body))
    }

    fn note_launch(&mut self, stmt: &Stmt, path: &Path) {
        let (data, (nest, _)) = (&*self.b.unit.data, stmt.as_launch().expect("the caller has checked"));
        if nest.axes[0].end.as_integer() == Some(1) {
            return;
        }
        let mut cells = Vec::new();
        for (array, (part, _)) in transfers(stmt, data) {
            let own =
                Some(data.cells(&part, stmt.span)).filter(|own| !self.varying.contains(&array) && self.is_fixed(own));
            cells.extend(own.filter(|own| !cells.contains(own)));
        }
        let cells = cells.into_iter().reduce(Expr::max).unwrap_or(self.b.long(0));
        let blocks = Some(nest.axes[0].end.clone()).filter(|own| self.is_fixed(own));
        self.blocks.push(self.if_reached(blocks.unwrap_or(cells.clone().pieces(CELLS_IN_BLOCK)), path));
        self.largest.push(self.if_reached(cells, path));
    }

    /// Declares the array before the loop. Gives what sets its cells, and `out` gets the checks of its extents.
    fn array(&mut self, array: DataId, init: Init, path: &Path, out: &mut Block) -> Result<Block, Refusal> {
        let (span, Data { name, element, shape, .. }) = (self.b.span, self.b.unit.data[array].clone());
        self.varying.insert(array);
        let (extents, fill) = match init {
            Init::Array { extents, fill } => (extents, fill),
            Init::Cells(cells) => {
                let sizes = Vec::from_iter(shape.iter().flatten().copied());
                let init = Init::Array { extents: sizes.iter().map(|&own| self.b.long(own)).collect(), fill: None };
                self.arrays.push(Stmt::new(StmtKind::Declare { data: array, init }, span));
                let numbering = self.b.number_fixed(&sizes);
                let store = |(number, value)| {
                    Stmt::assign(
                        Place::from(array).at(self.b.coordinates(
                            &numbering,
                            Expr::long(number, span),
                            &mut Vec::new(),
                        )),
                        value,
                    )
                };
                let stores = (0..).zip(cells).map(store).collect();
                return Ok(vec![self.by_one_block(stores)]);
            }
            Init::Scalar(_) | Init::File(_) => unreachable!("the caller has checked"),
        };
        let bounds = self.bounds.get(&array).cloned();
        let is_fixed = extents.iter().all(|own| self.is_fixed(own.unchecked()));
        let room = |extent: &Expr| match extent.as_const() {
            Some(_) => extent.clone(),
            None => self.if_reached(extent.unchecked().clone().cast(Element::Long).at_least(0), path),
        };
        // An array that the program never gets to must not use up the memory.
        let is_modest = self.b.unit.data[array]
            .bytes()
            .map_or(!path.has_others || bounds.is_some(), |bytes| !path.has_others || bytes < 1 << 26);
        if is_fixed && is_modest {
            let init = Init::Array { extents: extents.iter().map(room).collect(), fill: None };
            self.arrays.push(Stmt::new(StmtKind::Declare { data: array, init }, span));
            extents.into_iter().filter(Expr::can_fault).for_each(|check| _ = self.b.bind("extent", check, out));
        } else {
            let bounds =
                bounds.filter(|own| !is_fixed && own.iter().filter(|own| own.as_const().is_none()).count() <= 2);
            let bounds = bounds.ok_or("the sizes of its arrays change from round to round")?.iter().map(room).collect();
            let larger = self.b.array(&name, element, bounds, None, &mut self.arrays).data;
            let extents: Vec<_> = extents.into_iter().map(|extent| self.b.bind("extent", extent, out)).collect();
            self.enlarged.insert(array, (larger, extents));
        }
        let (Some(fill), mut filling) = (fill, Vec::new()) else { return Ok(Vec::new()) };
        let fill = self.b.bind("fill", fill, &mut filling);
        let store = |cell| Stmt::assign(Place::from(array).at(cell), fill);
        if shape.iter().all(|&extent| extent == Some(1)) {
            filling.push(store(vec![self.b.long(0); shape.len()]));
        } else {
            let each = self.b.unit.data.each_cell(&array.into(), Order::Independent, span, |_, cell| store(cell));
            self.quietly(|b| b.lower(each, &mut filling));
        }
        Ok(filling)
    }

    /// A loop without launches becomes one of a single block.
    fn in_order(&mut self, stmt: Stmt, path: &Path) -> Result<Block, Refusal> {
        let is_rare =
            stmt.as_nest().is_some_and(|nest| matches!(nest.order, Order::Sequential(_)) && nest.origins.is_empty());
        let inside = Uses::of_stmt(&stmt);
        let is_whole = |own: &Stmt| matches!(own.kind, StmtKind::Swap(..));
        let rounds = if is_rare { Some(self.b.long(0)) } else { self.rounds(&stmt, &inside) };
        let fits = locals::total_bytes(std::slice::from_ref(&stmt), self.b.unit.data)
            .is_some_and(|bytes| bytes <= locals::STACK_BYTES);
        let rounds = rounds
            .filter(|_| fits && !stmt.jumps_out() && !stmt.any(&is_whole))
            .ok_or("it has work that runs in order, and may be long")?;
        self.rounds_in_order.push(self.if_reached(rounds, path));

        let has_arrays = inside.written.iter().chain(&inside.declared).any(|&own| self.b.unit.data[own].is_array());
        let mut out = Vec::new();
        let (mut body, results) = self.b.with_own_scalars(stmt, &mut out);
        if has_arrays {
            sharing::make_plain(&mut body, self.b.unit.data, |_| true);
            body = vec![self.b.among(Team::Thread, self.b.long(1), |_, _| body)];
        } else {
            self.b.stage_loops(&mut body);
        }
        out.push(self.by_one_block(body));
        Ok([out, results].concat())
    }

    /// A guess at how often the innermost statement of `stmt` runs, which has `inside`.
    fn rounds(&self, stmt: &Stmt, inside: &Uses) -> Option<Expr> {
        let mut inner = stmt.blocks().into_iter().flatten().map(|own| self.rounds(own, inside));
        let inner = inner.try_fold(self.b.long(1), |most, own| Some(most.max(own?)))?;
        if !stmt.repeats() {
            return Some(inner);
        }
        let own =
            likely_points(stmt.as_nest()?, &|own| self.is_fixed(own) && inside.is_invariant(own), self.b.unit.data)?;
        Some(own.at_most(1 << 30) * inner.at_most(1 << 30))
    }
}
