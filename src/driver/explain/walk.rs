//! Every statement of a program, with what is around it.

use crate::apt::*;

/// A statement, by its place in its block.
#[derive(Clone, Copy)]
pub struct Step<'a> {
    pub block: &'a Block,
    pub position: usize,
}

impl<'a> Step<'a> {
    pub fn stmt(self) -> &'a Stmt {
        &self.block[self.position]
    }

    pub fn later(self) -> &'a [Stmt] {
        &self.block[self.position + 1..]
    }
}

pub struct Site<'a> {
    pub function: &'a Function,
    pub step: Step<'a>,
    /// The statements that hold it, innermost first.
    pub around: Vec<Step<'a>>,
}

impl<'a> Site<'a> {
    pub fn stmt(&self) -> &'a Stmt {
        self.step.stmt()
    }

    pub fn outer(&self) -> impl Iterator<Item = &'a Stmt> {
        self.around.iter().map(|step| step.stmt())
    }
}

/// Those of the statements that are `wanted`.
pub fn sites(program: &Program, wanted: fn(&Stmt) -> bool) -> Vec<Site<'_>> {
    fn walk<'a>(block: &'a Block, around: &mut Vec<Step<'a>>, visit: &mut impl FnMut(Step<'a>, &[Step<'a>])) {
        for (position, stmt) in block.iter().enumerate() {
            visit(Step { block, position }, around);
            around.push(Step { block, position });
            stmt.blocks().into_iter().for_each(|inner| walk(inner, around, visit));
            around.pop();
        }
    }
    let mut sites = Vec::new();
    for function in &program.functions {
        walk(&function.body, &mut Vec::new(), &mut |step, around| {
            if wanted(step.stmt()) {
                sites.push(Site { function, step, around: around.iter().rev().copied().collect() });
            }
        });
    }
    sites
}
