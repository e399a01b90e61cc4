//! The server on the array forms and the standard library, in solver.apt.

use serde_json::Value;

use crate::client::Client;

const SOLVER: &str = "solver.apt";

fn start() -> Client {
    Client::start(&[(SOLVER, include_str!("solver.apt")), ("sizes.apt", "sizes { const SIDE = 8 }")])
}

#[test]
fn the_program_is_sound_and_formatted() {
    let client = &mut start();
    assert_eq!(client.diagnostics(SOLVER), Vec::<Value>::new());
    assert_eq!(client.request("textDocument/formatting", client.document(SOLVER)), serde_json::json!([]));
}

#[test]
fn new_kinds_of_names_have_definitions_and_references() {
    let client = &mut start();
    for (context, expected) in [
        ("return |n * m", "solver.apt:11 n"),
        ("Int[|n] b", "solver.apt:8 n"),
        ("(T, |T)", "solver.apt:4 T"),
        ("=> |i * j", "solver.apt:22 i"),
        ("table[|i, 0]", "solver.apt:26 i"),
        ("{|change:", "solver.apt:21 change"),
        ("{|most}", "solver.apt:24 most"),
        ("reduce(|later", "solver.apt:6 later"),
        ("Double[|SIDE] edge", "sizes.apt:1 SIDE"),
    ] {
        assert_eq!(client.definition(SOLVER, context), expected);
    }
    assert_eq!(client.references(SOLVER, "<|T>"), ["solver.apt:4 T"; 4].join(", "));
    assert_eq!(client.references(SOLVER, "[n, |m]"), "solver.apt:11 m, solver.apt:16 m");
    assert_eq!(client.ask("definition", SOLVER, "|linspace"), Value::Null);
}

#[test]
fn new_kinds_of_names_are_renamed() {
    let client = &mut start();
    for (context, name, changes) in [
        ("|T[_]", "Cell", &[("<T>(T[_] x) : (T, T)", "<Cell>(Cell[_] x) : (Cell, Cell)")][..]),
        ("Double[|n, m]", "rows", &[("[n, m]", "[rows, m]"), ("n * m", "rows * m")]),
        ("[for |i", "e", &[("[for i", "[for e"), ("i * j", "e * j")]),
        ("steps, |change", "e", &[("steps, change", "steps, e"), ("{change:", "{e:")]),
        ("seq |later", "last", &[("later", "last")]),
        ("|SIDE)", "EDGE", &[("SIDE", "EDGE")]),
    ] {
        let edits = client.rename(SOLVER, context, name).unwrap();
        let expected = changes.iter().fold(client.texts[SOLVER].clone(), |text, (old, new)| text.replace(old, new));
        assert_eq!(client.edited(SOLVER, &edits[client.uri(SOLVER)]), expected);
    }
    for (context, name, reason) in [
        ("<|T>", "Complex", "`Complex` is a type"),
        ("[n, |m]", "n", "would then refer to something else"),
        ("[n, |m]", "SIDE", "would then refer to something else"),
        (", |j in", "steps", "`steps` at solver.apt:22 would then refer to something else"),
        ("|least, most", "most", "already declared"),
        ("seq |later", "sum", "`sum` at solver.apt:27 would then refer to something else"),
        ("] |plate", "PI", "`PI` at solver.apt:21 would then refer to something else"),
        ("|linspace", "ramp", "only a function or variable of the program"),
    ] {
        let refusal = client.rename(SOLVER, context, name).unwrap_err();
        assert!(refusal.contains(reason), "{refusal}");
    }
    client.edit(SOLVER, "<T>", "<T, U>");
    assert!(client.rename(SOLVER, "|U>", "T").unwrap_err().contains("already declared"));
}

