"""OIDC providers. A trust policy names one by its URL, so making it again mends every role."""

from guardian.model.arns import Arn, is_arn
from guardian.services.declare import Fix, Get, Resource, Type


def _resolve(given: str, near: Arn) -> str:
    resource = f"oidc-provider/{given.removeprefix('https://')}"
    return given if is_arn(given) else str(Arn(near.partition, "iam", "", near.account, resource))


PROVIDER = Resource(
    name="OIDC provider",
    arn="iam::{account}:oidc-provider/{OpenIDConnectProviderArn|Url}",
    pattern=r"oidc-provider/(?P<name>.+)",
    resolve=_resolve,
    create="CreateOpenIDConnectProvider",
    delete="DeleteOpenIDConnectProvider",
    get=Get(
        "GetOpenIDConnectProvider", {"OpenIDConnectProviderArn": "{arn}"}, missing="NoSuchEntity", tags="Tags"
    ),
    remedy=Fix(
        "make the provider again, with the same URL and its own audience if it had another",
        "iam create-open-id-connect-provider --url https://{name} --client-id-list sts.amazonaws.com",
    ),
    types=(Type("aws_iam_openid_connect_provider"), Type("AWS::IAM::OIDCProvider")),
)
