//! `aptc build --lib`, called from C and from Python, and the Rust interface.

mod cache;
mod forms;
mod guest;
#[path = "../support/mod.rs"]
mod support;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use std::{env, fs};

use aptc_test_macros::test_with;

use support::process::{self, Outcome};

fn here() -> PathBuf {
    support::repository().join("tests/library")
}

fn succeed(command: &mut Command) -> String {
    let Outcome { status, stdout, stderr } = process::run(command).unwrap();
    assert_eq!(status, 0, "{command:?}\n{stdout}{stderr}");
    stdout
}

fn build(name: &str, target: &str) -> PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("library-{name}-{target}"));
    fs::create_dir_all(&folder).unwrap();
    succeed(
        process::aptc(&here()).args(["build", &format!("{name}.apt"), "--lib", "--target", target, "-o"]).arg(&folder),
    );
    folder
}

static CPU: LazyLock<PathBuf> = LazyLock::new(|| build("plate", "cpu"));
static PTX: LazyLock<PathBuf> = LazyLock::new(|| build("plate", "ptx"));
const SIMULATOR: &[(&str, &str)] = &[("APTC_DEVICE", "sim")];

fn compile_c(folder: &Path, source: &str, arguments: &[&str]) {
    let mut compiler = Command::new("cc");
    // The header is for C99, and the other programs need the atomics of C11.
    let standard = if source == "caller.c" { "-std=gnu99" } else { "-std=gnu11" };
    compiler.current_dir(folder).args([standard, "-Wall", "-Wextra", "-pedantic", "-Werror", "-I.", "-L.", "-pthread"]);
    succeed(compiler.arg(here().join(source)).args(arguments));
}

fn call_from_c(folder: &Path, environment: &[(&str, &str)], calls: &str) {
    compile_c(folder, "caller.c", &["-lplate", "-o", "caller"]);
    let mut caller = Command::new(folder.join("caller"));
    assert_eq!(succeed(caller.env("LD_LIBRARY_PATH", folder).envs(environment.to_vec()).arg(calls)), "all passed\n");
}

fn python(folder: &Path) -> Command {
    let mut command = Command::new(support::path_in("APTC_PYTHON"));
    command.current_dir(folder).env("PYTHONPATH", folder);
    command
}

#[test]
fn c_calls_the_cpu() {
    call_from_c(&CPU, &[], "100000");
}

#[test]
fn c_calls_kernels() {
    call_from_c(&PTX, SIMULATOR, "1000");
}

#[test_with(APTC_PYTHON)]
fn python_calls_both() {
    for (folder, environment) in [(&*CPU, &[][..]), (&*PTX, SIMULATOR)] {
        succeed(python(folder).envs(environment.to_vec()).arg(here().join("caller.py")));
    }
}

#[test_with(APTC_PYTHON)]
fn the_module_is_typed() {
    let mut python = python(&CPU);
    let wrong =
        "import numpy as np, plate\na, b = np.zeros(1, np.float32), np.zeros(1, np.int8)\nx: str = plate.dot(a, b)\n";
    fs::write(CPU.join("wrong.py"), wrong).unwrap();
    let checked = process::run(python.args(["-m", "mypy", "--strict", "--config-file=", "wrong.py"])).unwrap();
    let errors: Vec<_> = checked.stdout.lines().filter(|line| line.contains(": error:")).collect();
    assert!(errors.len() == 2 && errors.iter().all(|line| line.starts_with("wrong.py:3")), "{}", checked.stdout);
}

#[test]
fn only_the_exports_are_visible() {
    let symbols = succeed(Command::new("nm").current_dir(&*CPU).args(["-D", "--defined-only", "-j", "libplate.so"]));
    assert!(symbols.lines().any(|symbol| symbol == "plate_step"));
    assert!(
        symbols.lines().all(|symbol| symbol.starts_with("plate_") || symbol.starts_with("aptc_build_")),
        "{symbols}"
    );
}

#[test]
fn what_cannot_be_a_library_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("own.py"), "print('mine')\n").unwrap();
    let export = "p { export seq f() : Int { return 1 } }";
    for (file, text, status, message) in [
        ("none.apt", "p { seq main() : Void {} }", 1, "exports nothing"),
        ("taken.apt", "p { export seq free() : Void {} }", 1, "`taken_free`"),
        ("2d.apt", export, 2, "cannot name a library"),
        ("own.apt", export, 2, "aptc did not write it"),
    ] {
        fs::write(folder.path().join(file), text).unwrap();
        let outcome = process::run(process::aptc(folder.path()).args(["build", "--lib", file])).unwrap();
        assert!(outcome.status == status && outcome.stderr.contains(message), "{file}: {}", outcome.stderr);
    }
    assert_eq!(support::entries(folder.path()).len(), 5);
    assert_eq!(fs::read_to_string(folder.path().join("own.py")).unwrap(), "print('mine')\n");
}

#[test]
fn rust_runs_one_executable_from_several_threads() {
    let text = "p {
        map squares([Long] x) : [Long] y { y[INDEX] = x[INDEX] * INDEX * INDEX }
        seq main() : Void {
            var [Long] a = init_List([Cast2Int(arg(0))], 1)
            a = squares<<<>>>(a)
            print({a})
        }
    }";
    let program = aptc::Program::from_text("p.apt", text).unwrap();
    for target in [aptc::Target::Cpu, aptc::Target::GpuSimulator, aptc::Target::Interpreter] {
        let mut options = aptc::CompileOptions::default();
        options.target = target;
        let executable = &program.compile(&options).unwrap();
        std::thread::scope(|scope| {
            for (length, expected) in [("1", "0\n"), ("3", "0 1 4\n"), ("5", "0 1 4 9 16\n")] {
                let run = move || executable.run(&aptc::RunOptions::with_arguments([length])).unwrap().text;
                scope.spawn(move || assert_eq!(run(), expected));
            }
        });
    }
}
