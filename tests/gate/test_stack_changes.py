"""Calls that change a stack. The stacks are written down, and their resources are in the account."""

import json
import sys
import threading

import pytest

from guardian.aws import BotoAws
from guardian.gate.child.cloudformation import changes_stacks, selected
from guardian.gate.proxy import interceptor
from testkit.data_stores import create_table
from testkit.emulator import REGION, create_function, create_role
from testkit.stacks import Stacks, function, role, template
from tests.gate.deploys import arn, refusal_of

V1, V2 = arn("iam", "role/v1"), arn("iam", "role/v2")
APP, RENAMED = template(Role=role("v1")), template(Role=role("v2"))
REPLACED = [{"LogicalResourceId": "Role", "Action": "Modify", "Replacement": "True"}]
MACRO = {"Transform": "Ours", **RENAMED}


@pytest.fixture
def stacks(run, shimmed, aws, only_services, monkeypatch):
    """Stack `app` holds role v1, which function `reports` runs as. `.sent` has the calls that passed."""
    only_services("cloudformation", "iam", "lambda", "dynamodb")
    stacks, real, answer = Stacks(), BotoAws.call, aws.answer
    stacks.sent = []

    def call(self, service, region, operation, /, **params):
        is_ours = service in ("cloudformation", "s3")
        return (stacks.call if is_ours else real.__get__(self))(service, region, operation, **params)

    def accept(received):
        if not received.headers["Host"].startswith("cloudformation"):
            return answer(received)
        stacks.sent.append(name := received.body.decode().split("&")[0].removeprefix("Action="))
        return 200, {}, f"<{name}Response><{name}Result/></{name}Response>".encode()

    monkeypatch.setattr(BotoAws, "call", call)
    aws.answer = accept
    create_function(shimmed, "reports", create_role(shimmed, "v1"))
    stacks.id = stacks.deploy("app", APP, {"Role": "v1"})
    return stacks


def update(script, body=RENAMED):
    script.cloudformation.update_stack(StackName="app", TemplateBody=json.dumps(body))


def refused_update(script, body=RENAMED):
    return refusal_of(lambda: update(script, body))


def test_each_way_to_take_a_role_in_use_is_refused_at_once(run, stacks, tmp_path):
    change_set = stacks.propose("app", RENAMED, REPLACED)
    stacks.objects["uploads", "a b/new.template"] = RENAMED
    calls = [
        ("execute_change_set", {"ChangeSetName": change_set}),
        ("execute_change_set", {"ChangeSetName": "change-0", "StackName": "app"}),
        ("update_stack", {"StackName": stacks.id, "TemplateBody": json.dumps(RENAMED)}),
        (
            "update_stack",
            {"StackName": "app", "TemplateURL": "https://uploads.s3.amazonaws.com/a%20b/new.template"},
        ),
        (
            "update_stack",
            {
                "StackName": "app",
                "TemplateURL": f"https://s3.{REGION}.amazonaws.com/uploads/a+b/new.template",
            },
        ),
        ("delete_stack", {"StackName": stacks.id}),
    ]

    def deploy(script):
        for name, parameters in calls:
            message = refusal_of(getattr(script.cloudformation, name), **parameters)
            assert (
                "on stack app: Role v1 would be deleted, and function reports would still use it" in message
            )
            assert message.endswith("guardian run --allow app/Role")

    result = run(deploy, "--report", tmp_path / "report.json")
    report = json.loads((tmp_path / "report.json").read_text())
    assert (stacks.sent, "Holding" in result.err) == ([], False)
    assert [(each["decision"], each["resource"]) for each in report["calls"]] == [("refused", "app")] * 6
    assert [(each["address"], each["resource"]) for each in report["plan_findings"]] == [("app/Role", V1)]


def test_what_takes_nothing_away_passes(run, stacks):
    stacks.deploy("new", MACRO, status="REVIEW_IN_PROGRESS")
    creating = stacks.propose("new", MACRO, [])

    def deploy(script):
        script.cloudformation.execute_change_set(ChangeSetName=creating)
        script.cloudformation.delete_stack(StackName="missing")
        script.cloudformation.delete_stack(StackName="app", RetainResources=["Role"])
        update(script, template(Role=role("v1"), Other=role()))

    result = run(deploy, "--follow", 0)
    assert (result.status, len(stacks.sent)) == (0, 4)
    assert "Passing UpdateStack on stack app: No harm found in 1 change." in result.err


