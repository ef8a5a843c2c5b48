//! How far something that may make an object reaches, and what it does to a forecast.

use super::*;

const NOTHING_UNSEEN: Unseen = Unseen { other_packages: false, applies: false };

fn rbac(kind: &str, fields: Value) -> Object {
    object("rbac.authorization.k8s.io/v1", kind, "setup", fields)
}

fn elsewhere(object: Object) -> Object {
    with(object, "metadata.namespace", "tools")
}

/// An account, a role of this kind that lets it create some resource, and the binding.
fn rights(kind: &str, resource: &str) -> Vec<Object> {
    let rule = json!({"apiGroups": ["*"], "resources": [resource], "verbs": ["create"]});
    let subject = json!({"kind": "ServiceAccount", "name": "setup"});
    let binding = json!({"roleRef": {"kind": kind, "name": "setup"}, "subjects": [subject]});
    vec![core("ServiceAccount", "setup", json!({})), rbac(kind, json!({"rules": [rule]})), rbac("RoleBinding", binding)]
}

fn setup(args: Value) -> Object {
    workload("Job", "setup", json!({"args": args}), json!({"serviceAccountName": "setup"}))
}

fn and(mut all: Vec<Object>, one: Object) -> Vec<Object> {
    all.push(one);
    all
}

/// What is said of the Secret `login` where nothing is unseen: `will`, `may`, or nothing.
fn mood(beside: Vec<Object>, live: Vec<Object>) -> &'static str {
    let mut found = program(and(beside, needing_login("Deployment"))).beside(live).forecasts();
    found.retain(|it| it.subject.name == "web");
    assert!(found.len() < 2 && found.iter().all(|it| it.code == Code::MissingObject && !it.is_sure()), "{found:#?}");
    found.pop().map_or("", |it| if it.beside(NOTHING_UNSEEN).is_sure() { "will" } else { "may" })
}

#[test]
fn doubt_reaches_only_as_far_as_the_rights_that_are_bound() {
    let (job, secrets) = (|| setup(json!([])), || rights("Role", "secrets"));
    let moved = |all: Vec<Object>| all.into_iter().map(elsewhere).collect::<Vec<_>>();
    let everywhere = json!({
        "roleRef": {"kind": "ClusterRole", "name": "setup"},
        "subjects": [{"kind": "ServiceAccount", "name": "setup", "namespace": "tools"}],
    });
    let operator = || moved(and(rights("ClusterRole", "*"), job()));
    let blocked = with(needing_login("Job"), "spec.template.spec.serviceAccountName", "setup");
    for (name, beside, live, expected) in [
        ("alone", vec![], vec![], "will"),
        ("a Job with no rights", vec![secrets().remove(0), job()], vec![], "will"),
        ("a Role that is not bound", vec![secrets().remove(1), job()], vec![], "will"),
        ("rights on another kind", and(rights("Role", "configmaps"), job()), vec![], "will"),
        ("rights in another namespace", operator(), vec![], "will"),
        ("a Job that needs it too", and(secrets(), with(blocked, "metadata.name", "setup")), vec![], "will"),
        ("rights that nothing new uses", vec![], secrets(), "will"),
        ("rights here", and(secrets(), job()), vec![], "may"),
        ("rights that are live", vec![job()], secrets(), "may"),
        ("new rights for what runs", secrets(), vec![], "may"),
        ("rights everywhere", and(operator(), rbac("ClusterRoleBinding", everywhere)), vec![], "may"),
        ("a Job that is told the name", and(secrets(), setup(json!(["--secret=login"]))), vec![], ""),
    ] {
        assert_eq!(mood(beside, live), expected, "{name}");
    }
}

#[test]
fn an_operator_reaches_its_own_namespace_and_one_that_it_names() {
    let custom = |name, spec: Value| object("databases.test/v1", "Database", name, json!({"spec": spec}));
    for (name, beside, expected) in [
        ("here", custom("db", json!({})), "may"),
        ("with that word", custom("db", json!({"port": "login"})), "may"),
        ("of that name", custom("login", json!({})), ""),
        ("elsewhere", elsewhere(custom("login", json!({}))), "will"),
        ("aimed here", elsewhere(custom("db", json!({"target": "shop"}))), "may"),
    ] {
        assert_eq!(mood(vec![beside], vec![]), expected, "{name}");
    }
}

