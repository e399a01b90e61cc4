//! A whole program, from linear stages and the operations between them.
//!
//! [`lower`] turns the graph into operations on signals, in several styles. [`layout`] gives each signal a register,
//! which leaves a problem for the search for each linear stage. The shortest outcome wins.

mod choices;
mod layout;
mod lower;
mod signals;

use std::time::Instant;

use self::layout::{Layout, Piece};
use self::lower::Style;
use super::approximate::Approximation;
use super::search::problem::Problem;
use super::search::{self, Limits, Progress, Solution, TooFewRegisters};
use super::task::USEFUL_REGISTERS;
use super::{Task, listing};

/// How a program's results stand to those of its source, if they are not simply the task's kernels.
#[derive(Clone, Default)]
pub struct Accuracy {
    /// Each result's register holds it times two to this power.
    pub exponents: Vec<i32>,
    /// For each result, how far a pixel may be off.
    pub errors: Vec<f64>,
    /// A comparison whose sides are no further apart may go either way. `errors` is about the other pixels.
    pub margin: f64,
    /// Of the weights of all stages.
    pub approximation: Approximation,
    /// Whether some comparison has one outcome for all inputs in the range.
    pub has_idle_test: bool,
}

pub struct Draft {
    pub instructions: Vec<String>,
    pub accuracy: Option<Accuracy>,
}

pub struct Compiled {
    /// All are equally short.
    pub drafts: Vec<Draft>,
    /// For programs that give exactly the task's kernels.
    pub lower_bound: usize,
    pub is_least_noisy: bool,
    pub nodes: u64,
}

/// A linear filter comes first as a single stage.
fn layouts(task: &Task, registers: usize) -> Vec<Layout> {
    let graph = &task.filter.graph;
    let in_styles = |has_whole_constants| {
        let styles = [false, true].map(|keeps_stages| Style { keeps_stages, has_whole_constants }).into_iter();
        let styles = styles.filter(|style| !graph.is_linear() || style.keeps_stages && graph.has_stages());
        let both_ways =
            |it: lower::Lowered| [layout::of(task, &it.grouped(), registers), layout::of(task, &it, registers)];
        styles.filter_map(|style| lower::lower(task, style)).flat_map(both_ways).flatten().collect::<Vec<_>>()
    };
    let mut layouts = in_styles(false);
    if graph.is_linear() {
        layouts.insert(0, Layout::whole(task));
    } else if !layouts.iter().any(Layout::is_constructible) {
        layouts.extend(in_styles(true));
    }
    layouts
}

/// What someone else's program may be held to: the errors of aptc's own, and then those with coarse constants.
pub fn tolerances(task: &Task) -> Vec<Accuracy> {
    let widest = |mut all: Accuracy, one: Accuracy| {
        all.errors.iter_mut().zip(one.errors).for_each(|(all, one)| *all = all.max(one));
        Accuracy { margin: all.margin.max(one.margin), ..all }
    };
    let of = |has_whole_constants| {
        let styles = [true, false].map(|keeps_stages| Style { keeps_stages, has_whole_constants });
        styles.into_iter().filter_map(|style| Some(lower::lower(task, style)?.accuracy)).reduce(widest)
    };
    [false, true].into_iter().filter_map(of).collect()
}

/// The problems that have been tried. Layouts have many in common.
#[derive(Default)]
struct Solutions<'a> {
    known: Vec<(&'a Problem, Result<Solution, TooFewRegisters>)>,
    nodes: u64,
}

impl<'a> Solutions<'a> {
    fn of(&self, problem: &Problem) -> Option<&Solution> {
        self.known.iter().find(|(other, _)| *other == problem)?.1.as_ref().ok()
    }

    fn length(&self, layout: &Layout) -> Option<usize> {
        let length = |piece: &Piece| match piece {
            Piece::Macro(_) => Some(1),
            Piece::Stage { problem, .. } => Some(self.of(problem)?.instructions.len()),
        };
        layout.pieces.iter().map(length).sum()
    }

