//! What hover, completion and signature help say about the words that no program declares.

use crate::apt::Element;
use crate::syntax::ast::FunctionKind;
use crate::syntax::words;

pub struct Predefined {
    /// Such as `pow(x, y) : Float or Double`.
    pub heading: String,
    pub parameters: Vec<&'static str>,
    pub meaning: &'static str,
}

const REAL: &str = "Float or Double";

/// Name, parameters, result and meaning.
const FUNCTIONS: &[(&str, &str, &str, &str)] = &[
    ("init_List", "extents, fill", "array", "An array with the listed extents, and `fill` or else zero in every cell."),
    ("sqrt", "x", REAL, "The square root."),
    ("cbrt", "x", REAL, "The cube root."),
    ("exp", "x", REAL, "e to the power `x`."),
    ("log", "x", REAL, "The natural logarithm."),
    ("log10", "x", REAL, "The logarithm to base 10."),
    ("sin", "x", REAL, "The sine of an angle in radians."),
    ("cos", "x", REAL, "The cosine of an angle in radians."),
    ("tan", "x", REAL, "The tangent of an angle in radians."),
    ("tanh", "x", REAL, "The hyperbolic tangent."),
    ("atan", "x", REAL, "The arctangent, in radians."),
    ("erf", "x", REAL, "The error function."),
    ("fabs", "x", REAL, "The absolute value, as a real."),
    ("floor", "x", REAL, "Rounds down."),
    ("ceil", "x", REAL, "Rounds up."),
    ("round", "x", REAL, "Rounds to the nearest whole number, and halves away from zero."),
    ("pow", "x, y", REAL, "`x` to the power `y`."),
    ("atan2", "y, x", REAL, "The angle of the point (`x`, `y`), in radians."),
    ("fmod", "x, y", REAL, "The remainder of `x / y`, with the sign of `x`."),
    ("abs", "x", "number", "The absolute value, in the type of `-x`."),
    ("min", "a, b", "number", "`a < b ? a : b`, hence `b` if either is NaN."),
    ("max", "a, b", "number", "`a > b ? a : b`, hence `b` if either is NaN."),
    ("isnan", "x", "Bool", "Whether `x` is NaN."),
    ("isinf", "x", "Bool", "Whether `x` is infinite."),
    ("Cast2String", "x", "String", "Decimal text that reads back as `x`. In a `.par` program, six places."),
    ("rand", "seed", "Int", "From 0 to 2³¹ − 1: the next of a fixed sequence or, with a seed, a function of it alone."),
    ("arg_count", "", "Int", "The number of command-line arguments."),
    ("arg", "i", "String", "A command-line argument, counted from 0."),
    ("get_time", "", "Long", "A clock, in microseconds."),
    ("get_time_nano", "", "Long", "A clock, in nanoseconds."),
    ("get_maxRusage", "", "Long", "Peak resident memory, in KiB."),
    ("exit", "status", "Void", "Ends the program."),
    ("print", "items", "Void", "Writes a line. An item is a string or an expression in braces: `\"n = \" {n}`."),
    ("write", "file, items", "Void", "Replaces a file with an array, as in `write(\"a.npy\", {a})`, or with a line."),
    (
        "read",
        "file, columns",
        "array",
        "A data file, or the columns that names or positions pick: `read(f, \"x\", 2)`.",
    ),
];

pub fn function(name: &str) -> Option<Predefined> {
    let cast = || {
        let result = name.strip_prefix("Cast2").filter(|_| crate::sema::builtin::exists(name))?;
        Some((name, "x", result, "A number converted, or a `String` parsed."))
    };
    let (_, parameters, result, meaning) = FUNCTIONS.iter().copied().find(|(own, ..)| *own == name).or_else(cast)?;
    let heading = format!("{name}({parameters}) : {result}");
    Some(Predefined { heading, parameters: parameters.split_terminator(", ").collect(), meaning })
}

pub fn type_meaning(name: &str) -> Option<String> {
    if name == "Void" {
        return Some("No value.".to_owned());
    }
    let element = words::element_named(name)?;
    let bits = 8 * element.size();
    Some(match element {
        Element::String => "Text, which `+` joins and the comparisons order.".to_owned(),
        Element::Bool => "`true` or `false`, which count as 1 and 0.".to_owned(),
        Element::Char => "One ASCII character, which counts as a number.".to_owned(),
        _ if element.is_real() => format!("An IEEE 754 real of {bits} bits."),
        _ if name.starts_with('U') => format!("An unsigned integer of {bits} bits. Overflow wraps."),
        _ => format!("A signed integer of {bits} bits. Overflow wraps."),
    })
}

pub fn kind_meaning(kind: FunctionKind) -> &'static str {
    match kind {
        FunctionKind::Seq => "An ordinary function, called as `f(x)`.",
        FunctionKind::Map => "Fills an array, running its body for each `INDEX`.",
        FunctionKind::Stencil => "Fills an array, running its body for each `INDEX0`, `INDEX1`, ..",
        FunctionKind::Reduction => "Combines a value from each `INDEX` into a scalar, in its last statement.",
        FunctionKind::Scan => "A reduction that keeps each running value.",
        FunctionKind::Dp => "Repeats a stencil, feeding each step's result to the next. `INDEX0` is the step.",
        FunctionKind::Recursion => "A sequential function with a named result, which starts at zero.",
    }
}
