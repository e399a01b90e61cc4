//! The accelerator against the naive interpreter on random nets, and against formulae on runs that no machine could make.

use aptc_sleptsov::cpu::Machine;
use aptc_sleptsov::formats::{Format, mcc};
use aptc_sleptsov::{Acceleration, BigInt, Fault, Net, Runner, Stop, Subject};
use fastrand::Rng;

use crate::{naive, random};

/// Keeps the naive interpreter within its 128 bits.
const MOST_TOKENS: i128 = 1 << 80;

fn runner(net: &Net, acceleration: Acceleration) -> Runner<'_> {
    Runner::new(net, Box::new(Machine::new(net)), acceleration)
}

fn tokens(runner: &Runner) -> Vec<BigInt> {
    (0..runner.marking().clipped.len() as u32).map(|place| runner.marking().tokens(place)).collect()
}

#[derive(Debug, Default)]
struct Tally {
    nets: u32,
    accelerated: u32,
    endless: u32,
    beyond_63_bits: u32,
    steps: u64,
}

impl Tally {
    /// Compares at a few random limits up to `stride` steps apart, and now and then changes a place.
    fn compare(&mut self, text: &str, seed: u64, stride: u64, acceleration: Acceleration) {
        let (net, mut judge) = (mcc::read(text.as_bytes()).unwrap().0, naive::Net::parse(text));
        let (mut runner, mut rng, mut steps) = (runner(&net, acceleration), Rng::with_seed(seed), 0);
        let fits = |judge: &naive::Net| judge.marking.iter().all(|&tokens| tokens < MOST_TOKENS);
        for _ in 0..rng.usize(1..6) {
            if rng.u32(..6) == 0 {
                let (place, tokens) = (rng.usize(..judge.m.min(random::REGISTERS)), random::tokens(&mut rng));
                judge.marking[place] = tokens.into();
                runner.set(place as u32, tokens);
            }
            let (limit, was_endless) = (steps + rng.u64(1..=stride), runner.is_endless());
            while steps < limit && fits(&judge) && judge.step().is_some() {
                steps += 1;
            }
            let stop = if judge.first_fireable().is_some() { Stop::Limit } else { Stop::Halted };
            let limit = if stop == Stop::Limit { steps } else { limit };
            assert_eq!(runner.run(Some(&limit.into())), Ok(stop), "seed {seed}");
            let marking: Vec<_> = judge.marking.iter().map(|&tokens| BigInt::from(tokens)).collect();
            assert_eq!((runner.steps(), tokens(&runner)), (steps.into(), marking), "seed {seed}");
            assert!(stop == Stop::Limit || !was_endless && !runner.is_endless(), "seed {seed}");
        }
        self.nets += 1;
        self.accelerated += u32::from(runner.leaps() > 0);
        self.endless += u32::from(runner.is_endless());
        self.beyond_63_bits += u32::from(judge.marking.iter().any(|&tokens| tokens > i64::MAX.into()));
        self.steps += steps;
    }
}

/// `APTC_NET_SEEDS=20000 cargo test --test sleptsov random_nets -- --nocapture` makes a long run, and shows the counts.
#[test]
fn random_nets_agree_at_random_limits() {
    let seeds = std::env::var("APTC_NET_SEEDS").map_or(300, |seeds| seeds.parse().unwrap());
    let [mut loops, mut others] = <[Tally; 2]>::default();
    for seed in 0..seeds {
        loops.compare(&random::loops(seed), seed, 4000, Acceleration::Always);
        others.compare(&random::net(seed), seed, 1000, Acceleration::Always);
    }
    println!("nested loops: {loops:?}\nothers: {others:?}");
    assert!(loops.accelerated * 4 > loops.nets * 3 && others.accelerated * 4 > others.nets);
    assert!(others.endless * 10 > others.nets && others.beyond_63_bits * 20 > others.nets);
}

