"""Which objects in AWS a resource stands for, so that two addresses can be seen to claim one.

A name counts only where something shows that AWS keeps it unique: the ARN or the id of one that exists is
made of it, or AWS publishes it as the type's identifier. So two REST APIs, keys or certificates never meet.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cache

from guardian.check.change import Action, ChangedResource, Unknown, Values
from guardian.check.departures import is_of_aws, naming
from guardian.check.predictions import Predicted, Snapshot
from guardian.model.kinds import Catalog
from guardian.model.placeholders import is_placeholder
from guardian.services import paths, stores
from guardian.specification import ResourceType, resource_types

Object = tuple[object, ...]

_UNIQUE = {
    "aws_api_gateway_resource": "parent_id path_part",
    "aws_apigatewayv2_route": "api_id route_key",
    "aws_iam_group_policy_attachment": "group policy_arn",
    "aws_iam_role_policy": "role name",
    "aws_iam_role_policy_attachment": "role policy_arn",
    "aws_iam_user_policy_attachment": "user policy_arn",
    "aws_lambda_event_source_mapping": "event_source_arn function_name topics queues",
    "aws_lambda_permission": "statement_id function_name qualifier",
    "aws_launch_template": "name",
    "aws_lb": "name",
    "aws_lb_listener": "load_balancer_arn port",
    "aws_lb_listener_rule": "listener_arn priority",
    "aws_lb_target_group": "name",
    "aws_lb_target_group_attachment": "target_group_arn target_id port",
    "aws_route": "route_table_id destination_cidr_block destination_ipv6_cidr_block "
    "destination_prefix_list_id",
    "aws_route_table_association": "subnet_id gateway_id",
    "aws_security_group": "name vpc_id",
    "aws_sns_topic_policy": "arn",
    "aws_sns_topic_subscription": "topic_arn protocol endpoint",
    "aws_subnet": "vpc_id cidr_block ipv6_cidr_block",
    "aws_wafv2_web_acl": "name scope",
    "AWS::ApiGateway::Resource": "ParentId PathPart",
    "AWS::ApiGatewayV2::Route": "ApiId RouteKey",
    "AWS::EC2::LaunchTemplate": "LaunchTemplateName",
    "AWS::EC2::Route": "RouteTableId DestinationCidrBlock DestinationIpv6CidrBlock DestinationPrefixListId",
    "AWS::EC2::SecurityGroup": "GroupName VpcId",
    "AWS::ElasticLoadBalancingV2::Listener": "LoadBalancerArn Port",
    "AWS::ElasticLoadBalancingV2::LoadBalancer": "Name",
    "AWS::ElasticLoadBalancingV2::TargetGroup": "Name",
    "AWS::Events::Rule": "Name EventBusName",
    "AWS::Lambda::EventSourceMapping": "EventSourceArn FunctionName Topics Queues",
    "AWS::Scheduler::Schedule": "Name GroupName",
}
"""The arguments that AWS keeps unique, for the common types whose id does not show them."""
_NEVER = re.compile(
    r"(task|job)_?definition$|version$|^aws_default_|_exclusive$|^aws_s3_bucket_acl$|^Custom::"
    r"|^aws_iam_(policy_attachment|group_membership)$|::RolePolicy$",
    re.IGNORECASE,
)
"""Revisions, names that are only labels, and types whose delete leaves the object."""
_GLOBAL = re.compile(r"aws_(iam|cloudfront)_|aws_route53_(?!resolver)|aws_s3_bucket$")
_SCOPES = ("base_path", "bucket", "event_bus_name", "qualifier", "scalable_dimension", "set_identifier")
"""They tell two apart, but an id can leave them out, as a target's does the default bus."""
_PARENT = re.compile(r"(_id|_name|_arn|[a-z]Id|[a-z]Name|Arn)$")
_SOURCES = (
    *("cidr_blocks", "ipv6_cidr_blocks", "prefix_list_ids", "security_groups", "source_security_group_id"),
    *("cidr_ipv4", "cidr_ipv6", "prefix_list_id", "referenced_security_group_id"),
)
_RULE = re.compile(r"aws_security_group_rule|aws_vpc_security_group_(ingress|egress)_rule")
_PROTOCOLS = {"all": "-1", "6": "tcp", "17": "udp", "1": "icmp"}


class Objects:
    def __init__(self, resources: Sequence[Predicted], catalog: Catalog) -> None:
        self._catalog = catalog
        arguments: dict[str, set[str]] = {}
        for new in (each.resource for each in resources if each.resource.is_made):
            given = (name for name, value in (new.after or {}).items() if not _is_computed(new, name, value))
            arguments.setdefault(type_of(new), set()).update(given)
        self._shown: dict[str, set[tuple[str, ...]]] = {}
        changed = {type_of(each.resource) for each in resources if each.resource.action is not Action.KEEP}
        for each in resources:
            type, is_named = type_of(each.resource), each.declared and not each.declared.is_attachment
            if type in changed and type.startswith("aws") and not is_named:
                self._shown.setdefault(type, set()).add(_made_of(each.before, arguments.get(type)))

    def of(self, each: Predicted, end: Snapshot, same: Mapping[str, str]) -> Iterator[Object]:
        """`same` has what each placeholder will prove to be."""
        resource, type = each.resource, type_of(each.resource)
        if not (end.values and is_of_aws(each)) or _NEVER.search(type) or resource.is_place_guessed:
            return
        values = end.values
        if same:
            values = {name: same.get(it, it) if isinstance(it, str) else it for name, it in values.items()}
        if rule := _RULE.fullmatch(type):
            yield from _rules(values.get("security_group_id"), rule[1] or values.get("type"), values)
        if end is each.after and _is_name_open(resource):
            return
        place = (type, resource.near.account, "" if _GLOBAL.match(type) else resource.near.region)
        if end.arn and not is_placeholder(end.arn):
            yield type, self._catalog.key(end.arn)
        store = stores.of_type(type)
        # A table and a global table are two types with one set of names.
        own = paths.text(values, store.named_by) if store and store.named_by else None
        if store and own and not is_placeholder(own):
            yield (store.named(own, resource.near),)
        known = _UNIQUE[type].split() if type in _UNIQUE else _published(type)
        for names in [known] if known else self._shown.get(type, ()):
            parts = tuple(str(values.get(name) or "").rstrip(".") for name in names)
            if any(parts) and not _is_generated(type, values) and not any(map(is_placeholder, parts)):
                yield *place, *zip(names, parts, strict=True)


