//! Code for the GPU: a kernel for each nest that is scheduled as a grid, and the functions that kernels call.

mod barriers;
mod collective;
mod fault;
mod grid;
mod machine;
mod remainder;
mod shared;
mod stack;
mod team;

use std::collections::{BTreeSet, HashMap, HashSet};

use aptc_runtime::gpu::{DIRECT_WORDS, Entry, FIRST_EXTRA_WORD, FaultSite, Kernels};
use inkwell::IntPredicate as Int;
use inkwell::attributes::AttributeLoc;
use inkwell::context::Context;
use inkwell::module::Linkage;
use inkwell::values::FunctionValue;
pub use machine::GpuMachine;

use super::emit::{Descriptor, Emitter, Failure, Flags, Platform, Value};
use super::ir::{Ir, Op, Val};
use crate::apt::visit::{EachExpr, Uses, Visitor, can_fault, each_stmt};
use crate::apt::*;
use crate::source::{Sources, Span};

/// From this many on, launches with equal code share a kernel, and so a name in a profile.
const MANY_KERNELS: usize = 48;
const THREADS_WITH_128_REGISTERS: u32 = 512;
const PTX_KERNEL_CONVENTION: u32 = 71;
/// What the address of a whole array is a multiple of, as far as it matters to loads and stores.
const ARRAY_ALIGNMENT: u64 = 16;

pub struct Gpu<'a, 'c> {
    sources: &'a Sources,
    functions: HashMap<FunctionId, FunctionValue<'c>>,
    sites: Vec<FaultSite>,
    site_numbers: HashMap<(Span, u8, u8, Option<u64>), usize>,
    /// For each function, whether it leads to a recursion.
    recursing: Vec<bool>,
    /// Of the current function.
    failing: Option<fault::FailureBlock<'c>>,
    block: team::BlockState<'c>,
    /// In a cooperative kernel, outside of its launches.
    grid: Option<grid::GridState<'c>>,
    pool: Option<shared::Pool<'c>>,
}

/// The launches of a program, in the order that gives the kernels their numbers.
pub fn launches(program: &Program) -> Vec<&Stmt> {
    fn outermost(stmt: &Stmt) -> Vec<&Stmt> {
        let inner = || stmt.blocks().into_iter().flatten().flat_map(outermost).collect();
        stmt.as_launch().map_or_else(inner, |_| vec![stmt])
    }
    program.functions.iter().flat_map(|function| &function.body).flat_map(outermost).collect()
}

/// For a kernel that needs many registers, the blocks that have to fit on a multiprocessor. Left to itself, the
/// assembler spills registers to fit more.
fn fewest_resident_blocks(nest: &Nest, grid: Grid) -> Option<u32> {
    if grid.kind == Launch::Cooperative || nest.plan.as_ref().is_some_and(|plan| plan.stage && !plan.unroll.is_empty())
    {
        return Some(1);
    }
    let mut calls_routines = false;
    EachExpr(|expr: &Expr| {
        let divides = matches!(expr.kind, ExprKind::Binary(BinaryOp::Div, ..));
        calls_routines |= divides && !expr.ty.is_integer() || expr.is_costly_function() && expr.ty == Element::Double;
    })
    .block(&nest.body);
    calls_routines.then(|| (THREADS_WITH_128_REGISTERS / grid.threads).max(1))
}

fn may_fail(grid: &Nest) -> bool {
    grid.body.iter().any(|stmt| can_fault(stmt) || stmt.calls())
}

/// What a kernel takes: a word for each scalar, and for each array its address and unknown extents. Lifted constants
/// and the address of the status record follow. Words that exceed the limit on parameters are passed in that record.
pub fn parameters(grid: &Nest) -> Vec<DataId> {
    Uses::of(&grid.body).all.into_iter().filter(|&data| data != grid.axes[0].index).collect()
}

/// A name that PTX accepts and that no other symbol has, whatever the user's name is.
fn symbol(kind: &str, number: usize, name: &str) -> String {
    const LONGEST: usize = 40;
    let plain = name.chars().take(LONGEST).map(|letter| if letter.is_ascii_alphanumeric() { letter } else { '_' });
    format!("{kind}{number}_{}", plain.collect::<String>())
}

