//! Inside a parallel nest, writes out copies and fills of whole arrays as nests, which vector lanes and GPU threads
//! can run and other passes can fuse.

use aptc_runtime::data::Severity;

use super::Unit;
use crate::apt::visit::replace_stmts;
use crate::apt::*;

pub fn run(body: &mut Block, unit: &mut Unit) {
    for stmt in body {
        match &mut stmt.kind {
            StmtKind::Nest(nest) if nest.is_parallel() => {
                replace_stmts(&mut nest.body, &mut |stmt, out| open(stmt, out, unit))
            }
            _ => stmt.blocks_mut().into_iter().for_each(|inner| run(inner, unit)),
        }
    }
}

fn open(mut stmt: Stmt, out: &mut Block, unit: &mut Unit) {
    let (span, data) = (stmt.span, &mut *unit.data);
    let nest = match &mut stmt.kind {
        StmtKind::Copy { to, from } if unit.severity == Severity::Strict || data.same_shape(to, from) => {
            data.copy_as_nest(to, from, span)
        }
        StmtKind::Declare { data: array, init: Init::Array { fill: fill @ Some(_), .. } } => {
            let (array, value) = (Place::from(*array), fill.take().expect("the pattern has a fill"));
            out.push(stmt);
            let value = data.bind("fill", value, out);
            data.each_cell(&array, Order::Independent, span, |_, cell| Stmt::assign(array.clone().at(cell), value))
        }
        _ => return out.push(stmt),
    };
    out.push(Stmt::nest(nest, span));
}
