//! The exports of a program as their source declares them, generic ones included.

use serde::{Deserialize, Serialize};

use super::Cell;
use crate::bindings::python::local_spellings;
use crate::driver::Checked;
use crate::sema::{is_void, plain_type};
use crate::syntax::ast::{self, Item};
use crate::syntax::lexer::{self, Kind};

#[derive(Clone, Serialize, Deserialize)]
pub struct Header {
    pub name: String,
    /// Its name in Python.
    pub spelling: String,
    /// As the source has it.
    pub heading: String,
    /// The comments directly above it.
    pub documentation: String,
    pub generics: Vec<String>,
    pub parameters: Vec<Operand>,
    pub results: Vec<Operand>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Operand {
    /// As Python spells it. Empty for a result.
    pub name: String,
    pub declared: Declared,
    pub rank: usize,
    pub is_inout: bool,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Declared {
    Cell(Cell),
    /// By its position in the header.
    Generic(usize),
}

impl Operand {
    pub fn cell(&self, generics: &[Cell]) -> Cell {
        match self.declared {
            Declared::Cell(cell) => cell,
            Declared::Generic(position) => generics[position],
        }
    }
}

fn header(function: &ast::Function, documentation: String) -> Header {
    let generics: Vec<_> = function.generics.iter().map(|name| name.text.clone()).collect();
    let operand = |ty: &ast::Type, name: &str| {
        let plain = || {
            let known = plain_type(ty).expect("the program has been checked");
            Declared::Cell(Cell { element: known.element, is_complex: known.is_complex })
        };
        let declared = generics.iter().position(|name| *name == ty.element.text).map_or_else(plain, Declared::Generic);
        Operand { name: name.to_owned(), declared, rank: ty.rank, is_inout: ty.is_inout }
    };
    let names = local_spellings(&Vec::from_iter(function.parameters.iter().map(|(_, name)| name.text.as_str())));
    Header {
        name: function.name.text.clone(),
        spelling: String::new(),
        heading: function.heading().trim_start_matches("export ").to_owned(),
        documentation,
        parameters: function.parameters.iter().zip(&names).map(|((ty, _), name)| operand(ty, name)).collect(),
        results: function.results().filter(|(ty, _)| !is_void(ty)).map(|(ty, _)| operand(ty, "")).collect(),
        generics,
    }
}

/// The program has no errors.
pub fn of_exports(checked: &Checked) -> Vec<Header> {
    let mut headers = Vec::new();
    for (module, text) in checked.modules.iter().zip(checked.sources.texts()) {
        let comments = lexer::tokens(text).filter(|token| token.kind == Kind::Comment);
        let comments: Vec<_> = comments.map(|comment| comment.range()).collect();
        for item in &module.items {
            if let Item::Function(function @ ast::Function { export: Some(keyword), .. }) = item {
                headers.push(header(function, lexer::documentation(text, &comments, keyword.start as usize)));
            }
        }
    }
    let spellings = local_spellings(&Vec::from_iter(headers.iter().map(|header| header.name.as_str())));
    headers.into_iter().zip(spellings).map(|(header, spelling)| Header { spelling, ..header }).collect()
}
