//! Every engine against the naive interpreter, on random nets.

use aptc_runtime::gpu::Device;
use aptc_simulator::{SimOptions, Simulator};
use aptc_sleptsov::cpu::{self, Engine};
use aptc_sleptsov::formats::mcc;
use aptc_sleptsov::{Fault, Net, Overflow, Stop, Vm, gpu};
use fastrand::Rng;
use serde_json::{Map, Value};

use crate::{Folder, naive, random};

/// With race detection.
fn simulator(seed: u64) -> Box<dyn Device> {
    Box::new(Simulator::new(SimOptions { order_seed: Some(seed), multiprocessors: 1, ..SimOptions::default() }))
}

fn parse(text: &str) -> (Net, naive::Net) {
    (mcc::read(text.as_bytes()).unwrap().0, naive::Net::parse(text))
}

fn narrowed(marking: &[i128]) -> Vec<u64> {
    marking.iter().map(|&tokens| tokens as u64).collect()
}

/// Takes the naive interpreter on from `steps` to `limit`.
fn expected(judge: &mut naive::Net, steps: &mut u64, limit: u64) -> Result<Stop, Overflow> {
    while *steps < limit {
        let Some((transition, _)) = judge.step() else { break };
        *steps += 1;
        if let Some(place) = judge.marking.iter().position(|&tokens| tokens > i64::MAX.into()) {
            return Err(Overflow { transition: transition as u32, place: place as u32, step: *steps });
        }
    }
    Ok(if judge.first_fireable().is_some() { Stop::Limit } else { Stop::Halted })
}

/// Compares at stops up to `stride` steps apart, and now and then changes a place. Gives the last outcome.
fn compare(vm: &mut dyn Vm, mut judge: naive::Net, seed: u64, stops: u32, stride: u64) -> Result<Stop, Overflow> {
    let (mut rng, mut steps, mut outcome) = (Rng::with_seed(seed), 0, Ok(Stop::Limit));
    for _ in 0..stops {
        if rng.u32(..20) == 0 || outcome == Ok(Stop::Halted) {
            let (place, tokens) = (rng.usize(..judge.m), rng.u64(..4));
            judge.marking[place] = tokens.into();
            vm.set(place as u32, tokens);
        }
        let limit = steps + rng.u64(1..=stride);
        outcome = expected(&mut judge, &mut steps, limit);
        assert_eq!(vm.run(limit), outcome.map_err(Fault::from), "seed {seed}");
        outcome?;
        assert_eq!((vm.steps(), vm.marking()), (steps, &narrowed(&judge.marking)[..]), "seed {seed}");
    }
    outcome
}

/// A generator whose nets all ended alike would test little.
fn assert_varied(outcomes: &[Result<Stop, Overflow>]) {
    let kinds = [Some(Stop::Halted), Some(Stop::Limit), None];
    let counts = kinds.map(|kind| outcomes.iter().filter(|outcome| outcome.ok() == kind).count());
    assert!(counts.iter().all(|&count| count * 20 >= outcomes.len()), "{counts:?}");
}

#[test]
fn the_cpu_engines_agree_after_every_step_and_after_long_strides() {
    for (engine, stops, stride) in [(Engine::Interpreter, 200, 1), (Engine::Graph, 200, 1), (Engine::Graph, 30, 50)] {
        let mut graph_steps = 0;
        let run = |seed| {
            let (net, judge) = parse(&random::net(seed));
            let mut machine = cpu::Machine::with(&net, engine, None);
            let outcome = compare(&mut machine, judge, seed, stops, stride);
            graph_steps += machine.graph_steps();
            outcome
        };
        assert_varied(&(0..1000).map(run).collect::<Vec<_>>());
        assert_eq!(graph_steps > 50_000, engine == Engine::Graph, "{graph_steps}");
    }
}

#[test]
fn a_run_that_changes_engines_agrees() {
    let mut graph_steps = 0;
    for seed in 0..100 {
        let (net, judge) = parse(&random::net(seed));
        let mut machine = cpu::Machine::new(&net);
        let _ = compare(&mut machine, judge, seed, 10, 3000);
        graph_steps += machine.graph_steps();
    }
    assert!(graph_steps > 100_000, "{graph_steps}");
}

#[test]
fn single_steps_name_the_transition_and_its_copies() {
    for seed in 0..40 {
        let (net, mut judge) = parse(&random::net(seed));
        let mut vms: [Box<dyn Vm>; 2] =
            [Box::new(cpu::Machine::new(&net)), Box::new(gpu::Machine::new(&net, simulator(seed)).unwrap())];
        for _ in 0..40 {
            let firing = judge.step();
            let overflows = judge.marking.iter().any(|&tokens| tokens > i64::MAX.into());
            for vm in &mut vms {
                let step = vm.step().ok().map(|it| it.map(|it| (it.transition as usize, it.copies.into())));
                assert_eq!(step, (!overflows).then_some(firing), "seed {seed}");
            }
            if overflows {
                break;
            }
        }
    }
}

