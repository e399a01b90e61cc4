//! The one traversal of the APT, as [`Visitor`] to read it and [`Rewriter`] to change it, and the walks built on them.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::*;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Read,
    Write,
    /// Read and written.
    Update,
}

macro_rules! traversal {
    ($name:ident, $operands:ident, $($mut:tt)?) => {
        /// Parts are met in the order in which they run. Override a method, and call its `walk_` twin to go deeper.
        pub trait $name {
            fn block(&mut self, block: &$($mut)? Block) {
                for stmt in block {
                    self.stmt(stmt);
                }
            }

            fn stmt(&mut self, stmt: &$($mut)? Stmt) {
                self.walk_stmt(stmt);
            }

            fn expr(&mut self, expr: &$($mut)? Expr) {
                self.walk_expr(expr);
            }

            fn place(&mut self, place: &$($mut)? Place, access: Access) {
                self.walk_place(place, access);
            }

            /// A use of a data element, which without `access` needs only its shape.
            fn data(&mut self, _data: &$($mut)? DataId, _access: Option<Access>) {}

            fn declare(&mut self, _data: &$($mut)? DataId) {}

            fn walk_place(&mut self, place: &$($mut)? Place, access: Access) {
                for subscript in &$($mut)? place.subscripts {
                    self.expr(subscript);
                }
                self.data(&$($mut)? place.data, Some(access));
            }

            fn walk_expr(&mut self, expr: &$($mut)? Expr) {
                match &$($mut)? expr.kind {
                    ExprKind::Load(place) => self.place(place, Access::Read),
                    ExprKind::Extent(array, _) => self.data(array, None),
                    _ => for operand in expr.$operands() {
                        self.expr(operand);
                    },
                }
            }

            fn argument(&mut self, argument: &$($mut)? Argument) {
                match argument {
                    Argument::Scalar(value) => self.expr(value),
                    Argument::Array(place) => self.place(place, Access::Read),
                    Argument::Mutable(place) => self.place(place, Access::Update),
                }
            }

            fn axis(&mut self, axis: &$($mut)? Axis) {
                self.expr(&$($mut)? axis.start);
                self.expr(&$($mut)? axis.end);
                self.declare(&$($mut)? axis.index);
            }

            fn data_file(&mut self, file: &$($mut)? DataFile) {
                self.expr(&$($mut)? file.path);
                for pick in &$($mut)? file.picks {
                    self.expr(pick);
                }
            }

            fn walk_stmt(&mut self, stmt: &$($mut)? Stmt) {
                match &$($mut)? stmt.kind {
                    StmtKind::Declare { data, init } => {
                        match init {
                            Init::Scalar(value) => self.expr(value),
                            Init::File(file) => self.data_file(file),
                            Init::Array { extents, fill } => for value in extents.into_iter().chain(fill) {
                                self.expr(value);
                            },
                            Init::Cells(cells) => for cell in cells {
                                self.expr(cell);
                            },
                        }
                        self.declare(data);
                    }
                    StmtKind::Assign { place, value } => {
                        self.expr(value);
                        self.place(place, Access::Write);
                    }
                    StmtKind::Combine(Combine { places, values, .. }) => {
                        for value in values {
                            self.expr(value);
                        }
                        for place in places {
                            self.place(place, Access::Update);
                        }
                    }
                    StmtKind::Copy { to, from } => {
                        self.place(from, Access::Read);
                        self.place(to, Access::Write);
                    }
                    StmtKind::Swap(first, second) => {
                        self.data(first, Some(Access::Update));
                        self.data(second, Some(Access::Update));
                    }
                    StmtKind::Call(Call { result, arguments, .. }) => {
                        for argument in arguments {
                            self.argument(argument);
                        }
                        if let Some(result) = result {
                            self.declare(result);
                        }
                    }
                    StmtKind::ParallelCall(call) => {
                        for bound in (&$($mut)? call.domain).into_iter().flatten() {
                            self.expr(bound);
                        }
                        for argument in &$($mut)? call.arguments {
                            self.argument(argument);
                        }
                        self.place(&$($mut)? call.target, Access::Update);
                    }
                    StmtKind::Branch(cases) => for BranchCase { condition, body } in cases {
                        if let Some(condition) = condition {
                            self.expr(condition);
                        }
                        self.block(body);
                    },
                    StmtKind::ForLoop { init, condition: Condition { calls, value }, update, body } => {
                        self.block(init);
                        self.block(calls);
                        self.expr(value);
                        self.block(body);
                        self.block(update);
                    }
                    StmtKind::ForEachLoop { counter, array, body } => {
                        self.place(array, Access::Read);
                        self.declare(counter);
                        self.block(body);
                    }
                    StmtKind::WhileLoop { condition: Condition { calls, value }, body } => {
                        self.block(calls);
                        self.expr(value);
                        self.block(body);
                    }
                    StmtKind::Break | StmtKind::Continue | StmtKind::Return(None) => {}
                    StmtKind::Return(Some(value)) => self.argument(value),
                    StmtKind::Print { file, items } => {
                        if let Some(file) = file {
                            self.expr(file);
                        }
                        for item in items {
                            self.argument(item);
                        }
                    }
                    StmtKind::Read { target, file } => {
                        self.data_file(file);
                        self.place(target, Access::Write);
                    }
                    StmtKind::Inlined(body) => self.block(body),
                    StmtKind::Nest(nest) => {
                        for axis in &$($mut)? nest.axes {
                            self.axis(axis);
                        }
                        self.block(&$($mut)? nest.body);
                    }
                    StmtKind::Sweep(sweep) => {
                        for bound in (&$($mut)? sweep.interior).into_iter().flatten() {
                            self.expr(bound);
                        }
                        self.axis(&$($mut)? sweep.time);
                        self.block(&$($mut)? sweep.stages);
                        for array in (&$($mut)? sweep.swaps).into_iter().flatten() {
                            self.data(array, Some(Access::Update));
                        }
                    }
                }
            }
        }
    };
}

