-- What has been sent to, and received from, other machines. Losing it costs only a repeat: sending twice adds nothing.
CREATE TABLE sync_progress (
    id INTEGER PRIMARY KEY CHECK (id = 1),
    server TEXT NOT NULL, -- the database that the rest refers to; never its URL
    runs_sent INTEGER NOT NULL, -- up to this seq
    decisions_sent INTEGER NOT NULL,
    runs_seen TEXT, -- the server's snapshot when they were last pulled
    decisions_seen TEXT,
    synced_at INTEGER -- when every host's runs were last pulled
);

-- Runs past `runs_sent` that came from the server, and so need not go back.
CREATE TABLE sync_received (run_id TEXT PRIMARY KEY) WITHOUT ROWID;

-- The latest incident of each kind that an endpoint has been told of.
CREATE TABLE alerts_told (
    topic TEXT NOT NULL,
    endpoint TEXT NOT NULL, -- a digest; the URL is a secret
    run_started_at INTEGER NOT NULL,
    PRIMARY KEY (topic, endpoint)
) WITHOUT ROWID;

-- Who last ran what, without reading the runs themselves.
CREATE INDEX runs_by_host ON runs (task, project, host_id, started_at, pool, side_branch) WHERE NOT side_branch;
