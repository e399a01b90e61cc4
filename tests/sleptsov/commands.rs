//! `aptc sn run` and `aptc sn convert`.

use serde_json::{Value, json};

use crate::Folder;

#[test]
fn a_net_multiplies_on_every_device() {
    let folder = Folder::new();
    for device in ["cpu --engine plain", "sim"] {
        assert_eq!(folder.json(&format!("times.net --device {device}"))["marking"]["product"], 1135 * 13864);
        let wide = folder.json(&format!("times.net --device {device} --set x=3000000019 --set y=1000000007"));
        assert_eq!(wide["marking"]["product"], 3_000_000_019_u64 * 1_000_000_007);
        let overflow = folder.aptc(&format!("sn run times.net --device {device} --set y=5000000000000000000"));
        assert_eq!((overflow.status, &*overflow.stdout), (3, ""));
        let message = "overflow in step 6: transition `twice` would put more than 2^63 - 1 tokens in place `y`";
        assert!(overflow.stderr.contains(message), "{}", overflow.stderr);
    }
}

#[test]
fn the_limit_is_told_apart_from_halting() {
    let folder = Folder::new();
    folder.write("two.net", "pl a (7)\ntr pair a*2 -> b\ntr rest a -> c*3\npr pair > rest");
    for device in ["cpu", "sim"] {
        let run = |options: &str| folder.aptc(&format!("sn run two.net --device {device} {options}"));
        assert_eq!(run("--max-steps 0").stdout, "stopped at the limit of 0 steps\na=7\n");
        assert_eq!(run("--max-steps 1").stdout, "stopped at the limit of 1 step\na=1 b=3\n");
        assert_eq!(run("--max-steps 2").stdout, "halted after 2 steps\nb=3 c=3\n");
        assert_eq!(run("--trace").stderr, "step 1: pair x3: a=1 b=3\nstep 2: rest x1: a=0 c=3\n");
    }
    let stopped = folder.json("two.net --max-steps 1");
    assert_eq!((&stopped["steps"], &stopped["halted"]), (&json!(1), &json!(false)));
    assert!(stopped["seconds"].is_f64());
}

#[test]
fn numbers_grow_beyond_any_width() {
    let (folder, x, y) = (Folder::new(), 9_000_000_000_000_000_001_u128, 5_000_000_000_000_000_003_u128);
    let product = format!("{}", x * y);
    let run = |options: &str| folder.aptc(&format!("sn run times.net --set x={x} --set y={y} {options}"));
    assert!(run("").stdout.contains(&format!(" product={product} ")));
    assert!(run("--json").stdout.contains(&format!("\"product\":{product},")));
    assert!(run("--trace").stderr.contains(&format!(" product={product} ")));
}

#[test]
fn a_run_that_never_ends_says_so() {
    let folder = Folder::new();
    folder.write("ring.net", "pl a (1)\ntr there a -> b sum*3\ntr back b -> a");
    let endless = folder.aptc("sn run ring.net");
    assert!(endless.status == 3 && endless.stdout.starts_with("never halts"), "{}", endless.stdout);
    let zeros = "0".repeat(60);
    let stopped = folder.aptc(&format!("sn run ring.net --max-steps 2{zeros}"));
    assert!(stopped.stderr.contains("never ends"));
    assert_eq!(stopped.success().unwrap(), format!("stopped at the limit of 2{zeros} steps\na=1 sum=3{zeros}\n"));
    folder.write("runs", "a=0\na=1\na=0");
    let batch = folder.aptc("sn run ring.net --batch runs --threads 1");
    assert_eq!(
        (batch.status, &*batch.stdout),
        (3, "halted after 0 steps\nerror: the net never halts\nhalted after 0 steps\n")
    );
}

#[test]
fn a_long_run_gets_through_in_native_code() {
    let folder = Folder::new();
    folder.write("count.net", "pl left (50M)\npl a (1)\ntr down a left -> b\ntr up b -> a sum*3");
    let run = folder.json("count.net --engine plain");
    assert_eq!((&run["steps"], &run["marking"]), (&json!(100_000_000), &json!({"a": 1, "sum": 150_000_000})));
}

fn products(batch: &Value) -> Vec<u64> {
    batch["runs"].as_array().unwrap().iter().map(|run| run["marking"]["product"].as_u64().unwrap_or(0)).collect()
}

#[test]
fn a_batch_keeps_its_order_on_threads_and_on_the_device() {
    let folder = Folder::new();
    folder.write("runs.csv", format!("x\n{}", (0..600).map(|x| format!("{x}\n")).collect::<String>()));
    for options in ["--threads 1", "--threads 3", "--device sim"] {
        let batch = folder.json(&format!("times.net --batch runs.csv --set y=7 {options}"));
        assert_eq!(products(&batch), (0..600).map(|x| 7 * x).collect::<Vec<_>>());
        assert_eq!(batch["halted"], true);
    }
}

