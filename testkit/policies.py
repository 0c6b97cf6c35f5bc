"""Policy documents: by hand, and at random."""

import json

from hypothesis import strategies as st

ACTIONS = ["sqs:SendMessage", "sqs:ReceiveMessage", "s3:GetObject"]
RESOURCES = ["arn:aws:sqs:eu-west-1:111122223333:jobs", "arn:aws:s3:::files/a/b"]


def allow(action, resource="*", **more):
    return {"Effect": "Allow", "Action": action, "Resource": resource, **more}


def deny(action, resource="*", **more):
    return allow(action, resource, **more) | {"Effect": "Deny"}


def document(*statements):
    return json.dumps({"Version": "2012-10-17", "Statement": statements})


def policies():
    def element(name, values):
        some = st.lists(st.sampled_from(values), min_size=1, max_size=2)
        return st.tuples(st.sampled_from([name, name, f"Not{name}"]), some)

    statement = st.tuples(
        st.tuples(st.just("Effect"), st.sampled_from(["Allow", "Allow", "Deny"])),
        element("Action", [*ACTIONS, "*", "sqs:*", "sqs:Send*", "s3:Get?bject"]),
        element("Resource", [*RESOURCES, "*", "arn:aws:sqs:*:*:jobs*", "arn:aws:s3:::files/*"]),
    ).map(dict)
    return st.lists(
        st.lists(statement, min_size=1, max_size=3).map(lambda it: document(*it)), min_size=1, max_size=3
    )
