//! Readers, writers, priorities and linking.

use aptc_sleptsov::formats::{Format, Model, mcc};
use aptc_sleptsov::{Net, Transition};
use fastrand::Rng;
use serde_json::json;

use crate::{Folder, naive, random};

/// The net as it runs, with the arcs in a fixed order.
pub fn runnable(model: Model) -> Net {
    let mut net = model.ordered().unwrap().model.net;
    for Transition { inputs, inhibitors, outputs } in &mut net.transitions {
        inputs.sort();
        inhibitors.sort();
        outputs.sort();
    }
    net
}

pub fn refusal(format: Format, text: &str) -> String {
    match format.read(text.as_bytes()) {
        Ok(model) => model.ordered().err().unwrap_or_else(|| panic!("{text:?} is accepted")),
        Err(error) => error.locate("f", text.as_bytes()),
    }
}

#[test]
fn conversions_round_trip() {
    let mut converted = 0;
    for seed in 0..200 {
        let text = random::net(seed);
        let (original, mut judge) = (Format::Mcc.read(text.as_bytes()).unwrap(), naive::Net::parse(&text));
        let outcome = judge.run(50);
        for format in [Format::Mcc, Format::Msn, Format::Lsn, Format::Net, Format::Pnml] {
            match format.write(&original) {
                Ok(written) => {
                    let model = format.read(written.as_bytes()).unwrap();
                    assert_eq!(naive::Net::parse(&Format::Mcc.write(&model).unwrap()).run(50), outcome, "seed {seed}");
                    assert_eq!(runnable(model), runnable(original.clone()), "seed {seed}");
                    converted += 1;
                }
                Err(why) => assert!(why.contains("both an input and an inhibitor"), "{why}"),
            }
        }
    }
    assert!(converted > 600, "{converted}");
}

#[test]
fn written_mcc_keeps_a_loop_in_one_slot() {
    for seed in 0..100 {
        let mut text = Vec::new();
        mcc::write(&mcc::read(random::net(seed).as_bytes()).unwrap().0, &mut text).unwrap();
        let net = naive::Net::parse(str::from_utf8(&text).unwrap());
        for input in (0..net.mm * net.n).filter(|&cell| net.b_value[cell] > 0) {
            let mut others = (input % net.n..net.mm * net.n).step_by(net.n).filter(|&cell| cell != input);
            assert!(!others.any(|cell| net.d_value[cell] > 0 && net.d_index[cell] == net.b_index[input]));
        }
    }
}

#[test]
fn every_format_says_the_same_net_however_it_is_saved() {
    let texts = [
        (Format::Mcc, "3 2 2\n0 0\n2 0\n2 1\n-3 0\n1 0\n0 0\n1000 0\n0 0\n7 0 0\n# any trailer"),
        (Format::Msn, "3 2\n1 2\n0 0\n0 -1\n\n0 0\n0 1000\n0 0\n\n0 0\n1 0\n\n7 0 0"),
        (Format::Lsn, "3 2 5\n7 0 0\n1 1 1\n-2 -1 0\n1 2 2 and a remark\n3 2 -1\n-2 2 1000"),
        (Format::Lsn, ";\n3 2 5 1 0\n1 1 1\n; \u{4e2d}\n-2 -1 0\n1 2 2\n3 2 -1\n-2 2 1000\n1 7"),
        (Format::Net, "# c\ntr a [0,w[ p0 ->\npl p0 : {x y} (7) -> b*2\ntr b p2?-1 -> p1*1K\npr a < b\nnet n"),
        (
            Format::Ndr,
            "p 1 1 x 7 n\np 1 1 y 0 s s n\nt 1 1 a 0 w n\nt 1 1 b c 0 w n w e\np 1 1 {z \\}} 0 n\n\
             e x a 1 n\ne x 0.1 9 b 0.2 9 2 n\ne {z \\}} b ?-1 n\ne b y 1K n\ne b a 1 n\nh n",
        ),
    ];
    for (format, text) in texts {
        let spaced = text.replace('\n', " \t\n\n");
        for variant in [text.into(), text.replace('\n', "\r\n") + "\r\n", format!("\u{feff}{text}"), spaced] {
            let written = Format::Mcc.write(&format.read(variant.as_bytes()).unwrap()).unwrap();
            let outcome = naive::Net::parse(&written).run(9);
            assert_eq!((outcome.steps, outcome.marking), (2, vec![0, 3000, 0]), "{variant:?}");
        }
        let mut rng = Rng::with_seed(0);
        for length in 0..text.len() {
            let (mut damaged, cut) = (text.as_bytes().to_vec(), format.read(&text.as_bytes()[..length]));
            let is_counted =
                !matches!(format, Format::Net | Format::Ndr) && length < text.find('#').unwrap_or(text.len()) - 4;
            assert!(cut.is_err() || !is_counted, "{:?}", &text.as_bytes()[..length]);
            damaged[length] = rng.choice(*b"-09 \n;{}\\?*\xff").unwrap();
            if let Err(error) = format.read(&damaged) {
                assert!(error.offset <= damaged.len());
            }
        }
    }
}

