//! Has the simulator check a program, and writes down what is known of it.

use std::path::PathBuf;
use std::time::Instant;

use clap::ValueEnum as _;
use serde_json::json;

use super::super::Failure;
use super::{BuildOptions, warn};
use crate::backend::cpa::levels::{Interval, LIMIT, power_of_two};
use crate::backend::cpa::listing::{self, INPUT_RANGE, RESULT_SCALE};
use crate::backend::cpa::pipeline::{self, Accuracy, Compiled, Draft};
use crate::backend::cpa::simulator::{Analysis, Simulator};
use crate::backend::cpa::{Approximation, Isa, Task, search};
use crate::diagnostic::count;

pub struct Answer {
    text: String,
    /// The file that it came from, if the search did not find it.
    file: Option<PathBuf>,
    /// `None` if it gives exactly the task's kernels.
    accuracy: Option<Accuracy>,
    lower_bound: usize,
    is_least_noisy: bool,
    nodes: u64,
}

/// Three significant digits, rounded by `round`.
fn figure(number: f64, round: fn(f64) -> f64) -> f64 {
    if number == 0.0 {
        return 0.0;
    }
    let places = (2 - number.abs().log10().floor() as i32).clamp(0, 20);
    // A number that has no more digits must not be moved by the error of this product.
    let (unit, scaled) = (10_f64.powi(places), number * 10_f64.powi(places));
    if (scaled - scaled.round()).abs() < 1e-9 { scaled.round() / unit } else { round(scaled) / unit }
}

fn list(items: impl Iterator<Item = impl ToString>) -> String {
    items.map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

impl Answer {
    pub fn least_noisy(task: &Task, compiled: Compiled) -> Self {
        let Compiled { drafts, lower_bound, is_least_noisy, nodes } = compiled;
        let answer = |Draft { instructions, accuracy }| {
            let lower_bound = if accuracy.is_some() { 0 } else { lower_bound };
            let is_least_noisy = is_least_noisy && instructions.len() == lower_bound;
            Self { text: instructions.join("\n"), file: None, accuracy, lower_bound, is_least_noisy, nodes }
        };
        let variance = |answer: &Self| answer.noise(task).map_or(f64::MAX, |all| all.iter().map(|it| it * it).sum());
        let mut answers: Vec<_> = drafts.into_iter().map(answer).collect();
        answers.dedup_by(|first, second| first.text == second.text);
        answers.into_iter().min_by(|first, second| variance(first).total_cmp(&variance(second))).expect("there is one")
    }

    /// `exponents` are those of the results, if the text states them.
    pub fn from_file(task: &Task, file: PathBuf, text: String, exponents: Option<Vec<i32>>) -> Result<Self, Failure> {
        let answer = Self { text, file: Some(file), accuracy: None, lower_bound: 0, is_least_noisy: false, nodes: 0 };
        let graph = &task.filter.graph;
        let may_be_inexact = task.isa != Isa::Asp && exponents.is_some() && graph.has_stages();
        let tolerances = if graph.is_linear() && !may_be_inexact { Vec::new() } else { pipeline::tolerances(task) };
        if graph.is_linear() && tolerances.is_empty() {
            return Ok(Self { lower_bound: search::first_bound(&task.problem()), ..answer });
        }
        let (exponents, results) = (exponents.unwrap_or(answer.exponents(task)), task.filter.kernels.len());
        if exponents.len() != results {
            return Err(answer.blame(format!("the {RESULT_SCALE} must be given for {}", count(results, "result"))));
        }
        let (simulator, mut mismatch) = (answer.simulator(task)?, String::new());
        for tolerance in tolerances {
            let accuracy = Accuracy { exponents: exponents.clone(), ..tolerance };
            match simulator.try_out(&accuracy) {
                Ok(()) => return Ok(Self { accuracy: Some(accuracy), ..answer }),
                Err(error) => mismatch = error,
            }
        }
        Err(answer.blame(mismatch))
    }

    pub fn locate(&self, message: &str) -> String {
        match &self.file {
            Some(file) => format!("{}: {message}", file.display()),
            // The lines of the text are not those of the listing.
            None => message.split_once(": ").map_or(message, |(_, rest)| rest).to_owned(),
        }
    }

    /// A wrong program of our own stops the compiler.
    pub fn blame(&self, error: String) -> Failure {
        assert!(self.file.is_some(), "bug in aptc: {error}, in\n{}", self.text);
        Failure::input(self.locate(&error))
    }

    pub fn simulator<'a>(&'a self, task: &'a Task) -> Result<Simulator<'a>, Failure> {
        Simulator::new(task, &self.text).map_err(|error| self.blame(error))
    }

    /// Each result's register holds it times two to this power.
    pub fn exponents(&self, task: &Task) -> Vec<i32> {
        let of_input = || vec![task.levels.exponent(); task.filter.kernels.len()];
        self.accuracy.as_ref().map_or_else(of_input, |accuracy| accuracy.exponents.clone())
    }

    /// Of each result, in the units of the source.
    fn noise(&self, task: &Task) -> Result<Vec<f64>, Failure> {
        let levels = self.simulator(task)?.noise().map_err(|error| self.blame(error))?;
        Ok(levels.iter().zip(self.exponents(task)).map(|(noise, exponent)| noise * power_of_two(-exponent)).collect())
    }

    /// The result as it is printed, once the simulator agrees.
    pub fn checked(
        &self,
        task: &Task,
        options: &BuildOptions,
        started: Instant,
    ) -> Result<(String, Analysis), Failure> {
        let simulator = self.simulator(task)?;
        let analysis = simulator.analyse(self.accuracy.is_none(), options.trace).map_err(|it| self.blame(it))?;
        if let (Some(accuracy), None) = (&self.accuracy, &self.file) {
            simulator.try_out(accuracy).map_err(|error| self.blame(error))?;
        }
        let (instructions, noise) = (simulator.instructions(), self.noise(task)?);
        let (length, lower_bound) = (instructions.len(), self.lower_bound);
        assert!(lower_bound <= length, "bug in aptc: a program of {length} beats the lower bound of {lower_bound}");
        let report = Report { answer: self, task, analysis: &analysis, instructions, noise };
        report.warn();
        Ok((if options.json { report.json(options, started) } else { report.listing() }, analysis))
    }
}

struct Report<'a> {
    answer: &'a Answer,
    task: &'a Task,
    analysis: &'a Analysis,
    instructions: Vec<String>,
    noise: Vec<f64>,
}

