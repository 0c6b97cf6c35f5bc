"""The steps of a deploy of roles, endpoints, functions and clusters, for a `CheckedLog`.

t = Timeline()
t.create_role("orders-v1")
t.create_function("orders", "orders-v1")
t.after(HOUR).delete_role("orders-v1")
"""

from collections import defaultdict
from datetime import UTC, datetime

from guardian.model.times import HOUR, MINUTE
from testkit.checked_log import CheckedLog

HIDDEN = "HIDDEN_DUE_TO_SECURITY_REASONS"
_ENVIRONMENTS = {None: {}, True: {"variables": HIDDEN}, False: {"variables": {}}}


def _given(**fields):
    return {name: value for name, value in fields.items() if value is not None}


class _Iam(CheckedLog):
    def role_arn(self, name):
        return self.arn("iam", f"role/{name}")

    def create_role(self, name, *policies, path="/"):
        role = {"RoleName": name, "Path": path, "Arn": self.arn("iam", f"role{path}{name}")}
        role["CreateDate"] = datetime.fromtimestamp(self.now + self._gap, UTC)
        role["RoleId"] = "AROA" + self.fresh_id("resource").replace("-", "")[:17].upper()
        self.call(
            "iam",
            "CreateRole",
            {
                "RoleName": name,
                "Path": path,
                "AssumeRolePolicyDocument": '{"Version":"2012-10-17","Statement":[]}',
            },
            {"Role": role},
        )
        for policy in policies:
            self.attach(name, policy)

    def delete_role(self, name):
        return self.call("iam", "DeleteRole", {"RoleName": name})

    def attach(self, role, policy):
        return self._managed("AttachRolePolicy", role, policy)

    def detach(self, role, policy):
        return self._managed("DetachRolePolicy", role, policy)

    def put_inline(self, role, policy):
        request = {"RoleName": role, "PolicyName": policy, "PolicyDocument": '{"Statement":[]}'}
        return self.call("iam", "PutRolePolicy", request)

    def delete_inline(self, role, policy):
        return self.call("iam", "DeleteRolePolicy", {"RoleName": role, "PolicyName": policy})

    def _managed(self, name, role, policy):
        return self.call("iam", name, {"RoleName": role, "PolicyArn": self.arn("iam", f"policy/{policy}")})


class _SageMaker(_Iam):
    def create_model(self, name, role="serving", *, data=None):
        container = {"Image": "serving:1", "ModelDataUrl": f"s3://models/{data or name}.tar.gz"}
        request = {"ModelName": name, "PrimaryContainer": container, "ExecutionRoleArn": self.role_arn(role)}
        return self.call("sagemaker", "CreateModel", request, {"ModelArn": self._named("model", name)})

    def create_config(self, name, *models, size="ml.m5.large", shadow=None):
        def variant(model):
            return {"VariantName": model, "ModelName": model, "InstanceType": size, "InitialInstanceCount": 2}

        request = {"EndpointConfigName": name, "ProductionVariants": [variant(model) for model in models]}
        request |= _given(ShadowProductionVariants=shadow and [variant(shadow)])
        response = {"EndpointConfigArn": self._named("endpoint-config", name)}
        return self.call("sagemaker", "CreateEndpointConfig", request, response)

    def create_endpoint(self, name, config):
        return self._point("CreateEndpoint", name, config)

    def update_endpoint(self, name, config):
        return self._point("UpdateEndpoint", name, config)

    def delete_model(self, name):
        return self.call("sagemaker", "DeleteModel", {"ModelName": name})

    def delete_config(self, name):
        return self.call("sagemaker", "DeleteEndpointConfig", {"EndpointConfigName": name})

    def delete_endpoint(self, name):
        return self.call("sagemaker", "DeleteEndpoint", {"EndpointName": name})

    def endpoint_is(self, name, status, config, **more):
        detail = {
            "EndpointName": name,
            "EndpointArn": self._named("endpoint", name),
            "EndpointConfigName": config,
            "EndpointStatus": status,
            "LastModifiedTime": (self.now + self._gap) * 1000,
        }
        self.state("sagemaker", "SageMaker Endpoint State Change", [detail["EndpointArn"]], **detail | more)

    def config_is_missing(self, config):
        """SageMaker rejects the next call for want of this config."""
        arn = self._named("endpoint-config", config)
        return self.refused("ValidationException", f'Could not find endpoint configuration "{arn}".')

    def _point(self, call, name, config):
        request = {"EndpointName": name, "EndpointConfigName": config}
        return self.call("sagemaker", call, request, {"EndpointArn": self._named("endpoint", name)})

    def _named(self, kind, name):
        return self.arn("sagemaker", f"{kind}/{name.lower()}")


