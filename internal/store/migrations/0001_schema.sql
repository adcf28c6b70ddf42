-- +goose Up
-- The SQL is common to SQLite and PostgreSQL. Times are Unix milliseconds, with 0 for none.

-- One row. Every writing transaction updates it first, which orders them all.
CREATE TABLE project (
    revision    BIGINT NOT NULL,
    last_id     BIGINT NOT NULL,
    last_run    BIGINT NOT NULL,
    last_number BIGINT NOT NULL,
    prefix      TEXT   NOT NULL,
    controls    TEXT   NOT NULL
);
INSERT INTO project VALUES (0, 0, 0, 0, '', '{}');

CREATE TABLE channels (
    id       BIGINT PRIMARY KEY,
    name     TEXT   NOT NULL,
    type     TEXT   NOT NULL,
    last_seq BIGINT NOT NULL,
    UNIQUE (name, type)
);
CREATE UNIQUE INDEX channels_own ON channels (name) WHERE type <> 'issue';

CREATE TABLE workers (
    channel    BIGINT NOT NULL REFERENCES channels (id),
    name       TEXT   NOT NULL,
    host       BIGINT NOT NULL,
    machine    TEXT   NOT NULL,
    cursor_seq BIGINT NOT NULL,
    PRIMARY KEY (channel, name)
);
CREATE INDEX workers_live ON workers (host) WHERE host <> 0;

-- Each sender's last message to each recipient, so that a wait cannot miss its reply.
CREATE TABLE requests (
    channel   BIGINT NOT NULL REFERENCES channels (id),
    sender    TEXT   NOT NULL,
    recipient TEXT   NOT NULL,
    seq       BIGINT NOT NULL,
    seen      BIGINT NOT NULL,
    PRIMARY KEY (channel, sender, recipient)
);

CREATE TABLE events (
    channel BIGINT NOT NULL REFERENCES channels (id),
    seq     BIGINT NOT NULL,
    kind    TEXT   NOT NULL,
    author  TEXT   NOT NULL,
    at      BIGINT NOT NULL,
    payload TEXT   NOT NULL,
    feed    BIGINT NOT NULL,
    PRIMARY KEY (channel, seq)
);
-- An event that tells of an issue's life has its transaction's revision in feed, which orders those of all issues.
CREATE INDEX events_feed ON events (feed, channel, seq) WHERE feed <> 0;

-- An issue shares its id with its channel, whose name is the issue's key.
CREATE TABLE issues (
    id         BIGINT PRIMARY KEY REFERENCES channels (id),
    identifier TEXT   NOT NULL UNIQUE,
    state      TEXT   NOT NULL,
    assignee   TEXT   NOT NULL,
    parent     TEXT   NOT NULL,
    title      TEXT   NOT NULL,
    labels     TEXT   NOT NULL,
    type       TEXT   NOT NULL,
    priority   BIGINT,
    origin     TEXT   NOT NULL,
    blocked_by TEXT   NOT NULL,
    reason     TEXT   NOT NULL,
    detail     TEXT   NOT NULL,
    retry_at   BIGINT NOT NULL,
    work       TEXT   NOT NULL,
    allowance  TEXT   NOT NULL,
    overrides  TEXT   NOT NULL,
    attempts   BIGINT NOT NULL,
    used       TEXT   NOT NULL,
    live_run   BIGINT NOT NULL,
    live_from  TEXT   NOT NULL,
    inbox_last BIGINT NOT NULL,
    inbox_read BIGINT NOT NULL,
    created_at BIGINT NOT NULL,
    updated_at BIGINT NOT NULL,
    ticket     TEXT   NOT NULL,
    team       TEXT   NOT NULL,
    member     TEXT   NOT NULL,
    live_on    TEXT   NOT NULL,
    revision   BIGINT NOT NULL
);
CREATE INDEX issues_open ON issues (id) WHERE state NOT IN ('done', 'cancelled') OR live_run <> 0;
CREATE INDEX issues_finished ON issues (updated_at) WHERE state IN ('done', 'cancelled') AND (attempts > 0 OR work <> '{}');
CREATE INDEX issues_revision ON issues (revision);
CREATE INDEX issues_parent ON issues (parent) WHERE parent <> '';
CREATE INDEX issues_teams ON issues (id) WHERE team <> 'null';

