from testkit.recorded.account import Service, Table


class Rds(Service):
    """An upgrade is pending until an event says how it ended."""

    client = "rds"

    def __init__(self, account):
        super().__init__(account)
        self.instances = Table("DBInstanceNotFound")

    def locate(self, arn):
        return self.instances, arn.rpartition(":")[2].lower()

    def _instance(self, name):
        return self.instances[self.locate(name)[1]]

    def create_db_instance(self, request, reply):
        self.instances[request["DBInstanceIdentifier"]] = (
            {"EngineVersion": "16.4"}
            | request
            | {
                "DBInstanceArn": self.arn(f"db:{request['DBInstanceIdentifier']}"),
                "DBInstanceStatus": "available",
                "Events": [],
            }
        )

    restore_db_instance_from_db_snapshot = create_db_instance

    def delete_db_instance(self, request, reply):
        self.instances.delete(request["DBInstanceIdentifier"])

    def modify_db_instance(self, request, reply):
        self._instance(request["DBInstanceIdentifier"])["PendingModifiedValues"] = request

    def on_event(self, name, detail, resources):
        instance = self._instance(detail["SourceArn"])
        instance["Events"].append({"Message": detail["Message"], "Date": self.now})
        pending = instance.pop("PendingModifiedValues", {})
        if "upgrade finished" in detail["Message"]:
            instance["EngineVersion"] = pending["EngineVersion"]

    def describe_db_instances(self, request):
        name = request.get("DBInstanceIdentifier")
        return {"DBInstances": [self._instance(name)] if name else list(self.instances.values())}

    def describe_db_clusters(self, request):
        return {}

    def describe_events(self, request):
        return self._instance(request["SourceIdentifier"])
