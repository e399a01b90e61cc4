//! The header, for C99 and C++.

use aptc_runtime::abi::library::Status;

use super::*;

const STATUSES: [(&str, Status, &str); 6] = [
    ("APTC_OK", Status::Ok, "The result has been stored."),
    ("APTC_BAD_INPUT", Status::BadInput, "A data file could not be read."),
    ("APTC_BAD_ARGUMENT", Status::BadArgument, "A pointer, an extent or a string is not valid, or `inout` overlaps."),
    ("APTC_FAULT", Status::Fault, "A run-time fault, such as a subscript out of bounds, or no device."),
    ("APTC_EXIT", Status::Exit, "The function called exit."),
    ("APTC_INTERRUPTED", Status::Interrupted, "SIGINT came, and its handler was installed without SA_RESTART."),
];

/// All of these have the layout of two reals.
const COMPLEX_TYPES: &str = "\
/* The cells of complex arrays, and complex results. A complex number is passed as its two parts. */
#ifndef APTC_COMPLEX_TYPES
#define APTC_COMPLEX_TYPES
#ifdef __cplusplus
extern \"C++\" {
#include <complex>
}
typedef std::complex<double> aptc_complex;
typedef std::complex<float> aptc_complex_float;
#else
typedef double _Complex aptc_complex;
typedef float _Complex aptc_complex_float;
#endif
#endif

";

fn real_type(element: Element) -> String {
    match element {
        Element::Bool => "bool".to_owned(),
        Element::Char | Element::String => "char".to_owned(),
        Element::Float => "float".to_owned(),
        Element::Double => "double".to_owned(),
        _ => format!("{}_t", integer_name(element)),
    }
}

fn cell_type(parameter: &Parameter) -> String {
    match parameter.element {
        Element::Float if parameter.is_complex => "aptc_complex_float".to_owned(),
        _ if parameter.is_complex => "aptc_complex".to_owned(),
        element => real_type(element),
    }
}

/// Keeps `text` from ending a comment, opening one or forming a trigraph.
fn in_comment(text: &str) -> String {
    text.replace("*/", "* /").replace("/*", "/ *").replace('?', "? ")
}

/// Prefixes keep the source's names apart from keywords, macros and one another.
fn declaration(library: &str, export: &Export) -> String {
    let mut lines = Vec::new();
    for parameter @ Parameter { name, element, rank, is_complex, is_inout } in &export.interface.parameters {
        let (ty, access) = (cell_type(parameter), if *is_inout { "" } else { "const " });
        lines.push(match rank {
            1.. => format!("{access}{ty} *arg_{name}, const int64_t shape_{name}[{rank}]"),
            0 if parameter.is_pointer() => format!("const {ty} *arg_{name}"),
            0 if *is_complex => format!("{part} real_{name}, {part} imag_{name}", part = real_type(*element)),
            0 => format!("{ty} arg_{name}"),
        });
    }
    for result @ Parameter { name, rank, .. } in &export.interface.results {
        let ty = cell_type(result);
        lines.push(match rank {
            1.. => format!("{ty} **{name}, int64_t {name}_shape[{rank}]"),
            0 if result.is_pointer() => format!("{ty} **{name}"),
            0 => format!("{ty} *{name}"),
        });
    }
    let parameters = if lines.is_empty() { "void".to_owned() } else { format!("\n    {}", lines.join(",\n    ")) };
    let comment = in_comment(&source_header(export));
    format!("/* {comment} */\nint {}({parameters});\n\n", Export::symbol(library, &export.name))
}

pub fn header(Library { name, exports, .. }: &Library) -> String {
    let status =
        |(name, status, meaning): (&str, Status, &str)| format!("#define {name} {} /* {meaning} */\n", status as i32);
    let statuses: String = STATUSES.into_iter().map(status).collect();
    let declarations: String = exports.iter().map(|export| declaration(name, export)).collect();
    let is_complex =
        |Interface { parameters, results, .. }: &Interface| parameters.iter().chain(results).any(|own| own.is_complex);
    let complex_types = if exports.iter().any(|export| is_complex(&export.interface)) { COMPLEX_TYPES } else { "" };
    let [free, last_error] = [Export::FREE, Export::LAST_ERROR].map(|function| Export::symbol(name, function));
    format!(
        "\
/* {MARK}. The functions of {file}: link with -l{name}.
 *
 * An array is its cells in row-major order, and its extents. Arguments are only read, and may overlap, but an `inout`
 * array is changed and must overlap no other. An array or a string that comes back is yours: release it with
 * {free}. Strings are UTF-8. Threads may call at once.
 */
#ifndef APTC_LIBRARY_{name}_H
#define APTC_LIBRARY_{name}_H

#include <stdbool.h>
#include <stdint.h>

{complex_types}/* What each function returns. After a failure, a result that is a pointer is NULL and others are untouched. */
#ifndef APTC_OK
{statuses}#endif

#ifdef __cplusplus
extern \"C\" {{
#endif

{declarations}/* Why the last failed call of this thread failed. The text lasts until its next failure. */
const char *{last_error}(void);

/* Releases an array or a string that this library has returned, on any thread. NULL is allowed. */
void {free}(void *result);

#ifdef __cplusplus
}}
#endif

#endif
",
        file = file_name(name)
    )
}
