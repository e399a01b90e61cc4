//! Single instructions, against the definitions in the PTX ISA and against the host's arithmetic.

mod gpu;

use gpu::{Rig, random_numbers, run_snippet, snippet};

/// Runs instructions for each input, which they find in `%d1`, and gives what they leave in `%d0`.
fn map(instructions: &str, inputs: &[u64]) -> Vec<u64> {
    let mut rig = Rig::new(&snippet(&format!(
        "mad.wide.u32 %cell, %t, 8, %data; ld.global.b64 %d1, [%cell]; {instructions} st.global.b64 [%cell], %d0;"
    )));
    let data = rig.upload(inputs);
    rig.run("test", 1, inputs.len() as u32, &[data]).unwrap();
    rig.download(data, inputs.len())
}

#[test]
fn corner_cases_of_32_bit_results() {
    let cases: &[(&str, u32)] = &[
        ("add.sat.s32 %r0, 0x7fffffff, 1;", 0x7fff_ffff),
        ("mul.hi.s32 %r0, -2, 3;", u32::MAX),
        ("mul.hi.u32 %r0, -2, 3;", 2),
        ("mul.wide.s16 %r0, -2, 3;", -6i32 as u32),
        ("div.s32 %r0, -7, 2;", -3i32 as u32),
        ("rem.s32 %r0, -7, 2;", u32::MAX),
        ("div.u32 %r0, -7, 2;", 0x7fff_fffc),
        ("min.s32 %r0, -1, 1;", u32::MAX),
        ("min.u32 %r0, -1, 1;", 1),
        ("abs.s16 %h0, -5; cvt.u32.u16 %r0, %h0;", 5),
        ("shl.b32 %r0, 1, 32;", 0),
        ("shr.s32 %r0, -8, 99;", u32::MAX),
        ("shr.u32 %r0, -8, 28;", 15),
        ("shf.l.wrap.b32 %r0, 0x12345678, 0x9abcdef0, 40;", 0xbcde_f012),
        ("shf.r.clamp.b32 %r0, 0x12345678, 0x9abcdef0, 40;", 0x9abc_def0),
        ("bfe.s32 %r0, 0xa50, 4, 8;", 0xffff_ffa5),
        ("bfe.u32 %r0, 0xf0000000, 28, 8;", 15),
        ("bfe.s32 %r0, -1, 4, 0;", 0),
        ("bfi.b32 %r0, 0xfab, 0x11111111, 8, 8;", 0x1111_ab11),
        ("prmt.b32 %r0, 0x33221180, 0x77665544, 0x8740;", 0xff77_4480),
        ("clz.b32 %r0, 0;", 32),
        ("clz.b64 %r0, 1;", 63),
        ("popc.b64 %r0, -1;", 64),
        ("brev.b32 %r0, 6;", 0x6000_0000),
        ("bfind.s32 %r0, -5;", 2),
        ("mov.b32 %r1, 0x12345678; mov.b32 {%h0, %h1}, %r1; mov.b32 %r0, {%h1, %h0};", 0x5678_1234),
        ("sub.cc.u32 %r1, 0, 1; subc.u32 %r0, 5, 1;", 3),
        ("mad.lo.cc.u32 %r1, -1, 1, 1; madc.hi.u32 %r0, -1, 2, 5;", 7),
        ("mov.b32 %r1, 0x180; cvt.s32.s8 %r0, %r1;", 0xffff_ff80),
        ("cvt.sat.u8.s32 %r0, 300;", 255),
        ("cvt.sat.s8.s32 %r0, -300;", 0xffff_ff80),
        ("cvt.rni.s32.f32 %r0, 2.5;", 2),
        ("cvt.rmi.s32.f32 %r0, -2.5;", -3i32 as u32),
        ("cvt.rzi.u32.f32 %r0, -2.5;", 0),
        ("cvt.rzi.s32.f32 %r0, 0f7F800000;", 0x7fff_ffff),
        ("cvt.rzi.s32.f32 %r0, 0f7FC00000;", 0),
        ("cvt.rzi.s32.f64 %r0, 0d7FF8000000000000;", 0x8000_0000),
        ("cvt.rpi.f32.f32 %r0, -0.5;", 0x8000_0000),
        ("cvt.sat.f32.f32 %r0, 1.5;", 0x3f80_0000),
        ("cvt.rz.f32.s32 %r0, 0x7fffffff;", 0x4eff_ffff),
        ("cvt.rp.f32.u32 %r0, 0x1000001;", 0x4b80_0001),
        ("cvt.rn.f16.f32 %h0, 65520.0; cvt.u32.u16 %r0, %h0;", 0x7c00),
        ("cvt.rn.f16.f32 %h0, 0.1; cvt.f32.f16 %r0, %h0;", 0x3dcc_c000),
        ("min.f32 %r0, 0f00000000, 0f80000000;", 0x8000_0000),
        ("min.NaN.f32 %r0, 0f00000000, 0f80000000;", 0x8000_0000),
        ("max.NaN.f32 %r0, 0f7FC00000, 0f3F800000;", 0x7fff_ffff),
        ("max.f32 %r0, 0f7FC00000, -1.0;", 0xbf80_0000),
        ("copysign.f32 %r0, -1.0, 2.0;", 0xc000_0000),
        ("sqrt.rn.f32 %r0, -1.0;", 0x7fff_ffff),
        ("rcp.rn.f32 %r0, 3.0;", 0x3eaa_aaab),
        ("fma.rn.f32 %r0, 0f3F800001, 0f3F800001, 0fBF800002;", 0x2880_0000),
        ("add.f32 %r0, 0f00000001, 0f00000001;", 2),
        ("add.ftz.f32 %r0, 0f00000001, 0f00000001;", 0),
        ("setp.ne.f32 %p0, 0f7FC00000, 1.0; selp.b32 %r0, 1, 2, %p0;", 2),
        ("setp.ltu.f32 %p0, 0f7FC00000, 1.0; selp.b32 %r0, 1, 2, %p0;", 1),
        ("setp.lo.u32 %p0|%p1, -1, 1; selp.b32 %r0, 1, 2, %p1;", 1),
        ("mov.pred %p1, -1; setp.lt.and.s32 %p0, -1, 1, !%p1; selp.b32 %r0, 1, 2, %p0;", 2),
        ("set.lt.u32.s32 %r0, -1, 1;", u32::MAX),
        ("testp.subnormal.f32 %p0, 0f00000001; selp.b32 %r0, 1, 2, %p0;", 1),
        ("st.local.u8 [own], 0x80; ld.local.s8 %r0, [own];", 0xffff_ff80),
        ("st.local.v2.b16 [own], {1, 2}; ld.local.b32 %r0, [own];", 0x2_0001),
        ("atom.global.dec.u32 %r1, [%cell], 9; atom.global.exch.b32 %r0, [%cell], 0;", 9),
        ("red.global.min.s32 [%cell], -4; atom.global.cas.b32 %r0, [%cell], 1, 2;", -4i32 as u32),
    ];
    for (instructions, expected) in cases {
        // One lane takes the scalar path, and a whole warp the vector one.
        for threads in [1, 32] {
            let results = run_snippet(&format!("{instructions} st.global.b32 [%cell], %r0;"), 1, threads);
            assert_eq!(results.unwrap(), vec![*expected; threads as usize], "{instructions}");
        }
    }
}

