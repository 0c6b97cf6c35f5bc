"""Auto Scaling groups, and what they launch from."""

from contextlib import suppress

from guardian.model.errors import AwsError
from testkit.recorded.account import Service, Table, chosen, last_name
from testkit.recorded.triggers import OnlyDeleted


class Ec2(OnlyDeleted, Service):
    client = "ec2"

    def __init__(self, account):
        super().__init__(account)
        self.templates, self.disabled = Table("InvalidLaunchTemplateId.NotFound"), set()

    def delete_security_group(self, request, reply):
        self.deleted.add(request["GroupId"])

    def describe_security_groups(self, request):
        return {"SecurityGroups": self.unless_deleted(request["GroupIds"], "InvalidGroup.NotFound")}

    def deregister_image(self, request, reply):
        self.deleted.add(request["ImageId"])

    def disable_image(self, request, reply):
        self.disabled.add(request["ImageId"])

    def enable_image(self, request, reply):
        self.disabled.discard(request["ImageId"])

    def describe_images(self, request):
        self.unless_deleted(request["ImageIds"], "InvalidAMIID.NotFound")
        return {
            "Images": [
                {"State": "disabled" if it in self.disabled else "available"} for it in request["ImageIds"]
            ]
        }

    def template(self, request):
        """By its id, or by its name."""
        name = request.get("LaunchTemplateName")
        named = (key for key, each in self.templates.items() if each["LaunchTemplateName"] == name)
        return self.templates[request.get("LaunchTemplateId") or next(named, name)]

    def create_launch_template(self, request, reply):
        versions = Table("InvalidLaunchTemplateId.VersionNotFound")
        versions[1] = request["LaunchTemplateData"]
        made = request | reply["LaunchTemplate"] | {"Versions": versions, "DefaultVersionNumber": 1}
        self.templates[made["LaunchTemplateId"]] = made

    def create_launch_template_version(self, request, reply):
        number = reply["LaunchTemplateVersion"]["VersionNumber"]
        self.template(request)["Versions"][number] = request["LaunchTemplateData"]

    def modify_launch_template(self, request, reply):
        self.template(request).update(reply["LaunchTemplate"])

    def delete_launch_template_versions(self, request, reply):
        for number in request["Versions"]:
            self.template(request)["Versions"].delete(int(number))

    def delete_launch_template(self, request, reply):
        self.templates.delete(self.template(request)["LaunchTemplateId"])

    def describe_launch_templates(self, request):
        return {"LaunchTemplates": [self.templates[each] for each in request["LaunchTemplateIds"]]}

    def describe_launch_template_versions(self, request):
        template, (which,) = self.template(request), request["Versions"]
        pointers = {"$Latest": max(template["Versions"]), "$Default": template["DefaultVersionNumber"]}
        number = pointers.get(which) or int(which)
        version = {"VersionNumber": number, "LaunchTemplateData": template["Versions"][number]}
        return {"LaunchTemplateVersions": [version]}


class AutoScaling(Service):
    """A refresh runs until an event says how it ended."""

    client = "autoscaling"

    def __init__(self, account):
        super().__init__(account)
        self.groups, self.configurations = Table("ValidationError"), {}

    def locate(self, arn):
        return self.groups, last_name(arn)

    def _group(self, request):
        return self.groups[request["AutoScalingGroupName"]]

    def create_launch_configuration(self, request, reply):
        self.configurations[request["LaunchConfigurationName"]] = request

    def create_auto_scaling_group(self, request, reply):
        name = request["AutoScalingGroupName"]
        arn = self.arn(f"autoScalingGroup:1:autoScalingGroupName/{name}")
        self.groups[name] = {"AutoScalingGroupARN": arn, "CreatedTime": self.now, "TargetGroupARNs": []}
        self.update_auto_scaling_group(request, reply)

    def update_auto_scaling_group(self, request, reply):
        """A group keeps the id of a template that it was given by name."""
        self._group(request).update(request)
        if launch := request.get("LaunchTemplate"):
            with suppress(AwsError):
                launch["LaunchTemplateId"] = self.account.services["ec2"].template(launch)["LaunchTemplateId"]

    def attach_load_balancer_target_groups(self, request, reply):
        self._group(request)["TargetGroupARNs"] += request["TargetGroupARNs"]

    def detach_load_balancer_target_groups(self, request, reply):
        for each in request["TargetGroupARNs"]:
            self._group(request)["TargetGroupARNs"].remove(each)

    def start_instance_refresh(self, request, reply):
        self._group(request)["InstanceRefreshes"] = [request | reply | {"Status": "InProgress"}]

    def on_event(self, name, detail, resources):
        outcome = name.partition("Instance Refresh ")[2]
        if outcome and not outcome.endswith("Started"):
            (refresh,) = self._group(detail)["InstanceRefreshes"]
            refresh["Status"] = outcome.replace("Succeeded", "Successful").replace(" ", "")
            if outcome == "Succeeded":
                self._group(detail).update(refresh.get("DesiredConfiguration", {}))

    def delete_auto_scaling_group(self, request, reply):
        self.groups.delete(request["AutoScalingGroupName"])

    def describe_launch_configurations(self, request):
        return {"LaunchConfigurations": chosen(self.configurations, request["LaunchConfigurationNames"])}

    def describe_auto_scaling_groups(self, request):
        return {"AutoScalingGroups": chosen(self.groups, request.get("AutoScalingGroupNames"))}

    def describe_instance_refreshes(self, request):
        return self._group(request)
