//! What the ranks of a job would exchange. This walks the final tree as a run would, with the scalars that can be known
//! and without any cells, and has the runtime's own planner make the plans.

mod plans;

use std::collections::HashMap;

use aptc_ranks::{Job, Planner};
use aptc_runtime::abi::Settings;
use aptc_runtime::host::Host;

use self::plans::Notes;
use crate::apt::visit::{MapExpr, Rewriter as _, assigned};
use crate::apt::*;

/// Stands in for an argument that is not given, or an extent that only the run knows.
const ASSUMED: i64 = 1024;
/// By its third round, a loop exchanges what it will go on to.
const ROUNDS: usize = 3;
/// A loop that only computes scalars may decide a size, as that of a tile.
const SCALAR_ROUNDS: usize = 64;
const MOST_OPEN_CALLS: usize = 16;
const MOST_STATEMENTS: usize = 1 << 18;

#[derive(Clone)]
struct Array {
    /// Made up, and 0 if it is never split.
    address: usize,
    shape: Vec<i64>,
}

#[derive(Clone)]
enum Value {
    Scalar(u64),
    Array(Array),
}

enum Flow {
    Next,
    Break,
    Continue,
    Return(Option<Value>),
}

struct DryRun<'a> {
    program: &'a Program,
    /// For each function, whether it leads to anything that the ranks do together.
    matters: Vec<bool>,
    host: Host,
    planner: Planner,
    /// What is missing is not known.
    values: HashMap<DataId, Value>,
    next_address: usize,
    open_calls: usize,
    statements: usize,
    notes: Notes,
}

/// Gives the remarks, and whether a size had to be assumed.
pub fn remarks(program: &Program, ranks: usize, arguments: Vec<String>) -> (Vec<Remark>, Option<i64>) {
    let (Some(main), Some(distribution)) = (program.main, &program.distribution) else { return Default::default() };
    let literals: Vec<_> = program.strings.iter().map(str::to_owned).collect();
    let mut run = DryRun {
        program,
        matters: CallGraph::new(program).reaches(program, |stmt| involves_ranks(stmt, program)),
        host: Host::for_program(&literals, false, Settings { arguments, ..Settings::default() }),
        planner: Planner::new(Job { rank: 0, ranks, columns: 0, splits_all: distribution.splits_all }),
        values: HashMap::new(),
        next_address: 1,
        open_calls: 0,
        statements: 0,
        notes: Notes::default(),
    };
    run.block(&program[main].body);
    (run.notes.remarks, run.notes.has_assumed.then_some(ASSUMED))
}

fn involves_ranks(stmt: &Stmt, program: &Program) -> bool {
    match stmt.kind {
        StmtKind::Call(Call { callee: Callee::Service(service), .. }) => service != Service::Threads,
        StmtKind::Declare { data, .. } => program.layouts.contains_key(&data),
        _ => stmt.needs_host() || matches!(stmt.kind, StmtKind::Swap(..) | StmtKind::Return(Some(Argument::Array(_)))),
    }
}

