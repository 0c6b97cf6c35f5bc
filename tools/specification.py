"""Writes guardian/specification/types.json. `make specification` runs it, with the CDK's `db.json.gz`.

What replaces a resource is taken from CloudFormation's own schemas, as cfn-lint carries them. The CDK's
specification never forgets one, so it still says that a DocumentDB cluster's EngineVersion does.
"""

import gzip
import json
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec
from cfnlint.schema import PROVIDER_SCHEMA_MANAGER, ResourceNotFoundError

from guardian.specification import DATA, ResourceType

Entity = dict[str, Any]

_DEEPEST = 5
# The schemas call these conditional, but no call can change a table's keys.
_ALWAYS_REPLACING = {
    "AWS::DynamoDB::Table": {"KeySchema"},
    "AWS::DynamoDB::GlobalTable": {"KeySchema", "LocalSecondaryIndexes"},
}


class Specification:
    def __init__(self, path: Path) -> None:
        tables = json.loads(gzip.decompress(path.read_bytes()))["schema"]
        self.resources = {each["cloudFormationType"]: each for each in tables["resource"]["entities"]}
        self._structures = {each["$id"]: each for each in tables["typeDefinition"]["entities"]}

    def properties(self, owner: Entity, within: tuple[str, ...] = ()) -> Iterator[tuple[str, Entity]]:
        """Each with its path, nested ones too."""
        for name, described in owner["properties"].items():
            yield ".".join((*within, name)), described
            for structure in self._structures_in(described["type"]) if len(within) < _DEEPEST else ():
                yield from self.properties(structure, (*within, name))

    def _structures_in(self, shape: Entity) -> Iterator[Entity]:
        if shape["type"] == "ref":
            yield self._structures[shape["reference"]["$ref"]]
        for inner in [shape["element"]] if shape["type"] == "array" else shape.get("types", ()):
            yield from self._structures_in(inner)

    def targets(self, described: Entity) -> tuple[str, ...]:
        """A few name what their target lacks: an EKS cluster's Name is not a repository's ClusterName."""
        found = set()
        for each in described.get("relationshipRefs", ()):
            target = self.resources.get(each["cloudFormationType"], {"properties": {}, "attributes": {}})
            if each["propertyName"].replace("/", ".") in (*target["properties"], *target["attributes"]):
                found.add(each["cloudFormationType"])
        return tuple(sorted(found))


def resource_type(specification: Specification, resource: Entity) -> ResourceType:
    always, sometimes = _replacing(resource)
    targets = {path: specification.targets(each) for path, each in specification.properties(resource)}
    references = {path: found for path, found in sorted(targets.items()) if found}
    identifier = tuple(each.replace("/", ".") for each in resource.get("primaryIdentifier", ()))
    return ResourceType(
        arn=resource.get("arnTemplate"),
        identifier=identifier,
        ref=tuple(resource.get("cfnRefIdentifier", ())),
        name=_name(resource, identifier, always, references),
        replaced_by=tuple(sorted(always)),
        may_be_replaced_by=tuple(sorted(sometimes - always)),
        is_stateful=bool(resource.get("isStateful")),
        references=references,
    )


def _replacing(resource: Entity) -> tuple[set[str], set[str]]:
    """The properties that always replace it, and those that do for some values."""
    name = resource["cloudFormationType"]
    try:
        schema = PROVIDER_SCHEMA_MANAGER.get_resource_schema("us-east-1", name).schema
    except ResourceNotFoundError:
        schema = {}
    always, sometimes = (
        {
            path.removeprefix("/properties/").replace("/*", "").replace("/", ".")
            for path in schema.get(key, ())
        }
        for key in ("createOnlyProperties", "conditionalCreateOnlyProperties")
    )
    if not (always or sometimes):
        causes = {path: each.get("causesReplacement") for path, each in resource["properties"].items()}
        always, sometimes = ({path for path in causes if causes[path] == word} for word in ("yes", "maybe"))
    always |= _ALWAYS_REPLACING.get(name, set())
    return {path for path in always if path.rpartition(".")[0] not in always}, sometimes


def _name(
    resource: Entity, identifier: tuple[str, ...], always: set[str], references: dict[str, tuple[str, ...]]
) -> str | None:
    """The property by which a template names it. A name that an update can change is only a label."""
    noun = resource["name"]
    in_its_arn = re.findall(r"\$\{(\w+Name)\}$", resource.get("arnTemplate", ""))
    alone = [each for each in identifier if len(identifier) == 1 and each.endswith("Name")]
    short = re.sub(r".*(?=[A-Z][a-z]+$)", "", noun)  # A security group has a GroupName.
    for each in (
        f"{noun}Name",
        "Name",
        f"{noun}Identifier",
        *alone,
        *in_its_arn,
        f"{short}Name",
        f"{noun}Id",
    ):
        is_its_own = set(references.get(each, ())) <= {resource["cloudFormationType"]}
        is_fixed = each in always or each in identifier
        if each in resource["properties"] and is_fixed and (is_its_own or each == f"{noun}Name"):
            return each
    return None


def main(database: Path) -> None:
    """One type to a line, so that a new edition makes a readable diff."""
    specification = Specification(database)
    lines = (
        f'"{name}":{msgspec.json.encode(resource_type(specification, resource)).decode()}'
        for name, resource in sorted(specification.resources.items())
        if not name.startswith("AWS::Serverless::")  # SAM turns these into other types.
    )
    DATA.write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
