//! Each program is written once, for a doomed version and a sound twin. `tests/cluster/doomed.py` shows on a real cluster
//! that each check foretells a real failure; these are its variants, and the programs that come close.

mod containers;
mod doubt;
mod limits;
mod scheduling;

use super::*;

/// The last object of the program is the one that fails.
#[derive(Default)]
struct Scene {
    program: Vec<Object>,
    /// What the program declared before.
    deployed: Vec<Object>,
    live: Vec<Object>,
    /// What a dry run makes of a Pod of the last object.
    admitted: Option<Object>,
}

fn program(objects: impl IntoIterator<Item = Object>) -> Scene {
    Scene { program: objects.into_iter().collect(), ..Scene::default() }
}

impl Scene {
    fn beside(mut self, live: impl IntoIterator<Item = Object>) -> Self {
        self.live.extend(live);
        self
    }

    /// Its Pods run on the only node, and are ready.
    fn after(mut self, deployed: Object) -> Self {
        let pods = (0..template::replicas(&deployed)).map(|at| {
            let mut running = pod(&format!("{}-{at}", deployed.name()), deployed.name(), template::spec(&deployed));
            running.set(&["spec", "nodeName"], "node");
            with(running, "status", json!({"conditions": [{"type": "Ready", "status": "True"}]}))
        });
        self.live.extend(pods.collect::<Vec<_>>());
        self.live.push(deployed.clone());
        self.deployed.push(deployed);
        self
    }

    fn forecasts(mut self) -> Vec<Forecast> {
        if self.live.iter().all(|it| it.kind() != "Node") {
            self.live.push(node("node"));
        }
        self.live.push(core("Namespace", "shop", json!({})));
        let before = |it: &Object| self.deployed.iter().find(|old| old.reference() == it.reference());
        let mut changes: Vec<_> = self.program.iter().map(|it| Change::new(before(it), it, None)).collect();
        changes.last_mut().unwrap().trial = self.admitted.as_ref().map(TrialPod::admitted);
        let checked = changes.iter().filter(|it| is_checked(it));
        checked.flat_map(|it| forecasts(it, &changes, &self.live, true)).collect()
    }
}

/// `words` are of the only warning that the doomed version gets.
#[track_caller]
fn twins(words: &str, scene: impl Fn(bool) -> Scene) {
    let doomed = scene(false);
    let subject = trim(doomed.program.last().unwrap()).reference();
    let found = doomed.forecasts();
    assert!(matches!(&found[..], [it] if it.subject == subject && it.to_string().contains(words)), "{found:#?}");
    assert_eq!(scene(true).forecasts(), []);
}

fn either<T>(is_sound: bool, sound: T, doomed: T) -> T {
    if is_sound { sound } else { doomed }
}

fn with(mut object: Object, path: &str, value: impl Into<Value>) -> Object {
    object.set(&path.split('.').collect::<Vec<_>>(), value.into());
    object
}

fn node(name: &str) -> Object {
    let status = json!({"allocatable": {"cpu": "2", "memory": "4Gi", "ephemeral-storage": "9Gi", "pods": "110"}});
    core("Node", name, json!({"metadata": {"labels": {"host": name}}, "status": status}))
}

fn core(kind: &str, name: &str, fields: Value) -> Object {
    object("v1", kind, name, fields)
}

/// `main` has the fields of its container, and `pod` those of its Pods.
fn workload(kind: &str, name: &str, mut main: Value, mut pod: Value) -> Object {
    main["name"] = "main".into();
    pod["containers"] = json!([main]);
    let template = json!({"metadata": {"labels": {"app": name}}, "spec": pod});
    let spec = json!({"selector": {"matchLabels": {"app": name}}, "template": template});
    match kind {
        "CronJob" => object("batch/v1", kind, name, json!({"spec": {"jobTemplate": {"spec": spec}}})),
        "Job" => object("batch/v1", kind, name, json!({"spec": spec})),
        _ => object("apps/v1", kind, name, json!({"spec": spec})),
    }
}

fn deployment(main: Value) -> Object {
    workload("Deployment", "web", main, json!({}))
}

fn with_pod(pod: Value) -> Object {
    workload("Deployment", "web", json!({}), pod)
}

fn sized(replicas: i64, resources: Value) -> Object {
    with(deployment(json!({"resources": resources})), "spec.replicas", replicas)
}

fn mounting(kind: &str, mut volume: Value) -> Object {
    volume["name"] = "data".into();
    workload(kind, "web", json!({"volumeMounts": [{"name": "data"}]}), json!({"volumes": [volume]}))
}

