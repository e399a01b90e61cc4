//! The predefined functions. A function of the user's with the same name wins.

use super::operator::{extremum_by_value, promoted, shared_type};
use super::*;
use crate::maths::Function as Maths;

#[derive(Clone, Copy)]
enum Builtin {
    InitList,
    Real(UnaryOp),
    Maths(Maths),
    Fmod,
    Abs,
    Extremum(BinaryOp),
    IsNan,
    IsInf,
    Cast(Element),
    Rand,
    /// With the type of its argument, if it has one, and of its result.
    Service(Service, Option<Element>, Element),
    Exit,
    Assert,
}

const BUILTINS: &[(&str, Builtin)] = &[
    ("init_List", Builtin::InitList),
    ("sqrt", Builtin::Real(UnaryOp::Sqrt)),
    ("fabs", Builtin::Real(UnaryOp::Abs)),
    ("floor", Builtin::Real(UnaryOp::Floor)),
    ("ceil", Builtin::Real(UnaryOp::Ceil)),
    ("round", Builtin::Real(UnaryOp::Round)),
    ("cbrt", Builtin::Maths(Maths::Cbrt)),
    ("exp", Builtin::Maths(Maths::Exp)),
    ("log", Builtin::Maths(Maths::Log)),
    ("log10", Builtin::Maths(Maths::Log10)),
    ("sin", Builtin::Maths(Maths::Sin)),
    ("cos", Builtin::Maths(Maths::Cos)),
    ("tan", Builtin::Maths(Maths::Tan)),
    ("tanh", Builtin::Maths(Maths::Tanh)),
    ("atan", Builtin::Maths(Maths::Atan)),
    ("erf", Builtin::Maths(Maths::Erf)),
    ("pow", Builtin::Maths(Maths::Pow)),
    ("atan2", Builtin::Maths(Maths::Atan2)),
    ("asin", Builtin::Maths(Maths::Asin)),
    ("acos", Builtin::Maths(Maths::Acos)),
    ("sinh", Builtin::Maths(Maths::Sinh)),
    ("cosh", Builtin::Maths(Maths::Cosh)),
    ("log2", Builtin::Maths(Maths::Log2)),
    ("log1p", Builtin::Maths(Maths::Log1p)),
    ("expm1", Builtin::Maths(Maths::Expm1)),
    ("exp2", Builtin::Maths(Maths::Exp2)),
    ("erfc", Builtin::Maths(Maths::Erfc)),
    ("lgamma", Builtin::Maths(Maths::Lgamma)),
    ("hypot", Builtin::Maths(Maths::Hypot)),
    ("copysign", Builtin::Maths(Maths::CopySign)),
    ("fma", Builtin::Maths(Maths::Fma)),
    ("fmod", Builtin::Fmod),
    ("abs", Builtin::Abs),
    ("min", Builtin::Extremum(BinaryOp::Min)),
    ("max", Builtin::Extremum(BinaryOp::Max)),
    ("isnan", Builtin::IsNan),
    ("isinf", Builtin::IsInf),
    ("Cast2Int8", Builtin::Cast(Element::Int8)),
    ("Cast2Int16", Builtin::Cast(Element::Int16)),
    ("Cast2Int", Builtin::Cast(Element::Int)),
    ("Cast2Long", Builtin::Cast(Element::Long)),
    ("Cast2UInt8", Builtin::Cast(Element::UInt8)),
    ("Cast2UInt16", Builtin::Cast(Element::UInt16)),
    ("Cast2UInt32", Builtin::Cast(Element::UInt32)),
    ("Cast2UInt64", Builtin::Cast(Element::UInt64)),
    ("Cast2Float", Builtin::Cast(Element::Float)),
    ("Cast2Double", Builtin::Cast(Element::Double)),
    ("Cast2String", Builtin::Cast(Element::String)),
    ("rand", Builtin::Rand),
    ("get_time", Builtin::Service(Service::Microseconds, None, Element::Long)),
    ("get_time_nano", Builtin::Service(Service::Nanoseconds, None, Element::Long)),
    ("get_maxRusage", Builtin::Service(Service::PeakMemory, None, Element::Long)),
    ("arg_count", Builtin::Service(Service::ArgumentCount, None, Element::Int)),
    ("arg", Builtin::Service(Service::Argument, Some(Element::Long), Element::String)),
    ("exit", Builtin::Exit),
    ("assert", Builtin::Assert),
];

