//! Code for the CPU: the functions of the program, and their calls into the runtime.

mod arrays;
mod exports;
mod offload;
mod outline;
mod polls;
mod strings;
mod threads;

use std::collections::{HashMap, HashSet};

use aptc_runtime::abi::Image;
use inkwell::IntPredicate as Int;
use inkwell::attributes::AttributeLoc;
use inkwell::module::Linkage;
use inkwell::values::FunctionValue;

pub use self::arrays::frame_bytes;
pub use self::exports::exports;
pub use self::polls::insert_polls;
use super::Product;
use super::emit::{Descriptor, Device, Emitter, Failure, Flags, Platform, Value};
use super::ir::{Ir, Op, Ty, Val};
use crate::analysis::Offload;
use crate::apt::*;
use crate::source::{Sources, Span};

pub const MAIN: &str = "aptc_main";

/// The symbol through which the runtime calls an export.
pub fn adapter_name(export: &str) -> String {
    format!("entry.{export}")
}

pub struct Cpu<'a, 'c> {
    sources: &'a Sources,
    functions: Vec<FunctionValue<'c>>,
    /// Whether the current function is a long one, whose loops are outlined.
    outlines_loops: bool,
    sites: HashMap<Span, Val<'c>>,
    /// Arrays that are returned or swapped, and so cannot live on the stack.
    escaping: HashSet<DataId>,
    /// What the current function may still put on the stack.
    stack_bytes: i64,
    offload: Offload,
    /// By the index of each launch.
    kernel_numbers: HashMap<DataId, usize>,
    /// Mirrored arrays whose use a statement around the current one has announced.
    announced: HashSet<DataId>,
    /// The next `print` gives the results of a call, whose arrays the runtime moves to where the caller wants them.
    delivers: bool,
}

pub fn emit(ir: &Ir, program: &Program, sources: &Sources, flags: Flags, image: &Image, product: Product) {
    let (escaping, graph) = (arrays::escaping(program), CallGraph::new(program));
    let launches = super::gpu::launches(program).into_iter().filter_map(Stmt::as_nest);
    let kernel_numbers = launches.map(|grid| grid.axes[0].index).zip(0..).collect();
    let (offload, (functions, sites, announced)) = (Offload::new(program), Default::default());
    let cpu = Cpu {
        outlines_loops: false,
        sources,
        functions,
        sites,
        escaping,
        stack_bytes: 0,
        offload,
        kernel_numbers,
        announced,
        delivers: false,
    };
    let mut emitter = Emitter::new(ir, program, flags, cpu);
    emitter.platform.functions = program.functions.iter().map(|function| emitter.declare_function(function)).collect();
    for (id, may_collect) in program.function_ids().zip(strings::may_collect(program, &graph)) {
        emitter.define_function(id, graph.is_recursive(id), may_collect);
    }
    match product {
        Product::Executable => add_entry_point(ir, image),
        Product::Library(name) => emitter.define_exports(name, image),
        Product::Object | Product::Hosted => emitter.show_adapters(),
        Product::Ir | Product::Assembly => emitter.keep_entries(),
    }
}

fn image_text<'c>(ir: &Ir<'c>, image: &Image) -> Val<'c> {
    ir.bytes(&serde_json::to_vec(image).expect("an image is plain data"), 1)
}

/// Starts a function that runs before the runtime has seen whether this CPU can run the rest.
fn enter_before_cpu_check<'c>(ir: &Ir<'c>, function: FunctionValue<'c>) {
    for (key, value) in [("target-cpu", "generic"), ("target-features", "")] {
        function.add_attribute(AttributeLoc::Function, ir.context.create_string_attribute(key, value));
    }
    ir.enter(ir.context.append_basic_block(function, "entry"));
}

