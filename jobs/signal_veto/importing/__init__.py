"""Files in: tables of signals, and exports of posts."""
