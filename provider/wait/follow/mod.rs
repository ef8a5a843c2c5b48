//! Shows the log of a Job or a bare Pod as it is written, for as long as its wait lasts.

mod allowance;
mod container;
mod lines;
mod runs;
mod window;

use std::{
    collections::{HashSet, VecDeque},
    sync::Arc,
    time::Duration,
};

use allowance::Allowance;
use container::Container;
use futures::{StreamExt, future::join_all, stream::FuturesUnordered};
use lines::Line;
use parking_lot::Mutex;
use tokio::time::{self, Instant};
use tokio_util::sync::CancellationToken;

use super::{Audience, LOGS, LOGS_ON_CANCEL, Outcome, Waiter};
use crate::{
    call::Call,
    cluster::Query,
    diagnosis::Causes,
    object::{
        Object, ObjectRef,
        annotation::POD_LOGS,
        json::text,
        template,
        watch::{Filter, Need, ResourceVersion, View},
    },
    readiness::{Goal, Machine, Until, pod, workload},
    report::Reporter,
    settings::WaitSettings,
};

/// Each holds a stream for each of its containers. The others wait for their turn.
const MOST_PODS: usize = 5;
const TAIL_LINES: usize = 5;
/// For a Pod that the watch does not show.
const POLL: Duration = Duration::from_secs(1);

/// The setting `false` is for output that is public, so no annotation overrides it.
pub(super) fn shows_logs(object: &Object, settings: WaitSettings) -> bool {
    settings.pod_logs && object.annotation(POD_LOGS) != Some("false")
}

/// What has run, or was ready, before this operation has nothing new to say.
fn is_followed(object: &Object, settings: WaitSettings) -> bool {
    let is_due = match (object.gvk().group.as_str(), object.kind()) {
        ("batch", "Job") => object.at("/status/completionTime").is_none() && workload::job_failure(object).is_none(),
        ("", "Pod") => !pod::has_ended(object) && !pod::is_ready(object),
        _ => false,
    };
    let is_asked = match object.annotation(POD_LOGS) {
        Some("follow") => true,
        Some("true") => false,
        _ => settings.follow_logs,
    };
    is_due && is_asked && shows_logs(object, settings)
}

impl Waiter {
    /// The wait for something that an operation has written.
    pub async fn run_following(&self, call: &Call, goal: Goal, audience: Audience<'_>) -> Outcome {
        let is_for_readiness = matches!(goal.until, Until::Ready | Until::Holds(_));
        let machine = Machine::new(goal, &Causes);
        let subject = machine.seen().subject();
        // A Release waits twice for its objects.
        let is_followed = is_for_readiness
            && is_followed(subject, self.0.settings)
            && self.0.followed.lock().insert(subject.uid().to_owned());
        let Some(follower) = is_followed.then(|| Follower::new(self, call, subject)).flatten() else {
            return self.run(machine, audience).await;
        };
        // A task of its own, so that a flood does not hold the wait up.
        let mut task = tokio::spawn(follower.clone().run());
        let _stop = [&follower.ending, &follower.overdue].map(|token| token.clone().drop_guard());
        let outcome = Box::pin(self.run(machine, audience)).await;

        follower.ending.cancel();
        if !matches!(audience.cancel.run_until_cancelled(time::timeout(LOGS, &mut task)).await, Some(Ok(_))) {
            follower.overdue.cancel();
            time::timeout(LOGS_ON_CANCEL, &mut task).await.ok();
            task.abort();
        }
        if !outcome.as_ref().is_err_and(|incomplete| incomplete.logs.is_some()) {
            follower.show_tail();
        }
        outcome
    }
}

struct Follower {
    waiter: Waiter,
    reporter: Reporter,
    cancel: CancellationToken,
    subject: ObjectRef,
    uid: String,
    pods: Need,
    /// What a line must name to tell where it is from: the subject, its Pod, and the container.
    labels: [bool; 3],
    began: Instant,
    /// The wait has ended, so what has been written by now is read, and no more.
    ending: CancellationToken,
    overdue: CancellationToken,
    allowance: Mutex<Allowance>,
    tail: Mutex<VecDeque<String>>,
    said: Mutex<HashSet<String>>,
}

impl Follower {
    fn new(waiter: &Waiter, call: &Call, subject: &Object) -> Option<Arc<Self>> {
        let pods = match subject.kind() {
            "Pod" => Need::new("v1", "Pod", subject.namespace(), Filter::Name(subject.name().to_owned())),
            _ => Need::pods_of(subject)?,
        };
        Some(Arc::new(Self {
            waiter: waiter.clone(),
            reporter: call.reporter.clone(),
            cancel: call.cancel.clone(),
            subject: subject.reference(),
            uid: subject.uid().to_owned(),
            pods,
            labels: [
                !call.urn.type_token().ends_with(subject.kind()),
                template::replicas(subject) > 1,
                template::containers(template::spec(subject)).count() > 1,
            ],
            began: Instant::now(),
            ending: CancellationToken::new(),
            overdue: CancellationToken::new(),
            allowance: Mutex::default(),
            tail: Mutex::default(),
            said: Mutex::default(),
        }))
    }

