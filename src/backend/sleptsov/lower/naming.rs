//! Tells the code which variables its registers stand for.

use aptc_sleptsov::interface::{Arguments, Buffer, Faults, Output};

use super::*;
use crate::backend::sleptsov::code::{Register, Title};
use crate::backend::sleptsov::sum::Term;

/// What tells the place of a digit from that of the lowest.
fn suffix(factor: i128) -> &'static str {
    match factor {
        ..0 => "_sign",
        _ if factor >> 62 > 0 => "_d2",
        _ if factor >> 31 > 0 => "_d1",
        _ => "",
    }
}

fn suffixes(element: Element) -> Vec<&'static str> {
    Variable::over(0.., range_of(element)).value().terms.iter().map(|term| suffix(term.factor)).collect()
}

pub fn title(name: &str, element: Element, extents: &[Sum]) -> Title {
    let extents = extents.iter().map(|extent| extent.constant as usize).collect();
    Title { name: Some(name.to_owned()).filter(|name| !name.is_empty()), extents, suffixes: suffixes(element) }
}

impl Lowerer<'_> {
    /// Registers keep the first name that they get.
    pub(super) fn name(&mut self, data: DataId, value: &Value) {
        let (name, code) = (&self.program.data[data].name, &mut self.builder.code);
        let terms = match value {
            _ if name.is_empty() => return,
            Value::Number(number) | Value::Argument(number) => number.terms.clone(),
            Value::Variable(variable) => variable.value().terms,
            Value::Array(view) => {
                code.banks[view.bank.0].title.name.get_or_insert_with(|| name.clone());
                return;
            }
        };
        for Term { register, factor, .. } in
            terms.into_iter().filter(|term| code.roles[term.register as usize] != Role::Pinned)
        {
            code.names.entry(register).or_insert_with(|| format!("{name}{}", suffix(factor)));
        }
    }

    pub(super) fn name_interface(&mut self) {
        let Interface { inputs, results, arguments, finished, status, output, faults, .. } = &self.interface;
        let mut name = |name: &str, element, places: &[Register]| {
            let named = places.iter().zip(suffixes(element)).map(|(&place, suffix)| (place, format!("{name}{suffix}")));
            self.builder.code.names.extend(named);
        };
        let scalars = inputs.iter().chain(results).filter(|port| port.shape.is_empty());
        scalars.for_each(|port| name(&port.name, port.element, &port.places));
        name("status", Element::Int, status);
        let Output { fixed, buffer, .. } = output;
        let mut singles = vec![("finished", *finished)];
        singles.extend(arguments.iter().map(|Arguments { count, .. }| ("arg_count", *count)));
        singles.extend(
            buffer.iter().flat_map(|Buffer { length, resume, .. }| [("output_length", *length), ("resume", *resume)]),
        );
        singles.extend(fixed.iter().map(|&place| ("printed", place)));
        if let Some(Faults { site, value, bound, .. }) = faults {
            singles.push(("fault", *site));
            name("fault_value", Element::Long, value);
            name("fault_bound", Element::Long, bound);
        }
        singles.into_iter().for_each(|(single, place)| name(single, Element::Bool, &[place]));
    }
}
