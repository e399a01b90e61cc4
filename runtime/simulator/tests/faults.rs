//! Each condition on which the simulator stops a kernel or refuses a module.

mod gpu;

use aptc_gpu::FaultKind;
use aptc_gpu::{Device, DeviceError, DevicePtr, LaunchConfig};
use aptc_simulator::{SimOptions, Simulator};
use gpu::{BODY_LINE, KERNELS, Rig, fault, random_numbers, run_snippet, snippet};

#[test]
fn each_mistake_stops_the_kernel() {
    use FaultKind::*;
    let cases = [
        (UnknownInstruction, "pmevent 1;"),
        (UnknownInstruction, "add.rz.f32 %r0, %t, %t;"),
        (StrayAccess, "ld.global.u32 %r0, [%cell+4];"),
        (StrayAccess, "st.global.u32 [%cell+-4], 1;"),
        (StrayAccess, "mov.u64 %d0, 0; ld.u32 %r0, [%d0];"),
        (StrayAccess, "st.shared.u32 [tile+256], 1;"),
        (StrayAccess, "cvta.shared.u64 %d0, tile; st.global.u32 [%d0], 1;"),
        (StrayAccess, "st.local.u32 [own+16], 1;"),
        (MisalignedAccess, "ld.global.u32 %r0, [%data+2];"),
        (MisalignedAccess, "ld.global.v4.u32 {%r0, %r1, %r2, %r3}, [%data+8];"),
        (MisalignedAccess, "st.shared.u64 [tile+4], %data;"),
        (UnwrittenRead, "st.shared.u16 [tile], 1; bar.sync 0; ld.shared.u32 %r0, [tile];"),
        (UnwrittenRead, "st.shared.u16 [tile], 1; bar.sync 0; ld.shared.b32 %r0, [tile+4];"),
        (UnwrittenRead, "ld.local.u32 %r0, [own];"),
        (DivergentBarrier, "setp.lt.u32 %p0, %t, 16; @%p0 bar.sync 0;"),
        (DivergentBarrier, "setp.lt.u32 %p0, %t, 32; @%p0 bra A; bar.sync 0; ret; A: bar.sync 0;"),
        (Deadlock, "shr.u32 %r0, %t, 5; barrier.sync %r0;"),
        (Deadlock, "setp.lt.u32 %p0, %t, 16; @%p0 bar.warp.sync -1; bar.sync 0;"),
        (Deadlock, "A: ld.volatile.global.u32 %r0, [%data]; setp.eq.u32 %p0, %r0, 0; @%p0 bra A;"),
        (InvalidOperand, "shfl.sync.idx.b32 %r0, %t, 0, 31, 0xffff;"),
        (Trap, "trap;"),
    ];
    for (kind, body) in cases {
        let fault = fault(run_snippet(body, 1, 64).map(drop));
        assert_eq!((fault.kind, fault.line), (kind, BODY_LINE), "{body}: {fault}");
    }
}

#[test]
fn a_fault_names_kernel_line_block_and_thread() {
    let body = "mov.u32 %r0, %ctaid.x; mul.lo.u32 %r0, %r0, %t; setp.eq.u32 %p0, %r0, 74;\n@%p0 trap;";
    assert_eq!(
        run_snippet(body, 3, 64).unwrap_err().to_string(),
        "trap in kernel `test` at PTX line 10, block [2, 0, 0], thread [37, 0, 0]: the kernel executed `trap`"
    );
}

#[test]
fn global_memory_must_be_written_and_live() {
    let mut rig = Rig::new(KERNELS);
    let (out, input) = (rig.allocate(128), rig.allocate(128));
    rig.device.zero(DevicePtr(input), 124).unwrap();
    let unwritten = fault(rig.run("gather", 1, 32, &[out, input, 1]));
    assert_eq!((unwritten.kind, unwritten.thread), (FaultKind::UnwrittenRead, [31, 0, 0]));
    // The load is of untyped bits, which may be three bytes and padding.
    rig.device.zero(DevicePtr(input), 127).unwrap();
    rig.run("gather", 1, 32, &[out, input, 1]).unwrap();
    rig.device.free(DevicePtr(input)).unwrap();
    rig.upload(&[0; 32]);
    assert_eq!(fault(rig.run("gather", 1, 32, &[out, input, 1])).kind, FaultKind::UseAfterFree);
}

