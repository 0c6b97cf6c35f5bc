"""A CDK app of two linked stacks. `python -m lab.shop_app FOLDER` synthesizes each of its versions there."""

import sys
from pathlib import Path

from aws_cdk import App, NestedStack, RemovalPolicy, Stack, Tags
from aws_cdk import aws_dynamodb as dynamodb
from aws_cdk import aws_iam as iam
from aws_cdk import aws_lambda as lambda_
from aws_cdk import aws_sns as sns

from lab.stack_tools import HARMFUL, HEALTHY


def synthesize(folder, *, key="pk", role="v1", billing="v1", memory=128, stage="a", topic=False, team=None):
    app = App(outdir=str(folder))
    data, api = Stack(app, "Data"), Stack(app, "Api")
    tables = [
        dynamodb.Table(
            data,
            name,
            partition_key=dynamodb.Attribute(name=own_key, type=dynamodb.AttributeType.STRING),
            removal_policy=RemovalPolicy.DESTROY,
        )
        for name, own_key in (("Orders", key), ("Carts", "pk"))
    ]
    tables[1].grant_read_data(_role(data, f"orders-{role}"))
    nested = NestedStack(data, "Billing")
    _function(nested, "billing", _role(nested, f"billing-{billing}"))
    # The table is linked by an export, and the role by its name alone.
    shared = iam.Role.from_role_name(api, "Role", f"orders-{role}", mutable=False)
    environment = {"TABLE": tables[1].table_name, "STAGE": stage}
    _function(api, "orders", shared, memory_size=memory, environment=environment)
    if topic:
        sns.Topic(data, "Events")
    if team:
        Tags.of(tables[0]).add("team", team)
    app.synth()


def _role(scope, name):
    return iam.Role(scope, "Role", assumed_by=iam.ServicePrincipal("lambda.amazonaws.com"), role_name=name)


def _function(scope, name, role, **more):
    code = lambda_.Code.from_inline("def handler(*_): pass")
    runtime = lambda_.Runtime.PYTHON_3_13
    lambda_.Function(
        scope,
        "Handler",
        function_name=name,
        role=role,
        runtime=runtime,
        handler="index.handler",
        code=code,
        **more,
    )


if __name__ == "__main__":
    settings = {}
    for name, change in HEALTHY.items():
        settings |= change
        synthesize(Path(sys.argv[1], name), **settings)
    for name, change in HARMFUL.items():
        synthesize(Path(sys.argv[1], name), **settings | change)