traversal!(Visitor, operands,);
traversal!(Rewriter, operands_mut, mut);

/// Calls `action` on every statement, outer ones first.
pub fn each_stmt<'a>(block: &'a [Stmt], action: &mut impl FnMut(&'a Stmt)) {
    for stmt in block {
        action(stmt);
        stmt.blocks().into_iter().for_each(|inner| each_stmt(inner, action));
    }
}

/// Calls `action` on every statement, inner ones first.
pub fn each_stmt_mut(block: &mut [Stmt], action: &mut impl FnMut(&mut Stmt)) {
    for stmt in block {
        stmt.blocks_mut().into_iter().for_each(|inner| each_stmt_mut(inner, action));
        action(stmt);
    }
}

/// Calls `action` on `block` and every block in it, inner ones first.
pub fn each_block_mut(block: &mut Block, action: &mut impl FnMut(&mut Block)) {
    block.iter_mut().flat_map(Stmt::blocks_mut).for_each(|inner| each_block_mut(inner, action));
    action(block);
}

/// Replaces every statement, inner ones first, by what `action` appends to the block that it is given.
pub fn replace_stmts(block: &mut Block, action: &mut impl FnMut(Stmt, &mut Block)) {
    each_block_mut(block, &mut |block| std::mem::take(block).into_iter().for_each(|stmt| action(stmt, block)));
}

/// Calls a closure on every expression, inner ones first.
pub struct EachExpr<F>(pub F);

impl<F: FnMut(&Expr)> Visitor for EachExpr<F> {
    fn expr(&mut self, expr: &Expr) {
        Visitor::walk_expr(self, expr);
        self.0(expr);
    }
}

/// Changes every expression with a closure, inner ones first.
pub struct MapExpr<F>(pub F);

