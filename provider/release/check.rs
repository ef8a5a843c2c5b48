//! Spells out a Release's inputs, and pins the chart's version.

use serde_json::Value;
use sha2::{Digest, Sha256};

use super::{
    Error,
    deploy::crds::Crds,
    history::{recovery, storage::Storage},
    next::Next,
    spec::{self, CHECKSUM, CHECKSUM_PREFIX, Spec},
    until_cancelled,
};
use crate::{
    call::Call,
    helm::{
        Chart, Template,
        chart::{self, crds, parity, values},
        check_release_name, exact,
    },
    lifecycle::{CheckFailure, CheckRequest, Checked, Failure},
    object::{list, yaml},
    process,
    property::{Properties, value},
    provider::Provider,
    unknown_inputs,
};

pub async fn check(provider: &Provider, call: &Call, request: CheckRequest) -> Result<Checked, Failure> {
    until_cancelled(call, async {
        let given = Spec::new(&request.news)?;
        for unknown in unknown_inputs::of_release(super::TYPE, &request.news) {
            call.reporter.warn(unknown.to_string());
        }
        let mut inputs = spell_out(provider, call, &request);
        // Even the preview of a new release asks the cluster, once Helm has read the chart.
        if let Some(previewer) = provider.previewer().filter(|_| request.olds.is_empty()) {
            previewer.cluster.warm_up();
        }
        if let Some((namespace, name)) = request.olds.text("namespace").zip(request.olds.text("name")) {
            provider.releases.edit(&call.urn, |note| note.stored = Some((namespace.to_owned(), name.to_owned())));
        } else if given.name().is_empty()
            && !given.inputs.any_unknown(&["name", "namespace"])
            && let Some(name) =
                recovery::abandoned_name(provider, call, inputs.text("namespace").unwrap_or_default()).await
        {
            inputs.0.insert("name".into(), name.into());
        }
        let values = values::merge(&given.inputs, &provider.environment, &call.reporter).await?;
        call.reporter.hide(&values.redactor());
        inputs.0.insert("values".into(), values.wrapped());
        super::dropped_nulls::keep_dropping(provider, call, (&request.olds, &request.news), &mut inputs).await?;

        let failure = resolve(provider, &mut inputs, &request.olds).await?;
        let is_due = !request.olds.is_empty()
            && failure.is_none()
            && has_due_crds(provider, call, &Spec::new(&inputs)?, &request.olds).await;
        provider.releases.edit(&call.urn, |note| note.has_due_crds = is_due);
        let masked = |(property, reason): (&str, String)| CheckFailure { property: property.to_owned(), reason };
        Ok(Checked { inputs, failures: failure.map(masked).into_iter().collect() })
    })
    .await
}

fn spell_out(provider: &Provider, call: &Call, request: &CheckRequest) -> Properties {
    let news = &request.news;
    let mut checked = spec::blank();
    let automatic_name = || {
        let suffix = request.random_seed.first_chunk().map_or_else(rand::random, |bytes| u32::from_be_bytes(*bytes));
        format!("{}-{suffix:08x}", call.urn.name()).into()
    };
    checked.insert("name".into(), request.olds.0.get("name").cloned().unwrap_or_else(automatic_name));
    checked.insert("namespace".into(), provider.namespace_or_default().into());
    if news.get("skipAwait") != Some(&Value::Bool(true)) {
        checked.insert("timeout".into(), spec::DEFAULT_TIMEOUT_SECONDS.into());
    }
    for (key, given) in &news.0 {
        let is_known = checked.contains_key(key) || spec::OPTIONAL.contains(&key.as_str());
        if is_known && news.get(key).is_some_and(|plain| plain != "") {
            checked.insert(key.clone(), given.clone());
        }
    }
    if let Some(options) = checked.get_mut("repositoryOpts").filter(|options| value::unwrapped(options).is_object()) {
        let given = value::unwrapped(options);
        let field = |key| (key, Some(given[key].clone()).filter(|text| !text.is_null()).unwrap_or("".into()));
        let full = Value::from_iter(spec::REPOSITORY_TEXTS.map(field));
        *options = if value::is_secret(options) { value::secret(full) } else { full };
    }
    Properties(checked)
}

