//! Source files, and places in them.

use std::path::Path;

use aptc_runtime::data::Severity;
use codespan_reporting::files::{Files, SimpleFiles};

pub const BYTE_ORDER_MARK: char = '\u{feff}';

/// The files of the standard library have the numbers from here on, and are not among the [`Sources`].
pub const FIRST_LIBRARY_FILE: u32 = 1 << 31;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Span {
    pub file: u32,
    pub start: u32,
    pub end: u32,
}

impl Span {
    pub fn new(file: u32, range: std::ops::Range<usize>) -> Self {
        Self { file, start: range.start as u32, end: range.end as u32 }
    }

    pub fn to(self, last: Span) -> Span {
        Span { end: last.end.max(self.start), ..self }
    }

    pub fn is_in_library(self) -> bool {
        self.file >= FIRST_LIBRARY_FILE
    }

    pub fn range(self) -> std::ops::Range<usize> {
        self.start as usize..self.end as usize
    }
}

/// Lines and columns count from 1, columns in characters.
#[derive(Clone, Copy, Debug, serde::Serialize)]
pub struct Position {
    pub line: usize,
    pub column: usize,
}

#[derive(Clone, Debug, Default)]
pub struct Sources {
    files: SimpleFiles<String, String>,
    /// For each file, the offsets of the bytes that continue a character. They give a column without reading its line.
    continuations: Vec<Vec<u32>>,
}

impl Sources {
    pub fn add(&mut self, name: String, text: String) -> u32 {
        self.continuations.push((0..text.len() as u32).filter(|&at| !text.is_char_boundary(at as usize)).collect());
        self.files.add(name, text) as u32
    }

    pub fn files(&self) -> &SimpleFiles<String, String> {
        &self.files
    }

    pub fn name(&self, file: u32) -> &str {
        self.files.get(file as usize).expect("spans name loaded files").name()
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        (0..).map_while(|file| self.files.get(file).ok()).map(|file| file.name().as_str())
    }

    pub fn texts(&self) -> impl Iterator<Item = &str> {
        (0..).map_while(|file| self.files.get(file).ok()).map(|file| file.source().as_str())
    }

    pub fn text(&self, file: u32) -> &str {
        self.files.get(file as usize).expect("spans name loaded files").source()
    }

    pub fn position(&self, file: u32, offset: u32) -> Position {
        let line = self.line(Span { file, start: offset, end: offset });
        let start = self.files.line_range(file as usize, line - 1).expect("the line exists").start;
        let characters =
            |end: usize| end - self.continuations[file as usize].partition_point(|&at| (at as usize) < end);
        Position { line, column: characters(offset as usize) - characters(start) + 1 }
    }

    pub fn line(&self, span: Span) -> usize {
        self.files.line_index(span.file as usize, span.start as usize).expect("spans lie inside their files") + 1
    }

    pub fn line_start(&self, file: u32, line: usize) -> Span {
        let start = self.files.line_range(file as usize, line - 1).expect("the line exists").start;
        Span::new(file, start..start)
    }

    /// The line on which `span` starts, without its indentation.
    pub fn line_text(&self, span: Span) -> &str {
        let range = self.files.line_range(span.file as usize, self.line(span) - 1).expect("the line exists");
        self.text(span.file)[range].trim()
    }

    /// `file:line:column`
    pub fn locate(&self, span: Span) -> String {
        let Position { line, column } = self.position(span.file, span.start);
        format!("{}:{line}:{column}", self.name(span.file))
    }

    /// The place and its line of source, as a run-time fault shows them.
    pub fn quote(&self, span: Span) -> String {
        const LONGEST_QUOTE: usize = 160;
        format!("{}\n   | {:.LONGEST_QUOTE$}", self.locate(span), self.line_text(span))
    }
}

fn has_extension(path: &Path, wanted: &str) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case(wanted))
}

pub fn is_program(path: &Path) -> bool {
    has_extension(path, "apt") || has_extension(path, "par")
}

/// Programs written for PPL end in `.par`, and the quirks that they rely on are tolerated.
pub fn severity_of(path: &Path) -> Severity {
    if has_extension(path, "par") { Severity::Tolerant } else { Severity::Strict }
}

/// Where statements end. Unlike the meaning of a program, which its root file decides, this is each file's own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    Apt,
    /// Line breaks are blanks like any other.
    Par,
}

impl Dialect {
    pub fn of(path: &Path) -> Self {
        if has_extension(path, "par") { Self::Par } else { Self::Apt }
    }
}
