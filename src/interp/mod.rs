//! A plain interpreter of the APT. What it gives is what a program means.
//!
//! It runs every pattern in row-major order on one thread. It also runs the nodes that passes introduce, so that a
//! fault in a pass can be told from one in a back end.

mod array;
mod checker;
mod expr;
mod observer;
mod pattern;
mod strings;

use std::cell::RefCell;

use aptc_runtime::abi::Settings;
use aptc_runtime::data::Selection;
use aptc_runtime::fault::Stop;
use aptc_runtime::host::{Host, Item};

use self::array::Array;
pub use self::checker::ScheduleChecker;
pub use self::observer::{Observer, Touch};
use crate::apt::visit::{Access, Visitor};
use crate::apt::*;
use crate::source::{Sources, Span};

/// What an array without a fill value holds, so that a pass that wrongly drops the value is found out.
const UNSET: u64 = 0x5b5b_5b5b_5b5b_5b5b;

#[derive(Clone)]
enum Slot {
    Scalar(u64),
    Array(Array),
}

enum Flow {
    Next,
    Break,
    Continue,
    Return(Option<Slot>),
}

/// Boxed, since every evaluation returns one.
type Outcome<T> = Result<T, Box<Stop>>;

/// Where each data element lives in the frame of its function.
struct Layout {
    positions: Vec<usize>,
    frame_sizes: Vec<usize>,
}

impl Visitor for Layout {
    fn declare(&mut self, data: &DataId) {
        let size = self.frame_sizes.last_mut().expect("a function is being laid out");
        self.positions[data.0 as usize] = *size;
        *size += 1;
    }
}

struct Interpreter<'a> {
    program: &'a Program,
    sources: &'a Sources,
    host: Host,
    layout: Layout,
    frame: Vec<Slot>,
    callers: Vec<Vec<Slot>>,
    observer: Option<RefCell<&'a mut dyn Observer>>,
}

/// Runs `main`, and gives the exit status.
pub fn run<'a>(
    program: &'a Program,
    main: FunctionId,
    sources: &'a Sources,
    settings: Settings,
    observer: Option<&'a mut dyn Observer>,
) -> i32 {
    let mut layout = Layout { positions: vec![0; program.data.count()], frame_sizes: Vec::new() };
    for function in &program.functions {
        layout.frame_sizes.push(0);
        function
            .parameters
            .iter()
            .chain(&function.indices)
            .chain(&function.result)
            .for_each(|data| layout.declare(data));
        layout.block(&function.body);
    }
    let host = Host::new(program.strings.clone(), settings.arguments, program.severity).recording(settings.recorder);
    let mut interpreter = Interpreter {
        program,
        sources,
        host,
        layout,
        frame: Vec::new(),
        callers: Vec::new(),
        observer: observer.map(RefCell::new),
    };
    let outcome = interpreter.call(main, Vec::new()).map(|status| match status {
        Some(Slot::Scalar(status)) => status as i32,
        _ => 0,
    });
    interpreter.host.finish(outcome.map_err(|stop| *stop))
}

