//! A branch on a pixel. Both ways are run, and whatever they leave different becomes a choice.

use super::pixels::sum_of;
use super::stencil::Store;
use super::stmt::Flow;
use super::*;

/// What a stencil's body has done so far.
#[derive(Clone)]
struct State {
    frame: HashMap<DataId, Slot>,
    stores: Vec<Store>,
}

fn is_same(first: &Value, second: &Value) -> bool {
    match (first, second) {
        (Value::Known(first), Value::Known(second)) => first == second,
        (Value::Varying(first), Value::Varying(second)) => first == second,
        (Value::Pixels(first), Value::Pixels(second)) => first == second,
        _ => false,
    }
}

impl Machine<'_> {
    pub(super) fn select(&mut self, test: &Test, values: [&Value; 2], ty: Element, span: Span) -> Outcome<Value> {
        if is_same(values[0], values[1]) {
            return Ok(values[0].clone());
        }
        let sum = self.choice(test.clone(), [sum_of(values[0], ty, span)?, sum_of(values[1], ty, span)?], ty, span)?;
        self.pixels(sum, span)
    }

    fn exchange(&mut self, state: State) -> State {
        let frame = std::mem::replace(&mut self.frame, state.frame);
        State { frame, stores: std::mem::replace(&mut self.point().stores, state.stores) }
    }

    /// Runs the first of `cases` where `test` holds, and the others elsewhere. If only one way jumps, as after an
    /// early `return`, the other takes the `rest` of the block with it.
    pub(super) fn fork(&mut self, test: &Test, cases: &[BranchCase], rest: &mut &[Stmt], span: Span) -> Outcome<Flow> {
        self.spend(4 * self.frame.len(), span)?;
        let before = State { frame: self.frame.clone(), stores: self.point().stores.clone() };
        let mut yes = self.deeper(span, |machine| machine.block(&cases[0].body))?;
        let mut taken = self.exchange(before);
        let mut rest_of_other = *rest;
        let mut no = self.deeper(span, |machine| machine.branch(&cases[1..], &mut rest_of_other))?;
        let goes_on = |flow: &Flow| matches!(flow, Flow::Next);
        if goes_on(&yes) != goes_on(&no) || rest_of_other.len() < rest.len() {
            if goes_on(&no) {
                no = self.deeper(span, |machine| machine.block(rest_of_other))?;
            }
            if goes_on(&yes) {
                let other = self.exchange(taken);
                yes = self.deeper(span, |machine| machine.block(rest))?;
                taken = self.exchange(other);
            }
            *rest = &[];
        }
        let flow = match (yes, no) {
            (Flow::Return(Some(Slot::Scalar(yes))), Flow::Return(Some(Slot::Scalar(no)))) => {
                let ty = self.program.data[self.result.expect("the function returns a value")].element;
                Flow::Return(Some(Slot::Scalar(self.select(test, [&yes, &no], ty, span)?)))
            }
            (Flow::Next, Flow::Next) => Flow::Next,
            (Flow::Break, Flow::Break) => Flow::Break,
            (Flow::Return(None), Flow::Return(None)) => Flow::Return(None),
            (Flow::Continue, Flow::Continue) => Flow::Continue,
            _ => return refuse("a jump that depends on a pixel", span),
        };
        self.join(test, taken, span).map(|()| flow)
    }

    /// The machine is in the state for where `test` fails.
    fn join(&mut self, test: &Test, taken: State, span: Span) -> Outcome<()> {
        let mut variables: Vec<_> = taken.frame.keys().copied().filter(|data| self.frame.contains_key(data)).collect();
        variables.sort();
        let only_here = self.point().stores.iter().filter(|it| !taken.stores.iter().any(|own| own.has_place_of(it)));
        let places: Vec<_> = taken.stores.iter().chain(only_here).map(|it| it.place.clone()).collect();
        let read_all = |machine: &mut Self| {
            places.iter().map(|place| machine.read_pixel(place, span)).collect::<Outcome<Vec<_>>>()
        };
        let failing = read_all(self)?;
        let other = self.exchange(taken);
        let holding = read_all(self)?;
        let taken = self.exchange(other);
        for ((place, yes), no) in places.iter().zip(&holding).zip(&failing) {
            let value = self.select(test, [yes, no], self.program.data[place.contents.declared].element, span)?;
            self.write_pixel(place, value, span)?;
        }
        for data in variables {
            let ty = self.program.data[data].element;
            let slot = match (&taken.frame[&data], self.frame[&data].clone()) {
                (Slot::Scalar(yes), Slot::Scalar(no)) => {
                    let is_open = ty == Element::String || [yes, &no].iter().any(|it| matches!(it, Value::Varying(_)));
                    let is_lost = is_open && !is_same(yes, &no);
                    Slot::Scalar(if is_lost { self.unknown(span) } else { self.select(test, [yes, &no], ty, span)? })
                }
                (Slot::Array(yes), Slot::Array(no))
                    if Rc::ptr_eq(&yes.contents, &no.contents)
                        && yes.subscripts.iter().zip(&no.subscripts).all(|(yes, no)| is_same(yes, no)) =>
                {
                    continue;
                }
                _ if !self.program.data[data].is_array() => Slot::Scalar(self.unknown(span)),
                _ => {
                    let mut lost = self.unknown_array(data, span);
                    Rc::make_mut(&mut lost.contents).altered_at = Some(span);
                    Slot::Array(lost)
                }
            };
            self.frame.insert(data, slot);
        }
        Ok(())
    }
}
