//! Complaints about a variable, set against the container's environment.

use super::Said;
use crate::{
    diagnosis::{
        reference::keys,
        scheduling::detail::Detail,
        walk::Lookup,
        wording::{items, text},
    },
    object::Object,
};

const UNSET: [&str; 11] = [
    "not set",
    "unset",
    "not defined",
    "undefined",
    "unbound",
    "required",
    "missing",
    "must be set",
    "keyerror",
    "is empty",
    "not specified",
];
/// In capitals, and no variables.
const LEVELS: [&str; 6] = ["CRITICAL", "ERROR", "FATAL", "INFO", "WARN", "WARNING"];

pub(super) fn setting(said: &Said<'_>) -> Option<Detail> {
    service_link(said).or_else(|| unexpanded(said)).or_else(|| unset(said))
}

fn names<'a>(said: &Said<'a>) -> impl Iterator<Item = &'a str> + use<'a> {
    items(&said.container["env"]).iter().map(|it| text(&it["name"]))
}

/// Each Service gives the Pods of its namespace a variable such as `CACHE_PORT=tcp://10.0.0.7:6379`, which a program
/// may take for a setting of its own.
fn service_link(said: &Said<'_>) -> Option<Detail> {
    let is_used_as_meant = said.has(&["refused", "timed out", "timeout", "unreachable", "connecting", "connected"]);
    if said.pod.bool_at("/spec/enableServiceLinks") == Some(false) || is_used_as_meant {
        return None;
    }
    let variable = |service: &Object| format!("{}_PORT", service.name().to_uppercase().replace('-', "_"));
    let has_address = |service: &&Object| {
        let address = service.str_at("/spec/clusterIP").filter(|it| *it != "None");
        address.is_some_and(|it| said.has(&[&format!("//{it}:")]))
    };
    // Without its value in the line, the variable may be one that `envFrom` sets.
    let has_name = |service: &&Object| {
        service.str_at("/spec/clusterIP").is_some_and(|it| it != "None")
            && said.container["envFrom"].is_null()
            && said.words("_").any(|word| word == variable(service))
            && said.has(&["invalid", "integer", "number", "numeric", "pars", "bad "])
    };
    let mut services = said.services()?;
    services.retain(|it| names(said).all(|name| name != variable(it)));
    let service = services.iter().copied().find(has_address).or_else(|| services.iter().copied().find(has_name))?;
    let variable = variable(service);
    let fact =
        format!("Service \"{}\" sets its variable {variable} to an address that begins with tcp://", service.name());
    Some(Detail::new(
        fact,
        format!("set enableServiceLinks: false in the Pod's spec, or give {variable} a value in env"),
    ))
}

/// Kubernetes expands only `$(NAME)`, and only for a variable that is defined before.
fn unexpanded(said: &Said<'_>) -> Option<Detail> {
    let words = ["command", "args"].into_iter().flat_map(|field| items(&said.container[field])).map(text);
    let values = items(&said.container["env"]).iter().map(|it| text(&it["value"]));
    let written: Vec<_> = words.chain(values).collect();
    let is_shown = |form: String| said.line.contains(&form) && written.iter().any(|it| it.contains(&form));
    let name = said.words("_").filter(|it| is_name(it)).find(|name| {
        is_shown(format!("$({name})"))
            || (names(said).any(|it| it == *name)
                && [format!("${name}"), format!("${{{name}}}")].into_iter().any(is_shown))
    })?;
    Some(match (is_shown(format!("$({name})")), names(said).any(|it| it == name)) {
        (true, true) => {
            Detail::new(format!("$({name}) is used before it is defined"), format!("move {name} up in env"))
        }
        (true, false) => Detail::new(format!("$({name}) names no variable in env"), "define it, or correct the name"),
        (false, _) => {
            Detail::new(format!("no shell expands ${name}"), format!("write $({name}), which Kubernetes expands"))
        }
    })
}

fn unset(said: &Said<'_>) -> Option<Detail> {
    let is_about_variables = said.has(&["variable", "env", "parameter not set", "keyerror"]);
    let is_wanted = |word: &&str| is_name(word) && !LEVELS.contains(word) && (word.contains('_') || is_about_variables);
    let wanted: Vec<_> = said.words("_").filter(is_wanted).filter(|_| said.has(&UNSET)).collect();
    let own = items(&said.container["env"]).iter().find(|it| wanted.contains(&text(&it["name"])));
    if let Some(variable) = own {
        let name = text(&variable["name"]);
        let mut sources = ["configMapKeyRef", "secretKeyRef"].into_iter().map(|it| &variable["valueFrom"][it]);
        if let Some(source) = sources.find(|it| it["optional"] == true) {
            let fact = format!("{name} comes from the optional key {} of {}", source["key"], source["name"]);
            return Some(Detail::new(fact, "create that key, or correct its name or that of its object"));
        }
        let is_empty = variable["valueFrom"].is_null() && text(&variable["value"]).is_empty();
        return is_empty.then(|| Detail::new(format!("{name} has no value in env"), "give it one"));
    }
    wanted.first()?;
    let (mut defined, mut is_whole): (Vec<_>, _) = (names(said).map(str::to_owned).collect(), true);
    for source in items(&said.container["envFrom"]) {
        match source["configMapRef"]["name"].as_str().map(|name| (name, said.config_map(name))) {
            Some((_, Lookup::Found(found))) => {
                defined.extend(keys(found).iter().map(|key| format!("{}{key}", text(&source["prefix"]))));
            }
            Some((name, Lookup::Absent)) => {
                let fact = format!("the optional ConfigMap \"{name}\" of its envFrom does not exist");
                return Some(Detail::new(fact, "create it in this namespace, or correct the name"));
            }
            _ => is_whole = false,
        }
    }
    if defined.iter().any(|it| wanted.contains(&it.as_str())) {
        return None;
    }
    let is_slip = |name: &&String| {
        wanted.iter().any(|it| strsim::damerau_levenshtein(&name.to_uppercase(), it) <= (it.len() / 5).min(2))
    };
    match defined.iter().find(is_slip) {
        Some(name) => Some(Detail::new(
            format!("it has the variable {name}, and not the one that it asks for"),
            format!("rename {name} as the log spells it"),
        )),
        None => {
            is_whole.then(|| Detail::new("its env lacks the variable that it asks for", "add that variable to env"))
        }
    }
}

fn is_name(word: &str) -> bool {
    word.len() > 2
        && word.starts_with(|it: char| it.is_ascii_uppercase())
        && word.chars().all(|it| it.is_ascii_uppercase() || it.is_ascii_digit() || it == '_')
}
