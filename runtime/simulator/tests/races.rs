//! Races are found in any order of execution, and correct synchronisation is accepted in any.

mod gpu;

use std::collections::HashSet;

use aptc_gpu::FaultKind;
use aptc_gpu::{LaunchConfig, Result};
use aptc_simulator::SimOptions;
use gpu::{BODY_LINE, KERNELS, Rig, fault, random_numbers, run_snippet, snippet};

const SEEDS: std::ops::Range<u64> = 0..4;

#[track_caller]
fn assert_race<T>(outcome: Result<T>) {
    let fault = fault(outcome.map(drop));
    assert_eq!(fault.kind, FaultKind::DataRace, "{fault}");
}

fn reverse(seed: u64, threads: u32, sync: u64) -> Result<()> {
    let mut rig = Rig::seeded(KERNELS, seed);
    let data = rig.upload(&(0..256).collect::<Vec<i32>>());
    rig.launch(
        "reverse",
        LaunchConfig { dynamic_shared_bytes: 512, ..LaunchConfig::linear(2, threads) },
        &[data, 1, sync],
    )
}

#[test]
fn a_dropped_barrier_is_a_race() {
    for seed in SEEDS {
        reverse(seed, 128, 1).unwrap();
        assert_race(reverse(seed, 128, 0));
    }
}

#[test]
fn a_warp_sync_orders_its_own_warp_only() {
    for seed in SEEDS {
        reverse(seed, 32, 2).unwrap();
        assert_race(reverse(seed, 32, 0));
        assert_race(reverse(seed, 64, 2));
    }
}

#[test]
fn a_partial_warp_sync_orders_its_members_only() {
    let exchange = |distance| {
        let body = format!(
            "st.global.u32 [%cell], %t; setp.lt.u32 %p0, %t, 16; selp.b32 %r0, 0xffff, 0xffff0000, %p0;
             bar.warp.sync %r0; xor.b32 %r1, %t, {distance}; mad.wide.u32 %d0, %r1, 4, %data; ld.global.u32 %r2, [%d0];"
        );
        run_snippet(&body, 1, 32)
    };
    exchange(8).unwrap();
    assert_race(exchange(16));
}

#[test]
fn a_race_between_blocks_names_both_accesses() {
    let ptx = snippet("mov.u32 %r0, %ctaid.x;\nld.global.u32 %r1, [%cell];\nst.global.u32 [%cell], %r0;");
    let mut rig = Rig::with(&ptx, SimOptions { order_seed: None, ..SimOptions::default() });
    let data = rig.upload(&[9]);
    let fault = fault(rig.run("test", 2, 1, &[data]));
    assert_eq!((fault.kind, fault.line, fault.block), (FaultKind::DataRace, BODY_LINE + 1, [1, 0, 0]));
    assert!(fault.detail.ends_with(&format!("write at line {} by block [0, 0, 0], thread [0, 0, 0]", BODY_LINE + 2)));

    let mut rig = Rig::with(&ptx, SimOptions { detect_races: false, ..SimOptions::default() });
    let data = rig.upload(&[9]);
    rig.run("test", 2, 1, &[data]).unwrap();
}

#[test]
fn a_write_races_with_any_of_many_earlier_reads() {
    for writer in [0, 31, 32, 63] {
        let body = |barrier| {
            format!(
                "ld.global.u32 %r0, [%data]; bar.warp.sync -1; {barrier}
                 setp.eq.u32 %p0, %t, {writer}; @%p0 st.global.u32 [%data], 1;"
            )
        };
        assert_race(run_snippet(&body(""), 1, 64));
        run_snippet(&body("bar.sync 0;"), 1, 64).unwrap();
    }
}

#[test]
fn writes_of_one_value_and_to_neighbouring_bytes_are_benign() {
    run_snippet("st.global.u32 [%data], 5;", 3, 64).unwrap();
    assert_race(run_snippet("st.global.u32 [%data], %t;", 1, 2));
    run_snippet("mad.wide.u32 %d0, %t, 1, %data; st.global.u8 [%d0], %t; ld.global.u8 %r0, [%d0];", 1, 64).unwrap();
    assert_race(run_snippet(
        "mad.wide.u32 %d0, %t, 1, %data; st.global.u8 [%d0], 1; ld.global.u32 %r0, [%data];",
        1,
        2,
    ));
}

