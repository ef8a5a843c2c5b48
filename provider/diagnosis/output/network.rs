//! Complaints about an address, set against the Pod's network settings and the Services beside it.

use super::Said;
use crate::{
    diagnosis::{
        pod::probe,
        scheduling::detail::Detail,
        stateful_set::IN_PARALLEL,
        wording::{is_similar, items, list, plain, quoted, text},
    },
    object::Object,
    readiness::pod,
};

const UNRESOLVED: [&str; 13] = [
    "bad address",
    "no such host",
    "enotfound",
    "eai_again",
    "not resolve",
    "can't resolve",
    "nxdomain",
    "can't find",
    "no servers could be reached",
    "name or service not known",
    "name resolution",
    "unknownhost",
    "host not found",
];

/// The programs with which a script waits for a host.
const PROBES: [&str; 7] = ["nslookup", "dig", "hosts", "nc", "ping", "wget", "curl"];

pub(super) fn setting(said: &Said<'_>) -> Option<Detail> {
    if let Some(detail) = later_peer(said) {
        Some(detail)
    } else if said.has(&["address already in use", "address in use", "eaddrinuse"]) {
        port_in_use(said)
    } else if said.has(&["bind", "listen"]) && said.has(&["permission denied", "eacces"]) {
        let fact = "without privileges it may not listen on a port below 1024";
        let next = "listen on a higher port, or set the sysctl net.ipv4.ip_unprivileged_port_start to 0";
        said.words("").any(|it| it.parse().is_ok_and(|port: u16| port < 1024)).then(|| Detail::new(fact, next))
    } else if said.has(&UNRESOLVED) {
        resolver(said).or_else(|| unknown_service(said))
    } else if said.has(&["refused", "timed out", "timeout"]) {
        unknown_port(said)
    } else if said.has(&["waiting"]) {
        unknown_service(said)
    } else {
        None
    }
}

/// A Pod of a StatefulSet that asks for one which is made only after it.
fn later_peer(said: &Said<'_>) -> Option<Detail> {
    let set = said.walk.seen.subject();
    let own = pod::ordinal(said.pod).filter(|_| crate::diagnosis::stateful_set::is_held_by(said.walk, said.pod))?;
    let end = set.int_at("/spec/ordinals/start").unwrap_or(0).saturating_add(set.int_at("/spec/replicas")?);
    let mut peers =
        said.words("-").filter_map(|it| it.strip_prefix(set.name())?.strip_prefix('-')?.parse::<i64>().ok());
    let peer = peers.find(|peer| *peer > own && *peer < end)?;
    let fact = format!("it asks for Pod \"{}-{peer}\", which is not made until this one is ready", set.name());
    Some(Detail::new(fact, IN_PARALLEL))
}

fn port_in_use(said: &Said<'_>) -> Option<Detail> {
    if said.pod.bool_at("/spec/hostNetwork") == Some(true) {
        return Some(Detail::new(
            "with hostNetwork it shares the node's ports",
            "remove hostNetwork, or use another port",
        ));
    }
    let others = crate::object::template::lasting_containers(pod::spec(said.pod)).map(|it| text(&it["name"]));
    let others: Vec<_> = others.filter(|name| said.container["name"] != *name).collect();
    let fact = format!("it shares the Pod's ports with container {}", quoted(&others));
    (!others.is_empty()).then(|| Detail::new(fact, "have each container listen on a port of its own"))
}

fn resolver(said: &Said<'_>) -> Option<Detail> {
    let policy = said.pod.str_at("/spec/dnsPolicy").unwrap_or("ClusterFirst");
    let is_on_host = said.pod.bool_at("/spec/hostNetwork") == Some(true);
    let wanted = if is_on_host { "ClusterFirstWithHostNet" } else { "ClusterFirst" };
    let fact = match policy {
        "None" => "with dnsPolicy None it asks only the nameservers of its dnsConfig".to_owned(),
        "Default" => "with dnsPolicy Default it asks the node's nameservers, which know no Service".to_owned(),
        "ClusterFirst" if is_on_host => {
            "with hostNetwork it asks the node's nameservers, which know no Service".to_owned()
        }
        _ => return None,
    };
    Some(Detail::new(fact, format!("set dnsPolicy to {wanted}")))
}