/// Adds the C `main` of an executable.
fn add_entry_point(ir: &Ir, image: &Image) {
    let (int, pointer) = (ir.ty(Element::Int), ir.pointer_ty());
    let main = ir.module.add_function("main", ir.function_ty(Some(int), [int, pointer]), None);
    let start = ir.module.add_function("aptc_start", ir.function_ty(Some(int), [int, pointer, pointer, pointer]), None);
    enter_before_cpu_check(ir, main);
    let program = ir.module.get_function(MAIN).expect("an executable has a main").as_global_value().as_pointer_value();
    let arguments = [main.get_params(), vec![program.into(), image_text(ir, image)]].concat();
    ir.finish(ir.call(start, &arguments).try_as_basic_value().basic());
}

impl<'a, 'c> Platform<'c> for Cpu<'a, 'c> {
    fn fail(emitter: &mut Emitter<'_, 'c, Self>, Failure { check, ty, value, bound, span }: Failure<'c>) {
        let (ir, site) = (emitter.ir, emitter.site(span));
        emitter.runtime("aptc_fail", &[site, ir.long(check as i64), ir.long(ty as i64), value, bound]);
        ir.unreachable();
    }

    fn statement(emitter: &mut Emitter<'_, 'c, Self>, stmt: &Stmt) -> bool {
        if emitter.announce_around(stmt) || emitter.outline_loop(stmt) {
            return true;
        }
        match &stmt.kind {
            StmtKind::Declare { init: Init::Scalar(_), .. } => return false,
            StmtKind::Declare { data, init } => emitter.declare_array(*data, init, stmt.span),
            StmtKind::Copy { to, from } => {
                let (to, from) = (emitter.view(to), emitter.view(from));
                emitter.copy(&to, &from, stmt.span);
            }
            StmtKind::Call(call @ Call { callee: Callee::Function(callee), .. }) => emitter.call(*callee, call),
            StmtKind::Call(call @ Call { callee: Callee::Service(Service::Share), .. }) => {
                emitter.share(Announcement::of(call), stmt.span)
            }
            StmtKind::Call(call @ Call { callee: Callee::Service(service), .. }) => {
                emitter.serve(*service, call, stmt.span)
            }
            StmtKind::Print { file, items } => emitter.print(file.as_ref(), items, stmt.span),
            StmtKind::Read { target, file } => {
                let (site, file, target) = (emitter.site(stmt.span), emitter.data_file(file), emitter.view(target));
                emitter.runtime("aptc_read", &[site, file, target.for_runtime(emitter.ir)]);
            }
            StmtKind::Nest(nest) => match nest.schedule.threads {
                Threads::ByWork | Threads::ByPoint => emitter.on_threads(nest, stmt.span),
                Threads::Grid(_) => emitter.launch(stmt),
                Threads::One | Threads::Among(_) => return false,
            },
            StmtKind::Sweep(sweep) => emitter.sweep(sweep, stmt.span),
            _ => return false,
        }
        true
    }

    fn release(emitter: &mut Emitter<'_, 'c, Self>, array: Descriptor<'c>) {
        emitter.runtime("aptc_release", &[array.for_runtime(emitter.ir)]);
    }

    fn device_of(&self, array: DataId) -> Device {
        if self.offload.mirrored.contains(&array) { Device::Mirrored } else { Device::Local }
    }

    fn poll(emitter: &mut Emitter<'_, 'c, Self>) {
        emitter.poll();
    }

    fn before_load(emitter: &mut Emitter<'_, 'c, Self>, array: DataId, cell: Val<'c>) {
        emitter.announce_load(array, cell, emitter.program.data[array].span);
    }
}

