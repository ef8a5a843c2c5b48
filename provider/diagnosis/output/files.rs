//! Complaints about a file, set against the container's mounts and its user.

use std::path::Path;

use serde_json::Value;

use super::Said;
use crate::{
    diagnosis::{
        reference::keys,
        scheduling::detail::Detail,
        walk::{Lookup, Walk},
        wording::{items, plain, quoted, text},
    },
    object::Object,
};

/// The volumes whose files the kubelet writes.
const WRITTEN: [&str; 4] = ["configMap", "secret", "projected", "downwardAPI"];
const TOKEN: &str = "kubernetes.io/serviceaccount";

/// A volume as the container has it.
struct Mount<'a> {
    spec: &'a Value,
    volume: &'a Value,
    name: &'a str,
    path: &'a str,
}

pub(super) fn volume_of_claim<'a>(walk: &Walk<'a>, pod: &Object, name: &str) -> Option<&'a Object> {
    let Lookup::Found(claim) = walk.find("PersistentVolumeClaim", pod.namespace(), name) else { return None };
    match walk.find("PersistentVolume", None, claim.str_at("/spec/volumeName")?) {
        Lookup::Found(volume) => Some(volume),
        Lookup::Absent | Lookup::Unknown => None,
    }
}

pub(super) fn setting(said: &Said<'_>) -> Option<Detail> {
    // A shell begins with the name of its script, so the file comes last.
    let path = said.words("/._-").rfind(|word| word.starts_with('/') && !word.starts_with("//"));
    let holders = mounts(said).filter(|mount| path.is_some_and(|path| Path::new(path).starts_with(mount.path)));
    let mount = holders.max_by_key(|mount| mount.path.len());
    if said.has(&["read-only file system", "erofs"]) {
        read_only(said, mount)
    } else if said.has(&["permission denied", "eacces", "accessdeniedexception", "not writable"]) {
        denied(said, path, mount)
    } else if said.has(&["operation not permitted"]) {
        // Only its owner may change the mode of a directory, whatever its group.
        let (mount, user) = (mount?, said.user().filter(|user| *user != 0)?);
        let fact = format!("it runs as user {user}, who does not own volume \"{}\"", mount.name);
        Some(Detail::new(fact, "chown the volume in an init container that runs as root"))
    } else if said.has(&["no space left", "enospc", "disk quota exceeded"]) {
        full(mount, path?)
    } else if said.has(&["is a directory", "eisdir"]) {
        not_a_file(&mount.filter(|it| Some(it.path) == path)?)
    } else if said.has(&["no such file", "not found", "enoent", "does not exist", "nonexistent directory", "missing"]) {
        absent(said, path?, mount)
    } else {
        None
    }
}

fn mounts<'a>(said: &Said<'a>) -> impl Iterator<Item = Mount<'a>> + use<'a> {
    let volumes = said.pod.list_at("/spec/volumes");
    items(&said.container["volumeMounts"]).iter().filter_map(move |spec| {
        let volume = volumes.iter().find(|it| it["name"] == spec["name"])?;
        Some(Mount { spec, volume, name: text(&spec["name"]), path: text(&spec["mountPath"]).trim_end_matches('/') })
    })
}

impl<'a> Mount<'a> {
    fn written(&self) -> Option<&'a Value> {
        WRITTEN.iter().find_map(|source| self.volume.get(source))
    }

    fn is(&self, source: &str) -> bool {
        self.volume.get(source).is_some()
    }

    /// The names of its files, if they are known. No Secret is read for this.
    fn files(&self, said: &Said<'a>) -> Option<Vec<&'a str>> {
        let listed = items(&self.written()?["items"]);
        if !listed.is_empty() {
            return Some(listed.iter().map(|it| text(&it["path"])).collect());
        }
        match said.config_map(self.volume["configMap"]["name"].as_str()?) {
            Lookup::Found(found) => Some(keys(found)),
            Lookup::Absent | Lookup::Unknown => None,
        }
    }
}

fn read_only(said: &Said<'_>, mount: Option<Mount<'_>>) -> Option<Detail> {
    let Some(mount) = mount else {
        let next = "mount an emptyDir where it writes, or turn readOnlyRootFilesystem off";
        return (said.security("readOnlyRootFilesystem") == true)
            .then(|| Detail::new("it has readOnlyRootFilesystem", next));
    };
    let Mount { name, path, .. } = mount;
    if mount.written().is_some() {
        let fact = format!("volume \"{name}\" at {path} is of a kind that is always read-only");
        return Some(Detail::new(fact, "mount an emptyDir there, and copy the files into it in an init container"));
    }
    let place = [(mount.spec, "volumeMount"), (&mount.volume["persistentVolumeClaim"], "persistentVolumeClaim")];
    let (_, place) = place.into_iter().find(|(holder, _)| holder["readOnly"] == true)?;
    Some(Detail::new(format!("volume \"{name}\" is mounted readOnly"), format!("remove readOnly from its {place}")))
}

