//! What `explain` and `wait` print about their objects, and their exit code.

use std::{
    cmp::Reverse,
    fmt::Display,
    io::{self, Write},
    process::ExitCode,
};

use serde::Serialize;

use super::{Group, Target, TargetError, screen};
use crate::{
    object::ObjectRef,
    property::Urn,
    readiness::{End, Level, Until},
    report::Shown,
    secrets::Redactor,
    terminal::one_line,
    wait::Outcome,
};

const LOG_LINES_IN_JSON: usize = 20;

pub const EXIT_CODES: &str = "\
Exit codes (with several objects, the highest):
    0  ready
    1  not ready, or not in time
    2  the command line is wrong
    3  failed for good, or deleted during the wait
    4  no such object or kind
    5  a cluster or the stack could not be asked
  130  interrupted";

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Format {
    Text,
    Json,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum State {
    Ready,
    Deleted,
    NotReady,
    TimedOut,
    Failed,
    NotFound,
    Error,
    Cancelled,
}

impl State {
    fn exit_code(self) -> u8 {
        match self {
            Self::Ready | Self::Deleted => 0,
            Self::NotReady | Self::TimedOut => 1,
            Self::Failed => 3,
            Self::NotFound => 4,
            Self::Error => 5,
            Self::Cancelled => 130,
        }
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Cause {
    cause: Shown,
    log: Vec<Shown>,
    next: Option<Shown>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Answer {
    api_version: Option<String>,
    kind: String,
    namespace: Option<String>,
    name: String,
    state: State,
    message: Shown,
    causes: Vec<Cause>,
    /// What there is to know about an object that is ready.
    notes: Vec<Shown>,
    /// Of a stack's resource, as is the next.
    #[serde(skip_serializing_if = "Option::is_none")]
    urn: Option<Shown>,
    #[serde(skip_serializing_if = "Option::is_none")]
    cluster: Option<Shown>,
    /// Those of a group, the worst first.
    #[serde(skip_serializing_if = "Option::is_none")]
    objects: Option<Vec<Answer>>,
    /// It will not become ready unless something changes.
    #[serde(skip)]
    is_stuck: bool,
    #[serde(skip)]
    text: Shown,
    #[serde(skip)]
    uid: String,
    /// A group that has nothing to tell beyond what its objects do.
    #[serde(skip)]
    is_mere_sum: bool,
    /// What follows the headline among the answers for a stack.
    #[serde(skip)]
    place: Option<Shown>,
}

/// Where in a stack an object or a release comes from.
pub struct Origin {
    pub urn: Urn,
    pub uid: String,
    pub may_be_gone: bool,
    pub provider: String,
    pub is_one_of_several: bool,
    pub cluster: String,
}

impl Answer {
    fn new(Target { kind, name }: Target, state: State, message: String, secrets: &Redactor) -> Self {
        let message = Shown::message(message, secrets);
        let (text, causes, notes) = (message.clone(), Vec::new(), Vec::new());
        Self {
            api_version: None,
            kind,
            namespace: None,
            name,
            state,
            message,
            causes,
            notes,
            urn: None,
            cluster: None,
            uid: String::new(),
            is_mere_sum: false,
            place: None,
            objects: None,
            is_stuck: false,
            text,
        }
    }

    fn about(ObjectRef { gvk, namespace, name }: ObjectRef, state: State, message: String, secrets: &Redactor) -> Self {
        Self {
            api_version: Some(gvk.api_version()),
            namespace,
            ..Self::new(Target { kind: gvk.kind, name }, state, message, secrets)
        }
    }

    fn with_notes(mut self, notes: Vec<String>, secrets: &Redactor) -> Self {
        let lines: String = notes.iter().map(|it| format!("\n  note:  {it}")).collect();
        self.notes.extend(notes.iter().map(|it| Shown::message(it, secrets)));
        Self { text: Shown::message(format!("{}{lines}", self.text), secrets), ..self }
    }

    /// For a provider of a stack, whose cluster cannot be asked.
    pub fn of_provider(urn: &Urn, resources: usize, why: &str, secrets: &Redactor) -> Self {
        let (name, resources) =
            (urn.name(), if resources == 1 { "resource".into() } else { format!("{resources} resources") });
        let message = format!("Provider \"{name}\" cannot look at its {resources}: {}", one_line(why));
        let answer =
            Self::new(Target { kind: "Provider".to_owned(), name: name.to_owned() }, State::Error, message, secrets);
        Self { urn: Some(Shown::message(urn, secrets)), ..answer }
    }

    /// `None` if it has gone as it was meant to.
    pub fn of_resource(mut self, origin: Origin, secrets: &Redactor) -> Option<Self> {
        if origin.may_be_gone && self.state == State::NotFound {
            return None;
        }
        let provider = origin.is_one_of_several.then(|| format!("provider \"{}\"", origin.provider));
        let place = |parts: Vec<String>| (!parts.is_empty()).then(|| Shown::message(parts.join(", "), secrets));
        for object in self.objects.iter_mut().flatten() {
            object.place = place([format!("release \"{}\"", self.name)].into_iter().chain(provider.clone()).collect());
        }
        let is_another = !origin.uid.is_empty() && !self.uid.is_empty() && origin.uid != self.uid;
        let another =
            "it is not the object that the stack has stored. It has been made anew, or this is another cluster";
        let (urn, cluster) = (Some(Shown::message(origin.urn, secrets)), Some(Shown::message(origin.cluster, secrets)));
        let answer = Self { urn, cluster, place: place(provider.into_iter().collect()), ..self };
        Some(answer.with_notes(Vec::from_iter(is_another.then(|| another.to_owned())), secrets))
    }

    pub fn deleted(object: ObjectRef, secrets: &Redactor) -> Self {
        let message = format!("{object} is deleted");
        Self::about(object, State::Deleted, message, secrets)
    }

    /// For a selector or a release with nothing left.
    pub fn all_deleted(target: &Target, secrets: &Redactor) -> Self {
        Self::new(target.clone(), State::Deleted, format!("{}/{} is deleted", target.kind, target.name), secrets)
    }

    pub fn of_outcome(until: &Until, outcome: Outcome, notes: Vec<String>, secrets: &Redactor) -> Self {
        let incomplete = match outcome {
            Ok(object) if matches!(until, Until::Gone) => return Self::deleted(object.reference(), secrets),
            Ok(object) => {
                let answer =
                    Self::about(object.reference(), State::Ready, format!("{} is ready", object.reference()), secrets);
                return Self { uid: object.uid().to_owned(), ..answer }.with_notes(notes, secrets);
            }
            Err(incomplete) => incomplete,
        };
        let state = match incomplete.end {
            End::Ready | End::NotReady => State::NotReady,
            End::TimedOut => State::TimedOut,
            End::Failed | End::Deleted => State::Failed,
            End::Cancelled => State::Cancelled,
        };
        let (text, report) = (Shown::message(incomplete.report.text(), secrets), incomplete.report);
        let is_stuck = report.causes.iter().any(|cause| cause.level == Level::Stuck);
        let causes = report.causes.into_iter().map(|cause| {
            let log = cause.log.map(|log| log.best(LOG_LINES_IN_JSON)).unwrap_or_default();
            Cause {
                cause: Shown::message(cause.text, secrets),
                log: log.iter().map(|it| Shown::message(it, secrets)).collect(),
                next: cause.next.map(|it| Shown::message(it, secrets)),
            }
        });
        let answer = Self::about(incomplete.object.reference(), state, report.headline, secrets);
        Self { text, causes: causes.collect(), is_stuck, uid: incomplete.object.uid().to_owned(), ..answer }
    }

    /// `objects` are the answers about those of its members that exist.
    pub fn of_group(group: Group, mut objects: Vec<Self>, is_deletion: bool, secrets: &Redactor) -> Self {
        let Group { title, api_version, namespace, target, fault, members } = group;
        let absent = |object| Self::of_error(&target, TargetError::Absent(object), secrets);
        objects.extend(members.absent.into_iter().filter(|_| !is_deletion).map(absent));
        objects.sort_by(|a, b| a.rank().cmp(&b.rank()));

        let (wanted, word) = if is_deletion { (State::Deleted, "deleted") } else { (State::Ready, "ready") };
        let fault = fault.filter(|_| !is_deletion);
        let bad: Vec<_> = objects.iter().map(|it| it.state).filter(|it| it.exit_code() != 0).collect();
        // The group itself is there, so a member that is not makes it unready.
        let states = bad.iter().map(|it| if *it == State::NotFound { State::NotReady } else { *it });
        let state = states.chain(fault.as_ref().map(|it| it.0)).max_by_key(|it| it.exit_code()).unwrap_or(wanted);
        let is_mere_sum = fault.is_none() && members.notes.is_empty();
        let noun = if target.kind == "Stack" { "resource" } else { "object" };
        let tally = match (bad.len(), objects.len()) {
            (0, _) => None,
            (_, 1) => Some(format!("its 1 {noun} is not")),
            (bad, all) => Some(format!("{bad} of its {all} {noun}s {} not", if bad == 1 { "is" } else { "are" })),
        };
        let reasons: Vec<_> = fault.map(|it| it.1).into_iter().chain(tally).collect();
        let message = match reasons.join(", and ") {
            reasons if reasons.is_empty() => format!("{title} is {word}"),
            reasons => format!("{title} is not {word}: {reasons}"),
        };
        let is_stuck = objects.iter().any(|it| it.is_stuck);
        let (api_version, objects) = (api_version.map(str::to_owned), Some(objects));
        Self { api_version, namespace, objects, is_stuck, is_mere_sum, ..Self::new(target, state, message, secrets) }
            .with_notes(members.notes, secrets)
    }

    /// Lower is worse. A Service or an Ingress mostly suffers from its workload, and so comes after it.
    pub fn rank(&self) -> impl Ord + use<'_> {
        let code = match self.state {
            State::NotFound => 2,
            State::Cancelled => 1,
            state => state.exit_code(),
        };
        let is_route = matches!(self.kind.as_str(), "Ingress" | "Service");
        (Reverse(code), is_route, !self.is_stuck, self.causes.is_empty(), self.notes.is_empty(), &self.kind, &self.name)
    }

    pub fn of_error(target: &Target, error: TargetError, secrets: &Redactor) -> Self {
        let message = one_line(&error.to_string());
        let state = match error {
            TargetError::Absent(object) => return Self::about(object, State::NotFound, message, secrets),
            TargetError::UnknownKind(_) | TargetError::Nothing(_) => State::NotFound,
            TargetError::WaitFor(_) => State::Failed,
            TargetError::Interrupted => State::Cancelled,
            TargetError::Cluster(_) | TargetError::Record(_) => State::Error,
        };
        Self {
            text: Shown::error(format!("{}/{}: {message}", target.kind, target.name), secrets),
            ..Self::new(target.clone(), state, message, secrets)
        }
    }

    /// A reader that has gone away, such as `head`, is no failure.
    pub fn print_text(&self) {
        if self.objects.is_some() && self.kind == "Stack" {
            return self.print_screen();
        }
        match self.state {
            State::NotFound | State::Error => writeln!(io::stderr(), "error: {}", self.text),
            _ => writeln!(io::stdout(), "{}", self.text),
        }
        .ok();
        for object in self.worth_telling() {
            writeln!(io::stdout(), "\n{}", object.text).ok();
        }
    }

    /// The objects below it that are not ready or have a note, the worst first.
    fn worth_telling(&self) -> Vec<&Self> {
        let all = self.objects.iter().flatten().flat_map(|it| [it].into_iter().chain(it.objects.iter().flatten()));
        let mut all: Vec<_> =
            all.filter(|it| !it.is_mere_sum && (it.state.exit_code() != 0 || !it.notes.is_empty())).collect();
        all.sort_by(|a, b| a.rank().cmp(&b.rank()));
        all
    }

    fn print_screen(&self) {
        let placed = |it: &Self| {
            let (headline, details) = it.text.split_at(it.text.find('\n').unwrap_or(it.text.len()));
            format!("{headline}{}{details}", it.place.as_ref().map(|it| format!(" [{it}]")).unwrap_or_default())
        };
        let texts: Vec<_> = self.worth_telling().into_iter().map(placed).collect();
        writeln!(io::stdout(), "{}", screen::fit(&self.text, &texts)).ok();
    }
}

/// For a failure that comes before any object is looked at.
pub fn unable(error: impl Display, secrets: &Redactor) -> ExitCode {
    writeln!(io::stderr(), "error: {}", Shown::error(error, secrets)).ok();
    State::Error.exit_code().into()
}

pub fn misused(complaint: &str) -> ExitCode {
    writeln!(io::stderr(), "error: {complaint}").ok();
    2.into()
}

pub fn print_json(answers: &impl Serialize) {
    serde_json::to_string_pretty(answers).map(|json| writeln!(io::stdout(), "{json}")).ok();
}

pub fn exit_code<'a>(answers: impl IntoIterator<Item = &'a Answer>) -> ExitCode {
    answers.into_iter().map(|answer| answer.state.exit_code()).max().unwrap_or(0).into()
}
