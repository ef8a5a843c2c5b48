//! What a revision was rendered from.

use base64::prelude::*;

use super::Record;
use crate::{
    object::json::{items, text},
    secrets::lookup::Sources,
};

impl Record {
    pub fn add_sources_to(&self, sources: &mut Sources) {
        let chart = &self.stored["chart"];
        for file in ["templates", "files"].into_iter().flat_map(|key| items(&chart[key])) {
            sources.add(&String::from_utf8_lossy(&BASE64_STANDARD.decode(text(&file["data"])).unwrap_or_default()));
        }
        let others =
            [&chart["values"], &chart["metadata"], &self.values, &self.stored["name"], &self.stored["namespace"]];
        others.into_iter().for_each(|values| sources.add_values(values));
        // A record leaves the subcharts out.
        if !items(&chart["metadata"]["dependencies"]).is_empty() {
            sources.add_unknown();
        }
    }
}
