//! Runs `pulumi`, so that it changes nothing and prints its steps.

use std::process::Stdio;

use tokio::process::Command;

use super::{Error, VARIABLE};
use crate::{process::spawn, transport::loopback::Address};

/// With one of these the command could change the stack or the cluster, run elsewhere, or print something else.
const REFUSED: [&str; 9] =
    ["config", "preview-only", "skip-preview", "remove", "remote", "json", "output", "show-secrets", "yes"];

pub struct Printed {
    pub has_succeeded: bool,
    pub output: Vec<u8>,
    errors: Vec<u8>,
}

impl Printed {
    pub fn complaint(&self) -> String {
        let text = String::from_utf8_lossy(&self.errors);
        let error = text.split_once("error: ").map_or(&*text, |(_, error)| error).trim();
        if error.is_empty() { "it has not said why. Run it by itself to see more" } else { error }.to_owned()
    }
}

/// Checks one of the arguments for `pulumi`.
pub fn argument(text: &str) -> Result<String, &'static str> {
    let name = text.strip_prefix("--").map(|flag| flag.split_once('=').map_or(flag, |(name, _)| name));
    // Short flags can share a dash, until one takes the rest as its value.
    let mut letters = text.strip_prefix('-').unwrap_or_default().chars().take_while(|it| "deQcfjy".contains(*it));
    let is_refused = name.is_some_and(|it| REFUSED.contains(&it)) || letters.any(|it| "cfjy".contains(it));
    if is_refused {
        Err("a review saves nothing, only previews, and chooses what pulumi prints")
    } else {
        Ok(text.to_owned())
    }
}

pub fn is_targeted(arguments: &[String]) -> bool {
    arguments.iter().any(|it| ["--target", "--exclude", "-t", "-x"].iter().any(|flag| it.starts_with(flag)))
}

pub async fn run(destroy: bool, arguments: &[String], launcher: Address) -> Result<Printed, Error> {
    let mut command = Command::new(spawn::resolve("pulumi"));
    // Ours come first, where none can be taken for the value of another.
    command.args(if destroy { &["destroy", "--preview-only"][..] } else { &["preview"] });
    command.args(["--json", "--show-sames", "--show-replacement-steps", "--non-interactive"]).args(arguments);
    for flag in REFUSED {
        command.env_remove(format!("PULUMI_OPTION_{}", flag.to_uppercase().replace('-', "_")));
    }
    command.env_remove("PULUMI_ENABLE_STREAMING_JSON_PREVIEW").env(VARIABLE, launcher.to_string());
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).kill_on_drop(true);
    let mut ending = Box::pin(spawn::start(&mut command).map_err(Error::Start)?.wait_with_output());
    tokio::select! {
        biased;
        _ = tokio::signal::ctrl_c() => {
            // A terminal has told pulumi too, which then stops its plugins.
            tokio::time::timeout(std::time::Duration::from_secs(5), ending).await.ok();
            Err(Error::Interrupted)
        }
        ended = &mut ending => {
            let ended = ended.map_err(Error::Start)?;
            Ok(Printed { has_succeeded: ended.status.success(), output: ended.stdout, errors: ended.stderr })
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_argument_makes_it_more_than_a_preview() {
        for refused in ["--preview-only=false", "--remove", "-f", "-dyf", "--yes", "--json=false", "--show-secrets"] {
            assert!(argument(refused).is_err(), "{refused}");
        }
        for passed in ["--stack", "fly", "-sfly", "--refresh", "--target=urn:pulumi:yes", "--exclude-protected", "-d"] {
            assert!(argument(passed).is_ok(), "{passed}");
        }
    }
}
