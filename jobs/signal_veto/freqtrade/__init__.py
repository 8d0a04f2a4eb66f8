"""A freqtrade user-data folder. What is under user-data/ is copied out, and runs in freqtrade's own environment."""
