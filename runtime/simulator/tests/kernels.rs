//! Kernels compiled by LLVM give the results of the same computation in Rust, at the expected cost.

mod gpu;

use std::time::Instant;

use aptc_gpu::{LaunchConfig, Sectors};
use aptc_simulator::SimOptions;
use gpu::{KERNELS, Rig, random_numbers};

fn random_floats(seed: u64, count: usize) -> Vec<f32> {
    random_numbers(seed).take(count).map(|bits| bits as i32 as f32 / 1e6).collect()
}

fn smooth_config(side: usize) -> LaunchConfig {
    LaunchConfig { grid: [side as u32 / 32, side as u32 / 8, 1], block: [32, 8, 1], ..LaunchConfig::linear(1, 1) }
}

#[test]
fn a_grid_stride_map_is_exact_at_any_length() {
    let mut rig = Rig::new(KERNELS);
    for n in [0, 1, 31, 33, 1025] {
        let (x, y) = (random_floats(1, n), random_floats(2, n));
        let parameters = [rig.upload(&y), rig.upload(&x), 0.3f32.to_bits().into(), n as u64];
        rig.run("saxpy", 3, 80, &parameters).unwrap();
        let expected: Vec<_> = x.iter().zip(&y).map(|(x, y)| 0.3f32.mul_add(*x, *y)).collect();
        assert_eq!(rig.download::<f32>(parameters[0], n), expected);
    }
}

#[test]
fn vector_accesses_move_each_sector_once() {
    let mut rig = Rig::new(KERNELS);
    let input = random_floats(3, 1024);
    let parameters = [rig.allocate(4096), rig.upload(&input)];
    rig.run("double4", 4, 64, &parameters).unwrap();
    assert_eq!(rig.download::<f32>(parameters[0], 1024), input.iter().map(|x| x * 2.0).collect::<Vec<_>>());
    let (counts, once) = (rig.counts("double4"), Sectors { requested: 4096 / 32, moved: 4096 / 32 });
    assert_eq!((counts.launches, counts.global_loads, counts.global_stores), (1, once, once));
}

#[test]
fn strided_loads_cost_more_sectors() {
    // Two blocks of two warps. With stride 0 each warp requests the same sector, and each block moves it.
    for (stride, requested, moved) in [(0, 4, 2), (1, 16, 16), (2, 32, 32), (8, 128, 128), (9, 128, 128)] {
        let mut rig = Rig::new(KERNELS);
        let parameters = [rig.allocate(512), rig.upload(&[7; 128 * 9]), stride];
        rig.run("gather", 2, 64, &parameters).unwrap();
        assert_eq!(rig.counts("gather").global_loads, Sectors { requested, moved }, "stride {stride}");
    }
}

#[test]
fn a_stencil_moves_each_tile_and_its_halo_once() {
    let mut rig = Rig::new(KERNELS);
    let input = random_floats(4, 64 * 64);
    let parameters = [rig.upload(&input), rig.upload(&input), 64, 64];
    rig.launch("smooth", smooth_config(64), &parameters).unwrap();
    let mut expected = input.clone();
    let mut sectors_by_block = std::collections::HashSet::new();
    for (y, x) in (1..63).flat_map(|y| (1..63).map(move |x| (y, x))) {
        let i = y * 64 + x;
        let neighbours = [i, i - 1, i + 1, i - 64, i + 64];
        expected[i] = neighbours.iter().map(|&j| input[j]).sum::<f32>() * 0.2;
        sectors_by_block.extend(neighbours.map(|j| (y / 8, x / 32, j / 8)));
    }
    assert_eq!(rig.download::<f32>(parameters[0], 64 * 64), expected);
    assert_eq!(rig.counts("smooth").global_loads.moved, sectors_by_block.len() as u64);
}

#[test]
fn bank_conflicts_follow_the_stride() {
    // A warp makes four accesses, each of gcd(stride, 32) passes.
    for (stride, passes) in [(1, 1), (2, 2), (3, 1), (32, 32), (33, 1)] {
        let mut rig = Rig::new(KERNELS);
        let data = rig.upload(&(0..32).collect::<Vec<i32>>());
        let config = LaunchConfig { dynamic_shared_bytes: 32 * 33 * 4, ..LaunchConfig::linear(1, 32) };
        rig.launch("reverse", config, &[data, stride, 1]).unwrap();
        assert_eq!(rig.download::<i32>(data, 32), (0..32).rev().collect::<Vec<_>>());
        assert_eq!(rig.counts("reverse").shared_bank_conflicts, 4 * (passes - 1), "stride {stride}");
    }
}

