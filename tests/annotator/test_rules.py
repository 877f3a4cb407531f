"""Rules by the command and by the page. `tests/rules` has how they fire and are sent."""

import subprocess

import pytest
from playwright.sync_api import expect

from huntaway.rpc.rules import rule_of
from huntaway.store.database import now
from huntaway.v1.rules_pb2 import DESCRIPTOR
from huntaway.v1.tokens_pb2 import ROLE_ANNOTATOR, ROLE_EDGE
from tests.annotator.test_layout import FITS
from tests.annotator.test_other_pages import serious_violations
from tests.annotator.test_sightings import NOON, send
from tests.rules.receiver import SECRET, Receiver
from tests.support import HUNTAWAY, eventually, one_line_error


@pytest.fixture
def receiver():
    with Receiver() as running:
        yield running


def test_rules_and_targets_are_for_admins_alone():
    service = DESCRIPTOR.services_by_name["RuleService"]
    for method in service.methods:
        assert not {ROLE_ANNOTATOR, ROLE_EDGE} & set(rule_of(f"/{service.full_name}/{method.name}").roles)


def test_the_command_adds_a_target_and_a_rule_and_tests_them(up, client, receiver):
    def rules(line, given=""):
        command = [*HUNTAWAY, "rules", "--home", up.home.path, "--task", client.task, *line.split()]
        return subprocess.run(command, input=given, capture_output=True, text=True, check=False)

    client.create_class("fox")
    assert rules("target phone", f"{receiver.address}\r\n").stdout == "Targets: phone (JSON).\n"
    line = "add --to phone --class Fox --unknown --line gate --direction left --stays 90s --confidence 0.8"
    assert (
        "Tell phone when fox or something unknown crosses gate going left and stays in view for 90 seconds, "
        "if at least 80% sure, from 22:00 to 06:00 Asia/Tokyo time, at most once in 10 minutes.\n"
    ) in rules(f"{line} --hours 22:00-06:00 --time-zone Asia/Tokyo --once-in 10m").stdout
    receiver.status = 401
    assert "has not reached 'phone'. It answered with the status 401" in one_line_error(rules("test phone"))
    assert "failed   phone: This is a test." in rules("history").stdout
    assert SECRET not in up.log.read_text()


def test_a_rule_is_written_on_the_page_and_reads_as_a_sentence(up, client, receiver, visit):
    fox = client.create_class("<b>fox</b>")
    send(up, client, "earlier", 0, zones=[{"name": "run", "seconds": 1}])
    person = visit(client, "rules", timezone_id="Europe/Paris")
    page, dialog = person.page, person.page.get_by_role("dialog")
    person.button("Add a rule…").dblclick()
    dialog.get_by_label("Name").fill("phone")
    dialog.get_by_label("Address").fill("http://127.0.0.1/hook")
    person.press("Enter")
    expect(dialog.get_by_role("alert")).to_contain_text("begin it with json://")
    dialog.get_by_label("Address").fill(receiver.address)
    person.press("Enter")
    dialog.get_by_label("<b>fox</b>").check()
    expect(dialog.locator("#suggestions-Zone option")).to_have_attribute("value", "run")
    dialog.get_by_label("Zone", exact=True).fill("run")
    assert serious_violations(page) == []
    person.button("Save").click()
    sentence = "Tell phone when <b>fox</b> enters run, at most once in 10 minutes."
    expect(page.locator(".sentence")).to_have_text([sentence])
    assert client.rules.list()[0].rule.time_zone == "Europe/Paris"

    person.button("Test: phone").click()
    expect(page.get_by_text("The test was delivered.")).to_be_visible()
    assert [(each.title, len(each.pictures)) for each in receiver.messages] == [("A test from Huntaway", 1)]
    send(
        up,
        client,
        "now",
        (now() - NOON).total_seconds() / 60,
        class_id=fox,
        zones=[{"name": "run", "seconds": 1}],
    )
    expect(page.get_by_role("link", name="<b>fox</b> at ")).to_be_visible()
    assert eventually(lambda: receiver.messages[1:])[0].link.startswith(f"{up.url}/?task=task%20")

    other = person.another_tab()
    other.button("Edit").click()
    other.page.get_by_label("When", exact=True).last.select_option("a camera is down")
    other.button("Save").click()
    expect(other.page.locator(".sentence")).to_contain_text("when a camera is down for 5 minutes")
    person.button("Pause").click()
    expect(person.button("Resume")).to_be_focused()
    assert (client.rules.list()[0].rule.paused, client.rules.list()[0].rule.down_seconds) == (True, 300)
    assert serious_violations(page) == []
    page.set_viewport_size({"width": 390, "height": 800})
    assert page.locator("main").evaluate(FITS)
    assert SECRET not in page.content()


def test_the_page_stays_fresh_after_a_refresh_that_failed(client, visit):
    person = visit(client, "rules")
    page = person.page
    failure = {"code": "INTERNAL", "message": "It broke."}
    page.route("**/ListRules", lambda route: route.fulfill(status=500, json=failure), times=1)
    expect(page.get_by_text("It broke.")).to_be_visible()
    client.rules.save_target("pager", "json://127.0.0.1/hook")
    expect(page.get_by_role("button", name="Test: pager")).to_be_visible()
    assert "It broke." in person.errors.pop()


def test_a_click_counts_though_the_list_changes_under_it(client, visit):
    client.rules.save_target("pager", "json://127.0.0.1/hook")
    person = visit(client, "rules")
    page = person.page
    person.button("Add a target…").hover()
    page.mouse.down()
    client.rules.save_target("phone", "json://127.0.0.1/hook")
    with page.expect_response(lambda answer: answer.url.endswith("ListRules") and "phone" in answer.text()):
        pass
    # The page has dealt with that answer by the time that it gets a later one.
    page.evaluate("fetch('/api/v1/ListTasks').then((answer) => answer.json())")
    page.mouse.up()
    expect(page.get_by_role("dialog").get_by_label("Address")).to_be_visible()
    person.press("Escape")
    expect(person.button("Test: phone")).to_be_visible()


def test_a_late_answer_does_not_undo_a_newer_one(client, visit):
    person, held = visit(client, "rules"), []
    page, dialog = person.page, person.page.get_by_role("dialog")
    page.route("**/ListRules", lambda route: held.append(route))
    (late,) = eventually(lambda: page.title() and held)
    stale = late.fetch().json()
    person.button("Add a target…").click()
    dialog.get_by_label("Name").fill("phone")
    dialog.get_by_label("Address").fill("json://127.0.0.1/hook")
    person.press("Enter")
    eventually(lambda: page.title() and held[1:])[0].continue_()
    expect(person.button("Test: phone")).to_be_visible()
    late.fulfill(json=stale)
    # The next refresh, which is held too, begins only when the late one has ended.
    eventually(lambda: page.title() and held[2:])
    expect(person.button("Test: phone")).to_be_visible()
