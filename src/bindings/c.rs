//! The header, for C99 and C++.

use aptc_runtime::abi::library::Status;

use super::*;

const STATUSES: [(&str, Status, &str); 6] = [
    ("APTC_OK", Status::Ok, "The result has been stored."),
    ("APTC_BAD_INPUT", Status::BadInput, "A data file could not be read."),
    ("APTC_BAD_ARGUMENT", Status::BadArgument, "A pointer, an extent or a string is not valid."),
    ("APTC_FAULT", Status::Fault, "A run-time fault, such as a subscript out of bounds, or no device."),
    ("APTC_EXIT", Status::Exit, "The function called exit."),
    ("APTC_INTERRUPTED", Status::Interrupted, "SIGINT came, and its handler was installed without SA_RESTART."),
];

fn cell_type(element: Element) -> String {
    match element {
        Element::Bool => "bool".to_owned(),
        Element::Char | Element::String => "char".to_owned(),
        Element::Float => "float".to_owned(),
        Element::Double => "double".to_owned(),
        _ => format!("{}_t", integer_name(element)),
    }
}

/// Prefixes keep the source's names apart from keywords, macros and one another.
fn declaration(library: &str, export: &Export) -> String {
    let mut lines = Vec::new();
    for parameter @ Parameter { name, element, rank } in &export.parameters {
        let ty = cell_type(*element);
        lines.push(match rank {
            1.. => format!("const {ty} *arg_{name}, const int64_t shape_{name}[{rank}]"),
            0 if parameter.is_pointer() => format!("const {ty} *arg_{name}"),
            0 => format!("{ty} arg_{name}"),
        });
    }
    lines.extend(export.result.as_ref().map(|result| match (cell_type(result.element), result.rank) {
        (ty, rank @ 1..) => format!("{ty} **result, int64_t result_shape[{rank}]"),
        (ty, 0) if result.is_pointer() => format!("{ty} **result"),
        (ty, 0) => format!("{ty} *result"),
    }));
    let parameters = if lines.is_empty() { "void".to_owned() } else { format!("\n    {}", lines.join(",\n    ")) };
    format!("/* {} */\nint {}({parameters});\n\n", source_header(export), Export::symbol(library, &export.name))
}

pub fn header(Library { name, exports, .. }: &Library) -> String {
    let status =
        |(name, status, meaning): (&str, Status, &str)| format!("#define {name} {} /* {meaning} */\n", status as i32);
    let statuses: String = STATUSES.into_iter().map(status).collect();
    let declarations: String = exports.iter().map(|export| declaration(name, export)).collect();
    let [free, last_error] = [Export::FREE, Export::LAST_ERROR].map(|function| Export::symbol(name, function));
    format!(
        "\
/* {MARK}. The functions of {file}: link with -l{name}.
 *
 * An array is its cells in row-major order, and its extents. Arguments are only read, and may overlap. An array or a
 * string that comes back is yours: release it with {free}. Strings are UTF-8. Threads may call at once.
 */
#ifndef APTC_LIBRARY_{name}_H
#define APTC_LIBRARY_{name}_H

#include <stdbool.h>
#include <stdint.h>

/* What each function returns. After a failure, a result that is a pointer is NULL and others are untouched. */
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
