use std::time::Duration;

use futures::StreamExt;
use futures::future::join_all;
use serde_json::json;
use tokio::time::Instant;

use super::script::{SILENCE, Script, Step, config_map, found, named, ok, raw, refuse};
use crate::cluster::{DeleteOptions, Deletion, Error, Patch, Query, WriteOptions};
use crate::object::Gvk;
use crate::report::Reporter;
use crate::settings::ConnectionSettings;

#[tokio::test]
async fn a_retry_shows_in_the_status_line_until_it_succeeds() {
    let script = Script::start([Step::Close, refuse(429, "retry-after: 1\r\n", json!({})), found()]).await;
    let (reporter, mut messages) = Reporter::channel(Default::default());
    let began = Instant::now();
    assert!(script.cluster().with_reporter(reporter).get(&named("v1", "ConfigMap")).await.unwrap().is_some());
    assert!(began.elapsed() > Duration::from_secs(1));
    let lines: Vec<_> =
        std::iter::from_fn(|| messages.try_recv().ok()).map(|it| it.shown(&Default::default()).text).collect();
    assert!(lines[0].starts_with(&format!("Retrying (attempt 2): no reply from {}: ", script.url)), "{lines:?}");
    assert_eq!(lines[1..], ["Retrying (attempt 3): refused", ""]);
}

#[tokio::test]
async fn a_write_that_must_not_happen_twice_is_uncertain_when_its_reply_is_lost_or_garbled() {
    let options = WriteOptions::default();
    for step in [Step::Close, raw(201, "", b"{\"kind"), raw(502, "", b"<html>")] {
        let script = Script::start([step.clone(), step]).await;
        assert!(script.cluster().create(&config_map(), &options).await.unwrap_err().is_uncertain());
        let patched = script.cluster().patch(&config_map().reference(), Patch::Json, &json!([]), &options).await;
        assert!(patched.unwrap_err().is_uncertain());
        assert_eq!(script.requests().len(), 2);
    }
}

#[tokio::test]
async fn other_writes_are_sent_again() {
    let gone = refuse(404, "", json!({"name": "a"}));
    let script = Script::start([Step::Close, found(), Step::Close, found(), Step::Close, gone]).await;
    let (cluster, object) = (script.cluster(), config_map());
    cluster.patch(&object.reference(), Patch::Apply, &object, &WriteOptions::default()).await.unwrap();
    cluster.create(&object, &WriteOptions { dry_run: true, ..WriteOptions::default() }).await.unwrap();
    assert_eq!(cluster.delete(&object.reference(), &DeleteOptions::default()).await.unwrap(), Deletion::Absent);
}

#[tokio::test]
async fn silence_is_noticed_without_pings_too() {
    let script = Script::start([SILENCE, found(), Step::Send(b"HTTP/1.1 200 OK\r\n\r\n".into())]).await;
    let (cluster, reference, began) = (script.cluster(), named("v1", "ConfigMap"), Instant::now());
    let (got, ()) = tokio::join!(cluster.get(&reference), script.skip_after(1, 20));
    assert!(got.unwrap().is_some());
    let mut watch = cluster.watch(&Query::new(reference.gvk, None), "1").await.unwrap();
    assert!(tokio::join!(watch.next(), script.skip_after(3, 20)).0.is_none());
    assert!(began.elapsed() < Duration::from_secs(2 * 25));
}

#[tokio::test]
async fn the_users_timeout_ends_a_request_and_spares_a_watch() {
    let script = Script::start([SILENCE, Step::Send(b"HTTP/1.1 200 OK\r\n\r\n".into())]).await;
    let cluster =
        script.cluster_with(ConnectionSettings { timeout: Some(Duration::from_secs(9)), ..Default::default() });
    let reference = named("v1", "ConfigMap");
    let error = tokio::join!(cluster.get(&reference), script.skip_after(1, 9)).0.unwrap_err();
    assert!(error.to_string().ends_with("`kubeClientSettings.timeout` of 9 s has passed") && !error.is_unreachable());
    let mut watch = cluster.watch(&Query::new(reference.gvk, None), "1").await.unwrap();
    tokio::time::pause();
    assert!(tokio::time::timeout(Duration::from_secs(15), watch.next()).await.is_err());
}

