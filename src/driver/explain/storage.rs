//! What the final tree allocates and copies, and why.

use std::collections::HashSet;

use super::walk::{Site, sites};
use crate::apt::visit::Uses;
use crate::apt::*;
use crate::passes::SWAPPED_FROM_BYTES;
use crate::source::{Sources, Span};

pub struct Storage<'a> {
    program: &'a Program,
    sources: &'a Sources,
    /// The names of the arrays before the passes, and those of their snapshots.
    in_source: &'a HashSet<String>,
    is_optimised: bool,
    declarations: Vec<(DataId, Site<'a>)>,
    copies: Vec<([&'a Place; 2], Site<'a>)>,
    swaps: Vec<([DataId; 2], Site<'a>)>,
}

pub fn array_names(program: &Program) -> HashSet<String> {
    let all = (0..program.data.count()).map(|number| &program.data[DataId(number as u32)]);
    all.filter(|data| data.is_array()).flat_map(|data| [data.name.clone(), format!("{}_copy", data.name)]).collect()
}

/// The target and the source of a copy, or of a nest that does nothing else.
fn sides(stmt: &Stmt) -> Option<[&Place; 2]> {
    match &stmt.kind {
        StmtKind::Copy { to, from } => Some([to, from]),
        StmtKind::Nest(nest) => match &nest.body[..] {
            [Stmt { kind: StmtKind::Assign { place, value: Expr { kind: ExprKind::Load(from), .. } }, .. }] => {
                Some([place, from]).filter(|sides| sides.iter().all(|own| !own.subscripts.is_empty()))
            }
            _ => None,
        },
        _ => None,
    }
}

fn is_planned(stmt: &Stmt) -> bool {
    stmt.as_nest().is_some_and(|nest| nest.plan.is_some())
}

impl<'a> Storage<'a> {
    pub fn of(program: &'a Program, sources: &'a Sources, in_source: &'a HashSet<String>, is_optimised: bool) -> Self {
        let name = |place: &Place| &program.data[place.data].name;
        let declarations = sites(program, |stmt| matches!(stmt.kind, StmtKind::Declare { .. }));
        let declarations = declarations.into_iter().filter_map(|site| Some((site.stmt().declared()?, site)));
        let copy = |site: Site<'a>| {
            let [to, from] = sides(site.stmt())?;
            // A plan's own buffers have no declaration in the source, and come with remarks of their own.
            let is_made_by_passes = site.stmt().as_nest().is_none_or(|nest| nest.origins.is_empty());
            (name(from) == TEMPORARY || is_made_by_passes && in_source.contains(name(to))).then_some(([to, from], site))
        };
        let mut swaps = Vec::new();
        for site in sites(program, |stmt| matches!(stmt.kind, StmtKind::Swap(..) | StmtKind::Sweep(_))) {
            match &site.stmt().kind {
                &StmtKind::Swap(first, second) => swaps.push(([first, second], site)),
                StmtKind::Sweep(sweep) => {
                    let inside = || Site { around: [&[site.step], &site.around[..]].concat(), ..site };
                    swaps.extend(sweep.swaps.iter().map(|&pair| (pair, inside())));
                }
                _ => unreachable!("only those were asked for"),
            }
        }
        Self {
            program,
            sources,
            in_source,
            is_optimised,
            declarations: declarations.filter(|(data, _)| program.data[*data].is_array()).collect(),
            copies: sites(program, |stmt| sides(stmt).is_some()).into_iter().filter_map(copy).collect(),
            swaps,
        }
    }

    fn share_line(&self, first: Span, second: Span) -> bool {
        first.file == second.file && self.sources.line(first) == self.sources.line(second)
    }

    /// A reader cannot tell two arrays apart that have one name on one line.
    fn declared(&self, name: &str, span: Span) -> impl Iterator<Item = &Site<'a>> {
        let is_meant = move |(data, site): &&(DataId, Site)| {
            let data = &self.program.data[*data];
            data.name == name && [data.span, site.stmt().span].iter().any(|&own| self.share_line(own, span))
        };
        self.declarations.iter().filter(is_meant).map(|(_, site)| site)
    }

    /// What is left of a pass's remark, which a later pass, or another array of the same name, may have made untrue.
    pub fn revise(&self, Remark { span, text }: &Remark) -> Option<String> {
        let (data, name) = (&self.program.data, text.split('`').nth(1).unwrap_or_default());
        let holds = if text.ends_with("` is never allocated") {
            let is_in_tile = |site: &Site| site.outer().any(is_planned);
            let buffer = self.declarations.iter().find(|(own, site)| data[*own].name == name && is_in_tile(site));
            match buffer.filter(|_| name != TEMPORARY && self.declared(name, *span).all(is_in_tile)) {
                Some((own, _)) => {
                    return Some(format!("`{name}` shrinks to {} cells for each tile", show_shape(&data[*own].shape)));
                }
                None => self.declared(name, *span).next().is_none(),
            }
        } else if text.ends_with("` is allocated once, outside its loop") {
            let is_in_loop = |site: &Site| site.outer().any(Stmt::repeats);
            self.declared(name, *span).next().is_some() && !self.declared(name, *span).any(is_in_loop)
        } else if text.ends_with("` is handed over rather than copied") {
            self.swaps.iter().any(|(_, site)| site.stmt().span == *span)
        } else if text.ends_with("is a swap of buffers") {
            self.swaps.iter().any(|(_, site)| site.outer().any(Stmt::repeats))
        } else if text == "works in place" {
            !self.copies.iter().any(|(_, site)| site.stmt().span == *span)
        } else {
            true
        };
        holds.then(|| text.clone())
    }

    /// The temporaries, the copies, and the arrays that a loop allocates again and again.
    pub fn remarks(&self) -> Vec<Remark> {
        let (data, mut remarks) = (&self.program.data, Vec::new());
        let unless_off = |reason: String| if self.is_optimised { reason } else { "the optimiser is off".to_owned() };
        for (array, site) in &self.declarations {
            let (Data { name, shape, .. }, Stmt { kind, span }) = (&data[*array], site.stmt());
            if !matches!(kind, StmtKind::Declare { init: Init::Array { .. }, .. }) {
                continue;
            }
            if name == TEMPORARY {
                let reason = unless_off(self.need_for_temporary(*array, site));
                remarks.push(Remark {
                    span: *span,
                    text: format!("a temporary of shape {} remains, because {reason}", show_shape(shape)),
                });
            } else if let Some(reason) = self.need_in_each_round(*array, site).map(unless_off) {
                remarks.push(Remark {
                    span: *span,
                    text: format!("`{name}` is allocated in each round of its loop, because {reason}"),
                });
            }
        }
        for &([to, from], ref site) in &self.copies {
            let [target, source] = [to, from].map(|own| &data[own.data].name);
            let why = match self.is_swapped_in_steps([to.data, from.data], site) {
                true => "but not in each step, since the steps swap the two".to_owned(),
                false => format!("because {}", unless_off(self.need_for_copy(to, from, site))),
            };
            remarks.push(Remark {
                span: site.stmt().span,
                text: format!("a copy from `{source}` to `{target}` remains, {why}"),
            });
        }
        remarks
    }

    fn is_small(&self, array: DataId) -> bool {
        self.program.data[array].bytes().is_some_and(|bytes| bytes < SWAPPED_FROM_BYTES)
    }

    fn need_in_each_round(&self, array: DataId, site: &Site) -> Option<String> {
        let is_private = site.outer().any(|stmt| stmt.as_nest().is_some_and(Nest::is_parallel));
        let is_users = self.in_source.contains(&self.program.data[array].name) && !is_private && !self.is_small(array);
        let inside = Uses::of_stmt(site.outer().find(|stmt| stmt.repeats()).filter(|_| is_users)?);
        Some(
            match &site.stmt().kind {
                _ if !inside.has_fixed_size(site.stmt()) => "its size is found inside the loop",
                StmtKind::Declare { init: Init::Array { fill: Some(_), .. }, .. } => {
                    "each round starts with it filled anew"
                }
                _ => "a round may not get to it",
            }
            .to_owned(),
        )
    }

    fn need_for_temporary(&self, array: DataId, site: &Site) -> String {
        let (data, mut users) = (&self.program.data, Vec::new());
        visit::each_stmt(site.step.later(), &mut |stmt| {
            let is_leaf = stmt.blocks().is_empty() || stmt.as_nest().is_some_and(|nest| nest.order != Order::Loop);
            users.extend((is_leaf && Uses::of_stmt(stmt).touches(array)).then_some(stmt));
        });
        let reads_own_target = |stmt: &&Stmt| {
            let pair = if let StmtKind::Swap(first, second) = stmt.kind { Some([first, second]) } else { None };
            let pair = pair.or(sides(stmt).map(|sides| sides.map(|own| own.data)))?;
            let target = pair.into_iter().find(|&own| own != array)?;
            let is_producer = |uses: Uses| uses.written.contains(&array) && uses.read.contains(&target);
            users
                .iter()
                .any(|other| !std::ptr::eq(*other, *stmt) && is_producer(Uses::of_stmt(other)))
                .then_some(target)
        };
        if let Some(target) = users.iter().find_map(reads_own_target) {
            return format!("the right side may read other cells of `{}`", data[target].name);
        }
        let whole_use = |stmt: &&Stmt| match stmt.kind {
            StmtKind::Print { .. } => Some("it is printed or written"),
            StmtKind::Call(_) => Some("it is passed to a function"),
            StmtKind::Return(_) => Some("it is the function's result"),
            _ => None,
        };
        users
            .iter()
            .find_map(whole_use)
            .unwrap_or("the code that reads it is not fused with the code that writes it")
            .to_owned()
    }

    fn is_swapped_in_steps(&self, [to, from]: [DataId; 2], site: &Site) -> bool {
        let loops = self.swaps.iter().filter(|(pair, _)| [[to, from], [from, to]].contains(pair));
        let mut loops = loops.filter_map(|(_, swap)| swap.outer().find(|stmt| stmt.repeats())).peekable();
        let is_in_each_step = |steps: &Stmt| site.outer().next().is_some_and(|parent| std::ptr::eq(parent, steps));
        loops.peek().is_some() && !loops.any(is_in_each_step)
    }

    /// Why the two arrays do not exchange their storage instead.
    fn need_for_copy(&self, to: &Place, from: &Place, site: &Site) -> String {
        let data = &self.program.data;
        let (target, source) = (&data[to.data].name, &data[from.data].name);
        if target.strip_suffix("_copy") == Some(source) {
            return "one of the two changes while the other is needed".to_owned();
        }
        if let Some(given) = [to.data, from.data].into_iter().find(|own| site.function.parameters.contains(own)) {
            return format!("`{}` belongs to the caller", data[given].name);
        }
        if to.whole().and(from.whole()).is_none() {
            return "it goes row by row or cell by cell".to_owned();
        }
        if !data.same_shape(to, from) {
            return "their shapes are not known to be equal".to_owned();
        }
        if self.is_small(to.data) {
            return "it is small".to_owned();
        }
        for step in [site.step].iter().chain(&site.around) {
            if Uses::of(step.later()).read.contains(&from.data) {
                return format!("`{source}` is read again");
            }
            if step.stmt().repeats() {
                return format!("`{source}` is kept from round to round of the loop");
            }
            if step.block.iter().any(|stmt| stmt.declared() == Some(from.data)) {
                break;
            }
        }
        "it stands in a part of the code where no arrays are swapped".to_owned()
    }
}
