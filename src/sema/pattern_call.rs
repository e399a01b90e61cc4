//! Calls of patterns: into a target, or as a value.

use super::arrays::Reference;
use super::passing::{Form, Passed, base_of};
use super::signature::Signature;
use super::sizes::Header;
use super::*;
use crate::diagnostic::count;
use crate::syntax::ast::{ExprKind as Syntax, FunctionKind as Kind};

/// What stands between `<<<` and `>>>`.
#[derive(Default)]
pub struct Extras {
    pub steps: Option<Expr>,
    pub hints: Vec<Vec<i64>>,
}

/// A pattern with its arguments, which fit its header.
struct Prepared<'a> {
    function: &'a ast::Function,
    signature: Signature,
    header: Header,
    given: Vec<Given>,
    span: Span,
}

impl<'a> Checker<'a> {
    pub fn needs_target<T>(&mut self, function: &ast::Function, has_extras: bool, span: Span) -> Option<T> {
        let (name, keyword) = (&function.name.text, function.kind.keyword());
        let form = format!("`target = {name}<<<{}>>>(..)`", if function.kind == Kind::Dp { "steps" } else { "" });
        let (message, hint) = match has_extras {
            true => (
                format!("a call of the {keyword} `{name}` must be a statement of the form {form}"),
                "with `<<<>>>` a pattern writes into a target that was declared before".to_owned(),
            ),
            false => (format!("`{name}` is a {keyword}, and is called with `<<<>>>`"), format!("write {form}")),
        };
        self.error(Diagnostic::error(Code::WrongCallForm, span, message).hint(hint))
    }

    /// `target = name<<<extras>>>(sources)`
    pub fn pattern_call(
        &mut self,
        target: &'a ast::Expr,
        name: &ast::Name,
        extras: &'a [ast::Expr],
        sources: &'a [ast::Expr],
        span: Span,
    ) -> Option<()> {
        let targets: Vec<_> = target.members().iter().map(|own| self.pattern_target(own)).collect();
        let function = self.function_named(name, sources)?;
        if function.kind == Kind::Seq {
            return self.not_a_pattern(name);
        }
        let extras = self.extras(function, name, extras)?;
        let given = self.arguments(function, sources, span)?;
        if targets.len() != function.results().count() {
            let message = format!("`{}` gives {}", name.text, count(function.results().count(), "result"));
            let error =
                Diagnostic::error(Code::ResultCount, target.span, message).label(count(targets.len(), "target"));
            return self.error(error.related(function.result_type.span, "its results start here"));
        }
        self.run_pattern(function, given, targets.into_iter().collect::<Option<_>>()?, extras, span)
    }

    /// A scalar is a view without axes.
    fn pattern_target(&mut self, target: &'a ast::Expr) -> Option<Given> {
        let value = match self.target(target)? {
            Reference::Place(place) => match (self.type_of(&place).rank, self.pin(place)) {
                (0, place) => Value::View(self.view_of(place, false, target.span)),
                (_, place) => Value::Array { place, fresh: false },
            },
            Reference::View(view) => Value::View(view),
            Reference::Other(_) => return None,
        };
        Some(value.at(target.span))
    }

    pub fn run_pattern(
        &mut self,
        function: &'a ast::Function,
        given: Vec<Given>,
        targets: Vec<Given>,
        extras: Extras,
        span: Span,
    ) -> Option<()> {
        let generics = self.infer_generics(function, &[&given[..], &targets].concat())?;
        let signature = self.signature(function, generics)?;
        let typed = targets.into_iter().zip(&signature.results).zip(function.results());
        let targets: Vec<_> = typed
            .map(|((own, &ty), (declared, _))| self.fit_pattern_target(function, own, ty, declared))
            .collect::<Option<_>>()?;
        if function.kind == Kind::Recursion {
            let (value, at) = (self.call_function(function, given, span)?, targets[0].span);
            let target = self.as_view(targets.into_iter().next()?)?;
            return self.store((target, at), None, value.at(span), span);
        }
        let (given, header) = self.match_arguments(function, &signature, given)?;
        self.launch(Prepared { function, signature, header, given, span }, targets, extras)
    }

    fn fit_pattern_target(
        &mut self,
        function: &ast::Function,
        target: Given,
        expected: Type,
        declared: &ast::Type,
    ) -> Option<Given> {
        let (found, span) = (self.type_of_value(&target.value)?, target.span);
        let row = if let Value::Array { place, .. } = &target.value {
            Some(place).filter(|own| own.whole().is_none())
        } else {
            None
        };
        let misfits = match expected.rank {
            0 => found.rank > 0 && row.is_none() || expected.is_complex != found.is_complex,
            _ => found.rank == 0 || function.kind == Kind::Scan && found.rank > 1,
        };
        if misfits {
            let message = format!("`{}` gives {expected}, but the target is {found}", function.name.text);
            let error = Diagnostic::error(Code::TypeMismatch, span, message).label(format!("this is {found}"));
            return self.error(error.related(declared.span, "the result type"));
        }
        if expected.rank > 0 {
            match &target.value {
                Value::Array { .. } if !expected.is_complex => self.expect_type(
                    found,
                    expected,
                    span,
                    declared.span,
                    "the function works on the array's own type",
                )?,
                _ if found != expected => {
                    return self.error(array::type_difference(found, expected, span, declared.span));
                }
                _ => {}
            }
            return Some(target);
        }
        if function.kind == Kind::Reduction {
            self.check_accumulator(found.cell(), expected, span, declared.span)?;
        }
        let Some(row) = row.cloned() else { return Some(target) };
        let place = self.first_element(row, span)?;
        let place = self.pin(place);
        Some(Value::View(self.view_of(place, false, span)).at(span))
    }

