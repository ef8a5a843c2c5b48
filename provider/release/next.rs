//! The next revision of a release. A preview and an update make it in the same way.

use serde_json::Value;

use super::{Error, history::storage::Storage, spec::Spec};
use crate::{
    helm::{
        Capabilities, Chart, DryRun, Options, Template,
        chart::{self, parity},
    },
    object::json::overlay,
    property::Properties,
    revision::{history::History, hook::Action, objects::defect, preview::Contents, record::Record},
};

pub struct Next<'a> {
    pub storage: &'a Storage<'a>,
    pub spec: &'a Spec,
    pub history: History,
    pub action: Action,
    pub options: Options,
    pub chart: Chart,
    /// As Helm is given them.
    pub values: Value,
}

impl<'a> Next<'a> {
    /// `state` is empty for a create.
    pub async fn new(
        storage: &'a Storage<'a>,
        spec: &'a Spec,
        history: History,
        state: &Properties,
        chart: Chart,
    ) -> Result<Self, Error> {
        chart.require_current_dependencies()?;
        let is_install = history.needs_install()
            || state.is_empty()
                && spec.inputs.flag("replace")
                && history.latest().is_some_and(|it| it.status == "failed");
        let action = if is_install { Action::Install } else { Action::Upgrade };
        // The values of a killed run are not ones that someone has set by hand.
        let kept = if history.killed().is_some() { history.deployed() } else { history.latest() };
        let may_keep = !is_install && !state.is_empty() && storage.provider.settings.helm.remove_drift != Some(true);
        let values = spec.next_values(kept.filter(|_| may_keep), state);
        let options = spec.options(storage.provider, Some(action), None);
        let mut next = Self { storage, spec, history, action, options, chart, values };
        next.chart = parity::installable(&storage.provider.helm, next.template(&next.all_values())).await?;
        Ok(next)
    }

    /// The revision that is upgraded. `None` for an install.
    pub fn current(&self) -> Option<&Record> {
        self.history.current().filter(|_| self.action == Action::Upgrade)
    }

    /// The record as it is to be stored.
    pub async fn render(&self) -> Result<Record, Error> {
        let record = self.dry_run(self.action, true).await?;
        let events = self.events();
        for document in record.objects.iter().chain(record.hooks_on(&events).flat_map(|hook| &hook.objects)) {
            if let Some(defect) = defect(document) {
                return Err(Error::Malformed { document: [document.kind(), document.name()].join(" "), defect });
            }
        }
        Ok(record)
    }

    /// What the chart gives when `lookup` finds nothing. `None` if it has no `lookup`, and empty if it cannot do without.
    pub async fn render_blind(&self) -> Option<Record> {
        self.may_look_up().then_some(())?;
        Some(match self.dry_run(self.action, false).await {
            // Many charts refuse an upgrade for which they find no password.
            Err(_) if self.action == Action::Upgrade => self.dry_run(Action::Install, false).await.unwrap_or_default(),
            rendered => rendered.unwrap_or_default(),
        })
    }

    /// The objects and the hooks, if the cluster also served these APIs. Only `helm template` can be told that.
    pub async fn render_with(&self, mut capabilities: Capabilities, apis: Vec<String>) -> Result<Contents, Error> {
        capabilities.api_versions.extend(apis);
        let (values, kubeconfig) = (self.all_values(), self.storage.cluster.kubeconfig().await?);
        let template =
            Template { capabilities: &capabilities, kubeconfig: Some(&kubeconfig), ..self.template(&values) };
        let rendered = chart::render(&self.storage.provider.helm, template, &self.options.post_renderer, &[]).await?;
        let [objects, hooks] =
            [rendered.objects, rendered.hooks].map(|all| all.into_iter().map(|it| it.object).collect());
        Ok(Contents { objects, hooks })
    }

    /// What the cluster serves, with the APIs that the chart asks about and that are down.
    pub async fn capabilities(&self) -> Result<(Capabilities, Vec<String>), Error> {
        let mut capabilities = Capabilities::default();
        let down = chart::discover(&self.storage.cluster, &self.chart, &mut capabilities).await?;
        Ok((capabilities, down))
    }

    pub fn may_look_up(&self) -> bool {
        self.template(&self.all_values()).may_look_up()
    }

    /// Whether it is an upgrade that ends as an install does. Helm cannot be made to do that.
    pub fn completes_install(&self) -> bool {
        let has_hooks = !self.spec.options(self.storage.provider, Some(Action::Install), None).no_hooks;
        self.history.needs_post_install() && has_hooks && !self.storage.is_in_database()
    }

    /// The hook events before and after the objects.
    pub fn events_of(&self, action: Action) -> [String; 2] {
        let ([before, after], [_, post_install]) = (action.events(), Action::Install.events());
        [before, if self.completes_install() { post_install } else { after }]
    }

    /// Its own, unless hooks are off.
    pub fn events(&self) -> Vec<String> {
        self.events_of(self.action).into_iter().filter(|_| !self.options.no_hooks).collect()
    }

    pub fn all_values(&self) -> Value {
        let mut values =
            self.current().filter(|_| self.options.reuse_values).map(|it| it.values.clone()).unwrap_or_default();
        overlay(&mut values, self.values.clone());
        values
    }

    async fn dry_run(&self, action: Action, looks_up: bool) -> Result<Record, Error> {
        let Self { storage, chart, values, options, .. } = self;
        let (revision, kubeconfig) = (self.history.next_revision(), &storage.cluster.kubeconfig().await?);
        let current = self.history.current().filter(|_| action == Action::Upgrade);
        let predecessor = current.map(|it| it.as_predecessor(revision - 1, options.reuse_values));
        let (name, namespace, predecessor) = (storage.name, storage.namespace, predecessor.as_ref());
        let dry_run = DryRun { chart, name, namespace, values, options, predecessor, kubeconfig, looks_up };
        let mut record = Record::new(storage.provider.helm.dry_run(dry_run).await?)?;
        let description = if action == Action::Install { "Initial install underway" } else { "Preparing upgrade" };
        record.begin(revision, &format!("pending-{}", action.verb()), description, storage.cluster.now());
        Ok(record)
    }

    fn template<'b>(&'b self, values: &'b Value) -> Template<'b> {
        let template = Template::new(&self.chart, self.storage.name, self.storage.namespace, values);
        Template { crds: false, is_upgrade: self.action == Action::Upgrade, ..template }
    }
}
