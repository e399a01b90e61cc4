//! Emitted nets in each format, their names, and the way to another VM and back.

use std::fs;

use crate::naive;
use crate::support::process::{self, Outcome};

const PROGRAM: &str = r#"m {
    seq square(Int x) : Int { return x * x }
    seq gcd(Int a, Int b) : Int { return b == 0 ? a : gcd(b, a % b) }
    map twice([Int] x) : [Int] y { y[INDEX] = 2 * x[INDEX] }
    seq share(Int whole, Int parts) : Int {
        if parts > 100 { exit(7) }
        print("sharing " {whole})
        return whole / parts
    }
    seq all(Int n, Int parts) : Int {
        var Int total = 0
        for var Int i = 0; i < n; i++ {
            total += square(i)
        }
        var [Int] pair = [n, parts]
        pair = twice<<<>>>(pair)
        print({pair} " " {gcd(n, 18)})
        return share(total, parts) + share(square(n), 1)
    }
    seq countdown(Int n) : Void { while n > 0 { print({n})  n -= 1 + n % 2 } }
    seq main() : Void { countdown(3000) }
}"#;

struct Folder(tempfile::TempDir);

impl Folder {
    fn new() -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        folder.write("m.apt", PROGRAM);
        folder
    }

    fn write(&self, name: &str, text: &str) {
        fs::write(self.0.path().join(name), text).unwrap();
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.0.path().join(name)).unwrap()
    }

    fn aptc(&self, arguments: &str) -> Outcome {
        process::run(process::aptc(self.0.path()).args(arguments.split_whitespace())).unwrap()
    }

    fn printed(&self, arguments: &str) -> String {
        self.aptc(arguments).success().unwrap()
    }

    /// Runs `m.mcc` on the naive machine for up to `limit` steps, and decodes its marking.
    fn round_trip(&self, limit: u64) -> Outcome {
        let marking = naive::Net::parse(&self.read("m.mcc")).run(limit).marking;
        self.write("marking", &marking.iter().map(|tokens| format!("{tokens} ")).collect::<String>());
        self.aptc("sn decode m.mcc marking")
    }
}

/// For n = 12 and parts = -5. The squares below 12 add up to 506.
const PRINTED: &str = "24 -10 6\nsharing 506\nsharing 144\nreturn=43\n";

fn countdown(from: u32) -> String {
    let next = |n: &u32| n.checked_sub(1 + n % 2).filter(|&n| n > 0);
    std::iter::successors(Some(from), next).map(|n| format!("{n}\n")).collect()
}

#[test]
fn the_extension_chooses_the_format_and_each_keeps_the_interface() {
    let folder = Folder::new();
    for (extension, mark) in
        [("lsn", "; m n k l nst"), ("hsn", "; substitution"), ("net", "\npl total\n"), ("pnml", "<pnml ")]
    {
        for _ in 0..2 {
            folder.printed(&format!("emit-mcc m.apt --entry all --set n=12 --set parts=1 -o m.{extension}"));
        }
        assert!(folder.read(&format!("m.{extension}")).contains(mark), "{extension}");
        folder.printed(&format!("sn convert m.{extension} m.mcc --set parts=-5"));
        assert_eq!(folder.round_trip(100_000).success().unwrap(), PRINTED, "{extension}");
        assert_eq!(folder.printed(&format!("sn run m.{extension} --set parts=-5")), PRINTED, "{extension}");
    }
    folder.write("m.net", &format!("pl new\n{}", folder.read("m.net")));
    assert!(folder.aptc("sn run m.net").stderr.contains("is not where the net's interface has it"));
    assert!(folder.aptc("run m.mcc").stderr.contains("`aptc sn run m.mcc`"));
}

#[test]
fn each_function_is_a_subnet_from_which_faults_and_exits_come_out() {
    let folder = Folder::new();
    folder.printed("emit-mcc m.apt --entry all -o m.hsn --buffer 12");
    let calls = folder.read("m.all.hsn");
    for (subnet, sites) in [("m.square.lsn", 2), ("m.gcd.lsn", 1), ("m.twice.lsn", 1), ("m.share.lsn", 2)] {
        assert!(calls.matches(subnet).count() == sites && folder.read(subnet).contains("; arcs"), "{subnet}");
    }
    for (parts, status, printed, message) in [
        (101, 7, "24 202 6\n", "status 7"),
        (0, 3, "24 0 6\nsharing 506\n", "division by zero\n  at m.apt:8:"),
        (1, 3, "24 2 6\nsharing 506\n", "a larger --buffer"),
    ] {
        let run = folder.aptc(&format!("sn run m.hsn --set n=12 --set parts={parts}"));
        assert!(run.stderr.contains(message), "{}", run.stderr);
        assert_eq!((run.status, &*run.stdout), (status, printed));
    }
}

