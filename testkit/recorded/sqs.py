from testkit.emulator import ACCOUNT, REGION
from testkit.recorded.account import Service, Table, last_name


def queue_url(name):
    return f"https://sqs.{REGION}.amazonaws.com/{ACCOUNT}/{name}"


class Sqs(Service):
    client = "sqs"

    def __init__(self, account):
        super().__init__(account)
        self.queues = Table("QueueDoesNotExist", self.older(lambda name: {}))

    def create_queue(self, request, reply):
        self.queues.setdefault(request["QueueName"], request.get("Attributes", {}))

    def set_queue_attributes(self, request, reply):
        self.queues[last_name(request["QueueUrl"])].update(request["Attributes"])

    def delete_queue(self, request, reply):
        self.queues.delete(last_name(request["QueueUrl"]))
        self.account.services["lambda"].lose(self.arn(last_name(request["QueueUrl"])))

    def get_queue_url(self, request):
        self.queues[request["QueueName"]]
        return {"QueueUrl": queue_url(request["QueueName"])}

    def list_queues(self, request):
        return {"QueueUrls": list(map(queue_url, self.queues))}

    def get_queue_attributes(self, request):
        attributes = self.queues[last_name(request["QueueUrl"])]
        return {"Attributes": {name: value for name, value in attributes.items() if value}}
