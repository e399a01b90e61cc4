//! What each symbol stands for. Equal computations share a symbol.

use std::mem::Discriminant;

use rustc_hash::FxHashMap;

use super::{Affine, Fact, Interval, Symbol};
use crate::apt::*;
use crate::source::Span;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Meaning {
    /// What a variable holds, or all cells of an array. Version 0 is what it held where the analysis began.
    Variable {
        data: DataId,
        ty: Element,
        version: u32,
    },
    /// A value about which nothing is known, not even that it equals another.
    Unknown {
        ty: Element,
        version: u32,
    },
    Extent(DataId, usize),
    /// A form that may not fit the type, wrapped into it.
    Wrapped(Element, Affine),
    /// A subscript that has passed its check against an extent.
    Checked(Affine, Affine),
    /// Of two or more symbols, in order.
    Product(Vec<Symbol>),
    /// On integers of any size.
    Operation(BinaryOp, Affine, Affine),
    /// `condition ? yes : no`
    Choice([Affine; 3]),
    /// Any other node, with a number for its operator or its constant.
    Opaque {
        node: Discriminant<ExprKind>,
        operator: u64,
        types: [Element; 2],
        operands: Vec<Affine>,
    },
}

struct Definition {
    meaning: Meaning,
    /// How many of the loops around it may give it another value.
    level: u32,
    /// What holds wherever it stands.
    interval: Interval,
}

#[derive(Default)]
pub struct Symbols {
    definitions: Vec<Definition>,
    known: FxHashMap<Meaning, Symbol>,
}

impl Meaning {
    pub fn operands(&self) -> Vec<Symbol> {
        match self {
            Self::Variable { .. } | Self::Unknown { .. } | Self::Extent(..) => Vec::new(),
            Self::Wrapped(_, form) => form.symbols().collect(),
            Self::Checked(a, b) | Self::Operation(_, a, b) => a.symbols().chain(b.symbols()).collect(),
            Self::Product(factors) => factors.clone(),
            Self::Choice(operands) => operands.iter().flat_map(Affine::symbols).collect(),
            Self::Opaque { operands, .. } => operands.iter().flat_map(Affine::symbols).collect(),
        }
    }

    /// Its values, given those of its operands.
    pub fn interval(&self, of_symbol: impl Fn(Symbol) -> Interval) -> Interval {
        let of = |form: &Affine| form.interval(&of_symbol);
        match self {
            Self::Variable { ty, .. } | Self::Unknown { ty, .. } | Self::Wrapped(ty, _) => Interval::of_type(*ty),
            Self::Opaque { types: [ty, _], .. } => Interval::of_type(*ty),
            Self::Extent(..) => Interval::EXTENT,
            Self::Checked(value, extent) => {
                of(value).intersection(Interval::new(0, of(extent).high - 1)).intersection(Interval::EXTENT)
            }
            Self::Product(factors) => factors.iter().fold(Interval::only(1), |all, &own| all * of_symbol(own)),
            Self::Operation(op, a, b) => Interval::of_operation(*op, of(a), of(b)),
            Self::Choice([_, yes, no]) => of(yes).hull(of(no)),
        }
    }
}

impl Symbols {
    /// `level` is that of a symbol without operands.
    pub fn intern(&mut self, meaning: Meaning, level: u32) -> Symbol {
        if let Some(&known) = self.known.get(&meaning) {
            return known;
        }
        let level = meaning.operands().into_iter().map(|operand| self.level(operand)).fold(level, u32::max);
        let (symbol, interval) = (Symbol(self.definitions.len() as u32), meaning.interval(|own| self.interval(own)));
        self.definitions.push(Definition { meaning: meaning.clone(), level, interval });
        self.known.insert(meaning, symbol);
        symbol
    }

    pub fn meaning(&self, symbol: Symbol) -> &Meaning {
        &self.definitions[symbol.0 as usize].meaning
    }

    pub fn level(&self, symbol: Symbol) -> u32 {
        self.definitions[symbol.0 as usize].level
    }

    pub fn interval(&self, symbol: Symbol) -> Interval {
        self.definitions[symbol.0 as usize].interval
    }

