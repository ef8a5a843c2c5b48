//! What the phases, flags and errors of a status say, or those of a part of it.

use serde_json::{Map, Value};

use super::{
    super::vocabulary::{Meaning, is_listed, meaning, words},
    Sign,
};
use crate::object::Object;

/// Fields with a word on the whole, in lower case.
const STATES: &str = "phase state status health healthstatus compliant result currentphase currentstate currentstatus \
                      lifecyclestate overallstatus printablestatus provisioningstate lastoperation lastoperationstatus";
/// Those that a field may have inside it, as in `health.status`.
const INNER: [&str; 4] = ["phase", "state", "status", "health"];
const FLAGS: &str = "ready healthy readytouse available";
/// Flags about a step, which vouch for less.
const STEPS: &str = "accepted applied created initialized provisioned reconciled synced";
/// Flags with an outcome, which count even once a phase says that all is done.
const OUTCOMES: &str = "pass passed succeeded success successful valid";
/// Words in the name of a field that is about the past, a wish, or work on the side.
const ELSEWHERE: &str = "backup backups desired events histories history last old previous recent spec target template";

pub(super) struct Fields<'a> {
    object: &'a Object,
    /// Empty for the status itself.
    path: &'a str,
    map: Option<&'a Map<String, Value>>,
    is_task: bool,
}

impl<'a> Fields<'a> {
    pub fn of(object: &'a Object, is_task: bool) -> Self {
        Self { object, path: "", map: object.value()["status"].as_object(), is_task }
    }

    pub fn of_part(object: &'a Object, path: &'a str, part: &'a Value) -> Option<Self> {
        Some(Self { object, path, map: Some(part.as_object()?), is_task: false })
    }

    pub fn has_good_word(&self) -> bool {
        self.worst(is_overall, |it| it == Meaning::Good).is_some()
            || self.each().any(|(key, value)| is_flag(FLAGS, key) && *value == true)
    }

    pub fn busy_or_bad(&self) -> Option<Sign> {
        self.worst(is_overall, |it| it >= Meaning::Busy)
    }

    /// The same, where even a word that only looks like work in progress counts.
    pub fn unsettled(&self) -> Option<Sign> {
        self.worst(is_overall, is_unsettled)
    }

    pub fn flag(&self) -> Option<Sign> {
        let is_step = |key: &str| is_flag(OUTCOMES, key) || (is_flag(STEPS, key) && !self.has_good_word());
        let is_alarm = |key: &str| is_listed("degraded error failed", key);
        let (key, value) = self.each().find(|(key, value)| {
            let is_false = **value == false || value.as_str().is_some_and(|it| it.eq_ignore_ascii_case("false"));
            (is_false && (is_flag(FLAGS, key) || is_step(key))) || (**value == true && is_alarm(key))
        })?;
        let sign = self.sign(key, value);
        Some(Sign { is_error: sign.is_error || *value == true, ..sign })
    }

    /// Such as `jobStatus`, `applicationState` or `databaseReady`, or an error.
    pub fn part(&self) -> Option<Sign> {
        let is_down = |(key, value): &(&String, &Value)| key.ends_with("Ready") && **value == false;
        self.worst(is_of_part, is_unsettled)
            .or_else(|| self.error())
            .or_else(|| self.each().find(is_down).map(|(key, value)| self.sign(key, value)))
    }

    pub fn in_part(&self) -> Option<Sign> {
        let is_down = |(key, value): &(&String, &Value)| is_flag(FLAGS, key) && **value == false;
        self.worst(|key| is_overall(key) || is_of_part(key), |it| it >= Meaning::Busy)
            .or_else(|| self.each().find(is_down).map(|(key, value)| self.sign(key, value)))
            .or_else(|| self.error().filter(|_| !self.has_good_word()))
    }

    /// A status that has only a sentence.
    pub fn complaint(&self) -> Option<Sign> {
        self.worst(|key| ["message", "reason"].contains(&key), |it| it >= Meaning::Busy)
    }

    fn error(&self) -> Option<Sign> {
        error_in(self.map?).map(|(key, value)| self.sign(key, value))
    }

    fn each(&self) -> impl Iterator<Item = (&'a String, &'a Value)> + use<'a> {
        self.map.into_iter().flatten()
    }

    fn worst(&self, is_field: impl Fn(&str) -> bool, counts: impl Fn(Meaning) -> bool) -> Option<Sign> {
        let texts = self.each().filter(|(key, _)| is_field(key)).filter_map(|(key, value)| {
            let inner = INNER.iter().map(move |inner| (format!("{key}.{inner}"), &value[*inner]));
            inner.chain([(key.clone(), value)]).find(|(_, value)| value.is_string())
        });
        let meant = texts.filter_map(|(key, value)| {
            // A job that streams is meant to keep running, and says so in a field such as `jobStatus`.
            let is_running =
                self.is_task && is_of_task(key.split('.').next()?) && words(value.as_str()?) == ["running"];
            Some((if is_running { Meaning::Busy } else { meaning(value.as_str()?) }, key, value))
        });
        let (_, key, value) = meant.filter(|(meaning, ..)| counts(*meaning)).max_by_key(|(meaning, ..)| *meaning)?;
        Some(self.sign(&key, value))
    }

    fn sign(&self, key: &str, value: &Value) -> Sign {
        if self.path.is_empty() {
            return Sign::of_field(self.object, key, value);
        }
        Sign::new(format!("its {}.{key} is {value}", self.path), false)
    }
}

pub(in super::super) fn error(object: &Object) -> Option<(&str, &Value)> {
    error_in(object.value()["status"].as_object()?)
}

fn error_in(map: &Map<String, Value>) -> Option<(&str, &Value)> {
    let is_set = |value: &Value| value.as_str().is_some_and(|text| !text.is_empty());
    map.iter().filter(|(key, _)| is_error(key)).find_map(|(key, value)| {
        let texts = [value, &value["message"], &value[0], &value[0]["message"]];
        texts.into_iter().find(|it| is_set(it)).map(|text| (key.as_str(), text))
    })
}

/// Such as `error`, `errMsg`, `failureReason` or `validationErrors`.
fn is_error(key: &str) -> bool {
    let mut words = words(key);
    words.pop_if(|last| is_listed("description message msg reason", last));
    words.last().is_some_and(|last| is_listed("err error errors failure", last)) && is_about_now(key)
}

pub(super) fn is_about_now(key: &str) -> bool {
    !words(key).iter().any(|word| is_listed(ELSEWHERE, word))
}

fn is_unsettled(meaning: Meaning) -> bool {
    !matches!(meaning, Meaning::Good | Meaning::None)
}

fn is_overall(key: &str) -> bool {
    is_listed(STATES, &key.to_ascii_lowercase())
}

fn is_of_task(key: &str) -> bool {
    is_overall(key) || key.ends_with("Result")
}

fn is_of_part(key: &str) -> bool {
    let is_past = ["last", "previous", "desired", "target"].iter().any(|start| key.starts_with(start));
    ["Status", "State", "Phase", "Result", "Health"].iter().any(|end| key.ends_with(end)) && !is_past
}

fn is_flag(flags: &str, key: &str) -> bool {
    is_listed(flags, &key.strip_prefix("is").unwrap_or(key).to_ascii_lowercase())
}
