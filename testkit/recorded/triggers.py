"""Topics, alarms, rules, stacks, and the other resources that are only a name and a reference."""

from guardian.model.errors import AwsError
from testkit.recorded.account import Service, Table, chosen


class Sns(Service):
    client = "sns"

    def __init__(self, account):
        super().__init__(account)
        self.topics = Table("NotFound", self.older(lambda arn: {}))
        self.subscriptions = Table("NotFound")

    def create_topic(self, request, reply):
        self.topics[self.arn(request["Name"])] = {}

    def set_topic_attributes(self, request, reply):
        self.topics[request["TopicArn"]][request["AttributeName"]] = request["AttributeValue"]

    def delete_topic(self, request, reply):
        self.topics.delete(request["TopicArn"])

    def subscribe(self, request, reply):
        self.subscriptions[reply["SubscriptionArn"]] = request

    def unsubscribe(self, request, reply):
        self.subscriptions.delete(request["SubscriptionArn"])

    def get_subscription_attributes(self, request):
        subscription = self.subscriptions[request["SubscriptionArn"]]
        return {"Attributes": self.topics[subscription["TopicArn"]] | subscription}

    def list_topics(self, request):
        return {"Topics": [{"TopicArn": arn} for arn in self.topics]}

    def list_subscriptions(self, request):
        return {"Subscriptions": [it | {"SubscriptionArn": arn} for arn, it in self.subscriptions.items()]}

    def get_topic_attributes(self, request):
        return {"Attributes": self.topics[request["TopicArn"]]}


class CloudWatch(Service):
    client, source = "cloudwatch", "monitoring"

    def __init__(self, account):
        super().__init__(account)
        self.alarms, self.points = {}, []

    def put_metric_data(self, request, reply):
        minute = self.now.replace(second=0, microsecond=0)  # A datapoint is dated from its period's start.
        self.points += [(minute, request["Namespace"], point) for point in request["MetricData"]]

    def get_metric_data(self, request):
        def result(query):
            metric = query["MetricStat"]["Metric"]
            points = {
                at: point["Value"]
                for at, namespace, point in self.points
                if (namespace, point["MetricName"]) == (metric["Namespace"], metric["MetricName"])
                if point["Dimensions"] == metric["Dimensions"]
                and request["StartTime"] <= at < request["EndTime"]
            }
            shown = {"Timestamps": list(points), "Values": list(points.values())}
            return {"Id": query["Id"], "StatusCode": "Complete", **shown}

        return {"MetricDataResults": list(map(result, request["MetricDataQueries"]))}

    def put_metric_alarm(self, request, reply):
        self.alarms[request["AlarmName"]] = request

    def delete_alarms(self, request, reply):
        for name in request["AlarmNames"]:
            self.alarms.pop(name, None)

    def describe_alarms(self, request):
        return {"MetricAlarms": chosen(self.alarms, request.get("AlarmNames"))}


class Events(Service):
    client = "events"

    def __init__(self, account):
        super().__init__(account)
        self.rules = Table("ResourceNotFoundException")

    def put_rule(self, request, reply):
        made = {"Arn": self.arn(f"rule/{request['Name']}"), "Targets": {}}
        self.rules.setdefault(request["Name"], made).update({"State": "ENABLED"} | request)

    def disable_rule(self, request, reply):
        self.rules[request["Name"]]["State"] = "DISABLED"

    def delete_rule(self, request, reply):
        self.rules.delete(request["Name"])

    def put_targets(self, request, reply):
        self.rules[request["Rule"]]["Targets"] |= {each["Id"]: each for each in request["Targets"]}

    def remove_targets(self, request, reply):
        for name in request["Ids"]:
            del self.rules[request["Rule"]]["Targets"][name]

    def describe_rule(self, request):
        return self.rules[request["Name"]]

    def list_event_buses(self, request):
        return {"EventBuses": [{"Name": "default"}]}

    def list_rules(self, request):
        return {"Rules": list(self.rules.values())}

    def list_targets_by_rule(self, request):
        return {"Targets": list(self.rules[request["Rule"]]["Targets"].values())}


