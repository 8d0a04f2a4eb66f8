"""What a post does, given what its channel has posted before. The tick, `add` and `import` all come through here."""
