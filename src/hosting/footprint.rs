//! Whether optimised code keeps to the cells of a caller's views.
//!
//! To the passes a view's storage is an array like any other, which they may copy or swap as a whole, as for a time
//! loop. They cannot get at a cell outside the view but through a whole array or row, or through the storage's extents.

use std::collections::HashSet;

use super::Instance;
use crate::apt::visit::{Access, Visitor};
use crate::apt::*;

struct Follower<'a> {
    program: &'a Program,
    /// The storage, under its name in each function that it reaches.
    names: HashSet<DataId>,
    waiting: Vec<FunctionId>,
    is_left: bool,
}

impl Visitor for Follower<'_> {
    fn stmt(&mut self, stmt: &Stmt) {
        let StmtKind::Call(Call { callee: Callee::Function(callee), arguments, .. }) = &stmt.kind else {
            return self.walk_stmt(stmt);
        };
        for (argument, &parameter) in arguments.iter().zip(&self.program[*callee].parameters) {
            match argument {
                Argument::Array(array) | Argument::Mutable(array) if self.names.contains(&array.data) => {
                    self.waiting.extend(self.names.insert(parameter).then_some(*callee));
                    array.subscripts.iter().for_each(|subscript| self.expr(subscript));
                }
                _ => self.argument(argument),
            }
        }
    }

    fn expr(&mut self, expr: &Expr) {
        match (&expr.kind, expr.operands()) {
            // Such a check gives the subscript as it is.
            (ExprKind::Check(Check::Index, _), [subscript, Expr { kind: ExprKind::Extent(..), .. }]) => {
                self.expr(subscript)
            }
            _ => self.walk_expr(expr),
        }
    }

    fn place(&mut self, place: &Place, access: Access) {
        match self.program.data.shape_of(place) {
            [] => place.subscripts.iter().for_each(|subscript| self.expr(subscript)),
            _ => self.walk_place(place, access),
        }
    }

    fn data(&mut self, data: &DataId, _: Option<Access>) {
        self.is_left |= self.names.contains(data);
    }
}

/// The positions of the views outside of which the instance's entry may read or write.
pub fn views_left(program: &Program, instance: &Instance) -> Vec<usize> {
    let entry = program.entries[0];
    let is_left = |&position: &usize| {
        let names = HashSet::from([program[entry].parameters[position]]);
        let mut follower = Follower { program, names, waiting: vec![entry], is_left: false };
        while let Some(function) = follower.waiting.pop() {
            follower.block(&program[function].body);
        }
        follower.is_left
    };
    let has_gaps = |&position: &usize| instance.views[position].as_ref().is_some_and(|strides| !strides.is_whole);
    (0..instance.views.len()).filter(has_gaps).filter(is_left).collect()
}
