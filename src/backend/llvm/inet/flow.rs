//! The function: a loop that takes the newest call, and a path for each instruction that has run. Within a procedure
//! all jumps lead forward, so an instruction is emitted once all ways to it are known.

use std::collections::{BTreeMap, BTreeSet};

use aptc_inet::native::{ENDED, Instruction, LAYOUT, List, Listing, Procedure, Profile, call_header};
use inkwell::IntPredicate as Int;
use inkwell::attributes::AttributeLoc;
use inkwell::basic_block::BasicBlock;
use inkwell::values::PhiValue;

use super::state::{Held, State};
use crate::backend::llvm::ir::{Ir, Op, Val};

/// A block that is not ended yet, and what is known at its end.
type Way<'c> = (BasicBlock<'c>, State<'c>);

/// A block that takes 64-bit parameters. The first is the count of interactions.
struct Label<'c> {
    block: BasicBlock<'c>,
    parameters: Vec<PhiValue<'c>>,
}

impl<'c> Label<'c> {
    fn new(ir: &Ir<'c>, others: usize) -> Self {
        let (here, block) = (ir.here(), ir.block(""));
        ir.enter(block);
        let parameter = |_| ir.builder.build_phi(ir.long_ty(), "").expect("the builder is positioned");
        let parameters = (0..=others).map(parameter).collect();
        ir.enter(here);
        Self { block, parameters }
    }

    fn jump(&self, ir: &Ir<'c>, count: Val<'c>, others: &[Val<'c>]) {
        for (parameter, value) in self.parameters.iter().zip([count].iter().chain(others)) {
            parameter.add_incoming(&[(value, ir.here())]);
        }
        ir.jump(self.block);
    }

    fn enter(&self, ir: &Ir<'c>) -> (State<'c>, Vec<Val<'c>>) {
        ir.enter(self.block);
        let others = self.parameters[1..].iter().map(|parameter| parameter.as_basic_value());
        (State::new(self.parameters[0].as_basic_value()), others.collect())
    }
}

pub struct Emitter<'a, 'c> {
    pub ir: &'a Ir<'c>,
    pub listing: Listing<'a>,
    profile: &'a Profile,
    pub worker: Val<'c>,
    pub registers: Val<'c>,
    pub nodes: Val<'c>,
    pub state: State<'c>,
    /// Where the guards of the current instruction lead.
    pub miss: Option<Way<'c>>,
    /// By the position that they lead to.
    ways: BTreeMap<u32, Vec<Way<'c>>>,
    next_call: Label<'c>,
    /// Takes the position to return.
    exit: Label<'c>,
    /// By their starts. Each takes its arguments.
    procedures: BTreeMap<u32, Label<'c>>,
}

pub fn emit(ir: &Ir, name: &str, listing: Listing, profile: &Profile) {
    const SYNCHRONOUS: u64 = 1;
    let function = ir.module.add_function(name, ir.function_ty(Some(ir.long_ty()), [ir.long_ty(); 3]), None);
    function.add_attribute(AttributeLoc::Function, ir.attribute("uwtable", SYNCHRONOUS));
    ir.enter(ir.context.append_basic_block(function, ""));
    let [worker, registers, nodes] = [0, 1, 2].map(|position| function.get_params()[position]);
    let procedures = listing.hottest(profile);
    let mut emitter = Emitter {
        ir,
        listing,
        profile,
        worker,
        registers,
        nodes,
        state: State::new(ir.long(0)),
        miss: None,
        ways: BTreeMap::new(),
        next_call: Label::new(ir, 0),
        exit: Label::new(ir, 1),
        procedures: procedures.iter().map(|one| (one.start, Label::new(ir, one.arguments))).collect(),
    };
    emitter.end_procedure();
    emitter.take_call(&procedures);
    procedures.iter().for_each(|procedure| emitter.procedure(procedure.start));
    let (state, position) = emitter.exit.enter(ir);
    let total = ir.op(Op::Add, emitter.word(worker, LAYOUT.interactions), state.count);
    ir.store(emitter.address(worker, LAYOUT.interactions), total);
    ir.finish(Some(position[0]));
}

impl<'c> Emitter<'_, 'c> {
    fn end_procedure(&self) {
        self.next_call.jump(self.ir, self.interactions(), &[]);
    }

    /// Hands the rest of the procedure to register code.
    fn leave(&mut self, position: u64) {
        self.store_registers();
        self.exit.jump(self.ir, self.interactions(), &[self.ir.long(position as i64)]);
    }

    /// Does the redexes that come before any call, and goes to `stop` unless a call is next.
    fn settle(&mut self, stop: BasicBlock<'c>) {
        let ir = self.ir;
        if self.state.may_have_redexes {
            let settled = ir.block("");
            ir.proceed_if(self.has_redexes(), settled);
            self.ask(LAYOUT.drain, &[]);
            ir.branch(self.has_redexes(), stop, settled);
            ir.enter(settled);
        }
        let total = ir.op(Op::Add, self.word(self.worker, LAYOUT.interactions), self.interactions());
        self.expect(ir.compare(Int::ULT, total, self.word(self.worker, LAYOUT.until)), stop);
    }

