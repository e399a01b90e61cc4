// Tokens and brackets, which is enough for colours. It accepts any text, so that half-typed code keeps them.
// Brackets nest because Helix finds a bracket's partner in the tree.

const words = (text) => choice(...text.split(" "));
const quoted = (quote) => new RegExp(String.raw`${quote}([^${quote}\\\n]|\\.)*[${quote}\\]?`);
const enclosed = (open, content, close) => prec.right(seq(open, repeat(content), optional(close)));

module.exports = grammar({
  name: "aptc",
  word: ($) => $.name,
  extras: ($) => [/\s/, $.comment],

  rules: {
    file: ($) => repeat(choice($._piece, $.braces, ")", "]", "}")),

    // Each is a named node, since the `.` of a query passes over the others.
    _piece: ($) =>
      choice(
        $.function, $.constant, $.call, $.output, $.parentheses, $.brackets,
        $.storage, $.control, $.include, $.read, $.word_operator, $.boolean, $.type, $.predefined, $.index, $.name,
        $.number, $.string, $.character, $.operator, $.delimiter, $.stray,
      ),

    function: ($) => prec.right(seq($.kind, optional($.name))),
    constant: ($) => prec.right(seq("const", optional($.name))),
    call: ($) => prec(1, seq($.name, choice($.parentheses, alias("<<<", $.operator)))),
    output: ($) => prec.right(seq(words("print write"), optional($.items))),

    braces: ($) => enclosed("{", choice($._piece, $.braces), "}"),
    parentheses: ($) => enclosed("(", $._piece, ")"),
    brackets: ($) => enclosed("[", $._piece, "]"),
    items: ($) => enclosed("(", choice($._piece, $.item), ")"),
    item: ($) => enclosed("{", choice($._piece, $.format), "}"),

    // `scan`, `export` and `inout` may be names, so queries/highlights.scm tells them by their neighbours.
    kind: () => words("seq map reduction stencil dp recursion"),
    storage: () => "var",
    control: () => words("if else for while break continue return"),
    include: () => "include",
    read: () => "read",
    word_operator: () => words("and or not mod in"),
    boolean: () => words("true false"),
    type: () =>
      choice(
        words("Int Int8 Int16 Int32 Int64 Long UInt8 UInt16 UInt32 UInt64"),
        words("Float Double Complex ComplexFloat Bool Char String Void"),
      ),
    predefined: () => words("PI INF NAN newaxis"),
    index: () => /INDEX\d*/,
    name: () => /[A-Za-z_]\w*/,

    number: () => /\.?\d([eE][+-]\d|[\w.])*/,
    string: () => quoted('"'),
    character: () => quoted("'"),
    // The colon of `c ? a : b` has a blank before it.
    format: () => token.immediate(prec(1, /:[-+# ]*\d*(\.\d*)?[fFeEgGdixXos]?/)),
    comment: () => token(choice(/\/\/.*/, /\/\*([^*]|\*+[^*/])*(\*+\/?)?/)),
    operator: () => choice("<<<", />>>|=>|\+\+|--|&&|\|\||(<<|>>|\*\*|[-+*/%&|^<>=!@])=?|[~#?:]/),
    delimiter: () => /[,;]/,
    stray: () => token(prec(-1, /\S/)),
  },
});
