-- A dump of a store that version 0.1.0 wrote.
BEGIN TRANSACTION;
CREATE TABLE agents (
        session TEXT NOT NULL, agent TEXT NOT NULL, state TEXT NOT NULL, updated REAL NOT NULL,
        PRIMARY KEY (session, agent)
    );
INSERT INTO "agents" VALUES('s1','main','{"marks":{"delivery/commits":{"digest":"d1","fires":1,"position":1200,"epoch":1,"has_held":false}},"interrupts":{},"check_fires":{},"loaded":[],"epoch":1,"compactions":0,"position":0,"stale_position":null,"window":null,"model":"","reply":"","team":"","is_linked":false,"suppression_logged":false}',1.79821369504382967945e+09);
CREATE TABLE frames (
        id TEXT PRIMARY KEY, ts TEXT NOT NULL, session TEXT NOT NULL, agent TEXT NOT NULL,
        project TEXT NOT NULL, kind TEXT NOT NULL, detail TEXT NOT NULL
    );
INSERT INTO "frames" VALUES('0647a1b2c3d4e5','2026-01-05T10:00:00Z','s1','main','/project','prompt','{"text":"commit this","epoch":1,"top":[{"way":"delivery/commits","probability":0.91}],"decisions":[{"way":"delivery/commits","outcome":"fired","trigger":"keyword","characters":120}]}');
CREATE INDEX frames_by_session ON frames (session, id);
COMMIT;
PRAGMA user_version = 1;
