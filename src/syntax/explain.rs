//! The wording of syntax errors.

use super::Rule;
use super::prescan::token_length;
use super::words::{self, DECLARATION_KEYWORDS, STATEMENT_KEYWORDS};
use crate::diagnostic::{Code, Diagnostic, did_you_mean};
use crate::source::Span;

/// What the parser wanted where it matched `rule`, if that is one that marks an error.
pub fn expectation(rule: Rule) -> Option<&'static str> {
    Some(match rule {
        Rule::missing_arrow => "`=>`",
        Rule::missing_binder => "a name, `in` and a range",
        Rule::missing_block | Rule::stray_header => "`{`",
        Rule::missing_chevrons => "`>>>`",
        Rule::missing_colon => "`:`",
        Rule::missing_comma => "`,`",
        Rule::missing_equals => "`=`",
        Rule::missing_expr => "an expression",
        Rule::missing_item_brace | Rule::missing_rbrace => "`}`",
        Rule::missing_lparen => "`(`",
        Rule::missing_module => "a module name and `{`",
        Rule::missing_name => "a name",
        Rule::missing_rbracket => "`]`",
        Rule::missing_result => "`:` and a result type",
        Rule::missing_rparen => "`)`",
        Rule::missing_semicolon => "`;`",
        Rule::missing_string => "a file name in quotes",
        Rule::missing_type => "a type",
        Rule::stray_item => "a declaration",
        Rule::stray_loop_header => "the loop's variable",
        Rule::stray_print_item => "a string or `{`",
        Rule::stray_quote => "a closing quote",
        Rule::stray_statement | Rule::stray_words => "a statement",
        Rule::stray_tail => "the end of the file",
        _ => return None,
    })
}

pub fn missing_var(span: Span) -> Diagnostic {
    Diagnostic::error(Code::Expected, span, "expected `var` before this type")
        .hint("a variable is declared as in `var Int count = 0`, `var Float[n] a` or `var x = 1.5`")
}

pub struct Mistake<'a> {
    pub rule: Rule,
    pub parent: Rule,
    /// Something is missing, as opposed to out of place.
    pub is_absence: bool,
    pub in_loop_header: bool,
    /// The source up to the last token that made sense.
    pub before: &'a str,
    /// The source from the next token on, and that token.
    pub rest: &'a str,
    pub found: &'a str,
    /// Empty if the token is on a later line, and so not to blame.
    pub span: Span,
}

fn first_token(text: &str) -> &str {
    &text[..token_length(text)]
}

