"""The work for an event grows neither with the account nor with a resource's history."""

from dataclasses import replace
from types import SimpleNamespace

from guardian.engine.judge import judge
from guardian.model.errors import AwsError
from guardian.model.times import DAY, HOUR, MINUTE
from testkit.stores import CountingStore
from tests.simulation.services import iam, sagemaker
from tests.simulation.services.lambda_ import Function


def cost_of_stripping(world, role):
    counted = CountingStore(world.engine.store)
    world.engine, uncounted = replace(world.engine, store=counted), world.engine
    world.inboxes, inboxes = {}, world.inboxes
    before = len(world.findings)
    world.engine = replace(world.engine, route=lambda *_: ())
    iam.detach(world.account, role)
    world.wait(2 * MINUTE)
    assert [finding.confirmed for finding in world.findings[before:]] == [True]
    world.engine, world.inboxes = uncounted, inboxes
    return counted.requests, counted.read


def app(world, name):
    role = iam.create_role(world.account, name)
    Function(world.account, name, role)
    return role


def test_a_verdict_costs_the_same_in_a_large_account_and_after_a_long_history(world):
    plain = app(world, "plain")
    # The judge looks one timer ahead, so both accounts need one that is not due.
    iam.create_role(world.account, "unused")
    world.wait(DAY)
    baseline = cost_of_stripping(world, plain)
    iam.attach(world.account, plain)

    busy = app(world, "busy")
    for number in range(100):
        app(world, f"other-{number}")
        iam.attach(world.account, busy, f"{iam.POLICY}{number}")
        world.wait(10)
        iam.detach(world.account, busy, f"{iam.POLICY}{number}")
    world.wait(DAY)

    assert cost_of_stripping(world, busy) == baseline


def test_a_function_keeps_no_more_after_many_deploys_than_after_a_few(world):
    function = Function(world.account, "api", iam.create_role(world.account, "api"))
    sizes = []
    for deploys in (5, 25):
        for _ in range(deploys):
            world.play(function.update())
            function.publish()
            function.point()
            world.wait(HOUR)
        world.wait(DAY)
        sizes.append(len(world.rows(function.arn)))
    assert sizes[1] <= sizes[0]

    function.publish()
    world.wait(HOUR)
    assert [alert.rule for alert in world.alerts] == ["left-behind"]


def test_an_open_finding_outlives_the_pruning_of_its_history(world):
    function = Function(world.account, "api", iam.create_role(world.account, "api"))
    for _ in range(2):
        function.publish()
        function.point()
        world.wait(HOUR)
    for _ in range(8):
        function.publish()
        world.wait(DAY)
    world.wait(90 * DAY)
    assert [(alert.rule, alert.status) for alert in world.alerts] == [("left-behind", "open")]

    function.point()
    world.wait(MINUTE)
    assert [finding.status for finding in world.findings] == ["resolved"]


def test_what_is_in_use_is_kept_and_the_rest_is_forgotten(world):
    role = iam.create_role(world.account, "serving")
    used, unused = app(world, "used"), sagemaker.create_model(world.account, "unused", role)
    gone = Function(world.account, "gone", used)
    world.wait(HOUR)
    gone.delete()
    world.wait(100 * DAY)

    assert (world.rows(unused), world.rows(gone.arn), world.rows(role)) == ([], [], [])
    assert world.engine.graph().timeline(used).incarnation.definition["RoleName"] == "used"
    assert len(world.engine.graph().users(used)) == 1


def test_reads_that_time_out_end_a_judgement_early_and_the_harm_is_still_alerted(world):
    role = iam.create_role(world.account, "shared")
    for number in range(20):
        Function(world.account, f"user-{number}", role)
    world.wait(HOUR)
    reader, timeouts = world.engine.aws, []

    def call(service, *arguments, **parameters):
        if service != "lambda":
            return reader.call(service, *arguments, **parameters)
        world.now += 30
        timeouts.append(world.now)
        raise AwsError("lambda:GetFunction", "ReadTimeoutError", "no answer")

    world.engine = replace(world.engine, aws=SimpleNamespace(account=reader.account, call=call))
    iam.delete_role(world.account, role)
    world.wait(30)
    world.now += MINUTE
    assert judge(world.engine, role).is_whole
    assert len(timeouts) == 1

    world.wait(10 * MINUTE)
    (alert,) = world.alerts
    assert (alert.confirmed, "ReadTimeoutError" in alert.unknown) == (False, True)
