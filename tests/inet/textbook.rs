//! A reducer as a textbook would have it: a graph of agents in which each port knows its neighbour, and one rewrite
//! at a time. It uses nothing of aptc's.

use std::collections::{HashMap, VecDeque};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Agent {
    Root,
    Eraser,
    Reference(usize),
    /// HVM2's `5`, `[+]` and `[+5]`.
    U24(u32),
    Symbol(char),
    Partial(char, u32),
    I64(i64),
    Constructor,
    Duplicator(u32),
    /// Whether its first port holds a number as written, which saves HVM2 an interaction.
    Operate(bool),
    Switch,
    /// These have the operand with the given position at the principal port.
    Subtract(usize),
    Select(usize),
    Call(usize, usize),
    Try(usize, usize),
    If,
}

#[derive(Clone, Debug)]
pub enum Term {
    Variable(usize),
    Agent(Agent, Vec<Term>),
}

/// The root, then both sides of each redex. The first definition is `main`.
pub type Definition = Vec<Term>;

pub struct Normal {
    pub result: String,
    pub interactions: u64,
    /// Agents that are not in the tree at the root.
    pub garbage: usize,
}

impl Agent {
    fn is_small(self) -> bool {
        matches!(self, Self::U24(_) | Self::Symbol(_) | Self::Partial(..))
    }

    fn is_number(self) -> bool {
        self.is_small() || matches!(self, Self::I64(_))
    }

    fn awaited(self) -> Option<usize> {
        match self {
            Self::Subtract(awaited) | Self::Select(awaited) => Some(awaited),
            Self::Call(_, awaited) | Self::Try(_, awaited) => Some(awaited),
            Self::If => Some(0),
            _ => None,
        }
    }

    fn payload(self) -> u32 {
        match self {
            Self::U24(value) | Self::Partial(_, value) => value,
            Self::Symbol(symbol) => {
                [('+', 4), ('-', 5), ('*', 7), ('/', 8)].iter().find(|it| it.0 == symbol).unwrap().1
            }
            _ => unreachable!(),
        }
    }

    /// What stands before and after its ports.
    pub fn brackets(self) -> (String, &'static str) {
        let name = |index| if index == 0 { "main".to_owned() } else { format!("d{index}") };
        match self {
            Self::Root => unreachable!(),
            Self::Eraser => ("*".into(), ""),
            Self::Reference(index) => (format!("@{}", name(index)), ""),
            Self::U24(value) => (value.to_string(), ""),
            Self::Symbol(symbol) => (format!("[{symbol}]"), ""),
            Self::Partial(symbol, value) => (format!("[{symbol}0x{value:07X}]"), ""),
            Self::I64(value) => (format!("{value}_i64"), ""),
            Self::Constructor => ("(".into(), ")"),
            Self::Duplicator(0) => ("{".into(), "}"),
            Self::Duplicator(label) => (format!("{{#{label} "), "}"),
            Self::Operate(_) => ("$(".into(), ")"),
            Self::Switch => ("?(".into(), ")"),
            Self::Subtract(_) => ("$sub.i64(".into(), ")"),
            Self::Select(_) => ("$select(".into(), ")"),
            Self::Call(index, _) => (format!("$@{}(", name(index)), ")"),
            Self::Try(index, _) => (format!("$try@{}(", name(index)), ")"),
            Self::If => ("$if(".into(), ")"),
        }
    }
}

/// An agent and one of its ports; 0 is the principal one.
type Port = (usize, usize);

struct Graph<'a> {
    book: &'a [Definition],
    agents: Vec<Option<Agent>>,
    neighbours: Vec<Vec<Port>>,
    /// Oldest first, so that the copies of an operator have their numbers before they meet anything.
    active: VecDeque<(usize, usize)>,
    interactions: u64,
}