    /// Searches each stage that has no proof yet. The small ones come first, and leave their time to the others.
    fn improve(&mut self, layouts: &[&'a Layout], limits: &Limits, report: &(dyn Fn(Progress) + Sync)) {
        let mut open: Vec<&Problem> = Vec::new();
        for problem in layouts.iter().flat_map(|layout| layout.problems()) {
            let is_proven = self.of(problem).is_some_and(|it| it.instructions.len() <= it.lower_bound);
            open.extend((!is_proven && !open.contains(&problem)).then_some(problem));
        }
        open.sort_by_key(|problem| problem.goals().map(|goal| goal.digit_count()).sum::<u32>());
        for (position, &problem) in open.iter().enumerate() {
            let found = search::solve(problem, &share(limits, open.len() - position), report);
            self.nodes += found.as_ref().map_or(0, |solution| solution.nodes);
            let old = self.of(problem).map(|solution| solution.instructions.len());
            if old.is_none_or(|old| found.as_ref().is_ok_and(|new| new.instructions.len() <= old)) {
                self.known.retain(|(other, _)| *other != problem);
                self.known.push((problem, found));
            }
        }
    }

    fn draft(&self, task: &Task, layout: &Layout) -> Draft {
        let mut instructions = Vec::new();
        for piece in &layout.pieces {
            match piece {
                Piece::Macro(text) => instructions.push(text.clone()),
                Piece::Stage { problem, registers } => {
                    for instruction in &self.of(problem).expect("the layout has a length").instructions {
                        let name = |register: usize| task.registers[registers[register]].as_str();
                        instructions.push(listing::instruction(task.isa, instruction, name, instructions.len() + 1));
                    }
                }
            }
        }
        Draft { instructions, accuracy: layout.accuracy.clone() }
    }
}

/// One of so many parts of the time that is left. A budget of nodes holds for each stage.
fn share<'a>(limits: &Limits<'a>, parts: usize) -> Limits<'a> {
    let now = Instant::now();
    Limits { deadline: limits.deadline.map(|end| now + end.saturating_duration_since(now) / parts as u32), ..*limits }
}

/// Fails with `None` if no number of registers is known to be enough.
pub fn compile(
    task: &Task,
    limits: &Limits,
    report: &(dyn Fn(Progress) + Sync),
) -> Result<Compiled, Option<TooFewRegisters>> {
    let (layouts, mut solutions) = (layouts(task, task.registers.len()), Solutions::default());
    let is_linear = task.filter.graph.is_linear();
    let shortest = |solutions: &Solutions| layouts.iter().filter_map(|layout| solutions.length(layout)).min();
    let all: Vec<_> = layouts.iter().collect();
    if is_linear && layouts.len() == 1 {
        solutions.improve(&all, limits, report);
    } else if limits.deadline.is_none() {
        solutions.improve(&all, limits, &|_| {});
    } else {
        // A first round shows which layouts deserve the time.
        solutions.improve(&all, &share(limits, 5), &|_| {});
        let length = shortest(&solutions);
        report(Progress { length, lower_bound: 0 });
        let is_close =
            |it: &&Layout| length.is_none_or(|best| solutions.length(it).is_some_and(|it| it <= best + best / 8));
        let close: Vec<_> = layouts.iter().filter(is_close).collect();
        solutions.improve(&close, limits, &|_| {});
    }
    let whole = is_linear.then(|| task.problem());
    let Some(length) = shortest(&solutions) else {
        let fits = |&registers: &usize| self::layouts(task, registers).iter().any(Layout::is_constructible);
        return Err(match whole {
            Some(whole) => solutions.known.into_iter().find(|(it, _)| **it == whole).and_then(|(_, it)| it.err()),
            None => (task.registers.len()..=USEFUL_REGISTERS)
                .find(fits)
                .map(|enough| TooFewRegisters { reason: None, enough }),
        });
    };
    let best = layouts.iter().filter(|layout| solutions.length(layout) == Some(length));
    let whole = whole.and_then(|whole| solutions.of(&whole));
    Ok(Compiled {
        drafts: best.map(|layout| solutions.draft(task, layout)).collect(),
        lower_bound: whole.map_or(0, |solution| solution.lower_bound),
        is_least_noisy: whole.is_some_and(|solution| solution.is_least_noisy),
        nodes: solutions.nodes,
    })
}
