//! The indices of patterns, and the ranges that the subscripts give them.

use super::function::Operands;
use super::scope::{Binding, Variable};
use super::*;
use crate::apt::visit::each_stmt_mut;
use crate::syntax::ast::{ExprKind as Syntax, FunctionKind as Kind, Operator};

/// The subscript `scale * index + offset`, in a dimension of a parameter or the result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Triple {
    pub index: DataId,
    pub operand: usize,
    pub dimension: usize,
    pub scale: i64,
    pub offset: i64,
}

/// The first value of `index` at which no subscript is negative.
pub fn start(triples: &[Triple], index: DataId) -> i64 {
    let own = triples.iter().filter(|triple| triple.index == index);
    own.map(|triple| -triple.offset.div_euclid(triple.scale)).fold(0, i64::max)
}

/// Of triples that differ only in their offsets, the least and the greatest decide the domain.
pub fn extremes(mut triples: Vec<Triple>) -> Vec<Triple> {
    triples.sort();
    let alike = triples.chunk_by(|a, b| Triple { offset: b.offset, ..*a } == *b);
    alike.flat_map(|alike| [alike[0], alike[alike.len() - 1]]).collect()
}

impl<'a> Checker<'a> {
    pub fn declare_indices(&mut self, source: &ast::Function, operands: &Operands) -> Vec<(String, DataId)> {
        let numbered = |count: usize| (0..count).map(|number| format!("INDEX{number}")).collect();
        let rank = source.result_type.rank;
        let names: Vec<String> = match source.kind {
            Kind::Seq | Kind::Recursion => Vec::new(),
            Kind::Map | Kind::Reduction | Kind::Scan => vec!["INDEX".to_owned()],
            Kind::Stencil => numbered(operands.iter().map(|(_, shape)| shape.len()).fold(rank, usize::max)),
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
    fn affine(&mut self, expr: &ast::Expr) -> Option<(DataId, i64, i64)> {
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

    /// The subscript, if it is one that shapes the domain. It then needs no check.
    pub fn shaping_subscript(&mut self, array: &Variable, dimension: usize, subscript: &ast::Expr) -> Option<Expr> {
        let kind = self.frame.kind();
        let operand = array.operand.filter(|_| !self.frame.in_print)?;
        let (index, scale, offset) = self.affine(subscript)?;
        let is_time = kind == Kind::Dp && index == self.frame.indices[0].1;
        if is_time || dimension > 0 && !matches!(kind, Kind::Stencil | Kind::Dp) {
            return None;
        }
        self.frame.triples.push(Triple { index, scale, offset, operand, dimension });
        self.frame.mentioned.insert(index);
        let scaled = self.program.data.load(index, subscript.span) * scale;
        Some(if offset < 0 { scaled - -offset } else { scaled + offset })
    }

    /// Fixes which indices the function has, once its body is known.
    pub fn settle_indices(&mut self, id: FunctionId, source: &ast::Function) {
        let indices = &self.frame.indices;
        let used = indices.iter().rposition(|(_, index)| self.frame.mentioned.contains(index)).map_or(1, |at| at + 1);
        let indices = &indices[..if source.kind == Kind::Stencil { used } else { indices.len() }];
        self.program[id].indices = indices.iter().map(|&(_, index)| index).collect();
        let unbounded = indices.iter().find(|(_, index)| self.frame.triples.iter().all(|own| own.index != *index));
        if let Some((name, _)) = unbounded.filter(|_| !matches!(source.kind, Kind::Dp | Kind::Scan)) {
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
            let mut body = std::mem::take(&mut self.program[caller].body);
            each_stmt_mut(&mut body, &mut |stmt| {
                if let StmtKind::ParallelCall(call) = &mut stmt.kind {
                    self.infer_domain(call, stmt.span);
                }
            });
            self.program[caller].body = body;
        }
    }

    fn infer_domain(&self, call: &mut ParallelCall, span: Span) {
        let function = &self.program[call.function];
        // Only a survey meets a pattern that has an error, and so no indices.
        if function.indices.is_empty() {
            return;
        }
        let mut triples = self.instances.triples[&call.function].clone();
        if let FunctionKind::Scan { .. } = function.kind {
            triples.push(Triple { index: function.indices[0], scale: 1, offset: 0, operand: usize::MAX, dimension: 0 });
        }
        let lookback_shortens = matches!(function.kind, FunctionKind::Stencil | FunctionKind::DynamicProgramming);
        for &index in &function.indices[call.domain.len()..] {
            let start = start(&triples, index);
            // Each limit is ceil((extent - margin) / scale) + base. Of those that differ only in margin, one counts.
            let mut limits: Vec<(Expr, i64, i64, i64)> = Vec::new();
            for triple in triples.iter().filter(|triple| triple.index == index) {
                let array = match call.arguments.get(triple.operand) {
                    Some(Argument::Array(array)) => array,
                    _ => &call.target,
                };
                let extent = self.program.data.extent(array.data, array.subscripts.len() + triple.dimension, span);
                let in_bounds = (triple.offset, 0);
                let by_formula = (triple.offset >= 0 || lookback_shortens).then(|| match triple.scale {
                    1 => (triple.offset.max(0), 0),
                    _ => (triple.offset.max(0) + start, start),
                });
                for (margin, base) in by_formula.into_iter().chain([in_bounds]) {
                    match limits.iter_mut().find(|other| (&other.0, other.1, other.2) == (&extent, triple.scale, base))
                    {
                        Some(other) => other.3 = other.3.max(margin),
                        None => limits.push((extent.clone(), triple.scale, base, margin)),
                    }
                }
            }
            let ends =
                limits.into_iter().map(|(extent, scale, base, margin)| (extent - (margin + 1 - scale)) / scale + base);
            let end = ends.reduce(|end, other| end.binary(BinaryOp::Min, other)).unwrap_or(Expr::long(1, span));
            call.domain.push([Expr::long(start, span), end]);
        }
    }
}