impl<F: FnMut(Expr) -> Expr> Rewriter for MapExpr<F> {
    fn expr(&mut self, expr: &mut Expr) {
        self.walk_expr(expr);
        *expr = self.0(expr.take());
    }
}

/// Calls a closure on every place.
pub struct EachPlace<F>(pub F);

impl<F: FnMut(&Place, Access)> Visitor for EachPlace<F> {
    fn place(&mut self, place: &Place, access: Access) {
        Visitor::walk_place(self, place, access);
        self.0(place, access);
    }
}

/// The number of statements and expressions.
pub fn size(block: &Block) -> usize {
    let mut nodes = 0;
    each_stmt(block, &mut |_| nodes += 1);
    EachExpr(|_: &Expr| nodes += 1).block(block);
    nodes
}

/// The variables and arrays that are written anywhere in `block`, other than by their declarations.
pub fn assigned(block: &[Stmt]) -> HashSet<DataId> {
    struct Assigned(HashSet<DataId>);
    impl Visitor for Assigned {
        fn data(&mut self, &data: &DataId, access: Option<Access>) {
            self.0.extend(matches!(access, Some(Access::Write | Access::Update)).then_some(data));
        }
    }
    let mut assigned = Assigned(HashSet::new());
    block.iter().for_each(|stmt| assigned.stmt(stmt));
    assigned.0
}

/// How often each data element is used.
#[derive(Default)]
pub struct Touches(HashMap<DataId, usize>);

impl Touches {
    pub fn of(stmts: &[Stmt]) -> Self {
        let mut touches = Self::default();
        stmts.iter().for_each(|stmt| touches.stmt(stmt));
        touches
    }

    pub fn count(&self, data: DataId) -> usize {
        self.0.get(&data).copied().unwrap_or(0)
    }

    pub fn set(&mut self, data: DataId, count: usize) {
        self.0.insert(data, count);
    }
}

impl Visitor for Touches {
    fn data(&mut self, &data: &DataId, _: Option<Access>) {
        *self.0.entry(data).or_default() += 1;
    }
}

pub fn can_fault(stmt: &Stmt) -> bool {
    let mut found = false;
    EachExpr(|expr: &Expr| found |= expr.is_check()).stmt(stmt);
    found
}

/// The data elements that some statements use and do not declare, and those that they declare.
#[derive(Clone, Debug, Default)]
pub struct Uses {
    pub read: BTreeSet<DataId>,
    pub written: BTreeSet<DataId>,
    /// Read, written, or only asked for an extent.
    pub all: BTreeSet<DataId>,
    pub declared: BTreeSet<DataId>,
}

impl Uses {
    pub fn of(stmts: &[Stmt]) -> Self {
        let mut uses = Self::default();
        stmts.iter().for_each(|stmt| uses.stmt(stmt));
        uses
    }

    pub fn of_stmt(stmt: &Stmt) -> Self {
        Self::of(std::slice::from_ref(stmt))
    }

    /// Of the body of `nest`, with its indices among what is declared.
    pub fn of_iteration(nest: &Nest) -> Self {
        let mut uses = Self { declared: nest.indices().into_iter().collect(), ..Self::default() };
        uses.block(&nest.body);
        uses
    }

    /// The arrays that are read or written.
    pub fn arrays(&self, data: &DataTable) -> impl Iterator<Item = DataId> {
        self.read.union(&self.written).copied().filter(|&own| data[own].is_array())
    }

    pub fn touches(&self, data: DataId) -> bool {
        self.read.contains(&data) || self.written.contains(&data)
    }

    /// Whether `expr` has one value throughout these statements, and can be evaluated before them with no harm.
    pub fn is_invariant(&self, expr: &Expr) -> bool {
        !expr.any(&|part| match &part.kind {
            ExprKind::Load(Place { data, subscripts }) => {
                !subscripts.is_empty() || self.declared.contains(data) || self.written.contains(data)
            }
            ExprKind::Extent(array, _) => self.declared.contains(array),
            ExprKind::Binary(BinaryOp::Div | BinaryOp::Rem, operands) => operands[1].as_const().is_none(),
            _ => part.is_pinned(),
        })
    }

