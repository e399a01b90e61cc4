//! Builds definitions from data flow. A value may be used any number of times: duplicators and erasers are put in
//! when its definition is finished. A switch is an `$if`. Its arms are definitions too, and capture what they use.

use aptc_inet::{Book, DefinitionId, Kind, MOST_OPERANDS, Number, Operator, Tree};
use rustc_hash::FxHashMap;

use super::costs::Costs;
use super::draft::Draft;
use crate::apt::{BinaryOp, Element, value};
use crate::source::Span;

/// A call may have a status among its operands too.
const MOST_PARAMETERS: usize = MOST_OPERANDS - 1;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Value {
    /// An eraser. Whatever is computed from it is erased too.
    Nothing,
    Number(Number),
    Wire {
        frame: usize,
        wire: usize,
    },
}

impl Value {
    pub const ZERO: Self = Self::long(0);

    pub const fn number(ty: Element, bits: u64) -> Self {
        Self::Number(Number { ty, bits })
    }

    pub const fn long(value: i64) -> Self {
        Self::number(Element::Long, value as u64)
    }

    pub fn bits(self) -> Option<u64> {
        if let Self::Number(number) = self { Some(number.bits) } else { None }
    }
}

/// A definition that is being built.
#[derive(Default)]
struct Frame {
    draft: Draft,
    /// The switch that it is an arm of.
    switch: Option<usize>,
    /// By position: the wire of each parameter or captured value that it uses.
    parameters: FxHashMap<usize, usize>,
    /// What has been computed, by operator and operands. A duplicator costs less than computing it again.
    results: FxHashMap<(Operator, Vec<Value>), Value>,
}

#[derive(Default)]
struct Captures {
    parent: usize,
    values: Vec<Value>,
    positions: FxHashMap<Value, usize>,
}

/// A switch whose arms are being built.
pub struct Switch {
    number: usize,
    /// For a number that is not 0, and for 0.
    arms: [usize; 2],
}

#[derive(Default)]
pub struct Builder {
    pub book: Book,
    pub costs: Costs,
    /// What new nodes are charged to.
    pub span: Option<Span>,
    frames: Vec<Frame>,
    switches: Vec<Captures>,
    current: usize,
    routines: FxHashMap<String, DefinitionId>,
    /// What the arms are named after.
    stem: String,
}

/// What [`Builder::end`] goes back to.
pub struct Outer {
    frame: usize,
    stem: String,
    parameters: usize,
}

impl Builder {
    /// The library's code counts as the line that uses it.
    pub fn move_to(&mut self, span: Span) {
        if !span.is_in_library() && span != Span::default() {
            self.span = Some(span);
        }
    }

    /// Declares a definition with a name that no other has.
    pub fn declare(&mut self, stem: &str) -> DefinitionId {
        self.book.declare(format!("{stem}/{}", self.book.definitions.len()))
    }

    /// Declares a part of the current definition.
    pub fn declare_part(&mut self, role: &str) -> DefinitionId {
        self.declare(&format!("{}.{role}", self.stem))
    }

    /// Starts to build `id`, which captures nothing, and gives its parameters.
    pub fn begin(&mut self, id: DefinitionId, count: usize) -> (Outer, Vec<Value>) {
        let stem = self.book.definition(id).name.split(['/', '.']).next().unwrap_or_default().to_owned();
        let mut counts = vec![count];
        while let Some(&count) = counts.last().filter(|&&count| count > MOST_PARAMETERS) {
            counts.push(count.div_ceil(MOST_PARAMETERS));
        }
        let parameters = counts.pop().expect("there is a count");
        let outer = Outer { frame: self.current, stem: std::mem::replace(&mut self.stem, stem), parameters };
        self.current = self.frame(None);
        let mut values: Vec<_> = (0..parameters).map(|position| self.parameter(self.current, position)).collect();
        for count in counts.into_iter().rev() {
            let sizes = (0..count).step_by(MOST_PARAMETERS).map(|first| MOST_PARAMETERS.min(count - first));
            values = values.into_iter().zip(sizes).flat_map(|(bundle, size)| self.unpack(bundle, size)).collect();
        }
        (outer, values)
    }

    pub fn end(&mut self, id: DefinitionId, outer: Outer, result: Value) {
        let result = self.tree(result);
        self.finish(id, self.current, outer.parameters, result);
        (self.current, self.stem) = (outer.frame, outer.stem);
    }

    /// A definition that is built on its first use. `body` gets its own id, for recursion, and the parameters.
    pub fn routine(
        &mut self,
        name: &str,
        parameters: usize,
        body: impl FnOnce(&mut Self, DefinitionId, &[Value]) -> Value,
    ) -> DefinitionId {
        if let Some(&id) = self.routines.get(name) {
            return id;
        }
        let id = self.declare(name);
        self.routines.insert(name.to_owned(), id);
        let span = self.span.take();
        let (outer, parameters) = self.begin(id, parameters);
        let result = body(self, id, &parameters);
        self.end(id, outer, result);
        self.span = span;
        id
    }

