//! An Event, as the rules and the diagnosis both read it.

use jiff::Timestamp;

use super::goal::timestamp;
use crate::object::Object;

#[derive(Clone, Copy)]
pub(crate) struct Event<'a> {
    pub name: &'a str,
    pub is_warning: bool,
    pub reason: &'a str,
    pub message: &'a str,
    pub count: i64,
    /// The kubelet stops reporting after a burst, so this can be minutes behind a failure that goes on.
    pub last_seen: Option<Timestamp>,
    field_path: &'a str,
}

impl<'a> Event<'a> {
    pub fn new(event: &'a Object) -> Self {
        let text = |pointer| event.str_at(pointer).unwrap_or_default();
        let times = ["/series/lastObservedTime", "/lastTimestamp", "/eventTime", "/metadata/creationTimestamp"];
        Self {
            name: event.name(),
            is_warning: text("/type") == "Warning",
            reason: text("/reason"),
            message: text("/message").trim_start_matches("(combined from similar events): ").trim_end(),
            count: event.int_at("/series/count").or(event.int_at("/count")).unwrap_or(1),
            last_seen: times.into_iter().find_map(|pointer| timestamp(event.str_at(pointer))),
            field_path: text("/involvedObject/fieldPath"),
        }
    }

    pub fn is_about_container(&self, name: &str) -> bool {
        self.field_path.strip_suffix('}').and_then(|path| path.split_once('{')).is_some_and(|(_, it)| it == name)
    }
}
