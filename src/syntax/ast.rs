//! A source file as it was written: no names resolved, no types.

use aptc_runtime::element::Element;

use crate::source::Span;

#[derive(Debug)]
pub struct Module {
    pub name: Name,
    pub items: Vec<Item>,
}

#[derive(Clone, Debug)]
pub struct Name {
    pub text: String,
    pub span: Span,
}

#[derive(Debug)]
pub enum Item {
    Include(Name),
    Variable(Variable),
    Function(Function),
    /// A declaration with a syntax error. Its name is kept so that uses of it raise no further errors.
    Broken(Name),
}

/// `var`, or without a type `const`.
#[derive(Debug)]
pub struct Variable {
    pub ty: Option<Type>,
    pub name: Name,
    pub value: Option<Expr>,
    pub span: Span,
}

#[derive(Debug)]
pub struct Type {
    pub element: Name,
    pub rank: usize,
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FunctionKind {
    Seq,
    Map,
    Reduction,
    Scan,
    Stencil,
    Dp,
    Recursion,
}

impl FunctionKind {
    pub const ALL: [Self; 7] =
        [Self::Seq, Self::Map, Self::Reduction, Self::Scan, Self::Stencil, Self::Dp, Self::Recursion];

    pub fn keyword(self) -> &'static str {
        match self {
            Self::Seq => "seq",
            Self::Map => "map",
            Self::Reduction => "reduction",
            Self::Scan => "scan",
            Self::Stencil => "stencil",
            Self::Dp => "dp",
            Self::Recursion => "recursion",
        }
    }

    /// Whether the body runs once for each point of a domain.
    pub fn iterates(self) -> bool {
        !matches!(self, Self::Seq | Self::Recursion)
    }
}

#[derive(Debug)]
pub struct Function {
    /// Where the word `export` stands, if it does.
    pub export: Option<Span>,
    pub kind: FunctionKind,
    /// Where the kind is named.
    pub keyword: Span,
    pub name: Name,
    pub parameters: Vec<(Type, Name)>,
    pub result_type: Type,
    pub result_name: Option<Name>,
    /// What follows the result's name and `=`.
    pub start: Option<Expr>,
    /// `None` if it has a syntax error.
    pub body: Option<Block>,
    pub span: Span,
}

#[derive(Debug)]
pub struct Block {
    pub statements: Vec<Stmt>,
    /// With the braces.
    pub span: Span,
}

impl std::ops::Deref for Block {
    type Target = [Stmt];

    fn deref(&self) -> &[Stmt] {
        &self.statements
    }
}

impl<'a> IntoIterator for &'a Block {
    type Item = &'a Stmt;
    type IntoIter = std::slice::Iter<'a, Stmt>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

#[derive(Debug)]
pub struct Stmt {
    pub kind: StmtKind,
    pub span: Span,
    /// The statement before it ends on the same line, in an expression.
    pub follows_value: bool,
}

#[derive(Debug)]
pub enum StmtKind {
    Variable(Variable),
    /// `x++` stands here as `x += 1`.
    Assign {
        target: Expr,
        operator: Option<Operator>,
        value: Expr,
    },
    Expr(Expr),
    Block(Block),
    If {
        cases: Vec<(Expr, Block)>,
        otherwise: Option<Block>,
    },
    While {
        condition: Expr,
        body: Block,
    },
    For {
        init: Box<Stmt>,
        condition: Expr,
        update: Box<Stmt>,
        body: Block,
    },
    ForEach {
        ty: Type,
        name: Name,
        array: Expr,
        body: Block,
    },
    Return(Option<Expr>),
    Break,
    Continue,
}

#[derive(Debug)]
pub struct Expr {
    pub kind: ExprKind,
    pub span: Span,
}

#[derive(Debug)]
pub enum ExprKind {
    /// Also `true`, `false` and characters.
    Integer(Element, u64),
    Real(Element, f64),
    String(String),
    Name(String),
    List(Vec<Expr>),
    Subscript(Box<Expr>, Box<Expr>),
    Prefix(Prefix, Box<Expr>),
    Infix(Operator, Box<Expr>, Box<Expr>),
    Conditional(Box<[Expr; 3]>),
    /// `extras` is what stands between `<<<` and `>>>`.
    Call {
        name: Name,
        extras: Option<Vec<Expr>>,
        arguments: Vec<Expr>,
    },
    /// The file, and then the columns to pick.
    Read(Vec<Expr>),
    /// `print`, or with a file `write`.
    Print {
        file: Option<Box<Expr>>,
        items: Vec<Expr>,
    },
    /// Only in what [`super::recover`] gives.
    Skipped,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Prefix {
    Minus,
    Plus,
    Not,
    Complement,
    Length,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    Add,
    Sub,
    Mul,
    Div,
    Rem,
    Shl,
    Shr,
    Lt,
    Le,
    Gt,
    Ge,
    Eq,
    Ne,
    BitAnd,
    BitXor,
    BitOr,
    And,
    Or,
    In,
}

impl Expr {
    pub fn children(&self) -> Vec<&Expr> {
        match &self.kind {
            ExprKind::Integer(..) | ExprKind::Real(..) | ExprKind::String(_) | ExprKind::Name(_) => Vec::new(),
            ExprKind::Skipped => Vec::new(),
            ExprKind::List(items) | ExprKind::Read(items) => items.iter().collect(),
            ExprKind::Subscript(left, right) | ExprKind::Infix(_, left, right) => vec![left, right],
            ExprKind::Prefix(_, operand) => vec![operand],
            ExprKind::Conditional(parts) => parts.iter().collect(),
            ExprKind::Call { extras, arguments, .. } => extras.iter().flatten().chain(arguments).collect(),
            ExprKind::Print { file, items } => file.as_deref().into_iter().chain(items).collect(),
        }
    }

