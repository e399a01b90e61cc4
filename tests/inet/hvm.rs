//! aptc in the place of HVM2: its commands, and its IO.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use aptc_test_macros::test_with;

use crate::support::path_in;
use crate::support::process::{self, Outcome};

fn link(folder: &Path) -> PathBuf {
    std::os::unix::fs::symlink(env!("CARGO_BIN_EXE_aptc"), folder.join("hvm")).unwrap();
    folder.join("hvm")
}

fn hvm(command: &str, text: &str) -> Outcome {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("net.hvm"), text).unwrap();
    process::run(Command::new(link(folder.path())).args([command, "net.hvm"]).current_dir(folder.path())).unwrap()
}

fn string(text: &str) -> String {
    let cons = |tail, (at, byte)| format!("((1 ({byte} ({tail} w{text}{at}))) w{text}{at})");
    text.bytes().enumerate().rev().fold("@nil".to_owned(), cons)
}

/// Makes the calls in turn. The result is the answer to the last.
fn calling(calls: &[(&str, String)]) -> String {
    let step = |(at, (name, argument)): (usize, &(&str, String))| {
        let next = if at + 1 < calls.len() { format!("(* @call{})", at + 1) } else { "(a a)".to_owned() };
        format!("@call{at} = ((@tag (@magic ({} ({argument} ({next} r))))) r)\n", string(name))
    };
    let steps: String = calls.iter().enumerate().map(step).collect();
    format!("{steps}@main = @call0 @tag = 1 @magic = (0xD0CA11 0xFF1FF1) @nil = ((0 r) r)")
}

#[test]
fn the_commands_print_what_bend_reads() {
    let printed = hvm("run", "@main = r & (a a) ~ (5 r)").success().unwrap();
    assert!(printed.starts_with("Result: 5\n- ITRS: 2\n- TIME: ") && printed.contains("s\n- MIPS: "), "{printed}");
    assert_eq!((hvm("check", "@main = (a a)").status, hvm("check", "@main = (a b)").status), (0, 1));
    let cloning = "@main = (a b) & @twice ~ {a b} @twice = r & 4 ~ {$([+] $(n r)) n}";
    assert!(hvm("run", cloning).stderr.contains("non-affine"));
    assert!(hvm("run-c", cloning).stdout.starts_with("Result: (8 8)\n"));
    assert!(hvm("run", &calling(&[("FLUSH", "1".into())])).stdout.starts_with("Result: @call0\n"));
}

#[test]
fn calls_are_served() {
    let open = |mode: &str| ("OPEN", format!("({} {})", string("f"), string(mode)));
    let write = |file: u32| ("WRITE", format!("({file} {})", string("hey")));
    let reread = [open("w"), write(3), ("CLOSE", "3".into()), open("r"), ("SEEK", "(3 (-1 +2))".into())];
    let reread = [&reread[..], &[("READ", "(3 9)".into())]].concat();
    for (calls, expected) in [
        (vec![write(1), ("SLEEP", "(0 1000)".into())], "heyResult: ((0 (* x0)) x0)"),
        (reread, "Result: ((0 (((1 (121 (((0 x0) x0) x1))) x1) x2)) x2)"),
        (vec![open("r")], "Result: ((1 (((2 (+2 x0)) x0) x1)) x1)"),
        (vec![write(7)], "Result: ((1 (((2 (+9 x0)) x0) x1)) x1)"),
        (vec![("OPEN", "5".into())], "Result: ((1 (((0 x0) x0) x1)) x1)"),
        (vec![("OTHER", "*".into())], "Result: ((1 (((1 x0) x0) x1)) x1)"),
    ] {
        assert_eq!(hvm("run-c", &calling(&calls)).success().unwrap().lines().next(), Some(expected));
    }
    let refused = hvm("run-c", &calling(&[("DL_OPEN", "*".into())]));
    assert!(refused.status == 3 && refused.stderr.contains("DL_OPEN"), "{}", refused.stderr);
}

#[test_with(APTC_BEND)]
fn bend_runs_on_it() {
    let folder = tempfile::tempdir().unwrap();
    let program = "def main():\n  with IO:\n    * <- IO/print(\"Hi\\n\")\n    return wrap([6 * 7])\n";
    fs::write(folder.path().join("p.bend"), program).unwrap();
    let mut bend = Command::new(path_in("APTC_BEND"));
    bend.arg("--hvm-bin").arg(link(folder.path())).args(["run-c", "p.bend"]).current_dir(folder.path());
    let printed = process::run(&mut bend).unwrap().success().unwrap();
    assert!(printed.starts_with("Hi\nResult: ") && printed.contains("[42]"), "{printed}");
}
