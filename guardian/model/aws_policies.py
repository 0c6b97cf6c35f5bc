"""What AWS's own policies for functions and tasks allow.

Nearly every such role has one, and one unknown policy leaves every answer unknown. These need no read.
"""

from functools import cache

from guardian.model.policies import canonical

_LOGS = "logs:CreateLogGroup logs:CreateLogStream logs:PutLogEvents"
_TRACES = "xray:PutTraceSegments xray:PutTelemetryRecords xray:GetSampling*"
_ACTIONS = {
    "AWSLambdaBasicExecutionRole": _LOGS,
    "AWSLambdaVPCAccessExecutionRole": f"{_LOGS} ec2:*NetworkInterface* ec2:*PrivateIpAddresses",
    "AWSLambdaSQSQueueExecutionRole": f"{_LOGS} sqs:ReceiveMessage sqs:DeleteMessage sqs:GetQueueAttributes",
    "AWSLambdaKinesisExecutionRole": f"{_LOGS} kinesis:DescribeStream* kinesis:GetRecords "
    "kinesis:GetShardIterator kinesis:ListShards kinesis:ListStreams kinesis:SubscribeToShard",
    "AWSLambdaDynamoDBExecutionRole": f"{_LOGS} dynamodb:DescribeStream dynamodb:GetRecords "
    "dynamodb:GetShardIterator dynamodb:ListStreams",
    "AWSLambdaRole": "lambda:InvokeFunction",
    "AmazonECSTaskExecutionRolePolicy": "logs:CreateLogStream logs:PutLogEvents ecr:GetAuthorizationToken "
    "ecr:BatchCheckLayerAvailability ecr:GetDownloadUrlForLayer ecr:BatchGetImage",
    "AWSXRayDaemonWriteAccess": _TRACES,
    "AWSXrayWriteOnlyAccess": _TRACES,
    "CloudWatchLambdaInsightsExecutionRolePolicy": _LOGS,
}


@cache
def well_known(arn: str) -> str | None:
    actions = _ACTIONS.get(arn.rpartition("/")[2]) if ":iam::aws:policy/" in arn else None
    return actions and canonical(
        {"Statement": {"Effect": "Allow", "Action": actions.split(), "Resource": "*"}}
    )
