import re
import subprocess
import sys
from pathlib import Path

import pytest

from guardian import settings
from guardian.alerts.routing import destinations
from guardian.model.findings import Severity
from tests.alerts.world import finding, record_of

TWO = '[alerts.slack.ops]\nsecret = "a"\n[alerts.slack.pay]\nsecret = "b"\n'


def routed(text, found=None, tags=None, affected_tags=({},)):
    return destinations(settings.parse(TWO + text).alerts, record_of(found or finding(), tags, affected_tags))


def test_without_routes_everything_but_info_goes_everywhere():
    assert routed("") == ("sns", "ops", "pay")
    assert routed("", finding(severity=Severity.INFO)) == ()


@pytest.mark.parametrize(
    ("matcher", "matches"),
    [
        ('rule = ["left-behind", "deleted-in-use"]', True),
        ('rule = ["left-behind"]', False),
        ('severity = ["critical"]', True),
        ('severity = ["warning"]', False),
        ('resource = ["Orders-*"]', True),
        ('resource = ["role/orders-v1"]', True),
        ('resource = ["arn:aws:iam::*:role/orders-v?"]', True),
        ('resource = ["orders"]', True),
        ('resource = ["order"]', False),
        ('resource = ["ID-orders-v1"]', True),
        ('resource = ["id-*"]', False),
        ('actor = ["deployer"]', True),
        ('actor = ["*/run-7"]', True),
        ('actor = ["admin"]', False),
        ('account = ["444455556666", "111122223333"]', True),
        ('account = ["444455556666"]', False),
        ('tags = { team = "pay*" }', True),
        ('tags = { team = "pay*", env = "*" }', False),
        ('severity = ["critical"]\nactor = ["admin"]', False),
    ],
)
def test_routes_and_exclusions_match_alike(matcher, matches):
    tags = {"team": "payments"}
    everywhere = ("sns", "ops", "pay")
    route = f'[[alerts.routes]]\nto = ["pay"]\n{matcher}'
    assert routed(route, tags=tags) == (everywhere if matches else ("sns", "ops"))
    assert routed(f'[[alerts.exclude]]\nreason = "x"\n{matcher}', tags=tags) == (
        () if matches else everywhere
    )


FUNCTION = "arn:aws:lambda:eu-west-1:111122223333:function:"
SANDBOX, DEV, PROD = ({"env": name} for name in ("sandbox", "dev", "prod"))
EXCLUDE = '[[alerts.exclude]]\ntags.env = "sandbox"\n[[alerts.exclude]]\ntags.env = "dev"\n'


def shared(total=2):
    return finding(affected=(FUNCTION + "trial:3", FUNCTION + "orders"), affected_total=total)


@pytest.mark.parametrize(
    ("own", "affected", "total", "is_heard"),
    [
        ({}, (SANDBOX, DEV), 2, False),
        (SANDBOX, ({}, {}), 2, False),
        ({}, (SANDBOX, PROD), 2, True),
        ({}, (SANDBOX, {}), 2, True),
        (SANDBOX, (SANDBOX, PROD), 2, True),
        (SANDBOX, (SANDBOX,), 2, True),
        (SANDBOX, (SANDBOX, SANDBOX), 3, True),
    ],
)
def test_it_is_excluded_only_if_every_workload_is_known_to_be(own, affected, total, is_heard):
    assert bool(routed(EXCLUDE, shared(total), own, affected)) == is_heard


@pytest.mark.parametrize(
    ("names", "total", "is_heard"),
    [
        ('"trial"', 2, True),
        ('"trial", "orders"', 2, False),
        ('"trial", "orders"', 3, True),
        ('"orders-v1"', 3, False),
    ],
)
def test_so_it_is_by_name_unless_the_resource_itself_is_named(names, total, is_heard):
    assert bool(routed(f"[[alerts.exclude]]\nresource = [{names}]", shared(total))) == is_heard


