//! Which logs a container has, by its Pod's status.

use serde_json::Value;

use crate::{
    object::{Object, json::text},
    readiness::pod,
};

/// One start of a container.
#[derive(Debug, PartialEq, Eq)]
pub struct Run {
    pub id: String,
    /// The kubelet serves it as the previous log.
    pub is_previous: bool,
    pub has_ended: bool,
}

/// The first that has not been read to its end. The kubelet keeps only the last two.
pub fn next(pod: &Object, container: &str, read: &[String]) -> Option<Run> {
    let status = status(pod, container);
    let (state, last) = (&status["state"], &status["lastState"]["terminated"]);
    let has_ended = state["terminated"].is_object();
    let run =
        |id: &Value, is_previous| Run { id: text(id).to_owned(), is_previous, has_ended: is_previous || has_ended };
    let current = (has_ended || state["running"].is_object()).then(|| run(&status["containerID"], false));
    let mut runs = [run(&last["containerID"], true)].into_iter().chain(current);
    runs.find(|run| !run.id.is_empty() && !read.contains(&run.id))
}

pub fn may_run_again(pod: &Object, container: &str) -> bool {
    let has_succeeded = status(pod, container)["state"]["terminated"]["exitCode"] == 0;
    let is_it = |it: &Value| it["name"] == container && it["restartPolicy"] != "Always";
    let has_done_its_part = has_succeeded && pod.list_at("/spec/initContainers").iter().any(is_it);
    !(pod::has_ended(pod) || has_done_its_part)
}

fn status<'a>(pod: &'a Object, container: &str) -> &'a Value {
    pod::statuses(pod).find(|it| it["name"] == container).unwrap_or(&Value::Null)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_run_before_a_restart_is_finished_first() {
        for (state, id, last, read, expected) in [
            ("waiting", "", "", "", None),
            ("running", "a", "", "", Some(("a", false, false))),
            ("terminated", "a", "", "", Some(("a", false, true))),
            ("waiting", "a", "a", "", Some(("a", true, true))),
            ("waiting", "a", "a", "a", None),
            ("running", "b", "a", "", Some(("a", true, true))),
            ("running", "b", "a", "a", Some(("b", false, false))),
        ] {
            let last = json!({"terminated": {"containerID": last}});
            let status = json!({"name": "main", "containerID": id, "state": {state: {}}, "lastState": last});
            let found = next(&json!({"status": {"containerStatuses": [status]}}).into(), "main", &[read.to_owned()]);
            assert_eq!(found.as_ref().map(|it| (&*it.id, it.is_previous, it.has_ended)), expected, "{status}");
        }
    }
}