impl Report<'_> {
    fn approximation(&self) -> Approximation {
        self.answer.accuracy.as_ref().map_or(self.task.approximation, |accuracy| accuracy.approximation)
    }

    fn is_optimal(&self) -> bool {
        self.instructions.len() == self.answer.lower_bound && self.analysis.overflow.is_none()
    }

    fn peak_gain(&self) -> f64 {
        self.analysis.peak / self.task.levels.loaded().peak()
    }

    /// The inputs for which no register saturates. Constants do not shrink with them, so a pipeline may have none.
    fn safe_range(&self) -> Option<Interval> {
        let (range, share) = (self.task.levels.input, LIMIT / self.analysis.peak);
        if share > 1.0 - 1e-8 {
            return Some(range);
        }
        let Interval { low, high } = range.with_zero().times(share);
        self.task
            .filter
            .graph
            .is_linear()
            .then(|| Interval { low: figure(low, f64::trunc), high: figure(high, f64::trunc) })
    }

    fn strides(&self) -> impl Iterator<Item = [i64; 2]> {
        (0..self.task.filter.kernels.len()).map(|kernel| self.task.filter.stride(kernel))
    }

    fn warn(&self) {
        let range = self.task.levels.input;
        self.approximation().note().inspect(|note| warn(note));
        if let Some(overflow) = &self.analysis.overflow {
            warn(&format!("{}; that is for inputs in {range}", self.answer.locate(overflow)));
        }
        if self.answer.accuracy.as_ref().is_some_and(|accuracy| accuracy.has_idle_test) {
            warn(&format!("a comparison has one outcome for all inputs in {range}; --input-range sets that range"));
        }
        if let Some(most) = self.task.filter.most_instructions.filter(|&most| most < self.instructions.len()) {
            let is_proven = most < self.answer.lower_bound;
            let why = if is_proven { "no program is that short" } else { "no program that short was found" };
            warn(&format!("the file asks for at most {most} instructions, but {why}"));
        }
    }

    fn notes(&self) -> Vec<String> {
        let (levels, mut notes) = (self.task.levels, Vec::from_iter(self.approximation().note()));
        if self.strides().any(|stride| stride != [1, 1]) {
            notes.push(format!(
                "result stride: {}",
                list(self.strides().map(|[down, across]| format!("{down}x{across}")))
            ));
        }
        if self.task.isa == Isa::Asp {
            return notes;
        }
        notes.push(format!("{INPUT_RANGE}: {}", levels.input));
        notes.extend((levels.exponent() != 0).then(|| format!("input scale: {}", listing::scale(levels.exponent()))));
        if let Some(Accuracy { exponents, errors, margin, .. }) = &self.answer.accuracy {
            notes.push(format!("{RESULT_SCALE}: {}", list(exponents.iter().map(|&exponent| listing::scale(exponent)))));
            let exception =
                format!(", except where the sides of a comparison are within {}", figure(*margin, f64::ceil));
            let errors = list(errors.iter().map(|&error| figure(error, f64::ceil)));
            notes.push(format!("error: at most {errors}{}", if *margin > 0.0 { &exception } else { "" }));
        }
        let noise = list(self.noise.iter().map(|&noise| figure(noise, f64::round)));
        notes.push(format!("peak gain: {}; noise: {noise}", figure(self.peak_gain(), f64::ceil)));
        notes.extend(match self.safe_range() {
            Some(safe) => {
                (safe != levels.input).then(|| format!("a register may saturate unless the input is within {safe}"))
            }
            None => Some("a register may saturate".into()),
        });
        notes
    }

    fn listing(&self) -> String {
        let verdict = match self.answer.lower_bound {
            _ if self.analysis.overflow.is_some() => "overflows".into(),
            _ if self.is_optimal() => "optimal".into(),
            0 => "not proven optimal".into(),
            bound => format!("lower bound {bound}"),
        };
        listing::file(self.task, &self.notes(), &self.instructions, &self.analysis.trace, &verdict)
    }

    fn json(&self, options: &BuildOptions, started: Instant) -> String {
        let (Task { isa, filter, levels, .. }, answer) = (self.task, self.answer);
        let mut object = json!({
            "length": self.instructions.len(),
            "optimal": self.is_optimal(),
            "lower_bound": answer.lower_bound,
            "instructions": self.instructions,
            "seconds": started.elapsed().as_secs_f64(),
            "nodes": answer.nodes,
            "isa": isa.to_possible_value().as_ref().map(|value| value.get_name()),
            "inputs": filter.inputs.iter().map(|input| &input.register).collect::<Vec<_>>(),
            "outputs": filter.kernels.iter().map(|kernel| &kernel.register).collect::<Vec<_>>(),
            "depth": self.approximation().depth,
            "error": self.approximation().error,
            "peak_gain": self.peak_gain(),
            "result_strides": self.strides().collect::<Vec<_>>(),
        });
        if *isa != Isa::Asp {
            object["input_range"] = json!(levels.input.ends());
            object["safe_input_range"] = json!(self.safe_range().map(Interval::ends));
            object["input_scale"] = power_of_two(levels.exponent()).into();
            object["result_scales"] = answer.exponents(self.task).into_iter().map(power_of_two).collect();
            object["overflow"] = json!(self.analysis.overflow);
            object["noise"] = json!(self.noise);
            object["least_noisy"] = answer.is_least_noisy.into();
        }
        if let Some(Accuracy { errors, margin, .. }) = &answer.accuracy {
            (object["pixel_errors"], object["comparison_margin"]) = (json!(errors), json!(margin));
        }
        if options.trace {
            object["trace"] = self.analysis.trace.iter().cloned().map(serde_json::Value::from_iter).collect();
        }
        format!("{object}\n")
    }
}
