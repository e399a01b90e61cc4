//! Each form of kernel at awkward sizes, with races looked for. A program of `forms/` states with `// form:` what its
//! explanation has to say, so that it cannot pass on a plainer kernel.

use std::fs;

use crate::support::gpu::Program;
use crate::support::repository;

/// What the program prints in the simulator.
fn simulated(name: &str) -> (Program, String) {
    let source = fs::read_to_string(repository().join(format!("tests/gpu/forms/{name}.apt"))).unwrap();
    let program = Program::new(&source);
    let explanation = program.explanation();
    let forms: Vec<_> = source.lines().filter_map(|line| line.strip_prefix("// form: ")).collect();
    assert!(!forms.is_empty() && forms.iter().all(|form| explanation.contains(form)), "{forms:?}\n{explanation}");
    let output = program.simulate("", 1).0.success().unwrap();
    (program, output)
}

macro_rules! agree_with_the_interpreter {
    ($($name:ident)*) => {$(
        #[test]
        fn $name() {
            let (program, output) = simulated(stringify!($name));
            assert_eq!(output, program.aptc("run", "--target interp", &[]).success().unwrap());
        }
    )*};
}

agree_with_the_interpreter! {
    borders columns contractions histograms library loops peeled_rows products ragged_rows row_arrays transposes volumes
    walls wavefronts
}

#[test]
fn a_long_float_product_keeps_its_small_terms() {
    assert_eq!(simulated("long_float_product").1, include_str!("forms/long_float_product.out"));
}