    fn frame(&mut self, switch: Option<usize>) -> usize {
        self.frames.push(Frame { switch, ..Frame::default() });
        self.frames.len() - 1
    }

    fn parameter(&mut self, frame: usize, position: usize) -> Value {
        let Frame { draft, parameters, .. } = &mut self.frames[frame];
        draft.span = self.span;
        Value::Wire { frame, wire: *parameters.entry(position).or_insert_with(|| draft.outlet()) }
    }

    fn finish(&mut self, id: DefinitionId, frame: usize, count: usize, result: Tree) {
        let Frame { mut draft, parameters, .. } = std::mem::take(&mut self.frames[frame]);
        draft.span = self.span;
        // The expansion, a constructor for each parameter, and an eraser for each that is not used.
        draft.charge(1 + 2 * count - parameters.len());
        let parameter = |position| parameters.get(&position).map_or(Tree::Eraser, |&wire| draft.source(wire));
        let parameters: Vec<_> = (0..count).map(parameter).collect();
        draft.net.root = draft.net.tuple(&parameters, result);
        let (net, charges) = draft.finish();
        self.book.define(id, net);
        self.costs.0.push((id, charges));
    }

    /// `value` as `frame` has it.
    fn capture(&mut self, value: Value, frame: usize) -> Value {
        if !matches!(value, Value::Wire { frame: home, .. } if home != frame) {
            return value;
        }
        let switch = self.frames[frame].switch.expect("only the arms of a switch use what is outside them");
        let outer = self.capture(value, self.switches[switch].parent);
        let Captures { values, positions, .. } = &mut self.switches[switch];
        let position = *positions.entry(outer).or_insert_with(|| {
            values.push(outer);
            values.len() - 1
        });
        self.parameter(frame, position)
    }

    fn draft(&mut self) -> &mut Draft {
        let draft = &mut self.frames[self.current].draft;
        draft.span = self.span;
        draft
    }

    /// Brings `value` to the principal port of `consumer`.
    fn feed(&mut self, value: Value, consumer: Tree) {
        match self.capture(value, self.current) {
            Value::Nothing => self.draft().net.link(Tree::Eraser, consumer),
            Value::Number(number) => self.draft().net.link(Tree::Number(number), consumer),
            Value::Wire { wire, .. } => self.draft().consume(wire, consumer),
        }
    }

    /// What to put in an auxiliary port so that it gets `value`.
    fn tree(&mut self, value: Value) -> Tree {
        match value {
            Value::Nothing => Tree::Eraser,
            Value::Number(number) => Tree::Number(number),
            Value::Wire { .. } => {
                let end = self.draft().net.variable();
                self.feed(value, end);
                end
            }
        }
    }

    fn trees(&mut self, values: &[Value]) -> Vec<Tree> {
        values.iter().map(|&value| self.tree(value)).collect()
    }

    /// A new value, and what to put in the port that it comes out of.
    fn outlet(&mut self) -> (Value, Tree) {
        let wire = self.draft().outlet();
        (Value::Wire { frame: self.current, wire }, self.draft().source(wire))
    }

    /// What [`Self::remember`] has been told in this definition.
    pub fn recall(&self, operator: Operator, operands: &[Value]) -> Option<Value> {
        self.frames[self.current].results.get(&(operator, operands.to_vec())).copied()
    }

    pub fn remember(&mut self, operator: Operator, operands: &[Value], result: Value) -> Value {
        self.frames[self.current].results.insert((operator, operands.to_vec()), result);
        result
    }

    pub fn operate(&mut self, operator: Operator, operands: &[Value]) -> Value {
        use Operator::*;
        if !matches!(operator, Unary(..) | Binary(..) | Cast(..) | Bits(..) | MultiplyAdd(_) | Select | Check(_)) {
            return self.operator_node(operator, operands);
        }
        self.recall(operator, operands).unwrap_or_else(|| {
            let result = self.operator_node(operator, operands);
            self.remember(operator, operands, result)
        })
    }

    fn operator_node(&mut self, operator: Operator, operands: &[Value]) -> Value {
        let (mut ports, (result, outlet)) = (self.trees(&operands[1..]), self.outlet());
        ports.push(outlet);
        self.draft().charge(1);
        let node = self.draft().net.node(Kind::Operator(operator), ports);
        self.feed(operands[0], node);
        result
    }

    /// An integer divisor is not 0.
    pub fn binary(&mut self, op: BinaryOp, ty: Element, left: Value, right: Value) -> Value {
        match (left.bits(), right.bits()) {
            (Some(left), Some(right)) => {
                Value::number(if op.compares() { Element::Bool } else { ty }, value::binary(op, ty, left, right))
            }
            _ => self.operate(Operator::Binary(op, ty), &[left, right]),
        }
    }

