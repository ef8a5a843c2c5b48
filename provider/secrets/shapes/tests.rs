use crate::secrets::Redactor;

/// Each text has «» around what is to be masked.
fn check(texts: &[&str]) {
    let wrong = texts.iter().filter_map(|text| {
        let parts = text.split(['«', '»']).enumerate();
        let expected: String = parts.map(|(at, part)| if at % 2 == 0 { part } else { "[secret]" }).collect();
        let masked = Redactor::default().mask(&text.replace(['«', '»'], ""));
        let again = Redactor::default().mask(&masked);
        (masked != expected || again != expected).then_some((expected, masked, again))
    });
    let wrong: Vec<_> = wrong.collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn the_value_of_a_credentials_name_is_masked_in_any_syntax() {
    check(&[
        "user=app password=«x» host=db",
        "PGPASSWORD=«a;b,c&1» psql",
        r#"{"client_secret": "«a \"b\" c»", "port": 1}"#,
        r#"{"msg":"got {\"apiKey\":\"«swordfish»\"}"}"#,
        "{'db_pass': '«4711»', :password => \"«x»\"}",
        "db:\n  passphrase: «correct horse battery»\n  user: app",
        "password: |\n  «first\n  second»\nuser: app",
        "Server=db;User Id=sa;Password=«x7Qz!»;Encrypt=true",
        "Driver=x;Pwd={«a;b=c»};",
        "GET /login?user=a&password=«x»&next=1 HTTP/1.1",
        "Authorization: Basic «YTpi»",
        "map[Authorization:[Bearer «abc»] Accept:[*/*]]",
        "Cookie: «a=1; session=2»",
        "run --db-password «hunter2» --token=«abc123» --verbose",
        r#"["--password", "«x»", "--port"]"#,
        "<password>«x»</password>",
        "CREATE ROLE app PASSWORD '«x»'; CREATE USER a IDENTIFIED BY '«y»'",
        r#"[{"name":"DB_PASSWORD","value":"«x»"},{"name":"HOST","value":"db"}]"#,
        "{User:app Password:«swordfish» Host:db}",
        "using password: «swordfish» for app",
        r#"spec.password: Invalid value: "«abc»": too short"#,
        "token=«0b9f3c1e-52aa-4d0e-9c57-6f1d2e3a4b5c» secret=«hunter2»",
        "DB_PASSWORD_PROD=«hunter2» apiKeyReadOnly: «x7Qz!abc»",
        "password_encryption=md5sum1 PASSWORD_CHANGED_AT=2030-01-02T10:00:00Z password_source=vault password_hint=mother",
    ]);
}

#[test]
fn a_credential_is_masked_by_its_format() {
    check(&[
        "dial app:«p@ss»@tcp(db:3306)/shop, app:«x»@db:5432 and jdbc:oracle:thin:app/«x»@db",
        "+ curl -s -u app:«x» https://h",
        "+ mysql -h db -p«x» shop",
        concat!("as «AKIA", "IOSFODNN7EXAMPLE» with «wJalrXUtnFEMI/K7MDENG/bPxRfiCYzk3q9XKEY1»."),
        concat!("«pul-", "0123456789abcdef0123456789abcdef01234567» is refused"),
        "-----BEGIN EC PRIVATE KEY-----\n«MHcCAQEEIBx\nAwEHoUQ\nab==»\n-----END EC PRIVATE KEY-----\nfailed",
        "-----BEGIN PRIVATE KEY-----\n«MHcCAQEEIBx\nAwEHoUQ»\nit is cut short",
        "«MHcCAQEEIBx\nAwEHoUQ\nab==»\n-----END PRIVATE KEY-----",
        "POST https://hooks.test/services/«Zx81kQp07LmW3vTb9RfY2c» failed",
    ]);
}

#[test]
fn names_reasons_and_digests_stay() {
    check(&[
        "cannot read the password: connection refused",
        "failed to refresh the access_token: rpc error: code = Unavailable",
        "open /run/secrets/db-password: permission denied",
        "Secret \"login\" has no key \"password\"",
        "secretName: web-tls, secret=shop/web-5d4f8-tls, existingSecret: db, secretKey: password",
        "Access denied for user 'app'@'10.0.0.1' (using password: YES)",
        "PWD=/app PASSWORD_FILE=/run/x password=${DB_PASSWORD} password=*** password= user=app",
        "{User:app Password: Host:db}",
        "conn = connect(password=os.environ[\"DB_PASSWORD\"], token=self.token)",
        "the flag --password is required",
        "expected -----BEGIN PRIVATE KEY----- at the start",
        "web:1@sha256:9f86d081884c7d659a2feaa0c55ad015a3bf4f1b2b0b822cd15d6c15b0f00a08 in sk-api-5d4f8c7b9-x2x9z",
        "request_id=Zx81kQp07LmW3vTb9RfY2c at X509TrustManagerImpl.checkServerTrusted",
    ]);
}

#[test]
fn a_password_of_one_line_is_masked_in_the_next_and_in_no_other_text() {
    let secrets = Redactor::default();
    assert_eq!(secrets.mask_foreign("password=hunter-22\nbad hunter-22"), "password=[secret]\nbad [secret]");
    assert!(secrets.is_empty());
}

proptest::proptest! {
    #[test]
    fn any_text_is_cut_between_its_characters(
        text in r#"(password|token|Bearer|--pass|identified|-----(BEGIN|END) PRIVATE KEY-----|[ :="'\\<>{|@é\na1]){0,24}"#
    ) {
        proptest::prop_assert!(super::likely(&text).into_iter().all(|span| text.get(span).is_some()));
    }
}
