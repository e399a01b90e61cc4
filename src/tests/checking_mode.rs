//! The checking mode must notice a wrong claim of independence, and a sweep whose reach is too short.

use super::observed;
use crate::apt::visit::each_stmt_mut;
use crate::apt::*;
use crate::interp::ScheduleChecker;
use crate::passes::testing::compiled;

fn checked(text: &str, last_pass: &str, mut damage: impl FnMut(&mut StmtKind)) -> (i32, String) {
    let (mut program, sources) = compiled(text, Some(last_pass));
    program.functions.iter_mut().for_each(|own| each_stmt_mut(&mut own.body, &mut |stmt| damage(&mut stmt.kind)));
    observed(&program, &sources, &mut ScheduleChecker::default())
}

#[test]
fn iterations_that_meet_are_reported() {
    for (body, meets) in [
        ("o[x[INDEX]] = INDEX", "iterations 1 and 3 of the parallel nest `f` meet in cell 2 of `o`"),
        ("o[INDEX] = o[x[INDEX]] + 1", "iterations 0 and 1 of the parallel nest `f` meet in cell 1 of `o`"),
    ] {
        let text = format!(
            "m {{ map f([Int] x) : [Int] o {{ {body} }}
            seq main() : Void {{ var [Int] o = [0, 0, 0, 0]  o = f<<<>>>([1, 2, 0, 2 + arg_count()])  print({{o}}) }} }}"
        );
        assert_eq!(checked(&text, "parallelise", |_| {}).0, 0);
        let (status, message) = checked(&text, "parallelise", |kind| {
            if let StmtKind::Nest(nest) = kind {
                nest.order = Order::Independent;
            }
        });
        assert!(status == 3 && message.contains(meets), "{message}");
    }
}

#[test]
fn sweeps_run_by_tiles() {
    let text = "m {
        dp spread([Int] now) : [Int] next { next[INDEX1] = now[INDEX1 - 2] + now[INDEX1 + 2] }
        seq main() : Void {
            var [Int] a = init_List([5000], 0)
            a[2500] = 1
            a = spread<<<10>>>(a)
            print({a[2500]} \" \" {a[2504]})
        }
    }";
    // A row of Pascal's triangle.
    let right = (0, "252 210\n".to_owned());
    assert_eq!(checked(text, "time-loops", |_| {}), right);
    let shorten = |kind: &mut StmtKind| {
        if let StmtKind::Sweep(sweep) = kind {
            sweep.reach[0] = Some(1);
        }
    };
    assert_ne!(checked(text, "time-loops", shorten), right);
}