class _Lambda(_Iam):
    def __init__(self, **where):
        super().__init__(**where)
        self._functions = defaultdict(dict)

    def create_function(self, name, role, *, environment=None, publish=None):
        """`publish` is the version that the call also makes.

        CloudTrail writes `environment: {}` whether or not there is one. True or False makes the record tell.
        """
        self._configured(name).clear()
        settings = {"Role": self.role_arn(role), "environment": _ENVIRONMENTS[environment]}
        return self._configure("CreateFunction", name, settings, publish, Code={}, Publish=bool(publish))

    def update_function(self, name, role=None, **settings):
        settings |= _given(Role=role and self.role_arn(role))
        return self._configure("UpdateFunctionConfiguration", name, settings, None)

    def update_code(self, name, *, publish=None):
        return self._configure("UpdateFunctionCode", name, {}, publish, Publish=bool(publish))

    def publish(self, name, version):
        return self._configure("PublishVersion", name, {}, version)

    def delete_function(self, name, version=None):
        request = _given(FunctionName=name, Qualifier=version and str(version))
        return self.call("lambda", "DeleteFunction", request)

    def create_alias(self, name, alias, version, weights=None):
        return self._route("CreateAlias", name, alias, version, weights)

    def update_alias(self, name, alias, version, weights=None):
        return self._route("UpdateAlias", name, alias, version, weights)

    def delete_alias(self, name, alias):
        return self.call("lambda", "DeleteAlias", {"FunctionName": name, "Name": alias})

    def put_concurrency(self, name, qualifier):
        request = {"FunctionName": name, "Qualifier": str(qualifier), "ProvisionedConcurrentExecutions": 5}
        response = {"RequestedProvisionedConcurrentExecutions": 5, "Status": "IN_PROGRESS"}
        return self.call("lambda", "PutProvisionedConcurrencyConfig", request, response)

    def delete_concurrency(self, name, qualifier):
        request = {"FunctionName": name, "Qualifier": str(qualifier)}
        return self.call("lambda", "DeleteProvisionedConcurrencyConfig", request)

    def _configure(self, call, name, settings, version, **flags):
        if not self._refusal:
            self._configured(name).update(settings)
        arn = self._function_arn(name)
        response = {
            "FunctionName": arn.rpartition(":")[2],
            "FunctionArn": f"{arn}:{version}" if version and "Create" not in call else arn,
            "Version": str(version or "$LATEST"),
            "State": "Active",
            **self._configured(name),
        }
        request = {"FunctionName": name, **settings, **flags}
        # What CloudTrail leaves of an environment fits no model, so it is written over the record.
        asked, kept = request.pop("environment", None), response.pop("environment", None)
        record = self.call("lambda", call, request, response)
        for side, environment in (("requestParameters", asked), ("responseElements", kept)):
            if record[side] and environment is not None:
                record[side]["environment"] = environment
        return record

    def _route(self, call, name, alias, version, weights):
        routing = None if weights is None else {"AdditionalVersionWeights": weights}
        fields = _given(Name=alias, FunctionVersion=str(version), RoutingConfig=routing)
        response = {"AliasArn": f"{self._function_arn(name)}:{alias}", **fields}
        return self.call("lambda", call, {"FunctionName": name, **fields}, response)

    def _configured(self, name):
        return self._functions[self._function_arn(name)]

    def _function_arn(self, name):
        return self.arn("lambda", "function:" + name.rpartition("function:")[2].partition(":")[0])


