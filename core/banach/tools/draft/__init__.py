"""From a file of arrays to a spec that trains."""
