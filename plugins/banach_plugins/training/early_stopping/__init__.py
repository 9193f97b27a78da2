"""Ends a phase once its validation error has stopped falling."""