fn reading(source: &str, name: &str, key: &str) -> Object {
    deployment(json!({"env": [{"name": "A", "valueFrom": {source: {"name": name, "key": key}}}]}))
}

fn needing_login(kind: &str) -> Object {
    workload(kind, "web", json!({"envFrom": [{"secretRef": {"name": "login"}}]}), json!({}))
}

fn service(selector: Value, ports: Value) -> Object {
    core("Service", "web", json!({"spec": {"selector": selector, "ports": ports}}))
}

fn to_port(target: impl Into<Value>) -> Object {
    service(json!({"app": "web"}), json!([{"port": 80, "targetPort": target.into()}]))
}

fn http() -> Value {
    json!([{"name": "http", "containerPort": 8080}])
}

fn ingress(backend: &str) -> Object {
    let backend = json!({"service": {"name": backend, "port": {"number": 80}}});
    object("networking.k8s.io/v1", "Ingress", "web", json!({"spec": {"defaultBackend": backend}}))
}

fn claim(class: Option<&str>, storage: &str) -> Object {
    let spec = json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": storage}}});
    let claim = core("PersistentVolumeClaim", "data", json!({"spec": spec}));
    class.into_iter().fold(claim, |claim, class| with(claim, "spec.storageClassName", class))
}

fn fast_class() -> Object {
    object("storage.k8s.io/v1", "StorageClass", "fast", json!({}))
}

fn quota(hard: Value) -> Object {
    core("ResourceQuota", "budget", json!({"spec": {"hard": hard}}))
}

fn limit_range(mut limit: Value) -> Object {
    limit["type"] = "Container".into();
    core("LimitRange", "limits", json!({"spec": {"limits": [limit]}}))
}

fn cpu(amount: &str) -> Value {
    json!({"requests": {"cpu": amount}})
}

#[test]
fn what_a_pod_needs_by_name() {
    let login = || core("Secret", "login", json!({"stringData": {"password": ""}}));
    let settings = || core("ConfigMap", "settings", json!({"data": {"url": ""}}));
    twins(r#"will not start: Secret "login" has no key "pasword""#, |sound| {
        program([login(), reading("secretKeyRef", "login", either(sound, "password", "pasword"))])
    });
    twins(r#"ConfigMap "settings" has no key "port""#, |sound| {
        program([reading("configMapKeyRef", "settings", either(sound, "url", "port"))]).beside([settings()])
    });
    twins(r#"ConfigMap "setings" does not exist, and volume "data" needs it"#, |sound| {
        let volume = json!({"configMap": {"name": either(sound, "settings", "setings")}});
        program([settings(), mounting("Deployment", volume)])
    });
    twins(r#"Secret "login" does not exist"#, |sound| {
        program([deployment(json!({"envFrom": [{"secretRef": {"name": "login", "optional": sound}}]}))])
    });
    twins(r#"may not start: pull Secret "registry" will not exist"#, |sound| {
        program([login(), with_pod(json!({"imagePullSecrets": [{"name": either(sound, "login", "registry")}]}))])
    });
    twins(r#"PersistentVolumeClaim "dta" does not exist"#, |sound| {
        let volume = json!({"persistentVolumeClaim": {"claimName": either(sound, "data", "dta")}});
        program([fast_class(), claim(Some("fast"), "1Gi"), mounting("Deployment", volume)])
    });
    for (api_version, kind, field) in [
        ("v1", "ServiceAccount", "serviceAccountName"),
        ("scheduling.k8s.io/v1", "PriorityClass", "priorityClassName"),
        ("node.k8s.io/v1", "RuntimeClass", "runtimeClassName"),
        ("resource.k8s.io/v1", "ResourceClaim", "resourceClaimName"),
        ("resource.k8s.io/v1", "ResourceClaimTemplate", "resourceClaimTemplateName"),
    ] {
        twins(&format!(r#"{kind} "other" does not exist"#), |sound| {
            let named = json!({field: either(sound, "ours", "other")});
            let pod = if kind.starts_with("Resource") { json!({"resourceClaims": [named]}) } else { named };
            program([object(api_version, kind, "ours", json!({})), with_pod(pod)])
        });
    }
}

#[test]
fn a_workload_that_starts_no_pod_needs_nothing() {
    for (kind, path, value) in [
        ("Deployment", "spec.replicas", json!(0)),
        ("Deployment", "spec.paused", json!(true)),
        ("CronJob", "spec.suspend", json!(true)),
        ("CronJob", "spec.jobTemplate.spec.suspend", json!(true)),
        ("DaemonSet", "spec.template.spec.nodeSelector", json!({"kubernetes.io/os": "windows"})),
    ] {
        twins(r#"Secret "login" does not exist"#, |sound| {
            program([either(sound, with(needing_login(kind), path, value.clone()), needing_login(kind))])
        });
    }
}

