//! Markings that come from another run: Ctrl-C, `--resume` and `aptc sn decode`.

use std::io::{BufRead as _, BufReader};
use std::process::Stdio;

use serde_json::{Value, json};

use crate::{Folder, process};

#[test]
fn ctrl_c_prints_where_a_later_run_can_go_on() {
    let folder = Folder::new();
    folder.write("count.net", "pl {left = 1} (1E)\npl a (1)\ntr down a {left = 1} a?1 -> b\ntr up b -> a sum*30");
    let whole = folder.aptc("sn run count.net").success().unwrap();
    assert!(whole.ends_with("\na=1 sum=30000000000000000000\n"), "{whole}");
    for options in ["", "--json"] {
        let mut command = process::aptc(&folder.path(""));
        command.args(["sn", "run", "count.net", "--trace"]).args(options.split_whitespace());
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let mut trace = BufReader::new(child.stderr.take().unwrap()).lines();
        trace.next().unwrap().unwrap();
        // SAFETY: the child has not been waited for, so the id is still its own.
        unsafe { libc::kill(child.id() as i32, libc::SIGINT) };
        assert!(trace.last().unwrap().unwrap().contains("--resume"));
        let output = child.wait_with_output().unwrap();
        assert_eq!(output.status.code(), Some(130));
        folder.write("saved", &output.stdout);
        assert!(folder.read("saved").contains("interrupted"));
        assert_eq!(folder.aptc("sn run count.net --resume saved").success().unwrap(), whole);
    }
}

#[test]
fn a_run_goes_on_from_its_limit() {
    let folder = Folder::new();
    let wide = "times.net --set x=9000000000000000001 --set y=9000000000000000001";
    for (start, options) in [(wide, ""), (wide, "--json"), ("differences.hsn", "--json")] {
        let (net, whole) = (start.split(' ').next().unwrap(), folder.aptc(&format!("sn run {start}")).stdout);
        let limit = if start == wide { 400 } else { 20 };
        folder.write(
            "saved",
            folder.aptc(&format!("sn run {start} --max-steps {limit} {options}")).stdout.replace('\n', "\r\n"),
        );
        assert_eq!(folder.aptc(&format!("sn run {net} --resume saved")).success().unwrap(), whole);
    }
    folder.write("saved", folder.aptc("sn run differences.hsn --max-steps 20").stdout);
    assert!(folder.aptc("sn run differences.hsn --resume saved").stderr.contains("make it with --json"));
    folder.write("saved", "stopped at the limit of 3 steps\nx=1 z=2");
    assert!(folder.aptc("sn run times.net --resume saved").stderr.contains("saved:2:5: the net has no place `z`"));
}

#[test]
fn the_marking_is_found_in_what_each_vm_prints() {
    let folder = Folder::new();
    folder.write("n.net", "pl a\npl b\npl c\ntr t a*2 -> b");
    for (printed, steps) in [
        ("initial mu:\n7 0 0 \nit took 0.000123 s.\nfinal mu:\n1 3 0 \n", Value::Null),
        ("m=3 n=1 mm=2\ninitial mu:\n7 0 0 \nfinal mu:\n1 3 0 \n--- it took 9 steps, time 0.1 s. ---\n", json!(9)),
        ("The final marking is :\n1p1+3p2\n####The total time is 0.1s", Value::Null),
        ("The final marking is :\r\n1 3 0 \r\n", Value::Null),
        (
            "sn-vm step 0 time in ms 5\r\n7 0 0 \r\nfires 0 in 3 copies\r\nsn-vm step 1 time in ms 6\r\n1 3 0 \r\ny#1: 0 ",
            json!(1),
        ),
        ("\u{feff}1,3,0", Value::Null),
        ("[1, 3, 0]", Value::Null),
        ("1\n\n3\n0\n", Value::Null),
    ] {
        folder.write("printed", printed);
        let run: Value =
            serde_json::from_str(&folder.aptc("sn decode n.net printed --json").success().unwrap()).unwrap();
        assert_eq!((&run["marking"], &run["steps"]), (&json!({"a": 1, "b": 3}), &steps), "{printed}");
    }
    for (printed, status, message) in [
        ("2 3 0", 3, "the run is cut short"),
        ("final mu:\n1 3", 1, "printed:1:1: this marking has 2 numbers, and the net has 3 places"),
        ("1 -2147483646 0", 1, "printed:1:3: this number is negative, so the VM has overflowed"),
        ("The final marking is :\n1p4", 1, "printed:2:1: expected the tokens, `p` and a place"),
        ("--- it took 9 steps, time 0.1 s. ---", 1, "the argument 1"),
        ("", 1, "this marking has 0 numbers"),
    ] {
        folder.write("printed", printed);
        let refused = folder.aptc("sn decode n.net printed");
        assert!(refused.status == status && refused.stderr.contains(message), "{printed}: {}", refused.stderr);
    }
}
