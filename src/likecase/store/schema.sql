CREATE TABLE state (
    secret BLOB NOT NULL,          -- the key of all keyed hashes
    revision INTEGER NOT NULL,     -- rises with each transaction that changes anything
    vectors INTEGER NOT NULL       -- rises when a vector is written or dropped
);

-- What cases are looked up and ordered by, as 64-bit hashes. Their own data are in `contents`.
CREATE TABLE cases (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    id INTEGER NOT NULL,
    picture INTEGER,               -- its path and the part of it: what its lesions share
    file INTEGER NOT NULL,         -- the bytes of its files
    content INTEGER NOT NULL,      -- the pixels and the lesion
    pixels INTEGER,                -- the pixels alone
    instance INTEGER,              -- the DICOM UID of its image or series
    patient INTEGER,               -- the person
    patient_id INTEGER,            -- the id that they go by, which others may have too
    traits TEXT,                   -- short hashes of what tells those apart, such as the issuer
    header_id INTEGER,             -- the PatientID, which a table's `patient` may override
    study INTEGER,
    kind TEXT NOT NULL,
    is_marked INTEGER NOT NULL
);
CREATE INDEX cases_by_id ON cases (id);
CREATE INDEX cases_by_content ON cases (content);
CREATE INDEX cases_by_pixels ON cases (pixels);
CREATE INDEX cases_by_instance ON cases (instance) WHERE instance IS NOT NULL;
CREATE INDEX cases_by_patient ON cases (patient);
CREATE INDEX cases_by_patient_id ON cases (patient_id, traits) WHERE patient_id IS NOT NULL;
CREATE INDEX cases_by_header_id ON cases (header_id) WHERE header_id IS NOT NULL;
CREATE INDEX cases_by_study ON cases (study) WHERE study IS NOT NULL;

-- Where each source last saw a case, also as hashes. See keys.py.
CREATE TABLE listings (
    number INTEGER NOT NULL REFERENCES cases ON DELETE CASCADE,
    position INTEGER NOT NULL,     -- among the case's listings
    source INTEGER,
    path INTEGER,
    place INTEGER NOT NULL,        -- the path, the part, the slice and the annotation
    file INTEGER,                  -- the image's bytes
    twin INTEGER NOT NULL,         -- those, the slice and the annotation
    state INTEGER,                 -- the stamp and the row; NULL if it must be read again
    PRIMARY KEY (number, position)
) WITHOUT ROWID;
CREATE INDEX listings_by_source ON listings (source);
CREATE INDEX listings_by_place ON listings (path, place, state);
CREATE INDEX listings_by_file ON listings (file, twin);

CREATE TRIGGER erasing AFTER DELETE ON cases BEGIN
    DELETE FROM parts WHERE number = old.number;
END;
-- What keeps removed cases and patients out. See removals.py.
CREATE TABLE removals (
    removal INTEGER PRIMARY KEY AUTOINCREMENT,
    about TEXT NOT NULL,           -- where a lesion lay in its image, or a patient's traits
    hash BLOB                      -- a keyed perceptual hash
);
CREATE TABLE removal_marks (
    mark TEXT,                     -- a keyed hash of bytes, pixels, a UID or an id
    removal INTEGER REFERENCES removals ON DELETE CASCADE,
    PRIMARY KEY (mark, removal)
) WITHOUT ROWID;
CREATE INDEX removal_marks_by_removal ON removal_marks (removal);
CREATE TABLE format2_removals (mark TEXT PRIMARY KEY) WITHOUT ROWID;

CREATE TABLE methods (
    name TEXT PRIMARY KEY,
    preset TEXT NOT NULL,          -- the preset or own method that it is made from; often its name
    features TEXT NOT NULL,
    settings TEXT NOT NULL,
    fitted_on INTEGER NOT NULL,    -- how many cases there were at the last fit; 0 before it
    is_interim INTEGER NOT NULL    -- whether that fit came before the end of a run
);
CREATE TABLE members (             -- the cases whose own data a model may hold
    method TEXT NOT NULL REFERENCES methods ON DELETE CASCADE,
    number INTEGER NOT NULL
);
CREATE TABLE topics (
    name TEXT PRIMARY KEY,
    method TEXT,
    from_column TEXT               -- for a topic that stands for one value of a column
);
CREATE TABLE examples (
    number INTEGER NOT NULL REFERENCES cases ON DELETE CASCADE,
    topic TEXT NOT NULL REFERENCES topics ON DELETE CASCADE,
    is_member INTEGER NOT NULL,
    PRIMARY KEY (topic, number)
) WITHOUT ROWID;
CREATE INDEX examples_by_case ON examples (number);

