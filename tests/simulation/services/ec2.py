"""Launch templates and AMIs. The stories about them belong to their users."""

from tests.simulation.account import REGION, arn, name_of
from tests.simulation.services import iam


def create_image(account):
    image = f"arn:aws:ec2:{REGION}::image/ami-{account.new_id()}"
    account.put(image)
    return image


def deregister(account, image):
    account.drop(image)
    account.called("ec2", "DeregisterImage", {"ImageId": name_of(image)})


def switch_image(account, image, *, on):
    account.change(image, disabled=not on)
    account.called("ec2", "EnableImage" if on else "DisableImage", {"ImageId": name_of(image)})


class Template:
    def __init__(self, account, name, profile=None):
        self.account, self.name, self.profile = account, name, profile
        self.id = f"lt-{account.new_id()}"
        self.arn = arn("ec2", f"launch-template/{self.id}")
        self.images = []
        self._names = {"LaunchTemplateId": self.id, "LaunchTemplateName": name}
        account.put(self.arn)
        request = {"LaunchTemplateName": name, "LaunchTemplateData": self._put_version()}
        self._point("$Default", 1)
        self._called("CreateLaunchTemplate", request, {"LaunchTemplate": self._names})

    def _called(self, name, request, reply):
        self.account.called("ec2", name, request, reply)

    def _put_version(self):
        self.images.append(create_image(self.account))
        number, data = len(self.images), {"ImageId": name_of(self.images[-1])}
        if self.profile:
            data["IamInstanceProfile"] = {"Name": name_of(self.profile)}
        needs = tuple(filter(None, (self.images[-1], self.profile)))
        self.account.put(f"{self.arn}:{number}", needs=needs, part_of=self.arn)
        self._point("$Latest", number)
        return data

    def _point(self, pointer, number):
        self.account.put(f"{self.arn}:{pointer}", needs=(f"{self.arn}:{number}",), part_of=self.arn)

    def add_version(self):
        request = {"LaunchTemplateId": self.id, "LaunchTemplateData": self._put_version()}
        reply = {"LaunchTemplateVersion": self._names | {"VersionNumber": len(self.images)}}
        self._called("CreateLaunchTemplateVersion", request, reply)
        return len(self.images)

    def make_default(self, number):
        self._point("$Default", number)
        reply = {"LaunchTemplate": self._names | {"DefaultVersionNumber": number}}
        self._called(
            "ModifyLaunchTemplate", {"LaunchTemplateId": self.id, "DefaultVersion": str(number)}, reply
        )

    def delete_version(self, number):
        self.account.drop(f"{self.arn}:{number}")
        if number == len(self.images):
            self._point("$Latest", number - 1)
        reply = {"SuccessfullyDeletedLaunchTemplateVersions": [self._names | {"VersionNumber": number}]}
        self._called(
            "DeleteLaunchTemplateVersions", {"LaunchTemplateId": self.id, "Versions": [str(number)]}, reply
        )

    def delete(self):
        for each in self.account.under(self.arn):
            self.account.drop(each.arn)
        self._called("DeleteLaunchTemplate", {"LaunchTemplateId": self.id}, {"LaunchTemplate": self._names})

    def needs(self, version):
        return self.arn, f"{self.arn}:{version}"

    def spoil(self, rng, number):
        """Take away something that a version launches with."""
        account, image = self.account, self.images[number - 1]
        harms = [
            self.delete,
            lambda: deregister(account, image),
            lambda: switch_image(account, image, on=False),
        ]
        if self.profile:
            (role,) = account.get(self.profile).needs
            harms += [
                lambda: iam.delete_role_of(account, self.profile),
                lambda: iam.empty_profile(account, self.profile),
                lambda: iam.detach(account, role),
            ]
        rng.choice(harms)()


STORIES = ()
