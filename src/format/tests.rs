use std::path::{Path, PathBuf};

use super::*;
use crate::syntax::lexer::{Kind, tokens};

/// Formats `text`, and checks what must hold for any text.
fn formatted(text: &str) -> String {
    formatted_as(text, Dialect::Apt)
}

fn formatted_as(text: &str, dialect: Dialect) -> String {
    let result = format(text, dialect).unwrap_or_else(|errors| panic!("{errors:?} in\n{text}"));
    let words = |text| tokens(text).map(|token| token.text.trim_end().replace('\r', "")).collect::<Vec<_>>();
    assert_eq!(words(&result), words(text));
    assert_eq!(format(&result, dialect).unwrap(), result, "formatting again changes it; the input was\n{text}");
    result
}

/// The body of a function, without the indentation that the function gives it.
fn body(statements: &str) -> String {
    let text = formatted(&format!("m {{\nseq f() : Void {{\n{statements}\n}}\n}}"));
    let lines: Vec<_> = text.lines().map(|line| line.strip_prefix("        ").unwrap_or(line)).collect();
    lines[2..lines.len() - 2].join("\n")
}

#[test]
fn declarations() {
    let text = "\n\n// top\nm{include\"a\"const N=-1 var[[Int]]t=[[1,2],[3,4]]\n\n\n\n export seq\tf ([Int]a,Int scan):Int\n{\n\n\
                return scan\n\n}scan s([Int]a):[Int]export{export+=a[INDEX]}seq g():Void{\n}}// end";
    let expected = "\
// top
m {
    include \"a\"
    const N = -1
    var [[Int]] t = [[1, 2], [3, 4]]

    export seq f([Int] a, Int scan) : Int {
        return scan
    }
    scan s([Int] a) : [Int] export { export += a[INDEX] }
    seq g() : Void {}
} // end
";
    assert_eq!(formatted(text), expected);
}

#[test]
fn spaces() {
    for (written, expected) in [
        ("x=- -y+ + +z- ~ ! #a[0]", "x = - -y + + +z - ~!#a[0]"),
        ("x=not(a)and(b)mod 2 in[1,-2]?f (1):-3", "x = not (a) and (b) mod 2 in [1, -2] ? f(1) : -3"),
        ("t [ i ]=p <<< n,[0,1] >>> ( a,b )", "t[i] = p<<<n, [0, 1]>>>(a, b)"),
        ("print (\"a\"{ x }{y}\"b\"\"c\")", "print(\"a\" {x} {y} \"b\" \"c\")"),
        ("write(\"f\",{a})a=read (\"f\")", "write(\"f\", {a})\na = read(\"f\")"),
        ("for var Int i=0;i<n;i ++{x--}", "for var Int i = 0; i < n; i++ { x-- }"),
        ("for var[Int]r in m{}return(1)", "for var [Int] r in m {}\nreturn (1)"),
        ("x++ -y", "x++\n-y"),
    ] {
        assert_eq!(body(written), expected);
    }
}

#[test]
fn array_forms() {
    for (written, expected) in [
        ("b=a [ 1 : - 1 , : : 2 ]+a[i+1 :]", "b = a[1:-1, ::2] + a[i + 1:]"),
        ("a[ : ,newaxis , : (n) : #a]=a[: : -1]", "a[:, newaxis, :(n):#a] = a[::-1]"),
        ("x=c?a[1 :]:a[ :c?1:2]", "x = c ? a[1:] : a[:c ? 1 : 2]"),
        ("x=a[c?1:2 : n]", "x = a[c ? 1 : 2:n]"),
        ("for i in n-1 : -1 : -1{x=i>0?1:2}", "for i in n - 1:-1:-1 { x = i > 0 ? 1 : 2 }"),
        ("for i in : n :{}", "for i in :n: {}"),
        ("x=-a** - 2@b x**=2 x@=b", "x = -a ** -2 @ b\nx **= 2\nx @= b"),
        ("x=[ for i in-1 : 2,j in 0 :=>-i*2i ]", "x = [for i in -1:2, j in 0: => -i * 2i]"),
        ("var Double [ n,m+1 ]u var a,_=f(u)a,u[0]=1,2", "var Double[n, m + 1] u\nvar a, _ = f(u)\na, u[0] = 1, 2"),
        ("return a,(b,c)", "return a, (b, c)"),
        ("x=1 assert(x>0,\"x\")", "x = 1\nassert(x > 0, \"x\")"),
    ] {
        assert_eq!(body(written), expected);
    }
}

