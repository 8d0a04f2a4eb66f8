"""Reading Telegram as a logged-in user. All of these modules but `session` and `rich_text` load Telethon, slowly."""