#[test]
fn a_batch_has_three_forms() {
    let folder = Folder::new();
    for text in [
        "x=2 y=3\n\n# the second\ny = 5, x = 4",
        "\u{feff}x,y\r\n2,3\r\n,\r\n4,5,\r\n",
        "\"y\";\"x\"\n\"3\"; 2\n5;4",
        "x\ty\n2\t3\n4\t5",
        "X,Y\n2.0,3E+00\n4,5.000000000000000000e+00",
        "2 3 0 0 0 0 1 1 1 1\n4,5,0,0,0,0,1,1,1,1",
    ] {
        folder.write("runs", text);
        assert_eq!(products(&folder.json("times.net --batch runs")), [6, 20], "{text:?}");
    }
    for (text, message) in [
        ("", "runs:1:1: the file ends without a run"),
        ("x=1\nz=2", "runs:2:3: there is no place `z`"),
        ("x=1\n2", "runs:2:1: expected NAME=VALUE"),
        ("x,y\n1,2.5", "runs:2:3: a place holds from 0 to 2^63 - 1 tokens, not `2.5`"),
        ("x,y,half\n1,,2", "runs:2:3: this cell is empty"),
        ("x,y\n#DIV/0!,2", "runs:2:1: this cell holds a spreadsheet's error"),
        ("x,y\n1", "runs:2:1: this row has 1 cells"),
        ("1 2", "runs:1:1: a marking has 10 numbers"),
    ] {
        folder.write("runs", text);
        let refused = folder.aptc("sn run times.net --batch runs");
        assert!(refused.status == 1 && refused.stderr.contains(message), "{text:?}: {}", refused.stderr);
    }
}

#[test]
fn an_overflow_ends_only_its_own_run() {
    let folder = Folder::new();
    folder.write("double.net", "tr t a -> b*2");
    folder.write("runs", "a=1\na=5000000000000000000\na=0");
    let batch = folder.aptc("sn run double.net --batch runs").success().unwrap();
    assert_eq!(batch, "halted after 1 step: b=2\nhalted after 1 step: b=10000000000000000000\nhalted after 0 steps\n");
    for device in ["cpu --engine plain", "sim"] {
        let batch = folder.aptc(&format!("sn run double.net --batch runs --device {device}"));
        let overflow = "error: overflow in step 1: transition `t` would put more than 2^63 - 1 tokens in place `b`";
        assert_eq!(batch.stdout, format!("halted after 1 step: b=2\n{overflow}\nhalted after 0 steps\n"));
        assert_eq!(batch.status, 3);
    }
}

#[test]
fn a_chain_of_conversions_keeps_the_result() {
    let folder = Folder::new();
    for pair in ["times.net a.msn", "a.msn b.LSN", "b.LSN c.mcc", "c.mcc d.net", "d.net d.pnml", "d.pnml e --to mcc"] {
        folder.aptc(&format!("sn convert {pair}")).success().unwrap();
    }
    assert_eq!(folder.json("e --from mcc")["marking"]["2"], 1135 * 13864);
    assert!(folder.aptc("sn convert times.net - --to dot").stdout.starts_with("digraph"));
}

#[test]
fn mistakes_have_their_status_and_write_nothing() {
    let folder = Folder::new();
    folder.write("cycle.net", "pl p\npr a > b\npr b > a");
    folder.write("kept.mcc", "kept");
    let example = folder.read("times.net");
    for (command, status, message) in [
        ("run absent.mcc", 1, "cannot read absent.mcc"),
        ("run kept.mcc", 1, "kept.mcc:1:1: expected the number of places"),
        ("run times.net --set x", 2, "expected NAME=VALUE"),
        ("run times.net --set x=-1", 2, "not `-1`"),
        ("run minus.lsn --set 0=1", 2, "numbers from 1 to 5"),
        ("run times.net --device sim --engine graph", 2, "--device cpu"),
        ("run times.net --max-steps 1e9", 2, "in digits"),
        ("convert times.net out.mcc --set z=1", 2, "there is no place `z`"),
        ("convert cycle.net kept.mcc", 1, "cycle: a > b > a"),
        ("convert times.net times.net", 2, "part of the net"),
        ("convert times.net out.xyz", 2, "--to"),
        ("convert times.net out.ndr", 2, "not written"),
    ] {
        let refused = folder.aptc(&format!("sn {command}"));
        assert!(refused.stderr.contains(message), "{command}: {}", refused.stderr);
        assert_eq!((refused.status, &*refused.stdout), (status, ""), "{command}");
    }
    assert_eq!((folder.read("kept.mcc"), folder.read("times.net")), ("kept".into(), example));
}