/// Adds what only the chart can tell. Returns the input at fault and the reason, if there is one.
async fn resolve(
    provider: &Provider,
    inputs: &mut Properties,
    olds: &Properties,
) -> Result<Option<(&'static str, String)>, Error> {
    let spec = Spec::new(inputs)?;
    if let (false, Err(error)) = (spec.inputs.any_unknown(&["name"]), check_release_name(spec.name())) {
        return Ok(Some(("name", error.to_string())));
    }
    if spec.inputs.any_unknown(&spec::CHART_KEYS) {
        if exact(spec.inputs.text("version")).is_none() {
            inputs.0.insert("version".into(), value::unknown());
        }
        return Ok(None);
    }
    let chart = match spec.chart(provider).await {
        Ok(chart) => chart,
        Err(error @ Error::Helm(process::Error::Needs(_))) => return Err(error),
        Err(error) => {
            return Ok(Some(("chart", format!("{error}; check the chart name and repository configuration."))));
        }
    };
    inputs.0.insert("version".into(), chart.contents.version.as_str().into());
    let script = script_digest(spec.inputs.text("postrender")).map(|digest| format!("+{digest}")).unwrap_or_default();
    inputs.0.insert(CHECKSUM.into(), format!("{CHECKSUM_PREFIX}{}{script}", chart.contents.digest).into());
    // An unchanged release has passed this before, and its CRDs are in the cluster.
    if inputs == olds {
        return Ok(None);
    }
    if needs_rehearsal(&chart, &spec.values())? {
        return Ok(rehearse(provider, &spec, &chart).await.map(|reason| ("values", reason)));
    }
    crds::shipped(&chart, &spec.values()).iter().flatten().for_each(|crd| provider.remember_crd(crd));
    Ok(None)
}

/// Only for a script that is named by its path. A compiled program, or one on `PATH`, differs between machines.
fn script_digest(program: &str) -> Option<String> {
    let text = std::fs::read_to_string(program).ok().filter(|_| program.contains(std::path::is_separator))?;
    Some(hex::encode(Sha256::digest(text.replace("\r\n", "\n"))))
}

/// Whether `upgradeHelmCrds` gives an update something to do. `olds` are the checked inputs in the stack.
async fn has_due_crds(provider: &Provider, call: &Call, spec: &Spec, olds: &Properties) -> bool {
    let review = async {
        let (storage, chart) =
            (Storage::new(provider, call, spec.namespace(), spec.name())?, spec.chart(provider).await?);
        if !crds::has_directory(&chart)? {
            return Ok(false);
        }
        let next = Next::new(&storage, spec, storage.history().await?, olds, chart).await?;
        Ok::<_, Error>(Crds::review(&next).await?.is_due())
    };
    provider.settings.helm.upgrade_crds && spec.inputs.unknown_keys().next().is_none() && review.await.unwrap_or(false)
}

/// A run of Helm is most of what a small release costs.
fn needs_rehearsal(chart: &Chart, values: &Value) -> Result<bool, chart::Error> {
    let has_schema = chart.files()?.iter().any(|file| file.path_in_its_chart() == "values.schema.json");
    Ok(has_schema || crds::may_be_templated(chart, values)?)
}

/// Renders the chart offline, to learn its CRDs and what its schema has against the values.
async fn rehearse(provider: &Provider, spec: &Spec, chart: &Chart) -> Option<String> {
    let name = if spec.inputs.any_unknown(&["name"]) { "release" } else { spec.name() };
    let values = spec.values();
    let checks_schema = !spec.inputs.any_unknown(&["values"]) && !spec.reuses_values();
    match parity::template(
        &provider.helm,
        Template { checks_schema, ..Template::new(chart, name, spec.namespace(), &values) },
    )
    .await
    {
        Ok(text) => {
            let objects = list::objects(yaml::read(&text).unwrap_or_default());
            objects.iter().filter(|object| object.gvk().is_crd()).for_each(|crd| provider.remember_crd(crd));
            None
        }
        // Any other failure may be for want of the cluster.
        Err(error) => (checks_schema && error.is_schema_violation()).then(|| error.to_string()),
    }
}
