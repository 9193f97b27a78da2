"""Descriptions of the values that flow through an operator. No arrays live here."""
