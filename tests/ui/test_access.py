import re
import urllib.error
import urllib.request

import pytest

from grainsort.errors import InputError
from grainsort.ui.access import CHANGE_HEADER, AccessPolicy
from grainsort.ui.server import access_for
from ui.workbench import opened, served

TOKEN = "a-token-for-the-tests"
OWN = {CHANGE_HEADER: "1"}


@pytest.fixture
def guarded(tmp_path):
    with opened(tmp_path, AccessPolicy(TOKEN, ("Sorter.test",))) as bench:
        yield bench.client


def test_every_route_is_refused_without_the_token(guarded):
    values = {"key": "0" * 12, "number": 1, "task": "grade", "action": "arm"}
    values |= {"name": "report.html", "filename": "main.js"}
    for rule in guarded.application.url_map.iter_rules():
        kind = re.search(r"any\((\w+)[^)]*\):kind", rule.rule)
        own = {"kind": kind and kind[1], "index": "trial" if "trial" in rule.rule else 0}
        _, path = rule.build(values | own, append_unknown=False)
        for method in rule.methods:
            response = guarded.open(path, method=method, headers=OWN, json={})
            assert response.status_code == 403, (method, path)


@pytest.mark.parametrize("wrong", ["", "x", TOKEN[:-1], TOKEN + "é"])
def test_a_wrong_token_is_refused(guarded, wrong):
    assert guarded.get("/", query_string={"token": wrong}).status_code == 403
    assert guarded.get("/api/workspace").status_code == 403


def test_the_printed_address_leaves_the_token_in_a_cookie_alone(guarded):
    response = guarded.get("/", query_string={"token": TOKEN})
    assert response.location == "/" and "HttpOnly" in response.headers["Set-Cookie"]
    assert guarded.get("/api/workspace").status_code == 200


def test_any_address_but_loopback_gets_a_token():
    assert [access_for(host).token for host in ("127.0.0.1", "localhost", "::1")] == [None] * 3
    assert all(access_for(host).token for host in ("0.0.0.0", "::", "", "sorter.test"))
    with pytest.raises(InputError, match="too easy"):
        access_for("0.0.0.0", "1234")


@pytest.mark.parametrize(
    "headers",
    [
        {**OWN, "Origin": "http://other.test"},
        {**OWN, "Origin": "http://localhost:9999"},
        {**OWN, "Origin": "null"},
        {},  # as a form would send it
    ],
)
def test_another_origin_changes_nothing(bench, headers):
    assert bench.client.post("/api/lots", json={}, headers=headers).status_code == 403
    assert bench.get("workspace")["lots"] == []
    own = {**OWN, "Origin": "http://localhost"}
    assert bench.client.post("/api/lots", json={}, headers=own).status_code == 200


def test_another_site_may_link_to_the_page_but_not_read_or_frame_it(bench):
    foreign = {"Sec-Fetch-Site": "cross-site"}
    assert bench.client.get("/api/workspace", headers=foreign).status_code == 403
    page = bench.client.get("/", headers=foreign, buffered=True)
    assert page.status_code == 200
    assert "frame-ancestors 'none'" in page.headers["Content-Security-Policy"]


@pytest.mark.parametrize("host", ["other.test", "localhost.other.test", "127.0.0.1.other.test:80"])
def test_another_host_name_is_refused(bench, host):
    assert bench.client.get("/api/workspace", headers={"Host": host}).status_code == 403


def test_a_token_does_not_excuse_another_host_name(guarded):
    def status(host):
        headers = {"Host": host, "Authorization": f"Bearer {TOKEN}"}
        return guarded.get("/api/workspace", headers=headers).status_code

    assert (status("sorter.test:8470"), status("other.test:8470")) == (200, 403)


def test_the_real_server_refuses_alike(tmp_path):
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def status(**headers):
        try:
            request = urllib.request.Request(f"{base}api/workspace", headers=headers)
            return direct.open(request).status
        except urllib.error.HTTPError as refusal:
            return refusal.code

    with served(tmp_path, GRAINSORT_TOKEN=TOKEN) as (server, address):
        base, _, token = address.partition("?token=")
        assert base.startswith("http://127.0.0.1:")
        bearer = {"Authorization": f"Bearer {token}"}
        assert status(**bearer) == 200
        assert status() == 403
        assert status(**bearer, Origin="http://other.test") == 403
        assert status(**bearer, Host="other.test") == 403
        with pytest.raises(InputError, match="another workbench"), opened(tmp_path):
            pass
    assert server.returncode == 0