#[test]
fn a_block_does_not_inherit_shared_memory() {
    let body =
        "mov.u32 %r0, %ctaid.x; setp.eq.u32 %p0, %r0, 0; @%p0 st.shared.u32 [tile], 1; ld.shared.u32 %r1, [tile];";
    let mut rig = Rig::with(&snippet(body), SimOptions { order_seed: None, ..SimOptions::default() });
    let fault = fault(rig.run("test", 2, 1, &[0]));
    assert_eq!((fault.kind, fault.block), (FaultKind::UnwrittenRead, [1, 0, 0]));
}

#[test]
fn runaway_kernels_are_stopped() {
    assert_eq!(fault(Rig::new(KERNELS).run("fibonacci", 1, 1, &[0, 5000])).kind, FaultKind::StackOverflow);
    let mut rig = Rig::new(KERNELS);
    let out = rig.allocate(64);
    rig.run("fibonacci", 1, 1, &[out, 12]).unwrap();
    rig.device.reserve_stack(1 << 10).unwrap();
    assert_eq!(fault(rig.run("fibonacci", 1, 1, &[out, 12])).kind, FaultKind::StackOverflow);
    let mut rig =
        Rig::with(&snippet("A: bra A;"), SimOptions { instruction_limit: Some(1000), ..SimOptions::default() });
    assert_eq!(fault(rig.run("test", 1, 1, &[0])).kind, FaultKind::InstructionLimit);
}

#[test]
fn an_option_lets_threads_exit_before_a_barrier() {
    let ptx = snippet("setp.lt.u32 %p0, %t, 40; @%p0 exit; bar.sync 0;");
    let options = SimOptions { allow_exit_before_barrier: true, ..SimOptions::default() };
    Rig::with(&ptx, options).run("test", 1, 64, &[0]).unwrap();
}

#[test]
fn launches_that_hardware_refuses_are_refused() {
    let mut rig = Rig::new(&snippet("st.shared.u32 [tile], 1;"));
    let config =
        |grid, block, dynamic_shared_bytes| LaunchConfig { grid, block, dynamic_shared_bytes, is_cooperative: false };
    let refused = |outcome| matches!(outcome, Err(DeviceError::InvalidLaunch { .. }));
    rig.launch("test", config([1; 3], [4, 4, 64], 65_536 - 256), &[0]).unwrap();
    for config in [
        config([0, 1, 1], [1; 3], 0),
        config([1 << 31, 1, 1], [1; 3], 0),
        config([1, 65_536, 1], [1; 3], 0),
        config([1; 3], [33, 32, 1], 0),
        config([1; 3], [1, 1, 65], 0),
        config([1; 3], [1; 3], 65_536 - 255),
    ] {
        assert!(refused(rig.launch("test", config, &[0])), "{config:?}");
    }
    assert!(refused(rig.run("test", 1, 1, &[])));
    let bounded = snippet("").replace("data) {", "data) .maxntid 128, 1, 1 {");
    assert!(refused(Rig::new(&bounded).run("test", 1, 129, &[0])));
}

#[test]
fn invalid_text_is_refused_with_its_line() {
    for body in ["add.u32 %r9, %t, 1;", "add.u32 %r0, %t;", "bra Nowhere;", "mov.u32 %r0 %t;", "mov.u32 %r0, 1é;"] {
        let error = Simulator::new(SimOptions::default()).load_module(&snippet(body)).unwrap_err();
        assert!(error.to_string().starts_with(&format!("invalid PTX: line {BODY_LINE}: ")), "{body}: {error}");
    }
}

