//! What `.inet` adds to HVM2's nets.

use aptc_inet::{self as inet, Foreign, Number};
use aptc_runtime::element::Element;
use aptc_runtime::fault::Stop;

use crate::{assert_faults, assert_gives, reduce, schedules, with_main};

/// Once as it is, and once inside a definition, where it is compiled.
#[track_caller]
fn assert_computes(first: &str, node: &str, expected: &str) {
    assert_gives(&format!("@main = r & {first} ~ {node}"), expected);
    assert_gives(&format!("@main = r & @f ~ ({first} r) @f = ({node} r)"), expected);
}

#[test]
fn integers_wrap_at_their_own_width() {
    assert_computes("2147483647_i32", "$add.i32(1_i32 r)", "-2147483648_i32");
    assert_computes("-2147483648_i32", "$div.i32(-1_i32 r)", "-2147483648_i32");
    assert_computes("4294967296_i64", "$mul.i64(2147483648_i64 r)", "-9223372036854775808_i64");
    assert_computes("0_u64", "$sub.u64(1_u64 r)", "18446744073709551615_u64");
    assert_computes("18446744073709551615_u64", "$gt.u64(1_u64 r)", "1_bool");
    assert_computes("-7_i64", "$rem.i64(2_i64 r)", "-1_i64");
    assert_computes("1_i64", "$shl.i64(62_i32 r)", "4611686018427387904_i64");
    assert_computes("300_i32", "$cast.i32.u8(r)", "44_u8");
}

#[test]
fn reals_keep_every_bit() {
    assert_computes("0.1_f64", "$add.f64(0.2_f64 r)", "0.30000000000000004_f64");
    assert_computes("16777216.0_f32", "$add.f32(1.0_f32 r)", "16777216.0_f32");
    assert_computes("1e300_f64", "$mul.f64(1e300_f64 r)", "+inf_f64");
    assert_computes("0.0_f64", "$neg.f64(r)", "-0.0_f64");
    assert_computes("1.0_f64", "$bits.f64.u64(r)", "4607182418800017408_u64");
    assert_computes("0.1_f64", "$fma.f64(10.0_f64 -1.0_f64 r)", "5.551115123125783e-17_f64");
    assert_computes("5e-324_f64", "{#1 $add.f64(x r) x}", "1e-323_f64");
}

#[test]
fn min_and_max_of_reals_are_choices_and_minimum_and_maximum_are_ieee() {
    assert_computes("-0.0_f64", "$min.f64(0.0_f64 r)", "0.0_f64");
    assert_computes("-0.0_f64", "$minimum.f64(0.0_f64 r)", "-0.0_f64");
    assert_computes("0x7FC00000_f32", "$max.f32(1.5_f32 r)", "1.5_f32");
    assert_computes("0x7FC00000_f32", "$maximum.f32(1.5_f32 $eq.f32(1.5_f32 r))", "0_bool");
}

#[test]
fn selects_and_checks() {
    assert_computes("0_bool", "$select(1_i32 2.5_f64 r)", "2.5_f64");
    assert_computes("4_i64", "$check.index(5_i64 r)", "1_bool");
    assert_computes("5_i64", "$check.index(5_i64 r)", "0_bool");
    assert_computes("7_i32", "?((* (n n)) r)", "6_i32");
}

#[test]
fn an_if_erases_the_tree_that_it_does_not_choose() {
    assert_computes("7_i32", "$if((1 2) (3 4) r)", "(1 2)");
    assert_computes("0_bool", "$if((1 2) (3 4) r)", "(3 4)");
    assert_computes("72057594037927936_i64", "$if(1 2 r)", "1");
    assert_faults("@main = r & 1 ~ $if(1 2 r)", "cannot take a 24-bit number");
}

#[test]
fn a_try_calls_only_after_the_status_0() {
    let with_status = |status| with_main("typed.inet", &format!("r & @f ~ ({status} r) @f = ($try@fib(7_i64 r) r)"));
    assert_gives(&with_status("0_i64"), "13_i64");
    assert_gives(&with_status("4_i64"), "(4_i64 *)");
}

