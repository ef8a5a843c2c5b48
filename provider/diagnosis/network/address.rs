//! Why a load balancer or an Ingress has no address.

use crate::{
    diagnosis::{
        event,
        reference::{choose_class, missing_class},
        walk::Walk,
    },
    object::{Object, annotation::SKIP_AWAIT},
    readiness::{Finding, Level, address::lacks_address},
};

pub(crate) fn of_load_balancer(walk: &Walk<'_>, service: &Object) -> Vec<Finding> {
    if !(lacks_address(service) && walk.seen.lingering()) {
        return Vec::new();
    }
    if let Some(warning) = event::latest_warning(walk, service) {
        return vec![warning];
    }
    if walk.events(service).iter().any(|event| event.reason == "EnsuringLoadBalancer") {
        let finding = Finding::new(Level::Warning, "the cloud provider is still creating the load balancer");
        return vec![finding.next("allow more time with pulumi.com/timeoutSeconds")];
    }
    let class = service.str_at("/spec/loadBalancerClass").map(|class| format!(" of class \"{class}\""));
    let cause = format!("no load balancer controller{} has published an address", class.unwrap_or_default());
    let next =
        format!("install one (local clusters have none), use another Service type, or set {SKIP_AWAIT}: \"true\"");
    vec![Finding::new(Level::Warning, cause).next(next)]
}

pub(crate) fn of_ingress(walk: &Walk<'_>, ingress: &Object) -> Vec<Finding> {
    if !(lacks_address(ingress) && walk.seen.lingering()) {
        return Vec::new();
    }
    let classes = walk.list("networking.k8s.io/v1", "IngressClass", None);
    let mut found: Vec<_> = event::latest_warning(walk, ingress).into_iter().collect();
    let mut controller = "no ingress controller has published an address".to_owned();
    match (ingress.str_at("/spec/ingressClassName"), &classes) {
        (Some(name), Some(classes)) => match classes.iter().find(|class| class.name() == name) {
            Some(class) => {
                let name = class.str_at("/spec/controller").unwrap_or(name);
                controller = format!("ingress controller \"{name}\" has not published an address");
            }
            None => {
                return vec![missing_class("IngressClass", "ingressClassName", name, classes).often_heals(true)];
            }
        },
        // Some controllers take an Ingress without a class, or go by the old annotation, so this is no proof.
        (None, Some(classes)) if ingress.annotation("kubernetes.io/ingress.class").is_none() => {
            let cause = "the Ingress names no IngressClass, and had no default to take";
            found.push(
                Finding::new(Level::Warning, cause)
                    .next(choose_class("IngressClass", "ingressClassName", classes))
                    .often_heals(true),
            );
        }
        _ => {}
    }
    let cause = format!("{controller}; some, such as Traefik by default, never do");
    let next = format!("have the controller publish its address, or set {SKIP_AWAIT}: \"true\"");
    found.push(Finding::new(Level::Warning, cause).next(next));
    found
}
