import gzip
import json

import pytest

from pytest_crowdsim.importers.log_mix import classifier, opened, weigh
from pytest_crowdsim.profile.traffic_schema import ClassBlock
from tests.support.profiles import cli, profile, save

COMBINED = '192.0.2.1 - - [01/Jan/2027:13:00:00 +0100] "{method} {target} HTTP/1.1" {status} 5 "-" "a \\"b\\" 200"'
LINES = {
    "nginx and Apache": COMBINED,
    "a virtual host": "shop.example.test:443 " + COMBINED,
    "Traefik": COMBINED + ' 7 "web@docker" "http://10.0.0.2:80" 3ms',
    "HAProxy": "Jan  1 12:00:00 lb haproxy[7]: 192.0.2.1:5 [01/Jan/2027:12:00:00.143] in~ app/a 0/0/7/14/+21 "
    '{status} 113 - - ---- 2/1/0/0/0 0/0 {{a "b"}} "{method} https://shop.example.test{target} HTTP/2.0"',
    "ALB": "h2 2027-01-01T12:00:00.215468Z app/a/1 192.0.2.1:5 10.0.0.1:80 0.0 0.0 0.0 {status} - 205 361 "
    '"{method} https://shop.example.test:443{target} HTTP/2.0" "curl" - -',
    "CloudFront": "2027-01-01\t12:00:00\tMXP\t5\t192.0.2.1\t{method}\td.example.test\t{path}\t{status}\t-\t-\t{query}",
    "IIS": "#Fields: date time sc-status cs-method cs-uri-stem cs-uri-query\n"
    "2027-01-01 12:00:00 {status} {method} {path} {query}",
    "flat JSON": '{{"time":"2027-01-01T12:00:00.5Z","request":"{method} {target} HTTP/1.1","status":"{status}"}}',
    "Caddy": '{{"ts":1798804800.5,"msg":"handled request","request":{{"method":"{method}","uri":"{target}",'
    '"headers":{{"Status":["1"]}}}},"status":{status}}}',
    "Traefik's JSON": '{{"StartUTC":"2027-01-01T12:00:00.123456789Z","OriginStatus":0,"DownstreamStatus":{status},'
    '"RequestMethod":"{method}","RequestPath":"{target}"}}',
}
REQUESTS = [
    ("GET", "/a", "x=1", 200),
    ("GET", "/a", "_rsc=1", 304),
    ("GET", "/b", "x=1", 302),
    ("POST", "/a", "x=1", 200),
    ("GET", "/a", "x=1", 404),
]
CLASSES = [ClassBlock(name="page", path="/a"), ClassBlock(name="navigation", kind="rsc", path="/a")]


def log(form):
    lines = (form.format(method=m, path=p, query=q, target=f"{p}?{q}", status=s) for m, p, q, s in REQUESTS)
    return "\r\n".join(lines)


def weighed(path, form=None):
    with opened(str(path)) as lines:
        found = weigh(lines, form, CLASSES, classifier(CLASSES, {}, "_rsc"))
    return (
        found.counted,
        [each.count for each in found.classes],
        found.unclassified.top,
        found.window["from"],
        found.peak_rps,
    )


EXPECTED = (3, [1, 1], {"/b": 1}, "2027-01-01T12:00:00+00:00", 3)


@pytest.mark.parametrize(
    "saved", [str.encode, lambda text: gzip.compress(text.encode()), lambda text: text.encode("utf-16")]
)
@pytest.mark.parametrize("name", LINES)
def test_every_format_gives_the_same_mix(tmp_path, name, saved):
    (tmp_path / "log").write_bytes(saved(log(LINES[name])))
    assert weighed(tmp_path / "log") == EXPECTED


@pytest.mark.parametrize(
    ("line", "form"),
    [
        ("{status}|2027-01-01T12:00:00Z|{method}|{target}", "$status|$time_iso8601|$request_method|$request_uri"),
        ("web {status} [01/Jan/2027:12:00:00 +0000] {method} {target}", "- status time method path"),
    ],
)
def test_another_format_can_be_described(tmp_path, line, form):
    (tmp_path / "log").write_text(log(line))
    assert weighed(tmp_path / "log", form) == EXPECTED


def test_the_first_class_that_claims_a_request_has_it():
    classes = [
        ClassBlock(name="write", path="/cart", method="POST"),
        ClassBlock(name="glob", path="/", log_match=["*.js", "/search?q=*"]),
        ClassBlock(name="prefix", pool="p", path_prefix="/it"),
        ClassBlock(name="pool", pool="p"),
        ClassBlock(name="template", path="/users/{id}"),
    ]
    classify = classifier(classes, {"p": ["/café?a=1"]}, "_rsc")
    targets = ["/it/app.js", "/search?q=1", "/it/any", "/caf%C3%A9", "/users/7", "/item", "/cart", "/users/7/x"]
    assert list(map(classify, targets)) == [1, 1, 2, 3, 4, "/item", "/cart", "/users/7/x"]


@pytest.mark.parametrize(
    ("text", "path", "code"),
    [(log(COMBINED), "/a", 0), (log(COMBINED), "/z", 4), ("", "/a", 4), (log("{path}"), "/a", 2)],
)
def test_the_command_writes_nothing_and_says_how_it_went(tmp_path, out, text, path, code):
    (tmp_path / "log").write_text(text)
    done = cli("weights", str(tmp_path / "log"), "--profile", save(tmp_path, profile("${UNSET}", path)), "--json")
    assert (done.returncode, out.exists()) == (code, False)
    assert code or json.loads(done.stdout)["unclassified"]["share"] == pytest.approx(2 / 3)
