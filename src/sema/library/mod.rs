//! The standard library, which is written in the language and expanded at each call.
//!
//! Its parameters stay views, so it fuses with its callers. A file of it is parsed when it is first needed, and what
//! comes from it is blamed on the call in the user's source.

mod blame;
mod expand;
#[cfg(test)]
mod reference;

use std::sync::OnceLock;

use super::names::Names;
use super::*;
use crate::source::{Dialect, FIRST_LIBRARY_FILE};

/// The title and the text of each file.
pub const FILES: [(&str, &str); 8] = [
    ("Making arrays", include_str!("../../../library/making.apt")),
    ("Shapes and borders", include_str!("../../../library/shape.apt")),
    ("Reductions", include_str!("../../../library/reductions.apt")),
    ("Order and counts", include_str!("../../../library/order.apt")),
    ("Linear algebra", include_str!("../../../library/algebra.apt")),
    ("Fourier transforms", include_str!("../../../library/fourier.apt")),
    ("Maths", include_str!("../../../library/maths.apt")),
    ("Complex numbers", include_str!("../../../library/complex.apt")),
];

pub const CONSTANTS: [(&str, f64); 3] = [("PI", std::f64::consts::PI), ("INF", f64::INFINITY), ("NAN", f64::NAN)];

/// Where the constants count as declared.
pub const PREDEFINED: Span = Span { file: FIRST_LIBRARY_FILE, start: 0, end: 0 };

static PARSED: [OnceLock<(ast::Module, Names)>; FILES.len()] = [const { OnceLock::new() }; FILES.len()];

fn parsed(number: usize) -> &'static (ast::Module, Names) {
    PARSED[number].get_or_init(|| {
        let (file, diagnostics) = (FIRST_LIBRARY_FILE + number as u32, &mut Diagnostics::default());
        let module = crate::syntax::parse(file, FILES[number].1, Dialect::Apt, &mut { limits::TOKENS }, diagnostics);
        let module = module.filter(|_| diagnostics.error_count() == 0).expect("the library has no syntax errors");
        let names = Names::of(&module);
        (module, names)
    })
}

pub fn names_in(file: u32) -> &'static Names {
    &parsed((file - FIRST_LIBRARY_FILE) as usize).1
}

/// The names of the functions in a file, without parsing it. One with several forms comes several times.
fn declared_in(text: &'static str) -> impl Iterator<Item = &'static str> {
    text.lines().filter_map(|line| line.strip_prefix("    seq ")?.split(['(', '<']).next())
}

/// The functions that users may call.
pub fn names<'a>() -> impl Iterator<Item = &'a str> {
    FILES.iter().flat_map(|(_, text)| declared_in(text)).filter(|name| !name.starts_with('_')).map(|name| name as &str)
}

/// The forms of a function, which differ in their numbers of parameters.
fn forms(name: &str) -> impl Iterator<Item = &'static ast::Function> {
    static HOMES: OnceLock<HashMap<&str, usize>> = OnceLock::new();
    let all =
        || FILES.iter().enumerate().flat_map(|(at, (_, text))| declared_in(text).map(move |name| (name, at))).collect();
    let items = HOMES.get_or_init(all).get(name).into_iter().flat_map(|&number| &parsed(number).0.items);
    items.filter_map(move |item| {
        if let ast::Item::Function(own) = item { Some(own).filter(|own| own.name.text == name) } else { None }
    })
}

/// The header of each form of a function, with the comment above it.
pub fn documentation(name: &str) -> Vec<(String, String)> {
    let document = |function: &ast::Function| {
        let before = &FILES[(function.span.file - FIRST_LIBRARY_FILE) as usize].1[..function.span.range().start];
        let mut comment: Vec<_> =
            before.trim_end().lines().rev().map_while(|line| line.trim().strip_prefix("// ")).collect();
        comment.reverse();
        (function.heading(), comment.join(" "))
    };
    forms(name).filter(|_| !name.starts_with('_')).map(document).collect()
}

pub fn has_function(name: &str) -> bool {
    forms(name).next().is_some()
}
