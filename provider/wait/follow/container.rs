//! Reads the log of one container, over all its runs, and shows it.

use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::{self, Instant};
use tokio_util::sync::CancellationToken;

use super::{
    Follower,
    lines::{Line, Lines},
    runs::{self, Run},
    window::Window,
};
use crate::{
    cluster::{Error, LogStream, StreamOptions},
    diagnosis::wording::kubectl,
    object::Object,
    pod_logs::pod_secrets,
    secrets::{Outgoing, Redactor},
};

/// How long a line waits for the next, which may have the rest of a secret.
const HOLD: Duration = Duration::from_millis(1200);
/// What a reply begins with has waited already.
const FIRST_HOLD: Duration = Duration::from_millis(400);
const TICK: Duration = Duration::from_millis(100);
/// Between two requests, and so between two samples of a flood.
const PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(8);
const SAMPLE_LINES: u32 = 40;
/// The kubelet updates the files of a mounted Secret.
const SECRETS_LIFETIME: Duration = Duration::from_secs(10);

pub struct Container<'a> {
    follower: &'a Follower,
    pod: &'a Object,
    name: &'a str,
    window: Mutex<Window>,
}

#[derive(Default)]
struct Position {
    /// The IDs of the runs that have been read to their end.
    read: Vec<String>,
    run: String,
    lines: Lines,
    /// The next request skips to the last lines.
    is_behind: bool,
}

/// The Pod's own credentials, and when they were read.
#[derive(Default)]
struct Known(Redactor, Option<Instant>);

enum Reply {
    Ended,
    /// It is to be asked for again at once.
    Outdated,
    Flood,
}

impl<'a> Container<'a> {
    pub fn new(follower: &'a Follower, pod: &'a Object, name: &'a str) -> Self {
        Self { follower, pod, name, window: Mutex::default() }
    }

    pub async fn follow(self) {
        let (mut known, is_read) = (Known::default(), CancellationToken::new());
        let read = async {
            let outcome = self.follower.overdue.run_until_cancelled(self.read()).await;
            is_read.cancel();
            Ok(outcome.unwrap_or_else(|| Err("it was not read in time".to_owned())))
        };
        let show = async {
            while is_read.run_until_cancelled(time::sleep(TICK)).await.is_some() {
                self.show(self.follower.began.elapsed(), &mut known).await?;
            }
            self.show(Duration::MAX, &mut known).await
        };
        if let Err(why) | Ok((Err(why), ())) = tokio::try_join!(read, show) {
            self.give_up(&why);
        }
    }

    /// As for the log of a failed wait, nothing is shown unless every secret that it could hold is known.
    async fn show(&self, now: Duration, Known(own, since): &mut Known) -> Result<(), String> {
        let (shared, secrets) = (&self.follower.waiter.0, self.follower.waiter.0.cluster.secrets());
        let next = || self.window.lock().take(now);
        while let Some(batch) = next() {
            if since.is_none_or(|since| since.elapsed() > SECRETS_LIFETIME) {
                own.extend(&pod_secrets::learn(&shared.cluster, self.pod, secrets).await.map_err(|it| it.to_string())?);
                *since = Some(Instant::now());
            }
            if let Some(others) = &shared.shared_secrets {
                others.fetch(|| Outgoing::texts([&batch.text])).await.map_err(|unheard| unheard.to_string())?;
            }
            self.follower.show(self.pod, self.name, batch.masked(secrets, own));
            tokio::task::yield_now().await;
        }
        Ok(())
    }

    async fn read(&self) -> Result<(), String> {
        let (mut position, mut pause) = (Position::default(), PAUSE);
        loop {
            let is_last = self.follower.ending.is_cancelled();
            match self.step(&mut position, is_last).await {
                Ok(None) => return Ok(()),
                Ok(Some(Reply::Outdated)) => continue,
                Ok(Some(Reply::Ended | Reply::Flood)) => pause = PAUSE,
                Err(error) if error.is_forbidden() => return Err("pods/log may not be read".to_owned()),
                Err(_) if is_last => return Err("it could not be read".to_owned()),
                Err(error) => {
                    tracing::debug!(code = error.code(), "a log could not be read");
                    // One that has merely broken off is taken up at once.
                    let wait = if pause == PAUSE { TICK } else { pause / 2 };
                    pause = (pause * 2).min(LONGEST_PAUSE);
                    self.follower.ending.run_until_cancelled(time::sleep(wait)).await;
                    continue;
                }
            }
            self.follower.ending.run_until_cancelled(time::sleep(PAUSE)).await;
        }
    }