def test_any_workload_routes_it_and_so_does_one_that_the_finding_does_not_name():
    route = '[[alerts.routes]]\nto = [{}]\ntags.env = "prod"\n'.format
    assert "pay" in routed(route('"pay"'), shared(), {}, (SANDBOX, PROD))
    assert "pay" in routed(route('"pay"'), shared(), PROD, (SANDBOX, SANDBOX))
    assert "pay" not in routed(route('"pay"'), shared(), {}, (SANDBOX, SANDBOX))
    assert "pay" in routed(route('"pay"'), shared(3), {}, (SANDBOX, SANDBOX))
    assert "pay" in routed(route('"pay", "ops", "sns"'), shared(3), {}, (SANDBOX, SANDBOX))
    assert routed(route('"pay", "ops", "sns"'), shared(), {}, (SANDBOX, SANDBOX)) == ()


def test_a_finding_with_no_actor_matches_no_actor():
    assert routed('[[alerts.exclude]]\nactor = ["*"]', finding(actor=None)) == ("sns", "ops", "pay")


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (TWO + '[[alerts.routes]]\nto = ["opps"]', 'Did you mean "ops"?'),
        ('[[alerts.routes]]\nrule = ["blocked"]', "needs a destination"),
        ('[[alerts.exclude]]\nreason = "noise"', "would stop every alert"),
        ('[[alerts.exclude]]\nrule = ["left-behin"]', 'Did you mean "left-behind"?'),
        ('[alerts.slack.sns]\nsecret = "a"', "is not sns"),
        ('[alerts.slack]\nsecret = "a"', "[alerts.slack.ops]"),
        ('[alerts]\ntopic_arn = "arn:aws:sns:eu-west-1:111122223333:a.fifo"', "standard SNS topic"),
        ('[alerts]\ntopic_key_arn = "arn:aws:kms:eu-west-1:111122223333:key/k"', "needs `topic_arn`"),
        ('[alerts.slack.a]\nsecret = "https://hooks.slack.com/services/PASTED"', "never in this file"),
        ('[alerts.slack.a]\nsecret = "hooks.slack.com/services/PASTED"', "never in this file"),
        ('[alerts.slack.a]\nsecret = "xoxb-PASTED"', "never in this file"),
        ('[alerts.slack.a]\nsecret = "a"\nchannel = "xoxb-PASTED"', "a channel"),
        (
            '[alerts.slack.a]\nsecret = "a"\napi_url = "https://hooks.slack.com/services/PASTED"',
            "Slack's API",
        ),
        ('[alerts.slack.a]\nwebhook = "https://hooks.slack.com/services/PASTED"', "not a setting"),
        ('[[alerts.routes]]\nto = ["xoxb-PASTED"]', "the NAME of"),
    ],
)
def test_a_wrong_setting_is_named_and_a_credential_is_not_quoted(guardian, tmp_path, text, said):
    (path := tmp_path / "guardian.toml").write_text(text)
    result = guardian("--config", path, "silence", "list")
    assert result.status == 2
    assert said in result.err
    assert "PASTED" not in result.err


def test_the_settings_in_the_manual_are_valid():
    manual = (Path(__file__).parents[2] / "docs/alerts.md").read_text(encoding="utf-8")
    examples = re.findall(r"```toml\n(.*?)```", manual, re.DOTALL)
    assert settings.parse("\n".join(examples)).alerts.destinations == ("sns", "ops", "payments", "oncall")


def test_each_secret_is_listed_once_for_its_grant():
    arn = "arn:aws:secretsmanager:eu-west-1:111122223333:secret:slack-AbCdEf"
    parsed = settings.parse(TWO + f'[alerts.slack.c]\nsecret = "a"\n[alerts.slack.d]\nsecret = "{arn}"')
    assert settings.from_json(settings.to_json(parsed)).alerts.secrets == ("a", "b", arn)


def test_slack_sdk_is_imported_only_when_slack_is_set():
    code = (
        "import sys, guardian.alerts.sender, guardian.alerts.destinations; print('slack_sdk' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"