/// `None` for a fault, or more than `limit` interactions.
pub fn normalise(book: &[Definition], limit: u64) -> Option<Normal> {
    let mut graph =
        Graph { book, agents: Vec::new(), neighbours: Vec::new(), active: VecDeque::new(), interactions: 1 };
    let root = graph.add(Agent::Root, 1);
    graph.expand(0, (root, 1));
    while let Some((a, b)) = graph.active.pop_front() {
        graph.rewrite(a, b)?;
        if graph.interactions > limit {
            return None;
        }
    }
    let mut shown = 1;
    let result = graph.show((root, 1), &mut HashMap::new(), &mut shown);
    Some(Normal { result, interactions: graph.interactions, garbage: graph.agents.iter().flatten().count() - shown })
}

impl Graph<'_> {
    fn add(&mut self, agent: Agent, auxiliary: usize) -> usize {
        self.agents.push(Some(agent));
        self.neighbours.push(vec![(0, 0); auxiliary + 1]);
        self.agents.len() - 1
    }

    fn arity(&self, agent: usize) -> usize {
        self.neighbours[agent].len() - 1
    }

    fn connect(&mut self, a: Port, b: Port) {
        self.neighbours[a.0][a.1] = b;
        self.neighbours[b.0][b.1] = a;
        if a.1 == 0 && b.1 == 0 {
            self.active.push_back((a.0, b.0));
        }
    }

    /// Puts `new` where `old` was.
    fn replace(&mut self, old: Port, new: Port) {
        self.connect(self.neighbours[old.0][old.1], new);
    }

    /// Joins what these two ports lead to.
    fn fuse(&mut self, a: Port, b: Port) {
        self.connect(self.neighbours[a.0][a.1], self.neighbours[b.0][b.1]);
    }

    /// Joins a copy of a definition to `port`. Each tree is first built on a port of a scaffold.
    fn expand(&mut self, definition: usize, port: Port) {
        let (terms, mut variables) = (&self.book[definition], HashMap::new());
        let scaffold = self.add(Agent::Root, terms.len() + 1);
        self.connect((scaffold, 1), port);
        for (position, term) in terms.iter().enumerate() {
            self.build(term, (scaffold, position + 2), &mut variables);
        }
        for position in (1..=terms.len()).step_by(2) {
            self.fuse((scaffold, position), (scaffold, position + 1));
        }
        self.agents[scaffold] = None;
    }

    fn build(&mut self, term: &Term, port: Port, variables: &mut HashMap<usize, Port>) {
        match term {
            Term::Variable(name) => {
                if let Some(other) = variables.insert(*name, port) {
                    self.connect(port, other);
                }
            }
            Term::Agent(agent, terms) => {
                let literal = matches!(terms.first(), Some(Term::Agent(first, _)) if first.is_small());
                let agent = if let Agent::Operate(_) = agent { Agent::Operate(literal) } else { *agent };
                let new = self.add(agent, terms.len());
                self.connect(port, (new, 0));
                terms.iter().enumerate().for_each(|(index, term)| self.build(term, (new, index + 1), variables));
            }
        }
    }

    fn rewrite(&mut self, a: usize, b: usize) -> Option<()> {
        let (x, y) = (self.agents[a].take().unwrap(), self.agents[b].take().unwrap());
        let rank = |agent: Agent, index| (agent.awaited().is_some(), self.arity(index) > 0);
        let ((a, x), (b, y)) = if rank(x, a) <= rank(y, b) { ((a, x), (b, y)) } else { ((b, y), (a, x)) };
        self.interactions += 1;
        match (x, y) {
            _ if x.awaited().is_some() => return None,
            (Agent::I64(condition), Agent::If) => self.choose(condition != 0, b),
            (_, Agent::Try(_, 0)) if x != Agent::I64(0) => self.give_up(a, x, b),
            (_, Agent::Call(..) | Agent::Try(..)) => self.receive(a, x, b, y),
            (Agent::I64(_), Agent::Subtract(_) | Agent::Select(_)) => self.receive(a, x, b, y),
            _ if x == Agent::Eraser || self.arity(b) == 0 => self.commute(a, x, b, y),
            (Agent::Reference(index), Agent::Duplicator(0)) if self.duplicates(index, &mut Vec::new()) => return None,
            (Agent::Reference(_), Agent::Duplicator(_)) => self.commute(a, x, b, y),
            (Agent::Reference(index), _) => {
                self.agents[b] = Some(y);
                self.expand(index, (b, 0));
            }
            (Agent::Duplicator(_), Agent::Subtract(_) | Agent::Select(_) | Agent::If) => self.commute(a, x, b, y),
            (_, Agent::Subtract(_) | Agent::Select(_) | Agent::If) | (Agent::I64(_), Agent::Operate(_)) => return None,
            (_, Agent::Operate(literal)) if x.is_number() => self.operate(x, b, literal)?,
            (_, Agent::Switch) if x.is_number() => self.switch(x, b),
            _ if x == y || matches!((x, y), (Agent::Operate(_), Agent::Operate(_))) => {
                (1..=2).for_each(|port| self.fuse((a, port), (b, port)));
            }
            _ => self.commute(a, x, b, y),
        }
        Some(())
    }

    /// Each agent is copied to every auxiliary port of the other.
    fn commute(&mut self, a: usize, x: Agent, b: usize, y: Agent) {
        let copy = |agent| if let Agent::Operate(_) = agent { Agent::Operate(false) } else { agent };
        let (m, n) = (self.arity(a), self.arity(b));
        let xs: Vec<_> = (0..n).map(|_| self.add(copy(x), m)).collect();
        let ys: Vec<_> = (0..m).map(|_| self.add(copy(y), n)).collect();
        for (j, &x) in xs.iter().enumerate() {
            ys.iter().enumerate().for_each(|(i, &y)| self.connect((x, i + 1), (y, j + 1)));
            self.replace((b, j + 1), (x, 0));
        }
        ys.iter().enumerate().for_each(|(i, &y)| self.replace((a, i + 1), (y, 0)));
    }

    fn duplicates(&self, definition: usize, seen: &mut Vec<usize>) -> bool {
        if seen.contains(&definition) {
            return false;
        }
        seen.push(definition);
        let mut open: Vec<_> = self.book[definition].iter().collect();
        while let Some(term) = open.pop() {
            match term {
                Term::Agent(Agent::Duplicator(_), _) => return true,
                Term::Agent(Agent::Reference(other) | Agent::Call(other, _) | Agent::Try(other, _), _)
                    if self.duplicates(*other, seen) =>
                {
                    return true;
                }
                Term::Agent(_, terms) => open.extend(terms),
                Term::Variable(_) => {}
            }
        }
        false
    }

    fn operate(&mut self, number: Agent, node: usize, literal: bool) -> Option<()> {
        if !literal {
            let (flipped, held) = (self.add(Agent::Operate(true), 2), self.add(number, 0));
            self.connect((flipped, 1), (held, 0));
            self.replace((node, 2), (flipped, 2));
            self.replace((node, 1), (flipped, 0));
            return Some(());
        }
        let value = match (number, self.agents[self.neighbours[node][1].0].take().unwrap()) {
            (Agent::Symbol(_), Agent::Symbol(_)) => Agent::U24(0),
            (Agent::Symbol(symbol), other) | (other, Agent::Symbol(symbol)) => Agent::Partial(symbol, other.payload()),
            (Agent::Partial(symbol, left), Agent::U24(right)) | (Agent::U24(right), Agent::Partial(symbol, left)) => {
                let (left, right) = (i64::from(left), i64::from(right));
                let exact = match symbol {
                    '+' => left + right,
                    '-' => left - right,
                    '*' => left * right,
                    _ => left.checked_div(right)?,
                };
                Agent::U24(exact.rem_euclid(1 << 24) as u32)
            }
            _ => Agent::U24(0),
        };
        let value = self.add(value, 0);
        self.replace((node, 2), (value, 0));
        Some(())
    }

    fn switch(&mut self, number: Agent, node: usize) {
        let less = match number {
            Agent::I64(value) => (value != 0).then(|| Agent::I64(value.wrapping_sub(1))),
            _ => number.payload().checked_sub(1).map(Agent::U24),
        };
        let (outer, eraser) = (self.add(Agent::Constructor, 2), self.add(Agent::Eraser, 0));
        self.connect((outer, if less.is_some() { 1 } else { 2 }), (eraser, 0));
        if let Some(less) = less {
            let (inner, less) = (self.add(Agent::Constructor, 2), self.add(less, 0));
            self.connect((outer, 2), (inner, 0));
            self.connect((inner, 1), (less, 0));
            self.replace((node, 2), (inner, 2));
        } else {
            self.replace((node, 2), (outer, 1));
        }
        self.replace((node, 1), (outer, 0));
    }

    fn erase(&mut self, port: Port) {
        let eraser = self.add(Agent::Eraser, 0);
        self.replace(port, (eraser, 0));
    }

    fn choose(&mut self, holds: bool, node: usize) {
        self.erase((node, if holds { 2 } else { 1 }));
        self.fuse((node, if holds { 1 } else { 2 }), (node, 3));
    }

    /// A call whose status is not 0 gives `(status *)`.
    fn give_up(&mut self, status: usize, x: Agent, node: usize) {
        self.agents[status] = Some(x);
        let (count, pair, eraser) = (self.arity(node), self.add(Agent::Constructor, 2), self.add(Agent::Eraser, 0));
        self.connect((pair, 1), (status, 0));
        self.connect((pair, 2), (eraser, 0));
        (1..count).for_each(|port| self.erase((node, port)));
        self.replace((node, count), (pair, 0));
    }

    /// An operand arrives. Only the last one makes an interaction; before it, the operator turns to the next.
    fn receive(&mut self, arrival: usize, x: Agent, node: usize, y: Agent) {
        let (awaited, count) = (y.awaited().unwrap(), self.arity(node));
        self.agents[arrival] = Some(x);
        if awaited + 1 < count {
            self.interactions -= 1;
            self.agents[node] = Some(match y {
                Agent::Call(index, _) => Agent::Call(index, awaited + 1),
                Agent::Try(index, _) => Agent::Try(index, awaited + 1),
                Agent::Select(_) => Agent::Select(awaited + 1),
                _ => Agent::Subtract(awaited + 1),
            });
            self.replace((node, awaited + 1), (node, 0));
            return self.connect((node, awaited + 1), (arrival, 0));
        }
        let held = (1..count).map(|port| self.neighbours[node][port].0);
        let mut operands: Vec<_> = held.chain([arrival]).collect();
        if let Agent::Try(..) = y {
            self.agents[operands.remove(0)] = None;
        }
        if let Agent::Call(index, _) | Agent::Try(index, _) = y {
            let reference = self.add(Agent::Reference(index), 0);
            let mut rest = (reference, 0);
            for operand in operands {
                let pair = self.add(Agent::Constructor, 2);
                self.connect(rest, (pair, 0));
                self.connect((pair, 1), (operand, 0));
                rest = (pair, 2);
            }
            return self.replace((node, count), rest);
        }
        let values: Vec<_> = operands.into_iter().map(|operand| self.agents[operand].take().unwrap()).collect();
        let value = match values[..] {
            [Agent::I64(a), Agent::I64(b)] => Agent::I64(a.wrapping_sub(b)),
            [Agent::I64(0), _, otherwise] => otherwise,
            _ => values[1],
        };
        let value = self.add(value, 0);
        self.replace((node, count), (value, 0));
    }

    fn show(&self, port: Port, names: &mut HashMap<Port, usize>, shown: &mut usize) -> String {
        let (index, entry) = self.neighbours[port.0][port.1];
        let agent = self.agents[index].unwrap();
        if entry != 0 || agent.awaited().is_some_and(|awaited| awaited > 0) {
            let next = names.len();
            return format!("x{}", names.entry(port.min((index, entry))).or_insert(next));
        }
        *shown += 1;
        let ports: Vec<_> = (1..=self.arity(index)).map(|port| self.show((index, port), names, shown)).collect();
        let (open, close) = agent.brackets();
        format!("{open}{}{close}", ports.join(" "))
    }
}
