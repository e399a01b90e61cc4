//! What the running value of a scan, or of a reduction without a target, is before the first iteration.

use super::*;
use crate::syntax::ast::{ExprKind as Syntax, FunctionKind as Kind, Operator};

/// Reductions that hand their result on to other reductions are followed this far.
const DEEPEST: usize = 8;

/// How a statement or an expression uses the running value.
#[derive(Clone, Copy, PartialEq)]
enum Use {
    /// It keeps the value, or replaces it without looking at it.
    Unread,
    /// It combines other values into it, with this operation alone.
    Combined(BinaryOp),
    Other,
}

impl Use {
    fn and(self, other: Self) -> Self {
        match (self, other) {
            (Self::Unread, only) | (only, Self::Unread) => only,
            _ if self == other => self,
            _ => Self::Other,
        }
    }
}

impl<'a> Checker<'a> {
    /// Lowers the last statement of a scan. The start is the one in the header, else the neutral element of the one
    /// operation that the body applies, else the first value of a choice or of a function of the user's.
    pub fn scan_combiner(&mut self, id: FunctionId, function: &'a ast::Function, last: &'a ast::Stmt) -> Option<()> {
        let (running, result) = (self.program[id].result?, function.result_name.as_ref()?);
        let (element, name) = (self.program.data[running].element, result.text.as_str());
        let (later, ()) = self.capture(|checker| checker.statement(last));
        let body = function.body.as_deref()?;
        let is_read_early = || self.use_in_block(&body[..body.len() - 1], name, 0) != Use::Unread;
        match (&function.start, self.use_in_block(body, name, 0)) {
            (Some(_), _) => self.frame.out.extend(later),
            (_, Use::Combined(op)) if element != Element::String || op == BinaryOp::Add => {
                self.program[id].kind = FunctionKind::Scan { seed: value::neutral(op, element) };
                self.frame.out.extend(later);
            }
            _ => {
                let Some(operand) = contribution(last, name).filter(|_| !is_read_early()) else {
                    return self.ask_for_start(function, last, element);
                };
                let (mut first, value) = self.capture(|checker| checker.scalar_of(operand, element));
                first.push(Stmt::assign(running, value?));
                self.frame.out.push(Stmt::branch(self.is_first_iteration(last.span), first, later));
            }
        }
        Some(())
    }

    /// For a reduction that is called as a value. A result that is only replaced, such as a position, starts as 0.
    pub fn neutral_start(
        &mut self,
        function: &ast::Function,
        result: &ast::Name,
        ty: Type,
        span: Span,
    ) -> Option<Number> {
        let mut start = Number::zero(ty, span);
        match self.use_in_block(function.body.as_deref()?, &result.text, 0) {
            Use::Unread | Use::Combined(BinaryOp::Add) => {}
            Use::Combined(op) if ty.element != Element::String => {
                start.re = Expr::constant(ty.element, value::neutral(op, ty.element), span)
            }
            _ => {
                let error =
                    Diagnostic::error(Code::NoStart, span, format!("nothing says what `{}` starts from", result.text));
                let hint =
                    format!("give a variable the start, and write `variable = {}<<<>>>(..)`", function.name.text);
                return self.error(error.related(result.span, "no value is neutral for its step").hint(hint));
            }
        }
        Some(start)
    }

    fn ask_for_start(&mut self, function: &ast::Function, last: &ast::Stmt, element: Element) -> Option<()> {
        let result = function.result_name.as_ref()?;
        let (name, ty) = (&result.text, &function.result_type.element.text);
        let zero = if element == Element::String { "\"\"" } else { "0" };
        let error = Diagnostic::error(Code::NoStart, result.span, format!("nothing says what `{name}` starts from"))
            .related(last.span, "no value is neutral for this step")
            .hint(format!("give the value before the first step in the header, as in `: [{ty}] {name} = {zero}`"));
        self.error(error)
    }

    fn is_first_iteration(&self, span: Span) -> Expr {
        let index = self.frame.indices[0].1;
        let start = super::range::start(&self.frame.subscripts.bounding(index), span, &Expr::clone);
        self.program.data.load(index, span).binary(BinaryOp::Eq, start)
    }

