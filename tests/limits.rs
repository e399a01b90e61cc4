//! Programs of extreme size or shape get a result or a message, in bounded time and memory.

use std::path::Path;
use std::process::{Command, Stdio};

/// Processor time does not depend on the machine's load. Each case needs a tenth of this; a quadratic one far more.
const CAPS: &str = "ulimit -v 1048576 && ulimit -t 30 && exec \"$@\"";

/// The exit status, which is never a signal, and the messages.
fn capped(folder: &Path, arguments: &[&str]) -> (i32, String) {
    let mut command = Command::new("sh");
    command.current_dir(folder).args(["-c", CAPS, "sh", env!("CARGO_BIN_EXE_aptc")]).args(arguments);
    let output = command.stdout(Stdio::null()).output().unwrap();
    let messages = String::from_utf8(output.stderr).unwrap();
    (output.status.code().unwrap_or_else(|| panic!("{arguments:?}: {}: {messages:.500}", output.status)), messages)
}

fn folder_with(source: &str) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("m.apt"), source).unwrap();
    folder
}

#[track_caller]
fn refused(source: &str, reason: &str) {
    let (status, messages) = capped(folder_with(source).path(), &["check", "m.apt"]);
    assert!(status == 1 && messages.contains(reason), "status {status}: {messages:.500}");
    assert!(messages.len() < 200_000, "{} bytes of messages", messages.len());
}

/// Dumping checks the program first.
#[track_caller]
fn accepted(source: &str) {
    let folder = folder_with(source);
    for (stage, format) in [("ast", "json"), ("apt", "text")] {
        let (status, messages) = capped(folder.path(), &["dump", "m.apt", "--stage", stage, "--format", format]);
        assert_eq!(status, 0, "{messages:.500}");
    }
}

fn program(declarations: &str, statements: &str) -> String {
    format!("m {{ {declarations} seq main() : Void {{ var Int x = arg_count() {statements} }} }}")
}

fn numbered(count: usize, part: impl Fn(usize) -> String) -> String {
    (0..count).map(part).collect()
}

#[test]
fn deep_nesting() {
    let forms =
        [("(", ")"), ("(", ""), ("(]", ""), ("[", "]"), ("abs(", ")"), ("x[", "]"), ("x ? ", " : 0"), ("f<<<", "")];
    for (open, close) in forms {
        refused(&program("", &format!("x = {}1{}", open.repeat(100_000), close.repeat(100_000))), "nested more than");
    }
    for open in ["{", "if x {", "print({"] {
        refused(&program("", &(open.repeat(100_000) + &"}".repeat(100_000))), "nested more than");
    }
    refused(&program(&format!("var {}Int{} a", "[".repeat(100_000), "]".repeat(100_000)), ""), "nested more than");
    refused(&program("", &")".repeat(100_000)), "expected a statement");
    refused(&program(&format!("x {{ \"{}\" }}", "{".repeat(100_000)), ""), "expected a declaration");
    accepted(&program("", &format!("x = {}x{}", "(1 + ".repeat(250), ")".repeat(250))));
}

#[test]
fn long_expressions() {
    for link in ["x + ", "x ? 1 : ", "- ", "!", "x and "] {
        refused(&program("", &format!("x = {}x", link.repeat(100_000))), "operators");
        accepted(&program("", &format!("x = {}x", link.repeat(4000))));
    }
    refused(&program("", &format!("x = x{}", "[0]".repeat(100_000))), "operators");
    accepted(&program("", &format!("x = {}x", "arg_count() and ".repeat(4000))));
}

#[test]
fn long_else_if_chains() {
    let chain = |cases: usize, last: &str| format!("{}{{ {last} }}", "if arg_count() { x++ } else ".repeat(cases));
    accepted(&program("", &chain(4000, "")));
    refused(&program("", &chain(20_000, "")), "cases");
    refused(&program("", &chain(4000, &chain(4000, ""))), "cases");
}

#[test]
fn a_long_chain_of_conditions_with_calls_is_optimised_and_run() {
    let cases = numbered(4000, |n| format!("if next() == 3000 {{ x = {n} }} else "));
    let counter = "var Int calls = 0 seq next() : Int { calls++ return calls }";
    let source = program(counter, &format!("{cases}{{ x = -1 }} exit(x == 2999 and calls == 3000 ? 7 : 1)"));
    assert_eq!(capped(folder_with(&source).path(), &["run", "m.apt", "--target", "interp", "-O2"]), (7, String::new()));
}

