//! Test arcs, thresholds and time intervals.

use aptc_sleptsov::formats::Format;
use fastrand::Rng;
use serde_json::json;

use crate::{Folder, naive};

const PLACES: usize = 4;

/// For each place, the weights of the input arc, the output arc, the test arc and the inhibitor, or 0.
type Arcs = [[i128; 4]; PLACES];

/// The first transition that can fire does so, in the copies that its input arcs allow.
fn step(transitions: &[Arcs], marking: &mut [i128]) -> Option<(usize, i128)> {
    let is_open = |(&[input, _, test, inhibitor], &tokens): (&[i128; 4], &i128)| {
        tokens >= input.max(test) && (inhibitor == 0 || tokens < inhibitor)
    };
    let number = transitions.iter().position(|arcs| arcs.iter().zip(&*marking).all(is_open))?;
    let allowed = transitions[number].iter().zip(&*marking).filter_map(|(arc, tokens)| tokens.checked_div(arc[0]));
    let copies = allowed.min().unwrap();
    marking.iter_mut().zip(transitions[number]).for_each(|(tokens, arc)| *tokens += copies * (arc[1] - arc[0]));
    Some((number, copies))
}

#[test]
fn the_translation_keeps_every_firing_and_its_copies() {
    let mut firings = 0;
    for seed in 0..400 {
        let mut rng = Rng::with_seed(seed);
        let mut marking = [(); PLACES].map(|()| rng.i128(0..12));
        let mut transitions = vec![Arcs::default(); rng.usize(2..7)];
        let mut text: String = (0..PLACES).map(|place| format!("pl q{place} ({})\n", marking[place])).collect();
        for (number, arcs) in transitions.iter_mut().enumerate() {
            for (kind, (before, sign, most)) in
                [("", "*", 3), ("-> ", "*", 3), ("", "?", 6), ("", "?-", 12)].into_iter().enumerate()
            {
                if kind < 2 || rng.bool() {
                    let (place, weight) = (rng.usize(..PLACES), rng.i128(1..=most));
                    arcs[place][kind] = weight;
                    text +=
                        &format!("tr u{number} {before}q{place}{sign}{weight} {}\n", if kind == 1 { "" } else { "->" });
                }
            }
        }
        // Both of these formats keep the arcs as they are.
        let kept = |text: String, (from, to): (Format, Format)| to.write(&from.read(text.as_bytes()).unwrap()).unwrap();
        let text = [(Format::Net, Format::Pnml), (Format::Pnml, Format::Net)].into_iter().fold(text, kept);
        let model = Format::Net.read(text.as_bytes()).unwrap();
        let (mut judge, origins) =
            (naive::Net::parse(&Format::Mcc.write(&model).unwrap()), model.ordered().unwrap().origins);
        for _ in 0..30 {
            let all =
                std::iter::from_fn(|| judge.step()).take(40).map(|(column, copies)| (origins[column] as usize, copies));
            let (own, wanted) = ({ all }.find(|firing| firing.0 < transitions.len()), step(&transitions, &mut marking));
            assert_eq!((own, &judge.marking[..PLACES]), (wanted, &marking[..]), "seed {seed}");
            firings += u32::from(own.is_some());
        }
    }
    assert!(firings > 2000, "{firings}");
}

#[test]
fn a_threshold_sees_what_a_subnet_does_to_its_place() {
    let folder = Folder::new();
    folder.write(
        "low.net",
        "pl a (9)\npl b (7)\npl gap (50)\npl done (1)\npl once (1)\n\
         tr call : {*HSN(minus.lsn i a 1 i b 2 o gap 3 s go 4 f done 5)}\npl go\ntr small once done?-1 gap?-3 gap?2 -> seen",
    );
    assert_eq!(folder.json("low.net")["marking"], json!({"a": 9, "b": 7, "gap": 2, "go": 1, "seen": 1}));
    assert!(folder.aptc("sn convert low.net low.hsn").stderr.contains("only in a linked net"));
}

#[test]
fn times_are_dropped_only_on_request() {
    let folder = Folder::new();
    folder.write("a.net", "pl a (2)\ntr t ]1,5] a g!1 -> b");
    folder.write("a.ndr", "p 1 1 a 2 n\np 1 1 b 0 n\nt 1 1 t 1 5 n\ne a t 1 n\ne t b 1 n\ne b t !-1 n");
    let arcs = r#"<arc source="a" target="t"/><arc source="t" target="b"/>"#;
    let nodes = r#"<place id="a"><initialMarking>2</initialMarking></place><place id="b"/><transition id="t"><delay/></transition>"#;
    folder.write("a.pnml", format!("<pnml><net>{nodes}{arcs}</net></pnml>"));
    for file in ["a.net", "a.ndr", "a.pnml"] {
        let refused = folder.aptc(&format!("sn run {file}"));
        assert!(refused.status == 1 && refused.stderr.contains("--untimed"), "{}", refused.stderr);
        assert_eq!(folder.json(&format!("{file} --untimed"))["marking"], json!({"b": 2}));
    }
}
