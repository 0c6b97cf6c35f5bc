"""ECS services. A deployment pins the digest that its tag led to when it began."""

from tests.simulation.account import Harm, arn, name_of, stamp
from tests.simulation.services import LATER, declared, ecr, iam

_CLUSTER = "main"
_ROLLING_BACK = "ECS deployment circuit breaker: rolling back to deployment"


def register(account, family, role, image_uri, at_start=()):
    number = len(account.under(arn("ecs", f"task-definition/{family}:"))) + 1
    definition = arn("ecs", f"task-definition/{family}:{number}")
    fields = {"taskRoleArn": role, "containerDefinitions": [{"name": "app", "image": image_uri}]}
    if at_start:
        parameter, log_group = at_start
        logs = {"logDriver": "awslogs", "options": {"awslogs-group": name_of(log_group)}}
        fields["containerDefinitions"][0] |= {
            "secrets": [{"name": "A", "valueFrom": parameter}],
            "logConfiguration": logs,
        }
    account.put(definition, at_start=at_start, role=role, uri=image_uri)
    reply = {"taskDefinition": {"taskDefinitionArn": definition, **fields}}
    account.called("ecs", "RegisterTaskDefinition", {"family": family, **fields}, reply)
    return definition


class Service:
    def __init__(self, account, name, definition):
        self.account, self.name, self.arn = account, name, arn("ecs", f"service/{_CLUSTER}/{name}")
        account.put(self.arn, live=True, count=2)
        self._runs(self._deployment(definition) | {"rolloutState": "COMPLETED"})
        self._called("CreateService", {"serviceName": name, "taskDefinition": definition, "desiredCount": 2})

    @property
    def now(self):
        return self.account.get(self.arn)

    def _deployment(self, definition):
        number, defined = self.account.new_id(), self.account.get(definition)
        image = ecr.resolve(self.account, defined.uri)
        return {
            "id": f"ecs-svc/{number}",
            "status": "PRIMARY",
            "taskDefinition": definition,
            "rolloutState": "IN_PROGRESS",
            "createdAt": stamp(self.account.clock()),
            "needs": (defined.role, image),
            "at_start": defined.at_start,
        }

    def _runs(self, *deployments, **fields):
        needs = tuple(need for each in deployments for need in each["needs"]) + deployments[0]["at_start"]
        self.account.change(self.arn, deployments=deployments, needs=needs, **fields)

    def _called(self, name, request):
        return self.account.called(
            "ecs", name, {"cluster": _CLUSTER, **request}, {"service": _described(self.now)}
        )

    def _announce(self, what, deployment, reason=""):
        detail = {
            "eventName": f"SERVICE_DEPLOYMENT_{what}",
            "deploymentId": deployment["id"],
            "reason": reason,
        }
        self.account.announced("ecs", "ECS Deployment State Change", detail, [self.arn])

    def deploy(self, definition=None, *, rolls_back=False):
        (old,) = self.now.deployments
        new = self._deployment(definition or old["taskDefinition"])
        self._runs(new, old | {"status": "ACTIVE"})
        change = {"taskDefinition": definition} if definition else {"forceNewDeployment": True}
        self._called("UpdateService", {"service": self.name, **change})
        self._announce("IN_PROGRESS", new)
        yield 90
        if rolls_back:
            failed = (Harm("update-failed", self.arn),)
            given_up = new | {"status": "ACTIVE", "rolloutState": "FAILED", "needs": ()}
            returning = old | {"rolloutState": "IN_PROGRESS"}
            self._runs(returning, given_up, faults=failed)
            self._announce("FAILED", new, "ECS deployment circuit breaker: tasks failed to start.")
            self._announce("IN_PROGRESS", old, f"{_ROLLING_BACK} {old['id']}.")
            yield 30
            self._runs(old)
            self._announce("COMPLETED", old)
        else:
            self._runs(new | {"rolloutState": "COMPLETED"}, faults=())
            self._announce("COMPLETED", new)

    def scale(self, count):
        self.account.change(self.arn, count=count, live=count > 0)
        self._called("UpdateService", {"service": self.name, "desiredCount": count})

    def delete(self):
        self._called("DeleteService", {"service": self.name, "force": True})
        self.account.drop(self.arn)


def _stack(account, name):
    role, image = iam.create_role(account, name), ecr.push(account, name, "v1")
    return role, image, Service(account, name, register(account, name, role, ecr.uri(name, "v1")))


def what_tasks_start_with(account, rng, name):
    """Only the deployment that is starting tasks needs its parameter and its log group."""
    role, rows = iam.create_role(account, name), (declared.PARAMETER, declared.LOG_GROUP)
    ecr.push(account, name, "v1")

    def definition(version):
        at_start = tuple(row.make(account, f"{name}-{version}") for row in rows)
        return register(account, name, role, ecr.uri(name, "v1"), at_start)

    service, lost = Service(account, name, definition("v1")), rng.choice(rows)
    yield LATER
    steps = (
        service.deploy(definition("v2"), rolls_back=rng.random() < 0.5) if rng.random() < 0.7 else iter([0])
    )
    wait = next(steps)
    lost.remove(account, f"{name}-v1")
    yield wait
    yield from steps
    yield LATER
    if rng.random() < 0.5:
        lost.make(account, f"{name}-v1")


def service_release(account, rng, name):
    role, image, service = _stack(account, name)
    yield LATER
    ecr.push(account, name, "v2")
    new = register(account, name, iam.create_role(account, f"{name}-v2"), ecr.uri(name, "v2"))
    rolls_back = rng.random() < 0.6
    yield from service.deploy(new, rolls_back=rolls_back)
    if rng.random() < 0.6:
        iam.delete_role(account, role)
        ecr.delete(account, image)
    if rolls_back:
        yield LATER
        yield from service.deploy(new)


def tag_moves_under_a_service(account, rng, name):
    _, image, service = _stack(account, name)
    yield LATER
    ecr.push(account, name, "v1")
    yield rng.choice((1, 30))
    redeploy = rng.choice(("lands", "lands", "rolls back", None))
    if redeploy:
        yield from service.deploy(rolls_back=redeploy == "rolls back")
    ecr.expire(account, image)
    if redeploy != "lands":
        yield LATER
        yield from service.deploy()


def service_image_untagged(account, rng, name):
    _, image, _ = _stack(account, name)
    if rng.random() < 0.5:
        ecr.push(account, name, "stable", again=image)
    yield LATER
    ecr.untag(account, image, "v1")
    yield LATER
    ecr.push(account, name, "v1", again=image)


def service_teardown(account, rng, name):
    role, image, service = _stack(account, name)
    yield LATER
    end = rng.choice((service.delete, lambda: service.scale(0)))
    steps = [end, lambda: iam.delete_role(account, role), lambda: ecr.delete_repository(account, image)]
    for step in rng.sample(steps, len(steps)):
        step()
        yield rng.choice((0, 1, 6))


def _described(service):
    """As the reply of a call shows it."""
    return {
        "serviceArn": service.arn,
        "status": "ACTIVE",
        "desiredCount": service.count,
        "taskDefinition": service.deployments[0]["taskDefinition"],
        "deployments": [
            {field: value for field, value in each.items() if field not in ("needs", "at_start")}
            for each in service.deployments
        ],
    }


STORIES = (
    what_tasks_start_with,
    service_release,
    service_release,
    tag_moves_under_a_service,
    service_image_untagged,
    service_teardown,
)
