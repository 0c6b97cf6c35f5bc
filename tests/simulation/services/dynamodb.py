"""Tables and their streams."""

from tests.simulation.account import Harm, arn, stamp

_TABLES = arn("dynamodb", "table/")


class Table:
    def __init__(self, account, name, key=None):
        self.account, self.name, self.arn = account, name, _TABLES + name
        self.readers = []
        account.put(self.arn, live=True, needs=(key,) if key else (), stream=self._new_stream())
        schema = {"KeySchema": [{"AttributeName": "id", "KeyType": "HASH"}]}
        self._called(
            "CreateTable", schema | {"StreamSpecification": {"StreamEnabled": True}, **self._encryption(key)}
        )

    @property
    def stream(self):
        return self.account.get(self.arn).stream

    def _new_stream(self):
        label = stamp(self.account.clock()).replace(tzinfo=None).isoformat(timespec="milliseconds")
        return f"{self.arn}/stream/{label}"

    @staticmethod
    def _encryption(key):
        return {"SSESpecification": {"Enabled": True, "KMSMasterKeyId": key}} if key else {}

    def _called(self, name, request):
        reply = {"TableDescription": {"LatestStreamArn": self.stream}}
        self.account.called("dynamodb", name, {"TableName": self.name, **request}, reply)

    def _strand_readers(self):
        for mapping in filter(self.account.get, self.readers):
            self.account.change(mapping, faults=(Harm("left-behind", mapping, is_critical=True),))

    def encrypt_with(self, key):
        self.account.change(self.arn, needs=(key,))
        self._called("UpdateTable", self._encryption(key))

    def switch_stream(self, *, on):
        self.account.change(self.arn, stream=self._new_stream() if on else self.stream)
        self._strand_readers()
        self._called("UpdateTable", {"StreamSpecification": {"StreamEnabled": on}})

    def delete(self):
        self.account.called(
            "dynamodb", "DeleteTable", {"TableName": self.name}, {"TableDescription": {"ItemCount": 0}}
        )
        self.account.drop(self.arn)
        self._strand_readers()


STORIES = ()
