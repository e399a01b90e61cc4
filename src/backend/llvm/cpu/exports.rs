//! The C functions of a library. Each hands its arguments to the runtime as words, with a function that calls the entry.

use aptc_runtime::abi::library::{Export, Parameter};

use super::*;

/// The signatures of the entries.
pub fn exports(program: &Program) -> Vec<Export> {
    let polling = polls::polling_functions(program);
    let mirrored = if program.interfaces.is_empty() { HashSet::new() } else { Offload::new(program).mirrored };
    let export = |(&entry, interface): (&FunctionId, &Interface)| Export {
        name: program[entry].name.clone(),
        interface: interface.clone(),
        polls: polling[entry.0 as usize],
        mirrored: program[entry].parameters.iter().map(|parameter| mirrored.contains(parameter)).collect(),
    };
    program.entries.iter().zip(&program.interfaces).map(export).collect()
}

/// For each value that C passes: the type of a scalar, or `None` for a pointer.
fn passed_from_c(Interface { parameters, results, .. }: &Interface) -> Vec<Option<Element>> {
    let pointers = |parameter: &Parameter| vec![None; parameter.places()];
    let argument = |parameter: &Parameter| match parameter.element {
        _ if parameter.is_pointer() => pointers(parameter),
        Element::Bool => vec![Some(Element::UInt8)],
        scalar => vec![Some(scalar); 1 + usize::from(parameter.is_complex)],
    };
    parameters.iter().flat_map(argument).chain(results.iter().flat_map(pointers)).collect()
}

impl<'c> Emitter<'_, 'c, Cpu<'_, 'c>> {
    /// A dump has no C functions, and LLVM would drop the entries that nothing calls.
    pub(super) fn keep_entries(&self) {
        self.program
            .entries
            .iter()
            .for_each(|entry| self.platform.functions[entry.0 as usize].set_linkage(Linkage::External));
    }

    /// Code that is linked in memory has no C functions, and is called through the adapters.
    pub(super) fn show_adapters(&self) {
        self.program.entries.iter().for_each(|&entry| _ = self.define_adapter(entry, Linkage::External));
    }

    pub(super) fn define_exports(&self, library: &str, image: &Image) {
        let (ir, pointer, image_text) = (self.ir, self.ir.pointer_ty(), image_text(self.ir, image));
        for (number, (export, &entry)) in image.exports.iter().zip(&self.program.entries).enumerate() {
            let (entry, passed) = (self.define_adapter(entry, Linkage::Internal), passed_from_c(&export.interface));
            let types = passed.iter().map(|scalar| scalar.map_or(pointer, |scalar| ir.ty(scalar)));
            let values = self.start_public(library, &export.name, Some(ir.ty(Element::Int)), types.collect());
            let word = |(value, scalar): (Val<'c>, Option<Element>)| scalar.map_or(value, |ty| ir.to_bits(value, ty));
            let words = ir.words(&values.into_iter().zip(passed).map(word).collect::<Vec<_>>());
            let arguments = [image_text, ir.long(number as i64), entry, words];
            ir.finish(Some(self.ask_runtime("aptc_call", ir.ty(Element::Int), &arguments)));
        }
        let cells = self.start_public(library, Export::FREE, None, vec![pointer]);
        self.runtime("aptc_free", &cells);
        ir.finish(None);
        self.start_public(library, Export::LAST_ERROR, Some(pointer), Vec::new());
        ir.finish(Some(self.ask_runtime("aptc_last_error", pointer, &[])));
    }

    /// Enters a new function that the library's users call, and gives its parameters.
    fn start_public(&self, library: &str, name: &str, result: Option<Ty<'c>>, types: Vec<Ty<'c>>) -> Vec<Val<'c>> {
        let ir = self.ir;
        let function = ir.module.add_function(&Export::symbol(library, name), ir.function_ty(result, types), None);
        enter_before_cpu_check(ir, function);
        function.get_params()
    }

    /// The runtime's `Entry` for a function.
    fn define_adapter(&self, entry: FunctionId, linkage: Linkage) -> Val<'c> {
        let (ir, function, data) = (self.ir, &self.program[entry], &self.program.data);
        let ty = ir.function_ty(Some(ir.long_ty()), [ir.pointer_ty(); 2]);
        let adapter = ir.module.add_function(&adapter_name(&function.name), ty, Some(linkage));
        ir.enter(ir.context.append_basic_block(adapter, "entry"));
        let (places, mut passed) = (adapter.get_params(), Vec::new());
        for &parameter in &function.parameters {
            for ty in self.passed_types(parameter) {
                let word = ir.word(places[0], passed.len());
                passed.push(match data[parameter].is_array() {
                    true => ir.load(ty, word),
                    false => ir.of_bits(ir.load(ir.long_ty(), word), data[parameter].element),
                });
            }
        }
        let result = function.result.map(|result| &data[result]);
        passed.extend(result.filter(|result| result.is_array()).map(|_| places[1]));
        let value = ir.call(self.platform.functions[entry.0 as usize], &passed).try_as_basic_value().basic();
        ir.finish(Some(match value.zip(result) {
            Some((cells, result)) if result.is_array() => ir.cast(Op::PtrToInt, cells, ir.long_ty()),
            Some((scalar, result)) => ir.to_bits(scalar, result.element),
            None => ir.long(0),
        }));
        adapter.as_global_value().as_pointer_value().into()
    }
}