#[test]
fn no_doubt_silences_a_near_miss() {
    let near = || core("Secret", "logon", json!({}));
    let told = || and(rights("Role", "secrets"), setup(json!(["login"])));
    assert_eq!(mood(and(told(), near()), vec![]), "may");
    assert_eq!(mood(told(), vec![near()]), "may");
    assert_eq!(mood(vec![core("Secret", UNKNOWN, json!({})), near()], vec![]), "may");
    assert_eq!(mood(and(told(), core("Secret", "login-0a1b2c3d", json!({}))), vec![]), "may");
    assert_eq!(mood(and(told(), core("Secret", "login2", json!({}))), vec![]), "");

    // Part of the program is not known.
    for (beside, expected) in [(Some(near()), 1), (None, 0)] {
        let (mut planned, web) = (Planned::default(), created(&needing_login("Deployment")));
        beside.iter().for_each(|it| planned.add(created(it).into()));
        planned.end(None);
        assert_eq!(judged(&web, &planned, &[], false).len(), expected);
    }
}

#[test]
fn only_the_engines_steps_make_an_absence_certain() {
    for (beside, other_packages, applies, expected) in [
        ("other", false, false, true),
        ("other", true, false, false),
        ("other", false, true, false),
        ("logon", false, true, true),
        ("logon", true, false, false),
    ] {
        let found = program([core("Secret", beside, json!({})), needing_login("Deployment")]).forecasts().remove(0);
        assert!(found.to_string().contains("may not start"));
        assert_eq!(found.beside(Unseen { other_packages, applies }).is_sure(), expected, "{beside} {applies}");
    }
}

#[test]
fn the_parts_of_one_application_may_make_what_it_needs() {
    twins(r#"Secret "login" does not exist"#, |sound| {
        let of = |object, name| {
            let mut object: Object = object;
            object.set(&["metadata", "labels", "app.kubernetes.io/instance"], name);
            object
        };
        let web = of(needing_login("Deployment"), either(sound, "gateway", "shop"));
        program(and(and(rights("Role", "secrets"), of(setup(json!([])), "gateway")), web))
    });
}

#[test]
fn a_service_is_checked_beside_an_operator_and_a_job() {
    let beside = || {
        let unlabelled = with(setup(json!([])), "spec.template.metadata", Value::Null);
        and(and(rights("Role", "*"), unlabelled), deployment(json!({"ports": http()})))
    };
    twins("Did you mean app=web?", |sound| {
        program(and(beside(), service(json!({"app": either(sound, "web", "wbe")}), json!([{"port": 8080}]))))
    });
    twins("declares none that does\n  next:  unless Job shop/setup provides it", |sound| {
        program(and(beside(), service(json!({"app": either(sound, "web", "cache")}), json!([{"port": 8080}]))))
    });
    twins(r#"will not serve: no selected Pod has a port named "web""#, |sound| {
        program(and(beside(), to_port(either(sound, "http", "web"))))
    });
}

#[test]
fn a_canary_is_not_taken_for_the_track_that_has_its_own_service() {
    let track = |name: &str| with(service(json!({"app": "web", "track": name}), json!([])), "metadata.name", name);
    let web = with(deployment(json!({})), "spec.template.metadata.labels.track", "stable");
    for (name, has_own, is_advised) in [("canary", true, false), ("canary", false, true), ("stabel", true, true)] {
        let found = program([web.clone(), track(name)]).beside(has_own.then(|| track("stable"))).forecasts();
        assert_eq!(found[0].finding.cause.contains("Did you mean app=web,track=stable?"), is_advised, "{name}");
    }
}

#[test]
fn a_typo_is_no_other_number_or_letter_of_a_series() {
    for (a, b, expected) in [
        ("settings", "setings", true),
        ("web", "wbe", true),
        ("db_url", "db-url", true),
        ("PASSWORD", "password", true),
        ("db-1", "db-2", false),
        ("zone-a", "zone-b", false),
        ("amd64", "arm64", false),
        ("tls.crt", "tls.key", false),
    ] {
        assert_eq!(crate::diagnosis::wording::is_typo(a, b), expected, "{a} {b}");
    }
}