#[test]
fn includes() {
    let folder = folder_with("m { include \"f0\" }");
    let link = |from: usize, to: &str| {
        std::fs::write(folder.path().join(format!("f{from}.apt")), format!("f {{ include \"{to}\" }}")).unwrap();
    };
    link(0, "./m");
    assert_eq!(capped(folder.path(), &["check", "m.apt"]), (0, String::new()));
    (0..100).for_each(|from| link(from, &format!("f{}", from + 1)));
    assert!(capped(folder.path(), &["check", "m.apt"]).1.contains("includes are nested"));
}

#[test]
fn calls_that_double() {
    let same = numbered(40, |n| format!("seq f{n}(Int x) : Int {{ return f{0}(x) + f{0}(x + 1) }}\n", n + 1));
    accepted(&program(&(same + "seq f40(Int x) : Int { return x }"), "x = f0(x)"));
    for filler in [String::new(), "var Int r = 0 ".to_owned() + &"r = rand() ".repeat(200)] {
        let call = |n: usize, extra: usize| format!("f{}(init_List([2L * #a + {extra}]))", n + 1);
        let distinct =
            numbered(40, |n| format!("seq f{n}([Int] a) : Void {{ {filler} {} {} }}\n", call(n, 0), call(n, 1)));
        refused(&program(&(distinct + "seq f40([Int] a) : Void { }"), "f0([1])"), "shapes");
    }
}

#[test]
fn deep_chains() {
    let functions = |depth: usize, terms: usize| {
        let chain =
            numbered(depth, |n| format!("seq f{n}() : Int {{ return f{}(){} }}\n", n + 1, " + 1".repeat(terms)));
        program(&format!("{chain} seq f{depth}() : Int {{ return 0 }}"), "x = f0()")
    };
    accepted(&functions(990, 1));
    refused(&functions(20_000, 1), "in a chain");
    refused(&functions(50, 4000), "nested more than");
    let globals = numbered(20_000, |n| format!("var Int g{n} = g{}\n", n + 1));
    refused(&program(&(globals + "var Int g20000"), ""), "in a chain");
}

#[test]
fn large_sources() {
    let comment = |bytes: usize| program(&format!("/*{}*/", "ü".repeat(bytes / 2)), "");
    accepted(&comment((8 << 20) - 100));
    refused(&comment(8 << 20), "at most 8 MiB");
    refused(&program("", &"x++ ".repeat(2_000_000)), "tokens");
    refused(&program("", &"x".repeat(1_000_000)), "characters");
    accepted(&program("", &format!("print(\"{}\")", "x".repeat(8_000_000))));
}

#[test]
fn large_lists() {
    let list = |cells: usize| program("", &format!("var [Int] a = [{}x]", "x,".repeat(cells)));
    accepted(&list(249_000));
    refused(&list(4_000_000), "tokens");
    let uses = format!("const A = [{}1] {}", "1,".repeat(100_000), "x += A[x] ".repeat(40_000));
    accepted(&program("", &uses));
}

#[test]
fn many_declarations_on_one_line() {
    accepted(&program(&numbered(50_000, |n| format!("var Int g{n} = arg_count() ")), ""));
    accepted(&program(
        &numbered(19_000, |n| format!("seq f{n}() : Void {{ }} ")),
        &numbered(19_000, |n| format!("f{n}() ")),
    ));
    accepted(&program("", &"print(\"ü\" {x}) ".repeat(60_000)));
    let calls = "var [Int] a = init_List([30000]) ".to_owned() + &"a = p<<<>>>() ".repeat(30_000);
    let stores = numbered(20_000, |n| format!("o[INDEX + {n}] = 1 "));
    accepted(&program(&format!("map p() : [Int] o {{ {stores} }}"), &calls));
}

#[test]
fn many_globals_through_many_calls() {
    let globals = numbered(10_000, |n| format!("var Int g{n} = arg_count() "));
    let user = format!("seq all() : Void {{ print({}) }}", numbered(10_000, |n| format!("{{g{n}}}")));
    refused(&program(&(globals + &user), &"all() ".repeat(10_000)), "global variables");
}

#[test]
fn many_errors() {
    let globals = numbered(20_000, |n| format!("var Int g{n} "));
    refused(&program(&globals, &numbered(20_000, |n| format!("h{n}++ "))), "there is no variable");
    for mistake in [") \n", "if x ", "for ", "for\n", "var\n", "x = 1;", "\\\"", "x x {}", "print(x) "] {
        refused(&program("", &mistake.repeat(490_000 / mistake.len().min(4))), "error");
    }
}
