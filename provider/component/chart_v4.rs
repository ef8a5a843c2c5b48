//! The objects of a `helm.sh/v4` Chart.

use sha2::{Digest, Sha256};

use super::{Error, Gathered, Monitor, due_hooks, hooks, inferred};
use crate::{
    arguments::{Arguments, Type},
    call::Call,
    helm::{
        Capabilities, Template,
        chart::{Rendered, discover, locate, parity, render, unknown, values},
    },
    manifest::Manifest,
    object::annotation::RESOURCE_POLICY,
    property::value,
    provider::Provider,
    report::Reporter,
    revision::hook::{self, Action},
};

pub(super) async fn gather(
    provider: &Provider,
    call: &Call,
    inputs: &Arguments,
    namespace: &str,
    monitor: &impl Monitor,
) -> Result<Gathered, Error> {
    inputs.expect(Type::Map, &["repositoryOpts", "postRenderer"])?;
    inputs.expect(Type::Text, &["chart", "name", "version", "kubeVersion", "postRenderer.command"])?;
    inputs.expect(Type::Flag, &["devel", "verify", "plainHttp", "dependencyUpdate", "skipCrds", "includeHooks"])?;
    inputs.expect(Type::Flag, &["skipSchemaValidation"])?;
    inputs.expect(Type::List, &["postRenderer.args"])?;
    if inputs.unknown_keys().any(|key| key != "values") || value::is_unknown(inputs.value("values")) {
        return Ok(Gathered::default());
    }

    let chart = locate::chart(&provider.helm, inputs).await.map_err(Error::of("unable to load the chart"))?;
    chart.require_current_dependencies()?;
    if chart.contents.deprecated {
        call.reporter.warn(format!("Using a deprecated Helm chart ({})", chart.contents.name));
    }
    let values = values::merge(inputs, &provider.environment, &call.reporter).await;
    let values = values.map_err(Error::of("unable to process the chart values"))?;
    let secrets = values.redactor();
    call.reporter.hide(&secrets);

    let is_live = provider.destination_cluster()?.is_some();
    let mut capabilities = Capabilities { kube_version: inputs.text("kubeVersion").to_owned(), ..Default::default() };
    let mut kubeconfig = None;
    if let Ok(cluster) = provider.cluster() {
        match discover(cluster, &chart, &mut capabilities).await {
            Ok(down) => {
                for api in down {
                    call.reporter.warn(format!("The API {api} is not available. The chart is rendered as if it were. See: kubectl get apiservices"));
                }
                kubeconfig = Some(cluster.kubeconfig().await?);
            }
            Err(error) if is_live => return Err(error.into()),
            Err(_) => {}
        }
    }
    let template = Template {
        capabilities: &capabilities,
        kubeconfig: kubeconfig.as_ref(),
        crds: !inputs.flag("skipCrds"),
        checks_schema: !inputs.flag("skipSchemaValidation"),
        ..Template::new(&chart, inputs.given("name").unwrap_or(call.urn.name()), namespace, &values.plain)
    };

    parity::warn(&provider.helm, &call.reporter, template).await?;

    let (post_renderer, arguments) = (inputs.text("postRenderer.command"), inputs.texts("postRenderer.args")?);
    let is_complete = !value::contains_unknown(&values.plain);
    let post = (post_renderer, &arguments[..]);
    let (mut rendered, lookups) = if is_complete {
        let rendered = render(&provider.helm, template, post_renderer, &arguments).await?;
        let lookups = Box::pin(inferred::lookups(&provider.helm, template, post, &rendered)).await?;
        (rendered, lookups)
    } else {
        let [first, second] = unknown::stand_ins(&values.plain);
        let stood_in = Template { values: &first, checks_schema: false, ..template };
        let with = |values| render(&provider.helm, Template { values, ..stood_in }, post_renderer, &arguments);
        // The chart may well reject a stand-in where it would accept the real value.
        let Ok((first, second)) = tokio::try_join!(with(&first), with(&second)) else { return Ok(Gathered::default()) };
        let lookups = Box::pin(inferred::lookups(&provider.helm, stood_in, post, &first)).await?;
        let objects = unknown::common(first.objects, second.objects);
        (Rendered { objects, hooks: unknown::common(first.hooks, second.hooks) }, lookups)
    };

    let quiet = Reporter::silent();
    let reporter = if provider.settings.helm.suppress_hook_warnings { &quiet } else { &call.reporter };
    if inputs.flag("includeHooks") && is_live {
        let digest = Sha256::new_with_prefix(&chart.contents.digest).chain_update(values.plain.to_string()).finalize();
        let digest = is_complete.then(|| hex::encode(digest));
        if let Some(digest) = digest.as_ref().filter(|_| chart.contents.may_ask_operation)
            && due_hooks::is_upgraded(monitor, digest).await?
        {
            // Only its hooks are taken, since the objects would change for no reason of the program's.
            let as_upgrade = render(&provider.helm, Template { is_upgrade: true, ..template }, "", &[]).await?;
            let is_upgrade_hook =
                |it: &Manifest| Action::Upgrade.events().iter().any(|event| hook::runs_on(&it.object, event));
            let due: Vec<_> = as_upgrade.hooks.into_iter().filter(is_upgrade_hook).collect();
            rendered.hooks.retain(|it| !due.iter().any(|other| hooks::label(other) == hooks::label(it)));
            rendered.hooks.extend(due);
        }
        due_hooks::select((provider.cluster()?, monitor), reporter, &mut rendered, namespace, digest).await?;
    }
    let Rendered { objects: mut manifests, hooks } = rendered;
    match (inputs.flag("includeHooks"), is_live) {
        (true, true) => manifests.extend(hooks::as_children(hooks, reporter)),
        (true, false) => manifests.extend(hooks),
        (false, _) => hooks::warn_of_skipping(&hooks, reporter),
    }
    if !secrets.is_empty() {
        chart.contents.add_defaults_to(&secrets);
        secrets.add_public(&values.public());
        manifests.iter().for_each(|manifest| secrets.add_name(manifest.object.name()));
    }
    for manifest in &mut manifests {
        manifest.mark(&secrets);
        lookups.iter().for_each(|lookups| inferred::mark(lookups, manifest, &call.reporter.secrets()));
        match manifest.object.annotation(RESOURCE_POLICY).map(|policy| policy.trim().to_lowercase()).as_deref() {
            Some("keep") => manifest.retain_on_delete = true,
            Some(other) => call.reporter.warn(format!("Unsupported Helm resource policy {other:?}")),
            None => {}
        }
    }
    Ok(Gathered { manifests, is_complete })
}
