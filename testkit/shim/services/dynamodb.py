"""A table's move to another key, which moto accepts and ignores."""

from testkit.shim.service import Service, serves


class DynamoDb(Service):
    name = "dynamodb"

    def __init__(self, shim):
        super().__init__(shim)
        self._keys = {}

    @serves("UpdateTable")
    def _update(self, call):
        table = call.forward()["TableDescription"]
        if key := call.params.get("SSESpecification", {}).get("KMSMasterKeyId"):
            self._keys[table["TableArn"]] = key
        return {"TableDescription": self._with_key(table)}

    @serves("DescribeTable")
    def _describe(self, call):
        return {"Table": self._with_key(call.forward()["Table"])}

    @serves("DeleteTable")
    def _delete(self, call):
        reply = call.forward()
        self._keys.pop(reply["TableDescription"]["TableArn"], None)
        return reply

    def _with_key(self, table):
        if key := self._keys.get(table["TableArn"]):
            table["SSEDescription"] = {"Status": "ENABLED", "SSEType": "KMS", "KMSMasterKeyArn": key}
        return table