#[test]
fn what_the_run_may_bring_about_is_not_missed() {
    let marked = |key: &str| core("Secret", "login", json!({"metadata": {"annotations": {key: "true"}}}));
    for source in [
        object("cert-manager.io/v1", "Certificate", "web", json!({"spec": {"secretName": "login"}})),
        object("databases.test/v1", "Database", "db", json!({"spec": {"secretName": "login"}})),
        object("networking.k8s.io/v1", "Ingress", "web", json!({"spec": {"tls": [{"secretName": "login"}]}})),
        with(marked("reflector.v1.k8s.emberstack.com/reflection-auto-enabled"), "metadata.namespace", "default"),
        marked("secret-generator.v1.mittwald.de/autogenerate"),
        core("Secret", UNKNOWN, json!({})),
        core("Secret", "login", json!({"stringData": UNKNOWN})),
    ] {
        twins(r#"Secret "login" does not exist"#, |sound| {
            program(sound.then(|| source.clone()).into_iter().chain([reading("secretKeyRef", "login", "password")]))
        });
    }
}

#[test]
fn claims_that_nothing_binds() {
    let class = |sound| Some(either(sound, "fast", "fastest"));
    let with_template = |set, claim: Object| with(set, "spec.volumeClaimTemplates", vec![claim.value().clone()]);
    twins(r#"may not be bound: StorageClass "fastest" does not exist"#, |sound| {
        program([claim(class(sound), "1Gi")]).beside([fast_class()])
    });
    twins(r#"PersistentVolumeClaim "data-web-0": StorageClass "fastest" does not exist"#, |sound| {
        let set = workload("StatefulSet", "web", json!({}), json!({}));
        program([with_template(set, claim(class(sound), "1Gi"))]).beside([fast_class()])
    });
    twins(r#"PersistentVolumeClaim "data" does not exist"#, |sound| {
        let set = mounting("StatefulSet", json!({"persistentVolumeClaim": {"claimName": "data"}}));
        program([either(sound, with_template(set.clone(), claim(Some("fast"), "1Gi")), set)]).beside([fast_class()])
    });
    let no_default = "it names no StorageClass, and the cluster has no default";
    for (words, named, class) in
        [(no_default, None, ""), (no_default, None, "manual"), ("its storageClassName is empty", Some(""), "")]
    {
        twins(words, |sound| {
            let holder = json!({"namespace": "shop", "name": either(sound, "data", "other")});
            let spec = json!({
                "capacity": {"storage": "1Gi"}, "accessModes": ["ReadWriteOnce"], "storageClassName": class, "claimRef": holder,
            });
            program([core("PersistentVolume", "disk", json!({"spec": spec})), claim(named, "1Gi")])
        });
    }
}

#[test]
fn admission_by_what_the_run_itself_declares() {
    twins(r#"may not start: Pods are refused: violates PodSecurity "baseline": privileged"#, |sound| {
        let labels = json!({"metadata": {"labels": {"pod-security.kubernetes.io/enforce": "baseline"}}});
        program([core("Namespace", "shop", labels), deployment(json!({"securityContext": {"privileged": !sound}}))])
    });
    twins("maximum memory usage per Container is 64Mi, but limit is 1Gi", |sound| {
        let limits = json!({"limits": {"memory": either(sound, "32Mi", "1Gi")}});
        program([limit_range(json!({"max": {"memory": "64Mi"}})), sized(1, limits)])
    });
    let (budget, words) = (|| quota(json!({"requests.cpu": "1"})), "must specify requests.cpu for: main");
    twins(words, |sound| program([budget(), sized(1, either(sound, json!({"limits": {"cpu": "500m"}}), json!({})))]));
    twins(words, |sound| {
        let defaults = sound.then(|| limit_range(json!({"defaultRequest": {"cpu": "1m"}})));
        program(defaults.into_iter().chain([budget(), sized(1, json!({}))]))
    });
}

