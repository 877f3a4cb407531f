"""Metrics, probes, logs and alert rules. test_containers.py has them on running services."""

import asyncio
import json
import subprocess
from datetime import timedelta

import httpx
import pytest
import yaml
from prometheus_client import CollectorRegistry
from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.responses import Response
from starlette.routing import Route

from huntaway import metrics
from huntaway.errors import NotFound, Unavailable
from huntaway.metrics import Monitor
from huntaway.store.database import now
from huntaway.store.fleet.edges import edges
from huntaway.store.fleet.gauges import Gauges
from huntaway.store.models import releases
from huntaway.v1.history_pb2 import STANDING_HELD, STANDING_PASSED, Verdict
from huntaway.v1.ingest_pb2 import ReportEdgeRequest, SourceReport
from huntaway.v1.release_pb2 import Accuracy, Release
from huntaway_annotator.web.counting import Counting
from tests.support import ROOT, free_ports, huntaway, one_line_error, program

MONITORING = ROOT / "deploy" / "monitoring"


def promtool(*arguments):
    result = subprocess.run([program("promtool"), *arguments], capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stdout + result.stderr


def series(registry, name):
    """By their labels' values."""
    found = (sample for family in registry.collect() for sample in family.samples if sample.name == name)
    return {" ".join(sample.labels.values()): sample.value for sample in found}


def gauges(database):
    registry = CollectorRegistry()
    registry.register(Gauges(database))
    return registry


def test_each_alert_fires_when_it_should_and_only_then():
    promtool("test", "rules", MONITORING / "alerts_test.yaml")
    groups, tests = (
        yaml.safe_load((MONITORING / name).read_text()) for name in ("alerts.yaml", "alerts_test.yaml")
    )
    fired = {
        case["alertname"]
        for test in tests["tests"]
        for case in test["alert_rule_test"]
        if "exp_alerts" in case
    }
    assert fired == {rule["alert"] for group in groups["groups"] for rule in group["rules"]}


def test_the_dashboards_queries_are_valid(tmp_path):
    panels = json.loads((MONITORING / "dashboard.json").read_text())["panels"]
    queries = [target["expr"] for panel in panels for target in panel.get("targets", ())]
    assert queries
    rules = [{"record": "panel", "expr": query.replace("$__rate_interval", "2m")} for query in queries]
    (tmp_path / "rules.yaml").write_text(yaml.safe_dump({"groups": [{"name": "dashboard", "rules": rules}]}))
    promtool("check", "rules", "--lint=none", tmp_path / "rules.yaml")


def test_the_fleet_is_read_from_the_store(store):
    def add(connection, name, silent, **source):
        report = ReportEdgeRequest(backlog=7, sources=[SourceReport(task="default", **source)])
        row = {"name": name, "seen": now() - silent, "report": report.SerializeToString()}
        connection.execute(edges.insert().values(own_name=name, created=now(), **row))

    with store.database.writing() as connection:
        # A clock that is ahead keeps these two fresh, however long the test takes.
        add(connection, "well", timedelta(hours=-1), up=True)
        add(connection, "blind", timedelta(hours=-1), up=False)
        add(connection, 'the "barn"', timedelta(hours=1), up=True)
        add(connection, "read a file", timedelta(hours=1), finished=True)
        add(connection, "retired", timedelta(days=8), up=True)
    registry = gauges(lambda: store.database)
    assert series(registry, "huntaway_fleet_spool_records") == {"well": 7, "blind": 7, 'the "barn"': 7}
    assert series(registry, "huntaway_fleet_silence_seconds")['the "barn"'] >= 3600
    assert series(registry, "huntaway_fleet_sources") == {
        "default up": 1,
        "default down": 1,
        "default silent": 1,
    }
    assert series(registry, "huntaway_samples") == {"default": 0}


def test_the_live_releases_accuracy_and_those_held_back_are_read_from_the_store(store):
    def publish(standing, hours_ago, **fields):
        release = Release(task="default", created=now() - timedelta(hours=hours_ago), **fields)
        with store.database.writing() as connection:
            releases.publish(connection, release, Verdict(standing=standing))

    registry = gauges(lambda: store.database)
    publish(STANDING_PASSED, 9)
    assert series(registry, "huntaway_release_accuracy") == {}
    publish(STANDING_PASSED, 8, recent_accuracy=Accuracy(audit_labels=9, estimate=0.5, low=0.25, high=0.75))
    assert series(registry, "huntaway_releases_held_seconds") == {"default": 0}
    publish(STANDING_HELD, 7)
    publish(STANDING_HELD, 1)
    assert series(registry, "huntaway_release") == {"default": 2}
    assert 7 <= series(registry, "huntaway_releases_held_seconds")["default"] / 3600 < 8
    bounds = {"default recent estimate": 0.5, "default recent low": 0.25, "default recent high": 0.75}
    assert series(registry, "huntaway_release_accuracy") == bounds


def test_a_database_that_is_away_is_a_figure_and_not_a_failed_scrape():
    def away():
        raise Unavailable("The database cannot be used.")

    assert series(gauges(away), "huntaway_database_up") == {"": 0}


def test_calls_are_counted_by_their_status():
    monitor = Monitor()
    with monitor.grpc_call("/huntaway.v1.A/B"):
        pass
    for error in (NotFound(), KeyError(), asyncio.CancelledError()):
        with pytest.raises(type(error)), monitor.grpc_call("/huntaway.v1.A/Watch", stream=True):
            assert series(monitor.registry, "huntaway_open_streams") == {"A/Watch": 1}
            raise error
    ended = ("B OK", "Watch NOT_FOUND", "Watch INTERNAL", "Watch CANCELLED")
    assert series(monitor.registry, "huntaway_requests_total") == {f"grpc A/{each}": 1 for each in ended}
    assert series(monitor.registry, "huntaway_request_seconds_count") == {"grpc A/B": 1}
    assert series(monitor.registry, "huntaway_open_streams") == {"A/Watch": 0}


def test_a_callers_path_never_becomes_a_label():
    monitor = Monitor()
    routes = [Route("/images/{id}", lambda _: Response()), Route("/broken", lambda _: 1 / 0)]
    application = Starlette(routes=routes, middleware=[Middleware(Counting, monitor)])

    async def browse():
        transport = httpx.ASGITransport(application, raise_app_exceptions=False)
        async with httpx.AsyncClient(transport=transport, base_url="http://127.0.0.1") as browser:
            for path in ("/images/1", "/images/2", "/a", "/b", "/broken"):
                await browser.get(path)

    asyncio.run(browse())
    counted = {"http /images/{id} 200": 2, "http other 404": 2, "http /broken 500": 1}
    assert series(monitor.registry, "huntaway_requests_total") == counted


def test_the_probes_tell_a_service_that_is_starting_from_one_that_is_stuck(monkeypatch):
    (port,) = free_ports(1)

    def probe(path):
        return httpx.get(f"http://127.0.0.1:{port}{path}", trust_env=False, timeout=60).status_code

    async def serve():
        with Monitor.current().ready():
            assert await asyncio.to_thread(probe, "/readyz") == 200
            monkeypatch.setattr(metrics, "_STUCK_SECONDS", 60)
            assert await asyncio.to_thread(probe, "/healthz") == 200
            monkeypatch.setattr(metrics, "_STUCK_SECONDS", 0.01)
            assert probe("/healthz") == 503  # asking blocks the loop

    with Monitor().watching("127.0.0.1", port):
        assert (probe("/healthz"), probe("/readyz"), probe("/other")) == (200, 503, 404)
        asyncio.run(serve())
        assert probe("/readyz") == 503


def test_a_failure_is_one_line_of_json_when_json_is_asked_for():
    failed = huntaway("up", env={"HUNTAWAY_LOG_FORMAT": "json", "HUNTAWAY_METRICS": "no\nport"})
    assert failed.returncode == 1
    (entry,) = map(json.loads, failed.stderr.splitlines())
    assert (entry["level"], entry["service"]) == ("error", "up")
    assert "Set it to PORT" in entry["message"]
    assert "text or json" in one_line_error(huntaway("status", env={"HUNTAWAY_LOG_FORMAT": "xml"}))
