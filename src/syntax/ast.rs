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

#[derive(Debug)]
pub struct Variable {
    pub is_const: bool,
    /// `None` if it is inferred.
    pub ty: Option<Type>,
    pub name: Name,
    /// The `b` of `var a, b = f(x)`.
    pub more_names: Vec<Name>,
    pub value: Option<Expr>,
    pub span: Span,
}

impl Variable {
    pub fn names(&self) -> impl Iterator<Item = &Name> {
        [&self.name].into_iter().chain(&self.more_names)
    }
}

#[derive(Debug)]
pub struct Type {
    pub element: Name,
    pub rank: usize,
    /// One for each dimension, or none at all. The name `_` is any extent.
    pub sizes: Vec<Expr>,
    pub is_inout: bool,
    /// In the standard layout.
    pub spelling: String,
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
    /// The names of element types between `<` and `>`.
    pub generics: Vec<Name>,
    pub parameters: Vec<(Type, Name)>,
    pub result_type: Type,
    pub result_name: Option<Name>,
    /// Those after the first.
    pub more_results: Vec<(Type, Option<Name>)>,
    /// What follows the result's name and `=`.
    pub start: Option<Expr>,
    /// `None` if it has a syntax error.
    pub body: Option<Block>,
    pub span: Span,
}

impl Function {
    pub fn results(&self) -> impl Iterator<Item = (&Type, Option<&Name>)> + Clone {
        let more = self.more_results.iter().map(|(ty, name)| (ty, name.as_ref()));
        [(&self.result_type, self.result_name.as_ref())].into_iter().chain(more)
    }

    /// The parameters, and then the results that have names.
    pub fn operands(&self) -> impl Iterator<Item = (&Type, &Name)> + Clone {
        let results = self.results().filter_map(|(ty, name)| Some((ty, name?)));
        self.parameters.iter().map(|(ty, name)| (ty, name)).chain(results)
    }

    /// Whether `name` stands anywhere in the body, or in the start of a scan.
    pub fn mentions(&self, name: &str) -> bool {
        let uses = |stmt: &Stmt| stmt.expressions().iter().any(|expr| expr.mentions(name));
        self.body.iter().flatten().any(|stmt| stmt.any(&uses)) || self.start.iter().any(|start| start.mentions(name))
    }

    /// The header in the standard layout.
    pub fn heading(&self) -> String {
        let list = |items: Vec<String>| items.join(", ");
        let results = list(self.results().map(|(ty, name)| ty.with_name(name)).collect());
        let generics = list(self.generics.iter().map(|name| name.text.clone()).collect());
        format!(
            "{}{} {}{}({}) : {}",
            if self.export.is_some() { "export " } else { "" },
            self.kind.keyword(),
            self.name.text,
            if generics.is_empty() { generics } else { format!("<{generics}>") },
            list(self.parameters.iter().map(|(ty, name)| ty.with_name(Some(name))).collect()),
            if self.more_results.is_empty() { results } else { format!("({results})") },
        )
    }
}

