//! The APT as a labelled tree.

mod branch;
mod parallel_call;

use std::cell::RefCell;
use std::collections::HashMap;
use std::hash::Hash;

use super::*;
use crate::tree::{Detail, Tree};

/// Shows parts of a program. Data elements that share a name are told apart as `x`, `x.1`, in order of appearance.
struct Printer<'a> {
    program: &'a Program,
    data: RefCell<Namesakes<'a, DataId>>,
    functions: RefCell<Namesakes<'a, FunctionId>>,
}

struct Namesakes<'a, Id> {
    counts: HashMap<&'a str, usize>,
    numbers: HashMap<Id, usize>,
    in_order: Vec<Id>,
}

impl<'a, Id: Copy + Eq + Hash> Namesakes<'a, Id> {
    fn new() -> RefCell<Self> {
        RefCell::new(Self { counts: HashMap::new(), numbers: HashMap::new(), in_order: Vec::new() })
    }

    fn distinct_name(&mut self, id: Id, name: &'a str) -> String {
        let number = *self.numbers.entry(id).or_insert_with(|| {
            self.in_order.push(id);
            *self.counts.entry(name).and_modify(|count| *count += 1).or_default()
        });
        if number == 0 { name.to_owned() } else { format!("{name}.{number}") }
    }
}

pub fn to_tree(program: &Program) -> Tree {
    let printer = Printer::new(program);
    let functions: Vec<_> = program.function_ids().map(|id| printer.function(id)).collect();
    let seen = printer.data.borrow().in_order.clone();
    let table = seen.into_iter().map(|id| {
        let data = &program.data[id];
        let shape = if data.is_array() { format!(" {}", show_shape(&data.shape)) } else { String::new() };
        Tree::new("Data", format!("{}: {}{shape}", printer.name(id), data.element), data.span)
    });
    Tree::new("Program", "", None).with(functions).with([Tree::new("DataTable", "", None).with(table)])
}

impl Program {
    /// An expression much as a user would write it.
    pub fn show(&self, expr: &Expr) -> String {
        Printer::new(self).expr(expr)
    }
}

fn list<T>(items: impl IntoIterator<Item = T>, show: impl FnMut(T) -> String) -> String {
    items.into_iter().map(show).collect::<Vec<_>>().join(", ")
}

impl<'a> Printer<'a> {
    fn new(program: &'a Program) -> Self {
        Self { program, data: Namesakes::new(), functions: Namesakes::new() }
    }

    fn name(&self, data: DataId) -> String {
        self.data.borrow_mut().distinct_name(data, &self.program.data[data].name)
    }

    fn function_name(&self, id: FunctionId) -> String {
        self.functions.borrow_mut().distinct_name(id, &self.program[id].name)
    }

    fn function(&self, id: FunctionId) -> Tree {
        let function = &self.program[id];
        let mut label = format!("{}({})", self.function_name(id), list(&function.parameters, |&data| self.name(data)));
        if let Some(result) = function.result {
            label += &format!(" -> {}", self.name(result));
        }
        if !function.indices.is_empty() {
            label += &format!(" over {}", list(&function.indices, |&index| self.name(index)));
        }
        Tree::new(function.kind.node_name(), label, function.span).with(self.block(&function.body))
    }

    /// Runs of statements without calls or control flow are grouped.
    fn block(&self, block: &[Stmt]) -> Vec<Tree> {
        use StmtKind::*;
        let is_simple = |stmt: &Stmt| {
            matches!(
                stmt.kind,
                Declare { .. } | Assign { .. } | Copy { .. } | Combine(_) | Swap(..) | Print { .. } | Read { .. }
            )
        };
        let (mut trees, mut rest) = (Vec::new(), block);
        while let Some(first) = rest.first() {
            let joins = |&at: &usize| is_simple(&rest[at]) && branch::long_chain(&rest[at..]).is_none();
            let (tree, length) = match (branch::long_chain(rest), (0..rest.len()).take_while(joins).count()) {
                (Some(chain), _) => (self.branch(chain), chain.len()),
                (None, 0) => (self.stmt(first), 1),
                (None, length) => {
                    let run = rest[..length].iter().map(|stmt| self.stmt(stmt));
                    (Tree::new("SimpleExpressionBlock", "", first.span).with(run), length)
                }
            };
            trees.push(tree);
            rest = &rest[length..];
        }
        trees
    }

