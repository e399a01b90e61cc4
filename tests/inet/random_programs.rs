//! Random functional programs, as a compiler would write them: values flow one way, through copies, pairs, branches,
//! calls and bounded recursion. Unlike arbitrary nets, these take the fast paths of compiled definitions.

use fastrand::Rng;

use crate::textbook::{Agent, Definition, Term};

#[derive(Clone, Copy, PartialEq)]
enum Type {
    Number,
    Pair,
}

/// A function takes its fuel, which each recursive call lessens, and then these.
#[derive(Clone)]
struct Function {
    definition: usize,
    parameters: Vec<Type>,
    result: Type,
}

struct Writer {
    rng: Rng,
    typed: bool,
    book: Vec<Definition>,
    functions: Vec<Function>,
    variables: usize,
}

/// A definition that is being written.
#[derive(Default)]
struct Body {
    /// For each parameter, the wires on which it is wanted.
    parameters: Vec<(Type, Vec<Term>)>,
    redexes: Vec<[Term; 2]>,
    /// The function that may be called with the first parameter as its fuel.
    recursion: Option<Function>,
}

fn leaf(agent: Agent) -> Term {
    Term::Agent(agent, Vec::new())
}

fn pair(left: Term, right: Term) -> Term {
    Term::Agent(Agent::Constructor, vec![left, right])
}

fn tuple(items: Vec<Term>, last: Term) -> Term {
    items.into_iter().rev().fold(last, |rest, item| pair(item, rest))
}

pub fn book(seed: u64) -> Vec<Definition> {
    let mut rng = Rng::with_seed(seed);
    let mut writer = Writer { typed: rng.bool(), rng, book: vec![Vec::new()], functions: Vec::new(), variables: 0 };
    (0..writer.rng.usize(1..4)).for_each(|_| writer.function());
    let (mut body, last) = (Body::default(), writer.functions.last().unwrap().clone());
    let fuel = writer.number(3);
    let result = writer.call(&mut body, &last, fuel, 2);
    writer.book[0] = writer.finish(body, result);
    writer.book
}

impl Writer {
    fn variable(&mut self) -> Term {
        self.variables += 1;
        Term::Variable(self.variables)
    }

    fn number(&mut self, value: u32) -> Term {
        leaf(if self.typed { Agent::I64(value.into()) } else { Agent::U24(value) })
    }

    fn any_type(&mut self) -> Type {
        if self.rng.u32(..3) == 0 { Type::Pair } else { Type::Number }
    }

    fn function(&mut self) {
        let parameters: Vec<_> = (0..self.rng.usize(..4)).map(|_| self.any_type()).collect();
        let function = Function { definition: self.book.len(), parameters, result: self.any_type() };
        self.book.push(Vec::new());
        let arms = self.arms(&function.parameters, function.result, Some(function.clone()), 3);
        let rest = self.variable();
        self.book[function.definition] = vec![pair(Term::Agent(Agent::Switch, vec![arms, rest.clone()]), rest)];
        self.functions.push(function);
    }

    /// Both are references, and the second takes a number first.
    fn arms(&mut self, types: &[Type], result: Type, recursion: Option<Function>, depth: usize) -> Term {
        let zero = self.definition(types, result, None, depth - 1);
        pair(zero, self.definition(&[&[Type::Number], types].concat(), result, recursion, depth))
    }

    fn definition(&mut self, types: &[Type], result: Type, recursion: Option<Function>, depth: usize) -> Term {
        let parameters = types.iter().map(|&ty| (ty, Vec::new())).collect();
        let mut body = Body { parameters, recursion, ..Body::default() };
        let result = self.value(&mut body, result, depth);
        let definition = self.finish(body, result);
        self.book.push(definition);
        leaf(Agent::Reference(self.book.len() - 1))
    }

    fn finish(&mut self, mut body: Body, result: Term) -> Definition {
        let copies = |(_, uses): (Type, Vec<Term>)| {
            let copy = |a, b| Term::Agent(Agent::Duplicator(1), vec![a, b]);
            uses.into_iter().reduce(copy).unwrap_or(leaf(Agent::Eraser))
        };
        let root = tuple(body.parameters.into_iter().map(copies).collect(), result);
        self.rng.shuffle(&mut body.redexes);
        std::iter::once(root).chain(body.redexes.into_iter().flatten()).collect()
    }

    fn parameter(&mut self, body: &mut Body, index: usize) -> Term {
        let wire = self.variable();
        body.parameters[index].1.push(wire.clone());
        wire
    }

