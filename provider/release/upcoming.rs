//! The next revision as a preview sees it, with nothing settled or locked.

use serde_json::Value;

use super::{Error, render::Next, spec::Spec, storage::Storage};
use crate::{
    call::Call,
    helm::{Chart, chart::upcoming},
    property::Properties,
    provider::Provider,
    revision::record::Record,
};

pub struct Upcoming<'a> {
    storage: Storage<'a>,
    spec: &'a Spec,
    pub chart: Chart,
    pub values: Value,
    /// `None` for an install.
    pub current: Option<Record>,
}

impl<'a> Upcoming<'a> {
    /// `state` is empty for an install, for which this makes no request.
    pub async fn find(provider: &'a Provider, call: &Call, spec: &'a Spec, state: &Properties) -> Result<Self, Error> {
        let storage = Storage::new(provider, super::cluster(provider, call)?, spec.namespace(), spec.name())?;
        let latest = async { if state.is_empty() { Ok(None) } else { storage.latest().await } };
        let (latest, chart) = tokio::join!(latest, spec.chart(provider));
        let (current, mut chart) = (latest?.filter(|it| it.status != "uninstalled"), chart?);
        if let Some(current) = &current {
            chart = upcoming::at_revision(&chart, current.revision + 1)?;
        }
        Ok(Self { values: spec.next_values(current.as_ref(), state), storage, spec, chart, current })
    }

    pub fn next(&self) -> Next<'_> {
        let Self { storage, spec, chart, values, current } = self;
        Next { storage, spec, chart, values, current: current.as_ref() }
    }
}
