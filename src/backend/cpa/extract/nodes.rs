//! The nodes of the graph so far, and what is known of each whatever the pictures are.

use super::super::filter::{REACH, Tap};
use super::super::graph::{FIRST_NODE, Offset};
use super::pixels::{check_sum, not_linear};
use super::*;

/// Nodes in all, and those that the results need.
const MOST_NODES: usize = 8192;
const MOST_NEEDED: usize = 256;
/// A picture that is stored after so many others is part of the next stage.
const MOST_STAGES: usize = 64;

/// The least and greatest x, then y, of the input pixels that something reads.
type Bounds = [i64; 4];

pub struct Entry {
    pub node: Node,
    /// Where its first tap is, and the node with that taken off.
    origin: Offset,
    normal: Node,
    /// Its value in terms of no stage.
    expanded: Sum,
    is_whole: bool,
    range: Interval,
    bounds: Bounds,
    span: Span,
}

pub fn range_of_type(element: Element) -> Interval {
    match element.is_real() {
        true => Interval { low: -1e30, high: 1e30 },
        false => Interval { low: element.range().0 as f64, high: element.range().1 as f64 },
    }
}

pub fn too_far<T>(span: Span) -> Outcome<T> {
    Err(Diagnostic::error(Code::Limit, span, format!("a filter may reach only {REACH} pixels")).into())
}

fn too_many<T>(span: Span) -> Outcome<T> {
    let message = format!("a pipeline may have at most {MOST_NEEDED} stages and operations that are not linear");
    Err(Diagnostic::error(Code::Limit, span, message).into())
}

fn describe(node: &Node) -> &'static str {
    match node {
        Node::Stage(_) => unreachable!("it is linear"),
        Node::Abs(_) => "the absolute value of a pixel",
        Node::Square(_) => "a product of pixels",
        Node::Length(_) => "the square root of a pixel",
        Node::Extreme { is_max: true, .. } => "`max` of a pixel",
        Node::Extreme { is_max: false, .. } => "`min` of a pixel",
        Node::Choice { .. } => "a comparison of pixels",
    }
}

