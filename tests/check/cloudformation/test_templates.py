"""A template is compared with its stack as CloudFormation would compare it."""

import sys

import pytest

from guardian.model.errors import GuardianError
from guardian.model.placeholders import is_placeholder
from testkit.stacks import function, role, template

ROLES = "arn:aws:iam::111122223333:role/"
APP = template(Role=role("orders-v1"), Orders=function("Role"))
IDS = {"Role": "orders-v1"}
NAMED = {"Parameters": {"Name": {"Type": "String"}}}


def given(**values):
    return [{"ParameterKey": key, "ParameterValue": value} for key, value in values.items()]


def test_the_same_template_in_yaml_changes_nothing(stacks, read):
    stacks.deploy(
        "app", template(Role=role(), Orders=function("Role", Timeout=30, Description="012345670123"))
    )
    found = read("""
Resources:
  Role:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Statement: [{Effect: Allow, Action: "sts:AssumeRole", Principal: {Service: lambda.amazonaws.com}}]
  Orders:
    Type: AWS::Lambda::Function
    Properties:
      <<: {Handler: index.handler, Runtime: python3.13}
      Role: !GetAtt Role.Arn
      Code: {ZipFile: "def handler(*_): pass"}
      Timeout: "30"
      Description: 012345670123
      KmsKeyArn: !Ref AWS::NoValue
""")
    assert (found.actions, found.unchecked) == ([], {})


def test_a_create_only_property_replaces_and_its_users_follow(stacks, read):
    stacks.deploy("app", APP, IDS)
    found = read(template(Role=role("orders-v2"), Orders=function("Role")))
    assert found.actions == ["replace Role", "update Orders"]
    assert (found["Orders"].before["Role"], found["Orders"].after["Role"]) == (
        ROLES + "orders-v1",
        ROLES + "orders-v2",
    )
    assert found["Role"].deletes_last


@pytest.mark.parametrize(
    ("type", "same", "changed", "actions", "doubt"),
    [
        ("AWS::EFS::FileSystem", {}, "KmsKeyId", ["replace It"], ""),
        ("AWS::Kinesis::Stream", {}, "RetentionPeriodHours", ["update It"], ""),
        ("AWS::ApiGateway::RestApi", {}, "Name", ["update It"], ""),
        ("AWS::ApiGateway::Stage", {"StageName": "live"}, "RestApiId", ["replace It"], ""),
        ("AWS::RDS::DBInstance", {}, "Engine", ["update It"], "may replace it"),
        ("AWS::RDS::DBInstance", {"DBInstanceIdentifier": "db"}, "DBName", ["replace It"], ""),
        ("AWS::DynamoDB::Table", {}, "KeySchema", ["replace It"], ""),
    ],
)
def test_what_replaces_a_resource_is_known_for_any_type(stacks, read, type, same, changed, actions, doubt):
    old, new = (template(It={"Type": type, "Properties": same | {changed: it}}) for it in ("one", "two"))
    stacks.deploy("app", old, {"It": "db"})
    found = read(new)
    assert found.actions == actions
    assert doubt in found.unchecked["It"] if doubt else not found.unchecked


def test_a_generated_name_is_a_placeholder(stacks, read):
    stacks.deploy("app", APP, IDS)
    found = read(template(Other=role(), Orders=function("Other")))
    assert found.actions == ["create Other", "delete Role", "update Orders"]
    assert found["Orders"].after["Role"] == found["Other"].after["arn"]
    assert is_placeholder(found["Other"].after["arn"])


@pytest.mark.parametrize(
    ("deployed", "proposed", "actions"),
    [
        ({"DeletionPolicy": "Retain"}, None, []),
        ({"DeletionPolicy": "RetainExceptOnCreate"}, None, []),
        ({"DeletionPolicy": "Snapshot"}, None, ["delete Role"]),
        ({"UpdateReplacePolicy": "Retain"}, None, ["delete Role"]),
        ({}, {"UpdateReplacePolicy": "Retain"}, ["create Role"]),
        ({"UpdateReplacePolicy": "Retain"}, {"DeletionPolicy": "Retain"}, ["replace Role"]),
    ],
)
def test_each_policy_keeps_only_what_it_is_for(stacks, read, deployed, proposed, actions):
    stacks.deploy("app", template(Role=role("orders-v1", **deployed), Other=role()), IDS)
    renamed = {} if proposed is None else {"Role": role("orders-v2", **proposed)}
    assert read(template(Other=role(), **renamed)).actions == actions


