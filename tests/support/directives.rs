//! The `// key: value` lines at the top of a test program. `tests/programs/README.md` describes them.

#[derive(Default)]
pub struct Directives {
    pub args: Vec<String>,
    pub flags: Vec<String>,
    pub status: i32,
    pub stderr: Vec<String>,
    pub tolerance: Option<f64>,
}

impl Directives {
    pub fn parse(source: &str) -> Result<Self, String> {
        let mut directives = Self::default();
        let comments = source.lines().map_while(|line| line.strip_prefix("//"));
        for (key, value) in comments.filter_map(|comment| comment.trim_start().split_once(": ")) {
            let words = || value.split_whitespace().map(str::to_owned);
            let not_a_number = || format!("`{key}` takes a number, not `{value}`");
            match key {
                "args" => directives.args.extend(words()),
                "flags" => directives.flags.extend(words()),
                "status" => directives.status = value.parse().map_err(|_| not_a_number())?,
                "stderr" => directives.stderr.push(value.to_owned()),
                "tolerance" => directives.tolerance = Some(value.parse().map_err(|_| not_a_number())?),
                // A misspelt directive would silently check nothing.
                _ if key.bytes().all(|byte| byte.is_ascii_lowercase()) => return Err(format!("no directive `{key}`")),
                _ => {}
            }
        }
        Ok(directives)
    }
}