    /// The start in the header, once the body is lowered. It sees the parameters, and no local.
    pub fn written_start(&mut self, id: FunctionId, function: &ast::Function, start: &'a ast::Expr) -> Option<()> {
        let (running, name) = (self.program[id].result?, &function.result_name.as_ref()?.text);
        if let Some(name) = [name, "INDEX"].into_iter().find(|name| start.mentions(name)) {
            let message = format!("the start of a scan cannot use `{name}`");
            let error = Diagnostic::error(Code::NoStart, start.span, message);
            return self.error(error.hint("it is computed before the first step, from parameters and constants"));
        }
        let element = self.program.data[running].element;
        let (mut first, value) = self.capture(|checker| checker.scalar_of(start, element));
        if let Some(seed) = value.as_ref()?.as_const().filter(|_| first.is_empty()) {
            self.program[id].kind = FunctionKind::Scan { seed };
        } else {
            first.push(Stmt::assign(running, value?));
            self.frame.out.insert(0, Stmt::branch(self.is_first_iteration(start.span), first, Vec::new()));
        }
        Some(())
    }

    fn use_in_block(&self, block: &[ast::Stmt], result: &str, depth: usize) -> Use {
        block.iter().map(|stmt| self.use_in_statement(stmt, result, depth)).fold(Use::Unread, Use::and)
    }

    fn use_in_statement(&self, stmt: &ast::Stmt, result: &str, depth: usize) -> Use {
        if let ast::StmtKind::Assign { target, operator, value } = &stmt.kind
            && target.root_name() == Some(result)
        {
            return match (operator, &value.kind) {
                (None, Syntax::Call { name, extras: Some(_), .. }) if !value.mentions(result) => {
                    self.use_in_reduction(&name.text, depth)
                }
                (None, _) => self.use_in_value(value, result),
                (Some(_), _) if value.mentions(result) => Use::Other,
                (&Some(operator), _) => use_by(operator, true),
            };
        }
        if let Some(op) = selection(stmt, result) {
            return Use::Combined(op);
        }
        if stmt.expressions().iter().any(|expr| expr.mentions(result)) {
            return Use::Other;
        }
        let inner = stmt.children().into_iter().map(|child| self.use_in_statement(child, result, depth));
        inner.fold(Use::Unread, Use::and)
    }

    fn use_in_reduction(&self, name: &str, depth: usize) -> Use {
        match self.functions.get(name) {
            Some(ast::Function { kind: Kind::Recursion, .. }) => Use::Unread,
            Some(ast::Function { body: Some(body), result_name: Some(result), .. }) if depth < DEEPEST => {
                self.use_in_block(body, &result.text, depth + 1)
            }
            _ => Use::Other,
        }
    }

    /// Of a value that is assigned to `result`.
    fn use_in_value(&self, value: &ast::Expr, result: &str) -> Use {
        let operands = |left: &ast::Expr, right: &ast::Expr, outer: &dyn Fn(bool) -> Use| {
            let (inner, is_left) = match (left.mentions(result), right.mentions(result)) {
                (true, false) => (left, true),
                (false, true) => (right, false),
                (true, true) => return Use::Other,
                (false, false) => return Use::Unread,
            };
            outer(is_left).and(self.use_in_value(inner, result))
        };
        match &value.kind {
            _ if value.root_name() == Some(result) => Use::Unread,
            Syntax::Infix(operator, left, right) => operands(left, right, &|is_left| use_by(*operator, is_left)),
            Syntax::Call { name, arguments, .. }
                if matches!(&*name.text, "min" | "max") && !self.functions.contains_key(&*name.text) =>
            {
                let op = if name.text == "min" { BinaryOp::Min } else { BinaryOp::Max };
                let [left, right] = &arguments[..] else { return Use::Other };
                operands(left, right, &|_| Use::Combined(op))
            }
            Syntax::Conditional(parts) => match &**parts {
                [condition, yes, no] if !condition.mentions(result) => {
                    self.use_in_value(yes, result).and(self.use_in_value(no, result))
                }
                [condition, yes, no] if no.root_name() == Some(result) => {
                    extremum(condition, yes, result).map_or(Use::Other, Use::Combined)
                }
                [condition, yes, no] if yes.root_name() == Some(result) => match extremum(condition, no, result) {
                    Some(BinaryOp::Min) => Use::Combined(BinaryOp::Max),
                    Some(_) => Use::Combined(BinaryOp::Min),
                    None => Use::Other,
                },
                _ => Use::Other,
            },
            _ if value.mentions(result) => Use::Other,
            _ => Use::Unread,
        }
    }
}