#[test]
fn bad_files_get_located_errors() {
    use Format::*;
    for (format, text, message) in [
        (Mcc, "", "f:1:1: expected the number of places, found the end of the file"),
        (Mcc, "1000000000 1 1", "f:1:1: the header claims 1000000000 places"),
        (Mcc, "9 16000000 16000000\n1", "f:2:2: expected input index 2 of 256000000000000, found the end"),
        (Mcc, "2 1 1\n0\n1\n2\n1\n0 0", "f:4:1: transition 0 names place 2, but the last is 1"),
        (Mcc, "2 1 1\n-1\n1\n0\n1\n0 0", "f:2:1: transition 0 names place -1"),
        (Mcc, "1 1 2 0 0 1 1 0 0 0 0 1", "f:1:9: transition 0 has place 0 as an input twice"),
        (Mcc, "1 1 1 0 1 0 1\n# mu\n1", "f:2:1: expected the tokens of place 0 of 1, found `#`"),
        (Mcc, "1 1 1 0 1 0 1 -4", "f:1:15: a place cannot hold -4 tokens"),
        (Mcc, "1 1 1 0 1 0 1 9223372036854775808", "f:1:15: expected a number within 2^63 - 1"),
        (Msn, "16000000 16000000 1 1.5", "f:1:21: expected B[0][1] of a 16000000 by 16000000 matrix, found `1.5`"),
        (Msn, "1 1 1 0 1 3", "cycle: 0 > 0"),
        (Lsn, "16000000 1 0 0 0", "f:1:1: the header claims 16000000 places, far more than"),
        (Lsn, "1 1 9000000000 0 0\n1 1 1", "f:2:6: expected arc 2 of 9000000000"),
        (Lsn, "1 1 1 0 0\n-2 1 1", "f:2:1: there is no place 2"),
        (Lsn, "1 1 1 0 0\n1 0 1", "f:2:3: there is no transition 0"),
        (Lsn, "1 1 1 0 0\n1 1 -2", "f:2:1: an arc is"),
        (Lsn, "1 1 2 0 0\n1 1 1\n1 1 -1", "f:3:1: place 1 and transition 1 are already joined"),
        (Net, "tr t -> p?2", "f:1:9: an inhibitor or test arc leads from a place"),
        (Net, "tr t p!1 ->", "f:1:7: a Sleptsov net has no stopwatch arcs"),
        (Net, "tr t [1,2] p ->", "f:1:6: a Sleptsov net has no time intervals"),
        (Net, "pl p (10E)", "f:1:7: expected a number within 2^63 - 1"),
        (Net, "pl p\npr top > a\npr a > b\npr c < b\npr c > a", "cycle: a > b > c > a"),
        (Ndr, "p 1 1 p 0 n\ne p t 1 n", "f:2:5: expected a place or transition that is declared above"),
        (Ndr, "p 1 1 p 0 n\np 1 1 q 12", "f:2:1: expected `p X Y NAME TOKENS ANCHOR"),
    ] {
        let found = refusal(format, text);
        assert!(found.contains(message), "{text:?} gives {found}");
    }
}

