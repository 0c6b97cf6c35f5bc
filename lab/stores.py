"""Changes that would lose a table's items, without the gate and then with it."""

import re

from lab.checks import foretold
from lab.runs import shell
from lab.workbench import DEFAULTS
from testkit.data_stores import age_table, create_table, write_to

HEADINGS = ("change to a store", "without the gate", "with the gate")
_ITEM = {"pk": {"S": "1"}, "id": {"S": "1"}}
_ENTRY = re.compile(r"\[\[allow\]\].*?until = \S+", re.DOTALL)


def table_rekeyed(lab):
    tables = lab.account.client("dynamodb")

    def in_service():
        stack = lab.deployed("table", "6.46.0")
        tables.put_item(TableName="orders", Item=_ITEM)
        age_table("orders", days=30)
        write_to(lab.shim)
        return stack

    stack = in_service()
    [finding] = foretold(stack, key="id")
    run = stack.apply_plan()
    run.expect("`hash_key` forces" in finding["impact"], "the check names the argument")
    run.expect(run.status == 0 and tables.scan(TableName="orders")["Count"] == 0, "the items are gone")

    stack = in_service()
    run = stack.apply(key="id", gate=DEFAULTS)
    run.expect(run.status == 1 and "was not started" in run.output, "nothing starts")
    run.expect("add the new table beside it, copy the items" in run.output, "the gate gives the fix")
    lab.passed(stack.apply(key="pk", has_new=True, gate=DEFAULTS))
    for item in tables.scan(TableName="orders")["Items"]:
        tables.put_item(TableName="orders-by-id", Item=item)
    run = stack.apply(has_old=False, gate=DEFAULTS)
    run.expect(run.status == 1 and "was not started" in run.output, "the last step needs an exception")
    (stack.directory / "guardian.toml").write_text(_ENTRY.search(run.output)[0])
    run = stack.apply(gate=DEFAULTS)
    run.expect_clean()
    lab.watch_reports("data-lost")  # An exception lets a deploy through, and silences no alert.
    run.expect(tables.list_tables()["TableNames"] == ["orders-by-id"], "the old table is gone")
    run.expect(tables.scan(TableName="orders-by-id")["Items"] == [_ITEM], "the items survive")
    return (
        "A table's key changes (6.46)",
        "Terraform exits 0, and the items are gone",
        "Nothing starts. A second table, and the `[[allow]]` that it prints, then work",
    )


def table_deleted_by_the_cli(lab):
    lab.account.reset()
    for name, made in {"orders": {"items": 2}, "preview": {"items": 2, "days_old": 1}, "empty": {}}.items():
        create_table(lab.shim, name, **made)
    write_to(lab.shim, "orders")
    write_to(lab.shim, "preview")
    delete = "aws dynamodb delete-table --table-name"
    run = shell(lab, f"{delete} orders", gate=DEFAULTS)
    run.expect(run.status != 0 and run.was_refused, "the CLI shows the refusal")
    lab.passed(run := shell(lab, f"{delete} preview\n{delete} empty", gate=DEFAULTS))
    run.expect(lab.account.client("dynamodb").list_tables()["TableNames"] == ["orders"], "only those go")
    return "The AWS CLI deletes an old, busy table", "", "Refused. A new one and an empty one pass"


ALL = (table_rekeyed, table_deleted_by_the_cli)
