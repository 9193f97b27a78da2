"""Kinds of derivatives, which turn a spec's equations into residuals."""
