"""The template that a TemplateURL names. It is asked of S3's API, and the URL's own host is never called."""

import re
from urllib.parse import parse_qsl, unquote_plus, urlsplit

from guardian.aws import BotoAws
from guardian.aws.failures import reported_as
from guardian.check import files
from guardian.check.cloudformation.limits import MOST_BYTES
from guardian.check.cloudformation.transforms import Unexpanded
from guardian.model.placeholders import is_placeholder

ACTIONS = ("s3:GetObject", "s3:GetObjectVersion")
RESOURCES = ("arn:*:s3:::*/*.template", "arn:*:s3:::cdk-*/*.json")
"""Where SAM, the AWS CLI and the CDK put templates. A wider grant would read people's data."""

_BUCKET_IN_HOST = re.compile(r"(.+)\.s3[.-]")


def text_at(url: str, aws: BotoAws, region: str) -> str:
    parts = urlsplit(url)
    in_host = _BUCKET_IN_HOST.match(parts.netloc)
    bucket, _, key = ((in_host[1] if in_host else "") + unquote_plus(parts.path)).lstrip("/").partition("/")
    if is_placeholder(url) or not (parts.scheme.startswith("http") and key):
        raise Unexpanded("is not at a place in S3 that can be worked out")
    version = {"VersionId": given} if (given := dict(parse_qsl(parts.query)).get("versionId")) else {}
    with reported_as("s3:GetObject"):
        body = aws.call("s3", region, "GetObject", Bucket=bucket, Key=key, **version)["Body"]
        return files.as_text(body.read(MOST_BYTES))
