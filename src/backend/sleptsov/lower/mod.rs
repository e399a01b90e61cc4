//! From the APT to code for the counter machine.

mod arrays;
mod calls;
mod entry;
mod expr;
mod facts;
mod faults;
mod flow;
mod loops;
mod naming;
mod output;
mod services;
mod stmt;
mod unrolling;

use std::collections::{BTreeMap, HashSet};

use aptc_runtime::host::Host;
use aptc_sleptsov::interface::Interface;
use rustc_hash::FxHashMap;

use self::arrays::{Memory, View};
use self::calls::{Calls, Returning};
use self::flow::Flow;
use self::output::Printer;
use self::services::ArgumentPlaces;
use self::unrolling::Unrolling;
use super::builder::{Builder, Layout, Variable};
use super::code::{End, Label, MOST, Role, RoutineId};
use super::sum::{Interval, Sum};
use super::{Capacity, Compiled, Purpose, shrink};
use crate::apt::*;
use crate::backend::cannot_express;
use crate::diagnostic::Diagnostic;
use crate::source::{Sources, Span};

/// The most operations of the counter machine.
const MOST_OPERATIONS: usize = 1 << 21;

/// What a data element stands for.
#[derive(Clone)]
enum Value {
    /// A scalar that is never assigned.
    Number(Sum),
    Variable(Variable),
    Array(View),
    /// The text of the command-line argument that has this number.
    Argument(Sum),
}

/// The routine that is being written, with the functions that are inlined in it.
struct Frame {
    function: FunctionId,
    routine: RoutineId,
    /// The statement at hand runs no more often than this.
    runs: u64,
    /// For each element type, the first free cell of its heap. Blocks end in the order in which they begin, so this is
    /// known from the place in the program, and nothing has to be freed.
    tops: BTreeMap<Element, Sum>,
    /// Where `Break` and `Continue` lead.
    loops: Vec<[Label; 2]>,
    /// What a `Return` does, the innermost last.
    returning: Vec<Returning>,
}

impl Frame {
    fn new(function: FunctionId, routine: RoutineId, runs: u64) -> Self {
        Self { function, routine, runs, tops: BTreeMap::new(), loops: Vec::new(), returning: Vec::new() }
    }

    fn is_repeated(&self) -> bool {
        self.runs > 1
    }
}

struct Lowerer<'a> {
    program: &'a Program,
    sources: &'a Sources,
    capacity: &'a Capacity,
    purpose: Purpose,
    unrolling: Unrolling,
    assigned: HashSet<DataId>,
    builder: Builder,
    interface: Interface,
    values: FxHashMap<DataId, Value>,
    frame: Frame,
    flow: Flow,
    calls: Calls,
    memory: Memory,
    printer: Printer,
    arguments: Option<ArgumentPlaces>,
    /// Holds the strings, and works on those that are constants.
    host: Host,
    /// The first. Nothing is lowered after it.
    error: Option<Diagnostic>,
}

pub fn lower(
    program: &Program,
    root: FunctionId,
    sources: &Sources,
    capacity: &Capacity,
    purpose: Purpose,
) -> Result<Compiled, Box<Diagnostic>> {
    let lowerer = |unrolling| Lowerer {
        program,
        sources,
        capacity,
        purpose,
        unrolling,
        assigned: program.functions.iter().flat_map(|function| visit::assigned(&function.body)).collect(),
        builder: Builder::default(),
        interface: Interface::default(),
        values: FxHashMap::default(),
        frame: Frame::new(root, RoutineId(0), 1),
        flow: Flow::default(),
        calls: Calls::new(program),
        memory: Memory::default(),
        printer: Printer::default(),
        arguments: None,
        host: Host::new(program.strings.clone(), Vec::new(), program.severity),
        error: None,
    };
    let first = lowerer(if purpose == Purpose::Run { Unrolling::Modest } else { Unrolling::Generous }).write(root);
    let has_overreached = first.unrolling == Unrolling::Generous && first.builder.size > MOST_OPERATIONS;
    if has_overreached { lowerer(Unrolling::Modest).write(root) } else { first }.finish()
}

/// A `String` is its number in a table.
fn range_of(element: Element) -> Interval {
    if element == Element::String { (0, MOST.into()) } else { element.range() }
}

fn width_of(element: Element) -> u32 {
    Layout::of(range_of(element)).width()
}

impl Lowerer<'_> {
    fn write(mut self, root: FunctionId) -> Self {
        self.entry(root);
        self.write_routines();
        self
    }

    fn finish(mut self) -> Result<Compiled, Box<Diagnostic>> {
        self.finish_output();
        self.finish_arguments();
        self.furnish_heaps();
        if self.error.is_none() {
            shrink::prepare(&mut self.builder.code);
            self.furnish_stacks();
            self.name_interface();
        }
        let compiled =
            Compiled { code: self.builder.code, interface: self.interface, most_words: self.printer.most_words };
        self.error.map_or(Ok(compiled), |error| Err(error.into()))
    }

    fn refuse(&mut self, what: &str, span: Span) {
        self.error.get_or_insert_with(|| cannot_express("mcc", what, span));
        self.builder.end(End::Branch(Vec::new()));
    }

    /// Gives a data element its first value, in registers that only an assignment to it changes.
    fn bind(&mut self, data: DataId, value: Value) {
        self.flow.facts.forget(|known| known == data);
        let value = match value {
            Value::Number(number) if self.assigned.contains(&data) => {
                let range = range_of(self.program.data[data].element);
                self.flow.facts.learn_range(data, number.range);
                Value::Variable(self.builder.variable_with(Role::Variable, range, &number))
            }
            Value::Argument(_) if self.assigned.contains(&data) => {
                return self.refuse(services::TEXT_OF_ARGUMENT, self.program.data[data].span);
            }
            Value::Number(number) => Value::Number(self.builder.hold(&number)),
            Value::Array(view) => Value::Array(view.map(|number| self.builder.hold(number))),
            Value::Variable(_) | Value::Argument(_) => value,
        };
        self.name(data, &value);
        self.values.insert(data, value);
    }

    fn value(&mut self, argument: &Argument) -> Value {
        match argument {
            Argument::Scalar(expr) => self.scalar(expr),
            Argument::Array(place) | Argument::Mutable(place) => Value::Array(self.view(place)),
        }
    }

    fn values(&mut self, arguments: &[Argument]) -> Vec<Value> {
        arguments.iter().map(|argument| self.value(argument)).collect()
    }

    fn scalar(&mut self, expr: &Expr) -> Value {
        match expr.as_variable().map(|variable| &self.values[&variable]) {
            Some(text @ Value::Argument(_)) => text.clone(),
            _ => Value::Number(self.exact(expr)),
        }
    }

    /// The number in a value that is passed where any text would have to be stored.
    fn number(&mut self, value: Value, span: Span) -> Sum {
        match value {
            Value::Number(number) => number,
            Value::Variable(variable) => variable.value(),
            Value::Argument(_) => {
                self.refuse(services::TEXT_OF_ARGUMENT, span);
                Sum::default()
            }
            Value::Array(_) => unreachable!("an array is used as a scalar"),
        }
    }
}
