//! Reading and writing nets, and HVM2's numbers.

use aptc_inet as inet;

use crate::{assert_faults, assert_gives, on_threads, reduce, with_main};

#[test]
fn malformed_nets_get_a_located_error() {
    let cases = [
        ("", "1:1: there is no definition of @main"),
        ("@main = (a b)", "1:10: the variable `a` occurs once"),
        ("@main = (a (a a))", "1:15: the variable `a` occurs a third time"),
        ("@main = 1\n@main = 2", "2:1: @main is defined twice"),
        ("@main = (1\n  @other)", "2:3: @other is not defined"),
        ("@main = (1 2 3)", "1:14: expected `)`, found `3`"),
        ("@main = (1)", "1:9: this kind of node holds 2 trees, not 1"),
        ("@main = {1 2)", "1:13: expected `}`"),
        ("@main = (1 ", "1:11: expected a tree, found the end"),
        ("@main = * & 1 2", "1:15: expected `~`"),
        ("@main = 16777216", "1:9: 16777216 does not fit the type u24"),
        ("@main = -8388609", "1:9: -8388609 does not fit the type i24"),
        ("@main = 256_u8", "1:9: 256 does not fit the type u8"),
        ("@main = 1e5", "1:9: `1e5` is not a number"),
        ("@main = 5i64", "1:9: `5i64` is not a number"),
        ("@main = [~]", "1:9: `[~]` is not an operator"),
        ("@main = $xor.f64(* *)", "1:9: `$xor.f64` is no operator"),
        ("@main = {#16777216 * *}", "1:9: a label is at most 16777215"),
        ("@main = é", "1:9: this `é` begins nothing"),
        ("#inet 2\n@main = *", "1:1: this is version 2 of the format"),
    ];
    for (text, expected) in cases {
        let error = inet::parse(text).unwrap_err().to_string();
        assert!(error.starts_with(expected), "{text}: {error}");
    }
    assert!(inet::parse_bytes(b"@main = *\n\xFF").unwrap_err().to_string().starts_with("2:1: this is not UTF-8"));
}

#[test]
fn layout_does_not_matter() {
    assert_gives("\u{feff}// sum\r\n@main=r&!1~$ ([+]$(0x10\tr))// end", "17");
    assert_gives("@main = (a/b.c-d$ a/b.c-d$)", "(x0 x0)");
}

#[test]
fn a_printed_book_reads_back() {
    let main = "(-0.0_f64 (0x7FF8000000000001_f64 (-inf_f32 ([:-3] %(a {#2 a 1.5} -4)))))\n#host a line";
    for text in [with_main("typed.inet", main), with_main("recursion.hvm", "*")] {
        let book = inet::parse(&text).unwrap();
        assert_eq!(inet::parse(&book.to_string()).unwrap(), book);
    }
}

#[test]
fn depth_needs_no_stack() {
    let deep = format!("{}*{}", "(1 ".repeat(100_000), ")".repeat(100_000));
    assert_eq!(reduce(&format!("@main = r & @f ~ (r *) @f = ({deep} *)"), &on_threads(1)).unwrap().0, deep);
}

#[test]
fn references_are_expanded_only_by_nodes() {
    assert_gives("@main = @f @f = 1", "@f");
    assert_gives("@main = * & @f ~ 5 @f = * & 1 ~ $([:/0] *)", "*");
    assert_gives("@main = (a b) & @f ~ {a b} @f = (x x)", "(@f @f)");
    assert_faults(
        "@main = (a b) & @f ~ {a b} @f = (@g *) @g = {x x}",
        "attempt to clone a non-affine global reference",
    );
}

#[test]
fn small_numbers() {
    let cases = [
        ("16777215", "+", "2", "1"),
        ("3", "-", "10", "16777209"),
        ("3", ":-", "10", "7"),
        ("4097", "*", "4097", "8193"),
        ("17", "%", "5", "2"),
        ("3", "<", "10", "1"),
        ("3", "!", "3", "0"),
        ("1", "<<", "33", "2"),
        ("2", ":>>", "64", "16"),
        ("-7", "/", "+2", "-3"),
        ("-7", "%", "+2", "-1"),
        ("-1", "<", "+1", "1"),
        ("+8388607", "+", "+1", "-8388608"),
        ("1.5", "*", "-2.0", "-3.0"),
        ("1.0", "/", "0.0", "+inf"),
        ("2.0", "^", "10.0", "1024.0"),
        ("2.0", "+", "1", "4194305"),
    ];
    for (left, symbol, right, expected) in cases {
        assert_gives(&format!("@main = r & {left} ~ $([{symbol}] $({right} r))"), expected);
        assert_gives(&format!("@main = r & @f ~ ({left} ({right} r)) @f = ($([{symbol}] $(b r)) (b r))"), expected);
        assert_gives(&format!("@main = r & @f ~ ({right} r) @f = ($([{symbol}{left}] r) r)"), expected);
    }
    assert_gives("@main = (a (b c)) & -2.75 ~ $([i24] a) & -2.75 ~ $([u24] b) & -3 ~ $([f24] c)", "(-2 (0 -3.0))");
    assert_gives("@main = r & 10 ~ $([-] r)", "[-0x000000A]");
    assert_faults("@main = r & @f ~ (0 r) @f = ($([%7] r) r)", "division by zero");
    assert_faults("@main = r & +1 ~ $([<<+1] r)", "an i24 cannot be shifted");
}

#[test]
fn a_negative_operand_may_be_written_as_bend_writes_it() {
    let times = |operand: &str| crate::reduce(&format!("@main = r & +21 ~ $([*{operand}] r)"), &crate::on_threads(1));
    assert_eq!(times("0x7FFFFFE").unwrap().0, "-42");
    assert!(aptc_inet::parse("@main = [*0x1000000]").is_err());
}