    /// A reduction runs in the type of its target, which must not lose the fraction of a real result.
    fn check_accumulator(&mut self, target: Type, declared: Type, span: Span, declared_at: Span) -> Option<()> {
        self.convert(Expr::constant(target.element, 0, span), declared.element, span)?;
        if declared.element.is_real() && !target.element.is_real() {
            let message = format!("the target is {target}, but the reduction gives {declared}");
            let error = Diagnostic::error(Code::ElementMismatch, span, message).related(declared_at, "declared here");
            self.quirk(error.hint("reduce into a real and convert afterwards"), "every step is truncated")?;
        }
        Some(())
    }

    /// `name(sources)`, into zeros of the declared shapes or from the neutral values.
    pub fn pattern_value(
        &mut self,
        function: &'a ast::Function,
        sources: &'a [ast::Expr],
        span: Span,
    ) -> Option<Value> {
        if self.is_tolerant() && function.result_type.sizes.is_empty() {
            return self.needs_target(function, false, span);
        }
        let given = self.arguments(function, sources, span)?;
        let generics = self.infer_generics(function, &given)?;
        let signature = self.signature(function, generics)?;
        let (given, mut header) = self.match_arguments(function, &signature, given)?;
        let mut targets = Vec::new();
        for ((declared, name), &ty) in function.results().zip(&signature.results) {
            let name = name?;
            targets.push(if ty.rank == 0 {
                let start = self.neutral_start(function, name, ty, span)?;
                self.new_variable(&name.text, start)
            } else {
                let sizes = self.in_header(&mut header, |checker| checker.result_sizes(declared))?;
                let Some(sizes) = sizes.into_iter().collect::<Option<Vec<_>>>().filter(|all| !all.is_empty()) else {
                    return self.lacks_shape(function, declared, span);
                };
                let extents =
                    sizes.into_iter().map(|size| self.checked_extent(Expr { span, ..size })).collect::<Option<_>>()?;
                self.new_view(TEMPORARY, ty, extents, Some(Expr::constant(ty.element, 0, span)), span)
            });
        }
        let as_given = targets.iter().map(|target| Value::View(target.clone()).at(span)).collect();
        self.launch(Prepared { function, signature, header, given, span }, as_given, Extras::default())?;
        Some(Value::of_members(targets.into_iter().map(|target| self.finish_view(target)).collect()))
    }

    fn lacks_shape<T>(&mut self, function: &ast::Function, declared: &ast::Type, span: Span) -> Option<T> {
        let (name, element) = (&function.name.text, &declared.element.text);
        let hint = format!(
            "give the result sizes that the parameters bind, as in `{element}[n]`, or write `target = {name}<<<>>>(..)`"
        );
        let error = Diagnostic::error(Code::WrongCallForm, span, format!("nothing says which shape `{name}` gives"));
        self.error(error.related(declared.span, "the result type").hint(hint))
    }