#[test]
fn formats_stay_as_they_are() {
    assert_eq!(body("print({ x :10.2e }{k: d}{k:+ 5d}{x:-#.3f})"), "print({x:10.2e} {k: d} {k:+ 5d} {x:-#.3f})");
    assert_eq!(body("write(f,{c?a[1 :]:b\n:5d/*c*/})"), "write(f, {c ? a[1:] : b:5d /*c*/})");
}

#[test]
fn headers_with_generics_sizes_and_several_results() {
    let text = "m{seq f < S,T > ( inout[S]a,inout T [n,_]b,[Int[n<2?1:n]]c ):( T,T[n-1] ){return a<b,a>(b)}\n\
                map g<T>(T[n]a):(T[n]lo,T[n]hi){}var v=w[1 :]var k=c?1:2}";
    let expected = "\
m {
    seq f<S, T>(inout [S] a, inout T[n, _] b, [Int[n < 2 ? 1 : n]] c) : (T, T[n - 1]) { return a < b, a > (b) }
    map g<T>(T[n] a) : (T[n] lo, T[n] hi) {}
    var v = w[1:]
    var k = c ? 1 : 2
}
";
    assert_eq!(formatted(text), expected);
}

#[test]
fn long_array_forms_break_outside_their_slices_and_names() {
    let (long, term) = ("x".repeat(60), "u[1:-1, 2:] * v[:-2, 1:-1]");
    let three = [term; 3].join(" + ");
    assert_eq!(body(&format!("x = {three} + {three}")), format!("x = {three}\n    + {three}"));
    assert_eq!(
        body(&format!("var iterations, change = f({long}, {long})")),
        format!("var iterations, change = f({long},\n    {long})")
    );
    assert_eq!(
        body(&format!("x = [for i in 0:n, j in 0:{long} => i + {long}]")),
        format!("x = [for i in 0:n, j in 0:{long}\n     => i + {long}]")
    );
}

/// Apart from indentation, and from the breaks that long or crowded lines get.
#[test]
fn the_array_programs_have_the_standard_spacing() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/programs/arrays");
    for name in ["functions", "operators", "pattern_values", "ranges", "slices"] {
        let text = std::fs::read_to_string(folder.join(name).with_extension("apt")).unwrap();
        assert!(formatted(&text).split_whitespace().eq(text.split_whitespace()), "{}", formatted(&text));
    }
}

#[test]
fn blocks() {
    assert_eq!(body("if a{if b{c=1}}else{c=2}"), "if a { if b { c = 1 } } else { c = 2 }");
    assert_eq!(body("if a {b=1 c=2}"), "if a {\n    b = 1\n    c = 2\n}");
    assert_eq!(body("if a { b=1 }\nelse\n{ b=2 }"), "if a {\n    b = 1\n} else {\n    b = 2\n}");
    assert_eq!(body("x = 1 {\ny = 2 }"), "x = 1\n{\n    y = 2\n}");
    let long = "y".repeat(100);
    assert_eq!(body(&format!("while a {{ x = {long} }}")), format!("while a {{\n    x = {long}\n}}"));
}

#[test]
fn line_breaks_inside_a_statement_stay() {
    assert_eq!(body("x = a\n- f(b,\nc) +\nd"), "x = a\n    - f(b,\n    c) +\n    d");
    assert_eq!(body("if a\nand b {\nc = 1\n}"), "if a\n        and b {\n    c = 1\n}");
    assert_eq!(body("t = [[1, 2],\n[3, 4]]"), "t = [[1, 2],\n     [3, 4]]");
    assert_eq!(body("t = [\n[1, 2],\n[3, 4]\n]"), "t = [\n    [1, 2],\n    [3, 4]\n]");
}

