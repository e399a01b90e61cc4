//! What hover, completion and signature help say about the words that no program declares.

use crate::apt::Element;
use crate::sema::{builtin, library};
use crate::syntax::ast::FunctionKind;
use crate::syntax::words;

/// One way to call a function.
pub struct Form {
    /// Such as `pow(x, y) : Float or Double`.
    pub heading: String,
    pub parameters: Vec<String>,
    pub meaning: String,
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
    ("erfc", "x", REAL, "`1 - erf(x)`, without the loss of digits for large `x`."),
    ("asin", "x", REAL, "The arcsine, in radians."),
    ("acos", "x", REAL, "The arccosine, in radians."),
    ("sinh", "x", REAL, "The hyperbolic sine."),
    ("cosh", "x", REAL, "The hyperbolic cosine."),
    ("log2", "x", REAL, "The logarithm to base 2."),
    ("log1p", "x", REAL, "`log(1 + x)`, without the loss of digits for small `x`."),
    ("expm1", "x", REAL, "`exp(x) - 1`, without the loss of digits for small `x`."),
    ("exp2", "x", REAL, "2 to the power `x`."),
    ("lgamma", "x", REAL, "The natural logarithm of the absolute value of the gamma function."),
    ("hypot", "x, y", REAL, "`sqrt(x * x + y * y)`, without overflow on the way."),
    ("copysign", "x, y", REAL, "The magnitude of `x` with the sign of `y`."),
    ("fma", "x, y, z", REAL, "`x * y + z`, rounded once."),
    ("fabs", "x", REAL, "The absolute value, as a real."),
    ("floor", "x", REAL, "Rounds down."),
    ("ceil", "x", REAL, "Rounds up."),
    ("round", "x", REAL, "Rounds to the nearest whole number, and halves away from zero."),
    ("pow", "x, y", REAL, "`x` to the power `y`."),
    ("atan2", "y, x", REAL, "The angle of the point (`x`, `y`), in radians."),
    ("fmod", "x, y", REAL, "The remainder of `x / y`, with the sign of `x`."),
    ("abs", "x", "number", "The absolute value, in the type of `-x`. That of a complex number is real."),
    ("min", "a, b", "number", "The lesser, or NaN if either is NaN."),
    ("max", "a, b", "number", "The greater, or NaN if either is NaN."),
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
    ("assert", "condition, text", "Void", "A fault at this place unless `condition` holds. `text` may be left out."),
    ("print", "items", "Void", "Writes a line. An item is a string or a value in braces: `\"n = \" {n} {x:.3f}`."),
    ("write", "file, items", "Void", "Replaces a file with an array, as in `write(\"a.npy\", {a})`, or with a line."),
    (
        "read",
        "file, columns",
        "array",
        "A data file, or the columns that names or positions pick: `read(f, \"x\", 2)`.",
    ),
];

/// Name, heading and meaning.
pub const VALUES: [(&str, &str, &str); 4] = [
    ("PI", "const PI", "3.141592653589793, as `Double`."),
    ("INF", "const INF", "Positive infinity, as `Double`."),
    ("NAN", "const NAN", "Not a number, as `Double`. It equals nothing, so test for it with `isnan`."),
    ("newaxis", "newaxis", "As a subscript, adds an axis that stretches to fit another array: `a[:, newaxis] * b`."),
];

/// The heading and the meaning of a name that stands where a variable could.
pub fn value(name: &str) -> Option<(&'static str, &'static str)> {
    let wildcard = ("_", "_", "In a type, any extent. Among the names of a `var`, a result that is dropped.");
    VALUES.into_iter().chain([wildcard]).find(|(own, ..)| *own == name).map(|(_, heading, meaning)| (heading, meaning))
}

/// A name with several forms comes several times.
pub fn function_names<'a>(has_library: bool) -> impl Iterator<Item = &'a str> {
    builtin::names().chain(library::names().filter(move |_| has_library))
}

/// The forms of a function, those with fewer parameters first.
pub fn forms(name: &str, has_library: bool) -> Vec<Form> {
    let documented = if has_library { library::documentation(name) } else { Vec::new() };
    let documented = documented.into_iter().map(|(heading, meaning)| form(heading.trim_start_matches("seq "), meaning));
    let cast = || {
        let result = name.strip_prefix("Cast2").filter(|_| builtin::exists(name))?;
        Some((name, "x", result, "A number converted, or a `String` parsed."))
    };
    let own = FUNCTIONS.iter().copied().find(|(own, ..)| *own == name).or_else(cast);
    let own = own
        .map(|(_, parameters, result, meaning)| form(&format!("{name}({parameters}) : {result}"), meaning.to_owned()));
    documented.chain(own).collect()
}

fn form(heading: &str, meaning: String) -> Form {
    let list = heading.split_once('(').and_then(|(_, rest)| rest.split_once(") : ")).map_or("", |(list, _)| list);
    // The comma of `T[n, n] a` ends no parameter.
    let mut depth = 0;
    let parameters = list.split(|letter| {
        depth += i32::from(letter == '[') - i32::from(letter == ']');
        letter == ',' && depth == 0
    });
    let parameters = parameters.filter(|text| !text.is_empty()).map(|text| text.trim().to_owned()).collect();
    Form { heading: heading.to_owned(), parameters, meaning }
}

/// For the words that are keywords only in a function's header.
pub fn keyword_meaning(word: &str) -> Option<&'static str> {
    match word {
        "export" => Some("An entry point of `aptc build --lib`."),
        "inout" => Some("The function changes the caller's array or slice, which no other argument may overlap."),
        _ => FunctionKind::ALL.into_iter().find(|kind| kind.keyword() == word).map(kind_meaning),
    }
}

/// For the signs that C does not have.
pub fn operator_meaning(sign: &str) -> Option<&'static str> {
    match sign {
        "@" | "@=" => Some("The product of matrices or vectors. Leading axes are a batch."),
        "**" | "**=" => Some("A power. It binds tighter than a sign, groups to the right, and is exact on integers."),
        "=>" => Some("What follows is a cell of the new array, which has an axis for each range."),
        _ => None,
    }
}

pub fn type_meaning(name: &str) -> Option<String> {
    if name == "Void" {
        return Some("No value.".to_owned());
    }
    if let Some((_, part)) = words::COMPLEX.into_iter().find(|(own, _)| *own == name) {
        return Some(format!("A complex number of two `{part}` parts: NumPy's `complex{}`.", 16 * part.size()));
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

fn kind_meaning(kind: FunctionKind) -> &'static str {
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
