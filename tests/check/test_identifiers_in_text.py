import pytest

from guardian.model.mentions import Identifiers, name_in_variables, spellings

QUEUE = "arn:aws:sqs:eu-west-1:111122223333:jobs"
FUNCTION = "arn:aws:lambda:eu-west-1:111122223333:function:orders"
BUCKET = "arn:aws:s3:::logs"
PARAMETER = "arn:aws:ssm:eu-west-1:111122223333:parameter/app/db"
SECRET = "arn:aws:secretsmanager:eu-west-1:111122223333:secret:app/db-Ab12Cd"
TABLE = "arn:aws:dynamodb:eu-west-1:111122223333:table/orders"


@pytest.mark.parametrize(
    ("arn", "text", "is_found"),
    [
        (QUEUE, f'{{"queues": "{QUEUE},other"}}', True),
        (QUEUE, "https://sqs.eu-west-1.amazonaws.com/111122223333/jobs", True),
        (QUEUE, "arn:aws:apigateway:eu-west-1:sqs:path/111122223333/jobs", True),
        (QUEUE, "https://sqs.eu-west-2.amazonaws.com/111122223333/jobs", False),
        (QUEUE, f"{QUEUE}-v2", False),
        (QUEUE, f"{QUEUE}.fifo", False),
        (QUEUE, "jobs", False),
        (FUNCTION, f"{FUNCTION}:live", True),
        (FUNCTION, f"arn:aws:apigateway:eu-west-1:lambda:path/functions/{FUNCTION}/invocations", True),
        (BUCKET, "s3://logs/2026/", True),
        (BUCKET, "https://logs.s3.eu-west-1.amazonaws.com/a", True),
        (BUCKET, "https://eu.logs.s3.amazonaws.com/a", False),
        (BUCKET, "https://s3.amazonaws.com/logs/a", True),
        (BUCKET, "https://s3.eu-west-1.amazonaws.com/logs/a", True),
        (BUCKET, "https://site.s3.amazonaws.com/logs/a", False),
        (BUCKET, "https://a1.execute-api.eu-west-1.amazonaws.com/logs", False),
        (BUCKET, "s3://logs.example.com", False),
        (BUCKET, "logs.s3.enabled", False),
        (PARAMETER, f"{PARAMETER}:3", True),
        (PARAMETER, f"{PARAMETER}/host", False),
        (SECRET, f"{SECRET}:password::", True),
        (SECRET, SECRET.removesuffix("-Ab12Cd"), True),
        (TABLE, f"{TABLE}/index/by-day", True),
    ],
)
def test_an_identifier_is_found_only_whole(arn, text, is_found):
    assert any(Identifiers(spellings(arn)).found_in(text)) is is_found


def test_a_generated_id_is_found_in_a_host_name():
    sought = Identifiers(["a1b2c3d4e5", "sg-0123abcd"])
    assert list(sought.found_in("https://a1b2c3d4e5.execute-api.amazonaws.com sg-0123abcd9")) == [
        "a1b2c3d4e5"
    ]


@pytest.mark.parametrize(
    ("arn", "name"),
    [
        (QUEUE, "jobs"),
        (BUCKET, "logs"),
        (PARAMETER, "/app/db"),
        (PARAMETER.removesuffix("/db"), "app"),
        (SECRET, "app/db"),
        (f"{FUNCTION}:live", None),
        ("arn:aws:iam::111122223333:role/orders", None),
    ],
)
def test_only_some_types_go_by_a_bare_name(arn, name):
    assert name_in_variables(arn) == name
