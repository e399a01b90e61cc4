//! The CPU VM. A run starts in the `interpreter`, goes on along the net's control-flow `graph` if it lasts, and in
//! `native` code if it lasts long. Each engine makes the same steps.

mod action;
mod graph;
pub(crate) mod interpreter;
pub(crate) mod lowest;
pub mod native;
mod open;
mod places;
mod route;
mod walk;

use self::graph::Graph;
use self::interpreter::Interpreter;
use self::native::Compiler;
use self::route::{Bailout, Route};
use super::{Fault, Firing, Net, Overflow, Stop, Vm};

/// Steps in the interpreter before the first graph, beside some for each place and transition.
const WARM_UP: u64 = 2048;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Engine {
    /// Moves to a faster engine when the time spent so far would have paid for it.
    #[default]
    Auto,
    Interpreter,
    /// The graph from the first step, and no native code.
    Graph,
    /// Native code as soon as there is a cycle to compile.
    Native,
}

pub struct Machine<'n> {
    net: &'n Net,
    marking: Vec<u64>,
    steps: u64,
    interpreter: Interpreter<'n>,
    route: Option<Route<'n>>,
    engine: Engine,
    compiler: Option<Compiler>,
    /// Steps that the interpreter is to make before there is a graph.
    patience: u64,
    unfit_graphs: u32,
    /// Of the runs before this one.
    earlier_steps: u64,
    interpreted_steps: u64,
}

impl<'n> Machine<'n> {
    pub fn new(net: &'n Net) -> Self {
        Self::with(net, Engine::Auto, None)
    }

    pub fn with(net: &'n Net, engine: Engine, compiler: Option<Compiler>) -> Self {
        let mut machine = Self {
            net,
            marking: net.marking.clone(),
            steps: 0,
            interpreter: Interpreter::new(net),
            route: None,
            engine,
            compiler: compiler.filter(|_| engine != Engine::Graph),
            patience: 0,
            unfit_graphs: 0,
            earlier_steps: 0,
            interpreted_steps: 0,
        };
        machine.patience = machine.patience_after(0);
        machine
    }

    /// Of all its runs, those in native code included.
    pub fn graph_steps(&self) -> u64 {
        self.earlier_steps + self.steps - self.interpreted_steps
    }

    #[inline]
    fn fire(&mut self, transition: usize) -> Result<u64, Overflow> {
        let fired = self.interpreter.fire(transition, &mut self.marking);
        let copies = fired.map_err(|place| Overflow { transition: transition as u32, place, step: self.steps + 1 })?;
        self.steps += 1;
        self.interpreted_steps += 1;
        Ok(copies)
    }

    /// Gives `None` when its patience is at an end.
    fn interpret(&mut self, limit: u64) -> Result<Option<Stop>, Overflow> {
        while self.patience > 0 {
            let Some(transition) = self.interpreter.first_fireable(&self.marking) else {
                return Ok(Some(Stop::Halted));
            };
            if self.steps >= limit {
                return Ok(Some(Stop::Limit));
            }
            self.fire(transition)?;
            self.patience -= 1;
        }
        Ok(None)
    }

    fn follow_graph(&mut self, limit: u64) -> Result<Stop, Bailout> {
        let graph = || Graph::new(self.net, &self.interpreter.is_data, &self.marking);
        let route = self.route.get_or_insert_with(|| Route::new(graph(), self.engine, self.compiler));
        let allowed = limit.saturating_sub(self.steps);
        let mut left = allowed;
        let outcome = route.follow(&mut self.marking, &mut left, self.earlier_steps + self.steps);
        self.steps += allowed - left;
        outcome
    }

    fn leave_graph(&mut self, setback: Bailout) {
        match setback {
            Bailout::Demoted(places) => {
                places.iter().for_each(|&place| self.interpreter.is_data[place as usize] = true)
            }
            Bailout::Unprofitable => self.unfit_graphs += 1,
        }
        let wasted = self.route.take().map_or(0, |route| route.graph.work);
        self.patience = self.patience_after(wasted).max(1);
        self.interpreter.wake_all();
    }

    /// Long enough that graphs which come to nothing take a bounded share of the time.
    fn patience_after(&self, wasted_work: u64) -> u64 {
        let size = (self.net.marking.len() + self.net.transitions.len()) as u64;
        match self.engine {
            Engine::Interpreter => u64::MAX,
            Engine::Graph | Engine::Native if self.unfit_graphs == 0 => 0,
            _ => (WARM_UP + 2 * size + wasted_work / 4) << self.unfit_graphs.min(32),
        }
    }
}

impl Vm for Machine<'_> {
    fn marking(&self) -> &[u64] {
        &self.marking
    }

    fn steps(&self) -> u64 {
        self.steps
    }

    fn set(&mut self, place: u32, tokens: u64) {
        self.marking[place as usize] = tokens;
        self.interpreter.is_data[place as usize] |= tokens > 1;
        match &mut self.route {
            Some(route) => route.arm = None,
            None => self.interpreter.note_change(place as usize),
        }
    }

    fn restart(&mut self) {
        self.marking.copy_from_slice(&self.net.marking);
        self.earlier_steps += std::mem::take(&mut self.steps);
        match &mut self.route {
            Some(route) => route.arm = None,
            None => self.interpreter.wake_all(),
        }
    }

    fn step(&mut self) -> Result<Option<Firing>, Fault> {
        if self.route.is_some() {
            self.leave_graph(Bailout::Unprofitable);
        }
        let Some(transition) = self.interpreter.first_fireable(&self.marking) else { return Ok(None) };
        Ok(Some(Firing { transition: transition as u32, copies: self.fire(transition)? }))
    }

    fn run(&mut self, limit: u64) -> Result<Stop, Fault> {
        loop {
            if let Some(stop) = self.interpret(limit)? {
                return Ok(stop);
            }
            match self.follow_graph(limit) {
                Ok(stop) => return Ok(stop),
                Err(setback) => self.leave_graph(setback),
            }
        }
    }
}