impl Machine<'_> {
    pub(super) fn expanded(&self, sum: &Sum) -> Sum {
        let add = |total: Sum, (tap, &weight): (&Tap, &f64)| match tap.node() {
            Some(node) => total.plus(&self.nodes[node].expanded.shifted(tap.offset()), weight),
            None => total.plus(&Sum::of([(*tap, weight)].into()), 1.0),
        };
        sum.weights.iter().fold(Sum { weights: Weights::new(), ..*sum }, add)
    }

    /// For a sum that has been expanded.
    pub(super) fn is_whole(&self, sum: &Sum) -> bool {
        let is_whole = |(tap, weight): (&Tap, &f64)| {
            let of_input = || !self.channels[tap.channel].element.is_real();
            weight.fract() == 0.0 && tap.node().map_or_else(of_input, |node| self.nodes[node].is_whole)
        };
        sum.weights.iter().all(is_whole) && sum.constant.fract() == 0.0
    }

    /// For any pixels that the inputs' types can have. Rounding takes no value past a whole number.
    pub(super) fn range_of(&self, sum: &Sum) -> Interval {
        let range = |(tap, &weight): (&Tap, &f64)| match tap.node() {
            Some(node) => self.nodes[node].range.times(weight),
            None => range_of_type(self.channels[tap.channel].element).times(weight),
        };
        self.expanded(sum).weights.iter().map(range).sum::<Interval>().plus(Interval::point(sum.constant))
    }

    fn bounds_of<'a>(&self, sums: impl Iterator<Item = &'a Sum>) -> Bounds {
        let of_tap = |tap: &Tap| {
            let [west, east, south, north] = tap.node().map_or([0; 4], |node| self.nodes[node].bounds);
            [west + tap.x, east + tap.x, south + tap.y, north + tap.y]
        };
        let join = |a: Bounds, b: Bounds| [a[0].min(b[0]), a[1].max(b[1]), a[2].min(b[2]), a[3].max(b[3])];
        sums.flat_map(|sum| sum.weights.keys()).map(of_tap).reduce(join).unwrap_or_default()
    }

    /// How far away the pixels are that an expanded sum depends on.
    pub(super) fn reach_of(&self, sum: &Sum) -> i64 {
        self.bounds_of([sum].into_iter()).map(i64::abs).into_iter().fold(0, i64::max)
    }

    pub(super) fn checked_expansion(&mut self, sum: &Sum, span: Span) -> Outcome<Sum> {
        let size = |tap: &Tap| tap.node().map_or(1, |node| self.nodes[node].expanded.weights.len());
        self.spend(64 + sum.weights.keys().map(size).sum::<usize>(), span)?;
        let expanded = self.expanded(sum);
        check_sum(&expanded, span)?;
        if self.reach_of(&expanded) > REACH { too_far(span) } else { Ok(expanded) }
    }

    /// The node that `sum` is a multiple of, apart from its constant, moved to where the sum reads it.
    pub(super) fn only_node(&self, sum: &Sum) -> Option<(usize, Node, f64)> {
        let (tap, weight) = sum.only_tap()?;
        let number = tap.node().filter(|&number| !self.nodes[number].node.is_stage())?;
        Some((number, self.nodes[number].node.shifted(tap.offset()), weight))
    }

    /// Gives the node's value. One that is there already, at whatever offset, is used again.
    pub(super) fn add_node(&mut self, node: Node, span: Span) -> Outcome<Sum> {
        if self.options.is_only_linear && !node.is_stage() {
            return not_linear(describe(&node), span).map_err(|error| error.hint("`--isa scamp5` has more").into());
        }
        let (x, y) = node.sums().iter().find_map(|sum| sum.origin()).unwrap_or_default();
        let normal = node.shifted((-x, -y));
        self.spend(self.nodes.len() / 16, span)?;
        if let Some((number, same)) = self.nodes.iter().enumerate().find(|(_, entry)| entry.normal == normal) {
            return Ok(Sum::pixel(FIRST_NODE + number).shifted((x - same.origin.0, y - same.origin.1)));
        }
        if self.nodes.len() == MOST_NODES {
            return too_many(span);
        }
        let sums = node.sums().into_iter().map(|sum| self.checked_expansion(sum, span)).collect::<Outcome<Vec<_>>>()?;
        let (values, value) =
            (&sums[if let Node::Choice { .. } = node { sums.len() - 2 } else { 0 }..], self.nodes.len());
        let ranges = values.iter().map(|sum| self.range_of(sum));
        let range = match &node {
            Node::Abs(_) => ranges.sum::<Interval>().abs(),
            Node::Length(_) => ranges.map(Interval::abs).sum::<Interval>().with_zero(),
            Node::Square(_) => range_of_type(Element::Double),
            Node::Extreme { is_max, .. } => ranges.reduce(|a, b| a.extreme(b, *is_max)).unwrap_or_default(),
            Node::Stage(_) | Node::Choice { .. } => ranges.reduce(Interval::hull).unwrap_or_default(),
        };
        let value = Sum::pixel(FIRST_NODE + value);
        self.nodes.push(Entry {
            origin: (x, y),
            normal,
            expanded: if node.is_stage() { sums[0].clone() } else { value.clone() },
            is_whole: !matches!(node, Node::Length(_)) && values.iter().all(|sum| self.is_whole(sum)),
            range,
            bounds: self.bounds_of(sums.iter()),
            node,
            span,
        });
        Ok(value)
    }

    /// `sum` as a picture that the program stores.
    pub(super) fn stage(&mut self, sum: Sum, span: Span) -> Outcome<Sum> {
        if self.products.len() >= MOST_STAGES {
            return Ok(self.expanded(&sum));
        }
        if sum.weights.len() < 2 {
            return Ok(sum);
        }
        Ok(Sum { weights: self.add_node(Node::Stage(Sum::of(sum.weights)), span)?.weights, ..sum })
    }

    /// The nodes that the results need, in order.
    pub(super) fn needed_nodes(&self) -> Vec<usize> {
        let reads = |sum: &Sum| sum.weights.keys().filter_map(Tap::node).collect::<Vec<_>>();
        let mut waiting: BTreeSet<_> = self.results().flat_map(|product| reads(&product.value)).collect();
        let mut needed = Vec::new();
        while let Some(number) = waiting.pop_last() {
            waiting.extend(self.nodes[number].node.sums().into_iter().flat_map(reads));
            needed.push(number);
        }
        needed.reverse();
        needed
    }

    pub(super) fn is_linear(&self) -> bool {
        self.needed_nodes().iter().all(|&number| self.nodes[number].node.is_stage())
            && self.results().all(|product| product.value.constant == 0.0)
    }

    /// Adds the inputs, the results and the nodes between them to those of other roots.
    pub(super) fn export(&self, filter: &mut Filter) -> Outcome<()> {
        for (channel, Channel { name, .. }) in self.channels.iter().enumerate().skip(filter.inputs.len()) {
            filter.inputs.push(Input { register: register_name(channel), channel, array: Some(name.clone()) });
        }
        let mut numbers = HashMap::new();
        let renumbered = |sum: &Sum, numbers: &HashMap<usize, usize>| {
            let tap =
                |tap: &Tap| Tap { channel: tap.node().map_or(tap.channel, |it| FIRST_NODE + numbers[&it]), ..*tap };
            Sum { weights: sum.weights.iter().map(|(own, &weight)| (tap(own), weight)).collect(), ..*sum }
        };
        let Graph { nodes, results } = &mut filter.graph;
        for number in self.needed_nodes() {
            let Entry { node, span, .. } = &self.nodes[number];
            if let Node::Square(_) = node {
                return not_linear(describe(node), *span);
            }
            let node = node.mapped(|sum| renumbered(sum, &numbers));
            numbers.insert(number, nodes.iter().position(|other| *other == node).unwrap_or(nodes.len()));
            nodes.extend((numbers[&number] == nodes.len()).then_some(node));
            if nodes.len() > MOST_NEEDED {
                return too_many(*span);
            }
        }
        for Product { name, value, stride, .. } in self.results() {
            let (register, array) = (register_name(filter.kernels.len()), Some(name.clone()));
            let (weights, value) = (self.expanded(value).weights, renumbered(value, &numbers));
            let is_same = |(kernel, result): (&Kernel, &Outlet)| kernel.array == array && result.value == value;
            if !filter.kernels.iter().zip(&*results).any(is_same) {
                filter.kernels.push(Kernel { register, weights, array });
                results.push(Outlet { value, stride: *stride });
            }
        }
        if !filter.graph.is_linear() {
            filter.kernels.iter_mut().for_each(|kernel| kernel.weights.clear());
        }
        Ok(())
    }
}