    /// Whether these statements leave the bounds of `axis` alone.
    pub fn has_fixed_bounds(&self, axis: &Axis) -> bool {
        self.is_invariant(&axis.start) && self.is_invariant(&axis.end)
    }

    /// Whether `stmt` declares an array whose extents these statements leave alone.
    pub fn has_fixed_size(&self, stmt: &Stmt) -> bool {
        matches!(&stmt.kind, StmtKind::Declare { init: Init::Array { extents, .. }, .. } if extents.iter().all(|extent| self.is_invariant(extent)))
    }

    /// Whether `later` has to stay after these statements for the sake of the data.
    pub fn precedes(&self, later: &Uses) -> bool {
        self.written.iter().any(|&data| later.touches(data))
            || !self.read.is_disjoint(&later.written)
            || !self.declared.is_disjoint(&later.all)
    }
}

impl Visitor for Uses {
    fn data(&mut self, &data: &DataId, access: Option<Access>) {
        if !self.declared.contains(&data) {
            self.all.insert(data);
            if matches!(access, Some(Access::Read | Access::Update)) {
                self.read.insert(data);
            }
            if matches!(access, Some(Access::Write | Access::Update)) {
                self.written.insert(data);
            }
        }
    }

    fn declare(&mut self, &data: &DataId) {
        self.declared.insert(data);
    }
}

/// Puts places and values in the stead of data elements. Given the table, it also makes each declaration a new
/// element, so that the result can stand beside the original.
#[derive(Default)]
pub struct Substitution<'a> {
    pub places: HashMap<DataId, Place>,
    pub values: HashMap<DataId, Expr>,
    pub table: Option<&'a mut DataTable>,
}

impl<'a> Substitution<'a> {
    pub fn renewing(table: &'a mut DataTable) -> Self {
        Self { table: Some(table), ..Self::default() }
    }

    pub fn renaming(from: DataId, to: impl Into<Place>) -> Self {
        Self { places: HashMap::from([(from, to.into())]), ..Self::default() }
    }

    pub fn copy_of(&mut self, block: &[Stmt]) -> Block {
        let mut copy = block.to_vec();
        Rewriter::block(self, &mut copy);
        copy
    }
}

impl Rewriter for Substitution<'_> {
    fn stmt(&mut self, stmt: &mut Stmt) {
        if let StmtKind::Nest(nest) = &mut stmt.kind {
            nest.overwritten.iter_mut().for_each(|array| self.data(array, None));
        }
        self.walk_stmt(stmt);
    }

    fn expr(&mut self, expr: &mut Expr) {
        if let Some(value) = expr.as_variable().and_then(|variable| self.values.get(&variable)) {
            *expr = Expr { span: if value.is_check() { value.span } else { expr.span }, ..value.clone() };
            return;
        }
        if let ExprKind::Extent(array, dimension) = &mut expr.kind {
            *dimension += self.places.get(array).map_or(0, |place| place.subscripts.len());
        }
        self.walk_expr(expr);
    }

    fn place(&mut self, place: &mut Place, access: Access) {
        let prefix = self.places.get(&place.data).map(|prefix| prefix.subscripts.clone());
        self.walk_place(place, access);
        place.subscripts.splice(0..0, prefix.into_iter().flatten());
    }

    fn data(&mut self, data: &mut DataId, _: Option<Access>) {
        *data = self.places.get(data).map_or(*data, |place| place.data);
    }

    fn declare(&mut self, data: &mut DataId) {
        if let Some(table) = &mut self.table {
            let original = std::mem::replace(data, table.duplicate(*data));
            self.places.insert(original, (*data).into());
        }
    }
}
