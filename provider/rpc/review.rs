//! A provider under `review`. Once the engine has ended, it answers the review's questions on its standard streams.

use std::{
    io::{self, BufRead, Write},
    thread,
};

use futures::future::join_all;
use serde_json::{Value, json};
use tokio::sync::mpsc;

use super::{config, host::Host};
use crate::{
    environment::Environment,
    object::json,
    policy::review::{self, Rehearsal},
    property::{Properties, value},
    report::{Shown, masked},
    review::{
        assignment::has_inputs,
        messages::{Fit, Going, Identity, Judgement, Likeness, Question},
    },
    secrets::Outgoing,
};

/// What the engine has told of the provider itself.
#[derive(Clone, Default)]
pub struct Introduction {
    pub urn: Option<String>,
    pub inputs: Properties,
}

/// Returns when the review has no more to ask.
pub async fn answer(host: &Host, environment: &Environment) {
    let (sender, mut lines) = mpsc::unbounded_channel();
    thread::spawn(move || io::stdin().lock().split(b'\n').map_while(Result::ok).try_for_each(|it| sender.send(it)));
    let mut rehearsal = Rehearsal::default();
    while let Some(Ok(question)) = lines.recv().await.map(|line| json::parse(&line)) {
        let answer = tokio::select! {
            answer = Box::pin(reply(host, environment, question, &mut rehearsal)) => answer,
            // No question comes before the last is answered, so the review has gone.
            _ = lines.recv() => return,
        };
        if writeln!(io::stdout(), "{answer}").is_err() {
            return;
        }
    }
}

async fn reply(host: &Host, environment: &Environment, question: Question, rehearsal: &mut Rehearsal) -> Value {
    let (provider, Introduction { urn, inputs }) = (host.provider().ok(), host.introduction());
    match (question, provider.as_deref()) {
        (Question::Who, provider) => json!(Identity { urn, is_configured: provider.is_some() }),
        (Question::Configure(inputs), _) => {
            let is_configured = config::set_up(host, environment, &Properties::from_value(inputs)).is_ok();
            json!(Identity { urn, is_configured })
        }
        (Question::Fits(all), Some(provider)) => {
            let fit = async |likeness: &Likeness| Fit {
                has_inputs: likeness.inputs.as_ref().map(|shown| has_inputs(&inputs, shown)),
                has_sample: review::is_home_of(provider, likeness.sample.as_ref()).await,
            };
            json!(join_all(all.iter().map(fit)).await)
        }
        (Question::Deletes(all), Some(provider)) => json!(rehearsal.begin(provider, &host.secrets, all).await),
        (Question::Judge(conclusion), Some(provider)) => {
            let Judgement { findings, error } = rehearsal.conclude(provider, &host.secrets, *conclusion).await;
            let outgoing = || {
                let mut texts = Vec::new();
                value::each_scalar(&json!([findings, error]), &mut |_, text| texts.push(text.to_owned()));
                Outgoing::texts(texts)
            };
            host.fetch_secrets(outgoing).await;
            json!(Judgement {
                findings: findings.into_iter().map(|it| masked(it, &host.secrets)).collect(),
                error: error.map(|it| Shown::error(it, &host.secrets).into()),
            })
        }
        (Question::Fits(_), None) => json!([]),
        (Question::Deletes(_), None) => json!(Going::default()),
        (Question::Judge(_), None) => json!(Judgement::default()),
    }
}
