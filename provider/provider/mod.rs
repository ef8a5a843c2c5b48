//! One configured provider: its settings, its cluster, and what it has learnt during the run.

mod config_diff;
mod error;
mod memory;
mod releases;
mod review;
mod stack;
mod whereabouts;

pub use config_diff::ConfigDiffer;
pub use error::{OperationError, Unreachable};
pub use releases::Releases;
use std::{
    collections::{HashMap, HashSet},
    sync::atomic::{AtomicBool, Ordering},
};
pub use whereabouts::{Met, Whereabouts};

use parking_lot::{Mutex, MutexGuard};
use tokio::sync::OnceCell;

use crate::{
    cluster::Cluster,
    environment::Environment,
    helm::Helm,
    object::{Gvk, Object, scope::Scope},
    ownership::stack_state::StackState,
    preview::{Preview, Previewer},
    register::Register,
    report::Reporter,
    settings::{Destination, PreviewChecks, Settings},
    wait::Waiter,
};

#[derive(Clone, Copy)]
struct Definition {
    scope: Scope,
    /// This run writes the CRD, so the server may not know its new form yet.
    is_changing: bool,
}

pub struct Provider {
    pub settings: Settings,
    pub environment: Environment,
    pub helm: Helm,
    pub register: Register,
    /// The engine shows what is said as the run ends.
    pub can_log_on_cancel: bool,
    /// Its URN, if the stack has it already and does not replace it.
    pub stored_urn: Option<String>,
    preview: Preview,
    pub releases: Releases,
    pub memory: memory::Memory,
    pub whereabouts: Whereabouts,
    stack_state: OnceCell<Option<StackState>>,
    connection: Result<(Cluster, Waiter), Unreachable>,
    /// By group and kind.
    definitions: Mutex<HashMap<(String, String), Definition>>,
    is_release_changing: AtomicBool,
    charts_with_hooks: Mutex<HashSet<String>>,
}

impl Provider {
    /// Makes no request. `reporter` is for what belongs to no operation.
    pub fn new(
        settings: Settings,
        environment: Environment,
        reporter: Reporter,
        engine_address: Option<String>,
    ) -> Self {
        let secrets = reporter.secrets();
        let cluster = Cluster::connect(&settings.connection, &environment, reporter).map_err(Unreachable);
        let destination = match &settings.destination {
            Destination::Cluster => cluster.as_ref().map_or("", Cluster::server).to_owned(),
            Destination::Directory(directory) => {
                std::path::absolute(directory).unwrap_or_default().display().to_string()
            }
        };
        let deploys_to = cluster.as_ref().ok().filter(|_| settings.destination == Destination::Cluster).cloned();
        let register = Register::new(destination, engine_address.as_deref(), settings.allow_data_loss, secrets.clone());
        let waiter = |cluster| Waiter::new(cluster, settings.wait, Some(register.shared_secrets.clone()));
        Self {
            helm: Helm::new(&settings, environment.clone(), deploys_to, secrets),
            releases: Releases::new(engine_address),
            whereabouts: Whereabouts::default(),
            stack_state: OnceCell::new(),
            connection: cluster.map(|cluster| (cluster.clone(), waiter(cluster))),
            register,
            settings,
            environment,
            can_log_on_cancel: false,
            stored_urn: None,
            preview: Preview::default(),
            memory: memory::Memory::default(),
            definitions: Mutex::default(),
            is_release_changing: AtomicBool::default(),
            charts_with_hooks: Mutex::default(),
        }
    }

    /// Whether no other hook of this one's chart has been seen. A chart is known only by its objects' labels.
    pub fn is_first_hook(&self, hook: &Object) -> bool {
        let chart = ["app.kubernetes.io/instance", "helm.sh/chart"].map(|key| hook.label(key).unwrap_or_default());
        self.charts_with_hooks.lock().insert(chart.join("/"))
    }

    pub fn cluster(&self) -> Result<&Cluster, Unreachable> {
        self.connection.as_ref().map(|(cluster, _)| cluster).map_err(Clone::clone)
    }

    /// The cluster that objects go to. With `renderYamlToDirectory` there is none, though one may be read.
    pub fn destination_cluster(&self) -> Result<Option<&Cluster>, Unreachable> {
        (self.settings.destination == Destination::Cluster).then(|| self.cluster()).transpose()
    }

    /// `None` if the checks are off, or there is no cluster to check against.
    pub fn previewer(&self) -> Option<Previewer<'_>> {
        let mode = Some(self.settings.preview_checks).filter(|it| *it != PreviewChecks::Off)?;
        let (cluster, register) = (self.destination_cluster().ok()??, &self.register);
        Some(Previewer {
            preview: &self.preview,
            cluster,
            register,
            stack: self,
            mode,
            can_log_on_cancel: self.can_log_on_cancel,
        })
    }

    pub fn waiter(&self) -> Result<&Waiter, Unreachable> {
        self.connection.as_ref().map(|(_, waiter)| waiter).map_err(Clone::clone)
    }

    /// `None` only with neither a kubeconfig nor a `namespace` setting.
    pub fn default_namespace(&self) -> Option<&str> {
        self.settings.connection.namespace.as_deref().or(self.cluster().ok().map(Cluster::default_namespace))
    }

    /// For a release or a component, which needs one even then.
    pub fn namespace_or_default(&self) -> &str {
        self.default_namespace().unwrap_or("default")
    }

    /// Learns a kind's scope before the cluster has its CRD. Other objects are ignored.
    pub fn remember_crd(&self, crd: &Object) {
        self.define(crd, false);
    }

    /// Notes that a CRD is being written, or would be if this were no preview. Other objects are ignored.
    pub fn remember_crd_change(&self, crd: &Object) {
        self.define(crd, true);
    }

    pub fn remember_release_change(&self) {
        self.is_release_changing.store(true, Ordering::Relaxed);
    }

    /// Whether this run may give a kind new fields. A chart can hold any CRD, or the operator that writes it.
    pub fn may_change_crd(&self, gvk: &Gvk) -> bool {
        self.is_crd_changing(gvk) || self.is_release_changing.load(Ordering::Relaxed)
    }

    pub fn is_crd_changing(&self, gvk: &Gvk) -> bool {
        self.definition(gvk).is_some_and(|definition| definition.is_changing)
    }

    /// From the built-in table, the CRDs seen in this run, or discovery, in that order.
    pub async fn scope(&self, gvk: &Gvk) -> Option<Scope> {
        if let Some(scope) = Scope::built_in(gvk).or_else(|| self.definition(gvk).map(|it| it.scope)) {
            return Some(scope);
        }
        let resource = self.cluster().ok()?.resolve(gvk).await.ok()?;
        Some(if resource.namespaced { Scope::Namespaced } else { Scope::Cluster })
    }

    fn define(&self, crd: &Object, is_changing: bool) {
        if let Some((group, kind, scope)) = Scope::declared_by(crd).filter(|_| crd.gvk().is_crd()) {
            let mut definitions = self.definitions();
            let known =
                definitions.entry((group.to_owned(), kind.to_owned())).or_insert(Definition { scope, is_changing });
            *known = Definition { scope, is_changing: is_changing || known.is_changing };
        }
    }

    fn definition(&self, gvk: &Gvk) -> Option<Definition> {
        self.definitions().get(&(gvk.group.clone(), gvk.kind.clone())).copied()
    }

    fn definitions(&self) -> MutexGuard<'_, HashMap<(String, String), Definition>> {
        self.definitions.lock()
    }
}
