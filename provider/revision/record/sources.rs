//! What a revision was rendered from.

use base64::prelude::*;
use serde_json::Value;

use super::Record;
use crate::object::json::{items, overlay, text};

impl Record {
    /// The content of `Chart.yaml`.
    pub fn chart_metadata(&self) -> &Value {
        &self.stored["chart"]["metadata"]
    }

    /// The templates and the other files, by their paths. A record leaves the subcharts out.
    pub fn chart_files(&self) -> impl Iterator<Item = (&str, Vec<u8>)> {
        let files = ["templates", "files"].into_iter().flat_map(|key| items(&self.stored["chart"][key]));
        files.map(|it| (text(&it["name"]), BASE64_STANDARD.decode(text(&it["data"])).unwrap_or_default()))
    }

    /// With the chart's defaults, among which `reuseValues` puts the user's earlier values.
    pub fn all_values(&self) -> Value {
        let mut values = self.stored["chart"]["values"].clone();
        overlay(&mut values, self.values.clone());
        values
    }
}
