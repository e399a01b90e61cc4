//! The predefined functions that other targets leave to the runtime.
//!
//! A net has no text but its program's constants. Its arguments are inputs, as numbers of each type that it asks for.

use aptc_sleptsov::interface::{Arguments, Cause, Description, Parsed, digits};

use super::faults::Finding;
use super::*;
use crate::backend::sleptsov::code::{BankId, Register};

pub const TEXT_OF_ARGUMENT: &str = "the text of an argument, other than to convert it to an integer";

pub struct ArgumentPlaces {
    count: Register,
    /// A cell has the digits of a number, and then whether the argument is one.
    parsed: BTreeMap<Element, BankId>,
}

impl Lowerer<'_> {
    pub(super) fn serve(
        &mut self,
        service: Service,
        result: Option<DataId>,
        arguments: &[Argument],
        span: Span,
    ) -> Option<Value> {
        let element = self.program.data.service_element(service, result, arguments);
        let number = match (service, &self.values(arguments)[..]) {
            (Service::Exit, [Value::Number(status)]) => {
                self.exit(status);
                return None;
            }
            // A complex number has been refused with the other reals.
            (Service::Describe, [Value::Number(position), Value::Number(format), _]) => {
                self.describe_item(position, format);
                return None;
            }
            (Service::ArgumentCount, _) => self.argument_count(),
            (Service::Argument, [Value::Number(index)]) => return Some(Value::Argument(self.argument(index, span))),
            (Service::Parse, [Value::Argument(index)]) => self.parse_argument(index, element, span),
            (_, values) => {
                let numbers: Vec<_> = values.iter().map(|value| self.number(value.clone(), span)).collect();
                self.fold(service, element, &numbers, span)?
            }
        };
        Some(Value::Number(number))
    }

    pub(super) fn text(&self, handle: &Sum) -> &str {
        // Where control cannot be, a number may be anything.
        if self.is_writing() { self.host.strings.get(handle.constant as u64) } else { "" }
    }

    /// A format costs the net nothing: the interface holds it, for the print that is lowered next.
    fn describe_item(&mut self, position: &Sum, format: &Sum) {
        let spec = self.text(format).to_owned();
        if !spec.is_empty() {
            let output = &mut self.interface.output;
            let (print, position) = (output.formats.len(), position.constant as usize);
            output.descriptions.push(Description { print, position, spec });
        }
    }

    fn fold(&mut self, service: Service, element: Element, numbers: &[Sum], span: Span) -> Option<Sum> {
        if numbers.iter().any(|number| number.as_constant().is_none()) {
            self.refuse("text that is made or examined while the program runs", span);
        }
        if !self.is_writing() {
            return None;
        }
        let constants = [0, 1, 2].map(|position| numbers.get(position).map_or(0, |number| number.constant as u64));
        let element_of_result = if service == Service::ToString { Element::String } else { element };
        match self.host.serve(service, element, constants) {
            Ok(bits) => Some(value::to_integer(element_of_result, value::normalise(element_of_result, bits)).into()),
            Err(_) => {
                self.refuse(&format!("the conversion of a text that is no {element}"), span);
                None
            }
        }
    }

    fn argument_places(&mut self) -> &mut ArgumentPlaces {
        let code = &mut self.builder.code;
        self.arguments
            .get_or_insert_with(|| ArgumentPlaces { count: code.register(Role::Pinned), parsed: BTreeMap::new() })
    }

    fn argument_count(&mut self) -> Sum {
        Sum::register(self.argument_places().count, MOST)
    }

    fn argument(&mut self, index: &Sum, span: Span) -> Sum {
        let (count, room) = (self.argument_count(), i128::from(self.capacity.arguments));
        let taken = self.builder.extremum(BinaryOp::Min, &count, &room.into());
        let tests = [(BinaryOp::Ge, Sum::default()), (BinaryOp::Lt, taken.clone())];
        self.insist(index, &tests, Finding { cause: Cause::NoArgument, value: index, bound: &taken, span });
        self.builder.hold(&index.within((0, room - 1)))
    }

    fn parse_argument(&mut self, index: &Sum, element: Element, span: Span) -> Sum {
        let bank = self.argument_places().parsed.get(&element).copied().unwrap_or_else(|| {
            let bank = self.new_bank(digits::count(element) + 1, naming::title("args", element, &[]));
            self.furnish(bank, self.capacity.arguments.into(), span);
            self.argument_places().parsed.insert(element, bank);
            bank
        });
        let digits = self.fetch(&View { element, bank, base: index.clone(), extents: Vec::new(), strides: Vec::new() });
        let is_number = Sum::register(digits[digits.len() - 1], 1);
        let number = self.builder.hold(&Variable::over(digits, element.range()).value());
        let finding = Finding { cause: Cause::BadArgument(element), value: index, bound: &Sum::default(), span };
        self.insist(&is_number, &[(BinaryOp::Ne, Sum::default())], finding);
        number
    }

    pub(super) fn finish_arguments(&mut self) {
        let banks = &self.builder.code.banks;
        let places = |(element, BankId(bank))| Parsed { element, places: banks[bank].registers.clone().collect() };
        self.interface.arguments = (self.arguments.take()).map(|ArgumentPlaces { count, parsed }| Arguments {
            count,
            parsed: parsed.into_iter().map(places).collect(),
        });
    }
}
