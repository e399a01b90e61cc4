//! What ranks are for: other hosts, more memory, and more GPUs.

use std::io::Write as _;

use super::files::npy_header;
use super::*;

/// Each rank joins a network namespace of its own, whose one link leads to a bridge. Afterwards this prints how many
/// bytes each link has carried.
const THREE_HOSTS: &str = r#"
mount -t tmpfs none /run
ip link set lo up
ip link add switch type bridge
ip link set switch up
for host in 0 1 2; do
    ip netns add host$host
    ip link add link$host type veth peer name eth0 netns host$host
    ip link set link$host master switch up
    ip -n host$host address add 10.0.0.1$host/24 dev eth0
    ip -n host$host link set eth0 up
    ip -n host$host link set lo up
done
timeout 60 "$APTC_MPICH" -n 3 sh -c 'exec ip netns exec host$PMI_RANK ./p'
awk '/link[0-2]:/ { print $2 }' /proc/net/dev
"#;

#[test_with(APTC_MPICH, APTC_UNSHARE)]
fn three_network_namespaces_talk_over_tcp() {
    // Heat spreads from the cells that start with some, and none is lost on a ring.
    let job = Job::of_main(
        "var u = [for i in 0:600, j in 0:2000 => Cast2Long((i * j) % 7 == 0 ? 1 : 0)]
        var before = sum(u)
        for step in 0:12 { u = roll(u, 1, 0) + roll(u, -1, 0) }
        print({sum(u) == before * 4096} \" \" {sum(transpose(u)[:, 0] * arange(2000))})",
    )
    .built("");
    let mut command = Command::new(support::path_in("APTC_UNSHARE"));
    command.current_dir(job.folder()).args(["--map-root-user", "--net", "--mount", "sh", "-ec", THREE_HOSTS]);
    let printed = succeed(command.envs([("UCX_TLS", "tcp"), ("UCX_NET_DEVICES", "eth0"), ("MPIR_CVAR_NOLOCAL", "1")]));
    let (result, links) = printed.split_once('\n').unwrap();
    assert!(result.starts_with("1 ") && result == succeed(&mut job.aptc("run", "")).trim_end(), "{result}");
    let halos = 12 * 2 * 2000 * 8;
    assert_eq!(links.lines().filter(|bytes| bytes.parse::<u64>().unwrap() >= halos).count(), 3, "{links}");
}

/// In `MPI_Finalize` of MPICH 4.0, most such jobs would hang.
#[test_with(APTC_MPICH)]
fn a_job_over_tcp_ends() {
    let job = Job::of_main("print(\"done\")\nexit(Cast2Int(arg(0)))").built("");
    let tcp = [("UCX_TLS", "tcp"), ("UCX_NET_DEVICES", "lo"), ("MPIR_CVAR_NOLOCAL", "1"), ("MPIEXEC_TIMEOUT", "60")];
    for (ranks, given) in [(3, 0), (5, 0), (7, 0), (5, 9)] {
        let Outcome { status, stdout, stderr } =
            outcome(job.mpirun(MPICH, ranks).envs(tcp).args(["./p", &given.to_string()]));
        assert_eq!((status, stdout.as_str(), stderr.as_str()), (given, "done\n", ""), "{ranks} ranks");
    }
}

#[test_with(APTC_OPEN_MPI)]
fn eight_ranks_run_a_problem_that_none_could_hold() {
    const SHAPE: [usize; 3] = [640, 256, 256];
    const CAP: &str = "ulimit -d 300000; exec ./p";
    let job = Job::of_main(
        "var [[[Double]]] u = read(\"u.npy\")
        for step in 0:6 {
            u[1:-1, 1:-1, 1:-1] = (2 * u[1:-1, 1:-1, 1:-1] + u[:-2, 1:-1, 1:-1] + u[2:, 1:-1, 1:-1] + u[1:-1, :-2, 1:-1]
                + u[1:-1, 2:, 1:-1] + u[1:-1, 1:-1, :-2] + u[1:-1, 1:-1, 2:]) / 8
        }
        print({Cast2Long(sum(u) * 8 ** 6)} \" \" {Cast2Long(u[320, 100, 100] * 8 ** 6)})",
    )
    .built("");
    // A sparse file, with one hot cell on each side of the middle of the grid.
    let (mut file, header) = (fs::File::create(job.file("u.npy")).unwrap(), npy_header("<f8", false, &SHAPE));
    file.write_all(&header).unwrap();
    file.set_len((header.len() + 8 * SHAPE.iter().product::<usize>()) as u64).unwrap();
    for plane in [314, 326] {
        let offset = header.len() + 8 * ((plane * SHAPE[1] + 100) * SHAPE[2] + 100);
        std::os::unix::fs::FileExt::write_all_at(&file, &1f64.to_le_bytes(), offset as u64).unwrap();
    }
    // No heat has reached a border, and just one path of six steps leads from each hot cell to the middle.
    let expected = format!("{} 2\n", 2 * 8u64.pow(6));
    assert_eq!(succeed(job.mpirun(OPEN_MPI, 1).arg("./p")), expected);
    let alone = job.counts("peak_kib")[0];
    assert_eq!(succeed(job.mpirun(OPEN_MPI, 8).args(["sh", "-c", CAP])), expected);
    assert!(job.counts("peak_kib").iter().all(|peak| 5 * peak < alone), "{:?} of {alone}", job.counts("peak_kib"));
    let Outcome { status, stderr, .. } = outcome(job.mpirun(OPEN_MPI, 1).args(["sh", "-c", CAP]));
    assert!(status == 3 && stderr.contains("out of memory"), "{stderr}");
}

/// The mock of the driver shows two GPUs, and runs no kernel.
#[test_with(APTC_MPICH)]
fn ranks_take_the_gpus_in_turn_unless_one_is_chosen() {
    let job = Job::of_main("print({sum(arange(arg_count()))})").built("--target ptx");
    let mock = support::repository().join("tests/library/mock_driver.c");
    succeed(Command::new("cc").arg(mock).args(["-shared", "-fPIC", "-o"]).arg(job.file("libcuda.so")));
    let with_mock = |command: &mut Command| {
        outcome(command.env("LD_LIBRARY_PATH", job.folder()).env("MOCK_NAMES_GPU", "1").env_remove("APTC_DEVICE"))
    };
    with_mock(job.mpirun(MPICH, 3).args(["sh", "-c", &format!("exec ./p 2> gpu{RANK}")]));
    let taken = [0, 1, 2].map(|rank| fs::read_to_string(job.file(&format!("gpu{rank}"))).unwrap());
    assert_eq!(taken, ["GPU 0\n", "GPU 1\n", "GPU 0\n"]);
    assert_eq!(with_mock(&mut job.aptc("run", "--target ptx --gpu 1")).stderr, "GPU 1\n");
    assert_eq!(with_mock(job.aptc("run", "--target ptx").env("APTC_GPU", "1")).stderr, "GPU 1\n");
    let Outcome { status, stderr, .. } = with_mock(&mut job.aptc("run", "--target ptx --gpu 2"));
    assert!(status == 3 && stderr.contains("there is no GPU 2, since the driver shows 2"), "{stderr}");
}