fn denied(said: &Said<'_>, path: Option<&str>, mount: Option<Mount<'_>>) -> Option<Detail> {
    let mode = mount.as_ref().and_then(Mount::written).map(|it| it["defaultMode"].as_i64().unwrap_or(0o644));
    if let Some((mount, mode)) = mount.as_ref().zip(mode)
        && mode & 0o111 == 0
        && (mode & 0o004 != 0 || said.user() == Some(0))
    {
        return Some(not_executable(mount.name));
    }
    let who = match said.user() {
        Some(0) => return None,
        Some(user) => format!("user {user}"),
        None => "its image's user".to_owned(),
    };
    let is_lasting = |it: &Mount<'_>| it.written().is_none() && !it.is("emptyDir");
    let mount = match (mount, path) {
        (Some(mount), _) => mount,
        (None, Some(_)) => {
            let next = "mount an emptyDir where it writes, or set runAsUser to the owner of that path in the image";
            return said.user().map(|_| Detail::new(format!("runAsUser makes it {who}"), next));
        }
        // Many programs name a file from their working directory, or not at all.
        (None, None) if said.has(&["file", "dir", "open", "creat", "writ"]) => mounts(said).find(is_lasting)?,
        (None, None) => return None,
    };
    let (name, claim) = (mount.name, mount.volume["persistentVolumeClaim"]["claimName"].as_str());
    let source =
        claim.and_then(|it| volume_of_claim(said.walk, said.pod, it)).map_or(mount.volume, |it| &it.value()["spec"]);
    let is_shared = source.get("csi").is_some() && items(&source["accessModes"]).iter().any(|it| it == "ReadWriteMany");
    if source.get("hostPath").is_some() {
        let fact = format!("it runs as {who}, and volume \"{name}\" is a hostPath, to which fsGroup does not apply");
        return Some(Detail::new(fact, "chown the volume in an init container that runs as root"));
    }
    if source.get("nfs").is_some() || is_shared {
        let fact = format!("it runs as {who}, and volume \"{name}\" is shared, so that fsGroup may not apply");
        return Some(Detail::new(fact, "give that user access on the volume's server, or set runAsUser to its owner"));
    }
    let group = said.security("runAsGroup").as_i64().filter(|it| *it > 0).or(said.user());
    let group = group.map_or_else(|| "that user's group".to_owned(), |it| it.to_string());
    (said.security("fsGroup").is_null() && !mount.is("emptyDir")).then(|| {
        let fact = format!("it runs as {who}, and no fsGroup gives that user volume \"{name}\"");
        // The kubelet leaves a local volume as it is while another Pod has it mounted.
        let first = if source.get("local").is_some() {
            ", after scaling to 0, since no Pod may have this volume then"
        } else {
            ""
        };
        Detail::new(fact, format!("set the Pod's securityContext.fsGroup to {group}{first}"))
    })
}

pub(crate) fn not_executable(volume: &str) -> Detail {
    let fact = format!("the files of volume \"{volume}\" are not executable");
    Detail::new(fact, "set the volume's defaultMode to 493, which is 0755")
}

fn full(mount: Option<Mount<'_>>, path: &str) -> Option<Detail> {
    let Some(Mount { volume, name, .. }) = mount else {
        let next = "mount an emptyDir with medium: Memory on /dev/shm";
        return path.starts_with("/dev/shm").then(|| Detail::new("a container's /dev/shm is small", next));
    };
    if let Some(limit) = volume["emptyDir"].get("sizeLimit").filter(|_| volume["emptyDir"]["medium"] == "Memory") {
        let fact = format!("volume \"{name}\" is full at its sizeLimit of {}", plain(limit));
        return Some(Detail::new(fact, "raise the volume's sizeLimit, or make the program write less"));
    }
    let claim = volume["persistentVolumeClaim"]["claimName"].as_str()?;
    let next = "raise its resources.requests.storage, if its class allows expansion, or free some of it";
    Some(Detail::new(format!("PersistentVolumeClaim \"{claim}\" is full"), next))
}

fn not_a_file(mount: &Mount<'_>) -> Option<Detail> {
    let Mount { name, path, .. } = mount;
    mount.written()?;
    Some(match mount.spec["subPath"].as_str() {
        Some(part) => Detail::new(
            format!("volume \"{name}\" has no file \"{part}\", so {path} is an empty directory"),
            "set the mount's subPath to one of the volume's keys",
        ),
        None => Detail::new(
            format!("volume \"{name}\" is mounted as the directory {path}"),
            "to mount one file, name its key in the mount's subPath",
        ),
    })
}

fn absent(said: &Said<'_>, path: &str, mount: Option<Mount<'_>>) -> Option<Detail> {
    if path.contains(TOKEN) {
        let is_mounted = items(&said.container["volumeMounts"]).iter().any(|it| text(&it["mountPath"]).contains(TOKEN));
        let next = "set the Pod's automountServiceAccountToken to true";
        return (!is_mounted).then(|| Detail::new("no ServiceAccount token is mounted", next));
    }
    let file = path.rsplit('/').next()?;
    let has_file =
        |it: &Mount<'_>| it.spec["subPath"].is_null() && it.files(said).is_some_and(|all| all.contains(&file));
    if let Some(Mount { name, path: place, .. }) = mounts(said).find(has_file) {
        let fact = format!("volume \"{name}\" has that file, but is mounted at {place}");
        return (path != format!("{place}/{file}"))
            .then(|| Detail::new(fact, "correct the mountPath, or the program's path"));
    }
    let mount = mount?;
    let Mount { name, path: place, .. } = mount;
    if let Some(wanted) = mount.volume["configMap"]["name"].as_str()
        && matches!(said.config_map(wanted), Lookup::Absent)
    {
        let fact = format!("volume \"{name}\" is empty, since its optional ConfigMap \"{wanted}\" does not exist");
        return Some(Detail::new(fact, "create it in this namespace, or correct the name"));
    }
    let has = mount.files(said).filter(|it| !it.is_empty()).map(|it| format!(", has only {},", quoted(it)));
    let fact = format!(
        "volume \"{name}\" is mounted at {place}{} and hides what the image has there",
        has.unwrap_or_default()
    );
    Some(Detail::new(
        fact,
        match mount.written() {
            Some(_) => {
                "give the volume a key of that name; or, if the file is the image's, mount single files by subPath"
            }
            None => "put the file in the volume; or, if it is the image's, change the mountPath",
        },
    ))
}
