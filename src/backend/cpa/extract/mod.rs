//! Reads the stencils off the APT, by running the program on symbols.
//!
//! Constants, tables, loops and calls are simply run. A stencil's body is run once, for a pixel far from the border,
//! on values that are weighted sums of pixels, of the inputs or of nodes such as an absolute value. Code around the
//! stencils that cannot be run now is skipped, and what it writes becomes unknown. An array expression that makes a
//! picture from pictures is a stencil too.

mod array;
mod edges;
mod expr;
mod fork;
mod form;
mod nest;
mod nodes;
mod nonlinear;
mod pattern;
mod pixels;
mod sizes;
mod stencil;
mod stmt;

use std::collections::{BTreeSet, HashMap, HashSet};
use std::rc::Rc;

use self::array::{Array, Layer};
use self::form::Form;
use self::nodes::{Entry, range_of_type};
use self::pixels::Rounding;
use self::sizes::Sizes;
use self::stencil::Point;
use super::filter::{Filter, Input, Kernel, Tap, Weights, register_name};
use super::graph::{Graph, Node, Outlet, Sum, Test};
use super::levels::Interval;
use crate::apt::visit::Uses;
use crate::apt::*;
use crate::backend::cannot_express;
use crate::diagnostic::{Code, Diagnostic};
use crate::maths;
use crate::source::Span;

pub use self::nest::first_array_loop;

/// Operations in all, and those that one statement outside the stencils may take before it is skipped.
const FUEL: usize = 20_000_000;
const FUEL_OF_AN_ATTEMPT: usize = 2_000_000;

pub struct Options<'a> {
    /// If there are any, other stencils and all array expressions are ordinary code.
    pub chosen: &'a [String],
    pub ignore_rounding: bool,
    /// Whether the instruction set only moves, adds and subtracts.
    pub is_only_linear: bool,
}

#[derive(Clone)]
enum Value {
    Known(u64),
    /// It depends on the position or on the run, but on no pixel.
    Varying(Form),
    Pixels(Rc<Sum>),
}

#[derive(Clone)]
enum Slot {
    Scalar(Value),
    Array(Array),
}

type Outcome<T> = Result<T, Box<Diagnostic>>;

fn refuse<T>(what: &str, span: Span) -> Outcome<T> {
    Err(cannot_express("cpa", what, span).into())
}

/// A picture that a stencil reads, and that no stencil made.
struct Channel {
    identity: usize,
    layer: Layer,
    name: String,
    element: Element,
}

/// What a stencil stored in one layer of its target.
struct Product {
    name: String,
    value: Sum,
    /// The rows and columns of the array from one of its pixels to the next.
    stride: [i64; 2],
    /// Whether other code looks at it, and whether a stencil does.
    is_observed: bool,
    is_consumed: bool,
    /// A nest made it, and so it may be a mere part of an expression.
    is_from_nest: bool,
}

struct Machine<'a> {
    program: &'a Program,
    options: &'a Options<'a>,
    rounding: Rounding,
    first_inexact: Option<Box<Diagnostic>>,
    /// For each function, whether it is a stencil that counts, and whether it is one or leads to one.
    is_filter: Vec<bool>,
    leads_to_filter: Vec<bool>,
    /// The nests that are stencils if they read a picture, each by its first index.
    candidates: &'a HashSet<DataId>,
    /// The arrays whose cells anything may read.
    read: &'a HashSet<DataId>,
    sizes: Sizes,
    frame: HashMap<DataId, Slot>,
    /// Of the function that the frame belongs to.
    result: Option<DataId>,
    /// The calls and loops that are open.
    depth: usize,
    fuel: usize,
    /// Whether an error will only skip a statement.
    is_attempt: bool,
    /// Inside a stencil.
    point: Option<Point>,
    /// The last number given to a symbol or to the contents of an array.
    serial: usize,
    channels: Vec<Channel>,
    nodes: Vec<Entry>,
    products: Vec<Product>,
    /// The contents that stencils have read at fixed subscripts, and where.
    tables: HashMap<usize, Span>,
}

impl Machine<'_> {
    fn next_serial(&mut self) -> usize {
        self.serial += 1;
        self.serial
    }

    fn unknown(&mut self, span: Span) -> Value {
        Value::Varying(Form::unknown(self.next_serial(), span))
    }

    fn spend(&mut self, operations: usize, span: Span) -> Outcome<()> {
        let message = "working out the weights takes too many operations";
        self.fuel = self.fuel.checked_sub(operations).ok_or_else(|| Diagnostic::error(Code::Limit, span, message))?;
        Ok(())
    }

    /// A result is what other code looks at, or what a named stencil makes and no later one takes up.
    fn results(&self) -> impl Iterator<Item = &Product> {
        self.products.iter().filter(|product| product.is_observed || !product.is_consumed && !product.is_from_nest)
    }
}

/// A stencil that reads no array only fills one.
fn is_filter(program: &Program, function: &Function, chosen: &[String]) -> bool {
    let reads_array = || {
        let read = Uses::of(&function.body).read;
        function.parameters.iter().any(|parameter| program.data[*parameter].is_array() && read.contains(parameter))
    };
    matches!(function.kind, FunctionKind::Stencil | FunctionKind::DynamicProgramming)
        && (chosen.is_empty() || chosen.contains(&function.name))
        && reads_array()
}

/// Adds the results of the program's stencils to `filter`. Each root has the same inputs, in the order of reading.
pub fn extract(program: &Program, options: &Options, filter: &mut Filter) -> Result<(), Box<Diagnostic>> {
    let is_filter: Vec<_> = program.functions.iter().map(|it| is_filter(program, it, options.chosen)).collect();
    let nests_of = |function: &Function| match options.chosen.is_empty() && !function.kind.iterates() {
        true => nest::candidates(function, &program.data),
        false => Vec::new(),
    };
    let nests: Vec<_> = program.functions.iter().map(nests_of).collect();
    let has_filter = |id: FunctionId| is_filter[id.0 as usize] || !nests[id.0 as usize].is_empty();
    let leads_to_filter = CallGraph::new(program).summarise(has_filter, |all, one| *all |= one);
    let candidates = nests.concat().into_iter().collect();
    let seen_by = |it: &Function| Uses::of(&it.body).read.into_iter().chain(it.parameters.clone()).chain(it.result);
    let read = program.functions.iter().flat_map(seen_by).collect();
    for root in program.roots().filter(|root| leads_to_filter[root.0 as usize]) {
        let run = |rounding| {
            let mut machine = Machine {
                program,
                options,
                rounding,
                first_inexact: None,
                is_filter: is_filter.clone(),
                leads_to_filter: leads_to_filter.clone(),
                candidates: &candidates,
                read: &read,
                sizes: Sizes::default(),
                frame: HashMap::new(),
                result: None,
                depth: 0,
                fuel: FUEL,
                is_attempt: false,
                point: None,
                serial: 0,
                channels: Vec::new(),
                nodes: Vec::new(),
                products: Vec::new(),
                tables: HashMap::new(),
            };
            machine.run_root(&program[root]).map(|()| machine)
        };
        let mut machine = run(Rounding::Noted)?;
        // A linear filter is exact or else refused. Any other comes with a bound on its error.
        match machine.first_inexact.take() {
            Some(_) if !machine.is_linear() => machine = run(Rounding::Modelled)?,
            Some(error) if !options.ignore_rounding => return Err(error),
            _ => {}
        }
        if let Some(&span) = machine.channels.iter().find_map(|channel| machine.tables.get(&channel.identity)) {
            return refuse("reading one fixed pixel of the input", span);
        }
        machine.export(filter)?;
    }
    Ok(())
}
