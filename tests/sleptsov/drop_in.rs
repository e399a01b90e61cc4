//! The commands that stand in for `sn-vm-gpu-mcc` and `msn-to-mcc`.

use std::fs::File;
use std::process::Command;

use crate::Folder;

/// Transition 0 turns two tokens of place 0 into one of place 1, and transition 1 drops the rest.
const NET: &str = "2 2 1  0 0  2 1  1 0  1 0  7 0";

/// Runs the binary under the tool's name. Gives the status and the output, with `T` for the time.
pub fn tool(name: &str, arguments: &str, input: impl AsRef<[u8]>) -> (i32, String) {
    let folder = Folder::new();
    folder.write("input", input);
    std::os::unix::fs::symlink(env!("CARGO_BIN_EXE_aptc"), folder.path(name)).unwrap();
    let mut command = Command::new(folder.path(name));
    let output = command.args(arguments.split_whitespace()).stdin(File::open(folder.path("input")).unwrap()).output();
    let (output, mut text) = (output.unwrap(), String::new());
    for line in str::from_utf8(&output.stdout).unwrap().split_inclusive('\n') {
        let time = line.strip_prefix("it took ").and_then(|rest| rest.strip_suffix(" s.\n")?.split_once('.'));
        text += if time.is_some_and(|(_, fraction)| fraction.len() == 6) { "it took T s.\n" } else { line };
    }
    (output.status.code().unwrap(), text)
}

#[test]
fn the_vm_prints_each_level() {
    let vm = |arguments| tool("sn-vm-gpu-mcc", arguments, NET).1;
    let (start, end) = ("initial mu:\n7 0 \n", |marking| format!("it took T s.\nfinal mu:\n{marking} \n"));
    for (arguments, marking) in [("", "0 3"), ("0 -1", "0 3"), ("0 1", "1 3"), ("0 0", "7 0"), ("-1 -2", "7 0")] {
        assert_eq!(vm(arguments), format!("{start}{}", end(marking)), "{arguments}");
    }
    let steps = "sn-vm step k=0\nfire 0 in 3 copies\nmu:\n1 3 \nsn-vm step k=1\nfire 1 in 1 copies\nmu:\n0 3 \n";
    assert_eq!(vm("1"), format!("2 2 1\n{start}{steps}sn-vm step k=2\n{}", end("0 3")));
    assert_eq!(vm("1 2 --device sim"), format!("2 2 1\n{start}{steps}{}", end("0 3")));

    let row = |title, [left, right]: [i32; 2]| format!("{title}:\n{left:10} {right:10} \n");
    let work = [row("y#1", [3, 7]), row("y#2", [3, 7]), row("y#3", [0, 3])].concat();
    let net = [row("bsp", [0, 0]), row("bsw", [2, 1]), row("dsp", [1, 0]), row("dsw", [1, 0])].concat();
    let step = format!("sn-vm step k=0\n{work}fire 0 in 3 copies\nmu:\n1 3 \n");
    assert_eq!(vm("2 1"), format!("2 2 1\n{start}{step}{}", end("1 3")));
    assert_eq!(vm("3 1"), format!("2 2 1\n{net}{start}{step}{net}{}", end("1 3")));
}

#[test]
fn the_vm_refuses_what_the_other_would_get_wrong() {
    assert_eq!(tool("sn-vm-gpu-mcc", "", &NET[..20]), (1, String::new()));
    assert_eq!(tool("sn-vm-gpu-mcc", "", "1 1 1  0 1  0 2  1"), (3, "initial mu:\n1 \n".into()));
}

#[test]
fn the_converter_sorts_a_chain_of_priorities() {
    let msn = "2 3  1 2 3  0 -1 0   0 0 0  4 5 6   0 1 1  0 0 0  0 1 0   9 0";
    let matrices = [" 0  0  0 \n 0  0  1 ", " 1  3  2 \n 0  0 -1 ", " 1  1  1 \n 0  0  0 ", " 4  6  5 \n 0  0  0 "];
    let mcc = format!("2 3 2\n{}\n\n9 0 \n\n# permutation of transitions:\n0 2 1 \n", matrices.join("\n\n"));
    assert_eq!(tool("msn-to-mcc", "", msn), (0, mcc));
    assert_eq!(tool("msn-to-mcc", "", "1 1 1 0 1 3"), (1, String::new()));
}