@pytest.mark.parametrize(
    "name",
    [
        "!Sub ${AWS::StackName}-${Stage}",
        "!Sub ['${A}-prod', {A: !Ref 'AWS::StackName'}]",
        "!Join ['-', [app, !Ref Stage]]",
        "!Select [1, !Split [',', 'x,app-prod']]",
        "!Select [0, !Ref Names]",
        "!FindInMap [Names, !Ref 'AWS::Region', Role]",
        "!FindInMap [Names, nowhere, Role, {DefaultValue: app-prod}]",
        "!If [IsProd, app-prod, other]",
        "!If [IsNeither, other, app-prod]",
        "!ImportValue shared-name",
        "!Ref Stored",
    ],
)
def test_functions_are_worked_out(stacks, read, name):
    stacks.deploy("app", template(Other=role()))
    stacks.exports, stacks.ssm = {"a": "1", "b": "2", "shared-name": "app-prod"}, {"/name": "app-prod"}
    found = read(f"""
Parameters:
  Stage: {{Type: String, Default: prod}}
  Unset: {{Type: String}}
  Names: {{Type: CommaDelimitedList, Default: "app-prod, other"}}
  Stored: {{Type: "AWS::SSM::Parameter::Value<String>", Default: /name}}
Mappings: {{Names: {{eu-west-1: {{Role: app-prod}}}}}}
Conditions:
  IsProd: !Or [!Equals [!Ref Unset, x], !Equals [!Ref Stage, prod]]
  IsNeither: !And [!Not [!Condition IsProd], !Equals [!Ref Unset, x]]
Resources:
  Role:
    Type: AWS::IAM::Role
    Properties:
      RoleName: {name}
""")
    assert (found["Role"].after["arn"], found.unchecked) == (ROLES + "app-prod", {})


def test_a_parameter_keeps_its_value_unless_it_is_given_one(stacks, read):
    named = template(
        {"Parameters": {"Name": {"Type": "String", "Default": "other"}}}, Role=role({"Ref": "Name"})
    )
    stacks.deploy("app", named, IDS, given(Name="orders-v1"))
    assert read(named).actions == []
    assert read(named, Name="orders-v2").actions == ["replace Role"]
    with pytest.raises(GuardianError, match="has no parameter Nmae"):
        read(named, Nmae="orders-v2")


def test_a_condition_that_turns_false_deletes(stacks, read):
    sections = NAMED | {"Conditions": {"IsWanted": {"Fn::Equals": [{"Ref": "Name"}, "yes"]}}}
    optional = template(sections, Role=role(Condition="IsWanted"))
    stacks.deploy("app", optional, IDS, given(Name="yes"))
    assert read(optional, Name="no").actions == ["delete Role"]


@pytest.mark.parametrize(
    ("resources", "reason"),
    [
        ({"Role": role({"Ref": "Name"})}, "Its RoleName depends on parameter Name"),
        ({"Role": role({"Fn::Sub": "x-${Name}"})}, "Its RoleName depends on parameter Name"),
        ({"Role": role({"Fn::If": ["Unknown", "a", "b"]})}, "Its RoleName depends on parameter Name"),
        ({"Role": role("{{resolve:ssm:/name}}")}, "depends on a dynamic reference"),
        ({"Role": role({"Fn::ImportValue": "absent"})}, "depends on an export"),
        ({"Role": role({"Fn::Transform": {"Name": "Macro"}})}, "depends on a function"),
        ({"Role": role("orders-v1", Condition="Unknown")}, "Whether it exists depends on parameter Name"),
        ({"Orders": function({"Ref": "Name"})}, "Its Role depends on parameter Name"),
    ],
)
def test_what_cannot_be_resolved_is_not_checked(stacks, read, resources, reason):
    stacks.deploy("app", APP, IDS)
    sections = NAMED | {"Conditions": {"Unknown": {"Fn::Not": [{"Fn::Equals": [{"Ref": "Name"}, ""]}]}}}
    found = read(template(sections, **APP["Resources"] | resources))
    assert list(found.unchecked) == list(resources)
    assert reason in found.unchecked[next(iter(resources))]
    assert not any(each.is_removed for each in found.resources)


def test_what_is_unknown_but_unchanged_or_harmless_is_no_gap(stacks, read):
    hidden = template(NAMED, Role=role({"Ref": "Name"}), Orders=function("Role"))
    stacks.deploy("app", hidden, IDS, given(Name="****"))
    hidden = template(NAMED, Role=role({"Ref": "Name"}), Orders=function("Role", Description={"Ref": "Name"}))
    found = read(hidden)
    assert (found.actions, found.unchecked) == (["update Orders"], {})