-- Long texts are apart, so that reading many issues never pages them in.
CREATE TABLE issue_texts (
    issue       BIGINT PRIMARY KEY REFERENCES issues (id),
    description TEXT NOT NULL,
    draft       TEXT NOT NULL
);

-- What an imported issue was called at its source, which makes an import safe to repeat.
CREATE TABLE imports (
    source_key TEXT   PRIMARY KEY,
    issue      BIGINT NOT NULL REFERENCES issues (id)
);

-- Which issue mirrors each ticket of a hosted tracker.
CREATE TABLE tickets (
    id    TEXT   PRIMARY KEY,
    issue BIGINT NOT NULL UNIQUE REFERENCES issues (id)
);

CREATE TABLE comments (
    id         BIGINT PRIMARY KEY,
    issue      BIGINT NOT NULL REFERENCES issues (id),
    author     TEXT   NOT NULL,
    body       TEXT   NOT NULL,
    created_at BIGINT NOT NULL
);
CREATE INDEX comments_issue ON comments (issue, id);

CREATE TABLE runs (
    id         BIGINT PRIMARY KEY,
    issue      BIGINT NOT NULL REFERENCES issues (id),
    kind       TEXT   NOT NULL,
    host       BIGINT NOT NULL,
    agent      TEXT   NOT NULL,
    started_at BIGINT NOT NULL,
    ended_at   BIGINT NOT NULL,
    ending     TEXT   NOT NULL,
    detail     TEXT   NOT NULL,
    used       TEXT   NOT NULL,
    result     TEXT   NOT NULL,
    after_seq  BIGINT NOT NULL,
    workflow   BIGINT NOT NULL,
    host_name  TEXT   NOT NULL
);
CREATE UNIQUE INDEX runs_one_live ON runs (issue) WHERE ended_at = 0;
CREATE INDEX runs_issue ON runs (issue, id);

-- What passes between hosts about a run: its job, the ruling that stops it, and the end of its checks' output.
CREATE TABLE deliveries (
    run       BIGINT PRIMARY KEY REFERENCES runs (id),
    job       BIGINT NOT NULL,
    stop      TEXT   NOT NULL,
    sent_to   BIGINT NOT NULL,
    check_log TEXT   NOT NULL
);

-- Each revision of the workflow that a scheduler has put in force.
CREATE TABLE workflows (
    id         BIGINT PRIMARY KEY,
    digest     TEXT   NOT NULL,
    source     TEXT   NOT NULL,
    text       TEXT   NOT NULL,
    applied_at BIGINT NOT NULL
);

-- The live processes of a cluster. seen_at is by the database's clock, so that hosts' own need not agree.
CREATE TABLE hosts (
    id      BIGINT PRIMARY KEY,
    name    TEXT   NOT NULL UNIQUE,
    offer   TEXT   NOT NULL,
    seen_at BIGINT NOT NULL
);

CREATE TABLE checkpoints (
    issue      BIGINT NOT NULL REFERENCES issues (id),
    number     BIGINT NOT NULL,
    run        BIGINT NOT NULL REFERENCES runs (id),
    commit_id  TEXT   NOT NULL,
    base_id    TEXT   NOT NULL,
    note       TEXT   NOT NULL,
    created_at BIGINT NOT NULL,
    PRIMARY KEY (issue, number)
);

CREATE TABLE spend (
    minute BIGINT PRIMARY KEY,
    tokens BIGINT NOT NULL,
    usd    DOUBLE PRECISION NOT NULL
);

CREATE TABLE outbox (
    id      BIGINT PRIMARY KEY,
    target  TEXT   NOT NULL,
    payload TEXT   NOT NULL,
    tries   BIGINT NOT NULL,
    due_at  BIGINT NOT NULL
);
