//! A pattern call with its additional arguments: what was inferred about its domain, then the placement hints.

use super::*;

/// A number as text, and its value if the compiler knows it.
type Number = (String, Option<i64>);

fn known(value: i64) -> Number {
    (value.to_string(), Some(value))
}

fn meta_value(name: &str, (text, value): Number, span: Span) -> Tree {
    Tree::new("AdditionalArgument", format!("{name} = {text}"), span).detail(Detail::MetaValue(value))
}

fn meta_list(name: &str, numbers: Vec<Number>, span: Span) -> Tree {
    let (texts, values): (Vec<_>, _) = numbers.into_iter().unzip();
    Tree::new("AdditionalArgument", format!("{name} = [{}]", texts.join(", ")), span).detail(Detail::MetaList(values))
}

fn value_or_list(name: &str, mut numbers: Vec<Number>, span: Span) -> Tree {
    if numbers.len() == 1 { meta_value(name, numbers.remove(0), span) } else { meta_list(name, numbers, span) }
}

/// The height of a tree that combines `width` values, `arity` at a time, rounded down.
fn depth(width: &Number, arity: i64) -> Number {
    match width.1 {
        _ if arity == 1 => width.clone(),
        Some(width) => known(width.max(1).ilog(arity).into()),
        None => (format!("log{arity}({})", width.0), None),
    }
}

impl Printer<'_> {
    pub(super) fn parallel_call(&self, call: &ParallelCall, span: Span) -> Tree {
        let function = &self.program[call.function];
        let axes = call.axes(&function.indices);
        let number = |expr: &Expr| (self.expr(expr), expr.as_integer());
        let starts: Vec<_> = axes.iter().map(|axis| number(&axis.start)).collect();
        let mut widths: Vec<_> = axes.iter().map(|axis| number(&axis.width())).collect();
        let inferred = match function.kind {
            FunctionKind::Reduce | FunctionKind::Scan { .. } => {
                let arity = self.arity(function) as i64;
                let shape = vec![known(arity), depth(&widths[0], arity)];
                vec![meta_list("[width, arity, depth, start]", [widths, shape, starts].concat(), span)]
            }
            FunctionKind::Stencil => vec![meta_list("widths", widths, span), meta_list("starts", starts, span)],
            FunctionKind::DynamicProgramming => vec![
                meta_value("timesteps", widths.remove(0), span),
                value_or_list("width", widths, span),
                meta_list("starts", starts, span),
            ],
            _ => vec![value_or_list("width", widths, span), value_or_list("start", starts, span)],
        };
        let hint = |hint: &Vec<i64>| value_or_list("placement", hint.iter().copied().map(known).collect(), span);
        let name = self.function_name(call.function);
        let assignment = format!("{} = {name}({})", self.place(&call.target), self.arguments(&call.arguments));
        Tree::new("ParallelCall", name, span)
            .detail(Detail::AdditionalArgumentCount(inferred.len()))
            .with(inferred)
            .with(call.hints.iter().map(hint))
            .with([Tree::new("Assign", assignment, span)])
    }

    /// The number of operands of the combiner: 2 for an operator, and for a function the number of its parameters.
    fn arity(&self, function: &Function) -> usize {
        let is_result = |data| Some(data) == function.result;
        let is_old = |argument: &Argument| matches!(argument, Argument::Scalar(value) if value.reads(&is_result));
        let is_copy = |value: &Expr, of: DataId| match &value.kind {
            ExprKind::Cast(inner) => inner.as_variable() == Some(of),
            _ => value.as_variable() == Some(of),
        };
        let mut block = &function.body;
        while let Some(inner) = block.last().and_then(|last| last.blocks().pop()) {
            block = inner;
        }
        if let [.., call, assignment] = &block[..]
            && let StmtKind::Call(Call { result: Some(new), callee: Callee::Function(callee), arguments }) = &call.kind
            && let StmtKind::Assign { place, value } = &assignment.kind
            && is_result(place.data)
            && is_copy(value, *new)
            && arguments.iter().any(is_old)
        {
            return self.written_parameters(&self.program[*callee]).max(1);
        }
        2
    }

    /// Those between a function's name and its result type, unlike globals and other hidden ones.
    fn written_parameters(&self, function: &Function) -> usize {
        let (data, name) = (&self.program.data, function.span);
        let header = name.end..function.result.map_or(name.end, |result| data[result].span.start);
        let spans = function.parameters.iter().map(|&parameter| data[parameter].span);
        spans.filter(|span| span.file == name.file && header.contains(&span.start)).count()
    }
}
