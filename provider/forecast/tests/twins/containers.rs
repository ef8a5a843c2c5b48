//! Mounts, variables, probes and what else a node will not start.

use super::*;

fn scripts() -> Object {
    core("ConfigMap", "scripts", json!({"data": {"run.sh": ""}}))
}

fn mounted(command: Value, mut mount: Value, mut volume: Value) -> Scene {
    (mount["name"], volume["name"]) = ("files".into(), "files".into());
    let main = json!({"command": command, "volumeMounts": [mount]});
    program([scripts(), workload("Deployment", "web", main, json!({"volumes": [volume]}))])
}

fn at(path: &str) -> Value {
    json!({"mountPath": path})
}

fn with_mode(mode: impl Into<Value>) -> Value {
    json!({"configMap": {"name": "scripts", "defaultMode": mode.into()}})
}

#[test]
fn a_mount_that_hides_the_command() {
    for (command, words) in [
        (
            json!(["/bin/httpd"]),
            r#"will not start: the mount of ConfigMap "scripts" at "/bin" hides command "/bin/httpd""#,
        ),
        (json!(["httpd"]), r#"may not start: the mount of ConfigMap "scripts" at "/bin" hides command "/bin/httpd""#),
        (Value::Null, "may not start: the mount of ConfigMap \"scripts\" at \"/bin\" hides the image's programs"),
    ] {
        twins(words, |sound| mounted(command.clone(), at(either(sound, "/bi", "/bin")), with_mode(Value::Null)));
    }
    twins("hides command", |sound| {
        let mount = either(sound, json!({"mountPath": "/bin/run.sh", "subPath": "run.sh"}), at("/bin/"));
        mounted(json!(["/bin/httpd"]), mount, with_mode(0o755))
    });
    twins(r#"hides command "/app/rnu.sh""#, |sound| {
        mounted(json!(["sh", either(sound, "/app/run.sh", "/app/rnu.sh")]), at("/app"), with_mode(Value::Null))
    });
    twins(r#"the mount of volume "files" at "/app" hides"#, |sound| {
        let mut scene = mounted(json!(["/app/server"]), at("/app"), json!({"emptyDir": {}}));
        let filler = json!({"name": "copy", "volumeMounts": [{"name": either(sound, "files", "other")}]});
        scene.program[1].set(&["spec", "template", "spec", "initContainers"], vec![filler]);
        scene
    });
    twins("hides command", |sound| {
        mounted(json!(["/app/server"]), at("/app"), either(sound, json!({"hostPath": {}}), with_mode(0o755)))
    });
}

#[test]
fn a_mounted_command_that_cannot_be_run() {
    let words = r#"command "/app/run.sh" of container "main" is not executable: it is a file of ConfigMap "scripts", with mode 0644"#;
    for command in [json!(["/app/run.sh"]), json!(["sh", "-c", "/app/run.sh"])] {
        for mode in [json!(0o555), json!(UNKNOWN)] {
            twins(words, |sound| {
                mounted(command.clone(), at("/app"), with_mode(either(sound, mode.clone(), Value::Null)))
            });
        }
    }
    twins("is not executable", |sound| {
        let item = json!({"key": "run.sh", "path": "bin/go", "mode": either(sound, 0o700, 0o600)});
        mounted(
            json!(["/app/bin/go"]),
            at("/app"),
            json!({"projected": {"sources": [{"configMap": {"name": "scripts", "items": [item]}}]}}),
        )
    });
    twins(r#"may not run as meant: ConfigMap "scripts" has no file "run""#, |sound| {
        mounted(
            Value::Null,
            json!({"mountPath": "/etc/run", "subPath": either(sound, "run.sh", "run")}),
            with_mode(Value::Null),
        )
    });
}

