"""File formats for results. Each is read back with its labels by the reader of its suffix."""
