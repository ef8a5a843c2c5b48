//! The calls that set a provider up.

use super::{exit::CallError, host::Host, json::properties, lifecycle, pb};
use crate::{
    environment::Environment,
    lifecycle::Checked,
    property::{Properties, Urn},
    provider::{ConfigDiffer, Provider},
    secrets::learn_config,
    settings::Settings,
    unknown_inputs,
};

pub fn handshake(
    host: &Host,
    request: &pb::ProviderHandshakeRequest,
) -> Result<pb::ProviderHandshakeResponse, CallError> {
    if !request.engine_address.is_empty() {
        host.attach(&request.engine_address)?;
    }
    // No field promises it, but every engine that sends this one does it.
    if request.sends_old_outputs_to_check {
        host.allow_logs_on_cancel();
    }
    Ok(pb::ProviderHandshakeResponse {
        accept_secrets: true,
        accept_resources: false,
        accept_outputs: false,
        supports_autonaming_configuration: true,
    })
}

pub async fn check(
    host: &Host,
    environment: &Environment,
    request: pb::CheckRequest,
) -> Result<pb::CheckResponse, CallError> {
    let inputs = properties(request.news)?;
    learn_config(&host.secrets, &inputs);
    host.introduce(|it| it.urn = Some(request.urn.clone()));
    let is_default =
        request.urn.parse::<Urn>().is_ok_and(|urn| urn.name() == "default" || urn.name().starts_with("default_"));
    // The default provider of a project named "kubernetes" is given all of that project's configuration.
    if !(is_default && request.urn.split("::").nth(1) == Some("kubernetes")) {
        let unknown = unknown_inputs::of_provider(&inputs);
        host.reporting(&request.urn, |reporter| async move {
            unknown.iter().for_each(|it| reporter.warn(it.to_string()));
            Ok(())
        })
        .await?;
    }
    let failures = crate::settings::config::check(&inputs, is_default, environment);
    Ok(lifecycle::check_response(host, Checked { inputs, failures }))
}

pub async fn diff(
    host: &Host,
    differ: &ConfigDiffer,
    environment: &Environment,
    request: pb::DiffRequest,
) -> Result<pb::DiffResponse, CallError> {
    let (olds, news) = (properties(request.olds)?, properties(request.news)?);
    [&olds, &news].into_iter().for_each(|config| learn_config(&host.secrets, config));
    let diff = host
        .reporting(&request.urn, |reporter| async move { Ok(differ.diff(olds, news, environment, &reporter).await) });
    let diff = diff.await?;
    host.continue_as((!diff.replaces()).then_some(request.urn));
    // The engine shows a provider's changes from its own copy of the inputs, which has their secret marks.
    Ok(pb::DiffResponse { detailed_diff: [].into(), has_detailed_diff: false, ..lifecycle::diff_response(&diff) })
}

pub fn configure(
    host: &Host,
    environment: &Environment,
    request: pb::ConfigureRequest,
) -> Result<pb::ConfigureResponse, CallError> {
    let mut given = Properties::default();
    for (key, value) in request.variables {
        given.0.insert(key.rsplit(':').next().unwrap_or_default().to_owned(), value.into());
    }
    let inputs = properties(request.args)?;
    host.introduce(|it| it.inputs = inputs.clone());
    given.0.extend(inputs.0);
    set_up(host, environment, &given)?;
    Ok(pb::ConfigureResponse {
        accept_secrets: true,
        supports_preview: true,
        accept_resources: false,
        accept_outputs: false,
        supports_autonaming_configuration: true,
    })
}

pub fn set_up(host: &Host, environment: &Environment, given: &Properties) -> Result<(), CallError> {
    learn_config(&host.secrets, given);
    let settings = Settings::new(given, environment).map_err(CallError::invalid)?;
    host.configure(Provider::new(settings, environment.clone(), host.reporter(), host.engine_address()));
    Ok(())
}
