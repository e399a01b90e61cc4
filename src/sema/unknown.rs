//! Messages about names that stand for nothing, with what was probably meant.

use super::*;
use crate::diagnostic::{did_you_mean, nearest};

/// For a type that is used as in a cast of C.
fn conversion_hint(name: &str) -> Option<String> {
    let known = words::intended_element(name).filter(|element| element.to_string().eq_ignore_ascii_case(name));
    let cast = format!("Cast2{}", known?);
    builtin::exists(&cast).then(|| format!("convert a value with `{cast}(x)`"))
}

impl Checker<'_> {
    /// Gives the type that was meant, if that is clear, so that checking can go on with it.
    pub fn unknown_type(&mut self, name: &ast::Name) -> Option<Element> {
        let intended = words::intended_element(&name.text);
        let hint = match intended {
            Some(element) => did_you_mean(&element.to_string()),
            None if name.text == "void" => did_you_mean("Void"),
            None if name.text == "Void" => "`Void` is only the result of a `seq` function".to_owned(),
            None => "the usual types are `Int`, `Long`, `Float`, `Double`, `Bool` and `String`".to_owned(),
        };
        let error = Diagnostic::error(Code::UnknownType, name.span, format!("`{}` is not a type", name.text));
        self.error::<()>(error.hint(hint));
        intended
    }

    pub fn unknown_variable<T>(&mut self, name: &str, span: Span) -> Option<T> {
        let is_first_use = self.frame.unknown.insert(name.to_owned());
        if !is_first_use || self.broken.contains(name) || self.diagnostics.has_error(Code::UnknownVariable, span) {
            return None;
        }
        let indices = self.frame.indices.iter().map(|(index, _)| index.as_str());
        let (names, offset) = (self.names_of(span.file), span.range().start);
        let locals = names.symbols.iter().filter(|symbol| symbol.is_local_at(offset)).map(|symbol| &*symbol.name);
        let variables = locals.chain(self.globals.keys().copied());
        let ended = names.latest(name, offset).map(|id| Span::new(span.file, names.symbols[id].name_range.clone()));
        let ended = ended.filter(|declared| self.frame.bindings.contains_key(declared));
        let near = nearest(
            name,
            variables
                .chain(indices)
                .chain(library::CONSTANTS.map(|(name, _)| name))
                .chain(["newaxis", "true", "false", "return", "break", "continue"]),
        );
        let hint = match (ended, near) {
            (Some(_), _) => "declare it before the block, to use it afterwards".to_owned(),
            _ if name == "None" => did_you_mean("newaxis"),
            _ if self.frame.in_sizes => {
                format!(
                    "a size is bound where it first stands alone in a parameter's type, as in `Double[{name}] a`; elsewhere `_` is any extent"
                )
            }
            _ if self.functions.contains_key(name) => format!("`{name}` is a function; call it"),
            (_, Some(near)) => did_you_mean(near),
            _ => conversion_hint(name).unwrap_or_else(|| format!("declare it first, as in `var {name} = 0`")),
        };
        let mut error = Diagnostic::error(Code::UnknownVariable, span, format!("there is no variable `{name}` here"));
        if let Some(declared) = ended {
            error = error.related(declared, "this one ended with its block");
        }
        self.error(error.label("not declared").hint(hint))
    }

    pub fn unknown_function<T>(&mut self, name: &ast::Name) -> Option<T> {
        if self.exhausted || self.diagnostics.has_error(Code::UnknownFunction, name.span) {
            return None;
        }
        let text = name.text.as_str();
        let is_array = matches!(self.find(text, name.span), Some((scope::Binding::Variable(variable), _)) if variable.declared_rank > 0);
        let hint = match text {
            _ if is_array => Some(format!("a subscript has square brackets: `{text}[i]`")),
            "len" | "length" | "size" => Some("the length of an array `a` is `#a`".to_owned()),
            "where" => Some("`condition ? a : b` chooses cell by cell".to_owned()),
            "maximum" | "minimum" => Some(did_you_mean(&text[..3])),
            "matmul" => Some("a product of matrices is `a @ b`".to_owned()),
            "power" | "square" => Some("a power is `x ** y`".to_owned()),
            "range" => Some("a range is `0:n`, and `arange(n)` is an array".to_owned()),
            _ if library::has_function(text) => Some("the standard library is there in `.apt` programs".to_owned()),
            _ => conversion_hint(text).or_else(|| {
                let predefined = builtin::names().chain(library::names().filter(|_| !self.is_tolerant()));
                let function = nearest(text, self.functions.keys().copied().chain(predefined));
                function.or(words::intended_keyword(text, words::STATEMENT_KEYWORDS)).map(did_you_mean)
            }),
        };
        let error = Diagnostic::error(Code::UnknownFunction, name.span, format!("there is no function `{text}`"));
        self.error(Diagnostic { hint, ..error.label("not defined") })
    }
}
