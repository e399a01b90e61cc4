//! Calls. A function that is called from one place is inlined there. Any other becomes a routine, once for each
//! combination of banks that its arrays lie in.

use std::collections::BTreeSet;

use super::flow::Arm;
use super::*;
use crate::apt::visit::each_stmt;
use crate::backend::sleptsov::builder::Signature;
use crate::backend::sleptsov::code::{BankId, Title};

/// Up to this many operations, a function is also inlined for the sake of knowing its result's shape.
const SMALL_NET: usize = 100_000;

/// What a `Return` does.
pub enum Returning {
    /// Waits with its value for the end of an inlined body. Only the last statement returns an array.
    Inline { arms: Vec<Arm>, other: Option<Value> },
    /// An array goes to `destination`, whose extents are results if the caller does not know them.
    Routine { signature: Signature, destination: Option<View> },
}

#[derive(Clone)]
struct Instance {
    function: FunctionId,
    signature: Signature,
    /// The arguments with only the ranges of their numbers: those of the parameters, the tops of the heaps, and last
    /// the destination of an array that is returned.
    forms: Vec<Value>,
}

pub struct Calls {
    graph: CallGraph,
    /// For each function, the places that call it.
    counts: Vec<usize>,
    prints: Vec<bool>,
    /// For each function, the element types of the arrays that it or its callees declare.
    declared: Vec<BTreeSet<Element>>,
    instances: FxHashMap<(FunctionId, Vec<BankId>), Instance>,
    unwritten: Vec<Instance>,
    /// For each recursion, one of its functions and the bank in which the registers of its open calls wait.
    stacks: Vec<(FunctionId, BankId)>,
}

impl Calls {
    pub fn new(program: &Program) -> Self {
        let (graph, mut counts) = (CallGraph::new(program), vec![0; program.functions.len()]);
        for function in &program.functions {
            each_stmt(&function.body, &mut |stmt| _ = stmt.callee().inspect(|callee| counts[callee.0 as usize] += 1));
        }
        let own = |function: FunctionId| {
            let declared =
                visit::Uses::of(&program[function].body).declared.into_iter().chain(program[function].result);
            declared.map(|data| &program.data[data]).filter(|data| data.is_array()).map(|data| data.element).collect()
        };
        let declared = graph.summarise(own, |own: &mut BTreeSet<_>, other| own.extend(other));
        let prints = graph.reaches(program, |stmt| matches!(stmt.kind, StmtKind::Print { .. }));
        Self {
            graph,
            counts,
            prints,
            declared,
            instances: FxHashMap::default(),
            unwritten: Vec::new(),
            stacks: Vec::new(),
        }
    }

    pub fn is_recursive(&self, function: FunctionId) -> bool {
        self.graph.is_recursive(function)
    }
}

/// Stands for any number of a range.
fn any(range: Interval) -> Sum {
    Sum { range, ..Sum::default() }
}

/// `value` with other numbers, in the order in which a call passes them.
fn map_numbers(value: &Value, mut change: impl FnMut(&Sum) -> Sum) -> Value {
    match value {
        Value::Array(view) => Value::Array(view.map(change)),
        Value::Number(number) => Value::Number(change(number)),
        Value::Variable(_) | Value::Argument(_) => unreachable!("routines take numbers and arrays"),
    }
}

fn numbers_of(values: &[Value]) -> Vec<Sum> {
    let mut numbers = Vec::new();
    for value in values {
        map_numbers(value, |number| {
            numbers.push(number.clone());
            Sum::default()
        });
    }
    numbers
}

/// A number that has only one possible value is not passed.
fn is_passed(form: &Sum) -> bool {
    form.range.0 < form.range.1
}

fn extent_form(extent: Option<i64>) -> Sum {
    any(extent.map_or((0, MOST.into()), |extent| (extent.into(), extent.into())))
}