#[test]
fn lanes_reconverge_after_a_loop() {
    let mut rig = Rig::new(KERNELS);
    let parameters = [rig.allocate(256), rig.allocate(256)];
    rig.run("collatz", 1, 40, &parameters).unwrap();
    // OEIS A006577.
    assert_eq!(rig.download::<i32>(parameters[0], 12), [0, 1, 7, 2, 5, 8, 16, 3, 19, 6, 14, 9]);
    assert_eq!(rig.download::<u32>(parameters[1], 40), [vec![u32::MAX; 32], vec![0xff; 8]].concat());
}

#[test]
fn divergent_recursion_returns_structures() {
    let mut rig = Rig::new(KERNELS);
    let out = rig.allocate(40 * 24);
    rig.run("fibonacci", 1, 40, &[out, 0]).unwrap();
    let numbers = [0, 1, 1, 2, 3, 5, 8, 13, 21, 34, 55, 89, 144];
    let expected = (0..40).map(|t| t % 12).map(|n| [numbers[n], n.saturating_sub(1) as i64, 2 * numbers[n + 1] - 1]);
    assert_eq!(rig.download::<[i64; 3]>(out, 40), expected.collect::<Vec<_>>());
}

#[test]
fn generic_pointers_reach_every_space() {
    let mut rig = Rig::new(KERNELS);
    let out = rig.allocate(128);
    rig.run("spaces", 1, 32, &[out, 8]).unwrap();
    let expected = [vec![2, 3, 5, 7, 11, 13, 17, -19], (108..116).collect(), [20, 0].repeat(8)].concat();
    assert_eq!(rig.download::<i32>(out, 32), expected);
}

#[test]
fn a_switch_branches_by_table() {
    assert!(KERNELS.contains("brx.idx"));
    let mut rig = Rig::new(KERNELS);
    let out = rig.allocate(128);
    rig.run("choose", 1, 32, &[out]).unwrap();
    let expected = (0..32).map(|t: i32| [5, t, t * t, -t, t << 4, t ^ 9, 0][t as usize % 7]);
    assert_eq!(rig.download::<i32>(out, 32), expected.collect::<Vec<_>>());
}

#[test]
fn carries_chain_through_128_bits() {
    let mut rig = Rig::new(KERNELS);
    let halves: Vec<u64> = random_numbers(5).take(2 * 66).collect();
    let input: Vec<u128> = halves.chunks(2).map(|pair| u128::from(pair[1]) << 64 | u128::from(pair[0])).collect();
    let parameters = [rig.allocate(64 * 16), rig.upload(&input)];
    rig.run("wide", 2, 32, &parameters).unwrap();
    let expected = input.windows(3).map(|x| x[0].wrapping_mul(x[1]).wrapping_sub(x[2]));
    assert_eq!(rig.download::<u128>(parameters[0], 64), expected.collect::<Vec<_>>());
}

#[test]
#[ignore = "a measurement: run it with --ignored --nocapture"]
fn speed() {
    const SIDE: usize = 2048;
    for detect_races in [true, false] {
        let mut rig = Rig::with(KERNELS, SimOptions { detect_races, ..SimOptions::default() });
        let [a, b] = [6, 7].map(|seed| rig.upload(&random_floats(seed, SIDE * SIDE)));
        let launches = [
            ("saxpy", LaunchConfig::linear(64, 256), vec![a, b, 0, (SIDE * SIDE) as u64]),
            ("smooth", smooth_config(SIDE), vec![a, b, SIDE as u64, SIDE as u64]),
            ("collatz", LaunchConfig::linear(256, 256), vec![a, b]),
            ("fibonacci", LaunchConfig::linear(1, 1024), vec![a, 6]),
            ("sum", LaunchConfig::linear(1, 1), vec![a, b, 1 << 20, a + 4, rig.upload(&[0]), 2]),
        ];
        for (name, config, parameters) in launches {
            let start = Instant::now();
            (0..3).for_each(|_| rig.launch(name, config, &parameters).unwrap());
            let rate = rig.counts(name).thread_instructions as f64 / start.elapsed().as_secs_f64() / 1e6;
            println!("{name}, detect_races = {detect_races}: {rate:.0} million thread-instructions a second");
        }
    }
}