    fn take_call(&mut self, procedures: &[Procedure]) {
        let (ir, stop) = (self.ir, self.ir.block(""));
        self.state = State { may_have_redexes: true, ..self.next_call.enter(ir).0 };
        self.settle(stop);
        let top = self.top(LAYOUT.calls.top);
        self.expect(ir.compare(Int::NE, top, self.word(self.worker, LAYOUT.calls.start)), stop);
        // The lowest bit only says whether the call may become a task.
        let header = self.with(self.word(self.with(top, Op::Sub, 8), 0), Op::Or, 1);
        let cases = procedures.iter().map(|one| (call_header(one.start, one.arguments, true).0, ir.block("")));
        let cases: Vec<_> = cases.collect();
        ir.switch(header, &cases, stop);
        for (&Procedure { start, arguments }, (_, block)) in procedures.iter().zip(cases) {
            ir.enter(block);
            let frame = self.with(top, Op::Sub, 8 * (arguments as u64 + 1));
            let ports: Vec<_> = (0..arguments).map(|index| self.word(frame, 8 * index)).collect();
            self.set_top(LAYOUT.calls.top, frame);
            self.procedures[&start].jump(ir, self.state.count, &ports);
        }
        ir.enter(stop);
        self.leave(ENDED);
    }

    fn procedure(&mut self, start: u32) {
        let arguments;
        (self.state, arguments) = self.procedures[&start].enter(self.ir);
        (0..).zip(arguments).for_each(|(register, port)| self.set(register, Held::unknown(port)));
        self.go(start);
        while let Some((position, ways)) = self.ways.pop_first() {
            self.join(ways);
            self.instruction(position);
        }
    }

    /// The current block is to go on at `position`.
    pub fn go(&mut self, position: u32) {
        self.ways.entry(position).or_default().push((self.ir.here(), self.state.clone()));
    }

    fn resume(&mut self, (block, state): Way<'c>) {
        self.ir.enter(block);
        self.state = state;
    }

    /// The registers on which the ways differ go through memory.
    fn join(&mut self, mut ways: Vec<Way<'c>>) {
        if ways.len() == 1 {
            return self.resume(ways.remove(0));
        }
        let (label, mut registers) = (Label::new(self.ir, 0), ways[0].1.registers.clone());
        registers.retain(|register, own| ways.iter().all(|(_, state)| state.registers.get(register) == Some(own)));
        let may_have_redexes = ways.iter().any(|(_, state)| state.may_have_redexes);
        for way in ways {
            self.resume(way);
            self.state.registers.retain(|register, _| !registers.contains_key(register));
            self.store_registers();
            label.jump(self.ir, self.interactions(), &[]);
        }
        self.state = State { registers, may_have_redexes, ..label.enter(self.ir).0 };
    }

    fn instruction(&mut self, position: u32) {
        let Some(seen) = self.profile.seen(position) else { return self.leave(position.into()) };
        match self.listing.instruction(position) {
            Instruction::TailCall { target, arguments, done } => {
                return self.tail_call(position, target, arguments, done);
            }
            Instruction::Jump { target, done } => {
                self.state.done += u64::from(done);
                return self.go(target);
            }
            Instruction::Return { done } => {
                self.state.done += u64::from(done);
                return self.end_procedure();
            }
            _ => {}
        }
        for (register, _) in self.listing.tested(position).zip(seen.was_delivered).filter(|&(_, was)| was) {
            self.resolve(register);
        }
        match self.in_line(position, seen.classes) {
            Some(next) => self.go(next),
            None => self.delegate(position),
        }
        if let Some(way) = self.miss.take() {
            self.resume(way);
            if seen.varies { self.delegate(position) } else { self.leave(position.into()) }
        }
    }

    fn tail_call(&mut self, position: u32, target: u32, arguments: List, done: u16) {
        if self.procedures.contains_key(&target) {
            let stop = (self.ir.block(""), self.state.clone());
            self.state.done += u64::from(done);
            self.settle(stop.0);
            let ports: Vec<_> = self.listing.list(arguments).iter().map(|&from| self.take(from).port).collect();
            self.procedures[&target].jump(self.ir, self.interactions(), &ports);
            self.resume(stop);
        }
        self.leave(position.into());
    }

    /// Has the worker do one instruction.
    fn delegate(&mut self, position: u32) {
        let others = match self.listing.instruction(position) {
            Instruction::Link(a, b) => {
                let ports = [a, b].map(|register| self.take(register).port);
                self.ask(LAYOUT.link, &ports);
                return self.go(position + 1);
            }
            Instruction::Split { is_input: true, .. } => [ENDED].into(),
            Instruction::Await { absent, .. } => [absent.into()].into(),
            Instruction::Test { otherwise, absent, .. } | Instruction::Switch { otherwise, absent, .. } => {
                [otherwise.into(), absent.into()].into()
            }
            _ => BTreeSet::new(),
        };
        self.store_registers();
        self.state.registers.clear();
        let next = self.ask(LAYOUT.step, &[self.registers, self.ir.long(position.into())]);
        if !others.is_empty() {
            let cases: Vec<_> = others.into_iter().map(|other| (other, self.ir.block(""))).collect();
            let onward = self.ir.block("");
            self.ir.switch(next, &cases, onward);
            for (other, block) in cases {
                self.ir.enter(block);
                if other == ENDED { self.end_procedure() } else { self.go(other as u32) }
            }
            self.ir.enter(onward);
        }
        self.go(position + 1);
    }
}
