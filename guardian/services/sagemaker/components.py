"""Inference components: each runs a model, or a container of its own, on an endpoint."""

from collections.abc import Iterator
from typing import Any

from guardian.model.advice import Advice, Harm, Variant
from guardian.model.arns import Arn
from guardian.model.calls import Call
from guardian.model.commands import command
from guardian.model.facts import Ref, Seen, Set, State, UpdateStarted
from guardian.model.findings import Rule, Severity
from guardian.model.kinds import Hints, Reading, last_segment
from guardian.model.reading import Aws
from guardian.model.traits import SlowUpdates
from guardian.services import paths
from guardian.services.declare import List, Reference, Resource, Type
from guardian.services.declare.slots import refs
from guardian.services.ecr import IMAGES
from guardian.services.ecr import advice as ecr
from guardian.services.ecr.shapes import image_arn
from guardian.services.reads import moment, reason
from guardian.services.sagemaker import advice, reads
from guardian.services.sagemaker.definitions import MODEL

SPECIFICATION = "specification"

_IMAGE = "Container.Image|Container.DeployedImage.SpecifiedImage"
_STATES: dict[str | None, State] = {"InService": "settled", "Failed": "down"}


def _model_and_image(specification: object, near: Arn) -> Iterator[Ref]:
    image = image_arn(
        paths.text(specification, _IMAGE), paths.text(specification, "Container.DeployedImage.ResolvedImage")
    )
    return map(Ref, filter(None, (MODEL.named(paths.text(specification, "ModelName") or "", near), image)))


_RUNS = Reference(
    "Specifications[]|Specification", (MODEL, *IMAGES), find=_model_and_image, slot=SPECIFICATION
)


def _specified(component: str, described: dict[str, Any]) -> Set:
    """Its value names its models, or else its images."""
    each = paths.every(described, "Specifications[]|Specification")
    names = {(paths.name(it, "ModelName") or "").lower() or paths.text(it, _IMAGE) for it in each}
    return Set(
        SPECIFICATION, " and ".join(sorted(filter(None, names))) or None, refs([_RUNS], described, component)
    )


def _update(call: Call, component: str) -> list[UpdateStarted]:
    wanted = _specified(component, call.request)
    held = wanted.refs if wanted.value else None
    # A change of its copies or its resources alone leaves it on its model.
    return [
        UpdateStarted(
            SPECIFICATION, wanted.value, held, rebinds=bool(wanted.value) or not call.request, exact=True
        )
    ]


def _reading(aws: Aws, arn: str, described: dict[str, Any], _: Hints) -> Reading:
    state, on = _STATES.get(described.get("InferenceComponentStatus"), "running"), _specified(arn, described)
    if state == "down" and paths.first(described, "RuntimeConfig.CurrentCopyCount"):
        state = "mixed"
    seen = Seen(
        SPECIFICATION,
        on.value,
        on.refs if on.value else None,
        state=state,
        reason=reason(described.get("FailureReason")),
        since=moment(described.get("LastModifiedTime")),
    )
    return COMPONENT.shown(
        aws, arn, described, seen, parts=reads.tags(aws, described["InferenceComponentArn"])
    )


def _advise(harm: Harm) -> Advice | None:
    if harm.rule is Rule.UPDATE_FAILED:
        is_down = harm.variant is Variant.DOWN
        return Advice(
            severity=Severity.CRITICAL if is_down else Severity.WARNING,
            impact="The component is out of service." if is_down else "Copies of the old model still serve.",
            in_code=None if harm.variant is Variant.STUCK else "mend the cause",
            by_hand="read its FailureReason, and update it again",
            commands=(_sagemaker("describe", harm.resource),),
        )
    moves = tuple(
        _sagemaker("update", each.arn, specification="ModelName=NEW_MODEL") for each in harm.sufferers
    )
    if harm.rule is Rule.REPLACED_IN_USE:
        return Advice(
            impact="The component still serves the old definition, though the deploy reported the new one.",
            in_code="give the model a name that changes with its content",
            by_hand="make a model under a new name, and update the component to it",
            commands=moves,
        )
    if harm.kind in ecr.KINDS:
        return ecr.replace_image(harm, advice.CANNOT_SCALE, "update the component to a model on it", *moves)
    return advice.for_endpoint(harm)


def _sagemaker(verb: str, component: str, **options: str) -> str:
    name = last_segment(component)
    return command(
        "sagemaker", f"{verb}-inference-component", component, inference_component_name=name, **options
    )


COMPONENT: Resource = Resource(
    name="inference component",
    arn="sagemaker:{region}:{account}:inference-component/{InferenceComponentName|InferenceComponentArn}",
    key=str.lower,
    workload=True,
    guarded=False,
    create="CreateInferenceComponent",
    delete="DeleteInferenceComponent",
    calls={
        "CreateInferenceComponent": lambda call, arn: [_specified(arn, call.request)],
        "UpdateInferenceComponent": _update,
    },
    traits=(SlowUpdates("UpdateInferenceComponent"),),
    get=reads.describing("InferenceComponent", _reading),
    listed=List("ListInferenceComponents", "InferenceComponents[]", {"MaxResults": 100}),
    actions=("sagemaker:ListTags",),
    references=(_RUNS,),
    advise=_advise,
    types=(Type("AWS::SageMaker::InferenceComponent", slots=lambda *given: [_specified(*given)]),),
)