#[test]
fn hover_has_inferred_types_sizes_and_instances() {
    let client = &mut start();
    for (context, expected) in [
        ("= |next", "var next\n\nType: `Double[6, 6]`"),
        ("+ |steps", "var steps\n\nType: `Int`\n\nValue: `64`"),
        ("n * |m", "Int m\n\nValue: `8`"),
        ("|u[0, :]", "inout Double[n, m] u\n\nShape: `8x8`"),
        ("min(|x)", "T[_] x\n\nShape:\n- `4`, as `[Int]`\n- `8`, as `[Double]`"),
        ("(|T, T)", "<T>\n\nAn element type, which each call takes from its arguments.\n\nType:\n- `Int`\n- `Double`"),
        ("= |relax", "seq relax(inout Double[n, m] u, Double[SIDE] edge) : (Int, Double)\n\nSmooths the inside."),
    ] {
        assert_eq!(client.hover(SOLVER, context), expected);
    }
    client.edit(SOLVER, "return min(x)", "var T low = min(x)\nreturn low");
    assert_eq!(client.hover(SOLVER, "return |low"), "var T low\n\nType:\n- `Int`\n- `Double`");
}

#[test]
fn hover_describes_what_is_predefined() {
    let client = &mut start();
    for (context, start) in [
        ("|linspace", "linspace(Double start, Double stop, Long count) : Array\n\n`count` evenly spaced values"),
        ("|sum", "sum(Array a) : Any\n\nThe sum of all cells."),
        ("|hypot", "hypot(x, y) : Float or Double\n\n"),
        ("|assert", "assert(condition, text) : Void\n\n"),
        ("|PI", "const PI\n\n3.14159"),
        ("|newaxis", "newaxis\n\nAs a subscript"),
        ("T[|_]", "_\n\nIn a type, any extent."),
        ("|Complex", "Complex\n\nA complex number of two `Double` parts: NumPy's `complex128`."),
        ("|inout", "inout\n\nThe function changes"),
        ("plate |@", "@\n\nThe product of matrices"),
        ("2i |**", "**\n\nA power."),
    ] {
        let text = client.hover(SOLVER, context);
        assert!(text.starts_with(start), "{text}");
    }
    assert!(client.hover(SOLVER, "|sum").contains("\n\nsum(Array a, Axis axis) : Any\n\nThe sums along an axis"));
    assert_eq!(client.ask("hover", SOLVER, "n |* m"), Value::Null);
}

#[test]
fn hover_in_an_array_expression_says_what_explain_says() {
    let client = &mut start();
    let sum = client.hover(SOLVER, "1:-1] |+ u");
    assert!(
        sum.starts_with("Computed as: Stencil `next` over INDEX0 = 0 to 5, INDEX1 = 0 to 5\n\nOptimiser, for cpu"),
        "{sum}"
    );
    let greatest = client.hover(SOLVER, "= |max(abs");
    assert!(
        greatest.contains("Computed as: Reduce `max` over") && greatest.contains("fused with `next`"),
        "{greatest}"
    );
}

#[test]
fn completion_has_the_library_and_the_new_names() {
    let client = &mut start();
    let in_cell = client.completions(SOLVER, "i * j + st|eps");
    assert_eq!(in_cell[..5], ["j", "i", "change", "steps", "plate"]);
    for expected in ["twice($1)", "linspace($1)", "log1p($1)", "assert($1)", "Cast2Complex($1)", "PI", "newaxis"] {
        assert!(in_cell.contains(&expected.to_owned()), "{expected}");
    }
    assert_eq!(in_cell.iter().filter(|item| item.starts_with("max(") || item.starts_with("sum(")).count(), 2);
    assert!(!in_cell.iter().any(|item| item.starts_with('_')));
    assert!(client.completions(SOLVER, "= ed|ge").contains(&"twice<<<>>>($1)".to_owned()));
    assert!(client.completions(SOLVER, "reduce(la|ter").contains(&"later".to_owned()));
    assert_eq!(client.completions(SOLVER, "Double[SI|DE] edge")[..3], ["u", "m", "n"]);
    assert_eq!(client.completions(SOLVER, "(T, |T)")[0], "T");
    let types = client.completions(SOLVER, "later(|Int");
    assert!(["Complex", "inout"].iter().all(|word| types.contains(&word.to_string())) && types[0] != "T");
    assert!(client.completions(SOLVER, ":10.2|e").is_empty());
}

