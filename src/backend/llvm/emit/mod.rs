//! Emits the statements and expressions of the APT as LLVM IR, for every platform.
//!
//! The same code serves one iteration or a vector of them. In a vector nest each value is uniform (the same in all
//! lanes), affine in the lane's number, or varying, and divergent control flow becomes a mask of active lanes.
//! Code under a mask runs only if some lane is active.

mod arithmetic;
mod cache_hints;
mod columns;
mod contraction;
mod control;
mod descriptor;
mod expr;
mod lifting;
mod maths;
mod memory;
mod neighbours;
mod rows;
mod stmt;
mod turns;
mod vector;

use std::collections::{HashMap, HashSet};

use inkwell::values::FunctionValue;

pub use self::cache_hints::Reuse;
use self::contraction::Contraction;
use self::control::Exit;
pub use self::descriptor::{Descriptor, Device};
use self::lifting::Lifting;
use self::vector::Lanes;
use super::ir::{Ir, Ty, Val};
use crate::apt::*;
use crate::source::Span;

#[derive(Clone, Copy, Debug)]
pub enum Value<'c> {
    /// One scalar for all lanes. Outside vector nests there is no other kind.
    Uniform(Val<'c>),
    /// An integer: its value in the first lane, and the constant step from each lane to the next.
    Affine(Val<'c>, i64),
    Varying(Val<'c>),
}

#[derive(Clone, Debug)]
pub enum Variable<'c> {
    /// A scalar that is never assigned.
    Fixed(Value<'c>),
    /// A scalar on the stack. In a vector nest it is a vector, declared under `mask`.
    Slot { slot: Val<'c>, ty: Ty<'c>, mask: Option<Val<'c>> },
    /// The slot holds the origin, which a swap changes.
    Array { slot: Val<'c>, declared: Descriptor<'c> },
}

#[derive(Clone, Copy, Debug)]
pub struct Flags {
    /// `a * b + c` becomes one FMA. That is decided here and not by LLVM, so that it is the same in every copy of a loop.
    pub contract: bool,
    pub check_bounds: bool,
    /// A stencil's unaligned loads are made from aligned ones by shuffles: see [`neighbours`].
    pub shift_neighbours: bool,
}

/// What the CPU and the GPU do differently.
pub trait Platform<'c>: Sized {
    /// Reports a failed check and ends the current block. `value` and `bound` are 64 bits wide.
    fn fail(emitter: &mut Emitter<'_, 'c, Self>, failure: Failure<'c>);

    /// Emits the statement if it is one of the platform's own: calls, input and output, whole arrays, parallel nests.
    fn statement(emitter: &mut Emitter<'_, 'c, Self>, stmt: &Stmt) -> bool;

    /// Gives back the storage of an array that is in [`Frame::owned`].
    fn release(emitter: &mut Emitter<'_, 'c, Self>, array: Descriptor<'c>);

    fn device_of(&self, _array: DataId) -> Device {
        Device::Local
    }

    /// Ends the call of a library if Ctrl-C has come. Unlike other calls, this one may stand in a vector nest.
    fn poll(_emitter: &mut Emitter<'_, 'c, Self>) {}

    /// After the `body` of a branch that has a condition.
    fn end_case(_emitter: &mut Emitter<'_, 'c, Self>, _body: &Block) {}

    /// Comes before the load of a single cell of an array.
    fn before_load(_emitter: &mut Emitter<'_, 'c, Self>, _array: DataId, _cell: Val<'c>) {}
}

pub struct Failure<'c> {
    pub check: Check,
    pub ty: Element,
    pub value: Val<'c>,
    pub bound: Val<'c>,
    pub span: Span,
}

/// The state of emitting one LLVM function.
#[derive(Default)]
pub struct Frame<'c> {
    pub variables: HashMap<DataId, Variable<'c>>,
    /// What is written after its declaration.
    pub assigned: HashSet<DataId>,
    /// The arrays that must be released, oldest first.
    pub owned: Vec<DataId>,
    /// An array with the function's strings, which is released on return, and the cell of each variable in it.
    pub shadow_frame: Option<Descriptor<'c>>,
    pub roots: HashMap<DataId, Val<'c>>,
    /// Where a function that returns an array stores its extents.
    pub result_extents: Option<Val<'c>>,
    pub reuse: Reuse,
    /// There is a non-temporal store, which needs a fence before other threads read its cells.
    pub needs_store_fence: bool,
    /// Constants that have been passed as parameters.
    lifted: Vec<(Expr, Val<'c>)>,
    inlined_maths: usize,
    exits: Vec<Exit<'c>>,
    lanes: Option<Lanes<'c>>,
}

pub struct Emitter<'a, 'c, P> {
    pub ir: &'a Ir<'c>,
    pub program: &'a Program,
    pub flags: Flags,
    pub platform: P,
    pub frame: Frame<'c>,
    pub lifting: Lifting,
    /// `None` if nothing is contracted.
    contraction: Option<Contraction>,
}

impl<'a, 'c, P: Platform<'c>> Emitter<'a, 'c, P> {
    pub fn new(ir: &'a Ir<'c>, program: &'a Program, flags: Flags, platform: P) -> Self {
        let contraction = flags.contract.then(|| Contraction::new(program));
        Self { ir, program, flags, platform, frame: Frame::default(), lifting: Lifting::new(program), contraction }
    }

    /// Emits the code of `function`, whose statements are `body`, and then goes on where it was.
    pub fn define(&mut self, function: FunctionValue<'c>, body: &Block, emit: impl FnOnce(&mut Self)) {
        let outer = std::mem::replace(&mut self.frame, Frame { assigned: visit::assigned(body), ..Frame::default() });
        let resume = self.ir.builder.get_insert_block();
        self.ir.enter(self.ir.context.append_basic_block(function, "entry"));
        emit(self);
        self.frame = outer;
        resume.inspect(|&block| self.ir.enter(block));
    }

    pub fn bind(&mut self, data: DataId, value: Value<'c>) {
        self.frame.variables.insert(data, Variable::Fixed(value));
    }

    /// The types in which a variable is passed: a scalar's value, or an array's origin and unknown extents. Arrays
    /// are dense, so the receiver works out their strides.
    pub fn passed_types(&self, data: DataId) -> Vec<Ty<'c>> {
        let data = &self.program.data[data];
        let first = if data.is_array() { self.ir.pointer_ty() } else { self.ir.ty(data.element) };
        [first]
            .into_iter()
            .chain(data.shape.iter().filter(|extent| extent.is_none()).map(|_| self.ir.long_ty()))
            .collect()
    }

    /// The values of [`Self::passed_types`] that pass `argument` as `parameter`.
    pub fn pass(&mut self, argument: &Argument, parameter: DataId) -> Vec<Val<'c>> {
        match argument {
            Argument::Scalar(value) => vec![self.scalar(value)],
            Argument::Array(place) | Argument::Mutable(place) => {
                let array = self.view(place);
                let unknown =
                    array.extents().zip(&self.program.data[parameter].shape).filter(|(_, known)| known.is_none());
                [array.origin].into_iter().chain(unknown.map(|(extent, _)| extent)).collect()
            }
        }
    }

    pub fn pass_all(&mut self, arguments: &[Argument], callee: FunctionId) -> Vec<Val<'c>> {
        let parameters = arguments.iter().zip(&self.program[callee].parameters);
        parameters.flat_map(|(argument, &parameter)| self.pass(argument, parameter)).collect()
    }

    /// Passes a variable as itself, to an outlined nest.
    pub fn capture(&mut self, data: DataId) -> Vec<Val<'c>> {
        match self.program.data[data].is_array() {
            true => self.pass(&Argument::Array(data.into()), data),
            false => vec![self.scalar(&self.program.data.load(data, Span::default()))],
        }
    }

    /// Binds a variable to the next values that were passed.
    pub fn receive(&mut self, data: DataId, passed: &mut impl Iterator<Item = Val<'c>>) {
        let mut next = || passed.next().expect("the caller passes what the callee takes");
        let first = next();
        if self.program.data[data].is_array() {
            self.bind_array(data, first, self.extents_from(data, |_| next()));
        } else {
            self.bind(data, Value::Uniform(first));
        }
    }
}
