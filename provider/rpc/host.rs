//! What outlives one call: the engine, the configured provider and cancellation.

use std::{panic::AssertUnwindSafe, sync::Arc, time::Duration};

use futures::{
    FutureExt,
    future::{BoxFuture, join, join_all},
};
use parking_lot::{Mutex, MutexGuard};
use tokio::{
    runtime::Handle,
    sync::{RwLock, mpsc},
    task,
    time::{Instant, timeout_at},
};
use tokio_util::sync::CancellationToken;
use tonic::Code;

use super::{answer::may_hold_copies, engine::Engine, exit::CallError, review::Introduction};
use crate::{
    call::Call,
    lifecycle::Failure,
    ownership::packing,
    policy::ending,
    preview::{Previewer, calls},
    property::Urn,
    provider::Provider,
    report::{Queued, Reporter},
    secrets::{Copies, Markable, Outgoing, Redactor},
};

/// What the engine allows for the Cancel that ends a run. For that of a Ctrl-C it allows 30 s.
const END_OF_RUN: Duration = Duration::from_secs(5);
/// For the answer to arrive on a busy machine. The engine reports a late one as a bug in the provider.
const ANSWER_MARGIN: Duration = Duration::from_secs(1);

const PANICKED: &str = "the Kubernetes provider hit an internal error in this operation; please report it";

#[derive(Default)]
struct Current {
    engine: Option<Engine>,
    engine_address: Option<String>,
    provider: Option<Arc<Provider>>,
    cancel: CancellationToken,
    can_log_on_cancel: bool,
    /// For the next configuration.
    stored_urn: Option<String>,
    /// Only under a review.
    introduction: Option<Introduction>,
}

#[derive(Clone, Default)]
pub struct Host {
    /// Every secret that this process has met.
    pub secrets: Redactor,
    current: Arc<Mutex<Current>>,
    /// Each operation holds this for reading, so a writer waits for all of them.
    running: Arc<RwLock<()>>,
}

impl Host {
    pub fn under_review() -> Self {
        let host = Self::default();
        host.current().introduction = Some(Introduction::default());
        host
    }

    /// It does nothing outside a review.
    pub fn introduce(&self, add: impl FnMut(&mut Introduction)) {
        self.current().introduction.iter_mut().for_each(add);
    }

    pub fn introduction(&self) -> Introduction {
        self.current().introduction.clone().unwrap_or_default()
    }

    pub fn attach(&self, address: &str) -> Result<(), CallError> {
        self.current().engine = Some(Engine::new(address)?);
        self.current().engine_address = Some(address.to_owned());
        Ok(())
    }

    /// For an engine that shows what is said during its last Cancel.
    pub fn allow_logs_on_cancel(&self) {
        self.current().can_log_on_cancel = true;
    }

    /// For a provider that the stack has already, and keeps.
    pub fn continue_as(&self, urn: Option<String>) {
        self.current().stored_urn = urn;
    }

    pub fn engine_address(&self) -> Option<String> {
        self.current().engine_address.clone()
    }

    /// A plugin that was started by hand serves one run after another, so this also forgets the last Cancel.
    pub fn configure(&self, mut provider: Provider) {
        let mut current = self.current();
        (provider.can_log_on_cancel, provider.stored_urn) = (current.can_log_on_cancel, current.stored_urn.take());
        if current.introduction.is_some() {
            provider.begin_review();
        }
        current.provider = Some(Arc::new(provider));
        if current.cancel.is_cancelled() {
            current.cancel = CancellationToken::new();
        }
    }

    pub fn provider(&self) -> Result<Arc<Provider>, CallError> {
        self.current()
            .provider
            .clone()
            .ok_or_else(|| CallError::new(Code::FailedPrecondition, "Configure must be called first"))
    }

    pub fn cancellation(&self) -> CancellationToken {
        self.current().cancel.clone()
    }