    /// One request for a log, or one wait for a run to start. `None` if there is no more to read.
    async fn step(&self, position: &mut Position, is_last: bool) -> Result<Option<Reply>, Error> {
        let Some(pod) = self.current().await? else { return Ok(None) };
        let Some(run) = runs::next(&pod, self.name, &position.read) else {
            if is_last || !runs::may_run_again(&pod, self.name) {
                return Ok(None);
            }
            self.follower.ending.run_until_cancelled(self.follower.change_of(&pod)).await;
            return Ok(Some(Reply::Outdated));
        };
        if position.run != run.id {
            if position.is_behind {
                self.catch_up(false);
            }
            (position.run, position.lines, position.is_behind) = (run.id.clone(), Lines::default(), false);
        }
        let follows = !run.has_ended && !is_last;
        let reply = self.request(&run, position, follows);
        let reply = match follows {
            true => self.follower.ending.run_until_cancelled(reply).await.unwrap_or(Ok(Reply::Outdated)),
            false => reply.await,
        };
        Ok(match reply? {
            Reply::Ended if run.has_ended => {
                position.lines.rest().into_iter().for_each(|line| self.push(line, FIRST_HOLD));
                position.read.push(run.id);
                Some(Reply::Outdated)
            }
            Reply::Ended if is_last => None,
            Reply::Flood if !follows => Some(Reply::Outdated),
            reply => Some(reply),
        })
    }

    async fn request(&self, run: &Run, position: &mut Position, follow: bool) -> Result<Reply, Error> {
        let options = StreamOptions {
            container: self.name.to_owned(),
            previous: run.is_previous,
            follow,
            since: position.lines.resume(),
            tail_lines: position.is_behind.then_some(SAMPLE_LINES),
        };
        let stream = self.follower.waiter.0.cluster.stream_logs(&self.pod.reference(), &options).await?;
        // A request cannot name a run, so a restart just before it would have changed its meaning.
        if let Some(pod) = self.current().await?
            && runs::next(&pod, self.name, &position.read)
                .is_none_or(|now| (&now.id, now.is_previous) != (&run.id, run.is_previous))
        {
            return Ok(Reply::Outdated);
        }
        self.receive(stream, position).await
    }

    async fn receive(&self, mut stream: LogStream, position: &mut Position) -> Result<Reply, Error> {
        let (opened, mut free) = (Instant::now(), if position.is_behind { SAMPLE_LINES } else { 0 });
        while let Some(chunk) = stream.chunk().await? {
            let mut rest = &chunk[..];
            while let Some(line) = position.lines.next(&mut rest) {
                if std::mem::take(&mut position.is_behind) {
                    self.catch_up(position.lines.overlaps);
                }
                let is_allowed = free > 0 || self.follower.allows(&line);
                free = free.saturating_sub(1);
                self.push(line, if opened.elapsed() < TICK { FIRST_HOLD } else { HOLD });
                if !is_allowed {
                    (position.is_behind, self.window.lock().is_open_ended) = (true, true);
                    return Ok(Reply::Flood);
                }
            }
            if std::mem::take(&mut position.lines.has_flood) {
                self.say_thinned();
            }
            if position.lines.overlaps && std::mem::take(&mut position.is_behind) {
                self.catch_up(true);
            }
        }
        Ok(Reply::Ended)
    }

    /// At the start of a sample, which `overlaps` if the flood has ended before a line was missed.
    fn catch_up(&self, overlaps: bool) {
        self.window.lock().is_open_ended = false;
        if !overlaps {
            self.window.lock().gap();
            self.say_thinned();
        }
    }

    fn push(&self, line: Line, hold: Duration) {
        self.window.lock().push(line, self.follower.began.elapsed() + hold);
    }

    async fn current(&self) -> Result<Option<Object>, Error> {
        Ok(self.follower.waiter.0.cluster.get(&self.pod.reference()).await?.filter(|it| it.uid() == self.pod.uid()))
    }

    fn say_thinned(&self) {
        self.follower.say_once("thinned", |reporter| {
            reporter.info(format!("The log is thinned out, because it is too much to show. See {}", self.command()));
        });
    }

    fn give_up(&self, why: &str) {
        self.follower.say_once(why, |reporter| {
            reporter.warn(format!("The log is not followed further: {why}\n  next:  {}", self.command()));
        });
    }

    fn command(&self) -> String {
        kubectl(self.pod, format_args!("logs {} -c {}", self.pod.name(), self.name))
    }
}
