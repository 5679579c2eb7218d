"""Stores one Telegram conversation through Hermes's own database class, as its gateway would."""

from hermes_state import SessionDB


def main() -> None:
    database = SessionDB()
    database.create_session("seeded", "telegram", session_key="agent:main:telegram:dm:4711", chat_id="4711")
    database.append_message("seeded", "user", "When does the ferry leave?")
    database.append_message("seeded", "assistant", "At a quarter past nine.")
    database.close()


if __name__ == "__main__":
    main()
