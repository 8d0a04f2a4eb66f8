-- What `import` read, so that it knows a message again, and which of two versions is the newer.
ALTER TABLE posts ADD COLUMN import_mark TEXT;
ALTER TABLE posts ADD COLUMN edited_at REAL;

-- A channel's edit that came before its signal's first verdict, as a JSON object of the inbox's columns.
CREATE TABLE held_edits (id INTEGER PRIMARY KEY, columns TEXT NOT NULL);