#[test]
fn narrowing_rounds_in_every_direction() {
    // Exponents from below the subnormals of `f32` to above its greatest value.
    let with_exponent = |bits: u64| bits & !(0x7ff << 52) | (1023 - 180 + (bits >> 52) % 320) << 52;
    let inputs: Vec<u64> = random_numbers(10).take(1022).map(with_exponent).chain([1, 1.5f64.to_bits()]).collect();
    let [nearest, down, up, toward_zero] = ["rn", "rm", "rp", "rz"]
        .map(|mode| map(&format!("cvt.{mode}.f32.f64 %r0, %d1; cvt.u64.u32 %d0, %r0;"), &inputs));
    for (i, &bits) in inputs.iter().enumerate() {
        let (exact, near) = (f64::from_bits(bits), f64::from_bits(bits) as f32);
        let below = if f64::from(near) > exact { near.next_down() } else { near };
        let above = if f64::from(near) < exact { near.next_up() } else { near };
        let expected = [near, below, above, if exact < 0.0 { above } else { below }];
        assert_eq!([nearest[i], down[i], up[i], toward_zero[i]], expected.map(|x| u64::from(x.to_bits())), "{exact:e}");
    }
}

#[test]
fn results_of_64_bits_match_the_host() {
    let inputs: Vec<u64> = random_numbers(11).take(200).map(|bits| bits >> (bits % 4 * 13)).collect();
    let check = |instructions, host: fn(u64) -> u64| {
        assert_eq!(map(instructions, &inputs), inputs.iter().copied().map(host).collect::<Vec<_>>(), "{instructions}");
    };
    check("cvt.rn.f64.u64 %d0, %d1;", |a| (a as f64).to_bits());
    check("cvt.rn.f32.u64 %r0, %d1; cvt.f64.f32 %d0, %r0;", |a| f64::from(a as f32).to_bits());
    check("cvt.rn.f64.s64 %d0, %d1; cvt.rzi.u64.f64 %d0, %d0;", |a| a as i64 as f64 as u64);
    check("cvt.rn.f64.u64 %d0, %d1; sqrt.rn.f64 %d0, %d0;", |a| (a as f64).sqrt().to_bits());
    check("mul.hi.u64 %d0, %d1, %d1;", |a| (u128::from(a).pow(2) >> 64) as u64);
    check("mul.hi.s64 %d0, %d1, -3;", |a| ((i128::from(a as i64) * -3) >> 64) as u64);
    check("rem.s64 %d0, %d1, 1000;", |a| (a as i64 % 1000) as u64);
    check("setp.lt.s64 %p0, %d1, 9; selp.b64 %d0, 1, 0, %p0;", |a| u64::from((a as i64) < 9));
    check("setp.gt.u64 %p0, %d1, 9; selp.b64 %d0, 1, 0, %p0;", |a| u64::from(a > 9));
}