/// `is_left` says on which side of the operator the running value stands.
fn use_by(operator: Operator, is_left: bool) -> Use {
    Use::Combined(match operator {
        Operator::Add => BinaryOp::Add,
        Operator::Sub if is_left => BinaryOp::Add,
        // `true` is 1, in any type.
        Operator::Mul | Operator::And => BinaryOp::Mul,
        Operator::Div if is_left => BinaryOp::Mul,
        Operator::BitAnd => BinaryOp::And,
        Operator::BitOr | Operator::Or => BinaryOp::Or,
        Operator::BitXor => BinaryOp::Xor,
        _ => return Use::Other,
    })
}

/// The operation that takes `value` in place of `result` when `condition` holds, if that compares the two.
fn extremum(condition: &ast::Expr, value: &ast::Expr, result: &str) -> Option<BinaryOp> {
    let (lesser, greater) = match &condition.kind {
        Syntax::Infix(Operator::Lt | Operator::Le, left, right) => (left, right),
        Syntax::Infix(Operator::Gt | Operator::Ge, left, right) => (right, left),
        _ => return None,
    };
    let are = |new: &ast::Expr, old: &ast::Expr| {
        old.root_name() == Some(result) && new.is_spelt_like(value) && !value.mentions(result)
    };
    are(lesser, greater).then_some(BinaryOp::Min).or(are(greater, lesser).then_some(BinaryOp::Max))
}

/// The operation in `if x > result { result = x }`, where other variables may be assigned too.
fn selection(stmt: &ast::Stmt, result: &str) -> Option<BinaryOp> {
    let ast::StmtKind::If { cases, otherwise: None } = &stmt.kind else { return None };
    let [(condition, body)] = &cases[..] else { return None };
    let uses = |stmt: &&ast::Stmt| stmt.any(&|own| own.expressions().iter().any(|expr| expr.mentions(result)));
    let [only] = body.iter().filter(uses).collect::<Vec<_>>()[..] else { return None };
    extremum(condition, assigned(only, result)?, result)
}

fn assigned<'a>(stmt: &'a ast::Stmt, result: &str) -> Option<&'a ast::Expr> {
    match &stmt.kind {
        ast::StmtKind::Assign { target, operator: None, value } if target.root_name() == Some(result) => Some(value),
        _ => None,
    }
}

/// The `c` and `x` of `if c { result = x }`.
fn guarded_assignment<'a>(stmt: &'a ast::Stmt, result: &str) -> Option<(&'a ast::Expr, &'a ast::Expr)> {
    let ast::StmtKind::If { cases, otherwise: None } = &stmt.kind else { return None };
    let [(condition, body)] = &cases[..] else { return None };
    let [only] = &body[..] else { return None };
    Some((condition, assigned(only, result)?))
}

/// The `x` of `result = f(result, x)`, `result = c ? x : result` or `if test(result) { result = x }`.
fn contribution<'a>(stmt: &'a ast::Stmt, result: &str) -> Option<&'a ast::Expr> {
    if let Some((_, value)) = guarded_assignment(stmt, result) {
        return Some(value).filter(|value| !value.mentions(result));
    }
    let pair = match &assigned(stmt, result)?.kind {
        Syntax::Call { extras: None, arguments, .. } if arguments.len() == 2 => &arguments[..],
        Syntax::Conditional(parts) if parts[0].mentions(result) => &parts[1..],
        _ => return None,
    };
    pair.iter().find(|one| one.root_name() == Some(result))?;
    pair.iter().find(|other| !other.mentions(result))
}