#[test]
fn mixed_types_and_zero_divisors_are_faults() {
    assert_faults("@main = r & 1_i32 ~ $add.i32(1_i64 r)", "`$add.i32` cannot take i32 and i64");
    assert_faults("@main = r & 1 ~ $add.i32(1_i32 r)", "cannot take a 24-bit number");
    assert_faults("@main = r & 1_i32 ~ $([+1] r)", "takes 24-bit numbers, not i32");
    assert_faults("@main = r & 1.0_f64 ~ ?(* r)", "a switch takes an integer");
    assert_faults("@main = r & @f ~ (0_i64 r) @f = (x r) & 1_i64 ~ $div.i64(x r)", "division by zero");
}

#[test]
fn an_operator_that_still_waits_is_not_shown_with_its_operands_swapped() {
    assert_eq!(reduce("@main = (x r) & 5_i32 ~ $sub.i32(x r)", &schedules()[0]).unwrap().0, "(x0 x1)");
}

#[test]
fn labels_decide_whether_duplicators_annihilate() {
    assert_gives("@main = (a b) & {#3 1 2} ~ {#3 a b}", "(1 2)");
    assert_gives("@main = (a b) & {#3 1 2} ~ {#4 a b}", "({#3 1 2} {#3 1 2})");
    assert_gives("@main = (a b) & @pair ~ {#1 a b} @pair = {1 2}", "(@pair @pair)");
}

#[test]
fn strict_calls_recurse() {
    assert_gives(&with_main("typed.inet", "r & 1000_i64 ~ $@triangle(0_i64 r)"), "500500_i64");
    assert_gives(&with_main("typed.inet", "r & 12_i64 ~ $@fib(r)"), "144_i64");
}

#[test]
fn an_amb_passes_on_the_first_arrival_first() {
    assert_gives("@main = (a b) & 1 ~ %(late a c) & c ~ b & late ~ 1", "(1 1)");
    // The second arrival is computed from the first, so there is only one order.
    assert_gives("@main = (a b) & 5 ~ %(late {a $([+1] late)} b)", "(5 6)");
    assert_gives("@main = (a b) & late ~ %(5 {a $([+1] late)} b)", "(5 6)");
    assert_gives("@main = (a b) & @f ~ (5 (a b)) @f = (%(late {a $([+1] late)} b) (a b))", "(5 6)");
}

#[test]
fn racing_ambs_lose_nothing() {
    let race = "@race = (?((@race.leaf @race.more) r) r)
        @race.leaf = r & 1 ~ %(2 $([*] $(other r)) other)
        @race.more = ({n m} r) & @race ~ (n $([+] $(right r))) & @race ~ (m right)
        @main = r & @race ~ (6 $([+0] r))";
    assert_gives(race, "128");
}

/// Notes its second operand, and hands the first, a token, on.
struct Log(Vec<u64>);

impl Foreign for Log {
    fn call(&mut self, operator: u32, operands: &[Number]) -> Result<Number, Stop> {
        self.0.push(operands[1].bits);
        if operator == 0 { Ok(Number { ty: Element::Bool, bits: 0 }) } else { Err(Stop::Exit(7)) }
    }
}

#[test]
fn a_token_orders_the_effects() {
    let main = "r & 0_bool ~ $host.0(slow $host.0(2_i64 $host.1(3_i64 $host.0(4_i64 r)))) & 10_i64 ~ $@fib(slow)";
    let text = with_main("typed.inet", main);
    for settings in schedules() {
        let mut log = Log(Vec::new());
        let stop = inet::run(&inet::parse(&text).unwrap(), &settings, Some(&mut log)).unwrap_err();
        assert_eq!((log.0, stop), (vec![55, 2, 3], Stop::Exit(7)));
    }
    assert_faults(&text, "nothing serves `$host.0`");
}
