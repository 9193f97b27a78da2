"""Laws that sources of data must obey."""
