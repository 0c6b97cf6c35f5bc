"""Describes the public interface as it is today, in the lines that public.txt holds."""

import ast
import inspect
import pkgutil
import re
from pathlib import Path

import msgspec.inspect as schema
import typer

from guardian import services, settings
from guardian.cli import build, exits
from guardian.model import errors, facts
from guardian.model.findings import Finding, Pending
from guardian.store import (
    deliveries,
    dynamo_items,
    findings,
    history,
    holds,
    outbox,
    resources,
    silences,
    sweeps,
)

ROOT = Path(__file__).parent.parent.parent
FOR_CONTRIBUTORS = ("architecture.md", "adding-a-service.md")

STORED = {
    "alert": outbox.Alert,
    "alert-log": deliveries.Log,
    "destination": deliveries.DestinationState,
    "evaluation": resources.LastEvaluation,
    "fact": facts.Fact,
    "finding": findings.Record,
    "history": history.Entry,
    "hold": holds.Hold,
    "hold-pause": holds.Pause,
    "hold-survey": holds.Survey,
    "muted": deliveries.Muted,
    "silence": silences.Silence,
    "sweep": sweeps.SweepStatus,
    "thread": deliveries.Thread,
}


def command_line(command=None, path="guardian"):
    command = command or typer.main.get_command(build())
    yield path
    for parameter in command.params:
        if parameter.param_type_name == "argument":
            yield f"{path} {parameter.metavar or parameter.name.upper()}"
            continue
        for flag in (*parameter.opts, *parameter.secondary_opts):
            yield f"{path} {flag}"
            yield from (f"{path} {flag}={choice}" for choice in getattr(parameter.type, "choices", ()))
    for name, inner in getattr(command, "commands", {}).items():
        yield from command_line(inner, f"{path} {name}")


def exit_statuses():
    yield f"{errors.GuardianError.exit_status} bad usage or input"
    yield f"{errors.Unreadable.exit_status} AWS could not be read"
    yield f"{exits.BUG} an unexpected error"
    yield f"{exits.OUT_OF_MEMORY} out of memory"
    yield f"{exits.CANNOT_WRITE} a full disk"
    yield f"{exits.CLOSED_PIPE} a closed pipe"


def setting_keys():
    yield from (path[1:] for path in fields(schema.type_info(settings.Settings)))
    yield from (f"services.{service.name}" for service in services.enabled())


def finding_fields():
    for name, kind in (("finding", Finding), ("pending", Pending)):
        yield from fields(schema.type_info(kind), name)


def stored_fields():
    for name, kind in STORED.items():
        yield from fields(schema.type_info(kind), name, closed=Finding)
    for attribute in (dynamo_items.PARTITION_KEY, dynamo_items.SORT_KEY, dynamo_items.TTL_ATTRIBUTE):
        yield f"table.{attribute}"
    for index, keys in dynamo_items.INDEX_KEYS.items():
        yield f"table.index.{index}={','.join(keys)}"


def fields(kind, path="", closed=None):
    """Every field, tag and allowed value under a msgspec type, as it is encoded."""
    match kind:
        case schema.StructType() if kind.cls is not closed:
            if kind.tag:
                path += f"<{kind.tag_field}={kind.tag}>"
                yield path
            for field in kind.fields:
                yield f"{path}.{field.encode_name}"
                yield from fields(field.type, f"{path}.{field.encode_name}", closed)
        case schema.UnionType():
            for each in kind.types:
                yield from fields(each, path, closed)
        case schema.CollectionType():
            yield from fields(kind.item_type, f"{path}[]", closed)
        case schema.DictType():
            yield from fields(kind.value_type, f"{path}.*", closed)
        case schema.Metadata():
            yield from fields(kind.type, path, closed)
        case schema.LiteralType():
            yield from (f"{path}={value}" for value in kind.values)
        case schema.EnumType():
            yield from (f"{path}={member.value}" for member in kind.cls)


def json_keys(value, path=""):
    """The keys of a command's output. Findings are listed once, by `finding_fields`."""
    if isinstance(value, list):
        for each in value:
            yield from json_keys(each, f"{path}[]")
    elif isinstance(value, dict):
        for key, inner in value.items():
            yield f"{path}.{key}"
            if key not in ("findings", "pending", "tags"):
                yield from json_keys(inner, f"{path}.{key}")


def row_keys(rows):
    """The constant start of each key, such as `resource# fact#`."""

    def start(text):
        return found[0] if (found := re.match(r"[a-z]+(#|$)", text)) else "*"

    for row in rows:
        yield f"{start(row.key.partition)} {start(row.key.sort)}"
        for index, key in row.indexed.items():
            if index == "list":
                yield f"{start(row.key.partition)} {start(row.key.sort)} listed under {start(key.partition)}"


def documented_names():
    """What the users' pages import. The contributors' pages promise nothing."""
    for page in (ROOT / "README.md", *ROOT.glob("docs/*.md")):
        if page.name not in FOR_CONTRIBUTORS:
            yield from shown_in(page.read_text())


def shown_in(page):
    """What a page's Python imports from Guardian, and the keywords that it gives those."""
    blocks = re.findall(r"^```python\n(.*?)^```", page, re.M | re.S)
    nodes = [node for block in blocks for node in ast.walk(ast.parse(block))]
    imported = {
        each.name: f"{node.module}.{each.name}"
        for node in nodes
        if isinstance(node, ast.ImportFrom) and node.module.startswith("guardian")
        for each in node.names
    }
    yield from imported.values()
    for call in (node for node in nodes if isinstance(node, ast.Call)):
        if name := imported.get(getattr(call.func, "id", None)):
            yield from (f"{name}({each.arg}=)" for each in call.keywords if each.arg)


def resolve(name):
    # The folder infra/ is guardian.infra only once it is installed.
    return pkgutil.resolve_name(re.sub(r"^guardian\.infra\b", "infra", name))


def still_works(line):
    """Whether `module.name` can be imported, and `module.name(keyword=)` takes that keyword."""
    name, _, keyword = line.removesuffix("=)").partition("(")
    try:
        value = resolve(name)
    except (ImportError, AttributeError):
        return False
    return not keyword or keyword in _keywords(value)


def _keywords(value):
    # The CDK's metaclass hides a construct's signature.
    parameters = inspect.signature(value.__init__ if hasattr(value, "__jsii_type__") else value).parameters
    named = (inspect.Parameter.POSITIONAL_OR_KEYWORD, inspect.Parameter.KEYWORD_ONLY)
    return [name for name, each in parameters.items() if each.kind in named and name != "self"]