#[test]
fn priorities_give_a_topological_order() {
    let order = |text: &str| Format::Lsn.read(text.as_bytes()).unwrap().ordered().unwrap().origins;
    // A breadth-first order would put 2 before 3.
    assert_eq!(order("1 3 3 0 0\n-1 -3 0\n-3 -2 0\n-1 -2 0"), [0, 2, 1]);
    for seed in 0..50 {
        let (mut rng, mut ranked) = (Rng::with_seed(seed), (1..=12).collect::<Vec<u32>>());
        rng.shuffle(&mut ranked);
        let pair = |_| {
            let upper = rng.usize(..11);
            (ranked[upper], ranked[rng.usize(upper + 1..12)])
        };
        let pairs: Vec<_> = (0..20).map(pair).collect();
        let lines: String = pairs.iter().map(|(upper, lower)| format!("-{upper} -{lower} 0\n")).collect();
        let order = order(&format!("1 12 20 0 0\n{lines}"));
        let position = |number: u32| order.iter().position(|&origin| origin + 1 == number).unwrap();
        assert!(pairs.iter().all(|&(upper, lower)| position(upper) < position(lower)), "seed {seed}");
    }
}

#[test]
fn subnets_are_linked_by_the_places_that_the_mappings_name() {
    let folder = Folder::new();
    let marking = json!({"1": 100, "2": 30, "3": 8, "4": 1, "5": 1, "7": 62, "8": 70});
    assert_eq!(folder.json("differences.hsn")["marking"], marking);
    assert_eq!(folder.json("difference.ndr")["marking"], json!({"a": 2000, "b'": 500, "b c": 500, "go": 1}));
    folder.write(
        "call.net",
        "tr t : {*HSN(minus.lsn i p4 1 i p1 2 o p0 3 s p2 4 f p3 5)}\ntr u p2*9 -> p0\npl p4 (9)\npl p1 (2)\npl p3 (1)",
    );
    assert_eq!(folder.json("call.net")["marking"], json!({"p0": 7, "p1": 2, "p2": 1, "p4": 9}));
}

#[test]
fn the_last_label_of_a_transition_counts() {
    let call = "{*HSN(minus.lsn i a 1 o b 3 s c 4 f d 5)}";
    let subnets =
        |labels: String| Format::Net.read(format!("tr t a b -> c d\n{labels}").as_bytes()).unwrap().substitutions.len();
    assert_eq!(subnets(format!("lb t {call}")), 1);
    assert_eq!(subnets(format!("lb t plain\ntr t : {call}\nlb t {call}\nlb a other")), 1);
    assert_eq!(subnets(format!("tr t : {call}\ntr t : plain")), 0);
    assert_eq!(subnets(format!("tr t : {call}\nlb t plain\nlb a {call}")), 0);
}

#[test]
fn hsn_keeps_its_subnets_and_brings_them_along() {
    let folder = Folder::new();
    std::fs::create_dir(folder.path("far")).unwrap();
    for out in ["near.hsn", "far/away.hsn", "far/away.hsn"] {
        folder.aptc(&format!("sn convert difference.ndr {out} --set a=5000")).success().unwrap();
        assert!(folder.read(out).contains("\n1 5 minus.lsn\n1 1\n3 2\n4 -3\n-5 4\n-6 -5\n"), "{}", folder.read(out));
        assert_eq!(folder.json(out)["marking"], json!({"1": 5000, "2": 1500, "3": 500, "5": 1}));
    }
    folder.write("far/minus.lsn", "1 1 0 0 0");
    let refused = folder.aptc("sn convert difference.ndr far/other.hsn");
    assert!(refused.status == 2 && !folder.path("far/other.hsn").exists(), "{}", refused.stderr);
    assert_eq!(folder.read("far/minus.lsn"), "1 1 0 0 0");
}

#[test]
fn a_c_compiler_finds_the_net_in_its_header() {
    let folder = Folder::new();
    folder.write("odd.net", "pl {a\\\\} (7)\ntr low {a\\\\} -> z*3\ntr high {a\\\\}*2 z?-1 -> y\npr high > low");
    folder.aptc("sn convert odd.net sn.h").success().unwrap();
    folder.write(
        "show.c",
        r#"#include <stdio.h>
        #include "sn.h"
        #define SHOW(array) for (unsigned i = 0; i < sizeof array / sizeof(int); i++) printf("%d ", ((int *)array)[i]); printf("| ");
        int main(void) { printf("%d %d | ", m, n); SHOW(b) SHOW(d) SHOW(r) SHOW(mu) }"#,
    );
    let script = "cc -Wall -Wno-misleading-indentation -Werror show.c -o show && ./show";
    let shown = crate::process::run(std::process::Command::new("sh").args(["-c", script]).current_dir(folder.path("")));
    assert_eq!(shown.unwrap().success().unwrap(), "3 2 | 2 1 -1 0 0 0 | 0 0 0 3 1 0 | 0 1 0 0 | 7 0 0 | ");
    assert!(folder.aptc("sn convert odd.net sn.h --set z=3000000000").stderr.contains("has 32 bits"));
}