def test_a_parameter_keeps_its_value_only_if_the_call_says_so(run, stacks):
    defaulted = template(
        {"Parameters": {"Name": {"Type": "String", "Default": "v2"}}}, Role=role({"Ref": "Name"})
    )
    stacks.deploy("app", defaulted, {"Role": "v1"}, [{"ParameterKey": "Name", "ParameterValue": "v1"}])

    def deploy(script):
        def again(*parameters):
            script.cloudformation.update_stack(
                StackName="app", UsePreviousTemplate=True, Parameters=parameters
            )

        again({"ParameterKey": "Name", "UsePreviousValue": True})
        assert "Role v1" in refusal_of(lambda: again({"ParameterKey": "Name", "ParameterValue": "v3"}))
        assert "Role v1" in refusal_of(again)

    run(deploy, "--follow", 0)
    assert stacks.sent == ["UpdateStack"]


def test_a_secret_parameter_is_never_printed(run, stacks, tmp_path):
    secret = {"Parameters": {"Name": {"Type": "String", "NoEcho": True}}}
    body = template(secret, Role=role("v2"), Job=function(V1, FunctionName={"Ref": "Name"}))

    def deploy(script):
        given = [{"ParameterKey": "Name", "ParameterValue": "hunter2"}]
        call = script.cloudformation.update_stack
        assert "hunter2" not in refusal_of(
            call, StackName="app", TemplateBody=json.dumps(body), Parameters=given
        )

    result = run(deploy, "--report", tmp_path / "report.json")
    assert "hunter2" not in result.err + (tmp_path / "report.json").read_text()


def test_a_nested_stack_is_judged_by_its_uploaded_template(run, stacks):
    def parent(key):
        url = f"https://s3.amazonaws.com/uploads/{key}"
        return template(Child={"Type": "AWS::CloudFormation::Stack", "Properties": {"TemplateURL": url}})

    stacks.deploy("app", parent("old"), {"Child": stacks.deploy("app-Child", APP, {"Role": "v1"})})
    # The same key may hold a new template.
    stacks.objects["uploads", "old"] = stacks.objects["uploads", "new"] = RENAMED
    shallow = stacks.propose("app", parent("new"), [{"LogicalResourceId": "Child", "Action": "Modify"}])

    def deploy(script):
        client = script.cloudformation
        assert "--allow app/Child/Role" in refusal_of(client.execute_change_set, ChangeSetName=shallow)
        assert "--allow app/Child/Role" in refused_update(script, parent("old"))
        assert "--allow app/Child/Role" in refusal_of(client.delete_stack, StackName="app")
        assert "s3:GetObject" in refused_update(script, parent("missing"))

    run(deploy, "--wait", 0)
    assert stacks.sent == []


@pytest.mark.parametrize(
    ("denied", "body", "said"),
    [
        ("DescribeStacks", RENAMED, "Grant the gate cloudformation:DescribeStacks"),
        ("GetTemplate", RENAMED, "Grant the gate cloudformation:GetTemplate"),
        (None, MACRO, "a transform that only CloudFormation can run"),
        (None, {"Resources": 1}, "TemplateBody is not a CloudFormation template"),
    ],
)
def test_what_cannot_be_judged_is_refused_unless_the_gate_fails_open(run, stacks, denied, body, said):
    stacks.denied = {denied}
    assert said in run(lambda script: refused_update(script, body), "--wait", 0).err
    assert stacks.sent == []
    assert "unchecked" in run(lambda script: update(script, body), "--fail-open", "--follow", 0).err
    assert stacks.sent == ["UpdateStack"]


def test_a_failed_read_is_tried_again_and_outlasts_the_clients_patience(run, stacks, monkeypatch):
    monkeypatch.setattr(interceptor, "BOTOCORE_SECONDS", 1)
    stacks.denied = {"GetTemplate"}

    def deploy(script):
        threading.Timer(0.5, stacks.denied.clear).start()
        client = script.client("cloudformation", config={"retries": {"total_max_attempts": 9}})
        assert "function reports" in refusal_of(client.delete_stack, StackName="app")

    assert run(deploy).err.count("Refused DeleteStack") == 1


