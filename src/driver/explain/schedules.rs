//! Which patterns of the final tree run on a CPU's threads and in its vector lanes.

use std::collections::BTreeMap;

use super::walk::{Site, sites};
use crate::apt::*;
use crate::source::{Sources, Span};

const ON_THREADS: &str = "on all threads";
const TILED: &str = "tiled in time";

/// One of the nests that stand for a piece of source. There are several if it is inlined, versioned or split.
struct Instance<'a> {
    nest: &'a Nest,
    is_in_sweep: bool,
    /// Its own iterations are shared out, if only as the chunks or tiles of a nest around it.
    is_on_threads: bool,
    /// The nearest pattern around it that is not itself.
    host: Option<&'a Origin>,
    is_in_lanes_of_another: bool,
}

impl<'a> Instance<'a> {
    fn new(nest: &'a Nest, span: Span, site: &Site<'a>) -> Self {
        let is_sweep = |stmt: &Stmt| matches!(stmt.kind, StmtKind::Sweep(_));
        let origins = |stmt: &'a Stmt| stmt.as_nest().map_or(&[][..], |outer| &outer.origins);
        let is_own = |stmt: &&'a Stmt| origins(stmt).is_empty() || origins(stmt).iter().any(|own| own.span == span);
        let has_threads = |stmt: &Stmt| stmt.as_nest().is_some_and(|own| own.schedule.threads != Threads::One);
        let wrappers = || [site.stmt()].into_iter().chain(site.outer().take_while(is_own));
        let is_parallel_host = |stmt: &&'a Stmt| stmt.as_nest().is_some_and(Nest::is_parallel) && !is_own(stmt);
        Self {
            nest,
            is_in_sweep: site.outer().any(is_sweep),
            is_on_threads: wrappers().any(|stmt| has_threads(stmt) || is_sweep(stmt)),
            host: site.outer().find(|stmt| is_parallel_host(stmt)).and_then(|stmt| origins(stmt).first()),
            is_in_lanes_of_another: site.outer().filter_map(Stmt::as_nest).any(|outer| outer.schedule.lanes > 0),
        }
    }

    fn lanes(&self) -> Option<String> {
        let lanes = self.nest.schedule.lanes;
        (lanes > 0).then(|| format!("vectorised, {lanes} iterations at a time"))
    }
}

pub struct Schedules<'a>(BTreeMap<Span, Vec<Instance<'a>>>);

fn denies_threads(text: &str) -> bool {
    ["on one thread", "runs in order", "the loop runs in order"].iter().any(|start| text.starts_with(start))
}

fn denies_lanes(text: &str) -> bool {
    text.starts_with("not vectorised")
}

impl<'a> Schedules<'a> {
    pub fn of(program: &'a Program) -> Self {
        let mut all: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for site in sites(program, |stmt| stmt.as_nest().is_some()) {
            let nest = site.stmt().as_nest().expect("only nests were asked for");
            nest.origins
                .iter()
                .for_each(|own| all.entry(own.span).or_default().push(Instance::new(nest, own.span, &site)));
        }
        Self(all)
    }

    /// Whether a pass's remark is true of the final tree, as far as it speaks of threads, lanes and time tiles.
    pub fn bear_out(&self, Remark { span, text }: &Remark) -> bool {
        let instances = self.0.get(span).map_or(&[][..], Vec::as_slice);
        let some = |test: &dyn Fn(&Instance) -> bool| instances.iter().any(test);
        match text.as_str() {
            _ if text.starts_with("removed, since") => instances.is_empty(),
            _ if text.starts_with("vectorised, ") => some(&|own| own.lanes().is_some_and(|own| text.starts_with(&own))),
            _ if text.ends_with(ON_THREADS) => some(&|own| own.is_on_threads),
            _ if text.starts_with(TILED) => some(&|own| own.is_in_sweep),
            _ if text.starts_with("not tiled in time") => instances.is_empty() || some(&|own| !own.is_in_sweep),
            _ if text.starts_with("on one thread") => some(&|own| own.nest.schedule.threads == Threads::One),
            _ if denies_lanes(text) => some(&|own| own.lanes().is_none()),
            _ => true,
        }
    }

    /// Adds what the passes have left unsaid, and marks what is true of only some of the nests of a piece of source.
    pub fn complete(&self, remarks: &mut Vec<Remark>, sources: &Sources) {
        let mut said: BTreeMap<Span, Vec<String>> = BTreeMap::new();
        remarks.iter().for_each(|remark| said.entry(remark.span).or_default().push(remark.text.clone()));
        for (&span, instances) in &self.0 {
            let said = said.entry(span).or_default();
            for own in instances {
                let has = |test: &dyn Fn(&str) -> bool| said.iter().any(|text| test(text));
                let has_whole_plan = has(&|text| text.starts_with("runs side by side"));
                let threads = match (own.nest.order, own.host) {
                    _ if own.is_on_threads => {
                        (!has_whole_plan && !has(&|text| text.contains(ON_THREADS))).then(|| ON_THREADS.to_owned())
                    }
                    (Order::Sequential(obstacle), _) if !has(&denies_threads) => {
                        Some(format!("runs in order, because {}", obstacle.reason()))
                    }
                    (Order::Independent | Order::Scan, Some(Origin { name, span, .. }))
                        if !own.is_in_lanes_of_another =>
                    {
                        let text = format!(
                            "on one thread, since it is part of an iteration of `{name}` (line {})",
                            sources.line(*span)
                        );
                        (!has(&|text| denies_threads(text) || text.contains(ON_THREADS))).then_some(text)
                    }
                    _ => None,
                };
                let lanes = own
                    .lanes()
                    .filter(|lanes| !has(&|text| text.starts_with(lanes) || text.starts_with("vectorised if")));
                for text in threads.into_iter().chain(lanes) {
                    said.push(text.clone());
                    remarks.push(Remark { span, text });
                }
            }
        }
        for Remark { span, text } in remarks {
            let has = |test: fn(&str) -> bool| said.get(span).is_some_and(|said| said.iter().any(|text| test(text)));
            if text.ends_with(ON_THREADS) && has(denies_threads)
                || text.starts_with("vectorised, ") && has(denies_lanes)
            {
                text.push_str(" (in some places)");
            }
        }
    }
}
