//! Several results, `inout`, complex numbers and checked sizes.

use super::*;

static CPU: LazyLock<PathBuf> = LazyLock::new(|| build("forms", "cpu"));
static PTX: LazyLock<PathBuf> = LazyLock::new(|| build("forms", "ptx"));

#[test]
fn c99_and_cpp_call_both() {
    for (folder, environment) in [(&*CPU, &[][..]), (&*PTX, SIMULATOR)] {
        for (compiler, language) in [("cc", ["-std=c99", "-xc"]), ("c++", ["-std=c++11", "-xc++"])] {
            let mut command = Command::new(compiler);
            command.current_dir(folder).args(language).args(["-Wall", "-Wextra", "-pedantic", "-Werror", "-I.", "-L."]);
            succeed(command.arg(here().join("forms.c")).args(["-lforms", "-o", "caller"]));
            let mut caller = Command::new(folder.join("caller"));
            let printed = succeed(caller.env("LD_LIBRARY_PATH", folder).envs(environment.to_vec()));
            assert_eq!(printed, "x is 5\nall passed\n");
        }
    }
}

#[test_with(APTC_PYTHON)]
fn python_calls_both() {
    for (folder, environment) in [(&*CPU, &[][..]), (&*PTX, SIMULATOR)] {
        succeed(python(folder).envs(environment.to_vec()).arg(here().join("forms_caller.py")));
    }
}

#[test_with(APTC_PYTHON)]
fn the_module_is_typed() {
    let right = "import numpy as np, forms\nz: complex = forms.spectrum(np.zeros((1, 1), np.complex128))[0]\n";
    fs::write(CPU.join("wrong.py"), format!("{right}a, b, c = forms.chatty(1)\n")).unwrap();
    let checked = process::run(python(&CPU).args(["-m", "mypy", "--strict", "--config-file=", "wrong.py"])).unwrap();
    let errors: Vec<_> = checked.stdout.lines().filter(|line| line.contains(": error:")).collect();
    assert!(errors.len() == 1 && errors[0].starts_with("wrong.py:3"), "{}", checked.stdout);
}
