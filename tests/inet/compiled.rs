//! Nets that are compiled from programs: what they cost, and that a built one runs alone.
//! What they print is tested with the other targets, in `tests/programs.rs` and `tests/random`.

use std::fs;

use serde_json::Value;

use crate::support::process::{self, Outcome};
use crate::support::repository;
use crate::{on_threads, reduce};

/// A folder that holds nothing but the built net.
struct Built(tempfile::TempDir);

impl Built {
    /// `main` may use `n`, its first argument.
    fn new(declarations: &str, main: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let text = format!("p {{\n{declarations}\nseq main() : Void {{\nvar Int n = Cast2Int(arg(0))\n{main}\n}}\n}}");
        fs::write(folder.path().join("p.apt"), text).unwrap();
        let built = process::run(process::aptc(folder.path()).args(["build", "p.apt", "--target", "inet"]));
        built.unwrap().success().unwrap();
        fs::remove_file(folder.path().join("p.apt")).unwrap();
        Self(folder)
    }

    fn run(&self, flags: &[&str], n: u64) -> Outcome {
        let mut aptc = process::aptc(self.0.path());
        process::run(aptc.args(["inet", "run", "p.inet"]).args(flags).args(["--", &n.to_string()])).unwrap()
    }

    /// A figure of a run that prints `expected`.
    #[track_caller]
    fn figure(&self, key: &str, threads: &str, n: u64, expected: impl ToString) -> u64 {
        let json = self.run(&["--json", "--threads", threads], n).success().unwrap();
        let object: Value = serde_json::from_str(&json).unwrap();
        assert_eq!(object["output"], expected.to_string() + "\n");
        assert_eq!(object["unreachable_nodes"], 0);
        object[key].as_u64().unwrap()
    }
}

const SUM: &str = "reduction sum([Long] x) : Long s { s += x[INDEX] }";
const SUM_OF_ROWS: &str = "reduction sum([[Long]] x) : Long s { for var Long cell in x[INDEX] { s += cell } }";

#[test]
fn a_built_net_runs_alone() {
    let net = Built::new("", "print(\"a \\\"third\\\": \" {n / 3})  exit(100 / n)");
    let Outcome { status, stdout, .. } = net.run(&[], 20);
    assert_eq!((status, stdout.as_str()), (5, "a \"third\": 6\n"));
    let Outcome { status, stdout, stderr } = net.run(&[], 0);
    assert_eq!((status, stdout.as_str()), (3, "a \"third\": 0\n"));
    assert!(stderr.contains("division by zero\n  at p.apt:5:"), "{stderr}");
}

/// Its array is a tree, and its branches are switches. It prints 1 more than a Fibonacci number.
#[test]
fn a_net_that_the_last_release_built_still_runs() {
    let mut aptc = process::aptc(repository());
    let outcome = process::run(aptc.args(["inet", "run", "tests/inet/nets/released.inet", "--", "10"]));
    assert_eq!(outcome.unwrap().success().unwrap(), "56\n");
}

#[test]
fn a_stencil_takes_a_block_of_cells_at_a_time() {
    let line = |body: &str| {
        let stencil = format!("stencil blur([Long] x) : [Long] y {{ {body} }} {SUM}");
        let main = "var [Long] a = init_List([n], 1)  var [Long] b = init_List([n], 3)  var Long s = 0
            b = blur<<<>>>(a)  a = b  s = sum<<<>>>(a)  print({s})";
        (Built::new(&stencil, main), 32768, 1)
    };
    let plane = format!(
        "stencil blur([[Long]] x) : [[Long]] y {{
            y[INDEX0][INDEX1] = x[INDEX0 - 1][INDEX1] + x[INDEX0 + 1][INDEX1 - 1] + x[INDEX0][INDEX1 + 1]
        }} {SUM_OF_ROWS}"
    );
    let main = "var [[Long]] a = init_List([n, n], 1)  var [[Long]] b = init_List([n, n], 3)  var Long s = 0
        b = blur<<<>>>(a)  s = sum<<<>>>(b)  print({s})";
    for (net, n, rank) in [
        line("y[INDEX0] = x[INDEX0 - 1] + x[INDEX0] + x[INDEX0 + 1]"),
        line("y[INDEX0] = x[(INDEX0 + #x - 1) % #x] + x[INDEX0] + x[min(INDEX0 + 1, #x - 1)]"),
        (Built::new(&plane, main), 256, 2),
    ] {
        let cells = u64::pow(n, rank);
        let interactions = net.figure("interactions", "1", n, 3 * cells);
        assert!(interactions < 2 * cells, "{interactions} interactions for {cells} cells");
    }
}

