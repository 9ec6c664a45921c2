import pytest

from hookclient import __version__
from tests.support.home import write_way


def test_match_ranks_every_eligible_way_and_records_nothing(api, warm, session):
    write_way(session.ways, "own", pattern="message")
    before = warm.events()
    query = {"prompt": "write the commit message for this", "project": str(session.project)}
    first, second = (api.post("/v1/match", json=query).json()["ranking"] for _ in range(2))
    assert first == second
    assert {row["way"]: row["fired"] for row in first} == {
        "delivery/commits": True,
        "data/migrations": False,
        "own": True,
        "python": False,
    }
    assert first[0]["way"] == "delivery/commits"
    assert first[0]["probability"] > 0.5 > first[1]["probability"]
    assert first[0]["cosine"] > 0.4
    assert warm.events() == before


@pytest.mark.parametrize(
    ("body", "cause"),
    [(b"{}", "prompt"), (b"{", "JSON"), (b'{"prompt": "a", "project": "rel"}', "absolute")],
)
def test_match_names_what_is_wrong_with_a_request(api, body, cause):
    response = api.post("/v1/match", content=body)
    assert (response.status_code, cause in response.text) == (422, True)


def test_only_a_known_host_is_answered(api, session):
    def post(host):
        sent = session.edit_payload("a.py")
        return api.post("/v1/hook", json=sent, headers={"X-Ways-Host": host})

    unknown = post("other")
    assert (unknown.status_code, "host" in unknown.headers["x-ways-ignored"]) == (204, True)
    assert "PYTHON-GUIDANCE" in post("claude").text


def test_health_and_status(api, warm, session):
    session.edit("a.py")
    report = api.get("/health").json()
    assert (report["status"], report["reasons"], report["version"]) == ("ok", [], __version__)
    assert (report["corpus"]["size"], report["models"][0]["loaded"]) == (3, True)
    assert 0 < report["latency_ms"]["p50"] <= report["latency_ms"]["p99"]
    assert warm.status().keys() >= {*report, "socket", "pid"}


def test_regex_triggers_work_while_the_index_is_building(home):
    home.env["XDG_CACHE_HOME"] = str(home.path / "cache")
    for n in range(300):
        body = "".join(f"# Part {n} {part}\n{'words of advice ' * 40}\n" for part in range(9))
        write_way(home.ways, f"filler/{n}", body, description=f"topic {n}", vocabulary="filler")
    assert "PYTHON-GUIDANCE" in home.session().edit("a.py")
    assert "COMMIT-GUIDANCE" in home.session().bash("git commit")
    with home.client() as api:
        response = api.get("/health")
    assert (response.status_code, response.json()["status"]) == (503, "starting")


def test_the_daemon_starts_without_what_only_commands_need(warm):
    code = "import sys, waysd.server.runner; print(*sys.modules)"
    loaded = set(warm.run("python", "-c", code).stdout.split())
    assert loaded.isdisjoint({"typer", "rich", "httpx", "huggingface_hub", "prometheus_client"})
