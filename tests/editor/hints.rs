//! Inlay hints.

use serde_json::json;

use crate::client::Client;

fn hinted(text: &str) -> Vec<String> {
    Client::start(&[("m.apt", text)]).hinted_lines("m.apt")
}

#[test]
fn they_show_what_a_declaration_leaves_out() {
    let text = "m {
        var scale = 0.5f
        seq main() : Void {
            /* é😀 */ var grid = zeros([3, 4])
            var rows, _ = shape(grid)
            var z = fft(grid)[0]
            var some = grid[grid > 0]
            var [[Double]] copy = transpose(grid)
            var Double[_, 4] top = grid[:2]
            var Double[3, 4] sized = grid
            var [Double] unknown = some
            var Int count = 1
            for row in grid { print({[for i in 0:2, x in row => i * x]}) }
            for i in 0:3000000000 { count++ }
        }
    }";
    let expected = [
        "var «Float» scale = 0.5f",
        "/* é😀 */ var «Double[3, 4]» grid = zeros([3, 4])",
        "var «Long» rows, _ = shape(grid)",
        "var «Complex[4]» z = fft(grid)[0]",
        "var «Double[_]» some = grid[grid > 0]",
        "var [[Double]] copy «4x3» = transpose(grid)",
        "var Double[_, 4] top «2x4» = grid[:2]",
        "for «Double[4]» row in grid { print({[for i in 0:2, «Double» x in row => i * x]}) }",
        "for «Long» i in 0:3000000000 { count++ }",
    ];
    assert_eq!(hinted(text), expected);
}

#[test]
fn an_extent_that_only_the_run_knows_is_named_by_its_size() {
    let text = "m {
        export seq f(Float[n, m] a, Float[n + 1] edges) : Void {
            var b = transpose(a) * 2
            var c = edges * edges
        }
    }";
    assert_eq!(hinted(text), ["var «Float[m, n]» b = transpose(a) * 2", "var «Float[n + 1]» c = edges * edges"]);
}

#[test]
fn instances_are_merged() {
    let text = "m {
        seq f<T>(T[n, m] a) : Void {
            var b = a
        }
        seq uncalled<T>(T[n] a) : Void {
            var b = a
        }
        seq main() : Void { f(zeros([2, 3])) f(zeros([5, 3])) f([[1]]) }
    }";
    assert_eq!(hinted(text), ["var «Double[_, 3] | Int[1, 1]» b = a"]);
}

#[test]
fn they_follow_edits_survive_errors_and_keep_to_the_range() {
    let mut client = Client::start(&[("m.apt", "m { seq main() : Void {\nvar a = 1\nvar b = [a, a]\n} }")]);
    client.edit("m.apt", "= 1", "= 1.5 var c = absent");
    assert_eq!(client.hinted_lines("m.apt"), ["var «Double» a = 1.5 var c = absent", "var «Double[2]» b = [a, a]"]);
    let mut parameters = client.document("m.apt");
    parameters["range"] = json!({ "start": { "line": 2, "character": 0 }, "end": { "line": 3, "character": 0 } });
    let hints = client.request("textDocument/inlayHint", parameters);
    assert_eq!((hints.as_array().unwrap().len(), &hints[0]["label"]), (1, &json!("Double[2]")));
}

#[test]
fn a_change_to_an_included_file_asks_for_new_ones() {
    let files = [("m.apt", "m { include \"n\" var a = ones(N) }"), ("n.apt", "n { const N = 2 }")];
    for is_supported in [false, true] {
        let mut client =
            Client::start_with(&files, json!({ "workspace": { "inlayHint": { "refreshSupport": is_supported } } }));
        client.open("n.apt", files[1].1);
        client.diagnostics("m.apt");
        client.asked.clear();
        client.edit("n.apt", "2", "5");
        assert_eq!(client.hinted_lines("m.apt"), ["m { include \"n\" var «Double[5]» a = ones(N) }"]);
        assert_eq!(client.asked.iter().any(|it| it["method"] == "workspace/inlayHint/refresh"), is_supported);
    }
}