impl<'c> Emitter<'_, 'c, Cpu<'_, 'c>> {
    /// An internal function with these parameters and then `extra`. No two arrays that it is passed overlap if one
    /// of them is written.
    fn add_function(
        &self,
        name: &str,
        result: Option<Ty<'c>>,
        parameters: &[DataId],
        extra: &[Ty<'c>],
    ) -> FunctionValue<'c> {
        let types: Vec<_> =
            parameters.iter().flat_map(|&data| self.passed_types(data)).chain(extra.iter().copied()).collect();
        let function =
            self.ir.module.add_function(name, self.ir.function_ty(result, types.clone()), Some(Linkage::Internal));
        let is_exclusive = !parameters.iter().any(|&data| self.is_watched_by_runtime(data));
        for (_, position) in types.iter().zip(0..).filter(|(ty, _)| ty.is_pointer_type() && is_exclusive) {
            self.ir.mark(function, AttributeLoc::Param(position), "noalias");
        }
        function
    }

    fn declare_function(&self, function: &Function) -> FunctionValue<'c> {
        let result = function.result.map(|result| self.passed_types(result)[0]);
        let extents = Vec::from_iter(result.filter(|result| result.is_pointer_type()));
        // A dot keeps the user's names apart from those of C.
        let name = if function.kind == FunctionKind::Main { MAIN.to_owned() } else { format!("apt.{}", function.name) };
        let declared = self.add_function(&name, result, &function.parameters, &extents);
        if function.kind == FunctionKind::Main {
            declared.set_linkage(Linkage::External);
        }
        declared
    }

    fn define_function(&mut self, id: FunctionId, is_recursive: bool, may_collect: bool) {
        let (ir, function, declared) = (self.ir, &self.program[id], self.platform.functions[id.0 as usize]);
        self.platform.stack_bytes = if is_recursive { 0 } else { arrays::FUNCTION_STACK };
        self.platform.outlines_loops = outline::is_long(&function.body);
        self.define(declared, &function.body, |emitter| {
            let mut passed = declared.get_param_iter();
            function.parameters.iter().for_each(|&parameter| emitter.receive(parameter, &mut passed));
            emitter.frame.result_extents = passed.next();
            if let Some(depth) = function.depth {
                emitter.guard_stack(depth, function.span);
            }
            if may_collect {
                emitter.make_shadow_frame(function);
            }
            emitter.block(&function.body);
            if function.result.is_some() { ir.unreachable() } else { emitter.leave_function(None) }
        });
    }

    fn guard_stack(&mut self, depth: DataId, span: Span) {
        const CALLS_BETWEEN_CHECKS: i64 = 64;
        let (ir, depth) = (self.ir, self.capture(depth)[0]);
        let phase = ir.op(Op::And, depth, ir.long(CALLS_BETWEEN_CHECKS - 1));
        let is_due = ir.unlikely(ir.compare(Int::EQ, phase, ir.long(CALLS_BETWEEN_CHECKS - 1)));
        self.where_(Value::Uniform(is_due), |emitter| {
            let site = emitter.site(span);
            emitter.runtime("aptc_guard_stack", &[site, depth]);
        });
    }

    /// Where a fault says that it happened.
    fn site(&mut self, span: Span) -> Val<'c> {
        let Cpu { sites, sources, .. } = &mut self.platform;
        *sites.entry(span).or_insert_with(|| self.ir.bytes(sources.quote(span).as_bytes(), 1))
    }

    fn runtime_function(&self, name: &str, result: Option<Ty<'c>>, arguments: &[Val<'c>]) -> FunctionValue<'c> {
        self.ir.module.get_function(name).unwrap_or_else(|| {
            let ty = self.ir.function_ty(result, arguments.iter().map(|argument| argument.get_type()));
            let function = self.ir.module.add_function(name, ty, None);
            if name == "aptc_fail" {
                ["cold", "noreturn"]
                    .into_iter()
                    .for_each(|trait_| self.ir.mark(function, AttributeLoc::Function, trait_));
            }
            function
        })
    }

    fn runtime(&self, name: &str, arguments: &[Val<'c>]) {
        self.ir.call(self.runtime_function(name, None, arguments), arguments);
    }

    fn ask_runtime(&self, name: &str, result: Ty<'c>, arguments: &[Val<'c>]) -> Val<'c> {
        self.ir
            .call(self.runtime_function(name, Some(result), arguments), arguments)
            .try_as_basic_value()
            .unwrap_basic()
    }

    fn call(&mut self, callee: FunctionId, Call { result, arguments, .. }: &Call) {
        let (ir, function) = (self.ir, self.platform.functions[callee.0 as usize]);
        let mut passed = self.pass_all(arguments, callee);
        match *result {
            Some(array) if self.program.data[array].is_array() => {
                let extents = ir.reserve(ir.long_ty(), self.program.data[array].shape.len() as u32, 8);
                passed.push(extents);
                let origin = ir.call(function, &passed).try_as_basic_value().unwrap_basic();
                self.adopt(array, origin, |dimension| ir.word(extents, dimension));
            }
            _ => {
                let value = ir.call(function, &passed).try_as_basic_value().basic();
                result.zip(value).inspect(|&(result, value)| self.declare_scalar(result, Value::Uniform(value)));
            }
        }
    }

    fn serve(&mut self, service: Service, Call { result, arguments, .. }: &Call, span: Span) {
        let (ir, element) = (self.ir, self.program.data.service_element(service, *result, arguments));
        self.platform.delivers = service == Service::Deliver;
        let mut passed = vec![self.site(span), ir.long(service as i64), ir.long(element as i64)];
        for argument in arguments {
            let Argument::Scalar(value) = argument else { unreachable!("services take scalars") };
            passed.push(ir.to_bits(self.scalar(value), value.ty));
        }
        passed.resize(6, ir.long(0));
        let bits = self.ask_runtime("aptc_serve", ir.long_ty(), &passed);
        if let Some(result) = *result {
            self.declare_scalar(result, Value::Uniform(ir.of_bits(bits, self.program.data[result].element)));
        }
    }

    fn share(&mut self, Announcement { number, work, bounds, inputs, arrays }: Announcement, span: Span) {
        let (ir, site, work) = (self.ir, self.site(span), self.scalar(&work));
        let counts = [bounds.len() / 2, inputs.len(), arrays.len()].map(|count| ir.long(count as i64));
        let [bounds, inputs] = [bounds, inputs].map(|list| Vec::from_iter(list.iter().map(|own| self.scalar(own))));
        let arrays = arrays.into_iter().map(|array| self.array(array).for_runtime(ir)).collect();
        let lists = [bounds, inputs, arrays].map(|list| ir.words(&list));
        self.runtime("aptc_share", &[site, ir.words(&[&[ir.long(number as i64), work], &counts[..], &lists].concat())]);
    }

    /// A scalar is printed as an array of rank 0.
    fn item(&mut self, item: &Argument) -> Descriptor<'c> {
        let ir = self.ir;
        match item {
            Argument::Scalar(value) => {
                Descriptor::dense(ir, value.ty, ir.words(&[ir.to_bits(self.scalar(value), value.ty)]), &[], None)
            }
            Argument::Array(place) | Argument::Mutable(place) => self.view(place),
        }
    }

    /// The address of the runtime's `FileArguments`.
    fn data_file(&mut self, DataFile { path, picks }: &DataFile) -> Val<'c> {
        let (ir, path) = (self.ir, self.scalar(path));
        let pair = |pick: &Expr| [ir.long(pick.ty as i64), ir.to_bits(self.scalar(pick), pick.ty)];
        let pairs: Vec<_> = picks.iter().flat_map(pair).collect();
        ir.words(&[path, ir.long(picks.len() as i64), ir.words(&pairs)])
    }

    fn print(&mut self, file: Option<&Expr>, items: &[Argument], span: Span) {
        let (ir, name) = (self.ir, file.map_or(self.ir.long(0), |file| self.scalar(file)));
        let views: Vec<_> = items.iter().map(|item| self.item(item).for_runtime(ir)).collect();
        let site = self.site(span);
        self.runtime(
            "aptc_print",
            &[site, ir.long(file.is_some().into()), name, ir.long(items.len() as i64), ir.words(&views)],
        );
    }
}
