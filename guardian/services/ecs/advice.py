"""What a harm means for an ECS service, and what to do."""

import json
from collections.abc import Callable, Mapping

from guardian.model.advice import Advice, Harm, Sufferer, Variant
from guardian.model.commands import Option, command
from guardian.model.findings import Rule, Severity
from guardian.services.ecr import advice as ecr
from guardian.services.ecs.shapes import BALANCERS, CONTROLLER, from_words, split
from guardian.services.remedies import give_back_policy, put_back, put_settings_back

CANNOT_START = "new ones cannot start: scaling, recovery and deployments will fail."
_ONE_BALANCER = "targetGroupArn=TARGET_GROUP_ARN,containerName=CONTAINER,containerPort=PORT"

_Change = tuple[str, dict[str, Option]]
"""What to do, in words, and as the options of `update-service`."""


def for_service(harm: Harm) -> Advice | None:
    match harm.rule, harm.kind:
        case Rule.DELETED_IN_USE, "role":
            return put_back(harm, f"Running tasks lose their access to AWS, and {CANNOT_START}")
        case Rule.DELETED_IN_USE, kind if kind in ecr.KINDS:
            return _for_image(harm)
        case Rule.SETTING_LOST, _:
            impact = "The service runs, but stays at its present count whatever the load."
            return put_settings_back(harm, impact, Severity.WARNING)
        case Rule.STRIPPED_IN_USE, _:
            impact = (
                "Its tasks' calls to AWS are denied. If it is the execution role, new tasks cannot start."
            )
            severity = Severity.WARNING if harm.variant is Variant.REATTACHED else Severity.CRITICAL
            return give_back_policy(harm, impact, severity)
        case Rule.UPDATE_FAILED, _:
            return _for_deployment(harm)
    return None


def give_new_arn(harm: Harm, impact: str, severity: Severity) -> Advice:
    goal = "deploy a task definition that gives its new ARN"
    by_hand, commands = _deploy(harm, goal, lambda _: (goal, {"task_definition": "TASK_DEFINITION"}))
    return Advice(severity=severity, impact=impact, by_hand=by_hand, commands=commands)


def change_target_group(harm: Harm, impact: str, severity: Severity) -> Advice:
    """`--load-balancers` replaces the whole list, so it repeats the groups that are still there."""
    goal = "move the service to a target group that exists"

    def change(service: Sufferer) -> _Change:
        present = service.known.get(BALANCERS, "")
        if harm.resource not in present:
            return f"{goal}, and list its other load balancers too", {"load_balancers": _ONE_BALANCER}
        return goal, {"load_balancers": json.loads(present.replace(harm.resource, "TARGET_GROUP_ARN"))}

    by_hand, commands = _deploy(harm, goal, change)
    return Advice(severity=severity, impact=impact, by_hand=by_hand, commands=commands)


def _for_image(harm: Harm) -> Advice:
    def change(service: Sufferer) -> _Change:
        if service.binds:
            way = "deploy a task definition that names it, since the present one names the old digest"
            return way, {"task_definition": "TASK_DEFINITION"}
        if service.follows:
            return "give it the same tag", {}
        return "force a deployment, since ECS keeps the digest that it pinned", {"force_new_deployment": True}

    by_hand, commands = _deploy(harm, "deploy that", change)
    return ecr.replace_image(harm, f"Running tasks keep serving, but {CANNOT_START}", by_hand, *commands)


def _deploy(harm: Harm, goal: str, change: Callable[[Sufferer], _Change]) -> tuple[str, tuple[str, ...]]:
    ways, commands = [], []
    for service in harm.sufferers:
        way, options = change(service)
        if options and (controller := _controller(service.known)):
            way = f"{goal}, through {controller}"
        elif options:
            commands.append(_update(service.arn, **options))
        ways.append(way)
    return ", or ".join(dict.fromkeys(ways)), tuple(commands)


def _controller(service: Mapping[str, str]) -> str | None:
    """UpdateService refuses to deploy a service that has one."""
    controller = service.get(CONTROLLER)
    return controller and ("CodeDeploy" if controller == "CODE_DEPLOY" else "its controller")


def _for_deployment(harm: Harm) -> Advice:
    cluster, name = split(harm.resource)
    describe = command("ecs", "describe-services", harm.resource, cluster=cluster, services=name)
    stopped = command(
        "ecs", "list-tasks", harm.resource, cluster=cluster, service_name=name, desired_status="STOPPED"
    )
    if harm.variant is Variant.STUCK:
        impact = "The new tasks have not taken over, and the old ones may still be serving."
        return Advice(impact=impact, by_hand="see why its tasks stop", commands=(describe, stopped))
    again = _update(harm.resource, task_definition=from_words(harm.wanted or "TASK_DEFINITION"))
    serves = {
        Variant.DOWN: "has no deployment that works",
        Variant.MIXED: "could not be rolled back, and may run old and new tasks",
    }.get(harm.variant, "runs its previous deployment")
    return Advice(
        severity=Severity.CRITICAL if harm.variant is Variant.DOWN else Severity.WARNING,
        impact=f"The service {serves}. The deploy may have reported success.",
        in_code="mend the cause",
        by_hand="see why its tasks stopped, mend that, and deploy again",
        commands=(describe, stopped) if _controller(harm.known) else (describe, stopped, again),
    )


def _update(service: str, **options: Option) -> str:
    cluster, name = split(service)
    return command("ecs", "update-service", service, cluster=cluster, service=name, **options)
