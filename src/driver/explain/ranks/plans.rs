//! Asks the planner what the runtime would, and puts its answers into words.

use std::collections::BTreeMap;

use aptc_ranks::{Bounds, Contents, Exchange, Kind, Operands, Part, Plan, Reason, Steps, Work};
use aptc_runtime::data::is_npy;

use super::*;
use crate::source::Span;

#[derive(Default)]
pub struct Notes {
    pub remarks: Vec<Remark>,
    pub has_assumed: bool,
    /// Of the arrays, by their addresses.
    names: HashMap<usize, String>,
    /// What has been said about each statement and stage.
    said: HashMap<(usize, usize), Vec<String>>,
    /// It waits for the sweep that follows.
    sweep: Option<Announcement>,
}

impl Notes {
    fn say(&mut self, span: Span, text: String) {
        self.remarks.push(Remark { span, text });
    }

    /// `6 messages with 48000 bytes of `u`, at most 2 with 16000 bytes to one rank`
    fn traffic(&self, Plan { traffic, .. }: &Plan, operands: &Operands) -> Option<String> {
        let mut by_name = BTreeMap::<&str, usize>::new();
        for (bytes, array) in traffic.bytes.iter().zip(&operands.addresses).filter(|(bytes, _)| **bytes > 0) {
            *by_name.entry(&self.names[array]).or_default() += bytes;
        }
        let bytes: Vec<_> = by_name.into_iter().map(|(name, bytes)| format!("{bytes} bytes of `{name}`")).collect();
        let (messages, bytes) = (traffic.messages, bytes.join(" and "));
        let most = format!("at most {} with {} bytes to one rank", traffic.most_messages, traffic.most_bytes);
        (messages > 0).then(|| {
            if messages == 1 {
                format!("1 message with {bytes}")
            } else {
                format!("{messages} messages with {bytes}, {most}")
            }
        })
    }

    fn plan(&mut self, call: &aptc_ranks::Call, stage: usize, plan: &Plan, span: Span) {
        let traffic = self.traffic(plan, call.operands);
        let exchange = |overlaps: bool| match &traffic {
            None => "exchanges nothing".to_owned(),
            Some(traffic) if overlaps => format!("while the interior is computed, exchanges {traffic}"),
            Some(traffic) => format!("exchanges {traffic}"),
        };
        let (workers, is_direct) = (plan.traffic.workers, matches!(plan.exchange, Exchange::Direct { .. }));
        let text = match &plan.work {
            Work::Parts { .. } if workers <= 1 => format!("run by the rank that has its cells; {}", exchange(false)),
            Work::Parts { early, .. } => format!("divided among {workers} ranks; {}", exchange(early.is_some())),
            Work::Band { depth, own } => {
                let overlaps = is_direct && own.as_ref().is_some_and(|own| own.inner_hull().is_some());
                format!("divided among {workers} ranks, {depth} steps at a time; {}", exchange(overlaps))
            }
            Work::All(reason) => {
                let reason = match reason {
                    Reason::Small if call.statement.kind != Kind::Replicated => "it is small",
                    Reason::Small | Reason::Indivisible => "all need its result or it runs in order",
                    Reason::WritesOverlap => "two might write one cell",
                };
                let Some(traffic) = traffic else { return };
                format!("run by every rank, because {reason}; gathers {traffic}")
            }
        };
        let said = self.said.entry((call.number, stage)).or_default();
        if !said.contains(&text) && said.len() < ROUNDS {
            let when = if said.is_empty() { "" } else { "another time, " };
            self.remarks.push(Remark { span, text: format!("{when}{text}") });
            said.push(text);
        }
    }
}

fn part(array: &Array) -> Option<Part> {
    (array.address != 0 && !array.shape.contains(&0))
        .then_some(Part { address: array.address, dimensions: array.shape.len() })
}

