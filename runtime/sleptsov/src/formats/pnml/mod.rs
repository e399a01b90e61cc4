//! PNML (ISO/IEC 15909-2) for place/transition nets. docs/sleptsov-formats.md lists the extensions that are understood.

mod element;
mod read;

use std::io::{self, Write};

use quick_xml::escape::{escape, partial_escape};

pub use self::read::read;
use super::{Model, printable};

/// The `tool` of the element that holds what the standard has no words for: priorities, and a compiled net's interface.
const TOOL: &str = "aptc";

pub(super) fn write(model: &Model, interface: Option<&str>, out: &mut Vec<u8>) -> io::Result<()> {
    const GRAMMAR: &str = "http://www.pnml.org/version-2009/grammar";
    let label = |label: &str, text: &str| format!("<{label}><text>{}</text></{label}>", escape(printable(text)));
    let number =
        |name: &str, value: u64, usual| if value == usual { String::new() } else { label(name, &value.to_string()) };
    writeln!(out, "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<pnml xmlns=\"{GRAMMAR}/pnml\">")?;
    writeln!(out, "  <net id=\"net\" type=\"{GRAMMAR}/ptnet\">\n    <page id=\"page\">")?;
    for (&tokens, place) in model.net.marking.iter().zip(0..) {
        let name = label("name", &model.places.lettered('p', place));
        writeln!(out, "      <place id=\"p{place}\">{name}{}</place>", number("initialMarking", tokens, 0))?;
    }
    for transition in 0..model.net.transitions.len() as u32 {
        let name = label("name", &model.transitions.lettered('t', transition));
        writeln!(out, "      <transition id=\"t{transition}\">{name}</transition>")?;
    }
    let mut ids = 0_u64..;
    let mut arc = |source: String, target: String, weight, kind: Option<&str>| {
        let (id, weight) = (ids.next().unwrap_or_default(), number("inscription", weight, 1));
        let kind = kind.map(|kind| format!("<type value=\"{kind}\"/>")).unwrap_or_default();
        writeln!(out, "      <arc id=\"a{id}\" source=\"{source}\" target=\"{target}\">{weight}{kind}</arc>")
    };
    let (p, t) = (|place: u32| format!("p{place}"), |transition: u32| format!("t{transition}"));
    for (one, index) in model.net.transitions.iter().zip(0..) {
        one.inputs.iter().try_for_each(|input| arc(p(input.place), t(index), input.weight, None))?;
        one.inhibitors.iter().try_for_each(|&place| arc(p(place), t(index), 1, Some("inhibitor")))?;
        one.outputs.iter().try_for_each(|output| arc(t(index), p(output.place), output.weight, None))?;
    }
    for one in &model.conditions {
        arc(p(one.place), t(one.transition), one.threshold, Some(if one.is_test { "test" } else { "inhibitor" }))?;
    }
    writeln!(out, "    </page>")?;
    let priorities = model.priority_pairs();
    if !priorities.is_empty() || interface.is_some() {
        writeln!(out, "    <toolspecific tool=\"{TOOL}\" version=\"1\">")?;
        priorities
            .iter()
            .try_for_each(|(upper, lower)| writeln!(out, "      <priority above=\"t{upper}\" below=\"t{lower}\"/>"))?;
        interface
            .iter()
            .try_for_each(|text| writeln!(out, "      <interface>{}</interface>", partial_escape(*text)))?;
        writeln!(out, "    </toolspecific>")?;
    }
    writeln!(out, "  </net>\n</pnml>")
}
