"""A template as `sam package` or `aws cloudformation package` would leave it, if no code has changed.

Where code was uploaded goes into the logical ids of SAM's versions and layers, so any other stand-in
would read as a new version, and hide an alias that stays on the old one.
"""

import re
from typing import Any

from guardian.check.cloudformation.template import Template
from guardian.services import paths

_NOT_UPLOADED = "s3://not-uploaded/yet"
_UPLOADS = {
    "AWS::Serverless::Function": ("CodeUri", "Code"),
    "AWS::Serverless::LayerVersion": ("ContentUri", "Content"),
    "AWS::Serverless::StateMachine": ("DefinitionUri", "DefinitionS3Location"),
    "AWS::Serverless::Api": ("DefinitionUri", "BodyS3Location"),
    "AWS::Serverless::HttpApi": ("DefinitionUri", "BodyS3Location"),
}
"""The property that takes a local path, and the one that SAM makes of it."""
_PLAIN_UPLOADS = frozenset(made for _, made in _UPLOADS.values())
_HASHED = re.compile(r"[0-9a-f]{10}$")


def package(document: dict[str, Any], deployed: Template) -> frozenset[str]:
    """Changes the document in place. Returns the functions for which only new code may publish a version."""
    publishing = set()
    was = {name: each.properties or {} for name, each in deployed.resources.items()}
    layers = (name for name, each in deployed.resources.items() if each.type == "AWS::Lambda::LayerVersion")
    was = {_HASHED.sub("", name): was[name] for name in layers} | was
    for name, resource in document["Resources"].items():
        if not isinstance(resource, dict):
            continue
        kind, old = str(resource.get("Type")), was.get(name, {})
        if kind in _UPLOADS and resource.get("Properties") is None:
            resource["Properties"] = {}
        properties = paths.table(resource, "Properties")
        if kind == "AWS::Serverless::Application":
            # Left as it is, the translator would have the application repository make a template.
            nested = {"TemplateURL": properties.get("Location"), "Parameters": properties.get("Parameters")}
            resource.update(Type="AWS::CloudFormation::Stack", Properties=nested)
        elif kind in _UPLOADS:
            shared = paths.table(document, "Globals." + kind.rpartition("::")[2])
            properties |= (stand_in := _uploaded(kind, shared | properties, old))
            if stand_in and "AutoPublishAlias" in shared | properties:
                publishing.add(name)
        else:
            paths_given = (each for each in _PLAIN_UPLOADS if _is_local(properties.get(each)))
            properties |= {each: old[each] for each in paths_given if _location(old.get(each))}
    return frozenset(publishing)


def _uploaded(kind: str, given: dict[str, Any], old: dict[str, Any]) -> dict[str, Any]:
    own, made = _UPLOADS[kind]
    if given.get("PackageType") == "Image":
        image = given.get("ImageUri", "")
        is_built_here = isinstance(image, str) and ".dkr.ecr." not in image
        return {"ImageUri": paths.first(old, "Code.ImageUri") or "not-built:yet"} if is_built_here else {}
    # A function with no code is made from the template's own folder.
    default = "." if own == "CodeUri" else None
    if "InlineCode" in given or not _is_local(given.get(own, default)):
        return {}
    return {own: _location(old.get(made)) or _NOT_UPLOADED}


def _is_local(value: object) -> bool:
    return isinstance(value, str) and not value.startswith("s3://")


def _location(made: object) -> str | None:
    bucket, key, version = (
        paths.text(made, path) for path in ("S3Bucket|Bucket", "S3Key|Key", "S3ObjectVersion|Version")
    )
    return f"s3://{bucket}/{key}" + f"?versionId={version}" * bool(version) if bucket and key else None
