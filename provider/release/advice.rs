//! The Helm command that a user has to run, aimed at the provider's cluster and not at the shell's.

use super::history::storage::Storage;
use crate::report::shell_word;

pub fn command(storage: &Storage<'_>, verb: &str, revision: Option<u64>) -> String {
    let (provider, Storage { namespace, name, .. }) = (storage.provider, storage);
    let (connection, mut words) = (&provider.settings.connection, Vec::new());
    words.extend(provider.settings.helm.driver.as_ref().map(|driver| format!("HELM_DRIVER={}", shell_word(driver))));
    words.push(format!("helm {verb} {name}"));
    words.extend(revision.map(|revision| revision.to_string()));
    words.push(format!("--namespace {}", shell_word(namespace)));
    words.extend(connection.context.as_ref().map(|name| format!("--kube-context {}", shell_word(name))));

    let server = provider.cluster().map_or("", |cluster| cluster.server());
    words.extend(connection.cluster.as_ref().map(|_| format!("--kube-apiserver {}", shell_word(server))));
    // The SDKs copy the variable into the setting by themselves.
    words.extend(
        match connection.kubeconfig.as_deref().filter(|it| Some(*it) != provider.environment.get("KUBECONFIG")) {
            Some(path) if std::path::Path::new(path).is_file() => Some(format!("--kubeconfig {}", shell_word(path))),
            Some(_) => Some(format!("--kubeconfig '<a file with the kubeconfig for {server}>'")),
            None => None,
        },
    );
    words.join(" ")
}