#[test]
fn a_run_that_goes_back_and_forth_between_the_machines_agrees() {
    let (mut short, mut long) = (Tally::default(), Tally::default());
    (0..200).for_each(|seed| short.compare(&random::net(seed), seed, 300, Acceleration::Auto));
    (0..16).for_each(|seed| long.compare(&random::net(2 * seed + 1), seed, 300_000, Acceleration::Auto));
    assert!(short.beyond_63_bits >= 10 && long.accelerated >= 3, "{short:?} {long:?}");
}

/// Gives how a net in Tina's format stops, its steps, and the tokens of `place`.
fn outcome(text: &str, limit: Option<&BigInt>, place: &str) -> (Result<Stop, Fault>, BigInt, BigInt) {
    let subject = Subject::new(Format::Net.read(text.as_bytes()).unwrap()).unwrap();
    let mut runner = runner(subject.net(), Acceleration::Auto);
    let stop = runner.run(limit);
    (stop, runner.steps(), runner.marking().tokens(subject.assign(place, "0").unwrap()[0].0))
}

fn power(base: u32, exponent: u32) -> BigInt {
    BigInt::from(base).pow(exponent)
}

#[test]
fn six_nested_loops_of_a_million_rounds_end() {
    let mut text = String::from("pl in0 (1)\ntr count in6 -> out6 sum\n");
    for level in 0..6 {
        let inner = level + 1;
        text += &format!(
            "tr enter{level} in{level} -> head{level} left{level}*1M\ntr round{level} head{level} left{level} -> in{inner}\n\
             tr leave{level} head{level} left{level}?-1 -> out{level}\ntr back{level} out{inner} -> head{level}\n"
        );
    }
    let steps = (0..6).fold(BigInt::ONE, |body, _| (body + 2) * 1_000_000 + 2);
    assert_eq!(outcome(&text, None, "sum"), (Ok(Stop::Halted), steps.clone(), power(10, 36)));
    // After its last count, the run goes back and leaves at each level.
    assert_eq!(outcome(&text, Some(&(&steps - 13)), "sum"), (Ok(Stop::Limit), steps - 13, power(10, 36) - 1));
}

#[test]
fn an_inner_loop_may_grow_with_the_outer() {
    // Round i copies i to `inner` in two firings, and counts it down into `sum`.
    let text = "pl outer (1T)\npl one (1)\npl a (1)\npl copying (1)\npl restoring (1)
        tr round a outer copying -> i
        tr copy copying?-1 i -> inner spare\ntr copied copying?-1 i?-1 restoring -> copying
        tr restore restoring?-1 spare -> i\ntr restored restoring?-1 spare?-1 one -> one restoring b
        tr count b inner -> b sum\ntr done b inner?-1 -> a";
    let rounds = power(10, 12);
    let sum: BigInt = &rounds * (&rounds + 1) / 2;
    assert_eq!(outcome(text, None, "sum"), (Ok(Stop::Halted), 6 * rounds + &sum, sum));
}

#[test]
fn an_endless_run_is_proven_so_and_has_a_marking_at_any_limit() {
    let text = "pl a (1)\ntr there a -> b sum*3\ntr back b -> a";
    assert_eq!(outcome(text, None, "sum").0, Ok(Stop::Endless));
    let limit = 2 * power(10, 50) + 1;
    assert_eq!(outcome(text, Some(&limit), "sum"), (Ok(Stop::Limit), limit, 3 * power(10, 50) + 3));
}

#[test]
fn a_transition_above_ends_a_loop_that_would_go_on_by_itself() {
    let text = "pl a (1)\ntr there a -> b sum*3\ntr back b -> a\ntr stop a sum*3E -> done\npr stop > there";
    assert_eq!(outcome(text, None, "done"), (Ok(Stop::Halted), 2 * power(10, 18) + 1, BigInt::ONE));
}

#[test]
fn numbers_that_double_for_ever_come_to_a_limit() {
    let text = "pl a (1)\ntr twice a -> a*2";
    assert_eq!(outcome(text, Some(&1000.into()), "a").2, power(2, 1000));
    assert_eq!(outcome(text, None, "a").0, Err(Fault::TooLarge(0)));
}
