//! What a revision was rendered from.

use base64::prelude::*;

use super::Record;
use crate::{
    object::json::{items, text},
    revision::history::History,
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

impl History {
    /// `None` if the base has read no Secret. `files` are those of the new chart.
    pub fn sources<E>(
        &self,
        may_look_up: bool,
        files: impl FnOnce() -> Result<Vec<Vec<u8>>, E>,
    ) -> Result<Option<Sources>, E> {
        let mut sources = Sources::default();
        self.base.iter().for_each(|record| record.add_sources_to(&mut sources));
        // A subchart need not be declared, and the new chart is then the only sign of it.
        if !sources.may_read_secrets() && !may_look_up {
            return Ok(None);
        }
        files()?.iter().for_each(|file| sources.add(&String::from_utf8_lossy(file)));
        sources.add("Helm");
        Ok(sources.may_read_secrets().then_some(sources))
    }
}
