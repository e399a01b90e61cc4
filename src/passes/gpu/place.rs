//! Decides which nests run on the device, marks them as shared out, and gives them functions of their own to call.

use std::collections::HashMap;

use super::flat::Worker;
use super::locals::{self, STACK_BYTES};
use crate::analysis::{Footprint, work};
use crate::apt::visit::{self, each_stmt_mut};
use crate::apt::*;
use crate::passes::Context;

/// Inside a pattern that the host runs, one with fewer operations is not worth a launch each time.
const LEAST_INNER_WORK: i64 = 1 << 12;

/// What a function and all that it calls ask of a thread.
#[derive(Clone, Copy)]
struct Demands {
    /// `None` if an array has a size that only the run knows, or is returned.
    stack_bytes: Option<i64>,
    recursive: bool,
}

struct Placer<'a> {
    program: &'a mut Program,
    demands: Vec<Demands>,
    device_copies: HashMap<FunctionId, FunctionId>,
    /// The functions as they were before any nest was marked.
    originals: Vec<Function>,
}

pub fn run(program: &mut Program, _: &Context) {
    let graph = CallGraph::new(program);
    let own = |id: FunctionId| {
        let returns_array = program[id].result.is_some_and(|result| program.data[result].is_array());
        let stack_bytes = locals::total_bytes(&program[id].body, &program.data).filter(|_| !returns_array);
        Demands { stack_bytes, recursive: graph.is_recursive(id) }
    };
    let demands = graph.summarise(own, |own, other| {
        own.stack_bytes = own.stack_bytes.zip(other.stack_bytes).map(|(own, other)| own.saturating_add(other));
        own.recursive |= other.recursive;
    });
    let (ids, originals) = (program.function_ids(), program.functions.clone());
    let mut placer = Placer { program, demands, device_copies: HashMap::new(), originals };
    for id in ids {
        let mut body = std::mem::take(&mut placer.program[id].body);
        placer.block(&mut body, false);
        placer.program[id].body = body;
    }
    program.remove_uncalled();
}

impl Placer<'_> {
    fn block(&mut self, block: &mut Block, in_pattern: bool) {
        for stmt in block {
            let mut in_pattern = in_pattern;
            if let StmtKind::Nest(nest) = &mut stmt.kind
                && nest.order != Order::Loop
            {
                let Some(obstacle) = self.obstacle(nest, in_pattern) else {
                    nest.schedule.threads = Threads::ByWork;
                    self.redirect_calls(&mut nest.body);
                    continue;
                };
                let text = format!("on the host, because {obstacle}");
                let remarks = nest.origins.iter().map(|origin| Remark { span: origin.span, text: text.clone() });
                self.program.remarks.extend(remarks);
                in_pattern = true;
            }
            stmt.blocks_mut().into_iter().for_each(|inner| self.block(inner, in_pattern));
        }
    }

    fn obstacle(&self, nest: &Nest, in_pattern: bool) -> Option<&'static str> {
        if let Order::Sequential(obstacle) = nest.order {
            return Some(obstacle.reason());
        }
        let (data, footprint) = (&self.program.data, Footprint::of(nest));
        let mut calls = Vec::new();
        visit::each_stmt(&nest.body, &mut |stmt| calls.extend(stmt.callee().map(|id| self.demands[id.0 as usize])));
        let recursions = || calls.iter().filter(|call| call.recursive);
        let operations = (nest.points() * work(nest, nest.axes[0].end.span)).as_integer();
        let combines_in_memory = footprint.references.iter().any(|own| own.combines);
        Some(if in_pattern && operations.is_some_and(|operations| operations < LEAST_INNER_WORK) {
            "it is small, and inside a pattern that runs there"
        } else if calls.iter().any(|call| call.stack_bytes.is_none_or(|bytes| bytes > STACK_BYTES)) {
            "it calls a function that returns an array, or has arrays that are large or sized at run time"
        } else if locals::spilled(nest, Worker::Thread, data)
            .is_none_or(|spilled| nest.order == Order::Scan && !spilled.is_empty())
        {
            "its iterations have arrays of their own, for which the device cannot plan"
        } else if recursions().any(|call| call.stack_bytes != Some(0)) {
            "its recursion has frames that are too large for the device"
        } else if recursions().next().is_some()
            && (nest.order == Order::Scan || combines_in_memory || !footprint.is_repeatable())
        {
            "it recurses, and could not be run again if the device's stack ran out"
        } else {
            return None;
        })
    }

    fn redirect_calls(&mut self, block: &mut Block) {
        each_stmt_mut(block, &mut |stmt| {
            if let Some((callee, _)) = stmt.call_mut() {
                *callee = self.device_copy(*callee);
            }
        });
    }

    /// The host's version may come to hold launches, which a thread cannot make.
    fn device_copy(&mut self, original: FunctionId) -> FunctionId {
        if let Some(&copy) = self.device_copies.get(&original) {
            return copy;
        }
        let id = self.program.add_copy(&self.originals[original.0 as usize]);
        let mut body = std::mem::take(&mut self.program[id].body);
        self.device_copies.insert(original, id);
        self.redirect_calls(&mut body);
        self.program[id].body = body;
        id
    }
}