impl Lowerer<'_> {
    /// Gives the result, which is valid until the next statement.
    pub(super) fn call(&mut self, callee: FunctionId, arguments: Vec<Value>, span: Span) -> Option<Value> {
        if !self.should_inline(callee) {
            return self.call_routine(callee, arguments, span);
        }
        let (Function { parameters, body, .. }, tops) = (&self.program[callee], self.frame.tops.clone());
        parameters.iter().zip(arguments).for_each(|(&parameter, argument)| self.bind(parameter, argument));
        let result = self.write_out(body);
        if !matches!(result, Some(Value::Array(_))) {
            self.frame.tops = tops;
        }
        result
    }

    fn returned_array(&self, function: FunctionId) -> Option<&Data> {
        self.program[function].result.map(|result| &self.program.data[result]).filter(|result| result.is_array())
    }

    pub(super) fn should_inline(&self, callee: FunctionId) -> bool {
        let (body, most_calls) = (&self.program[callee].body, usize::from(self.purpose != Purpose::Hierarchy));
        let is_only_call = self.calls.counts[callee.0 as usize] <= most_calls;
        let returns_last = || {
            let mut returns = 0;
            each_stmt(body, &mut |stmt| returns += usize::from(matches!(stmt.kind, StmtKind::Return(Some(_)))));
            returns == 1 && body.last().is_some_and(|last| matches!(last.kind, StmtKind::Return(_)))
        };
        !self.calls.is_recursive(callee)
            && self.returned_array(callee).map_or(is_only_call, |result| {
                (is_only_call || result.shape.contains(&None) && self.builder.size < SMALL_NET) && returns_last()
            })
    }

    /// Writes a body in which `Return` leads to the end.
    pub(super) fn write_out(&mut self, body: &Block) -> Option<Value> {
        self.frame.returning.push(Returning::Inline { arms: Vec::new(), other: None });
        self.statements(body);
        self.leave(None, Span::default());
        let Some(Returning::Inline { arms, other }) = self.frame.returning.pop() else { unreachable!("it was pushed") };
        let number = self.merge(arms);
        self.is_writing().then(|| other.unwrap_or(Value::Number(number)))
    }

    pub(super) fn leave(&mut self, value: Option<Value>, span: Span) {
        let mut returning = self.frame.returning.pop().expect("a function is being written");
        match (&mut returning, value) {
            (Returning::Inline { arms, other }, array @ Some(Value::Array(_))) => {
                *other = array;
                arms.extend(self.wait().map(|label| (label, Sum::default())));
            }
            (Returning::Inline { arms, .. }, value) => {
                let number = value.map(|value| self.number(value, span)).unwrap_or_default();
                arms.extend(self.wait().map(|label| (label, number)));
            }
            (Returning::Routine { signature, destination }, value) => {
                let numbers = match (value, destination) {
                    (Some(Value::Array(array)), Some(destination)) => {
                        self.hand_over(array, destination, signature, span)
                    }
                    (value, _) => Vec::from_iter(value.map(|value| self.number(value, span))),
                };
                signature.results.iter().zip(numbers).for_each(|(result, number)| self.builder.store(result, &number));
                self.builder.end(End::Return(signature.routine));
            }
        }
        self.frame.returning.push(returning);
    }

    /// Gives the extents. On the heap the array moves down to where the call found the top, over the callee's others.
    fn hand_over(&mut self, array: View, destination: &View, signature: &Signature, span: Span) -> Vec<Sum> {
        let destination = match signature.results.is_empty() {
            true => destination.clone(),
            false => self.reserve(array.element, &destination.base, array.extents.clone(), span).0,
        };
        if array.bank != destination.bank || array.base.minus(&destination.base).as_constant() != Some(0) {
            self.copy(&destination, &array);
        }
        array.extents
    }

    fn call_routine(&mut self, callee: FunctionId, arguments: Vec<Value>, span: Span) -> Option<Value> {
        let storable = |argument| match argument {
            Value::Array(_) => argument,
            _ => Value::Number(self.number(argument, span)),
        };
        let mut arguments: Vec<_> = arguments.into_iter().map(storable).collect();
        let array = self.program[callee].result.map(|result| &self.program.data[result]).filter(|it| it.is_array());
        let destination = array.map(|&Data { element, ref shape, .. }| {
            match shape.iter().map(|extent| extent.map(|extent| Sum::from(i128::from(extent)))).collect() {
                Some(extents) => self.allocate(element, extents, span),
                None => View {
                    element,
                    bank: self.heap(element, span),
                    base: self.top(element),
                    extents: vec![],
                    strides: vec![],
                },
            }
        });
        arguments
            .extend(self.calls.declared[callee.0 as usize].iter().map(|&element| Value::Number(self.top(element))));
        arguments.extend(destination.clone().map(Value::Array));
        let Instance { signature, forms, .. } = self.instance(callee, &arguments);
        let passed = numbers_of(&arguments).into_iter().zip(numbers_of(&forms)).filter(|(_, form)| is_passed(form));
        // The first call of a `main` that calls itself has nothing to save.
        let stack = self.calls.graph.on_one_cycle(self.frame.function, callee) && self.frame.is_repeated();
        let stack = stack.then(|| self.stack(callee));
        self.printer.is_buffered |= self.calls.prints[callee.0 as usize];
        let mut results = self.builder.call(&signature, &passed.map(|(number, _)| number).collect::<Vec<_>>(), stack);
        match destination {
            Some(View { element, .. }) if !results.is_empty() => {
                Some(Value::Array(self.allocate(element, results, span)))
            }
            Some(view) => Some(Value::Array(view)),
            None => results.pop().map(Value::Number),
        }
    }

    fn stack(&mut self, callee: FunctionId) -> BankId {
        let Calls { graph, stacks, .. } = &mut self.calls;
        stacks.iter().find(|stack| graph.on_one_cycle(stack.0, callee)).map(|stack| stack.1).unwrap_or_else(|| {
            stacks.push((callee, self.builder.code.bank(true, Title::plain("stack"))));
            stacks[stacks.len() - 1].1
        })
    }

    pub(super) fn furnish_stacks(&mut self) {
        for (function, bank) in std::mem::take(&mut self.calls.stacks) {
            self.furnish(bank, i128::from(self.capacity.depth) - 1, self.program[function].span);
        }
    }

    /// What a routine knows of an array of this shape in the bank of `view`.
    fn array_form(&self, view: &View, shape: &[Option<i64>]) -> Value {
        let cells = |shape: &[Option<i64>]| {
            shape.iter().try_fold(1, |cells: i64, extent| Some(cells.saturating_mul((*extent)?).min(MOST as i64)))
        };
        let base = any((0, (self.room(view) - i128::from(cells(shape).unwrap_or(0))).max(0)));
        let shape = &shape[..view.extents.len()];
        let strides = (1..=shape.len()).map(|inner| extent_form(cells(&shape[inner..]))).collect();
        Value::Array(View { base, extents: shape.iter().copied().map(extent_form).collect(), strides, ..*view })
    }

    fn instance(&mut self, function: FunctionId, arguments: &[Value]) -> Instance {
        let banks =
            arguments.iter().filter_map(|value| if let Value::Array(view) = value { Some(view.bank) } else { None });
        let key = (function, banks.collect());
        if let Some(instance) = self.calls.instances.get(&key) {
            return instance.clone();
        }
        let (Function { parameters, result, depth, .. }, data) = (&self.program[function], &self.program.data);
        let form = |(&parameter, argument): (&DataId, &Value)| match argument {
            Value::Array(view) => self.array_form(view, &data[parameter].shape),
            _ if *depth == Some(parameter) => Value::Number(any((0, i128::from(self.capacity.depth) - 1))),
            _ => Value::Number(any(range_of(data[parameter].element))),
        };
        let mut forms: Vec<_> = parameters.iter().zip(arguments).map(form).collect();
        forms.extend(
            self.calls.declared[function.0 as usize].iter().map(|&it| Value::Number(any((0, self.heap_capacity(it))))),
        );
        let results = match result.map(|result| (result, &data[result])) {
            None => Vec::new(),
            Some((_, Data { element, shape, .. })) if shape.is_empty() => vec![range_of(*element)],
            Some((result, Data { shape, .. })) => {
                forms.push(form((&result, &arguments[arguments.len() - 1])));
                vec![(0, MOST.into()); if shape.contains(&None) { shape.len() } else { 0 }]
            }
        };
        let passed: Vec<_> = numbers_of(&forms).into_iter().filter(is_passed).map(|form| form.range).collect();
        let outer = self.builder.at(self.program[function].span);
        let instance = Instance { function, signature: self.builder.signature(&passed, &results), forms };
        self.builder.at(outer);
        self.builder.code.routines[instance.signature.routine.0].function = Some(self.program[function].name.clone());
        self.calls.instances.insert(key, instance.clone());
        self.calls.unwritten.push(instance.clone());
        instance
    }

    pub(super) fn write_routines(&mut self) {
        while let Some(Instance { function, signature, forms }) = self.calls.unwritten.pop() {
            (self.frame, self.flow) = (Frame::new(function, signature.routine, u64::MAX), Flow::default());
            self.builder.at(self.program[function].span);
            self.builder.begin(signature.routine);
            // The parameters' registers are emptied at once, since a recursion fills them again.
            let mut passed = signature.parameters.iter();
            let mut receive = |form: &Sum| match is_passed(form) {
                true => self.builder.hold(&passed.next().expect("the signature has it").value()),
                false => form.range.0.into(),
            };
            let mut values = forms.iter().map(|form| map_numbers(form, &mut receive)).collect::<Vec<_>>().into_iter();
            let Function { parameters, body, span, .. } = &self.program[function];
            parameters.iter().zip(&mut values).for_each(|(&parameter, value)| self.bind(parameter, value));
            for (element, top) in self.calls.declared[function.0 as usize].clone().into_iter().zip(&mut values) {
                let top = self.number(top, *span);
                self.frame.tops.insert(element, top);
            }
            let destination = if let Some(Value::Array(view)) = values.next() { Some(view) } else { None };
            self.frame.returning.push(Returning::Routine { signature, destination });
            self.statements(body);
            self.leave(None, *span);
        }
    }
}
