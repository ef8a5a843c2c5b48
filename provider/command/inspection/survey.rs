//! All that one command looks at, each part with the cluster that it is in.

use std::{process::ExitCode, sync::Arc};

use futures::future::join_all;

use super::{
    Aim, Answer, Flags, Group, Inspector, Members, Target, Targets,
    answer::{self, Origin},
    stack::{Provider, Resource, Stack},
};
use crate::{
    environment::Environment,
    install::Project,
    property::Properties,
    secrets::Redactor,
    settings::{ConnectionSettings, Destination, Settings},
    terminal::{one_line, some_of},
};

const MOST_NAMED: usize = 3;

#[derive(Default)]
pub struct Survey {
    pub parts: Vec<Part>,
    /// What the parts together are, if that is a stack.
    whole: Option<Group>,
    /// About the providers whose clusters cannot be asked.
    failures: Vec<Answer>,
    secrets: Redactor,
}

pub struct Part {
    pub inspector: Arc<Inspector>,
    pub aim: Aim,
    origin: Option<Origin>,
}

impl Survey {
    /// Says why on stderr if it fails.
    pub async fn new(targets: &Targets, flags: &Flags, environment: &Environment) -> Result<Self, ExitCode> {
        let mut survey = Self::default();
        let secrets = &survey.secrets.clone();
        if let Some(name) = &targets.stack {
            let stack = Stack::read(name, secrets).await;
            let stack = stack.map_err(|error| answer::unable(format!("cannot read the stack: {error}"), secrets))?;
            survey.add_stack(stack, flags, environment).await;
            return Ok(survey);
        }
        let aims = targets.aims().map_err(answer::misused)?;
        let settings = Settings::new(&Properties::default(), environment).map_err(|it| answer::unable(it, secrets))?;
        let inspector = Inspector::connect(ConnectionSettings::default(), settings.wait, flags, environment, secrets);
        let inspector = Arc::new(inspector.await.map_err(|error| answer::unable(error, secrets))?);
        for aim in aims {
            let aims = inspector.expand(aim).await.into_iter();
            survey.parts.extend(aims.map(|aim| Part { inspector: inspector.clone(), aim, origin: None }));
        }
        Ok(survey)
    }

    pub fn is_of_stack(&self) -> bool {
        self.whole.is_some()
    }

    async fn add_stack(&mut self, stack: Stack, flags: &Flags, environment: &Environment) {
        // That is where a provider runs, and so where the path of its kubeconfig starts.
        if let Ok(Ok(Some(project))) = std::env::current_dir().map(|it| Project::find(&it)) {
            std::env::set_current_dir(project.directory).ok();
        }
        let mut members = Members::default();
        if let Some(why) = &stack.locked {
            members.notes.push(format!("logs are left out, since its secrets cannot be read: {}", one_line(why)));
        }
        if !stack.pending.is_empty() {
            let names = some_of(&stack.pending, MOST_NAMED);
            members
                .notes
                .push(format!("an update is running, or was interrupted, so the state may be behind on {names}"));
        }
        let connect = |provider| connect(provider, stack.locked.is_some(), flags, environment, &self.secrets);
        let connections = join_all(stack.providers.iter().map(connect)).await;
        let is_one_of_several = stack.providers.len() > 1;
        for (Provider { urn, resources, .. }, connection) in stack.providers.into_iter().zip(connections) {
            let provider = urn.name().to_owned();
            match connection {
                Ok(None) => {
                    members.notes.push(format!("provider \"{provider}\" renders to files, which are not judged"))
                }
                Err(why) => self.failures.push(Answer::of_provider(&urn, resources.len(), &why, &self.secrets)),
                Ok(Some((inspector, has_database))) => {
                    for Resource { urn, aim, uid, may_be_gone } in resources {
                        if has_database && matches!(aim, Aim::Release { .. }) {
                            members.notes.push(format!("Release \"{}\" is in SQL storage, and not judged", urn.name()));
                        // A Patch and the resource that it patches have one object.
                        } else if !self.parts.iter().any(|it| it.aim == aim && Arc::ptr_eq(&it.inspector, &inspector)) {
                            let (provider, cluster) = (provider.clone(), inspector.cluster.server().to_owned());
                            let origin = Some(Origin { urn, uid, may_be_gone, provider, is_one_of_several, cluster });
                            self.parts.push(Part { inspector: inspector.clone(), aim, origin });
                        }
                    }
                }
            }
        }
        if self.parts.is_empty() && self.failures.is_empty() {
            members.notes.push("it has no object in a cluster".to_owned());
        }
        self.whole = Some(Group {
            title: format!("Stack {}", stack.name).trim_end().to_owned(),
            api_version: None,
            namespace: None,
            target: Target { kind: "Stack".to_owned(), name: stack.name },
            fault: None,
            members,
        });
    }

    /// `answers` are those for the parts, in their order. A stack makes one of them all.
    pub fn conclude(self, answers: Vec<Answer>, is_deletion: bool) -> Vec<Answer> {
        let Self { parts, whole, failures, secrets } = self;
        let Some(whole) = whole else { return answers };
        let answers = answers.into_iter().zip(parts).filter_map(|(it, part)| it.of_resource(part.origin?, &secrets));
        vec![Answer::of_group(whole, answers.chain(failures).collect(), is_deletion, &secrets)]
    }
}

/// With whether its releases are in a database. `None` if it has no cluster.
async fn connect(
    provider: &Provider,
    is_locked: bool,
    flags: &Flags,
    environment: &Environment,
    secrets: &Redactor,
) -> Result<Option<(Arc<Inspector>, bool)>, String> {
    let inputs = provider.inputs.as_ref().ok_or("its settings are secret, and cannot be decrypted")?;
    let mut settings = Settings::new(inputs, environment).map_err(|error| error.to_string())?;
    if settings.destination != Destination::Cluster {
        return Ok(None);
    }
    settings.wait.pod_logs &= !is_locked;
    let inspector = Inspector::connect(settings.connection, settings.wait, flags, environment, secrets).await?;
    Ok(Some((inspector.into(), settings.helm.driver.is_some_and(|it| it.eq_ignore_ascii_case("sql")))))
}
