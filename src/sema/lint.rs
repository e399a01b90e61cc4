//! Warnings about pattern calls that are allowed but probably not meant.

use std::ops::Range;

use super::*;
use crate::analysis::{Footprint, Reference, Relation, as_combine};
use crate::apt::visit::{Access, Uses, each_stmt};

struct Linter<'a> {
    program: &'a Program,
    unfilled: &'a HashSet<DataId>,
    diagnostics: &'a mut Diagnostics,
    footprints: HashMap<FunctionId, Footprint>,
}

pub fn run(program: &Program, unfilled: &HashSet<DataId>, diagnostics: &mut Diagnostics) {
    let patterns = program.function_ids().filter(|&id| program[id].kind.iterates());
    let footprints = patterns.map(|id| (id, Footprint::of_body(&program[id].body, &program[id].indices))).collect();
    let mut linter = Linter { program, unfilled, diagnostics, footprints };
    for function in &program.functions {
        linter.unwritten_cells(&function.body);
        each_stmt(&function.body, &mut |stmt| {
            stmt.blocks().into_iter().for_each(|block| linter.unwritten_cells(block));
            if let StmtKind::ParallelCall(call) = &stmt.kind {
                linter.empty_domain(call, stmt.span);
                linter.collisions(call, stmt.span);
            }
        });
    }
}

/// The ranges of the indices, if they are known.
fn ranges(call: &ParallelCall) -> Option<Vec<Range<i64>>> {
    call.domain.iter().map(|[start, end]| Some(start.as_integer()?..end.as_integer()?)).collect()
}

/// The least and the greatest value of a reference's subscript in one dimension.
fn reach(reference: &Reference, dimension: usize, ranges: &[Range<i64>]) -> Option<(i64, i64)> {
    let subscript = reference.subscripts.get(dimension)?.as_ref()?;
    let constant = i64::try_from(subscript.rest.as_constant()?).ok()?;
    subscript.factors.iter().zip(ranges).try_fold((constant, constant), |(low, high), (&factor, range)| {
        let (first, last) = (factor.checked_mul(range.start)?, factor.checked_mul(range.end - 1)?);
        Some((low.checked_add(first.min(last))?, high.checked_add(first.max(last))?))
    })
}

