"""What events and reads of ECS have in common. Both spell their fields alike."""

import json
import re
from typing import Any

from guardian.model.arns import Arn
from guardian.model.facts import Gone, Set
from guardian.services import paths

DEPLOYMENT = "deployment"
"""A service's slot. Its value is a task definition, `in_words`."""
DEFINITION = "definition"
"""The slot of a task definition, and of its family."""
TASK_SET = "task-set:"
"""Under CodeDeploy or an external controller, each of these runs tasks, primary or not."""
CONTROLLER = "controller"
"""Who deploys the service, if that is not ECS."""
ON_EC2 = "on-ec2"
"""Filled if its tasks run under Docker on instances, and not on Fargate."""
BALANCERS = "load-balancers"
"""Its `loadBalancers` as JSON, since a command that changes one must repeat the others."""
AT_ZERO = "scaled to zero"
DEREGISTERED = Gone(how="deregistered")

_OF_A_BALANCER = ("targetGroupArn", "loadBalancerName", "containerName", "containerPort")
_OF_ITS_ALTERNATE = ("alternateTargetGroupArn", "productionListenerRule", "testListenerRule", "roleArn")
_REVISION = " revision "
_TASK_DEFINITION = re.compile(r"(?:arn:.*:task-definition/)?([\w-]{1,255}(?::[0-9]{1,24})?)", re.ASCII)


def split(service: str) -> tuple[str, str]:
    """The names of its cluster and of itself."""
    _, cluster, name = Arn.parse(service).resource.split("/")
    return cluster, name


def service_in(values: object, near: Arn) -> str | None:
    """It and its cluster are each a name or an ARN. The older form of its ARN leaves the cluster out."""
    values = [*(each for each in paths.every(values, "Service|TaskSet") if isinstance(each, dict)), values]
    given = paths.text(values, "ServiceArn|Service|ServiceName|Name") or ""
    cluster = paths.text(values, "ClusterArn") or paths.first(values, "Cluster")
    if cluster is not None and not paths.text(cluster):
        return None  # A hidden cluster must not be taken for the default one.
    home = next((Arn.parse(each) for each in (given, cluster) if paths.arn(each)), near)
    *before, name = given.split("/")
    cluster = before[1] if len(before) == 2 else (cluster or "default").rpartition("/")[2]
    is_valid = paths.name(name) and paths.name(cluster)
    return str(home._replace(service="ecs", resource=f"service/{cluster}/{name}")) if is_valid else None


def task_definition(near: str, value: object, path: str = "") -> str | None:
    """The ARN of a revision, or of a family, which stands for its newest revision."""
    given = _TASK_DEFINITION.fullmatch(paths.text(value, path) or "")
    return Arn.parse(near).sibling(f"task-definition/{given[1]}") if given else None


def family_of(definition: str) -> str:
    parts = Arn.parse(definition)
    return parts.sibling(parts.resource.partition(":")[0])


def in_words(definition: str | None) -> str | None:
    """`web revision 2`. A title would cut `web:2` at its colon."""
    return definition and definition.rpartition("/")[2].replace(":", _REVISION)


def from_words(words: str) -> str:
    return words.replace(_REVISION, ":")


def is_at_zero(service: object) -> bool:
    # A daemon's count follows its cluster's instances, and task sets have counts of their own.
    is_counted = paths.text(service, "SchedulingStrategy") != "DAEMON" and controller(service) != "EXTERNAL"
    return is_counted and paths.number(service, "DesiredCount") == 0


def controller(service: object) -> str | None:
    found = paths.name(service, "DeploymentController.Type")
    return None if found == "ECS" else found


def runs_tasks(task_set: dict[str, Any]) -> bool:
    return task_set.get("status") != "DRAINING" and paths.first(task_set, "scale.value") != 0


def settings(service: object) -> list[Set]:
    """The slots that only word or weigh a harm, as far as a request, a reply or a plan gives them."""
    said = []
    if places := paths.texts(service, "LaunchType|CapacityProviderStrategy.CapacityProvider"):
        is_on_ec2 = {"FARGATE", "FARGATE_SPOT", "MANAGED_INSTANCES"}.isdisjoint(places)
        said.append(Set(ON_EC2, "yes" if is_on_ec2 else None))
    if paths.mentions(service, "LoadBalancers|LoadBalancer"):
        balancers = [_balancer(each) for each in paths.every(service, "LoadBalancers[]|LoadBalancer[]")]
        said.append(Set(BALANCERS, json.dumps(balancers) if balancers else None))
    return said


def _balancer(given: object) -> dict[str, Any]:
    """As UpdateService takes it."""
    alternate = _picked(paths.first(given, "AdvancedConfiguration"), _OF_ITS_ALTERNATE)
    return _picked(given, _OF_A_BALANCER) | ({"advancedConfiguration": alternate} if alternate else {})


def _picked(given: object, names: tuple[str, ...]) -> dict[str, Any]:
    found = {name: paths.number(given, name) or paths.text(given, name) for name in names}
    return {name: value for name, value in found.items() if value}