#[test]
fn constant_space_holds_64_kib() {
    let load = |bytes: usize| {
        let ptx = format!(".version 6.3\n.target sm_75\n.address_size 64\n.const .b8 a[1];\n.const .b8 b[{bytes}];\n");
        Simulator::new(SimOptions::default()).load_module(&ptx).map(drop).map_err(|error| error.to_string())
    };
    assert_eq!(load(65_535), Ok(()));
    for bytes in [65_536, 2_147_483_647] {
        assert_eq!(load(bytes).unwrap_err(), "invalid PTX: line 5: `b` does not fit in constant space");
    }
}

#[test]
fn damaged_text_never_causes_a_panic() {
    let pieces: Vec<&str> = KERNELS.split_inclusive(|character: char| !character.is_ascii_alphanumeric()).collect();
    let extras = ["", "{", "}", "[", "\"", "/*", "-", "18446744073709551615", "é", ";", "|"];
    let mut random = random_numbers(9).map(|bits| bits as usize);
    let mut below = |bound| random.next().unwrap() % bound;
    for round in 0..600 {
        let mut damaged = pieces.clone();
        let at = below(pieces.len());
        match round % 4 {
            0 => damaged.truncate(at),
            1 => damaged[at] = extras[below(extras.len())],
            _ => damaged[at] = pieces[below(pieces.len())],
        }
        _ = Simulator::new(SimOptions::default()).load_module(&damaged.concat());
    }
}

#[test]
fn a_kernel_that_is_never_launched_can_spoil_its_module() {
    let load = |parameters: usize, shared_bytes: usize| {
        let list = Vec::from_iter((0..parameters).map(|number| format!(".param .u64 p{number}"))).join(", ");
        let body = format!(".shared .b8 tile[{shared_bytes}]; st.shared.u8 [tile], 1; ret;");
        let ptx = format!(".version 6.3\n.target sm_75\n.address_size 64\n.visible .entry wide({list}) {{ {body} }}");
        Simulator::new(SimOptions::default()).load_module(&ptx).map(drop).map_err(|error| error.to_string())
    };
    assert_eq!(load(512, 48 << 10), Ok(()));
    assert!(load(513, 1).unwrap_err().contains("in kernel `wide`, 4104 bytes of parameters"));
    assert!(load(1, (48 << 10) + 1).unwrap_err().contains("49153 bytes of static shared memory"));
}

#[test]
fn stacks_take_memory_for_every_thread_that_could_run() {
    // 8 multiprocessors hold 8,192 threads, whose first KiB is free.
    let mut device = Simulator::new(SimOptions { memory_bytes: 16 << 20, ..SimOptions::default() });
    device.reserve_stack(2 << 10).unwrap();
    assert!(matches!(device.allocate((8 << 20) + 1), Err(DeviceError::OutOfMemory { .. })));
    assert!(matches!(device.reserve_stack(4 << 10), Err(DeviceError::OutOfMemory { .. })));
    assert!(matches!(device.reserve_stack(513 << 10), Err(DeviceError::InvalidArgument { .. })));
    device.allocate(8 << 20).unwrap();
}

#[test]
fn all_blocks_of_a_cooperative_launch_have_to_fit() {
    let mut rig = Rig::new(&snippet(""));
    let config = |blocks| LaunchConfig { is_cooperative: true, ..LaunchConfig::linear(blocks, 256) };
    rig.launch("test", config(32), &[0]).unwrap();
    assert!(matches!(rig.launch("test", config(33), &[0]), Err(DeviceError::InvalidLaunch { .. })));
}

#[test]
fn a_copy_may_overlap_with_earlier_work_only_if_that_has_left_its_memory_alone() {
    let mut rig = Rig::new(&snippet("st.global.u32 [%cell], 1;"));
    let data = rig.allocate(8);
    rig.run("test", 1, 1, &[data]).unwrap();
    rig.device.copy_to_unused(aptc_gpu::DevicePtr(data + 4), &[0; 4]).unwrap();
    assert!(rig.device.copy_to_unused(aptc_gpu::DevicePtr(data), &[0; 4]).is_err());
}
