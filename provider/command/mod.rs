//! The command line: the plugin itself, and the subcommands for people.

/// Paths and the names of projects come from files, so these print through the exit. Their commands meet no secret.
macro_rules! say {
    ($($text:tt)*) => { println!("{}", crate::report::Shown::message(format_args!($($text)*), &Default::default())) };
}

macro_rules! note {
    ($($text:tt)*) => { eprintln!("{}", crate::report::Shown::message(format_args!($($text)*), &Default::default())) };
}

mod exec_credential;
mod explain;
mod helm_for_kustomize;
mod init;
mod inspection;
mod install;
mod intercept;
mod review;
mod wait;

use std::{ffi::OsString, fmt::Display, process::ExitCode};

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use crate::{NEWEST_SDK, VERSION, environment::Environment, report::Shown, rpc};

/// A Kubernetes resource provider for Pulumi.
///
/// Pulumi starts it with the engine's address. With no arguments it prints its port and serves, so that an engine or
/// grpcurl can attach.
#[derive(Parser)]
#[command(name = "pulumi-resource-kubernetes")]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Preview the current project, and say what would fail, be lost, go down or restart
    Review(review::Args),
    #[command(name = review::SERVE, hide = true)]
    ServeReview { engine_address: String },
    /// Say why objects, or those of a stack, are not ready
    Explain(explain::Args),
    /// Wait until objects are ready
    Wait(wait::Args),
    #[command(name = crate::cluster::broker::SUBCOMMAND, hide = true)]
    ExecCredential,
    #[command(name = crate::helm::INTERCEPT, hide = true)]
    Intercept,
    /// Switch the current project to this provider, for everyone who clones it
    Init(init::Args),
    #[command(flatten)]
    Install(install::Command),
}

pub async fn run(environment: Environment) -> ExitCode {
    let arguments: Vec<OsString> = std::env::args_os().skip(1).collect();
    if let Some(helm) = environment.get(crate::manifest::kustomize::REAL_HELM) {
        return helm_for_kustomize::run(helm, &arguments).await;
    }
    let engine_address = engine_address(&arguments);
    if arguments.is_empty() || engine_address.is_some() {
        return match environment.get(review::VARIABLE).zip(engine_address) {
            Some((review, engine_address)) => served(review::stand_in(review, engine_address, &environment).await),
            None => served(rpc::serve(engine_address, environment, false).await),
        };
    }
    let matches = Arguments::command().version(&*format!("{VERSION} (serves SDK {NEWEST_SDK})").leak()).get_matches();
    match Arguments::from_arg_matches(&matches).unwrap_or_else(|error| error.exit()).command {
        Command::Review(arguments) => review::run(arguments).await,
        Command::ServeReview { engine_address } => served(rpc::serve(Some(&engine_address), environment, true).await),
        Command::Explain(arguments) => explain::run(arguments, &environment).await,
        Command::Wait(arguments) => wait::run(arguments, &environment).await,
        Command::ExecCredential => exec_credential::run(&environment).await,
        Command::Intercept => intercept::run(),
        Command::Init(arguments) => init::run(arguments, &environment).await,
        Command::Install(command) => install::run(command, &environment).await,
    }
}

fn served(result: Result<(), impl Display>) -> ExitCode {
    result
        .inspect_err(|error| eprintln!("error: {}", Shown::error(error, &Default::default())))
        .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

/// The engine passes flags of its own, of which newer ones may have more, and then its address.
fn engine_address(arguments: &[OsString]) -> Option<&str> {
    let (last, flags) = arguments.split_last()?;
    let no_subcommand = flags.first().is_none_or(|first| first.to_string_lossy().starts_with('-'));
    let (_host, port) = last.to_str()?.rsplit_once(':')?;
    last.to_str().filter(|_| no_subcommand && port.parse::<u16>().is_ok())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_engine_address_is_found_behind_any_flags() {
        let found =
            |line: &str| engine_address(&line.split(' ').map(OsString::from).collect::<Vec<_>>()).map(str::to_owned);
        assert_eq!(found("--logtostderr -v=9 --tracing file:t --new 127.0.0.1:5").as_deref(), Some("127.0.0.1:5"));
        assert_eq!(found("wait pod/a --server https://127.0.0.1:6443"), None);
        assert_eq!(found("--version"), None);
    }
}
