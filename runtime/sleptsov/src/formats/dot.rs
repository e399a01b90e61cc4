//! A net for Graphviz: circles for places, boxes for transitions, and dashed edges for priorities.

use std::io::{self, Write};

use super::{Condition, Model, Names, printable};

fn label(names: &Names, letter: char, index: u32) -> String {
    let letter = if let Names::CountedFrom(_) = names { letter.to_string() } else { String::new() };
    // Graphviz also expands entities in a label.
    letter + &printable(&names.label(index)).replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;")
}

pub fn write(model: &Model, out: &mut Vec<u8>) -> io::Result<()> {
    writeln!(out, "digraph net {{\n  rankdir=LR;\n  node [shape=circle];")?;
    for (&tokens, place) in model.net.marking.iter().zip(0..) {
        let tokens = if tokens > 0 { format!("\\n{tokens}") } else { String::new() };
        writeln!(out, "  p{place} [label=\"{}{tokens}\"];", label(&model.places, 'p', place))?;
    }
    writeln!(out, "  node [shape=box];")?;
    let weight = |weight| if weight > 1 { format!(" [label=\"{weight}\"]") } else { String::new() };
    for (transition, index) in model.net.transitions.iter().zip(0..) {
        writeln!(out, "  t{index} [label=\"{}\"];", label(&model.transitions, 't', index))?;
        transition
            .inputs
            .iter()
            .try_for_each(|arc| writeln!(out, "  p{} -> t{index}{};", arc.place, weight(arc.weight)))?;
        transition.inhibitors.iter().try_for_each(|place| writeln!(out, "  p{place} -> t{index} [arrowhead=odot];"))?;
        transition
            .outputs
            .iter()
            .try_for_each(|arc| writeln!(out, "  t{index} -> p{}{};", arc.place, weight(arc.weight)))?;
    }
    for Condition { transition, place, threshold, is_test } in &model.conditions {
        let head = if *is_test { "dot" } else { "odot" };
        writeln!(out, "  p{place} -> t{transition} [arrowhead={head}, label=\"{threshold}\"];")?;
    }
    for (upper, lower) in model.priorities.iter().flatten() {
        writeln!(out, "  t{upper} -> t{lower} [style=dashed, constraint=false];")?;
    }
    writeln!(out, "}}")
}