#[test]
fn room_in_a_quota() {
    let five = || quota(json!({"requests.cpu": "5m"}));
    twins("3 Pods would need requests.cpu=6m, and 5m of its 5m is left for them", |sound| {
        program([five(), sized(either(sound, 2, 3), cpu("2m"))])
    });
    twins(
        "will not start: Pods are refused: exceeded quota: budget: 2 Pods would need pods=2, and 1 of its 2",
        |sound| {
            let live = [quota(json!({"pods": "2"})), pod("other", "other", &json!({}))];
            program([sized(either(sound, 1, 2), json!({}))]).beside(live)
        },
    );
    twins("exceeded quota: budget", |sound| {
        let scopes = vec![either(sound, "Terminating", "NotTerminating")];
        program([with(quota(json!({"pods": "1"})), "spec.scopes", scopes), sized(2, json!({}))])
    });
    twins("exceeded quota: budget", |sound| {
        let agent = |amount| workload("DaemonSet", "agent", json!({"resources": cpu(amount)}), json!({}));
        program(sound.then(|| agent("1m")).into_iter().chain([sized(1, cpu("3m"))])).beside([five()]).after(agent("4m"))
    });
    twins("exceeded quota: budget", |sound| {
        let pair = |amount, partition: i64| {
            let set = workload("StatefulSet", "db", json!({"resources": cpu(amount)}), json!({}));
            with(with(set, "spec.replicas", 2), "spec.updateStrategy.rollingUpdate.partition", partition)
        };
        program([pair("3m", sound.into())]).beside([five()]).after(pair("1m", 0))
    });
    // A Pod that is changed in place asks for nothing more.
    twins("exceeded quota: budget", |sound| {
        let running = with(pod("web", "web", &json!({"containers": [{"name": "main"}]})), "spec.nodeName", "node");
        let changed = with(running.clone(), "metadata.labels.tier", "front");
        let scene = program([with(changed, "metadata.name", either(sound, "web", "second"))]);
        Scene { deployed: vec![running.clone()], ..scene.beside([quota(json!({"pods": "1"})), running]) }
    });
}

#[test]
fn a_service_and_its_pods() {
    let (web, ports) = (|| deployment(json!({"ports": http()})), || json!([{"port": 8080}]));
    twins("matches the selector app=webb. Did you mean app=web", |sound| {
        program([web(), service(json!({"app": either(sound, "web", "webb")}), ports())])
    });
    let astray = || service(json!({"tier": "cache"}), ports());
    twins("may not serve: no Pod in namespace \"shop\" matches the selector tier=cache", |sound| {
        program([web(), either(sound, with(astray(), "spec.type", "ExternalName"), astray())])
    });
    twins(r#"will not serve: no selected Pod has a port named "web"; they have "http" (8080)"#, |sound| {
        program([web(), to_port(either(sound, "http", "web"))])
    });
    twins(r#"may not serve: no selected Pod has a port named "metrics""#, |sound| {
        let ports =
            json!([{"port": 80, "targetPort": "http"}, {"port": 81, "targetPort": either(sound, "http", "metrics")}]);
        program([web(), service(json!({"app": "web"}), ports)])
    });
    twins(r#"no selected Pod has a port named "http""#, |sound| {
        let sidecar = json!({"name": "proxy", "restartPolicy": "Always", "ports": http()});
        program([with_pod(json!({"initContainers": Vec::from_iter(sound.then_some(sidecar))})), to_port("http")])
    });
}

#[test]
fn a_target_port_that_no_container_declares() {
    let words = "may not serve: no selected container declares port 8080; they have 9443";
    let declared = || json!({"ports": [{"containerPort": 9443}]});
    for (key, hint) in [
        ("ports", http()),
        ("ports", json!([])),
        ("readinessProbe", json!({"httpGet": {"port": 8080}})),
        ("command", json!(["serve", "--bind-address=:8080"])),
        ("env", json!([{"name": "PORT", "value": "8080"}])),
    ] {
        twins(words, |sound| {
            let mut main = declared();
            main.as_object_mut().unwrap().extend(sound.then(|| (key.to_owned(), hint.clone())));
            program([deployment(main), to_port(8080)])
        });
    }
    twins(words, |sound| {
        program([deployment(declared()), with(to_port(8080), "spec.clusterIP", either(sound, "None", ""))])
    });
}

#[test]
fn a_probe_and_its_port() {
    for (kind, probe, outcome) in [
        ("Deployment", "readiness", "will not be ready"),
        ("Deployment", "startup", "will not be ready"),
        ("Deployment", "liveness", "may not run as meant"),
        ("Job", "readiness", "may not run as meant"),
    ] {
        twins(&format!(r#"{outcome}: container "main" has no port named "htp" for its {probe} probe"#), |sound| {
            let action = json!({"httpGet": {"port": either(sound, "http", "htp")}});
            program([workload(kind, "web", json!({"ports": http(), format!("{probe}Probe"): action}), json!({}))])
        });
    }
}

