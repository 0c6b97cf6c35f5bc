"""Each declared CloudFormation type has an ARN, before and after it is made."""

import pytest

from guardian import services
from guardian.check.cloudformation import identities
from guardian.model.arns import Arn

NEAR = Arn("aws", "", "eu-west-1", "111122223333", "")
PARENTS = {"ClusterName": "main", "RestApiId": "a1b2c3d4e5", "ApiId": "a1b2c3d4e5"}
TYPES = {name: each for name, each in services.enabled().types.items() if name.startswith("AWS::")}


@pytest.mark.parametrize("name", [name for name, each in TYPES.items() if not each.is_attachment])
def test_a_resource_with_a_generated_name_has_an_arn_of_its_kind(name):
    new = identities.coming(name, TYPES[name], "New", PARENTS, NEAR)
    assert services.enabled().catalog.kind(new.arn or "") is TYPES[name].kind
    assert identities.existing(name, TYPES[name], new.id, PARENTS, NEAR).arn == new.arn