#[test]
fn subnets_nest_and_are_found_beside_the_file_before_the_folders() {
    let folder = Folder::new();
    std::fs::create_dir(folder.path("top")).unwrap();
    // The inner net has 100, 30 and 8 of its own, to which the inputs are added.
    folder.write("top/outer.hsn", "4 1 0 2 1\n1 900\n4 1\n1 4 waiting.hsn\n1 1\n2 -7\n-3 4\n-4 -6");
    folder.write("waiting.hsn", folder.read("differences.hsn").replace("8 2 0 5 2\n", "8 2 0 6 2\n4 1\n"));
    let missing = folder.aptc("sn run top/outer.hsn");
    assert_eq!(missing.status, 1);
    assert!(missing.stderr.contains("outer.hsn:4:5: the subnet `waiting.hsn` is not beside"), "{}", missing.stderr);
    assert_eq!(folder.json("top/outer.hsn -I .")["marking"], json!({"1": 900, "2": 962, "3": 1}));
    folder.write("top/waiting.hsn", folder.read("top/outer.hsn"));
    assert!(folder.aptc("sn run top/outer.hsn -I .").stderr.contains("contains itself"));
}

#[test]
fn subnets_that_multiply_are_refused_before_they_are_linked() {
    let folder = Folder::new();
    folder.write("0.lsn", "2 1 0 0 0");
    for level in 1..40 {
        let call = |transition| format!("{transition} 2 {}.lsn\n-1 1\n-2 -2\n", level - 1);
        folder.write(&format!("{level}.lsn"), format!("2 2 0 0 2\n{}{}", call(1), call(2)));
    }
    assert!(folder.aptc("sn run 39.lsn").stderr.contains("linking this passes"));
}

#[test]
fn the_names_of_an_interface_are_dropped_if_some_format_could_not_keep_them() {
    let output = r#""output":{"formats":[],"strings":[],"fixed":[]}"#;
    for (names, second) in
        [(r#"["a","b"]"#, "b"), (r#"["a","a"]"#, "p1"), (r#"["a\n","b"]"#, "p1"), (r#"["","b"]"#, "p1")]
    {
        let names = format!(r#""names":{{"places":{names},"transitions":["t"]}}"#);
        let interface = format!(r#"{{"inputs":[],"results":[],"finished":1,"status":[],{output},{names}}}"#);
        let model = Format::Mcc.read(format!("2 1 1 0 1 1 1 5 0\n# aptc interface 1\n{interface}").as_bytes()).unwrap();
        for format in [Format::Net, Format::Pnml] {
            assert_eq!(format.read(format.write(&model).unwrap().as_bytes()).unwrap().places.of(1), second);
        }
    }
}

#[test]
fn names_stay_text() {
    let model =
        Format::Net.read(b"pl {a\"];\\\\ \\}} (2)\npl {tr}\ntr {x\ny} {a\"];\\\\ \\}}*2 {tr}?-1 -> {tr}").unwrap();
    let again = Format::Net.read(Format::Net.write(&model).unwrap().as_bytes()).unwrap();
    assert_eq!(again, model);
    assert_eq!(runnable(Format::Lsn.read(Format::Lsn.write(&model).unwrap().as_bytes()).unwrap()), runnable(again));
    let drawing = Format::Dot.write(&model).unwrap();
    for line in [r#"p0 [label="a\"];\\ }\n2"];"#, r#"p0 -> t0 [label="2"];"#, "p1 -> t0 [arrowhead=odot];", "t0 -> p1;"]
    {
        assert!(drawing.contains(line), "{drawing}");
    }
}
