"""One module for each AWS service. Registering one is a line in `_ALL`."""

from collections.abc import Mapping
from functools import cache

from guardian.model.errors import GuardianError
from guardian.model.spelling import nearest
from guardian.services import (
    apigateway,
    autoscaling,
    cloudformation,
    cloudfront,
    cloudwatch,
    dynamodb,
    ec2,
    ecr,
    ecs,
    eks,
    elasticloadbalancing,
    events,
    iam,
    kms,
    lambda_,
    logs,
    rds,
    s3,
    sagemaker,
    scheduler,
    secretsmanager,
    sqs,
    ssm,
    states,
    sts,
    subscriptions,
)
from guardian.services.ecs import scaling
from guardian.services.registry import Services

_ALL = (
    sagemaker.SERVICE,
    iam.SERVICE,
    lambda_.SERVICE,
    eks.SERVICE,
    ecs.SERVICE,
    scaling.SERVICE,
    ecr.SERVICE,
    autoscaling.SERVICE,
    ec2.SERVICE,
    elasticloadbalancing.SERVICE,
    kms.SERVICE,
    secretsmanager.SERVICE,
    dynamodb.SERVICE,
    sqs.SERVICE,
    subscriptions.SERVICE,
    cloudwatch.SERVICE,
    events.SERVICE,
    scheduler.SERVICE,
    ssm.SERVICE,
    logs.SERVICE,
    cloudformation.SERVICE,
    apigateway.SERVICE,
    s3.SERVICE,
    states.SERVICE,
    rds.SERVICE,
    cloudfront.SERVICE,
    sts.SERVICE,
)


def enabled(switches: Mapping[str, bool] | None = None) -> Services:
    """Every service that the `[services]` table does not switch off."""
    names = [service.name for service in _ALL]
    for name in switches or ():
        if name not in names:
            raise GuardianError(
                f"`services.{name}` is not a setting. Did you mean `services.{nearest(name, names)}`?"
            )
    return _without(frozenset(name for name, is_on in (switches or {}).items() if not is_on))


@cache
def _without(names: frozenset[str]) -> Services:
    return Services(service for service in _ALL if service.name not in names)
