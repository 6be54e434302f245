-- Facts. Only finished runs are here, and they never change. Times are milliseconds since 1970, UTC.
CREATE TABLE runs (
    seq INTEGER PRIMARY KEY AUTOINCREMENT, -- order of arrival on this host; never reused
    run_id TEXT NOT NULL UNIQUE,
    project TEXT NOT NULL, -- '' for none
    task TEXT NOT NULL,
    started_at INTEGER NOT NULL,
    duration_ms INTEGER NOT NULL,
    status TEXT NOT NULL,
    exit_code INTEGER,
    origin TEXT NOT NULL,
    goal TEXT,
    variant TEXT NOT NULL,
    command TEXT,
    cwd TEXT,
    host TEXT NOT NULL,
    host_id TEXT NOT NULL,
    pool TEXT,
    git_commit TEXT,
    git_branch TEXT,
    side_branch INTEGER NOT NULL,
    parent_run_id TEXT,
    resumed_from TEXT,
    definition_hash TEXT NOT NULL,
    overdue_ms INTEGER,
    output TEXT NOT NULL,
    variables TEXT NOT NULL, -- JSON
    hints TEXT NOT NULL, -- JSON
    has_folder INTEGER NOT NULL
);
CREATE INDEX runs_by_task ON runs (task, project, started_at);
CREATE INDEX runs_by_time ON runs (started_at);

CREATE TABLE steps (
    run_seq INTEGER NOT NULL REFERENCES runs (seq) ON DELETE CASCADE,
    position INTEGER NOT NULL,
    id TEXT NOT NULL,
    status TEXT NOT NULL,
    exit_code INTEGER,
    duration_ms INTEGER NOT NULL,
    attempts INTEGER NOT NULL,
    cpu_ms INTEGER,
    kind TEXT NOT NULL,
    definition_hash TEXT NOT NULL,
    cleanup INTEGER NOT NULL,
    interactive INTEGER NOT NULL,
    resumed INTEGER NOT NULL,
    message TEXT,
    log TEXT,
    output_tail TEXT NOT NULL,
    fingerprint TEXT,
    outputs TEXT NOT NULL, -- JSON
    PRIMARY KEY (run_seq, position)
) WITHOUT ROWID;

-- Decisions never rotate, and the journal holds a copy of each.
CREATE TABLE decisions (
    seq INTEGER PRIMARY KEY AUTOINCREMENT,
    kind TEXT NOT NULL,
    subject TEXT NOT NULL,
    project TEXT NOT NULL,
    task TEXT NOT NULL,
    decided_at INTEGER NOT NULL,
    body TEXT NOT NULL, -- JSON
    UNIQUE (kind, subject)
);
CREATE INDEX decisions_by_task ON decisions (kind, project, task);
