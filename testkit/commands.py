"""Holds the commands in a fix to botocore's models, as the AWS CLI would."""

import json
import re
import shlex
from functools import cache

from botocore import xform_name
from botocore.validate import validate_parameters

from testkit.emulator import session
from testkit.shim.wire import service_model

_PLACEHOLDER = re.compile(r"[A-Z][A-Z_]+")
_LONG_ENOUGH = "x" * 64
_RENAMED = {("eks", "version"): "kubernetes-version", ("sns", "endpoint"): "notification-endpoint"}
"""The CLI renames the parameters that clash with its own options."""


def commands_in(fix):
    lines = (line.strip() for line in fix.splitlines() if line.startswith("  "))
    return [command for line in lines for command in re.split(" && (?=aws )", line)]


def check_fix(fix):
    for line in commands_in(fix):
        words = shlex.split(line)
        assert shlex.join(words) == line, f"a shell would change it: {line}"
        if words[0] == "aws":
            as_call(line)


def as_call(line):
    """The service, operation and parameters that the CLI would send. Raises if it would send none."""
    _, service, name, *words = shlex.split(line)
    assert service != "s3", "the CLI has S3's calls under s3api"
    service = "s3" if service == "s3api" else service
    if name == "wait":
        waiters = session().get_waiter_model(service)
        waiter = {xform_name(each, "-"): each for each in waiters.waiter_names}[words.pop(0)]
        operation = waiters.get_waiter(waiter).operation
    else:
        operation = _operations(service)[name]
    shape = service_model(service).operation_model(operation).input_shape
    members = {xform_name(member, "-"): member for member in shape.members}
    members = {_RENAMED.get((service, flag), flag): member for flag, member in members.items()}
    params = {}
    for flag, values in _options(words):
        assert not any(each.startswith(("file://", "fileb://")) for each in values), f"loads a file: {line}"
        if flag == "cli-input-json":
            params |= json.loads(values[0])
        elif flag != "region":
            member = members[flag if flag in members or values else flag.removeprefix("no-")]
            params[member] = _value(shape.members[member], values) if values else flag in members
    validate_parameters(_without_placeholders(params), shape)
    return service, operation, params


@cache
def _operations(service):
    return {xform_name(name, "-"): name for name in service_model(service).operation_names}


def _options(words):
    options = []
    for word in words:
        if word.startswith("-"):
            flag, *value = word.removeprefix("--").split("=", 1)
            options.append((flag, value))
        else:
            options[-1][1].append(word)
    return options


def _value(shape, words):
    word = words[0]
    if shape.type_name in ("structure", "map", "list") and word.startswith(("{", "[")):
        return json.loads(word)
    if shape.type_name == "list":
        return [_value(shape.member, [each]) for each in words]
    assert len(words) == 1, words
    if shape.type_name in ("structure", "map"):
        assert "@=" not in word, f"loads a file: {word}"
        pairs = dict(pair.split("=", 1) for pair in word.split(","))
        if shape.type_name == "map":
            assert all(key in (shape.key.enum or pairs) for key in pairs), word
            return pairs
        return {key: _value(shape.members[key], [item]) for key, item in pairs.items()}
    if shape.type_name in ("integer", "long"):
        return 1 if _PLACEHOLDER.fullmatch(word) else int(word)
    assert word in (getattr(shape, "enum", None) or [word]), f"{word} is not one of {shape.enum}"
    return word


def _without_placeholders(value):
    """A word such as ROLE_ARN stands for a value of the right length."""
    if isinstance(value, dict):
        return {key: _without_placeholders(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_without_placeholders, value))
    return _LONG_ENOUGH if isinstance(value, str) and _PLACEHOLDER.fullmatch(value) else value
