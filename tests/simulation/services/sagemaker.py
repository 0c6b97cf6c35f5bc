"""Endpoints, their configs and models."""

from tests.simulation.account import Harm, arn, name_of
from tests.simulation.services import LATER, ecr, iam


def create_model(account, name, role, image_uri=None):
    model = arn("sagemaker", f"model/{name}")
    image = image_uri and ecr.resolve(account, image_uri)
    account.put(model, needs=(role, image) if image else (role,))
    container = {"PrimaryContainer": {"Image": image_uri}} if image_uri else {}
    account.called("sagemaker", "CreateModel", {"ModelName": name, "ExecutionRoleArn": role, **container})
    return model


def create_config(account, name, model, size="ml.m5.large"):
    config = arn("sagemaker", f"endpoint-config/{name}")
    account.put(config, needs=(model,), identity=size)
    variants = [{"VariantName": "main", "ModelName": name_of(model), "InstanceType": size}]
    account.called(
        "sagemaker", "CreateEndpointConfig", {"EndpointConfigName": name, "ProductionVariants": variants}
    )
    return config


def delete(account, resource):
    noun = {"model": "Model", "endpoint-config": "EndpointConfig", "endpoint": "Endpoint"}
    noun = noun[resource.split(":")[-1].split("/")[0]]
    account.drop(resource)
    account.called("sagemaker", f"Delete{noun}", {f"{noun}Name": name_of(resource)})


def _enter(account, endpoint, status, config, pending=None, **fields):
    needs = (config, pending) if pending else (config,)
    account.change(endpoint, needs=needs, **fields)
    detail = {
        "EndpointName": name_of(endpoint),
        "EndpointConfigName": name_of(config),
        "EndpointStatus": "IN_SERVICE" if status == "InService" else status.upper(),
    }
    account.announced("sagemaker", "SageMaker Endpoint State Change", detail)


def create_endpoint(account, name, config):
    endpoint = arn("sagemaker", f"endpoint/{name}")
    account.put(endpoint, live=True, bound=((config, account.get(config).identity),))
    account.called(
        "sagemaker", "CreateEndpoint", {"EndpointName": name, "EndpointConfigName": name_of(config)}
    )
    _enter(account, endpoint, "Creating", config)
    yield 120
    _enter(account, endpoint, "InService", config)
    return endpoint


def _stack(account, name, image_uri=None):
    role = iam.create_role(account, name)
    model = create_model(account, f"{name}-m1", role, image_uri)
    config = create_config(account, f"{name}-c1", model)
    return role, model, config, (yield from create_endpoint(account, name, config))


def update(account, endpoint, new, *, rolls_back=False):
    old = account.get(endpoint).needs[0]
    request = {"EndpointName": name_of(endpoint), "EndpointConfigName": name_of(new)}
    if account.get(old) is None:
        message = f'Could not find endpoint configuration "{old}".'
        account.called("sagemaker", "UpdateEndpoint", request, error="ValidationException", message=message)
        return
    event = account.called("sagemaker", "UpdateEndpoint", request)
    _enter(account, endpoint, "Updating", old, new)
    yield 200
    if rolls_back:
        _enter(account, endpoint, "InService", old, faults=(Harm("update-failed", endpoint, (event,)),))
    else:
        _enter(account, endpoint, "InService", new, faults=(), bound=((new, account.get(new).identity),))


def config_change(account, rng, name):
    role, model, config, endpoint = yield from _stack(account, name)
    yield LATER
    order = rng.choice(
        ("create first", "create first", "destroy first", "rolls back", "rolls back, cleans up")
    )
    if order == "destroy first":
        delete(account, config)
        delete(account, model)
    new = create_config(account, f"{name}-c2", create_model(account, f"{name}-m2", role))
    yield from update(account, endpoint, new, rolls_back="rolls back" in order)
    if order in ("create first", "rolls back, cleans up"):
        delete(account, config)
        delete(account, model)
    if order == "create first":
        return
    yield LATER
    if account.get(config) is None:
        create_config(account, name_of(config), create_model(account, name_of(model), role))
        yield 5
    yield from update(account, endpoint, new)


def config_recreated(account, rng, name):
    _, model, config, endpoint = yield from _stack(account, name)
    yield LATER
    delete(account, config)
    yield rng.choice((0, 2))
    create_config(account, name_of(config), model, rng.choice(("ml.m5.large", "ml.m5.xlarge")))
    yield LATER
    yield from update(account, endpoint, create_config(account, f"{name}-c2", model))


def model_image_change(account, rng, name):
    image = ecr.push(account, name, "v1")
    role, _, _, endpoint = yield from _stack(account, name, ecr.uri(name, "v1"))
    yield LATER
    tag = rng.choice(("v1", "v2"))
    ecr.push(account, name, tag)
    yield 2
    new = create_config(account, f"{name}-c2", create_model(account, f"{name}-m2", role, ecr.uri(name, tag)))
    moves = rng.random() < 0.5
    if moves:
        yield from update(account, endpoint, new)
    rng.choice((ecr.delete, ecr.expire))(account, image)
    if not moves:
        yield LATER
        yield from update(account, endpoint, new)


def endpoint_teardown(account, rng, name):
    role, *resources = yield from _stack(account, name)
    yield LATER
    for resource in rng.sample([role, *resources], 4):
        (iam.delete_role if resource == role else delete)(account, resource)
        yield rng.choice((0, 1, 6))


STORIES = (config_change, config_change, config_recreated, model_image_change, endpoint_teardown)
