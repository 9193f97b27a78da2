"""A trained model: saving, prediction, trust, scoring, diagnosis, reports and export."""