    /// An operation on two `Long`s.
    pub fn long(&mut self, left: Value, op: BinaryOp, right: Value) -> Value {
        self.binary(op, Element::Long, left, right)
    }

    pub fn half(&mut self, long: Value) -> Value {
        self.long(long, BinaryOp::Shr, Value::long(1))
    }

    pub fn cast(&mut self, from: Element, to: Element, operand: Value) -> Value {
        match operand.bits() {
            _ if from == to => operand,
            Some(bits) => Value::number(to, value::cast(from, to, bits)),
            None => self.operate(Operator::Cast(from, to), &[operand]),
        }
    }

    /// Waits for all three numbers.
    pub fn select(&mut self, condition: Value, yes: Value, no: Value) -> Value {
        match condition.bits() {
            Some(0) => no,
            Some(_) => yes,
            None => self.operate(Operator::Select, &[condition, yes, no]),
        }
    }

    /// A tuple, which is there before its items are.
    pub fn pack(&mut self, items: &[Value]) -> Value {
        let [first @ .., last] = items else { return Value::Nothing };
        if first.is_empty() {
            return *last;
        }
        let (first, last) = (self.trees(first), self.tree(*last));
        let tuple = self.draft().net.tuple(&first, last);
        Value::Wire { frame: self.current, wire: self.draft().supply(tuple) }
    }

    /// A tuple that is there only once its items are, so that whoever waits for it cannot run ahead of them.
    pub fn pack_finished(&mut self, items: &[Value]) -> Value {
        let tuple = self.routine(&format!("tuple{}", items.len()), items.len(), |net, _, items| net.pack(items));
        self.call(tuple, items)
    }

    pub fn unpack(&mut self, tuple: Value, count: usize) -> Vec<Value> {
        if count < 2 {
            return vec![tuple; count];
        }
        let (items, outlets): (Vec<_>, Vec<_>) = (0..count).map(|_| self.outlet()).unzip();
        self.draft().charge(count - 1);
        let pattern = self.draft().net.tuple(&outlets[..count - 1], outlets[count - 1]);
        self.feed(tuple, pattern);
        items
    }

    pub fn items<const COUNT: usize>(&mut self, tuple: Value) -> [Value; COUNT] {
        self.unpack(tuple, COUNT).try_into().expect("there are this many")
    }

    /// Expands `callee` once all arguments have arrived. There is at least one.
    pub fn call(&mut self, callee: DefinitionId, arguments: &[Value]) -> Value {
        self.try_call(Value::ZERO, callee, arguments)
    }

    /// The same if `status` is 0. Otherwise it gives an outcome with that status.
    pub fn try_call(&mut self, status: Value, callee: DefinitionId, arguments: &[Value]) -> Value {
        if arguments.len() > MOST_PARAMETERS {
            let bundles: Vec<_> = arguments.chunks(MOST_PARAMETERS).map(|bundle| self.pack_finished(bundle)).collect();
            return self.try_call(status, callee, &bundles);
        }
        match status {
            Value::ZERO => self.operate(Operator::Call(callee), arguments),
            _ => self.operate(Operator::Try(callee), &[&[status], arguments].concat()),
        }
    }

    pub fn open_switch(&mut self) -> Switch {
        self.switches.push(Captures { parent: self.current, ..Captures::default() });
        let number = self.switches.len() - 1;
        Switch { number, arms: [self.frame(Some(number)), self.frame(Some(number))] }
    }

    /// Builds in the arm for a number that is not 0 (`0`), or in that for 0 (`1`).
    pub fn enter(&mut self, switch: &Switch, arm: usize) {
        self.current = switch.arms[arm];
    }

    /// Goes back to where the switch stands, to compute its condition.
    pub fn leave(&mut self, switch: &Switch) {
        self.current = self.switches[switch.number].parent;
    }

    /// Gives the result of the arm that is chosen.
    pub fn close_switch(&mut self, switch: Switch, condition: Value, results: [Value; 2]) -> Value {
        let results = [0, 1].map(|arm| {
            self.enter(&switch, arm);
            self.tree(results[arm])
        });
        self.leave(&switch);
        let mut captured = std::mem::take(&mut self.switches[switch.number]).values;
        // A reference is expanded only when it meets a node.
        captured.resize(captured.len().max(1), Value::Nothing);
        let [yes, no] = [(0, "then"), (1, "else")].map(|(arm, role)| {
            let id = self.declare_part(role);
            self.finish(id, switch.arms[arm], captured.len(), results[arm]);
            Tree::Reference(id)
        });
        let (captured, (result, outlet)) = (self.trees(&captured), self.outlet());
        // The choice, and the arm that is erased.
        self.draft().charge(2);
        let net = &mut self.draft().net;
        let ports = [yes, no, net.tuple(&captured, outlet)];
        let node = net.node(Kind::Operator(Operator::If), ports);
        self.feed(condition, node);
        result
    }
}