    /// The engine cancels on Ctrl-C, and also at the end of every run, when no operation is left.
    /// `allowed` is the request's own timeout.
    pub async fn cancel(&self, allowed: Option<Duration>) {
        let is_interrupt = allowed.is_some_and(|it| it > 2 * END_OF_RUN);
        let deadline = Instant::now() + allowed.unwrap_or(END_OF_RUN).min(END_OF_RUN).saturating_sub(ANSWER_MARGIN);
        let is_end_of_run = !is_interrupt && self.running.try_write().is_ok() && !self.cancellation().is_cancelled();
        self.cancellation().cancel();
        let Some(provider) = self.provider().ok().filter(|it| is_end_of_run && it.review().is_none()) else { return };
        let host = self.clone();
        until(deadline, async move { host.end_run(&provider).await }).await;
    }

    async fn end_run(&self, provider: &Provider) {
        let written = ending::written_with_status(provider);
        let looks = written.iter().map(|(urn, objects)| {
            self.reporting(urn, move |reporter| async move {
                ending::warn_of_failing(provider, objects, &reporter).await;
                Ok(())
            })
        });
        let forecasts = provider.previewer().into_iter().flat_map(Previewer::last_looks).map(|look| async {
            let (unchecked, found): (Vec<_>, Vec<_>) = look.await.into_iter().partition(|(_, it)| it.is_unchecked());
            // Another provider speaks of its own workloads.
            for (urn, forecast) in found.into_iter().filter_map(|(urn, it)| Some((urn?, it))) {
                let say = |reporter: Reporter| async move {
                    reporter.warn(forecast.to_string());
                    Ok(())
                };
                self.reporting(&urn, say).await.ok();
            }
            unchecked
        });
        let forecasts = async {
            let unchecked: Vec<_> = join_all(forecasts).await.into_iter().flatten().map(|(_, it)| it).collect();
            let text = provider.previewer()?.unchecked(&unchecked)?;
            let say = |reporter: Reporter| async move {
                reporter.info(text);
                Ok(())
            };
            self.reporting("", say).await.ok()
        };
        join(join_all(looks), forecasts).await;
    }

    /// For messages that belong to no operation. The engine shows them with the stack.
    pub fn reporter(&self) -> Reporter {
        let (host, (reporter, messages)) = (self.clone(), Reporter::channel(self.secrets.clone()));
        tokio::spawn(async move { host.forward("", messages, &CancellationToken::new()).await });
        reporter
    }

    /// For just before something leaves that could hold a secret of another provider. Only a log is held back if
    /// those cannot be had, which the wait that reads it sees to.
    pub async fn fetch_secrets(&self, outgoing: impl FnOnce() -> Outgoing) {
        if let Ok(provider) = self.provider() {
            provider.register.shared_secrets.fetch(outgoing).await.ok();
        }
    }

    /// Returns when no operation is running.
    pub async fn idle(&self) {
        drop(self.running.write().await);
    }

    /// Runs an operation. Its messages reach the engine before its answer does, and a panic fails it alone.
    pub async fn reporting<T, F>(&self, urn: &str, operation: impl FnOnce(Reporter) -> F) -> Result<T, CallError>
    where
        F: Future<Output = Result<T, Failure>>,
    {
        let _running = self.running.read().await;
        let (reporter, messages) = Reporter::channel(self.secrets.clone());
        let finished = CancellationToken::new();
        let work = async {
            let result = AssertUnwindSafe(Box::pin(operation(reporter))).catch_unwind().await;
            finished.cancel();
            result.unwrap_or_else(|_| Err(Failure::Plain(PANICKED.to_owned())))
        };
        let (result, ()) = tokio::join!(work, self.forward(urn, messages, &finished));
        if let (Err(_), Ok(provider)) = (&result, self.provider()) {
            calls::failed(provider.previewer(), urn);
        }
        result.map_err(CallError::from)
    }

