//! Starting a job, and what is said when that cannot be done.

use std::io::Write as _;
use std::process::Stdio;

use super::*;

/// The sum of the squares below n is (n - 1) n (2n - 1) / 6.
const SQUARES: &str = "var n = Cast2Long(arg(0))
    var squares = [for i in 0:n => Cast2Long(i) * i]
    for round in 0:3 { print({round} \" \" {squares[round * (n - 1) / 2]}) }
    print({sum(squares)})";
const OF_100001: &str = "0 0\n1 2500000000\n2 10000000000\n333338333350000\n";

#[test_with(APTC_OPEN_MPI, APTC_MPICH)]
fn one_executable_runs_under_both_launchers_and_under_none() {
    let job = Job::of_main(SQUARES).built("");
    for launcher in [OPEN_MPI, MPICH] {
        assert_eq!(succeed(job.mpirun(launcher, 3).args(["./p", "100001"])), OF_100001);
        assert_eq!(job.counts("messages").len(), 3);
    }
    assert_eq!(succeed(use_launcher(&mut Command::new(job.file("p")), OPEN_MPI).arg("100001")), OF_100001);

    let mut differing = job.mpirun(MPICH, 1);
    let Outcome { status, stderr, .. } = outcome(differing.args(["./p", "5", ":", "-n", "1", "./p", "6"]));
    assert_eq!((status, stderr.matches("do not all run the same program").count()), (3, 1), "{stderr}");

    let mut mismatched = job.mpirun(MPICH, 2);
    let Outcome { status, stdout, stderr } = outcome(mismatched.env("APTC_MPI", "libmpi.so.40").args(["./p", "5"]));
    assert!(status != 0 && stdout.is_empty() && stderr.contains("each process would run alone"), "{stderr}");
}

#[test]
fn without_mpi_the_message_says_what_to_install() {
    let job = Job::of_main(SQUARES).built("");
    let without_library = outcome(Command::new(job.file("p")).env("APTC_MPI", "libabsent.so"));
    let without_launcher = outcome(job.aptc("run", "--ranks 2").env_remove("APTC_MPIRUN").env("PATH", job.folder()));
    for Outcome { status, stderr, .. } in [without_library, without_launcher] {
        assert!(status == 3 && stderr.contains("apt-get install openmpi-bin"), "{stderr}");
    }
    assert_eq!(succeed(job.aptc("run", "-- 100001").env("APTC_MPI", "libabsent.so")), OF_100001);
}

#[test_with(APTC_OPEN_MPI)]
fn a_first_rank_that_starts_late_still_says_why_mpi_cannot_start() {
    let job = Job::of_main("").built("");
    let mut command = job.mpirun(OPEN_MPI, 2);
    command.envs([("APTC_MPI", "libabsent.so"), ("OMPI_MCA_odls_base_sigkill_timeout", "0")]);
    let Outcome { status, stderr, .. } =
        outcome(command.args(["sh", "-c", &format!("[ {RANK} = 0 ] && sleep 0.7; exec ./p")]));
    assert_eq!((status, stderr.matches("libabsent.so was not found").count()), (3, 1), "{stderr}");
}

#[test]
fn other_targets_and_libraries_are_refused() {
    let job = Job::of_main("");
    for (command, flags) in [
        ("run", "--ranks 2 --target interp"),
        ("build", "--mpi --target inet"),
        ("build", "--mpi --lib"),
        ("bench", "--mpi"),
        ("run", "--ranks 0"),
        ("run", "--gpu 1"),
    ] {
        assert_eq!(outcome(&mut job.aptc(command, flags)).status, 2, "{command} {flags}");
    }
}

#[test_with(APTC_OPEN_MPI, APTC_MPICH)]
fn arguments_warnings_input_and_status_pass_once() {
    let job = Job::of_main(
        "var n = 8
        var h = n // 2
        var [Int] given = read(\"/dev/stdin\")
        for i in 0:arg_count() { print(\"<\" {arg(i)} \">\") }
        exit(sum(given) + h)",
    );
    for launcher in [OPEN_MPI, MPICH] {
        let mut command = job.on_ranks(launcher, "--ranks 2 --");
        command.args([":", "-n", "", "50% of $HOME"]).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut child = command.stderr(Stdio::piped()).spawn().unwrap();
        child.stdin.take().unwrap().write_all(b"1 2 3\n").unwrap();
        let output = child.wait_with_output().unwrap();
        assert_eq!(String::from_utf8_lossy(&output.stdout), "<:>\n<-n>\n<>\n<50% of $HOME>\n");
        assert_eq!(String::from_utf8_lossy(&output.stderr).matches("[A110]").count(), 1);
        assert_eq!(output.status.code(), Some(14));
    }
}

#[test_with(APTC_MPICH)]
fn all_ranks_see_one_clock() {
    let job = Job::of_main(
        "var Long[100000] a
        var rounds = 0
        var start = get_time_nano()
        while get_time_nano() - start < 20000000 {
            a += 1
            rounds++
        }
        print({sum(a) == 100000L * rounds})",
    );
    assert_eq!(succeed(&mut job.on_ranks(MPICH, "--ranks 3")), "1\n");
}

/// The two rows run in vector lanes, each with a sum that could take the threads.
#[test_with(APTC_MPICH)]
fn a_sum_inside_vector_lanes_stays_with_its_rank() {
    let job = Job::of_main(
        "var n = Cast2Int(arg(0))
        var a = [for i in 0:2, j in 0:n => i + j]
        print({[for i in 0:2 => sum(a[i])]})",
    );
    assert_eq!(succeed(&mut job.on_ranks(MPICH, "--ranks 3 -- 5")), "10 15\n");
}
