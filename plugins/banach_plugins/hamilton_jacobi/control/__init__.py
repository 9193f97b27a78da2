"""Control systems, and the Hamiltonians that they define."""
