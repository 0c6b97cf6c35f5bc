"""SageMaker's inference components."""

from tests.simulation.account import Harm, arn, name_of, stamp
from tests.simulation.services import LATER, iam, sagemaker

_COMPONENTS = arn("sagemaker", "inference-component/")


def _called(account, verb, component, model=None):
    specification = {"Specification": {"ModelName": name_of(model)}} if model else {}
    request = {"InferenceComponentName": name_of(component), **specification}
    request |= {"EndpointName": "shared"} if verb == "Create" else {}
    return account.called("sagemaker", f"{verb}InferenceComponent", request)


def _shows(account, component, status, model):
    fields = {"Specification": {"ModelName": name_of(model)}, "LastModifiedTime": stamp(account.clock())}
    account.shows(component, InferenceComponentStatus=status, **fields)


def create(account, name, model):
    component = _COMPONENTS + name
    account.put(component, live=True, needs=(model,))
    _called(account, "Create", component, model)
    return component


def update(account, component, new, *, rolls_back=False):
    (old,) = account.get(component).needs
    event = _called(account, "Update", component, new)
    account.change(component, needs=(old, new))
    _shows(account, component, "Updating", old)
    yield 150
    faults = (Harm("update-failed", component, (event,)),) if rolls_back else ()
    needs = (old if rolls_back else new,)
    account.change(component, needs=needs, faults=faults)
    _shows(account, component, "InService", *needs)


def delete(account, component):
    account.drop(component)
    _called(account, "Delete", component)


def component_model_change(account, rng, name):
    role = iam.create_role(account, name)
    old = sagemaker.create_model(account, f"{name}-m1", role)
    component = create(account, name, old)
    yield LATER
    new = sagemaker.create_model(account, f"{name}-m2", role)
    outcome = rng.choice(("lands", "lands", "rolls back", "never moves", "torn down"))
    if outcome in ("lands", "rolls back"):
        yield from update(account, component, new, rolls_back=outcome == "rolls back")
    sagemaker.delete(account, old)
    if outcome == "torn down":
        yield 5
        delete(account, component)
    elif outcome != "lands":
        yield LATER
        yield from update(account, component, new)


STORIES = (component_model_change, component_model_change)