/// A name in the line that the container's own spec has as a host. Its values may be secret, so they are not named.
fn unknown_service(said: &Said<'_>) -> Option<Detail> {
    let (services, namespace) = (said.services()?, said.pod.namespace()?);
    let exists = |name: &str| services.iter().any(|it| it.name() == name);
    if let Some(own) =
        said.pod.str_at("/spec/subdomain").filter(|own| !exists(own) && said.words("-").any(|it| it == *own))
    {
        let fact = format!("Service \"{own}\", under which the Pods have their names, does not exist");
        return Some(Detail::new(fact, "create it with clusterIP: None, or correct serviceName"));
    }
    let variables = items(&said.container["env"]).iter().filter(|it| is_about_host(text(&it["name"])));
    let variables = variables.map(|it| (format!("variable {}", text(&it["name"])), text(&it["value"])));
    let mut hosts = variables.chain(hosts_in_command(said).into_iter().map(|host| ("command".to_owned(), host)));
    let (place, name) = hosts.find_map(|(place, address)| {
        let host = host_of(address);
        let (name, rest) = host.split_once('.').unwrap_or((host, ""));
        let is_nearby =
            ["", namespace].contains(&rest) || rest.starts_with(&format!("{namespace}.svc")) || rest.starts_with('$');
        let is_label = name.starts_with(|it: char| it.is_ascii_lowercase()) && name != "localhost";
        (is_nearby && is_label && !exists(name) && said.words("-").any(|word| word == name)).then_some((place, name))
    })?;
    let next = match services.iter().find(|it| is_similar(it.name(), name)) {
        Some(service) => format!("use \"{}\", which exists", service.name()),
        None => "create that Service, or correct the name; one in another namespace is NAME.NAMESPACE".to_owned(),
    };
    Some(Detail::new(format!("its {place} names a host that is no Service of this namespace"), next))
}

fn hosts_in_command<'a>(said: &Said<'a>) -> Vec<&'a str> {
    let written = ["command", "args"].into_iter().flat_map(|field| items(&said.container[field])).map(text);
    let words = written.flat_map(|it| it.split([' ', '\n', ';', '"', '\'']));
    let words: Vec<_> = words.filter(|it| it.starts_with(char::is_alphabetic)).collect();
    words.windows(2).filter(|pair| PROBES.contains(&pair[0]) || pair[1].contains("://")).map(|pair| pair[1]).collect()
}

fn is_about_host(variable: &str) -> bool {
    ["HOST", "URL", "URI", "ADDR", "SERVER", "SERVICE", "ENDPOINT", "DSN"].iter().any(|it| variable.contains(it))
}

/// Of a URL, or of an address with a port.
fn host_of(value: &str) -> &str {
    let authority = value.split_once("://").map_or(value, |(_, rest)| rest).split('/').next().unwrap_or_default();
    authority.rsplit('@').next().and_then(|it| it.split(':').next()).unwrap_or_default()
}

/// A Service by its name or its address, with a port that it does not have.
fn unknown_port(said: &Said<'_>) -> Option<Detail> {
    let (services, namespace) = (said.services()?, said.pod.namespace()?);
    said.words("-.:").find_map(|word| {
        let (host, port) = word.rsplit_once(':')?;
        let is_named = |it: &&&Object| {
            let local = format!("{}.{namespace}", it.name());
            [it.name(), &local].contains(&host)
                || host.starts_with(&format!("{local}.svc"))
                || it.str_at("/spec/clusterIP") == Some(host)
        };
        let service =
            services.iter().find(is_named).filter(|it| it.str_at("/spec/clusterIP").is_some_and(|it| it != "None"))?;
        let ports: Vec<_> = service.list_at("/spec/ports").iter().map(|it| plain(&it["port"])).collect();
        let fact = format!("it calls Service \"{}\" on a port that the Service does not have", service.name());
        (port.parse::<u16>().is_ok() && !ports.iter().any(|it| it == port))
            .then(|| Detail::new(fact, format!("use port {}, or add that port to the Service", list(&ports))))
    })
}

/// Where a program has said that it listens, if no probe can reach it there.
pub(super) fn listener(log: &[Said<'_>]) -> Option<Detail> {
    let lines: Vec<_> = log.iter().filter(|it| it.has(&["listening", "running on", "serving", "started on"])).collect();
    let container = lines.first()?.container;
    let number = |port: &serde_json::Value| {
        let named = items(&container["ports"]).iter().find(|it| it["name"] == *port);
        plain(named.map_or(port, |it| &it["containerPort"]))
    };
    let probes =
        ["startupProbe", "readinessProbe", "livenessProbe"].into_iter().filter_map(|it| probe::port(&container[it]));
    let probed: Vec<_> = probes.map(number).collect();
    let on_probed: Vec<_> =
        lines.iter().filter(|it| it.words("").any(|word| probed.iter().any(|it| it == word))).collect();
    if on_probed.is_empty() {
        let ends_in_port = |word: &str| {
            word.rsplit_once(':').is_some_and(|(host, port)| {
                host.parse::<u8>().is_err() && !host.contains(':') && port.parse::<u16>().is_ok()
            })
        };
        let names_port = |it: &&Said<'_>| it.has(&["port "]) || it.words(".:").any(ends_in_port);
        let next = "set the probe's port to the one in the log, or make the program listen on the probe's";
        return lines.iter().any(names_port).then(|| Detail::new("its log says that it listens on another port", next));
    }
    // Some programs that listen on all addresses print that one for a browser.
    on_probed.iter().all(|it| it.has(&["127.0.0.1", "[::1]"])).then(|| {
        Detail::new(
            "its log says that it listens on loopback, which no probe reaches",
            "make the program listen on 0.0.0.0",
        )
    })
}
