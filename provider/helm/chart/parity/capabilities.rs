//! The versions in `.Capabilities`. No flag sets them as the Go provider does, so they are written into the templates.

use std::ops::Range;

use semver::Version;

use super::Embedded;
use crate::{
    helm::{Capabilities, File, Template, actions},
    process,
};

const KUBE: &str = ".Capabilities.KubeVersion";

/// The fields of `KubeVersion` that this Helm would get wrong, with what is right. The empty one is the whole, printed.
/// `is_live` says that Helm talks to the cluster.
fn kube_fields(
    capabilities: &Capabilities,
    is_live: bool,
    helm: &Version,
    embedded: Embedded,
) -> Vec<(&'static str, String)> {
    let given = capabilities.kube_version.trim_start_matches('v');
    let (numbers, suffix) = given.split_at(given.find(['-', '+']).unwrap_or(given.len()));
    let missing_numbers = ".0".repeat(2usize.saturating_sub(numbers.matches('.').count()));
    let version = match (&capabilities.reported_minor, embedded) {
        (Some(_), _) => format!("v{given}"),
        (None, Embedded::Helm318) => format!("v{numbers}{missing_numbers}{suffix}"),
        (None, Embedded::Helm320) => format!("v{numbers}"),
    };
    if is_overruled(capabilities, is_live, helm) {
        let whole = ["", ".String", ".Version", ".GitVersion"].map(|field| (field, version.clone()));
        return whole
            .into_iter()
            .chain([".Major", ".Minor"].into_iter().zip(numbers.split('.').map(str::to_owned)))
            .collect();
    }
    let wrong: &[_] = match (helm.major, helm.minor) {
        _ if given.is_empty() || suffix.is_empty() && missing_numbers.is_empty() => &[],
        _ if capabilities.reported_minor.is_none() => &["", ".String", ".Version", ".GitVersion"],
        (3, ..19) => &[],
        (3, _) | (4, 0) => &["", ".String", ".Version", ".GitVersion"],
        _ => &["", ".String"],
    };
    let minor = capabilities.reported_minor.clone().filter(|minor| numbers.split('.').nth(1) != Some(minor));
    wrong.iter().map(|field| (*field, version.clone())).chain(minor.map(|minor| (".Minor", minor))).collect()
}

/// With a cluster at hand, Helm 4 takes its version in place of the one that it is given.
fn is_overruled(capabilities: &Capabilities, is_live: bool, helm: &Version) -> bool {
    is_live && helm.major > 3 && !capabilities.kube_version.is_empty() && capabilities.reported_minor.is_none()
}

pub fn write_in(files: &mut [File], capabilities: &Capabilities, is_live: bool, helm: &Version, embedded: Embedded) {
    let own_version = if embedded == Embedded::Helm318 { "v3.18" } else { "v3.20" };
    let kube = kube_fields(capabilities, is_live, helm, embedded)
        .into_iter()
        .map(|(field, it)| (format!("{KUBE}{field}"), it));
    let fields: Vec<_> = kube.chain([(".Capabilities.HelmVersion.Version".into(), own_version.into())]).collect();
    for file in files.iter_mut().filter(|file| is_template(file)) {
        let Some(text) = str::from_utf8(&file.content).ok().filter(|text| text.contains(".Capabilities.")) else {
            continue;
        };
        let mut edited = text.to_owned();
        for name in actions::names(text).into_iter().rev() {
            if let Some((_, value)) = fields.iter().find(|(field, _)| is_plain_use(text, &name, field)) {
                edited.replace_range(name, &serde_json::json!(value).to_string());
            }
        }
        file.content = edited.into_bytes();
    }
}

