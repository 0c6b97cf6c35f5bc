from testkit.recorded.account import Service, Table


def _calls(noun, kind):
    """The calls that create, delete, describe and list one kind of resource."""

    def create(self, request, reply):
        made = {f"{noun}Arn": self.arn(f"{kind}/{request[f'{noun}Name'].lower()}"), "CreationTime": self.now}
        self.tables[kind][request[f"{noun}Name"].lower()] = made | {f"{noun}Status": "InService"}
        update(self, request, reply)

    def update(self, request, reply):
        resource = describe(self, request)
        resource |= request | {"LastModifiedTime": self.now}
        if kind == "endpoint":
            self.deploy(resource)

    def delete(self, request, reply):
        self.tables[kind].delete(request[f"{noun}Name"].lower())

    def describe(self, request):
        return self.tables[kind][request[f"{noun}Name"].lower()]

    def listed(self, request):
        return {f"{noun}s": list(self.tables[kind].values())}

    return create, update, delete, describe, listed


class SageMaker(Service):
    """An update lands at once, unless a state event says otherwise."""

    client = "sagemaker"

    def __init__(self, account):
        super().__init__(account)
        kinds = ("model", "endpoint-config", "endpoint", "inference-component")
        self.tables = {kind: Table("ValidationException", message=f"Could not find {kind}") for kind in kinds}

    create_model, _, delete_model, describe_model, _ = _calls("Model", "model")
    create_endpoint_config, _, delete_endpoint_config, describe_endpoint_config, _ = _calls(
        "EndpointConfig", "endpoint-config"
    )
    create_endpoint, update_endpoint, delete_endpoint, describe_endpoint, list_endpoints = _calls(
        "Endpoint", "endpoint"
    )
    (
        create_inference_component,
        update_inference_component,
        delete_inference_component,
        describe_inference_component,
        list_inference_components,
    ) = _calls("InferenceComponent", "inference-component")

    def locate(self, arn):
        kind, name = arn.rpartition(":")[2].split("/")
        return self.tables[kind], name

    def deploy(self, endpoint):
        """An endpoint keeps the images that each config's tags led to when it was deployed."""
        name = endpoint["Asked"] = endpoint["EndpointConfigName"]
        variants = self.tables["endpoint-config"].get(name.lower(), {}).get("ProductionVariants", ())
        endpoint["ProductionVariants"] = [{"DeployedImages": self._images(each)} for each in variants]
        endpoint.setdefault("Deployed", {})[name] = endpoint["ProductionVariants"]

    def _images(self, variant):
        model = self.tables["model"].get(variant.get("ModelName", "").lower(), {})
        containers = (model.get("PrimaryContainer", {}), *model.get("Containers", ()))
        resolved = self.account.services["ecr"].resolved
        return [{"ResolvedImage": resolved(each["Image"])} for each in containers if "Image" in each]

    def on_event(self, name, detail, resources):
        if name == "SageMaker Endpoint State Change":
            endpoint, config = self.describe_endpoint(detail), detail["EndpointConfigName"]
            status = detail["EndpointStatus"].title().replace("_", "")
            endpoint |= {
                "EndpointStatus": status,
                "EndpointConfigName": config,
                "ProductionVariants": endpoint["Deployed"].get(config),
                "PendingDeploymentSummary": {"EndpointConfigName": endpoint["Asked"]}
                if status == "Updating"
                else None,
                "LastModifiedTime": self.now,
            }

    def list_tags(self, request):
        table, name = self.locate(request["ResourceArn"])
        return table[name]
