"""`guardian check` on a template, with the stack written down and the account on moto."""

import io
import json
import zipfile

import pytest

from guardian.aws import BotoAws
from testkit.stacks import function, role, template

ROLES = "arn:aws:iam::111122223333:role/"
ORDERS = "arn:aws:lambda:eu-west-1:111122223333:function:orders"
POLICY = {"Version": "2012-10-17", "Statement": [{"Effect": "Allow", "Action": "sqs:*", "Resource": "*"}]}
APP = template(Role=role("v1"), Orders=function("Role"))
RENAMED = template(Role=role("v2"), Orders=function("Role"))


@pytest.fixture
def account(shimmed, stacks, monkeypatch):
    """Role v1 with one inline policy. Returns a way to make a function that runs as it."""
    real = BotoAws.call

    def call(self, service, region, operation, /, **params):
        answer = stacks.call if service == "cloudformation" else real.__get__(self)
        return answer(service, region, operation, **params)

    monkeypatch.setattr(BotoAws, "call", call)
    iam, code = shimmed.client("iam"), io.BytesIO()
    iam.create_role(
        RoleName="v1", AssumeRolePolicyDocument=json.dumps(role()["Properties"]["AssumeRolePolicyDocument"])
    )
    iam.put_role_policy(RoleName="v1", PolicyName="work", PolicyDocument=json.dumps(POLICY))
    with zipfile.ZipFile(code, "w") as archive:
        archive.writestr("index.py", "")

    def create(name):
        settings = {"Runtime": "python3.13", "Handler": "index.handler", "Code": {"ZipFile": code.getvalue()}}
        shimmed.client("lambda").create_function(FunctionName=name, Role=ROLES + "v1", **settings)

    create("orders")
    return create


@pytest.fixture
def check(guardian, account, stacks, tmp_path):
    def run(deployed, proposed, **ids):
        stacks.deploy("app", deployed, {"Role": "v1", **ids})
        (tmp_path / "template.json").write_text(json.dumps(proposed))
        result = guardian(
            "check", tmp_path / "template.json", "--stack", "app", "--format=json", "--fail-on=never"
        )
        assert (result.status, result.err) == (0, "")
        report = json.loads(result.out)
        assert report["summary"]["not_checked"] == []
        return report["findings"]

    return run


def brief(findings):
    return [(each["rule"], each["address"], each["when"], each["affected"]) for each in findings]


def test_a_renamed_role_harms_only_a_user_outside_the_stack(check, account):
    assert check(APP, RENAMED) == []
    account("reports")
    found = check(APP, RENAMED)
    assert brief(found) == [("deleted-in-use", "Role", "always", [ORDERS.replace("orders", "reports")])]
    assert "which this stack does not manage" in found[0]["fix"]
    assert "UpdateReplacePolicy: Retain" in found[0]["fix"]
    assert check(APP, template(Role=role("v2", UpdateReplacePolicy="Retain"), Orders=function("Role"))) == []


def test_an_alias_must_leave_the_version_that_has_the_old_role(check, shimmed):
    client = shimmed.client("lambda")
    client.publish_version(FunctionName="orders")
    client.create_alias(FunctionName="orders", Name="live", FunctionVersion="1")
    client.put_provisioned_concurrency_config(
        FunctionName="orders", Qualifier="1", ProvisionedConcurrentExecutions=1
    )

    def released(base, version):
        owner = {"FunctionName": {"Ref": "Orders"}}
        warm = {"ProvisionedConcurrencyConfig": {"ProvisionedConcurrentExecutions": 1}}
        alias = owner | {"Name": "live", "FunctionVersion": {"Fn::GetAtt": [version, "Version"]}}
        published = {version: {"Type": "AWS::Lambda::Version", "Properties": owner | warm}}
        return template(
            **base["Resources"], **published, Live={"Type": "AWS::Lambda::Alias", "Properties": alias}
        )

    ids = {"First": f"{ORDERS}:1", "Live": f"{ORDERS}:live"}
    found = check(released(APP, "First"), released(RENAMED, "First"), **ids)
    assert brief(found) == [("deleted-in-use", "Role", "always", [f"{ORDERS}:1"])]
    assert check(released(APP, "First"), released(RENAMED, "Second"), **ids) == []


def test_a_policy_may_follow_its_role_but_not_take_a_new_logical_id(check):
    def granted(logical_id, name, base=APP):
        properties = {"PolicyName": name, "PolicyDocument": POLICY, "Roles": [{"Ref": "Role"}]}
        return template(
            **base["Resources"], **{logical_id: {"Type": "AWS::IAM::Policy", "Properties": properties}}
        )

    found = check(granted("Old", "work"), granted("New", "work"))
    assert brief(found) == [("stripped-in-use", "Old", "always", [ORDERS])]
    assert "Keep the old logical id" in found[0]["fix"]
    assert check(granted("Old", "work"), granted("New", "other")) == []
    assert check(granted("Old", "work"), granted("Old", "work", RENAMED)) == []


MACRO = APP | {"Transform": "Company::Macro"}
NESTED = {"Type": "AWS::CloudFormation::Stack", "Properties": {"TemplateURL": "macro"}}


