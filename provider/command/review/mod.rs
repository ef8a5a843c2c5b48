//! `review`: a preview, joined with what its providers find once they know the engine's steps.

mod preview;
mod providers;
mod stored;

use std::{
    io::{self, Write},
    process::ExitCode,
};

use clap::{
    ValueEnum,
    builder::{PossibleValuesParser, TypedValueParser},
};
use preview::Printed;
use providers::Providers;
pub use providers::{SERVE, VARIABLE, stand_in};

use crate::{
    property::Urn,
    report::Shown,
    review::{
        Category, Finding, Kind, Report, Verdict,
        assignment::Server,
        steps::{Share, Steps},
    },
};

const EXIT_CODES: &str = "\
Exit codes:
    0  nothing reaches the line of --fail-on
    1  something does: by default a certain failure, a loss or an outage
    2  the command line is wrong
    5  the review could not be made
  130  interrupted";

#[derive(clap::Args)]
#[command(after_help = EXIT_CODES)]
pub struct Args {
    /// The format of the answer
    #[arg(long, value_name = "FORMAT", default_value = "text")]
    format: Format,
    /// Review a destroy, and not an update
    #[arg(long)]
    destroy: bool,
    /// Ask the registries whether each new image exists for the nodes' architecture
    #[arg(long)]
    check_images: bool,
    /// Fail for a finding of this category, or of a worse one
    #[arg(long, value_name = "CATEGORY", default_value = "outage", value_parser = line())]
    fail_on: Line,
    /// Passed on to `pulumi preview`, such as --stack prod
    #[arg(last = true, value_name = "PULUMI ARGUMENTS", value_parser = preview::argument)]
    arguments: Vec<String>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Text,
    Markdown,
    Json,
}

/// A category, or `never`.
type Line = Option<Category>;

fn line() -> impl TypedValueParser<Value = Line> {
    let names = Category::value_variants().iter().filter_map(Category::to_possible_value);
    PossibleValuesParser::new(["never".into()].into_iter().chain(names)).map(|it| Category::from_str(&it, false).ok())
}

#[derive(Debug, thiserror::Error)]
enum Error {
    #[error("cannot run pulumi: {0}")]
    Start(io::Error),
    #[error("pulumi made no preview: {0}")]
    NoPreview(String),
    #[error("cannot listen on the loopback interface: {0}")]
    Listen(io::Error),
    #[error("a provider of the preview cannot be asked: {0}")]
    Provider(io::Error),
    #[error(
        "the project loads another release of this provider\n  next:  run the review with that one, as with \
         ./kubernetes-provider/pulumi-resource-kubernetes"
    )]
    OtherRelease,
    #[error(
        "Pulumi has loaded the Go provider for {0:?}, or a release of this one that cannot review, so its resources \
         were not checked\n  next:  `pulumi-resource-kubernetes status` says which is loaded, and `init` switches the \
         project"
    )]
    GoProvider(String),
    #[error("it was interrupted")]
    Interrupted,
}

pub async fn run(arguments: Args) -> ExitCode {
    let mut report = Report { fails_on: arguments.fail_on, ..Report::default() };
    match review(&arguments, &mut report).await {
        Err(Error::Interrupted) => return 130.into(),
        Err(error) => report.error = Some(Shown::error(error, &Default::default()).into()),
        Ok(()) => {}
    }
    report.settle();
    let answer = match arguments.format {
        Format::Text => report.text(),
        Format::Markdown => report.markdown(),
        Format::Json => format!("{:#}", report.json()),
    };
    writeln!(io::stdout(), "{answer}").ok();
    match report.verdict() {
        Verdict::Pass => ExitCode::SUCCESS,
        Verdict::Fail => ExitCode::FAILURE,
        Verdict::Error => 5.into(),
    }
}

async fn review(arguments: &Args, report: &mut Report) -> Result<(), Error> {
    let launcher = providers::Launcher::start().map_err(Error::Listen)?;
    let printed = preview::run(arguments.destroy, &arguments.arguments, launcher.address()).await;
    let mut providers = launcher.finish();
    let result = match printed {
        Ok(_) if providers.has_other_release => Err(Error::OtherRelease),
        Ok(printed) => {
            tokio::select! {
                result = conclude(printed, &mut providers, arguments, report) => result,
                _ = tokio::signal::ctrl_c() => Err(Error::Interrupted),
            }
        }
        Err(error) => Err(error),
    };
    providers.stop().await;
    result
}

async fn conclude(
    printed: Printed,
    providers: &mut Providers,
    Args { destroy, check_images, arguments, .. }: &Args,
    report: &mut Report,
) -> Result<(), Error> {
    let mut steps = match Steps::parse(&printed.output) {
        Some(steps) => steps,
        // A destroy of nothing prints nothing.
        None if printed.has_succeeded && printed.output.trim_ascii().is_empty() => Steps::default(),
        None => return Err(Error::NoPreview(printed.complaint())),
    };
    report.changes = steps.changes.clone();
    if !printed.has_succeeded {
        steps.outline.is_partial = true;
        if steps.diagnostics.iter().all(|it| it.category != Category::Failure) {
            steps.diagnostics.push(Finding::new(Kind::PreviewFailed, None, printed.complaint()));
        }
        let stopped = "the preview has failed, so the rest of the program and its deletes may not have been seen";
        steps.diagnostics.push(Finding::new(Kind::Unchecked, None, stopped));
    }
    let is_targeted = *destroy || preview::is_targeted(arguments);
    let servers = providers.assign(&steps.shares, arguments).await.map_err(Error::Provider)?;
    let mut foreign = None;
    for (share, server) in steps.shares.iter().zip(&servers).filter(|(it, _)| it.is_kubernetes) {
        match server {
            // The engine need not load a provider whose resources are all left out.
            Server::Foreign if share.has_changes || !is_targeted => foreign = Some(name_of(share)),
            Server::Unconfigured if share.has_changes => {
                steps.outline.has_unseen_writes = true;
                let reason = "its configuration is not known until the update, so its resources could not be checked";
                steps.diagnostics.push(Finding::new(Kind::Unchecked, None, reason).of(&share.urn));
            }
            _ => {}
        }
    }
    let judgement = providers.judge(steps, &servers, *check_images).await.map_err(Error::Provider)?;
    (report.findings, report.error) = (judgement.findings, judgement.error);
    foreign.map_or(Ok(()), |name| Err(Error::GoProvider(name)))
}

fn name_of(share: &Share) -> String {
    share.urn.parse::<Urn>().map_or_else(|_| share.urn.clone(), |urn| urn.name().to_owned())
}
