//! Passes real constants to an outlined nest as parameters, if its pattern is called in many places.
//! The functions for those calls are then equal, and LLVM compiles only one.

use super::*;
use crate::apt::visit::{EachExpr, Visitor};

const MANY_CALLS: usize = 24;
const MOST_LIFTED: usize = 16;

pub struct Lifting {
    calls: HashMap<String, usize>,
}

impl Lifting {
    pub fn new(program: &Program) -> Self {
        let mut calls = HashMap::new();
        for function in &program.functions {
            visit::each_stmt(&function.body, &mut |stmt| {
                if let Some(origin) = stmt.as_nest().and_then(|nest| nest.origins.first()) {
                    *calls.entry(origin.name.clone()).or_default() += 1;
                }
            });
        }
        Self { calls }
    }

    /// A power of two stays, since LLVM makes good use of it.
    pub fn constants(&self, nest: &Nest) -> Vec<Expr> {
        let mut found = Vec::new();
        if nest.origins.first().and_then(|origin| self.calls.get(&origin.name)) >= Some(&MANY_CALLS) {
            EachExpr(|expr: &Expr| {
                let is_lifted = expr.ty.is_real() && expr.as_const().is_some() && !contraction::is_power_of_two(expr);
                if is_lifted && found.len() < MOST_LIFTED && !found.contains(expr) {
                    found.push(expr.clone());
                }
            })
            .block(&nest.body);
        }
        found
    }
}

impl<'c, P: Platform<'c>> Emitter<'_, 'c, P> {
    pub fn receive_constants(&mut self, constants: &[Expr], passed: &mut impl Iterator<Item = Val<'c>>) {
        self.frame.lifted = constants.iter().cloned().zip(passed).collect();
    }

    pub(super) fn constant(&self, expr: &Expr, bits: u64) -> Val<'c> {
        let lifted = self.frame.lifted.iter().find(|(own, _)| own == expr);
        lifted.map_or_else(|| self.ir.constant(self.ir.ty(expr.ty), bits), |&(_, parameter)| parameter)
    }
}
