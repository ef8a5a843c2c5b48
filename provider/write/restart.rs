//! Restarts a workload for the new data of a ConfigMap or a Secret.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt::Display,
};

use serde_json::{Value, json};

use super::{Writer, random_name};
use crate::{
    cluster::{Error, Patch, WriteOptions},
    object::{Object, ObjectRef, annotation::ROLLED_FOR},
    plan::rollout::{is_left_alone, is_workload},
    review::effects,
};

/// The restarts that the workloads of a Release owe. An ordinary resource has them in its own state.
#[derive(Default)]
pub struct Restarts {
    /// Each as it was before the update, with its token.
    owed: Vec<(Object, String)>,
    /// `uid/token` for each that the run's ConfigMaps and Secrets still list, once these are made.
    done: BTreeSet<String>,
}

impl Restarts {
    pub fn are_due(&self) -> bool {
        !self.owed.is_empty()
    }

    pub fn to_store(&self) -> Option<Value> {
        (!self.done.is_empty()).then(|| json!(self.done))
    }
}

impl Writer<'_> {
    /// As `kubectl rollout restart` does it. Under a manager of its own, later applies leave the annotation alone.
    pub async fn restart(&self, workload: &Object, token: &str) -> Result<Object, Error> {
        let template = json!({"metadata": {"annotations": {ROLLED_FOR: token}}});
        let patch = json!({"metadata": {"uid": workload.uid()}, "spec": {"template": template}});
        let options = WriteOptions { manager: Some("pulumi-rollout".to_owned()), ..WriteOptions::default() };
        Ok(self
            .until_cancelled(self.cluster.patch(&workload.reference(), Patch::Merge, &patch, &options))
            .await?
            .object)
    }

    pub fn announce_restart(&self, workload: &ObjectRef, config: impl Display) {
        self.call.reporter.info(format!("{workload} restarts, because {config} has changed"));
        self.provider.note(self.call, || effects::new_data(workload, config));
    }

    /// Restarts those of the `written` objects that are `due`, each for the ConfigMap or the Secret that is given.
    pub async fn restart_due(&self, written: &mut [Object], due: &BTreeMap<ObjectRef, ObjectRef>) -> Result<(), Error> {
        for workload in written.iter_mut().filter(|it| !is_left_alone(it)) {
            if let Some(config) = due.get(&workload.reference()) {
                self.announce_restart(&workload.reference(), config);
                *workload = self.restart(workload, &random_name("change")).await?;
            }
        }
        Ok(())
    }

    /// It makes no request unless some change of the run still has workloads to restart.
    pub async fn restarts(&self, objects: &[ObjectRef], done: &BTreeSet<String>) -> Result<Restarts, Error> {
        let told = self.provider.register.rollouts(|_, it| it.change.as_ref().is_some_and(|change| change.is_open()));
        let (changes, mut restarts): (Vec<_>, _) =
            (told.into_iter().filter_map(|(_, it)| it.change).collect(), Restarts::default());
        for reference in objects.iter().filter(|it| is_workload(&it.gvk) && !changes.is_empty()) {
            let Some(live) = self.cluster.get(reference).await? else { continue };
            let tokens: Vec<_> = changes.iter().filter_map(|change| change.token_for(live.uid())).collect();
            let note = |token: &String| format!("{}/{token}", live.uid());
            let made = live.value()["spec"]["template"]["metadata"]["annotations"][ROLLED_FOR].as_str();
            let owed = tokens.iter().rfind(|token| !done.contains(&note(token)) && made != Some(token));
            restarts.done.extend(tokens.iter().copied().map(note));
            restarts.owed.extend(owed.map(|token| (live.clone(), token.to_string())));
        }
        Ok(restarts)
    }

    /// After the update's own writes, which may have restarted some already. Returns the others.
    pub async fn make_restarts(&self, restarts: &Restarts) -> Result<Vec<Object>, Error> {
        let mut restarted = Vec::new();
        for (before, token) in &restarts.owed {
            let live = self.cluster.get(&before.reference()).await?;
            if let Some(live) =
                live.filter(|it| it.uid() == before.uid() && it.at("/spec/template") == before.at("/spec/template"))
            {
                self.announce_restart(&live.reference(), "data that it reads");
                restarted.push(if self.dry_run { live } else { self.restart(&live, token).await? });
            }
        }
        Ok(restarted)
    }
}
