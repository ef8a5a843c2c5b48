//! Keeps the login in a Git URL off the command lines of Kustomize and Git, where anyone could read it.

use crate::{location, process::Run};

/// It marks the one URL that the helper answers for. Without the dot, Kustomize would take it for a user of SSH.
const STAND_IN: &str = "pulumi.kubernetes";
const USER: &str = "PULUMI_K8S_GIT_USER";
const PASSWORD: &str = "PULUMI_K8S_GIT_PASSWORD";
/// What `git -c` passes on to the programs that it starts.
const SETTINGS: &str = "GIT_CONFIG_PARAMETERS";
/// A shorter user with no password is the name of an account, whose password Git has to find.
const SHORTEST_TOKEN: usize = 40;

/// Adds a directory or a URL as the operand. A login goes to Git by a credential helper that reads the environment.
pub fn operand(run: Run, target: &str) -> Run {
    let login = location::split_login(target)
        .filter(|(_, (user, password))| !password.is_empty() || user.len() >= SHORTEST_TOKEN);
    let Some((url, (user, password))) = login else { return run.operand(target) };
    let Some((scheme @ ("http" | "https"), rest)) = url.split_once("://") else { return run.operand(target) };
    let host = rest.split('/').next().unwrap_or(rest).replace('\'', r"'\''");
    let key = format!("credential.{scheme}://{STAND_IN}@{host}.helper");
    // The empty value turns the user's own helpers off, which would store the login.
    let helper = format!(r#"'{key}=' '{key}=!f() {{ printf "%s\n" "username=${USER}" "password=${PASSWORD}"; }}; f'"#);
    let inherited = std::env::var(SETTINGS).ok().filter(|it| !it.is_empty());
    let settings: Vec<_> = inherited.into_iter().chain([helper]).collect();
    run.variable(SETTINGS, Some(settings.join(" ")))
        .variable(USER, Some(user))
        .variable(PASSWORD, Some(password))
        .operand(format!("{scheme}://{STAND_IN}@{rest}"))
}
