//! Runs a program as a post-renderer. Helm 3 takes its path, and Helm 4 only the name of a plugin.

use serde_json::json;

use super::Helm;
use crate::{
    object::yaml,
    process::{Error, Run, Scratch},
};

const NAME: &str = "pulumi-post-renderer";

impl Helm {
    /// The plugin lasts as long as `scratch`.
    pub(super) async fn post_rendered(
        &self,
        run: Run,
        scratch: &Scratch,
        program: &str,
        arguments: &[&str],
    ) -> Result<Run, Error> {
        if self.is_version_3().await? {
            let run = run.option("--post-renderer", program);
            return Ok(arguments.iter().fold(run, |run, argument| run.option("--post-renderer-args", argument)));
        }
        // Helm splits a plugin's command at spaces, and only then expands variables. So a variable keeps a word whole.
        let words = [&[program], arguments].concat();
        let names: Vec<_> = (0..words.len()).map(|index| format!("PULUMI_K8S_POST_RENDERER_{index}")).collect();
        let run = names.iter().zip(words).fold(run, |run, (name, word)| run.variable(name, Some(word)));
        let mut references = names.iter().map(|name| format!("${name}"));
        let (command, arguments) = (references.next(), references.collect::<Vec<_>>());
        let plugin = json!({
            "apiVersion": "v1",
            "type": "postrenderer/v1",
            "name": NAME,
            "version": "1.0.0",
            "runtime": "subprocess",
            "runtimeConfig": {"platformCommand": [{"command": command, "args": arguments}]},
        });
        scratch.write("plugins/post-renderer/plugin.yaml", yaml::write(&plugin))?;
        let plugins = scratch.path().join("plugins");
        Ok(run.variable("HELM_PLUGINS", Some(plugins)).option("--post-renderer", NAME))
    }
}
