//! From the elements of a PNML document to a net.

use rustc_hash::{FxHashMap, FxHashSet};

use super::TOOL;
use super::element::Element;
use crate::formats::tina::{Draft, Label, TIMED, Word};
use crate::formats::{Model, Names, ReadError, Timing, quoted};

/// References to references.
const MOST_HOPS: usize = 64;

#[derive(Clone, Copy)]
enum Node<'d> {
    Place(u32),
    Transition(u32),
    Reference(&'d str),
}

#[derive(Default)]
struct Reader<'d> {
    draft: Draft,
    nodes: FxHashMap<&'d str, Node<'d>>,
    /// The names of places and of transitions, or their ids where they have none.
    names: [Vec<String>; 2],
    /// The transitions' priorities, for tools that give them numbers.
    levels: Vec<u64>,
    arcs: Vec<&'d Element>,
}

pub fn read(bytes: &[u8], timing: Timing) -> Result<Model, ReadError> {
    let document = Element::parse(bytes)?;
    let root = document.child("pnml").ok_or_else(|| ReadError::at(0, "expected a `pnml` element"))?;
    let net = match root.children.iter().filter(|child| child.name == "net").collect::<Vec<_>>()[..] {
        [net] => net,
        [] => return Err(root.error("there is no `net` in this")),
        [_, second, ..] => return Err(second.error("this is a second net; put each in a file of its own")),
    };
    let mut reader = Reader::default();
    reader.page(net, timing)?;
    std::mem::take(&mut reader.arcs).into_iter().try_for_each(|arc| reader.arc(arc, timing))?;
    let own = net.children.iter().find(|child| child.name == "toolspecific" && child.attribute("tool") == Some(TOOL));
    for priority in own.iter().flat_map(|own| &own.children).filter(|child| child.name == "priority") {
        match [reader.node(priority, "above")?, reader.node(priority, "below")?] {
            [Node::Transition(upper), Node::Transition(lower)] => reader.draft.priorities.push((upper, lower)),
            _ => return Err(priority.error("a priority is between two transitions")),
        }
    }
    let Reader { mut draft, names, levels, .. } = reader;
    if levels.iter().any(|&level| level != levels[0]) {
        let mut order: Vec<_> = (0..levels.len() as u32).collect();
        order.sort_by_key(|&transition| std::cmp::Reverse(levels[transition as usize]));
        draft.priorities.extend(order.windows(2).map(|pair| (pair[0], pair[1])));
    }
    let mut model = draft.finish(bytes.len())?;
    for (ids, names) in [&mut model.places, &mut model.transitions].into_iter().zip(names) {
        if names.iter().collect::<FxHashSet<_>>().len() == names.len() {
            *ids = Names::Given(names);
        }
    }
    model.trailer = own.and_then(|own| own.label("interface")).unwrap_or_default().into();
    Ok(model)
}

/// A label's number. PIPE puts the name of its one kind of token before it.
fn number(element: &Element, label: &str) -> Result<Option<u64>, ReadError> {
    let Some(text) = element.label(label).filter(|text| !text.is_empty()) else { return Ok(None) };
    let (digits, offset) =
        (text.strip_prefix("Default,").unwrap_or(text), element.child(label).unwrap_or(element).offset);
    let number = digits.parse::<u64>().ok().filter(|&number| number <= crate::MOST_TOKENS);
    number.map(Some).ok_or_else(|| ReadError::expected(offset, "a whole number from 0 to 2^63 - 1", text.as_bytes()))
}

