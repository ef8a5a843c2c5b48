//! A provider's configuration as the stack has it.
//!
//! Pulumi 3.125 starts a provider that has only deletes, and may end before it has sent the configuration.

use std::path::Path;

use serde_json::Value;

use crate::{
    object::json::{self, items},
    process::pulumi,
    property::exported::revealed,
    review::steps::Share,
    secrets::Redactor,
};

/// `arguments` are those for the preview, and `directory` is in the project. Secrets are decrypted only if it has any.
pub async fn inputs(share: &Share, arguments: &[String], directory: &Path) -> Option<Value> {
    for shows_secrets in [false, true] {
        let run = pulumi::export(stack_in(arguments), shows_secrets, &Redactor::default()).within(directory);
        let export: Value = json::parse(&run.output().await.ok()?).ok()?;
        let mut resources = items(&export["deployment"]["resources"]).iter();
        let provider = resources.find(|it| it["urn"] == *share.urn && it["id"] == *share.id)?;
        if let Some(inputs) = revealed(&provider["inputs"]) {
            return Some(inputs);
        }
    }
    None
}

/// Empty for the selected one.
fn stack_in(arguments: &[String]) -> &str {
    let named = arguments.iter().enumerate().rev().find_map(|(at, it)| match it.as_str() {
        "--stack" | "-s" => arguments.get(at + 1).map(String::as_str),
        other => ["--stack=", "-s=", "-s"].iter().find_map(|flag| other.strip_prefix(flag)),
    });
    named.unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_stack_is_found_in_any_spelling() {
        for line in ["--stack org/prod", "-d --stack=org/prod", "-s dev -s org/prod --show-config", "-sorg/prod"] {
            assert_eq!(stack_in(&Vec::from_iter(line.split(' ').map(str::to_owned))), "org/prod", "{line}");
        }
        assert_eq!(stack_in(&["--show-config".to_owned()]), "");
    }
}
