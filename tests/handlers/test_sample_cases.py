"""The sample timelines, from the queue to the table, the topic and Slack."""

import pytest

from guardian.model.times import MINUTE
from guardian.store.sqlite import SqliteStore
from testkit.cases import CASES
from testkit.recorded.account import RecordedAccount
from testkit.slack import text_of

WITH_READS = [case for case in CASES if case.folder.parent.name in ("faults", "more")]


@pytest.mark.parametrize("case", WITH_READS, ids=str)
def test_live_reads_confirm_the_findings_of_a_case_and_add_none(case, deploy):
    deployment = deploy()
    deployment.runtime.store, deployment.runtime.aws.skips_the_queue = SqliteStore(), True
    deployment.reader = RecordedAccount(case.events, lambda: deployment.now)
    deployment.play(case.events)
    assert deployment.reader.unanswered == []
    case.check(deployment.findings(), was_read=True)
    case.check({alert["id"]: alert for alert in deployment.published()}.values(), was_read=True)


@pytest.mark.parametrize(
    ("case", "store"),
    [
        pytest.param(case, "dynamodb", marks=pytest.mark.slow)
        if case.folder.parent.name == "core"
        else (case, "sqlite")
        for case in CASES
        if case not in WITH_READS
    ],
    ids=str,
)
def test_a_case_gives_its_findings_and_alerts_on_those_alone(case, store, deploy, slack):
    deployment = deploy(slack.toml)
    if store == "sqlite":
        deployment.runtime.store, deployment.runtime.aws.skips_the_queue = SqliteStore(), True
    deployment.play(case.events)
    case.check(deployment.findings())

    deployment.run_until(deployment.now + MINUTE)  # Slack's message waits for the rest of the deploy.
    alerts = deployment.published()
    case.check({alert["id"]: alert for alert in alerts}.values())
    told = "\n".join(map(text_of, slack.messages))
    assert all(alert["id"] in told for alert in alerts)
    assert bool(slack.requests) == bool(alerts) == bool(case.expected)