pub fn names<'a>() -> impl Iterator<Item = &'a str> {
    BUILTINS.iter().map(|(name, _)| *name)
}

pub fn exists(name: &str) -> bool {
    named(name).is_some()
}

fn named(name: &str) -> Option<Builtin> {
    BUILTINS.iter().find(|(own, _)| *own == name).map(|&(_, builtin)| builtin)
}

impl Builtin {
    fn arity(self) -> std::ops::RangeInclusive<usize> {
        match self {
            Self::InitList | Self::Assert => 1..=2,
            Self::Rand => 0..=1,
            Self::Service(_, None, _) => 0..=0,
            Self::Maths(function) => function.arity()..=function.arity(),
            Self::Fmod | Self::Extremum(_) => 2..=2,
            _ => 1..=1,
        }
    }

    /// The type that the arguments are converted to.
    fn parameter_type(self, given: &[Expr]) -> Element {
        let number = |element| if element == Element::String { Element::Double } else { element };
        match self {
            Self::Abs => number(promoted(given[0].ty)),
            Self::Extremum(_) => number(shared_type(given[0].ty, given[1].ty)),
            Self::Cast(_) => given[0].ty,
            Self::Rand => Element::Long,
            Self::Service(_, parameter, _) => parameter.unwrap_or(Element::Long),
            _ if given.iter().all(|argument| argument.ty == Element::Float) => Element::Float,
            _ => Element::Double,
        }
    }
}

impl<'a> Checker<'a> {
    pub fn serve(&mut self, service: Service, arguments: Vec<Expr>, element: Element, span: Span) -> Expr {
        let result = self.program.data.scalar("t", element, span);
        let arguments = arguments.into_iter().map(Argument::Scalar).collect();
        self.emit(StmtKind::Call(Call { result: Some(result), callee: Callee::Service(service), arguments }), span);
        self.program.data.load(result, span)
    }

    pub fn builtin(
        &mut self,
        name: &ast::Name,
        sources: &'a [ast::Expr],
        span: Span,
        wanted: Option<Type>,
    ) -> Option<Value> {
        let builtin = named(&name.text)?;
        self.expect_count(&name.text, builtin.arity(), sources.len(), span)?;
        if let Builtin::InitList = builtin {
            return self.init_list(sources, wanted, span);
        }
        let given = self.givens(sources.iter().map(|source| (source, None)))?;
        self.builtin_of(name, given, span)
    }

    pub fn builtin_of(&mut self, name: &ast::Name, mut given: Vec<Given>, span: Span) -> Option<Value> {
        let (builtin, spans) = (named(&name.text)?, Vec::from_iter(given.iter().map(|own| own.span)));
        self.expect_count(&name.text, builtin.arity(), given.len(), span)?;
        match builtin {
            Builtin::InitList => return self.mismatch(span, "a function of scalars", "`init_List`"),
            Builtin::Assert => return self.assert_call(given, span),
            Builtin::Exit => {
                return self.scalar_as(given.remove(0), Element::Int).and_then(|status| self.exit(status, span));
            }
            _ => {}
        }
        self.on_numbers(given, span, |checker, numbers| {
            if numbers.iter().all(|own| own.im.is_none()) {
                let reals = numbers.into_iter().map(|own| own.re).collect();
                return checker.apply_builtin(builtin, reals, &spans, span).map(Number::from);
            }
            let version = format!("_complex_{}", name.text);
            if !library::has_function(&version) {
                let error = Diagnostic::error(
                    Code::BadOperand,
                    span,
                    format!("`{}` does not work on complex numbers", name.text),
                );
                return checker.error(error.hint("`real`, `imag` and `abs` give reals"));
            }
            let ty = numbers.iter().map(Number::ty).reduce(complex::shared_type)?;
            let given = numbers.into_iter().map(|own| Value::from(own.cast(ty)).at(span)).collect();
            checker.call_library(&version, given, span)?.as_number()
        })
    }

