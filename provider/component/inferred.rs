//! The secrets of a chart's objects that no mark of the program tells.

use serde_json::Value;

use crate::{
    helm::{
        Helm, Template,
        chart::{self, Rendered, random::may_be_random, render},
    },
    manifest::Manifest,
    object::Object,
    property::Secrets,
    report::Reporter,
    secrets::{
        Redactor, fields,
        lookup::{Fields, Lookups, Sources},
    },
};

/// For a `v3` Chart, whose SDK class passes no marks in and takes none out. The Check of each child sets them.
pub(super) fn note_credentials(reporter: &Reporter, values: &Value, objects: &[Value]) {
    let (credentials, run, mut named) = (Redactor::default(), reporter.secrets(), Vec::new());
    fields::each_value(values, &mut |name, text| {
        if fields::holds_credential(name, text) {
            credentials.add_credentials_of(name, text);
            named.push(text.to_owned());
        }
    });
    if named.is_empty() {
        return;
    }
    objects.iter().filter_map(|it| it["metadata"]["name"].as_str()).for_each(|name| credentials.add_name(name));
    for object in objects {
        fields::each(object, &mut |name, text| {
            // A value too short to be searched for is known by the name that it has here.
            let is_named = || named.iter().any(|it| text.contains(it)) && fields::holds_credential(name, text);
            if credentials.is_copied_in(text) || is_named() {
                run.add_inferred(name, text);
            }
        });
    }
}

/// What tells the fields that a `v4` Chart has from a Secret. `None` if it reads none.
pub(super) async fn lookups(
    helm: &Helm,
    template: Template<'_>,
    (post_renderer, arguments): (&str, &[&str]),
    rendered: &Rendered,
) -> Result<Option<Lookups>, chart::Error> {
    if template.kubeconfig.is_none() || !template.may_look_up() {
        return Ok(None);
    }
    let mut sources = Sources::default();
    template.chart.contents_of_files()?.iter().for_each(|file| sources.add(&String::from_utf8_lossy(file)));
    sources.add_values(template.values);
    if !sources.may_read_secrets() {
        return Ok(None);
    }
    let names = [template.name, template.namespace, "Helm", &template.capabilities.kube_version];
    names.into_iter().for_each(|name| sources.add(name));

    // Many charts fail if they find nothing.
    let blind = render(helm, Template { kubeconfig: None, ..template }, post_renderer, arguments).await;
    let own = Redactor::default();
    for secret in objects(rendered).filter(|it| it.gvk().is("", "Secret")) {
        ["data", "stringData"].iter().for_each(|key| own.add_all("", &secret.value()[key]));
    }
    let mut lookups = Lookups { sources, blind: Fields::of(objects(&blind.unwrap_or_default())), again: None, own };
    let is_suspect = |object| marks(&lookups, object) != Secrets::None;
    if objects(rendered).any(is_suspect) && may_be_random(template.chart, template.values)? {
        lookups.again = Some(Fields::of(objects(&render(helm, template, post_renderer, arguments).await?)));
    }
    Ok(Some(lookups))
}

pub(super) fn mark(lookups: &Lookups, manifest: &mut Manifest, run: &Redactor) {
    let mut marked = manifest.object.value().clone();
    manifest.secrets.apply_exactly(&mut marked);
    lookups.mark(&mut marked, run);
    manifest.secrets = Secrets::of(&marked);
}

fn marks(lookups: &Lookups, object: &Object) -> Secrets {
    let mut marked = object.value().clone();
    lookups.mark(&mut marked, &Redactor::default());
    Secrets::of(&marked)
}

fn objects(rendered: &Rendered) -> impl Iterator<Item = &Object> {
    rendered.objects.iter().chain(&rendered.hooks).map(|it| &it.object)
}