impl DryRun<'_> {
    fn scalar(&self, expr: &Expr) -> Option<u64> {
        let known = |own: Expr| {
            let bits = match (&own.kind, own.as_variable().and_then(|variable| self.values.get(&variable))) {
                (_, Some(&Value::Scalar(bits))) => Some(bits),
                (&ExprKind::Extent(array, dimension), _) => {
                    self.array(&array.into()).map(|own| own.shape[dimension] as u64)
                }
                (ExprKind::Guarded(inner), _) => inner.as_const(),
                _ => None,
            };
            bits.map(|bits| Expr::constant(own.ty, bits, own.span)).unwrap_or_else(|| own.refold())
        };
        let mut expr = expr.clone();
        MapExpr(known).expr(&mut expr);
        expr.as_const()
    }

    fn long(&self, expr: &Expr) -> Option<i64> {
        self.scalar(expr).map(|bits| bits as i64)
    }

    fn size(&mut self, known: Option<i64>) -> i64 {
        self.notes.has_assumed |= known.is_none();
        known.unwrap_or(ASSUMED).max(0)
    }

    /// A subscript that is not known counts as 0.
    fn array(&self, place: &Place) -> Option<Array> {
        let Value::Array(Array { address, shape }) = self.values.get(&place.data)? else { return None };
        let subscript = |own: usize| place.subscripts.get(own).and_then(|own| self.long(own)).unwrap_or(0);
        let step = |cell: i64, (own, &extent): (usize, &i64)| {
            cell.saturating_mul(extent) + subscript(own).min(extent - 1).max(0)
        };
        let offset = shape.iter().enumerate().fold(0, step) as usize * self.program.data[place.data].element.size();
        Some(Array {
            address: if *address == 0 { 0 } else { address + offset },
            shape: shape[place.subscripts.len()..].into(),
        })
    }

    fn argument(&self, argument: &Argument) -> Option<Value> {
        match argument {
            Argument::Scalar(value) => self.scalar(value).map(Value::Scalar),
            Argument::Array(place) | Argument::Mutable(place) => self.array(place).map(Value::Array),
        }
    }

    fn set(&mut self, data: DataId, value: Option<Value>) {
        match value {
            Some(value) => self.values.insert(data, value),
            None => self.values.remove(&data),
        };
    }

    fn forget(&mut self, stmt: &Stmt) {
        let scalars =
            assigned(std::slice::from_ref(stmt)).into_iter().filter(|&own| !self.program.data[own].is_array());
        scalars.for_each(|own| self.set(own, None));
    }

    fn matters(&self, stmt: &Stmt) -> bool {
        stmt.any(&|own| involves_ranks(own, self.program) || own.callee().is_some_and(|id| self.matters[id.0 as usize]))
    }

    fn block(&mut self, block: &Block) -> Flow {
        block.iter().map(|stmt| self.stmt(stmt)).find(|flow| !matches!(flow, Flow::Next)).unwrap_or(Flow::Next)
    }

    /// `goes_on` prepares each round, and says if there is one as far as that is known.
    fn repeat(
        &mut self,
        stmt: &Stmt,
        [body, update]: [&Block; 2],
        goes_on: impl Fn(&mut Self, usize) -> Option<bool>,
    ) -> Flow {
        let matters = self.matters(stmt);
        let is_short = !stmt.any(&|own| own.as_nest().is_some());
        let mut is_known = true;
        for round in 0..if matters { ROUNDS } else { SCALAR_ROUNDS * usize::from(is_short) } {
            match goes_on(self, round) {
                Some(false) if is_known => return Flow::Next,
                Some(false) => break,
                None if !matters => break,
                known => is_known &= known.is_some(),
            }
            match self.block(body) {
                Flow::Break if is_known => return Flow::Next,
                leaves @ Flow::Return(_) if is_known => return leaves,
                _ => drop(self.block(update)),
            }
        }
        self.forget(stmt);
        Flow::Next
    }

    fn test(&mut self, condition: &Condition) -> Option<bool> {
        self.block(&condition.calls);
        self.scalar(&condition.value).map(|bits| bits != 0)
    }

    /// Where the condition is not known, it goes through each case in turn.
    fn branch(&mut self, stmt: &Stmt, cases: &[BranchCase]) -> Flow {
        let mut is_known = true;
        for BranchCase { condition, body } in cases {
            match condition.as_ref().map_or(Some(1), |own| self.scalar(own)) {
                Some(0) => continue,
                Some(_) if is_known => return self.block(body),
                _ => is_known = false,
            }
            self.block(body);
            self.forget(stmt);
        }
        Flow::Next
    }

    fn stmt(&mut self, stmt: &Stmt) -> Flow {
        self.statements += 1;
        match &stmt.kind {
            _ if self.statements > MOST_STATEMENTS => return Flow::Return(None),
            StmtKind::Declare { data, init: Init::Scalar(value) } => {
                self.set(*data, self.scalar(value).map(Value::Scalar))
            }
            StmtKind::Assign { place, value } if place.whole().is_some() => {
                self.set(place.data, self.scalar(value).map(Value::Scalar))
            }
            StmtKind::Declare { data, init } => self.declare(*data, init, stmt),
            &StmtKind::Swap(first, second) => self.swap(first, second),
            StmtKind::Call(call) => self.call(call, stmt),
            StmtKind::Print { file, items } => self.print(file.as_ref(), items, stmt.span),
            StmtKind::Read { target, file } => self.read(target, file, stmt.span),
            StmtKind::Sweep(sweep) => self.sweep(sweep, stmt.span),
            StmtKind::Branch(cases) => return self.branch(stmt, cases),
            StmtKind::Inlined(body) => {
                self.block(body);
                if body.iter().any(Stmt::returns) {
                    self.forget(stmt);
                }
            }
            StmtKind::WhileLoop { condition, body } => {
                return self.repeat(stmt, [body, &Vec::new()], |own, _| own.test(condition));
            }
            StmtKind::ForLoop { init, condition, update, body } => {
                self.block(init);
                return self.repeat(stmt, [body, update], |own, _| own.test(condition));
            }
            StmtKind::Nest(nest) => {
                let bounds: Vec<_> =
                    nest.axes.iter().map(|axis| [&axis.start, &axis.end].map(|own| self.long(own))).collect();
                return self.repeat(stmt, [&nest.body, &Vec::new()], |own, round| {
                    let index =
                        |axis: usize| bounds[axis][0].map(|start| start + if axis == 0 { round as i64 } else { 0 });
                    for (position, axis) in nest.axes.iter().enumerate() {
                        own.set(axis.index, index(position).map(|own| Value::Scalar(own as u64)));
                    }
                    Some(index(0)? < bounds[0][1]?)
                });
            }
            StmtKind::Break => return Flow::Break,
            StmtKind::Continue => return Flow::Continue,
            StmtKind::Return(value) => return Flow::Return(value.as_ref().and_then(|own| self.argument(own))),
            _ => self.forget(stmt),
        }
        Flow::Next
    }

    fn swap(&mut self, first: DataId, second: DataId) {
        let [a, b] = [first, second].map(|own| self.values.remove(&own));
        self.set(first, b);
        self.set(second, a);
    }

    fn declare(&mut self, data: DataId, init: &Init, stmt: &Stmt) {
        let declared = &self.program.data[data];
        let extents: Vec<_> = match init {
            Init::Array { extents, .. } => extents.iter().map(|extent| self.long(extent)).collect(),
            Init::File(file) => self.shape_in(file, declared).unwrap_or_else(|| declared.shape.clone()),
            _ => declared.shape.clone(),
        };
        let mut array = Array { address: 0, shape: extents.into_iter().map(|extent| self.size(extent)).collect() };
        self.place(data, init, &mut array, stmt.span);
        self.set(data, Some(Value::Array(array)));
    }

    fn shape_in(&self, DataFile { path, picks }: &DataFile, declared: &Data) -> Option<Shape> {
        let picks = picks.iter().map(|pick| Some((pick.ty, self.scalar(pick)?))).collect::<Option<Vec<_>>>()?;
        let file = self.host.selection(self.scalar(path)?, picks);
        // Looking into a pipe would use it up.
        std::fs::metadata(&file.path).ok().filter(|own| own.is_file())?;
        let source = self.host.open(&file, declared.element, declared.shape.len()).ok()?;
        Some(source.shape().iter().map(|&extent| Some(extent as i64)).collect())
    }

    fn call(&mut self, call @ Call { result, callee, arguments }: &Call, stmt: &Stmt) {
        let value = match *callee {
            Callee::Service(Service::Share) => return self.share(Announcement::of(call), stmt.span),
            Callee::Service(service) => self.serve(service, call).map(Value::Scalar),
            Callee::Function(id)
                if self.open_calls < MOST_OPEN_CALLS && (self.open_calls == 0 || self.matters[id.0 as usize]) =>
            {
                let function = &self.program[id];
                let passed = function
                    .parameters
                    .iter()
                    .zip(arguments)
                    .filter_map(|(&own, given)| Some((own, self.argument(given)?)));
                let passed = passed.collect();
                let outer = std::mem::replace(&mut self.values, passed);
                self.open_calls += 1;
                let flow = self.block(&function.body);
                (self.values, self.open_calls) = (outer, self.open_calls - 1);
                if let Flow::Return(value) = flow { value } else { None }
            }
            Callee::Function(_) => None,
        };
        result.inspect(|&result| self.set(result, value));
    }

    fn serve(&mut self, service: Service, Call { result, arguments, .. }: &Call) -> Option<u64> {
        use Service::*;
        let (element, mut words) = (self.program.data.service_element(service, *result, arguments), [0; 3]);
        let given = words.iter_mut().zip(arguments).try_for_each(|(word, own)| {
            let Value::Scalar(bits) = self.argument(own)? else { return None };
            *word = bits;
            Some(())
        });
        match service {
            NextPart => Some(0),
            Threads | Ranks => Some(self.planner.job.ranks as u64),
            Parse if given.is_none() && element.is_integer() => Some(value::normalise(element, self.size(None) as u64)),
            ArgumentCount | Argument | ToString | Parse | Concatenate | CompareStrings => given
                .and_then(|()| self.host.serve(service, element, words).ok())
                .map(|bits| value::normalise(element, bits)),
            _ => None,
        }
    }
}
