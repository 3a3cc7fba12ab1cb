"""The store's tables. Format version 1 was loose files, so the numbered steps start at 2."""

VERSION = 4
# "feto", which tells our database from any other of the same name.
APPLICATION_ID = 0x6665746F

# Paths and names are BLOBs, since they need not be valid Unicode. A released step never changes.
MIGRATIONS = {
    2: (
        "CREATE TABLE facts (name TEXT PRIMARY KEY, value) WITHOUT ROWID",
        # The patient's ID and name are keyed hashes: empty where the files give none, and NULL
        # where version 1 kept none. `occasion` tells apart the visits that have no study UID.
        # `typed` has the dates that a reviewer gave. The rest is of its last report:
        # what joins it to other visits, what went in, its row of
        # exams.csv, and a hash that tells whether it is up to date.
        """CREATE TABLE exams (
            id INTEGER PRIMARY KEY AUTOINCREMENT,
            patient_id TEXT,
            patient_name TEXT,
            study_uid TEXT NOT NULL,
            occasion TEXT,
            typed TEXT,
            link TEXT,
            selection TEXT,
            summary TEXT,
            fingerprint TEXT
        )""",
        "CREATE INDEX exams_by_link ON exams (link)",
        "CREATE INDEX exams_by_study ON exams (study_uid)",
        # `digest` and `identity` say what an image is; `folder` and `name`, where it was last seen.
        # `state` is that file's size and time, and `stamp` the options that it was measured with.
        # A scanner's report is kept as an image too, with a `worksheet` and no records.
        """CREATE TABLE images (
            id INTEGER PRIMARY KEY AUTOINCREMENT,
            exam INTEGER NOT NULL REFERENCES exams,
            digest TEXT NOT NULL,
            identity BLOB NOT NULL,
            folder BLOB NOT NULL,
            name BLOB NOT NULL,
            state TEXT,
            stamp TEXT,
            revision INTEGER NOT NULL,
            shows_ultrasound INTEGER NOT NULL,
            records TEXT NOT NULL,
            worksheet TEXT
        )""",
        "CREATE INDEX images_by_content ON images (digest, identity, revision)",
        "CREATE INDEX images_by_place ON images (folder, name)",
        "CREATE INDEX images_by_exam ON images (exam, digest)",
        # A NULL `decision` withdraws the earlier one. `line` and `line_key` are set for those that
        # came from version 1's decisions.jsonl, where a NULL `name` is one that cannot be read.
        """CREATE TABLE decisions (
            id INTEGER PRIMARY KEY AUTOINCREMENT,
            digest TEXT NOT NULL,
            panel INTEGER,
            name BLOB,
            instance_uid TEXT,
            time TEXT,
            decision TEXT,
            automatic TEXT,
            is_unreadable INTEGER NOT NULL DEFAULT 0,
            line INTEGER,
            line_key TEXT UNIQUE
        )""",
        "CREATE INDEX decisions_by_picture ON decisions (digest)",
        "CREATE TABLE outputs (path BLOB, sha256 TEXT, PRIMARY KEY (path, sha256)) WITHOUT ROWID",
        "CREATE TABLE output_names (name BLOB PRIMARY KEY, owner BLOB NOT NULL) WITHOUT ROWID",
        # Each state of a picture's calipers or mask in review, and where undo and redo lead from it.
        """CREATE TABLE steps (
            id INTEGER PRIMARY KEY AUTOINCREMENT,
            kind TEXT NOT NULL,
            picture BLOB NOT NULL,
            part INTEGER NOT NULL,
            state TEXT NOT NULL,
            undo INTEGER,
            redo INTEGER
        )""",
        "CREATE INDEX steps_by_picture ON steps (kind, picture, part)",
        # The rows of structures.csv, by the input's name among the masks.
        "CREATE TABLE structures (name BLOB PRIMARY KEY, rows TEXT NOT NULL)",
    ),
    # `version_2.py` fills these, and then drops the columns of `exams` that held derived results.
    3: (
        # `patient` is an `Identity`. A superseded image is the copy that a corrected one replaced.
        "ALTER TABLE images RENAME COLUMN identity TO known_as",
        "ALTER TABLE images RENAME COLUMN worksheet TO scanner_report",
        "ALTER TABLE images ADD COLUMN patient TEXT NOT NULL DEFAULT ''",
        "ALTER TABLE images ADD COLUMN accession TEXT",
        "ALTER TABLE images ADD COLUMN is_superseded INTEGER NOT NULL DEFAULT 0",
        # A hash of each file that has brought a DICOM object. One that comes again corrects nothing.
        """CREATE TABLE arrivals (
            digest TEXT, known_as BLOB, file TEXT, PRIMARY KEY (digest, known_as, file)
        ) WITHOUT ROWID""",
        # The output that was asked for. Only with it are `names` and `headers` kept.
        "ALTER TABLE exams ADD COLUMN identify INTEGER NOT NULL DEFAULT 0",
        "ALTER TABLE exams ADD COLUMN dicom INTEGER NOT NULL DEFAULT 0",
        "CREATE TABLE names (image INTEGER PRIMARY KEY, patient TEXT NOT NULL)",
        "CREATE TABLE headers (image INTEGER PRIMARY KEY, header BLOB NOT NULL)",
        "CREATE TABLE crops (digest TEXT, shows TEXT, box TEXT, jpeg BLOB, UNIQUE (digest, shows))",
        # What users said of an exam or of a patient's hashed ID, and rows that wait for their exam.
        """CREATE TABLE statements (
            id INTEGER PRIMARY KEY, exam INTEGER, patient TEXT, turn INTEGER, fields TEXT
        )""",
        "CREATE INDEX statements_by_exam ON statements (exam)",
        "CREATE INDEX statements_by_patient ON statements (patient)",
        """CREATE TABLE waiting_rows (
            id INTEGER PRIMARY KEY AUTOINCREMENT, turn INTEGER, fields TEXT
        )""",
        "CREATE TABLE waiting_keys (key TEXT, row INTEGER, PRIMARY KEY (key, row)) WITHOUT ROWID",
        "CREATE INDEX waiting_keys_by_row ON waiting_keys (row)",
        "CREATE TABLE operators (id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT UNIQUE)",
        # What is out of date, and what was last published.
        "CREATE TABLE stale (mark INTEGER PRIMARY KEY AUTOINCREMENT, link TEXT UNIQUE)",
        "CREATE TABLE blocks (block INTEGER PRIMARY KEY, revision INTEGER NOT NULL)",
        """CREATE TABLE publications (
            exam INTEGER PRIMARY KEY,
            mark INTEGER NOT NULL,
            rows TEXT NOT NULL,
            files TEXT NOT NULL,
            structured_report TEXT NOT NULL,
            has_own_pictures INTEGER NOT NULL,
            is_partial INTEGER NOT NULL
        )""",
        # The image that an overlay shows, and where images lay before, so that `forget` finds all.
        "CREATE TABLE former_paths (image INTEGER, path BLOB, PRIMARY KEY (image, path)) WITHOUT ROWID",
        "ALTER TABLE outputs ADD COLUMN image INTEGER",
        # Which of a cine's planes was decided on. NULL where the panel had one record.
        "ALTER TABLE decisions ADD COLUMN plane TEXT",
    ),
    4: (
        # Which fetus a picture shows, as a reviewer or a table said. It is keyed as `steps` is.
        """CREATE TABLE assignments (
            picture BLOB, part INTEGER, fetus TEXT NOT NULL, PRIMARY KEY (picture, part)
        ) WITHOUT ROWID""",
        # What manifests say of each image, as in `listings.py`; and their rows for files to come.
        """CREATE TABLE listings (
            image INTEGER PRIMARY KEY,
            turn INTEGER NOT NULL,
            participant TEXT NOT NULL,
            visit TEXT NOT NULL,
            study_uid TEXT NOT NULL,
            scaled_name BLOB,
            columns TEXT NOT NULL,
            said TEXT NOT NULL
        )""",
        "CREATE INDEX listings_by_participant ON listings (participant)",
        "CREATE INDEX listings_by_study ON listings (study_uid)",
        "CREATE INDEX listings_by_name ON listings (scaled_name)",
        "CREATE INDEX listings_by_columns ON listings (columns)",
        """CREATE TABLE manifest_rows (
            key BLOB PRIMARY KEY, participant TEXT NOT NULL, giving TEXT NOT NULL, row TEXT NOT NULL
        )""",
        # A participant's exam has her visit as its `occasion`, and no `study_uid`.
        "ALTER TABLE exams ADD COLUMN participant TEXT",
        "CREATE INDEX exams_by_participant ON exams (participant, occasion)",
        "CREATE INDEX participants_by_id ON exams (patient_id) WHERE participant NOT NULL",
        # What `serve` has received, as in `inbox.py`. A file that has expired is no longer kept.
        """CREATE TABLE received (
            name TEXT PRIMARY KEY,
            study TEXT NOT NULL,
            patient TEXT NOT NULL,
            arrived_s REAL NOT NULL,
            state TEXT NOT NULL,
            image INTEGER,
            problem TEXT,
            is_kept INTEGER NOT NULL
        )""",
        "CREATE INDEX received_by_study ON received (study, state)",
        "CREATE INDEX received_by_state ON received (state)",
        "CREATE INDEX received_by_age ON received (arrived_s) WHERE is_kept",
        """CREATE TABLE open_studies (
            study TEXT PRIMARY KEY, study_uid TEXT NOT NULL, last_arrived_s REAL NOT NULL
        )""",
        # The exams whose results go to the PACS, and their objects. A sent one has no `content`.
        "CREATE TABLE pacs_exams (exam INTEGER PRIMARY KEY, problem TEXT)",
        """CREATE TABLE outbox (
            id INTEGER PRIMARY KEY AUTOINCREMENT,
            exam INTEGER NOT NULL,
            instance_uid TEXT NOT NULL,
            class_uid TEXT NOT NULL,
            refusals INTEGER NOT NULL DEFAULT 0,
            retry_s REAL NOT NULL DEFAULT 0,
            problem TEXT,
            content BLOB,
            UNIQUE (exam, instance_uid)
        )""",
        "CREATE INDEX outbox_waiting ON outbox (retry_s) WHERE content IS NOT NULL",
    ),
}
