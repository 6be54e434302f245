"""One verdict on everything that is remembered here, for a monitoring system."""

from typing import Literal

from msgspec import Struct

from workflow_memory.app.anomalies import open_anomalies, raise_anomaly
from workflow_memory.app.missed_runs import FRESH_SYNC, find_missed_runs
from workflow_memory.app.notify import notify_missed
from workflow_memory.app.sync import last_synced
from workflow_memory.app.workspace import Workspace
from workflow_memory.core.records import Anomaly, at_least
from workflow_memory.core.times import format_ago, now


class Verdict(Struct):
    status: Literal["ok", "warning", "critical"]
    anomalies: list[Anomaly]  # the open warnings, gravest first
    caveat: str | None = None


def check(workspace: Workspace) -> Verdict:
    """Raises the anomalies of missed runs, and tells `on_anomaly` of those that it has not heard of."""
    missed = find_missed_runs(workspace)
    if missed:
        with workspace.store.transaction():
            for _, anomaly in missed:
                raise_anomaly(workspace, anomaly)
    found = [anomaly for anomaly in open_anomalies(workspace) if at_least(anomaly.severity, "warning")]
    found.sort(key=lambda anomaly: anomaly.severity != "critical")
    open_ids = {anomaly.id for anomaly in found}
    notify_missed(workspace, [(last, anomaly) for last, anomaly in missed if anomaly.id in open_ids])
    if not found:
        return Verdict("ok", found, _caveat(workspace))
    return Verdict("critical" if found[0].severity == "critical" else "warning", found, _caveat(workspace))


def _caveat(workspace: Workspace) -> str | None:
    if not workspace.config.sync.url:
        return None
    if (synced_at := last_synced(workspace)) is None:
        return "other hosts are not watched until `workflow sync` has run"
    if now() - synced_at >= FRESH_SYNC:
        return f"other hosts are judged as of the last `workflow sync`, {format_ago(synced_at)}"
    return None
