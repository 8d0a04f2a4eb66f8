"""Text in, a reading out. Pure."""
