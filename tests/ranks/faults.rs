//! A fault or the death of one rank ends all of them.

use std::io::Read as _;
use std::os::fd::AsRawFd as _;
use std::process::Stdio;
use std::time::{Duration, Instant};

use super::*;

#[test_with(APTC_OPEN_MPI, APTC_MPICH)]
fn a_fault_on_some_ranks_is_reported_once() {
    let job = Job::of_main(
        "var divisors = [for i in 0:300000 => i >= Cast2Int(arg(0)) ? 0 : 1]
        print(\"before\")
        var quotients = 7 / divisors
        print({sum(quotients)})",
    );
    for (launcher, first_zero) in [(OPEN_MPI, 299_999), (MPICH, 100_000)] {
        let Outcome { status, stdout, stderr } =
            outcome(&mut job.on_ranks(launcher, &format!("--ranks 3 -- {first_zero}")));
        assert_eq!((status, &*stdout), (3, "before\n"));
        assert_eq!(stderr, "error: division by zero\n  at p.apt:5:29\n   | var quotients = 7 / divisors\n");
    }
}

const SHIFT: &str = "var Double[Cast2Int(arg(0))] a
    a[1:] = a[:-1] + 1
    print({sum(a)})";

#[test_with(APTC_MPICH)]
fn a_rank_without_memory_ends_those_that_wait_for_it() {
    let job = Job::of_main(SHIFT);
    let script = format!("[ {RANK} = 1 ] && ulimit -d 300000; exec ./p 80000000");
    let Outcome { status, stderr, .. } = outcome(job.built("").mpirun(MPICH, 2).args(["sh", "-c", &script]));
    assert_eq!((status, stderr.matches("error: out of memory").count()), (3, 1), "{stderr}");
}

/// The test reads the rank's pipe, as late as a busy launcher might.
#[test_with(APTC_MPICH)]
fn a_rank_ends_the_job_only_when_its_message_has_been_read() {
    let job = Job::of_main(SHIFT).built("");
    succeed(Command::new("mkfifo").arg(job.file("errors")));
    // With a writer of its own, opening does not block and reading meets no end.
    let mut pipe = fs::File::options().read(true).write(true).open(job.file("errors")).unwrap();
    let script = format!("[ {RANK} = 1 ] && ulimit -d 300000 && exec 2> errors; exec ./p 80000000");
    let mut child = job.mpirun(MPICH, 2).args(["sh", "-c", &script]).stdin(Stdio::null()).spawn().unwrap();
    let mut readable = libc::pollfd { fd: pipe.as_raw_fd(), events: libc::POLLIN, revents: 0 };
    // SAFETY: the call gets one live entry.
    wait_until("no message came", || unsafe { libc::poll(&mut readable, 1, 0) } == 1);
    std::thread::sleep(Duration::from_secs(1));
    assert_eq!(child.try_wait().unwrap(), None);
    let mut message = [0; 4096];
    let length = pipe.read(&mut message).unwrap();
    assert!(message[..length].starts_with(b"error: out of memory"));
    wait_until("the job hangs", || child.try_wait().unwrap().is_some());
    assert_eq!(child.wait().unwrap().code(), Some(3));
}

fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < Duration::from_secs(60), "{what}");
        std::thread::sleep(Duration::from_millis(1));
    }
}

#[test_with(APTC_OPEN_MPI, APTC_MPICH)]
fn a_killed_rank_leaves_no_hang_and_no_partial_file() {
    const CELLS: usize = 1 << 20;
    let job = Job::of_main(&format!(
        "var Long[{CELLS}] a
        while arg_count() == 0 {{
            a += 1
            write(\"out/a.npy\", {{a}})
        }}"
    ))
    .built("");
    for (launcher, victim) in [(OPEN_MPI, 0), (OPEN_MPI, 1), (MPICH, 0), (MPICH, 2)] {
        let (out, script) = (job.file("out"), format!("echo $$ > pid{RANK}; exec ./p"));
        fs::create_dir(&out).unwrap();
        let mut command = job.mpirun(launcher, 3);
        command.env("OMPI_MCA_odls_base_sigkill_timeout", "0").args(["sh", "-c", &script]);
        let mut child = command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        let pid =
            |rank: usize| fs::read_to_string(job.file(&format!("pid{rank}"))).unwrap().trim().parse::<i32>().unwrap();
        // SAFETY: the process is a rank of the job that this test has started.
        let signal = |rank: usize, signal: i32| assert_eq!(unsafe { libc::kill(pid(rank), signal) }, 0);
        let is_writing = || support::entries(&out).iter().any(|entry| entry.join("written").exists());
        wait_until("no second write began", || {
            if !out.join("a.npy").exists() || !is_writing() {
                return false;
            }
            // The first rank cannot finish the write while it is stopped.
            signal(0, libc::SIGSTOP);
            let state = || fs::read_to_string(format!("/proc/{}/status", pid(0))).unwrap();
            wait_until("the rank did not stop", || state().contains("(stopped)"));
            let is_caught = is_writing();
            if !is_caught {
                signal(0, libc::SIGCONT);
            }
            is_caught
        });
        signal(victim, libc::SIGKILL);
        wait_until("the job hangs", || child.try_wait().unwrap().is_some());
        assert!(!child.wait().unwrap().success());
        wait_until("a partial file is left", || support::entries(&out) == [out.join("a.npy")]);
        let file = fs::read(out.join("a.npy")).unwrap();
        let cells = file[128..].as_chunks::<8>().0;
        assert!(cells.len() == CELLS && cells.iter().all(|cell| *cell == cells[0] && *cell != [0; 8]));
        fs::remove_dir_all(&out).unwrap();
    }
}

/// MPICH's launcher stands in for `srun`. The shell around each rank outlives it, so the launcher sees no death.
#[test_with(APTC_MPICH)]
fn under_srun_a_killed_rank_cancels_its_step() {
    let job = Job::of_main("write(\"started.txt\", {arange(3)})\nwhile arg_count() > 0 { }").built("");
    fs::write(job.file("scancel.sh"), "#!/bin/sh\ntouch \"cancelled $*\"\n").unwrap();
    // A file that this process has written may still be open in another test's child, and then cannot run.
    succeed(Command::new("install").current_dir(job.folder()).args(["scancel.sh", "scancel"]));
    let cancels = |script: &str| {
        let step = "export PATH=\"$PWD:$PATH\" SLURM_JOB_ID=41 SLURM_STEP_ID=5 SLURM_STEP_NUM_TASKS=2";
        outcome(job.mpirun(MPICH, 2).args(["sh", "-c", &format!("{step} SLURM_PROCID={RANK}; {script}")]));
        fs::remove_file(job.file("started.txt")).unwrap();
        fs::remove_file(job.file("cancelled --signal=TERM 41.5")).is_ok()
    };
    let killed = |patience: u32| {
        format!(
            "./p forever & [ {RANK} = 0 ] || wait
            until [ -e started.txt ]; do sleep 0.01; done
            kill -9 $!
            for _ in $(seq {patience}); do [ -e cancelled* ] || sleep 0.1; done
            exit 1"
        )
    };
    assert!(cancels(&format!("unset MPI_LOCALNRANKS; {}", killed(100))));
    assert!(!cancels("unset MPI_LOCALNRANKS; ./p"));
    // Here the step is not the job's own, and may be the user's interactive shell.
    assert!(!cancels(&killed(5)));
}
