"""Functions, their versions, aliases and provisioned concurrency."""

from tests.simulation.account import Harm, arn, name_of
from tests.simulation.services import LATER, ecr, iam

_MISSING = "ResourceNotFoundException"
_INVOKE = "lambda:InvokeFunction"
_S3 = "s3.amazonaws.com"


class Function:
    def __init__(self, account, name, role, has_variables=False, image_uri=None, key=None):
        self.account, self.name, self.arn = account, name, arn("lambda", f"function:{name}")
        self.has_variables = has_variables
        self.versions = 0
        self.faults = {}
        state = {"aliases": {}, "warm": frozenset(), "key": key, **self._code(image_uri)}
        account.put(self.arn, live=True, **state, **self._on(role))
        self._changed()
        request = {"Role": role, "Code": {"ImageUri": image_uri} if image_uri else {}}
        self.created = self._called("CreateFunction", request | self._key(), self._reply(role))
        if not has_variables:
            account.shows(self.arn, Environment={}, HasNone=True)

    @property
    def now(self):
        return self.account.get(self.arn)

    def _key(self):
        return {"KMSKeyArn": self.now.key} if self.now.key else {}

    def _code(self, image_uri):
        return {"image": image_uri and ecr.resolve(self.account, image_uri)}

    def _own_needs(self):
        return tuple(filter(None, (self.now.role, self.now.image, self.now.key)))

    def _on(self, role):
        return {
            "role": role,
            "bound": ((role, self.account.get(role).identity),) if self.has_variables else (),
        }

    def _reply(self, role, version="$LATEST"):
        reply = {"FunctionName": self.name, "Role": role, "Version": version, "Environment": {}}
        return reply | self._key() | {"PackageType": "Image" if self.now.image else "Zip"}

    def _called(self, name, request, response=None, **failure):
        return self.account.called(
            "lambda", name, {"FunctionName": self.name, **request}, response, **failure
        )

    def _changed(self, **fields):
        self.account.change(self.arn, **fields)
        pointed = {*self.now.aliases.values(), *filter(str.isdecimal, self.now.warm)}
        stranded = [
            Harm("left-behind", f"{self.arn}:{version}")
            for version in filter(str.isdecimal, sorted(self.now.warm))
            if int(version) < self.versions and version not in self.now.aliases.values()
        ]
        needs = (*self._own_needs(), *(f"{self.arn}:{version}" for version in sorted(pointed)))
        self.account.change(self.arn, needs=needs, faults=(*self.faults.values(), *stranded))

    def update(self, role=None, *, image_uri=None, fails=False):
        name = "UpdateFunctionConfiguration" if role else "UpdateFunctionCode"
        request = {"Role": role} if role else {"ImageUri": image_uri} if image_uri else {}
        event = self._called(name, request, self._reply(role or self.now.role))
        if image_uri:
            self._changed(**self._code(image_uri))
        self.account.shows(self.arn, LastUpdateStatus="InProgress", Role=self.now.role)
        yield 3
        self.faults.pop("update", None)
        if fails:
            self.faults["update"] = Harm("update-failed", self.arn)
        self._changed(**(self._on(role) if role and not fails else {}))
        self.account.shows(self.arn, LastUpdateStatus="Failed" if fails else "Successful", Role=self.now.role)
        return event

    def permit(self, statement):
        self.faults.pop("permission", None)
        self._changed()
        return self._called("AddPermission", {"StatementId": statement, "Action": _INVOKE, "Principal": _S3})

    def fail_to_move(self, role):
        message = "The role defined for the function cannot be assumed by Lambda."
        failure = {"error": "InvalidParameterValueException", "message": message}
        self._called("UpdateFunctionConfiguration", {"Role": role}, **failure)

    def publish(self):
        self.versions += 1
        version, now = str(self.versions), self.now
        self.account.put(f"{self.arn}:{version}", needs=self._own_needs(), bound=now.bound)
        self._changed()
        return self._called("PublishVersion", {}, self._reply(now.role, version))

    def point(self, alias="live"):
        name = "UpdateAlias" if alias in self.now.aliases else "CreateAlias"
        request = {"Name": alias, "FunctionVersion": str(self.versions)}
        self.faults.pop("alias", None)
        self._changed(aliases=self.now.aliases | {alias: str(self.versions)})
        return self._called(name, request, request)

    def warm(self, qualifier, *, fails=False, is_asked=True):
        request = {"FunctionName": self.name, "Qualifier": qualifier, "ProvisionedConcurrentExecutions": 2}
        if is_asked:
            self._called("PutProvisionedConcurrencyConfig", request)
        self.faults.pop("latest", None)
        self._changed(warm=self.now.warm | {qualifier})
        self.account.recorded.without_event("lambda", "warm", request, "IN_PROGRESS")
        yield 20
        self.faults.pop("warm", None)
        if fails:
            self.faults["warm"] = Harm("update-failed", f"{self.arn}:{qualifier}")
        self._changed()
        self.account.recorded.without_event("lambda", "warm", request, "FAILED" if fails else "READY")

    def fail_to_warm_latest(self):
        request = {"Qualifier": "$LATEST", "ProvisionedConcurrentExecutions": 2}
        event = self._called(
            "PutProvisionedConcurrencyConfig", request, error="InvalidParameterValueException"
        )
        self.blame("latest", Harm("version-mismatch", self.arn, (event,)))

    def cool(self, qualifier):
        self._changed(warm=self.now.warm - {qualifier})
        self._called("DeleteProvisionedConcurrencyConfig", {"Qualifier": qualifier})

    def blame(self, name, harm):
        self.faults[name] = harm
        self._changed()

    def delete(self):
        self.account.drop(self.arn)
        return self._called("DeleteFunction", {})


