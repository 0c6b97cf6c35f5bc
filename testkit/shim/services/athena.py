"""Athena's calls, around whatever a test sets as `engine`. No emulator runs its SQL."""

import uuid
from concurrent.futures import ThreadPoolExecutor

from testkit.shim.service import Service, serves
from testkit.shim.wire import Refusal


class QueryFailed(Exception):
    """Raised by an engine, with the reason that Athena would give."""


class Athena(Service):
    name = "athena"

    def __init__(self, shim):
        super().__init__(shim)
        self.engine = lambda _statement: None
        self.statements = []
        self.polls = 0  # How often a query is still running when it is asked after.
        self.has_managed_results = False
        self._queries, self._pool = {}, ThreadPoolExecutor(1)

    @serves("StartQueryExecution")
    def _start(self, call):
        identifier, statement = str(uuid.uuid4()), call.params["QueryString"]
        if not self.has_managed_results:
            bucket, folder = call.params["ResultConfiguration"]["OutputLocation"].split("/", 3)[2:]
            self.ask(call.region, "PutObject", "s3", Bucket=bucket, Key=f"{folder}{identifier}.txt", Body=b"")
        elif "ResultConfiguration" in call.params:
            raise Refusal(
                "InvalidRequestException",
                "ManagedQueryResultsConfiguration and ResultConfiguration cannot be set together.",
            )
        self.statements.append(statement)
        self._queries[identifier] = self._pool.submit(self.engine, statement), [None] * self.polls
        return {"QueryExecutionId": identifier}

    @serves("GetQueryExecution")
    def _get(self, call):
        query, polls = self._queries[call.params["QueryExecutionId"]]
        try:
            query.result(timeout=2)
            status = {"State": "RUNNING" if polls else "SUCCEEDED"}
            del polls[:1]
        except TimeoutError:
            status = {"State": "RUNNING"}
        except QueryFailed as failure:
            status = {"State": "FAILED", "StateChangeReason": str(failure)}
        return {"QueryExecution": {"Status": status}}

    @serves("StopQueryExecution")
    def _stop(self, call):
        del self._queries[call.params["QueryExecutionId"]]
        return {}
