"""Saves work that moto and botocore repeat for every request or client. No answer changes.

Only tests use them, since a benchmark must pay what users pay. They reach into both libraries, so a new
pin of either may need them mended.
"""

from functools import cache


def in_botocore():
    from botocore import client, endpoint_provider, hooks

    # A command makes a session and twenty clients, and a test run has hundreds of commands.
    aliaser = hooks.EventAliaser
    aliaser._alias_event_name = _once_for(lambda _, name: name, aliaser._alias_event_name)
    emitter = hooks.BaseEventHooks
    emitter._verify_accept_kwargs = _once_for(
        lambda _, handler: getattr(handler, "__code__", handler), emitter._verify_accept_kwargs
    )
    creator = client.ClientCreator
    methods = _once_for(lambda _, model: model.service_name, creator._create_methods)
    creator._create_methods = lambda self, model: dict(methods(self, model))
    rules = endpoint_provider.RuleSet
    endpoint_provider.RuleSet = _once_for(lambda **data: id(data["rules"]), rules)


def in_moto():
    from moto.core import responses, serialize
    from moto.dynamodb.models.table import Table

    responses.method_names_from_class = cache(responses.method_names_from_class)

    route = responses.BaseResponse._get_action

    def get_action(self):
        """A handler serves one request, and routes it four times."""
        if "_routed" not in vars(self):
            self._routed = route(self)
        return self._routed

    responses.BaseResponse._get_action = get_action

    write_structure = serialize.BaseJSONSerializer._serialize_type_structure

    def serialize_structure(self, serialized, value, shape, key):
        """A DynamoDB string or number is already as the wire has it. moto would try 40 other spellings."""
        if shape.name == "AttributeValue" and type(value) is dict and value.keys() <= {"S", "N"}:
            serialized[key] = {kind: str(text) for kind, text in value.items()}
        else:
            write_structure(self, serialized, value, shape, key)

    serialize.BaseJSONSerializer._serialize_type_structure = serialize_structure

    def all_items(self):
        """moto sorts the table for each query, and converts both keys at each comparison."""
        groups = self.items.values()
        items = [item for group in groups for item in group.values()] if self.range_key_attr else groups
        return sorted(
            items, key=lambda item: [key.cast_value for key in (item.hash_key, item.range_key) if key]
        )

    Table.all_items = all_items


def _once_for(key_of, function):
    """The named arguments are kept with the result, so that an `id` in a key stays theirs."""
    results = {}

    def remembered(*arguments, **named):
        key = key_of(*arguments, **named)
        if key not in results:
            results[key] = function(*arguments, **named), named
        return results[key][0]

    return remembered