def _fleet(account, rng, name, has_variables=False):
    role = iam.create_role(account, f"{name}-v1")
    return role, [Function(account, f"{name}-{n}", role, has_variables) for n in range(rng.choice((1, 1, 3)))]


def role_rename(account, rng, name):
    old, functions = _fleet(account, rng, name)
    yield LATER
    new = iam.create_role(account, f"{name}-v2")
    order = rng.choice(("create first", "destroy first", "move fails", "stripped, move fails"))
    if order in ("destroy first", "move fails"):
        iam.delete_role(account, old)
    if "fails" in order:
        functions[0].fail_to_move(new)
        if "stripped" in order:
            iam.detach(account, old)
        yield LATER
    for function in functions:
        yield from function.update(new)
    if account.get(old):
        iam.delete_role(account, old)


def old_version_keeps_its_role(account, rng, name):
    old = iam.create_role(account, f"{name}-v1")
    function = Function(account, name, old)
    function.publish()
    function.point()
    yield LATER
    yield from function.update(iam.create_role(account, f"{name}-v2"))
    if rng.random() < 0.5:
        iam.delete_role(account, old)
        yield LATER
    function.publish()
    function.point()
    if account.get(old):
        iam.delete_role(account, old)


def old_version_keeps_its_image(account, rng, name):
    old = ecr.push(account, name, "v1")
    function = Function(account, name, iam.create_role(account, name), image_uri=ecr.uri(name, "v1"))
    function.publish()
    function.point()
    yield LATER
    tag = rng.choice(("v1", "v2"))
    ecr.push(account, name, tag)
    yield 2
    yield from function.update(image_uri=ecr.uri(name, tag))
    if rng.random() < 0.5:
        ecr.expire(account, old)
        yield LATER
    function.publish()
    function.point()
    if account.get(old):
        ecr.delete(account, old)


def role_recreated(account, rng, name):
    role, functions = _fleet(account, rng, name, has_variables=rng.random() < 0.6)
    yield LATER
    iam.delete_role(account, role)
    yield rng.choice((0, 2))
    iam.create_role(account, name_of(role))
    yield LATER
    other = iam.create_role(account, f"{name}-other")
    for function in functions:
        yield from function.update(other)
        yield from function.update(role)


def policy_change(account, rng, name):
    role, _ = _fleet(account, rng, name)
    iam.attach(account, role, iam.OTHER_POLICY)
    yield LATER
    change = rng.choice(("narrow", "swap", "rename", "strip"))
    again = iam.attach(account, role) if change == "rename" else None
    yield 0 if again else 2  # Terraform sends both calls within milliseconds.
    iam.detach(account, role, attached_again=again)
    if change in ("swap", "strip"):
        iam.detach(account, role, iam.OTHER_POLICY)
    yield rng.choice((0, 5)) if change == "swap" else LATER
    iam.attach(account, role, f"{iam.POLICY}V2")


def function_teardown(account, rng, name):
    role, functions = _fleet(account, rng, name)
    yield LATER
    steps = [lambda: iam.delete_role(account, role), *(function.delete for function in functions)]
    for step in rng.sample(steps, len(steps)):
        step()
        yield rng.choice((0, 1, 6))


def code_update(account, rng, name):
    function = Function(account, name, iam.create_role(account, name))
    yield LATER
    yield from function.update(fails=rng.random() < 0.5)
    yield LATER
    yield from function.update()


def alias_follows(account, rng, name):
    function = Function(account, name, iam.create_role(account, name))
    events = []
    for _ in range(2):
        events += [function.publish(), function.point()]
        yield 30
    yield LATER
    events.append(function.publish())
    if rng.random() < 0.5:
        function.blame("alias", Harm("left-behind", f"{function.arn}:live", tuple(events)))
        yield LATER
    yield 10
    function.point()


def concurrency_on_a_version(account, rng, name):
    function = Function(account, name, iam.create_role(account, name))
    function.publish()
    yield from function.warm("1")
    yield LATER
    function.publish()
    if rng.random() < 0.5:
        yield LATER
    yield from function.warm("2")
    function.cool("1")


def concurrency_on_an_alias(account, rng, name):
    function = Function(account, name, iam.create_role(account, name))
    function.publish()
    function.point()
    yield from function.warm("live")
    yield LATER
    function.publish()
    function.point()
    yield from function.warm("live", fails=rng.random() < 0.5, is_asked=False)
    yield LATER
    yield from function.warm("live")


def concurrency_on_latest(account, rng, name):
    function = Function(account, name, iam.create_role(account, name))
    yield LATER
    function.fail_to_warm_latest()
    yield LATER
    function.publish()
    yield from function.warm("1")


STORIES = (
    role_rename,
    old_version_keeps_its_role,
    old_version_keeps_its_image,
    role_recreated,
    policy_change,
    function_teardown,
    code_update,
    alias_follows,
    concurrency_on_a_version,
    concurrency_on_an_alias,
    concurrency_on_latest,
)
