//! Each test damages a sound program in one way, and the verifier must name the invariant that this breaks.

use aptc_runtime::data::Severity;

use super::*;
use crate::diagnostic::Diagnostics;
use crate::{limits, sema, syntax};

/// Each line of `main` becomes one statement, except that the call of `twice` becomes two.
const SOURCE: &str = "m {
    map fill() : [Int] out { out[INDEX] = 1 }
    seq twice(Int n) : Int { return 2 * n }
    seq main() : Int {
        var Int x = 0
        var [Int] a = init_List([4])
        a = fill<<<>>>()
        x = twice(x)
        if x > 0 { var Int y = x  x = y } else { a[0] = x }
        return x
    }
}";
const PATTERN_CALL: usize = 2;
const CALL: usize = 3;
const BRANCH: usize = 5;

struct Parts<'a> {
    body: &'a mut Block,
    data: &'a mut DataTable,
    x: DataId,
    a: DataId,
}

const AT: Span = Span { file: 0, start: 0, end: 0 };

fn sound() -> Program {
    let (diagnostics, mut tokens) = (&mut Diagnostics::default(), limits::TOKENS);
    let module = syntax::parse(0, SOURCE, crate::source::Dialect::Apt, &mut tokens, diagnostics).unwrap();
    let program = sema::analyse(&[module], &sema::Roots::Main, Severity::Strict, diagnostics).unwrap();
    assert_eq!(verify(&program), Ok(()));
    program
}

#[track_caller]
fn assert_rejected(program: &Program, invariant: &str) {
    let (_, message) = verify(program).expect_err("the damage went unnoticed");
    assert!(message.contains(invariant), "{message}");
}

#[track_caller]
fn rejects(invariant: &str, damage: impl FnOnce(Parts)) {
    let mut program = sound();
    let body = &mut program.functions[program.main.unwrap().0 as usize].body;
    let [x, a] = [0, 1].map(|at| body[at].declared().unwrap());
    damage(Parts { body, data: &mut program.data, x, a });
    assert_rejected(&program, invariant);
}

#[track_caller]
fn rejects_added(invariant: &str, added: impl FnOnce(&mut Parts) -> Stmt) {
    rejects(invariant, |mut parts| {
        let stmt = added(&mut parts);
        parts.body.insert(BRANCH, stmt);
    });
}

fn int(value: u64) -> Expr {
    Expr::constant(Element::Int, value, AT)
}

fn cases(body: &mut Block) -> &mut Vec<BranchCase> {
    let StmtKind::Branch(cases) = &mut body[BRANCH].kind else { panic!("not the branch") };
    cases
}

#[test]
fn scopes() {
    rejects_added("`x` is declared twice", |parts| parts.body[0].clone());
    rejects("`x` is used out of its scope", |parts| drop(parts.body.remove(0)));
    rejects("`y` is used out of its scope", |parts| {
        let use_of_y = cases(parts.body)[0].body.pop().unwrap();
        parts.body.insert(BRANCH + 1, use_of_y);
    });
}

#[test]
fn types() {
    rejects_added("`x` is assigned another type", |parts| Stmt::assign(parts.x, Expr::long(1, AT)));
    rejects_added("`a` is assigned another type", |parts| Stmt::assign(parts.a, int(1)));
    rejects_added("subscripts that do not fit", |parts| Stmt::assign(Place::from(parts.a).at([int(0)]), int(1)));
    rejects_added("ill-typed", |parts| Stmt::assign(parts.x, parts.data.load(parts.x, AT) + Expr::long(2, AT)));
    rejects("`a` does not fit its initialiser", |parts| parts.data[parts.a].shape.push(Some(2)));
}

#[test]
fn branches() {
    rejects("needs a `Bool` condition", |parts| cases(parts.body)[0].condition = Some(int(1)));
    rejects("unless it is the last", |parts| cases(parts.body).reverse());
}

#[test]
fn calls() {
    rejects("arguments do not fit", |parts| parts.body[CALL].call_mut().unwrap().1.clear());
    rejects("arguments do not fit", |parts| {
        parts.body[CALL].call_mut().unwrap().1[0] = Argument::Array(parts.a.into())
    });
    rejects("result has another type", |parts| {
        parts.data[parts.body[CALL].declared().unwrap()].element = Element::Long
    });
    rejects("lacks an axis", |parts| {
        let StmtKind::ParallelCall(call) = &mut parts.body[PATTERN_CALL].kind else { panic!("not the pattern call") };
        call.domain.clear();
    });
}

#[test]
fn returns_and_swaps() {
    rejects_added("`Return` does not fit", |_| Stmt::new(StmtKind::Return(None), AT));
    rejects_added("can be swapped", |parts| Stmt::new(StmtKind::Swap(parts.a, parts.x), AT));
}

#[test]
fn indices_and_parameters_are_fixed() {
    for name in ["fill", "twice"] {
        let mut program = sound();
        let function = program.functions.iter_mut().find(|function| function.name == name).unwrap();
        let fixed = *function.indices.iter().chain(&function.parameters).next().unwrap();
        function.body.insert(0, Stmt::assign(fixed, Expr::constant(program.data[fixed].element, 0, AT)));
        assert_rejected(&program, "is written, but cannot change");
    }
}

#[test]
fn parallel_nests() {
    let around = |parts: &mut Parts, stmt: Stmt| {
        let index = parts.data.scalar("i", Element::Long, AT);
        let axis = Axis { index, start: Expr::long(0, AT), end: Expr::long(4, AT) };
        Stmt::nest(Nest::new(vec![axis], vec![stmt], Order::Independent, Vec::new()), AT)
    };
    rejects_added("assigned by parallel iterations", |parts| around(parts, Stmt::assign(parts.x, int(1))));
    rejects_added("a jump leaves a pattern", |parts| around(parts, Stmt::new(StmtKind::Break, AT)));
    let print = Stmt::new(StmtKind::Print { file: None, items: Vec::new() }, AT);
    rejects_added("input or output in parallel", |parts| around(parts, print));
}
