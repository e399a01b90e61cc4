//! What a caller gets back.

use std::{fmt, io};

use crate::diagnostic::{self, Level};
use crate::driver;
use crate::source::{Position, Sources, Span};
use crate::tree::{Detail, Tree};

/// Why a program could not be checked, compiled or run.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The file that was named cannot be read.
    #[error("cannot read the program: {0}")]
    Unreadable(io::Error),
    /// The errors of the program, and its warnings, in source order.
    #[error("{}", .0.iter().map(Diagnostic::to_string).collect::<Vec<_>>().join("\n"))]
    Rejected(Vec<Diagnostic>),
    /// The program is a library.
    #[error("the program has no `seq main()`, so there is nothing to run")]
    NoMain,
    /// Something that the machine should provide, such as LLVM, is missing. The text says what to do.
    #[error("{0}")]
    Unavailable(String),
    /// The run was stopped: by a failed check, a bad data file or a missing GPU, for example.
    #[error("{message}")]
    #[non_exhaustive]
    Fault {
        /// The cause, and under it the place in the source.
        message: String,
        /// What the program had printed.
        printed: String,
    },
}

impl From<driver::Error> for Error {
    fn from(error: driver::Error) -> Self {
        let (driver::Error::Usage(message) | driver::Error::Surroundings(message)) = error;
        Self::Unavailable(message)
    }
}

/// The end of a run without a fault.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Output {
    /// What `main` returned, or the program passed to `exit`.
    pub status: i32,
    /// What the program printed.
    pub text: String,
}

/// A place in a source file.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Location {
    /// The path as it was given, or as an include led to it.
    pub file: String,
    /// From 1.
    pub line: usize,
    /// From 1, in characters.
    pub column: usize,
}

impl Location {
    fn new(span: Span, sources: &Sources) -> Self {
        let Position { line, column } = sources.position(span.file, span.start);
        Self { file: sources.name(span.file).to_owned(), line, column }
    }
}

/// Whether a diagnostic keeps a program from being compiled.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Severity {
    /// It does.
    Error,
    /// It does not.
    Warning,
}

/// An error or a warning.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Diagnostic {
    /// Error or warning.
    pub severity: Severity,
    /// One of the codes in the manual's list of diagnostics.
    pub code: &'static str,
    /// What is wrong.
    pub message: String,
    /// Where it starts.
    pub location: Location,
    /// What might mend it.
    pub hint: Option<String>,
}

impl Diagnostic {
    pub(super) fn new(inner: &diagnostic::Diagnostic, sources: &Sources) -> Self {
        Self {
            severity: if inner.level == Level::Error { Severity::Error } else { Severity::Warning },
            code: inner.code.as_str(),
            message: inner.message.clone(),
            location: Location::new(inner.span, sources),
            hint: inner.hint.clone(),
        }
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { severity, code, message, location: Location { file, line, column }, .. } = self;
        let severity = if *severity == Severity::Error { "error" } else { "warning" };
        write!(f, "{file}:{line}:{column}: {severity}[{code}]: {message}")
    }
}

/// A node of the Abstract Pattern Tree.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Node {
    /// `Map`, `Reduce`, `ParallelCall`, `ForLoop` and so on. A later release may add kinds.
    pub kind: &'static str,
    /// Its name, type or expression, written for people.
    pub label: String,
    /// What it was made from.
    pub location: Option<Location>,
    /// For a `BranchCase`: `false` if it is the `else`.
    pub has_condition: Option<bool>,
    /// For a `ParallelCall`: how many of its `AdditionalArgument`s were inferred. The others are placement hints.
    pub additional_argument_count: Option<usize>,
    /// For an `AdditionalArgument`.
    pub value: Option<Meta>,
    /// In the order in which they run.
    pub children: Vec<Node>,
}

/// The value of an additional argument. A number that only the run knows is `None`, and the label has its formula.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Meta {
    /// A MetaValue.
    Value(Option<i64>),
    /// A MetaList.
    List(Vec<Option<i64>>),
}

impl Node {
    pub(super) fn new(Tree { kind, label, span, detail, children }: Tree, sources: &Sources) -> Self {
        let children = children.into_iter().map(|child| Self::new(child, sources)).collect();
        let (mut has_condition, mut additional_argument_count, mut value) = (None, None, None);
        match detail {
            None => {}
            Some(Detail::HasCondition(has)) => has_condition = Some(has),
            Some(Detail::AdditionalArgumentCount(count)) => additional_argument_count = Some(count),
            Some(Detail::MetaValue(number)) => value = Some(Meta::Value(number)),
            Some(Detail::MetaList(numbers)) => value = Some(Meta::List(numbers)),
        }
        let location = span.map(|span| Location::new(span, sources));
        Self { kind, label, location, has_condition, additional_argument_count, value, children }
    }

    /// This node and all below it, each before its children.
    pub fn descendants(&self) -> impl Iterator<Item = &Node> {
        let mut waiting = vec![self];
        std::iter::from_fn(move || waiting.pop().inspect(|node| waiting.extend(node.children.iter().rev())))
    }
}
