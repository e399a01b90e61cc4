//! Divides the iterations of a stage, so that each runs at the home of most of its cells: the owner computes.

use crate::demand::Stage;
use crate::formula::{Access, Term};
use crate::grid::{Cut, Grid, share};
use crate::region::{Bounds, Cuboid};

/// The access that the iterations follow.
struct Anchor<'a> {
    stage: Stage<'a>,
    access: &'a Access,
    grid: &'a Grid,
    /// Of all its cells.
    hull: Cuboid,
    /// The first dimension that it has a subscript for.
    first: usize,
}

/// How the anchor meets the blocks of one dimension.
enum Course {
    /// The iterations go through them along this axis.
    Along(usize),
    /// They stay in this one.
    Within(usize),
    /// Each may touch several.
    Across,
}

impl Anchor<'_> {
    fn extent(&self, iterations: &[Bounds], dimension: usize) -> Option<Bounds> {
        let cells = self.stage.cells(self.access, &self.stage.evaluate(iterations));
        cells.iter().max_by_key(|own| own.width(dimension)).map(|own| own[dimension])
    }

    fn course(&self, cut: &Cut, domain: &Cuboid, taken: &[usize]) -> Course {
        let subscript = cut.dimension.checked_sub(self.first).and_then(|own| self.access.subscripts.get(own));
        let leads = |&axis: &usize| {
            let is_bound = |term: &Term| matches!(term, Term::Bound { axis: own, .. } if *own == axis);
            let is_used = || subscript.is_some_and(|own| self.stage.formula.reaching(is_bound)[own.term]);
            // A quarter of the way in, clear of what the borders do.
            let ([start, end], skipped) = (domain[axis], domain.width(axis) / 4);
            let at = |index: i64| self.extent(&domain.with(axis, [index, index + 1]), cut.dimension);
            let rises =
                || at(start + skipped).zip(at(end - 1 - skipped)).is_some_and(|(a, b)| a[0] < b[0] && a[1] < b[1]);
            !taken.contains(&axis) && is_used() && rises()
        };
        let [start, end] = self.hull[cut.dimension];
        match (0..domain.len()).find(leads) {
            _ if cut.block_at(start) == cut.block_at(end - 1) => Course::Within(cut.block_at(start)),
            Some(axis) => Course::Along(axis),
            None => Course::Across,
        }
    }

    /// For each edge of `cut`, the first index along `axis` whose cells lie mostly after it.
    fn edges(&self, cut: &Cut, domain: &Cuboid, axis: usize) -> Vec<i64> {
        let mut edges = vec![domain[axis][0]];
        for &edge in &cut.edges[1..cut.blocks()] {
            let [mut low, mut high] = [edges[edges.len() - 1], domain[axis][1]];
            while low < high {
                let middle = low.midpoint(high - 1);
                let cells = self.extent(&domain.with(axis, [middle, middle + 1]), cut.dimension);
                let is_late = || middle > domain[axis][0].midpoint(domain[axis][1]);
                match cells.map_or_else(is_late, |[start, end]| start + end > 2 * edge) {
                    true => high = middle,
                    false => low = middle + 1,
                }
            }
            edges.push(low);
        }
        edges.push(domain[axis][1]);
        edges
    }
}

/// The access with the most cells among those that say where an iteration belongs. Writing a large array
/// counts twice.
fn anchor<'a>(stage: Stage<'a>, domain: &Cuboid) -> Option<Anchor<'a>> {
    let values = stage.evaluate(domain);
    let candidate = |access: &'a Access| {
        let (view, _) = stage.view(access.operand)?;
        let (grid, first) = (&*stage.arrays[view.array].grid, view.prefix.len());
        let hull = stage.cells(access, &values).into_iter().reduce(|hull, own| hull.hull(&own))?;
        Some(Anchor { stage, access, grid, hull, first })
    };
    let mut candidates: Vec<_> = stage.formula.accesses.iter().filter_map(candidate).collect();
    let largest = candidates.iter().map(|own| own.grid.bytes()).max()?;
    candidates.sort_by_cached_key(|own| {
        let weight = 1 + i64::from(own.access.writes && own.grid.bytes() >= largest / 2);
        std::cmp::Reverse((own.hull.points().saturating_mul(weight), own.grid.bytes()))
    });
    // A few cells of a table must not draw all the work to their home.
    let most = candidates[0].hull.points();
    let is_telling = |own: &Anchor| {
        own.grid.cuts.iter().any(|cut| match own.course(cut, domain, &[]) {
            Course::Along(_) => true,
            Course::Within(_) => own.hull.points() >= most / 4,
            Course::Across => false,
        })
    };
    candidates.into_iter().find(is_telling)
}

/// The iterations of each rank, if it has any. `None` if a statement without axes has no one home.
pub fn partition(stage: Stage, domain: &Cuboid, ranks: usize) -> Option<Vec<Option<Cuboid>>> {
    if !domain.has_points() {
        return Some(vec![None; ranks]);
    }
    let (mut parts, mut taken) = (vec![Some(domain.clone()); ranks], Vec::new());
    // Where the anchor does not decide, each rank takes the share of its number among so many.
    let mut even = None;
    match anchor(stage, domain) {
        None => even = Some((Vec::from_iter(0..ranks), ranks)),
        Some(anchor) => {
            for cut in &anchor.grid.cuts {
                let blocks = (0..ranks).map(|rank| cut.block_of(rank));
                match anchor.course(cut, domain, &taken) {
                    Course::Along(axis) => {
                        let edges = anchor.edges(cut, domain, axis);
                        for (part, block) in parts.iter_mut().zip(blocks) {
                            part.iter_mut().for_each(|own| own[axis] = [edges[block], edges[block + 1]]);
                        }
                        taken.push(axis);
                    }
                    Course::Within(home) => {
                        parts.iter_mut().zip(blocks).for_each(|(part, block)| _ = part.take_if(|_| block != home))
                    }
                    Course::Across => even = Some((blocks.collect(), cut.blocks())),
                }
            }
        }
    }
    if let Some((numbers, count)) = even {
        let axes = 0..domain.len();
        let wide = axes.clone().find(|&axis| domain.width(axis) >= count as i64);
        let axis = wide.or(axes.max_by_key(|&axis| domain.width(axis)))?;
        for (part, number) in parts.iter_mut().zip(numbers) {
            part.iter_mut().for_each(|own| own[axis] = share(own[axis], number, count));
        }
    }
    Some(parts.into_iter().map(|part| part.filter(Cuboid::has_points)).collect())
}