impl Interpreter<'_> {
    fn slot(&self, data: DataId) -> &Slot {
        &self.frame[self.layout.positions[data.0 as usize]]
    }

    fn set(&mut self, data: DataId, slot: Slot) {
        self.frame[self.layout.positions[data.0 as usize]] = slot;
    }

    fn located<T>(&self, result: Result<T, Stop>, span: Span) -> Outcome<T> {
        result.map_err(|stop| stop.at(|| self.sources.quote(span)).into())
    }

    /// Runs `work` in a new frame of `function`.
    fn enter<T>(&mut self, function: FunctionId, arguments: Vec<Slot>, work: impl FnOnce(&mut Self) -> T) -> T {
        const STACK_PER_CALL: usize = 16 << 20;
        let frame = vec![Slot::Scalar(0); self.layout.frame_sizes[function.0 as usize]];
        self.callers.push(std::mem::replace(&mut self.frame, frame));
        for (&parameter, argument) in self.program[function].parameters.iter().zip(arguments) {
            self.set(parameter, argument);
        }
        let result = stacker::maybe_grow(STACK_PER_CALL, 4 * STACK_PER_CALL, || work(self));
        self.frame = self.callers.pop().expect("the caller's frame was pushed");
        result
    }

    fn call(&mut self, function: FunctionId, arguments: Vec<Slot>) -> Outcome<Option<Slot>> {
        let body = &self.program[function].body;
        Ok(match self.enter(function, arguments, |interpreter| interpreter.block(body))? {
            Flow::Return(value) => value,
            _ => None,
        })
    }

    fn block(&mut self, block: &Block) -> Outcome<Flow> {
        for stmt in block {
            match self.stmt(stmt)? {
                Flow::Next => {}
                jump => return Ok(jump),
            }
        }
        Ok(Flow::Next)
    }

    /// Runs one round of a loop, and gives what the loop does if it ends there.
    fn round(&mut self, body: &Block) -> Outcome<Option<Flow>> {
        Ok(match self.block(body)? {
            Flow::Next | Flow::Continue => None,
            Flow::Break => Some(Flow::Next),
            leaves @ Flow::Return(_) => Some(leaves),
        })
    }

    fn repeat(&mut self, condition: &Condition, body: &Block, update: &Block) -> Outcome<Flow> {
        loop {
            self.block(&condition.calls)?;
            if self.expr(&condition.value)? == 0 {
                return Ok(Flow::Next);
            }
            if let Some(end) = self.round(body)? {
                return Ok(end);
            }
            self.block(update)?;
        }
    }

    fn stmt(&mut self, stmt: &Stmt) -> Outcome<Flow> {
        match &stmt.kind {
            StmtKind::Assign { place, value } => {
                let position = self.position(place)?;
                let value = self.expr(value)?;
                self.touch_cell(place.data, position, Access::Write, stmt.span)?;
                self.store(place.data, position, value);
            }
            StmtKind::Branch(cases) => {
                for case in cases {
                    if case.condition.as_ref().map_or(Ok(1), |condition| self.expr(condition))? != 0 {
                        return self.block(&case.body);
                    }
                }
            }
            StmtKind::ForLoop { init, condition, update, body } => {
                self.block(init)?;
                return self.repeat(condition, body, update);
            }
            StmtKind::WhileLoop { condition, body } => return self.repeat(condition, body, &Vec::new()),
            StmtKind::ForEachLoop { counter, array, body } => {
                let extent = self.array(array)?.shape()[0] as i64;
                return self.each_point(&[(*counter, 0..extent)], &mut |interpreter| interpreter.round(body));
            }
            StmtKind::Break => return Ok(Flow::Break),
            StmtKind::Continue => return Ok(Flow::Continue),
            StmtKind::Return(value) => return Ok(Flow::Return(self.arguments(value.as_slice())?.pop())),
            StmtKind::Inlined(body) => drop(self.block(body)?),
            StmtKind::Nest(nest) => return self.nest(nest),
            StmtKind::Call(Call { result, callee: Callee::Function(function), arguments }) => {
                let arguments = self.arguments(arguments)?;
                if let (Some(value), Some(result)) = (self.call(*function, arguments)?, result) {
                    self.set(*result, value);
                }
            }
            _ => self.leaf(stmt)?,
        }
        Ok(Flow::Next)
    }

    /// The statements that cannot jump. Apart from `stmt`, which keeps the stack of a deep recursion small.
    #[inline(never)]
    fn leaf(&mut self, stmt: &Stmt) -> Outcome<()> {
        if self.host.strings.is_collection_due() {
            self.collect_strings();
        }
        match &stmt.kind {
            StmtKind::Declare { data, init } => {
                self.set(*data, Slot::Scalar(0));
                let value = self.initial(&self.program.data[*data], init, stmt.span)?;
                self.set(*data, value);
            }
            StmtKind::Combine(combine) => self.combine(combine, stmt.span)?,
            StmtKind::Copy { to, from } => {
                let (target, source) = (self.array(to)?, self.array(from)?);
                let cells = 0..target.cells().min(source.cells());
                self.touch(from.data, &source, cells.clone(), Access::Read, stmt.span)?;
                self.touch(to.data, &target, cells, Access::Write, stmt.span)?;
                target.copy_from(&source);
            }
            StmtKind::Swap(first, second) => self.swap(*first, *second),
            StmtKind::Call(Call { result, callee: Callee::Service(service), arguments }) => {
                let mut values = [0; 3];
                for (value, argument) in values.iter_mut().zip(arguments) {
                    let Argument::Scalar(argument) = argument else { unreachable!("services take scalars") };
                    *value = self.expr(argument)?;
                }
                let element = self.program.data.service_element(*service, *result, arguments);
                let value = self.host.serve(*service, element, values);
                let value = self.located(value, stmt.span)?;
                result.inspect(|&data| {
                    self.set(data, Slot::Scalar(value::normalise(self.program.data[data].element, value)))
                });
            }
            StmtKind::ParallelCall(call) => self.parallel_call(call, stmt.span)?,
            StmtKind::Sweep(sweep) => self.sweep(sweep)?,
            StmtKind::Print { file, items } => self.print(file.as_ref(), items, stmt.span)?,
            StmtKind::Read { target, file } => {
                let (target, file) = (self.array(target)?, self.selection(file)?);
                let read = self.host.read_into(&file, target.element, target.shape(), &mut target.bytes_mut());
                self.located(read, stmt.span)?;
            }
            _ => unreachable!("`stmt` runs the others"),
        }
        Ok(())
    }

    fn swap(&mut self, first: DataId, second: DataId) {
        self.frame.swap(self.layout.positions[first.0 as usize], self.layout.positions[second.0 as usize]);
    }

    fn initial(&mut self, data: &Data, init: &Init, span: Span) -> Outcome<Slot> {
        let array = match init {
            Init::Scalar(value) => return Ok(Slot::Scalar(self.expr(value)?)),
            Init::Array { extents, fill } => {
                let shape = extents.iter().map(|extent| Ok(self.expr(extent)? as i64)).collect::<Outcome<Vec<_>>>()?;
                Array::filled(data.element, &shape, fill.as_ref().map_or(Ok(UNSET), |fill| self.expr(fill))?)
            }
            Init::Cells(cells) => {
                let shape: Vec<_> = data.shape.iter().flatten().copied().collect();
                let array = self.located(Array::filled(data.element, &shape, 0), span)?;
                for (position, cell) in cells.iter().enumerate() {
                    array.store(position, self.expr(cell)?);
                }
                Ok(array)
            }
            Init::File(file) => {
                self.host.open(&self.selection(file)?, data.element, data.shape.len()).and_then(|source| {
                    let shape: Vec<_> = source.shape().iter().map(|&extent| extent as i64).collect();
                    let array = Array::filled(data.element, &shape, 0)?;
                    source.fill(&mut array.bytes_mut(), &mut self.host.strings)?;
                    Ok(array)
                })
            }
        };
        self.located(array, span).map(Slot::Array)
    }

    fn selection(&self, file: &DataFile) -> Outcome<Selection> {
        let path = self.expr(&file.path)?;
        let picks = file.picks.iter().map(|pick| Ok((pick.ty, self.expr(pick)?))).collect::<Outcome<Vec<_>>>()?;
        Ok(self.host.selection(path, picks))
    }

    fn print(&mut self, file: Option<&Expr>, items: &[Argument], span: Span) -> Outcome<()> {
        let file = file.map(|file| self.expr(file)).transpose()?;
        let array = |item: &Argument| match item {
            Argument::Scalar(value) => self.located(Array::filled(value.ty, &[], self.expr(value)?), span),
            Argument::Array(place) | Argument::Mutable(place) => self.array(place),
        };
        let arrays = items.iter().map(array).collect::<Outcome<Vec<_>>>()?;
        let bytes: Vec<_> = arrays.iter().map(Array::bytes).collect();
        let items = arrays.iter().zip(&bytes).map(|(array, cells)| Item {
            element: array.element,
            shape: array.shape(),
            cells,
        });
        let printed = self.host.print(file, &items.collect::<Vec<_>>());
        self.located(printed, span)
    }
}
