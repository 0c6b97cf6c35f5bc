"""Makes APIs, buckets and state machines on an emulator, and the documents that they hold."""

import json

from testkit.emulator import REGION


def invoking(function):
    return f"arn:aws:apigateway:{REGION}:lambda:path/2015-03-31/functions/{function}/invocations"


def openapi(integrations):
    """An export, from each integration's URI and role."""
    extensions = ({"uri": uri} | ({"credentials": role} if role else {}) for uri, role in integrations)
    routes = {f"/{n}": {"get": {"x-amazon-apigateway-integration": it}} for n, it in enumerate(extensions)}
    return json.dumps({"openapi": "3.0.1", "paths": routes}).encode()


def task(action, **parameters):
    return {"Type": "Task", "Resource": f"arn:aws:states:::{action}", "Parameters": parameters}


def calling(*targets):
    """A definition with a task for each function, queue, topic or state machine."""

    def step(target):
        _, _, service, region, account, name = target.split(":", 5)
        return {
            "lambda": task("lambda:invoke", FunctionName=target),
            "sqs": task("sqs:sendMessage", QueueUrl=f"https://sqs.{region}.amazonaws.com/{account}/{name}"),
            "sns": task("sns:publish", TopicArn=target),
            "states": task("states:startExecution", StateMachineArn=target),
        }[service]

    states = {f"S{n}": step(each) | {"Next": f"S{n + 1}"} for n, each in enumerate(targets)}
    return json.dumps({"StartAt": "S0", "States": states | {f"S{len(targets)}": {"Type": "Succeed"}}})


def notifying(target):
    kind = {"lambda": "LambdaFunction", "sqs": "Queue", "sns": "Topic"}[target.split(":")[2]]
    return {f"{kind}Configurations": [{f"{kind}Arn": target, "Events": ["s3:ObjectCreated:*"]}]}


def encrypting(key):
    default = {"SSEAlgorithm": "aws:kms", "KMSMasterKeyID": key}
    return {"Rules": [{"ApplyServerSideEncryptionByDefault": default}]}


def rest_api(aws, name, function, **integration):
    """Returns its stage, and what moves its integration to another function."""
    client = aws.client("apigateway")
    api = client.create_rest_api(name=name)["id"]
    root = client.get_resources(restApiId=api)["items"][0]["id"]
    method = {"restApiId": api, "resourceId": root, "httpMethod": "GET"}
    client.put_method(**method, authorizationType="NONE")

    def move(target, *, deploy):
        how = {"type": "AWS_PROXY", "integrationHttpMethod": "POST", "uri": invoking(target)}
        client.put_integration(**method, **how, **integration)
        if deploy:
            client.create_deployment(restApiId=api, stageName="prod")

    move(function, deploy=True)
    return f"arn:aws:apigateway:{REGION}::/restapis/{api}/stages/prod", move


def http_api(aws, name, function, *, is_routed=True):
    """Returns its stage, which deploys by itself."""
    client = aws.client("apigatewayv2")
    api = client.create_api(Name=name, ProtocolType="HTTP")["ApiId"]
    made = client.create_integration(ApiId=api, IntegrationType="AWS_PROXY", IntegrationUri=function)
    if is_routed:
        client.create_route(ApiId=api, RouteKey="GET /", Target=f"integrations/{made['IntegrationId']}")
    client.create_stage(ApiId=api, StageName="live", AutoDeploy=True)
    return f"arn:aws:apigateway:{REGION}::/apis/{api}/stages/live"


def bucket(aws, name, target=None, key=None):
    client = aws.client("s3")
    client.create_bucket(Bucket=name, CreateBucketConfiguration={"LocationConstraint": REGION})
    if target:
        client.put_bucket_notification_configuration(Bucket=name, NotificationConfiguration=notifying(target))
    if key:
        client.put_bucket_encryption(Bucket=name, ServerSideEncryptionConfiguration=encrypting(key))
    return f"arn:aws:s3:::{name}"


def machine(aws, name, role, *targets):
    made = aws.client("stepfunctions").create_state_machine(
        name=name, roleArn=role, definition=calling(*targets)
    )
    return made["stateMachineArn"]