def inline_rules(each: Predicted, end: Snapshot) -> Iterator[Object]:
    """A security group's lists only echo its separate rules, unless the code sets them or they change."""
    resource, after = each.resource, each.resource.after or {}
    for side in ("ingress", "egress") if resource.type == "aws_security_group" else ():
        is_set = side in resource.expressions or after.get(side) != each.before.values.get(side)
        if is_set and isinstance(after.get(side), list) and isinstance(rules := end.values.get(side), list):
            for rule in (rule for rule in rules if isinstance(rule, dict)):
                yield from _rules(end.id, side, rule)


def type_of(resource: ChangedResource) -> str:
    """Of the provider's two names for one type, the newer."""
    return (
        "aws_s3_object"
        if resource.type == "aws_s3_bucket_object"
        else resource.type.replace("aws_alb", "aws_lb")
    )


def _rules(group: object, side: object, values: Values) -> Iterator[Object]:
    """To AWS each source is a rule of its own, in whichever of Terraform's three ways it is written."""
    protocol = str(values.get("protocol") or values.get("ip_protocol")).lower()
    protocol = _PROTOCOLS.get(protocol, protocol)
    ports = None if protocol == "-1" else (values.get("from_port"), values.get("to_port"))
    given = [values.get("self") and group, *map(values.get, _SOURCES)]
    for source in (each for it in given for each in (it if isinstance(it, list) else [it])):
        if group and source and not is_placeholder(rule := f"{group} {side} {protocol} {ports} {source}"):
            yield (rule,)


def _made_of(old: Snapshot, arguments: set[str] | None) -> tuple[str, ...]:
    """The arguments that its ARN or its id is made of. None are, if AWS generated a part of it."""
    given = {
        name: (value.rpartition("/")[2] if value.startswith("arn:") and old.arn else value).strip("/.")
        for name, value in old.values.items()
        if isinstance(value, str)
        and name in (arguments or old.values)
        and name not in ("id", "arn", "region")
    }
    # An ARN has words of its own, as in `service/CLUSTER/NAME`. An id has a prefix at most: `ags-API-STAGE`.
    forms = [
        ((old.arn or "").split(":", 5)[-1], r"[^\d]*\0"),
        (old.values.get("id"), r"([a-z]{2,5}-)?[\W_]*"),
    ]
    for whole, form in forms:
        rest, found = str(whole), list[str]()
        for name in sorted(given, key=lambda name: (-len(given[name]), not name.endswith("name"), name)):
            if given[name] and (cut := _without(given[name], rest)):
                rest, found = cut, [*found, name]
        if found and re.fullmatch(form, rest):
            # A log stream's id is its name alone, which is unique only in its log group.
            is_bare = len(found) == 1 and whole == old.values.get("id")
            return tuple(sorted({*found, *_SCOPES, *filter(_PARENT.search, given if is_bare else ())}))
    return ()


def _without(word: str, text: str) -> str | None:
    """With a NUL in place of the last `word`, if that is there as a whole."""
    before, found, after = text.rpartition(word)
    return f"{before}\0{after}" if found and not (before[-1:].isalnum() or after[:1].isalnum()) else None


@cache
def _published(type: str) -> tuple[str, ...]:
    """The properties that identify a CloudFormation type, if a template can set them all."""
    facts = _facts(type)
    if facts.name and (facts.arn or "").endswith("Name}") and facts.name not in facts.identifier:
        return facts.name, *filter(_PARENT.search, facts.replaced_by)
    is_given = facts.name in facts.identifier or set(facts.identifier) <= set(facts.replaced_by)
    return facts.identifier if is_given else ()


def _is_generated(type: str, values: Values) -> bool:
    """A stack generates the name, or the part of an identifier, that its template leaves out."""
    name = _facts(type).name
    return not all(map(values.get, [name] if name else () if type in _UNIQUE else _published(type)))


def _facts(type: str) -> ResourceType:
    return (resource_types().get(type) if type.startswith("AWS::") else None) or ResourceType()


def _is_computed(resource: ChangedResource, name: str, value: object) -> bool:
    return isinstance(value, Unknown) and not value.address and name not in resource.expressions


def _is_name_open(resource: ChangedResource) -> bool:
    """A prediction takes `"${aws_vpc.main.id}-logs"` for the id alone, which is too rough for a name."""
    after = resource.after or {}
    unknown = (name for name in naming(resource.type, tuple(after)) if isinstance(after[name], Unknown))
    return any(not _is_computed(resource, name, after[name]) for name in unknown)