-- What `undo` puts back. A case's earlier labels are among its parts, under 'undo' and the step.
CREATE TABLE steps (step INTEGER PRIMARY KEY AUTOINCREMENT);
CREATE TABLE past_topics (
    step INTEGER NOT NULL REFERENCES steps ON DELETE CASCADE,
    name TEXT NOT NULL,
    existed INTEGER NOT NULL,
    method TEXT,
    from_column TEXT,
    PRIMARY KEY (step, name)
) WITHOUT ROWID;
CREATE TABLE past_examples (
    step INTEGER NOT NULL,
    topic TEXT NOT NULL,
    number INTEGER NOT NULL REFERENCES cases ON DELETE CASCADE,
    is_member INTEGER NOT NULL,
    PRIMARY KEY (step, topic, number),
    FOREIGN KEY (step, topic) REFERENCES past_topics ON DELETE CASCADE
) WITHOUT ROWID;
CREATE INDEX past_examples_by_case ON past_examples (number);

-- Everything that could tell of a patient lies in a slot. Even under secure_delete, SQLite can
-- leave stale copies of rows that it moves between pages, and only VACUUM, which rewrites the whole
-- file, drops those. It moves rows when one is deleted, grows or is inserted before the end. So a
-- slot is only ever appended, overwritten at its own size, or emptied.
CREATE TABLE slots (slot INTEGER PRIMARY KEY, data BLOB NOT NULL);
CREATE TABLE spare (size INTEGER, slot INTEGER, PRIMARY KEY (size, slot)) WITHOUT ROWID;
CREATE TABLE parts (
    name TEXT,                     -- such as 'record', 'thumbnail' or 'vector deep'
    number INTEGER,                -- a case; 0 for the collection; −1 − n for derived block n
    field TEXT,
    form TEXT NOT NULL,            -- the NumPy type of one row; empty for plain bytes
    rows INTEGER NOT NULL,
    checksum INTEGER NOT NULL,     -- CRC-32 of the data, the form and the rows
    slot INTEGER NOT NULL,
    PRIMARY KEY (name, number, field)
) WITHOUT ROWID;
CREATE INDEX parts_by_number ON parts (number);
CREATE VIEW contents AS
    SELECT name, number, field, form, rows, checksum, data FROM parts JOIN slots USING (slot);

CREATE TRIGGER putting INSTEAD OF INSERT ON contents BEGIN
    DELETE FROM parts WHERE name = new.name AND number = new.number AND field = new.field;
    INSERT INTO slots VALUES ((SELECT min(slot) FROM spare WHERE size = length(new.data)), new.data)
        ON CONFLICT (slot) DO UPDATE SET data = excluded.data;
    INSERT INTO parts VALUES (
        new.name, new.number, new.field, new.form, new.rows, new.checksum,
        coalesce((SELECT min(slot) FROM spare WHERE size = length(new.data)), last_insert_rowid())
    );
    DELETE FROM spare WHERE size = length(new.data)
        AND slot = (SELECT min(slot) FROM spare WHERE size = length(new.data));
END;
-- A slot larger than a page gives its pages back. A smaller one waits for data of its size.
CREATE TRIGGER wiping AFTER DELETE ON parts BEGIN
    UPDATE slots SET data = zeroblob(CASE WHEN length(data) > 16384 THEN 0 ELSE length(data) END)
        WHERE slot = old.slot;
    INSERT INTO spare SELECT length(data), slot FROM slots WHERE slot = old.slot AND length(data);
END;

-- A block is derived from the parts of one name of 1,024 cases, and goes when any of them changes.
CREATE TRIGGER outdating_by_insert AFTER INSERT ON parts WHEN new.number > 0 BEGIN
    DELETE FROM parts WHERE name = new.name AND number = -1 - new.number / 1024;
    UPDATE state SET vectors = vectors + 1 WHERE new.name GLOB 'vector *';
END;
CREATE TRIGGER outdating_by_delete AFTER DELETE ON parts WHEN old.number > 0 BEGIN
    DELETE FROM parts WHERE name = old.name AND number = -1 - old.number / 1024;
    UPDATE state SET vectors = vectors + 1 WHERE old.name GLOB 'vector *';
END;

-- The blocks of the text index are derived from the records. See text.py.
CREATE TRIGGER outdating_text_by_insert AFTER INSERT ON parts
WHEN new.name = 'record' AND new.number > 0 BEGIN
    DELETE FROM parts WHERE name IN ('words', 'passages') AND number = -1 - new.number / 1024;
END;
CREATE TRIGGER outdating_text_by_delete AFTER DELETE ON parts
WHEN old.name = 'record' AND old.number > 0 BEGIN
    DELETE FROM parts WHERE name IN ('words', 'passages') AND number = -1 - old.number / 1024;
END;