#[test]
fn lanes_exchange_values() {
    let check = |instructions: &str, expected: fn(u32) -> u32| {
        let body = format!("setp.lt.u32 %p0, %t, 5; {instructions} st.global.b32 [%cell], %r0;");
        assert_eq!(run_snippet(&body, 1, 32).unwrap(), (0..32).map(expected).collect::<Vec<_>>(), "{instructions}");
    };
    check("shfl.sync.up.b32 %r0, %t, 3, 0, -1;", |t| if t >= 3 { t - 3 } else { t });
    check("shfl.sync.up.b32 %r0, %t, 3, 0x1800, -1;", |t| if t % 8 >= 3 { t - 3 } else { t });
    check("shfl.sync.down.b32 %r0, %t, 3, 0x181f, -1;", |t| if t % 8 < 5 { t + 3 } else { t });
    check("shfl.sync.down.b32 %r1|%p1, %t, 3, 31, -1; selp.b32 %r0, 1, 0, %p1;", |t| u32::from(t < 29));
    check("shfl.sync.bfly.b32 %r0, %t, 5, 31, -1;", |t| t ^ 5);
    check("shfl.sync.idx.b32 %r0, %t, 2, 0x101f, -1;", |t| t / 16 * 16 + 2);
    check("vote.sync.ballot.b32 %r0, !%p0, -1;", |_| !31);
    check("vote.sync.all.pred %p1, %p0, -1; selp.b32 %r0, 1, 0, %p1;", |_| 0);
    check("vote.sync.any.pred %p1, %p0, -1; selp.b32 %r0, 1, 0, %p1;", |_| 1);
    check("and.b32 %r1, %t, 1; match.any.sync.b32 %r0, %r1, -1;", |t| 0x5555_5555 << (t % 2));
    check("match.all.sync.b32 %r0|%p1, %t, -1;", |_| 0);
    check("bar.red.popc.u32 %r0, 0, %p0;", |_| 5);
    check("@%p0 exit; vote.sync.ballot.b32 %r0, !%p0, -1;", |t| if t < 5 { 0 } else { !31 });
    // The two sides of a branch meet at different instructions.
    check(
        "@%p0 bra A; shfl.sync.bfly.b32 %r0, %t, 16, 31, -1; bra B; A: shfl.sync.bfly.b32 %r0, %t, 16, 31, -1; B:",
        |t| t ^ 16,
    );
    // The join comes before one of its branches in the text.
    check("@%p0 bra A; J: activemask.b32 %r0; bra B; A: add.u32 %r1, %t, 1; bra J; B:", |_| u32::MAX);
}