/// Added one at a time to 2^53, each 1 is rounded away, so any other order gives another number.
#[test]
fn a_sum_of_reals_in_order_takes_a_block_at_a_time_too() {
    for (step, total) in [("s += a[k]", "s"), ("s = a[k] + s", "s"), ("s -= -a[k]", "s"), ("t[1] += a[k]", "t[1]")] {
        let main = format!(
            "var a = [for i in 0:n => 1.0]  a[n - 1] = 6.0  var s = 9007199254740992.0  var t = [s, s]
            for k in 0:n {{ {step} }}  print({{Cast2Long({total}) % 1000}})"
        );
        let interactions = Built::new("", &main).figure("interactions", "1", 20_000, 992 + 6);
        assert!(interactions < 20_000, "{interactions} interactions for {step}");
    }
}

/// At most 1.5 times those of a net that is written by hand, and has no check of its depth.
#[test]
fn a_recursion_takes_few_interactions_however_it_is_spelt() {
    let by_hand = "@main = r & @fib ~ (20 r)
        @fib = (?((0 @fib.more) r) r)
        @fib.more = (?((1 @fib.sum) r) r)
        @fib.sum = ({a $([+1] b)} r) & @fib ~ (a $([+] $(x r))) & @fib ~ (b x)";
    let (result, outcome) = reduce(by_hand, &on_threads(1)).unwrap();
    assert_eq!(result, "6765");
    for body in [
        "if k < 2 { return k }  return fib(k - 1) + fib(k - 2)",
        "return k < 2 ? k : fib(k - 1) + fib(k - 2)",
        "var r = k  if k >= 2 { var a = fib(k - 1)  var b = fib(k - 2)  r = a + b }  return r",
        "if k > 1 { return fib(k - 2) + fib(k - 1) } else { return k }",
    ] {
        let net = Built::new(&format!("seq fib(Int k) : Int {{ {body} }}"), "print({fib(n)})");
        let interactions = net.figure("interactions", "1", 20, 6765);
        assert!(2 * interactions <= 3 * outcome.interactions, "{interactions} beside {}: {body}", outcome.interactions);
    }
}

#[test]
fn native_code_gives_the_same_output_and_fault() {
    let main = "var a = [1, 10, 100]  var Long s = 0
        for var Int i = 0; i < n; i++ { s += a[i / 2]  print({s}) }";
    let Outcome { status, stdout, stderr } = Built::new("", main).run(&["--native", "always"], 7);
    assert_eq!((status, stdout.as_str()), (3, "1\n2\n12\n22\n122\n222\n"));
    assert!(stderr.contains("at p.apt:6:"), "{stderr}");
}

