//! Bend's data in the heap. A constructor is `((tag (field .. r)) r)`, and a list is made of such with the tags 0 and 1.

use crate::book::{Book, DefinitionId, Kind, Net, Small, Tree};
use crate::port::{self, Port};
use crate::schedule::Run;
use crate::small::U24;
use aptc_base::fault::Stop;

pub fn u24(payload: u32) -> Port {
    Port::small(Small::new(U24, payload))
}

/// Those that take a port consume it, whatever it turns out to be, and give `None` if it is of another shape.
impl Run<'_, '_> {
    /// Expands references until something else is at the top.
    pub fn force(&mut self, port: Port) -> Result<Port, Stop> {
        let mut port = self.worker().resolve(port);
        while port.tag() == port::REFERENCE {
            let [near, far] = self.worker().wire();
            self.worker().call(port, far);
            self.finish()?;
            port = self.worker().resolve(near);
        }
        Ok(port)
    }

    pub fn discard<T>(&mut self, ports: &[Port]) -> Option<T> {
        ports.iter().for_each(|&port| self.worker().link(Port::ERASER, port));
        None
    }

    pub fn number(&mut self, port: Port) -> Result<Option<Small>, Stop> {
        let port = self.force(port)?;
        Ok(if port.tag() == port::SMALL { Some(Small(port.index())) } else { self.discard(&[port]) })
    }

    /// The last of at most `most` items is the rest of the tuple.
    fn items(&mut self, mut rest: Port, most: usize) -> Result<Vec<Port>, Stop> {
        let mut items = Vec::new();
        while items.len() + 1 < most {
            rest = self.force(rest)?;
            if rest.tag() != port::CONSTRUCTOR {
                break;
            }
            let [item, others] = self.worker().take(rest);
            items.push(item);
            rest = others;
        }
        items.push(rest);
        Ok(items)
    }

    pub fn tuple<const COUNT: usize>(&mut self, port: Port) -> Result<Option<[Port; COUNT]>, Stop> {
        Ok(self.items(port, COUNT)?.try_into().map_or_else(|items: Vec<_>| self.discard(&items), Some))
    }

    /// The tag, and then the fields.
    pub fn constructor(&mut self, port: Port) -> Result<Vec<Port>, Stop> {
        const MOST_ITEMS: usize = 8;
        let Some([body, outer]) = self.tuple(port)? else { return Ok(Vec::new()) };
        let mut items = self.items(body, MOST_ITEMS)?;
        let inner = items.pop().expect("there is a rest");
        self.worker().link(inner, outer);
        Ok(items)
    }

    pub fn bytes(&mut self, mut list: Port) -> Result<Option<Vec<u8>>, Stop> {
        let mut bytes = Vec::new();
        loop {
            let items = self.constructor(list)?;
            let Some((&tag, fields)) = items.split_first() else { return Ok(None) };
            match (self.number(tag)?.map(Small::payload), fields) {
                (Some(0), []) => return Ok(Some(bytes)),
                (Some(1), &[head, tail]) => {
                    let Some(byte) = self.number(head)? else { return Ok(self.discard(&[tail])) };
                    bytes.push(byte.payload() as u8);
                    list = tail;
                }
                _ => return Ok(self.discard(fields)),
            }
        }
    }

    pub fn pair(&mut self, left: Port, right: Port) -> Port {
        self.worker().make(Port::CONSTRUCTOR, [left, right])
    }

    pub fn construct(&mut self, tag: u32, fields: &[Port]) -> Port {
        let outer = self.pair(Port::EMPTY, Port::IN).index();
        let end = Port::new(port::RIGHT_0, 0, outer);
        let fields = fields.iter().rev().fold(end, |rest, &field| self.pair(field, rest));
        let body = self.pair(u24(tag), fields);
        self.shared.heap.cells().set(outer, 0, body);
        Port::CONSTRUCTOR.at(outer)
    }

    pub fn list(&mut self, bytes: &[u8]) -> Port {
        let end = self.construct(0, &[]);
        bytes.iter().rev().fold(end, |tail, &byte| self.construct(1, &[u24(byte.into()), tail]))
    }

    /// Whether this is `((1 ((0xD0CA11 0xFF1FF1) ..)) ..)`, in which any part may be a reference. It consumes nothing.
    pub fn is_call(&self, port: Port) -> bool {
        let holds = |path: &[usize], number| self.number_at(port, path) == Some(Small::new(U24, number));
        holds(&[0, 0], 1) && holds(&[0, 1, 0, 0], 0xD0CA11) && holds(&[0, 1, 0, 1], 0xFF1FF1)
    }

    /// Goes down constructors by the sides in `path`.
    fn number_at(&self, mut port: Port, mut path: &[usize]) -> Option<Small> {
        let cells = self.shared.heap.cells();
        loop {
            (port, path) = match (port.tag(), path) {
                _ if port == Port::IN => return None,
                _ if port.is_auxiliary() => (cells.get(port.index(), port.side()), path),
                (port::REFERENCE, _) => return written_at(self.shared.program.book, DefinitionId(port.index()), path),
                (port::SMALL, []) => return Some(Small(port.index())),
                (port::CONSTRUCTOR, [side, rest @ ..]) => (cells.get(port.index(), *side), rest),
                _ => return None,
            };
        }
    }
}

fn written_at<'a>(book: &'a Book, id: DefinitionId, path: &[usize]) -> Option<Small> {
    let through_references = |start: (&'a Net, Tree)| {
        let step = |&(_, tree): &(&Net, Tree)| match tree {
            Tree::Reference(id) => Some((&book.definition(id).net, book.definition(id).net.root)),
            _ => None,
        };
        std::iter::successors(Some(start), step).take(book.definitions.len() + 1).last()
    };
    let (mut net, mut tree) = through_references((&book.definition(id).net, Tree::Reference(id)))?;
    for &side in path {
        let Tree::Node(index) = tree else { return None };
        let node = Some(&net.nodes[index as usize]).filter(|node| node.kind == Kind::Constructor)?;
        (net, tree) = through_references((net, node.ports[side]))?;
    }
    if let Tree::Small(number) = tree { Some(number) } else { None }
}
