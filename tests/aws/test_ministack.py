"""ministack starts, and takes the shim and the store."""

import pytest

from guardian.store.dynamo import open_table
from guardian.store.table import Key, Row
from testkit.emulator import ACCOUNT, create_function, create_table
from testkit.ministack import ministack
from testkit.shim import Shim

pytestmark = pytest.mark.slow


@pytest.mark.e2e
def test_the_shim_and_the_store_work_on_ministack():
    with ministack() as emulator:
        shim = Shim(emulator.url)
        try:
            assert f":{ACCOUNT}:" in create_function(shim, "orders")["FunctionArn"]
            assert shim.client("lambda").list_provisioned_concurrency_configs(FunctionName="orders")
            client = shim.client("dynamodb")
            store = open_table(client, create_table(client), writable=True)
            rows = [Row(Key("p", "a")), Row(Key("p", "b" * 2000))]
            assert [store.commit(rows, expect={rows[0].key: None}) for _ in range(2)] == [True, False]
            assert list(store.query("p", page=1)) == rows
            assert not shim.bugs
        finally:
            shim.stop()
