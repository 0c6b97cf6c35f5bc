"""What a harm means for an ECS service, and what to do."""

from guardian.model.advice import Advice, Harm, Variant
from guardian.model.commands import Option, command
from guardian.model.findings import Rule, Severity
from guardian.services.ecr import advice as ecr
from guardian.services.ecs.shapes import CONTROLLER, from_words, split
from guardian.services.remedies import give_back_policy, put_back, put_settings_back

_CANNOT_START = "new ones cannot start: scaling, recovery and deployments will fail."


def for_service(harm: Harm) -> Advice | None:
    match harm.rule, harm.kind:
        case Rule.DELETED_IN_USE, "role":
            return put_back(harm, f"Running tasks lose their access to AWS, and {_CANNOT_START}")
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


def _for_image(harm: Harm) -> Advice:
    ways, commands = [], []
    for service in harm.sufferers:
        if controller := service.known.get(CONTROLLER):
            # UpdateService cannot deploy such a service.
            ways.append(
                f"deploy it through {'CodeDeploy' if controller == 'CODE_DEPLOY' else 'its controller'}"
            )
        elif service.binds:
            ways.append("deploy a task definition that names it, since the present one names the old digest")
            commands.append(_update(service.arn, task_definition="TASK_DEFINITION"))
        else:
            ways.append("force a deployment, since ECS keeps the digest that it pinned")
            commands.append(_update(service.arn, force_new_deployment=True))
    impact = f"Running tasks keep serving, but {_CANNOT_START}"
    return ecr.replace_image(harm, impact, ", or ".join(dict.fromkeys(ways)), *commands)


def _for_deployment(harm: Harm) -> Advice:
    cluster, name = split(harm.resource)
    describe = command("ecs", "describe-services", harm.resource, cluster=cluster, services=name)
    stopped = command(
        "ecs", "list-tasks", harm.resource, cluster=cluster, service_name=name, desired_status="STOPPED"
    )
    if harm.variant is Variant.STUCK:
        impact = "The new tasks have not taken over, and the old ones may still be serving."
        return Advice(impact=impact, by_hand="see why its tasks stop", commands=(describe, stopped))
    serves = {
        Variant.DOWN: "has no deployment that works",
        Variant.MIXED: "could not be rolled back, and may run old and new tasks",
    }.get(harm.variant, "runs its previous deployment")
    return Advice(
        severity=Severity.CRITICAL if harm.variant is Variant.DOWN else Severity.WARNING,
        impact=f"The service {serves}. The deploy may have reported success.",
        in_code="mend the cause",
        by_hand="see why its tasks stopped, mend that, and deploy again",
        commands=(
            describe,
            stopped,
            _update(harm.resource, task_definition=from_words(harm.wanted or "TASK_DEFINITION")),
        ),
    )


def _update(service: str, **options: Option) -> str:
    cluster, name = split(service)
    return command("ecs", "update-service", service, cluster=cluster, service=name, **options)
