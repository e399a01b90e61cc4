//! Memory grows with the strings that are live, on every target that makes strings at run time.

mod support;

use support::gpu::Program;

/// Each workload would take hundreds of megabytes if strings were never freed, or were copied by each append.
fn assert_stays_small(declarations: &str, statements: &str, expected: &str) {
    const MOST_KIB: u64 = 40 << 10;
    let program = Program::new(&format!(
        "m {{
            {declarations}
            map counted() : [Int] o {{ o[INDEX] = INDEX }}
            seq main() : Void {{
                var [Int] numbers = init_List([100])
                numbers = counted<<<>>>()
                var String wide = Cast2String(numbers[7])
                for var Int i = 0; i < 15; i++ {{ wide = wide + wide }}
                var Long before = get_maxRusage()
                {statements}
                print({{get_maxRusage() - before}})
            }}
        }}"
    ));
    for target in ["interp", "cpu", "ptx --device sim", "inet --threads 2"] {
        let output = program.aptc("run", &format!("--target {target}"), &[]).success().unwrap();
        let (result, growth) = output.trim_end().rsplit_once('\n').unwrap();
        assert_eq!(result, expected, "{target}");
        assert!(growth.parse::<u64>().unwrap() < MOST_KIB, "{target} grew by {growth} KiB");
    }
}

#[test]
fn appending() {
    let statements = r#"
        var String text = ""
        for var Int i = 0; i < 32768; i++ { text = text + Cast2String(numbers[7]) }
        print({text == wide})"#;
    assert_stays_small("", statements, "1");
}

#[test]
fn temporaries_and_overwritten_cells() {
    let statements = r#"
        var [String] recent = init_List([4], "")
        for var Int i = 0; i < 8000; i++ { recent[i % 4] = Cast2String(i) + wide }
        print({recent[1] == "7997" + wide})"#;
    assert_stays_small("", statements, "1");
}

#[test]
fn results_of_a_recursion_without_loops() {
    let declarations = r#"
        seq leaves(String wide, Int path, Int depth) : [String] {
            if depth == 0 { return [Cast2String(path) + wide] }
            var [String] first = leaves(wide, 2 * path, depth - 1)
            var [String] second = leaves(wide, 2 * path + 1, depth - 1)
            return [first[0] < second[0] ? second[0] : first[0]]
        }"#;
    let statements = r#"
        var [String] greatest = leaves(wide, 0, 13)
        print({greatest[0] == "999" + wide})"#;
    assert_stays_small(declarations, statements, "1");
}
