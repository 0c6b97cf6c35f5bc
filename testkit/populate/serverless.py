from testkit import fleet, serverless
from testkit.emulator import create_function


def populate(shimmed):
    function = create_function(shimmed, "front-door")["FunctionArn"]
    serverless.rest_api(shimmed, "checkout", function)
    serverless.http_api(shimmed, "checkout", function)
    serverless.bucket(shimmed, "receipts", function, fleet.key(shimmed).rpartition("/")[2])
    serverless.machine(shimmed, "checkout", fleet.role(shimmed, "steps"), function)
