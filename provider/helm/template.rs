//! Renders a chart without installing it.

use base64::{Engine, prelude::BASE64_STANDARD};
use secrecy::SecretString;
use serde_json::{Value, json};

use super::{Chart, Helm, api_versions, check_release_name, kubeconfig_file};
use crate::{
    object::{json, yaml},
    process::{Error, Run, Scratch},
};

/// The subcommand by which this executable is a post-renderer, and the name of the one object that it prints.
pub const INTERCEPT: &str = "intercept";
const INTERCEPTED: &str = "pulumi-intercepted-manifest";

/// The object in which rendered templates, with their secrets, pass through Helm unread.
pub fn wrapped(rendered: &[u8]) -> Value {
    let data = json!({"rendered": BASE64_STANDARD.encode(rendered)});
    json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": INTERCEPTED}, "data": data})
}

/// What the templates see as `.Capabilities`. What is empty takes Helm's default.
#[derive(Clone, Default)]
pub struct Capabilities {
    pub kube_version: String,
    /// Such as `31+`, if the version is a cluster's.
    pub reported_minor: Option<String>,
    pub api_versions: Vec<String>,
}

#[derive(Clone, Copy)]
pub struct Template<'a> {
    pub chart: &'a Chart,
    pub name: &'a str,
    pub namespace: &'a str,
    pub values: &'a Value,
    pub capabilities: &'a Capabilities,
    /// The cluster that `lookup` reads. Without one it finds nothing.
    pub kubeconfig: Option<&'a SecretString>,
    pub crds: bool,
    pub tests: bool,
    pub is_upgrade: bool,
    /// Values that the chart's schema rejects are an error.
    pub checks_schema: bool,
}

impl<'a> Template<'a> {
    /// Offline, with the `crds` directories and without test hooks.
    pub fn new(chart: &'a Chart, name: &'a str, namespace: &'a str, values: &'a Value) -> Self {
        static DEFAULTS: Capabilities =
            Capabilities { kube_version: String::new(), reported_minor: None, api_versions: Vec::new() };
        Self {
            chart,
            name,
            namespace,
            values,
            capabilities: &DEFAULTS,
            kubeconfig: None,
            crds: true,
            tests: false,
            is_upgrade: false,
            checks_schema: true,
        }
    }

    /// Whether Helm is given the cluster.
    pub fn is_live(&self) -> bool {
        self.kubeconfig.is_some() && self.may_look_up()
    }

    /// Values can hold templates too, for the `tpl` function.
    pub fn may_look_up(&self) -> bool {
        self.chart.contents.may_look_up || super::actions::may_call(&self.values.to_string(), "lookup")
    }
}

impl Helm {
    /// The YAML of the `crds` directories, the templates in Helm's order, and then the hooks.
    pub async fn template(&self, template: Template<'_>) -> Result<Vec<u8>, Error> {
        check_release_name(template.name)?;
        let Some(kubeconfig) = template.kubeconfig.filter(|_| template.may_look_up()) else {
            return self.template_command(template).await?.output().await;
        };
        let scratch = Scratch::new()?;
        let kubeconfig = kubeconfig_file(&scratch, kubeconfig)?;
        let live = || async {
            let run = self.template_command(template).await?.flag("--dry-run=server", true);
            Ok::<_, Error>(run.flag("--disable-openapi-validation", true).option("--kubeconfig", &kubeconfig))
        };
        if self.is_version_3().await? {
            return live().await?.output().await;
        }
        match live().await?.flag("--take-ownership", true).output().await {
            Err(refusal @ Error::Failed(_)) => self.intercept(live().await?, &scratch, refusal).await,
            rendered => rendered,
        }
    }

    /// With a cluster, Helm 4 refuses objects whose CRD is not installed yet. A post-renderer sees them before that.
    async fn intercept(&self, run: Run, scratch: &Scratch, refusal: Error) -> Result<Vec<u8>, Error> {
        const ORIGIN: &str = "postrenderer.helm.sh/postrender-filename";
        let Ok(own) = std::env::current_exe() else { return Err(refusal) };
        let run = self.post_rendered(run, scratch, &own.to_string_lossy(), &[INTERCEPT]).await?;
        let Ok(printed) = run.output().await else { return Err(refusal) };
        let read = |text: &[u8]| yaml::read(text).map_err(|source| Error::Output { program: "helm", source });
        let (wrappers, mut objects): (Vec<_>, Vec<_>) =
            read(&printed)?.into_iter().partition(|it| it["metadata"]["name"] == INTERCEPTED);
        let unwrapped = wrappers.iter().map(|it| BASE64_STANDARD.decode(json::text(&it["data"]["rendered"])).ok());
        for templates in unwrapped.collect::<Option<Vec<_>>>().filter(|it| !it.is_empty()).ok_or(refusal)? {
            objects.extend(read(&templates)?);
        }
        let mut text = String::new();
        for mut object in objects {
            let Some(metadata) = object.get_mut("metadata").and_then(Value::as_object_mut) else { continue };
            let annotations = metadata.get_mut("annotations").and_then(Value::as_object_mut);
            if annotations.is_some_and(|annotations| annotations.remove(ORIGIN).is_some() && annotations.is_empty()) {
                metadata.remove("annotations");
            }
            text += &format!("---\n{}", yaml::write(&object));
        }
        Ok(text.into_bytes())
    }

    async fn template_command(&self, template: Template<'_>) -> Result<Run, Error> {
        let can_skip_schema = *self.version().await? >= semver::Version::new(3, 16, 0);
        let run = (self.command(&["template", "--values=-"]).await?)
            .option("--namespace", template.namespace)
            .option("--kube-version", &template.capabilities.kube_version)
            .flag("--include-crds", template.crds)
            .flag("--skip-tests", !template.tests)
            .flag("--is-upgrade", template.is_upgrade)
            .flag("--skip-schema-validation", !template.checks_schema && can_skip_schema)
            .operand(template.name)
            .operand(&template.chart.path)
            .input(yaml::write(template.values));
        api_versions::add(run, template)
    }

    /// Fails with the list of what `helm lint` takes for errors.
    pub async fn lint(&self, chart: &Chart, namespace: &str, values: &Value) -> Result<(), Error> {
        let run = self.command(&["lint", "--quiet", "--values=-"]).await?.option("--namespace", namespace);
        run.operand(&chart.path).input(yaml::write(values)).explained_on_stdout().output().await.map(drop)
    }
}