#[test]
fn only_a_long_run_turns_to_native_code_and_none_needs_llvm() {
    let net = Built::new("", "var Long s = 0  var Int i = 0  while i < n { s += i % 7  i += 1 }  print({s})");
    let run = |n: u64, native: &str, llvm: Option<&str>| {
        let mut aptc = process::aptc(net.0.path());
        aptc.env("APTC_CACHE", net.0.path().join("cache")).envs(llvm.map(|path| ("APTC_LLVM", path)));
        process::run(aptc.args(["inet", "run", "p.inet", "--json", "--native", native, "--", &n.to_string()])).unwrap()
    };
    let is_native = |n: u64, native, llvm| {
        let object: Value = serde_json::from_str(&run(n, native, llvm).success().unwrap()).unwrap();
        assert_eq!(object["output"], format!("{}\n", (0..n).map(|i| i % 7).sum::<u64>()));
        object["native"].as_bool().unwrap()
    };
    let (short, long) = (50_000, 1_000_000);
    assert!(!is_native(short, "auto", None));
    assert!(!is_native(long, "auto", Some("absent")));
    assert!(!is_native(long, "never", None));
    assert!(is_native(long, "auto", None));
    // Now the code is in the cache.
    assert!(is_native(short, "auto", None));
    let refused = run(5, "always", Some("absent"));
    assert!(refused.status == 3 && refused.stderr.contains("LLVM"), "{}", refused.stderr);
}

#[test]
fn loops_and_dynamic_programs_run_in_constant_space() {
    let counting = "var Long s = 0  var Long i = 0
        while true { i += 1  if i > n { break }  if i % 2 == 0 { continue }  s += 2 * (i / i) }  print({s})";
    let storing = "var [Long] a = init_List([50], 0)  for var Int i = 0; i < n; i++ { a[i * 7 % 50] += 1 }
        var Long s = 0  s = sum<<<>>>(a)  print({s})";
    let dp = "dp step([Long] x) : [Long] y { y[INDEX1] = max(x[INDEX1 - 1], x[INDEX1]) + 1 }";
    let stepping = "var [Long] a = init_List([8], 0)  a = step<<<n>>>(a)  print({a[7]})";
    for (declarations, main) in [("", counting), (SUM, storing), (dp, stepping)] {
        let nodes = Built::new(declarations, main).figure("peak_nodes", "2", 20_000, 20_000);
        assert!(nodes <= 4096, "{nodes} nodes for {main}");
    }
}

#[test]
fn patterns_and_independent_calls_reach_other_threads() {
    let fib = "recursion fib(Int k) : Int r {
        r = k  if k > 1 { var Int other = 0  r = fib<<<>>>(k - 1)  other = fib<<<>>>(k - 2)  r += other }
    }";
    let scan = "scan sums([Long] x) : [Long] y { y[INDEX] += x[INDEX] }";
    let count = "map count([Long] x) : [Long] bins { bins[x[INDEX]] += 1 }";
    let ones = "var [Long] a = init_List([n], 1)  var Long s = 0";
    for (declarations, main, n, expected) in [
        (fib, "var Int f = 0  f = fib<<<>>>(n)  print({f})".to_owned(), 27, 196418),
        (SUM, format!("{ones}  s = sum<<<>>>(a)  print({{s}})"), 8_000_000, 8_000_000),
        (scan, format!("{ones}  a = sums<<<>>>(a)  print({{a[n - 1]}})"), 300_000, 300_000),
        (count, format!("{ones}  var [Long] b = [0, 0]  b = count<<<>>>(a)  print({{b[1]}})"), 8_000_000, 8_000_000),
    ] {
        assert!(Built::new(declarations, &main).figure("tasks", "2", n, expected) > 0, "{main}");
    }
}

#[test]
fn the_first_fault_in_program_order_is_reported() {
    let slow = "seq slow(Int n) : Int { var Int i = 0  while i < 20000 { i += 1 }  return i / n }
        seq twice(Int n) : Int { return twice(n + 1) + twice(n + 2) }";
    let main = "print(\"before\")  var Int a = slow(n)  var [Int] b = [1]  var Int c = b[1 - n]  print({a + c})
        print({twice(n)})";
    let net = Built::new(slow, main);
    for threads in ["1", "2", "7"] {
        for (n, printed, fault) in [(0, "before\n", "division by zero"), (1, "before\n20001\n", "too deep")] {
            let Outcome { status, stdout, stderr } = net.run(&["--threads", threads], n);
            assert!(status == 3 && stdout == printed && stderr.contains(fault), "{stdout}{stderr}");
        }
    }
}

