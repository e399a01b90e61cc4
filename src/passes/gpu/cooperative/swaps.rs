//! A kernel swaps only its own copies of addresses. It keeps track of which storage each name has, for the host to follow.

use super::*;
use crate::apt::visit::replace_stmts;

/// Each array that is swapped, and the variable with the number of the array whose storage it has.
pub struct Swaps(Vec<(DataId, DataId)>);

fn exchange([first, second]: [DataId; 2], b: &mut Builder, out: &mut Block) {
    let kept = b.bind("kept", b.load(first), out);
    out.extend([Stmt::assign(first, b.load(second)), Stmt::assign(second, kept)]);
}

impl Swaps {
    pub fn track(body: &mut Block, b: &mut Builder) -> Self {
        let (mut holders, of_threads) = (Vec::<(DataId, DataId)>::new(), Uses::of(body).declared);
        replace_stmts(body, &mut |stmt, out| {
            if let StmtKind::Swap(first, second) = stmt.kind
                && !of_threads.contains(&first)
            {
                let pair = [first, second].map(|array| {
                    if !holders.iter().any(|&(own, _)| own == array) {
                        holders.push((array, b.unit.data.scalar("holder", Element::Long, stmt.span)));
                    }
                    holders.iter().find(|&&(own, _)| own == array).expect("it was just added").1
                });
                exchange(pair, b, out);
            }
            out.push(stmt);
        });
        Self(holders)
    }

    pub fn declarations(&self, b: &Builder) -> Block {
        (0..).zip(&self.0).map(|(number, &(_, holder))| Stmt::declare(holder, b.long(number))).collect()
    }

    /// Gives each name in turn the storage that it had at the kernel's end.
    pub fn repeat_on_host(&self, b: &mut Builder) -> Block {
        let mut out = Vec::new();
        let has = Vec::from_iter((0..self.0.len() as i64).map(|number| b.variable("has", b.long(number), &mut out)));
        for (first, &(array, holder)) in self.0.iter().enumerate() {
            for (second, &(other, _)) in self.0.iter().enumerate().skip(first + 1) {
                let [own, others] = [array, other].map(|own| (b.unit.data[own].element, b.unit.data[own].shape.len()));
                if own == others {
                    let mut swap = vec![Stmt::new(StmtKind::Swap(array, other), b.span)];
                    exchange([has[first], has[second]], b, &mut swap);
                    out.push(only_if(b.load(has[second]).binary(BinaryOp::Eq, b.load(holder)), swap));
                }
            }
        }
        out
    }
}
