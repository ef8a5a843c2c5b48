//! Limits that the run itself brings.

use super::*;

fn memory(request: &str, limit: Option<&str>) -> Object {
    let limits = limit.map_or(json!({}), |it| json!({"memory": it}));
    sized(1, json!({"requests": {"memory": request}, "limits": limits}))
}

#[test]
fn a_limit_range() {
    for bound in ["default", "max"] {
        twins("must be less than or equal to memory limit of 64Mi", |sound| {
            program([limit_range(json!({bound: {"memory": "64Mi"}})), memory(either(sound, "64Mi", "128Mi"), None)])
        });
    }
    twins("minimum memory usage per Container is 64Mi, but request is 32Mi", |sound| {
        let limits = json!({"limits": {"memory": either(sound, "64Mi", "32Mi")}});
        program([limit_range(json!({"min": {"memory": "64Mi"}})), sized(1, limits)])
    });
    twins("memory max limit to request ratio per Container is 2, but provided ratio is 4", |sound| {
        let range = limit_range(json!({"maxLimitRequestRatio": {"memory": "2"}}));
        program([range, memory("32Mi", Some(either(sound, "64Mi", "128Mi")))])
    });
    let of_type = |name: &str, max: Value| {
        core("LimitRange", "limits", json!({"spec": {"limits": [{"type": name, "max": max}]}}))
    };
    twins("maximum memory usage per Pod is 64Mi, but limit is 128Mi", |sound| {
        program([of_type("Pod", json!({"memory": "64Mi"})), memory("32Mi", Some(either(sound, "64Mi", "128Mi")))])
    });
    twins("maximum storage usage per PersistentVolumeClaim is 1Gi, but request is 2Gi", |sound| {
        let range = of_type("PersistentVolumeClaim", json!({"storage": "1Gi"}));
        program([fast_class(), range, claim(Some("fast"), either(sound, "1Gi", "2Gi"))])
    });
}

#[test]
fn a_quota() {
    twins("2 Pods would need requests.cpu=6m", |sound| {
        let range = limit_range(json!({"default": {"cpu": either(sound, "2m", "3m")}}));
        program([quota(json!({"requests.cpu": "5m"})), range, sized(2, json!({}))])
    });
    twins("the run declares requests.storage=2Gi in its namespace, and it allows 1Gi", |sound| {
        program([
            fast_class(),
            claim(Some("fast"), either(sound, "1Gi", "2Gi")),
            quota(json!({"requests.storage": "1Gi"})),
        ])
    });
    for resource in ["secrets", "count/secrets"] {
        twins("=2 in its namespace, and it allows 1", |sound| {
            let second = core(either(sound, "ConfigMap", "Secret"), "b", json!({}));
            program([core("Secret", "a", json!({})), second, quota(json!({resource: "1"}))])
        });
    }
}

#[test]
fn a_pod_security_label() {
    for (rule, allowed, forbidden) in [
        (
            "non-default capabilities",
            json!({"capabilities": {"add": ["CHOWN"]}}),
            json!({"capabilities": {"add": ["NET_ADMIN"]}}),
        ),
        (
            "seccompProfile",
            json!({"seccompProfile": {"type": "RuntimeDefault"}}),
            json!({"seccompProfile": {"type": "Unconfined"}}),
        ),
    ] {
        twins(rule, |sound| {
            let labels = json!({"metadata": {"labels": {"pod-security.kubernetes.io/enforce": "baseline"}}});
            program([
                core("Namespace", "shop", labels),
                deployment(json!({"securityContext": either(sound, &allowed, &forbidden)})),
            ])
        });
    }
}

#[test]
fn an_autoscaler_by_a_share_of_nothing() {
    let scene = |resources: Value| {
        let target = json!({"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"});
        let spec = json!({"scaleTargetRef": target, "targetCPUUtilizationPercentage": 80});
        let autoscaler = created(&object("autoscaling/v1", "HorizontalPodAutoscaler", "web", json!({"spec": spec})));
        let mut web = created(&sized(1, resources));
        web.trial = Some(TrialPod::admitted(&pod("trial", "web", template::spec(&web.object))));
        causes(vec![autoscaler, web], &[], true)
    };
    assert_eq!(scene(json!({})), [r#"container "main" requests no cpu, so its utilization cannot be worked out"#]);
    assert!(scene(cpu("1m")).is_empty());
}
