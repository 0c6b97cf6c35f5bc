from testkit.recorded.account import Service, Table


class DynamoDb(Service):
    client = "dynamodb"

    def __init__(self, account):
        super().__init__(account)
        self.tables = Table("ResourceNotFoundException")

    def create_table(self, request, reply):
        self.tables[request["TableName"]] = {"CreationDateTime": self.now}
        self.update_table(request, reply)

    def update_table(self, request, reply):
        table = self.tables[request["TableName"]]
        table |= request | reply.get("TableDescription", {}) | {"TableStatus": "ACTIVE"}
        if "SSESpecification" in request:
            key = request["SSESpecification"].get("KMSMasterKeyId")
            table["SSEDescription"] = {"KMSMasterKeyArn": key} if key else None
        if not table.get("StreamSpecification", {}).get("StreamEnabled"):
            table.pop("StreamSpecification", None)

    def delete_table(self, request, reply):
        self.tables.delete(request["TableName"])

    def describe_table(self, request):
        return {"Table": self.tables[request["TableName"]]}

    def list_tables(self, request):
        return {"TableNames": list(self.tables)}
