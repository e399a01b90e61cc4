//! An interface as text: a line with a version, then one JSON object.

use super::{Interface, Port, digits};

pub const MARK: &str = "# aptc interface ";
const VERSION: &str = "1";
/// The language's limit, which also bounds the nesting of a result.
const MOST_DIMENSIONS: usize = 16;

impl Interface {
    /// Reads what follows the marking of a net of so many `places`. `None` if that is not an interface.
    pub fn read(trailer: &[u8], places: usize) -> Result<Option<Self>, String> {
        let Some(text) = trailer.trim_ascii_start().strip_prefix(MARK.as_bytes()) else { return Ok(None) };
        let (version, object) = text.split_at(text.iter().position(u8::is_ascii_whitespace).unwrap_or(text.len()));
        if version != VERSION.as_bytes() {
            let version = String::from_utf8_lossy(version);
            return Err(format!("the interface has version {version:.20}, and this aptc reads version {VERSION}"));
        }
        let damaged = |why: String| format!("the interface is damaged: {why}");
        let first = serde_json::Deserializer::from_slice(object).into_iter::<Self>().next();
        let mut interface =
            first.ok_or("it is empty".to_owned()).map_err(damaged)?.map_err(|e| damaged(e.to_string()))?;
        interface.output.parse_descriptions().map_err(damaged)?;
        let greatest = interface.last_place();
        if greatest as usize >= places {
            return Err(damaged(format!("it names place {greatest}, and the net has {places}")));
        }
        match interface.inputs.iter().chain(&interface.results).find(|port| !port.is_whole(places)) {
            Some(port) => Err(damaged(format!("the places of `{}` do not fit its shape", port.name))),
            None => Ok(Some(interface)),
        }
    }

    pub fn to_text(&self) -> String {
        format!("{MARK}{VERSION}\n{}\n", serde_json::to_string(self).expect("its keys are strings"))
    }
}

impl Port {
    fn is_whole(&self, places: usize) -> bool {
        // An array without cells still has rows, which `values` must be able to list.
        let most_rows = places.max(1 << 16);
        let mut cells = 1_usize;
        let is_listable = self.shape.iter().all(|&extent| {
            cells = cells.saturating_mul(extent);
            cells <= most_rows
        });
        is_listable && self.shape.len() <= MOST_DIMENSIONS && cells * digits::count(self.element) == self.places.len()
    }
}

/// Stores a type or a check by its name, which outlives a change of the discriminants.
pub mod by_name {
    use std::fmt::Debug;

    use serde::de::Error as _;
    use serde::{Deserialize as _, Deserializer, Serializer};

    use aptc_base::element::Element;
    use aptc_base::fault::Check;

    pub trait Named: Debug + Copy + 'static {
        const ALL: &[Self];
    }

    impl Named for Element {
        const ALL: &[Self] = &Element::ALL;
    }

    impl Named for Check {
        const ALL: &[Self] = &Check::ALL;
    }

    pub fn serialize<S: Serializer>(value: &impl Named, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&format_args!("{value:?}"))
    }

    pub fn deserialize<'a, D: Deserializer<'a>, T: Named>(deserializer: D) -> Result<T, D::Error> {
        let name = String::deserialize(deserializer)?;
        let found = T::ALL.iter().copied().find(|value| format!("{value:?}") == name);
        found.ok_or_else(|| D::Error::custom(format!("unknown name `{name}`")))
    }
}
