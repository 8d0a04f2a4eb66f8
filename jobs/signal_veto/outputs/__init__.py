"""What leaves the job: dump files, and the destinations of the event log."""
