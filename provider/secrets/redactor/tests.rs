use base64::{Engine, engine::general_purpose::STANDARD};
use serde_json::json;

use super::*;
use crate::property::value::secret;

fn knowing(wrapped: Value) -> Redactor {
    let secrets = Redactor::default();
    secrets.add_marked(&wrapped);
    secrets
}

fn marked(text: &str) -> Redactor {
    knowing(secret(text.into()))
}

#[test]
fn a_secret_is_masked_plain_quoted_and_encoded() {
    assert_eq!(
        marked("hun\"ter-22").mask(r#"a hun"ter-22 b "hun\"ter-22" c aHVuInRlci0yMg=="#),
        r#"a [secret] b "[secret]" c [secret]"#
    );
    assert_eq!(marked("aHVudGVyMg==").mask("password=hunter2"), "password=[secret]");
    for spelling in [r"p@ss\u00a0<w>", r"p@ss\_\x3cw\U0000003e", "p%40ss%C2%A0%3Cw%3E", "P@SS&nbsp;&lt;W&#62;"] {
        assert_eq!(marked("p@ss\u{a0}<w>").mask(&format!("is {spelling}!")), "is [secret]!");
    }
    assert_eq!(marked("hunter2").mask("NB2W45DFOIZA==== 68756e74657232"), "[secret] [secret]");
    assert_eq!(knowing(secret(json!(86753090))).mask("pin 8.675309e+07"), "pin [secret]");
}

#[test]
fn a_secret_is_found_at_any_offset_of_a_base64_text() {
    for prefix in ["", "u", "u:", "us:"] {
        assert!(marked("correct-horse").is_copied_in(&STANDARD.encode(format!("{prefix}correct-horse@db"))));
    }
}

#[test]
fn a_short_secret_is_masked_only_as_a_word() {
    assert_eq!(marked("on").mask("container: \"on\""), "container: \"[secret]\"");
    assert_eq!(marked("1").mask("Invalid value: 1: at 10.0.0.1"), "Invalid value: [secret]: at 10.0.0.1");
}

#[test]
fn what_is_secret_only_through_its_map_must_be_able_to_be_a_credential() {
    let values = json!({"host": "db", "debug": "1", "port": 5432, "wait": "300000", "tls": "false", "user": "robot-7"});
    let secrets = knowing(secret(json!({"values": values, "image": "nginx-stable", "pin": secret(json!("4711"))})));
    secrets.add_public(&json!({"image": "nginx-stable"}));
    let text = "db 1 5432 300000 false nginx-stable";
    assert_eq!(secrets.mask_foreign(&format!("{text} robot-7 4711")), format!("{text} [secret] [secret]"));
    secrets.add("nginx-stable");
    assert_eq!(secrets.mask("pulling nginx-stable"), "pulling [secret]");
}

#[test]
fn the_values_of_a_file_do_not_count_as_marked_by_the_program() {
    let secrets = Redactor::default();
    secrets.add_file(&json!({"replicas": 2, "mode": "on", "token": "hunter-22"}));
    secrets.add_marked(&json!({"replicas": secret(json!(2)), "mode": secret(json!("on"))}));
    assert_eq!(secrets.mask_foreign("2 on hunter-22"), "2 on [secret]");
}

#[test]
fn our_counts_and_names_are_never_masked() {
    let text = "Deployment shop/postgres is not ready: 0 of 1 Pod is available\n  cause: container \"main\" exits with \
                code 1 (1 Pod)\n  next:  kubectl -n shop logs postgres-5d4f8-x2x9z";
    for word in ["0", "1", "shop", "postgres"] {
        let secrets = marked(word);
        ["shop", "postgres"].iter().for_each(|name| secrets.add_name(name));
        assert_eq!(secrets.mask(text), text, "{word}");
        assert_eq!(secrets.mask(&format!("password={word} is wrong")), "password=[secret] is wrong");
    }
    assert_eq!(marked("secret").mask("a [secret]"), "a [secret]");
}

#[test]
fn a_secret_that_is_an_ordinary_word_is_masked_in_any_sentence() {
    for word in ["available", "cluster", "error", "not", "4711"] {
        assert_eq!(marked(word).mask(&format!("the value {word} is refused")), "the value [secret] is refused");
    }
}

#[test]
fn a_number_is_masked_where_a_message_quotes_outside_text() {
    for (foreign, quoted, masked) in [
        ("denied: wrong code 42", "denied: wrong code 42", "denied: wrong code [secret]"),
        (r#"{"message":"42 is not the pin"}"#, "42 is not the pin", "[secret] is not the pin"),
        ("port: Invalid value: 42: too low", "Invalid value: 42", "Invalid value: [secret]"),
    ] {
        let (secrets, ours) = (marked("42"), "Job a/b has failed: 42 Pods ended\n  cause: ");
        secrets.note_foreign(foreign);
        assert_eq!(secrets.mask(&format!("{ours}{quoted}")), format!("{ours}{masked}"));
    }
    let secrets = marked("42");
    secrets.note_foreign("42");
    assert_eq!(secrets.mask("it says 42 now"), "it says [secret] now");
}

#[test]
fn the_credentials_inside_a_value_are_masked_on_their_own() {
    let masked = |value: &str, text| knowing(secret(json!({"file": STANDARD.encode(value)}))).mask(text);
    assert_eq!(masked("host: db\npassword: \"hunter-22\"\n", "db refused hunter-22"), "db refused [secret]");
    assert_eq!(masked(r#"{"user":"app","apiKey":"k-123456"}"#, "app: bad k-123456"), "app: bad [secret]");
    assert_eq!(masked("postgres://app:hunter-22@db/shop", "bad hunter-22"), "bad [secret]");
    assert_eq!(masked("p@ss/word-1", "for p%40ss%2Fword-1"), "for [secret]");
}

#[test]
fn tokens_and_url_passwords_are_secrets_wherever_they_come_from() {
    let masked = |text| Redactor::default().mask(text);
    assert_eq!(
        masked("Bearer eyJhbGciOi.eyJhdWQi.c2ln for amqp://app:swordfish@queue:5672/ via http://proxy:3128/a@b"),
        "Bearer [secret] for amqp://app:[secret]@queue:5672/ via http://proxy:3128/a@b"
    );
    assert_eq!(masked("GET https://h/a?ref=v1&sig=abc: 403"), "GET https://h/a?ref=v1&sig=[secret]: 403");
}

#[test]
fn another_object_is_marked_for_a_credential_but_not_for_a_common_word() {
    let secrets = knowing(secret(json!({
        "ip": "10.96.3.4", "host": "a1b2c3d4e5f6a7b8.elb.example.org",
        "stage": "production", "password": "swordfish", "url": "https://db.example.com/Zx81kQp07LmW3vTb9",
    })));
    for copy in ["swordfish", "login with swordfish failed", "key Zx81kQp07LmW3"] {
        assert!(secrets.is_copied_in(copy), "{copy}");
    }
    for chance in ["production", "swordfish-web", "db.example.com", "10.96.3.4", "a1b2c3d4e5f6a7b8.elb.example.org"] {
        assert!(!secrets.is_copied_in(chance), "{chance}");
    }
}

#[test]
fn a_value_too_long_to_index_densely_is_masked_whole() {
    let long: String = (0..60_000).map(|number| format!("{number:x}é")).collect();
    assert_eq!(marked(&long).mask(&format!("<{long}>")), "<[secret]>");
}