/// A warning, if the chart may reach a wrong field in a way that `write_in` cannot follow.
pub fn caveat(
    template: Template<'_>,
    helm: &Version,
    files: impl FnOnce() -> Result<Vec<File>, process::Error>,
) -> Result<Option<String>, process::Error> {
    let fields = kube_fields(template.capabilities, template.is_live(), helm, Embedded::Helm318);
    if fields.is_empty() {
        return Ok(None);
    }
    let values = File { path: "the values".into(), content: template.values.to_string().into_bytes() };
    let is_missed = |file: &File| {
        let text = str::from_utf8(&file.content).ok().filter(|text| text.contains(KUBE)).unwrap_or_default();
        actions::names(text).iter().any(|name| {
            let is_tested = text[..name.start].trim_end().ends_with("if");
            let mut used = fields.iter().map(|(field, _)| format!("{KUBE}{field}")).chain([KUBE.to_owned()]);
            used.find(|field| text[name.clone()].ends_with(field) && !(is_tested && field == KUBE))
                .is_some_and(|field| !is_template(file) || !is_plain_use(text, name, &field))
                && !text[name.clone()].contains(".Values.")
        })
    };
    let missed = files()?.into_iter().chain([values]).find(|file| !file.path.ends_with(".md") && is_missed(file));
    Ok(missed.map(|file| {
        let differing: Vec<_> = fields.iter().filter(|(field, _)| !field.is_empty()).map(|it| &it.0[1..]).collect();
        let fault = match is_overruled(template.capabilities, template.is_live(), helm) {
            true => "are the cluster's, and not those of `kubeVersion`",
            false => "lack what this cluster appends to the numbers",
        };
        format!(
            "The chart may render otherwise than under the Go provider: {} reads {KUBE} indirectly, and with Helm {helm} \
             its {} {fault}. Check the preview, or spell the field out in a \
             template, as in `{KUBE}.Minor`.",
            file.path,
            differing.join(", ")
        )
    }))
}

fn is_template(file: &File) -> bool {
    file.path_in_its_chart().starts_with("templates/")
}

/// Whether a string can take the name's place.
fn is_plain_use(text: &str, name: &Range<usize>, field: &str) -> bool {
    let (before, after) = (&text[..name.start], &text[name.end..]);
    let padding = [' ', '-'];
    let is_printed = before.trim_end_matches(padding).ends_with("{{")
        && (after.trim_start_matches(padding).starts_with("}}") || after.trim_start().starts_with("| quote"));
    text[name.clone()].strip_suffix(field).is_some_and(|owner| !owner.contains(".Values"))
        && !before.ends_with(')')
        && (field != KUBE || is_printed)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn written(text: &str, (version, minor): (&str, Option<&str>), helm: Version) -> String {
        let capabilities =
            Capabilities { kube_version: version.into(), reported_minor: minor.map(Into::into), ..Default::default() };
        let mut files = [File { path: "charts/db/templates/a".into(), content: text.replace('@', KUBE).into() }];
        write_in(&mut files, &capabilities, false, &helm, Embedded::Helm318);
        String::from_utf8_lossy(&files[0].content).replace(KUBE, "@")
    }

    #[test]
    fn only_what_this_helm_gets_wrong_is_written_in() {
        let (text, gke) = ("{{ f $@.Version @.Minor @.Major }} {{ @ }}", ("v1.31.2-gke.1", Some("31+")));
        let all = r#"{{ f "v1.31.2-gke.1" "31+" @.Major }} {{ "v1.31.2-gke.1" }}"#;
        assert_eq!(written(text, gke, Version::new(3, 19, 0)), all);
        assert_eq!(written(text, gke, Version::new(3, 18, 6)), r#"{{ f $@.Version "31+" @.Major }} {{ @ }}"#);
        assert_eq!(written(text, ("v1.31.2", Some("31")), Version::new(3, 19, 0)), text);
        assert_eq!(written("{{ @.Version }}", ("1.30", None), Version::new(4, 2, 0)), r#"{{ "v1.30.0" }}"#);
    }

    #[test]
    fn a_name_that_only_looks_alike_stays() {
        let text = r#"@.Minor {{ .Values@.Minor (first .)@.Minor "@.Minor" }} {{ $v := @ }}"#;
        assert_eq!(written(text, ("v1.31.2-gke.1", Some("31+")), Version::new(3, 19, 0)), text);
    }
}
