//! Filters in JSON: the rows of one kernel, kernels by register, or a whole configuration for Cain.

use serde_json::{Map, Value};

use super::super::filter::{Filter, Input, Kernel, Tap, Weights, register_name};
use super::super::{GREATEST_DEPTH, Isa};

/// A value, and the way to it for messages.
struct Node<'a> {
    value: &'a Value,
    path: String,
}

impl<'a> Node<'a> {
    fn wrong(&self, problem: &str) -> String {
        if self.path.is_empty() { format!("the filter {problem}") } else { format!("`{}` {problem}", self.path) }
    }

    fn must_be<T>(&self, what: &str, found: Option<T>) -> Result<T, String> {
        found.ok_or_else(|| self.wrong(&format!("must be {what}, but is {:.40}", self.value.to_string())))
    }

    fn number(&self) -> Result<f64, String> {
        self.must_be("a number", self.value.as_f64())
    }

    fn object(&self) -> Result<&'a Map<String, Value>, String> {
        self.must_be("an object", self.value.as_object())
    }

    fn get(&self, key: &str) -> Result<Option<Self>, String> {
        let path = format!("{}{}{key}", self.path, if self.path.is_empty() { "" } else { "." });
        Ok(self.object()?.get(key).map(|value| Self { value, path }))
    }

    fn find(&self, keys: &[&str]) -> Result<Option<Self>, String> {
        match keys {
            [last] => self.get(last),
            _ => self.get(keys[0])?.map_or(Ok(None), |inner| inner.find(&keys[1..])),
        }
    }

    fn items(&self, what: &str) -> Result<impl Iterator<Item = Self>, String> {
        let items = self.must_be(what, self.value.as_array().filter(|items| !items.is_empty()))?;
        Ok(items.iter().enumerate().map(|(index, value)| Self { value, path: format!("{}[{index}]", self.path) }))
    }

    fn registers(&self) -> Result<Vec<String>, String> {
        let name = |item: Self| item.must_be(REGISTER, item.value.as_str().filter(|it| is_name(it)).map(String::from));
        self.items("a list of registers")?.map(name).collect()
    }
}

const REGISTER: &str = "a register's name, of letters and digits";

fn is_name(text: &str) -> bool {
    text.starts_with(char::is_alphabetic) && text.chars().all(|it| it.is_ascii_alphanumeric() || it == '_')
}

/// The top row comes first, and the centre is at half the width and height, rounded down.
fn matrix(node: &Node, scale: f64, channels: &mut usize) -> Result<Weights, String> {
    let mut rows: Vec<_> = node.items("a list of rows")?.collect();
    if rows.iter().all(|row| row.value.is_number()) {
        rows = vec![Node { value: node.value, path: node.path.clone() }];
    }
    let (height, width) = (rows.len(), rows[0].items("a row of numbers")?.count());
    let mut weights = Weights::new();
    for (down, row) in rows.iter().enumerate() {
        let entries: Vec<_> = row.items("a row of numbers")?.collect();
        if entries.len() != width {
            return Err(row.wrong(&format!("has length {}, but the first row has length {width}", entries.len())));
        }
        for (across, entry) in entries.into_iter().enumerate() {
            let (x, y) = (across as i64 - width as i64 / 2, height as i64 / 2 - down as i64);
            let numbers = if entry.value.is_array() { entry.items("numbers")?.collect() } else { vec![entry] };
            *channels = numbers.len().max(*channels);
            for (channel, number) in numbers.iter().enumerate() {
                let weight = number.number()? * scale;
                weights.extend((weight != 0.0).then_some((Tap { channel, x, y }, weight)));
            }
        }
    }
    Ok(weights)
}

fn weights(node: &Node, channels: &mut usize) -> Result<Weights, String> {
    let Some(keys) = node.value.as_object() else { return matrix(node, 1.0, channels) };
    if let Some(key) = keys.keys().find(|key| !matches!(key.as_str(), "array" | "depth" | "scale")) {
        return Err(
            node.wrong(&format!("has the key {key:?}, but a kernel has only \"array\", \"depth\" and \"scale\""))
        );
    }
    let number = |key, usual| node.get(key)?.map_or(Ok(usual), |it| it.number());
    let rows = node.get("array")?.ok_or_else(|| node.wrong("has no \"array\""))?;
    matrix(&rows, number("scale", 1.0)? * number("depth", 0.0)?.exp2(), channels)
}