    /// Runs an operation on one resource. A panic after its write is a partial failure.
    pub async fn call<T: Markable>(
        &self,
        urn: &str,
        copies: Copies,
        operation: impl for<'a> FnOnce(&'a Call) -> BoxFuture<'a, Result<T, Failure>>,
    ) -> Result<T, CallError> {
        let parsed = urn.parse::<Urn>().map_err(CallError::invalid)?;
        self.reporting(urn, |reporter| async {
            let call = Call::new(parsed, reporter, self.cancellation());
            let mut answer = AssertUnwindSafe(operation(&call)).catch_unwind().await.unwrap_or_else(|_| {
                Err(match call.take_written() {
                    Some((id, state)) => Failure::partial(id, state, vec![PANICKED.to_owned()]),
                    None => Failure::Plain(PANICKED.to_owned()),
                })
            });
            if may_hold_copies(&mut answer) {
                self.fetch_secrets(|| copies.outgoing(&mut answer)).await;
            }
            let mut answer = copies.mark(answer);
            let state = match &mut answer {
                Ok(answer) => answer.live_properties().into_iter().next(),
                Err(Failure::Partial(partial)) => Some(&mut partial.state),
                Err(Failure::Plain(_)) => None,
            };
            state.into_iter().for_each(packing::pack);
            answer
        })
        .await
    }

    async fn forward(&self, urn: &str, mut messages: mpsc::UnboundedReceiver<Queued>, finished: &CancellationToken) {
        loop {
            let message = tokio::select! {
                biased;
                Some(message) = messages.recv() => message,
                () = finished.cancelled() => match messages.try_recv() {
                    Ok(message) => message,
                    Err(_) => return,
                },
            };
            self.fetch_secrets(|| message.outgoing()).await;
            let message = message.shown(&self.secrets);
            tracing::debug!(urn, level = ?message.level, ephemeral = message.ephemeral, "message");
            let engine = self.current().engine.clone();
            match engine {
                Some(mut engine) => Box::pin(engine.log(urn, message)).await,
                None => eprintln!("{:?}: {}", message.level, message.text),
            }
        }
    }

    fn current(&self) -> MutexGuard<'_, Current> {
        self.current.lock()
    }
}

/// Returns by the deadline, even if the work is computing or reading a file then, where a timeout cannot stop it.
async fn until(deadline: Instant, work: impl Future<Output = ()> + Send + 'static) {
    let runtime = Handle::current();
    let thread = task::spawn_blocking(move || runtime.block_on(async { timeout_at(deadline, work).await.ok() }));
    timeout_at(deadline, thread).await.ok();
}

#[cfg(test)]
mod tests {
    use prost::Message as _;

    use super::*;
    use crate::{property::Properties, rpc::pb};

    const URN: &str = "urn:pulumi:dev::shop::kubernetes:core/v1:ConfigMap::settings";

    async fn panicking(host: &Host, after_writing: bool) -> tonic::Status {
        let call = host.call::<()>(URN, Copies::default(), |call| {
            Box::pin(async move {
                if after_writing {
                    call.wrote("shop/settings".to_owned(), &Properties::default());
                }
                tokio::task::yield_now().await;
                panic!("on purpose")
            })
        });
        call.await.unwrap_err().into_status(&host.secrets)
    }

    #[tokio::test]
    async fn work_that_never_yields_does_not_hold_the_answer_back() {
        let (release, held) = std::sync::mpsc::channel();
        let (done, outcome) = std::sync::mpsc::channel();
        let work = async move { done.send(held.recv_timeout(Duration::from_secs(30))).unwrap() };
        until(Instant::now() + Duration::from_millis(20), work).await;
        release.send(()).unwrap();
        assert_eq!(outcome.recv().unwrap(), Ok(()));
    }

    #[tokio::test]
    async fn a_panic_fails_its_own_call_and_keeps_what_it_wrote() {
        let host = Host::default();
        let healthy = host.call(URN, Copies::default(), |_| Box::pin(tokio::task::yield_now().map(Ok)));
        let (before, after, healthy) = tokio::join!(panicking(&host, false), panicking(&host, true), healthy);
        assert!(healthy.is_ok());
        assert_eq!((before.message(), before.details()), (PANICKED, &[][..]));
        let details = pb::StatusDetails::decode(after.details()).unwrap().details;
        assert_eq!(pb::ErrorResourceInitFailed::decode(&*details[0].value).unwrap().id, "shop/settings");
    }
}
