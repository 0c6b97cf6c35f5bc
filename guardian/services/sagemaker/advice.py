"""What a harm means for an endpoint, and what to do."""

from guardian.model.advice import Advice, Harm, Variant
from guardian.model.commands import command
from guardian.model.findings import Rule, Severity
from guardian.model.kinds import last_segment
from guardian.services.ecr import advice as ecr
from guardian.services.remedies import RESTORE, give_back_policy, put_back

CANNOT_SCALE = "Running instances keep serving, but new ones cannot start: scaling and recovery will fail."


def for_endpoint(harm: Harm) -> Advice | None:
    match harm.rule, harm.kind:
        case Rule.DELETED_IN_USE, "endpoint config":
            source = "" if harm.is_defined else " from your code, as Guardian never saw its definition"
            return Advice(
                impact="The endpoint keeps serving, but every update is rejected until its config is back.",
                in_code="restore the old config, create configs before destroying them",
                by_hand=f"put the config back{source}, and then update the endpoint",
                commands=(
                    *[RESTORE] * harm.is_defined,
                    *(_update(each.arn, each.wanted) for each in harm.sufferers if each.wanted),
                ),
            )
        case Rule.DELETED_IN_USE, "model":
            impact = "Running instances keep serving, but scaling, recovery and a rollback may fail."
            return put_back(harm, impact, Severity.WARNING)
        case Rule.DELETED_IN_USE, "role":
            return put_back(harm, CANNOT_SCALE)
        case Rule.DELETED_IN_USE, kind if kind in ecr.KINDS:
            moves = (_update(sufferer.arn, "NEW_CONFIG") for sufferer in harm.sufferers)
            return ecr.replace_image(harm, CANNOT_SCALE, "update the endpoint to a model on it", *moves)
        case Rule.STRIPPED_IN_USE, _:
            return give_back_policy(harm, CANNOT_SCALE)
        case Rule.REPLACED_IN_USE, _:
            return Advice(
                impact="The endpoint still serves the old definition, though the deploy reported a new one.",
                in_code="give the config a name that changes with its content",
                by_hand="make a config under a new name, and update the endpoint to it",
                commands=tuple(_update(sufferer.arn, "NEW_CONFIG") for sufferer in harm.sufferers),
            )
        case Rule.UPDATE_FAILED, _:
            return _for_update(harm)
    return None


def _for_update(harm: Harm) -> Advice:
    describe = command(
        "sagemaker", "describe-endpoint", harm.resource, endpoint_name=last_segment(harm.resource)
    )
    if harm.variant is Variant.STUCK:
        impact = "The endpoint serves the old config, and takes no other update until this one ends."
        return Advice(impact=impact, by_hand="see what it is waiting for", commands=(describe,))
    if harm.variant is Variant.DOWN:
        return Advice(
            severity=Severity.CRITICAL,
            impact="The endpoint is out of service, and a failed endpoint can only be deleted.",
            in_code="mend the cause, mark the endpoint for replacement",
            by_hand="read the reason, then delete the endpoint and create it again",
            commands=(describe,),
        )
    serves = "a mix of the old and new configs" if harm.variant is Variant.MIXED else "the old config"
    return Advice(
        impact=f"The endpoint serves {serves}. The deploy may have reported success.",
        in_code="mend the cause",
        by_hand="read the reason, mend it, and update again",
        commands=(describe, _update(harm.resource, harm.wanted or "CONFIG")),
    )


def _update(endpoint: str, config: str) -> str:
    names = {"endpoint_name": last_segment(endpoint), "endpoint_config_name": last_segment(config)}
    return command("sagemaker", "update-endpoint", endpoint, **names)
