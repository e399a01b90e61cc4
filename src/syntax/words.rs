//! The keywords and type names, and what an author probably meant by a word that is neither.

use std::sync::LazyLock;

use aptc_runtime::element::Element;

use crate::diagnostic::nearest;

pub const DECLARATION_KEYWORDS: &[&str] =
    &["var", "const", "include", "export", "seq", "map", "reduction", "scan", "stencil", "dp", "recursion"];
pub const STATEMENT_KEYWORDS: &[&str] =
    &["var", "const", "if", "else", "for", "while", "break", "continue", "return", "print", "write", "read"];
pub const EXPRESSION_KEYWORDS: &[&str] = &["in", "and", "or", "not", "mod", "true", "false"];

static ELEMENTS: LazyLock<Vec<(String, Element)>> = LazyLock::new(|| {
    let aliases = [("Int32".to_owned(), Element::Int), ("Int64".to_owned(), Element::Long)];
    Element::ALL.into_iter().map(|element| (element.to_string(), element)).chain(aliases).collect()
});

pub fn is_keyword(word: &str) -> bool {
    !matches!(word, "scan" | "export")
        && [DECLARATION_KEYWORDS, STATEMENT_KEYWORDS, EXPRESSION_KEYWORDS].iter().any(|some| some.contains(&word))
}

/// The complex types, each with the type of its parts.
pub const COMPLEX: [(&str, Element); 2] = [("Complex", Element::Double), ("ComplexFloat", Element::Float)];

pub fn element_names<'a>() -> impl Iterator<Item = &'a str> {
    ELEMENTS.iter().map(|(name, _)| name.as_str()).chain(COMPLEX.map(|(name, _)| name))
}

pub fn is_type_name(name: &str) -> bool {
    element_names().any(|own| own == name)
}

pub fn element_named(name: &str) -> Option<Element> {
    ELEMENTS.iter().find(|(own, _)| own == name).map(|&(_, element)| element)
}

/// The type that `name` is, misspells, or stands for in another language.
pub fn intended_element(name: &str) -> Option<Element> {
    element_named(name).or_else(|| match name.to_ascii_lowercase().as_str() {
        "integer" | "i32" => Some(Element::Int),
        "size_t" | "usize" | "i64" => Some(Element::Long),
        "f32" | "float32" => Some(Element::Float),
        "real" | "f64" | "float64" => Some(Element::Double),
        "str" => Some(Element::String),
        _ => element_named(nearest(name, element_names())?),
    })
}

/// The one of `keywords` that `word` misspells, or what stands for it here if it is from another language.
pub fn intended_keyword(word: &str, keywords: &[&'static str]) -> Option<&'static str> {
    let (keyword, spelling) = match word {
        "elif" | "elsif" | "elseif" => ("else", "else if"),
        "let" | "auto" | "val" => ("var", "var"),
        "fn" | "def" | "func" | "fun" | "function" | "void" | "Void" => ("seq", "seq"),
        "reduce" => ("reduction", "reduction"),
        "pub" | "public" | "extern" => ("export", "export"),
        "import" | "use" => ("include", "include"),
        "foreach" => ("for", "for"),
        "println" | "printf" | "puts" => ("print", "print"),
        _ => return nearest(word, keywords.iter().copied()).filter(|&keyword| keyword != word),
    };
    keywords.contains(&keyword).then_some(spelling)
}
