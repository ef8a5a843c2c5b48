//! The rendering behind a `helm.sh/v3` Chart, whose options have names of their own.

use std::path::{Path, PathBuf};

use super::Error;
use crate::{
    arguments::{ArgumentError, Arguments, Type},
    helm::{
        Capabilities, Remote, Repository, Template,
        chart::{disabled, discover, locate, parity},
    },
    manifest::source,
    provider::Provider,
    report::Reporter,
};

pub async fn template(provider: &Provider, reporter: &Reporter, options: &Arguments) -> Result<Vec<u8>, Error> {
    options.expect(Type::Text, &["path", "chart", "repo", "version", "namespace", "kube_version"])?;
    options.expect(Type::Map, &["values", "fetch_opts"])?;
    options.expect(Type::List, &["api_versions"])?;
    let helm = &provider.helm;
    let values = options.map("values");
    let chart = match options.given("path") {
        Some(path) => disabled::open(helm, &local(path, options.text("chart")))
            .await
            .map_err(Error::of("failed to load chart"))?,
        None => helm.pull(&remote(provider, options)?).await.map_err(Error::of("failed to pull chart"))?,
    };
    let chart = disabled::leave_out(chart, &values)?;

    let mut capabilities = Capabilities {
        kube_version: options.text("kube_version").to_owned(),
        reported_minor: None,
        api_versions: options.texts("api_versions")?.into_iter().map(str::to_owned).collect(),
    };
    if let Ok(cluster) = provider.cluster()
        && let Err(error) = discover(cluster, &chart, &mut capabilities).await
    {
        reporter.warn(format!("unable to determine cluster's API version: {error}"));
    }

    let namespace = options.given("namespace").unwrap_or("default");
    let template = Template {
        capabilities: &capabilities,
        crds: !options.flag("skip_crd_rendering"),
        tests: options.flag("include_test_hook_resources"),
        ..Template::new(&chart, options.required("release_name")?, namespace, &values)
    };
    parity::warn(&provider.helm, reporter, template).await?;
    parity::template(&provider.helm, template).await.map_err(Error::of("failed to create chart from template"))
}

/// With both, `path` is the directory that holds the chart. If it holds none of that name, it is the chart itself.
fn local(path: &str, chart: &str) -> PathBuf {
    let name = match chart.split('/').collect::<Vec<_>>()[..] {
        [_, name] | ["oci:", .., name] => name,
        _ => chart.trim_start_matches('/'),
    };
    let inner = Path::new(path).join(name);
    if !name.is_empty() && locate::is_local(&inner.to_string_lossy()) { inner } else { path.into() }
}

fn remote(provider: &Provider, options: &Arguments) -> Result<Remote, Error> {
    let (chart, alias) = (options.required("chart")?, options.text("repo"));
    if source::is_url(alias) && alias.starts_with("http") {
        let expected = "an alias; a URL belongs in `fetchOpts.repo`";
        return Err(ArgumentError::Type { input: "repo".into(), expected }.into());
    }
    let path = |key| PathBuf::from(options.text(key));
    Ok(Remote {
        chart: chart.to_owned(),
        version: options.given("version").unwrap_or(options.text("fetch_opts.version")).to_owned(),
        devel: options.flag("fetch_opts.devel"),
        repository: Repository {
            repo: options.given("fetch_opts.repo").unwrap_or(alias).to_owned(),
            username: options.text("fetch_opts.username").to_owned(),
            password: options.text("fetch_opts.password").to_owned(),
            registry_config: path("helm_registry_config"),
            ca_file: path("fetch_opts.ca_file"),
            cert_file: path("fetch_opts.cert_file"),
            key_file: path("fetch_opts.key_file"),
        },
        keyring: options
            .flag("fetch_opts.verify")
            .then(|| locate::keyring(&provider.helm, options.given("fetch_opts.keyring"))),
        plain_http: false,
    })
}
