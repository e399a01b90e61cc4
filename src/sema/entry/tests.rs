use codespan_reporting::term::termcolor::NoColor;

use super::*;
use crate::machine::Machine;
use crate::source::Sources;
use crate::{diagnostic, passes, syntax};

const SOURCE: &str = "m {
  var [Int] meant_for_main = read(arg(0))
  var [Int] weights = [rand(), 2]
  var Int calls = 0
  map scale([Int] x) : [Int] y { y[INDEX] = weights[1] * x[INDEX] }
  reduction sum([Int] x) : Int s { s += x[INDEX] }
  scan running([Int] x) : [Int] s { s += x[INDEX] }
  dp row([Int] above) : [Int] below { below[INDEX1] = above[INDEX1 - 1] + above[INDEX1] }
  recursion twice(Int n) : Int r { r = 2 * n }
  export seq down(Int n) : Int { calls++  return n > 0 ? down(n - 1) : calls + weights[0] }
  export seq same([[Int]] a) : [[Int]] { calls += weights[0]  return a }
  map pairs([Int] x) : [Int] y { y[INDEX] = x[2 * INDEX] + x[2 * INDEX + 1] }
  seq main() : Void { print({meant_for_main} {down(1)}) }
}";

fn at(name: &str, shapes: &[(&str, &[i64])]) -> Roots {
    let shapes = shapes.iter().map(|(name, extents)| (name.to_string(), extents.to_vec())).collect();
    Roots::Entry { name: name.to_owned(), shapes }
}

/// The header of each entry after the shared passes, or the messages.
fn outcome(roots: &Roots) -> String {
    let (mut sources, mut diagnostics) = (Sources::default(), Diagnostics::default());
    let file = sources.add("m.apt".to_owned(), SOURCE.to_owned());
    let module =
        syntax::parse(file, SOURCE, crate::source::Dialect::Apt, &mut { limits::TOKENS }, &mut diagnostics).unwrap();
    let Some(mut program) = analyse(&[module], roots, Severity::Strict, &mut diagnostics) else {
        let mut messages = NoColor::new(Vec::new());
        diagnostics.into_sorted().iter().for_each(|one| diagnostic::write_human(&mut messages, one, &sources).unwrap());
        return String::from_utf8(messages.into_inner()).unwrap();
    };
    verify(&program).unwrap();
    assert!(program.main.is_none() && !to_tree(&program).to_text().contains("meant_for_main"));
    let options = passes::Options {
        optimise: true,
        strict_fp: false,
        profile: false,
        machine: Machine::SleptsovNet,
        splitting: Default::default(),
    };
    let context = passes::Context { options, sources: &sources, choices: &Default::default() };
    passes::run(&passes::pipeline(&options.machine), &mut program, &context).unwrap();
    let show = |&data: &DataId| format!("{} {}", program.data[data].name, show_shape(&program.data[data].shape));
    let header = |&entry: &FunctionId| {
        let Function { name, parameters, result, .. } = &program[entry];
        let all: Vec<_> = parameters.iter().chain(result).map(|data| show(data).trim().to_owned()).collect();
        format!("{name}({})", all.join(", "))
    };
    program.entries.iter().map(header).collect()
}

#[test]
fn entries_keep_their_parameters_through_the_passes() {
    for (roots, expected) in [
        (Roots::Exports, "down(n, return)same(a ?x?, return ?x?)"),
        (at("same", &[("a", &[5, 3])]), "same(a 5x3, return 5x3)"),
        (at("scale", &[("x", &[4])]), "scale(x 4, y 4)"),
        (at("pairs", &[("y", &[4]), ("x", &[8])]), "pairs(x 8, y 4)"),
        (at("sum", &[("x", &[4])]), "sum(x 4, s, s)"),
        (at("running", &[("x", &[4])]), "running(x 4, s 4)"),
        (at("row", &[("above", &[4])]), "row(above 4, steps, below 4)"),
        (at("twice", &[]), "twice(n, r)"),
    ] {
        assert_eq!(outcome(&roots), expected);
    }
}

#[test]
fn an_entry_that_does_not_fit_is_refused() {
    let requests = [
        at("scal", &[]),
        at("scale", &[]),
        at("same", &[("a", &[5])]),
        at("same", &[("a", &[5, -1])]),
        at("down", &[("n", &[5])]),
        at("sum", &[("x", &[5]), ("x", &[6])]),
        at("row", &[("above", &[5]), ("below", &[6])]),
    ];
    let text: String = requests.iter().map(|roots| format!("--- {roots:?}\n{}", outcome(roots))).collect();
    insta::with_settings!({ snapshot_path => "../../../snapshots/diagnostics", prepend_module_to_snapshot => false, omit_expression => true }, {
        insta::assert_snapshot!("names-bad_entry", text);
    });
}
