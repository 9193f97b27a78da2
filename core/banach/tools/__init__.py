"""The commands that check, draft, compare and study."""
