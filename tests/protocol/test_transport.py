"""The way to the API server: connections, pacing, proxies, and what its certificate must be."""

import socket
import ssl
import time

import pytest
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec, rsa
from cryptography.hazmat.primitives.serialization import PrivateFormat

from harness import background, eventually
from harness.pki import encoded, issue
from harness.site import REMOTE, read, refusal
from harness.stand_ins import FrontDoor, Multiplexer, Proxy

HERE = ("127.0.0.1",)


def test_requests_share_one_connection_from_the_start(site):
    server = site.own(Multiplexer(site.tls(), streams=100))
    site.write(site.config(server=server.url))
    plugin = site.provider()
    for reading in [background(lambda: read(plugin)) for _ in range(20)]:
        reading.result()
    # One more identifies the cluster.
    assert [len(paths) for paths in server.connections] == [21]


def test_no_request_queues_behind_streams_that_stay_open(site):
    server = site.own(Multiplexer(site.tls(), streams=2))
    site.write(site.config(server=server.url))
    plugin = site.provider()
    read(plugin)  # It also identifies the cluster.
    for _ in range(2):
        background(lambda: read(plugin, "default/held"))
    eventually(lambda: len(server.connections[0]) == 4, "both streams in use")
    read(plugin)
    assert [len(paths) for paths in server.connections] == [4, 1]


def test_a_rate_limit_that_is_set_is_kept(site):
    site.write(site.config())
    plugin = site.provider(kubeClientSettings={"qps": 5, "burst": 1})
    began = time.monotonic()
    for _ in range(6):
        read(plugin)
    assert time.monotonic() - began >= 1


@pytest.mark.parametrize(("scheme", "protocol"), [("http", "CONNECT"), ("https", "CONNECT"), ("socks5", "SOCKS5")])
@pytest.mark.parametrize("login", [None, "ada:p@ss"])
def test_proxy_url_is_used_whatever_no_proxy_says(site, scheme, protocol, login):
    proxy = site.own(Proxy(site.tls() if scheme == "https" else None))
    url = f"{scheme}://{login.replace('@', '%40') + '@' if login else ''}127.0.0.1:{proxy.port}"
    site.write(site.config(server=f"https://{REMOTE}:{site.door.port}", proxy_url=url))
    assert site.visit({"NO_PROXY": "*"}).server_name == REMOTE
    assert set(proxy.requests) == {(protocol, REMOTE, login)}


@pytest.mark.parametrize(("variable", "method"), [("HTTPS_PROXY", "CONNECT"), ("http_proxy", "GET")])
def test_each_scheme_has_its_proxy_variable(site, variable, method):
    proxy = site.own(Proxy())
    door = site.door if method == "CONNECT" else site.own(FrontDoor(None, site.visits))
    site.write(site.config(server=door.url.replace("127.0.0.1", REMOTE)))
    site.visit({variable: f"ada:pw@127.0.0.1:{proxy.port}", "NO_PROXY": "other.test,"})
    assert set(proxy.requests) == {(method, REMOTE, "ada:pw")}


def test_loopback_is_exempt_from_the_proxy_variables(site):
    proxy = site.own(Proxy())
    site.write(site.config())
    site.visit({"HTTPS_PROXY": proxy.url})
    assert not proxy.requests


def test_tls_server_name_is_asked_for_and_verified(site):
    door = site.front_door(issue("server", site.authority, hosts=("kubernetes",)))
    site.write(site.config(server=door.url, tls_server_name="kubernetes"))
    assert site.visit().server_name == "kubernetes"


def test_without_an_authority_the_systems_are_trusted(site):
    site.write(site.config(certificate_authority_data=""))
    site.visit({"SSL_CERT_FILE": site.write(site.authority.pem, "bundle")})
    assert "not signed by a trusted certificate authority" in refusal(site.provider())


def test_verification_can_be_turned_off_but_not_beside_an_authority(site):
    door = site.front_door(issue("stranger", version_1=True))
    site.write(site.config(server=door.url, certificate_authority_data="", insecure_skip_tls_verify=True))
    assert site.visit().port == door.port
    site.write(site.config(server=door.url, insecure_skip_tls_verify=True))
    assert "both a certificate authority and `insecure-skip-tls-verify`" in refusal(site.provider())


@pytest.mark.parametrize("kind", ["self-signed authority", "issued leaf"])
def test_the_servers_own_certificate_can_be_the_authority(site, kind):
    pinned = issue("server", site.authority if kind == "issued leaf" else None, hosts=HERE, authority="author" in kind)
    door = site.front_door(pinned)
    site.write(site.config(server=door.url, certificate_authority_data=encoded(pinned.pem)))
    assert site.visit().port == door.port


