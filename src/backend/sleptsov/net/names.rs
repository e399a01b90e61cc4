//! Names for places and transitions, after the variables and lines that they come from.

use std::path::Path;

use aptc_sleptsov::Transition;
use aptc_sleptsov::formats::{Model, Names};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Assembled;
use crate::backend::sleptsov::code::{Bank, Code, Register};
use crate::source::{Sources, Span};

const TEMPORARY: &str = "tmp";

/// Numbers a name from its second use on.
#[derive(Default)]
pub struct Unique {
    taken: FxHashSet<String>,
    uses: FxHashMap<String, usize>,
}

impl Unique {
    pub fn of(&mut self, name: String) -> String {
        let uses = self.uses.entry(name.clone()).or_default();
        loop {
            *uses += 1;
            let numbered = if *uses == 1 { name.clone() } else { format!("{name}_{uses}") };
            if self.taken.insert(numbered.clone()) {
                return numbered;
            }
        }
    }
}

struct Namer<'a> {
    code: &'a Code,
    sources: &'a Sources,
    /// In the order of their cells' registers.
    banks: Vec<&'a Bank>,
    /// The registers that lead into and out of banks.
    ways: FxHashMap<Register, String>,
}

impl<'a> Namer<'a> {
    fn new(code: &'a Code, sources: &'a Sources) -> Self {
        let mut banks: Vec<_> = code.banks.iter().filter(|bank| !bank.registers.is_empty()).collect();
        banks.sort_by_key(|bank| bank.registers.start);
        let mut ways = FxHashMap::default();
        for bank in &banks {
            let mut name = |register, role: &str| ways.insert(register, format!("{}_{role}", bank.title.name()));
            let signals = bank.signals.into_iter().flatten().zip(["reading", "exchanging"]);
            signals
                .chain([(bank.address, "address"), (bank.top, "top")])
                .for_each(|(register, role)| _ = name(register, role));
            for (digit, lane) in bank.lanes.iter().enumerate() {
                for (register, role) in [(lane.incoming, "in"), (lane.outgoing, "out"), (lane.copy, "copy")] {
                    name(register, &format!("{role}{}", bank.title.suffix(digit)));
                }
            }
        }
        Self { code, sources, banks, ways }
    }

    /// With the name of the file, unless that is the program's own.
    fn line(&self, span: Span) -> String {
        let file = Path::new(self.sources.name(span.file)).file_stem().filter(|_| span.file > 0);
        format!("{}{}", self.sources.line(span), file.map(|file| format!("_{}", file.display())).unwrap_or_default())
    }

    fn cell(&self, register: Register) -> Option<String> {
        let bank = self.banks.get(self.banks.partition_point(|bank| bank.registers.end <= register))?;
        let position = register.checked_sub(bank.registers.start)? as usize;
        let (mut address, mut subscripts) = (position / bank.lanes.len(), String::new());
        for extent in bank.title.extents.iter().skip(1).rev() {
            (address, subscripts) = (address / extent, format!("[{}]{subscripts}", address % extent));
        }
        Some(format!("{}[{address}]{subscripts}{}", bank.title.name(), bank.title.suffix(position % bank.lanes.len())))
    }

    fn register(&self, register: Register) -> String {
        if let Some(&home) = self.code.homes.get(&register) {
            return self.register(home) + "'";
        }
        let named =
            self.code.names.get(&register).or(self.ways.get(&register)).cloned().or_else(|| self.cell(register));
        named.unwrap_or_else(|| format!("{TEMPORARY}{}", self.line(self.code.spans[register as usize])))
    }
}

/// `next` or `test` if it leaves a state, and otherwise after the variable that it fills or empties, if any.
fn purpose(Transition { inputs, inhibitors, outputs }: &Transition, places: &[String]) -> String {
    let name = |place: u32| &places[place as usize];
    if outputs.iter().any(|arc| inhibitors.contains(&arc.place)) {
        return if inputs.len() > 1 { "test" } else { "next" }.into();
    }
    match outputs.iter().min_by_key(|arc| name(arc.place).contains('\'')) {
        Some(arc) if name(arc.place).starts_with(TEMPORARY) => "move".into(),
        Some(arc) => name(arc.place).clone(),
        None if name(inputs[0].place).starts_with(TEMPORARY) => "clear".into(),
        None => format!("clear_{}", name(inputs[0].place)),
    }
}

impl Assembled {
    pub fn into_model(self, code: &Code, sources: &Sources) -> Model {
        let (namer, mut unique) = (Namer::new(code, sources), Unique::default());
        let place = |(register, &span): (&Option<Register>, &Span)| {
            let name = register.map_or_else(|| format!("at{}", namer.line(span)), |register| namer.register(register));
            unique.of(name.replace(char::is_whitespace, "_"))
        };
        let places: Vec<_> = self.registers.iter().zip(&self.place_spans).map(place).collect();
        let transition =
            |(transition, &span)| unique.of(format!("line{}_{}", namer.line(span), purpose(transition, &places)));
        let transitions =
            Names::Given(self.net.transitions.iter().zip(&self.transition_spans).map(transition).collect());
        Model { places: Names::Given(places), transitions, ..Model::of(self.net) }
    }
}
