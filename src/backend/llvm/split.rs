//! Lets several threads compile one program. Each emits all of it, which is quick, and keeps only its share for LLVM,
//! which is not. Functions that are never inlined can go to any share, and the first share has the rest.

use inkwell::GlobalVisibility;
use inkwell::attributes::AttributeLoc;
use inkwell::module::Linkage;
use inkwell::values::FunctionValue;

use super::ir::{Ir, instructions};

/// LLVM's register allocator takes time out of all proportion for a function with more instructions or blocks.
const HUGE_INSTRUCTIONS: usize = 60_000;
const HUGE_BLOCKS: u32 = 3000;
/// With more instructions than this in a module, LLVM's inliner could make a huge function out of ordinary ones.
const LARGE_MODULE: usize = 20_000;
const LARGEST_INLINED: usize = 200;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Share {
    /// `number` of `count`.
    Part {
        number: usize,
        count: usize,
    },
    /// The functions that are too large to be optimised in full, which are in no part.
    Huge,
    Whole,
}

/// Leaves to other shares what is theirs. Says whether there is anything in [`Share::Huge`].
pub fn keep<'c>(ir: &Ir<'c>, share: Share) -> bool {
    let mut functions: Vec<_> = ir.definitions().map(|function| (instructions(function), function)).collect();
    functions.sort_by_key(|&(size, _)| std::cmp::Reverse(size));
    let is_huge =
        |size, function: FunctionValue| size > HUGE_INSTRUCTIONS || function.count_basic_blocks() > HUGE_BLOCKS;
    let is_large_module = functions.iter().map(|(size, _)| size).sum::<usize>() > LARGE_MODULE;
    let is_movable = |&(size, function): &(usize, FunctionValue<'c>)| {
        is_huge(size, function) || ir.has_mark(function, "noinline") || is_large_module && size > LARGEST_INLINED
    };
    let (movable, rest): (Vec<_>, Vec<_>) = functions.into_iter().partition(is_movable);
    movable.iter().for_each(|&(_, function)| ir.mark(function, AttributeLoc::Function, "noinline"));
    let (own, count) = match share {
        Share::Part { number, count } => (Some(number), count),
        Share::Huge => (None, 1),
        Share::Whole => return false,
    };
    let disown = |function: FunctionValue| function.set_linkage(Linkage::AvailableExternally);
    let mut loads = vec![0; count];
    for (size, function) in rest {
        loads[0] += size;
        if function.get_linkage() == Linkage::External && own != Some(0) {
            disown(function);
        }
    }
    for &(size, function) in &movable {
        let owner = (0..count).min_by_key(|&number| loads[number]).filter(|_| !is_huge(size, function));
        owner.inspect(|&owner| loads[owner] += size);
        if function.get_linkage() == Linkage::Internal {
            function.set_linkage(Linkage::External);
            function.as_global_value().set_visibility(GlobalVisibility::Hidden);
        }
        if owner != own {
            disown(function);
        }
    }
    movable.into_iter().any(|(size, function)| is_huge(size, function))
}
