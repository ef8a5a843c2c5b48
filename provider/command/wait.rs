//! `wait KIND/NAME...`: waits as a deployment would, for all the objects at once.

use std::{
    io::{self, Write},
    process::ExitCode,
    time::Duration,
};

use futures::future::join_all;
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;

use super::inspection::{
    Aim, Answer, EXIT_CODES, Flags, Format, Inspector, Part, Remarks, Subject, Survey, Target, TargetError, Targets,
    duration, exit_code, print_json,
};
use crate::{
    diagnosis::Causes,
    environment::Environment,
    object::Object,
    readiness::{self, Machine, Notice, Until, WaitFor, WaitForError},
    report::Shown,
    wait::Audience,
};

/// How often a release is read while Helm is at work on it.
const POLL: Duration = Duration::from_secs(1);

#[derive(clap::Args)]
#[command(after_help = EXIT_CODES)]
pub struct Args {
    #[command(flatten)]
    targets: Targets,
    #[command(flatten)]
    terms: Terms,
    #[command(flatten)]
    flags: Flags,
}

#[derive(clap::Args)]
struct Terms {
    /// How long to wait, such as 90s or 5m [default: the object's pulumi.com/timeoutSeconds, else 10m]
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    timeout: Option<Duration>,
    /// What to wait for in place of readiness: delete, or an expression as in pulumi.com/waitFor
    #[arg(long = "for", value_name = "WHAT", value_parser = until)]
    until: Option<Until>,
    /// Also give up on a state that could heal, such as a crash loop
    #[arg(long)]
    fail_fast: bool,
    /// Print no progress
    #[arg(short, long)]
    quiet: bool,
}

fn until(text: &str) -> Result<Until, WaitForError> {
    if text == "delete" { Ok(Until::Gone) } else { WaitFor::parse_all(text).map(Until::Holds) }
}

pub async fn run(Args { targets, terms, flags }: Args, environment: &Environment) -> ExitCode {
    let survey = match Survey::new(&targets, &flags, environment).await {
        Ok(survey) => survey,
        Err(code) => return code,
    };
    let cancel = CancellationToken::new();
    tokio::spawn(cancel_on_interrupt(cancel.clone()));
    let tells_each = matches!(flags.output, Format::Text) && !survey.is_of_stack();
    let answers = join_all(survey.parts.iter().map(async |Part { inspector, aim, .. }| {
        let answer = wait(inspector, aim, &terms, &cancel).await;
        let answer = answer.unwrap_or_else(|error| Answer::of_error(&aim.target(), error, inspector.secrets()));
        if tells_each {
            answer.print_text();
        }
        answer
    }))
    .await;
    let answers = survey.conclude(answers, matches!(terms.until, Some(Until::Gone)));
    match flags.output {
        Format::Json => print_json(&answers),
        Format::Text if tells_each => {}
        Format::Text => answers.iter().for_each(Answer::print_text),
    }
    exit_code(&answers)
}

async fn cancel_on_interrupt(cancel: CancellationToken) {
    if tokio::signal::ctrl_c().await.is_ok() {
        cancel.cancel();
    }
}

async fn wait(
    inspector: &Inspector,
    aim: &Aim,
    terms: &Terms,
    cancel: &CancellationToken,
) -> Result<Answer, TargetError> {
    let (began, is_deletion) = (Instant::now(), matches!(terms.until, Some(Until::Gone)));
    let subject = cancel.run_until_cancelled(settled(inspector, aim, terms)).await;
    let mut group = match subject.ok_or(TargetError::Interrupted)? {
        Ok(Subject::One(object)) => return wait_for_one(inspector, object, terms, terms.timeout, cancel).await,
        Ok(Subject::Many(group)) => group,
        Err(TargetError::Absent(object)) if is_deletion => return Ok(Answer::deleted(object, inspector.secrets())),
        Err(TargetError::Nothing(_)) if is_deletion => {
            return Ok(Answer::all_deleted(&aim.target(), inspector.secrets()));
        }
        Err(error) => return Err(error),
    };
    let left = terms.timeout.map(|it| it.saturating_sub(Duration::from_secs(began.elapsed().as_secs())));
    // What is on its way out will never be ready, and is no longer part of the group.
    let members =
        std::mem::take(&mut group.members.objects).into_iter().filter(|it| is_deletion || !it.is_terminating());
    let waits = members.map(async |object| {
        let target = Target::of(&object);
        let answer = wait_for_one(inspector, object, terms, left, cancel).await;
        answer.unwrap_or_else(|error| Answer::of_error(&target, error, inspector.secrets()))
    });
    Ok(Answer::of_group(group, join_all(waits).await, is_deletion, inspector.secrets()))
}

/// The target, once Helm is done with it or the time is up. With `--for`, a Namespace is meant itself.
async fn settled(inspector: &Inspector, aim: &Aim, terms: &Terms) -> Result<Subject, TargetError> {
    let (began, limit) = (Instant::now(), terms.timeout.unwrap_or(readiness::timeout(&Object::default(), None)));
    loop {
        let subject = inspector.subject(aim, terms.until.is_none()).await?;
        if !subject.is_pending() || began.elapsed() >= limit {
            return Ok(subject);
        }
        sleep(POLL).await;
    }
}

async fn wait_for_one(
    inspector: &Inspector,
    object: Object,
    terms: &Terms,
    timeout: Option<Duration>,
    cancel: &CancellationToken,
) -> Result<Answer, TargetError> {
    let reference = object.reference();
    let mut goal = inspector.goal(terms.until.clone(), object, timeout).await?;
    goal.fail_fast |= terms.fail_fast;
    let (until, remarks) = (goal.until.clone(), Remarks::default());
    let say = |message| match message {
        Notice::Status(line) if !terms.quiet && !line.is_empty() => {
            writeln!(io::stderr(), "{reference}: {}", Shown::message(line, inspector.secrets())).ok();
        }
        message => remarks.add(message),
    };
    let outcome = inspector.waiter.run(Machine::new(goal, &Causes), Audience { cancel, say: &say }).await;
    Ok(inspector.answer(&until, outcome, remarks).await)
}
