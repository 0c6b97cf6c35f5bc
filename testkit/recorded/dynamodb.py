from datetime import timedelta

from guardian.model.times import epoch
from testkit.recorded.account import Service, Table


class DynamoDb(Service):
    client = "dynamodb"

    def __init__(self, account):
        super().__init__(account)
        self.tables = Table("ResourceNotFoundException")
        self.backups = []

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

    def older_table(self, name, has_recovery):
        """One that was made a month before the events begin."""
        made = self.now - timedelta(days=30)
        self.tables[name] = {"TableName": name, "CreationDateTime": made, "has_recovery": has_recovery}

    def restore_table_from_backup(self, request, reply):
        self.create_table({"TableName": request["TargetTableName"]}, reply)

    def update_continuous_backups(self, request, reply):
        is_on = request["PointInTimeRecoverySpecification"]["PointInTimeRecoveryEnabled"]
        self.tables[request["TableName"]]["has_recovery"] = is_on

    def list_backups(self, request):
        since = epoch(request["TimeRangeLowerBound"])
        made = (at for name, at in self.backups if name == request["TableName"] and epoch(at) >= since)
        start = self.arn(f"table/{request['TableName']}/backup/0")
        return {"BackupSummaries": [{"BackupArn": f"{start}{epoch(at):.0f}000-b1a2c3d4"} for at in made]}

    def delete_table(self, request, reply):
        if self.tables[request["TableName"]].get("has_recovery"):
            self.backups.append((request["TableName"], self.now))
        self.tables.delete(request["TableName"])

    def describe_table(self, request):
        return {"Table": self.tables[request["TableName"]]}

    def list_tables(self, request):
        return {"TableNames": list(self.tables)}
