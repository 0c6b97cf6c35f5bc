from contextlib import contextmanager
from itertools import repeat

from guardian.model.errors import AwsError
from testkit.recorded.account import RecordedAccount


def fail_reads(monkeypatch, service, operation, errors):
    """Each read of the operation raises the next of `errors`, for as long as they last."""
    real = RecordedAccount.read

    def read(self, *call):
        if call[:2] == (service, operation) and (error := next(errors, None)):
            raise error
        return real(self, *call)

    monkeypatch.setattr(RecordedAccount, "read", read)


@contextmanager
def throttling(monkeypatch, service, operation):
    with monkeypatch.context() as patch:
        error = AwsError(f"{service}:{operation}", "ThrottlingException", "Rate exceeded")
        fail_reads(patch, service, operation, repeat(error))
        yield


@contextmanager
def stale_reads(monkeypatch, seconds):
    real = RecordedAccount.read
    with monkeypatch.context() as patch:
        patch.setattr(RecordedAccount, "read", lambda self, *call: real(self, *call[:3], lag=seconds))
        yield
