//! Lets several threads compile one program. Each emits all of it, which is quick, and keeps only its share of the
//! kernels for LLVM, which is not.

use inkwell::GlobalVisibility;
use inkwell::module::Linkage;
use inkwell::values::FunctionValue;

use super::ir::Ir;

/// `number` of `count`.
#[derive(Clone, Copy)]
pub struct Share {
    pub number: usize,
    pub count: usize,
}

/// A kernel's entry, which other code knows only by its address, and the function with its loops.
pub type Kernel<'c> = [FunctionValue<'c>; 2];

fn instructions(function: FunctionValue) -> usize {
    function.get_basic_block_iter().map(|block| block.get_instructions().count()).sum()
}

/// Leaves to other shares what is theirs. The first has all that is not a kernel.
pub fn keep<'c>(ir: &Ir<'c>, kernels: &[Kernel<'c>], share: Share) {
    let disown = |function: FunctionValue| function.set_linkage(Linkage::AvailableExternally);
    if share.number > 0 {
        let is_entry =
            |function: &FunctionValue| function.get_linkage() == Linkage::External && function.count_basic_blocks() > 0;
        ir.module.get_functions().filter(is_entry).for_each(disown);
    }
    let mut sized: Vec<_> = kernels.iter().map(|&[entry, loops]| (instructions(loops), entry)).collect();
    sized.sort_by_key(|&(size, _)| std::cmp::Reverse(size));
    let mut loads = vec![0; share.count];
    loads[0] =
        ir.module.get_functions().map(instructions).sum::<usize>() - sized.iter().map(|(size, _)| size).sum::<usize>();
    for (size, entry) in sized {
        let owner = (0..share.count).min_by_key(|&number| loads[number]).expect("there is a share");
        loads[owner] += size;
        entry.set_linkage(Linkage::External);
        entry.as_global_value().set_visibility(GlobalVisibility::Hidden);
        if owner != share.number {
            disown(entry);
        }
    }
}
