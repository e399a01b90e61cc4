//! Finds which registers are still needed where, and makes every other one empty.
//!
//! A place can be read only by emptying it, and set only by adding to it. So the last read of a register need not put
//! it back, and a register that is defined needs no clearing first.

use std::collections::BTreeSet;

use crate::backend::sleptsov::code::*;

type Live = BTreeSet<Register>;

/// Drops the blocks that nothing leads to, and joins those that always follow one another.
pub fn straighten(code: &mut Code) {
    let mut entrances = vec![0_usize; code.blocks.len()];
    let mut open: Vec<_> = code.routines[0].entry.into_iter().collect();
    entrances[open[0].0] = 2;
    while let Some(Label(label)) = open.pop() {
        let block = &code.blocks[label];
        let called = block.ops.iter().filter_map(|op| match op {
            Op::Call(call) => Some((code.routines[call.routine.0].entry?, 2)),
            _ => None,
        });
        for (target, ways) in block.cases().iter().map(|case| (case.target, 1)).chain(called) {
            open.extend((entrances[target.0] == 0).then_some(target));
            entrances[target.0] += ways;
        }
    }
    let unused = || Block { ops: Vec::new(), end: End::Branch(Vec::new()) };
    for label in 0..code.blocks.len() {
        if entrances[label] == 0 {
            code.blocks[label] = unused();
        }
        while let [Case { at_least, target: Label(next), .. }] = code.blocks[label].cases()
            && let (true, next) = (at_least.is_empty(), *next)
            && entrances[next] == 1
        {
            let Block { ops, end } = std::mem::replace(&mut code.blocks[next], unused());
            code.blocks[label].ops.extend(ops);
            code.blocks[label].end = end;
        }
    }
}

struct Liveness<'a> {
    code: &'a Code,
    at_start: Vec<Live>,
}

impl<'a> Liveness<'a> {
    fn new(code: &'a Code) -> Self {
        let mut sources = vec![Vec::new(); code.blocks.len()];
        for (label, block) in code.blocks.iter().enumerate() {
            block.cases().iter().for_each(|case| sources[case.target.0].push(label));
        }
        let mut liveness = Self { code, at_start: vec![Live::new(); code.blocks.len()] };
        let mut open: BTreeSet<_> = (0..code.blocks.len()).collect();
        while let Some(label) = open.pop_last() {
            let mut live = liveness.at_end(&code.blocks[label]);
            code.blocks[label].ops.iter().rev().for_each(|op| liveness.step_back(op, &mut live));
            if live != liveness.at_start[label] {
                liveness.at_start[label] = live;
                open.extend(&sources[label]);
            }
        }
        liveness
    }

    fn at_end(&self, block: &Block) -> Live {
        let mut live = Live::new();
        for case in block.cases() {
            live.extend(&self.at_start[case.target.0]);
            self.revive(case.at_least.iter().map(|&(register, _)| register), &mut live);
        }
        if let End::Return(RoutineId(routine)) = block.end {
            let Routine { gives, link, .. } = &self.code.routines[routine];
            live.extend(gives.iter().chain([link]));
        }
        live
    }

    fn is_needed(&self, register: Register, live: &Live) -> bool {
        self.code.is_pinned(register) || live.contains(&register)
    }

    fn revive(&self, registers: impl IntoIterator<Item = Register>, live: &mut Live) {
        live.extend(registers.into_iter().filter(|&register| !self.code.is_pinned(register)));
    }

    fn has_effect(&self, op: &Op, live: &Live) -> bool {
        let is_needed = |&(register, _): &(Register, u64)| self.is_needed(register, live);
        match op {
            Op::Add { parts, .. } => parts.iter().flat_map(|part| &part.to).any(is_needed),
            Op::Offset(register, _) => self.is_needed(*register, live),
            Op::Rewrite(rules) => rules.iter().flat_map(|rule| rule.inputs.iter().chain(&rule.outputs)).any(is_needed),
            Op::Call(Call { routine, gives, .. }) if self.code.routines[routine.0].is_pure => {
                gives.iter().any(|register| live.contains(register))
            }
            Op::Define(_) | Op::Call(_) | Op::At(_) => true,
        }
    }

    fn step_back(&self, op: &Op, live: &mut Live) {
        match op {
            _ if !self.has_effect(op, live) => {}
            Op::Define(register) => _ = live.remove(register),
            Op::Add { from, .. } => self.revive([*from], live),
            Op::Offset(..) | Op::At(_) => {}
            Op::Rewrite(rules) => self.revive(inputs(rules), live),
            Op::Call(Call { takes, gives, .. }) => {
                gives.iter().for_each(|register| _ = live.remove(register));
                live.extend(takes);
            }
        }
    }

    /// Replaces each operation of a block by what `rewrite` makes of it, given what is live after it.
    fn rewrite(&self, block: &Block, mut rewrite: impl FnMut(&Op, &Live) -> Vec<Op>) -> Vec<Op> {
        let (mut live, mut ops) = (self.at_end(block), Vec::new());
        for op in block.ops.iter().rev() {
            ops.extend(rewrite(op, &live).into_iter().rev());
            self.step_back(op, &mut live);
        }
        ops.reverse();
        ops
    }

