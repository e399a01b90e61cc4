//! The indices of patterns, and the ranges that the subscripts give them.

use super::extents::{self, Verdict};
use super::guard::Fact;
use super::passing::Form;
use super::range::Site;
use super::scope::Binding;
use super::subscripts::Triple;
use super::*;
use crate::apt::visit::replace_stmts;
use crate::syntax::ast::{ExprKind as Syntax, FunctionKind as Kind, Operator};

/// The facts that are kept for each side of a subscript, outermost first.
const MOST_FACTS: usize = 16;

/// Whether `expr` is the index `name`, or a sum or product with it.
fn moves_with(expr: &ast::Expr, name: &str) -> bool {
    match &expr.kind {
        Syntax::Infix(Operator::Add | Operator::Sub | Operator::Mul, left, right) => {
            moves_with(left, name) || moves_with(right, name)
        }
        _ => expr.is_name(name),
    }
}

impl<'a> Checker<'a> {
    pub fn declare_indices(&mut self, source: &ast::Function, forms: &[Form]) -> Vec<(String, DataId)> {
        let numbered = |count: usize| (0..count).map(|number| format!("INDEX{number}")).collect();
        let rank = source.result_type.rank;
        let names: Vec<String> = match source.kind {
            Kind::Seq | Kind::Recursion => Vec::new(),
            Kind::Map | Kind::Reduction | Kind::Scan => vec!["INDEX".to_owned()],
            Kind::Stencil => numbered(forms.iter().map(Form::rank).fold(rank, usize::max)),
            Kind::Dp => numbered(rank + 1),
        };
        let declare = |name: String| {
            let index = self.program.data.scalar(&name, Element::Long, source.name.span);
            (name, index)
        };
        names.into_iter().map(declare).collect()
    }

    fn index_named(&self, name: &str) -> Option<DataId> {
        self.frame.indices.iter().find(|(own, _)| own == name).map(|&(_, index)| index)
    }

    /// An index used as a value.
    pub fn index_value(&mut self, name: &str, span: Span) -> Option<Expr> {
        let Some(index) = self.index_named(name) else {
            let kind = self.frame.kind().keyword();
            let hint = match self.frame.index_names() {
                names if names.is_empty() => "only the body of a pattern has indices; pass it on as an argument".into(),
                names => format!("this {kind} has `{}`", names.join("`, `")),
            };
            let unknown = Diagnostic::error(Code::NoSuchIndex, span, format!("there is no index `{name}` here"));
            return self.frame.unknown.insert(name.to_owned()).then(|| self.error(unknown.hint(hint)))?;
        };
        self.frame.mentioned.insert(index);
        let value = self.program.data.load(index, span);
        Some(if self.frame.long_indices { value } else { array::as_int(value) })
    }

    fn literal(&mut self, expr: &ast::Expr) -> Option<i64> {
        match &expr.kind {
            Syntax::Integer(Element::Int, value) => Some(*value as i64),
            Syntax::Name(name) => match self.find(name, expr.span)? {
                (Binding::Constant(value), declared) if self.consts.contains(&declared) => {
                    value.as_integer().filter(|_| value.ty == Element::Int)
                }
                _ => None,
            },
            _ => None,
        }
    }

    /// Reads `I`, `a * I` and either with `+ b` or `- b` as index, scale and offset.
    pub fn affine(&mut self, expr: &ast::Expr) -> Option<(DataId, i64, i64)> {
        let (product, offset) = match &expr.kind {
            Syntax::Infix(Operator::Add, product, offset) => (&**product, self.literal(offset)?),
            Syntax::Infix(Operator::Sub, product, offset) => (&**product, -self.literal(offset)?),
            _ => (expr, 0),
        };
        let (scale, index) = match &product.kind {
            Syntax::Infix(Operator::Mul, scale, index) => (self.literal(scale).filter(|&scale| scale > 0)?, &**index),
            _ => (1, product),
        };
        let Syntax::Name(name) = &index.kind else { return None };
        Some((self.index_named(name)?, scale, offset))
    }

    /// Records what the last of `subscripts` says about a range. Gives it if that leaves it in no need of a check.
    pub fn shaping_subscript(&mut self, operand: Option<usize>, subscripts: &[&ast::Expr]) -> Option<Expr> {
        let (kind, (subscript, outer)) = (self.frame.kind(), subscripts.split_last()?);
        let (operand, dimension) = (operand.filter(|_| !self.frame.in_print)?, outer.len());
        let Some((index, scale, offset)) = self.affine(subscript) else {
            let moving = self.frame.indices.iter().filter(|(name, _)| moves_with(subscript, name));
            self.frame.subscripts.open.extend(moving.map(|&(_, index)| (index, operand, dimension)));
            return None;
        };
        let is_time = kind == Kind::Dp && index == self.frame.indices[0].1;
        let bounds = dimension == 0 || matches!(kind, Kind::Stencil | Kind::Dp);
        // A matrix need not be square to have a diagonal.
        if is_time || !bounds && outer.iter().any(|outer| self.affine(outer).is_some()) {
            return None;
        }
        let facts = |is_relevant: &dyn Fn(&Fact) -> bool| {
            let own = self.frame.facts.iter().filter(|fact| fact.index == index && is_relevant(fact));
            own.take(MOST_FACTS).cloned().collect()
        };
        let below = facts(&|fact| offset < 0 && (!fact.is_bound || fact.factor < 0));
        let above = facts(&|fact| if fact.is_bound { fact.factor > 0 } else { offset > 0 });
        let triple = Triple { index, operand, dimension, scale, offset, bounds, below, above, span: subscript.span };
        let needs_check = !bounds || triple.is_guarded();
        self.frame.subscripts.triples.push(triple);
        self.frame.mentioned.insert(index);
        let scaled = self.program.data.load(index, subscript.span) * scale;
        (!needs_check).then(|| if offset < 0 { scaled - -offset } else { scaled + offset })
    }