def test_a_dynamic_reference_that_stays_hides_no_change_beside_it(stacks, read):
    def tasks(image):
        container = {"Image": image, "Environment": [{"Name": "KEY", "Value": "{{resolve:ssm:/key}}"}]}
        return template(
            Task={
                "Type": "AWS::ECS::TaskDefinition",
                "Properties": {"Family": "web", "ContainerDefinitions": [container]},
            }
        )

    stacks.deploy("app", tasks("web:1"), {"Task": "arn:aws:ecs:eu-west-1:111122223333:task-definition/web:7"})
    found = read(tasks("web:2"))
    assert (found.actions, found.unchecked) == (["replace Task"], {})


@pytest.mark.parametrize(
    "proposed",
    [
        template({"Transform": "CompanyMacro"}, Other=role()),
        template({"Transform": "AWS::LanguageExtensions"}, **{"Fn::ForEach::Roles": ["N", ["a"], {}]}),
        template(Other={"Type": "Company::Team::App::MODULE"}),
        template(Other={"Type": "AWS::IAM::Role", "Properties": {"Fn::Transform": {"Name": "AWS::Include"}}}),
    ],
)
def test_a_transform_that_could_make_any_resource_leaves_the_stack_unchecked(stacks, read, proposed):
    stacks.deploy("app", APP, IDS)
    found = read(proposed)
    assert found.actions == []
    assert "--change-set" in found.unchecked[None]


def test_a_stack_that_does_not_exist_is_said_so(read):
    found = read(APP)
    assert found.actions == ["create Orders", "create Role"]
    assert "There is no stack app in 111122223333, eu-west-1" in found.unchecked[None]


@pytest.mark.parametrize("operation", ["DescribeStacks", "GetTemplate", "ListStackResources"])
def test_a_failed_read_is_not_an_empty_stack(stacks, read, operation):
    stacks.deploy("app", APP, IDS)
    stacks.denied.add(operation)
    found = read(APP)
    assert found.actions == []
    assert f"{operation}: AccessDenied" in found.unchecked[None]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "has no Resources"),
        ("[hunter2]", "has no Resources"),
        ('{"Resources": {"A": "hunter2', "not valid JSON at line 1"),
        ("Resources:\n  A: hunter2: [", "not valid YAML at line 2"),
        ("Resources:\n\tA: hunter2", "line 2, near a tab"),
        ("Resources:\n  A:\xa0hunter2\n  B: c", "near a no-break space"),
        ("```yaml\nResources: hunter2", "line 1, near a Markdown fence"),
        ("Resources: {A: hunter2}", "not a valid template"),
        ("Resources: {A: {Properties: {B: hunter2}}}", "missing required field `Type`"),
        ("Resources: &a {A: *a}", "an alias with no whole anchor"),
        ("Resources: {A: {Type: T, Properties: {B: !Ref A}}}", "in a circle"),
    ],
)
def test_bad_input_names_its_cause_and_quotes_no_value(read, text, cause):
    with pytest.raises(GuardianError, match=cause) as raised:
        read(text)
    assert "hunter2" not in str(raised.value)


SAM = """
Transform: AWS::Serverless-2016-10-31
Globals: {Function: {Runtime: python3.13, Handler: index.handler, Timeout: 30}}
Resources:
  Orders:
    Type: AWS::Serverless::Function
    Properties:
      CodeUri: src/
"""


def test_sam_is_expanded_to_the_resources_that_it_deploys(stacks, read):
    stacks.deploy("app", template(OrdersRole=role(), Orders=function("OrdersRole")))
    assert read(SAM).actions == ["update Orders", "update OrdersRole"]
    found = read(f"{SAM}      Role: {ROLES}shared\n")
    assert found.actions == ["delete OrdersRole", "update Orders"]
    assert found["Orders"].after["Role"] == ROLES + "shared"
    assert "sam validate" in read(f"{SAM}      NoSuchSetting: 1\n").unchecked[None]


def test_sam_without_its_translator_is_not_checked(stacks, read, monkeypatch):
    stacks.deploy("app", APP, IDS)
    monkeypatch.setitem(sys.modules, "samtranslator.translator.translator", None)
    assert "`sam` extra" in read(SAM).unchecked[None]