#[test]
fn the_kernel_for_one_run_agrees_without_a_race() {
    for (stops, stride) in [(40, 1), (4, 200)] {
        let run = |seed| {
            let (net, judge) = parse(&random::net(seed));
            compare(&mut gpu::Machine::new(&net, simulator(seed)).unwrap(), judge, seed, stops, stride)
        };
        assert_varied(&(0..60).map(run).collect::<Vec<_>>());
    }
}

#[test]
fn each_kernel_agrees_on_a_fleet() {
    for (kernel, runs, idle_places) in
        [("sleptsov_warps_in_shared_memory", 3, 0), ("sleptsov_warps", 3, 200), ("sleptsov_threads", 70, 0)]
    {
        for seed in 0..24 {
            let ((mut net, judge), mut rng) = (parse(&random::net(seed)), Rng::with_seed(seed));
            net.marking.extend(vec![0; idle_places]);
            let mut fleet = gpu::Fleet::new(&net, simulator(seed), runs).unwrap();
            fleet.restart(runs);
            let mut judges = vec![(judge, 0, Ok(Stop::Limit)); runs];
            for limit in [1, 2, 30, 90] {
                for (run, (judge, steps, outcome)) in judges.iter_mut().enumerate().filter(|(_, it)| it.2.is_ok()) {
                    if rng.bool() {
                        let (place, tokens) = (rng.usize(..judge.m), random::tokens(&mut rng));
                        judge.marking[place] = tokens.into();
                        fleet.set(run, place as u32, tokens);
                    }
                    *outcome = expected(judge, steps, limit);
                }
                fleet.run(limit).unwrap();
                for (run, (judge, steps, outcome)) in judges.iter().enumerate() {
                    assert_eq!(fleet.outcome(run), *outcome, "{kernel}, seed {seed}");
                    if outcome.is_ok() {
                        assert_eq!(fleet.steps(run), *steps, "{kernel}, seed {seed}");
                        assert_eq!(fleet.marking(run)[..judge.m], narrowed(&judge.marking), "{kernel}, seed {seed}");
                    }
                }
            }
            let is_small = net.marking.len() < 40 || idle_places > 0;
            assert!(!is_small || fleet.device().statistics().kernels.contains_key(kernel), "{kernel}, seed {seed}");
        }
    }
}

#[test]
fn a_launch_makes_many_steps_but_not_all() {
    let (net, _) = parse("2 2 1  0 1  1 1  1 0  1 1  5 0");
    let mut fleet = gpu::Fleet::new(&net, simulator(0), 1).unwrap();
    fleet.restart(1);
    fleet.run(5001).unwrap();
    assert_eq!(fleet.marking(0), [0, 5]);
    let launches = fleet.device().statistics().kernels["sleptsov_warps_in_shared_memory"].launches;
    assert!((2..100).contains(&launches), "{launches}");
}

/// Only the command has LLVM. A batch compiles once, and then takes the code through many markings.
#[test]
fn native_code_agrees() {
    let (folder, mut outcomes) = (Folder::new(), Vec::new());
    for seed in 0..31 {
        let mut rng = Rng::with_seed(seed);
        // The last has more arms than one function takes.
        let text = if seed < 30 { random::net(seed) } else { random::program(&mut rng, 600) };
        let (judge, limit) = (naive::Net::parse(&text), if seed < 30 { 300 + seed } else { 3000 });
        let start = |_| (rng.usize(..judge.m.min(random::REGISTERS)), random::tokens(&mut rng));
        let starts: Vec<_> = (0..if seed < 30 { 40 } else { 8 }).map(start).collect();
        folder.write("net.mcc", &text);
        folder.write("runs", starts.iter().map(|(place, tokens)| format!("{place}={tokens}\n")).collect::<String>());
        let command = format!("sn run net.mcc --engine native --batch runs --threads 1 --max-steps {limit} --json");
        let all: Value = serde_json::from_str(&folder.aptc(&command).stdout).unwrap();
        for (number, (place, tokens)) in starts.into_iter().enumerate() {
            let (run, mut judge, mut steps) = (&all["runs"][number], judge.clone(), 0);
            judge.marking[place] = tokens.into();
            outcomes.push(expected(&mut judge, &mut steps, limit));
            match outcomes[outcomes.len() - 1] {
                Ok(stop) => {
                    let marked = narrowed(&judge.marking).into_iter().enumerate().filter(|&(_, tokens)| tokens > 0);
                    let marking: Map<_, _> = marked.map(|(place, tokens)| (place.to_string(), tokens.into())).collect();
                    let wanted =
                        serde_json::json!({"steps": steps, "halted": stop == Stop::Halted, "marking": marking});
                    assert_eq!(*run, wanted, "seed {seed}");
                }
                Err(overflow) => assert_eq!(run["error"].as_str().unwrap().replace('`', ""), overflow.to_string()),
            }
        }
    }
    assert_varied(&outcomes);
}