    /// `op` without what nothing needs, and then the clearing of what it has used for the last time.
    fn pruned(&self, op: &Op, live: &Live) -> Vec<Op> {
        let is_needed = |register: Register| self.is_needed(register, live);
        let (mut op, mut spent) = (op.clone(), Live::new());
        match &mut op {
            op if !self.has_effect(op, live) => return Vec::new(),
            Op::Define(register) => {
                return self.code.is_pinned(*register).then(|| Op::clear(*register)).into_iter().collect();
            }
            Op::Add { from, parts, keep } => {
                parts.iter_mut().for_each(|part| part.to.retain(|&(register, _)| is_needed(register)));
                *keep = is_needed(*from);
            }
            Op::Offset(..) | Op::At(_) => {}
            Op::Rewrite(rules) => {
                spent.extend(inputs(rules));
                for Rule { outputs, .. } in rules.iter_mut() {
                    outputs.retain(|&(register, _)| is_needed(register) || spent.contains(&register));
                }
                spent.retain(|&register| rules.iter().all(|rule| rule.inputs != [(register, 1)]));
            }
            Op::Call(call) => spent.extend(&call.gives),
        }
        [op].into_iter().chain(spent.into_iter().filter(|&register| !is_needed(register)).map(Op::clear)).collect()
    }

    /// For each block, the registers that may be full when it starts although it does not need them.
    fn left_over(&self) -> Vec<Live> {
        let mut left = vec![Live::new(); self.code.blocks.len()];
        for routine in &self.code.routines {
            routine.entry.inspect(|entry| left[entry.0].extend(routine.takes.iter().chain([&routine.link])));
        }
        for block in &self.code.blocks {
            let mut full = self.at_end(block);
            for Case { at_least, spends, target } in block.cases() {
                let is_spent = |register: Register| *spends && at_least.iter().any(|&(tested, _)| tested == register);
                left[target.0].extend(full.iter().filter(|&&register| !is_spent(register)));
                if let [(register, 1)] = at_least[..] {
                    full.remove(&register);
                }
            }
        }
        for ((left, live), block) in left.iter_mut().zip(&self.at_start).zip(&self.code.blocks) {
            left.retain(|register| !live.contains(register));
            if matches!(block.end, End::Halt(..)) && !block.ops.iter().any(|op| matches!(op, Op::Call(_))) {
                left.retain(|&register| block.ops.iter().any(|op| matches!(op, Op::Define(it) if *it == register)));
            }
        }
        left
    }
}

fn inputs(rules: &[Rule]) -> impl Iterator<Item = Register> {
    rules.iter().flat_map(|rule| &rule.inputs).map(|&(register, _)| register)
}

/// Around each call that may come back to its own routine, moves the live registers to a stack and back.
pub fn save_across_recursion(code: &mut Code) {
    let is_recursive = |op: &Op| matches!(op, Op::Call(Call { stack: Some(_), .. }));
    if !code.blocks.iter().flat_map(|block| &block.ops).any(is_recursive) {
        return;
    }
    let waiting = |call: &Call, live: &Live| -> Vec<_> {
        live.iter().copied().filter(|register| !call.gives.contains(register)).collect()
    };
    let (liveness, mut sized) = (Liveness::new(code), code.clone());
    for (label, block) in code.blocks.iter().enumerate() {
        sized.blocks[label].ops = liveness.rewrite(block, |op, live| {
            let Op::Call(call @ Call { stack: Some(stack), .. }) = op else { return vec![op.clone()] };
            let saved = waiting(call, live);
            sized.widen(*stack, saved.len());
            let bank = &sized.banks[stack.0];
            let point = [Op::Define(bank.address), Op::add(bank.top, vec![(bank.address, 1)])];
            let moved = |from, to| [Op::Define(to), Op::add(from, vec![(to, 1)])];
            let lanes = || saved.iter().zip(&bank.lanes);
            let mut ops: Vec<_> = lanes().flat_map(|(&register, lane)| moved(register, lane.incoming)).collect();
            ops.extend(point.iter().cloned().chain([Op::Offset(bank.top, 1)]).chain(bank.exchange(saved.len(), 0)));
            ops.extend(
                [op.clone(), Op::Offset(bank.top, -1)].into_iter().chain(point).chain(bank.exchange(0, saved.len())),
            );
            ops.extend(lanes().flat_map(|(&register, lane)| moved(lane.outgoing, register)));
            ops
        });
    }
    *code = sized;
}

/// Removes what nothing needs, and empties each register where it dies. No `Define` is left.
pub fn empty_dead_registers(code: &mut Code) {
    let liveness = Liveness::new(code);
    let pruned = |(block, left): (&Block, Live)| -> Vec<_> {
        left.into_iter().map(Op::clear).chain(liveness.rewrite(block, |op, live| liveness.pruned(op, live))).collect()
    };
    let ops: Vec<_> = code.blocks.iter().zip(liveness.left_over()).map(pruned).collect();
    code.blocks.iter_mut().zip(ops).for_each(|(block, ops)| block.ops = ops);
}
