//! Which process is which provider. The engine names a provider only when it checks the program's inputs for it.

use serde_json::Value;

use super::{
    messages::{Fit, Identity},
    steps::Share,
};
use crate::property::{Properties, value};

/// How the engine prints a secret.
const MASKED: &str = "[secret]";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Server {
    /// The index of a process.
    Process(usize),
    /// It is ours, and its configuration is not known yet.
    Unconfigured,
    /// Another plugin.
    Foreign,
}

impl Identity {
    pub fn is_from_state(&self) -> bool {
        self.is_configured && self.urn.is_none()
    }
}

/// One for each share. `fit` tells how well a process that was loaded from the state fits a share.
pub fn assign(shares: &[Share], processes: &[Identity], fit: impl Fn(usize, usize) -> Fit) -> Vec<Server> {
    let named = |share: &Share, is_configured| {
        let is_it = |it: &Identity| it.urn.as_ref() == Some(&share.urn) && it.is_configured == is_configured;
        processes.iter().position(is_it).filter(|_| !share.is_replaced)
    };
    let by_name = |share| match (named(share, true), named(share, false)) {
        (Some(at), _) => Server::Process(at),
        (None, Some(_)) => Server::Unconfigured,
        (None, None) => Server::Foreign,
    };
    let mut servers: Vec<_> = shares.iter().map(by_name).collect();
    let mut pairs = Vec::new();
    for (at, share) in shares.iter().enumerate().filter(|(_, it)| it.is_kubernetes && !it.is_new) {
        let unnamed = processes.iter().enumerate().filter(|(_, it)| it.is_from_state());
        let fits = unnamed.map(|(candidate, _)| ((fit(candidate, at), share.has_changes), candidate, at));
        pairs.extend(fits.filter(|((fit, _), ..)| fit.has_inputs != Some(false)));
    }
    pairs.sort_by_key(|(rank, ..)| std::cmp::Reverse(*rank));
    for (_, candidate, at) in pairs {
        if !matches!(servers[at], Server::Process(_)) && !servers.contains(&Server::Process(candidate)) {
            servers[at] = Server::Process(candidate);
        }
    }
    servers
}

/// Whether a provider was configured with the inputs that a step shows. The engine keeps some keys to itself.
pub fn has_inputs(configured: &Properties, shown: &Value) -> bool {
    let keys = configured.0.keys().chain(shown.as_object().into_iter().flat_map(|it| it.keys()));
    keys.filter(|key| !key.starts_with("__") && !matches!(key.as_str(), "version" | "pluginDownloadURL")).all(|key| {
        let given = configured.0.get(key).cloned().map(value::plain).unwrap_or_default();
        given == shown[key] || (!given.is_null() && shown[key].to_string().contains(MASKED))
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::{Server::*, *};

    fn share(urn: &str) -> Share {
        Share { urn: urn.to_owned(), is_kubernetes: true, has_changes: true, ..Share::default() }
    }

    fn process(urn: Option<&str>, is_configured: bool) -> Identity {
        Identity { urn: urn.map(str::to_owned), is_configured }
    }

    #[test]
    fn a_name_settles_it_unless_the_provider_is_replaced() {
        let shares = [
            Share { is_new: true, ..share("a") },
            Share { is_replaced: true, ..share("a") },
            Share { is_new: true, ..share("unknown") },
            share("go"),
        ];
        let processes =
            [process(None, false), process(None, true), process(Some("a"), true), process(Some("unknown"), false)];
        assert_eq!(assign(&shares, &processes, |_, _| Fit::default()), [Process(2), Process(1), Unconfigured, Foreign]);
    }

    #[test]
    fn inputs_count_for_more_than_the_cluster_and_a_process_serves_one() {
        // The default provider has been pointed elsewhere, and the explicit one is in the cluster that it has left.
        let fit = |process, share| Fit { has_inputs: (share == 1).then_some(process == 0), has_sample: process == 0 };
        let processes = [process(None, true), process(None, true)];
        assert_eq!(assign(&[share("default"), share("b")], &processes, fit), [Process(1), Process(0)]);
        let fit = |process, share| Fit { has_inputs: Some(true), has_sample: process != share };
        assert_eq!(assign(&[share("a"), share("b")], &processes, fit), [Process(1), Process(0)]);
    }

    #[test]
    fn a_masked_input_is_any_value_but_none() {
        let configured = json!({"context": "a", "kubeconfig": value::secret("text".into()), "version": "4.1.0"});
        for (shown, expected) in [
            (json!({"context": "a", "kubeconfig": MASKED, "__internal": {}}), true),
            (json!({"context": "b", "kubeconfig": MASKED}), false),
            (json!({"context": "a"}), false),
            (json!({"context": "a", "kubeconfig": MASKED, "namespace": MASKED}), false),
        ] {
            assert_eq!(has_inputs(&Properties::from_value(configured.clone()), &shown), expected, "{shown}");
        }
    }
}