impl Linter<'_> {
    fn empty_domain(&mut self, call: &ParallelCall, span: Span) {
        let function = &self.program[call.function];
        let time_axes = usize::from(function.kind == FunctionKind::DynamicProgramming);
        let is_empty = |axis: &&Axis| axis.width().as_integer().is_some_and(|width| width <= 0);
        if let Some(axis) = call.axes(&function.indices)[time_axes..].iter().find(is_empty) {
            let index = &self.program.data[axis.index].name;
            let warning =
                Diagnostic::warning(Code::EmptyDomain, span, format!("`{}` runs no iteration here", function.name))
                    .label(format!("no value of `{index}` keeps all subscripts in bounds"))
                    .related(function.span, "the subscripts are in this body")
                    .hint("the target stays as it is");
            self.diagnostics.push(warning);
        }
    }

    fn collisions(&mut self, call: &ParallelCall, span: Span) {
        let function = &self.program[call.function];
        let Some(result) = function.result.filter(|&result| self.program.data[result].is_array()) else { return };
        let mut combined = HashSet::new();
        each_stmt(&function.body, &mut |stmt| combined.extend(as_combine(stmt).map(|_| stmt.span)));
        let mut axes = call.axes(&function.indices);
        if function.kind == FunctionKind::DynamicProgramming {
            axes[0].end = Expr::long(1, span);
        }
        let is_store = |own: &&Reference| own.access == Access::Write && own.certain && !combined.contains(&own.span);
        let stores: Vec<_> = self.footprints[&call.function].to(result).filter(is_store).take(64).collect();
        let mut pairs =
            stores.iter().enumerate().flat_map(|(at, first)| stores[at..].iter().map(move |second| (first, second)));
        if let Some((first, second)) = pairs.find(|(first, second)| surely_collide(first, second, &axes)) {
            let message = format!("several iterations of `{}` write the same cell", function.name);
            let mut warning = Diagnostic::warning(Code::IterationsCollide, second.span, message)
                .related(span, "in this call")
                .hint("the iterations will run one after another; to combine values, use `+=`, `min` or `max`");
            if first.span != second.span {
                warning = warning.related(first.span, "another iteration writes it here");
            }
            self.diagnostics.push(warning);
        }
    }

    /// Follows each array without a fill value from the pattern that first writes it to its next use.
    fn unwritten_cells(&mut self, block: &Block) {
        let mut watched: HashMap<DataId, Option<(&ParallelCall, Span)>> = HashMap::new();
        for stmt in block {
            if !watched.is_empty() {
                let uses = Uses::of_stmt(stmt);
                for &array in uses.read.union(&uses.written) {
                    match (watched.remove(&array), &stmt.kind) {
                        (Some(None), StmtKind::ParallelCall(call)) if call.target.whole() == Some(array) => {
                            watched.insert(array, Some((call, stmt.span)));
                        }
                        (Some(Some(writer)), _) if !uses.written.contains(&array) => {
                            self.read_after(writer, stmt);
                        }
                        _ => {}
                    }
                }
            }
            watched.extend(stmt.declared().filter(|array| self.unfilled.contains(array)).map(|array| (array, None)));
        }
    }

    fn read_after(&mut self, (writer, written_at): (&ParallelCall, Span), reader: &Stmt) -> Option<()> {
        let (array, function) = (writer.target.data, &self.program[writer.function]);
        let (result, domain) = (function.result?, ranges(writer)?);
        if domain.iter().any(Range::is_empty) {
            return None;
        }
        for (dimension, &extent) in self.program.data[array].shape.iter().enumerate() {
            let stores = self.footprints[&writer.function].to(result).map(|store| reach(store, dimension, &domain));
            let hull = |a: Option<(i64, i64)>, b: Option<(i64, i64)>| Some((a?.0.min(b?.0), a?.1.max(b?.1)));
            let (first, last) = stores.reduce(hull)??;
            let reads = self.reach_of_reads(reader, array, dimension, extent?);
            if let Some(cell) =
                reads.into_iter().flat_map(|(low, high)| [low, high]).find(|cell| !(first..=last).contains(cell))
            {
                let name = &self.program.data[array].name;
                let message = format!("`{}` leaves cells of `{name}` unwritten, and they are read", function.name);
                let warning = Diagnostic::warning(Code::UnwrittenCells, written_at, message)
                    .label(format!("writes only {first} to {last} in dimension {}", dimension + 1))
                    .related(reader.span, format!("reads {cell}"))
                    .hint("they are zero; if that is meant, say so with `init_List(shape, 0)`");
                self.diagnostics.push(warning);
                break;
            }
        }
        Some(())
    }

    fn reach_of_reads(&self, reader: &Stmt, array: DataId, dimension: usize, extent: i64) -> Vec<(i64, i64)> {
        let is_whole = |argument: &Argument| matches!(argument, Argument::Array(place) if place.whole() == Some(array));
        match &reader.kind {
            StmtKind::Print { items, .. } if items.iter().any(is_whole) => vec![(0, extent - 1)],
            StmtKind::ParallelCall(call) => {
                let domain = ranges(call).filter(|domain| !domain.iter().any(Range::is_empty));
                let parameters = self.program[call.function].parameters.iter().zip(&call.arguments);
                parameters
                    .filter(|(_, argument)| is_whole(argument))
                    .flat_map(|(&parameter, _)| self.footprints[&call.function].to(parameter))
                    .filter_map(|read| reach(read, dimension, domain.as_ref().filter(|_| read.certain)?))
                    .collect()
            }
            _ if reader.blocks().is_empty() => {
                let reads = Footprint::of_body(&vec![reader.clone()], &[]);
                reads.to(array).filter_map(|read| reach(read, dimension, &[])).collect()
            }
            _ => Vec::new(),
        }
    }
}

/// The subscripts move alike, and differ by less than the domain is wide.
fn surely_collide(first: &Reference, second: &Reference, axes: &[Axis]) -> bool {
    let meet = first.subscripts.iter().zip(&second.subscripts).all(|pair| {
        let (Some(a), Some(b)) = pair else { return false };
        let gap = (a.rest.clone() - b.rest.clone()).as_constant().filter(|_| a.factors == b.factors);
        match (gap, a.axis()) {
            (Some(gap), Some((axis, step))) => {
                axes[axis].width().as_integer().is_none_or(|width| gap.abs() / i128::from(step.abs()) < width.into())
            }
            (gap, None) => gap == Some(0) && a.factors.iter().all(|&factor| factor == 0),
            _ => false,
        }
    });
    meet && Relation::between(first, second, axes) == Relation::Crossing
}