    /// Fixes which indices the function has, once its body is known.
    pub fn settle_indices(&mut self, id: FunctionId, source: &ast::Function) {
        let indices = &self.frame.indices;
        let used = indices.iter().rposition(|(_, index)| self.frame.mentioned.contains(index)).map_or(1, |at| at + 1);
        let indices = &indices[..if source.kind == Kind::Stencil { used } else { indices.len() }];
        self.program[id].indices = indices.iter().map(|&(_, index)| index).collect();
        if let (Kind::Scan, Some(result)) = (source.kind, &source.result_name) {
            let (index, operand, span) = (indices[0].1, source.parameters.len(), result.span);
            let (below, above) = Default::default();
            let target = Triple { index, operand, dimension: 0, scale: 1, offset: 0, bounds: true, below, above, span };
            self.frame.subscripts.triples.push(target);
        }
        let unbounded = indices.iter().find(|(_, index)| self.frame.subscripts.bounding(*index).is_empty());
        if let Some((name, _)) = unbounded.filter(|_| source.kind != Kind::Dp) {
            let message = format!("nothing says how far `{name}` runs in `{}`", source.name.text);
            let hint = format!(
                "the range comes from subscripts of parameters or the result that are spelt `{name}`, `{name} + 1` \
                 or `2 * {name} - 1`, with literals"
            );
            self.error::<()>(Diagnostic::error(Code::UnboundedDomain, source.name.span, message).hint(hint));
        }
    }

    /// Gives each pattern call its domain. This waits until all bodies are known, since a pattern may call itself.
    pub fn infer_domains(&mut self) {
        for caller in self.program.function_ids() {
            let body = std::mem::take(&mut self.program[caller].body);
            self.program[caller].body = self.with_domains(body, Some(caller));
        }
        let prologue = std::mem::take(&mut self.prologue);
        self.prologue = prologue.into_iter().map(|initialiser| self.with_domains(initialiser, None)).collect();
    }

    fn with_domains(&mut self, mut body: Block, caller: Option<FunctionId>) -> Block {
        replace_stmts(&mut body, &mut |mut stmt, out| {
            if let StmtKind::ParallelCall(call) = &mut stmt.kind {
                let (ranges, verdicts) = self.infer_domain(call, stmt.span);
                call.domain.extend(ranges);
                verdicts.into_iter().for_each(|verdict| self.enforce(verdict, caller, out));
            }
            out.push(stmt);
        });
        body
    }

    fn infer_domain(&self, call: &ParallelCall, span: Span) -> (Vec<[Expr; 2]>, Vec<Verdict>) {
        let (function, mut ranges, mut verdicts) = (&self.program[call.function], Vec::new(), Vec::new());
        // Only a survey meets a pattern that has an error, and so no indices.
        for &index in function.indices.iter().skip(call.domain.len()) {
            let subscripts = &self.instances.subscripts[&call.function];
            let (data, declared_extents) = (&self.program.data, &self.declared_extents);
            let site = Site { data, declared_extents, function, operands: &subscripts.operands, call, span };
            let bounding = subscripts.bounding(index);
            let lookback_shortens = matches!(function.kind, FunctionKind::Stencil | FunctionKind::DynamicProgramming)
                && (self.is_tolerant() || bounding.iter().all(|triple| triple.offset < 0));
            ranges.push([site.start(&bounding), site.end(&bounding, lookback_shortens)]);
            if !self.is_tolerant() {
                let is_open = |triple: &Triple| subscripts.open.contains(&(index, triple.operand, triple.dimension));
                verdicts.extend(extents::compare(&site, &subscripts.of(index), is_open));
            }
        }
        (ranges, verdicts)
    }

    fn enforce(&mut self, verdict: Verdict, caller: Option<FunctionId>, out: &mut Block) {
        match verdict {
            Verdict::Misfit(error) if self.instances.ruled_out.contains(&(caller, error.span)) => {}
            Verdict::Misfit(error) => {
                self.diagnostics.push(match caller.and_then(|caller| self.instances.calls.get(&caller)) {
                    Some(&call) => error.related(call, "in this call"),
                    None => error,
                })
            }
            Verdict::Check(check) => {
                if self.spend(1, check.span).is_some() {
                    self.program.data.bind("extent", check, out);
                }
            }
        }
    }
}
