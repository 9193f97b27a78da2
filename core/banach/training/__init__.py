"""From a spec to a trained operator."""