#[test]
fn an_ingress_and_an_autoscaler() {
    let backend = |port: i64| service(Value::Null, json!([{"port": port}]));
    twins(r#"may not serve: the backend Service "api" does not exist"#, |sound| {
        program([ingress(either(sound, "web", "api"))]).beside([backend(80)])
    });
    twins(r#"the backend Service "web" has no port 80"#, |sound| {
        program([backend(either(sound, 80, 8080)), ingress("web")])
    });
    twins(r#"IngressClass "ngnix" does not exist"#, |sound| {
        let class = object("networking.k8s.io/v1", "IngressClass", "nginx", json!({}));
        program([class, backend(80), with(ingress("web"), "spec.ingressClassName", either(sound, "nginx", "ngnix"))])
    });
    let scaling = |kind: &str, name: &str| {
        let spec = json!({"scaleTargetRef": {"apiVersion": "apps/v1", "kind": kind, "name": name}});
        let autoscaler = object("autoscaling/v2", "HorizontalPodAutoscaler", "web", json!({"spec": spec}));
        program([workload(kind, "web", json!({}), json!({})), autoscaler])
    };
    twins(r#"Deployment "api" does not exist"#, |sound| scaling("Deployment", either(sound, "web", "api")));
    twins("a DaemonSet has no replicas to scale", |sound| scaling(either(sound, "Deployment", "DaemonSet"), "web"));
}

#[test]
fn slips_in_a_unit() {
    for (side, resource, slip, words) in [
        ("limits", "memory", "128m", r#"will not start: the memory limit of container "main" is 128m, which is 0.128"#),
        ("limits", "memory", "128", r#"container "main" has a memory limit of 128, which is 128 bytes"#),
        ("requests", "memory", "12m", r#"may not run as meant: the memory request of container "main" is 12m"#),
        ("limits", "ephemeral-storage", "128m", "may not keep running: the ephemeral-storage limit"),
    ] {
        twins(words, |sound| program([sized(1, json!({side: {resource: either(sound, "128M", slip)}}))]));
    }
    twins("may not get the storage that was meant: the storage request is 500m", |sound| {
        program([fast_class(), claim(Some("fast"), either(sound, "500M", "500m"))])
    });
}

#[test]
fn a_rollout_in_its_own_way() {
    let edited = |old: &Object| with(old.clone(), "spec.template.metadata.labels.edition", "2");
    let rolling = |sound: bool, old: Object| {
        program([with(edited(&old), "spec.strategy.rollingUpdate.maxUnavailable", i64::from(sound))]).after(old)
    };
    let host_port = || json!({"ports": [{"containerPort": 8080, "hostPort": 80}]});
    twins("the new Pod needs host port 80", |sound| rolling(sound, deployment(host_port())));
    twins("the new Pod needs host port 80", |sound| {
        let old = workload("DaemonSet", "web", host_port(), json!({}));
        let strategy = json!({"maxSurge": i64::from(!sound), "maxUnavailable": i64::from(sound)});
        program([with(edited(&old), "spec.updateStrategy.rollingUpdate", strategy)]).after(old)
    });
    twins("the new Pod needs an anti-affinity slot", |sound| {
        let term = json!({"labelSelector": {"matchLabels": {"app": "web"}}, "topologyKey": "host"});
        let affinity = json!({"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}});
        rolling(sound, with_pod(json!({"affinity": affinity})))
    });
    twins(r#"the new Pod needs the ReadWriteOncePod claim "data""#, |sound| {
        let single = with(claim(None, "1Gi"), "spec.accessModes", vec!["ReadWriteOncePod"]);
        rolling(sound, mounting("Deployment", json!({"persistentVolumeClaim": {"claimName": "data"}}))).beside([single])
    });
    twins(r#"the new Pod needs the pods of ResourceQuota "budget""#, |sound| {
        rolling(sound, deployment(json!({}))).beside([quota(json!({"pods": "1"}))])
    });
    // Only the dry run and the running Pod show the LimitRange's default.
    twins(r#"the new Pod needs the requests.cpu of ResourceQuota "budget""#, |sound| {
        let defaulted = json!({"containers": [{"name": "main", "resources": cpu("2m")}]});
        let mut scene = rolling(sound, deployment(json!({})));
        scene.live[0].set(&["spec", "containers"], defaulted["containers"].clone());
        scene.admitted = Some(pod("node", "web", &defaulted));
        scene.beside([quota(json!({"requests.cpu": "3m"})), limit_range(json!({"defaultRequest": {"cpu": "2m"}}))])
    });
}