/// The inputs are in the first registers, as many as the longest entry has channels.
fn kernels(node: &Node) -> Result<Filter, String> {
    let (mut kernels, mut channels) = (Vec::new(), 1);
    match node.value.as_object().filter(|keys| !keys.contains_key("array")) {
        None => {
            kernels.push(Kernel { register: register_name(0), weights: weights(node, &mut channels)?, array: None })
        }
        Some(keys) if keys.is_empty() => return Err(node.wrong("has no kernel")),
        Some(keys) => {
            for key in keys.keys() {
                if !is_name(key) {
                    return Err(node.wrong(&format!("has the key {key:?}, which is not {REGISTER}")));
                }
                let kernel = node.get(key)?.expect("it is one of the keys");
                kernels.push(Kernel { register: key.clone(), weights: weights(&kernel, &mut channels)?, array: None });
            }
        }
    }
    let input = |channel| Input { register: register_name(channel), channel, array: None };
    Ok(Filter { inputs: (0..channels).map(input).collect(), kernels, ..Filter::default() })
}

fn configuration(root: &Node) -> Result<Filter, String> {
    for (mode, what) in [
        ("digital", "keeps each number as bits in one-bit registers"),
        ("superpixel", "spreads the bits of each number over a block of pixels"),
    ] {
        if root.get("mode")?.is_some_and(|node| node.value == mode) {
            return Err(format!("`mode` must be \"analogue\": {mode:?} {what}, and aptc has no arithmetic on bits"));
        }
    }
    for (key, supported) in [("target", "scamp5"), ("mode", "analogue")] {
        if let Some(node) = root.get(key)? {
            node.must_be(&format!("{supported:?}"), (node.value == supported).then_some(()))?;
        }
    }
    let node = root.get("filter")?.ok_or("the configuration has no \"filter\"")?;
    let mut filter = kernels(&node)?;
    if let Some(node) = root.find(&["registerAllocator", "initialRegisters"])? {
        let names = node.registers()?;
        if names.len() < filter.inputs.len() {
            return Err(node.wrong(&format!("must have a register for each of {} channels", filter.inputs.len())));
        }
        if names.iter().collect::<std::collections::HashSet<_>>().len() < names.len() {
            return Err(node.wrong("names a register twice"));
        }
        let input = |(channel, register)| Input { register, channel, array: None };
        filter.inputs = names.into_iter().enumerate().map(input).collect();
    }
    filter.registers = root.find(&["registerAllocator", "availableRegisters"])?.map(|it| it.registers()).transpose()?;
    if let Some(node) = root.get("maxApproximationDepth")? {
        let depth = node.value.as_f64().filter(|depth| *depth >= 0.0 && depth.fract() == 0.0);
        filter.depth = Some((node.must_be("a whole number, not below 0", depth)? as u32).min(GREATEST_DEPTH));
    }
    filter.max_error = root.get("maxApproximationError")?.map(|node| node.number()).transpose()?;
    if let Some(node) = root.find(&["pairGen", "strategy", "ops"])? {
        let sets = [("all", Isa::Scamp5), ("basic", Isa::Scamp5Basic)];
        filter.isa = Some(node.must_be("\"all\" or \"basic\"", sets.iter().find(|(name, _)| node.value == name))?.1);
    }
    Ok(filter)
}

pub fn json(text: &str) -> Result<Filter, String> {
    let value = serde_json::from_str(text.trim_start_matches('\u{feff}'));
    let value: Value = value.map_err(|error| format!("this is not JSON: {error}"))?;
    let root = Node { value: &value, path: String::new() };
    let is_configuration = ["filter", "target", "registerAllocator"].iter().any(|key| value.get(key).is_some());
    if is_configuration { configuration(&root) } else { kernels(&root) }
}