#[tokio::test]
async fn five_hundred_requests_wait_out_one_outage() {
    for steps in [vec![], vec![raw(503, "", b"no healthy upstream"); 100]] {
        let script = Script::start(steps).await;
        let (cluster, reference) = (script.cluster(), named("v1", "ConfigMap"));
        let error = tokio::join!(cluster.get(&reference), script.skip_after(2, 8)).0.unwrap_err();
        assert!(error.to_string().starts_with("configured Kubernetes cluster is unreachable: http://127.0.0.1:"));
        for _ in 0..500 {
            assert!(cluster.get(&reference).await.unwrap_err().is_unreachable());
        }
        assert!(script.requests().len() < 20);
    }
}

#[tokio::test]
async fn a_delete_finds_a_cluster_unreachable_behind_its_load_balancer() {
    let script = Script::start(vec![raw(502, "", b""); 100]).await;
    let (cluster, reference, options) = (script.cluster(), named("v1", "ConfigMap"), DeleteOptions::default());
    assert!(
        tokio::join!(cluster.delete(&reference, &options), script.skip_after(2, 8)).0.unwrap_err().is_unreachable()
    );
}

#[tokio::test]
async fn an_aggregated_api_that_is_down_is_named_and_is_no_outage() {
    let script = Script::start(vec![raw(503, "audit-id: 1\r\n", b"service unavailable"); 100]).await;
    let (cluster, reference) = (script.cluster(), named("example.com/v1", "Widget"));
    let error = tokio::join!(cluster.get(&reference), script.skip_after(2, 10)).0.unwrap_err();
    assert!(error.to_string().contains("see `kubectl get apiservice v1.example.com`") && !error.is_unreachable());
}

#[tokio::test]
async fn requests_in_flight_are_bounded() {
    let script = Script::start(vec![SILENCE; 100]).await;
    let (cluster, reference) = (script.cluster(), named("v1", "ConfigMap"));
    let settled = async {
        script.skip_after(64, 0).await;
        tokio::time::sleep(Duration::from_millis(200)).await;
    };
    tokio::select! {
        _ = join_all((0..100).map(|_| cluster.get(&reference))) => unreachable!(),
        () = settled => assert_eq!(script.requests().len(), 64),
    }
}

#[tokio::test]
async fn a_web_servers_404_does_not_mean_that_an_object_is_gone() {
    for step in [raw(404, "", b"default backend - 404"), raw(200, "", b"<html>"), ok(json!({"hello": 1}))] {
        let script = Script::start(vec![step; 6]).await;
        for reference in [named("v1", "ConfigMap"), named("example.com/v1", "Widget")] {
            let error = script.cluster().get(&reference).await.unwrap_err();
            assert!(matches!(error, Error::Reply(_)), "{error}");
        }
    }
}

#[tokio::test]
async fn a_web_servers_200_does_not_mean_that_an_object_was_deleted() {
    let script = Script::start([ok(json!({"hello": 1}))]).await;
    assert!(script.cluster().delete(&named("v1", "ConfigMap"), &DeleteOptions::default()).await.is_err());
}

#[tokio::test]
async fn a_reply_beyond_the_limits_is_refused() {
    let huge = Step::Send(b"HTTP/1.1 200 OK\r\ncontent-length: 999999999999\r\n\r\n".into());
    let script = Script::start([huge, raw(200, "", &[b'['; 20_000])]).await;
    for cause in ["larger than 256 MiB", "levels deep"] {
        assert!(script.cluster().get(&named("v1", "ConfigMap")).await.unwrap_err().to_string().contains(cause));
    }
}

#[tokio::test]
async fn an_old_servers_broken_group_is_left_out_of_the_catalog() {
    let list = json!({"groupVersion": "v1", "resources": [{"name": "pods", "kind": "Pod"}]});
    let groups = json!({"groups": [{"versions": [{"groupVersion": "metrics.k8s.io/v1beta1"}]}]});
    let down = raw(503, "audit-id: 1\r\n", b"service unavailable");
    let script = Script::by_path([
        ("/api", ok(json!({"versions": ["v1"]}))),
        ("/api/v1", ok(list)),
        ("/apis", ok(groups)),
        ("/apis/metrics.k8s.io/v1beta1", down),
    ])
    .await;
    let kinds: Vec<_> = script.cluster().api_resources().await.unwrap().into_iter().map(|it| it.gvk).collect();
    assert_eq!(kinds, [Gvk::new("v1", "Pod")]);
}