#[test]
fn atomics_race_with_plain_accesses_only() {
    assert_eq!(run_snippet("red.global.add.u32 [%data], 1;", 3, 64).unwrap()[0], 192);
    assert_race(run_snippet("red.global.add.u32 [%data], 1; ld.global.u32 %r0, [%data];", 2, 1));
    assert_race(run_snippet(
        "setp.eq.u32 %p0, %t, 0; @%p0 st.global.u32 [%data], 7; red.global.add.u32 [%data], 1;",
        1,
        2,
    ));
}

#[test]
fn a_non_coherent_load_may_not_follow_a_write() {
    assert_race(run_snippet("st.global.u32 [%cell], 1; bar.sync 0; ld.global.nc.u32 %r0, [%cell];", 1, 1));
}

#[test]
fn the_last_block_may_finish_a_reduction_after_a_device_fence() {
    let input: Vec<i32> = (1..=5000).collect();
    for seed in SEEDS {
        let mut rig = Rig::seeded(KERNELS, seed);
        let [result, input, partial, ticket] =
            [rig.upload(&[0]), rig.upload(&input), rig.allocate(160), rig.upload(&[0])];
        for repetition in 1..=2 {
            rig.run("sum", 40, 96, &[result, input, 5000, partial, ticket, 2]).unwrap();
            assert_eq!(rig.download::<i32>(result, 1), [repetition * 5000 * 5001 / 2]);
        }
        for too_weak in [0, 1] {
            let ticket = rig.upload(&[0]);
            assert_race(rig.run("sum", 40, 96, &[result, input, 5000, partial, ticket, too_weak]));
        }
    }
}

#[test]
fn releases_are_relayed_along_a_chain_of_waiting_blocks() {
    for seed in SEEDS {
        let mut rig = Rig::seeded(KERNELS, seed);
        let parameters = [rig.allocate(80), rig.upload(&[0; 20])];
        rig.run("chain", 20, 1, &parameters).unwrap();
        assert_eq!(rig.download::<i32>(parameters[0], 20), (0..20).map(|block| 1 << block).collect::<Vec<_>>());
    }
}

#[test]
fn a_spin_lock_works_within_and_between_warps() {
    for seed in SEEDS {
        let mut rig = Rig::seeded(KERNELS, seed);
        let parameters = [rig.upload(&[0]), rig.upload(&[0])];
        rig.run("locked_count", 3, 70, &parameters).unwrap();
        assert_eq!(rig.download::<i32>(parameters[0], 1), [210]);
    }
}

#[test]
fn a_histogram_may_use_llvms_compare_and_swap_loop() {
    let keys: Vec<u8> = random_numbers(8).take(512).map(|bits| (bits % 5) as u8).collect();
    let (mut counts, mut maxima) = (vec![0; 5], vec![0f32; 5]);
    let mut rig = Rig::new(KERNELS);
    let parameters = [rig.upload(&counts), rig.upload(&maxima), rig.upload(&keys)];
    rig.run("histogram", 4, 128, &parameters).unwrap();
    for (index, &key) in keys.iter().enumerate() {
        counts[usize::from(key)] += 1;
        maxima[usize::from(key)] = index as f32;
    }
    assert_eq!((rig.download::<i32>(parameters[0], 5), rig.download::<f32>(parameters[1], 5)), (counts, maxima));
}

#[test]
fn the_seed_decides_the_order_of_warps_and_blocks() {
    let ptx = snippet(
        "mov.u32 %r0, %ctaid.x; mad.lo.u32 %r0, %r0, 128, %t; atom.global.add.u32 %r1, [%data], 1;
         mad.wide.u32 %d0, %r1, 4, %data; st.global.u32 [%d0+4], %r0;",
    );
    let arrivals = |order_seed| {
        let mut rig = Rig::with(&ptx, SimOptions { order_seed, ..SimOptions::default() });
        let data = rig.upload(&[0; 769]);
        rig.run("test", 6, 128, &[data]).unwrap();
        rig.download::<u32>(data + 4, 768)
    };
    assert_eq!(arrivals(None), (0..768).collect::<Vec<_>>());
    assert_eq!(arrivals(Some(1)), arrivals(Some(1)));
    assert_eq!(SEEDS.map(|seed| arrivals(Some(seed))).collect::<HashSet<_>>().len(), SEEDS.count());
}
