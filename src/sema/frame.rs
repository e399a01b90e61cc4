//! What is known while one body is lowered.

use std::rc::Rc;

use super::constants::Loss;
use super::guard::Fact;
use super::scope::Binding;
use super::signature::Generics;
use super::sizes::Sizes;
use super::subscripts::Subscripts;
use super::*;
use crate::syntax::ast::FunctionKind as Kind;

/// The state of lowering one function, one expansion of a function at its call, or the initialiser of one global.
#[derive(Default)]
pub struct Frame<'a> {
    /// The instance whose own source this is.
    pub function: Option<(FunctionId, &'a ast::Function)>,
    /// The instance that gets the statements, unless the prologue does.
    pub owner: Option<FunctionId>,
    /// Of the user's function.
    pub name: Option<&'a str>,
    pub is_global: bool,
    /// In the library, the function that the user has called and the place of that call.
    pub library_call: Option<ast::Name>,
    pub generics: Generics,
    /// What each local stands for, by where it is declared.
    pub bindings: HashMap<Span, Binding>,
    pub out: Block,
    pub assigned: HashSet<&'a str>,
    /// What a `return` has to give.
    pub results: Vec<(Type, Sizes)>,
    /// For each of those, where the caller wants it stored, unless it is returned.
    pub outputs: Vec<Option<View>>,
    /// The variable whose initialiser is being lowered.
    pub pending: Option<(&'a ast::Name, Type)>,
    /// Undeclared names that have been reported.
    pub unknown: HashSet<String>,
    /// Some part had an error and was left out, so what the body seems to lack may be in that part.
    pub has_failed: bool,
    /// The call that this instance was made for, if its shapes come from one.
    pub call: Option<Span>,
    pub mentioned: HashSet<DataId>,
    pub open_loops: usize,
    /// The number of comprehensions and patterns around, other than the function itself.
    pub open_cells: usize,
    pub has_return: bool,
    /// A constant condition rules this code out, so shapes that do not fit are no error.
    pub unreachable: bool,
    pub in_print: bool,
    pub in_sizes: bool,
    pub indices: Vec<(String, DataId)>,
    /// `Int`, unless an extent is known to need `Long`.
    pub long_indices: bool,
    pub subscripts: Subscripts,
    /// What the conditions around the code at hand say about the indices.
    pub facts: Vec<Rc<Fact>>,
    /// The values of scalars that keep their first one.
    pub values: HashMap<DataId, Expr>,
    /// By the span of the expression that they are part of.
    pub losses: HashMap<Span, Loss>,
}

impl Frame<'_> {
    /// For a body that is expanded here.
    pub fn inner(&self) -> Self {
        let open_cells = self.open_cells + usize::from(self.kind().iterates());
        Self { owner: self.owner, open_cells, unreachable: self.unreachable, ..Self::default() }
    }

    pub fn kind(&self) -> Kind {
        self.function.map_or(Kind::Seq, |(_, function)| function.kind)
    }

    /// Adds the call whose shapes led to an error.
    pub fn with_call(&self, error: Diagnostic) -> Diagnostic {
        match self.call {
            Some(call) => error.related(call, "in this call"),
            None => error,
        }
    }

    pub fn index_names(&self) -> Vec<String> {
        self.indices.iter().map(|(name, _)| name.clone()).collect()
    }
}
