"""The store in a DynamoDB table."""

import random
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

from guardian.aws.failures import reply_of, reported_as
from guardian.model.errors import AwsError
from guardian.store.dynamo_items import (
    INDEX_KEYS,
    PARTITION_KEY,
    SORT_KEY,
    TOKEN,
    Item,
    in_true_order,
    item_of,
    key_item,
    row_of,
    stored,
    stored_range,
)
from guardian.store.table import (
    COMMIT_LIMIT,
    FORMAT_VERSION,
    Index,
    Key,
    Row,
    StoreError,
    new_token,
    require_known_format,
    sort_range,
)

FORMAT_KEY = Key("guardian", "format")
_WRITER = "writer"
_BATCH = 25
_LARGEST_PAGE = 1000
_ATTEMPTS = 8
_PASSING_REASONS = {"None", "TransactionConflict", "ThrottlingError", "ProvisionedThroughputExceeded"}


class DynamoStore:
    """`client` is the SDK's low-level one. Every failure is an `AwsError`."""

    def __init__(self, client: Any, table_name: str, sleep: Callable[[float], object] = time.sleep) -> None:
        self._client = client
        self._table = table_name
        self._sleep = sleep

    def get(self, key: Key) -> Row | None:
        with reported_as("dynamodb:GetItem"):
            reply = self._client.get_item(TableName=self._table, Key=key_item(key), ConsistentRead=True)
        return row_of(reply["Item"]) if "Item" in reply else None

    def query(
        self,
        partition: str,
        *,
        prefix: str = "",
        low: str = "",
        high: str | None = None,
        index: Index | None = None,
        descending: bool = False,
        page: int | None = None,
    ) -> Iterator[Row]:
        first, last = sort_range(prefix, low, high)
        if first > last:  # DynamoDB rejects an empty range.
            return iter(())
        pk, sk = INDEX_KEYS[index] if index else (PARTITION_KEY, SORT_KEY)
        values = zip((":pk", ":low", ":high"), (stored(partition), *stored_range(first, last)), strict=True)
        request: Item = {
            "KeyConditionExpression": f"{pk} = :pk AND {sk} BETWEEN :low AND :high",
            "ExpressionAttributeValues": {name: {"S": value} for name, value in values},
            "ScanIndexForward": not descending,
            **({"IndexName": index} if index else {"ConsistentRead": True}),
        }
        return in_true_order(self._pages(request, page or _LARGEST_PAGE), index, first, last, descending)

    def _pages(self, request: Item, size: int) -> Iterator[Row]:
        while True:
            with reported_as("dynamodb:Query"):
                reply = self._client.query(TableName=self._table, Limit=size, **request)
            yield from map(row_of, reply["Items"])
            if "LastEvaluatedKey" not in reply:
                return
            request["ExclusiveStartKey"] = reply["LastEvaluatedKey"]
            size = min(2 * size, _LARGEST_PAGE)

    def write(self, puts: Iterable[Row] = (), deletes: Iterable[Key] = ()) -> None:
        changes = _changes(puts, deletes)
        if len(changes) == 1:
            self._write_one(*changes.popitem(), {})
            return
        requests: list[Item] = [
            {"PutRequest": {"Item": item_of(row)}} if row else {"DeleteRequest": {"Key": key_item(key)}}
            for key, row in changes.items()
        ]
        for start in range(0, len(requests), _BATCH):
            self._write_batch(requests[start : start + _BATCH])

    def commit(
        self, puts: Sequence[Row] = (), deletes: Sequence[Key] = (), *, expect: Mapping[Key, str | None]
    ) -> bool:
        changes = _changes(puts, deletes)
        keys = list({**changes, **expect})
        if len(keys) > COMMIT_LIMIT:
            raise ValueError(f"a commit holds at most {COMMIT_LIMIT} rows")
        if len(keys) > 1:
            return self._transact([self._action(key, changes, expect) for key in keys])
        if changes:
            return self._write_one(*changes.popitem(), expect)
        return all((row.token if (row := self.get(key)) else None) == expect[key] for key in keys)

    def _write_one(self, key: Key, row: Row | None, expect: Mapping[Key, str | None]) -> bool:
        """A plain call costs half as much as a transaction, but the SDK's retry of it is not idempotent."""
        request = {"TableName": self._table, **_condition(key, expect)}
        try:
            if row:
                self._put(item_of(row), request)
            else:
                if expect:
                    request["ReturnValuesOnConditionCheckFailure"] = "ALL_OLD"
                self._send("DeleteItem", self._client.delete_item, Key=key_item(key), **request)
        except AwsError as error:
            if error.code != "ConditionalCheckFailedException":
                raise
            # If the SDK sent a delete again and the row is gone, its first attempt has worked.
            reply = reply_of(error)
            return not row and "Item" not in reply and bool(reply["ResponseMetadata"].get("RetryAttempts"))
        return True

    def _put(self, item: Item, request: Item) -> None:
        if "ConditionExpression" in request:
            # If the reply is lost, the SDK's retry meets its own write, which must not read as a rival's.
            item[_WRITER] = {"S": new_token()}
            request["ConditionExpression"] += f" OR {_WRITER} = :writer"
            request.setdefault("ExpressionAttributeValues", {})[":writer"] = item[_WRITER]
        self._send("PutItem", self._client.put_item, Item=item, **request)

    def _write_batch(self, requests: list[Item]) -> None:
        for _ in self._attempts():
            reply = self._send(
                "BatchWriteItem", self._client.batch_write_item, RequestItems={self._table: requests}
            )
            requests = reply.get("UnprocessedItems", {}).get(self._table, [])
            if not requests:
                return
        message = f"Table {self._table} still refused {len(requests)} rows after {_ATTEMPTS} attempts."
        raise AwsError("dynamodb:BatchWriteItem", "UnprocessedItems", message)

    def _action(self, key: Key, changes: Mapping[Key, Row | None], expect: Mapping[Key, str | None]) -> Item:
        request = {"TableName": self._table, **_condition(key, expect)}
        if row := changes.get(key):
            return {"Put": {"Item": item_of(row), **request}}
        return {"Delete" if key in changes else "ConditionCheck": {"Key": key_item(key), **request}}

    def _transact(self, actions: list[Item]) -> bool:
        try:
            # The SDK adds a request token, which makes its own retries safe.
            self._send("TransactWriteItems", self._client.transact_write_items, TransactItems=actions)
        except AwsError as error:
            if "ConditionalCheckFailed" in _reasons(error):
                return False
            raise
        return True

    def _send(self, operation: str, method: Callable[..., Item], **request: Any) -> Item:
        """Write, and try again while another writer's transaction has one of the rows."""
        for is_last in self._attempts():
            try:
                with reported_as(f"dynamodb:{operation}"):
                    reply = method(**request)
                break
            except AwsError as error:
                if is_last or not _is_contention(error):
                    raise
        return reply

    def _attempts(self) -> Iterator[bool]:
        """Pause between attempts, and say whether this one is the last."""
        for attempt in range(_ATTEMPTS):
            if attempt:
                self._sleep(random.uniform(0.01, 0.02) * 2**attempt)
            yield attempt == _ATTEMPTS - 1