    /// The symbols whose product it is, which may be itself alone.
    pub fn factors(&self, symbol: Symbol) -> Vec<Symbol> {
        if let Meaning::Product(factors) = self.meaning(symbol) { factors.clone() } else { vec![symbol] }
    }

    /// `product / factor`, if that is one of its factors.
    pub fn cofactor(&self, product: Symbol, factor: Symbol) -> Option<Symbol> {
        let mut factors = self.factors(product);
        factors.remove(factors.iter().position(|&own| own == factor)?);
        if let [only] = factors[..] { Some(only) } else { self.known.get(&Meaning::Product(factors)).copied() }
    }

    /// What follows from the meaning of `symbol`.
    pub fn axioms(&self, symbol: Symbol) -> Vec<Fact> {
        let own = || Affine::from(symbol);
        let cases = |cases: Vec<Vec<Affine>>| vec![Fact { cases }];
        match self.meaning(symbol) {
            Meaning::Checked(value, extent) => vec![Fact::zero(own() - value), Fact::not_negative(-own() + extent - 1)],
            Meaning::Wrapped(ty, form) => {
                let (above, period) = (form.clone() - own(), 1i128 << ty.bits());
                cases(vec![vec![above.clone(), -above.clone()], vec![above.clone() - period], vec![-above - period]])
            }
            Meaning::Choice([condition, yes, no]) => {
                let arm = |holds, value| [self.implied(condition, holds), vec![Fact::zero(own() - value)]].concat();
                Fact::either(arm(true, yes), arm(false, no))
            }
            Meaning::Operation(op @ (BinaryOp::Min | BinaryOp::Max), a, b) => {
                let [a, b] = [a, b].map(|operand| (own() - operand) * if *op == BinaryOp::Max { 1 } else { -1 });
                let is_one_of_them = cases(vec![vec![-a.clone()], vec![-b.clone()]]);
                [vec![Fact::not_negative(a), Fact::not_negative(b)], is_one_of_them].concat()
            }
            Meaning::Operation(op, a, b) => match (op, b.as_constant().filter(|&by| (1..1 << 62).contains(&by))) {
                (BinaryOp::Div, Some(by)) => {
                    let rest = a.clone() - own() * by;
                    let within = |rest: Affine, sign: Affine| vec![sign, rest.clone(), -rest + (by - 1)];
                    cases(vec![within(rest.clone(), a.clone()), within(-rest, -a.clone() - 1)])
                }
                (BinaryOp::Shr, Some(by @ ..62)) => {
                    let rest = a.clone() - own() * (1 << by);
                    cases(vec![vec![rest.clone(), -rest + ((1i128 << by) - 1)]])
                }
                (BinaryOp::Div, None) => {
                    let shrinks = vec![a.clone(), b.clone() - 1, own(), a.clone() - own()];
                    cases(vec![shrinks, vec![-a.clone() - 1], vec![-b.clone()]])
                }
                (BinaryOp::Rem, by) => {
                    let quotient = self.known.get(&Meaning::Operation(BinaryOp::Div, a.clone(), b.clone()));
                    let adds_up =
                        quotient.zip(by).map(|(&quotient, by)| Fact::zero(Affine::from(quotient) * by + own() - a));
                    let has_sign = cases(vec![vec![own(), a.clone() - own()], vec![-a.clone() - 1, -own(), own() - a]]);
                    let is_smaller = cases(vec![vec![b.clone() - 1 - own()], vec![-b.clone()]]);
                    [Vec::from_iter(adds_up), has_sign, is_smaller].concat()
                }
                _ => Vec::new(),
            },
            _ => Vec::new(),
        }
    }

    /// What follows if the `Bool` `condition` has the value `holds`.
    pub fn implied(&self, condition: &Affine, holds: bool) -> Vec<Fact> {
        const MOST_PARTS: usize = 64;
        self.implied_within(condition, holds, &mut { MOST_PARTS })
    }