    /// Joins `from` to the node that `make` builds round a wire for the result.
    fn apply(&mut self, body: &mut Body, from: Term, make: impl FnOnce(Term) -> Term) -> Term {
        let result = self.variable();
        body.redexes.push([from, make(result.clone())]);
        result
    }

    fn call(&mut self, body: &mut Body, function: &Function, fuel: Term, depth: usize) -> Term {
        let mut arguments: Vec<_> = function.parameters.iter().map(|&ty| self.value(body, ty, depth)).collect();
        if self.typed && self.rng.u32(..4) == 0 {
            // A status that is not 0 makes the result a pair.
            let status = if function.result == Type::Pair { self.value(body, Type::Number, 0) } else { self.number(0) };
            return self.apply(body, status, |result| {
                Term::Agent(Agent::Try(function.definition, 0), [vec![fuel], arguments, vec![result]].concat())
            });
        } else if self.typed && self.rng.bool() {
            return self.apply(body, fuel, |result| {
                arguments.push(result);
                Term::Agent(Agent::Call(function.definition, 0), arguments)
            });
        }
        self.apply(body, leaf(Agent::Reference(function.definition)), |result| pair(fuel, tuple(arguments, result)))
    }

    fn value(&mut self, body: &mut Body, ty: Type, depth: usize) -> Term {
        let recursion = body.recursion.clone().filter(|function| function.result == ty);
        let earlier = self.rng.choice(self.functions.iter().filter(|it| it.result == ty).collect::<Vec<_>>()).cloned();
        let parameters: Vec<_> = (0..body.parameters.len()).filter(|&index| body.parameters[index].0 == ty).collect();
        let less = depth.saturating_sub(1);
        match (if depth == 0 { 0 } else { self.rng.u32(1..12) }, ty, recursion, earlier) {
            (0 | 1, ..) if !parameters.is_empty() && self.rng.u32(..5) > 0 => {
                let index = parameters[self.rng.usize(..parameters.len())];
                self.parameter(body, index)
            }
            (2..=4, _, Some(function), _) => {
                let fuel = self.parameter(body, 0);
                self.call(body, &function, fuel, less)
            }
            (5 | 6, _, _, Some(function)) => {
                let fuel = self.rng.u32(..3);
                let fuel = self.number(fuel);
                self.call(body, &function, fuel, less)
            }
            (7, ..) if self.typed && self.rng.bool() => {
                let taken = self.any_type();
                let [yes, no] = [(); 2].map(|()| self.definition(&[taken], ty, None, less.min(2)));
                let (condition, context) = (self.value(body, Type::Number, less), self.value(body, taken, less));
                self.apply(body, condition, |result| Term::Agent(Agent::If, vec![yes, no, pair(context, result)]))
            }
            (7, ..) => {
                let types: Vec<_> = (0..self.rng.usize(1..3)).map(|_| self.any_type()).collect();
                let (arms, condition) =
                    (self.arms(&types, ty, None, depth.min(2)), self.value(body, Type::Number, less));
                let context = types.iter().map(|&ty| self.value(body, ty, less)).collect();
                self.apply(body, condition, |result| Term::Agent(Agent::Switch, vec![arms, tuple(context, result)]))
            }
            // A closed value becomes a reference, as Bend has it.
            (8, Type::Pair, ..) => self.definition(&[], ty, None, less),
            (_, Type::Pair, ..) => pair(self.value(body, Type::Number, less), self.value(body, Type::Number, less)),
            (0 | 1, ..) => {
                let value = self.rng.u32(..3);
                self.number(value)
            }
            (8 | 9, ..) => {
                let (whole, right) = (self.value(body, Type::Pair, less), self.variable());
                let left = self.apply(body, whole, |left| pair(left, right.clone()));
                self.subtract(body, left, right)
            }
            _ => {
                let (left, right) = (self.value(body, ty, less), self.value(body, ty, less));
                self.subtract(body, left, right)
            }
        }
    }

    fn subtract(&mut self, body: &mut Body, left: Term, right: Term) -> Term {
        let operate = |operand, result| Term::Agent(Agent::Operate(false), vec![operand, result]);
        match self.typed {
            true => self.apply(body, left, |result| Term::Agent(Agent::Subtract(0), vec![right, result])),
            false => self.apply(body, left, |result| operate(leaf(Agent::Symbol('-')), operate(right, result))),
        }
    }
}
