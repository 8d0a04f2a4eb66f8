"""The steps of a tick. Each reads a table, talks to at most one outside thing, and writes a table."""
