//! A container's last lines, with the secrets that it could know masked.

use super::pod_secrets;
use crate::{
    cluster::{Cluster, Error, LogOptions},
    diagnosis::Excerpt,
    readiness::LogSource,
    secrets::Redactor,
    terminal::colourless,
};

/// More than is shown, to reach the start of a stack trace.
const TAIL_LINES: u32 = 100;
/// For a trace that begins before those.
const LONG_TAIL_LINES: u32 = 5000;
const MOST_BYTES: u32 = 1024 * 1024;
/// What the kubelet sends, with status 200, for a container that it has removed.
const REMOVED: &str = "unable to retrieve container logs for ";

/// `None` when the container wrote nothing, or its log is gone.
pub(super) async fn read(cluster: &Cluster, source: &LogSource, secrets: &Redactor) -> Option<Excerpt> {
    let (output, learnt) = tokio::join!(output(cluster, source), pod_secrets::learn(cluster, &source.pod, secrets));
    let output = match output {
        Ok(output) => output.filter(|text| !text.trim().is_empty())?,
        Err(error) if error.is_forbidden() => return Some(Excerpt::Withheld("pods/log may not be read".to_owned())),
        Err(error) => {
            tracing::debug!(code = error.code(), "a log could not be read");
            return Some(Excerpt::Withheld("it could not be read".to_owned()));
        }
    };
    Some(match learnt {
        Ok(own) => Excerpt::Lines(lines(&output, secrets, &own)),
        Err(unreadable) => Excerpt::Withheld(unreadable.to_string()),
    })
}

async fn output(cluster: &Cluster, source: &LogSource) -> Result<Option<String>, Error> {
    if source.output.is_some() {
        return Ok(source.output.clone());
    }
    // The container may have restarted or stopped since it was seen, which moves the run to the other log.
    for previous in [source.previous, !source.previous] {
        let read = async |tail_lines| {
            let options =
                LogOptions { container: source.container.clone(), previous, tail_lines, limit_bytes: MOST_BYTES };
            cluster.logs(source.pod.namespace().unwrap_or_default(), source.pod.name(), &options).await
        };
        match read(TAIL_LINES).await {
            Ok(text) if text.is_empty() || text.starts_with(REMOVED) => {}
            Ok(text) if text.lines().count() >= TAIL_LINES as usize && Excerpt::begins_in_trace(&text) => {
                // The limit would cut off the end, which matters more.
                let longer =
                    read(LONG_TAIL_LINES).await.ok().filter(|it| (text.len()..MOST_BYTES as usize).contains(&it.len()));
                return Ok(Some(longer.unwrap_or_else(|| without_cut_line(text))));
            }
            Ok(text) => return Ok(Some(without_cut_line(text))),
            Err(error) if error.is_not_found() || error.code() == Some(400) => {}
            Err(error) => return Err(error),
        }
    }
    Ok(None)
}

/// A line that the limit cut short could end in half a secret.
fn without_cut_line(mut text: String) -> String {
    if u32::try_from(text.len()).map_or(true, |length| length >= MOST_BYTES) {
        text.truncate(text.rfind('\n').unwrap_or(0));
    }
    text
}

/// The exit cannot tell that no number in a log is a count of ours. And only some lines get there, where a secret can span several.
fn lines(output: &str, secrets: &Redactor, own: &Redactor) -> Vec<String> {
    let masked = secrets.mask_foreign_with(output, own);
    let line = |line: &str| match colourless(line) {
        same if same == line => same,
        changed => secrets.mask_foreign_with(&changed, own),
    };
    masked.lines().map(line).filter(|line| !line.is_empty()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_of_short_lines_is_masked_as_a_whole() {
        let secrets = Redactor::default();
        secrets.add("pin\n4711\n");
        assert_eq!(
            lines("using\npin\n4711\n\n\x1b[31mfailed\x1b[0m\n", &secrets, &Redactor::default()),
            ["using", "[secret]", "failed"]
        );
    }

    #[test]
    fn the_line_that_the_limit_cut_is_dropped() {
        let long = format!("first\n{}", "x".repeat(MOST_BYTES as usize - 6));
        assert_eq!(without_cut_line(long), "first");
        assert_eq!(without_cut_line("first\nlast".to_owned()), "first\nlast");
    }
}