impl DryRun<'_> {
    fn names_npy(&self, path: &Expr) -> Option<bool> {
        self.scalar(path).map(|path| is_npy(self.host.strings.get(path)))
    }

    /// Gives a new array its address and its blocks, if it may be split.
    pub(super) fn place(&mut self, data: DataId, init: &Init, array: &mut Array, span: Span) {
        let (Data { name, element, .. }, Some(&layout)) = (&self.program.data[data], self.program.layouts.get(&data))
        else {
            return;
        };
        let bytes = array.shape.iter().try_fold(element.size() as i64, |bytes, &extent| bytes.checked_mul(extent));
        let Some(bytes) = bytes.filter(|bytes| (1..1 << 48).contains(bytes)) else { return };
        (array.address, self.next_address) = (self.next_address, self.next_address.wrapping_add(bytes as usize));
        self.notes.names.insert(array.address, name.clone());
        let (contents, verb) = match init {
            _ if layout.starts_whole || !self.planner.splits(bytes) => (Contents::Whole, None),
            Init::File(file) if self.names_npy(&file.path) == Some(false) => {
                (Contents::Whole, Some("is read whole by each rank, and then split"))
            }
            Init::File(_) => (Contents::Blocks, Some("is read from a .npy file")),
            _ => (Contents::Blank, Some("is split")),
        };
        let grid = self.planner.add(array.address, &array.shape, element.size() as i64, layout, contents);
        let splits: Vec<_> =
            grid.splits().map(|(dimension, blocks)| format!("{blocks} blocks along dimension {dimension}")).collect();
        let block = grid.home(0).points() * grid.cell_bytes;
        let text = verb.map(|verb| format!("`{name}` {verb} in {}, of about {block} bytes each", splits.join(" by ")));
        text.into_iter().for_each(|text| self.notes.say(span, text));
    }

    fn operands(&self, arrays: impl Iterator<Item = Place>) -> Operands {
        self.planner.operands(arrays.map(|place| self.array(&place).as_ref().and_then(part)))
    }

    /// A subscript that only the run knows counts as 0.
    fn with_call(&mut self, announced: &Announcement, work: impl FnOnce(&mut Self, aptc_ranks::Call)) {
        let statement = &self.program.distribution.as_ref().expect("it has announcements").statements[announced.number];
        let inputs = &Vec::from_iter(announced.inputs.iter().map(|input| self.long(input).unwrap_or(0)));
        let operands = &self.operands(announced.arrays.iter().map(|&array| array.into()));
        let is_large = self.long(&announced.work).is_none_or(aptc_ranks::is_large);
        work(self, aptc_ranks::Call { number: announced.number, statement, operands, inputs, is_large });
    }

    fn bounds<'e>(&mut self, bounds: impl Iterator<Item = &'e Expr>, span: Span) -> Option<Vec<Bounds>> {
        let known = bounds.map(|bound| self.long(bound)).collect::<Option<Vec<_>>>();
        if known.is_none() {
            self.notes
                .say(span, "divided among the ranks, but its bounds and its exchange depend on the data".to_owned());
        }
        Some(known?.as_chunks().0.into())
    }

    pub(super) fn share(&mut self, announced: Announcement, span: Span) {
        self.with_call(&announced, |run, call| {
            if call.statement.kind == Kind::Sweep {
                run.notes.sweep = Some(announced.clone());
            } else if let Some(domain) = run.bounds(announced.bounds.iter(), span) {
                let plan = run.planner.keep_whole(&call).unwrap_or_else(|| run.planner.plan(&call, 0, 0, &domain));
                run.notes.plan(&call, 0, &plan, span);
            }
        });
    }

    pub(super) fn sweep(&mut self, sweep: &Sweep, span: Span) {
        let Some(announced) = self.notes.sweep.take() else { return };
        let (start, count) = (self.long(&sweep.time.start).unwrap_or(0), self.long(&sweep.time.width()));
        let (count, axes) = (self.size(count) as u64, sweep.nests().flat_map(|nest| &nest.axes));
        let bounds = axes.flat_map(|axis| [&axis.start, &axis.end]).chain(sweep.interior.iter().flatten());
        let Some(mut domains) = self.bounds(bounds, span) else { return };
        let interior = sweep.interior.as_ref().and_then(|_| domains.pop());
        let (lags, reach) = (Vec::from_iter(sweep.nests().flat_map(|nest| nest.lag.clone())), sweep.packed_reach());
        let steps = Steps { domains: &domains, lags: &lags, reach: &reach, interior };
        self.with_call(&announced, |Self { planner, notes, .. }, call| {
            if let Some(plan) = planner.keep_whole(&call) {
                return notes.plan(&call, 0, &plan, span);
            }
            let mut done = 0;
            for _ in (0..ROUNDS).take_while(|_| count > 0) {
                let operands = &call.operands.rotated(&call.statement.rotations, done);
                let (call, time) = (&aptc_ranks::Call { operands, ..call }, start + done as i64);
                let band = planner.plan_band(call, &steps, time, count - done);
                done +=
                    if let Some(Plan { work: Work::Band { depth, .. }, .. }) = band.as_deref() { *depth } else { 1 };
                match band {
                    Some(plan) => notes.plan(call, 0, &plan, span),
                    None => steps.stages().enumerate().for_each(|(stage, domain)| {
                        notes.plan(call, stage, &planner.plan(call, stage, time, domain), sweep.stages[stage].span)
                    }),
                }
                if done == count {
                    break;
                }
            }
        });
    }

    pub(super) fn print(&mut self, file: Option<&Expr>, items: &[Argument], span: Span) {
        let operands = self.operands(items.iter().cloned().filter_map(Argument::into_place));
        let is_whole_array = matches!(items, [Argument::Array(place)] if place.whole().is_some());
        let is_split = !operands.addresses.iter().all(|&own| self.planner.is_whole(own));
        if is_split && is_whole_array && file.is_some_and(|path| self.names_npy(path) != Some(false)) {
            self.notes.say(span, "each rank writes its own cells to a .npy file".to_owned());
        } else {
            let plan = self.planner.collect(&operands);
            let traffic = self.notes.traffic(&plan, &operands);
            traffic.into_iter().for_each(|own| self.notes.say(span, format!("the first rank collects {own}")));
        }
    }

    pub(super) fn read(&mut self, target: &Place, file: &DataFile, span: Span) {
        let operands = self.operands([target.clone()].into_iter());
        match operands.addresses[..] {
            [array]
                if target.whole().is_some()
                    && self.planner.splits(self.planner.grid(array).bytes())
                    && self.names_npy(&file.path) != Some(false) =>
            {
                self.planner.refill(array, Contents::Blocks);
                self.notes.say(span, "each rank reads its own block of a .npy file".to_owned());
            }
            _ => drop(self.planner.overwrite(&operands)),
        }
    }
}