    fn apply_builtin(&mut self, builtin: Builtin, given: Vec<Expr>, spans: &[Span], span: Span) -> Option<Expr> {
        match (builtin, &given[..]) {
            (Builtin::Extremum(op), [left, right]) if self.mixes_signs(left, right) => {
                return Some(extremum_by_value(op, left.clone(), right.clone()));
            }
            (Builtin::Cast(to), _) => self.check_widening(spans[0], to)?,
            // Any bits will do for a seed.
            (Builtin::Rand, [_]) => drop(self.frame.losses.remove(&spans[0])),
            _ => {}
        }
        let element = builtin.parameter_type(&given);
        let convert = |(argument, &span): (Expr, &Span)| self.convert(argument, element, span);
        let mut arguments = given.into_iter().zip(spans).map(convert).collect::<Option<Vec<_>>>()?;
        let mut next = || arguments.remove(0);
        // Folding may leave just a check, which keeps its own place.
        let whole_call = |it: Expr| if matches!(it.kind, ExprKind::Check(..)) { it } else { Expr { span, ..it } };
        Some(match builtin {
            Builtin::Real(op) => whole_call(next().unary(op)),
            Builtin::Abs => whole_call(next().unary(UnaryOp::Abs)),
            Builtin::Maths(function) => Expr::maths(function, arguments, span),
            Builtin::Fmod => whole_call(next().binary(BinaryOp::Rem, next())),
            // PPL takes the second value unless the first is beyond it, and so if either is NaN.
            Builtin::Extremum(op) if element.is_real() && self.is_tolerant() => {
                let [first, second] =
                    [next(), next()].map(|own| if own.as_variable().is_some() { own } else { self.bind(own) });
                let beyond = if op == BinaryOp::Min { BinaryOp::Lt } else { BinaryOp::Gt };
                whole_call(first.clone().binary(beyond, second.clone()).select(first, second))
            }
            Builtin::Extremum(op) => whole_call(next().binary(op, next())),
            Builtin::IsNan => {
                let value = self.bind(next());
                value.clone().binary(BinaryOp::Ne, value)
            }
            Builtin::IsInf => {
                let infinity = Expr::constant(element, value::from_real(element, f64::INFINITY), span);
                next().unary(UnaryOp::Abs).binary(BinaryOp::Eq, infinity)
            }
            Builtin::Cast(to) if to == element => next(),
            Builtin::Cast(to @ Element::String) => self.serve(Service::ToString, arguments, to, span),
            Builtin::Cast(to) if element == Element::String => self.serve(Service::Parse, arguments, to, span),
            Builtin::Cast(to) => whole_call(next().cast(to)),
            Builtin::Rand => self.random(arguments.pop(), span),
            Builtin::Service(service, _, result) => self.serve(service, arguments, result, span),
            Builtin::InitList | Builtin::Exit | Builtin::Assert => unreachable!("these give no scalar"),
        })
    }

    fn exit(&mut self, status: Expr, span: Span) -> Option<Value> {
        let kind = self.frame.kind();
        if kind.iterates() {
            let error = Diagnostic::error(Code::NotInPattern, span, format!("a {} cannot call `exit`", kind.keyword()));
            return self.error(error.hint("record the failure in the result, and exit after the call"));
        }
        let arguments = vec![Argument::Scalar(status)];
        self.emit(StmtKind::Call(Call { result: None, callee: Callee::Service(Service::Exit), arguments }), span);
        Some(Value::Void)
    }

    fn random(&mut self, seed: Option<Expr>, span: Span) -> Expr {
        let (data, out) = (&mut self.program.data, &mut self.frame.out);
        let bits = match seed {
            Some(seed) => hidden::scramble(hidden::advance(seed.cast(Element::UInt64)), data, out),
            None => {
                let stream = self.instances.random_streams.entry(self.frame.owner);
                hidden::draw(*stream.or_insert_with(|| hidden::new_stream(data, span)), span, data, out)
            }
        };
        let unwanted = bits.like(33);
        bits.binary(BinaryOp::Shr, unwanted).cast(Element::Int)
    }
}
