//! `explain KIND/NAME...`: one look at objects or groups of them, and why they are not ready.

use std::{
    io::{self, Write},
    process::ExitCode,
};

use futures::{StreamExt, stream};

use super::inspection::{
    AT_ONCE, Answer, EXIT_CODES, Flags, Format, Inspector, Part, Remarks, Subject, Survey, Target, Targets, exit_code,
    print_json,
};
use crate::{environment::Environment, object::Object, readiness::Until};

#[derive(clap::Args)]
#[command(after_help = EXIT_CODES)]
pub struct Args {
    #[command(flatten)]
    targets: Targets,
    #[command(flatten)]
    flags: Flags,
}

pub async fn run(Args { targets, flags }: Args, environment: &Environment) -> ExitCode {
    let survey = match Survey::new(&targets, &flags, environment).await {
        Ok(survey) => survey,
        Err(code) => return code,
    };
    let answers = stream::iter(&survey.parts).map(explain_part).buffered(AT_ONCE).collect().await;
    let mut answers = survey.conclude(answers, false);
    match (flags.output, answers.as_slice()) {
        (Format::Json, [only]) => print_json(only),
        (Format::Json, _) => print_json(&answers),
        (Format::Text, _) => {
            answers.sort_by(|a, b| a.rank().cmp(&b.rank()));
            for (at, answer) in answers.iter().enumerate() {
                write!(io::stdout(), "{}", if at > 0 { "\n" } else { "" }).ok();
                answer.print_text();
            }
        }
    }
    exit_code(&answers)
}

async fn explain_part(Part { inspector, aim, .. }: &Part) -> Answer {
    match inspector.subject(aim, true).await {
        Ok(Subject::One(object)) => explain(inspector, object).await,
        Ok(Subject::Many(mut group)) => {
            let looks = stream::iter(std::mem::take(&mut group.members.objects)).map(|it| explain(inspector, it));
            Answer::of_group(group, looks.buffer_unordered(AT_ONCE).collect().await, false, inspector.secrets())
        }
        Err(error) => Answer::of_error(&aim.target(), error, inspector.secrets()),
    }
}

async fn explain(inspector: &Inspector, object: Object) -> Answer {
    let target = Target::of(&object);
    let goal = match inspector.goal(object.is_terminating().then_some(Until::Gone), object, None).await {
        Ok(goal) => goal,
        Err(error) => return Answer::of_error(&target, error, inspector.secrets()),
    };
    let (until, remarks) = (goal.until.clone(), Remarks::default());
    let outcome = inspector.waiter.explain(goal, &|it| remarks.add(it)).await;
    inspector.answer(&until, outcome, remarks).await
}
