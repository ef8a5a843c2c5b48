//! A mount that hides a container's command, or holds it as a file that cannot be run.

use std::collections::BTreeMap;

use serde_json::Value;

use super::variables::Contents;
use crate::{
    diagnosis::wording::{items, quoted, text},
    object::template,
    readiness::{Finding, Level},
};

const DEFAULT_MODE: i64 = 0o644;
/// Nearly every image has its programs there.
const SYSTEM_FOLDERS: [&str; 2] = ["/bin", "/usr/bin"];
const OTHERS_ON_PATH: [&str; 4] = ["/usr/local/bin", "/usr/local/sbin", "/sbin", "/usr/sbin"];

pub(crate) struct Mounts<'a> {
    pub pod_spec: &'a Value,
    pub container: &'a Value,
    pub contents: Contents<'a>,
}

/// A volume whose files follow from the Pod's spec.
struct Files {
    /// Such as `ConfigMap "scripts"`.
    source: String,
    modes: BTreeMap<String, i64>,
}

impl Mounts<'_> {
    /// From the spec alone. Where a bare name or the image's own command is found is not known.
    pub fn foreseen(&self) -> Option<Finding> {
        let words = ["command", "args"].iter().flat_map(|key| items(&self.container[key]));
        let words: Vec<_> = words.map(text).collect();
        let Some(command) = items(&self.container["command"]).first().map(text) else {
            return self.over_folder(&SYSTEM_FOLDERS, None).map(doubtful);
        };
        let own = match self.absolute(command) {
            Some(path) => self.of_file(&path, true),
            None => self.over_folder(&SYSTEM_FOLDERS, Some(command)).map(doubtful),
        };
        let is_shell = matches!(command.rsplit('/').next(), Some("sh" | "ash" | "bash" | "dash"));
        own.or_else(|| match words[..] {
            [_, "-c", line, ..] if is_shell => self.of_file(&self.absolute(line.trim())?, true),
            [_, script, ..] if is_shell => self.of_file(&self.absolute(script)?, false),
            _ => None,
        })
    }

    /// For a command that the runtime could not run.
    pub fn explain(&self, command: &str) -> Option<Finding> {
        match self.absolute(command) {
            Some(path) => self.of_file(&path, true),
            None => self.over_folder(&[&SYSTEM_FOLDERS[..], &OTHERS_ON_PATH].concat(), Some(command)),
        }
    }

    /// The kubelet mounts an empty folder in the place of such a file.
    pub fn absent_sub_path(&self) -> Option<Finding> {
        items(&self.container["volumeMounts"]).iter().find_map(|mount| {
            let file = mount["subPath"].as_str().filter(|it| is_plain(it))?.trim_start_matches("./");
            let files = self.files(mount).filter(|it| !it.modes.is_empty())?;
            let is_there = files.modes.keys().any(|it| below(it, file).is_some());
            let cause = format!(
                "{} has no file \"{file}\", so container {} gets an empty folder at {}",
                files.source, self.container["name"], mount["mountPath"]
            );
            let next = format!("set subPath to one that it has: {}", quoted(files.modes.keys()));
            (!is_there && file != ".").then(|| Finding::new(Level::Warning, cause).next(next))
        })
    }

    fn absolute(&self, command: &str) -> Option<String> {
        if !is_plain(command) || !command.contains('/') {
            return None;
        }
        if command.starts_with('/') {
            return Some(command.to_owned());
        }
        let folder = self.container["workingDir"].as_str().filter(|it| it.starts_with('/') && is_plain(it))?;
        Some(format!("{}/{}", folder.trim_end_matches('/'), command.trim_start_matches("./")))
    }

    fn over_folder(&self, folders: &[&str], command: Option<&str>) -> Option<Finding> {
        folders.iter().find_map(|folder| {
            let (mount, _) = self.mount_of(folder)?;
            match command {
                Some(name) => self.of_file(&format!("{folder}/{name}"), true).filter(|_| is_plain(name)),
                None => Some(self.hidden("the image's programs", mount, &self.files(mount)?)),
            }
        })
    }

    /// The innermost mount that covers a path, and the rest of the path.
    fn mount_of<'p>(&self, path: &'p str) -> Option<(&Value, &'p str)> {
        let mounts = items(&self.container["volumeMounts"]).iter();
        let covering = mounts.filter_map(|it| Some((it, below(path, it["mountPath"].as_str()?)?)));
        covering.min_by_key(|(_, rest)| rest.len())
    }

    fn of_file(&self, path: &str, is_executed: bool) -> Option<Finding> {
        let (mount, rest) = self.mount_of(path)?;
        let folder = text(&mount["subPath"]).trim_start_matches("./").trim_end_matches('/');
        let files =
            self.files(mount).filter(|_| mount["subPathExpr"].is_null() && (folder.is_empty() || is_plain(folder)))?;
        let file = [folder, rest].into_iter().filter(|it| !matches!(*it, "" | ".")).collect::<Vec<_>>().join("/");
        let Some(mode) = files.modes.get(&file) else {
            return Some(self.hidden(&format!("command \"{path}\""), mount, &files));
        };
        let cause = format!(
            "command \"{path}\" of container {} is not executable: it is a file of {}, with mode {mode:04o}",
            self.container["name"], files.source
        );
        let next = format!("set defaultMode of volume {} to 0755, which is 493", mount["name"]);
        (is_executed && mode & 0o111 == 0).then(|| Finding::new(Level::Stuck, cause).next(next))
    }

    fn hidden(&self, what: &str, mount: &Value, files: &Files) -> Finding {
        let cause = format!(
            "the mount of {} at {} hides {what} of container {}",
            files.source, mount["mountPath"], self.container["name"]
        );
        let next = "mount it at another path, or mount single files with subPath";
        Finding::new(Level::Stuck, cause).next(match files.modes.is_empty() {
            true => "mount it at another path".to_owned(),
            false => format!("{next}; it has only {}", quoted(files.modes.keys())),
        })
    }

    fn files(&self, mount: &Value) -> Option<Files> {
        let volume = items(&self.pod_spec["volumes"]).iter().find(|it| it["name"] == mount["name"])?;
        let mut files = Files { source: format!("volume {}", volume["name"]), modes: BTreeMap::new() };
        if volume["emptyDir"].is_object() {
            // Another container may fill it.
            let may_mount = |it: &&Value| {
                let mounts = &it["volumeMounts"];
                !it.is_object() || mounts.is_string() || items(mounts).iter().any(|it| it["name"] == mount["name"])
            };
            let is_alone = template::containers(self.pod_spec).filter(may_mount).count() == 1;
            return (is_alone && !self.pod_spec["initContainers"].is_string()).then_some(files);
        }
        let projected = &volume["projected"];
        let sources = if projected.is_object() { items(&projected["sources"]) } else { std::slice::from_ref(volume) };
        for source in sources {
            let kinds = [("ConfigMap", "configMap"), ("Secret", "secret")];
            let (kind, source) = kinds.into_iter().find_map(|(kind, key)| Some((kind, source.get(key)?)))?;
            let name = source.get("secretName").unwrap_or(&source["name"]).as_str()?;
            let mode = |item: &Value| {
                let given = [&item["mode"], &source["defaultMode"], &projected["defaultMode"]];
                given.into_iter().find(|it| !it.is_null()).map_or(Some(DEFAULT_MODE), Value::as_i64)
            };
            if source["items"].is_string() {
                return None;
            }
            for item in items(&source["items"]) {
                let path = item["path"].as_str().filter(|it| is_plain(it))?;
                files.modes.insert(path.trim_start_matches("./").to_owned(), mode(item)?);
            }
            if items(&source["items"]).is_empty() {
                for key in (self.contents)(kind, name)?.keys() {
                    files.modes.insert(key.clone(), mode(&Value::Null)?);
                }
            }
            if !projected.is_object() {
                files.source = format!("{kind} \"{name}\"");
            }
        }
        (!sources.is_empty()).then_some(files)
    }
}

/// One path, with nothing in it to expand or to resolve, and known.
fn is_plain(path: &str) -> bool {
    let is_usual = |it: char| it.is_alphanumeric() || "/._-+".contains(it);
    !path.is_empty()
        && path.chars().all(is_usual)
        && !["..", "//", "/./"].iter().any(|it| path.contains(it))
        && !path.contains(crate::property::value::UNKNOWN)
}

/// The rest of a path that is the folder, or is in it.
fn below<'a>(path: &'a str, folder: &str) -> Option<&'a str> {
    let rest = path.strip_prefix(folder.trim_end_matches('/'))?;
    if rest.is_empty() { Some(rest) } else { rest.strip_prefix('/') }
}

fn doubtful(finding: Finding) -> Finding {
    Finding { level: Level::Warning, ..finding }
}
