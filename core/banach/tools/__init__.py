"""The commands that check, draft, compare, study and tune."""
