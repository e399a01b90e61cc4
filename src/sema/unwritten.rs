//! The warning that a pattern leaves cells of a new array unwritten, and that these are read.
//!
//! Along each dimension, the cells written may be overestimated and those read underestimated, never the reverse.

use super::lint::Linter;
use super::*;
use crate::analysis::{Footprint, Section};
use crate::apt::visit::Uses;

/// Its cells at both ends, where a border or a gap shows.
fn samples(Section { first, step, last }: Section) -> impl Iterator<Item = i64> {
    let second = first.checked_add(step).filter(|&second| last.is_some_and(|last| second <= last));
    [first].into_iter().chain(second).chain(last)
}

/// What the references that are sure to happen read, as dimensions and subscripts.
fn read_through(footprint: &Footprint, array: DataId) -> Vec<(usize, Section)> {
    let reads = footprint.to(array).filter(|read| read.certain);
    let dimensions = reads.flat_map(|read| (0..read.subscripts.len()).map(move |dimension| (read, dimension)));
    dimensions.filter_map(|(read, dimension)| Some((dimension, footprint.section(read, dimension)?))).collect()
}

/// The call that first wrote an array, and for each dimension where that is known the cells that it wrote.
struct Writer {
    function: FunctionId,
    span: Span,
    written: Vec<Option<HashSet<Section>>>,
}

fn is_empty(call: &ParallelCall) -> bool {
    call.domain
        .iter()
        .any(|[start, end]| start.as_integer().zip(end.as_integer()).is_some_and(|(start, end)| end <= start))
}

impl Linter<'_> {
    /// Follows each array without a fill value from the pattern that first writes it until it is written again.
    pub fn unwritten_cells(&mut self, block: &Block) {
        let mut watched: HashMap<DataId, Option<Writer>> = HashMap::new();
        for stmt in block {
            let uses = if watched.is_empty() { Uses::default() } else { Uses::of_stmt(stmt) };
            for &array in uses.read.union(&uses.written) {
                let unreported = match (watched.remove(&array), &stmt.kind) {
                    (Some(None), StmtKind::ParallelCall(call))
                        if call.target.whole() == Some(array) && !is_empty(call) =>
                    {
                        let writer = self.writer(call, stmt.span);
                        let read = self.read_by_later_steps(call);
                        (!self.warn_if_read(array, &writer, stmt.span, read)).then_some(writer)
                    }
                    (Some(Some(writer)), _) if !uses.written.contains(&array) => {
                        let read = self.read_by(stmt, array);
                        (!self.warn_if_read(array, &writer, stmt.span, read)).then_some(writer)
                    }
                    _ => None,
                };
                watched.extend(unreported.map(|writer| (array, Some(writer))));
            }
            watched.extend(stmt.declared().filter(|array| self.unfilled.contains(array)).map(|array| (array, None)));
        }
    }

    fn writer(&self, call: &ParallelCall, span: Span) -> Writer {
        let function = &self.program[call.function];
        let footprint = self.footprint(call);
        let stores = || function.result.into_iter().flat_map(|result| footprint.to(result));
        let written = |dimension| match function.kind {
            FunctionKind::Scan { .. } => {
                let [start, end] = &call.domain[0];
                Some(
                    [Section { first: start.as_integer()?, step: 1, last: end.as_integer().map(|end| end - 1) }].into(),
                )
            }
            _ => stores().filter(|own| own.writes()).map(|store| footprint.section(store, dimension)).collect(),
        };
        let rank = self.program.data[call.target.data].shape.len();
        // Every later read is compared with all of them.
        const MOST_RUNS: usize = 64;
        let few = |runs: &HashSet<Section>| runs.len() <= MOST_RUNS;
        let written = (0..rank).map(|dimension| Option::filter(written(dimension), few)).collect();
        Writer { function: call.function, span, written }
    }

    /// From its second step on, a dp reads its target through its first parameter.
    fn read_by_later_steps(&self, call: &ParallelCall) -> Vec<(usize, Section)> {
        let function = &self.program[call.function];
        if function.kind != FunctionKind::DynamicProgramming || call.domain[0][1].as_integer() == Some(1) {
            return Vec::new();
        }
        let mut axes = call.axes(&function.indices);
        axes[0].start = Expr::long(1, function.span);
        read_through(&Footprint::over(&axes, &function.body), function.parameters[0])
    }

    fn read_by(&self, reader: &Stmt, array: DataId) -> Vec<(usize, Section)> {
        let is_whole = |argument: &Argument| matches!(argument, Argument::Array(place) if place.whole() == Some(array));
        let whole = || {
            let run = |extent: &Option<i64>| Section { first: 0, step: 1, last: extent.map(|extent| extent - 1) };
            self.program.data[array].shape.iter().map(run).enumerate().collect::<Vec<_>>()
        };
        match &reader.kind {
            StmtKind::Print { items, .. } if items.iter().any(is_whole) => whole(),
            StmtKind::ForEachLoop { array: items, body, .. } if items.whole() == Some(array) => {
                let reads_item = Footprint::over(&[], body).to(array).any(|read| read.certain);
                whole().into_iter().take(usize::from(reads_item && !body.iter().any(Stmt::jumps_out))).collect()
            }
            StmtKind::ParallelCall(call) if !is_empty(call) => {
                let parameters = self.program[call.function].parameters.iter().zip(&call.arguments);
                parameters
                    .filter(|(_, argument)| is_whole(argument))
                    .flat_map(|(&parameter, _)| read_through(&self.footprint(call), parameter))
                    .collect()
            }
            StmtKind::ParallelCall(_) => Vec::new(),
            _ if reader.blocks().is_empty() => read_through(&Footprint::of_stmt(reader), array),
            _ => Vec::new(),
        }
    }

    fn warn_if_read(&mut self, array: DataId, writer: &Writer, reader: Span, read: Vec<(usize, Section)>) -> bool {
        let mut cells = read.into_iter().flat_map(|(dimension, run)| samples(run).map(move |cell| (dimension, cell)));
        let Some((dimension, cell)) = cells.find(|&(dimension, cell)| {
            writer.written[dimension].as_ref().is_some_and(|runs| !runs.iter().any(|run| run.contains(cell)))
        }) else {
            return false;
        };
        let (name, pattern) = (&self.program.data[array].name, &self.program[writer.function].name);
        let cell = format!("`{name}{}[{cell}]`", "[..]".repeat(dimension));
        let message = format!("`{pattern}` leaves cells of `{name}` unwritten, and they are read");
        let warning = Diagnostic::warning(Code::UnwrittenCells, writer.span, message)
            .hint("they are zero; if that is meant, say so with `init_List(shape, 0)`");
        self.diagnostics.push(match reader == writer.span {
            true => warning.label(format!("no step writes {cell}, and the later steps read it")),
            false => warning.label(format!("this does not write {cell}")).related(reader, "this reads it"),
        });
        true
    }
}
