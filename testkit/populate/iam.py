from testkit import fleet
from testkit.policies import allow, document


def populate(shimmed):
    fleet.use_role(shimmed, fleet.role(shimmed, "pipeline", fleet.provider(shimmed, "ci.example.com")))
    iam = shimmed.client("iam")
    policy = iam.create_policy(PolicyName="pipeline", PolicyDocument=document(allow("s3:GetObject")))
    iam.attach_role_policy(RoleName="pipeline", PolicyArn=policy["Policy"]["Arn"])
    carried = {"Arn": fleet.profile(shimmed, "carried")}
    image = fleet.image(shimmed, "carried")
    fleet.group(
        shimmed, "carried", fleet.template(shimmed, "carried", ImageId=image, IamInstanceProfile=carried)
    )
