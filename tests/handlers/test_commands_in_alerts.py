"""Whoever is on call may have any region in their profile, so an alert's commands name the install's."""

import re

import pytest

from guardian.alerts.wording import with_region
from testkit.cases import case
from testkit.emulator import REGION
from tests.audit.records import record


def test_every_command_in_an_alert_names_the_region(deploy, slack):
    deployment = deploy(slack.toml)
    deployment.play(case("function-back-without-permission").events, then=600)
    commands = re.findall(r'guardian (?:show|restore)[^"`\\]*', repr(slack.requests).replace("'", '"'))
    commands += re.findall(r"guardian restore.*", deployment.published()[0]["fix"])
    assert len(commands) >= 2 and all(f" --region {REGION}" in each for each in commands)


@pytest.mark.parametrize(
    ("fix", "sent"),
    [
        (
            "Undo it (`guardian restore 27ed` does).",
            "Undo it (`guardian restore 27ed --region eu-west-1` does).",
        ),
        ("Run:\n  guardian redrive\nThen wait.", "Run:\n  guardian redrive --region eu-west-1\nThen wait."),
        ("Run:\n  guardian run --allow x -- COMMAND", None),
        ("Run:\n  aws cloudwatch delete-alarms --alarm-names 'guardian show'", None),
    ],
)
def test_only_guardian_s_own_commands_change(fix, sent):
    assert with_region(record("a", fix=fix).finding, "eu-west-1").fix == (sent or fix)