impl Mistake<'_> {
    pub fn describe(&self) -> Diagnostic {
        const LONGEST_SHOWN: usize = 40;
        let Self { rule, found, span, .. } = *self;
        if rule == Rule::stray_quote {
            return Diagnostic::error(Code::Unclosed, span, "this quote is not closed on its line")
                .hint("close it; a line break inside a string is written `\\n`");
        }
        if self.after_leading_type().is_some_and(|rest| !rest.starts_with('(')) {
            return missing_var(span);
        }
        let expected = expectation(rule).expect("only errors are described");
        let message = match found {
            "" => format!("expected {expected}, found the end of the file"),
            _ if span.range().is_empty() => format!("expected {expected}"),
            _ if found.starts_with(['"', '\'', '\\']) => {
                format!("expected {expected}, found `{found:.LONGEST_SHOWN$}`")
            }
            _ => format!("expected {expected}, found `{:.LONGEST_SHOWN$}`", found.escape_debug().to_string()),
        };
        let error = Diagnostic::error(if self.is_absence { Code::Expected } else { Code::Unexpected }, span, message)
            .label(format!("expected {expected}"));
        Diagnostic {
            hint: self.misspelling().or_else(|| self.attribute()).or_else(|| self.hint().map(str::to_owned)),
            ..error
        }
    }

    /// If a statement or declaration starts with a type and a name, as in C: what follows them.
    fn after_leading_type(&self) -> Option<&str> {
        let ty = self.rest.trim_start_matches('[');
        let element = first_token(ty);
        let name = ty[element.len()..].trim_start_matches([']', '[', ' ', '\t']);
        let is_type = (words::is_type_name(element) || words::intended_element(element).is_some())
            && self.intended_keyword().is_none();
        (is_type && matches!(self.rule, Rule::stray_item | Rule::stray_words))
            .then(|| name[token_length(name)..].trim_start())
    }

    fn intended_keyword(&self) -> Option<&'static str> {
        match (self.rule, self.parent) {
            _ if words::element_named(self.found).is_some() => None,
            (Rule::stray_item, _) => words::intended_keyword(self.found, DECLARATION_KEYWORDS),
            (Rule::stray_words, _) => words::intended_keyword(self.found, STATEMENT_KEYWORDS),
            (Rule::missing_rparen, Rule::arguments) if self.found == "{" => Some("print"),
            _ => None,
        }
    }

    fn misspelling(&self) -> Option<String> {
        let found = self.found;
        if self.rule == Rule::missing_name && words::is_keyword(found) && !self.span.range().is_empty() {
            return Some(format!("`{found}` is a keyword; choose another name"));
        }
        self.intended_keyword().map(did_you_mean)
    }

    /// For NumPy's `a.shape` and `np.sum(a)`.
    fn attribute(&self) -> Option<String> {
        let name = first_token(self.rest.strip_prefix('.').filter(|_| !self.span.range().is_empty())?);
        Some(match name {
            "." => "write `:` for each axis".to_owned(),
            _ if !name.starts_with(char::is_alphabetic) || matches!(name, "length" | "len" | "size") => return None,
            _ if self.before.ends_with("np") || self.before.ends_with("numpy") => {
                "the library needs no prefix".to_owned()
            }
            "T" => "write `transpose(a)`".to_owned(),
            "astype" => "convert with `Cast2Int(a)`, `Cast2Double(a)` and their kin".to_owned(),
            "copy" => "`var b = a` makes a copy".to_owned(),
            _ => format!("values have no fields or methods; a function is called as in `{name}(a)`"),
        })
    }

    fn hint(&self) -> Option<&'static str> {
        const HEADER: &str = "write `seq f(Int x) : Int`, or for a pattern `map f([Int] a) : [Int] out`";
        let found = if self.span.range().is_empty() { "" } else { self.found };
        let after = |text| self.before.ends_with(text);
        Some(match (self.rule, found) {
            (Rule::missing_module, _) => "a file is one module: `name { ... }`",
            (_, "“" | "”" | "‘" | "’" | "„") => "quotes must be straight: `\"`",
            (_, "#") => "a comment starts with `//`",
            (_, "++" | "--") => "`++` and `--` follow a variable in a statement of their own, and have no value",
            (Rule::stray_loop_header, _) => {
                "write `for i in 0:n { ... }` or `for var Int i = 0; i < n; i++ { ... }`, without parentheses"
            }
            _ if self.in_loop_header => {
                "write `for i in 0:n { ... }`, `for x in a { ... }` or `for var Int i = 0; i < n; i++ { ... }`"
            }
            (Rule::stray_item, "export") => "`export` stands before a `seq` function: `export seq f(Int x) : Int`",
            (Rule::missing_result, _) => HEADER,
            (Rule::missing_lparen, _) if self.parent == Rule::parameters => HEADER,
            (Rule::stray_item, _) if self.after_leading_type().is_some() => HEADER,
            (Rule::missing_arrow | Rule::missing_binder, _) => "write `[for i in 0:n, j in 0:m => i + j]`",
            (Rule::missing_rbracket, "for") => "the loop comes first: `[for i in 0:n => i * i]`",
            (Rule::missing_rparen | Rule::missing_rbracket | Rule::missing_item_brace, "if") => {
                "a choice is `condition ? a : b`"
            }
            (Rule::missing_type, "(") if self.parent == Rule::variable => "write `var a, b = f(x)`",
            (Rule::missing_name, "[") if self.rest.starts_with("[:") => "in a type, `_` is any extent: `Double[_]`",
            (Rule::missing_name, "[") => "an array type is `Int[n]`, or with any extent `[Int]`",
            (Rule::missing_name, _) if self.parent == Rule::parameter => {
                "a type comes before the name, as in `Int count`"
            }
            (Rule::missing_name, _) if self.parent == Rule::variable => {
                "a variable has a type or a value, as in `var Int count` or `var count = 0`"
            }
            (Rule::missing_equals, _) if self.parent == Rule::variable => "write `var a, b = f(x)`",
            (Rule::missing_equals, _) => "a constant has a value and no type: `const N = 8`",
            (Rule::stray_print_item, _) => "items have nothing between them, and values go in braces: `\"n = \" {n}`",
            (Rule::missing_chevrons, _) => "call a pattern as in `b = f<<<>>>(a)`",
            (Rule::missing_expr, ">" | ">>>") if after("<<") => "call a pattern as in `b = f<<<>>>(a)`",
            (Rule::missing_expr, "{") if after("=") => "a list has square brackets: `[1, 2]`",
            (Rule::missing_expr, "]" | ")") if after(",") => "there is no comma after the last item",
            (Rule::missing_rbracket, ":") => "a range as an array is `arange(a, b)`",
            (Rule::missing_rparen, "=") if self.parent == Rule::arguments => "arguments have no names",
            (Rule::stray_header | Rule::missing_rparen, "=") => "compare with `==`",
            (Rule::missing_rparen | Rule::missing_rbracket, _) if found.starts_with(char::is_alphanumeric) => {
                "a comma or an operator may be missing before this"
            }
            (Rule::missing_rbrace, _) if !self.rest.is_empty() => {
                "every block must end before the next function starts"
            }
            (_, ".") => "values have no fields; the length of an array `a` is `#a`",
            (Rule::stray_statement, "else") => "`else` directly follows the `}` of an `if`",
            (Rule::stray_statement | Rule::stray_header, ")" | "]") => "no bracket is open here",
            (Rule::stray_statement, "include") => "`include` stands outside functions",
            (Rule::missing_block | Rule::stray_header, _) => "a body always has braces",
            (Rule::stray_item, _) => {
                "a declaration starts with `var`, `const`, `include`, `seq` or the kind of a pattern"
            }
            _ => return None,
        })
    }
}