@pytest.mark.parametrize(
    ("issued", "pinned", "options", "cause"),
    [
        (False, False, {"hosts": HERE}, "not signed by a trusted certificate authority"),
        (True, False, {"hosts": ("elsewhere",)}, "`tls-server-name` sets the name to verify"),
        (True, False, {"hosts": HERE, "expired": True}, "expired"),
        (True, False, {"version_1": True}, "X.509 version 1"),
        (True, False, {"hosts": HERE, "authority": True}, "marked as a certificate authority's"),
        (False, True, {"hosts": HERE, "authority": True, "expired": True}, "expired"),
        (True, True, {"hosts": HERE, "expired": True}, "expired"),
        (False, True, {"hosts": ("elsewhere",), "authority": True}, "`tls-server-name` sets the name to verify"),
    ],
    ids=["stranger", "name", "expired", "v1", "authority", "pinned expired", "pinned leaf expired", "pinned name"],
)
def test_a_bad_server_certificate_is_explained_and_not_retried(site, issued, pinned, options, cause):
    certificate = issue("server", site.authority if issued else None, **options)
    door = site.front_door(certificate)
    trusted = certificate if pinned else site.authority
    site.write(site.config(server=door.url, certificate_authority_data=encoded(trusted.pem)))
    shown = refusal(site.provider())
    assert f"cannot make a TLS connection to {door.url}" in shown and cause in shown
    assert "Retrying" not in shown and "UNREACHABLE" not in shown and not site.visits


def test_a_gateway_that_wants_a_client_certificate_says_so(site):
    site.write(site.config(server=site.front_door(clients=ssl.CERT_REQUIRED).url))
    assert "it did not accept the client certificate" in refusal(site.provider())


@pytest.mark.parametrize("kind", ["secp256k1", "RSA-1024", "another's"])
def test_an_unusable_client_key_is_explained(site, kind):
    key = rsa.generate_private_key(65537, 1024) if kind == "RSA-1024" else ec.generate_private_key(ec.SECP256K1())
    user = issue("ada", site.authority, key=key).as_user()
    if kind == "another's":
        user["client-key-data"] = encoded(issue("other").key_pem())
    site.write(site.config(user))
    cause = "does not belong to the client certificate" if kind == "another's" else "is of an unsupported type"
    assert f"the client key {cause}" in refusal(site.provider())


def p521():
    return ec.generate_private_key(ec.SECP521R1())


@pytest.mark.parametrize(
    ("version", "digest", "form"),
    [
        (ssl.TLSVersion.TLSv1_3, hashes.SHA512(), PrivateFormat.PKCS8),
        (ssl.TLSVersion.TLSv1_3, hashes.SHA384(), PrivateFormat.TraditionalOpenSSL),
        (ssl.TLSVersion.TLSv1_2, hashes.SHA256(), PrivateFormat.PKCS8),
    ],
    ids=["1.3", "1.3 sec1", "1.2"],
)
def test_p521_serves_for_the_authority_the_server_the_client_and_the_key_exchange(site, version, digest, form):
    site.authority = issue("authority", authority=True, key=p521())
    door = site.front_door(issue("server", site.authority, hosts=HERE, key=p521(), digest=digest))
    door.tls.maximum_version = version
    door.tls.set_ecdh_curve("secp521r1")
    site.write(site.config(issue("ada", site.authority, key=p521()).as_user(form), server=door.url))
    assert site.visit().certificate == "ada"


def test_a_p521_signature_of_another_key_is_refused(site):
    site.authority, impostor = (issue("authority", authority=True, key=p521()) for _ in range(2))
    site.write(site.config(server=site.front_door(issue("server", impostor, hosts=HERE)).url))
    assert "not signed by a trusted certificate authority" in refusal(site.provider())
    user = issue("ada", site.authority, key=p521()).as_user() | {"client-key-data": encoded(impostor.key_pem())}
    site.write(site.config(user))
    assert "the client key does not belong to the client certificate" in refusal(site.provider())


@pytest.mark.parametrize("alert", ["HANDSHAKE_FAILURE", "INTERNAL_ERROR", "UNRECOGNIZED_NAME"])
def test_a_tls_alert_is_an_answer_so_nothing_is_dropped_as_unreachable(site, alert):
    site.door.tls.sni_callback = lambda *_: getattr(ssl, f"ALERT_DESCRIPTION_{alert}")
    site.write(site.config())
    shown = refusal(site.provider(deleteUnreachable=True))
    assert f"cannot make a TLS connection to {site.door.url}" in shown and "unreachable" not in shown.lower()


def test_an_address_that_drops_packets_does_not_hide_the_next(site):
    class Elsewhere(FrontDoor):
        host = "127.0.0.2"

    door = site.own(Elsewhere(site.tls(), site.visits))
    # A listener whose queue is full drops each further SYN.
    silent = site.enter_context(socket.create_server(("127.0.0.1", door.port), backlog=0))
    site.enter_context(socket.create_connection(silent.getsockname()))
    site.write(f"127.0.0.1 {REMOTE}\n127.0.0.2 {REMOTE}\n", "hosts")
    site.mount("mount --bind ~/hosts /etc/hosts")
    site.write(site.config(server=f"https://{REMOTE}:{door.port}"))
    assert read(site.provider({"RESOLV_MULTI": "on"}, deleteUnreachable=True))["id"]
    assert len(site.visits) == 1
