"""Where a stack's resource is written: in its template, or in the CDK app that made that."""

import re
from contextlib import suppress
from functools import cached_property
from pathlib import Path

import yaml

from guardian.check import files
from guardian.check.change import Location
from guardian.check.cloudformation.template import Template
from guardian.check.cloudformation.yaml_text import PARSER
from guardian.services import paths

_FRAME = re.compile(r"((?:[A-Z]:)?[^(:]+):(\d+)(?::\d+)?\)?$")
"""`new Shop (/app/lib/shop.ts:12:5)`"""


class Lines:
    def __init__(self, path: Path | None, proposed: Template, deployed: Template) -> None:
        """`path` is that of the proposed template. Nothing is read until a finding asks."""
        self._path = path if path and path.is_file() else None
        self._proposed, self._deployed = proposed.resources, deployed.resources

    def of(self, name: str) -> Location:
        """Only the deployed template knows the construct of a resource that leaves."""
        definition = self._proposed.get(name) or self._deployed.get(name)
        construct, frames = self._constructs.get(name, (None, []))
        construct = construct or paths.text(definition and definition.metadata, "aws:cdk:path")
        for frame in filter(None, map(_FRAME.search, frames)):
            if "node_modules" not in frame[1] and Path(frame[1]).is_file():
                return Location(Path(frame[1]), int(frame[2]), construct)
        # SAM makes OrdersRole out of the function Orders.
        written = filter(name.startswith, self._lines if name in self._proposed else ())
        key = max(written, key=len, default=None)
        return Location(self._path, self._lines[key], construct) if key else Location(construct=construct)

    @cached_property
    def _lines(self) -> dict[str, int]:
        with suppress(yaml.YAMLError):  # Not all JSON is YAML: a key can be too long.
            # Nor does YAML take an emoji as JSON escapes it, in two surrogates.
            root = self._path and yaml.compose(re.sub(r"\\u[dD]", "", self._beside(self._path.name)), PARSER)
            sections = [section for key, section in root.value if key.value == "Resources"] if root else []
            return {key.value: key.start_mark.line + 1 for each in sections for key, _ in each.value}
        return {}

    @cached_property
    def _constructs(self) -> dict[str, tuple[str, list[str]]]:
        """By logical id: its path, and the calls that made it. A newer CDK keeps them in a file apart."""
        found = {}
        for stack in paths.table(self._beside("manifest.json"), "artifacts").values():
            if self._path and paths.text(stack, "properties.templateFile") == self._path.name:
                apart = {"metadata": self._beside(paths.text(stack, "additionalMetadataFile"))}
                for whole in (paths.table(stack, "metadata"), *paths.tables(apart, "metadata")):
                    for path, entries in whole.items():
                        by_type = {paths.text(each, "type"): each for each in paths.every(entries, "[]")}
                        own = by_type.get("aws:cdk:logicalId")
                        calls = paths.texts(by_type.get("aws:cdk:creationStack"), "data[]")
                        found[paths.text(own, "data") or ""] = path[1:], calls or paths.texts(own, "trace[]")
        return found

    def _beside(self, name: str | None) -> str:
        path = self._path and name and self._path.parent / name
        return files.as_text(files.read_bytes(path)) if path and path.is_file() else ""
