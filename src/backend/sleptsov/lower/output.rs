//! `print`. A net's output is part of its final marking: the number of a format, and the digits of each item.
//!
//! A print that runs at most once has places of its own. From the first that may run more often, words go to a buffer.

use aptc_sleptsov::interface::{Buffer, Item};

use super::*;
use crate::backend::sleptsov::builder::Signature;
use crate::backend::sleptsov::code::{Case, Op, Title};

/// A larger array is printed by a loop.
const MOST_FIXED_PLACES: usize = 4096;
/// A buffer holds all that a program can print if that is no more, and otherwise the usual number of words.
const MOST_WORDS_HELD: u64 = 1 << 14;
const USUAL_WORDS: u32 = 1024;

#[derive(Default)]
pub struct Printer {
    pub is_buffered: bool,
    /// The routine that appends a word to the buffer, and the first print that needs it.
    append: Option<(Signature, Span)>,
    /// No more words go to the buffer.
    pub most_words: u64,
}

impl Lowerer<'_> {
    pub(super) fn print(&mut self, items: &[Argument], span: Span) {
        let (mut format, mut values) = (Vec::new(), Vec::new());
        for item in items {
            let value = match (item, self.value(item)) {
                (Argument::Scalar(expr), value) => match self.number(value, expr.span) {
                    text if expr.ty == Element::String && text.as_constant().is_some() => {
                        format.push(Item::Text(self.text(&text).to_owned()));
                        continue;
                    }
                    number => (Item::Scalar(expr.ty), Value::Number(number)),
                },
                (Argument::Array(place) | Argument::Mutable(place), array) => {
                    (Item::Array(self.program.data[place.data].element), array)
                }
            };
            format.push(value.0.clone());
            values.push(value);
        }
        let is_large = |(_, value): &(Item, Value)| match value {
            Value::Array(view) => self.places_of(view).is_none_or(|places| places.len() > MOST_FIXED_PLACES),
            _ => false,
        };
        self.printer.is_buffered |= self.frame.is_repeated() || values.iter().any(is_large);
        self.interface.output.formats.push(format);
        self.word(&Sum::from(self.interface.output.formats.len() as i128), span);
        for value in values {
            match value {
                (Item::Scalar(element), Value::Number(number)) => self.words(element, &number, span),
                (_, Value::Array(view)) => self.print_cells(&view, span),
                _ => unreachable!("only these were kept"),
            }
        }
    }

    fn print_cells(&mut self, view: &View, span: Span) {
        let view = view.map(|number| self.builder.hold(number));
        let cells = self.cells(&view);
        self.word(&cells, span);
        self.for_each(&cells, !self.printer.is_buffered, |this, position| {
            let number = this.load(&view.cell(&position));
            this.words(view.element, &number, span);
        });
    }

    fn words(&mut self, element: Element, number: &Sum, span: Span) {
        for digit in self.builder.fields(number, &Layout::of(range_of(element)).cuts) {
            self.word(&digit, span);
        }
    }

    fn word(&mut self, word: &Sum, span: Span) {
        let range = (0, MOST.into());
        if self.printer.is_buffered {
            let (append, _) = self.printer.append.get_or_insert_with(|| (self.builder.signature(&[range], &[]), span));
            self.builder.call(append, std::slice::from_ref(word), None);
            self.printer.most_words = self.printer.most_words.saturating_add(self.frame.runs);
        } else {
            let place = self.builder.code.register(Role::Pinned);
            self.builder.store_once([place], range, word);
            self.interface.output.fixed.push(place);
        }
    }

    pub(super) fn finish_output(&mut self) {
        let shows_strings = |item: &Item| matches!(item, Item::Scalar(Element::String) | Item::Array(Element::String));
        if self.interface.output.formats.iter().flatten().any(shows_strings) {
            self.interface.output.strings = self.host.strings.iter().map(str::to_owned).collect();
        }
        let Some((Signature { routine, parameters, .. }, span)) = self.printer.append.take() else { return };
        self.builder.at(span);
        let fitting =
            if self.printer.most_words <= MOST_WORDS_HELD { self.printer.most_words as u32 } else { USUAL_WORDS };
        let (id, words) =
            (self.builder.code.bank(false, Title::plain("output")), self.capacity.buffer.unwrap_or(fitting));
        self.builder.code.widen(id, 1);
        self.furnish(id, words.into(), span);
        let (bank, builder) = (self.builder.code.banks[id.0].clone(), &mut self.builder);
        let (resume, [full, free]) = (builder.code.register(Role::Pinned), builder.labels());
        builder.begin(routine);
        builder.end(End::Branch(vec![Case::when(vec![(bank.top, words.into())], full), Case::otherwise(free)]));
        builder.enter(full);
        builder.end(End::Branch(vec![Case { at_least: vec![(resume, 1)], spends: true, target: free }]));
        builder.enter(free);
        let length = Sum::register(bank.top, words.into());
        builder.assign(&[bank.address, bank.lanes[0].incoming], vec![length, parameters[0].value()]);
        builder.emit_all(bank.exchange(1, 0));
        builder.emit(Op::Offset(bank.top, 1));
        builder.end(End::Return(routine));
        self.interface.output.buffer = Some(Buffer { words: bank.registers.collect(), length: bank.top, resume });
    }
}