#[test]
fn a_loop_may_have_more_variables_than_a_call_has_operands() {
    let each = |line: fn(usize) -> String| (0..600).map(line).collect::<String>();
    let main = format!(
        "{} for var Int i = 0; i < n; i++ {{ {} }} print({{v0 + v299 + v599}})",
        each(|k| format!("var Int v{k} = {k}\n")),
        each(|k| format!("v{k} += v{} > 0 ? {k} : 0\n", 1 + k % 599)),
    );
    assert_eq!(Built::new("", &main).run(&[], 3).success().unwrap(), format!("{}\n", 4 * (299 + 599)));
}

#[test]
fn a_net_that_misuses_the_host_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    let manifest = r#"#host {"strings":[""],"sites":["here"],"tolerant":false}"#;
    for (host, main, message) in [
        ("#host nonsense", "0_i32", "is not one that aptc wrote"),
        (manifest, "r & 7_i64 ~ $host.3(r)", "`$host.3` is not used as aptc uses it"),
        (manifest, "r & 0_i64 ~ $host.7(0_i64 9_str r)", "`$host.7`"),
        (manifest, "r & 0_i64 ~ $host.5(0_i32 2_i64 $host.7(0_i64 r))", "`$host.7`"),
        (manifest, "r & 0_i64 ~ $host.99(r)", "`$host.99`"),
    ] {
        fs::write(folder.path().join("p.inet"), format!("{host}\n@main = {main}\n")).unwrap();
        let outcome = process::run(process::aptc(folder.path()).args(["inet", "run", "p.inet"])).unwrap();
        assert!(outcome.status == 1 && outcome.stderr.contains(message), "{main}: {}", outcome.stderr);
    }
}

#[test]
fn lanes_fault_in_the_order_of_their_iterations() {
    let main = "var a = [for i in 0:1000 => i]  var b = [for i in 0:1000 => a[i + n] / (i - 300 + 1000 * (n % 2))]
        print({b[999]})";
    let net = Built::new("", main);
    assert!(net.run(&[], 600).stderr.contains("division by zero"));
    assert!(net.run(&[], 601).stderr.contains("1000"));
    assert!(!net.run(&[], 710).stderr.contains("division by zero"));
}

#[test]
fn blocks_count_towards_the_memory() {
    let net = Built::new("", "var [Long] a = init_List([n], 1)  a[n / 2] = 2  print({a[n / 2] + a[n / 3]})");
    assert_eq!(net.run(&["--max-memory", "1M"], 1000).success().unwrap(), "3\n");
    assert!(net.run(&["--max-memory", "1M"], 1_000_000).stderr.contains("out of memory"));
}

#[test]
fn the_profile_charges_each_interaction_to_its_line() {
    let folder = tempfile::tempdir().unwrap();
    let text = "p { seq main() : Void {\nvar s = 1L\nwhile s < 1000 {\ns = s + s / 5000 + 1\n}\nprint({s}) } }";
    fs::write(folder.path().join("p.apt"), text).unwrap();
    let aptc = |words: &str| process::run(process::aptc(folder.path()).args(words.split(' '))).unwrap();
    let count = |table: &str, row: &str| -> u64 {
        let line = table.lines().rfind(|line| line.contains(row)).unwrap_or_else(|| panic!("{table}"));
        line.split_whitespace().next().unwrap().parse().unwrap()
    };
    let (run, explained) = (aptc("run p.apt --target inet --profile"), aptc("explain p.apt --target inet").stdout);
    assert_eq!(run.stdout, "1000\n");
    // A division, two sums, and a duplicator for the second use of `s`.
    assert_eq!((count(&explained, "p.apt:4:"), count(&run.stderr, "p.apt:4:")), (4, 4 * 999));
    assert!(count(&run.stderr, "shared routines") < 20, "{}", run.stderr);
}