    fn stmt(&self, stmt: &Stmt) -> Tree {
        let node = |kind, label: String| Tree::new(kind, label, stmt.span);
        let part = |kind, block: &Block| Tree::new(kind, "", None).with(self.block(block));
        let condition = |condition: &Condition| {
            let calls = self.block(&condition.calls);
            Tree::new("Condition", self.expr(&condition.value), condition.value.span).with(calls)
        };
        match &stmt.kind {
            StmtKind::Declare { data, init } => node("Declare", format!("{} = {}", self.name(*data), self.init(init))),
            StmtKind::Assign { place, value } => {
                node("Assign", format!("{} = {}", self.place(place), self.expr(value)))
            }
            StmtKind::Combine(combine) => node("Combine", self.combine(combine)),
            StmtKind::Copy { to, from } => node("Copy", format!("{} = {}", self.place(to), self.place(from))),
            StmtKind::Swap(first, second) => node("Swap", list([first, second], |&array| self.name(array))),
            StmtKind::Call(call) => self.call(call, stmt.span),
            StmtKind::ParallelCall(call) => self.parallel_call(call, stmt.span),
            StmtKind::Branch(_) => self.branch(std::slice::from_ref(stmt)),
            StmtKind::ForLoop { init, condition: test, update, body } => node("ForLoop", String::new()).with([
                part("Init", init),
                condition(test),
                part("Update", update),
                part("Body", body),
            ]),
            StmtKind::ForEachLoop { counter, array, body } => {
                node("ForEachLoop", format!("{} over {}", self.name(*counter), self.place(array)))
                    .with(self.block(body))
            }
            StmtKind::WhileLoop { condition: test, body } => {
                node("WhileLoop", String::new()).with([condition(test), part("Body", body)])
            }
            StmtKind::Break => node("Break", String::new()),
            StmtKind::Continue => node("Continue", String::new()),
            StmtKind::Return(value) => node("Return", self.arguments(value.as_slice())),
            StmtKind::Print { file: None, items } => node("Print", self.arguments(items)),
            StmtKind::Print { file: Some(file), items } => {
                node("Write", format!("{}: {}", self.expr(file), self.arguments(items)))
            }
            StmtKind::Read { target, file } => {
                node("Read", format!("{} = {}", self.place(target), self.data_file(file)))
            }
            StmtKind::Inlined(body) => node("Inlined", String::new()).with(self.block(body)),
            StmtKind::Nest(nest) if self.program.stage == Stage::Patterns => {
                let (kind, axes) =
                    (nest.origins.first().map(|origin| origin.kind), list(&nest.axes, |axis| self.axis(axis)));
                let label = if kind.is_some() { format!("{} over {axes}", nest.name()) } else { axes };
                node(kind.map_or("RangeLoop", FunctionKind::node_name), label).with(self.block(&nest.body))
            }
            StmtKind::Nest(nest) => node("Nest", self.nest(nest)).with(self.block(&nest.body)),
            StmtKind::Sweep(sweep) => {
                let swaps = sweep.swaps.iter().map(|pair| Stmt::new(StmtKind::Swap(pair[0], pair[1]), stmt.span));
                let reach = sweep.reach.iter().map(|reach| reach.map_or("any".to_owned(), |reach| reach.to_string()));
                let reach = reach.collect::<Vec<_>>().join(", ");
                let ends = if sweep.interior.is_some() { ", ends joined" } else { "" };
                node("Sweep", format!("{}, reach [{reach}]{ends}", self.axis(&sweep.time)))
                    .with(self.block(&sweep.stages))
                    .with(swaps.map(|swap| self.stmt(&swap)))
            }
        }
    }

    fn call(&self, Call { result, callee, arguments }: &Call, span: Span) -> Tree {
        let result = result.map_or(String::new(), |result| self.name(result));
        let (name, arguments) = match callee {
            Callee::Function(function) => (self.function_name(*function), self.arguments(arguments)),
            Callee::Service(service) => (format!("{service:?}"), self.arguments(arguments)),
        };
        if matches!(callee, Callee::Function(function) if self.program[*function].kind == FunctionKind::Recursion) {
            let assignment = Tree::new("Assign", format!("{result} = {name}({arguments})"), span);
            return Tree::new("ParallelCall", name, span).detail(Detail::AdditionalArgumentCount(0)).with([assignment]);
        }
        Tree::new("ComplexExpression", result, span).with([Tree::new("Call", format!("{name}({arguments})"), span)])
    }

    fn combine(&self, combine: &Combine) -> String {
        let (places, values) =
            (list(&combine.places, |own| self.place(own)), list(&combine.values, |own| self.expr(own)));
        match (combine.combiner.as_operation(), combine.combiner.comparison()) {
            (Some(op), _) => format!("{places} {}= {values}", op.symbol()),
            (_, comparison) => format!("({places}) select{}= ({values})", comparison.map_or("", BinaryOp::symbol)),
        }
    }

