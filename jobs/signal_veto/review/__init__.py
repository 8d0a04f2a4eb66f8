"""What the Ollama model does: it reviews verdicts, and reads posts that the reader in code refuses."""
