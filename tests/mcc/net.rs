//! An emitted file as a machine that knows nothing of aptc sees it. The trailer is read as its manual page describes it.

use std::fs;

use serde_json::Value;

use crate::naive;
use crate::support::process::{self, Outcome};

const MOST_TOKENS: i128 = i32::MAX as i128;
const MOST_STEPS: u64 = 2_000_000;

/// Runs `aptc` in a folder that holds `source` as `m.apt`.
pub fn aptc(source: &str, arguments: &str) -> Outcome {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("m.apt"), source).unwrap();
    process::run(process::aptc(folder.path()).args(arguments.split_whitespace())).unwrap()
}

pub struct Compiled {
    pub text: String,
    pub net: naive::Net,
    pub interface: Value,
}

pub struct Run {
    pub steps: u64,
    /// The cells of the result.
    pub values: Vec<i128>,
}

/// The bits of each digit, the lowest first, and whether the last is a sign.
fn digits(element: &Value) -> (&'static [u32], bool) {
    match element.as_str().unwrap() {
        "Bool" => (&[1], false),
        "Int8" | "Char" => (&[7, 1], true),
        "Int16" => (&[15, 1], true),
        "Int" => (&[31, 1], true),
        "Long" => (&[31, 31, 1, 1], true),
        "UInt8" => (&[8], false),
        "UInt16" => (&[16], false),
        "UInt32" => (&[31, 1], false),
        "UInt64" => (&[31, 31, 2], false),
        other => panic!("{other} has no digits"),
    }
}

fn places(list: &Value) -> Vec<usize> {
    serde_json::from_value(list.clone()).unwrap()
}

impl Compiled {
    /// Every net of these tests is made here, and so is held to what the existing machines need.
    pub fn new(source: &str, flags: &str) -> Self {
        let text =
            aptc(source, &format!("emit-mcc m.apt {flags}")).success().unwrap_or_else(|why| panic!("{why}{source}"));
        let (numbers, trailer) = text.split_once("# aptc interface 1\n").unwrap();
        let (net, interface) = (naive::Net::parse(numbers), serde_json::from_str(trailer).unwrap());
        assert_eq!(numbers.split_ascii_whitespace().count(), 3 + 4 * net.mm * net.n + net.m);
        assert_portable(&net);
        Self { text, net, interface }
    }

    /// Runs the net to its halt, in which no place may pass 32 bits.
    pub fn finish(net: &mut naive::Net) -> u64 {
        let naive::Outcome { steps, halted, peak, .. } = net.run(MOST_STEPS);
        assert!(halted && peak <= MOST_TOKENS, "{peak} tokens in a place after {steps} steps");
        steps
    }

    /// `inputs` has the cells of each parameter.
    pub fn run(&self, inputs: &[&[i128]]) -> Run {
        let (mut net, ports) = (self.net.clone(), self.interface["inputs"].as_array().unwrap());
        assert_eq!(ports.len(), inputs.len());
        for (port, cells) in ports.iter().zip(inputs) {
            let (widths, places) = (digits(&port["element"]).0, places(&port["places"]));
            assert_eq!(places.len(), widths.len() * cells.len());
            for (places, mut rest) in places.chunks(widths.len()).zip(cells.iter().copied()) {
                for (&place, width) in places.iter().zip(widths) {
                    (net.marking[place], rest) = (rest.rem_euclid(1 << width), rest >> width);
                }
            }
        }
        let steps = Self::finish(&mut net);
        assert_eq!(net.marking[self.interface["finished"].as_u64().unwrap() as usize], 1, "no result for {inputs:?}");
        let port = &self.interface["results"][0];
        let (widths, is_signed) = digits(&port["element"]);
        let cell = |places: &[usize]| {
            let digits = places.iter().map(|&place| net.marking[place]).zip(widths).rev();
            digits.enumerate().fold(0, |high, (rank, (digit, width))| {
                assert!(digit < 1 << width);
                (high << width) + if is_signed && rank == 0 { -digit } else { digit }
            })
        };
        Run { steps, values: places(&port["places"]).chunks(widths.len()).map(cell).collect() }
    }
}

/// What the GPU machines rely on without checking it.
fn assert_portable(net: &naive::Net) {
    let &naive::Net { m, n, mm, .. } = net;
    assert!(m >= 1 && n >= 2 && (2..=1024).contains(&mm) && mm * n < 1 << 31);
    assert!(net.marking.iter().all(|tokens| (0..=MOST_TOKENS).contains(tokens)));
    for transition in 0..n {
        let column = |index: &[i128], value: &[i128]| -> Vec<_> {
            (transition..mm * n).step_by(n).map(|cell| (index[cell], value[cell])).collect()
        };
        let (inputs, outputs) = (column(&net.b_index, &net.b_value), column(&net.d_index, &net.d_value));
        for (slots, least) in [(&inputs, -1), (&outputs, 0)] {
            for (slot, &(place, weight)) in slots.iter().enumerate() {
                assert!((0..m as i128).contains(&place) && (least..=MOST_TOKENS).contains(&weight));
                assert!(weight != 0 || place == 0, "an empty slot of transition {transition} names a place");
                let elsewhere = |(other, arc): (usize, &(i128, i128))| other != slot && arc.0 == place && arc.1 > 0;
                let is_raced = [&inputs, &outputs].iter().any(|side| side.iter().enumerate().any(elsewhere));
                assert!(weight <= 0 || !is_raced, "transition {transition} has place {place} in two slots");
            }
        }
        assert!(inputs.iter().any(|&(_, weight)| weight > 0), "transition {transition} has no regular input");
    }
}