@pytest.mark.parametrize(
    ("options", "said"),
    [
        (["--allow", "app/Role"], "besides 1 allowed"),
        (["--allow", V1], "besides 1 allowed"),
        (["--report-only"], "Report only: would refuse UpdateStack on stack app"),
    ],
)
def test_harm_can_be_let_through(run, stacks, options, said):
    result = run(update, *options, "--follow", 0)
    assert (result.status, stacks.sent, said in result.err) == (0, ["UpdateStack"], True)


def test_an_exception_may_name_a_logical_id_as_the_check_prints_it(run, stacks, tmp_path):
    with (tmp_path / "services.toml").open("a") as settings:
        settings.write('[[allow]]\nresource = "Role"\nreason = "Reports are retired"\n')
    assert "Allowed: Reports are retired" in run(update, "--follow", 0).err


@pytest.mark.parametrize("options", [["--fail-on", "never"], ["--fail-open"]])
def test_no_other_option_passes_critical_harm(run, stacks, options):
    run(refused_update, *options)
    assert stacks.sent == []


def tool(tmp_path, monkeypatch, *arguments):
    """A command named `cdk`, which runs the test's script."""
    monkeypatch.chdir(tmp_path)
    script = "import json, os; command = json.loads(os.environ['SCRIPT']); os.execv(command[0], command)"
    (tmp_path / "cdk").write_text(f"#!{sys.executable} -IS\n{script}\n")
    (tmp_path / "cdk").chmod(0o755)
    return "./cdk", *arguments


@pytest.mark.parametrize(("options", "sent"), [([], 1), (["--fail-on", "warning"], 0), (["--strict"], 0)])
def test_a_warning_is_printed_and_stops_the_call_only_if_asked(
    run, stacks, shimmed, tmp_path, monkeypatch, options, sent
):
    create_table(shimmed, items=2)
    stacks.deploy("data", template(Table={"Type": "AWS::DynamoDB::Table"}), {"Table": "orders"})

    def destroy(script):
        delete = script.cloudformation.delete_stack
        delete(StackName="data") if sent else refusal_of(delete, StackName="data")

    result = run(destroy, *options, wrapped_in=tool(tmp_path, monkeypatch, "destroy"))
    assert (len(stacks.sent), "Table orders would be deleted with its data" in result.err) == (sent, True)


def synthesize(folder, needs=(), **templates):
    folder.mkdir()
    artifacts = {}
    for name, body in templates.items():
        (folder / f"{name}.json").write_text(json.dumps(body))
        artifacts[name] = {
            "type": "aws:cloudformation:stack",
            "environment": "aws://unknown-account/unknown-region",
            "displayName": name.replace("_", "/"),
            "dependencies": dict(needs).get(name, []),
            "properties": {"templateFile": f"{name}.json"},
        }
    (folder / "manifest.json").write_text(json.dumps({"artifacts": artifacts}))


@pytest.fixture
def jobs(stacks, tmp_path):
    """Stack `jobs` holds the function, and moves it in the cdk.out. Returns that template."""
    before, after = (template(Reports=function(each, FunctionName="reports")) for each in (V1, V2))
    stacks.deploy("jobs", before, {"Reports": "reports"})
    synthesize(tmp_path / "cdk.out", {"jobs": ["app"]}, app=RENAMED, jobs=after)
    return after


@pytest.mark.parametrize("is_wrapped", [False, True])
def test_a_stack_that_the_run_then_moves_is_no_outside_user(
    run, stacks, jobs, tmp_path, monkeypatch, is_wrapped
):
    def deploy(script):
        update(script)
        script.cloudformation.update_stack(StackName="jobs", TemplateBody=json.dumps(jobs))

    options = ["--plan", tmp_path / "cdk.out"] * is_wrapped
    command = None if is_wrapped else tool(tmp_path, monkeypatch, "deploy", "--all")
    assert (run(deploy, *options, "--follow", 0, wrapped_in=command).status, len(stacks.sent)) == (0, 2)


def test_a_stack_that_the_command_leaves_out_is_an_outside_user(run, stacks, jobs, tmp_path, monkeypatch):
    run(refused_update, wrapped_in=tool(tmp_path, monkeypatch, "deploy", "app"))
    assert stacks.sent == []