    fn launch(
        &mut self,
        Prepared { function, signature, mut header, given, span }: Prepared<'a>,
        targets: Vec<Given>,
        extras: Extras,
    ) -> Option<()> {
        for (operand, target) in
            function.operands().skip(given.len()).zip(&targets).filter(|((ty, _), _)| !ty.sizes.is_empty())
        {
            self.match_operand(&mut header, operand, target)?;
        }
        let bases: Vec<_> = targets.iter().map(|target| base_of(&target.value)).collect();
        if let Some(twice) =
            (1..bases.len()).find(|&at| function.kind != Kind::Reduction && bases[..at].contains(&bases[at]))
        {
            let error = Diagnostic::error(Code::Overlap, targets[twice].span, "two targets lie in one array");
            return self.error(error.hint("take the results into variables of their own, and assign those"));
        }
        let (mut passed, mut stepped) = (Passed::default(), None);
        for (position, mut own) in given.into_iter().enumerate() {
            let is_stepped = function.kind == Kind::Dp && position == 0;
            let aliased = base_of(&own.value).and_then(|base| bases.iter().position(|&other| other == Some(base)));
            let is_slice = matches!(&own.value, Value::View(view) if self.as_place(view).is_none());
            // A later pass copies an argument that lies in the first target, but that would be all of its array.
            if is_slice && (is_stepped || aliased.is_some()) || aliased > Some(0) {
                let (at, view) = (own.span, self.as_view(own)?);
                own = Value::View(self.materialise(view, TEMPORARY, at)).at(at);
            }
            stepped = stepped.or(is_stepped.then_some((self.type_of_value(&own.value), own.span)));
            let argument = self.pass(&mut passed, own, false, false)?;
            passed.arguments.push(argument);
        }
        let (mut target, mut copied_back) = (None, Vec::new());
        if function.kind == Kind::Reduction && !signature.has_plain_result() {
            passed.forms.push(Form::whole(Type::scalar(Element::Int), &[]));
            target = Some(
                self.program.data.variable("unused", Expr::constant(Element::Int, 0, span), &mut self.frame.out).into(),
            );
        }
        let (first_type, first_span) = (self.type_of_value(&targets[0].value), targets[0].span);
        for own in targets {
            let own = self.writable_target(function.kind, own, target.is_none(), &mut copied_back)?;
            match (&own.value, &target) {
                (_, Some(_)) => self.pass_output(&mut passed, own)?,
                (Value::View(scalar), None) if scalar.rank() == 0 => {
                    passed.forms.push(Form::whole(scalar.ty(), &[]));
                    target = scalar.places().pop().cloned();
                }
                _ => target = self.pass(&mut passed, own, false, false)?.into_place(),
            }
        }
        let target = target?;
        if let (Some((found, at)), Some(Argument::Array(stepped))) = (stepped, passed.arguments.first()) {
            if found != first_type {
                return self.mismatch(at, format!("{} like the target", first_type?), &found?.to_string());
            }
            self.expect_shape((stepped, at), (&target, first_span))?;
        }
        let function = self.instantiate(function, signature, passed.forms, span)?;
        if self.frame.unreachable {
            self.instances.ruled_out.insert((self.frame.owner, span));
        }
        let domain = extras.steps.into_iter().map(|steps| [Expr::long(0, span), steps]).collect();
        let arguments = [passed.arguments, passed.extras].concat();
        let call = ParallelCall { function, target, arguments, domain, hints: extras.hints };
        self.emit(StmtKind::ParallelCall(Box::new(call)), span);
        copied_back.into_iter().try_for_each(|(to, from): (View, Given)| self.store((to, from.span), None, from, span))
    }

    /// The target, or a copy in its stead if the pattern cannot write it where it is.
    fn writable_target(
        &mut self,
        kind: Kind,
        target: Given,
        is_first: bool,
        copied_back: &mut Vec<(View, Given)>,
    ) -> Option<Given> {
        let (Value::View(view), span) = (&target.value, target.span) else { return Some(target) };
        let is_direct = match view.rank() {
            0 => is_first,
            _ => matches!(kind, Kind::Map | Kind::Stencil) || self.as_place(view).is_some(),
        };
        if is_direct && view.storage == Storage::Strided {
            return Some(target);
        }
        let old = self.renewed(view, span)?;
        let copy = match view.rank() {
            0 if is_first => {
                let start = self.cell_at(old, Vec::new());
                self.new_variable("reduced", start)
            }
            0 => {
                let (cell, start) = (self.new_cell("reduced", view.ty(), span), self.cell_at(old, Vec::new()));
                self.update(&cell, start, false, span);
                cell
            }
            _ => self.materialise(old, TEMPORARY, span),
        };
        copied_back.push((view.clone(), Value::View(copy.clone()).at(span)));
        Some(Value::View(copy).at(span))
    }

    /// The step count of a dp, and the placement hints.
    fn extras(&mut self, function: &ast::Function, name: &ast::Name, mut extras: &'a [ast::Expr]) -> Option<Extras> {
        let mut steps = None;
        if function.kind == Kind::Dp {
            let Some(count) = extras.split_off_first().filter(|count| !matches!(count.kind, Syntax::List(_))) else {
                let error = Diagnostic::error(Code::BadExtras, name.span, "a dp needs its number of time steps");
                return self.error(error.hint(format!("write `{}<<<steps>>>(..)`", name.text)));
            };
            let count = self.integer(count, "the number of time steps")?;
            steps = Some(self.bind(count.cast(Element::Long)));
        }
        let hint = |extra: &ast::Expr| {
            let items = if let Syntax::List(items) = &extra.kind { items } else { std::slice::from_ref(extra) };
            let literal = |item: &ast::Expr| match item.kind {
                Syntax::Integer(_, value) => Some(value as i64),
                _ => None,
            };
            items.iter().map(literal).collect::<Option<_>>().or_else(|| {
                let error =
                    Diagnostic::error(Code::BadExtras, extra.span, "a placement hint is a list of integer literals");
                self.error(error.hint("only a dp takes a value here; other values go between the parentheses"))
            })
        };
        Some(Extras { steps, hints: extras.iter().map(hint).collect::<Option<_>>()? })
    }
}
