"""Several stacks, nested stacks, and what a change set says."""

import json

import pytest

from guardian.check.cloudformation import assembly
from guardian.model.errors import GuardianError
from testkit.stacks import function, role, template

ROLES = "arn:aws:iam::111122223333:role/"
ARN = {"Fn::GetAtt": ["Role", "Arn"]}


def child(name):
    return template({"Outputs": {"RoleArn": {"Value": ARN}}}, Role=role(name))


def parent(url, **more):
    nested = {"Type": "AWS::CloudFormation::Stack", "Properties": {"TemplateURL": url}, **more}
    return template(Roles=nested, Orders=function({"Fn::GetAtt": ["Roles", "Outputs.RoleArn"]}))


@pytest.fixture
def nested(stacks):
    def deploy(**more):
        arn = stacks.deploy("app-Roles-1", child("v1"), {"Role": "v1"}, outputs={"RoleArn": ROLES + "v1"})
        stacks.deploy("app", parent("https://example.com/old.json", **more), {"Roles": arn})

    return deploy


def synthesize(folder, **templates):
    """Each stack depends on the one before, and the manifest lists them backwards."""
    artifacts = {"Tree": {"type": "cdk:tree", "properties": {"file": "tree.json"}}}
    for position, (name, body) in reversed(list(enumerate(templates.items()))):
        (folder / f"{name}.template.json").write_text(json.dumps(body))
        artifacts[name] = {
            "type": "aws:cloudformation:stack",
            "environment": "aws://unknown-account/unknown-region",
            "properties": {"templateFile": f"{name}.template.json"},
            "dependencies": list(templates)[:position],
        }
    (folder / "manifest.json").write_text(json.dumps({"version": "48.0.0", "artifacts": artifacts}))
    return folder


def test_a_stack_may_be_named_as_the_cdk_lists_it(tmp_path):
    stack = {"type": "aws:cloudformation:stack", "displayName": "Prod/Shop"}
    (tmp_path / "manifest.json").write_text(
        json.dumps({"artifacts": {"Prod-Shop": stack, "b": stack | {"displayName": "b"}}})
    )
    assert [each.stack for each in assembly.chosen(tmp_path, "Prod/Shop")] == ["Prod-Shop"]


def test_a_nested_stack_of_the_cdk_is_found_among_its_assets(nested, read, tmp_path):
    nested()
    body = json.dumps(child("v2"))
    (tmp_path / "appRoles.nested.template.json").write_text(body)
    asset = {
        "source": {"path": "appRoles.nested.template.json"},
        "destinations": {"current": {"objectKey": "1a.json"}},
    }
    (tmp_path / "app.assets.json").write_text(json.dumps({"files": {"1a": asset}}))
    found = read(synthesize(tmp_path, app=parent("https://example.com/bucket/1a.json")))
    assert {"replace Roles/Role", "update Orders"} <= set(found.actions)
    assert found["Orders"].after["Role"] == ROLES + "v2"


def test_a_nested_template_is_found_by_its_path(nested, read, tmp_path):
    nested()
    (tmp_path / "roles.json").write_text(json.dumps(child("v2")))
    assert "replace Roles/Role" in read(parent("roles.json")).actions


def test_a_nested_template_that_is_elsewhere_is_checked_only_if_it_is_the_same(nested, read):
    nested()
    same = read(parent("https://example.com/old.json"))
    assert (same.actions, same.unchecked) == ([], {})
    assert "is not on disk" in read(parent("https://example.com/new.json")).unchecked["Roles"]


@pytest.mark.parametrize(("policy", "is_deleted"), [("Delete", True), ("Retain", False)])
def test_a_nested_stack_that_is_removed_takes_its_resources_along(nested, read, policy, is_deleted):
    nested(DeletionPolicy=policy)
    assert ("delete Roles/Role" in read(template(Orders=function(ROLES + "v1"))).actions) == is_deleted


def test_an_attribute_that_only_aws_knows_is_no_change_to_a_nested_stack(stacks, read):
    inner = template({"Parameters": {"Name": {"Type": "String"}}}, Role=role({"Ref": "Name"}))
    arn = stacks.deploy(
        "app-Roles-1", inner, parameters=[{"ParameterKey": "Name", "ParameterValue": "made-up"}]
    )
    properties = {
        "TemplateURL": "https://example.com/a",
        "Parameters": {"Name": {"Fn::GetAtt": "Namer.Result"}},
    }
    outer = template(
        Namer={"Type": "Custom::Namer"},
        Roles={"Type": "AWS::CloudFormation::Stack", "Properties": properties},
    )
    stacks.deploy("app", outer, {"Roles": arn})
    found = read(outer)
    assert (found.actions, found.unchecked) == ([], {})


