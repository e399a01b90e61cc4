//! What the iterations of a nest combine into together.

use std::cell::LazyCell;
use std::collections::{BTreeMap, HashMap};

use super::Footprint;
use crate::apt::visit::{Access, Uses, Visitor, each_stmt, each_stmt_mut, replace_stmts};
use crate::apt::*;

/// One reduction, histogram or scan of a nest.
#[derive(Clone, Debug)]
pub struct Accumulation {
    pub combiner: Combiner,
    /// A scalar or a cell for each accumulator, or the array of a histogram.
    pub targets: Vec<Place>,
    pub is_histogram: bool,
    /// The body reads the running value.
    pub is_read: bool,
}

impl Accumulation {
    /// The array of a histogram, or else where the first accumulator is.
    pub fn data(&self) -> DataId {
        self.targets[0].data
    }

    pub fn is_in_variables(&self) -> bool {
        !self.is_histogram && self.targets[0].subscripts.is_empty()
    }

    /// Makes `body` combine into other variables in the stead of the targets, which are no histogram.
    pub fn redirect(&self, body: &mut Block, variables: &[DataId]) {
        each_stmt_mut(body, &mut |stmt| match &mut stmt.kind {
            StmtKind::Combine(combine) if combine.places == self.targets => {
                combine.places = variables.iter().map(|&variable| variable.into()).collect()
            }
            _ => {}
        });
    }

    /// Combines `values` into the targets, which are no histogram.
    pub fn add(&self, values: Vec<Expr>) -> Combine {
        Combine { combiner: self.combiner.clone(), places: self.targets.clone(), values }
    }
}

/// How often each data element is read, and how often it is written or updated.
#[derive(Default)]
struct Accesses(HashMap<DataId, [usize; 2]>);

impl Visitor for Accesses {
    fn data(&mut self, &data: &DataId, access: Option<Access>) {
        if let Some(access) = access {
            self.0.entry(data).or_default()[usize::from(access != Access::Read)] += 1;
        }
    }
}

/// What only `Combine`s with one combiner write, from several iterations. An array is not read either.
pub fn accumulations(nest: &Nest, data: &DataTable) -> Vec<Accumulation> {
    let footprint = LazyCell::new(|| Footprint::of(nest));
    let mut found = accumulations_in(&nest.body, &nest.indices(), data);
    found.retain(|own| own.is_in_variables() || footprint.is_carried(own.data()));
    found
}

/// As [`accumulations`], whether iterations meet in them or not.
pub fn accumulations_in(body: &[Stmt], indices: &[DataId], data: &DataTable) -> Vec<Accumulation> {
    let mut groups = BTreeMap::<DataId, Vec<&Combine>>::new();
    each_stmt(body, &mut |stmt| {
        stmt.as_combine().into_iter().for_each(|own| groups.entry(own.places[0].data).or_default().push(own))
    });
    if groups.is_empty() {
        return Vec::new();
    }
    let (mut inside, mut accesses) = (Uses::of(body), Accesses::default());
    inside.declared.extend(indices);
    body.iter().for_each(|stmt| accesses.stmt(stmt));
    let accumulation = |(first, combines): (DataId, Vec<&Combine>)| {
        let Combine { combiner, places, .. } = combines[0];
        let counts = || places.iter().map(|place| accesses.0[&place.data]);
        let is_fixed = |place: &Place| place.subscripts.iter().all(|subscript| inside.is_invariant(subscript));
        let is_histogram = !places.iter().all(is_fixed) || combines.iter().any(|other| other.places != *places);
        let is_read = counts().any(|[reads, _]| reads > 0);
        let is_accumulation = places.iter().all(|place| !inside.declared.contains(&place.data))
            && combines.iter().all(|other| other.combiner == *combiner)
            && counts().all(|[_, writes]| writes == combines.len())
            && !(is_read && data[first].is_array())
            && !(is_histogram && places.len() > 1);
        let targets = if is_histogram { vec![first.into()] } else { places.clone() };
        is_accumulation.then(|| Accumulation { combiner: combiner.clone(), targets, is_histogram, is_read })
    };
    groups.into_iter().filter_map(accumulation).collect()
}

/// Where the `Combine` of a scan stands, if `body` has the form that [`Order::Scan`] describes.
fn scan_position(body: &[Stmt], running: &Accumulation, data: &DataTable) -> Option<usize> {
    let position = body.iter().position(|stmt| stmt.as_combine().is_some_and(|own| own.places == running.targets))?;
    let (before, after) = (Uses::of(&body[..position]), Uses::of(&body[position + 1..]));
    let read = Uses::of(&body[..=position]).read;
    let is_running = |own| running.targets.iter().any(|target| target.data == own);
    let calls = body[..position].iter().any(Stmt::calls);
    let is_scan = running.is_in_variables()
        && !before.all.iter().chain(&after.written).any(|&own| is_running(own))
        && !body[position].as_combine()?.values.iter().any(|value| value.reads(&is_running))
        && before.written.iter().all(|array| data[*array].is_array() && !read.contains(array) && !calls);
    is_scan.then_some(position)
}

/// The one accumulation of a nest whose order is [`Order::Scan`], and the position of its `Combine`.
pub fn running_value(scan: &Nest, data: &DataTable) -> Option<(Accumulation, usize)> {
    let [running] = <[_; 1]>::try_from(accumulations(scan, data)).ok().filter(|_| scan.axes.len() == 1)?;
    let position = scan_position(&scan.body, &running, data)?;
    Some((running, position))
}

/// The reduction in a scan: its body up to the `Combine` at `position`, without the stores of the second pass.
pub fn totalling_part(scan: &Nest, position: usize) -> Nest {
    let mut nest = Nest { order: Order::Independent, ..scan.clone() };
    let combine = nest.body.drain(position..).next();
    let shared = Uses::of(&nest.body).written;
    replace_stmts(&mut nest.body, &mut |stmt, out| match &stmt.kind {
        StmtKind::Assign { place, .. } | StmtKind::Copy { to: place, .. } if shared.contains(&place.data) => {}
        _ => out.push(stmt),
    });
    nest.body.extend(combine);
    nest
}