#[test]
fn long_lines_break_at_the_loosest_joint() {
    let term = "alpha[i + 1] * beta[i - 1]";
    let three = [term; 3].join(" + ");
    assert_eq!(body(&format!("x = {three} + {three}")), format!("x = {three}\n    + {three}"));
    let three = [term; 3].join(", ");
    assert_eq!(body(&format!("f({three}, {three})")), format!("f({three},\n    {three})"));
}

#[test]
fn comments() {
    assert_eq!(
        body("a=1// one  \nlonger=2   // two\n\n\n  // own\nb=3"),
        "a = 1      // one\nlonger = 2 // two\n\n// own\nb = 3"
    );
    assert_eq!(
        body("if a { // why\n// nothing\n} // then\nelse {/*no*/}"),
        "if a { // why\n    // nothing\n} // then\nelse { /*no*/\n}"
    );
    assert_eq!(body("f( /* x */ 1/* y */ , // z\n2)"), "f(/* x */ 1 /* y */, // z\n    2)");
    assert_eq!(body("/* a\n\t b */ x = 1"), "/* a\n\t b */\nx = 1");
}

#[test]
fn the_first_line_decides_the_line_breaks() {
    assert_eq!(
        formatted("m{ // é\r\n/* a\n b */\nconst N=1}"),
        "m { // é\r\n    /* a\r\n b */\r\n    const N = 1\r\n}\r\n"
    );
}

#[test]
fn a_line_break_is_not_put_where_it_would_hide_a_missing_operator() {
    assert_eq!(body("z = 2   area(3) f() print({z})"), "z = 2 area(3)\nf()\nprint({z})");
    assert_eq!(body("z = 2 f() z++ area(3)"), "z = 2\nf()\nz++\narea(3)");
}

#[test]
fn a_return_keeps_its_meaning_in_each_dialect() {
    let text = "m {\nseq f() : Void {\nreturn\nf()\n}\n}";
    assert!(formatted_as(text, Dialect::Apt).contains("        return\n        f()\n"));
    assert!(formatted_as(text, Dialect::Par).contains("        return\n            f()\n"));
}

fn programs(folder: &Path) -> Vec<PathBuf> {
    let entries = walkdir::WalkDir::new(folder).sort_by_file_name().into_iter();
    let paths = entries.map(|entry| entry.unwrap().into_path());
    paths.filter(|path| crate::source::is_program(path)).collect()
}

/// Programs of this repository with other blanks, with comments anywhere, and with tokens lost or repeated.
#[test]
fn mutated_programs() {
    const BLANKS: [&str; 9] = ["", " ", "\n", "\n\n\n", "\r\n", "\r", " // é\n", "/* c */", "\n/* c\n d */ "];
    let rounds = std::env::var("APTC_FUZZ_ROUNDS").map_or(2, |rounds| rounds.parse().unwrap());
    let (mut random, mut accepted) = (fastrand::Rng::with_seed(1), 0);
    let paths = programs(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/programs"));
    for path in paths.iter().cycle().take(rounds * paths.len()) {
        let original = std::fs::read_to_string(path).unwrap();
        let (rarity, damages) = (random.usize(1..60), random.usize(..4) == 0);
        let mut text = String::new();
        for token in tokens(&original).filter(|token| token.kind != Kind::Comment) {
            let copies = if damages && random.usize(..100) == 0 { 2 * random.usize(..2) } else { 1 };
            text += &token.text.repeat(copies);
            let blank = BLANKS[random.usize(..BLANKS.len())];
            text += if random.usize(..rarity) == 0 && (damages || !blank.is_empty()) { blank } else { " " };
        }
        let dialect = if random.bool() { Dialect::Apt } else { Dialect::Par };
        if parse(&text, dialect).is_ok() {
            formatted_as(&text, dialect);
            accepted += 1;
        } else {
            assert!(!format(&text, dialect).unwrap_err().is_empty());
        }
    }
    assert!(accepted > rounds * paths.len() / 3, "only {accepted} programs parsed");
}
