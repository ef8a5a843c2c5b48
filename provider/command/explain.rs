//! `explain KIND/NAME`: one look at an object or a group of them, and why it is not ready.

use std::process::ExitCode;

use futures::{StreamExt, stream};

use super::inspection::{
    AT_ONCE, Answer, EXIT_CODES, Flags, Format, Inspector, Remarks, Subject, Target, exit_code, print_json, selector,
};
use crate::{environment::Environment, object::Object, readiness::Until};

#[derive(clap::Args)]
#[command(after_help = EXIT_CODES)]
pub struct Args {
    /// An object, such as deployment/api; all in a namespace, as ns/shop; or a Helm release, as release/web
    #[arg(value_name = "KIND/NAME", required_unless_present = "selector")]
    target: Option<Target>,
    /// In place of a name, all that has these labels, such as app=web
    #[arg(short = 'l', long, value_name = "LABELS", conflicts_with = "target", value_parser = selector)]
    selector: Option<String>,
    #[command(flatten)]
    flags: Flags,
}

pub async fn run(Args { target, selector, flags }: Args, environment: &Environment) -> ExitCode {
    let format = flags.output;
    let inspector = match Inspector::connect(flags, environment).await {
        Ok(inspector) => inspector,
        Err(code) => return code,
    };
    let target = target.unwrap_or_else(|| Target::selector(&selector.unwrap_or_default()));
    let answer = match inspector.subject(&target, true).await {
        Ok(Subject::One(object)) => explain(&inspector, object).await,
        Ok(Subject::Many(mut group)) => {
            let looks = stream::iter(std::mem::take(&mut group.members.objects)).map(|it| explain(&inspector, it));
            Answer::of_group(group, looks.buffer_unordered(AT_ONCE).collect().await, false, inspector.secrets())
        }
        Err(error) => Answer::of_error(&target, error, inspector.secrets()),
    };
    match format {
        Format::Text => answer.print_text(),
        Format::Json => print_json(&answer),
    }
    exit_code([&answer])
}

async fn explain(inspector: &Inspector, object: Object) -> Answer {
    let target = Target::of(&object);
    let goal = match inspector.goal(object.is_terminating().then_some(Until::Gone), object, None).await {
        Ok(goal) => goal,
        Err(error) => return Answer::of_error(&target, error, inspector.secrets()),
    };
    let (until, remarks) = (goal.until.clone(), Remarks::default());
    let outcome = inspector.waiter.explain(goal, &|it| remarks.add(it)).await;
    Answer::of_outcome(&until, outcome, remarks, inspector.secrets())
}