#[test]
fn a_value_that_cannot_be_a_variable() {
    let long = "x".repeat(128 << 10);
    for (field, value, flaw) in [
        ("data", "YQBi", "holds a NUL byte"),
        ("data", "/w==", "is not UTF-8"),
        ("stringData", "a\0b", "holds a NUL byte"),
        ("stringData", &long, "is longer than 128 KiB"),
    ] {
        let login = |sound| core("Secret", "login", json!({field: {"A": either(sound, "YWJj", value)}}));
        let mood = if flaw == "is not UTF-8" { "may" } else { "will" };
        let words =
            format!(r#"{mood} not start: variable "A" of container "main", from key "A" of Secret "login", {flaw}"#);
        twins(&words, |sound| program([login(sound), needing_login("Deployment")]));
        twins(&words, |sound| program([reading("secretKeyRef", "login", "A")]).beside([login(sound)]));
        twins(&words, |sound| {
            let env = json!([{"name": either(sound, "A", "B"), "value": "plain"}]);
            program([login(false), deployment(json!({"env": env, "envFrom": [{"secretRef": {"name": "login"}}]}))])
        });
    }
    twins("is in binaryData", |sound| {
        let settings = core("ConfigMap", "settings", json!({either(sound, "data", "binaryData"): {"url": "YWJj"}}));
        program([settings, reading("configMapKeyRef", "settings", "url")])
    });
    twins(r#"variable "A" of container "main" holds a NUL byte"#, |sound| {
        program([deployment(json!({"env": [{"name": "A", "value": either(sound, "a", "\0")}]}))])
    });
}

#[test]
fn what_the_kubelet_refuses() {
    twins("has runAsNonRoot, but its user is root", |sound| {
        let main = json!({"securityContext": {"runAsUser": i64::from(sound)}});
        program([workload(
            "Deployment",
            "web",
            main,
            json!({"securityContext": {"runAsNonRoot": true, "runAsUser": 5}}),
        )])
    });
    for (valid, invalid) in [
        ("Registry.test:5000/web:V1", "registry.test/Web:1"),
        ("web@sha256:0a", "web:"),
        ("localhost:5000/web", "https://registry.test/web"),
        (UNKNOWN, "web:${TAG}"),
        ("web:1", "web:1:2"),
    ] {
        twins("is no valid name", |sound| program([deployment(json!({"image": either(sound, valid, invalid)}))]));
    }
    twins(r#"command "sleep …" of container "main" is a whole line"#, |sound| {
        program([deployment(json!({"command": either(sound, json!(["sleep", "9"]), json!(["sleep 9"]))}))])
    });
}

#[test]
fn a_probe_of_a_number_that_nothing_has() {
    let probed = || json!({"ports": http(), "readinessProbe": {"httpGet": {"port": 9090}}});
    let words = r#"may not be ready: the readiness probe of container "main" asks port 9090, which no container has"#;
    for (key, hint) in [
        ("ports", json!([{"containerPort": 9090}])),
        ("ports", json!([])),
        ("args", json!(["-admin", ":9090"])),
        ("args", json!(["--leader-elect"])),
        ("env", json!([{"name": "HEALTH", "value": "9090"}])),
        ("envFrom", json!([{"configMapRef": {"name": "settings", "optional": true}}])),
    ] {
        twins(words, |sound| {
            let mut main = probed();
            main.as_object_mut().unwrap().extend(sound.then(|| (key.to_owned(), hint.clone())));
            program([deployment(main)])
        });
    }
    twins(words, |sound| {
        let old = deployment(either(sound, probed(), json!({"ports": http()})));
        program([with(deployment(probed()), "spec.template.metadata.labels.edition", "2")]).after(old)
    });
    twins(
        "may not keep running: the liveness probe of container \"main\" asks port 80, and its command listens on none",
        |sound| {
            let script = either(sound, "echo up && httpd; sleep 9", "echo up && while true; do sleep 9; done");
            program([deployment(
                json!({"command": ["sh", "-c", script], "livenessProbe": {"tcpSocket": {"port": 80}}}),
            )])
        },
    );
}

#[test]
fn a_job_that_has_failed_and_is_not_changed() {
    let job = || workload("Job", "migrate", json!({}), json!({}));
    let ended = |how: &str| {
        with(job(), "status.conditions", json!([{"type": how, "status": "True", "reason": "BackoffLimitExceeded"}]))
    };
    let again = |declared, how| Scene { deployed: vec![job()], ..program([declared]).beside([ended(how)]) };
    let words = "will not complete: it has failed, and a Job runs only once";
    twins(words, |sound| again(job(), either(sound, "Complete", "Failed")));
    twins(words, |sound| {
        again(with(job(), "metadata.annotations", json!({"pulumi.com/skipAwait": sound.to_string()})), "Failed")
    });
}