def open_table(client: Any, name: str, *, writable: bool) -> DynamoStore:
    """Check the table's format. The first writer marks it."""
    store = DynamoStore(client, name)
    mark = store.get(FORMAT_KEY)
    if mark is None and writable:
        is_first = store.commit([Row(FORMAT_KEY, str(FORMAT_VERSION))], expect={FORMAT_KEY: None})
        mark = None if is_first else store.get(FORMAT_KEY)
    if mark is not None:
        if not mark.body.isdecimal():
            raise StoreError(f"Table {name} has a format mark that is not a number. Nothing was changed.")
        require_known_format(int(mark.body), f"Table {name}")
    return store


def _changes(puts: Iterable[Row], deletes: Iterable[Key]) -> dict[Key, Row | None]:
    """DynamoDB refuses a request that names a key twice. The last put wins, and a delete beats it."""
    return {**{row.key: row for row in puts}, **dict.fromkeys(deletes)}


def _condition(key: Key, expect: Mapping[Key, str | None]) -> Item:
    if key not in expect:
        return {}
    if expect[key] is None:
        return {"ConditionExpression": f"attribute_not_exists({PARTITION_KEY})"}
    return {
        "ConditionExpression": "#token = :token",
        "ExpressionAttributeNames": {"#token": TOKEN},
        "ExpressionAttributeValues": {":token": {"S": expect[key]}},
    }


def _reasons(error: AwsError) -> set[str]:
    return {reason.get("Code", "None") for reason in reply_of(error).get("CancellationReasons", ())}


def _is_contention(error: AwsError) -> bool:
    reasons = _reasons(error)
    return reasons <= _PASSING_REASONS if reasons else error.code == "TransactionConflictException"