def test_a_stack_cleans_up_before_a_later_one_moves(stacks, read, tmp_path):
    stacks.deploy("base", template(Role=role("v1"), Spare=role()), {"Role": "v1"})
    stacks.deploy("app", template(Orders=function(ROLES + "v1")))
    exported = {"Outputs": {"Role": {"Value": ARN, "Export": {"Name": "new-role"}}}}
    synthesize(
        tmp_path,
        base=template(exported, Role=role("v2")),
        app=template(Orders=function({"Fn::ImportValue": "new-role"})),
    )
    found = read(tmp_path)
    assert found.actions == ["delete base/Spare", "replace base/Role", "update app/Orders"]
    assert found["app/Orders"].after["Role"] == ROLES + "v2"
    assert (found["base/Role"].deletes_last, found["base/Spare"].deletes_last) == (False, True)
    assert read(tmp_path, "base").actions == ["delete Spare", "replace Role"]


def test_the_stacks_of_a_stage_are_read(read, tmp_path):
    (tmp_path / "assembly-Prod").mkdir()
    synthesize(tmp_path / "assembly-Prod", prod=template(Role=role()))
    stage = {"type": "cdk:cloud-assembly", "properties": {"directoryName": "assembly-Prod"}}
    (tmp_path / "manifest.json").write_text(json.dumps({"artifacts": {"assembly-Prod": stage}}))
    found = read(tmp_path)
    assert (found.actions, list(found.unchecked)) == (["create Role"], ["prod"])
    with pytest.raises(GuardianError, match=r"has no stack prd\. Did you mean prod"):
        read(tmp_path, "prd")


@pytest.mark.parametrize(
    ("manifest", "cause"),
    [
        (None, "with no manifest.json"),
        ("{", "is damaged"),
        ("{}", "holds no stack"),
        ('{"missing": [{}]}', "dummy"),
    ],
)
def test_a_folder_that_cannot_be_deployed_is_refused(read, tmp_path, manifest, cause):
    if manifest:
        (tmp_path / "manifest.json").write_text(manifest)
    with pytest.raises(GuardianError, match=cause):
        read(tmp_path)


def change(name, action="Modify", **more):
    return {"LogicalResourceId": name, "Action": action, **more}


def test_a_change_set_has_the_last_word(stacks, read):
    bucket = {"Type": "AWS::S3::Bucket"}
    stacks.deploy(
        "app", template(Role=role(), Kept=role(), Gone=role(), Logs=bucket, Orders=function("Role"))
    )
    proposed = template(Role=role(), Logs=bucket, Orders=function("Role"), Off=role(Condition="Never"))
    changes = [
        change("Role", Replacement="True", PolicyAction="ReplaceAndDelete"),
        change("Kept", "Remove", PolicyAction="Retain"),
        change("Gone", "Remove", PolicyAction="Delete"),
        change("Logs", Replacement="True"),
        change("Orders", Replacement="False"),
    ]
    found = read(stacks.propose("app", proposed, changes))
    assert found.actions == ["delete Gone", "replace Logs", "replace Role", "update Orders"]
    assert found["Orders"].after["Role"] == found["Role"].after["arn"] != found["Role"].before["arn"]


def test_a_replacement_that_a_change_set_leaves_open_is_not_checked(stacks, read):
    stacks.deploy("app", template(Orders=function(ROLES + "v1")))
    target = {"Attribute": "Properties", "Name": "DurableConfig", "RequiresRecreation": "Conditionally"}
    listed = change("Orders", Replacement="Conditional", Details=[{"Target": target}])
    found = read(stacks.propose("app", template(Orders=function(ROLES + "v1", DurableConfig={})), [listed]))
    assert "DurableConfig may replace it" in found.unchecked["Orders"]


def test_a_nested_change_set_is_followed(nested, stacks, read):
    nested()
    inner = stacks.propose("app-Roles-1", child("v2"), [change("Role", Replacement="True")])
    changes = [change("Roles", Replacement="False", ChangeSetId=inner), change("Orders", Replacement="False")]
    found = read(stacks.propose("app", parent("https://example.com/new.json"), changes))
    assert "replace Roles/Role" in found.actions
    assert found["Orders"].after["Role"] == ROLES + "v2"


def test_only_a_complete_or_empty_change_set_is_read(stacks, read):
    stacks.deploy("app", template(Role=role()))
    empty = "The submitted information didn't contain changes. Submit different information."
    assert read(stacks.propose("app", None, [], "FAILED", empty)).actions == []
    for arn, cause in (
        (stacks.propose("app", None, [], "CREATE_IN_PROGRESS"), "is CREATE_IN_PROGRESS"),
        ("arn:aws:cloudformation:eu-west-1:111122223333:changeSet/other/2", "There is no change set"),
        (ROLES + "v1", "takes the ARN"),
    ):
        with pytest.raises(GuardianError, match=cause):
            read(arn)
