"""AdamW and SOAP."""