@pytest.mark.parametrize(
    ("arguments", "status", "first_line"),
    [
        ("template --stack app", 0, "No harm found in 0 changes."),
        ("template --stack ap", 3, "No verdict: a stack could not be compared."),
        ("template --stack ap --fail-on never", 3, "No verdict: a stack could not be compared."),
        ("template --stack new --first-deploy", 0, "No harm found in 2 changes."),
        ("macro --stack app", 3, "No verdict: a stack could not be compared."),
        ("macro --stack app --first-deploy", 3, "No verdict: a stack could not be compared."),
        ("macro --stack new --first-deploy", 0, "No harm found in 0 changes, but not all was checked"),
        ("parent --stack parent", 3, "No verdict: a stack could not be compared."),
        ("all-new", 3, "No verdict: a stack could not be compared."),
        ("all-new --first-deploy", 0, "No harm found in 4 changes."),
        ("one-new", 0, "No harm found in 2 changes."),
        ("other-account", 3, "No verdict: a read failed."),
    ],
)
def test_a_stack_that_could_not_be_judged_gives_no_verdict(
    guardian, account, stacks, tmp_path, monkeypatch, arguments, status, first_line
):
    monkeypatch.chdir(tmp_path)
    stacks.deploy("parent", template(Inner=NESTED), {"Inner": stacks.deploy("app", APP, {"Role": "v1"})})
    for name, source in {"template": APP, "macro": MACRO, "parent": template(Inner=NESTED)}.items():
        (tmp_path / name).write_text(json.dumps(source))
    topic = {"Type": "AWS::SNS::Topic"}
    for name, source in {
        "app": APP,
        "a": template(A=topic, B=topic),
        "b": template(A=topic, B=topic),
    }.items():
        (tmp_path / f"{name}.json").write_text(json.dumps(source))
    assemblies = {"all-new": ("a b", ""), "one-new": ("app b", ""), "other-account": ("app", "444455556666")}
    for folder, (names, owner) in assemblies.items():
        where = f"aws://{owner or 'unknown-account'}/unknown-region"
        stack = {"type": "aws:cloudformation:stack", "environment": where}
        artifacts = {it: stack | {"properties": {"templateFile": f"../{it}.json"}} for it in names.split()}
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "manifest.json").write_text(json.dumps({"artifacts": artifacts}))
    result = guardian("check", *arguments.split())
    assert (result.status, result.out[: len(first_line)]) == (status, first_line)


@pytest.mark.parametrize("form", ["table", "json", "markdown"])
def test_no_value_is_printed(guardian, account, stacks, tmp_path, form):
    account("reports")
    sections = {"Parameters": {"Token": {"Type": "String"}}}
    variables = {"Variables": {"A": "hunter2", "B": {"Ref": "Token"}}}
    stacks.deploy(
        "app", template(Role=role("v1"), Orders=function("Role", Description="hunter2")), {"Role": "v1"}
    )
    proposed = template(sections, Role=role("v2"), Orders=function("Role", Environment=variables))
    (tmp_path / "template").write_text(json.dumps(proposed))
    result = guardian(
        "check", tmp_path / "template", "--stack=app", "--parameter=Token=hunter2", "--format", form
    )
    assert "reports" in result.out
    assert "hunter2" not in result.out + result.err


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("", "Name a plan"),
        ("template", "is a CloudFormation template. Name the stack"),
        ("template --stack app --offline", "cannot be checked --offline"),
        ("template --stack app --parameter hunter2", "takes KEY=VALUE"),
        ("template --change-set arn", "has its own template"),
    ],
)
def test_wrong_usage_is_named(guardian, tmp_path, monkeypatch, arguments, cause):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "template").write_text(json.dumps(APP))
    result = guardian("check", *arguments.split())
    assert (result.status, result.out) == (2, "")
    assert cause in result.err


@pytest.fixture
def fleet(shimmed):
    """The physical ids of a group that launches from a template with one security group."""
    ec2 = shimmed.client("ec2")
    firewall = ec2.create_security_group(GroupName="web", Description="web")["GroupId"]
    data = {"ImageId": ec2.describe_images()["Images"][0]["ImageId"], "SecurityGroupIds": [firewall]}
    made = ec2.create_launch_template(LaunchTemplateName="web", LaunchTemplateData=data)["LaunchTemplate"]
    shimmed.client("autoscaling").create_auto_scaling_group(
        AutoScalingGroupName="web",
        LaunchTemplate={"LaunchTemplateId": made["LaunchTemplateId"], "Version": "1"},
        MinSize=0,
        MaxSize=1,
        AvailabilityZones=["eu-west-1a"],
    )
    return {"Firewall": firewall, "Template": made["LaunchTemplateId"], "Group": "web"}


def launching(security_group, firewall=None, size="t3.small"):
    newest = {
        "LaunchTemplateId": {"Ref": "Template"},
        "Version": {"Fn::GetAtt": "Template.LatestVersionNumber"},
    }
    data = {"SecurityGroupIds": [security_group], "InstanceType": size}
    own = {"Type": "AWS::EC2::SecurityGroup", "Properties": {"GroupDescription": firewall}}
    return template(
        **({"Firewall": own} if firewall else {}),
        Template={"Type": "AWS::EC2::LaunchTemplate", "Properties": {"LaunchTemplateData": data}},
        Group={"Type": "AWS::AutoScaling::AutoScalingGroup", "Properties": {"LaunchTemplate": newest}},
    )


@pytest.mark.parametrize("size", ["t3.small", "t3.large"], ids=["the same version", "a new version"])
def test_a_template_version_that_still_names_a_deleted_security_group_is_found(check, fleet, size):
    deployed = launching({"Ref": "Firewall"}, "web")
    (finding,) = check(deployed, launching(fleet["Firewall"], size=size), **fleet)
    assert (finding["rule"], finding["address"], finding["when"]) == ("deleted-in-use", "Firewall", "always")
    assert "9090" not in json.dumps(finding)


def test_a_replaced_security_group_that_a_new_template_version_follows_is_nothing(check, fleet):
    deployed, proposed = (launching({"Ref": "Firewall"}, text) for text in ("web", "shop"))
    assert check(deployed, proposed, **fleet) == []