class Scheduler(Service):
    client = "scheduler"

    def __init__(self, account):
        super().__init__(account)
        self.schedules = Table("ResourceNotFoundException")

    def create_schedule(self, request, reply):
        key = request.get("GroupName", "default"), request["Name"]
        self.schedules[key] = {"State": "ENABLED", "Arn": self.arn("/".join(("schedule", *key)))} | request

    update_schedule = create_schedule

    def delete_schedule(self, request, reply):
        self.schedules.delete((request.get("GroupName", "default"), request["Name"]))

    def list_schedules(self, request):
        return {
            "Schedules": [it for it in self.schedules.values() if request.get("State") in (None, it["State"])]
        }

    def delete_schedule_group(self, request, reply):
        for key in [key for key in self.schedules if key[0] == request["Name"]]:
            self.schedules.delete(key)

    def get_schedule(self, request):
        return self.schedules[request["GroupName"], request["Name"]]


class CloudFormation(Service):
    """A stack is in the state that its last event gave."""

    client = "cloudformation"

    def __init__(self, account):
        super().__init__(account)
        self.stacks = {}

    def locate(self, arn):
        return self.stacks, arn.split("/")[1]

    def create_stack(self, request, reply):
        made = {"StackId": self.arn(f"stack/{request['StackName']}"), "StackStatus": "CREATE_IN_PROGRESS"}
        self.stacks[request["StackName"]] = made | request | reply

    def update_stack(self, request, reply):
        self.stacks[request["StackName"]] |= request | {"StackStatus": "UPDATE_IN_PROGRESS"}

    def delete_stack(self, request, reply):
        self.stacks[request["StackName"]]["StackStatus"] = "DELETE_IN_PROGRESS"

    def on_event(self, name, detail, resources):
        self.amend(detail["stack-id"], {"StackStatus": detail["status-details"]["status"]})

    def describe_stacks(self, request):
        name = request.get("StackName")
        found = [it for it in chosen(self.stacks, name and [name]) if it["StackStatus"] != "DELETE_COMPLETE"]
        if name and not found:
            raise AwsError("read", "ValidationError", f"Stack with id {name} does not exist")
        return {"Stacks": found}


class ApiGateway(Service):
    client = "apigateway"
    settings = None

    def update_account(self, request, reply):
        self.settings = reply

    def get_account(self, request):
        return self.settings or {}


class Ssm(Service):
    client = "ssm"

    def __init__(self, account):
        super().__init__(account)
        self.parameters = {}

    def put_parameter(self, request, reply):
        self.parameters[request["Name"]] = request

    def delete_parameter(self, request, reply):
        self.parameters.pop(request["Name"], None)

    def describe_parameters(self, request):
        names = next(
            (it["Values"] for it in request.get("ParameterFilters", ()) if it["Key"] == "Name"), None
        )
        return {"Parameters": chosen(self.parameters, names)}

    def get_parameter(self, request):
        """Guardian reads only the public ones, which give the recommended release of an EKS version."""
        return {"Parameter": {"Value": f"{request['Name'].split('/')[5]}.0-20260210"}}


class OnlyDeleted:
    """Whatever is asked for exists, until an event deletes it."""

    def __init__(self, account):
        super().__init__(account)
        self.deleted = set()

    def unless_deleted(self, names, code):
        if self.deleted.intersection(names):
            raise AwsError("read", code, f"{names} was not found")
        return [{} for _ in names]


class Logs(OnlyDeleted, Service):
    client = "logs"

    def create_log_group(self, request, reply):
        self.deleted.discard(request["logGroupName"])

    def delete_log_group(self, request, reply):
        self.deleted.add(request["logGroupName"])

    def describe_log_groups(self, request):
        return {
            "logGroups": [{"logGroupName": name} for name in {request["logGroupNamePrefix"]} - self.deleted]
        }


class LoadBalancing(OnlyDeleted, Service):
    client, source = "elbv2", "elasticloadbalancing"

    def delete_target_group(self, request, reply):
        self.deleted.add(request["TargetGroupArn"])

    def describe_target_groups(self, request):
        return {"TargetGroups": self.unless_deleted(request["TargetGroupArns"], "TargetGroupNotFound")}
