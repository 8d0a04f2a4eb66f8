"""One file for each language: WORDS, and NAMES if it has its own for coins. Every file here is loaded.

Phrases are separated by commas, and case does not matter. A * stands for any ending, [ab] for either letter, 1 for any
digit, and a space for a space, a hyphen or nothing. The longest phrase that fits is taken.
"""