    pub fn is_name(&self, name: &str) -> bool {
        matches!(&self.kind, ExprKind::Name(own) if own == name)
    }

    pub fn mentions(&self, name: &str) -> bool {
        self.is_name(name) || self.children().iter().any(|child| child.mentions(name))
    }

    /// Whether the two differ only in blanks, parentheses and the spelling of literals and operators.
    pub fn is_spelt_like(&self, other: &Expr) -> bool {
        use ExprKind::*;
        let same_root = match (&self.kind, &other.kind) {
            (Integer(a, x), Integer(b, y)) => (a, x) == (b, y),
            (Real(a, x), Real(b, y)) => (a, x) == (b, y),
            (String(a), String(b)) | (Name(a), Name(b)) => a == b,
            (Prefix(a, _), Prefix(b, _)) => a == b,
            (Infix(a, ..), Infix(b, ..)) => a == b,
            (Call { name: a, .. }, Call { name: b, .. }) => a.text == b.text,
            (a, b) => std::mem::discriminant(a) == std::mem::discriminant(b),
        };
        let (own, others) = (self.children(), other.children());
        same_root && own.len() == others.len() && own.iter().zip(others).all(|(a, b)| a.is_spelt_like(b))
    }

    /// `a[i][j]` as `a` and `[i, j]`.
    pub fn split_subscripts(&self) -> (&Expr, Vec<&Expr>) {
        let (mut base, mut subscripts) = (self, Vec::new());
        while let ExprKind::Subscript(inner, subscript) = &base.kind {
            subscripts.push(&**subscript);
            base = inner;
        }
        subscripts.reverse();
        (base, subscripts)
    }

    /// The variable that this expression, or the array that it subscripts, names.
    pub fn root_name(&self) -> Option<&str> {
        match &self.split_subscripts().0.kind {
            ExprKind::Name(name) => Some(name),
            _ => None,
        }
    }
}

impl Stmt {
    /// Its own expressions, without those of the statements inside it.
    pub fn expressions(&self) -> Vec<&Expr> {
        match &self.kind {
            StmtKind::Variable(Variable { value, .. }) | StmtKind::Return(value) => value.iter().collect(),
            StmtKind::Assign { target, value, .. } => vec![target, value],
            StmtKind::If { cases, .. } => cases.iter().map(|(condition, _)| condition).collect(),
            StmtKind::Expr(only)
            | StmtKind::While { condition: only, .. }
            | StmtKind::For { condition: only, .. }
            | StmtKind::ForEach { array: only, .. } => vec![only],
            StmtKind::Block(_) | StmtKind::Break | StmtKind::Continue => Vec::new(),
        }
    }

    pub fn blocks(&self) -> Vec<&Block> {
        match &self.kind {
            StmtKind::Block(body)
            | StmtKind::While { body, .. }
            | StmtKind::For { body, .. }
            | StmtKind::ForEach { body, .. } => vec![body],
            StmtKind::If { cases, otherwise } => cases.iter().map(|(_, body)| body).chain(otherwise).collect(),
            _ => Vec::new(),
        }
    }

    /// The statements directly inside this one.
    pub fn children(&self) -> Vec<&Stmt> {
        let header = if let StmtKind::For { init, update, .. } = &self.kind { vec![&**init, update] } else { vec![] };
        header.into_iter().chain(self.blocks().into_iter().flatten()).collect()
    }
}
