"""Keys, and secrets, which do nothing but use one."""

from guardian.model.times import DAY
from tests.simulation.account import arn, name_of, stamp
from tests.simulation.services import LATER

_SECRETS = arn("secretsmanager", "secret:")


def create_key(account):
    key = arn("kms", f"key/{account.new_id()}")
    account.put(key, final=None)
    account.recorded.without_event("kms", "create_key", {}, {"KeyMetadata": {"KeyId": name_of(key)}})
    return key


def create_alias(account, name, key):
    alias = arn("kms", f"alias/{name}")
    account.put(alias, needs=(key,))
    account.called("kms", "CreateAlias", {"AliasName": f"alias/{name}", "TargetKeyId": name_of(key)})
    return alias


def move_alias(account, alias, key):
    account.change(account.get(alias).needs[0], is_unlisted=True)
    account.change(alias, needs=(key,))
    account.called(
        "kms", "UpdateAlias", {"AliasName": f"alias/{name_of(alias)}", "TargetKeyId": name_of(key)}
    )


def disable(account, key):
    account.change(key, disabled=True)
    account.called("kms", "DisableKey", {"KeyId": name_of(key)})


def schedule_deletion(account, key):
    final = account.clock() + 7 * DAY
    account.change(key, disabled=True, final=final)
    request = {"KeyId": name_of(key), "PendingWindowInDays": 7}
    account.called("kms", "ScheduleKeyDeletion", request, {"KeyId": key, "DeletionDate": stamp(final)})


def revive(account, key, *, fully=True):
    """Cancelling a deletion leaves the key disabled."""
    if account.get(key).final:
        account.change(key, final=None)
        account.called("kms", "CancelKeyDeletion", {"KeyId": name_of(key)})
    if fully:
        account.change(key, disabled=False)
        account.called("kms", "EnableKey", {"KeyId": name_of(key)})


class Secret:
    def __init__(self, account, name, key):
        self.account, self.arn = account, f"{_SECRETS}{name}-AbCdEf"
        account.put(self.arn, live=True, setting=key, **self._encrypted(key))
        account.called("secretsmanager", "CreateSecret", {"Name": name, "KmsKeyId": key}, {"ARN": self.arn})

    def _called(self, name, **request):
        self.account.called("secretsmanager", name, {"SecretId": self.arn, **request})

    def encrypt_with(self, key):
        """It can be encrypted anew only if its old key works. Otherwise it needs a new value."""
        is_stuck = self.account.get(self.account.get(self.arn).needs[0]).disabled
        self.account.change(self.arn, setting=key, **({} if is_stuck else {"needs": (key,)}))
        self._called("UpdateSecret", KmsKeyId=key)
        if is_stuck:
            self.put_value()

    def put_value(self):
        self.account.change(self.arn, **self._encrypted(self.account.get(self.arn).setting))
        self._called("PutSecretValue")

    def _encrypted(self, key):
        return {"needs": self.account.get(key).needs or (key,)}

    def delete(self):
        self.account.change(self.arn, live=False)
        self._called("DeleteSecret")

    def restore(self):
        self.account.change(self.arn, live=True)
        self._called("RestoreSecret")


def secret_restored(account, rng, name):
    key = create_key(account)
    secret = Secret(account, name, key)
    yield LATER
    secret.delete()
    yield 5
    schedule_deletion(account, key)
    yield LATER
    if rng.random() < 0.5:
        revive(account, key)
    secret.restore()


STORIES = (secret_restored,)
