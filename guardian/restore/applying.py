"""Carries out a plan. A new plan reads what is there, so it picks up where a failed one stopped."""

import re
import time
from collections.abc import Iterator

from guardian.model.errors import AwsError
from guardian.model.reading import Aws
from guardian.restore.inputs import filled
from guardian.restore.plan import RestorePlan, RestoreStep
from guardian.restore.values import Answers, without_values

_ROLE_NOT_READY = re.compile(r"assume.*role|execution role|could not access", re.IGNORECASE)
_PAUSES = (2, 4, 8, 16)
_UPDATE_PAUSES = (0, 1, 2, 4, *[8] * 40)


def apply(plan: RestorePlan, answers: Answers, aws: Aws) -> Iterator[tuple[RestoreStep, str | None]]:
    """Each step that was tried, with why it failed if it did."""
    is_role_new = any(step.service == "iam" for step in plan.steps)
    for step in plan.steps:
        try:
            _call(aws, step, answers, _PAUSES if is_role_new and step.service != "iam" else ())
            if step.operation == "UpdateFunctionConfiguration":
                _await_update(aws, step)
        except AwsError as error:
            yield step, without_values(str(error), answers)
            if step.is_needed_later:
                return
        else:
            yield step, None


def _call(aws: Aws, step: RestoreStep, answers: Answers, pauses: tuple[int, ...]) -> None:
    params = filled(step.params, answers.__getitem__)
    for pause in (*pauses, None):
        try:
            aws.call(step.service, step.region, step.operation, **params)
            return
        except AwsError as error:
            # Other services learn of a new role some seconds after IAM.
            if pause is None or not _ROLE_NOT_READY.search(error.message):
                raise
            time.sleep(pause)


def _await_update(aws: Aws, step: RestoreStep) -> None:
    """Lambda takes one update at a time, and runs as the old role until the update has ended."""
    for pause in _UPDATE_PAUSES:
        time.sleep(pause)
        reply = aws.call(
            "lambda", step.region, "GetFunctionConfiguration", FunctionName=step.params["FunctionName"]
        )
        if (status := reply.get("LastUpdateStatus", "Successful")) != "InProgress":
            break
    if status != "Successful":
        raise AwsError(
            f"lambda:{step.operation}", status, reply.get("LastUpdateStatusReason", "It has not ended.")
        )
