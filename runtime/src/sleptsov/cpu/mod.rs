//! The CPU VM. A run starts in the `interpreter`, goes on along the net's control-flow `graph` if it lasts, and in
//! `native` code if it lasts long. Each engine makes the same steps.

mod graph;
mod interpreter;
mod lowest;
pub mod native;
mod walk;

use self::graph::{Demoted, Graph};
use self::interpreter::Interpreter;
use self::native::{Code, Compiler};
use self::walk::{Exit, Walk};
use super::{Fault, Firing, Net, Overflow, Stop, Vm};

/// Steps in the interpreter before the first graph, beside some for each place and transition.
const WARM_UP: u64 = 2048;
/// Arms tried between two looks at how well the graph does.
const VISITS_PER_ROUND: u64 = 1 << 16;
/// With more arms tried for each step, the interpreter is faster.
const MOST_VISITS_PER_STEP: u64 = 32;
/// A graph may take this much work, and more as the run goes on, up to a bound on its memory.
const FIRST_WORK: u64 = 1 << 20;
const MOST_WORK: u64 = 1 << 25;
/// Visits that take as long as starting the compiler, and as compiling one arm.
const VISITS_PER_COMPILATION: u64 = 4_000_000;
const VISITS_PER_COMPILED_ARM: u64 = 40_000;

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

/// What the faster engines have done.
#[derive(Clone, Copy, Debug, Default)]
pub struct Shares {
    /// Those in native code included.
    pub graph_steps: u64,
    pub compilations: u64,
}

/// A graph, with the run's place in it.
struct Route<'n> {
    graph: Graph<'n>,
    /// `None` if the marking has changed without it.
    arm: Option<u32>,
    code: Option<Box<dyn Code>>,
    visits_since_compiled: u64,
}

/// Why a run leaves its graph.
enum Setback {
    Demoted(Vec<u32>),
    /// The graph is too large or too slow, and the next may be as well.
    Unfit,
}

pub struct Machine<'n> {
    net: &'n Net,
    marking: Vec<u64>,
    steps: u64,
    overflow: Option<Overflow>,
    interpreter: Interpreter<'n>,
    route: Option<Route<'n>>,
    engine: Engine,
    compiler: Option<Compiler>,
    /// Steps that the interpreter is to make before there is a graph.
    patience: u64,
    unfit_graphs: u32,
    /// Of the runs before this one.
    earlier_steps: u64,
    shares: Shares,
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
            overflow: None,
            interpreter: Interpreter::new(net),
            route: None,
            engine,
            compiler: compiler.filter(|_| engine != Engine::Graph),
            patience: 0,
            unfit_graphs: 0,
            earlier_steps: 0,
            shares: Shares::default(),
        };
        machine.patience = machine.patience_after(0);
        machine
    }

    /// Begins another run from the net's own marking, with all that the earlier ones have learnt and compiled.
    pub fn restart(&mut self) {
        self.marking.copy_from_slice(&self.net.marking);
        self.earlier_steps += std::mem::take(&mut self.steps);
        self.overflow = None;
        match &mut self.route {
            Some(route) => route.arm = None,
            None => self.interpreter.wake_all(),
        }
    }

    pub fn shares(&self) -> Shares {
        self.shares
    }

    #[inline]
    fn fire(&mut self, transition: usize) -> Result<u64, Overflow> {
        let fired = self.interpreter.fire(transition, &mut self.marking);
        let overflow = |place| Overflow { transition: transition as u32, place, step: self.steps + 1 };
        let copies = fired.map_err(|place| *self.overflow.insert(overflow(place)))?;
        self.steps += 1;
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

    fn follow_graph(&mut self, limit: u64) -> Result<Stop, Setback> {
        let Self { net, marking, interpreter, engine, .. } = self;
        let Route { graph, arm, code, visits_since_compiled } = self.route.get_or_insert_with(|| {
            let graph = Graph::new(net, &interpreter.is_data, marking);
            Route { graph, arm: None, code: None, visits_since_compiled: 0 }
        });
        let start = arm.map_or_else(|| graph.enter(marking), Ok).map_err(|Demoted(places)| Setback::Demoted(places))?;
        let round = if *engine == Engine::Native { 16 } else { VISITS_PER_ROUND };
        let mut walk = Walk { arm: start, allowed: limit.saturating_sub(self.steps), visits: round };
        let mut round_start = self.steps;
        let outcome = loop {
            let (allowed, visits) = (walk.allowed, walk.visits);
            let exit = walk.go(graph, code.as_deref(), marking);
            self.steps += allowed - walk.allowed;
            self.shares.graph_steps += allowed - walk.allowed;
            *visits_since_compiled += visits - walk.visits;
            let is_slow = *engine == Engine::Auto && (self.steps - round_start) * MOST_VISITS_PER_STEP < round;
            let budget = (self.earlier_steps + self.steps).saturating_mul(4).clamp(FIRST_WORK, MOST_WORK);
            let arms = graph.arms.len() as u64;
            let price = match *engine {
                Engine::Native => arms << self.shares.compilations.min(32),
                _ => VISITS_PER_COMPILATION + arms * VISITS_PER_COMPILED_ARM,
            };
            if let Some(compiler) = self.compiler.filter(|_| *visits_since_compiled > price) {
                // Where there is no LLVM, the walk goes on without.
                *code = native::compile(graph, compiler);
                self.compiler = code.as_ref().and(Some(compiler));
                *visits_since_compiled = 0;
                self.shares.compilations += u64::from(code.is_some());
            }
            match exit {
                Exit::Stop(stop) => break Ok(stop),
                _ if graph.work > budget => break Err(Setback::Unfit),
                Exit::Tired if is_slow => break Err(Setback::Unfit),
                Exit::Tired => (walk.visits, round_start) = (round, self.steps),
                // The interpreter makes this step, and finds the place.
                Exit::Overflow => break Err(Setback::Demoted(Vec::new())),
                Exit::Unlinked => match graph.link(walk.arm, marking) {
                    Ok(()) => {}
                    Err(Demoted(places)) => break Err(Setback::Demoted(places)),
                },
            }
        };
        graph.show(walk.arm, marking);
        *arm = Some(walk.arm);
        outcome
    }

    fn leave_graph(&mut self, setback: Setback) {
        match setback {
            Setback::Demoted(places) => {
                places.iter().for_each(|&place| self.interpreter.is_data[place as usize] = true)
            }
            Setback::Unfit => self.unfit_graphs += 1,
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

    fn step(&mut self) -> Result<Option<Firing>, Fault> {
        self.overflow.map_or(Ok(()), Err)?;
        if self.route.is_some() {
            self.leave_graph(Setback::Unfit);
        }
        let Some(transition) = self.interpreter.first_fireable(&self.marking) else { return Ok(None) };
        Ok(Some(Firing { transition: transition as u32, copies: self.fire(transition)? }))
    }

    fn run(&mut self, limit: u64) -> Result<Stop, Fault> {
        self.overflow.map_or(Ok(()), Err)?;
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
