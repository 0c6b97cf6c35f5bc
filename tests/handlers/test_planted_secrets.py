"""No value of an environment gets out of the deployed functions."""

import logging
import time

from guardian.aws import BotoAws
from guardian.model.times import MINUTE
from testkit import containers, environments
from testkit.checked_log import CheckedLog
from testkit.recorded.sqs import queue_url


def test_the_table_the_logs_and_the_alerts_hold_none(deploy, shimmed, moto, capsys, caplog, log):
    caplog.set_level(logging.DEBUG, logger="guardian")
    deployment, trail = deploy(), CheckedLog()
    deployment.reader, deployment.now = BotoAws(), time.time()

    def hear():
        trail.now, start = deployment.now, len(trail.events)
        for call in list(shimmed.calls):
            if call.operation.startswith(("Create", "Register", "Delete")) and not call.error:
                trail.after(0).call(call.service, call.operation, call.params)
        deployment.play(trail.events[start:], then=3 * MINUTE)
        shimmed.calls.clear()

    shimmed.calls.clear()
    queue, url = containers.queue(shimmed, "jobs")
    users = [
        make(shimmed, "api", JOBS=queue_url("jobs")) for make in (environments.function, environments.service)
    ]
    hear()
    shimmed.client("sqs").delete_queue(QueueUrl=url)
    hear()

    alerts = deployment.published()
    assert [sorted(each["affected"]) for each in alerts if each["resource"] == queue] == [sorted(users)]
    pages = moto.client("dynamodb").get_paginator("scan").paginate(TableName=deployment.runtime.place.table)
    table = repr([page["Items"] for page in pages])
    logs = log.getvalue() + repr(capsys.readouterr()) + repr([vars(each) for each in caplog.records])
    for text in (table, logs, repr(alerts)):
        assert queue in text
        assert environments.leaks(text) == []
