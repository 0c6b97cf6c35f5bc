"""Every update that the gate waits for has an end, and `--follow` caps the wait."""

import importlib
import pkgutil

import pytest

from guardian.model.facts import UpdateStarted
from guardian.model.traits import SlowUpdates
from guardian.services import enabled
from guardian.trail.records import parse_event
from testkit import populate
from testkit.emulator import create_function
from tests.gate.deploys import add_endpoint


class BehindTheGate:
    """The emulated account, with clients that pass the gate."""

    def __init__(self, script, shimmed):
        self._script, self._shimmed = script, shimmed

    def client(self, service, *arguments, **options):
        """The gate does not open S3, and a script's client trusts no certificate but the gate's."""
        return (self._shimmed if service == "s3" else self._script).client(service, *arguments, **options)

    def __getattr__(self, name):
        return getattr(self._shimmed, name)


def update_endpoint(script):
    script.sagemaker.update_endpoint(EndpointName="ranker", EndpointConfigName="v2")


def start_every_update(aws):
    for module in pkgutil.iter_modules(populate.__path__):
        importlib.import_module(f"testkit.populate.{module.name}").populate(aws)
    create_function(aws, "resized")
    aws.client("lambda").update_function_configuration(FunctionName="resized", MemorySize=256)
    aws.client("lambda").update_alias(FunctionName="checkout", Name="live", FunctionVersion="1")
    aws.client("ec2").create_launch_template_version(LaunchTemplateName="shared", LaunchTemplateData={})
    add_endpoint(aws)
    aws.client("sagemaker").update_endpoint(EndpointName="ranker", EndpointConfigName="v2")
    aws.client("eks").update_cluster_version(name="full", version="1.32")
    aws.client("sagemaker").update_inference_component(
        InferenceComponentName="recommender", Specification={"ModelName": "v2"}
    )
    ecs = aws.client("ecs")
    clusters = ecs.list_clusters()["clusterArns"]
    [cluster] = (
        each for each in clusters if "/storefront" in str(ecs.list_services(cluster=each)["serviceArns"])
    )
    ecs.update_service(cluster=cluster, service="storefront", forceNewDeployment=True)


def test_no_kind_starts_an_update_that_nothing_closes(run, shimmed):
    result = run(lambda script: start_every_update(BehindTheGate(script, shimmed)), "--strict")
    assert (result.status, "is not known" in result.err) == (0, False)

    services = enabled()
    facts = (fact for event in shimmed.events() for fact in services.interpret(parse_event(event), 0).facts)
    started = {services.catalog.kind(f.resource) for f in facts if isinstance(f.says, UpdateStarted)}
    followed = {kind.name for kind in services.catalog.kinds if kind.has(SlowUpdates)}
    followed -= {"stack", "DB instance", "DB cluster"}  # The emulator cannot play their updates.
    assert {kind.name for kind in started if kind.read} == followed
    assert any(kind.read is None for kind in started), "a launch template's name is among them"


@pytest.mark.parametrize(("follow", "status"), [("0", 0), ("0.2s", 3)])
def test_following_is_capped_and_says_so(run, shimmed, follow, status):
    add_endpoint(shimmed)
    shimmed.sagemaker.next_update("ranker", running=True)
    result = run(update_endpoint, "--follow", follow, "--strict")
    assert result.status == status
    assert "How the update of endpoint ranker ends is not known: --follow is" in result.err