impl<'d> Reader<'d> {
    fn page(&mut self, page: &'d Element, timing: Timing) -> Result<(), ReadError> {
        for child in &page.children {
            if let Some(label) =
                ["hlinitialMarking", "hlinscription", "condition"].into_iter().find_map(|name| child.child(name))
            {
                return Err(label.error("this is a high-level net; only place/transition nets are read"));
            }
            let node = match child.name.as_str() {
                "place" => self.place(child)?,
                "transition" => self.transition(child, timing)?,
                "referencePlace" | "referenceTransition" => Node::Reference(child.required("ref")?),
                "page" => {
                    self.page(child, timing)?;
                    continue;
                }
                "arc" => {
                    self.arcs.push(child);
                    continue;
                }
                // To skip one would give another net.
                other if other.ends_with("Arc") => {
                    return Err(child.error(format!("{} is no arc of PNML", quoted(other))));
                }
                _ => continue,
            };
            let id = child.required("id")?;
            if self.nodes.insert(id, node).is_some() {
                return Err(child.error(format!("the id {} is used twice", quoted(id))));
            }
        }
        Ok(())
    }

    /// Notes a node's name among those of its `kind`, and gives its id.
    fn name(&mut self, element: &'d Element, kind: usize) -> Result<Word<'d>, ReadError> {
        let id = element.required("id")?;
        self.names[kind].push(element.label("name").filter(|name| !name.is_empty()).unwrap_or(id).into());
        if id.starts_with('{') {
            return Err(element.error(format!("{} is no id of XML", quoted(id))));
        }
        Ok(Word { text: id.as_bytes(), offset: element.offset })
    }

    fn place(&mut self, element: &'d Element) -> Result<Node<'d>, ReadError> {
        if number(element, "capacity")?.is_some_and(|capacity| capacity > 0) {
            return Err(element.error("a Sleptsov net has no capacities"));
        }
        let id = self.name(element, 0)?;
        let place = self.draft.place(id)?;
        self.draft.net.marking[place as usize] = number(element, "initialMarking")?.unwrap_or(0);
        Ok(Node::Place(place))
    }

    fn transition(&mut self, element: &'d Element, timing: Timing) -> Result<Node<'d>, ReadError> {
        if timing == Timing::Refuse && (element.child("delay").is_some() || element.label("timed") == Some("true")) {
            return Err(element.error(TIMED));
        }
        self.levels.push(number(element, "priority")?.unwrap_or(0));
        let id = self.name(element, 1)?;
        self.draft.transition(id).map(Node::Transition)
    }

    fn node(&self, element: &'d Element, attribute: &str) -> Result<Node<'d>, ReadError> {
        let mut id = element.required(attribute)?;
        for _ in 0..MOST_HOPS {
            match self.nodes.get(id) {
                Some(Node::Reference(onward)) => id = onward,
                Some(&node) => return Ok(node),
                None => {
                    return Err(element.error(format!("there is no place or transition with the id {}", quoted(id))));
                }
            }
        }
        Err(element.error(format!("the references from {} lead to no place or transition", quoted(id))))
    }

    fn arc(&mut self, arc: &'d Element, timing: Timing) -> Result<(), ReadError> {
        let kind = arc.label("type").or(arc.label("arctype")).unwrap_or("normal").to_ascii_lowercase();
        let sign: &[u8] = match kind.as_str() {
            "normal" | "regular" | "" => b"",
            "inhibitor" | "inhibition" => b"?-",
            "test" | "read" => b"?",
            "stopwatch" | "stopwatch-inhibitor" => b"!",
            _ => return Err(arc.error(format!("a Sleptsov net has no arcs of the type {}", quoted(kind)))),
        };
        let weight = number(arc, "inscription")?.or(number(arc, "weight")?).unwrap_or(1);
        let label = Label::of(sign, weight, timing).map_err(|why| arc.error(why))?;
        match [self.node(arc, "source")?, self.node(arc, "target")?] {
            [Node::Place(place), Node::Transition(transition)] => self.draft.add_input(place, transition, label),
            [Node::Transition(transition), Node::Place(place)] => {
                self.draft.add_output(transition, place, label, arc.offset)?
            }
            _ => return Err(arc.error("an arc joins a place and a transition")),
        }
        Ok(())
    }
}
