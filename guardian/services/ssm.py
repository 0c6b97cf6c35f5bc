"""Parameter Store. A SecureString uses its key. Only DescribeParameters is called, which shows no value."""

import re

from guardian.model.arns import Arn, is_arn
from guardian.model.kinds import Hints, Reading
from guardian.model.reading import Aws, items
from guardian.model.traits import KnownByName
from guardian.services.declare import CRITICAL, Fix, Get, List, Loss, Reference, Resource, Service, Type
from guardian.services.kms import KEYS
from guardian.services.reads import GONE

# A version or a label may follow. Names under /aws/ are AWS's own.
_NAME = re.compile(r"/?(?!aws/)([\w.-][\w./-]{0,1010})(?::[\w.-]+)?", re.ASCII)
_UNREADABLE = "The parameter cannot be decrypted. Only copies already fetched work."
# Applications overwrite parameters all day. Naming no key can only end a use, and a read shows that.
_NEW_OR_KEYED = {"$or": [{"keyId": [{"exists": True}]}, {"overwrite": [False, {"exists": False}]}]}


def _resolve(given: str, near: Arn) -> str | None:
    if is_arn(given):
        near = Arn.parse(given)
        if near.service != "ssm" or not near.resource.startswith("parameter/"):
            return None
        given = near.resource.removeprefix("parameter")
    name = _NAME.fullmatch(given)
    return name and str(near._replace(service="ssm", resource=f"parameter/{name[1]}"))


def _read(aws: Aws, arn: str, _: Hints) -> Reading:
    """`db` and `/db` have one ARN. A filtered page may be empty, and still be followed by a match."""
    name = PARAMETER.fields(arn)["name"]
    named = {"Key": "Name", "Option": "Equals", "Values": [f"/{name}", *([] if "/" in name else [name])]}
    asked = {"ParameterFilters": [named], "MaxResults": 50}
    found = next(items(aws, "ssm", Arn.parse(arn).region, "DescribeParameters", "Parameters", **asked), None)
    return GONE if found is None else PARAMETER.shown(aws, arn, found)


PARAMETER: Resource = Resource(
    name="parameter",
    arn="ssm:{region}:{account}:parameter/{Name|Names[]}",
    pattern=r"parameter/(?P<name>.+)",
    resolve=_resolve,
    workload=True,
    traits=(KnownByName(),),
    put="PutParameter",
    delete="DeleteParameter DeleteParameters",
    get=Get("DescribeParameters"),
    read=_read,
    listed=List("DescribeParameters", "Parameters[]", {"MaxResults": 50}, in_full=True),
    references=(Reference("KeyId", KEYS, Loss(CRITICAL, _UNREADABLE)),),
    remedy=Fix(
        "put the parameter again, with its old type and value",
        "ssm put-parameter --name /{name} --type SecureString --value VALUE",
    ),
    types=(Type("aws_ssm_parameter"), Type("AWS::SSM::Parameter")),
)

SERVICE = Service(name="ssm", kinds=(PARAMETER,), only={"PutParameter": _NEW_OR_KEYED})