    fn nest(&self, nest: &Nest) -> String {
        let mut label = format!("{:?} {}", nest.order, list(&nest.axes, |axis| self.axis(axis)));
        if !nest.origins.is_empty() {
            label += &format!(" ({})", nest.name());
        }
        match nest.schedule.threads {
            Threads::One => {}
            Threads::ByWork | Threads::ByPoint => label += " threads",
            Threads::Grid(Grid { threads, kind }) => {
                let kind = match kind {
                    Launch::Plain | Launch::FollowsData => "",
                    Launch::Chained => " chained",
                    Launch::Cooperative => " cooperating",
                };
                label += &format!("{kind} blocks of {threads}");
            }
            Threads::Among(member) => label += &format!(" one for each {member:?}"),
        }
        if nest.schedule.lanes > 0 {
            label += " vector";
        }
        label.extend(nest.plan.as_ref().map(|plan| format!(" [{plan}]")));
        label
    }

    fn axis(&self, axis: &Axis) -> String {
        format!("{} in {}..{}", self.name(axis.index), self.operand(&axis.start), self.operand(&axis.end))
    }

    fn init(&self, init: &Init) -> String {
        match init {
            Init::Scalar(value) => self.expr(value),
            Init::Array { extents, fill } => {
                let fill = fill.as_ref().map_or("unset".to_owned(), |fill| self.expr(fill));
                format!("array [{}] of {fill}", self.exprs(extents))
            }
            Init::Cells(cells) => format!("[{}]", self.exprs(cells)),
            Init::File(file) => format!("read({})", self.data_file(file)),
        }
    }

    fn data_file(&self, DataFile { path, picks }: &DataFile) -> String {
        picks.iter().fold(self.expr(path), |text, pick| text + ", " + &self.expr(pick))
    }

    fn arguments(&self, arguments: &[Argument]) -> String {
        list(arguments, |argument| match argument {
            Argument::Scalar(value) => self.expr(value),
            Argument::Array(place) => self.place(place),
            Argument::Mutable(place) => format!("mutable {}", self.place(place)),
        })
    }

    fn place(&self, place: &Place) -> String {
        place.subscripts.iter().fold(self.name(place.data), |text, index| format!("{text}[{}]", self.expr(index)))
    }

    fn exprs(&self, exprs: &[Expr]) -> String {
        list(exprs, |expr| self.expr(expr))
    }

    fn operand(&self, expr: &Expr) -> String {
        match expr.kind {
            ExprKind::Binary(BinaryOp::Min | BinaryOp::Max, _) => self.expr(expr),
            ExprKind::Binary(..) | ExprKind::Select(_) => format!("({})", self.expr(expr)),
            _ => self.expr(expr),
        }
    }

    fn expr(&self, expr: &Expr) -> String {
        let call = |name: String| format!("{}({})", name.to_lowercase(), self.exprs(expr.operands()));
        let operand = |position: usize| self.operand(&expr.operands()[position]);
        match &expr.kind {
            &ExprKind::Const(bits) => match expr.ty {
                Element::String => format!("{:?}", self.program.strings.get(bits)),
                Element::Bool => (bits != 0).to_string(),
                Element::Float => format!("{:?}f", f32::from_bits(bits as u32)),
                Element::Double => format!("{:?}", f64::from_bits(bits)),
                ty => value::to_integer(ty, bits).to_string(),
            },
            ExprKind::Load(place) => self.place(place),
            ExprKind::Alignment(Alignment::Offset, cell) => format!("misalignment({})", self.expr(cell)),
            ExprKind::Alignment(Alignment::Known(bytes), subscript) => {
                format!("aligned{bytes}({})", self.expr(subscript))
            }
            ExprKind::IsOnGpu => "is_on_gpu".to_owned(),
            ExprKind::Extent(array, dimension) => format!("#{}{}", self.name(*array), "[0]".repeat(*dimension)),
            ExprKind::Cast(inner) | ExprKind::Narrow(inner) => format!("{}({})", expr.ty, self.expr(inner)),
            ExprKind::Guarded(_) => call("guarded".to_owned()),
            ExprKind::Unary(op, _) => call(format!("{op:?}")),
            ExprKind::Binary(op @ (BinaryOp::Min | BinaryOp::Max), _) => call(op.symbol().to_owned()),
            ExprKind::Binary(op, _) => format!("{} {} {}", operand(0), op.symbol(), operand(1)),
            ExprKind::Select(_) => format!("{} ? {} : {}", operand(0), operand(1), operand(2)),
            ExprKind::Maths(function, _) => call(format!("{function:?}")),
            ExprKind::Check(check, _) => call(format!("check_{check:?}")),
        }
    }
}
