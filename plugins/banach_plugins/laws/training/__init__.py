"""Laws about training a whole operator."""