pub fn compile(program: &Program, sources: &Sources, machine: &GpuMachine, flags: Flags) -> Kernels {
    let (context, graph, launches) = (Context::create(), CallGraph::new(program), launches(program));
    let ir = Ir::new(&context, "kernels");
    machine.adopt(&ir);
    let mut called = BTreeSet::new();
    for &launch in &launches {
        each_stmt(std::slice::from_ref(launch), &mut |stmt| {
            called.extend(stmt.callee().into_iter().flat_map(|callee| graph.reachable(callee)))
        });
    }
    let recursing = graph.summarise(|function| graph.is_recursive(function), |own, other| *own |= other);
    let gpu = Gpu {
        sources,
        functions: HashMap::new(),
        sites: Vec::new(),
        site_numbers: HashMap::new(),
        recursing,
        failing: None,
        block: Default::default(),
        grid: None,
        pool: None,
    };
    let mut emitter = Emitter::new(&ir, program, flags, gpu);
    emitter.platform.functions = called.iter().map(|&id| (id, emitter.declare_function(id))).collect();
    called.iter().for_each(|&id| emitter.define_function(id));
    let borrowed = program.functions.iter().flat_map(|function| function.parameters.iter().copied()).collect();
    let mut entries: Vec<_> =
        launches.iter().enumerate().map(|(number, stmt)| emitter.kernel(number, stmt, &borrowed)).collect();
    remainder::make_exact(&ir);
    super::machine::verify(&ir);
    if entries.len() >= MANY_KERNELS {
        machine.merge_kernels(&ir, &mut entries);
    }
    let ptx = machine.generate(&ir);
    Kernels { recursion: stack::plan(&ptx, &entries), ptx, entries, sites: emitter.platform.sites, profile: false }
}

impl<'c> Platform<'c> for Gpu<'_, 'c> {
    fn fail(emitter: &mut Emitter<'_, 'c, Self>, failure: Failure<'c>) {
        emitter.report_failure(failure);
    }

    fn statement(emitter: &mut Emitter<'_, 'c, Self>, stmt: &Stmt) -> bool {
        if emitter.platform.grid.is_some() {
            return emitter.as_grid(stmt);
        } else if emitter.as_team(stmt) {
            return true;
        } else if let Some(cell) = grid::awaited(stmt).filter(|_| emitter.platform.block.kind == Some(Launch::Chained))
        {
            emitter.wait_for(cell);
            return true;
        }
        match &stmt.kind {
            StmtKind::Combine(combine) if emitter.is_common(combine.places[0].data) => emitter.atomically(combine),
            StmtKind::Copy { to, from } => {
                let (to, from) = (emitter.view(to), emitter.view(from));
                emitter.ir.move_bytes(to.origin, from.origin, to.common_bytes(emitter.ir, &from));
            }
            StmtKind::Call(Call { result, callee: Callee::Function(callee), arguments }) => {
                let mut passed = emitter.pass_all(arguments, *callee);
                passed.push(emitter.status());
                let value = emitter.ir.call(emitter.platform.functions[callee], &passed).try_as_basic_value().basic();
                result.zip(value).inspect(|&(result, value)| emitter.declare_scalar(result, Value::Uniform(value)));
            }
            _ => return false,
        }
        true
    }

    /// LLVM would share the last of several stores with the other branch, and so split what is to be one wide store.
    fn end_case(emitter: &mut Emitter<'_, 'c, Self>, body: &Block) {
        let stores = |stmt: &Stmt| matches!(&stmt.kind, StmtKind::Assign { place, .. } if !place.subscripts.is_empty());
        if body.last_chunk::<2>().is_some_and(|last| last.iter().all(stores)) {
            emitter.ir.call_intrinsic("llvm.sideeffect", &[], &[]);
        }
    }

    fn release(_: &mut Emitter<'_, 'c, Self>, _: Descriptor<'c>) {
        unreachable!("device code has no heap");
    }
}

