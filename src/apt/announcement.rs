//! The call of [`Service::Share`] that comes before a statement which uses split arrays.

use super::*;

#[derive(Clone)]
pub struct Announcement {
    /// Its position in [`Distribution::statements`].
    pub number: usize,
    /// A rough count of its operations.
    pub work: Expr,
    /// The start and the end of each axis in turn. Those of a sweep are its steps.
    pub bounds: Vec<Expr>,
    pub inputs: Vec<Expr>,
    pub arrays: Vec<DataId>,
}

impl Announcement {
    pub fn into_stmt(self, span: Span) -> Stmt {
        let [number, bounds] = [self.number, self.bounds.len()].map(|own| Expr::long(own as i64, span));
        let scalars = [number, self.work, bounds].into_iter().chain(self.bounds).chain(self.inputs);
        let arrays = self.arrays.into_iter().map(|array| Argument::Array(array.into()));
        let arguments = scalars.map(Argument::Scalar).chain(arrays).collect();
        Stmt::new(StmtKind::Call(Call { result: None, callee: Callee::Service(Service::Share), arguments }), span)
    }

    pub fn of(call: &Call) -> Self {
        let scalar = |own: &Argument| if let Argument::Scalar(value) = own { Some(value.clone()) } else { None };
        let mut scalars = call.arguments.iter().map_while(scalar);
        let [number, work, bounds] = std::array::from_fn(|_| scalars.next().expect("these come first"));
        let [number, bounds] = [number, bounds].map(|own| own.as_const().expect("it is a constant") as usize);
        let arrays = call.arguments.iter().cloned().filter_map(Argument::into_place).map(|own| own.data).collect();
        Self { number, work, bounds: scalars.by_ref().take(bounds).collect(), inputs: scalars.collect(), arrays }
    }
}

impl Stmt {
    /// Whether it runs this rank's parts of the statement that has been announced.
    pub fn is_loop_over_parts(&self) -> bool {
        let asks =
            |stmt: &Stmt| matches!(stmt.kind, StmtKind::Call(Call { callee: Callee::Service(Service::NextPart), .. }));
        matches!(&self.kind, StmtKind::WhileLoop { condition, .. } if condition.calls.iter().any(asks))
    }
}
