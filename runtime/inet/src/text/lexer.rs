//! The tokens of HVM2's text, and of the extensions, which are all spelt so that HVM2 refuses them.

use logos::Logos;

#[derive(Logos, Clone, Copy, Debug, PartialEq)]
#[logos(skip r"[ \t\r\n\f]+")]
#[logos(skip(r"//[^\r\n]*", priority = 10, allow_greedy = true))]
pub enum Token {
    #[regex(r"@[A-Za-z0-9_./$-]+")]
    Reference,
    #[regex(r"[A-Za-z_./][A-Za-z0-9_./$-]*")]
    Variable,
    #[regex(r"[0-9+-][A-Za-z0-9_.+-]*")]
    Literal,
    #[regex(r"\[[^\[\]()\r\n]*\]")]
    Bracketed,
    #[token("*")]
    Eraser,
    #[token("(")]
    Constructor,
    #[regex(r"\{(#[0-9]+)?")]
    Duplicator,
    #[regex(r"\$[ \t\r\n]*\(")]
    Operate,
    #[regex(r"\?[ \t\r\n]*\(")]
    Switch,
    #[token("%(")]
    Amb,
    #[regex(r"\$[a-z][a-z0-9_.]*\(")]
    Operator,
    #[regex(r"\$@[A-Za-z0-9_./$-]+\(")]
    Call,
    #[regex(r"\$try@[A-Za-z0-9_./$-]+\(")]
    Try,
    #[token(")")]
    CloseRound,
    #[token("}")]
    CloseCurly,
    #[token("=")]
    Equals,
    #[regex("&!?")]
    And,
    #[token("~")]
    Tilde,
    #[regex(r"#[a-z][^\r\n]*", allow_greedy = true)]
    Directive,
}
