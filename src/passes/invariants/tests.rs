//! Each test damages a sound program at some stage, and the verifier must name the invariant that this breaks.

use super::*;
use crate::apt::visit::each_stmt_mut;
use crate::passes::testing::compiled;

const SOURCE: &str = "m {
    var [Int] g = init_List([8])
    seq poke([Int] x, Int i) : Void {
        g[i] = x[i]
        if i > 0 { poke(x, i - 1) }
    }
    map shift([Int] x) : [Int] o { o[INDEX + 1] = o[INDEX + 1] + x[INDEX] }
    reduction best([Int] x) : Int at { if x[INDEX] > x[at] { at = INDEX } }
    seq main() : Int {
        var [Int] a = init_List([64], arg_count())
        var [Int] b = a
        b = shift<<<>>>(a)
        poke(b, 3)
        var Int at = 0
        at = best<<<>>>(b)
        return at
    }
}";

#[track_caller]
fn rejects(last_pass: &str, invariant: &str, damage: impl FnOnce(&mut Program)) {
    let (mut program, _) = compiled(SOURCE, Some(last_pass));
    assert_eq!(verify(&program), Ok(()));
    damage(&mut program);
    let (_, message) = verify(&program).expect_err("the damage went unnoticed");
    assert!(message.contains(invariant), "{message}");
}

fn each(program: &mut Program, mut change: impl FnMut(&mut Stmt)) {
    program.functions.iter_mut().for_each(|function| each_stmt_mut(&mut function.body, &mut change));
}

fn each_nest(program: &mut Program, name: &str, mut change: impl FnMut(&mut Nest)) {
    each(program, |stmt| match &mut stmt.kind {
        StmtKind::Nest(nest) if nest.name() == name => change(nest),
        _ => {}
    });
}

#[test]
fn each_stage_has_only_its_own_nodes() {
    rejects("parallelise", "before nests are examined", |program| program.stage = Stage::Patterns);
    rejects("inline", "has not been examined", |program| program.stage = Stage::Parallel);
    rejects("parallelise", "before nests are examined", |program| program.stage = Stage::Nests);
    rejects("parallelise", "does not commute", |program| program.stage = Stage::Planned);
    rejects("parallelise", "plan too early", |program| each_nest(program, "shift", |nest| nest.schedule.lanes = 4));
}

#[test]
fn iterations_that_meet_in_an_array() {
    rejects("parallelise", "parallel iterations meet in `b`", |program| {
        each_nest(program, "shift", |nest| {
            let Some(StmtKind::Assign { place, .. }) = nest.body.last_mut().map(|last| &mut last.kind) else {
                panic!()
            };
            place.subscripts[0] = place.subscripts[0].take() - 1;
        })
    });
}

#[test]
fn scalars_that_iterations_or_threads_share() {
    rejects("parallelise", "one running value", |program| each_nest(program, "shift", |nest| nest.order = Order::Scan));
    rejects("block-sums", "threads share a scalar", |program| {
        each_nest(program, "best", |nest| nest.schedule.threads = Threads::ByWork)
    });
    rejects("parallelise", "other than by one combiner", |program| {
        let mut data = program.data.clone();
        each_nest(program, "best", |nest| {
            let running = nest.body.iter().find_map(Stmt::as_combine).unwrap().places[0].clone();
            data.bind("peek", data.load(running, Span::default()), &mut nest.body);
        });
        program.data = data;
    });
}

#[test]
fn arrays_with_two_names() {
    let with_arguments = |change: fn(&mut Vec<Argument>)| {
        move |program: &mut Program| each(program, |stmt| stmt.call_mut().into_iter().for_each(|(_, all)| change(all)))
    };
    fn global(arguments: &mut [Argument]) -> (&mut Argument, Place) {
        let found = arguments.iter_mut().find(|own| matches!(own, Argument::Mutable(_))).unwrap();
        let Argument::Mutable(place) = found.clone() else { unreachable!() };
        (found, place)
    }
    rejects("inline", "both to read and to write", with_arguments(|all| all[0] = Argument::Array(global(all).1)));
    let as_read_only = with_arguments(|all| {
        let (argument, place) = global(all);
        *argument = Argument::Array(place);
    });
    rejects("inline", "given to read", as_read_only);
}