@pytest.mark.parametrize("force", [[], ["--force"]])
def test_a_stack_whose_template_is_the_same_follows_an_output_only_by_force(
    run, stacks, tmp_path, monkeypatch, force
):
    outputs = {"Outputs": {"Role": {"Value": {"Fn::GetAtt": ["Role", "Arn"]}}}}
    taken = {"Fn::GetStackOutput": {"StackName": "app", "OutputName": "Role"}}
    jobs = template(Reports=function(taken, FunctionName="reports"))
    stacks.deploy("app", APP | outputs, {"Role": "v1"}, outputs={"Role": V1})
    stacks.deploy("jobs", jobs, {"Reports": "reports"})
    synthesize(tmp_path / "cdk.out", {"jobs": ["app"]}, app=RENAMED | outputs, jobs=jobs)
    command, deploy = (
        tool(tmp_path, monkeypatch, "deploy", "--all", *force),
        update if force else refused_update,
    )
    run(lambda script: deploy(script, RENAMED | outputs), "--follow", 0, wrapped_in=command)
    assert len(stacks.sent) == len(force)


def test_the_run_fails_if_the_later_stack_does_not_follow(run, jobs, tmp_path, monkeypatch):
    result = run(update, "--follow", 0, wrapped_in=tool(tmp_path, monkeypatch, "deploy", "--all"))
    assert result.status == 1
    assert "stack jobs was to stop using what stack app deletes, and was not changed" in result.err


def test_a_stack_that_the_run_then_destroys_is_no_outside_user(run, jobs, tmp_path, monkeypatch):
    def destroy(script):
        for name in ("app", "jobs"):
            script.cloudformation.delete_stack(StackName=name)

    assert run(destroy, wrapped_in=tool(tmp_path, monkeypatch, "destroy", "--all")).status == 0


def test_nor_is_one_that_it_is_deleting_already(run, stacks, jobs):
    def destroy(script):
        delete = script.cloudformation.delete_stack
        delete(StackName="jobs")
        refusal_of(delete, StackName="app")  # That delete has not begun, as under termination protection.
        before = template(Reports=function(V1, FunctionName="reports"))
        stacks.deploy("jobs", before, {"Reports": "reports"}, status="DELETE_IN_PROGRESS")
        delete(StackName="app")

    assert (run(destroy).status, len(stacks.sent)) == (0, 2)


@pytest.mark.parametrize(("options", "status"), [([], 3), (["--fail-open"], 0)])
def test_a_deploy_that_went_round_the_gate_does_not_look_guarded(run, tmp_path, monkeypatch, options, status):
    command = tool(tmp_path, monkeypatch, "deploy")
    result = run(lambda script: script.sts.get_caller_identity(), *options, wrapped_in=command)
    assert (result.status, "no stack was guarded" in result.err) == (status, True)


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("cdk deploy --all", "a b c"),
        ("npx aws-cdk@2 --profile a deploy ** --require-approval never", "a b c Prod_d"),
        ("cdk deploy Prod/*", "Prod_d"),
        ("cdk deploy c", "a b c"),
        ("cdk deploy -e c", "c"),
        ("cdk deploy -c a=b a", "a"),
        ("cdk destroy b", "c b"),
        ("cdk deploy --all --app", ""),
        ("make deploy", ""),
    ],
)
def test_stacks_are_selected_as_the_cdk_does(tmp_path, monkeypatch, line, expected):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "cdk.json").write_text('{"app": "python app.py", "output": "built"}')
    synthesize(tmp_path / "built", {"b": ["a"], "c": ["b"]}, a=APP, b=APP, c=APP, Prod_d=APP)
    found = [each.stack for each in selected(line.split(), "destroy" in line)]
    assert sorted(found, key=lambda name: name == "Prod_d") == expected.split()


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("npx cdk --profile prod deploy", True),
        ("/opt/bin/sam deploy", True),
        ("aws --region eu-west-1 cloudformation delete-stack --stack-name a", True),
        ("cdk deploy --help", False),
        ("cdk synth", False),
        ("terraform -chdir=live/cdk destroy", False),
        ("sh -c cd cdk && terraform destroy", False),
    ],
)
def test_a_command_that_changes_stacks_is_recognised(line, expected):
    assert changes_stacks(line.split()) == expected