#[test]
fn signature_help_picks_the_form_that_fits() {
    let client = &mut start();
    for (context, expected) in [
        ("sum(|table", "sum(«Array a») : Any"),
        ("sum(table, |0", "sum(Array a, «Axis axis») : Any"),
        ("max(|abs", "max(«Array a») : Any"),
        ("hypot(3, |4", "hypot(x, «y») : Float or Double"),
        ("relax(plate, |", "seq relax(inout Double[n, m] u, «Double[SIDE] edge») : (Int, Double)"),
        ("extremes(plate[:, |1", "seq extremes<T>(«T[_] x») : (T, T)"),
    ] {
        assert_eq!(client.signature(SOLVER, context), expected);
    }
    client.edit(SOLVER, "{hypot(3, 4)})", "{solve([for i in 0:2, j in 0:2 => i");
    assert_eq!(client.signature(SOLVER, "0:2 => i|"), "solve<T>(«T[n, n] a», Array b) : Array");
}

#[test]
fn the_outline_has_generic_names_and_sizes() {
    let client = &mut start();
    let symbols = client.request("textDocument/documentSymbol", client.document(SOLVER));
    let members = |function: usize| {
        let children = symbols[function]["children"].as_array().unwrap().iter();
        children.map(|it| format!("{}:{}", it["name"].as_str().unwrap(), it["kind"])).collect::<Vec<_>>().join(" ")
    };
    assert_eq!([members(0), members(2)], ["T:26 x:13", "n:14 a:13 b:13"]);
    assert!(members(4).starts_with("plate:13 steps:13 change:13 table:13 i:13 j:13 low:13 least:13"));
}

#[test]
fn the_new_forms_are_coloured() {
    let text = "m { seq f<T>(inout T[n] inout) : (T, Complex) { print({sum(inout[n:]) ** PI: e} {reduce(f, 2i)}) } }";
    let expected = "m namespace.declaration, seq keyword, f function.declaration, < operator, \
        T typeParameter.declaration, > operator, inout keyword, T typeParameter, n parameter.declaration.readonly, \
        inout parameter.declaration, : operator, T typeParameter, Complex type.defaultLibrary, print keyword, \
        sum function.defaultLibrary, inout parameter, n parameter.readonly, : operator, ** operator, \
        PI variable.readonly.defaultLibrary, : e string, reduce function.defaultLibrary, f function, 2i number";
    assert_eq!(Client::start(&[("m.apt", text)]).colours("m.apt").join(", "), expected);
}

#[test]
fn a_par_program_has_no_library() {
    let mut client = Client::start(&[("m.par", "m { seq f([Int] a) : Int { return sum(a) + max(1, 2) } }")]);
    assert_eq!(client.ask("hover", "m.par", "|sum"), Value::Null);
    assert_eq!(client.ask("signatureHelp", "m.par", "sum(|"), Value::Null);
    assert_eq!(client.signature("m.par", "max(|"), "max(«a», b) : number");
    let offered = client.completions("m.par", "|sum");
    assert!(offered.contains(&"log2".to_owned()) && !offered.contains(&"sum".to_owned()));
}

#[test]
fn a_name_of_the_program_hides_a_predefined_one() {
    let text = "m { const PI = 3 seq reduce(Int f) : Int { return f } seq f(Int f) : Int { return reduce(f) + PI } }";
    let mut client = Client::start(&[("m.apt", text)]);
    assert_eq!(client.hover("m.apt", "return |reduce"), "seq reduce(Int f) : Int");
    assert_eq!(client.hover("m.apt", "reduce(|f)"), "Int f");
    assert_eq!(client.hover("m.apt", "+ |PI"), "const PI\n\nValue: `3`, as `Int`");
}
