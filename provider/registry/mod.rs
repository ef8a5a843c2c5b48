//! Asks an image's registry whether it has the image, and for which platforms.

mod logins;

use std::{error::Error, net::IpAddr, time::Duration};

use oci_client::{
    Client, Reference,
    client::{ClientConfig, ClientProtocol},
    errors::{OciDistributionError, OciErrorCode},
    manifest::OciManifest,
    secrets::RegistryAuth,
};
use serde_json::Value;
use tokio::time;

use crate::{
    forecast::images::{Found, Platform},
    object::{Object, json::text},
    transport,
};

const PATIENCE: Duration = Duration::from_secs(20);

pub async fn look_up(image: &str, pull_secrets: &[Object]) -> Found {
    let Ok(image) = image.parse::<Reference>() else { return Found::Unknown("its name cannot be read".to_owned()) };
    // The client takes the process's default. Any other use of TLS names its own.
    transport::crypto_provider().install_default().ok();
    let mut logins = logins::for_image(&image, pull_secrets);
    if logins.is_empty() {
        logins.push(RegistryAuth::Anonymous);
    }
    // As containerd does.
    let protocols = [Some(ClientProtocol::Https), is_loopback(image.registry()).then_some(ClientProtocol::Http)];
    let mut found = Found::Unknown(String::new());
    for (protocol, login) in protocols.iter().flatten().flat_map(|it| logins.iter().map(move |login| (it, login))) {
        found = match time::timeout(PATIENCE, platforms(&image, protocol, login)).await {
            Ok(Ok(platforms)) => return Found::For(platforms),
            Ok(Err(error)) if is_not_found(&error) => Found::Absent,
            _ if found == Found::Absent => found,
            Ok(Err(error)) => Found::Unknown(reason(&error)),
            Err(_) => return Found::Unknown(format!("its registry has not answered in {} s", PATIENCE.as_secs())),
        };
    }
    found
}

/// Empty if the image does not say.
async fn platforms(
    image: &Reference,
    protocol: &ClientProtocol,
    login: &RegistryAuth,
) -> Result<Vec<Platform>, OciDistributionError> {
    let client = Client::try_from(ClientConfig { protocol: protocol.clone(), ..ClientConfig::default() })?;
    let described = match client.pull_manifest(image, login).await?.0 {
        OciManifest::ImageIndex(index) => index.manifests.iter().map(|it| serde_json::json!(it.platform)).collect(),
        OciManifest::Image(manifest) => {
            let mut config = Vec::new();
            // The blob is often on another host, and the image exists whether or not that answers.
            client.pull_blob(image, &manifest.config, &mut config).await.ok();
            vec![serde_json::from_slice(&config).unwrap_or(Value::Null)]
        }
    };
    let platform = |it: &Value| {
        Some(Platform { os: it["os"].as_str()?.to_owned(), architecture: text(&it["architecture"]).to_owned() })
    };
    Ok(described.iter().map(platform).collect::<Option<_>>().unwrap_or_default())
}

/// A bare 404 may come from a proxy, and many registries answer 401 for a private image and a missing one alike.
fn is_not_found(error: &OciDistributionError) -> bool {
    let is_clear = |code: &OciErrorCode| {
        matches!(code, OciErrorCode::ManifestUnknown | OciErrorCode::NameUnknown | OciErrorCode::NotFound)
    };
    matches!(error, OciDistributionError::RegistryError { envelope, .. } if envelope.errors.iter().any(|it| is_clear(&it.code)))
}

/// Nothing that the registry has sent, since it could repeat the login.
fn reason(error: &OciDistributionError) -> String {
    match error {
        OciDistributionError::UnauthorizedError { .. } | OciDistributionError::AuthenticationFailure(_) => {
            "its registry wants another login than the Pod's pull Secrets have".to_owned()
        }
        OciDistributionError::ServerError { code, .. } => format!("its registry has answered with status {code}"),
        OciDistributionError::RegistryError { .. } => "its registry has refused to say".to_owned(),
        OciDistributionError::RequestError(error) => {
            let causes = std::iter::successors(Some(error as &dyn Error), |it| (*it).source());
            format!("its registry cannot be reached: {}", causes.last().map(ToString::to_string).unwrap_or_default())
        }
        _ => "its registry's answer cannot be read".to_owned(),
    }
}

fn is_loopback(registry: &str) -> bool {
    let host = registry.rsplit_once(':').map_or(registry, |(host, _)| host);
    host == "localhost" || host.trim_matches(['[', ']']).parse::<IpAddr>().is_ok_and(|it| it.is_loopback())
}