    fn implied_within(&self, condition: &Affine, holds: bool, parts: &mut usize) -> Vec<Fact> {
        use BinaryOp::*;
        if let Some(constant) = condition.as_constant() {
            return Vec::from_iter(((constant != 0) != holds).then(Fact::impossible));
        }
        let negated = (-condition.clone() + 1).as_symbol().map(|symbol| (symbol, !holds));
        let (Some((symbol, holds)), 1..) = (condition.as_symbol().map(|symbol| (symbol, holds)).or(negated), *parts)
        else {
            return Vec::new();
        };
        *parts -= 1;
        let mut part = |condition, holds| self.implied_within(condition, holds, parts);
        let at_least = |form: Affine| vec![Fact::not_negative(form)];
        match (self.meaning(symbol), holds) {
            (Meaning::Operation(Lt, a, b) | Meaning::Operation(Gt, b, a), true)
            | (Meaning::Operation(Ge, a, b) | Meaning::Operation(Le, b, a), false) => at_least(b.clone() - a - 1),
            (Meaning::Operation(Lt, a, b) | Meaning::Operation(Gt, b, a), false)
            | (Meaning::Operation(Ge, a, b) | Meaning::Operation(Le, b, a), true) => at_least(a.clone() - b),
            (Meaning::Operation(Eq, a, b), true) | (Meaning::Operation(Ne, a, b), false) => {
                vec![Fact::zero(a.clone() - b)]
            }
            (Meaning::Operation(Eq | Ne, a, b), _) => {
                Fact::either(at_least(a.clone() - b - 1), at_least(b.clone() - a - 1))
            }
            (Meaning::Choice([condition, yes, no]), _) => {
                let first = [part(condition, true), part(yes, holds)].concat();
                Fact::either(first, [part(condition, false), part(no, holds)].concat())
            }
            _ => vec![Fact::zero(Affine::from(symbol) - i128::from(holds))],
        }
    }

    /// A form that is equal as a `Long`, in which what wraps as a `Long` is written out.
    pub fn as_long(&self, form: &Affine) -> Affine {
        form.terms().iter().fold(form.constant.into(), |sum, &(symbol, factor)| match self.meaning(symbol) {
            Meaning::Wrapped(Element::Long, inner) if factor.abs() == 1 => sum + inner.clone() * factor,
            _ => sum + Affine::from(symbol) * factor,
        })
    }

    /// `form`, wrapped into a `Long`, as an expression that cannot fault and can stand where the analysis began.
    pub fn express(&self, form: &Affine, span: Span) -> Option<Expr> {
        const MOST_NODES: usize = 64;
        self.express_within(form, span, &mut { MOST_NODES })
    }

    fn express_within(&self, form: &Affine, span: Span, nodes: &mut usize) -> Option<Expr> {
        let mut sum = Expr::long(0, span);
        for &(symbol, factor) in form.terms() {
            sum = sum + self.express_symbol(symbol, span, nodes)? * factor as i64;
        }
        Some(Linear::of(&(sum + form.constant as i64)).to_long(span))
    }

    fn express_symbol(&self, symbol: Symbol, span: Span, nodes: &mut usize) -> Option<Expr> {
        *nodes = nodes.checked_sub(1)?;
        let is_long =
            |form: &Affine| Interval::of_type(Element::Long).contains(form.interval(|own| self.interval(own)));
        let value = match self.meaning(symbol) {
            &Meaning::Variable { data, ty, version: 0 } => Expr { kind: ExprKind::Load(data.into()), ty, span },
            &Meaning::Extent(array, dimension) if self.level(symbol) == 0 => {
                Expr { kind: ExprKind::Extent(array, dimension), ty: Element::Long, span }
            }
            Meaning::Wrapped(ty, form) => self.express_within(form, span, nodes)?.cast(*ty),
            Meaning::Product(factors) => factors.iter().try_fold(Expr::long(1, span), |product, &factor| {
                Some(product * self.express_symbol(factor, span, nodes)?)
            })?,
            Meaning::Operation(op, a, b) if is_long(a) && is_long(b) => {
                let may_trap = matches!(op, BinaryOp::Div | BinaryOp::Rem) && b.as_constant().is_none_or(|by| by <= 0);
                let left = self.express_within(a, span, nodes).filter(|_| !may_trap)?;
                left.binary(*op, self.express_within(b, span, nodes)?)
            }
            Meaning::Choice([condition, yes, no]) => {
                let condition = self.express_within(condition, span, nodes)?.cast(Element::Bool);
                condition.select(self.express_within(yes, span, nodes)?, self.express_within(no, span, nodes)?)
            }
            _ => return None,
        };
        Some(value.cast(Element::Long))
    }
}
