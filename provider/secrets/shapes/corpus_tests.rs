//! Log lines drawn from a seed, in the formats of real loggers. Half of them have a credential planted in them.

use rand::{RngExt, SeedableRng, rngs::StdRng};

use crate::secrets::Redactor;

const LINES: usize = 1000;
const HEX: &str = "0123456789abcdef";
const BASE62: &str = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789";

/// `%m` is the message, and `%q` the same in JSON's quotes.
const LOGGERS: [&str; 12] = [
    "2026/03/14 09:26:53 main.go:42: %m",
    "time=2026-03-14T09:26:53.589Z level=ERROR msg=%q trace_id=%32",
    r#"{"level":"error","ts":1773480413.589,"caller":"auth/token.go:88","msg":%q,"pod":"%pod"}"#,
    "E0314 09:26:53.589793       1 reflector.go:150] %m",
    "2026-03-14 09:26:53.589 ERROR 1 --- [nio-8080-exec-1] c.e.shop.auth.JwtTokenProvider : %m",
    "09:26:53.589 [main] WARN  com.zaxxer.hikari.HikariConfig - %m",
    "ERROR:shop.db:%m",
    "2026-03-14 09:26:53,589 - uvicorn.error - CRITICAL - %m",
    r#"{"level":50,"time":1773480413589,"pid":1,"hostname":"%pod","reqId":"%uid","msg":%q}"#,
    "2026/03/14 09:26:53 [error] 29#29: *7 %m, client: 10.244.0.1, server: _",
    "2026-03-14 09:26:53.589 UTC [71] app@shop FATAL:  %m",
    "%m",
];

