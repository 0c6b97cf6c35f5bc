"""What a reviewer and a pipeline get."""

import json

import pytest

from testkit.plans import Plan, arn, sample

HARMFUL = sample("user-holds-a-literal-arn")
FORMATS = ("table", "json", "markdown")


def test_the_table_names_the_address_the_path_and_what_was_not_checked(guardian):
    result = guardian("check", HARMFUL, "--offline")
    assert result.status == 1
    assert result.out.startswith("CRITICAL  deleted-in-use  always  aws_iam_role.orders\n")
    assert "function:orders\n              -> arn:aws:iam::111122223333:role/orders-v1" in result.out
    assert result.out.endswith("1 finding (1 critical) in 2 changes, but not all was checked (offline).\n")


@pytest.mark.parametrize(
    ("options", "status"), [((), 1), (("--fail-on", "critical"), 0), (("--fail-on", "never"), 0)]
)
def test_a_warning_fails_it_unless_told_otherwise(check, options, status):
    result = check(sample("role-deleted-before-function-moves"), *options)
    assert ({each["severity"] for each in result["findings"]}, result["status"]) == ({"warning"}, status)


def test_without_harm_the_first_line_says_what_is_open_and_what_was_allowed(guardian):
    first = guardian("check", HARMFUL, "--offline", "--allow", "role/*").out.splitlines()[0]
    assert first == "No harm found in 2 changes, besides 1 allowed, but not all was checked (offline)."


def test_an_exception_that_matches_nothing_says_so(guardian, tmp_path):
    settings = tmp_path / "guardian.toml"
    settings.write_text('[[allow]]\nresource = "role/odrers"\nreason = "Retired"')
    patterns = ("--allow=orders-v1", "--allow=role/*", "--allow=role/orders-v1")
    assert guardian("--config", settings, "check", HARMFUL, "--offline", *patterns).err.splitlines() == [
        "guardian: The [[allow]] for role/odrers matched nothing.",
        "guardian: --allow orders-v1 matched nothing.",
    ]


def test_a_type_that_is_not_known_is_listed_and_is_no_failure(check, shimmed):
    plan = Plan().delete("aws_new_thing.a", {"arn": arn("new", "thing/a")})
    plan.delete("aws_new_thing_setting.a", {"id": "a"}).delete("terraform_data.a", {"id": "71fa30e0-6beb"})
    result = check(plan, "--fail-on", "info", offline=False)
    assert [(each["address"], each["why"]) for each in result["summary"]["not_checked"]] == [
        ("aws_new_thing.a", "unknown-type")
    ]
    assert result["status"] == 0


@pytest.mark.parametrize("form", FORMATS)
def test_what_is_allowed_is_shown_with_its_reason_and_does_not_fail(guardian, tmp_path, form):
    settings = tmp_path / "guardian.toml"
    settings.write_text('[[allow]]\nresource = "role/orders-*"\nreason = "Retired on Friday"')
    result = guardian(
        "--config", settings, "check", HARMFUL, "--offline", "--fail-on", "warning", "--format", form
    )
    assert (result.status, "Retired on Friday" in result.out, "orders-v1" in result.out) == (0, True, True)


def test_an_exception_that_has_ended_is_named(guardian, tmp_path):
    settings = tmp_path / "guardian.toml"
    settings.write_text('[[allow]]\nresource = "aws_iam_role.*"\nreason = "Retired"\nuntil = 2020-01-31')
    result = guardian("--config", settings, "check", HARMFUL, "--offline", "--fail-on", "critical")
    assert (result.status, "ended on 2020-01-31" in result.err) == (1, True)


NAMES = {
    "arn",
    "id",
    "name",
    "role",
    "policy_arn",
    "function_name",
    "version",
    "qualifier",
    "release_version",
}
NAMES |= {
    "model_name",
    "endpoint_config_name",
    "execution_role_arn",
    "cluster_name",
    "node_group_name",
    "path",
}
NAMES |= {"ami_type", "principal", "source_arn", "statement_id", "role_arn", "node_role_arn", "action"}
POLICY = {"Statement": [{"Effect": "Allow", "Action": "s3:*", "Resource": "PLANTED"}]}


def planted(value, name=""):
    """A secret in every text but names, ARNs and versions, and in each place that takes anything."""
    if name in ("environment", "tags"):
        return [{"variables": {"PLANTED": "PLANTED"}}] if isinstance(value, list) else {"a": "PLANTED"}
    if name in ("policy", "assume_role_policy"):
        return json.dumps(POLICY)
    if isinstance(value, dict):
        return {key: planted(item, key) for key, item in value.items()}
    if isinstance(value, list):
        return [planted(item, name.removesuffix("s")) for item in value]
    return "PLANTED" if isinstance(value, str) and name not in NAMES and "arn" not in name else value


@pytest.mark.parametrize(
    "name",
    [
        "role-replaced-under-its-name",
        "config-deleted-first",
        "function-replaced-permission-kept",
        "attachment-renamed",
        "stale-release-from-state",
    ],
)
def test_no_value_is_printed_or_stored(guardian, tmp_path, monkeypatch, name):
    plan = json.loads(sample(name).read_text())
    for each in plan["resource_changes"]:
        each["change"] |= {side: planted(each["change"][side]) for side in ("before", "after")}
    (tmp_path / "plan.json").write_text(json.dumps(plan))
    monkeypatch.chdir(tmp_path)
    for form in FORMATS:
        result = guardian("check", "plan.json", "--offline", "--format", form, "--fail-on", "warning")
        assert (result.status, "PLANTED" in result.out + result.err) == (1, False)
    assert [path.name for path in tmp_path.iterdir()] == ["plan.json"]