    async fn run(self: Arc<Self>) {
        let mut pods = self.waiter.0.cache.subscribe(&self.pods);
        let (mut met, mut waiting, mut running) = (HashSet::new(), VecDeque::new(), FuturesUnordered::new());
        let mut is_last = false;
        while !is_last || !running.is_empty() {
            let mut found = tokio::select! {
                () = self.ending.cancelled(), if !is_last => {
                    is_last = true;
                    self.list().await
                }
                () = pods.changed(), if !is_last => match pods.news() {
                    Some(View::Synced(found)) => found,
                    Some(View::Unavailable) => return self.reporter.warn("The log is not followed: Pods may not be listed"),
                    Some(View::Pending) | None => Vec::new(),
                },
                Some(()) = running.next() => Vec::new(),
            };
            found.retain(|it| (it.uid() == self.uid || it.is_owned_by(&self.uid)) && met.insert(it.uid().to_owned()));
            found.sort_by_key(|it| it.str_at("/metadata/creationTimestamp").map(str::to_owned));
            waiting.extend(found);
            while running.len() < MOST_PODS
                && let Some(pod) = waiting.pop_front()
            {
                running.push(self.follow(pod));
            }
        }
    }

    /// The watch may not have told of a Pod that has come and ended at once.
    async fn list(&self) -> Vec<Arc<Object>> {
        let (query, mut found) = (Query::new(self.pods.gvk.clone(), self.pods.namespace.as_deref()), Vec::new());
        if let Filter::Labels(selector) = &self.pods.filter {
            let query = query.labels(selector);
            let list = self.waiter.0.cluster.list(&query, |pod| found.push(Arc::new(pod)));
            self.overdue.run_until_cancelled(list).await;
        } else if let Ok(Some(pod)) = self.waiter.0.cluster.get(&self.subject).await {
            found.push(pod.into());
        }
        found
    }

    /// In the order in which its containers run.
    async fn follow(&self, pod: Arc<Object>) {
        let follow = async |spec: &serde_json::Value| Container::new(self, &pod, text(&spec["name"])).follow().await;
        let (mut sidecars, mut init, mut main) = (Vec::new(), Vec::new(), Vec::new());
        for spec in pod.list_at("/spec/initContainers") {
            if spec["restartPolicy"] == "Always" { &mut sidecars } else { &mut init }.push(follow(spec));
        }
        for spec in pod.list_at("/spec/containers") {
            main.push(follow(spec));
        }
        let in_order = async {
            for container in init {
                container.await;
            }
            join_all(main).await;
        };
        tokio::join!(join_all(sidecars), in_order);
    }

    /// Returns when the watch has a later copy of the Pod, or has it no longer.
    async fn change_of(&self, pod: &Object) {
        let mut pods = self.waiter.0.cache.subscribe(&self.pods);
        loop {
            pods.changed().await;
            let Some(View::Synced(found)) = pods.news() else { continue };
            match found.iter().find(|it| it.uid() == pod.uid()) {
                Some(copy) if ResourceVersion::of(copy) <= ResourceVersion::of(pod) => {}
                Some(_) => return,
                None => return time::sleep(POLL).await,
            }
        }
    }

    fn allows(&self, line: &Line) -> bool {
        self.allowance.lock().take(line.text.len(), self.began.elapsed())
    }

    /// The lines are masked already.
    fn show(&self, pod: &Object, container: &str, lines: Vec<String>) {
        let own_part = pod.name().strip_prefix(&self.subject.name).unwrap_or(pod.name()).trim_start_matches('-');
        let names = [self.subject.name.as_str(), own_part, container].into_iter().zip(self.labels);
        let label = names.filter_map(|(name, is_needed)| is_needed.then_some(name)).collect::<Vec<_>>().join("/");
        let mut tail = self.tail.lock();
        for line in lines {
            let line = if label.is_empty() { line } else { format!("[{label}] {line}") };
            self.reporter.output(&line);
            if tail.len() == TAIL_LINES {
                tail.pop_front();
            }
            tail.push_back(line);
        }
    }

    fn show_tail(&self) {
        let lines = Vec::from(std::mem::take(&mut *self.tail.lock())).join("\n         ");
        if !lines.is_empty() {
            self.reporter.info(format!("The last output of {}:\n  log:   {lines}", self.subject));
        }
    }

    /// For all the Pods together.
    fn say_once(&self, topic: &str, say: impl FnOnce(&Reporter)) {
        if !self.cancel.is_cancelled() && self.said.lock().insert(topic.to_owned()) {
            say(&self.reporter);
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_annotation_decides_unless_logs_are_off_or_the_job_has_ended() {
        for (setting, annotation, has_ended, expected) in [
            ("true", "", false, false),
            ("true", "follow", false, true),
            ("follow", "", false, true),
            ("follow", "", true, false),
            ("follow", "true", false, false),
            ("follow", "false", false, false),
            ("false", "follow", false, false),
        ] {
            let job = Object::new(json!({
                "apiVersion": "batch/v1", "kind": "Job", "metadata": {"annotations": {POD_LOGS: annotation}},
                "status": {"completionTime": has_ended.then_some("2027-01-01T00:00:00Z")},
            }));
            let (pod_logs, follow_logs) = (setting != "false", setting == "follow");
            let settings = WaitSettings { pod_logs, follow_logs, ..WaitSettings::default() };
            assert_eq!(is_followed(&job, settings), expected, "{setting} {annotation}");
        }
    }
}
