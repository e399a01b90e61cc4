//! Every kind of message has a code. A code keeps its meaning for good, and a retired one is not used again.

macro_rules! codes {
    ($($name:ident = $code:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Code { $($name),* }

        impl Code {
            pub fn as_str(self) -> &'static str {
                match self { $(Code::$name => $code),* }
            }
        }
    };
}

impl Code {
    pub fn is_about_names(self) -> bool {
        self.as_str()[1..].starts_with('2')
    }
}

codes! {
    // Files and syntax
    Expected = "A101",
    Unexpected = "A102",
    Unclosed = "A103",
    BadLiteral = "A104",
    NotAssignable = "A105",
    ContinuedLine = "A106",
    Unreadable = "A107",
    Limit = "A108",
    SeparateLine = "A109",
    CommentedDivision = "A110",
    DamagedPlan = "A111",
    StalePlan = "A112",
    // Names
    UnknownVariable = "A201",
    UnknownFunction = "A202",
    UnknownType = "A203",
    Redeclared = "A204",
    ReservedName = "A205",
    NoSuchIndex = "A206",
    CyclicGlobal = "A207",
    ReadInOwnInitialiser = "A208",
    BadMain = "A209",
    BadExport = "A210",
    BadEntry = "A211",
    // Types and shapes
    TypeMismatch = "A301",
    BadOperand = "A302",
    ArgumentCount = "A303",
    TooManySubscripts = "A304",
    ElementMismatch = "A305",
    RankMismatch = "A306",
    ShapeMismatch = "A307",
    RaggedList = "A308",
    RowAsScalar = "A309",
    NoShape = "A310",
    NoValue = "A311",
    ConstantOverflow = "A312",
    LostFraction = "A313",
    ChainedComparison = "A314",
    NarrowProduct = "A315",
    BadRange = "A316",
    ResultCount = "A317",
    BadFormat = "A318",
    // Statements
    ReadOnly = "A401",
    NotConstant = "A402",
    OutsideLoop = "A403",
    BadReturn = "A404",
    BadSignature = "A405",
    LoopVariableUnused = "A406",
    NoEffect = "A407",
    MissingOperator = "A408",
    BracesInString = "A409",
    Overlap = "A410",
    // Patterns
    WrongCallForm = "A501",
    NoCombiner = "A502",
    UnboundedDomain = "A503",
    NotInPattern = "A504",
    BadExtras = "A505",
    UnusedParameter = "A506",
    EmptyDomain = "A507",
    UnwrittenCells = "A508",
    IterationsCollide = "A509",
    NoStart = "A510",
    ExtentMismatch = "A511",
    // Targets
    NotOnTarget = "A601",
}
