-- Commands typed in a shell, redacted. Times are milliseconds since 1970, UTC; what is not known is NULL.
CREATE TABLE shell_commands (
    seq INTEGER PRIMARY KEY AUTOINCREMENT, -- within a session, the order of typing
    id TEXT NOT NULL UNIQUE, -- follows from the entry, so that reading it twice stores it once
    command TEXT NOT NULL,
    session TEXT NOT NULL,
    cwd TEXT,
    exit_code INTEGER,
    started_at INTEGER,
    duration_ms INTEGER,
    expanded TEXT, -- with its aliases spelled out, if it had any
    shell TEXT,
    origin TEXT NOT NULL -- 'hook', or the format that it was imported from
);
CREATE INDEX shell_commands_by_time ON shell_commands (started_at);

-- How far each history file without times has been read.
CREATE TABLE shell_bookmarks (
    path TEXT PRIMARY KEY,
    checksums BLOB NOT NULL, -- of its entries at the last import, four bytes each
    entries_read INTEGER NOT NULL, -- ever, counting those that the shell has trimmed since
    last_seq INTEGER NOT NULL -- of shell_commands at the last import
);
