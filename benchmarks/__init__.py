"""What scripts/bench runs. Each part yields the lines that it prints."""