class _Eks(_Iam):
    """All of one cluster, `prod`."""

    cluster_key = "name"
    """What CloudTrail calls the `clusterName` of a node group's calls."""

    def create_cluster(self, version, role="eks-cluster"):
        request = {
            "name": "prod",
            "version": version,
            "roleArn": self.role_arn(role),
            "resourcesVpcConfig": {},
        }
        cluster = {**request, "arn": self.arn("eks", "cluster/prod"), "status": "CREATING"}
        return self.call("eks", "CreateCluster", request, {"cluster": cluster})

    def create_nodes(self, name, version, release, *, role="eks-nodes", ami="AL2023_x86_64_STANDARD"):
        fields = {"nodegroupName": name, "nodeRole": self.role_arn(role), "amiType": ami}
        group = {**fields, "clusterName": "prod", "version": version, "releaseVersion": release}
        group |= {"nodegroupArn": self.arn("eks", f"nodegroup/prod/{name}/{self.fresh_id('resource')}")}
        return self._on_nodes(
            "CreateNodegroup", fields | {"subnets": []}, {"nodegroup": group | {"status": "CREATING"}}
        )

    def upgrade_cluster(self, version):
        request = {"name": "prod", "version": version}
        return self.call("eks", "UpdateClusterVersion", request, self._update(Version=version))

    def upgrade_nodes(self, name, version=None, release=None, *, corrected_to=None):
        request = _given(nodegroupName=name, version=version, releaseVersion=release)
        response = self._update(Version=version, ReleaseVersion=corrected_to or release)
        return self._on_nodes("UpdateNodegroupVersion", request, response)

    def release_is_invalid(self, release):
        """EKS rejects the next call for this release."""
        message = f"Requested Nodegroup release version {release} is invalid."
        return self.refused("InvalidParameterException", message)

    def delete_nodes(self, name):
        return self._on_nodes("DeleteNodegroup", {"nodegroupName": name})

    def delete_cluster(self):
        return self.call("eks", "DeleteCluster", {"name": "prod"})

    def _on_nodes(self, operation, request, reply=None):
        record = self.call("eks", operation, {"clusterName": "prod", **request}, reply)
        if logged := record["requestParameters"]:
            logged[self.cluster_key] = logged.pop("clusterName")
        return record

    def _update(self, **params):
        listed = [{"type": kind, "value": value} for kind, value in _given(**params).items()]
        update = {
            "id": self.fresh_id("resource"),
            "status": "InProgress",
            "type": "VersionUpdate",
            "params": listed,
        }
        return {"update": update}


class Timeline(_SageMaker, _Lambda, _Eks):
    """Each of these sets something up, and leaves an hour before the next event."""

    def running_function(self, **options):
        self.create_role("old", "logs")
        self.create_role("new", "logs")
        self.create_function("api", "old", **options)
        return self.after(HOUR)

    def running_endpoint(self, *, state_events=True):
        for number in "12":
            self.create_model(f"m{number}")
            self.create_config(f"c{number}", f"m{number}")
        self.create_endpoint("ranker", "c1")
        if state_events:
            self.after(5 * MINUTE).endpoint_is("ranker", "IN_SERVICE", "c1")
        return self.after(HOUR)

    def running_cluster(self, version="1.32", release=None, **options):
        self.create_role("eks-cluster", "cluster")
        self.create_role("eks-nodes", "worker")
        self.create_cluster(version)
        self.after(10 * MINUTE).create_nodes(
            "general", version, release or f"{version}.3-20250519", **options
        )
        return self.after(HOUR)