impl<'c> Emitter<'_, 'c, Gpu<'_, 'c>> {
    fn declare_function(&self, id: FunctionId) -> FunctionValue<'c> {
        let (ir, function) = (self.ir, &self.program[id]);
        let types = function.parameters.iter().flat_map(|&data| self.passed_types(data)).chain([ir.pointer_ty()]);
        let ty = ir.function_ty(function.result.map(|result| self.passed_types(result)[0]), types);
        ir.module.add_function(&symbol("function", id.0 as usize, &function.name), ty, Some(Linkage::Internal))
    }

    fn define_function(&mut self, id: FunctionId) {
        let (ir, function, declared) = (self.ir, &self.program[id], self.platform.functions[&id]);
        self.define(declared, &function.body, |emitter| {
            let mut passed = declared.get_param_iter();
            function.parameters.iter().for_each(|&parameter| emitter.receive(parameter, &mut passed));
            emitter.prepare_to_fail();
            function.depth.inspect(|&depth| emitter.give_up_if_deep(depth));
            emitter.block(&function.body);
            if function.result.is_some() { ir.unreachable() } else { ir.finish(None) }
        });
    }

    /// `borrowed` holds the parameters of functions, which may be rows of other arrays.
    fn kernel(&mut self, number: usize, stmt: &Stmt, borrowed: &HashSet<DataId>) -> Entry {
        let (ir, program, (nest, grid)) = (self.ir, self.program, stmt.as_launch().expect("it is a launch"));
        let parameters = parameters(nest);
        let types_of = |&data: &DataId| match program.data[data].is_array() {
            true => self.passed_types(data),
            false => vec![ir.long_ty()],
        };
        let constants = self.lifting.constants(nest);
        let types: Vec<_> =
            parameters.iter().flat_map(types_of).chain(constants.iter().map(|_| ir.long_ty())).collect();
        let (direct, extra) = types.split_at(types.len().min(DIRECT_WORDS));
        let ty = ir.function_ty(None, direct.iter().copied().chain([ir.pointer_ty()]));
        let name = symbol("kernel", number, nest.origins.first().map_or("statements", |origin| &origin.name));
        let kernel = ir.module.add_function(&name, ty, None);
        kernel.set_call_conventions(PTX_KERNEL_CONVENTION);
        let size = ir.context.create_string_attribute("nvvm.reqntid", &grid.threads.to_string());
        kernel.add_attribute(AttributeLoc::Function, size);
        if let Some(blocks) = fewest_resident_blocks(nest, grid) {
            let blocks = ir.context.create_string_attribute("nvvm.minctasm", &blocks.to_string());
            kernel.add_attribute(AttributeLoc::Function, blocks);
        }
        let (can_fault, is_cooperative) = (may_fail(nest), grid.kind == Launch::Cooperative);
        let (counts, written) = (is_cooperative || grid.kind == Launch::Chained, Uses::of(&nest.body).written);
        self.define(kernel, &nest.body, |emitter| {
            emitter.enter_block(nest, grid.threads, grid.kind);
            let fetch = |(&ty, word)| ir.load(ty, ir.word(emitter.status(), word));
            let mut words = kernel.get_params();
            words.splice(direct.len().., extra.iter().zip(FIRST_EXTRA_WORD..).map(fetch));
            let mut position = 0;
            for &data in &parameters {
                let place = AttributeLoc::Param(position as u32);
                if !program.data[data].is_array() {
                    words[position] = ir.of_bits(words[position], program.data[data].element);
                } else if position < direct.len() {
                    // LLVM moves accesses to a `noalias` array across barriers.
                    if !(emitter.is_exchanged(data) || is_cooperative && written.contains(&data)) {
                        ir.mark(kernel, place, "noalias");
                    }
                    if !borrowed.contains(&data) {
                        kernel.add_attribute(place, ir.attribute("align", ARRAY_ALIGNMENT));
                    }
                }
                emitter.receive(data, &mut words[position..].iter().copied());
                position += emitter.passed_types(data).len();
            }
            let reals = constants.iter().zip(&words[position..]).map(|(constant, &bits)| ir.of_bits(bits, constant.ty));
            emitter.receive_constants(&constants, &mut { reals });
            if !counts {
                ir.mark(kernel, AttributeLoc::Param(direct.len() as u32), "noalias");
            }
            emitter.prepare_to_fail();
            match grid.kind {
                Launch::Cooperative => {
                    emitter.leave_after_fault();
                    emitter.cooperate(&nest.body, grid.threads, can_fault);
                }
                Launch::Chained => {
                    let ticket = emitter.take_ticket();
                    emitter.run_block(nest, ticket);
                }
                Launch::Plain | Launch::FollowsData => {
                    let blocks = nest.axes[0].end.as_integer().unwrap_or(i32::MAX.into());
                    emitter
                        .run_block(nest, ir.resize(emitter.special_register("ctaid.x", blocks), ir.long_ty(), false));
                }
            }
            ir.finish(None);
        });
        let recurses = stmt.any(&|stmt| stmt.callee().is_some_and(|id| self.platform.recursing[id.0 as usize]));
        let location = self.platform.sources.locate(stmt.span);
        Entry { name, location, threads: grid.threads, can_fault, recurses, counts, is_cooperative, words: types.len() }
    }

    /// An `Int` that is known to be below `end`.
    fn special_register(&self, name: &str, end: i64) -> Val<'c> {
        let value = self.ir.intrinsic(&format!("llvm.nvvm.read.ptx.sreg.{name}"), &[], &[]);
        let is_below = self.ir.compare(Int::ULT, value, self.ir.constant_like(value, end.clamp(1, i32::MAX.into())));
        self.ir.call_intrinsic("llvm.assume", &[], &[is_below]);
        value
    }
}