impl Type {
    /// `inout Double[n] a`
    pub fn with_name(&self, name: Option<&Name>) -> String {
        let (inout, name) = (if self.is_inout { "inout " } else { "" }, name.map_or("", |name| &name.text));
        format!("{inout}{} {name}", self.spelling).trim_end().to_owned()
    }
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
    /// Over an array or a range.
    ForEach {
        ty: Option<Type>,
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
    Real(Real),
    String(String),
    Name(String),
    List(Vec<Expr>),
    /// `a, b` or `(a, b)`.
    Tuple(Vec<Expr>),
    /// `a[i, j]` is two of these, and the outer one follows a comma.
    Subscript {
        base: Box<Expr>,
        index: Box<Expr>,
        follows_comma: bool,
    },
    /// Start, end and step, in a subscript or after `in`.
    Range(Box<[Option<Expr>; 3]>),
    Comprehension {
        binders: Vec<(Name, Expr)>,
        cell: Box<Expr>,
    },
    /// An item of `print`, and what follows its colon.
    Formatted(Box<Expr>, Name),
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
    /// Only in what [`super::recover`] gives. It keeps its comprehensions, which declare names.
    Skipped(Vec<Expr>),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Real {
    pub element: Element,
    pub value: f64,
    /// Whether `f` or `d` says its type.
    pub has_suffix: bool,
    pub is_imaginary: bool,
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
    Pow,
    MatMul,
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
            ExprKind::List(items) | ExprKind::Tuple(items) | ExprKind::Read(items) | ExprKind::Skipped(items) => {
                items.iter().collect()
            }
            ExprKind::Subscript { base: left, index: right, .. } | ExprKind::Infix(_, left, right) => vec![left, right],
            ExprKind::Prefix(_, operand) | ExprKind::Formatted(operand, _) => vec![operand],
            ExprKind::Range(parts) => parts.iter().flatten().collect(),
            ExprKind::Comprehension { binders, cell } => {
                binders.iter().map(|(_, over)| over).chain([&**cell]).collect()
            }
            ExprKind::Conditional(parts) => parts.iter().collect(),
            ExprKind::Call { extras, arguments, .. } => extras.iter().flatten().chain(arguments).collect(),
            ExprKind::Print { file, items } => file.as_deref().into_iter().chain(items).collect(),
        }
    }

    pub fn is_name(&self, name: &str) -> bool {
        matches!(&self.kind, ExprKind::Name(own) if own == name)
    }

    pub fn as_name(&self) -> Option<&str> {
        if let ExprKind::Name(name) = &self.kind { Some(name) } else { None }
    }

    pub fn mentions(&self, name: &str) -> bool {
        self.is_name(name) || self.children().iter().any(|child| child.mentions(name))
    }

    /// Whether the two differ only in blanks, parentheses and the spelling of literals and operators.
    pub fn is_spelt_like(&self, other: &Expr) -> bool {
        use ExprKind::*;
        let same_root = match (&self.kind, &other.kind) {
            (Integer(a, x), Integer(b, y)) => (a, x) == (b, y),
            (Real(a), Real(b)) => (a.element, a.value, a.is_imaginary) == (b.element, b.value, b.is_imaginary),
            (Range(a), Range(b)) => a.iter().map(Option::is_some).eq(b.iter().map(Option::is_some)),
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
        let (base, subscripts) = self.split_brackets();
        (base, subscripts.into_iter().map(|(index, _)| index).collect())
    }

    /// The same, and for each subscript whether it follows a comma.
    pub fn split_brackets(&self) -> (&Expr, Vec<(&Expr, bool)>) {
        let (mut base, mut subscripts) = (self, Vec::new());
        while let ExprKind::Subscript { base: inner, index, follows_comma } = &base.kind {
            subscripts.push((&**index, *follows_comma));
            base = inner;
        }
        subscripts.reverse();
        (base, subscripts)
    }

    /// The members of a tuple, or else the expression itself.
    pub fn members(&self) -> &[Expr] {
        if let ExprKind::Tuple(members) = &self.kind { members } else { std::slice::from_ref(self) }
    }

    /// The variable that this expression, or the array that it subscripts, names.
    pub fn root_name(&self) -> Option<&str> {
        self.split_brackets().0.as_name()
    }
}

impl Stmt {
    /// Its own expressions, without those of the statements inside it.
    pub fn expressions(&self) -> Vec<&Expr> {
        match &self.kind {
            StmtKind::Variable(Variable { ty, value, .. }) => ty.iter().flat_map(|ty| &ty.sizes).chain(value).collect(),
            StmtKind::Return(value) => value.iter().collect(),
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

    /// Whether `test` holds for this statement or one inside it.
    pub fn any(&self, test: &impl Fn(&Stmt) -> bool) -> bool {
        test(self) || self.children().into_iter().any(|child| child.any(test))
    }

    /// The statements directly inside this one.
    pub fn children(&self) -> Vec<&Stmt> {
        let header = if let StmtKind::For { init, update, .. } = &self.kind { vec![&**init, update] } else { vec![] };
        header.into_iter().chain(self.blocks().into_iter().flatten()).collect()
    }
}
