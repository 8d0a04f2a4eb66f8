"""Reading Telegram as a logged-in user. Of these modules, only `session` is quick to import."""