/// `%p` is a password of any sort, `%k` a key, and the rest give their length. A `!` says that it is the credential.
const PLANTED: &str = r#"connecting with host=db user=app password=!%p sslmode=disable
config: {"client_id": "shop", "client_secret": "!%p"}
settings {'USER': 'app', 'PASSWORD': '!%p', 'PORT': 5432}
options { user: 'app', password: '!%p', port: 5432 }
loaded {Host:db Port:5432 Password:!%p Name:shop}
DataSourceProperties(url=jdbc:postgresql://db/shop, password=!%p, pool=10)
spring.datasource.password = !%p
DB_PASSWORD=!%p
REDIS_PASS=!%p
password: !%p
cannot open app:!%p@tcp(db:3306)/shop?parseTime=true
Server=db,1433;Database=shop;User Id=sa;Password=!%p;Encrypt=True
dial amqp://app:!%k@queue:5672/ failed
jdbc:mysql://db:3306/shop?user=app&password=!%k&useSSL=false
exec: /app/server --db-password !%p --port 8080
args: ['--api-key=!%k', '--verbose']
statement: ALTER ROLE app WITH PASSWORD '!%p';
request headers: Authorization: Bearer !%k
headers: map[Accept:[*/*] Authorization:[Basic !%b28]]
X-Api-Key: !%k
Cookie: theme=dark; sessionid=!%k
"GET /v1/items?access_token=!%k HTTP/1.1" 401 17
vault login with token=!%uid
SECRET_KEY_BASE=!%64
STRIPE_KEY=!%32
AccountName=shop;AccountKey=!%b86==;EndpointSuffix=core.windows.net
The AWS Access Key Id AKIA!%A16 does not exist
signing with !%b40 failed
Bad credentials for ghp_!%b36
Invalid API Key provided: sk_live_!%b24
invalid_auth for xoxb-1234567890-1234567890123-!%b24
cannot verify eyJhbGciOiJIUzI1NiJ9.eyJ%b40.!%b43
key is -----BEGIN RSA PRIVATE KEY-----\n%b64\n!%b12\n-----END RSA PRIVATE KEY-----
<datasource><user>app</user><password>!%k</password></datasource>
env [{"name":"SMTP_PASSWORD","value":"!%p"}]"#;

const CLEAN: &str = r#"password authentication failed for user "app"
Access denied for user 'app'@'10.244.0.7' (using password: YES)
fe_sendauth: no password supplied
token expired at 2026-03-14T09:00:00Z
failed to refresh token: Post "https://login.example.com/oauth2/token": context deadline exceeded
invalid password: must have at least 12 characters
cannot load the private key: asn1: structure error: tags don't match
could not read password: open /run/secrets/db-password: no such file or directory
NOAUTH Authentication required.
KeyError: 'DATABASE_PASSWORD'
Could not resolve placeholder 'jwt.secret' in value "${jwt.secret}"
SyntaxError: Unexpected token } in JSON at position 41
JsonWebTokenError: invalid signature
secretName: web-tls
reconciling secret="shop/%pod" key="tls.crt" reconcileID="%uid"
MountVolume.SetUp failed for volume "kube-api-access-x7k2p" : secret "db-credentials" not found
couldn't find key password in Secret shop/db-credentials
error syncing key=shop/%pod: Operation cannot be fulfilled, UID in precondition: %uid
pulled registry.example.com/shop/web:1.4.2@sha256:%64
container containerd://%64 exited with code 137
version=1.4.2 commit=%40 go=go1.24.1
traceparent: 00-%32-%16-01
status code: 403, request id: %A16, host id: %b76
duplicate key value violates unique constraint "users_email_key"
DETAIL:  Key (id)=(%uid) already exists.
cache miss key=user:48151623:profile
idempotency_key=%uid attempt=2
at org.springframework.beans.factory.support.AbstractAutowireCapableBeanFactory.initializeBean(AbstractAutowireCapableBeanFactory.java:1786)
at sun.security.ssl.X509TrustManagerImpl.checkServerTrusted(X509TrustManagerImpl.java:129)
at com.example.OAuth2TokenService$$EnhancerBySpringCGLIB$$%8.refresh(<generated>)
github.com/shop/api/internal/auth.(*TokenSource).Token(0xc000%8, {0x1a2b3c0, 0xc000124000})
/go/pkg/mod/k8s.io/client-go@v0.31.2/tools/cache/reflector.go:243 +0x1d
File "/usr/lib/python3.12/site-packages/psycopg2/__init__.py", line 122, in connect
conn = psycopg2.connect(host=host, password=settings.DB_PASSWORD)
at TCPConnectWrap.afterConnect [as oncomplete] (node:net:1555:16)
Error: ERR_OSSL_EVP_UNSUPPORTED in /app/node_modules/.pnpm/jsonwebtoken@9.0.2/sign.js
_ZN4core3ptr13drop_in_place17h%16E
connect() failed (111: Connection refused) while connecting to upstream "http://10.244.0.9:8080/api/token"
cannot load certificate key "/etc/nginx/tls/tls.key": PEM_read_bio_PrivateKey() failed
"GET /static/js/main.%8.chunk.js HTTP/1.1" 200 5123 "-" "Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36"
no pg_hba.conf entry for host "10.244.0.7", user "app", database "shop", no encryption
could not open file "pg_wal/00000001000000A2000000F3": No such file or directory
auth: enabled, token_ttl=3600 max_tokens=4096 password_min_length=12
PWD=/app HOSTNAME=%pod POSTGRES_PASSWORD_FILE=/run/secrets/password
ssl.keystore.password = null
sasl.jaas.config = [hidden]
WWW-Authenticate: Bearer realm="registry", error="invalid_token"
Server host key: ssh-ed25519 SHA256:%b43
assuming arn:aws:iam::123456789012:role/shop-web on i-0%16
lookup a%32-1234567890.eu-west-1.elb.amazonaws.com: no such host
writing /var/lib/kubelet/pods/%uid/volumes/kubernetes.io~secret/tls
x509: certificate signed by unknown authority
order 01J%A23 for customer cus_%b14 failed
GET /_next/static/%b21/_buildManifest.js 404"#;

struct Draw(StdRng);

impl Draw {
    fn of(&mut self, alphabet: &str, length: usize) -> String {
        (0..length).map(|_| char::from(alphabet.as_bytes()[self.0.random_range(0..alphabet.len())])).collect()
    }

    fn value(&mut self, name: &str) -> String {
        let length = name.trim_start_matches(['A', 'b']).parse().unwrap_or_default();
        match (name, self.0.random_range(0..5)) {
            ("p", 0) => self.of("0123456789", 8),
            ("p", 1) => self.of("abcdefghijklmnopqrstuvwxyz", 9),
            ("p", 2) => [self.of(BASE62, 4), self.of("!#$%*+@^~", 2), self.of(BASE62, 5)].concat(),
            ("p", _) => self.of(BASE62, 14),
            ("k", 0 | 1) => self.of(HEX, 32),
            ("k", _) => self.of(BASE62, 24),
            ("uid", _) => [8, 4, 4, 4, 12].map(|length| self.of(HEX, length)).join("-"),
            ("pod", _) => {
                format!("auth-token-{}", [10, 5].map(|it| self.of("bcdfghjklmnpqrstvwxz2456789", it)).join("-"))
            }
            _ if name.starts_with('A') => self.of("ABCDEFGHJKMNPQRSTVWXYZ234567", length),
            _ if name.starts_with('b') => self.of(BASE62, length),
            _ => self.of(HEX, length),
        }
    }

    /// The text with its values drawn, and the credential among them.
    fn fill(&mut self, pattern: &str) -> (String, String) {
        let mut parts = pattern.split('%');
        let (mut text, mut planted) = (parts.next().unwrap().to_owned(), String::new());
        for part in parts {
            let digits = part[1..].bytes().take_while(u8::is_ascii_digit).count();
            let (name, rest) =
                part.split_at(if part.starts_with("uid") || part.starts_with("pod") { 3 } else { 1 + digits });
            let value = if ["m", "q"].contains(&name) { format!("%{name}") } else { self.value(name) };
            if text.ends_with('!') {
                text.pop();
                planted.clone_from(&value);
            }
            text += &(value + rest);
        }
        (text, planted)
    }

    fn lines(&mut self, messages: &str) -> Vec<(String, String)> {
        let line = |pattern| {
            let logger = LOGGERS[self.0.random_range(0..LOGGERS.len())];
            let ((logger, _), (message, planted)) = (self.fill(logger), self.fill(pattern));
            let line = match logger.contains("%q") {
                true => logger.replace("%q", &serde_json::to_string(&message).unwrap()),
                false => logger.replace("%m", &message),
            };
            (line, planted)
        };
        messages.lines().cycle().take(LINES).map(line).collect()
    }
}

#[test]
fn no_part_of_a_planted_credential_is_shown() {
    let mut lines = Draw(StdRng::seed_from_u64(1)).lines(PLANTED);
    assert!(lines.iter().all(|(line, planted)| planted.len() >= 8 && line.contains(planted)));
    lines.retain(|(line, planted)| {
        let masked = Redactor::default().mask_foreign(line);
        (0..planted.len() - 4)
            .map(|at| &planted[at..at + 5])
            .any(|it| masked.matches(it).count() >= line.matches(it).count())
    });
    assert!(lines.is_empty(), "{lines:#?}");
}

#[test]
fn nearly_all_other_lines_are_untouched() {
    let mut lines = Draw(StdRng::seed_from_u64(2)).lines(CLEAN);
    lines.retain(|(line, _)| Redactor::default().mask_foreign(line) != *line);
    println!("{} of {LINES} lines are touched", lines.len());
    assert!(lines.len() * 100 <= LINES * 3, "{lines:#?}");
}
