"""Laws that every stage must obey."""
