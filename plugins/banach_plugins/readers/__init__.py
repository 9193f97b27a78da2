"""File formats, each read by its usual library. Nothing is ever unpickled or evaluated."""