#[test]
fn a_net_has_room_for_its_output_or_else_a_cut_run_is_an_error() {
    let folder = Folder::new();
    assert_eq!(folder.aptc("emit-mcc m.apt -o m.mcc").stderr, "");
    assert_eq!(folder.printed("sn run m.mcc"), countdown(3000));
    folder.write("marking", &folder.printed("sn run m.mcc --json"));
    assert_eq!(folder.printed("sn decode m.mcc marking"), countdown(3000));

    assert_eq!(folder.aptc("emit-mcc m.apt --entry countdown --set n=40 -o m.mcc").stderr, "");
    assert_eq!(folder.round_trip(100_000).success().unwrap(), countdown(40));
    assert!(folder.round_trip(100).stderr.contains("cut short: the net can still fire"));
    folder.printed("sn convert m.mcc more.mcc --set n=60");
    folder.write("m.mcc", &folder.read("more.mcc"));
    let cut = folder.round_trip(100_000);
    assert!(cut.status == 3 && cut.stderr.contains("a larger --buffer"), "{}", cut.stderr);
    assert!(!cut.stdout.is_empty() && countdown(60).starts_with(&cut.stdout));
    assert!(
        folder.aptc("emit-mcc m.apt --entry countdown -o m.mcc").stderr.contains("may print more than the 1024 words")
    );
}

#[test]
fn a_resumed_run_prints_the_rest_of_a_line_that_was_cut() {
    let folder = Folder::new();
    folder.printed("emit-mcc m.apt --entry countdown --set n=9 --buffer 2 -o m.mcc");
    for limit in (10..200).step_by(37) {
        let saved = folder.printed(&format!("sn run m.mcc --json --max-steps {limit}"));
        folder.write("saved", &saved);
        let first: serde_json::Value = serde_json::from_str(&saved).unwrap();
        assert_eq!(
            first["output"].as_str().unwrap().to_owned() + &folder.printed("sn run m.mcc --resume saved"),
            countdown(9)
        );
    }
}

#[test]
fn places_and_transitions_tell_their_variables_and_lines() {
    let folder = Folder::new();
    folder.printed("emit-mcc m.apt --entry all --set n=12 --set parts=1 -o m.mcc");
    let trace = folder.aptc("sn run m.mcc --trace").stderr;
    assert!([" total=506", " pair[0]=24", ": line13_", " at12="].iter().all(|part| trace.contains(part)), "{trace}");
    assert!(folder.printed("sn convert m.mcc - --to dot").contains("[label=\"total_sign\"]"));

    let explained = folder.printed("explain m.apt --target mcc --entry all --set n=12 --set parts=1");
    let counts =
        |line: &str| [0, 1].map(|column| line.split_whitespace().nth(column).unwrap().parse::<usize>().unwrap());
    let (rows, net) =
        (explained.split_once("  places  transitions\n").unwrap().1, naive::Net::parse(&folder.read("m.mcc")));
    let lines = rows.lines().filter(|row| row.contains(" m.apt:")).map(counts);
    assert_eq!(lines.fold([0, 0], |sum, row| [sum[0] + row[0], sum[1] + row[1]]), [net.m, net.n]);
    assert!(rows.contains("m.apt:13: total += square(i)\n"), "{rows}");
}

#[test]
fn a_program_that_never_ends_shows_its_output_and_says_so() {
    let folder = Folder::new();
    folder
        .write("m.apt", r#"m { seq main() : Void { var Int n = 1  print("before")  while n > 0 { n = n % 7 + 1 } } }"#);
    let run = folder.aptc("run m.apt --target mcc");
    assert!(run.status == 3 && run.stdout == "before\n" && run.stderr.contains("never ends"), "{}", run.stderr);
}
