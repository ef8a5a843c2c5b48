//! The objects that an install or an upgrade would apply.

use serde_json::Value;

use super::{Error, spec::Spec, storage::Storage};
use crate::{
    helm::{
        Capabilities, Chart, Template,
        chart::{self, values::overlay},
    },
    object::Object,
    revision::record::Record,
};

/// The next revision of a release, before Helm has made it.
pub struct Next<'a> {
    pub storage: &'a Storage<'a>,
    pub spec: &'a Spec,
    pub chart: &'a Chart,
    /// As Helm is given them.
    pub values: &'a Value,
    /// `None` for an install.
    pub current: Option<&'a Record>,
}

impl Next<'_> {
    /// What the cluster serves, with the APIs that the chart asks about and that are down.
    pub async fn capabilities(&self) -> Result<(Capabilities, Vec<String>), Error> {
        let mut capabilities = Capabilities::default();
        if !self.chart.contents.may_ask_versions && !self.all_values().to_string().contains("Capabilities") {
            return Ok((capabilities, Vec::new()));
        }
        let down = chart::discover(&self.storage.cluster, self.chart, &mut capabilities).await?;
        Ok((capabilities, down))
    }

    pub async fn objects(&self, capabilities: &Capabilities) -> Result<Vec<Object>, Error> {
        Ok(self.rendered(capabilities).await?.objects.into_iter().map(|manifest| manifest.object).collect())
    }

    pub async fn rendered(&self, capabilities: &Capabilities) -> Result<chart::Rendered, Error> {
        let values = self.all_values();
        let template = Template { capabilities, ..self.template(&values) };
        let kubeconfig = if template.may_look_up() { Some(self.storage.cluster.kubeconfig().await?) } else { None };
        self.render(Template { kubeconfig: kubeconfig.as_ref(), ..template }).await
    }

    /// What the templates print, before any post-renderer and without the cluster.
    pub async fn text(&self) -> Result<Vec<u8>, Error> {
        let (values, (capabilities, _)) = (self.all_values(), self.capabilities().await?);
        let template = Template { capabilities: &capabilities, crds: false, ..self.template(&values) };
        Ok(chart::parity::template(&self.storage.provider.helm, template).await?)
    }

    pub fn may_look_up(&self) -> bool {
        self.template(&self.all_values()).may_look_up()
    }

    /// What the chart gives when `lookup` finds nothing. `None` if it has no `lookup`, and empty if it cannot do without.
    pub async fn blind(&self, capabilities: &Capabilities) -> Option<chart::Rendered> {
        let values = self.all_values();
        let template = Some(Template { capabilities, ..self.template(&values) }).filter(Template::may_look_up)?;
        Some(match self.render(template).await {
            // Many charts refuse an upgrade for which they find no password.
            Err(_) if template.is_upgrade => {
                self.render(Template { is_upgrade: false, ..template }).await.unwrap_or_default()
            }
            rendered => rendered.unwrap_or_default(),
        })
    }

    async fn render(&self, template: Template<'_>) -> Result<chart::Rendered, Error> {
        Ok(chart::render(&self.storage.provider.helm, template, self.spec.inputs.text("postrender"), &[]).await?)
    }

    /// The chart from which Helm makes those objects.
    pub async fn installable(&self) -> Result<Chart, Error> {
        Ok(chart::parity::installable(&self.storage.provider.helm, self.template(&self.all_values())).await?)
    }

    pub fn all_values(&self) -> Value {
        let reused = self.current.filter(|_| self.spec.reuses_values());
        let mut values = reused.map(|it| it.values.clone()).unwrap_or_default();
        overlay(&mut values, self.values.clone());
        values
    }

    fn template<'a>(&'a self, values: &'a Value) -> Template<'a> {
        let Self { spec, chart, current, .. } = self;
        Template {
            crds: current.is_none() && !spec.inputs.flag("skipCrds"),
            is_upgrade: current.is_some(),
            ..Template::new(chart, spec.name(), spec.namespace(), values)
        }
    }
}
