-- Derived from the runs: `memory recompute` rebuilds all of it.

-- What a series' runs, up to the one at (last_at, last_seq), have taught. Its later runs are waiting to be judged.
CREATE TABLE memory_baselines (
    slot INTEGER NOT NULL, -- 0 is the present; the others are checkpoints, to go back to when a run arrives late
    task TEXT NOT NULL,
    project TEXT NOT NULL,
    scope TEXT NOT NULL,
    variant TEXT NOT NULL,
    last_at INTEGER NOT NULL,
    last_seq INTEGER NOT NULL,
    memory BLOB NOT NULL, -- MessagePack
    PRIMARY KEY (task, project, scope, variant, slot)
);

CREATE TABLE memory_metrics (
    run_seq INTEGER NOT NULL REFERENCES runs (seq) ON DELETE CASCADE,
    step TEXT NOT NULL, -- '' for the whole run
    metric TEXT NOT NULL,
    value REAL NOT NULL,
    PRIMARY KEY (run_seq, step, metric)
) WITHOUT ROWID;

CREATE TABLE memory_anomalies (
    id TEXT NOT NULL PRIMARY KEY,
    run_seq INTEGER NOT NULL REFERENCES runs (seq) ON DELETE CASCADE,
    task TEXT NOT NULL,
    project TEXT NOT NULL,
    started_at INTEGER NOT NULL,
    step TEXT,
    kind TEXT NOT NULL,
    severity TEXT NOT NULL,
    message TEXT NOT NULL,
    details TEXT NOT NULL, -- JSON
    metric TEXT,
    value REAL,
    baseline REAL,
    z REAL,
    resolved INTEGER NOT NULL
);
CREATE INDEX memory_anomalies_by_run ON memory_anomalies (run_seq);
CREATE INDEX memory_anomalies_by_task ON memory_anomalies (task, project, started_at);
CREATE INDEX memory_anomalies_by_time ON memory_anomalies (started_at);
CREATE INDEX memory_anomalies_unresolved ON memory_anomalies (started_at) WHERE NOT resolved;

-- Only what can be added up is kept here. Medians cannot, so they are taken from memory_metrics on reading.
CREATE TABLE memory_trends (
    period TEXT NOT NULL, -- 'day' or 'week'
    task TEXT NOT NULL,
    project TEXT NOT NULL,
    first_day INTEGER NOT NULL, -- days since 1970, UTC
    count INTEGER NOT NULL,
    failures INTEGER NOT NULL,
    PRIMARY KEY (period, task, project, first_day)
) WITHOUT ROWID;

-- An old run that is kept for its measurements leaves this index, so looking for work to rotate costs one seek.
ALTER TABLE runs ADD COLUMN trimmed INTEGER NOT NULL DEFAULT 0;
CREATE INDEX runs_untrimmed ON runs (started_at) WHERE NOT trimmed;
