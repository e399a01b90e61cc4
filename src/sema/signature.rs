//! The types in a function's header, and the element types that its generic names stand for.

use super::*;
use crate::syntax::ast::FunctionKind as Kind;

pub type Generics = HashMap<String, Type>;

#[derive(Clone, Default)]
pub struct Signature {
    pub generics: Generics,
    pub parameters: Vec<Type>,
    pub results: Vec<Type>,
    /// In an instance, the result that it returns rather than stores.
    pub returned: Option<usize>,
}

impl Signature {
    /// Whether a function of the APT can give its results as they are: none, one array or one real scalar.
    pub fn has_plain_result(&self) -> bool {
        self.results.len() < 2 && self.results.iter().all(|only| only.rank > 0 || !only.is_complex)
    }
}

pub fn is_void(ty: &ast::Type) -> bool {
    ty.rank == 0 && ty.element.text.eq_ignore_ascii_case("Void")
}

/// The type, if it is neither generic nor misspelt.
pub fn plain_type(ty: &ast::Type) -> Option<Type> {
    let complex = words::COMPLEX.iter().find(|(name, _)| *name == ty.element.text).map(|&(_, element)| element);
    let element = complex.or_else(|| words::element_named(&ty.element.text))?;
    Some(Type { element, rank: ty.rank, is_complex: complex.is_some() })
}

/// What is wrong with a result for this kind of function, and a hint.
fn complaint(function: &ast::Function, ty: Type, is_named: bool) -> Option<(String, &'static str)> {
    let (kind, keyword) = (function.kind, function.kind.keyword());
    Some(match (kind, is_named) {
        (Kind::Seq, false) => return None,
        (Kind::Seq, true) => ("a `seq` function does not name its result".to_owned(), "use `return`"),
        (_, false) => (format!("a {keyword} must name its result"), "put a name after the result type"),
        _ if function.start.is_some() && kind != Kind::Scan => {
            ("only a scan has a start in its header".to_owned(), "assign the value to the target before the call")
        }
        (Kind::Reduction | Kind::Recursion, _) if ty.rank > 0 => {
            (format!("the result of a {keyword} is a scalar"), "a map fills an array, and `seq` can return one")
        }
        (Kind::Map | Kind::Scan | Kind::Stencil | Kind::Dp, _) if ty.rank == 0 => {
            (format!("the result of a {keyword} is an array"), "a reduction gives a scalar")
        }
        (Kind::Scan, _) if ty.rank > 1 => {
            ("the result of a scan has one dimension".to_owned(), "call it on each row from a map")
        }
        (Kind::Scan, _) if ty.is_complex || !function.more_results.is_empty() => {
            ("a scan has one real running value".to_owned(), "`accumulate(f, (0, 1), (a, b))` takes any values")
        }
        (Kind::Recursion, _) if ty.is_complex || !function.more_results.is_empty() => {
            ("a recursion has one real result".to_owned(), "a `seq` function may call itself too")
        }
        (Kind::Dp, _) if !function.more_results.is_empty() => {
            ("a dp has one result".to_owned(), "call a stencil with several results in a loop")
        }
        _ => return None,
    })
}

impl Checker<'_> {
    pub fn resolve_type(&mut self, ty: &ast::Type) -> Option<Type> {
        self.limit_rank(ty.rank, ty.span)?;
        let known = self.frame.generics.get(&ty.element.text).copied().or_else(|| plain_type(ty));
        Some(Type { rank: ty.rank, ..known.or_else(|| self.unknown_type(&ty.element).map(Type::scalar))? })
    }

    pub fn signature(&mut self, function: &ast::Function, generics: Generics) -> Option<Signature> {
        let outer = std::mem::replace(&mut self.frame.generics, generics);
        let parameters: Vec<_> = function.parameters.iter().map(|(ty, _)| self.resolve_type(ty)).collect();
        let first = &function.result_type;
        if is_void(first) && first.element.text != "Void" {
            self.unknown_type(&first.element);
        }
        let has_none = is_void(first) && function.kind == Kind::Seq && function.more_results.is_empty();
        let results: Vec<_> = function.results().filter(|_| !has_none).map(|(ty, _)| self.resolve_type(ty)).collect();
        let generics = std::mem::replace(&mut self.frame.generics, outer);
        let [parameters, results] = [parameters, results].map(|types| types.into_iter().collect::<Option<Vec<_>>>());
        let signature = Signature { generics, parameters: parameters?, results: results?, returned: None };
        self.check_header(function, &signature).map(|()| signature)
    }

    fn check_header(&mut self, function: &ast::Function, signature: &Signature) -> Option<()> {
        let bad = |span, message: &str, hint: &str| Diagnostic::error(Code::BadSignature, span, message).hint(hint);
        for (ty, name) in function.parameters.iter().filter(|(ty, _)| ty.is_inout) {
            if ty.rank == 0 {
                let hint = "return the new value, as one of several results if need be";
                return self.error(bad(ty.span.to(name.span), "only an array can be `inout`", hint));
            }
            if function.kind != Kind::Seq {
                let hint = "make the array a result; it starts with the target's cells";
                return self.error(bad(ty.span.to(name.span), "only a `seq` function has `inout` parameters", hint));
            }
        }
        for (position, (written, name)) in function.results().enumerate() {
            let ty = signature.results.get(position).copied().unwrap_or(Type::scalar(Element::Int));
            let is_stepped = function.kind != Kind::Dp || signature.parameters.first() == Some(&ty);
            let unlike = || {
                let message = "the first parameter of a dp must have the type of its result".to_owned();
                (!is_stepped).then_some((message, "each step reads the result of the step before through it"))
            };
            if let Some((message, hint)) = complaint(function, ty, name.is_some()).or_else(unlike) {
                return self.error(bad(name.map_or(written.span, |name| written.span.to(name.span)), &message, hint));
            }
        }
        Some(())
    }

    /// An array decides a generic type. Otherwise it is the type that the scalars share.
    pub fn infer_generics(&mut self, function: &ast::Function, given: &[Given]) -> Option<Generics> {
        let mut generics = Generics::new();
        for name in &function.generics {
            let uses = function.operands().zip(given).filter(|((ty, _), _)| ty.element.text == name.text);
            let typed =
                uses.filter_map(|((ty, _), own)| Some((ty.rank > 0, own, self.type_of_value(&own.value)?.cell())));
            let mut typed: Vec<_> = typed.collect();
            typed.sort_by_key(|&(is_array, own, _)| (!is_array, own.is_bare));
            let join = |(is_array, first, so_far): (bool, _, Type), (_, own, ty): (bool, &Given, Type)| {
                let adapts = own.takes_type(so_far.element) && !matches!(first, &Given { is_bare: true, .. });
                let ty = if adapts { Type { element: so_far.element, ..ty } } else { ty };
                (is_array, first, if is_array { so_far } else { complex::shared_type(so_far, ty) })
            };
            let Some((.., ty)) = typed.into_iter().reduce(join) else {
                return self.undecided_generic(name);
            };
            generics.insert(name.text.clone(), ty);
        }
        Some(generics)
    }

    pub fn undecided_generic<T>(&mut self, name: &ast::Name) -> Option<T> {
        let error =
            Diagnostic::error(Code::BadSignature, name.span, format!("no argument says what `{}` is", name.text));
        self.error(error.hint(format!("use it in the type of a parameter: `{}[n] x`", name.text)))
    }
}
